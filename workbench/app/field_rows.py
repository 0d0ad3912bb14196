"""A list that people edit, as rows of ordinary fields. Unlike a grid, they wrap on a tablet and take one tap."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import streamlit as st

from diaries.errors import Refusal
from workbench.app.entries import Number, written
from workbench.app.form import Form
from workbench.app.settings_form import row_names

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Column:
    """One field of each row. With `options`, it is picked from them."""

    label: str
    width: int
    kind: Literal["text", "number", "whole"] = "text"
    least: float | None = None
    most: float | None = None
    optional: bool = False
    options: tuple[str, ...] | None = None

    def read(self, cell: str | None, row: str) -> Any:
        if not (text := (cell or "").strip()):
            if self.optional:
                return None
            raise Refusal(f"{row} has nothing under “{self.label}”. Fill it in, or remove the row.")
        if self.kind == "text":
            return text
        return Number(f"{row}: “{self.label}”", self.least, self.most, self.kind == "whole").read(text)


@dataclass(frozen=True)
class FieldRows:
    """A saved row is known by its cells under `known_by`, so an edit stays with it if a colleague adds another."""

    form: Form
    name: str
    saved: Rows
    columns: dict[str, Column]
    known_by: tuple[str, ...]

    @property
    def changed(self) -> bool:
        return any(field.startswith(f"{self.name} ") for field in self.form.entered)

    def show(self) -> None:
        """The last row is empty, for a new one."""
        for field, cells in self._rows().items():
            with st.container(horizontal=True, border=True, vertical_alignment="bottom", gap="xsmall"):
                for key, column in self.columns.items():
                    self._show_cell(f"{field}:{key}", column, cells[key])
                if any(self.form.get(f"{field}:{key}", cell) for key, cell in cells.items()):
                    self.form.flag(f"{field}:remove", "Remove")

    def entered(self) -> Rows:
        """Less the empty and the removed ones. Refuses an incomplete row or a bad number."""
        rows: Rows = []
        for place, (field, saved) in enumerate(self._rows().items(), 1):
            cells = {key: self.form.get(f"{field}:{key}", cell) for key, cell in saved.items()}
            first = next((cell for cell in cells.values() if cell and cell.strip()), None)
            if first and not self.form.get(f"{field}:remove"):
                name = f"Row {place} ({first})"
                rows.append({key: self.columns[key].read(cell, name) for key, cell in cells.items()})
        return rows

    def _rows(self) -> dict[str, dict[str, Any]]:
        saved, seen = {}, Counter[object]()
        for row in self.saved:
            identity = tuple(row[key] for key in self.known_by)
            seen[identity] += 1
            saved[f"{identity} {seen[identity]}"] = row
        return {
            f"{self.name} {row}": {key: _cell(saved.get(row, {}).get(key)) for key in self.columns}
            for row in row_names(self.form, self.name, saved)
        }

    def _show_cell(self, field: str, column: Column, cell: str | None) -> None:
        if column.options is None:
            self.form.text(field, column.label, cell or "", width=column.width)
        else:
            self.form.choice(field, column.label, column.options, cell, placeholder="Choose", width=column.width)


def _cell(value: str | float | None) -> str | None:
    return written(value) if isinstance(value, int | float) else value
