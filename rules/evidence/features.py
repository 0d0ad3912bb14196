"""A cohort as the flat table of numbers that models other than rules need."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diaries.days import Days, Mask
from diaries.measures import Measure
from diaries.terms import Terms
from rules.language.matcher import Matcher
from rules.language.nodes import Name
from rules.learning.feedback import NO_FEEDBACK, Feedback

MOST_CATEGORIES = 30


@dataclass(frozen=True, eq=False)
class Features:
    """Which terms, categories and weights there are is decided by the training rows alone."""

    frame: pd.DataFrame  # NaN where a number is unreported
    origin: dict[str, Measure]  # the column behind each feature

    @classmethod
    def of(
        cls,
        days: Days,
        columns: Iterable[Measure],
        training: Mask,
        terms: int,
        banded: bool = False,
        bars: Feedback = NO_FEEDBACK,
    ) -> Features:
        """`terms` is the number of TF-IDF features for each text. `banded` puts each band's rank for a value."""
        matcher, bars = Matcher(days), bars.reaching(days.catalogue)
        features: dict[str, np.ndarray] = {}
        origin: dict[str, Measure] = {}
        for column in (column for column in columns if not bars.bars_column(column.name)):
            values = matcher.values(Name(column.name))
            if column.kind == "text":
                made = {
                    f"{column.name}: {term}": weights
                    for term, weights in Terms(values, training).table(terms)
                    if not bars.bars_term(term)
                }
            elif column.levels:
                made = {column.name: days.highest(column.name)}
            elif column.kind == "category":
                common = pd.Series(values[training]).value_counts().head(MOST_CATEGORIES)
                made = {f"{column.name} = {choice}": values == choice for choice in common.index[common > 0]}
            elif banded and column.bands:
                rank = np.digitize(values, [lowest for _, lowest in column.bands])
                made = {column.name: np.where(np.isnan(values), np.nan, rank)}
            else:
                made = {column.name: values}
            features |= made
            origin |= dict.fromkeys(made, column)
        return cls(pd.DataFrame(features, index=range(len(days)), dtype=float, copy=False), origin)
