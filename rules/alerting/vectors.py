"""Made-up patients with their expected alerts, so that any implementation of a release can check itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Mask, day_number, iso_date
from diaries.measures import Catalogue, Measure
from rules.alerting.explaining import SILENCE
from rules.alerting.release import ExpectedAlert, Record, TestVector
from rules.alerting.ruleset import RuleSet
from rules.language import nodes as n
from rules.language.editing import swapped, tests, threshold
from rules.language.expansion import look_back
from rules.language.matcher import Matcher

_PATIENTS = 1500  # drawn for each rule; those that show something are kept
_FIRST_DAY = day_number("2000-01-01")
_ID = "made-up"


def make_vectors(ruleset: RuleSet) -> list[TestVector]:
    random = np.random.default_rng(0)
    catalogue = Catalogue(Measure(c.name, c.kind, c.source) for c in ruleset.catalogue if not c.formula)
    vectors = []
    for rule, spelt_out in zip(ruleset.alerter.rules, ruleset.spelt_out, strict=True):
        days = _made_up(spelt_out, catalogue, ruleset, random)
        chosen: dict[int, list[str]] = {}
        for name, rows in _situations(spelt_out, Matcher(days)):
            if len(found := np.flatnonzero(rows)):
                chosen.setdefault(int(found[0]), []).append(name)
        vectors += [_vector(f"rule {rule.id}: {'; '.join(names)}", ruleset, days, row) for row, names in chosen.items()]
    days = _made_up(n.any_of(ruleset.spelt_out), catalogue, ruleset, random)
    return vectors + list(_policy_vectors(ruleset, days))


def _situations(rule: n.Condition, matcher: Matcher) -> Iterator[tuple[str, Mask]]:
    fires, days = matcher.fires(rule), matcher.days
    yield "fires", fires
    yield "does not fire", ~fires
    if days.dated:
        after_gap = matcher.values(n.DaysSinceEntry()) > 1
        yield "fires after a gap", fires & after_gap
        if look_back(rule):
            yield "does not fire after a gap", ~fires & after_gap
    for path, test in tests(rule):
        decides = fires != matcher.fires(swapped(rule, path, n.Not(test)))
        holds = matcher.fires(test)
        unreported = np.any([np.zeros(len(days), bool), *(pd.isna(days.values(c)) for c in test.columns)], axis=0)
        yield f"{test} decides, unreported", decides & unreported
        if isinstance(test, n.Compare) and (limit := threshold(test)) is not None:
            distance = (matcher.values(test.left) - limit).round(9)
            yield f"{test} on the threshold", decides & (distance == 0)
            for side, off in (("above", distance), ("below", -distance)):
                off = np.where(decides & (off > 0), off, np.inf)
                yield f"{test} just {side}", np.isfinite(off) & (off == off.min())
        elif isinstance(test, n.Has):
            texts = days.values(test.of.name)
            near = (text for text in texts.categories if test.term.split()[0].lower() in text.lower())
            yield from ((f"{test} on {text!r}", decides & (texts == text)) for text in near)
        else:
            yield f"{test} holds", decides & holds
            yield f"{test} fails", decides & ~holds & ~unreported


def _policy_vectors(ruleset: RuleSet, days: Days) -> Iterator[TestVector]:
    matcher = Matcher(days.described_by(ruleset.catalogue))
    alerts, unmuted = ruleset.alerter.alerts(matcher), ruleset.alerter.alerts(matcher, cooldown=False)
    situations = {
        "several rules on one day": np.sum(alerts.sounding, axis=0) > 1,
        "cooldown": alerts.tier != unmuted.tier,
        "escalation": alerts.escalated,
    }
    for name, rows in situations.items():
        if rows.any():
            yield _vector(name, ruleset, days, int(rows.argmax()))
    if (wait := ruleset.release.policy.silent_days) and days.dated:
        vector = _vector("", ruleset, days, 0)
        early, due = (iso_date(days.day[0] + waited) for waited in (wait - 1, wait))
        alert = ExpectedAlert(date=due, action=ruleset.release.policy.silent_action, rules=[SILENCE])
        yield vector.model_copy(update={"name": "not yet silent", "as_of": early})
        yield vector.model_copy(update={"name": "silent", "as_of": due, "expected": [*vector.expected, alert]})


def _made_up(rule: n.Condition, catalogue: Catalogue, ruleset: RuleSet, random: np.random.Generator) -> Days:
    """Patients whose values sit on and around what the rule tests."""
    dated, reach = ruleset.release.shape != "table", look_back(rule)
    entries = max(3, min(reach + 2, 16)) if dated else 1
    steps = random.choice([1, 1, 1, 1, 1, 2, 3, max(reach, 1), reach + 1], (_PATIENTS, entries))
    steps[::3] = 1
    patient = np.repeat(np.arange(_PATIENTS), entries)
    columns = {}
    for column in catalogue:
        pool = _pool(rule, column) if column.name in rule.columns else [None]
        picks = random.integers(len(pool), size=steps.shape)
        steady = random.random(_PATIENTS) < (0.4 if column.source == "diary" else 1)
        picks[steady] = picks[steady, :1]
        typed = pd.Categorical(pool) if column.kind in ("category", "text") else np.array(pool, float)
        columns[column.name] = typed[picks.ravel()]
    day = (_FIRST_DAY + steps.cumsum(axis=1)).ravel()
    return Days(np.full(_PATIENTS, _ID, object), patient, day, catalogue, columns.__getitem__, dated)


def _pool(rule: n.Condition, column: Measure) -> list[Any]:
    about = [node for node in rule.walk() if column.name in node.columns]
    if column.kind == "date":
        return [None, _FIRST_DAY]
    if column.kind != "number":
        terms = [node.term for node in about if isinstance(node, n.Has)]
        spelt = [text for term in terms for text in (term, f"So, {term.title()}!", f"{term}x", term.replace(" ", ". "))]
        choices = [choice for node in about if isinstance(node, n.OneOf) for choice in node.choices]
        return [None, "something else", *spelt, *[". ".join(terms)] * len(terms), *choices, *choices]
    pool: set[float] = set()
    for node in about:
        if isinstance(node, n.Within):
            pool |= {node.low, node.high, node.high + 1}
        if isinstance(node, n.Compare) and (limit := threshold(node)) is not None:
            step = 1 if limit % 1 == 0 else 0.01
            near = {limit - step, limit, limit + step}
            if isinstance(node.left, n.Window) and node.left.function == "change":
                near = {50, *(50 + change for change in near)}
            elif any(isinstance(part, n.Arithmetic) for part in node.walk()):
                near |= {0, 1, 10, 100, *(2000 - age for age in near)}
            pool |= set() if isinstance(node.left, n.DayCount) else near
    return [None, *sorted(round(value, 10) for value in pool or {1, 2, 3})]


def _vector(name: str, ruleset: RuleSet, days: Days, row: int) -> TestVector:
    days = days.take(slice(days.rows_of(days.patient[row]).start, row + 1))
    alerts = ruleset.scored_days(days)
    rows: Integers = np.arange(len(days))
    diary = [_record(days, at, "diary") | ({"date": iso_date(days.day[at])} if days.dated else {}) for at in rows]
    expected = [
        ExpectedAlert(date=day, action=action, rules=rules.split(";"))
        for day, action, rules in zip(alerts["date"], alerts["action"], alerts["rules"], strict=True)
    ]
    return TestVector(name=name, diary=diary, patients=[_record(days, 0, "patients")], as_of=None, expected=expected)


def _record(days: Days, row: int, source: str) -> Record:
    cells = ((column, days.values(column.name)[row]) for column in days.catalogue if column.source == source)
    shown: dict[str, Any] = {"date": iso_date, "number": float}
    return {"patient_id": _ID} | {c.name: shown.get(c.kind, str)(cell) for c, cell in cells if pd.notna(cell)}
