"""One fold as the arrays that scikit-learn's models take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, Numbers
from diaries.measures import Measure
from rules.evidence.features import Features
from rules.language.matcher import Matcher
from rules.language.nodes import Condition

UNDECIDED = 0.5


@dataclass(frozen=True, eq=False)
class Sample:
    x: Numbers
    y: Mask
    weight: Numbers
    patient: Integers
    verdict: Numbers  # the rules': 1 for risk, 0 for no risk, or UNDECIDED

    def take(self, rows: Mask | Integers) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in self.__dataclass_fields__})


@dataclass(frozen=True, eq=False)
class Halves:
    training: Sample
    test: Sample
    origin: list[Measure]  # the column behind each feature


def verdicts(matcher: Matcher, risk: Sequence[Condition], no_risk: Sequence[Condition]) -> Numbers:
    """Where both kinds fire, the risk wins."""
    verdict = np.full(len(matcher.days), UNDECIDED)
    for value, rules in ((0, no_risk), (1, risk)):
        for rule in rules:
            verdict[matcher.fires(rule)] = value
    return verdict


def halves(features: Features, cohort: Cohort, held_out: Mask, verdict: Numbers, miss: float, most: int) -> Halves:
    """At most `most` training rows of each class stand for the rest. A positive row weighs `miss` negative ones.

    Medians and the scale from 0 to 1 come from the training rows.
    """
    random, weight = np.random.default_rng(0), np.zeros(len(held_out))
    for of_class, price in ((cohort.positive, miss), (cohort.negative, 1)):
        rows = np.flatnonzero(of_class & ~held_out)
        weight[random.permutation(rows)[:most]] = price * max(1, len(rows) / most)
    training, test = np.flatnonzero(weight), np.flatnonzero(held_out & cohort.known)
    frame = features.frame.iloc[np.append(training, test)]
    frame = frame.loc[:, frame.iloc[: len(training)].notna().any()]
    seen = frame.iloc[: len(training)]
    origin = [features.origin[name] for name in frame]
    # An unreported symptom or drug gets a value of its own below the scale: it is neither 0 nor typical.
    one_way = np.array([column.role in ("symptom", "drug") for column in origin], bool)
    x = frame.to_numpy()
    x = np.where(np.isnan(x), np.where(one_way, -0.2 * seen.abs().max().clip(lower=1), seen.median()), x)
    low, high = x[: len(training)].min(axis=0), x[: len(training)].max(axis=0)
    x = (x - low) / np.where(high > low, high - low, 1)
    if not origin:
        x = np.zeros((len(x), 1))

    def sample(rows: Integers, values: Numbers) -> Sample:
        weights = weight[rows] / weight[training].mean()
        return Sample(values, cohort.positive[rows], weights, cohort.days.patient[rows], verdict[rows])

    return Halves(sample(training, x[: len(training)]), sample(test, x[len(training) :]), origin)
