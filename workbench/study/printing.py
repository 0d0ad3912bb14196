"""A release as a printable protocol, from the study as it stood at sign-off, like the release's own figures."""

from typing import Any

from diaries.errors import Refusal
from rules.alerting.release import Release
from sessions.state import State
from sessions.store import Store
from workbench.documents.pages import rendered
from workbench.study.planning import described, planner_of
from workbench.study.protocols import ComparedProtocol, compared_protocols, set_worth
from workbench.study.view import Data, View


def printed_protocol(release: Release, store: Store) -> str:
    state = store.state()
    then = State().after(state.log[: release.log_position])
    protocols, curve = [], ""
    if release.shape != "table" and (then.settings.protocols or then.settings.budget.is_set):
        version = store.version(state.data[len(then.data) - 1].digest)
        view = View(then, Data(version, then.settings.horizon, then.settings.knowledge, then.corrections))
        protocols = compared_protocols(view)
        curve = _budget_curve(view, protocols) if then.settings.budget.is_set else ""
    return rendered("protocol.html", release=release, protocols=protocols, curve=curve)


def _budget_curve(view: View, protocols: list[ComparedProtocol]) -> str:
    """The Plan page's chart. Empty where no rules can be planned."""
    from workbench.charts.plan import trade_off
    from workbench.documents.report import drawn

    budget = view.settings.budget
    try:
        planner = planner_of(view)
        proposal = described(planner.plan(budget), budget, view)
    except Refusal:
        return ""
    outlook: dict[str, Any] = {
        "approved": set_worth(view.assessment, budget),
        "protocols": [protocol["contrasts"][0] for protocol in protocols],
        "curve": [set_worth(each, budget) | {"budget": limit} for limit, each in planner.curve.items()],
        "proposal": proposal,
    }
    return drawn(trade_off(outlook))
