"""How a clinic's files map to diaries, patients and visits."""

from typing import Literal

from pydantic import Field

from diaries.measures import Combine, Kind
from diaries.model import Model


class FileLayout(Model):
    patient: str = "patient_id"
    date: str = "date"
    item: str = "item"  # a diary with both this column and the next is long: one row per item
    value: str = "value"
    where: dict[str, str | list[str]] = {}  # only rows whose cells match; * stands for anything
    keep: list[str] | None = None  # only these columns or items
    rename: dict[str, str] = {}
    sheet: str | None = None
    event: str | None = None  # for exports that name an event where others give a date
    event_days: dict[str, int] = {}  # each event's distance from the patient's first date


class Reading(Model):
    diary: FileLayout = FileLayout.model_construct()
    patients: FileLayout = FileLayout.model_construct()
    visits: FileLayout = FileLayout.model_construct()
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = Field(default=None, pattern=r"^[\w-]+$")
    skip_unreadable_rows: bool = False
    types: dict[str, Kind] = {}
    combine: dict[str, Combine] = {}
