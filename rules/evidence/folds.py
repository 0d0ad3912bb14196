"""Splits that keep each patient whole."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask
from diaries.errors import Refusal

SPLITS = ("patients", "time", "rows")
EARLY_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Fold:
    training: Cohort
    held_out: Mask  # rows of the whole cohort


def deal(positives: Integers, folds: int, seed: int) -> Integers:
    """A fold for each patient, dealt back and forth from the one with most positive days."""
    order = np.lexsort((np.random.default_rng(seed).random(len(positives)), -positives))
    turn, place = np.divmod(np.arange(len(order)), folds)
    fold = np.empty(len(order), int)
    fold[order] = np.where(turn % 2, folds - 1 - place, place)
    return fold


def patient_folds(cohort: Cohort, folds: int, seed: int) -> Integers:
    """For each of the cohort's patient ids. There are fewer folds if fewer patients have a positive day."""
    positives = np.bincount(cohort.days.patient[cohort.positive], minlength=len(cohort.days.patient_ids))
    if (having := np.count_nonzero(positives)) < 2 or not cohort.negative.any():
        raise Refusal("Cross-validation needs negative days, and at least two patients with a positive day.")
    fold = np.full(len(positives), -1)
    fold[cohort.patients] = deal(positives[cohort.patients], min(folds, int(having)), seed)
    return fold


def split(cohort: Cohort, by: str, folds: int, seed: int) -> Iterator[Fold]:
    if by == "patients":
        fold = patient_folds(cohort, folds, seed)
        for number in range(fold.max() + 1):
            yield Fold(cohort.of_patients(np.flatnonzero(fold != number)), fold[cohort.days.patient] == number)
    elif by == "rows":
        fold = deal(cohort.positive.astype(int), folds, seed)
        yield from (Fold(replace(cohort, scored=fold != number), fold == number) for number in range(folds))
    elif by == "time" and cohort.days.dated:
        day = cohort.days.day
        cut = np.quantile(day, EARLY_SHARE, method="lower")
        # A training day's label must not depend on a visit after the cut.
        yield Fold(replace(cohort, scored=day <= cut - cohort.horizon), day > cut)
    else:
        raise Refusal(f"Split by {', '.join(SPLITS)}. A split by time needs dates.")
