"""The site's tables as one list of items: who, when as written, which measure, and the cell's text.

Every cell is taken as text and every header by its `column_key`, so neither the types that a loader guessed nor the
spelling of a name matter. The layouts mean what they do in `diaries.reading`.
"""

import re
from dataclasses import dataclass

from diaries.errors import Refusal
from diaries.measures import Catalogue, column_key
from diaries.reading.columns import ERROR_CELL
from diaries.reading.items import CONVENTIONAL
from diaries.reading.layout import FileLayout, Reading
from diaries.reading.rows import PLAIN, TOTAL, UNIT_COLUMNS
from diaries.reading.sheet import UNREPORTED
from diaries.readings import missing_words
from diaries.screening import NO_ANSWER
from rules.export.dialects import Dialect
from rules.export.query import Query, case, either, flag

DIARY, PATIENTS = 0, 1  # the tables' numbers; side tables follow
SPACE = "[\t-\r \x85\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]"
_HARD_SPACE = "\xa0"
_KEYS = ("patient", "date", "item", "value")


@dataclass(frozen=True)
class Table:
    number: int
    name: str
    layout: FileLayout
    needed: list[str]  # the keys of the measures that the rules expect in it
    other_layouts: list[FileLayout]  # for a side table without one of its own: those that `alert` would try


def tables_for(needed: Catalogue, reading: Reading) -> list[Table]:
    def keys(source: str, table: str = "") -> list[str]:
        return [column_key(m.name) for m in needed if m.source == source and (source != "events" or m.table == table)]

    tables = [Table(DIARY, "diary", reading.diary, keys("diary"), [])]
    if keys("patients"):
        tables.append(Table(PATIENTS, "patients", reading.patients, keys("patients"), []))
    layouts = {column_key(name): layout for name, layout in reading.events.items()}
    side_tables = dict.fromkeys(measure.table for measure in needed if measure.source == "events")
    for number, name in enumerate(side_tables, PATIENTS + 1):
        own = layouts.get(column_key(name))
        others = [] if own else list(layouts.values())
        tables.append(Table(number, name or "events", own or reading.like_diary(), keys("events", name), others))
    if any(table.layout.event for table in tables):
        raise Refusal("The SQL export needs a date on every row, and this study counts days from events. Export JSON.")
    return tables


def answer_key(sql: str, dialect: Dialect) -> str:
    """As the function of that name in `diaries.measures`. A loader may have made 1.0 of the answer 1."""
    spaced = f"LOWER({dialect.replace(sql, f'{SPACE}+', ' ')})"
    return case((dialect.matches(sql, "^[0-9]+[.]0$"), f"REPLACE({sql}, '.0', '')"), otherwise=spaced)


def stage_items(query: Query, tables: list[Table], known: Catalogue) -> None:
    """Each row of a table is there at least once, even a blank form, which is not `answered`."""
    query.union("items", [_Staging(query, table, known).items() for table in tables], "All tables together.")


class _Staging:
    def __init__(self, query: Query, table: Table, known: Catalogue) -> None:
        self._query, self._sql, self._table, self._known = query, query.dialect, table, known
        self._layout, self._number = table.layout, table.number
        self._filters = list(map(column_key, table.layout.where))

    def items(self) -> str:
        self._stage_cells(self._stage_layout())
        shown = (f"(has_filter_{n} = 0 OR {self._passes(n)})" for n in range(len(self._filters)))
        is_item, is_value = "is_long AND header = item_header", "is_long AND header = value_header"
        measure = case(
            (is_item, self._renamed(self._key("item"))),
            (f"{is_value} AND (item IS NULL OR {self._sql.matches('item', ERROR_CELL)})", "''"),
            (f"({is_value}) OR header IN (patient_header, date_header)", "NULL"),
            otherwise=self._renamed("header"),
        )
        # A joined export repeats its header, and a spreadsheet may end with a total.
        is_total = self._sql.matches("LOWER(patient)", TOTAL)
        undated = f"NOT COALESCE({self._sql.matches('written', '[0-9]')}, FALSE)"
        items = self._query.step(
            f"items_{self._number}",
            [
                "row_id, leads, patient, written, instant, is_long",
                f"COALESCE(layout_problem, {self._unit_problem(is_item)}) AS layout_problem",
                f"{is_item} AS of_item",
                f"{flag(' AND '.join(shown) or 'TRUE')} = 0 AS hidden",
                f"{case((is_item, self._key('item')), otherwise='header')} AS given",
                f"{measure} AS measure",
                f"{case((is_item, 'answer'), otherwise='cell')} AS cell",
            ],
            f"WHERE patient IS NULL OR NOT ({self._key('patient')} = patient_header OR ({is_total} AND {undated}))",
        )
        kept = "row_id, leads, patient, written, instant, is_long, layout_problem, hidden, of_item, measure, cell"
        answered = f"MAX({flag(self._answers())}) OVER (PARTITION BY row_id) = 1 AS answered"
        return f"SELECT {self._number} AS source, {kept},\n    {answered}\n  FROM {items}"

    def _stage_layout(self) -> str:
        """One row: which columns the table has. Where it lacks the study's name for one, the plain name will do."""
        sql, layout, title = self._sql, self._layout, f"The table {self._table.name}"
        problem = self._query.problem
        headers = f"SELECT {self._key('header')} AS header, instant FROM ({sql.columns(self._table.name)}) AS named"

        def count(*names: str, where: str = "TRUE") -> str:
            return f"SUM({flag(sql.among('header', map(column_key, names)) + f' AND {where}')})"

        def header(key: str) -> str:
            names = dict.fromkeys(column_key(getattr(each, key)) for each in (layout, PLAIN))
            return case(*((f"{count(name)} > 0", sql.text(name)) for name in names), otherwise="''")

        def fit(of: FileLayout) -> str:
            return count(*(getattr(of, key) for key in _KEYS), *of.where, *of.rename)

        def lacks(key: str) -> str:
            renamed = (old for old, new in layout.rename.items() if column_key(new) == key)
            return f"NOT ({is_long}) AND {count(key, *renamed)} = 0"

        is_long = f"{header('item')} <> '' AND {header('value')} <> ''"
        keys = ("patient",) if self._number == PATIENTS else ("patient", "date")
        misfits = (f"{fit(other)} > GREATEST({fit(PLAIN)}, {fit(layout)} - 1)" for other in self._table.other_layouts)
        problems = case(
            *(problem(f"{header(key)} = ''", f"{title} has no column {getattr(layout, key)}") for key in keys),
            problem(either(misfits), f"{title} is laid out like another. Give it its own entry in [reading.events]"),
            *(problem(lacks(key), f"{title} lacks a column that a rule needs: {key}") for key in self._table.needed),
        )
        columns = [
            *(f"{header(key)} AS {key}_header" for key in _KEYS),
            f"{is_long} AS is_long",
            f"{count(layout.date, PLAIN.date, where='instant')} > 0 AS instant",
            *(f"{count(name)} AS has_filter_{n}" for n, name in enumerate(self._filters)),
            f"{problems} AS layout_problem",
        ]
        comment = f"Table {self._number}: which columns it has."
        return self._query.step(f"layout_{self._number}", columns, comment=comment, source=f"({headers}) AS headers")

    def _stage_cells(self, layout_step: str) -> None:
        sql = self._sql
        trimmed = sql.replace(f"REPLACE(cell, {sql.text(_HARD_SPACE)}, ' ')", f"^{SPACE}+|{SPACE}+$", "")
        cleaned = (
            f"SELECT row_id, {self._key('header')} AS header, {sql.composed(trimmed)} AS cell\n    "
            f"FROM ({sql.cells(self._table.name)}) AS raw WHERE cell IS NOT NULL"
        )
        headers = {"patient": "patient_header", "written": "date_header"}
        headers |= {"item": "item_header", "answer": "value_header"}
        headers |= {name: sql.text(name) for name in UNIT_COLUMNS}
        headers |= {f"filter_{n}": sql.text(name) for n, name in enumerate(self._filters)}
        of_row = "OVER (PARTITION BY row_id)"
        beside = (f"MAX({case((f'header = {each}', 'cell'))}) {of_row} AS {alias}" for alias, each in headers.items())
        self._query.step(
            f"cells_{self._number}",
            ["*", f"header = MIN(header) {of_row} AS leads", *beside],
            f"WHERE NOT {sql.among('LOWER(cell)', UNREPORTED)}",
            f"Table {self._number}: each filled cell, with its row's patient and date. One of each row leads it.",
            source=f"({cleaned}) AS cleaned CROSS JOIN {layout_step}",
        )

    def _unit_problem(self, is_item: str) -> str:
        text, item = self._sql.text, self._renamed(self._key("item"))
        unit = f"REPLACE(LOWER(COALESCE({', '.join(UNIT_COLUMNS)})), ' ', '')"
        differs = either(
            f"({item} = {text(column_key(measure.name))} AND {unit} <> {text(own)})"
            for measure in self._known
            if (own := (measure.unit_in_file or measure.unit).lower().replace(" ", ""))
        )
        return case(
            self._query.problem(f"{is_item} AND {differs}", "An item is in another unit than in the study", "item")
        )

    def _passes(self, place: int) -> str:
        wanted = list(self._layout.where.values())[place]
        patterns = [wanted] if isinstance(wanted, str) else wanted
        if any("[" in pattern for pattern in patterns):
            raise Refusal("The SQL export takes only * and ? as wildcards in a filter, and this one holds a [.")
        return either(_like(f"LOWER(COALESCE(filter_{place}, ''))", each.lower(), "*?", self._sql) for each in patterns)

    def _answers(self) -> str:
        """As `Items.answered` decides it."""
        sql, layout = self._sql, self._layout
        known = sql.among("measure", (column_key(measure.name) for measure in self._known))
        keep = [column_key(pattern) for pattern in layout.keep or ()]
        kept = either(_like(name, pattern, "*", sql) for pattern in keep for name in ("given", "measure"))
        kept = "TRUE" if layout.keep is None else kept
        listed = "TRUE" if layout.keep else f"(NOT is_long OR {sql.matches('measure', f'^({CONVENTIONAL.pattern})$')})"
        has_role = sql.matches("measure", "^(symptom_|drug_|wellbeing$)")
        counts = (
            f"({has_role} OR NOT {sql.matches('measure', NO_ANSWER)}) AND NOT {sql.among('measure', self._filters)}"
        )
        clock = f"measure = {sql.text(column_key(layout.time))} AND {sql.matches('cell', '^[0-9][0-9]?:[0-9][0-9]')}"
        codes = (
            f"(measure = {sql.text(column_key(measure.name))} AND {sql.among(answer_key('cell', sql), sorted(words))})"
            for measure in self._known
            if (words := missing_words(measure))
        )
        return case(
            ("measure IS NULL OR cell IS NULL", "FALSE"),
            ("measure = ''", "TRUE"),
            (known, f"NOT {sql.among('measure', self._filters)} AND NOT {either(codes)}"),
            ("of_item", kept),
            otherwise=f"{kept} AND {listed} AND {counts} AND NOT ({clock})",
        )

    def _renamed(self, key: str) -> str:
        text, renames = self._sql.text, self._layout.rename.items()
        return case(
            *((f"{key} = {text(column_key(old))}", text(column_key(new))) for old, new in renames), otherwise=key
        )

    def _key(self, sql: str) -> str:
        """As `column_key`."""
        spaces = self._sql.text(f" -\t\n{_HARD_SPACE}")
        return f"TRANSLATE(LOWER(TRIM({sql})), {spaces}, '_____')"


def _like(sql: str, pattern: str, wildcards: str, dialect: Dialect) -> str:
    escaped = re.sub("[!%_]", r"!\g<0>", pattern).translate(str.maketrans(wildcards, "%_"[: len(wildcards)]))
    return f"{sql} LIKE {dialect.text(escaped)} ESCAPE '!'"
