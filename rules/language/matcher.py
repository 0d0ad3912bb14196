"""Where a rule fires. The learner, the ranking, the editor and the alerts all ask this one class."""

from functools import cache, lru_cache, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Days, Mask, Numbers, is_reported
from diaries.errors import Refusal
from diaries.windows import Windows
from diaries.words import Texts
from rules.language import nodes as n
from rules.language.expansion import expanded, tolerance

_CACHE_BYTES = 500_000_000
_ARITHMETIC = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_ORDER = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}


_expanded = lru_cache(maxsize=2048)(expanded)  # a service asks for the same rules on every request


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
        self._result = lru_cache(maxsize=min(4096, _CACHE_BYTES // (8 * len(days) + 1) + 8))(self._evaluate)
        self._distinct = cache(lambda name: pa.array(days.values(name).categories, pa.large_string()))
        self._texts = cache(lambda name: Texts(self._distinct(name)))

    def fires(self, rule: n.Condition) -> Mask:
        return self._result(_expanded(rule, self.days.catalogue))

    def values(self, value: n.Value) -> Any:
        """A number for each day, NaN where unreported; a `pd.Categorical` for a category or text."""
        value = expanded(value, self.days.catalogue)
        return self.days.values(value.name) if isinstance(value, n.Name) else self._result(value)

    def fired_lately(self, fired: Mask, days: int) -> Mask:
        """Where the patient has a day of `fired` among the `days` calendar days before."""
        return self._windows.count(fired, days + 1) > fired

    def _evaluate(self, node: n.Node) -> Any:
        return self._holds(node) if isinstance(node, n.Condition) else self._value(node)

    def _holds(self, node: n.Condition) -> Mask:
        match node:
            case n.Compare(left, operator, right):
                other = right.value if isinstance(right, n.Number) else self._result(right)
                return compare(self._result(left), operator, other, tolerance(node))
            case n.OneOf(column, choices, negated):
                wanted = pc.utf8_lower(pa.array(choices, pa.large_string()))
                among = np.array(pc.is_in(pc.utf8_lower(self._distinct(column.name)), wanted))
                return self._by_row(column, among != negated)
            case n.Has(column, term):
                return self._by_row(column, self._texts(column.name).have(term))
            case n.Reported(of):
                return is_reported(self._result(of))
            case n.Not(of):
                return ~self._result(of)
            case n.And(parts):
                return reduce(np.logical_and, map(self._result, parts))
            case n.Or(parts):
                return reduce(np.logical_or, map(self._result, parts))
            case n.AtLeast(count, parts):
                return sum(map(self._result, parts), np.zeros(len(self.days), np.int16)) >= count
        raise TypeError(type(node))

    def _value(self, node: n.Node) -> Any:
        match node:
            case n.Name(name):
                return self.days.values(name)
            case n.Number(value):
                return np.full(len(self.days), float(value))
            case n.Arithmetic(left, operator, right):
                with np.errstate(all="ignore"):
                    result = _ARITHMETIC[operator](self._result(left), self._result(right))
                return np.where(np.isfinite(result), result, np.nan)
            case n.Highest(parts):
                return reduce(np.fmax, map(self._result, parts))
            case n.Within(of, low, high):
                values = self._result(of)
                return np.where((values >= low) & (values <= high), values, np.nan)
        if not self.days.dated:
            raise Refusal(f"{node} needs dates, and this table has none.")
        return self._over_time(node)

    def _over_time(self, node: n.Node) -> Numbers:
        windows = self._windows
        match node:
            case n.CalendarYear():
                return self.days.day.astype("datetime64[D]").astype("datetime64[Y]").astype(int) + 1970.0
            case n.DaysSinceEntry():
                return windows.since_entry(n.LONGEST_GAP)
            case n.DayCount(of, days):
                return windows.count(self._result(of), days).astype(float)
            case n.Window("change", of, days):
                return self._result(of) - windows.earliest_before(self._result(of), days)
            case n.Window(function, of, days):
                over = {"mean": windows.mean, "min": windows.lowest, "max": windows.highest}[function]
                return over(self._result(of), days)
        raise TypeError(type(node))

    def _by_row(self, column: n.Name, by_distinct_value: Mask) -> Mask:
        # An unreported value has the code -1, which picks the appended False.
        return np.append(by_distinct_value, False)[self.days.values(column.name).codes]
