"""Where a rule fires. The learner, the ranking, the editor and the alerts all ask this one class.

A day may have several readings of a measure, and a comparison holds if any of them meets it. So a value is worked
out as its `Bounds`, the least and the most that the day's readings can make of it: `<` looks at the one, and `>` at
the other. Only `=`, `within` and a divisor need the readings in between, and only on the few days that have any.
"""

from collections.abc import Callable
from functools import cache, lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Days, Integers, Mask, Numbers, is_reported
from diaries.errors import Refusal
from diaries.readings import Readings
from diaries.windows import Windows
from diaries.words import Texts
from rules.language import nodes as n
from rules.language.excuses import tokenising
from rules.language.expansion import Answer, Worst, expanded, tolerance, worse_end

_CACHE_BYTES = 300_000_000  # for conditions, and as much for values
_MOST_PAIRS = 20_000_000  # of readings that one formula joins
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_ORDER = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


class Bounds(NamedTuple):
    """NaN where unreported. Both are the same array if no day has readings that differ."""

    low: Numbers
    high: Numbers

    @property
    def single(self) -> bool:
        return self.low is self.high


def compare(left: Any, operator: n.Comparison, right: Any, slack: float) -> Mask:
    """False wherever a side is NaN. Values within `slack` of each other are equal."""
    if operator in ("=", "!="):
        return _ORDER["<=" if operator == "=" else ">"](np.abs(left - right), slack)
    if slack:
        right = right + slack if operator in ("<=", ">") else right - slack
    return _ORDER[operator](left, right)


class Matcher:
    """Results are cached and shared: copy one before changing it."""

    def __init__(self, days: Days) -> None:
        self.days = days
        self._windows = Windows(days)
        masks = _CACHE_BYTES // (len(days) + 1)
        self._holds = lru_cache(maxsize=min(4096, masks + 8))(self._condition)
        self._bounds = lru_cache(maxsize=min(4096, masks // 8 + 8))(self._value)
        self._with_reading = cache(self._entry_or_reading)
        self._distinct = cache(lambda name: pa.array(days.readings(name).value.categories, pa.large_string()))
        self._texts = cache(lambda name: Texts(self._distinct(name)))

    def fires(self, rule: n.Condition) -> Mask:
        """Where the rule holds and may raise an alert."""
        if self.days.side_only is None and self.days.in_hospital is None:
            return self.holds(rule)
        return self.holds(rule) & self.chances(rule)

    def holds(self, condition: n.Condition) -> Mask:
        """On every row, be it a day in hospital or one with nothing but a blood test."""
        return self._holds(expanded(condition, self.days.catalogue))

    def chances(self, rule: n.Node) -> Mask:
        """The days at home with a diary entry, or with a reading of a side table's measure that the rule reads."""
        return self.own_days(rule) & self.days.at_home

    def own_days(self, node: n.Node) -> Mask:
        """The same, with days in hospital. No other row counts for it, so an unrelated blood test changes nothing."""
        return self._own_days(expanded(node, self.days.catalogue))

    def bounds(self, value: n.Value) -> Bounds:
        """Words in order are given as their grades."""
        return self._bounds(expanded(value, self.days.catalogue))

    def compared(self, value: n.Value, operator: n.Comparison) -> Numbers:
        """The number of each day that decides `value < limit`, or the like, for any limit."""
        if operator not in ("<", "<="):
            return self.bounds(value).high
        return self._bounds(expanded(value, self.days.catalogue, -1)).low

    def values(self, value: n.Value) -> Any:
        """One for each day, to show or to model: the worse reading, else the highest. Words are a `pd.Categorical`."""
        if isinstance(value, n.Name) and not self.days.catalogue[value.name].formula:
            return self.days.values(value.name)
        measure = value.of if isinstance(value, n.Window) else value
        known = isinstance(measure, n.Name) and worse_end(self.days.catalogue[measure.name])
        lower = known == "lower" or (not known and isinstance(value, n.Window) and value.function == "min")
        return self.compared(value, "<" if lower else ">")

    def meeting(self, test: n.OneOf | n.Has) -> Mask:
        """For a test of one column's words: which of the categories of `days.readings` meet it."""
        (name,) = test.columns
        if isinstance(test, n.Has):
            return reduce(np.logical_or, (self._texts(name).have(term, tokenising(test)) for term in test.terms))
        among = pc.is_in(_answer_keys(self._distinct(name)), _answer_keys(pa.array(test.choices)))
        return np.array(among) != test.negated

    def answers(self, test: n.OneOf) -> pd.Categorical:
        """For each day, an answer that meets the test."""
        readings = self.days.readings(*test.columns)
        return readings.take(self.meeting(test)[readings.value.codes]).last_answer(len(self.days))

    def _condition(self, node: n.Condition) -> Mask:
        match node:
            case n.Compare():
                return self._comparison(node)
            case n.OneOf(n.Name(name)) | n.Has(n.Name(name)):
                meets = self.meeting(node)
                return self.days.any_reading(name, lambda answers: meets[answers.codes])
            case n.Reported(n.Name(name)) if self.days.catalogue[name].kind in ("category", "text"):
                return self.days.any_reading(name, is_reported)
            case n.Reported(of):
                return ~np.isnan(self._bounds(of).high)
            case n.Not(of):
                return ~self._holds(of)
            case n.And(parts):
                return reduce(np.logical_and, map(self._holds, parts))
            case n.Or(parts):
                return reduce(np.logical_or, map(self._holds, parts))
            case n.AtLeast(count, parts):
                return sum(map(self._holds, parts), np.zeros(len(self.days), np.int16)) >= count
        raise TypeError(type(node))

    def _comparison(self, node: n.Compare) -> Mask:
        left, operator, slack = self._bounds(node.left), node.operator, tolerance(node)
        limit: Any = node.right.value if isinstance(node.right, n.Number) else None
        right = self._bounds(node.right) if limit is None else Bounds(limit, limit)
        if operator in ("<", "<="):
            return compare(left.low, operator, right.high, slack)
        if operator in (">", ">=") or (left.single and right.single):
            return compare(left.high, operator, right.low, slack)
        held = compare(left.low, operator, right.high, slack) | compare(left.high, operator, right.low, slack)
        if operator == "=":
            between = (left.low < right.high) & (left.high > right.low)
            differences = self._readings(n.Arithmetic(node.left, "-", node.right), between)
            held[differences.row[np.abs(differences.value) <= slack]] = True
        return held

    def _value(self, node: n.Value) -> Bounds:
        match node:
            case n.Name(name):
                return Bounds(self.days.lowest(name), self.days.highest(name))
            case n.Number(value):
                return _one(np.full(len(self.days), float(value)))
            case n.Arithmetic():
                return self._arithmetic(node)
            case n.Highest(parts):
                return _at_both_ends(lambda *ends: reduce(np.fmax, ends), *map(self._bounds, parts))
            case n.Within(of, low, high):
                given = self._bounds(of)
                kept = _at_both_ends(lambda end: np.where((end >= low) & (end <= high), end, np.nan), given)
                cut = (given.low < given.high) & (np.isnan(kept.low) | np.isnan(kept.high))
                return self._redone(node, kept, cut)
            case Worst(of, end):
                return _one(self._bounds(of).low if end == "lower" else self._bounds(of).high)
            case Answer(test, of):
                return _one(np.where(self._holds(n.Reported(of)), self._holds(test), np.nan))
            case n.Item(points, of):
                return _one(self._holds(of) * float(points))
            case n.Total(parts):
                return _one(sum(map(self._points, parts), np.zeros(len(self.days), np.int32)).astype(float))
        if not self.days.dated:
            raise Refusal(f"{node} needs dates, and this table has none.")
        return self._over_time(node)

    def _points(self, part: n.Value) -> Integers:
        """Of one part of a score. They are quick to work out again, and would crowd the cache."""
        if isinstance(part, n.Item):
            return self._holds(part.of) * np.int8(part.points)
        return reduce(np.maximum, (self._points(band) for band in part.children if isinstance(band, n.Item)))

    def _arithmetic(self, node: n.Arithmetic) -> Bounds:
        left, right = self._bounds(node.left), self._bounds(node.right)
        if left.single and right.single:
            return _one(_calculated(left.low, node.operator, right.low))
        corners = [_calculated(first, node.operator, second) for first in left for second in right]
        bounds = Bounds(reduce(np.fmin, corners), reduce(np.fmax, corners))
        if node.operator != "/":
            return bounds
        return self._redone(node, bounds, (right.low < right.high) & (right.low <= 0) & (right.high >= 0))

    def _over_time(self, node: n.Value) -> Bounds:
        windows = self._windows
        match node:
            case n.CalendarYear():
                return _one(self.days.day.astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970.0)
            case n.DaysSinceEntry():
                return _one(windows.since_entry(n.LONGEST_GAP))
            case n.DayCount(of, days):
                return _one(windows.count(self._holds(of) & self._own_days(of), days).astype(float))
            case n.DaysSince(of, days):
                return _one(windows.since(self._holds(of) & self._own_days(of), days))
            case n.Window("change", of, days):
                today, then = self._bounds(of), self._window(windows.earliest_before, of, days)
                return _at_both_ends(np.subtract, today, Bounds(then.high, then.low))
            case n.Window(function, of, days):
                over = {"mean": windows.mean, "min": windows.lowest, "max": windows.highest}
                over |= {"latest": windows.newest, "previous": windows.newest_before}
                return self._window(over[function], of, days)
        raise TypeError(type(node))

    def _window(self, over: Callable[[Numbers, int], Numbers], of: n.Value, days: int) -> Bounds:
        values = self._bounds(of)
        if self.days.side_only is not None:
            values = _at_both_ends(lambda end: np.where(self._own_days(of), end, np.nan), values)
        return _at_both_ends(lambda end: over(end, days), values)

    def _own_days(self, node: n.Node) -> Mask:
        if self.days.side_only is None:
            return self.days.entry
        return self._with_reading(frozenset(c for c in node.columns if self.days.catalogue[c].source == "events"))

    def _entry_or_reading(self, names: frozenset[str]) -> Mask:
        rows = self.days.entry.copy()
        for name in names:
            rows[self.days.readings(name).row] = True
        return rows

    def _redone(self, node: n.Value, bounds: Bounds, rows: Mask) -> Bounds:
        """The bounds, with those of these rows worked out reading by reading."""
        if not rows.any():
            return bounds
        readings, size = self._readings(node, rows), len(self.days)
        low, high = readings.reduced("lowest", size), readings.reduced("highest", size)
        return Bounds(np.where(rows, low, bounds.low), np.where(rows, high, bounds.high))

    def _readings(self, node: n.Value, rows: Mask) -> Readings:
        """Every number that the value can take on these rows. Of a window, only its bounds are known."""
        match node:
            case n.Name(name):
                found = self.days.readings(name)
                found = found.take(rows[found.row])
                return Readings(found.row, found.value.codes.astype(float)) if self._is_graded(name) else found
            case n.Arithmetic(left, operator, right):
                pairs = _pairs(self._readings(left, rows), self._readings(right, rows), node)
                results = _calculated(pairs["value_x"].to_numpy(), operator, pairs["value_y"].to_numpy())
                return Readings(pairs["row"].to_numpy(), results).take(~np.isnan(results))
            case n.Within(of, low, high):
                found = self._readings(of, rows)
                return found.take((found.value >= low) & (found.value <= high))
            case n.Highest(parts):
                found = _joined([self._readings(part, rows) for part in parts])
                return found.take(found.value >= self._bounds(node).low[found.row])
        return _joined([Readings.of(np.where(rows, end, np.nan)) for end in self._bounds(node)])

    def _is_graded(self, name: str) -> bool:
        return bool(self.days.catalogue[name].levels)


def _answer_keys(answers: pa.Array) -> pa.Array:
    """As `answer_key`, for many at once."""
    words = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(answers.cast(pa.string())))
    return pc.utf8_lower(pc.binary_join(words, " "))


def _one(values: Numbers) -> Bounds:
    return Bounds(values, values)


def _at_both_ends(function: Callable[..., Numbers], *arguments: Bounds) -> Bounds:
    """For a function that never falls when an argument rises."""
    low = function(*(argument.low for argument in arguments))
    if all(argument.single for argument in arguments):
        return _one(low)
    return Bounds(low, function(*(argument.high for argument in arguments)))


def _calculated(left: Numbers, operator: str, right: Numbers) -> Numbers:
    with np.errstate(all="ignore"):
        result = _ARITHMETIC[operator](left, right)
    return np.where(np.isfinite(result), result, np.nan)


def _pairs(left: Readings, right: Readings, formula: n.Value) -> pd.DataFrame:
    first, second = (pd.DataFrame({"row": each.row, "value": each.value}).drop_duplicates() for each in (left, right))
    if (first["row"].value_counts() * second["row"].value_counts()).sum() > _MOST_PAIRS:
        raise Refusal(f"{formula} joins too many readings a day. Set combine for some of its measures.")
    return first.merge(second, on="row")


def _joined(several: list[Readings]) -> Readings:
    return Readings(np.concatenate([each.row for each in several]), np.concatenate([each.value for each in several]))
