"""Writing results to files."""

import csv
import io
import os
import secrets
import shutil
from os import PathLike
from pathlib import Path

import pandas as pd

from diaries.errors import Refusal

_FORMULA_START = r"^(?:\s*[=+\-@]|[\t\r])"


def write_text(path: str | PathLike[str], text: str, study: Path | None = None) -> None:
    """Never over a study file. If it fails, a file that was there stays as it was."""
    target = Path(path)
    try:
        if _is_side_file(target) or (target.is_file() and _is_database(target, study)):
            raise Refusal(f"{target} is a study or another database, and is never overwritten. Choose another name.")
        if target.exists() and not target.is_file():  # a pipe or a device, such as /dev/stdout
            target.write_text(text, encoding="utf-8", newline="")
        else:
            _replace(target.resolve(), text.encode())
    except OSError as error:
        raise Refusal(f"Cannot write {target}: {error.strerror}.") from None


def _replace(target: Path, content: bytes) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise Refusal(f"Cannot write {target}: it is read-only.")
    partial = target.with_name(f".partial-{secrets.token_hex(4)}")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _is_side_file(target: Path) -> bool:
    """SQLite would take it for its own, and delete it."""
    database, _, ending = target.name.rpartition("-")
    return ending in ("wal", "shm", "journal") and (target.parent / database).is_file()


def _is_database(target: Path, study: Path | None) -> bool:
    # The study itself is not opened: closing a file drops this process's SQLite locks on it.
    if study and target.samefile(study):
        return True
    with target.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def as_csv(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    columns = []
    for _, cells in table.items():
        texts = cells.astype("str").fillna("")
        risky = texts.str.contains(_FORMULA_START) & (cells.dtype.kind not in "iuf")
        columns.append(texts.where(~risky, "'" + texts).tolist())
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows([list(table.columns), *zip(*columns, strict=True)])
    return out.getvalue()
