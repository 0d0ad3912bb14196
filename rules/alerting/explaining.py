"""Alerts as a table that says which rule fired, on which values, for whom, with what message."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask
from rules.alerting.policy import Alerter, AlertRule, Alerts
from rules.language.matcher import Matcher
from rules.language.nodes import Condition
from rules.language.reasons import Reasons

ESCALATION, SILENCE = "escalation", "silence"  # stand among the rules' ids


def alert_table(alerter: Alerter, alerts: Alerts, matcher: Matcher) -> pd.DataFrame:
    """Indexed by the row of each alerted day."""
    rows = np.flatnonzero(alerts.tier)
    reasons = Reasons(matcher, rows)
    for _, condition, here in _heard(alerter, alerts, rows):
        reasons.add(condition, here)
    days, ids = matcher.days, [";".join(listed) for listed in rule_ids(alerter, alerts, rows)]
    patient_ids, day = days.patient_ids[days.patient[rows]], days.day[rows] if days.dated else None
    return _table(alerter, patient_ids, day, action_names(alerter, alerts.tier[rows]), ids, reasons.texts(), rows)


def action_names(alerter: Alerter, tiers: Integers) -> list[str]:
    by_tier = {action.tier: name for name, action in alerter.actions.items()}
    return [by_tier[tier] for tier in tiers.tolist()]


def rule_ids(alerter: Alerter, alerts: Alerts, rows: Integers) -> list[list[str]]:
    """What each of these alerts lists as its rules."""
    ids: list[list[str]] = [[] for _ in rows]
    heard = [(str(rule.id), here) for rule, _, here in _heard(alerter, alerts, rows)]
    for id_, here in [*heard, (ESCALATION, alerts.escalated[rows])]:
        for place in np.flatnonzero(here).tolist():
            ids[place].append(id_)
    return ids


def _heard(alerter: Alerter, alerts: Alerts, rows: Integers) -> Iterator[tuple[AlertRule, Condition, Mask]]:
    """Each rule, with the condition that it is heard for and the rows where. The one that decides comes first."""
    steps = [(alerter.tier_of(a), place, test) for place, rule in enumerate(alerter.rules) for a, test in rule.steps]
    listed = np.zeros((len(alerter.rules), len(rows)), bool)
    for tier, place, condition in sorted(steps, key=lambda step: -step[0]):
        here = alerts.sounding[place][rows] & (alerts.asked[place][rows] == tier) & ~listed[place]
        if here.any():
            listed[place] |= here
            yield alerter.rules[place], condition, here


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
