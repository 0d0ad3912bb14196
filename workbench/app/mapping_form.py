"""The fields that say how uploaded files are read, and the `reading` settings that they stand for.

Nothing here is saved by itself: a mapping reaches the study only with the import that it was made for.
"""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from diaries.reading.layout import FileLayout, Reading
from workbench import typed
from workbench.app import ui
from workbench.app.form import Form
from workbench.setting_words import LABELS, LAYOUT
from workbench.uploads import COLUMNS, Table

WIDTH = 160
_MOST_ITEMS = 2000
_LONG = "Only for a file with one row for each item. Otherwise leave both Item and Value empty."
_HELP = {"item": _LONG, "value": _LONG, "discharge": "Days in hospital are not scored."}
_CHOICES = {
    "date_order": {None: "As the file shows", "day-first": "3 April 2026", "month-first": "March 4, 2026"},
    "decimal": {None: "As the file shows", ".": "Point: 37.5", ",": "Comma: 37,5"},
}
_TEXTS = {
    "time_zone": ("Such as Europe/Zurich", "Times with another zone are moved to it."),
    "day_zero": ("Such as 1960-01-01", "Only for dates that are bare numbers of days."),
    "encoding": ("As the file shows", "Only if letters come out wrong, such as cp1250."),
}
_UNPLANNED = "Encounter classes of unplanned visits"


def show_layout(form: Form, table: Table, start: FileLayout) -> None:
    names = list(table.sheet.columns)

    def column(field: str, label: str, name: str, **looks: Any) -> Any:
        return form.choice(
            field, label, [None, *names], table.column(name), lambda n: n or "None", width=WIDTH, **looks
        )

    with st.container(horizontal=True):
        for key in COLUMNS[table.role]:
            column(f"{table.key} {key}", LAYOUT[key], getattr(start, key), help=_HELP.get(key))
    if table.role != "table":
        for place, (name, wanted) in enumerate([*start.where.items(), ("", "")]):
            with st.container(horizontal=True):
                if column(f"{table.key} where {place}", LAYOUT["where"], name):
                    about = "* stands for anything, and ; separates several. Left empty, it takes empty cells."
                    form.text(f"{table.key} is {place}", "is", _wanted_text(wanted), width=2 * WIDTH, help=about)
    if table.role != "visits":
        item = form.get(f"{table.key} item", table.column(start.item)) if "item" in COLUMNS[table.role] else None
        options = table.sheet[item].texts[:_MOST_ITEMS] if item else names
        label = "Only these items" if item else LAYOUT["keep"]
        form.choices(f"{table.key} keep", label, options, start.keep or (), placeholder="All")
    if renamed := start.rename:
        form.choices(f"{table.key} rename", LAYOUT["rename"], renamed, renamed, lambda old: f"{old} → {renamed[old]}")


def entered_layout(form: Form, table: Table, start: FileLayout) -> dict[str, Any]:
    layout: dict[str, Any] = start.model_dump() | {"sheet": table.worksheet}
    for key in COLUMNS[table.role]:
        name = form.get(f"{table.key} {key}", table.column(layout[key]))
        if name is None and (key == "patient" or (key == "date" and not start.event)):
            raise Refusal(f"Choose the column for “{LAYOUT[key]}” of {table.sheet.title}.")
        layout[key] = table.chosen(key, name)
    if table.role != "table":
        layout["where"] = {}
        for place, (name, wanted) in enumerate([*start.where.items(), ("", "")]):
            if name := form.get(f"{table.key} where {place}", name):
                text = form.get(f"{table.key} is {place}", _wanted_text(wanted))
                layout["where"][name] = typed.items(text) if ";" in text else text.strip()
    layout["keep"] = form.get(f"{table.key} keep", start.keep) or None
    layout["rename"] = {old: start.rename[old] for old in form.get(f"{table.key} rename", start.rename)}
    return layout


def show_options(form: Form, start: Reading, dated: bool, fhir: bool) -> None:
    """Those that hold for every file."""
    with st.container(horizontal=True):
        for key, words in _CHOICES.items():
            if dated or key == "decimal":
                form.choice(key, LABELS[f"reading.{key}"], words, getattr(start, key), words.__getitem__, width=WIDTH)
        for key, (example, about) in _TEXTS.items():
            if dated or key == "encoding":
                saved = str(getattr(start, key) or "")
                form.text(key, LABELS[f"reading.{key}"], saved, placeholder=example, help=about, width=WIDTH)
    if fhir:
        form.text("unplanned", _UNPLANNED, typed.items_text(start.fhir.unplanned), width=2 * WIDTH)
    if dated:
        form.flag("skip_unreadable_rows", LABELS["reading.skip_unreadable_rows"], start.skip_unreadable_rows)
    if forced := [*start.types, *start.combine]:
        ui.text(f"The saved mapping also says how to read {', '.join(dict.fromkeys(forced))}.", "quiet")


def entered_reading(form: Form, start: Reading, tables: Sequence[tuple[Table, FileLayout]]) -> dict[str, Any]:
    reading = start.model_dump(mode="json")
    for key in (*_CHOICES, "skip_unreadable_rows"):
        reading[key] = form.get(key, reading[key])
    for key in _TEXTS:
        reading[key] = form.get(key, reading[key] or "").strip() or None
    reading["fhir"]["unplanned"] = typed.items(form.get("unplanned", typed.items_text(start.fhir.unplanned)))
    for table, layout in tables:
        if table.role == "events":
            reading["events"][table.name] = entered_layout(form, table, layout)
        else:
            reading["diary" if table.role == "table" else table.role] = entered_layout(form, table, layout)
    return reading


def _wanted_text(wanted: str | list[str]) -> str:
    return wanted if isinstance(wanted, str) else "; ".join(wanted) + ";"
