"""A first look at a clinic's files. What it guesses is shown to a person: import itself never guesses a column."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from diaries.errors import Refusal
from diaries.measures import column_key
from diaries.reading.dates import BARE_NUMBER, own_order, read_times
from diaries.reading.files import Source, Upload, open_sheet, sheet_names
from diaries.reading.layout import Reading
from diaries.reading.sheet import Cells, Request, Sheet

_PATIENT = (
    *("patient_id", "patientid", "usubjid", "mrn", "record_id", "study_id", "subject_id", "participant_id"),
    *("patient", "subject", "subjid", "participant", "externalreference", "pid", "id"),
)
_ITEM = r"item|\w\wtestcd|code|variable|question|parameter|test|analyte|measure|(lab_)?test_name"
_VALUE = r"value|\w\wstresn|answer|wert|result|response"
_NAMED_AS_DATE = re.compile(r"date|datum|day|time|dtc$")
_ANOTHER_DATE = re.compile(r"birth|dob|geburt|discharge|enrol|consent|diagnos|death|refer|disch|(^|_)end")
_CLOCK = r"^\d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?$"
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".sav", ".dta", ".xpt")
_LEADING = 4
_MOST_NEIGHBOURS, _LARGEST_NEIGHBOUR = 12, 20_000_000


class SideTable(NamedTuple):
    """A table with dated rows about the diary's patients."""

    name: str
    file: str
    layout: dict[str, Any]


def first_look(source: Source, role: str, sheet: str | None = None, encoding: str | None = None) -> Sheet:
    return open_sheet(source, Request(role, _PATIENT, sheet, encoding))


def guessed_layout(sheet: Sheet, role: str) -> dict[str, Any]:
    if not sheet.columns:
        raise Refusal(f"{sheet.title} has no columns.")
    names = {column_key(name): name for name in sheet.columns}
    patient = _patient_column(sheet, role)
    layout: dict[str, Any] = {"patient": patient}
    if role != "patients":
        layout["date"] = _date_column(sheet, patient, role) or "date"
        clocks = (name for name, cells in sheet.columns.items() if len(cells.distinct) and cells.matching(_CLOCK).all())
        layout |= {"time": clock} if (clock := next(clocks, "time")) != "time" else {}
    item, value = (next((names[key] for key in names if re.fullmatch(form, key)), None) for form in (_ITEM, _VALUE))
    if role in ("diary", "events") and item and value:
        layout |= {"item": item, "value": value}
    if role == "visits":
        ends = (name for key, name in names.items() if re.search("disch|entlass", key) and _dates_in(sheet, name))
        layout |= {"discharge": discharge} if (discharge := next(ends, None)) else {}
    if instrument := names.get("redcap_repeat_instrument") or names.get("repeat_instrument"):
        layout["where"] = {instrument: "" if role == "patients" else _form_of(sheet, instrument, layout["date"])}
    if role == "visits" and "visit" in names and sheet["visit"].matching("(?i)^unscheduled").any():
        layout["where"] = {names["visit"]: "unscheduled*"}
    return layout


def guessed_order(sheet: Sheet, layout: dict[str, Any]) -> str | None:
    return own_order(sheet[layout["date"]]) if layout.get("date", "") in sheet else None


def side_tables_near(diary: Source, diary_sheet: Sheet, taken: list[Source | None]) -> list[SideTable]:
    """Among the other sheets of the diary's workbook, and the other files of its folder."""
    places: list[tuple[str, Source, str | None]] = [(name, diary, name) for name in sheet_names(diary)]
    if isinstance(diary, str | Path):
        used = {Path(source).resolve() for source in (diary, *taken) if isinstance(source, str | Path)}
        files = (path for path in sorted(Path(diary).parent.iterdir()) if path.suffix.lower() in _TABLES)
        small = [path for path in files if path.resolve() not in used and path.stat().st_size < _LARGEST_NEIGHBOUR]
        places += [(path.stem, path, None) for path in small[:_MOST_NEIGHBOURS]]
    patients, found = set(diary_sheet[guessed_layout(diary_sheet, "diary")["patient"]].texts), []
    for name, source, worksheet in places:
        with suppress(Refusal):
            sheet = first_look(source, "events", worksheet)
            layout = guessed_layout(sheet, "events")
            others = set(sheet.columns) - {layout["patient"], layout["date"]}
            is_new = list(sheet.columns) != list(diary_sheet.columns) and column_key(name) not in ("visits", "patients")
            if is_new and others and layout["date"] in sheet and patients & set(sheet[layout["patient"]].texts):
                file = source.name if isinstance(source, Upload) else str(source)
                found.append(SideTable(name, file, layout | ({"sheet": worksheet} if worksheet else {})))
    return found


def _patient_column(sheet: Sheet, role: str) -> str:
    """By its name, but not a row number where patients repeat, nor a site or status that all rows share."""

    def merit(name: str) -> tuple[Any, ...]:
        key, cells = column_key(name), sheet[name]
        rank = len(_PATIENT) - _PATIENT.index(key) if key in _PATIENT else 0
        repeats = role not in ("diary", "events") or len(cells.distinct) < len(sheet)
        like_id = bool(re.search(r"(id|nr|no|number|code)$", key))
        return bool(rank) or not _dates_in(sheet, name), repeats, rank, like_id

    # Without a known name, the first columns are the likely ones.
    named = [name for name in sheet.columns if column_key(name) in _PATIENT]
    return max(named or list(sheet.columns)[:_LEADING], key=merit)


def _date_column(sheet: Sheet, patient: str, role: str) -> str | None:
    """The one that can be read in most rows, and that changes within a patient, as an admission date does not."""
    shares = {name: share for name in sheet.columns if name != patient and (share := _dates_in(sheet, name))}

    def merit(name: str) -> tuple[Any, ...]:
        key, cells = column_key(name), sheet[name]
        pairs = len(np.unique(sheet[patient].codes.astype(np.int64) * (len(cells.distinct) + 1) + cells.codes + 1))
        varies = role == "visits" or pairs > 1.2 * len(sheet[patient].distinct)
        return varies, not _ANOTHER_DATE.search(key), round(shares[name], 1), key == "date", "timestamp" not in key

    return max(shares, key=merit, default=None)


def _dates_in(sheet: Sheet, name: str) -> float:
    """The share of rows with a date that can be read. Plain numbers count only under a date's name."""
    cells = sheet[name]
    some = Cells(np.arange(min(len(cells.distinct), 500)), cells.distinct[:500])
    numbers = some.matching(r"^[\d.]+$") & ~some.matching(r"\..*\.")
    is_date = ~np.isnan(read_times(some, Reading(usual_date_order="day-first")).day)
    if _NAMED_AS_DATE.search(column_key(name)):
        is_date |= some.matching(BARE_NUMBER) & some.matching(r"^\d{5}")
    else:
        is_date &= ~numbers
    counts = cells.counts[:500]
    of_filled = counts[is_date].sum() / counts.sum().clip(1)
    return float(of_filled * cells.filled.mean()) if of_filled >= 0.3 else 0.0


def _form_of(sheet: Sheet, instrument: str, date: str) -> str:
    """The repeating form whose rows have the date."""
    forms = sheet[instrument].take(sheet[date].filled) if date in sheet else sheet[instrument]
    return forms.texts[int(forms.counts.argmax())] if len(forms.distinct) else ""
