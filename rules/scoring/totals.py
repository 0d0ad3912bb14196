"""A score's risk at each total."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
lazy from scipy.optimize import isotonic_regression

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, Numbers
from rules.language.matcher import Matcher
from rules.language.nodes import Score


@dataclass(frozen=True)
class Total:
    total: int
    days: int
    positive_days: int
    risk: float  # that a day with this total is positive


def risk_by_total(score: Score, matcher: Matcher, cohort: Cohort) -> list[Total]:
    """For each total that occurs on the cohort's scored days, from the lowest."""
    rows = cohort.known & matcher.chances(score)
    place, totals = pd.factorize(matcher.values(score.total)[rows].astype(int), sort=True)  # np.unique would sort all
    days, positives = np.bincount(place), np.bincount(place, cohort.positive[rows]).astype(int)
    risks = rising_risks(place, cohort.positive[rows], len(totals))
    return list(map(Total, totals.tolist(), days.tolist(), positives.tolist(), risks.tolist(), strict=True))


def rising_risks(level: Integers, positive: Mask, levels: int) -> Numbers:
    """The share of positives at each level, with neighbours pooled wherever it would fall. It is never 0 or 1."""
    if not len(level):
        return np.zeros(levels)
    days, positives = np.bincount(level, minlength=levels), np.bincount(level, positive, levels)
    pools = isotonic_regression(positives / days.clip(1), weights=days + 1e-9).blocks
    pooled_days, pooled_positives = np.add.reduceat(days, pools[:-1]), np.add.reduceat(positives, pools[:-1])
    # Half a day of each kind moves a small pool towards an even chance, which must not undo the order.
    risks = (pooled_positives + 0.5) / (pooled_days + 1)
    risks = isotonic_regression(risks, weights=pooled_days + 1).x
    return np.repeat(risks, np.diff(pools))
