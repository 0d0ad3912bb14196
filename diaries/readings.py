"""One measure's values, each with the row that it belongs to, and what a day makes of several."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from diaries.measures import Combine, Measure, answer_key

Mask = NDArray[np.bool_]
Numbers = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

JUST_BEYOND = 2e-9  # more than the tolerance with which computed values are compared
USUAL_CODES = (
    -1,
    -7,
    -8,
    -9,
    *(sign * int(d * n) for sign in (1, -1) for d in "789" for n in range(2, 7)),
    99.9,
    999.9,
)


@dataclass(frozen=True, eq=False)
class Readings:
    """A row may have any number of them. None is unreported."""

    row: Integers
    value: Any  # float64 for numbers and dates (as day numbers); a `pd.Categorical` for categories and text

    @classmethod
    def of(cls, by_row: Any) -> Self:
        """From one value, or none, for each row."""
        rows = np.flatnonzero(is_reported(by_row))
        return cls(rows, by_row[rows])

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def several(self) -> bool:
        """Whether some row has more than one."""
        if (self.row[1:] > self.row[:-1]).all():
            return False
        seen = np.zeros(self.row.max() + 1, bool)
        seen[self.row] = True
        return int(np.count_nonzero(seen)) < len(self)

    def take(self, kept: Mask) -> Self:
        return self if kept.all() else type(self)(self.row[kept], self.value[kept])

    def moved(self, new_row: Integers) -> Self:
        """`new_row` has a place for each old row, or -1 to drop its readings."""
        rows = new_row[self.row]
        return type(self)(rows, self.value).take(rows >= 0)

    def reduced(self, how: Combine, rows: int) -> Numbers:
        """One number for each row, and NaN where it has no reading."""
        result = np.full(rows, np.nan)
        result[self.row] = self.value
        if not self.several:
            return result
        if how in ("highest", "lowest"):
            (np.maximum if how == "highest" else np.minimum).at(result, self.row, self.value)
        else:
            totals = np.bincount(self.row, self.value, rows)[self.row]
            result[self.row] = totals / np.bincount(self.row)[self.row] if how == "mean" else totals
        return result

    def last_answer(self, rows: int) -> pd.Categorical:
        """Each row's answer that stands last among the categories: of words in order, the worst."""
        codes = np.full(rows, -1, self.value.codes.dtype)
        np.maximum.at(codes, self.row, self.value.codes)
        return pd.Categorical.from_codes(codes, dtype=self.value.dtype, validate=False)

    def joined_texts(self, rows: int) -> pd.Categorical:
        """Each row's different texts, a line each."""
        last = self.last_answer(rows)
        shared = np.isin(self.row, self.row[last.codes[self.row] != self.value.codes])
        if not shared.any():
            return last
        notes = pd.DataFrame({"row": self.row[shared], "text": pd.Series(self.value[shared]).astype("str")})
        notes = notes.drop_duplicates()
        joined = (notes["text"] + "\n").groupby(notes["row"]).sum().str[:-1]
        by_row = pd.Series(last).astype("str")
        by_row[joined.index] = joined
        return pd.Categorical(by_row)


def is_reported(values: Any) -> Mask:
    return np.asarray(pd.notna(values))


def is_missing_code(values: Any, measure: Measure) -> Mask:
    """Which values the site has declared to mean that there is none."""
    if not measure.missing:
        return np.zeros(len(values), bool)
    if isinstance(values, pd.Categorical):
        codes = missing_words(measure)
        return np.array([*(answer_key(text) in codes for text in values.categories.tolist()), False])[values.codes]
    return np.isin(values, pd.to_numeric(list(measure.missing), errors="coerce"))


def missing_words(measure: Measure) -> set[str]:
    return {answer_key(code if isinstance(code, str) else f"{code:g}") for code in measure.missing}


def is_implausible(values: Numbers, measure: Measure) -> Mask:
    if not measure.plausible:
        return np.zeros(len(values), bool)
    return (values < measure.plausible[0]) | (values > measure.plausible[1])


def graded(answers: pd.Categorical, measure: Measure) -> pd.Categorical:
    """The answers with the measure's levels for their categories, and unreported where they are none of them."""
    grades, dtype = _scale(measure.levels)
    codes = np.array([*(grades.get(answer_key(text), -1) for text in answers.categories.tolist()), -1], np.int8)
    return pd.Categorical.from_codes(codes[answers.codes], dtype=dtype, validate=False)


@lru_cache(maxsize=1024)
def _scale(levels: tuple[str, ...]) -> tuple[dict[str, int], pd.CategoricalDtype]:
    grades = {answer_key(level): grade for grade, level in enumerate(levels)}
    return grades, pd.CategoricalDtype(pd.Index(levels, dtype="str"), ordered=True)


def looks_like_code(values: Numbers) -> Mask:
    """Such as -99 and 999, which forms use for no value."""
    return np.isin(values, USUAL_CODES)


def beyond(limit: Any, side: Any) -> Any:
    """A result such as <0.2 (side -1) or >40 (side 1), as a number just past its limit."""
    return limit + side * JUST_BEYOND


def side_of_limit(values: Any) -> Any:
    """-1 or 1 where a number was made by `beyond`, and otherwise 0."""
    limit = np.round(values, 6)
    return np.where(values == beyond(limit, np.sign(values - limit)), np.sign(values - limit), 0)


def shown(value: float) -> str:
    """A reading as it was entered."""
    side = int(side_of_limit(value))
    return f"{'<' if side < 0 else '>'}{round(value, 6):.10g}" if side else f"{value:.10g}"
