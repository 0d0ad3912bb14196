"""A release as a printable protocol, from the study as it stood at sign-off, like the release's own figures."""

from typing import Any

from diaries.errors import Refusal
from rules.alerting.release import Release
from sessions.state import State
from workbench.documents.pages import rendered
from workbench.study.core import Core
from workbench.study.planning import described, learn_alike, planner_of
from workbench.study.protocols import ComparedProtocol, compared_protocols, set_worth
from workbench.study.view import Data, View
lazy from workbench.charts.plan import trade_off
lazy from workbench.documents.report import drawn


def printed_protocol(release: Release, core: Core) -> str:
    then = State().after(core.store.state().log[: release.log_position])
    protocols, curve = [], ""
    if release.shape != "table" and (then.settings.protocols or then.settings.budget.is_set):
        view = _view_at(then, core)
        protocols = compared_protocols(view)
        curve = _budget_curve(view, protocols) if then.settings.budget.is_set else ""
    return rendered("protocol.html", release=release, protocols=protocols, curve=curve)


def _view_at(then: State, core: Core) -> View:
    """It shares the study's loaded data, and so its plan, unless it would learn another in that plan's place."""
    now = core.view()
    digest = now.state.data[len(then.data) - 1].digest
    labelling = then.settings.horizon, then.settings.knowledge, then.corrections
    same_labels = labelling == (now.settings.horizon, now.settings.knowledge, now.state.corrections)
    shared = View(then, now.data)
    if digest == now.state.data[-1].digest and same_labels and learn_alike(shared, now):
        return shared
    return View(then, Data(core.store.version(digest), *labelling))


def _budget_curve(view: View, protocols: list[ComparedProtocol]) -> str:
    """The Plan page's chart. Empty where no rules can be planned."""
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
