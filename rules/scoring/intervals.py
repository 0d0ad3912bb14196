"""Figures with intervals from resampling whole patients."""

from collections.abc import Callable, Mapping
from typing import Any, TypedDict

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, Numbers
from rules.scoring.figures import Costs, lead_days

RESAMPLES = 1000


class Estimate(TypedDict):
    """None where it is undefined, such as the precision of no alerts."""

    value: float | None
    low: float | None
    high: float | None


def resampled(by_patient: Numbers | Integers, resamples: int = RESAMPLES) -> Numbers:
    """Column totals: first of the patients as they are, then of each resample."""
    if not len(by_patient):
        return np.zeros((resamples + 1, by_patient.shape[1]))
    # Patients with equal tallies are drawn as one, since in a plain table every row is a patient.
    distinct, counts = np.unique(by_patient, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(by_patient), counts / len(by_patient), resamples)
    return np.vstack([counts, drawn]).astype(float) @ distinct


def estimate(draws: Numbers) -> Estimate:
    """From a value followed by its resamples: the central 95%."""
    finite = draws[1:][np.isfinite(draws[1:])]
    if not np.isfinite(draws[0]) or not len(finite):
        return Estimate(value=None, low=None, high=None)
    low, high = np.quantile(finite, [0.025, 0.975], method="nearest").tolist()
    return Estimate(value=float(draws[0]), low=low, high=high)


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


def tally(cohort: Cohort, patients: Integers) -> Callable[[Mask], Numbers]:
    """Counts, for each of these patients, the rows of a mask."""
    size = len(cohort.days.patient_ids)
    return lambda rows: np.bincount(cohort.days.patient[rows], minlength=size)[patients].astype(float)


def measured(
    alerted: Mask, cohort: Cohort, costs: Costs, rivals: Mapping[str, Mask] = {}, patients: Integers | None = None
) -> dict[str, Estimate]:
    """Each rival's cost is given too, and ours as a share of it, on the same resamples."""
    patients = cohort.patients if patients is None else patients
    count, positive, negative = tally(cohort, patients), cohort.positive, cohort.negative
    lead, size = lead_days(alerted, cohort), len(cohort.days.patient_ids)
    columns = [
        count(alerted & positive),
        count(alerted & negative),
        count(~alerted & positive),
        count(~alerted & negative),
    ]
    for of_visit in (np.ones(len(lead)), lead >= 0, lead >= 1, lead.clip(0)):
        columns.append(np.bincount(cohort.visits.patient, of_visit, size)[patients].astype(float))
    columns += [costs.of(count(~rival & positive), count(rival & negative)) for rival in rivals.values()]
    tp, fp, fn, tn, visits, caught, ahead, lead_total, *theirs = resampled(np.column_stack(columns)).T
    cost, never = costs.of(fn, fp), costs.of(tp + fn, 0)
    draws = {
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
        "cost": cost,
        "cost_never": never,
        "cost_share": ratio(cost, never),
    }
    for name, their_cost in zip(rivals, theirs, strict=True):
        draws |= {f"cost_{name}": their_cost, f"cost_share_of_{name}": ratio(cost, their_cost)}
    draws |= rates(tp, fp, fn, tn) | {
        "visits": visits,
        "visits_caught": ratio(caught, visits),
        "visits_caught_ahead": ratio(ahead, visits),
        "lead_days": ratio(lead_total, caught),
        "alerts_per_100_days": ratio(100 * (tp + fp), tp + fp + fn + tn),
        "alerts_per_true_alert": ratio(tp + fp, tp),
    }
    if not cohort.days.dated:
        draws |= dict.fromkeys(("visits_caught_ahead", "lead_days"), np.full(len(tp), np.nan))
    return {name: estimate(values) for name, values in draws.items()}
