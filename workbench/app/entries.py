"""What people type into a field or a table, read strictly and refused in the words on their screen."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from streamlit.column_config import CheckboxColumn, SelectboxColumn, TextColumn

from diaries.errors import Refusal
from workbench import typed

Rows = list[dict[str, Any]]


def written(value: float | None) -> str:
    return "" if value is None else f"{value:.15g}"


@dataclass(frozen=True)
class Number:
    label: str
    least: float | None = None
    most: float | None = None
    whole: bool = False
    optional: bool = False

    def read(self, entry: str | float | None) -> float | None:
        text = (entry if isinstance(entry, str) else written(entry)).strip()
        if not text and self.optional:
            return None
        try:
            value = typed.number(text) if text else None
        except Refusal as refusal:
            raise Refusal(f"{self.label}: {refusal}") from None
        if value is None or value != self.nearest(value) or (self.whole and value % 1):
            raise Refusal(f"{self.label} needs {self._wanted}" + (f", not “{text}”." if text else "."))
        return int(value) if self.whole else value

    def nearest(self, value: float) -> float:
        """Within the limits."""
        if self.least is not None and value < self.least:
            return self.least
        return self.most if self.most is not None and value > self.most else value

    @property
    def _wanted(self) -> str:
        noun = "a whole number" if self.whole else "a number"
        if self.least is None:
            return noun if self.most is None else f"{noun} up to {self.most:g}"
        if self.most is None:
            return f"{noun} of {self.least:g} or more"
        return f"{noun} from {self.least:g} to {self.most:g}"


@dataclass(frozen=True)
class Column:
    """A column of a form's table. With `options`, its cells are picked from them."""

    label: str
    kind: Literal["text", "number", "whole", "flag"] = "text"
    required: bool = False
    least: float | None = None
    most: float | None = None
    options: tuple[str, ...] | None = None
    width: Literal["small", "medium", "large"] | int | None = None
    disabled: bool = False
    help: str | None = None

    @property
    def dtype(self) -> Any:
        return bool if self.kind == "flag" else "str"

    @property
    def config(self) -> Any:
        looks: dict[str, Any] = {"width": self.width, "disabled": self.disabled, "help": self.help}
        if self.kind == "flag":
            return CheckboxColumn(self.label, default=False, **looks)
        if self.options is not None:
            return SelectboxColumn(self.label, options=self.options, **looks)
        return TextColumn(self.label, **looks)

    def cell(self, value: Any) -> Any:
        if self.kind == "flag":
            return bool(value)
        return (written(value) if isinstance(value, int | float) else value) or None

    def read(self, cell: Any, row: str) -> Any:
        if self.kind == "flag":
            return bool(cell)
        if not (text := (cell or "").strip()):
            if self.required:
                raise Refusal(f"{row} has nothing under “{self.label}”. Fill it in, or delete the row.")
            return None
        if self.kind == "text":
            return text
        return Number(f"{row}: “{self.label}”", self.least, self.most, self.kind == "whole").read(text)


def edited_rows(rows: Rows, edits: Mapping[str, Any]) -> Rows:
    """`edits` is the state of an `st.data_editor` that began with these rows."""
    changed = {int(place): cells for place, cells in edits["edited_rows"].items()}
    kept = [row | changed.get(place, {}) for place, row in enumerate(rows) if place not in edits["deleted_rows"]]
    return [*kept, *map(dict, edits["added_rows"])]


def read_rows(rows: Rows, columns: dict[str, Column]) -> Rows:
    read = []
    for place, row in enumerate(rows, 1):
        if any(row.get(key) for key in columns):
            first = next((row[key] for key in columns if row.get(key) and isinstance(row[key], str)), "")
            name = f"Row {place} ({first})" if first else f"Row {place}"
            read.append({key: column.read(row.get(key), name) for key, column in columns.items()})
    return read
