"""Figures over folds, with Nadeau and Bengio's correction for training sets that overlap."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np
from scipy.stats import t as student

from diaries.days import Numbers
from rules.evidence.samples import Sample
from rules.scoring.intervals import Estimate, rates, ratio

FoldFigures = dict[str, float]


class Method(TypedDict):
    name: str
    against: str | None  # the method that it is tested against; None for that one itself
    figures: dict[str, Estimate]
    p_values: dict[str, float | None]  # for each figure that both have


def fold_figures(predicted: Numbers, test: Sample, miss: float) -> FoldFigures:
    """Rates leave withheld predictions out. For the cost, a withheld prediction is no alert."""
    y, alerts, quiet = test.y, predicted == 1, predicted == 0
    tp, fp, fn, tn = (float(cell.sum()) for cell in (alerts & y, alerts & ~y, quiet & y, quiet & ~y))
    rules_right = (test.verdict == y) & (alerts | quiet)
    figures = rates(tp, fp, fn, tn) | {
        "cost_share": ratio(miss * (y.sum() - tp) + fp, miss * y.sum()),
        "accuracy": ratio(tp + tn, tp + fp + fn + tn),
        "adherence": ratio((rules_right & (predicted == y)).sum(), rules_right.sum()),
        "withheld": np.isnan(predicted).mean(),
    }
    return {name: float(value) for name, value in figures.items()}


def corrected(values: Numbers, folds: int) -> tuple[Estimate, float | None]:
    """The mean with its 95% interval, and the two-sided p-value of its being 0."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return Estimate(value=float(values[0]) if len(values) else None, low=None, high=None), None
    mean = float(values.mean())
    error = float(np.sqrt((1 / len(values) + 1 / (folds - 1)) * values.var(ddof=1)))
    margin = float(student.ppf(0.975, len(values) - 1)) * error
    p_value = float(2 * student.sf(abs(mean) / error, len(values) - 1)) if error else float(mean == 0)
    return Estimate(value=mean, low=mean - margin, high=mean + margin), p_value


def row(results: Sequence[Mapping[str, FoldFigures]], name: str, against: str | None, folds: int) -> Method:
    """One method's figures over the folds, each tested against another method's on the same folds."""

    def column(method: str, figure: str) -> Numbers:
        return np.array([result[method][figure] for result in results])

    figures = results[0][name]
    shared = [figure for figure in figures if against and figure in results[0][against]]
    return {
        "name": name,
        "against": against,
        "figures": {figure: corrected(column(name, figure), folds)[0] for figure in figures},
        "p_values": {f: corrected(column(name, f) - column(str(against), f), folds)[1] for f in shared},
    }
