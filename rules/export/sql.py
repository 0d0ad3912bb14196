"""A release as one SQL query. It is written once, and sqlglot turns it into each engine's dialect."""

from dataclasses import dataclass, field

import sqlglot
from sqlglot import exp

from diaries.errors import Refusal
from diaries.measures import Measure, column_key
from diaries.reading.layout import FileLayout
from diaries.reading.numbers import NO_WORDS, YES_WORDS
from diaries.reading.sheet import UNREPORTED
from diaries.words import REPLACEMENTS, phrase
from rules.alerting.ruleset import RuleSet
from rules.language import nodes as n
from rules.language.expansion import Worst, tolerance

DIALECTS = ("duckdb", "postgres", "spark")
_WRITTEN_IN = "databricks"  # Spark's spelling, but a cast that fails is an error, not a quiet NULL
_COMBINE = {"highest": "MAX", "lowest": "MIN", "mean": "AVG", "sum": "SUM"}


def as_sql(ruleset: RuleSet, dialect: str) -> str:
    """One row for each alerted patient-day, before cooldown."""
    if dialect not in DIALECTS:
        raise Refusal(f"There is no dialect {dialect}. Choose {', '.join(DIALECTS)}.")
    release = ruleset.release
    if release.shape == "table" or release.reading.diary.event:
        raise Refusal("The SQL export needs a diary with a date on every row. Export JSON instead.")
    query = sqlglot.parse_one(_Query(ruleset).text(), _WRITTEN_IN).sql(dialect, pretty=True)
    if dialect == "spark" and "${" in query:
        raise Refusal("A name or value holds ${, which Spark would replace as a variable.")
    title = f"-- Release {release.release}, content hash {release.content_hash}. Alerts before cooldown."
    return f"{title}\n{query}\n"


def _text(value: str) -> str:
    return exp.Literal.string(value).sql(_WRITTEN_IN)


def _among(cell: str, values: tuple[str, ...]) -> str:
    return f"LOWER({cell}) IN ({', '.join(map(_text, values))})"


def _number(value: float) -> str:
    return f"CAST('{float(value)!r}' AS DOUBLE)"


def _name(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(_WRITTEN_IN)


def _cell(name: str) -> str:
    """Every cell is read through its text, so the types that a loader guessed do not matter."""
    return f"TRIM(CAST({_name(name)} AS STRING))"


@dataclass
class _Table:
    """A raw table, reduced to one row for each patient, or each patient and day."""

    name: str
    layout: FileLayout
    long: bool
    keys: dict[str, str]
    cells: dict[str, str] = field(default_factory=dict)  # by column name: its alias
    totals: dict[str, str] = field(default_factory=dict)  # by aggregate: its alias

    def cell(self, column: Measure) -> str:
        return self.cells.setdefault(column.name, f"c{len(self.cells)}")

    def total(self, aggregate: str) -> str:
        return self.totals.setdefault(aggregate, f"{self.name[0]}{len(self.totals)}")

    def steps(self) -> list[str]:
        layout = self.layout
        read = [f"{sql} AS {alias}" for alias, sql in self.keys.items()]
        read += [f"{self._reported(name)} AS {alias}" for name, alias in self.cells.items()]
        filters = [f"{_name(layout.patient)} IS NOT NULL"]
        for name, wanted in layout.where.items():
            patterns = (_like(pattern) for pattern in ([wanted] if isinstance(wanted, str) else wanted))
            filters.append(" OR ".join(f"LOWER(COALESCE({_cell(name)}, '')) LIKE {p} ESCAPE '!'" for p in patterns))
        keys = ", ".join(self.keys)
        totals = "".join(f", {sql} AS {alias}" for sql, alias in self.totals.items())
        return [
            f"{self.name}_cells AS (SELECT {', '.join(read)} FROM {self.name} WHERE ({') AND ('.join(filters)}))",
            f"{self.name}_values AS (SELECT {keys}{totals} FROM {self.name}_cells GROUP BY {keys})",
        ]

    def _reported(self, name: str) -> str:
        raw = [old for old, new in self.layout.rename.items() if column_key(new) == column_key(name)] or [name]
        cell = _cell(self.layout.value if self.long else raw[0])
        this_item = f" AND {_among(_cell(self.layout.item), tuple(map(str.lower, raw)))}" if self.long else ""
        return f"CASE WHEN NOT {_among(cell, UNREPORTED)}{this_item} THEN {cell} END"


def _like(pattern: str) -> str:
    return _text(pattern.lower().translate(str.maketrans({"!": "!!", "%": "!%", "_": "!_", "*": "%", "?": "_"})))


class _Query:
    def __init__(self, ruleset: RuleSet) -> None:
        self._ruleset = ruleset
        diary, patients = ruleset.release.reading.diary, ruleset.release.reading.patients
        keys = {"patient": _name(diary.patient), "entry_date": f"CAST({_name(diary.date)} AS DATE)"}
        self._tables = {
            "diary": _Table("diary", diary, ruleset.release.shape == "long", keys),
            "patients": _Table("patients", patients, False, {"person": _cell(patients.patient)}),
        }
        # SQL cannot nest windows, so each is computed in the step after those that it reads.
        self._windows: list[dict[str, str]] = []

    def text(self) -> str:
        alerter = self._ruleset.alerter
        fires = [f"{self._holds(rule)} AS fires_{place}" for place, rule in enumerate(self._ruleset.spelt_out)]
        steps, source = self._tables["diary"].steps(), "diary_values"
        if self._tables["patients"].cells:
            steps += self._tables["patients"].steps()
            source += " LEFT JOIN patients_values ON TRIM(CAST(patient AS STRING)) = person"
        day = "CAST(DATEDIFF(entry_date, DATE '1970-01-01') AS INT)"
        steps.append(f"step_0 AS (SELECT *, {day} AS day_number FROM {source})")
        for level, windows in enumerate(self._windows):
            added = ", ".join(f"{sql} AS {alias}" for sql, alias in windows.items())
            steps.append(f"step_{level + 1} AS (SELECT *, {added} FROM step_{level})")
        steps.append(f"fired AS (SELECT patient, entry_date, {', '.join(fires)} FROM step_{len(self._windows)})")
        cases = []
        for action in alerter.actions:
            causes = [f"fires_{place}" for place, rule in enumerate(alerter.rules) if rule.action == action]
            if action == alerter.policy.escalate_to and alerter.escalating:
                problems = (" OR ".join(f"fires_{place}" for place in group) for group in alerter.escalating)
                causes.append(_at_least(2, list(problems)))
            if causes:
                cases.append(f"WHEN {' OR '.join(causes)} THEN {_text(action)}")
        steps.append(f"alerts AS (SELECT patient, entry_date, CASE {' '.join(cases)} END AS chosen FROM fired)")
        return (
            f"WITH {', '.join(steps)} SELECT patient AS patient_id, entry_date AS `date`, chosen AS `action` "
            "FROM alerts WHERE chosen IS NOT NULL ORDER BY patient, entry_date"
        )

    def _holds(self, node: n.Condition) -> str:
        """Never NULL."""
        match node:
            case n.Compare(left, operator, right):
                first, second, slack = self._value(left), self._value(right), tolerance(node)
                if operator in ("=", "!="):
                    test = f"ABS({first} - {second}) {'<=' if operator == '=' else '>'} {_number(slack)}"
                else:
                    shift = f" {'+' if operator in ('<=', '>') else '-'} {_number(slack)}" if slack else ""
                    test = f"{first} {operator} {second}{shift}"
            case n.OneOf(of, choices, negated):
                wanted = ", ".join(f"LOWER({_text(choice)})" for choice in choices)
                test = f"{'NOT ' * negated}{self._value(of)} IN ({wanted})"
            case n.Has(of, term):
                table, cell = self._cell(of)
                spaced = f"' ' || LOWER({cell}) || ' '"
                for pattern, replacement in REPLACEMENTS:
                    spaced = f"REGEXP_REPLACE({spaced}, {_text(pattern)}, {_text(replacement)})"
                test = table.total(f"MAX(CASE WHEN {spaced} LIKE {_text(f'% {phrase(term)} %')} THEN 1 END)") + " = 1"
            case n.Reported(of):
                return f"({self._value(of)} IS NOT NULL)"
            case n.Not(of):
                return f"(NOT {self._holds(of)})"
            case n.And(parts) | n.Or(parts):
                return "(" + f" {type(node).__name__.upper()} ".join(map(self._holds, parts)) + ")"
            case n.AtLeast(count, parts):
                return _at_least(count, list(map(self._holds, parts)))
        return f"COALESCE({test}, FALSE)"

    def _value(self, node: n.Value) -> str:
        match node:
            case n.Name(name):
                (table, cell), column = self._cell(node), self._ruleset.catalogue[name]
                if column.kind != "number":
                    return table.total(f"MAX(LOWER({cell}))")
                combine = column.combine or ("lowest" if column.worse == "lower" else "highest")
                yes_no = f"WHEN {_among(cell, YES_WORDS)} THEN '1' WHEN {_among(cell, NO_WORDS)} THEN '0'"
                return table.total(f"{_COMBINE[combine]}(CAST(CASE {yes_no} ELSE {cell} END AS DOUBLE))")
            case Worst(of):
                return self._value(of)
            case n.Number(number):
                return _number(number)
            case n.CalendarYear():
                return "CAST(EXTRACT(YEAR FROM entry_date) AS DOUBLE)"
            case n.Arithmetic(left, "/", right):
                return f"({self._value(left)} / NULLIF({self._value(right)}, 0))"
            case n.Arithmetic(left, operator, right):
                return f"({self._value(left)} {operator} {self._value(right)})"
            case n.Highest(parts):
                return f"GREATEST({', '.join(map(self._value, parts))}, CAST(NULL AS DOUBLE))"
            case n.Within(of, low, high):
                value = self._step(node, self._value(of))
                return f"CASE WHEN {value} BETWEEN {_number(low)} AND {_number(high)} THEN {value} END"
            case n.DaysSinceEntry():
                return self._step(node, f"CAST(day_number - MAX(day_number) {_over(n.LONGEST_GAP, 1)} AS DOUBLE)")
            case n.DayCount(of, days):
                held = f"CASE WHEN {self._holds(of)} THEN 1 END"
                return self._step(node, f"CAST(COUNT({held}) {_over(days - 1, 0)} AS DOUBLE)")
            case n.Window("change", of, days):
                # Arrays compare by their first item, so the least (day, value) holds the earliest value.
                value = self._value(of)
                pair = f"CASE WHEN {value} IS NOT NULL THEN ARRAY(CAST(day_number AS DOUBLE), {value}) END"
                return f"({value} - ELEMENT_AT({self._step(node, f'MIN({pair}) {_over(days, 1)}')}, 2))"
            case n.Window("mean" | "min" | "max" as function, of, days):
                aggregate = "AVG" if function == "mean" else function.upper()
                return self._step(node, f"{aggregate}({self._value(of)}) {_over(days - 1, 0)}")
        raise TypeError(type(node))

    def _cell(self, name: n.Name) -> tuple[_Table, str]:
        column = self._ruleset.catalogue[name.name]
        return self._tables[column.source], self._tables[column.source].cell(column)

    def _step(self, node: n.Node, sql: str) -> str:
        level = _level(node) - 1
        self._windows += [{} for _ in range(level + 1 - len(self._windows))]
        return self._windows[level].setdefault(sql, f"w{level}_{len(self._windows[level])}")


def _level(node: n.Node) -> int:
    own_step = isinstance(node, n.Window | n.DayCount | n.DaysSinceEntry | n.Within)
    return max(map(_level, node.children), default=0) + own_step


def _over(first: int, last: int) -> str:
    start, end = (f"{days} PRECEDING" if days else "CURRENT ROW" for days in (first, last))
    return f"OVER (PARTITION BY patient ORDER BY day_number RANGE BETWEEN {start} AND {end})"


def _at_least(count: int, tests: list[str]) -> str:
    return f"({' + '.join(f'CASE WHEN {test} THEN 1 ELSE 0 END' for test in tests)} >= {count})"
