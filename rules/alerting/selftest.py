"""A release's test vectors, run through this installation's reader, matcher and policy."""

import math
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from diaries.reading.layout import Reading
from rules.alerting.release import ExpectedAlert, Record, TestVector
from rules.alerting.vectors import ANSWERED
lazy from rules.alerting.ruleset import RuleSet


@dataclass(frozen=True)
class VectorRun:
    failed: list[str]  # the names of the vectors that this installation gets wrong
    alerting_more: list[str]  # for format 1: a line for each vector that expects an alert to be lost


def run_vectors(ruleset: RuleSet) -> VectorRun:
    """A vector of format 1 passes if no alert that it expects is lost or made milder. A newer one must match."""
    release, run = ruleset.release, VectorRun([], [])
    tiers = {name: action.tier for name, action in release.actions.items()}
    for vector, found in zip(release.test_vectors, _alerts(ruleset), strict=True):
        if found == vector.expected:
            continue
        kept = all(any(_covers(alert, wanted, tiers) for alert in found) for wanted in vector.expected)
        if kept and release.format_version == 1:
            more = (alert for alert in found if alert not in vector.expected)
            listed = ", ".join(f"{alert.date} {alert.action} ({';'.join(alert.rules)})".strip() for alert in more)
            run.alerting_more.append(f"{vector.name}: {listed}")
        else:
            run.failed.append(vector.name)
    return run


def _covers(alert: ExpectedAlert, wanted: ExpectedAlert, tiers: dict[str, int]) -> bool:
    higher = tiers[alert.action] - tiers.get(wanted.action, 127)
    return alert.date == wanted.date and (higher > 0 or (higher == 0 and set(alert.rules) >= set(wanted.rules)))


def _alerts(ruleset: RuleSet) -> list[list[ExpectedAlert]]:
    """Vectors that run alike are scored together, each as a patient of its own."""
    release = ruleset.release
    batches: dict[tuple[str | None, tuple[float, float]], dict[str, TestVector]] = defaultdict(dict)
    for place, vector in enumerate(release.test_vectors):
        batches[vector.as_of, vector.only_rules or (-math.inf, math.inf)][f"v{place}"] = vector
    found: dict[str, list[ExpectedAlert]] = {f"v{place}": [] for place in range(len(release.test_vectors))}
    for (as_of, (first, last)), batch in batches.items():
        rules = [rule for rule in release.rules if first <= rule.id <= last] or release.rules
        plain = type(ruleset)(release.model_copy(update={"rules": rules, "reading": Reading(), "causes": None}))
        table = _scored(batch, plain, as_of)[["patient_id", "date", "action", "rules"]]
        for patient_id, date, action, ids in table.to_numpy().tolist():
            found[patient_id].append(ExpectedAlert(date=date, action=action, rules=ids.split(";")))
    return list(found.values())


def _scored(vectors: dict[str, TestVector], ruleset: RuleSet, as_of: str | None) -> pd.DataFrame:
    diary, patients = [], []
    events: dict[str, list[Record]] = defaultdict(list)
    for patient_id, vector in vectors.items():
        # In format 1, a row without an answer was an entry too.
        diary += [{ANSWERED: "answered"} | row for row in _of(patient_id, vector.diary)]
        patients += _of(patient_id, vector.patients)
        for table, rows in vector.events.items():
            events[table] += _of(patient_id, rows)
    return ruleset.score(diary, patients, as_of=as_of, events=events).alerts


def _of(patient_id: str, rows: list[Record]) -> list[Record]:
    return [row | {"patient_id": patient_id} for row in rows]
