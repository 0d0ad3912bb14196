"""One patient's weeks around a case: every reading of the diary and the side tables, with visits, stays and alerts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from diaries import readings
from diaries.days import Days, Integers, Mask, day_keys, iso_date
from diaries.measures import Kind, Measure, Role
from diaries.screening import IDENTIFIER
from rules.language.expansion import measures_read
from rules.language.marks import Mark, marks
from rules.language.nodes import Condition
from workbench.study.view import Data

_DAYS_BEFORE, _DAYS_AFTER = 21, 7
_FEW_ENTRIES = 5  # with fewer in those weeks, as from a weekly patient, twice as many weeks are shown
_MOST_OF_ONE = 2
_MOST_NAMED = 10


class Reading(TypedDict):
    measure: str  # its title
    role: Role
    kind: Kind
    yes_no: bool
    date: str
    value: str | float
    shown: str  # as it was entered, such as <0.2
    grade: int | None  # of a word that has an order
    concern: float  # from 0 to 1, for shading
    marked: bool  # it made a rule fire
    in_rule: bool


class Timeline(TypedDict):
    patient: str
    date: str
    span: list[str]  # the first and the last date
    dates: list[str]  # all of the weeks shown, after any earlier ones that a rule looked back to
    about: dict[str, str | float]
    entries: list[Reading]
    has_entry: bool  # within the horizon before `date`
    entry_dates: list[str]
    quiet_dates: list[str]  # scored, and before no visit: these can be marked critical
    critical: list[str]
    alerts: list[str]
    visits: list[str]
    in_hospital: list[str]
    fired_on: list[str]  # the values that made a rule fire on `date`, in words


def timeline(data: Data, patient: int, today: int, rules: list[Condition], alerted: Mask) -> Timeline:
    matcher, cohort = data.development.matcher, data.development.cohort
    days = cohort.days
    first, last = _span(days, patient, today)
    rows = _rows(days, patient, first, last)
    firing = {row: [*marks(matcher, rule, row) for rule in rules] for row in rows.tolist()}
    todays = next((found for row, found in firing.items() if days.day[row] == today), [])
    earlier = sorted({mark.row for mark in todays if days.day[mark.row] < first})
    shown = np.array([*earlier, *rows], int)
    read = {measure.name for measure in measures_read(rules[0], days.catalogue)} if len(rules) == 1 else set()
    dates = [*days.day[earlier], *range(first, last + 1)]
    visits = data.version.development.visits
    own = visits.take(visits.patient == patient)
    ends = own.day if own.discharge is None else own.discharge

    def dates_of(where: Mask) -> list[str]:
        return list(map(iso_date, days.day[shown[where[shown]]]))

    return Timeline(
        patient=days.patient_ids[patient],
        date=iso_date(today),
        span=[iso_date(dates[0]), iso_date(last)],
        dates=list(map(iso_date, dates)),
        about=dict(_details(days, days.rows_of(patient))),
        entries=list(_entries(days, shown, {*found for found in firing.values()}, read)),
        has_entry=len(_rows(days, patient, today - data.horizon, today)) > 0,
        entry_dates=dates_of(days.entry),
        quiet_dates=dates_of(cohort.negative),
        critical=dates_of(cohort.event >= len(cohort.visits)),
        alerts=dates_of(alerted),
        visits=[iso_date(day) for day in own.day if first <= day <= last],
        in_hospital=[iso_date(day) for day in dates if ((own.day < day) & (day <= ends)).any()],
        fired_on=_in_words(todays, days, today),
    )


def _rows(days: Days, patient: int, first: int, last: int) -> Integers:
    return np.arange(*np.searchsorted(days.keys, day_keys(patient, np.array([first, last + 1]))))


def _span(days: Days, patient: int, today: int) -> tuple[int, int]:
    if not days.dated:
        return today, today
    seldom = days.entry[_rows(days, patient, today - _DAYS_BEFORE, today)].sum() < _FEW_ENTRIES
    began = days.day[days.rows_of(patient)].min(initial=today)
    before = 2 * _DAYS_BEFORE if seldom and began < today - _DAYS_BEFORE else _DAYS_BEFORE
    return today - before, today + _DAYS_AFTER


def _may_be_shown(measure: Measure) -> bool:
    return measure.kind != "date" and measure.excluded != IDENTIFIER and not measure.formula


def _details(days: Days, rows: slice) -> Iterator[tuple[str, str | float]]:
    for measure in filter(_may_be_shown, days.catalogue):
        if measure.source == "patients":
            values = days.values(measure.name)[rows]
            if len(values) and pd.notna(values[-1]):
                yield measure.title, _plain(values[-1])


def _entries(days: Days, rows: Integers, marked: set[Mark], read: set[str]) -> Iterator[Reading]:
    shown = days.take(rows)
    for measure in filter(_may_be_shown, days.catalogue):
        if measure.source == "patients":
            continue
        found = shown.readings(measure.name)
        for at, value in zip(found.row.tolist(), found.value.tolist(), strict=True):
            yield Reading(
                measure=measure.title,
                role=measure.role,
                kind=measure.kind,
                yes_no=measure.yes_no,
                date=iso_date(shown.day[at]),
                value=_plain(value),
                shown=_as_entered(value),
                grade=measure.grade(value) if measure.levels else None,
                concern=_concern(measure, value),
                marked=Mark(measure.name, int(rows[at]), value) in marked,
                in_rule=measure.name in read,
            )


def _concern(measure: Measure, value: Any) -> float:
    if measure.levels:
        return (measure.grade(value) or 0) / max(1, len(measure.levels) - 1)
    if measure.kind != "number" or measure.role == "drug":
        return 0
    if measure.normal:
        low = value < measure.normal[0] and measure.worse != "higher"
        high = value > measure.normal[1] and measure.worse != "lower"
        return 0.6 if low or high else 0
    if measure.yes_no:
        return 0.5 * value
    if measure.role == "other":
        return 0
    share = float(np.clip(value / ((measure.span and measure.span[1]) or 100), 0, 1))
    return 1 - share if measure.worse == "lower" else share


def _in_words(marked: list[Mark], days: Days, today: int) -> list[str]:
    """A measure that counts on many days is named by its latest ones, so that it crowds out no other."""
    said, named = [], Counter[str]()
    for mark in reversed(dict.fromkeys(marked)):
        named[mark.measure] += 1
        if named[mark.measure] > _MOST_OF_ONE:
            continue
        measure, ago = days.catalogue[mark.measure], today - days.day[mark.row]
        value = f"“{mark.value}”" if measure.kind == "text" else f"{_as_entered(mark.value)} {measure.unit}".strip()
        when = {0: "", 1: " (the day before)"}.get(ago, f" ({ago} days before)")
        said.append(f"{measure.words}: {value}{when}")
    said = said[:_MOST_NAMED][::-1]
    return [*said, f"and {more} more"] if (more := named.total() - len(said)) else said


def _as_entered(value: str | float) -> str:
    return value if isinstance(value, str) else readings.shown(value)


def _plain(value: Any) -> str | float:
    if isinstance(value, str):
        return value
    return int(value) if value % 1 == 0 else float(f"{value:.6g}")
