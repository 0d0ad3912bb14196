"""The readings that made a rule fire on a day. With only those readings left, the rule fires there still.

Each part of the rule is asked what it stands on. A comparison stands on one end of its value, and that end on the
readings that reach it: for `min(x, 3) < 50` the lowest of three days, and for `mean(x, 3) < 50` one of each day.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Mask
from diaries.readings import Readings
from rules.language import nodes as n
from rules.language.expansion import Answer, Worst, days_reached, expanded, look_back
from rules.language.matcher import Matcher

_LOW, _HIGH = 0, 1  # places in `Bounds`


class Mark(NamedTuple):
    measure: str  # a column of the files, never a group or a formula
    row: int
    value: float | str


def marks(matcher: Matcher, rule: n.Condition, row: int) -> list[Mark]:
    """Empty if the rule does not fire on that row, or fires only on what is missing."""
    if not matcher.fires(rule)[row]:
        return []
    days, spelt_out = matcher.days, expanded(rule, matcher.days.catalogue)
    finder = _Finder(matcher)
    found = set(finder.condition(spelt_out, row))
    if not _fires_on(found, days, rule, row):
        # Rare: leaving a reading out has changed a value that the rule found missing, or out of range.
        found = {*finder.all(spelt_out, at) for at in finder.window(row, look_back(spelt_out))}
    return sorted(found, key=lambda mark: (mark.row, mark.measure, str(mark.value)))


def only(kept: Iterable[Mark], days: Days) -> Days:
    """The same days with no other readings."""
    kept = list(kept)

    def load(name: str) -> Readings:
        own = [mark for mark in kept if mark.measure == name]
        values = [mark.value for mark in own]
        words = days.catalogue[name].kind in ("category", "text")
        typed = pd.Categorical(pd.array(values, "str")) if words else np.array(values, float)
        return Readings(np.array([mark.row for mark in own], int), typed)

    return replace(days, load=load)


def _fires_on(found: set[Mark], days: Days, rule: n.Condition, row: int) -> bool:
    first = days.rows_of(days.patient[row]).start
    moved = (mark._replace(row=mark.row - first) for mark in found)
    return bool(Matcher(only(moved, days.take(slice(first, row + 1)))).fires(rule)[-1])


class _Finder:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._days = matcher, matcher.days

    def condition(self, node: n.Condition, row: int) -> Iterator[Mark]:
        """What makes it hold on this row or, if it fails, what makes it fail."""
        holds = self._matcher.holds(node)[row]
        match node:
            case n.And(parts) | n.Or(parts) | n.AtLeast(_, parts):
                for part in parts:
                    if self._matcher.holds(part)[row] == holds:
                        yield from self.condition(part, row)
            case n.Not(of):
                yield from self.condition(of, row)
            case n.Compare(n.Highest(parts), ">" | ">=", n.Number()) if holds:
                yield from self.condition(n.any_of(replace(node, left=part) for part in parts), row)
            case n.Compare(n.Name(name), "=", n.Number(limit)) if holds:
                yield from self._readings(name, row, limit)
            case n.Compare(left, "=" | "!=", right):
                yield from self._every(left, row)
                yield from self._every(right, row)
            case n.Compare(left, operator, right):
                end = _LOW if operator in ("<", "<=") else _HIGH
                yield from self._end(left, row, end)
                yield from self._end(right, row, 1 - end)
            case n.OneOf(n.Name(name)) | n.Has(n.Name(name)):
                meets = self._matcher.meeting(node)
                yield from self._readings(name, row, meets=meets if holds else None)
            case n.Reported(n.Name(name)):
                yield from self._readings(name, row)
            case n.Reported(of):
                yield from self._end(of, row, _HIGH)
            case _:
                raise TypeError(type(node))

    def all(self, node: n.Node, row: int) -> Iterator[Mark]:
        for name in node.columns:
            yield from self._readings(name, row)

    def window(self, row: int, days_before: int) -> Integers:
        return np.arange(np.searchsorted(self._days.keys, self._days.keys[row] - days_before), row + 1)

    def _every(self, node: n.Value, row: int) -> Iterator[Mark]:
        """For a result that may stand on any of the day's readings."""
        if isinstance(node, n.Name):
            yield from self._readings(node.name, row)
        elif isinstance(node, n.Arithmetic | n.Highest | n.Within):
            for part in node.children:
                assert isinstance(part, n.Value)
                yield from self._every(part, row)
        else:
            yield from self._end(node, row, _LOW)
            yield from self._end(node, row, _HIGH)

    def _end(self, node: n.Value, row: int, end: int) -> Iterator[Mark]:
        value = self._matcher.bounds(node)[end][row]
        if np.isnan(value):
            return
        match node:
            case n.Number() | n.CalendarYear() | n.DaysSinceEntry():
                pass
            case n.Name(name) | n.Within(n.Name(name)):
                yield from self._readings(name, row, value)
            case n.Arithmetic(left, "+" | "-" as operator, right):
                yield from self._end(left, row, end)
                yield from self._end(right, row, end if operator == "+" else 1 - end)
            case n.Arithmetic() | n.Within():
                yield from self._every(node, row)
            case n.Highest(parts) | n.Total(parts):
                for part in parts:
                    if isinstance(node, n.Total) or end == _LOW or self._matcher.bounds(part).high[row] == value:
                        yield from self._end(part, row, end)
            case Worst(of, worse):
                yield from self._end(of, row, _LOW if worse == "lower" else _HIGH)
            case Answer(test, of):
                yield from self.condition(test if value else n.Reported(of), row)
            case n.Item(_, of):
                yield from self.condition(of, row) if value else ()
            case n.DayCount(of) | n.DaysSince(of):
                rows = self.window(row, days_reached(node))
                rows = rows[(self._matcher.holds(of) & self._matcher.own_days(of))[rows]]
                for at in rows if isinstance(node, n.DayCount) else rows[-1:]:
                    yield from self.condition(of, at)
            case n.Window():
                yield from self._window(node, row, end, value)
            case _:
                raise TypeError(type(node))

    def _window(self, node: n.Window, row: int, end: int, value: float) -> Iterator[Mark]:
        values, rows = self._matcher.bounds(node.of)[end], self.window(row, days_reached(node))
        rows = rows[~np.isnan(values[rows]) & self._matcher.own_days(node.of)[rows]]
        if node.function == "change":
            yield from self._end(node.of, rows[0], 1 - end)
            rows = np.array([row])
        elif node.function in ("latest", "previous"):
            rows = (rows if node.function == "latest" else rows[rows < row])[-1:]
        elif (node.function, end) in (("min", _LOW), ("max", _HIGH)):
            rows = rows[values[rows] == value]
        for at in rows.tolist():
            yield from self._end(node.of, at, end)

    def _readings(self, name: str, row: int, equal: float | None = None, meets: Mask | None = None) -> Iterator[Mark]:
        """The row's readings: all, those equal to a number or a grade, or those whose answer `meets` a test."""
        readings = self._days.readings(name)
        values: Any = readings.value[readings.row == row]
        if equal is not None:
            values = values[(values.codes if isinstance(values, pd.Categorical) else values) == equal]
        if meets is not None:
            values = values[meets[values.codes]]
        return (Mark(name, int(row), value) for value in values.tolist())
