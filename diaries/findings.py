"""What a reader could not use, or read in a way that the user should know of."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import NamedTuple

MOST_EXAMPLES = 5


class Example(NamedTuple):
    row: int  # as a spreadsheet would show it
    patient_id: str = ""
    cell: str | None = None  # None if it may not be shown


@dataclass(frozen=True)
class Finding:
    """Patients' cells stand apart from the text, so that those of test and erased patients can be left out."""

    text: str  # with {} where the examples go, if it has any
    examples: tuple[Example, ...] = ()
    more: int = 0  # rows beyond the examples

    def __str__(self) -> str:
        if not self.examples:
            return self.text
        shown = [f"row {row}" if cell is None else f"row {row}: {cell!r}" for row, _, cell in self.examples]
        before, _, after = self.text.rpartition("{}")
        return before + ", ".join(shown) + (f" and {self.more:,} more" if self.more else "") + after

    def quoting_only(self, patient_ids: Container[str]) -> Finding:
        examples = (each if each.patient_id in patient_ids else Example(each.row) for each in self.examples)
        return replace(self, examples=tuple(examples))
