"""The matcher, in SQL: expanded rules as expressions over one row for each patient and day.

As there, a value is its two bounds. SQL cannot nest windows, so each is a column of the step after those that it
reads. Where the readings between the bounds matter, they are listed by a query of their own and joined in.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from diaries.measures import Catalogue, column_key
from diaries.words import term_pattern
from rules.export.cells import key_of
from rules.export.query import BOTH_SIDES, Query, case, either, flag
from rules.language import nodes as n
from rules.language.excuses import tokenising
from rules.language.expansion import Answer, Worst, days_reached, tolerance

_DAY = "patient, day_number"
_COMBINE = {"highest": "MAX", "lowest": "MIN", "mean": "AVG", "sum": "SUM"}


class _Bounds(NamedTuple):
    low: str
    high: str

    @property
    def single(self) -> bool:
        return self.low == self.high


class Matching:
    """Ask for every rule, then call `finish`."""

    def __init__(self, query: Query, catalogue: Catalogue) -> None:
        self._query, self._sql, self._catalogue = query, query.dialect, catalogue
        self._of_day: dict[str, str] = {}  # an aggregate over a day's readings: its column
        self._columns: dict[int, dict[str, str]] = defaultdict(dict)  # by step
        self._joins: dict[int, dict[str, str]] = defaultdict(dict)

    def fires(self, rule: n.Condition) -> str:
        return f"({self._holds(rule)} AND {self._own_day(rule)})"

    def finish(self) -> None:
        """Adds the steps. The last also has each day's `moment`, `doubt`, `doubt_today` and `problem`."""
        flags = (f"MAX({flag(name)}) = 1 AS {name}" for name in ("entry", "moment", "doubt", "doubt_today"))
        of_day = (f"{aggregate} AS {alias}" for aggregate, alias in self._of_day.items())
        columns = [_DAY, *flags, "MIN(problem) AS problem", *of_day]
        self._query.step("step_0", columns, f"GROUP BY {_DAY}", "What the rules ask of each day's readings.")
        for level in range(1, max([0, *self._columns, *self._joins]) + 1):
            joins = (
                f"\n  LEFT JOIN (SELECT {_DAY}, MIN(v) AS {alias}_low, MAX(v) AS {alias}_high "
                f"FROM ({readings}) AS listed GROUP BY {_DAY}) AS {alias} USING ({_DAY})"
                for readings, alias in self._joins[level].items()
            )
            added = (f"{sql} AS {alias}" for sql, alias in self._columns[level].items())
            self._query.step(f"step_{level}", ["*", *added], "".join(joins))

    def _holds(self, node: n.Condition) -> str:
        """Never NULL."""
        sql = self._sql
        match node:
            case n.Compare(n.Name(name), "=", n.Number(limit)) if self._has_several(name):
                return self._any_reading(name, f"amount = {sql.number(limit)}")
            case n.Compare():
                return f"COALESCE({self._comparison(node)}, FALSE)"
            case n.OneOf(n.Name(name), choices, negated):
                among = sql.among("answer", map(key_of, choices))
                return self._any_reading(name, f"NOT {among}" if negated else among)
            case n.Has(n.Name(name)):
                spaced = "' ' || LOWER(cell) || ' '"
                for pattern, replacement in tokenising(node):
                    spaced = sql.replace(spaced, pattern, replacement)
                return self._any_reading(name, sql.matches(spaced, "|".join(map(term_pattern, node.terms))))
            case n.Reported(of):
                return f"({self._value(of).high} IS NOT NULL)"
            case n.Not(of):
                return f"(NOT {self._holds(of)})"
            case n.And(parts):
                return f"({' AND '.join(map(self._holds, parts))})"
            case n.Or(parts):
                return either(map(self._holds, parts))
            case n.AtLeast(count, parts):
                return f"({' + '.join(flag(self._holds(part)) for part in parts)} >= {count})"
        raise TypeError(type(node))

    def _comparison(self, node: n.Compare) -> str:
        left, right, operator = self._value(node.left), self._value(node.right), node.operator
        slack = self._sql.number(tolerance(node))
        if operator == "=":
            if left.single and right.single:
                return f"ABS({left.low} - {right.low}) <= {slack}"
            differences = self._readings(n.Arithmetic(node.left, "-", node.right))
            return f"{self._joined(f'SELECT {_DAY}, ABS(v) AS v FROM ({differences}) AS apart').low} <= {slack}"
        if operator == "!=":
            return f"(ABS({left.low} - {right.high}) > {slack} OR ABS({left.high} - {right.low}) > {slack})"
        first, second = (left.low, right.high) if operator in ("<", "<=") else (left.high, right.low)
        shift = f" {'+' if operator in ('<=', '>') else '-'} {slack}" if tolerance(node) else ""
        return f"{first} {operator} {second}{shift}"

    def _value(self, node: n.Value) -> _Bounds:
        sql = self._sql
        match node:
            case n.Name(name):
                amounts = case((self._of(name), "amount"))
                measure = self._catalogue[name]
                if measure.combine and measure.kind == "number":
                    return _one(self._aggregate(_COMBINE[measure.combine], amounts, name))
                return _Bounds(self._aggregate("MIN", amounts, name), self._aggregate("MAX", amounts, name))
            case n.Number(number):
                return _one(sql.number(number))
            case n.CalendarYear():
                return _one(f"CAST(EXTRACT(YEAR FROM {sql.date('day_number')}) AS {sql.double})")
            case n.Arithmetic():
                return self._arithmetic(node)
            case n.Highest(parts):
                ends = zip(*map(self._value, parts), strict=True)
                return _Bounds(*(self._column(f"GREATEST({', '.join(end)}, NULL)") for end in ends))
            case n.Within(of, low, high):
                if not (value := self._value(of)).single:
                    return self._joined(self._readings(node))
                return _one(
                    self._column(case((f"{value.low} BETWEEN {sql.number(low)} AND {sql.number(high)}", value.low)))
                )
            case Worst(of, end):
                return _one(self._value(of).low if end == "lower" else self._value(of).high)
            case Answer(test, of):
                return _one(case((self._holds(test), sql.number(1)), (self._holds(n.Reported(of)), sql.number(0))))
            case n.Item(points, of):
                return _one(case((self._holds(of), sql.number(points)), otherwise=sql.number(0)))
            case n.Total(parts):
                return _one(self._column(" + ".join(self._value(part).high for part in parts)))
        return self._over_time(node)

    def _arithmetic(self, node: n.Arithmetic) -> _Bounds:
        left, right = self._value(node.left), self._value(node.right)
        if node.operator == "/" and not right.single:
            return self._joined(self._readings(node))
        corners = dict.fromkeys(_calculated(first, node.operator, second) for first in left for second in right)
        if len(corners) == 1:
            return _one(self._column(*corners))
        return _Bounds(*(self._column(f"{end}({', '.join(corners)})") for end in ("LEAST", "GREATEST")))

    def _over_time(self, node: n.Value) -> _Bounds:
        double, reach = self._sql.double, days_reached(node)
        match node:
            case n.DaysSinceEntry():
                return _one(self._days_since("entry", _window(reach, 1)))
            case n.DaysSince(of):
                return _one(self._days_since(self.fires(of), _window(reach, 0)))
            case n.DayCount(of):
                return _one(self._column(f"CAST(SUM({flag(self.fires(of))}) {_window(reach, 0)} AS {double})"))
            case n.Window("change", of):
                today, then = self._value(of), self._of_a_day("MIN", of, _window(reach, 1))
                return _Bounds(f"({today.low} - {then.high})", f"({today.high} - {then.low})")
            case n.Window("latest" | "previous" as function, of):
                return self._of_a_day("MAX", of, _window(reach, 1 if function == "previous" else 0))
            case n.Window("mean" | "min" | "max" as function, of):
                aggregate = "AVG" if function == "mean" else function.upper()
                return self._windowed(of, lambda end: f"{aggregate}({end}) {_window(reach, 0)}")
        raise TypeError(type(node))

    def _days_since(self, held: str, window: str) -> str:
        return self._column(f"CAST(day_number - MAX({case((held, 'day_number'))}) {window} AS {self._sql.double})")

    def _of_a_day(self, which: str, of: n.Value, window: str) -> _Bounds:
        """Arrays compare by their first item, so the least pair of a day and its value holds the earliest value."""
        sql = self._sql

        def chosen(end: str) -> str:
            pair = case((f"{end} IS NOT NULL", sql.pair(f"CAST(day_number AS {sql.double})", end)))
            return sql.second(f"{which}({pair}) {window}")

        return self._windowed(of, chosen)

    def _windowed(self, of: n.Value, over: Callable[[str], str]) -> _Bounds:
        return _Bounds(*(self._column(over(case((self._own_day(of), end)))) for end in self._value(of)))

    def _own_day(self, node: n.Node) -> str:
        """A diary's measure may arrive in a side table too, if there is one."""
        if not any(measure.source == "events" for measure in self._catalogue):
            return "entry"
        dated = (name for name in node.columns if self._catalogue[name].source != "patients")
        return either(["entry", *(self._holds(n.Reported(n.Name(name))) for name in dated)])

    def _readings(self, node: n.Value) -> str:
        """A query for every number `v` that the value can take on each day."""
        match node:
            case n.Name(name) if self._has_several(name):
                return f"SELECT DISTINCT {_DAY}, amount AS v FROM wb_events WHERE {self._of(name)}"
            case n.Arithmetic(left, operator, n.Number(number)):
                result = _calculated("v", operator, self._sql.number(number))
                return f"SELECT {_DAY}, {result} AS v FROM ({self._readings(left)}) AS a"
            case n.Arithmetic(left, operator, right):
                sides = f"({self._readings(left)}) AS a JOIN ({self._readings(right)}) AS b USING ({_DAY})"
                return f"SELECT DISTINCT {_DAY}, {_calculated('a.v', operator, 'b.v')} AS v FROM {sides}"
            case n.Within(of, lowest, highest):
                ends = f"{self._sql.number(lowest)} AND {self._sql.number(highest)}"
                return f"SELECT {_DAY}, v FROM ({self._readings(of)}) AS a WHERE v BETWEEN {ends}"
            case n.Highest(parts):
                least, every = self._value(node).low, " UNION ALL ".join(map(self._readings, parts))
                return f"SELECT {_DAY}, v FROM ({every}) AS a JOIN {_step(least)} USING ({_DAY}) WHERE v >= {least}"
        low, high = self._value(node)
        end = case(("side = 0", low), otherwise=high)
        return f"SELECT DISTINCT {_DAY}, {end} AS v FROM {_step(end)} CROSS JOIN {BOTH_SIDES}"

    def _any_reading(self, name: str, test: str) -> str:
        meets = case((f"{self._of(name)} AND amount IS NOT NULL", flag(test)), otherwise="0")
        return f"({self._aggregate('MAX', meets, name)} = 1)"

    def _of(self, name: str) -> str:
        return f"measure = {self._sql.text(column_key(name))}"

    def _has_several(self, name: str) -> bool:
        """Whether a day can have readings between its lowest and its highest."""
        measure = self._catalogue[name]
        return measure.source != "patients" and not (measure.combine and measure.kind == "number")

    def _aggregate(self, function: str, sql: str, name: str) -> str:
        """Over a day's events. A patient's details have no day, and count on each."""
        alias = self._of_day.setdefault(f"{function}({sql})", f"w0_{len(self._of_day)}")
        if self._catalogue[name].source == "patients":
            return self._column(f"MAX({alias}) OVER (PARTITION BY patient)")
        return alias

    def _column(self, sql: str) -> str:
        columns = self._columns[_level(sql) + 1]
        return columns.setdefault(sql, f"w{_level(sql) + 1}_{len(columns)}")

    def _joined(self, readings: str) -> _Bounds:
        level = _level(readings) + 1
        alias = self._joins[level].setdefault(readings, f"w{level}_{len(self._joins[level])}_readings")
        return _Bounds(f"{alias}_low", f"{alias}_high")


def _one(sql: str) -> _Bounds:
    return _Bounds(sql, sql)


def _calculated(left: str, operator: str, right: str) -> str:
    return f"({left} / NULLIF({right}, 0))" if operator == "/" else f"({left} {operator} {right})"


def _level(sql: str) -> int:
    """The last step whose columns it reads. A column's name says its step; texts in quotes are skipped."""
    return max((int(step) for step in re.findall(r"'[^']*'|\bw(\d+)_\d", sql) if step), default=0)


def _step(sql: str) -> str:
    return f"wb_step_{_level(sql)}"


def _window(first: int, last: int) -> str:
    start, end = (f"{days} PRECEDING" if days else "CURRENT ROW" for days in (first, last))
    return f"OVER (PARTITION BY patient ORDER BY day_number RANGE BETWEEN {start} AND {end})"
