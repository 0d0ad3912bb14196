"""Whatever holds a table becomes a `Sheet`. Each format has a module of its own."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diaries.errors import Refusal
from diaries.reading.delimited import read_delimited
from diaries.reading.frames import STATISTICAL, read_frame, read_objects, read_statistical
from diaries.reading.sheet import Request, Sheet
lazy from diaries.reading.workbook import read_workbook, worksheets

LARGEST_FILE = 2_000_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


@dataclass(frozen=True)
class Upload:
    """A file that is already in memory."""

    name: str
    content: bytes


type Source = str | PathLike[str] | Upload | pd.DataFrame | Sequence[Mapping[str, Any]]


def open_sheet(source: Source, request: Request) -> Sheet:
    """The source's rows, without empty ones."""
    if isinstance(source, pd.DataFrame):
        sheet = read_frame(f"The {request.role} table", source, request)
    elif isinstance(source, str | PathLike | Upload):
        sheet = _from_file(source if isinstance(source, Upload) else loaded(Path(source)), request)
    else:
        sheet = read_objects(f"The {request.role}", source, request)
    filled = np.zeros(len(sheet), bool)
    for cells in sheet.columns.values():
        filled |= cells.filled
    return sheet.take(filled)


def file_name(source: Source) -> str:
    """Empty for a table that is no file."""
    if isinstance(source, Upload):
        return source.name
    return Path(source).name if isinstance(source, str | PathLike) else ""


def sheet_names(source: Source) -> list[str]:
    """Empty for anything but a workbook that can be opened."""
    if Path(file_name(source)).suffix.lower() not in WORKBOOKS:
        return []
    try:
        return worksheets((source if isinstance(source, Upload) else loaded(Path(str(source)))).content)
    except ValueError:
        return []


def loaded(path: Path, largest: int = LARGEST_FILE) -> Upload:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            content = None if path.stat().st_size > largest else file.read(largest + 1)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}.") from None
    if content is None or len(content) > largest:
        size = f"{largest // 10**9} GB" if largest >= 10**9 else f"{largest // 10**6} MB"
        raise Refusal(f"{path.name} is larger than {size}, which is the limit.")
    return Upload(path.name, content)


def _from_file(file: Upload, request: Request) -> Sheet:
    suffix = Path(file.name).suffix.lower()
    if not file.content or file.content.isspace():
        raise Refusal(f"{file.name} is empty.")
    try:
        if suffix in WORKBOOKS:
            return read_workbook(file.name, file.content, request)
        if suffix in STATISTICAL:
            return read_statistical(file.name, file.content, suffix, request)
        if suffix in (".parquet", ".pq"):
            return read_frame(file.name, pd.read_parquet(io.BytesIO(file.content)), request)
        if suffix == ".json":
            return read_objects(file.name, json.loads(file.content), request)
        return read_delimited(file.name, file.content, request)
    except Refusal:
        raise
    except (ValueError, LookupError, OSError, RecursionError, csv.Error, pa.ArrowException) as error:
        raise Refusal(f"{file.name} is damaged or not the kind of file that its name says: {error}") from None
