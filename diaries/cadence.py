"""How often patients really report, so that a look-back reaches their previous answer."""

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Mask, Numbers, is_reported
from diaries.memo import kept_with_first

LOOK_BACKS = (3, 10, 21, 45)  # days: each reaches the last daily, weekly, fortnightly or monthly answer, if late
_MOST_PATIENTS = 0.85  # of those who report a measure, so that a few irregular ones do not stretch its look-back


@kept_with_first
def usual_gaps(days: Days, name: str | None = None) -> Numbers:
    """For each of the patient ids, the median days between reports of the measure, or else between entries.

    NaN for a patient with fewer than two.
    """
    return _median_gaps(days, days.entry if name is None else is_reported(days.values(name)))


@kept_with_first
def look_back(days: Days, name: str | None = None) -> int:
    """The shortest of `LOOK_BACKS` that reaches most patients' previous report of the measure, or previous entry.

    A symptom that is only entered when it is there is asked for at each entry, so it follows the entries.
    """
    if name is not None and days.catalogue[name].source == "diary" and days.catalogue[name].role != "other":
        lowest = days.lowest(name) if days.catalogue[name].ordered else np.zeros(1)
        name = name if (lowest == 0).any() else None
    gaps = usual_gaps(days, name)
    if np.isnan(gaps).all():
        return LOOK_BACKS[0]
    gap = np.nanquantile(gaps, _MOST_PATIENTS, method="higher")
    return next((length for length in LOOK_BACKS if 1.4 * gap <= length), LOOK_BACKS[-1])


def _median_gaps(days: Days, reported: Mask) -> Numbers:
    patient: Integers = days.patient[reported]
    same = patient[1:] == patient[:-1]
    medians = pd.Series(np.diff(days.day[reported])[same]).groupby(patient[1:][same]).median()
    gaps = np.full(len(days.patient_ids), np.nan)
    gaps[medians.index] = medians
    return gaps
