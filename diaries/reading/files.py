"""CSV, TSV, Excel, Parquet, JSON and DataFrames all become a `Sheet`."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from diaries.days import Integers
from diaries.errors import Refusal
from diaries.measures import column_key
from diaries.reading.sheet import LONGEST_CELL, MOST_COLUMNS, Cells, Sheet, cells_at

LARGEST_FILE = 2_000_000_000
_HEADER_SEARCH = 50  # rows
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


@dataclass(frozen=True)
class Upload:
    """A file that is already in memory."""

    name: str
    content: bytes


Source: TypeAlias = str | PathLike[str] | Upload | pd.DataFrame | Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Request:
    role: str  # "diary", "visits", "patients" or "table"
    marks: Sequence[str]  # names by which the header row is known
    sheet: str | None = None
    encoding: str | None = None
    wanted: Callable[[str], bool] = lambda name: True

    def header_row(self, rows: Iterable[Sequence[Any]]) -> tuple[tuple[int, int], int]:
        """How well the best of the first rows would serve as the header, and its position."""
        marks = {column_key(mark) for mark in self.marks}
        names = ({column_key(str(cell)) for cell in row} - {""} for row in islice(rows, _HEADER_SEARCH))
        merits = [(len(marks & row), len(row)) for row in names] or [(0, 0)]
        best = max(merits)
        # Without a mark, a title is told from the header by being much narrower.
        first = (n for n, merit in enumerate(merits) if merit[0] == best[0] and 2 * merit[1] > best[1] - 1)
        return best, next(first, 0)


def open_sheet(source: Source, request: Request) -> Sheet:
    """The source's rows, without empty ones."""
    if isinstance(source, pd.DataFrame):
        sheet = _from_frame(source, f"The {request.role} table", request)
    elif isinstance(source, str | PathLike | Upload):
        sheet = _from_file(source if isinstance(source, Upload) else loaded(Path(source)), request)
    else:
        sheet = _from_records(source, f"The {request.role}", request)
    filled = np.zeros(len(sheet), bool)
    for name, cells in sheet.columns.items():
        filled |= cells.codes >= 0
        if (pc.max(pc.utf8_length(cells.distinct)).as_py() or 0) > LONGEST_CELL:
            too_long = cells.spread(np.array(pc.utf8_length(cells.distinct)) > LONGEST_CELL, False)
            raise Refusal(
                f"{sheet.title}: {name} is longer than {LONGEST_CELL:,} characters in "
                f"{cells_at(cells, sheet.row_numbers, too_long)}. Is a quotation mark left open?"
            )
    return sheet.take(filled)


def loaded(path: Path) -> Upload:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise Refusal(f"{path.name} is larger than {LARGEST_FILE // 10**9} GB, which is the limit.")
        return Upload(path.name, path.read_bytes())
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None


def _from_file(file: Upload, request: Request) -> Sheet:
    suffix = Path(file.name).suffix.lower()
    if not file.content.strip():
        raise Refusal(f"{file.name} is empty.")
    try:
        if suffix in _WORKBOOKS:
            return _from_workbook(file, request)
        if suffix in (".parquet", ".pq"):
            return _from_frame(pd.read_parquet(io.BytesIO(file.content)), file.name, request)
        if suffix == ".json":
            return _from_records(json.loads(file.content), file.name, request)
        return _from_text(file, request)
    except Refusal:
        raise
    except (ValueError, LookupError, OSError, RecursionError, csv.Error, pa.ArrowException) as error:
        raise Refusal(f"{file.name} is damaged or not the kind of file that its name says: {error}") from None


def _decoded(file: Upload, encoding: str | None) -> str:
    if encoding:
        return file.content.decode(encoding)
    from charset_normalizer import from_bytes

    # Left free, the library takes small Western files for Chinese ones.
    best = from_bytes(file.content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if best is None:
        raise Refusal(f"{file.name} is not UTF-8, UTF-16 or Windows text. Name its encoding in study.toml.")
    return str(best)


def _from_text(file: Upload, request: Request) -> Sheet:
    text = _decoded(file, request.encoding).removeprefix("\ufeff")
    top = list(islice(io.StringIO(text[:1_000_000], newline=""), _HEADER_SEARCH))

    def rows(separator: str) -> list[list[str]]:
        return [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in top]

    separator = max(",;\t|", key=lambda separator: request.header_row(rows(separator))[0])
    position = request.header_row(rows(separator))[1]
    header = rows(separator)[position]
    body = text[sum(map(len, top[: position + 1])) :]
    del text
    if f"{separator} " in top[position]:
        body = re.sub(f'([{separator}]) +"', r'\1"', body)
    kept = _kept(header, file.name, request)
    skipped: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        blank = not row.text.strip(f"{separator} \t`")
        if blank:
            skipped.append(row.number)
        else:
            ragged.append(row)
        return "skip" if blank else "error"

    places = [str(place) for place in range(len(header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode() or b"\n"),
            # One thread, or the library cannot say which row is ragged.
            pyarrow.csv.ReadOptions(column_names=places, use_threads=False, block_size=1 << 23),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.dictionary(pa.int32(), pa.string())),
                include_columns=[places[place] for place in kept] or places[:1],
            ),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise Refusal(
            f"{file.name}: row {ragged[0].number + position + 1} has {ragged[0].actual_columns} cells, but the "
            f"header has {len(header)}. Look for a stray {separator!r} or quotation mark, or a cut-off row."
        ) from None
    numbers = np.setdiff1d(np.arange(1, len(table) + len(skipped) + 1), skipped, True) + position + 1
    sheet = _sheet(file.name, header, kept, lambda place: table[places[place]], numbers)
    _refuse_swallowed_rows(sheet, separator, len(header))
    return replace(sheet, written=True)


def _refuse_swallowed_rows(sheet: Sheet, separator: str, width: int) -> None:
    """An open quotation mark makes the next rows part of one cell, and they would be lost."""
    cell = rf"[^\n{separator}]*"
    row_inside = rf"\n({cell}[{separator}]){{{min(width - 1, 100)}}}"
    for name, cells in sheet.columns.items():
        swallowed = cells.matching(row_inside)
        if swallowed.any() and (swallowed := swallowed & cells.matching(r"\n.*\d+[-./]\d+[-./]\d+")).any():
            where = cells_at(cells, sheet.row_numbers, cells.spread(swallowed, False))
            raise Refusal(f"{sheet.title}: a quotation mark in {name} is never closed ({where}).")


def _from_workbook(file: Upload, request: Request) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        by_key = {column_key(name): name for name in workbook.sheet_names}
        if request.sheet and column_key(request.sheet) not in by_key:
            raise Refusal(f"{file.name} has no sheet {request.sheet}, only {', '.join(by_key.values())}.")
        named = by_key.get(column_key(request.sheet or request.role))
        names = [named] if named else workbook.sheet_names
        sheets = {
            name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for name in names
        }
    except CalamineError as error:
        raise ValueError(error) from None
    fitting = [name for name, rows in sheets.items() if request.header_row(rows)[0][0]] or names[:1]
    if len(fitting) > 1:
        raise Refusal(
            f"{file.name} has several sheets that could be the {request.role}: {', '.join(fitting)}. "
            f"Name one as sheet under [reading.{request.role}] in study.toml."
        )
    rows = sheets[fitting[0]] or [[]]
    position = request.header_row(rows)[1]
    header = [_cell_text(cell) or "" for cell in rows[position]]
    columns = list(zip_longest(*rows[position:]))
    numbers = np.arange(position + 2, len(rows) + 1)
    kept = _kept(header, file.name, request)
    return _sheet(file.name, header, kept, lambda place: _as_text(columns[place][1:]), numbers)


def _from_frame(frame: pd.DataFrame, title: str, request: Request) -> Sheet:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()

    def column(place: int) -> pa.Array:
        series = frame.iloc[:, place]
        return _as_text(series) if series.dtype == object else pa.array(series, from_pandas=True)

    header = list(map(str, frame.columns))
    return _sheet(title, header, _kept(header, title, request), column, np.arange(1, len(frame) + 1))


def _from_records(records: Any, title: str, request: Request) -> Sheet:
    if not isinstance(records, Sequence) or not all(isinstance(record, Mapping) for record in records):
        raise Refusal(f"{title} must be a list of objects, one for each row.")
    header = list(dict.fromkeys(name for record in records for name in record)) or [request.marks[0], "date"]
    kept = _kept(header, title, request)
    numbers = np.arange(1, len(records) + 1)
    sheet = _sheet(title, header, kept, lambda at: _as_text(r.get(header[at]) for r in records), numbers)
    return replace(sheet, sparse=True)


def _kept(header: list[str], title: str, request: Request) -> list[int]:
    if len(header) > MOST_COLUMNS:
        raise Refusal(f"{title} has {len(header):,} columns; the limit is {MOST_COLUMNS:,}.")
    for key, count in Counter(column_key(name) for name in header).items():
        if key and count > 1:
            raise Refusal(f"{title} has {count} columns named {key}. Rename or remove one.")
    return [place for place, name in enumerate(header) if request.wanted(name)]


def _sheet(title: str, header: list[str], kept: list[int], column: Callable[[int], Any], numbers: Integers) -> Sheet:
    columns = {}
    for place in kept:
        cells = Cells.of(column(place))
        if name := header[place].strip() or (f"unnamed_{place + 1}" if len(cells.distinct) else ""):
            columns[name] = cells
    unread = [name.strip() for name in header if name.strip() and name.strip() not in columns]
    return Sheet(title, columns, numbers, unread=unread)


def _as_text(cells: Iterable[Any]) -> pa.Array:
    try:
        return pa.array([_cell_text(cell) for cell in cells], pa.string())
    except UnicodeEncodeError:
        raise Refusal("A cell holds a character that is not text.") from None


def _cell_text(cell: Any) -> str | None:
    return None if cell is None else str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
