"""A DataFrame as the learner's table, whatever its columns' types."""

from functools import cache
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diaries.days import Days, Numbers
from diaries.measures import Catalogue, Measure, column_key
from diaries.reading.numbers import NO, YES, read_numbers
from diaries.reading.sheet import Cells, Sheet, some
from diaries.scales import is_severity, usual_scale
from diaries.words import is_prose

_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}
_NUMBERS = ("boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty")
_MOSTLY = 0.8  # of a column's texts: if so many are numbers, the rest are slips


def catalogue_of(frame: pd.DataFrame) -> Catalogue:
    measures: dict[str, Measure] = {}
    for place, (label, dtype) in enumerate(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)):
        name = str(label) or "unnamed"
        while column_key(name) in measures:
            name += "_"
        if dtype.kind in "biuf":
            measures[column_key(name)] = Measure.named(name, "number", yes_no=dtype.kind == "b")
        else:
            measures[column_key(name)] = _measure(name, _dense(frame.iloc[:, place]).dropna())
    return Catalogue(measures.values())


def days_of(frame: pd.DataFrame, catalogue: Catalogue) -> Days:
    """Each row is a patient of its own."""
    places = {measure.name: place for place, measure in enumerate(catalogue)}
    floats = _columns(frame) if set(frame.dtypes) <= _FLOATS else None

    @cache
    def load(name: str) -> Any:
        kind, place = catalogue[name].kind, places[name]
        if floats is not None and kind == "number":
            return _finite(floats[place])
        cells = _dense(frame.iloc[:, place])
        if kind == "number":
            return _numbers(cells, catalogue[name])
        return np.where(cells.isna(), np.nan, 0.0) if kind == "date" else pd.Categorical(_words(cells))

    rows = np.arange(len(frame))
    return Days(rows.astype(object), rows, np.zeros_like(rows), catalogue, load, dated=False)


def _columns(floats: pd.DataFrame) -> list[Numbers]:
    """Each in one piece. A table that is stored by rows is turned over at once, which is twice as quick."""
    if floats.iloc[:, 0].to_numpy().flags.contiguous:
        return [column.to_numpy(float) for _, column in floats.items()]
    return list(np.asfortranarray(floats.to_numpy(float)).T)


def _measure(name: str, cells: pd.Series) -> Measure:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        values = cells.dtype.categories
        inferred = pd.api.types.infer_dtype(values)
        # Such as pd.cut makes. Which end is worse is left to the data.
        if cells.dtype.ordered and inferred in ("interval", "string") and len(values) > 1:
            return Measure.named(name, "category", levels=tuple(_words(pd.Series(values))))
        if not cells.dtype.ordered and inferred in _NUMBERS:
            return Measure.named(name, "category")
    else:
        inferred = pd.api.types.infer_dtype(cells)
    if inferred in _NUMBERS:
        return Measure.named(name, "number")
    if inferred.startswith(("date", "timedelta", "period")):
        return Measure.named(name, "date")
    if not isinstance(cells.dtype, pd.CategoricalDtype) and (measure := _as_numbers(name, cells)):
        return measure
    if levels := usual_scale(_words(cells).value_counts().loc[lambda counts: counts > 0].to_dict()):
        return Measure.named(name, "category", levels=levels, worse="higher" if is_severity(levels) else None)
    return Measure.named(name, "text" if is_prose(name, list(map(str, cells.unique()))) else "category")


def _as_numbers(name: str, cells: pd.Series) -> Measure | None:
    """Where texts are mostly numbers. The others become its missing-value codes."""
    written, numbers = _written(cells)
    numeric = ~np.isnan(numbers) & ~written.matching(YES) & ~written.matching(NO)
    if numeric.any() and written.counts[numeric].sum() >= _MOSTLY * written.counts.sum():
        return Measure.named(name, "number", missing=tuple(compress(written.texts, np.isnan(numbers))))
    return None


def _numbers(cells: pd.Series, measure: Measure) -> Numbers:
    """A cell that was no number at the fit is unreported. A new one is refused, since it may be an alarming value."""
    if cells.dtype.kind in "biuf" or pd.api.types.infer_dtype(cells) in _NUMBERS:
        return _finite(cells.to_numpy(float, na_value=np.nan))
    written, numbers = _written(cells)
    if strays := [text for text in compress(written.texts, np.isnan(numbers)) if text not in measure.missing]:
        raise ValueError(f"{measure.name} holds numbers, but also {some(strays)}.")
    return written.spread(numbers, np.nan)


def _written(cells: pd.Series) -> tuple[Cells, Numbers]:
    """Its distinct texts, and each as a file's cell would be read: NaN if it is no number."""
    written = Cells.of(pa.array(_words(cells), pa.string()))
    return written, read_numbers(written, Sheet("", {}, np.arange(len(cells))))


def _dense(cells: pd.Series) -> pd.Series:
    return cells.sparse.to_dense() if isinstance(cells.dtype, pd.SparseDtype) else cells


def _words(cells: pd.Series) -> pd.Series:
    return cells.astype(object).astype("str")


def _finite(numbers: Numbers) -> Numbers:
    return np.where(np.isinf(numbers), np.nan, numbers) if np.isinf(numbers).any() else numbers
