"""A diary and a patients file become patient-days. Import and alerts both read through here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Numbers, day_keys
from diaries.errors import Refusal, did_you_mean
from diaries.measures import Catalogue, Measure, column_key
from diaries.reading.columns import Entries, Typist
from diaries.reading.dates import read_dates
from diaries.reading.files import Request, Source, open_sheet
from diaries.reading.layout import Reading
from diaries.reading.rows import Rows, match_ids, read_rows
from diaries.reading.sheet import Sheet, cells_at, some

FOLLOWUP_END = "followup_end"

Typed = tuple[Measure, Callable[[], Any]]


@dataclass(frozen=True, eq=False)
class Read:
    days: Days
    followup_end: Numbers  # for each of `days.patient_ids`
    long: bool
    unknown: list[str]  # items that the expected columns do not include


def read_days(diary: Source, patients: Source | None, typist: Typist) -> Read:
    needed = None if typist.known is None else [FOLLOWUP_END, *(c.name for c in typist.known)]
    rows = read_rows(diary, "diary", typist.reading, typist.findings, needed)
    people = None if patients is None else read_rows(patients, "patients", typist.reading, typist.findings, needed)
    ids = rows.ids
    if people is not None:
        ids += _without_diary(people, rows, typist.findings)
    patient_ids = np.array(sorted(ids), object)
    patient = rows.patient_numbers(patient_ids).astype(np.int32)
    _, first, slot = np.unique(day_keys(patient, rows.day), return_index=True, return_inverse=True)
    if len(first) < len(slot) and not rows.long and typist.known is None:
        typist.findings.append(
            f"{len(slot) - len(first):,} rows share their day with another. A day keeps its lowest wellbeing, "
            "the highest of other numbers and all its notes; [reading.combine] in study.toml changes that."
        )
    patient, day = patient[first], rows.day[first]
    wanted, unknown = _sorted_out(rows, slot, typist)
    typed = {column_key(entries.name): typist.typed(entries, "diary", len(first)) for entries in wanted}
    if people is not None:
        wanted, others = _sorted_out(people, people.patient_numbers(patient_ids), typist)
        unknown += others
        for entries in wanted:
            if column_key(entries.name) in typed:
                typist.findings.append(f"{entries.name} is in the diary and the patients file; the diary's is used.")
            elif entries.name != FOLLOWUP_END:
                typed[column_key(entries.name)] = _per_patient(entries, typist, len(patient_ids), patient)
    for column in typist.known or ():
        if column_key(column.name) not in typed:
            holder = rows if column.source == "diary" else people
            required = column.name in (typist.expected or ())
            if required and holder is None:
                raise Refusal(f"The rules need {column.name}, which comes from a patients file. Give one.")
            if required and holder and not holder.may_leave_empty(column.name):
                raise _lacks(holder.sheet, column)
            typed[column_key(column.name)] = column, partial(_unreported, column, len(first))
    ends = _followup_end(patient_ids, people, typist.reading)
    unknown = [name for name in unknown if name != FOLLOWUP_END]
    return Read(_days(patient_ids, patient, day, typed, typist), ends, rows.long, unknown)


def read_table(table: Source, patient_column: str | None, marks: list[str], typist: Typist) -> tuple[Days, Sheet]:
    """A plain table's rows as undated days, and its cells in the same order. `marks` are not features."""
    needed = [column.name for column in typist.known or ()]
    layout = typist.reading.diary
    sheet = open_sheet(table, Request("table", marks + needed, layout.sheet, typist.reading.encoding))
    if typist.known is not None and patient_column and patient_column not in sheet:
        patient_column = None
    if patient_column:
        who = sheet[patient_column]
        if (who.codes < 0).any():
            raise Refusal(f"{sheet.title} has no patient in {cells_at(who, sheet.row_numbers, who.codes < 0)}.")
        patient_ids = np.array(sorted(who.distinct.to_pylist()), object)
        patient = who.spread(match_ids(who.distinct.to_pylist(), patient_ids), -1)
    else:
        width = 7  # fixed, so that a row keeps its name, and its side of the test split, when rows are added
        patient_ids = np.array([f"row-{row:0{width}}" for row in range(1, len(sheet) + 1)], object)
        patient = np.arange(len(sheet))
    order = np.argsort(patient, kind="stable")
    patient, slot = patient[order].astype(np.int32), np.argsort(order)
    day = (np.arange(len(order)) - np.searchsorted(patient, patient)).astype(np.int32)
    rows = Rows(sheet, layout.model_copy(update={"patient": patient_column or "", "date": "", "item": ""}), day)
    skipped = set(map(column_key, marks))
    wanted = [entries for entries in _sorted_out(rows, slot, typist)[0] if column_key(entries.name) not in skipped]
    typed = {column_key(entries.name): typist.typed(entries, "diary", len(slot)) for entries in wanted}
    for column in typist.known or ():
        if column_key(column.name) not in typed:
            if column.name in (typist.expected or ()) and not sheet.sparse:
                raise _lacks(sheet, column)
            typed[column_key(column.name)] = column, partial(_unreported, column, len(slot))
    in_order = {name: cells.take(order) for name, cells in sheet.columns.items() if column_key(name) in skipped}
    days = replace(_days(patient_ids, patient, day, typed, typist), dated=False)
    return days, Sheet(sheet.title, in_order, sheet.row_numbers[order], unread=list(sheet.columns))


def _days(ids: np.ndarray, patient: Integers, day: Integers, typed: dict[str, Typed], typist: Typist) -> Days:
    catalogue = typist.known or Catalogue(column for column, _ in typed.values())
    return Days(ids, patient, day, catalogue, cache(lambda name: typed[column_key(name)][1]()))


def _without_diary(people: Rows, diary: Rows, findings: list[str]) -> list[str]:
    ids = diary.ids
    places = match_ids(people.ids, ids)
    if undescribed := [ids[place] for place in np.setdiff1d(np.arange(len(ids)), places)]:
        problem = f"{people.sheet.title} lacks {len(undescribed):,} of the diary's patients ({some(undescribed)})"
        if len(undescribed) == len(ids) > 1:
            raise Refusal(f"{problem}, which is all of them. Do both files use the same patient ids?")
        findings.append(f"{problem}, so their details are unreported.")
    return [patient_id for patient_id, place in zip(people.ids, places, strict=True) if place < 0]


def _sorted_out(rows: Rows, slot: Integers, typist: Typist) -> tuple[list[Entries], list[str]]:
    """The entries to read, and the names of those that are not expected."""
    found = rows.entries(slot, typist.findings)
    if typist.known is None:
        return found, []
    unread = [] if rows.long else [rows.name_of(name) for name in rows.sheet.unread]
    unknown = [entries.name for entries in found if entries.name not in typist.known] + unread
    return [entries for entries in found if entries.name in typist.known], unknown


def _per_patient(entries: Entries, typist: Typist, patients: int, patient: Integers) -> Typed:
    cells = entries.cells
    chosen = np.full(patients, -1, cells.codes.dtype)
    np.maximum.at(chosen, entries.slot, cells.codes)
    if (differs := (cells.codes >= 0) & (chosen[entries.slot] != cells.codes)).any():
        both = (entries.slot == entries.slot[differs.argmax()]) & (cells.codes >= 0)
        where = cells_at(cells, entries.row_numbers, both)
        raise Refusal(f"{entries.sheet.title} gives one patient more than one {entries.name}: {where}.")
    column, by_patient = typist.typed(entries, "patients", patients)
    return column, lambda: by_patient()[patient]


def _unreported(column: Measure, rows: int) -> Any:
    if column.kind in ("category", "text"):
        return pd.Categorical.from_codes(np.full(rows, -1), pd.Index([], dtype="str"))
    return np.full(rows, np.nan)


def _lacks(sheet: Sheet, column: Measure) -> Refusal:
    near = did_you_mean(column.name, sheet.unread)
    return Refusal(f"{sheet.title} has no column {column.name}, which a rule needs.{near}")


def _followup_end(patient_ids: np.ndarray, people: Rows | None, reading: Reading) -> Numbers:
    ends = np.full(len(patient_ids), np.nan)
    for entries in people.entries(people.patient_numbers(patient_ids), []) if people else ():
        if entries.name == FOLLOWUP_END:
            subject = f"{entries.sheet.title}, column {FOLLOWUP_END}"
            dates = read_dates(entries.cells, reading.date_order, subject)
            if (unreadable := np.isnan(dates) & (entries.cells.codes >= 0)).any():
                raise Refusal(f"{subject}: cannot read {cells_at(entries.cells, entries.row_numbers, unreadable)}.")
            np.fmax.at(ends, entries.slot, dates)
    return ends
