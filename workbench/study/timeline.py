"""One patient's weeks around a case."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask, day_keys, is_reported, iso_date
from diaries.screening import IDENTIFIER
from rules.language.editing import measures, tests
from rules.language.english import phrase_of
from rules.language.expansion import expanded
from rules.language.matcher import Matcher
from rules.language.nodes import Condition, Name
from workbench.study.view import Data

DAYS_BEFORE, DAYS_AFTER = 21, 7


def timeline(data: Data, patient: int, today: int, rules: list[Condition]) -> dict[str, Any]:
    matcher, visits = data.development.matcher, data.version.development.visits
    days = matcher.days
    first, last = (today - DAYS_BEFORE, today + DAYS_AFTER) if days.dated else (today, today)
    rows = np.arange(*np.searchsorted(days.keys, day_keys(patient, np.array([first, last + 1]))))
    day = days.day[rows]
    firing = {rule: fires for rule in rules if (fires := matcher.fires(rule)[rows]).any()}
    alerted = np.any([np.zeros(len(rows), bool), *firing.values()], axis=0)
    seen_today = dict.fromkeys(m for rule in firing if firing[rule][day == today].any() for m in measures(rule))
    visit_days = visits.day[(visits.patient == patient) & (visits.day >= first) & (visits.day <= last)]
    return {
        "patient": days.patient_ids[patient],
        "date": iso_date(today),
        "span": [iso_date(first), iso_date(last)],
        "about": dict(_details(matcher, days.rows_of(patient))),
        "entries": list(_entries(matcher, rows, firing, rules[0].columns if len(rules) == 1 else ())),
        "has_entry": bool(((day <= today) & (day >= today - data.horizon)).any()),
        "entry_dates": list(map(iso_date, day)),
        "alerts": list(map(iso_date, day[alerted])),
        "visits": list(map(iso_date, visit_days)),
        "fired_on": [
            f"{phrase_of(measure, days.catalogue)}: {_plain(matcher.values(measure)[rows[day == today][0]])}"
            for measure in seen_today
        ],
    }


def _details(matcher: Matcher, rows: slice) -> Iterator[tuple[str, str | float]]:
    for column in matcher.days.catalogue:
        if column.source == "patients" and column.kind != "date" and column.excluded != IDENTIFIER:
            values = matcher.values(Name(column.name))[rows]
            if len(values) and pd.notna(values[-1]):
                yield column.title, _plain(values[-1])


def _entries(
    matcher: Matcher, rows: Integers, firing: dict[Condition, Mask], named: tuple[str, ...]
) -> Iterator[dict[str, Any]]:
    """A value is marked where a condition on its column held while that condition's rule fired."""
    days, marks = matcher.days, dict.fromkeys(named, np.zeros(len(rows), bool))
    for rule, fires in firing.items():
        for _, test in tests(rule):
            for name in {*test.columns, *expanded(test, days.catalogue).columns}:
                marks[name] = marks.get(name, False) | (fires & matcher.fires(test)[rows])
    for column in days.catalogue:
        in_rule = column.name in marks
        hidden = column.kind == "date" or column.excluded == IDENTIFIER or (column.formula and not in_rule)
        if column.source == "diary" and not hidden:
            values = matcher.values(Name(column.name))[rows]
            about = {"measure": column.title, "role": column.role, "kind": column.kind, "yes_no": column.yes_no}
            for at in np.flatnonzero(is_reported(values)):
                marked = in_rule and bool(marks[column.name][at])
                date = iso_date(days.day[rows[at]])
                yield about | {"date": date, "value": _plain(values[at]), "marked": marked, "in_rule": in_rule}


def _plain(value: Any) -> str | float:
    if isinstance(value, str) or pd.isna(value):
        return value if isinstance(value, str) else "not reported"
    return int(value) if value % 1 == 0 else float(f"{value:.6g}")
