"""The same figures for parts of a cohort, and for parts of a rule set."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from diaries.days import Mask
from diaries.measures import column_key
from rules.language import nodes as n
from rules.scoring.figures import Costs
from rules.scoring.intervals import Estimate, estimate, measured, resampled, tally
from rules.scoring.scorer import Scorer

_GROUPING = {
    "sex": ("sex", "gender", "male", "female"),
    "age": ("age", "birth_year"),
    "tumour": ("primary_tumor", "primary_tumour", "tumor", "tumour"),
}
_MOST_GROUPS = 8
_FEWEST_PATIENTS = 5  # the figures of a smaller group would describe individuals


def subgroups(alerted: Mask, scorer: Scorer, costs: Costs) -> Iterator[dict[str, Any]]:
    """By sex, age and tumour, as each patient's first entry has them."""
    cohort = scorer.cohort
    patients, first_row = np.unique(cohort.days.patient, return_index=True)
    for by, names in _GROUPING.items():
        catalogue = cohort.days.catalogue
        if column := next((catalogue[name] for name in names if name in catalogue), None):
            values = scorer.matcher.values(n.Name(column.name))[first_row]
            if column_key(column.name) == "birth_year" and cohort.days.dated:
                values = scorer.matcher.values(n.CalendarYear())[first_row] - values
            labels = _thirds(values) if by == "age" and column.kind == "number" else _named(values, column.words)
            labels = labels.fillna("not reported")
            sizes = labels.value_counts().head(_MOST_GROUPS)
            for label in sorted(sizes.index[sizes >= _FEWEST_PATIENTS]):
                members = patients[labels == label]
                figures = measured(alerted, cohort, costs, patients=members)
                yield {"by": by, "group": label, "patients": len(members), "figures": figures}


def saving(alerted: Mask, otherwise: Mask, scorer: Scorer, costs: Costs) -> Estimate:
    """How much less one set of alerts costs than another."""
    cohort = scorer.cohort
    count = tally(cohort, cohort.patients)
    cost = [costs.of(count(~each & cohort.positive), count(each & cohort.negative)) for each in (alerted, otherwise)]
    return estimate(resampled((cost[1] - cost[0])[:, None])[:, 0])


def _thirds(ages: np.ndarray) -> pd.Series:
    if np.isnan(ages).all():
        return pd.Series(np.nan, range(len(ages)), "str")
    low, high = np.nanquantile(ages, [1 / 3, 2 / 3]).round()
    labels = np.array([f"{low:g} or younger", f"above {low:g}, to {high:g}", f"over {high:g}"])
    return pd.Series(labels[np.digitize(ages, [low, high], right=True)], dtype="str").where(~np.isnan(ages))


def _named(values: Any, words: str) -> pd.Series:
    if isinstance(values, pd.Categorical):
        return pd.Series(values).astype("str")
    return pd.Series([f"{words} = {value:g}" for value in values], dtype="str").where(~np.isnan(values))
