"""The report's comparison model: its held-out risks, and which columns it leans on."""

from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from diaries.cohort import Cohort
from diaries.days import Integers, Numbers
from rules.evidence.comparison import TERMS
from rules.evidence.features import Features
from rules.evidence.models import QUICK, chance, fitted, untuned
from rules.evidence.samples import halves
from rules.learning.feedback import Feedback
from rules.scoring.intervals import Estimate, estimate, resampled


class Importance(TypedDict):
    column: str
    importance: Estimate


@threadpool_limits.wrap(1, "openmp")  # on so few rows, threads only wait for each other
def boosted(cohort: Cohort, fold: Integers, bars: Feedback, most: int = 10) -> tuple[Numbers, list[Importance]]:
    """Importance is the rise in held-out log loss per 1,000 days when a column's values are shuffled."""
    columns, random = cohort.days.catalogue.features, np.random.default_rng(0)
    risk = np.zeros(len(fold))
    harm = np.zeros((len(cohort.days.patient_ids), len(columns)))
    for held_out in (fold == number for number in range(fold.max() + 1)):
        features = Features.of(cohort.days, columns, cohort.known & ~held_out, TERMS, bars=bars)
        data = halves(features, cohort, held_out, np.zeros(len(fold)), 1, 2 * QUICK.rows)
        training, test = data.training, data.test
        model = fitted(untuned(QUICK)["boosting"][0], replace(training, weight=np.ones(len(training.y))))
        # Trained on a sample of each class, so the odds go back by how much each row stands for.
        shift = float(np.log(training.weight[training.y].mean() / training.weight[~training.y].mean()))

        def risks(x: Numbers, model: Any = model, shift: float = shift) -> Numbers:
            return expit(logit(chance(model, x).clip(1e-6, 1 - 1e-6)) + shift)

        risk[held_out & cohort.known] = plain = risks(test.x)
        for place, column in enumerate(columns):
            own = [feature for feature, origin in enumerate(data.origin) if origin is column]
            shuffled = test.x[:, own][random.permutation(len(test.x))]
            if len(moved := np.flatnonzero((shuffled != test.x[:, own]).any(axis=1))):
                x = test.x[moved]
                x[:, own] = shuffled[moved]
                rise = _loss(risks(x), test.y[moved]) - _loss(plain[moved], test.y[moved])
                np.add.at(harm[:, place], test.patient[moved], rise)
    top = np.argsort(-harm.sum(axis=0), kind="stable")[:most]
    days = np.bincount(cohort.days.patient[cohort.known], minlength=len(harm))
    totals = resampled(np.column_stack([harm[:, top].round(3), days])[cohort.patients])
    rises = 1000 * totals[:, :-1] / totals[:, -1:]
    return risk, [{"column": columns[c].title, "importance": estimate(rises[:, at])} for at, c in enumerate(top)]


def _loss(risk: Numbers, y: np.ndarray) -> Numbers:
    return -np.log(np.where(y, risk, 1 - risk))
