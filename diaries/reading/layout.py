"""How a clinic's files map to diaries, side tables, patients and visits."""

import datetime
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator

from diaries.measures import Combine, Kind
from diaries.model import Model
from diaries.reading.fhir.layout import FhirLayout


class FileLayout(Model):
    patient: str = "patient_id"
    date: str = "date"
    time: str = "time"  # for a file that has the time of day in a column of its own
    discharge: str = "discharge_date"  # in the visits file
    item: str = "item"  # a file with both this column and the next is long: one row per item
    value: str = "value"
    where: dict[str, str | list[str]] = {}  # only rows whose cells match; * stands for anything
    keep: list[str] | None = None  # only these columns or items
    rename: dict[str, str] = {}
    sheet: str | None = None
    event: str | None = None  # for exports that name an event where others give a date
    event_days: dict[str, int] = {}  # each event's distance from the patient's first date


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise ValueError(f"there is no encoding {name[:40]}") from None
    return name


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError(f"there is no time zone {name[:40]}; write it like Europe/Zurich") from None
    return name


class Reading(Model):
    diary: FileLayout = FileLayout.model_construct()
    patients: FileLayout = FileLayout.model_construct()
    visits: FileLayout = FileLayout.model_construct()
    events: dict[str, FileLayout] = {}  # by the side table's name, which is its file's without the ending
    fhir: FhirLayout = FhirLayout.model_construct()
    date_order: Literal["day-first", "month-first"] | None = None
    usual_date_order: Literal["day-first", "month-first"] | None = None  # for a diary whose own dates do not tell
    time_zone: Annotated[str, AfterValidator(_known_zone)] | None = None  # the site's; times with a zone move to it
    day_zero: datetime.date | None = None  # for dates that are bare numbers of days
    decimal: Literal[".", ","] | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    skip_unreadable_rows: bool = False
    types: dict[str, Kind] = {}
    combine: dict[str, Combine] = {}

    def like_diary(self) -> FileLayout:
        """For a side table without a layout of its own, which may come from the same system as the diary."""
        return FileLayout(patient=self.diary.patient, date=self.diary.date, rename=self.diary.rename)
