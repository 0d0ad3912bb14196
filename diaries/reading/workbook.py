"""Spreadsheets, read as they look: a merged cell stands in each of its rows, and 85% is 85%."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineWorkbook, CellError
lazy from openpyxl import load_workbook

from diaries.errors import NeedsSetting, Refusal
from diaries.measures import column_key
from diaries.reading.sheet import Request, Sheet, as_text, cell_text

_PERCENT_STYLE = re.compile(rb'numFmtId="(9|10)"|formatCode="[^"]*%')


def worksheets(content: bytes) -> list[str]:
    with _opened(content) as workbook:
        return list(workbook.sheet_names)


def read_workbook(title: str, content: bytes, request: Request) -> Sheet:
    with _opened(content) as workbook:
        by_key = {column_key(name): name for name in workbook.sheet_names}
        if request.sheet and column_key(request.sheet) not in by_key:
            raise Refusal(f"{title} has no sheet {request.sheet}, only {', '.join(by_key.values())}.")
        named = by_key.get(column_key(request.sheet or request.role))
        merges = not title.lower().endswith(".ods")  # the library has none for that format
        sheets = {name: _rows(workbook, name, merges) for name in ([named] if named else workbook.sheet_names)}
    fitting = [name for name, rows in sheets.items() if request.header_row(rows)[0][0]] or list(sheets)[:1]
    if len(fitting) > 1:
        raise NeedsSetting(
            f"{title} has several sheets that could be the {request.role}: {', '.join(fitting)}.",
            "sheet",
            f"Name one as sheet under [reading.{request.role}] in study.toml.",
        )
    rows = sheets[fitting[0]] or [[]]
    for row, column in _percentages(content, fitting[0]):
        rows[row][column] = f"{100 * rows[row][column]:.10g}%"
    position = request.header_row(rows)[1]
    header, body = [cell_text(cell) or "" for cell in rows[position]], rows[position + 1 :]

    def column_at(place: int) -> Any:
        return as_text(row[place].value if isinstance(row[place], CellError) else row[place] for row in body)

    return Sheet.of(title, header, column_at, np.arange(position + 2, len(rows) + 1), request)


@contextmanager
def _opened(content: bytes) -> Iterator[CalamineWorkbook]:
    try:
        yield CalamineWorkbook.from_filelike(io.BytesIO(content))
    except CalamineError as error:
        raise ValueError(error) from None


def _rows(workbook: CalamineWorkbook, name: str, merges: bool) -> list[list[Any]]:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=merges)
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows


def _percentages(content: bytes, name: str) -> list[tuple[int, int]]:
    """The numbers that are shown as percentages. Only a far slower library tells, so few workbooks go through it."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return []
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/styles.xml" not in archive.namelist() or not _PERCENT_STYLE.search(archive.read("xl/styles.xml")):
            return []
    sheet = load_workbook(io.BytesIO(content), read_only=True, data_only=True)[name]
    sheet.reset_dimensions()  # some programs write wrong ones
    numbers = (cell for row in sheet.iter_rows() for cell in row if type(cell.value) in (int, float))
    return [(cell.row - 1, cell.column - 1) for cell in numbers if re.search(r"[0#?] ?%", cell.number_format)]
