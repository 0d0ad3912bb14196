"""Made-up patients with their expected alerts, so that any implementation of a release can check itself.

The alerts come straight from the matcher and the policy. Running the vectors also takes them through the reader.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np

from diaries.days import Days, Mask, iso_date
from diaries.measures import Catalogue, Measure
from diaries.readings import Readings
from rules.alerting.explaining import SILENCE, action_names, rule_ids
from rules.alerting.made_up import FIRST_DAY, made_up, typed
from rules.alerting.policy import Alerter
from rules.alerting.release import ExpectedAlert, Record, TestVector
from rules.language import nodes as n
from rules.language.expansion import Unmet, expanded, look_back
from rules.language.matcher import Matcher

PATIENT = "made-up"
ANSWERED = "another_question"  # makes a row an entry, though all that the rules read is left out
_PATIENTS = 1200  # drawn for each rule; those that show something are kept
_MOST_TESTS = 60  # of one rule, as a large group has
_MOST_WINDOWS = 4
_RULES_FOR_POLICY = 12
_RULES_TOGETHER = 40  # a vector lists every rule that fires, so vectors for all at once would grow with their square


@dataclass(frozen=True)
class _Patient:
    day: list[int]
    entry: list[bool]
    readings: dict[str, list[tuple[int, Any]]]  # by measure: the day's place, and the value

    @classmethod
    def up_to(cls, row: int, days: Days, names: tuple[str, ...]) -> _Patient:
        first, readings = days.rows_of(days.patient[row]).start, {}
        for name in names:
            every = days.load(name)
            own = np.flatnonzero((every.row >= first) & (every.row <= row))
            readings[name] = list(zip((every.row[own] - first).tolist(), every.value[own].tolist(), strict=True))
        return cls(days.day[first : row + 1].tolist(), days.entry[first : row + 1].tolist(), readings)


def make_vectors(alerter: Alerter, catalogue: Catalogue, dated: bool) -> list[TestVector]:
    if len(alerter.rules) <= _RULES_TOGETHER:
        return _vectors(alerter, catalogue, dated)
    rules, vectors = sorted(alerter.rules, key=lambda rule: rule.id), []
    for first in range(0, len(rules), _RULES_TOGETHER):
        ids = [rule.id for rule in rules[first : first + _RULES_TOGETHER]]
        some = replace(alerter, rules=tuple(rule for rule in alerter.rules if rule.id in ids))
        only = {"only_rules": (ids[0], ids[-1])}
        vectors += [vector.model_copy(update=only) for vector in _vectors(some, catalogue, dated)]
    return vectors


def _vectors(alerter: Alerter, catalogue: Catalogue, dated: bool) -> list[TestVector]:
    named: list[tuple[str, _Patient]] = []
    for rule in alerter.rules:
        forms = [expanded(condition, catalogue) for _, condition in rule.steps]
        days = made_up(forms[0], catalogue, dated, _PATIENTS, rule.id)
        matcher = Matcher(days)
        situations = [*_situations(forms[0], matcher), *_milder_situations(forms, matcher)]
        chosen = defaultdict(list)
        for name, rows in situations:
            if rows.any():
                chosen[int(rows.argmax())].append(name)
        for row, names in chosen.items():
            named.append((f"rule {rule.id}: {'; '.join(names)}", _Patient.up_to(row, days, forms[0].columns)))
    named += _policy_patients(alerter, catalogue, dated)
    expected = _expected([patient for _, patient in named], alerter, catalogue, dated)
    vectors = [_vector(*each, alerts, catalogue, dated) for each, alerts in zip(named, expected, strict=True)]
    if alerter.policy.silent_days and dated:
        vectors += _silence_vectors(alerter, catalogue)
    return vectors


def _situations(rule: n.Condition, matcher: Matcher) -> Iterator[tuple[str, Mask]]:
    fires, chances, days = matcher.fires(rule), matcher.chances(rule), matcher.days
    yield "fires", fires
    yield "does not fire", chances & ~fires
    yield "fires on a day without an entry", fires & ~days.entry
    if days.dated:
        after_gap = chances & (matcher.values(n.DaysSinceEntry()) > 1)
        yield "fires after a gap", fires & after_gap
        if look_back(rule):
            yield "does not fire after a gap", ~fires & after_gap
    windows = (node for node in rule.walk() if isinstance(node, n.Window | n.DayCount | n.DaysSince))
    for window in islice(dict.fromkeys(windows), _MOST_WINDOWS):
        for name, length in (("shorter", window.days - 1), ("longer", window.days + 1)):
            if 1 <= length <= n.LONGEST_WINDOW:
                other = n.replaced(rule, window, replace(window, days=length))
                yield f"{window} differs from one a day {name}", fires != matcher.fires(other)
    for test in islice(dict.fromkeys(_tests(rule)), _MOST_TESTS):
        decides = fires != matcher.fires(n.replaced(rule, test, Unmet(test)))
        for name, rows in _situations_of_test(test, decides, matcher):
            yield f"{'the score' if _is_score(test) else test} {name}", rows


def _milder_situations(forms: list[n.Condition], matcher: Matcher) -> Iterator[tuple[str, Mask]]:
    for milder in forms[1:]:
        for score in filter(_is_score, _tests(milder)):
            decides = matcher.fires(milder) != matcher.fires(n.replaced(milder, score, Unmet(score)))
            for name, rows in _situations_of_test(score, decides, matcher):
                yield f"the milder action's total {name}", rows


def _situations_of_test(test: n.Condition, decides: Mask, matcher: Matcher) -> Iterator[tuple[str, Mask]]:
    holds = matcher.holds(test)
    reported = np.all([np.ones(len(holds), bool), *(matcher.holds(n.Reported(n.Name(c))) for c in test.columns)], 0)
    yield "decides, unreported", decides & ~reported
    if isinstance(test, n.Compare) and isinstance(test.right, n.Number):
        distance = (matcher.compared(test.left, test.operator) - test.right.value).round(9)
        yield "on the threshold", decides & (distance == 0)
        for side, off in (("above", distance), ("below", -distance)):
            off = np.where(decides & (off > 0), off, np.inf)
            yield f"just {side}", np.isfinite(off) & (off == off.min())
        low, high = matcher.bounds(test.left)
        yield "on one of a day's readings", decides & holds & (low < test.right.value) & (high > test.right.value)
    elif isinstance(test, n.Has):
        texts = matcher.days.values(*test.columns)
        words = [term.replace("*", "").split()[0].lower() for term in test.terms]
        near = (text for text in texts.categories if "\n" not in text and any(w in text.lower() for w in words))
        yield from ((f"on {text!r}", decides & (texts == text)) for text in near)
    else:
        yield "holds", decides & holds
        yield "fails", decides & ~holds & reported


def _tests(rule: n.Node) -> Iterator[n.Condition]:
    """The single tests of an expanded rule, with a score and each of its items."""
    if isinstance(rule, n.And | n.Or | n.AtLeast | n.Not | n.Total | n.Highest | n.Item):
        for part in rule.children:
            yield from _tests(part)
    elif isinstance(rule, n.Condition):
        yield rule
        if _is_score(rule):
            yield from _tests(rule.children[0])


def _is_score(test: n.Condition) -> bool:
    return isinstance(test, n.Compare) and isinstance(test.left, n.Total)


def _policy_patients(alerter: Alerter, catalogue: Catalogue, dated: bool) -> Iterator[tuple[str, _Patient]]:
    mildest = sorted(alerter.rules, key=lambda rule: alerter.tier_of(rule.action))[:_RULES_FOR_POLICY]
    some = n.any_of(expanded(rule.condition, catalogue) for rule in mildest)
    days = made_up(some, catalogue, dated, _PATIENTS // 4, 0)
    few, matcher = Alerter(tuple(mildest), alerter.actions, alerter.policy), Matcher(days)
    alerts, unmuted = few.alerts(matcher, sent={}), few.alerts(matcher, cooldown=False)
    situations = {
        "several rules on one day": np.sum(alerts.sounding, axis=0) > 1,
        "cooldown": alerts.tier != unmuted.tier,
        "escalation": alerts.escalated,
    }
    if alerter.policy.cooldown_days:
        next_day = np.append(False, np.diff(days.keys) == 1)
        again = np.any([mask & np.roll(mask, 1) for mask in alerts.sounding], axis=0)
        situations["heard on two days running"] = next_day & again & ~alerts.escalated
    for name, rows in situations.items():
        if rows.any():
            yield name, _Patient.up_to(int(rows.argmax()), days, some.columns)


def _silence_vectors(alerter: Alerter, catalogue: Catalogue) -> list[TestVector]:
    patient, policy = _Patient([FIRST_DAY], [True], {}), alerter.policy
    vector = _vector("", patient, _expected([patient], alerter, catalogue, True)[0], catalogue, True)
    early, due = iso_date(FIRST_DAY + policy.silent_days - 1), iso_date(FIRST_DAY + policy.silent_days)
    alert = ExpectedAlert(date=due, action=policy.silent_action, rules=[SILENCE])
    return [
        vector.model_copy(update={"name": "not yet silent", "as_of": early}),
        vector.model_copy(update={"name": "silent", "as_of": due, "expected": [*vector.expected, alert]}),
    ]


def _expected(
    patients: list[_Patient], alerter: Alerter, catalogue: Catalogue, dated: bool
) -> list[list[ExpectedAlert]]:
    """All in one table, which takes one pass over the rules."""
    lengths = [len(patient.day) for patient in patients]
    found: dict[str, list[tuple[int, Any]]] = defaultdict(list)
    for patient, first in zip(patients, np.cumsum([0, *lengths]).tolist(), strict=False):
        for name, readings in patient.readings.items():
            found[name] += [(first + place, value) for place, value in readings]

    def load(name: str) -> Readings:
        rows = np.array([row for row, _ in found[name]], int)
        return Readings(rows, typed([value for _, value in found[name]], catalogue[name]))

    number, day = np.repeat(np.arange(len(patients)), lengths), np.concatenate([p.day for p in patients])
    side_only = ~np.concatenate([patient.entry for patient in patients])
    days = Days(np.arange(len(patients)).astype(object), number, day, catalogue, load, dated, side_only)
    alerts = alerter.alerts(Matcher(days))
    rows = np.flatnonzero(alerts.tier)
    expected: list[list[ExpectedAlert]] = [[] for _ in patients]
    for row, action, ids in zip(
        rows, action_names(alerter, alerts.tier[rows]), rule_ids(alerter, alerts, rows), strict=True
    ):
        expected[number[row]].append(ExpectedAlert(date=iso_date(day[row]) if dated else "", action=action, rules=ids))
    return expected


def _vector(
    name: str, patient: _Patient, expected: list[ExpectedAlert], catalogue: Catalogue, dated: bool
) -> TestVector:
    about: Record = {"patient_id": PATIENT}
    # By table (None for the diary), then by the day's place, then by measure.
    cells: dict[str | None, dict[int, dict[str, list[Any]]]] = defaultdict(lambda: defaultdict(dict))
    for place in np.flatnonzero(patient.entry).tolist():
        cells[None][place][ANSWERED] = ["answered"]
    for measure in map(catalogue.__getitem__, patient.readings):
        for place, value in patient.readings[measure.name]:
            if measure.source == "patients":
                about[measure.name] = _cell(value, measure)
            else:
                table = (measure.table or "events") if measure.source == "events" else None
                cells[table][place].setdefault(measure.name, []).append(_cell(value, measure))

    def records(table: str | None) -> Iterator[Record]:
        for place, by_measure in sorted(cells[table].items()):
            when = {"date": iso_date(patient.day[place])} if dated else {}
            for values in zip_longest(*by_measure.values()):
                given = {key: value for key, value in zip(by_measure, values, strict=True) if value is not None}
                yield {"patient_id": PATIENT} | when | given

    events = {table: list(records(table)) for table in cells if table is not None}
    return TestVector(
        name=name, diary=list(records(None)), patients=[about], events=events, as_of=None, expected=expected
    )


def _cell(value: Any, measure: Measure) -> str | float:
    return iso_date(value) if measure.kind == "date" else value
