"""Tables that already have types: DataFrames, lists of objects, and the files of SPSS, Stata and SAS."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diaries.errors import Refusal
from diaries.facts import Facts
from diaries.measures import column_key
from diaries.reading.sheet import Request, Sheet, as_text

STATISTICAL = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".dta": "read_dta",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read_frame(title: str, frame: pd.DataFrame, request: Request) -> Sheet:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    header = list(map(str, frame.columns))
    sheet = Sheet.of(title, header, lambda place: _cells(frame.iloc[:, place]), np.arange(1, len(frame) + 1), request)
    orders = {name: _levels(dtype) for name, dtype in zip(header, frame.dtypes, strict=True)}
    return replace(sheet, facts={name: Facts(levels=levels) for name, levels in orders.items() if levels})


def read_objects(title: str, objects: Any, request: Request) -> Sheet:
    if not isinstance(objects, Sequence) or not all(isinstance(each, Mapping | None) for each in objects):
        raise Refusal(f"{title} must be a list of objects, one for each row.")
    objects = [{_plain(name): cell for name, cell in (each or {}).items()} for each in objects]
    names = list(dict.fromkeys([*each for each in objects])) or ["patient_id", "date"]

    def column(place: int) -> pa.Array:
        return as_text(each.get(names[place]) for each in objects)

    return replace(Sheet.of(title, list(map(str, names)), column, np.arange(1, len(objects) + 1), request), sparse=True)


def read_statistical(title: str, content: bytes, suffix: str, request: Request) -> Sheet:
    """Answers become their labels, where each has one. A variable's label becomes its measure's."""
    try:
        import pyreadstat
    except ImportError:
        raise Refusal(
            f'Reading {title} needs an extra. In the project\'s folder, run: pip install ".[stats]"'
        ) from None
    try:
        frame, about = getattr(pyreadstat, STATISTICAL[suffix])(io.BytesIO(content), encoding=request.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from None
    for name, labels in about.variable_value_labels.items():
        # A scale from 0 to 10 with only its ends labelled stays a number.
        if frame[name].dropna().isin(labels).all() and not _ends_only(labels):
            answers = list(dict.fromkeys(labels[code] for code in sorted(labels)))
            ordinal = about.variable_measure.get(name) == "ordinal"
            frame[name] = pd.Categorical(frame[name].map(labels), answers, ordered=ordinal)
    sheet = read_frame(title, frame, request)
    facts = {
        name: sheet.facts.get(name, Facts()).model_copy(update={"label": label or ""})
        for name, label in about.column_names_to_labels.items()
    }
    return replace(sheet, facts=facts)


def _plain(name: Any) -> Any:
    """Objects may each spell the names of their patient and date in their own way."""
    return column_key(name) if isinstance(name, str) and column_key(name) in ("patient_id", "date") else name


def _ends_only(labels: Mapping[Any, str]) -> bool:
    return len(labels) == 2 and all(isinstance(code, int | float) for code in labels) and np.ptp(list(labels)) > 2


def _cells(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, pd.SparseDtype):
        series = series.sparse.to_dense()
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    if series.dtype == object or series.dtype.kind in "Omc":
        return pa.array(series) if isinstance(series.dtype, pd.StringDtype) else as_text(series.astype(object))
    return pa.array(series, from_pandas=True)


def _levels(dtype: Any) -> list[str]:
    """Of ordered categories that are not plain numbers, such as those of `pd.cut`."""
    ordered = isinstance(dtype, pd.CategoricalDtype) and dtype.ordered and dtype.categories.dtype.kind == "O"
    return list(map(str, dtype.categories)) if ordered and 2 <= len(dtype.categories) <= 100 else []
