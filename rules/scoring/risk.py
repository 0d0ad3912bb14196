"""A day's risk under a set of rules, and how well risks discriminate, fit and serve decisions."""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypedDict

import numpy as np
from scipy.special import expit, logit

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, Numbers
from rules.language.matcher import Matcher
from rules.language.nodes import Condition, Score
from rules.scoring import intervals
from rules.scoring.intervals import Estimate, ratio, resampled, typical
from rules.scoring.scorer import Scorer
from rules.scoring.totals import risk_by_total

_RESAMPLES = 400
_CALIBRATION_EDGES = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7])
estimate = partial(intervals.estimate, resamples=_RESAMPLES)


class Cut(TypedDict):
    """Alerting from one level of risk upwards."""

    fallout: float
    recall: Estimate
    precision: Estimate


class RiskBand(TypedDict):
    predicted: float
    days: int
    observed: Estimate


class Decision(TypedDict):
    """A point of the decision curve."""

    threshold: float
    net_benefit: Estimate
    net_benefit_of_all: float  # of alerting on every day
    avoided_per_100: Estimate


class Curves(TypedDict):
    curve: list[Cut]
    calibration: list[RiskBand]
    decisions: list[Decision]


class Judged(Curves):
    figures: dict[str, Estimate]


def smoothed(positives: Any, days: Any) -> Any:
    """Never 0 or 1, however few the days."""
    return (positives + 0.5) / (days + 1)


def training_risk(rules: Sequence[Condition], training: Scorer, matcher: Matcher) -> Numbers:
    """For each of the matcher's days: the best training precision among the rules that fire, else the rest's."""
    quiet = training.together(rules)
    risk = np.zeros(len(matcher.days))
    for rule in rules:
        risk = np.maximum(risk, matcher.fires(rule) * _precision(rule, training, matcher))
    return np.where(risk > 0, risk, smoothed(quiet.fn, quiet.fn + quiet.tn))


def _precision(rule: Condition, training: Scorer, matcher: Matcher) -> Any:
    """A score has one for each total."""
    if isinstance(rule, Score) and (totals := risk_by_total(rule, training.matcher, training.cohort)):
        return np.interp(matcher.values(rule.total), [each.total for each in totals], [each.risk for each in totals])
    figures = training.figures(rule)
    return smoothed(figures.tp, figures.tp + figures.fp)


def optimism(risk: Numbers, positive: Mask) -> float:
    """By how many log-odds training precision overstated what was seen on these held-out days."""
    return float(logit(smoothed(risk.sum(), len(risk))) - logit(smoothed(positive.sum(), len(risk))))


def calibrated(risk: Numbers, alerted: Mask, shift: Any) -> Numbers:
    return np.where(alerted, expit(logit(risk) - shift), risk)


def rounded(risk: Numbers) -> Numbers:
    """To two significant digits, so that resampling has few levels to count."""
    risk = risk.clip(1e-4, 0.99)
    scale = 10 ** (1 - np.floor(np.log10(risk)))
    return np.round(risk * scale) / scale


def judged(risk: Numbers, cohort: Cohort, thresholds: Sequence[float]) -> Judged:
    """Discrimination, calibration and decision curves of `rounded` risks."""
    rows = cohort.known
    levels, level = np.unique(risk[rows], return_inverse=True)
    patient = np.searchsorted(cohort.patients, cohort.days.patient[rows])
    cells = (patient * len(levels) + level) * 2 + cohort.positive[rows]
    by_patient = np.bincount(cells, minlength=len(cohort.patients) * len(levels) * 2).reshape(len(cohort.patients), -1)
    counts = resampled(by_patient, _extremes(by_patient), _RESAMPLES).reshape(-1, len(levels), 2)
    negative, positive = counts[..., 0], counts[..., 1]
    # From the highest level down, each column alerts on one more level.
    tp, fp = (np.pad(np.cumsum(each[:, ::-1], axis=1), ((0, 0), (1, 0))) for each in (positive, negative))
    days = tp[:, -1] + fp[:, -1]
    recall, fallout, precision = ratio(tp, tp[:, -1:]), ratio(fp, fp[:, -1:]), ratio(tp, tp + fp)
    slope, intercept = _recalibration(logit(levels), positive, positive + negative)
    figures = {
        "auc": np.trapezoid(recall, fallout),
        "average_precision": (np.diff(recall) * np.nan_to_num(precision[:, 1:])).sum(axis=1),
        "brier": (positive @ (1 - levels) ** 2 + negative @ levels**2) / days,
        "calibration_slope": slope,
        "calibration_intercept": intercept,
    }
    curve = [
        Cut(fallout=float(fallout[0, at]), recall=estimate(recall[:, at]), precision=estimate(precision[:, at]))
        for at in range(len(levels) + 1)
    ]
    alerting = len(levels) - np.searchsorted(levels, thresholds)
    decisions = [
        _decision(t, tp[:, at], fp[:, at], tp[:, -1], fp[:, -1]) for t, at in zip(thresholds, alerting, strict=True)
    ]
    return {
        "figures": {name: estimate(draws) for name, draws in figures.items()},
        "curve": curve,
        "calibration": _calibration(levels, positive, positive + negative),
        "decisions": decisions,
    }


def _extremes(by_patient: Integers) -> list[Numbers]:
    """Two imagined patients, whose positive days have the lowest and the highest risk."""
    lowest, highest = np.zeros((2, by_patient.shape[1]))
    lowest[1] = highest[-1] = typical(by_patient[:, 1::2].sum(axis=1))
    return [lowest, highest]


def _decision(threshold: float, tp: Numbers, fp: Numbers, positives: Numbers, negatives: Numbers) -> Decision:
    odds, days = threshold / (1 - threshold), positives + negatives
    benefit, of_all = (tp - odds * fp) / days, (positives - odds * negatives) / days
    return {
        "threshold": float(threshold),
        "net_benefit": estimate(benefit),
        "net_benefit_of_all": float(of_all[0]),
        "avoided_per_100": estimate(100 * (benefit - of_all) / odds),
    }


def _calibration(levels: Numbers, positive: Numbers, days: Numbers) -> list[RiskBand]:
    group = np.digitize(levels, _CALIBRATION_EDGES)
    return [
        {
            "predicted": float(np.average(levels[inside], weights=days[0, inside])),
            "days": int(days[0, inside].sum()),
            "observed": estimate(ratio(positive[:, inside].sum(axis=1), days[:, inside].sum(axis=1))),
        }
        for inside in (group == number for number in np.unique(group))
    ]


def _recalibration(x: Numbers, positive: Numbers, days: Numbers) -> tuple[Numbers, Numbers]:
    """Logistic fits of the outcome on the log-odds, by Newton's method for all resamples at once.

    The slope comes from a free fit, and the intercept from one with the slope held at 1.
    """
    offset, a, b = np.zeros((3, len(days), 1))
    b += 1
    for _ in range(30):
        p = expit(offset + x)
        offset += ratio((positive - days * p).sum(1), (days * p * (1 - p)).sum(1)).clip(-1, 1)[:, None]
        p = expit(a + b * x)
        error, weight = positive - days * p, days * p * (1 - p)
        g0, g1, h00, h01, h11 = error.sum(1), error @ x, weight.sum(1), weight @ x, weight @ x**2
        step = ratio(np.array([h11 * g0 - h01 * g1, h00 * g1 - h01 * g0]), h00 * h11 - h01**2)
        with np.errstate(invalid="ignore"):
            step = step / np.abs(step).max(axis=0).clip(1)
        a, b = a + step[0][:, None], b + step[1][:, None]
    settled = (np.abs(step).max(axis=0) < 1e-4) & (np.count_nonzero(days, axis=1) > 1)
    return np.where(settled, b[:, 0], np.nan), np.where(np.abs(offset[:, 0]) < 20, offset[:, 0], np.nan)
