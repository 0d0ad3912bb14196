"""One table becomes one record: a diary, a side table, the patients, or a plain table without dates."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from diaries.days import Integers, Mask, Numbers, day_keys
from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure, column_key, role_by_name
from diaries.reading.columns import ERROR_CELL, Typed, typed
from diaries.reading.dates import read_times
from diaries.reading.items import Item, Items
from diaries.reading.job import Job
from diaries.reading.rows import Rows, placed
from diaries.readings import Readings
from diaries.record import NO_MOMENTS, Doubt, Moments, Record, joined

FOLLOWUP_END = "followup_end"
ROUTINE = 0.5  # of a patient's days


@dataclass(frozen=True, eq=False)
class Table:
    record: Record
    rows: Rows
    open_ended: bool  # an item without rows is merely unreported, and not a column that the file lacks


def read_dated(rows: Rows, hidden: Rows, job: Job, side_table: str | None = None) -> Table:
    """A diary, or the side table of this name. A row that answers nothing is no moment of the record."""
    items = Items(rows, job)
    items.note_unused()
    listed = [item for item in items if _belongs(item, job, to_patients=False)]
    columns = [typed(item, "events" if side_table else "diary", job) for item in listed]
    answered = np.zeros(len(rows.sheet), bool)
    for item, column in zip(listed, columns, strict=True):
        if items.counts_as_answer(item.name):
            says = column.answered & ~items.unticked(item.name, item.cells, item.places)
            answered[item.row_of(np.flatnonzero(says))] = True
    if not (job.scoring and side_table):
        others = items.answered(answered)
        # An item that no rule reads makes an entry if it can be placed, and otherwise is nobody's concern.
        unplaced = ~rows.patients.filled | np.isnan(rows.times.day)
        answered |= (others & ~unplaced) if job.scoring and items.long else others
    answered |= rows.broken
    readable, doubts = placed(rows.take(answered), job)
    kept = answered.copy()
    kept[answered] = readable
    doubts += _nameless(rows, job) if items.long else []
    doubts += [*_valueless(listed, rows, job), *_hidden(hidden, job)]
    # A blank diary row still shows that its patient takes part. At import, a side table's does not.
    named = rows.patients.filled & answered if side_table and not job.scoring else rows.patients.filled
    ids, patient = _numbered(rows, named)
    entry = np.full(len(kept), side_table is None)
    moments = Moments(patient, np.nan_to_num(rows.times.day).astype(np.int32), rows.times.minute, entry).take(kept)
    if side_table:
        columns = [replace(c, measure=replace(c.measure, source="events", table=side_table)) for c in columns]
    record = _record(ids, moments, columns, np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32), doubts)
    return Table(record, rows, items.long or rows.sheet.sparse)


def read_patients(rows: Rows, job: Job) -> Table:
    readable, doubts = placed(rows, job, dated=False)
    rows = rows.take(readable)
    ids, patient = _numbered(rows, rows.patients.filled)
    items = Items(rows, job)
    items.note_unused()
    ends, columns = np.full(len(ids), np.nan), []
    for item in items:
        if item.name == FOLLOWUP_END:
            ends = _followup_end(item, patient, len(ids), job)
        elif _belongs(item, job, to_patients=True):
            doubts += _contradictions(item, patient, job)
            columns.append(typed(item, "patients", job))
    record = _record(ids, NO_MOMENTS, columns, patient, doubts if job.known else [])
    return Table(replace(record, followup_end=ends), rows, items.long or rows.sheet.sparse)


def read_plain(rows: Rows, job: Job, skipped: Iterable[str] = ()) -> Table:
    """Each row is a moment of its own, and its day is its number among its patient's rows."""
    readable, doubts = placed(rows, job, dated=False)
    rows = rows.take(readable)
    ids, patient = _numbered(rows, rows.patients.filled)
    order = np.argsort(patient, kind="stable")
    day = np.empty(len(order), np.int32)
    day[order] = np.arange(len(order)) - np.searchsorted(patient[order], patient[order])
    rows = replace(rows, times=rows.times._replace(day=day.astype(float)))
    items, left_out = Items(rows, job, may_be_long=False), set(map(column_key, skipped))
    items.note_unused()
    columns = [typed(item, "diary", job) for item in items if column_key(item.name) not in left_out]
    moments = Moments(patient, day, rows.times.minute, np.ones(len(day), bool))
    record = _record(ids, moments, columns, np.arange(len(day)), doubts)
    return Table(replace(record, dated=False), rows, rows.sheet.sparse)


def _record(
    ids: np.ndarray, moments: Moments, columns: Sequence[Typed], place: Integers, doubts: list[Doubt]
) -> Record:
    """`place` says where each row's readings go. Columns that were renamed alike are one measure."""
    measures: dict[str, Measure] = {}
    parts: dict[str, list[Callable[[], Readings]]] = {}
    for column in columns:
        new, key = column.measure, column_key(column.measure.name)
        first = measures.setdefault(key, new)
        if first.kind != new.kind:
            raise Refusal(f"Two columns would be named {new.name}, but one is a {first.kind} and one a {new.kind}.")
        measures[key] = replace(first, yes_no=first.yes_no and new.yes_no)
        parts.setdefault(key, []).append(column.readings)

    def load(name: str) -> Readings:
        return joined([part().moved(place) for part in parts[column_key(name)]], measures[column_key(name)])

    doubts = [*doubts, *(*column.doubts for column in columns)]
    return Record(ids, moments, Catalogue(measures.values()), load, np.full(len(ids), np.nan), (), doubts)


def _belongs(item: Item, job: Job, to_patients: bool) -> bool:
    if job.known is None:
        return True
    return item.name in job.known and (job.known[item.name].source == "patients") == to_patients


def _numbered(rows: Rows, counted: Mask) -> tuple[np.ndarray, Integers]:
    """The sorted ids of the counted rows, and each row's position among them."""
    patients = rows.patients
    present = np.zeros(len(patients.distinct), bool)
    present[patients.codes[counted]] = True
    texts = np.array(patients.texts, object)
    order = np.flatnonzero(present)[np.argsort(texts[present])]
    number = np.full(len(texts), -1, np.int32)
    number[order] = np.arange(len(order))
    return texts[order], patients.spread(number, -1).astype(np.int32)


def _nameless(rows: Rows, job: Job) -> list[Doubt]:
    sheet, layout = rows.sheet, rows.layout
    items = sheet[layout.item]
    nameless = items.spread(items.matching(ERROR_CELL), True) & sheet[layout.value].filled
    if nameless.any() and not job.scoring:
        raise Refusal(str(rows.quoting(f"{sheet.title} has values without an item: {{}}.", nameless, layout.value)))
    values = sheet[layout.value]
    return [rows.doubt(row, "", f'the value "{values.text(row)}"', "names no item") for row in np.flatnonzero(nameless)]


def _valueless(items: Sequence[Item], rows: Rows, job: Job) -> list[Doubt]:
    """An item that a patient lists on most days is a question that was skipped. Any other was logged."""
    blank = [item for item in items if job.scoring and item.places is not None and not item.cells.filled.all()]
    if not blank:
        return []
    patient = rows.patients.codes.astype(np.int64) + 1
    day, doubts = np.nan_to_num(rows.times.day).astype(int), []

    def distinct(values: Integers, places: Integers | slice | None = slice(None)) -> Integers:
        pairs = np.unique(day_keys(patient[places], values[places] + 2**20))
        return np.bincount(pairs >> 32, minlength=patient.max() + 1)

    days, several = distinct(day), distinct(rows.sheet[rows.layout.item].codes.astype(int)) > 1
    for item in blank:
        routine = several & (distinct(day, item.places) >= ROUTINE * days)
        if role_by_name(item.name) == "drug":  # one day cannot show that a drug is asked about, and not taken
            routine &= days > 1
        doubts += item.doubts(~item.cells.filled & ~routine[patient[item.places]], "was logged without a value")
    return doubts


def _hidden(rows: Rows, job: Job) -> list[Doubt]:
    if not len(rows.sheet):
        return []
    filters = set(map(column_key, rows.layout.where))
    why = f"is in a row that the study's filter on {' and '.join(rows.layout.where)} leaves out"
    items = (item for item in Items(rows, job) if column_key(item.name) not in filters)
    return [*item.doubts(item.cells.filled, why) for item in items]


def _contradictions(item: Item, patient: Integers, job: Job) -> list[Doubt]:
    codes, who = item.cells.codes, patient[item.row_of(np.arange(len(item.cells.codes)))]
    chosen = np.full(patient.max(initial=0) + 1, -1, codes.dtype)
    np.maximum.at(chosen, who, codes)
    differs = item.cells.filled & (chosen[who] != codes)
    if differs.any() and not job.scoring:
        cells = np.flatnonzero((who == who[differs.argmax()]) & item.cells.filled)
        problem = f"{item.rows.sheet.title} gives one patient more than one {item.name}: {{}}."
        raise Refusal(str(item.rows.finding(problem, item.row_of(cells), map(item.cells.text, cells))))
    return item.doubts(differs, "is contradicted by another row of the patients file")


def _followup_end(item: Item, patient: Integers, patients: int, job: Job) -> Numbers:
    """What is no date, such as "ongoing", is no end: that patient is still watched."""
    days, ends = read_times(item.cells, job.reading).day, np.full(patients, -np.inf)
    # In scoring, a patient's second row without an end may be a second enrolment.
    with np.errstate(invalid="ignore"):
        (np.maximum if job.scoring else np.fmax).at(ends, patient[item.row_of(np.arange(len(days)))], days)
    ends[np.isinf(ends)] = np.nan
    unreadable = np.zeros(len(item.cells.distinct), bool)
    unreadable[item.cells.codes[np.isnan(days) & item.cells.filled]] = True
    if unreadable.any():
        job.findings.append(item.finding(": no date, so follow-up is taken to go on: {}.", unreadable))
    return ends
