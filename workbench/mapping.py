"""A first look at a clinic's files: their columns, a guess at the layout, and a commented study.toml."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w
from jinja2 import Environment

from diaries.errors import Refusal
from diaries.measures import column_key
from diaries.reading.dates import LOOKS_LIKE_DATE
from diaries.reading.files import Request, Source, open_sheet
from diaries.reading.outcomes import read_cohort
from diaries.reading.sheet import Sheet
from sessions.settings import Settings

_PATIENT = ("patient_id", "usubjid", "record_id", "study_id", "subject_id", "participant_id", "patient", "pid", "id")
_ITEM, _VALUE = r"item|\w\wtestcd|code|variable|question|parameter", r"value|\w\wstresn|answer|wert"


def first_look(source: Source, role: str) -> Sheet:
    return open_sheet(source, Request(role, _PATIENT))


def preview(sheet: Sheet, rows: int = 5) -> pd.DataFrame:
    shown = range(min(rows, len(sheet)))
    return pd.DataFrame({name: [cells.text(row) for row in shown] for name, cells in sheet.columns.items()})


def guessed_layout(sheet: Sheet, role: str) -> dict[str, Any]:
    """Only a proposal: it is shown to the user, and import itself never guesses a column."""
    if not sheet.columns:
        raise Refusal(f"{sheet.title} has no columns.")
    names = {column_key(name): name for name in sheet.columns}
    layout: dict[str, Any] = {
        "patient": next((names[key] for key in _PATIENT if key in names), next(iter(sheet.columns)))
    }
    if role != "patients":
        dates = {name: cells.counts[cells.matching(LOOKS_LIKE_DATE)].sum() for name, cells in sheet.columns.items()}
        layout["date"] = names.get("date") or max(dates, key=dates.__getitem__)
    item, value = (
        next((names[key] for key in names if re.fullmatch(pattern, key)), None) for pattern in (_ITEM, _VALUE)
    )
    if role == "diary" and item and value:
        layout |= {"item": item, "value": value}
    if instrument := names.get("redcap_repeat_instrument"):
        forms = sheet[instrument].distinct.to_pylist()
        layout["where"] = {instrument: forms[0] if forms and role != "patients" else ""}
    if role == "visits" and "visit" in names and sheet["visit"].matching("(?i)^unscheduled").any():
        layout["where"] = {names["visit"]: "unscheduled*"}
    return layout


def starter_settings(diary: Source, visits: Source, patients: Source | None = None) -> str:
    sources = {"diary": diary, "visits": visits, "patients": patients}
    layouts = {role: guessed_layout(first_look(s, role), role) for role, s in sources.items() if s is not None}
    settings = Settings.checked({"reading": layouts}, "The guessed layout")
    try:
        columns, problem = (list(read_cohort(diary, visits, patients, settings.reading, 3).cohort.days.catalogue), "")
    except Refusal as refusal:
        columns, problem = [], " ".join(str(refusal).split())
    environment = Environment(trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)
    environment.filters |= {"pair": lambda value, key: _pair(key, value), "line": lambda text: " ".join(text.split())}
    template = environment.from_string(Path(__file__).with_name("study.toml.jinja").read_text(encoding="utf-8"))
    return template.render(layouts=layouts, columns=columns, problem=problem, settings=settings)


def _pair(key: str, value: Any) -> str:
    if isinstance(value, dict):
        return f"{key} = {{ {', '.join(_pair(*item) for item in value.items())} }}"
    return tomli_w.dumps({key: value}).strip()


def as_toml(settings: Settings) -> str:
    return tomli_w.dumps(settings.model_dump(mode="json", exclude_none=True))
