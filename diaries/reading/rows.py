"""Which patient and time each row of a file is about. A row that cannot be placed is refused or doubted."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
import pyarrow as pa

from diaries.days import Integers, Mask, day_number, iso_date
from diaries.errors import NeedsSetting, Refusal
from diaries.findings import MOST_EXAMPLES, Example, Finding
from diaries.measures import column_key
from diaries.reading.dates import BARE_NUMBER, Times, either_order, read_clock, read_times
from diaries.reading.files import Source, open_sheet
from diaries.reading.job import Job
from diaries.reading.layout import FileLayout
from diaries.reading.sheet import Cells, Request, Sheet, some
from diaries.record import NO_TIME, Doubt

PLAIN = FileLayout.model_construct()
FORM_STATE = r"_complete$|^complete\?"
UNIT_COLUMNS = ("unit", "units")
_KEYS = ("patient", "date", "time", "item", "value")
_MOST_HEADER_ROWS = 3
TOTAL = "^((grand )?totals?|sum|summe|gesamt):?$"


@dataclass(frozen=True, eq=False)
class Rows:
    sheet: Sheet
    layout: FileLayout
    times: Times

    @property
    def patients(self) -> Cells:
        return self.sheet[self.layout.patient]

    @property
    def long(self) -> bool:
        return self.layout.item in self.sheet and self.layout.value in self.sheet

    @property
    def broken(self) -> Mask:
        return np.isin(self.sheet.row_numbers, self.sheet.broken)

    def take(self, kept: Mask) -> Rows:
        return self if kept.all() else Rows(self.sheet.take(kept), self.layout, self.times.take(kept))

    def finding(self, text: str, rows: Integers, cells: Iterable[str]) -> Finding:
        """About these rows, with the first few of their cells where the text has {}."""
        examples = tuple(
            Example(int(self.sheet.row_numbers[row]), self.patients.text(row), cell[:40])
            for row, cell in zip(rows[:MOST_EXAMPLES], cells, strict=False)
        )
        return Finding(text, examples, len(rows) - len(examples))

    def quoting(self, text: str, rows: Mask, column: str) -> Finding:
        places = np.flatnonzero(rows)
        return self.finding(text, places, map(self.sheet[column].text, places))

    def doubt(self, row: int | np.integer[Any], measure: str, text: str, why: str) -> Doubt:
        day = self.times.day[row]
        return Doubt(self.patients.text(row), None if np.isnan(day) else int(day), measure, text[:60], why)


def open_rows(source: Source, role: str, layouts: Sequence[FileLayout], job: Job) -> tuple[Rows, Rows]:
    """The rows that the layout's filter keeps, and those that it hides. Of several layouts, the best fit is used."""
    marks = [layout.patient for layout in (*layouts, PLAIN)]
    request = Request(role, marks, layouts[0].sheet, job.reading.encoding)
    if job.known is not None and role != "visits":
        names = [*_names_in(layout) for layout in (*layouts, PLAIN)]
        wanted = set(map(column_key, ["followup_end", *UNIT_COLUMNS, *names, *(measure.name for measure in job.known)]))

        def is_wanted(name: str) -> bool:
            return column_key(name) in wanted or bool(re.search(FORM_STATE, column_key(name)))

        request = replace(request, wanted=is_wanted)
    sheet = open_sheet(source, request)
    layout = max(layouts, key=lambda layout: sum(name in sheet for name in {*_names_in(layout)}))
    if job.scoring or sheet.sparse:
        layout = _fitted(layout, sheet)
    if sheet.sparse and role != "patients" and layout.date not in sheet:  # each row has left it out
        sheet = replace(sheet, columns={**sheet.columns, layout.date: Cells.of(pa.nulls(len(sheet)))})
    for key, name in sheet.repeats.items():
        if column_key(name) in map(column_key, (layout.patient, layout.date)):
            raise Refusal(f"{sheet.title} has two columns named {name}. Rename or remove one, such as {key}.")
    sheet = _without_headers(sheet, layout, role != "patients", job)
    kept = _matching(sheet, layout)
    # Only scoring looks at what the filter hides: a value there is a doubt.
    shown, hidden = sheet.take(kept), sheet.take(~kept if job.scoring else np.zeros(len(sheet), bool))
    if role == "patients":
        return undated(shown, layout), undated(hidden, layout)
    if role != "diary":
        # Another system's file may have another order.
        job = replace(job, reading=job.reading.model_copy(update={"usual_date_order": None}))
    return _dated(shown, layout, job), _dated(hidden, layout, job) if len(hidden) else undated(hidden, layout)


def undated(sheet: Sheet, layout: FileLayout) -> Rows:
    nowhere = np.full(len(sheet), np.nan)
    return Rows(sheet, layout, Times(nowhere, np.full(len(sheet), NO_TIME, np.int16), nowhere))


def placed(rows: Rows, job: Job, dated: bool = True) -> tuple[Mask, list[Doubt]]:
    """Which rows have a patient and a day. Import refuses the others unless told to skip them; scoring doubts them."""
    sheet, layout, doubts = rows.sheet, rows.layout, []
    if rows.broken.any() and not job.scoring:
        problem = f"{sheet.title}: the cells do not fit the header in row {some(sheet.row_numbers[rows.broken])}."
        raise Refusal(f"{problem} Look for a stray separator, line break or quotation mark, or a second header.")
    for row in np.flatnonzero(rows.broken):
        doubts.append(rows.doubt(row, "", f"row {sheet.row_numbers[row]}", "has cells that do not fit the header"))
    nobody = ~rows.patients.filled
    undatable = np.isnan(rows.times.day) if dated else np.zeros(len(sheet), bool)
    for row in np.flatnonzero(nobody):
        doubts.append(rows.doubt(row, "", f"row {sheet.row_numbers[row]} of {sheet.title}", "names no patient"))
    for row in np.flatnonzero(undatable & ~nobody):
        text = sheet[layout.date].text(row)
        why = "could have the day or the month first" if either_order(text) else "is no date that can be read"
        doubts.append(rows.doubt(row, "", f'the date "{text[:40]}"', why))
    for column, unreadable in ((layout.patient, nobody), (layout.date, undatable)):
        if unreadable.any():
            _account_for(rows, column, unreadable, job)
    return ~nobody & ~undatable, doubts + _after_as_of(rows, job)


def _account_for(rows: Rows, column: str, unreadable: Mask, job: Job) -> None:
    title, cells = rows.sheet.title, rows.sheet[column].take(unreadable)
    finding = rows.quoting(f"{title}: cannot read {column} in {{}}.", unreadable, column)
    if (
        column == rows.layout.date
        and not job.reading.day_zero
        and unreadable.all()
        and cells.matching(BARE_NUMBER).any()
    ):
        problem = f"{title}: the dates in {column} are bare numbers, such as {cells.texts[0]}."
        remedy = "Say which date is day 0 with day_zero under [reading] in study.toml: 1960-01-01 for SAS and Stata."
        raise NeedsSetting(problem, "day_zero", remedy)
    unclear = next(filter(either_order, cells.texts), None) if column == rows.layout.date else None
    if unclear:
        problem = f"{title}, column {column}: day and month cannot be told apart (as in {unclear})."
        remedy = "Set date_order to day-first or month-first, with --date-order or under [reading] in study.toml."
        if not job.scoring:
            raise NeedsSetting(problem, "date_order", remedy)
        job.note(f"{problem} {remedy}")
    elif job.scoring:
        job.findings.append(finding)
    elif unreadable.mean() > 0.5:
        problem = f"{finding} That is most of the rows, so this may be the wrong column."
        raise NeedsSetting(problem, "columns", "Name the right one in study.toml.")
    elif job.reading.skip_unreadable_rows:
        job.findings.append(replace(finding, text=f"{finding.text} These rows are left out."))
    else:
        remedy = "Correct these rows, or leave them out with --skip-unreadable-rows."
        raise NeedsSetting(str(finding), "skip_unreadable_rows", remedy)


def _after_as_of(rows: Rows, job: Job) -> list[Doubt]:
    """Later entries are not scored. These are only later by another zone's clock, or by a slip of the pen."""
    if job.as_of is None:
        return []
    times, doubts = rows.times, []
    other_zone = (times.day > job.as_of) & (times.earliest_day <= job.as_of)
    future = times.day > max(job.as_of, day_number(date.today())) + 1
    for row in np.flatnonzero(other_zone | future):
        text = f'the date "{rows.sheet[rows.layout.date].text(row)}"'
        why = "is in the future" if future[row] else f"is after {iso_date(job.as_of)}, perhaps only by its time zone"
        doubts.append(Doubt(rows.patients.text(row), None, "", text, why))
    return doubts


def _names_in(layout: FileLayout) -> list[str]:
    return [*(getattr(layout, key) for key in _KEYS), *layout.where, *layout.rename, layout.event or layout.date]


def _fitted(layout: FileLayout, sheet: Sheet) -> FileLayout:
    """A live feed may use the plain names for some of the study's columns, and come filtered already."""
    plain = {key: getattr(PLAIN, key) for key in _KEYS if getattr(layout, key) not in sheet}
    changes = {key: name for key, name in plain.items() if name in sheet}
    where = {name: wanted for name, wanted in layout.where.items() if name in sheet}
    event = layout.event if layout.event and layout.event in sheet else None
    return layout.model_copy(update=changes | {"where": where, "event": event})


def _without_headers(sheet: Sheet, layout: FileLayout, dated: bool, job: Job) -> Sheet:
    """Less the header again, as in joined exports, ruled lines, totals, and a survey tool's rows of questions."""
    patients = sheet[layout.patient]
    again = patients.spread(patients.matching(rf"(?i)^\x{{feff}}?{re.escape(layout.patient)}$"), False)
    dropped = again | patients.spread(patients.matching("^(--+|==+)$"), False)
    for row in np.flatnonzero(patients.spread(patients.matching(f"(?i){TOTAL}"), False)):
        dropped[row] = not (dated and re.search(r"\d", sheet[layout.date].text(row)))
    if dated and (questions := _rows_of_questions(sheet, layout)):
        dropped[:questions] = True
        job.note(f"{sheet.title}: row {some(sheet.row_numbers[:questions])} is read as part of the header.")
    for row in np.flatnonzero(again):
        headings = ((sheet.repeats.get(name, name), cells.text(row)) for name, cells in sheet.columns.items())
        if any(column_key(name) != column_key(text.lstrip("\ufeff")) for name, text in headings if text):
            sheet = replace(sheet, broken=[*sheet.broken, *sheet.row_numbers[row:].tolist()])
            break
    return sheet.take(~dropped)


def _rows_of_questions(sheet: Sheet, layout: FileLayout) -> int:
    """How many of the first rows hold no number, no id, and something worded like a question."""
    found = 0
    for row in range(min(len(sheet), _MOST_HEADER_ROWS)):
        cells = (column for name, column in sheet.columns.items() if column is not sheet[layout.patient])
        texts = [column.distinct[int(column.codes[row])].as_py() for column in cells if column.codes[row] >= 0]
        patient = sheet[layout.patient].text(row)
        worded = any(re.search(r"[ ?]|^Response$", text) for text in texts)
        numeric = any(re.fullmatch(r"\W?\d[^?]{0,24}", text) for text in texts)
        if any(text.startswith('{"ImportId"') for text in texts) or (
            found == row and (not patient or " " in patient) and worded and not numeric
        ):
            found = row + 1
    return found


def _matching(sheet: Sheet, layout: FileLayout) -> Mask:
    kept = np.ones(len(sheet), bool)
    for name, wanted in layout.where.items():
        patterns = [wanted] if isinstance(wanted, str) else wanted
        texts = [*sheet[name].texts, ""]
        matches = [any(fnmatchcase(text.lower(), pattern.lower()) for pattern in patterns) for text in texts]
        kept &= np.array(matches)[sheet[name].codes]
    return kept


def _dated(sheet: Sheet, layout: FileLayout, job: Job) -> Rows:
    return Rows(sheet, layout, _times(sheet, layout, job))


def _times(sheet: Sheet, layout: FileLayout, job: Job) -> Times:
    times = read_times(sheet[layout.date], job.reading)
    if has_clock(sheet, layout):
        times = times._replace(minute=np.where(times.minute == NO_TIME, read_clock(sheet[layout.time]), times.minute))
    if layout.event is None:
        return times
    patient, events = sheet[layout.patient], sheet[layout.event]
    if not job.scoring and (unplaced := set(events.texts) - set(layout.event_days)):
        raise Refusal(f"{sheet.title}: event_days gives no day for {some(sorted(unplaced))}.")
    first = np.full(len(patient.distinct) + 1, np.nan)
    np.fmin.at(first, patient.codes, times.day)
    offsets = np.array([layout.event_days.get(event, np.nan) for event in events.texts], float)
    day = first[patient.codes] + events.spread(offsets, np.nan)
    return Times(day, np.full(len(day), NO_TIME, np.int16), day)


def has_clock(sheet: Sheet, layout: FileLayout) -> bool:
    """Whether the layout's time column is there, and holds times of day and not, say, durations."""
    if layout.time not in sheet:
        return False
    cells = sheet[layout.time]
    return bool(cells.counts[cells.matching(r"^\d\d?:\d\d")].sum() >= 0.5 * cells.counts.sum())
