"""The approved set, written out as a release."""

from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from diaries.measures import column_key
from diaries.reading.layout import FileLayout
from rules.alerting.release import FORMAT, FORMAT_VERSION, Release, content_hash
from rules.alerting.ruleset import RuleSet
from rules.alerting.vectors import make_vectors
from rules.language.parser import parse_value
from rules.scoring.figures import score
from rules.scoring.scorer import Scorer
from sessions.log import Author
from workbench.study.causes import trained
from workbench.study.view import View


def made_release(view: View, author: Author, consultations: int) -> Release:
    draft = RuleSet(_drafted(view, author, consultations))
    release = draft.release.model_copy(update={"history_days": draft.history_days, "test_vectors": make_vectors(draft)})
    return release.model_copy(update={"content_hash": content_hash(release.model_dump(mode="json"))})


def _drafted(view: View, author: Author, consultations: int) -> Release:
    state, data, settings = view.state, view.data, view.settings
    approvers = list({who.casefold(): who for who in state.causes_approved_by}.values())
    engine = trained(view) if len(approvers) >= settings.approvals else None
    names = [
        name
        for each in (*(r.condition for r in view.alerter.rules), *(engine.conditions if engine else ()))
        for name in each.columns
    ]
    for name in names:  # grows as formulas name further columns
        if formula := data.catalogue[name].formula:
            names += [used for used in parse_value(formula).columns if used not in names]

    def figures(scorer: Scorer) -> dict[str, Any]:
        return score(view.alerter.catching(view.alerter.alerts(scorer.matcher)), scorer.cohort).as_dict(view.costs)

    rules = [
        {
            "id": rule.id,
            "version": rule.version,
            "rule": rule.text,
            "words": data.words(rule.text),
            "action": rule.action,
            "mandatory": rule.mandatory,
            "problem": rule.problem,
            "origin": rule.origin,
            "approved_by": rule.accepts,
            "figures": data.figures(rule.text).as_dict(view.costs),
        }
        for rule in (state.rules[each.id] for each in view.alerter.rules)
    ]
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "release": len(state.releases) + 1,
        "released_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "released_by": author.who,
        "simulated": state.data[-1]["simulated"],
        "shape": state.data[-1]["shape"],
        "rules": rules,
        "actions": settings.actions,
        "policy": settings.policy,
        "columns": [replace(column, excluded="") for column in data.catalogue if column.name in names],
        "reading": _reading(view),
        "history_days": 0,
        "figures": {
            "horizon": data.horizon,
            "miss_cost": view.costs.miss,
            "false_alarm_cost": view.costs.false_alarm,
            "development": figures(data.development),
            "test": figures(data.test) if data.test else None,
            "test_consultations": consultations,
        },
        "causes": engine and {"base": engine.base, "weight": engine.weight, "approved_by": approvers},
        "log_position": len(state.log),
        "log_head": state.log[-1].hash,
        "test_vectors": [],
        "content_hash": "",
    }
    return Release.checked(document, "The release")


def _reading(view: View) -> dict[str, Any]:
    """How to read new files. A filter on patient ids is the study's own business, and names patients."""

    def layout(of: FileLayout) -> FileLayout:
        where = {name: wanted for name, wanted in of.where.items() if column_key(name) != column_key(of.patient)}
        return of.model_copy(update={"where": where, "patient": view.state.data[-1]["patient_column"] or of.patient})

    reading = view.settings.reading
    kept = reading.model_dump(include={"date_order", "decimal", "encoding"})
    return kept | {"diary": layout(reading.diary), "patients": layout(reading.patients)}
