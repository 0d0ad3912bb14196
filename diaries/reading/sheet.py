"""A file's cells as text, before anything is known about their types."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Integers, Mask
from diaries.errors import NeedsSetting, Refusal, did_you_mean
from diaries.facts import Facts
from diaries.measures import column_key

LONGEST_CELL = 20_000
MOST_COLUMNS = 5_000
HEADER_SEARCH = 50  # rows

UNREPORTED = ("", *"na n/a n.a n.a. <na> nan nat null k.a k.a. - . ? \u2013 \u2014".split())  # noqa: SIM905
_UNREPORTED = pa.array(UNREPORTED)
_NO_TEXT, _NO_CODE = pa.scalar(None, pa.string()), pa.scalar(-1, pa.int32())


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
        texts = normalised(column.dictionary.cast(pa.string()), "NFC")
        texts = pc.utf8_trim_whitespace(pc.replace_substring(pc.replace_substring(texts, "\0", ""), "\xa0", " "))
        codes = column.indices.fill_null(-1) if column.null_count else column.indices
        return cls(np.asarray(codes), texts).respelt(texts)

    def respelt(self, texts: pa.Array) -> Self:
        """The column with each distinct text replaced. Texts that became equal are merged."""
        merged = pc.if_else(pc.is_in(pc.ascii_lower(texts), _UNREPORTED), _NO_TEXT, texts).dictionary_encode()
        numbers = np.append(pc.coalesce(merged.indices, _NO_CODE), [-1])
        return type(self)(numbers.astype(np.min_scalar_type(-len(numbers)))[self.codes], merged.dictionary)

    def without(self, distinct: Mask) -> Self:
        """With these of the distinct texts unreported."""
        return self.respelt(pc.if_else(distinct, _NO_TEXT, self.distinct)) if distinct.any() else self

    def take(self, rows: Mask | Integers) -> Self:
        codes = self.codes[rows]
        if not len(codes):
            return type(self)(codes, self.distinct[:0])
        used = np.zeros(len(self.distinct) + 1, bool)
        used[codes] = True
        renumbered = np.append(np.cumsum(used[:-1]) - 1, -1).astype(codes.dtype)
        return type(self)(renumbered[codes], self.distinct.filter(used[:-1]))

    def spread(self, by_distinct: Any, unreported: Any) -> Any:
        """One value for each row, from one for each distinct text."""
        return np.append(by_distinct, [unreported])[self.codes]

    def matching(self, pattern: str) -> Mask:
        """Which distinct texts match."""
        return pc.match_substring_regex(self.distinct, pattern).to_numpy(zero_copy_only=False)

    @property
    def filled(self) -> Mask:
        return self.codes >= 0

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.codes[self.filled], minlength=len(self.distinct))

    @cached_property
    def texts(self) -> list[str]:
        return list(self.distinct.to_pylist())

    def text(self, row: int | np.integer[Any]) -> str:
        return self.texts[self.codes[row]] if self.codes[row] >= 0 else ""


def normalised(texts: pa.Array, form: Any) -> pa.Array:
    # Several versions of pyarrow's own utf8_normalize decompose where they should compose.
    plain = pc.string_is_ascii(texts)
    if not plain.false_count:
        return texts
    accented = pc.invert(plain).fill_null(False)
    composed = [unicodedata.normalize(form, text) for text in texts.filter(accented).to_pylist()]
    return pc.replace_with_mask(texts, accented, pa.array(composed, pa.string()))


@dataclass(frozen=True)
class Request:
    """What a reader of one format needs to know."""

    role: str  # "diary", "events", "visits", "patients" or "table"
    marks: Sequence[str]  # names by which the header row is known
    sheet: str | None = None
    encoding: str | None = None
    wanted: Callable[[str], bool] = lambda name: True

    def header_row(self, rows: Iterable[Sequence[Any]]) -> tuple[tuple[int, int], int]:
        """How well the best of the first rows would serve as the header, and its position."""
        marks = {column_key(mark) for mark in self.marks}
        names = ({column_key(str(cell)) for cell in row} - {""} for row in islice(rows, HEADER_SEARCH))
        merits = [(len(marks & row), len(row)) for row in names] or [(0, 0)]
        best = max(merits)
        # Without a mark, a title is told from the header by being much narrower.
        first = (n for n, merit in enumerate(merits) if merit[0] == best[0] and 2 * merit[1] > best[1] - 1)
        return best, next(first, 0)


@dataclass(frozen=True, eq=False)
class Sheet:
    title: str  # how messages name the file
    columns: dict[str, Cells]
    row_numbers: Integers  # as a spreadsheet would show them
    # Columns that the caller did not ask for: each gives its cells in the rows with the given numbers.
    unread: Mapping[str, Callable[[Integers], Cells]] = field(default_factory=dict)
    repeats: Mapping[str, str] = field(default_factory=dict)  # a second column of a name: its key, and that name
    facts: Mapping[str, Facts] = field(default_factory=dict)  # what the format itself says about a column
    broken: Sequence[int] = ()  # the numbers of the rows whose cells may not stand under their headers
    sparse: bool = False  # an item that is left out is unreported, not a missing column
    written: bool = False  # as text; in other sources a number's point is always a decimal point

    @classmethod
    def of(
        cls,
        title: str,
        header: Sequence[str],
        column: Callable[[int], Any],
        numbers: Integers,
        request: Request,
        some_cells: Callable[[int, Integers], Any] | None = None,
    ) -> Self:
        """`column` gives the cells at a place of the header as an Arrow array, and `some_cells` those of some rows."""
        check_width(title, header)
        cells_at = some_cells or (lambda place, rows: column(place).take(rows))

        def later(place: int) -> Callable[[Integers], Cells]:
            return lambda rows: Cells.of(cells_at(place, np.searchsorted(numbers, rows)))

        columns, unread, repeats, seen = {}, {}, {}, Counter[str]()
        for place, written in enumerate(header):
            name = key = heading(written) or f"unnamed_{place + 1}"
            seen[column_key(name)] += 1
            if seen[column_key(name)] > 1:
                key = f"{name} ({seen[column_key(name)]})"
                repeats[key] = name
            if not request.wanted(name):
                unread[key] = later(place)
            elif len((cells := Cells.of(column(place))).distinct) or written.strip():
                columns[key] = cells
        return cls(title, columns, numbers, unread, repeats)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {column_key(name): name for name in self.columns}

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._names

    def __getitem__(self, name: str) -> Cells:
        if name not in self:
            present = [*self.columns, *self.unread]
            problem = f"{self.title} has no column {name}.{did_you_mean(name, present)}"
            remedy = "Rename the column, or map its name in study.toml."
            raise NeedsSetting(f"{problem} Its columns are: {some(present, 12)}.", "columns", remedy)
        return self.columns[self._names[column_key(name)]]

    def take(self, rows: Mask) -> Self:
        if rows.all():
            return self
        columns = {name: cells.take(rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    @cached_property
    def decimal_commas(self) -> bool:
        return any(cells.matching(r"^-?\d+,\d\d?$").any() for cells in self.columns.values())


def heading(written: str) -> str:
    """A header cell on one line."""
    return " ".join(line.strip() for line in unicodedata.normalize("NFC", written).strip().splitlines())


def check_width(title: str, header: Sequence[str]) -> None:
    if len(header) > MOST_COLUMNS:
        raise Refusal(f"{title} has {len(header):,} columns; the limit is {MOST_COLUMNS:,}.")


def as_text(cells: Iterable[Any]) -> pa.Array:
    try:
        return pa.array([cell_text(cell) for cell in cells], pa.string())
    except UnicodeEncodeError:
        raise Refusal("A cell holds a character that is not text.") from None


def cell_text(cell: Any) -> str | None:
    if cell is None:
        return None
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def some(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item)[:60] for item in items]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
