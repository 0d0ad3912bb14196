"""How complete and how believable a cohort's data is."""

from typing import Any

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Numbers, is_reported, iso_date
from diaries.measures import Measure

_FAR_OUT = 3  # times the span of the middle 98% of a column's values


def summary(cohort: Cohort) -> dict[str, Any]:
    days = cohort.days
    first, stop = cohort.visit_rows
    span = (iso_date(days.day.min()), iso_date(days.day.max())) if days.dated and len(days) else (None, None)
    return {
        "patients": len(cohort.patients),
        "days": len(days),
        "visits": len(cohort.visits),
        "positive_days": int(cohort.positive.sum()),
        "unknown_days": int((~cohort.known).sum()),
        "visits_without_entry": int((first == stop).sum()),
        "first_day": span[0],
        "last_day": span[1],
    }


def adherence(cohort: Cohort) -> Numbers:
    """For each patient with an entry: the share of days with one, from the first to the end of follow-up."""
    days = cohort.days
    patients, first, entries = np.unique(days.patient, return_index=True, return_counts=True)
    end = np.fmax(days.day[first + entries - 1], cohort.followup_end[patients])
    return entries / (end - days.day[first] + 1)


def column_quality(cohort: Cohort) -> list[dict[str, Any]]:
    found = []
    for column in cohort.days.catalogue:
        if not column.formula:
            values = cohort.days.values(column.name)
            reported = is_reported(values)
            odd = _implausible(column, values[reported]) if column.kind == "number" else np.empty(0)
            found.append(
                {
                    "column": column.name,
                    "type": column.kind,
                    "reported": float(reported.mean()) if len(reported) else 0.0,
                    "implausible": len(odd),
                    "examples": np.unique(odd)[:3].tolist(),
                    "read_as_unreported": column.plausible is not None,
                    "excluded": column.excluded,
                }
            )
    return found


def _implausible(column: Measure, values: Numbers) -> Numbers:
    """Outside the experts' range, the conventional scale, or far from all other values."""
    if column.plausible:
        low, high = column.plausible
    elif column.role in ("symptom", "wellbeing"):
        low, high = 0, 100
    elif len(values) >= 100:
        low, high = np.quantile(values, [0.01, 0.99])
        margin = _FAR_OUT * (high - low) or np.inf
        low, high = low - margin, high + margin
    else:
        return values[:0]
    return values[(values < low) | (values > high)]
