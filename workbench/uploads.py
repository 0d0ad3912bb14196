"""Uploaded files on their way to an import: which table plays which role, and the mapping that each begins with."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from diaries.errors import NeedsSetting, Refusal
from diaries.measures import column_key
from diaries.reading.files import Upload
from diaries.reading.guessing import guessed_layout
from diaries.reading.layout import FileLayout, Reading
from diaries.reading.sheet import Sheet
from workbench.setting_words import LABELS, LAYOUT

TableRole = Literal["diary", "visits", "patients", "events", "table"]
ROLES: dict[TableRole, str] = {
    "diary": "Diary",
    "visits": "Unplanned visits",
    "patients": "Patients",
    "events": "Side table",
    "table": "Table",
}
COLUMNS: dict[TableRole, tuple[str, ...]] = {
    "diary": ("patient", "date", "time", "item", "value"),
    "events": ("patient", "date", "time", "item", "value"),
    "visits": ("patient", "date", "time", "discharge"),
    "patients": ("patient",),
    "table": (),
}
_NO_COLUMN = "(none)"  # for a column that the file has under its usual name, but that is not to be read as such


@dataclass(frozen=True, eq=False)
class Table:
    role: TableRole
    name: str  # a side table goes by it
    upload: Upload
    worksheet: str | None
    sheet: Sheet
    key: str  # the same for as long as it is the same upload, sheet and role

    def starting_layout(self, reading: Reading | None) -> FileLayout:
        """The one that the study has, if it fits these columns; otherwise a guess."""
        if self.role == "table":
            return reading.diary if reading else FileLayout()
        guess, saved = guessed_layout(self.sheet, self.role), None
        if reading:
            saved = reading.events.get(self.name) if self.role == "events" else getattr(reading, self.role)
        if not saved or not all(name in self.sheet for name in (saved.patient, *saved.where)):
            return FileLayout(**guess)
        kept = saved.model_dump()
        for key in COLUMNS[self.role]:
            if key in guess and kept[key] not in self.sheet and kept[key] != _NO_COLUMN:
                kept[key] = guess[key]
        return FileLayout(**kept)

    def column(self, name: str) -> str | None:
        """In the file's own spelling."""
        return next((own for own in self.sheet.columns if column_key(own) == column_key(name)), None)

    def chosen(self, key: str, name: str | None) -> str:
        """What a layout says for the column that was chosen, or for none."""
        usual = str(getattr(FileLayout(), key))
        if name is None:
            return _NO_COLUMN if usual in self.sheet else usual
        return name

    def first_rows(self, most: int = 3) -> list[list[str]]:
        rows = range(min(most, len(self.sheet)))
        return [[cells.text(row) for cells in self.sheet.columns.values()] for row in rows]


def by_role(tables: Iterable[Table]) -> dict[str, Any]:
    """As `stage_diary` takes its sources."""
    sources: dict[str, Any] = {"diary": None, "visits": None, "patients": None, "events": {}}
    for table in tables:
        if table.role == "events":
            if table.name in sources["events"]:
                raise Refusal(f"Two side tables are called {table.name}. Rename one of the files.")
            sources["events"][table.name] = table.upload
        elif sources[table.role]:
            raise Refusal(f"Two tables are given as “{ROLES[table.role]}”. Leave one out.")
        else:
            sources[table.role] = table.upload
    return sources


def on_screen(refusal: NeedsSetting) -> Refusal:
    """With the field that remedies it, in place of a settings file or an option."""
    if refusal.setting == "columns":
        return Refusal(f"{refusal.problem} Choose the right column under that file.")
    if refusal.setting == "sheet":
        return Refusal(f"{refusal.problem} Choose one under “{LAYOUT['sheet']}”.")
    label = LABELS.get(f"reading.{refusal.setting}")
    verb = "Correct these rows, or tick" if refusal.setting == "skip_unreadable_rows" else "Set"
    return Refusal(f"{refusal.problem} {verb} “{label}”." if label else refusal.problem)
