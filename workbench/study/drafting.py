"""The approved set, written out as a release."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import cast

from diaries.errors import Refusal
from diaries.measures import Measure, column_key
from diaries.reading.layout import FileLayout, Reading
from diaries.trust import as_released
from rules.alerting.release import FORMAT, FORMAT_VERSION, Numbers, Release, ReleasedCauses, ReleasedRule, SetFigures
from rules.alerting.ruleset import RuleSet
from rules.alerting.selftest import run_vectors
from rules.alerting.vectors import make_vectors
from rules.language.expansion import measures_read
from rules.language.nodes import Condition
from rules.monitoring.baseline import baseline_of
from rules.scoring.assessment import assess
from rules.scoring.workload import burden
from sessions.log import Author
from sessions.review import Standing
from workbench.study.causes import trained
from workbench.study.effects import causes_approvers
from workbench.study.rows import milder_adds
from workbench.study.view import View


def made_release(view: View, author: Author, consultations: int) -> Release:
    """Refused if it fails its own test vectors, as it would then on the service."""
    draft = RuleSet(_drafted(view, author, consultations))
    vectors = make_vectors(draft.alerter, draft.catalogue, view.data.dated)
    release = draft.release.model_copy(update={"history_days": draft.history_days, "test_vectors": vectors}).signed()
    if failed := run_vectors(RuleSet(release)).failed:
        raise Refusal(
            f"Nothing was released: this installation gets {len(failed)} of the release's own test vectors wrong, "
            f"such as “{failed[0][:200]}”."
        )
    return release


def _drafted(view: View, author: Author, consultations: int) -> Release:
    state, settings, alerter = view.state, view.settings, view.alerter
    approvers = causes_approvers(state)
    engine = trained(view) if len(approvers) >= settings.approvals else None
    conditions = [rule.condition for rule in alerter.rules]
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "release": len(state.releases) + 1,
        "released_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "released_by": author.who,
        "simulated": state.data[-1].simulated,
        "shape": state.data[-1].shape,
        "rules": [_rule(view, state.rules[rule.id]) for rule in alerter.rules],
        "actions": settings.actions,
        "policy": settings.policy,
        "columns": _columns(view, [*conditions, *(engine.conditions if engine else ())]),
        "reading": _reading(view),
        "history_days": 0,
        "figures": _figures(view, consultations),
        "baseline": baseline_of(alerter, view.data.development, _columns(view, conditions)),
        "causes": engine and ReleasedCauses(base=engine.base, weight=engine.weight, approved_by=approvers),
        "log_position": len(state.log),
        "log_head": state.log[-1].hash,
        "test_vectors": [],
        "content_hash": "",
    }
    return Release.checked(document, "The release")


def _rule(view: View, rule: Standing) -> ReleasedRule:
    figures = cast(Numbers, view.data.figures(rule.text).as_dict(view.costs))
    if milder := milder_adds(view.approved[rule.id], view.data.development):
        figures |= {"milder_visits": milder["visits"], "milder_false_alarms": milder["false_alarms"]}
    return ReleasedRule(
        id=rule.id,
        version=rule.version,
        rule=rule.text,
        words=view.data.words(rule.text),
        action=rule.action,
        mandatory=rule.mandatory,
        problem=rule.problem,
        origin="learner" if rule.origin == "learner" else "expert",
        approved_by=list(rule.accepts),
        figures=figures,
    )


def _columns(view: View, conditions: list[Condition]) -> list[Measure]:
    catalogue = view.data.catalogue
    names = {measure.name for condition in conditions for measure in measures_read(condition, catalogue)}
    measures = (replace(measure, excluded="") for measure in catalogue if measure.name in names)
    return [measure if measure.formula else as_released(measure, view.data.everyone.days) for measure in measures]


def _figures(view: View, consultations: int) -> SetFigures:
    data = view.data
    return SetFigures(
        horizon=data.horizon,
        miss_cost=view.costs.miss,
        false_alarm_cost=view.costs.false_alarm,
        development=cast(Numbers, view.assessment.as_dict()),
        test=cast(Numbers, assess(view.alerter, data.test, view.costs).as_dict()) if data.test else None,
        test_consultations=consultations,
        burden=burden(view.assessment, view.settings.budget) if data.dated else None,
    )


def _reading(view: View) -> Reading:
    """How to read new files. A filter on patient ids is the study's own business, and names patients."""

    def layout(of: FileLayout) -> FileLayout:
        where = {name: wanted for name, wanted in of.where.items() if column_key(name) != column_key(of.patient)}
        return of.model_copy(update={"where": where, "patient": view.state.data[-1].patient_column or of.patient})

    reading = view.settings.reading
    files = {name: layout(getattr(reading, name)) for name in ("diary", "patients", "visits")}
    events = {name: layout(of) for name, of in reading.events.items()}
    # The columns say what these two said. And in scoring, a row that cannot be read is never skipped.
    dropped = {"types": {}, "combine": {}, "skip_unreadable_rows": False}
    return reading.model_copy(update=files | dropped | {"events": events})
