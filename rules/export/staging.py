"""The site's tables, staged into the record's events. Nothing after this knows of tables, names or spellings.

`wb_events` has a row for each cell that counts: the patient, the day, the measure's key, and its `amount` and `answer`.
It also says whether the cell's row is a `moment` or an `entry`, whether a person should look (`doubt`, or
`doubt_today` for one that belongs to no day), and any `problem`. The patients table's events have no day.
"""

from diaries.measures import Measure, column_key
from diaries.reading.columns import ERROR_CELL
from diaries.reading.sheet import LONGEST_CELL
from diaries.reading.tables import ROUTINE
from diaries.readings import missing_words
from rules.alerting.ruleset import RuleSet
from rules.alerting.unreadable import NOBODY, Tested, tested_by
from rules.export.cells import DECIMAL_COMMA, from_boolean, key_of, reader, written_amount
from rules.export.dates import stage_dates
from rules.export.query import Query, case, either, flag
from rules.export.tables import DIARY, PATIENTS, answer_key, stage_items, tables_for

_FOLDING = (  # `diaries.ids.folded`, for engines whose patterns cannot look behind
    ("^([0-9]+)[.]0+$", r"\1"),
    ("(^|[^0-9])0+([0-9])", r"\1\2"),
    ("[^0-9a-z\u00df-\u1fff\u3040-\ud7a3]+", "-"),
    ("(^|[^0-9])-", r"\1"),
    ("-([^0-9]|$)", r"\1"),
)
_OF_TABLE = "OVER (PARTITION BY source, hidden)"


def stage_events(query: Query, ruleset: RuleSet) -> None:
    sql, reading = query.dialect, ruleset.release.reading
    stage_items(query, tables_for(ruleset.needed, reading), ruleset.catalogue)
    of_patients = sql.among("measure", (column_key(m.name) for m in ruleset.needed if m.source == "patients"))
    of_days = sql.among("measure", (column_key(m.name) for m in ruleset.needed if m.source != "patients"))
    needed = f"COALESCE({case((f'source = {PATIENTS}', of_patients), otherwise=of_days)}, FALSE)"
    kept = f"WHERE (leads OR of_item OR measure = '' OR {needed}) AND NOT (hidden AND source = {PATIENTS})"
    query.step("needed", ["*", f"{needed} AS needed"], kept)
    stage_dates(query, reading)
    _stage_people(query)
    _stage_skipped_items(query)
    _stage_amounts(query, ruleset)
    _stage_judged(query, ruleset)


def _stage_people(query: Query) -> None:
    """Tables may spell an id in their own way, as P-007 and p7, where only one patient can be meant."""
    sql = query.dialect
    loose = "LOWER(patient)"
    for pattern, replacement in _FOLDING:
        loose = sql.replace(loose, pattern, replacement)
    query.step(
        "loose_ids",
        ["*", f"COALESCE(NULLIF({loose}, ''), patient) AS loose"],
        sql.fence,
        "The patient that each id means.",
    )
    in_table = "OVER (PARTITION BY loose, source)"
    query.step("spellings", ["*", f"{flag(f'MIN(patient) {in_table} <> MAX(patient) {in_table}')} AS alike"])
    several, spelt_so = "MAX(alike) OVER (PARTITION BY loose) = 1", "OVER (PARTITION BY loose, patient)"
    first = "FIRST_VALUE(patient) OVER (PARTITION BY loose ORDER BY source)"
    query.step(
        "people",
        [
            "*",
            f"COALESCE({case((several, 'patient'), otherwise=first)}, {sql.text(NOBODY)}) AS person",
            f"{several} AND MIN(source) {spelt_so} <> {DIARY} AS unclear_id",
        ],
    )


def _stage_skipped_items(query: Query) -> None:
    """In a long table, an item without a value was logged, unless the patient lists it on most days."""
    theirs = "source, hidden, patient"

    def first(of: str) -> str:
        return flag(f"ROW_NUMBER() OVER (PARTITION BY {theirs}, {of} ORDER BY row_id) = 1")

    firsts = [f"{first('day_number')} AS new_day", f"{first('measure, day_number')} AS new_own_day"]
    query.step("listed", ["*", *firsts], comment="Items of a long table that were logged without a value.")
    item, over = case(("of_item", "measure")), f"OVER (PARTITION BY {theirs})"
    days, own_days = f"SUM(new_day) {over}", f"SUM(new_own_day) OVER (PARTITION BY {theirs}, measure)"
    routine = (
        f"MIN({item}) {over} <> MAX({item}) {over} AND {own_days} >= {ROUTINE} * {days} "
        f"AND ({days} > 1 OR NOT {query.dialect.matches('measure', '^drug_')})"
    )
    logged = f"needed AND of_item AND cell IS NULL AND source <> {PATIENTS} AND NOT ({routine})"
    query.step("logged", ["*", f"{logged} AS valueless"])


def _stage_amounts(query: Query, ruleset: RuleSet) -> None:
    sql, tested = query.dialect, tested_by(ruleset.spelt_out)
    booleans = [
        (f"{_of(measure, query)} AND LOWER(cell) = '{loaded}'", sql.text(own))
        for measure in ruleset.needed
        for loaded, own in from_boolean(_words(measure, tested[measure.name])).items()
    ]
    answer = case(("needed", case(*booleans, otherwise=answer_key("cell", sql))))
    query.step("answers", ["*", f"{answer} AS answer"], sql.fence, "What each cell says.")
    numeric = "needed AND " + sql.among("measure", (column_key(m.name) for m in ruleset.needed if m.kind == "number"))
    is_code = either(
        f"({_of(measure, query)} AND {sql.among('answer', map(key_of, sorted(missing_words(measure))))})"
        for measure in ruleset.needed
        if measure.missing
    )
    detail, of_person = case((f"source = {PATIENTS} AND needed", "cell")), "OVER (PARTITION BY person, measure)"
    described = f"MAX({flag(f'source = {PATIENTS}')}) OVER (PARTITION BY person) = 1"
    lacking = f"source = {DIARY} AND NOT hidden AND patient IS NOT NULL AND NOT {described}"
    contradicted = f"MIN({detail}) {of_person} <> MAX({detail}) {of_person}"
    query.step(
        "amounts",
        [
            "*",
            f"{case((numeric, written_amount(ruleset.release.reading.decimal, sql)))} AS amount",
            f"needed AND cell IS NOT NULL AND NOT {is_code} AS filled",
            f"{sql.matches('cell', ERROR_CELL)} OR LENGTH(cell) > {LONGEST_CELL} AS broken",
            f"MAX({flag(numeric + ' AND ' + sql.matches('cell', DECIMAL_COMMA))}) {_OF_TABLE} AS commas",
            f"patient IS NOT NULL AND (day_number IS NOT NULL OR source = {PATIENTS}) AS has_place",
            f"{either([lacking, contradicted]) if ruleset.needs_patients else 'FALSE'} AS doubt_today",
        ],
    )


def _stage_judged(query: Query, ruleset: RuleSet) -> None:
    sql, decimal, tested = query.dialect, ruleset.release.reading.decimal, tested_by(ruleset.spelt_out)
    readers = {
        _of(measure, query): reader(tested[measure.name].applied(measure), tested[measure.name].limits, decimal, sql)
        for measure in ruleset.needed
    }
    given = f"NOT hidden AND (answered OR source = {PATIENTS})"
    value = case(*((of, each.value) for of, each in readers.items()))
    says_something = f"(filled OR source = {PATIENTS} OR (source = {DIARY} AND NOT is_long))"
    doubt = case(
        (f"{given} AND NOT has_place AND {says_something}", "TRUE"),
        ("NOT hidden AND (measure = '' OR valueless)", "TRUE"),
        ("NOT filled", "FALSE"),
        ("hidden", f"NOT {sql.among('measure', _filtered_on(ruleset))}"),
        ("broken", "TRUE"),
        *((of, each.doubt) for of, each in readers.items()),
    )
    beyond_sql = either(f"({of} AND {each.beyond_sql})" for of, each in readers.items() if each.beyond_sql != "FALSE")
    problem = case(
        query.problem(f"LOWER({sql.text('Ü')}) <> {sql.text('ü')}", "The database needs a UTF-8 locale"),
        query.problem("unclear_id", "An id could mean several patients", "patient"),
        query.problem(
            f"filled AND NOT hidden AND NOT broken AND {beyond_sql}",
            "SQL cannot tell what this cell means. Write it plainly, or use workbench alert",
            "measure || ' = ' || cell",
        ),
    )
    query.step(
        "events",
        [
            "person AS patient, day_number, measure, cell, answer",
            f"CAST({case((f'{given} AND has_place AND filled AND NOT broken', value))} AS {sql.double}) AS amount",
            f"{given} AND has_place AND source <> {PATIENTS} AS moment",
            f"{given} AND has_place AND source = {DIARY} AS entry",
            f"{doubt} AS doubt",
            "doubt_today",
            f"COALESCE(layout_problem, date_problem, {problem}) AS problem",
        ],
        sql.fence,
        "The record's events. `amount` is a number or a grade, 0 for any other reading, and NULL for none.",
    )


def _of(measure: Measure, query: Query) -> str:
    return f"measure = {query.dialect.text(column_key(measure.name))}"


def _words(measure: Measure, tested: Tested) -> list[str]:
    return [*tested.answers, *measure.levels, *measure.answers] if measure.kind == "category" else []


def _filtered_on(ruleset: RuleSet) -> list[str]:
    reading = ruleset.release.reading
    return [column_key(name) for layout in (reading.diary, *reading.events.values()) for name in layout.where]
