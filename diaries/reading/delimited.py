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

from diaries.reading.sheet import HEADER_SEARCH, Request, Sheet, check_width, heading

_TOP = 1_000_000  # characters in which the header is looked for


def read_delimited(title: str, content: bytes, request: Request) -> Sheet:
    from bs4.dammit import UnicodeDammit

    given = [request.encoding] if request.encoding else []
    text = UnicodeDammit(content, given, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    lines = _top_lines(text)
    separator = max(",;\t|", key=lambda mark: request.header_row(_cells(line, mark) for line in lines)[0])
    if any(f'{separator} "' in line for line in lines) or f"{separator} " in "".join(lines[:1]):
        text = re.sub(f'([{separator}]) +"', r'\1"', text)
    text = _without_open_quotes(text, separator)
    lines = _top_lines(text)
    reader = csv.reader(lines, delimiter=separator)
    top = [(row, reader.line_num) for row in reader]
    position = request.header_row(row for row, _ in top)[1]
    header, header_lines = top[position]
    check_width(title, header)
    body = text[sum(map(len, lines[:header_lines])) :].encode() or b"\n"
    del text
    # Wanted columns are read as dictionaries, so that each distinct text is cleaned once.
    types = [pa.dictionary(pa.int32(), pa.string()) if request.wanted(heading(n)) else pa.string() for n in header]
    table, overlong = _table(body, separator, pa.schema((str(place), type_) for place, type_ in enumerate(types)))
    first = position + 2
    sheet = Sheet.of(title, header, table.column, np.arange(first, first + len(table)), request)
    return replace(sheet, written=True, overlong=[first + row for row in overlong])


def _top_lines(text: str) -> list[str]:
    return list(islice(io.StringIO(text[:_TOP], newline=""), HEADER_SEARCH)) or [""]


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator), [])


def _without_open_quotes(text: str, separator: str) -> str:
    """A quotation mark that opens a cell and never closes it would swallow other patients' rows."""
    ends = f"{separator}\r\n"
    cell = f'("([^"]|"")*" *|[^"{ends}][^{ends}]*|)'
    if (
        '"' not in text
        or pc.match_substring_regex(pa.scalar(text, pa.large_binary()), f"^({cell}[{ends}])*{cell}$").as_py()
    ):
        return text
    opened = re.compile(f'"(?<![^{ends}]")((?:[^"]++|"")*+" *(?=[{ends}]|\\Z))?')
    return opened.sub(lambda found: found[0] if found[1] else "", text)


def _table(body: bytes, separator: str, schema: pa.Schema) -> tuple[pa.Table, list[int]]:
    """Every row, padded or cut to the header's width, and the places of those with too many cells."""
    ragged: dict[int, list[str]] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=separator), [])
        return "skip"

    def parsed(on_ragged: Any) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            # With several threads, the library cannot say which row is ragged.
            pyarrow.csv.ReadOptions(column_names=schema.names, use_threads=not on_ragged, block_size=1 << 23),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=schema),
        )

    try:
        return parsed(None), []
    except pa.ArrowInvalid:
        table = parsed(set_aside)
    width = len(schema)
    padded = [[row[place] if place < len(row) else "" for row in ragged.values()] for place in range(width)]
    regular = np.setdiff1d(np.arange(len(table) + len(ragged)), list(ragged))
    table = pa.concat_tables([table, pa.table(padded, schema=schema)])
    # An empty cell too many shifts the others as well, unless most rows end with one.
    widths = Counter({width: len(regular)}) + Counter(map(len, ragged.values()))
    usual = max(width, widths.most_common(1)[0][0])
    overlong = [place for place, row in ragged.items() if len(row) > usual or "".join(row[width:]).strip()]
    return table.take(np.argsort(np.append(regular, list(ragged)))), overlong
