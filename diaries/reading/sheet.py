"""A file's cells as text, before anything is known about their types."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Integers, Mask
from diaries.errors import Refusal, did_you_mean
from diaries.measures import column_key

LONGEST_CELL = 20_000
MOST_COLUMNS = 5_000

UNREPORTED = ("", *"na n/a n.a n.a. #n/a #nv <na> nan nat null k.a k.a. - . ? \u2013 \u2014".split())  # noqa: SIM905
_UNREPORTED = pa.array(UNREPORTED)


@dataclass(frozen=True, eq=False)
class Cells:
    """One column. Each distinct text is kept, cleaned and read once, however many rows hold it."""

    codes: Integers  # each row's position in `distinct`, or -1 if unreported
    distinct: pa.Array

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray) -> Self:
        if isinstance(column, pa.ChunkedArray):
            column = column.combine_chunks()
        if not pa.types.is_dictionary(column.type):
            column = (column.cast(pa.string()) if column.type == pa.null() else column).dictionary_encode()
        texts = pc.utf8_normalize(column.dictionary.cast(pa.string()), "NFC")
        texts = pc.utf8_trim_whitespace(pc.replace_substring(pc.replace_substring(texts, "\0", ""), "\xa0", " "))
        codes = column.indices.fill_null(-1) if column.null_count else column.indices
        return cls(np.asarray(codes), texts).respelt(texts)

    def respelt(self, texts: pa.Array) -> Self:
        """The column with each distinct text replaced. Texts that became equal are merged."""
        merged = pc.if_else(pc.is_in(pc.ascii_lower(texts), _UNREPORTED), None, texts).dictionary_encode()
        numbers = np.append(np.asarray(merged.indices.fill_null(-1)), -1)
        return type(self)(numbers.astype(np.min_scalar_type(-len(numbers)))[self.codes], merged.dictionary)

    def take(self, rows: Mask | Integers) -> Self:
        codes = self.codes[rows]
        used = np.zeros(len(self.distinct) + 1, bool)
        used[codes] = True
        renumbered = np.append(np.cumsum(used[:-1]) - 1, -1).astype(codes.dtype)
        return type(self)(renumbered[codes], self.distinct.filter(used[:-1]))

    def spread(self, by_distinct: Any, unreported: Any) -> Any:
        """One value for each row, from one for each distinct text."""
        return np.append(by_distinct, unreported)[self.codes]

    def matching(self, pattern: str) -> Mask:
        """Which distinct texts match."""
        return np.array(pc.match_substring_regex(self.distinct, pattern), bool)

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.distinct))

    def text(self, row: int) -> str:
        return str(self.distinct[int(self.codes[row])].as_py()) if self.codes[row] >= 0 else ""


@dataclass(frozen=True, eq=False)
class Sheet:
    title: str  # how messages name the file
    columns: dict[str, Cells]
    row_numbers: Integers  # as a spreadsheet would show them
    sparse: bool = False  # an item that is left out is unreported, not a missing column
    written: bool = False  # as text; in other sources a number's point is always a decimal point
    unread: list[str] = field(default_factory=list)  # columns that the caller did not ask for

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {column_key(name): name for name in self.columns}

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._names

    def __getitem__(self, name: str) -> Cells:
        if name not in self:
            raise missing_column(self.title, name, [*self.columns, *self.unread])
        return self.columns[self._names[column_key(name)]]

    def take(self, rows: Mask) -> Self:
        if rows.all():
            return self
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    @cached_property
    def decimal_commas(self) -> bool:
        return any(cells.matching(r"^-?\d+,\d\d?$").any() for cells in self.columns.values())


def missing_column(title: str, name: str, present: Iterable[str]) -> Refusal:
    present = list(present)
    return Refusal(
        f"{title} has no column {name}.{did_you_mean(name, present)} Its columns are: {some(present, 12)}. "
        "Rename the column, or map its name in study.toml."
    )


def some(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item)[:60] for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")


def cells_at(cells: Cells, row_numbers: Integers, rows: Mask) -> str:
    """The first few of these cells with their rows, for a message."""
    places = np.flatnonzero(rows)
    shown = [f"row {row_numbers[row]}: {cells.text(row)[:40]!r}" for row in places[:5]]
    return ", ".join(shown) + (f" and {len(places) - 5:,} more" if len(places) > 5 else "")
