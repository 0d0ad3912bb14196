"""Figures with 95% intervals, from reweighting whole patients at random (the Bayesian bootstrap).

Resampling cannot show what was never seen: if 5 of 5 visits were caught, every resample catches all. So the draws
are repeated with one imagined patient added, once for each extreme (all visits missed; all warned of early; all on
the day), and the interval spans them. With one visit a patient this is exactly the Clopper-Pearson interval. The
imagined patient matters less the more real ones there are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace
from functools import lru_cache
from typing import Any, TypedDict

import numpy as np

from diaries.days import Integers, Numbers
from rules.scoring.assessment import Assessment, Counts

RESAMPLES = 1000
_DAY_COUNTS = ("tp", "fp", "fn", "tn")


class Estimate(TypedDict):
    """None where it is undefined, such as the precision of no alerts."""

    value: float | None
    low: float | None
    high: float | None


def resampled(by_patient: Numbers | Integers, imagined: Sequence[Any] = (), resamples: int = RESAMPLES) -> Numbers:
    """Column totals: first of the patients as they are, then `resamples` draws with each imagined patient."""
    imagined = imagined or [np.zeros(by_patient.shape[1])]
    if not len(by_patient):
        return np.zeros((1 + len(imagined) * resamples, by_patient.shape[1]))
    return _resampled(by_patient.astype(float).tobytes(), tuple(map(tuple, imagined)), resamples)


@lru_cache(maxsize=32)  # a page shows the same intervals again after every click
def _resampled(tallies: bytes, imagined: tuple[tuple[float, ...], ...], resamples: int) -> Numbers:
    by_patient = np.frombuffer(tallies).reshape(-1, len(imagined[0]))
    # Patients with equal tallies are drawn as one, since in a plain table every row is a patient.
    distinct, counts = np.unique(by_patient, axis=0, return_counts=True)
    random = np.random.default_rng(0)
    weights, extra = random.gamma(counts, size=(resamples, len(counts))), random.gamma(1, size=(resamples, 1))
    real, scale = weights @ distinct, len(by_patient) / (weights.sum(axis=1, keepdims=True) + extra)
    totals = np.vstack([by_patient.sum(axis=0), *(scale * (real + extra * np.array(each)) for each in imagined)])
    totals.flags.writeable = False
    return totals


def estimate(draws: Numbers, resamples: int = RESAMPLES) -> Estimate:
    """From a figure computed on each row that `resampled` gives."""
    finite = [part[np.isfinite(part)] for part in draws[1:].reshape(-1, resamples)]
    ends = [np.quantile(part, [0.025, 0.975], method="nearest") for part in finite if len(part)]
    if not np.isfinite(draws[0]) or not ends:
        return Estimate(value=None, low=None, high=None)
    value = float(draws[0])
    return Estimate(value=value, low=min(value, float(np.min(ends))), high=max(value, float(np.max(ends))))


def ratio(top: Any, bottom: Any) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(top, bottom)


def rates(tp: Any, fp: Any, fn: Any, tn: Any) -> dict[str, Any]:
    sensitivity, specificity = ratio(tp, tp + fn), ratio(tn, tn + fp)
    return {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "precision": ratio(tp, tp + fp),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "mcc": ratio(tp * tn - fp * fn, np.sqrt(1.0 * (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
    }


def measured(
    assessment: Assessment, rivals: Mapping[str, Assessment] = {}, patients: Integers | None = None
) -> dict[str, Estimate]:
    """Each rival's cost is given too, and ours as a share of it, on the same draws."""
    ours, *theirs = drawn_together([assessment, *rivals.values()], patients)
    costs = assessment.costs
    draws = clinical_figures(ours) | {name: getattr(ours, name) for name in _DAY_COUNTS}
    draws |= {"cost": ours.cost(costs), "cost_never": ours.cost_never(costs)}
    draws["cost_share"] = ratio(draws["cost"], draws["cost_never"])
    for name, rival in zip(rivals, theirs, strict=True):
        draws[f"cost_{name}"] = rival.cost(costs)
        draws[f"cost_share_of_{name}"] = ratio(draws["cost"], rival.cost(costs))
    draws |= rates(ours.tp + ours.muted, ours.fp, ours.fn, ours.tn)
    # A muted day counts as caught, but it is no alert.
    draws |= {"precision": ratio(ours.tp, ours.tp + ours.fp), "alerts_per_true_alert": ratio(ours.alerts, ours.tp)}
    found = {name: estimate(values) for name, values in draws.items()}
    found |= {name: _whole(found[name]) for name in ("visits", *_DAY_COUNTS)}
    if not assessment.cohort.days.dated:
        found |= dict.fromkeys(("visits_caught_ahead", "lead_days"), Estimate(value=None, low=None, high=None))
    return found


def clinical_figures(counts: Counts) -> dict[str, Any]:
    return {
        "visits": counts.visits,
        "visits_caught_ahead": ratio(counts.warned_ahead, counts.visits),
        "visits_caught": ratio(counts.warned, counts.visits),
        "lead_days": ratio(counts.lead_days, counts.warned),
        "alerts_per_100_days": ratio(100 * counts.alerts, counts.patient_days),
    }


def drawn_together(assessments: Sequence[Assessment], patients: Integers | None = None) -> list[Counts]:
    """Each one's counts on the same draws. An imagined patient who is worst for the first is best for the rest."""
    cohort = assessments[0].cohort
    tallies = [each.by_patient[cohort.patients if patients is None else patients] for each in assessments]
    (worst, best, late), *others = (_extremes(Counts(*each.T), cohort.horizon) for each in tallies)
    imagined = [
        np.concatenate([worst, *(their_best for _, their_best, _ in others)]),
        np.concatenate([best, *(their_worst for their_worst, _, _ in others)]),
        np.concatenate([late, *(their_best for _, their_best, _ in others)]),
    ]
    totals = resampled(np.hstack(tallies), imagined)
    return [Counts(*part.T) for part in np.hsplit(totals, len(assessments))]


def saving(ours: Assessment, otherwise: Assessment) -> Estimate:
    """How much less one set of alerts costs than another."""
    first, second = drawn_together([ours, otherwise])
    return estimate(second.cost(ours.costs) - first.cost(ours.costs))


def typical(by_patient: Numbers | Integers) -> float:
    """How many of them a patient has, as one of the things counted sees it; at least 1."""
    return max(1.0, float(by_patient @ by_patient / max(1, by_patient.sum())))


def _extremes(real: Counts, horizon: int) -> list[Numbers]:
    """Three imagined patients of typical size: for whom all goes wrong, all goes right, and warnings come late."""
    visits, days, patients = typical(real.visits), typical(real.positive_days), max(1, len(real.visits))
    quiet_days, false_alarms = (real.fp + real.tn).sum() / patients, typical(real.fp)
    best = Counts(
        visits=visits,
        visits_without_entry=0,
        warned=visits,
        warned_ahead=visits,
        lead_days=visits * horizon,
        patient_days=real.patient_days.sum() / patients,
        alerts=0,
        tp=days,
        muted=0,
        fn=0,
        fp=0,
        tn=quiet_days,
    )
    late = replace(best, warned_ahead=0, lead_days=0)
    worst = replace(
        late,
        warned=0,
        tp=0,
        fn=days,
        fp=false_alarms,
        tn=max(0, quiet_days - false_alarms),
        alerts=real.alerts.max(initial=1),
    )
    return [np.array(astuple(each), float) for each in (worst, best, late)]


def _whole(count: Estimate) -> Estimate:
    if count["low"] is None or count["high"] is None:
        return count
    return Estimate(value=count["value"], low=round(count["low"]), high=round(count["high"]))
