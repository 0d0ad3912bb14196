"""CSV and its kin. One row's slip, such as a missing cell or an open quotation mark, stays in that row."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
lazy from bs4.dammit import UnicodeDammit

from diaries.days import Integers
from diaries.reading.sheet import HEADER_SEARCH, Request, Sheet, check_width, heading
from diaries.screening import is_answer

_DATE = r"\d+[-./]\d+[-./]\d+"
_DICTIONARY = pa.dictionary(pa.int32(), pa.string())  # so that each distinct text is cleaned once
_SHORT = 30  # characters; longer cells are notes, which are slow to clean
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")  # the last has a letter for every byte
_TOP = 1_000_000  # bytes in which the header is looked for


def read_delimited(title: str, content: bytes, request: Request) -> Sheet:
    csv.field_size_limit(2**31 - 1)  # the limit on a cell is checked later, for that patient alone
    data = decoded(content, request.encoding).encode()
    lines = _top_lines(data)
    separator = max(",;\t|", key=lambda mark: request.header_row(_cells(line, mark) for line in lines)[0])
    header_line = request.header_row(_cells(line, separator) for line in lines)[1]
    if f"{separator} " in lines[header_line]:
        data = re.sub(f'([{separator}]) +"'.encode(), rb'\1"', data)
    data = _without_open_quotes(data, separator, _row_start(lines[header_line + 1 :], separator, request.role))
    lines = _top_lines(data)
    reader = csv.reader(lines, delimiter=separator)
    top = [(row, reader.line_num) for row in reader]
    position = request.header_row(row for row, _ in top)[1]
    header, header_lines = top[position]
    check_width(title, header)
    body = memoryview(data)[len("".join(lines[:header_lines]).encode()) :]
    names = list(map(heading, header))
    fullest = _fullest(names, [row for row, _ in top[position + 1 :]], request)
    wanted = [place for place, name in enumerate(names) if request.wanted(name) or name in fullest]
    table, broken = _table(body, separator, len(header), wanted, _DICTIONARY)
    first = position + 2
    sheet = Sheet.of(
        title,
        header,
        lambda place: table[str(place)],
        np.arange(first, first + len(table)),
        replace(request, wanted={names[place] for place in wanted}.__contains__),
        _Rest(body, separator, len(header), len(table)).cells,
    )
    return replace(sheet, written=True, broken=[first + row for row in broken])


def decoded(content: bytes, encoding: str | None = None) -> str:
    return UnicodeDammit(content, [encoding] if encoding else [], user_encodings=_ENCODINGS).unicode_markup or ""


def _fullest(names: list[str], rows: list[list[str]], request: Request) -> list[str]:
    """Unwanted columns that are read all the same. They show for most rows that something was answered."""
    filled = Counter(name for row in rows for name, cell in zip(names, row, strict=False) if 0 < len(cell) <= _SHORT)
    return [name for name, _ in filled.most_common() if not request.wanted(name) and is_answer(name)][:2]


class _Rest:
    """The unwanted columns, parsed only for the few rows that are asked about."""

    def __init__(self, body: memoryview, separator: str, width: int, rows: int) -> None:
        self._body, self._separator, self._width, self._total = body, separator, width, rows
        self._rows, self._table = np.empty(0, int), pa.table({})

    def cells(self, place: int, rows: Integers) -> pa.ChunkedArray:
        if not self._table.num_columns or not np.isin(rows, self._rows, kind="table").all():
            self._parse(rows)
        return self._table[str(place)].take(np.searchsorted(self._rows, rows))

    def _parse(self, rows: Integers) -> None:
        body = self._body
        ends = np.flatnonzero(np.frombuffer(body, np.uint8)[:-1] == ord("\n")) + 1
        if len(ends) + 1 == self._total:
            edges = np.concatenate([[0], ends, [len(body)]])
            lines = map(slice, edges[rows].tolist(), edges[rows + 1].tolist(), strict=True)
            self._rows, body = rows, memoryview(b"".join(body[line] for line in lines))
        else:  # some cell holds a line break
            self._rows = np.arange(self._total)
        self._table = _table(body, self._separator, self._width, list(range(self._width)), pa.string())[0]


def _top_lines(data: bytes) -> list[str]:
    return list(islice(io.StringIO(data[:_TOP].decode(errors="ignore"), newline=""), HEADER_SEARCH)) or [""]


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator), [])


def _row_start(lines: list[str], separator: str, role: str) -> str:
    """A pattern for how the file's rows begin: up to their date, or in the patients file their first cell."""
    start = "" if role == "patients" else f'[^"]*?{_DATE}'
    for line in lines:
        if found := re.match(f'{start}[^"{separator}]*[{separator}]', line):
            return "".join(map(_like, re.findall(r"\d+|.", found[0]))) + "(?! )"
    return "(?!)"


def _like(text: str) -> str:
    """A pattern for any number, any one letter, or this very mark."""
    if text.isdigit():
        return r"\d+"
    return "[A-Za-z]" if text.isalpha() else re.escape(text)


def _without_open_quotes(data: bytes, separator: str, row_start: str) -> bytes:
    """A quotation mark that opens a cell and does not close it before the next row would swallow other patients."""
    ends = f"{separator}\r\n"
    cell = f'("([^"\n]|"")*" *|[^"{ends}][^{ends}]*|)'
    whole = pa.Array.from_buffers(
        pa.large_binary(), 1, [None, pa.array([0, len(data)]).buffers()[1], pa.py_buffer(data)]
    )
    if b'"' not in data or pc.match_substring_regex(whole, f"^({cell}[{ends}])*{cell}$").true_count:
        return data
    opened = re.compile(f'"(?<![^{ends}]")((?:[^"\n]++|""|\n(?!{row_start}))*+" *(?=[{ends}]|\\Z))?'.encode())
    return opened.sub(lambda found: found[0] if found[1] else b"", data)


def _table(
    body: memoryview, separator: str, width: int, wanted: list[int], kind: pa.DataType
) -> tuple[pa.Table, list[int]]:
    """Every row, padded or cut to the header's width, and the places of those whose cells may have shifted."""
    schema = pa.schema((str(place), kind) for place in wanted or [0])
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=separator), [])
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(body or b"\n"),
        # With several threads, the library cannot say which row is ragged.
        pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=1 << 23),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(column_types=schema, include_columns=schema.names),
    )
    if not ragged:
        return table, []
    padded = [[row[place] if place < len(row) else "" for row in ragged.values()] for place in wanted or [0]]
    regular = np.setdiff1d(np.arange(len(table) + len(ragged)), list(ragged))
    table = pa.concat_tables([table, pa.table(padded, schema=schema)])
    # An empty cell too many shifts the others as well, unless most rows end with one.
    widths = Counter({width: len(regular)}) + Counter(map(len, ragged.values()))
    usual = max(width, widths.most_common(1)[0][0])
    overlong = [place for place, row in ragged.items() if len(row) > usual or "".join(row[width:]).strip()]
    # A line break in a cell that is not quoted leaves two short rows, the second without a date.
    rests = {place - 1: row for place, row in ragged.items() if len(row) > 1 and not re.search(_DATE, " ".join(row))}
    cut = [place for place, row in ragged.items() if place in rests and len(row) + len(rests[place]) == width + 1]
    return table.take(np.argsort(np.append(regular, list(ragged)))), overlong + cut
