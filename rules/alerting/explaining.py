"""Alerts as a table that says which rule fired, on which values, for whom, with what message."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask
from rules.alerting.policy import Alerter, Alerts
from rules.language import nodes as n
from rules.language.editing import measures
from rules.language.matcher import Matcher

ESCALATION, SILENCE = "escalation", "silence"  # stand among the rules' ids


def alert_table(alerter: Alerter, alerts: Alerts, matcher: Matcher) -> pd.DataFrame:
    """Indexed by the row of each alerted day."""
    rows = np.flatnonzero(alerts.tier)
    ids, values = np.full(len(rows), "", object), np.full(len(rows), "", object)
    looked_at: dict[n.Node, Mask] = {}
    # The rule that decides the action comes first.
    ranked = sorted(zip(alerter.rules, alerts.sounding, strict=True), key=lambda r: -alerter.actions[r[0].action].tier)
    for rule, sounding in ranked:
        here = sounding[rows]
        if here.any():
            ids[here] += f";{rule.id}"
            for shown in _shown(rule.condition, matcher):
                looked_at[shown] = looked_at.get(shown, False) | here
    ids[alerts.escalated[rows]] += f";{ESCALATION}"
    for shown, here in looked_at.items():
        values[here] += _described(shown, matcher, rows[here])
    by_tier = {action.tier: name for name, action in alerter.actions.items()}
    names = [by_tier[tier] for tier in alerts.tier[rows].tolist()]
    days = matcher.days
    return _table(
        alerter,
        days.patient_ids[days.patient[rows]],
        days.day[rows] if days.dated else None,
        names,
        [text[1:] for text in ids],
        [text[2:] for text in values],
        rows,
    )


def silence_table(alerter: Alerter, patient_ids: np.ndarray, as_of: int) -> pd.DataFrame:
    size, policy = len(patient_ids), alerter.policy
    why = f"no diary entry for {policy.silent_days} days"
    day, rows = np.full(size, as_of), np.full(size, -1)
    return _table(alerter, patient_ids, day, [policy.silent_action] * size, [SILENCE] * size, [why] * size, rows)


def _table(
    alerter: Alerter,
    patient_ids: np.ndarray,
    day: Integers | None,
    actions: list[str],
    rules: list[str],
    values: list[str],
    rows: Integers,
) -> pd.DataFrame:
    columns = {
        "patient_id": patient_ids,
        "date": [""] * len(rows) if day is None else day.astype("datetime64[D]").astype(str),
        "action": actions,
        "rules": rules,
        "recipient": [alerter.actions[name].recipient for name in actions],
        "message": [alerter.actions[name].message for name in actions],
        "values": values,
    }
    return pd.DataFrame(columns, index=rows, dtype="str")


def _shown(rule: n.Condition, matcher: Matcher) -> list[n.Node]:
    """A note is never quoted whole: only the words that were looked for."""
    catalogue = matcher.days.catalogue
    values = [m for m in measures(rule) if not (isinstance(m, n.Name) and catalogue[m.name].kind in ("text", "date"))]
    return [*values, *(node for node in rule.walk() if isinstance(node, n.Has))]


def _described(shown: n.Node, matcher: Matcher, rows: Integers) -> np.ndarray:
    name = str(shown)
    if isinstance(shown, n.Condition):
        return np.array(["", f"; {name}"], object)[matcher.fires(shown)[rows].astype(int)]
    assert isinstance(shown, n.Value)
    codes, distinct = pd.factorize(matcher.values(shown)[rows])
    text: Callable[[object], str] = "{:.10g}".format if isinstance(distinct, np.ndarray) else str
    return np.array([*(f"; {name} = {text(value)}" for value in distinct), f"; {name} not reported"], object)[codes]
