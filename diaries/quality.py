"""How complete and how believable a cohort's data is."""

from typing import TypedDict

import numpy as np

from diaries.cadence import usual_gaps
from diaries.cohort import Cohort
from diaries.days import Numbers, is_reported, iso_date
from diaries.measures import Kind, Measure
from diaries.readings import is_missing_code

_FAR_OUT = 3  # times the span of the middle 98% of a column's values
_SCHEDULES = np.array([1, 7, 14, 28])  # days between entries


class Summary(TypedDict):
    patients: int
    days: int  # with a diary entry or a side table's value
    visits: int
    positive_days: int
    unknown_days: int  # in hospital, or too near the end of follow-up
    visits_without_entry: int
    first_day: str | None
    last_day: str | None


class ColumnQuality(TypedDict):
    column: str
    type: Kind
    reported: float  # the share of days with a value
    implausible: int  # readings
    examples: list[float]
    read_as_unreported: bool  # the implausible ones are outside a stated range, and so reach no rule
    excluded: str


def summary(cohort: Cohort) -> Summary:
    days = cohort.days
    first, stop = cohort.visit_rows
    span = (iso_date(days.day.min()), iso_date(days.day.max())) if days.dated and len(days) else (None, None)
    return Summary(
        patients=len(cohort.patients),
        days=len(days),
        visits=len(cohort.visits),
        positive_days=int(cohort.positive.sum()),
        unknown_days=int((~cohort.known).sum()),
        visits_without_entry=int((first == stop).sum()),
        first_day=span[0],
        last_day=span[1],
    )


def adherence(cohort: Cohort) -> Numbers:
    """For each patient with an entry: the share of the expected entries, from the first to the end of follow-up.

    One is expected each day, or each week, fortnight or month of a patient who usually reports so.
    """
    days = cohort.days
    day = days.day[days.entry]
    patients, first, entries = np.unique(days.patient[days.entry], return_index=True, return_counts=True)
    end = np.fmax(day[first + entries - 1], cohort.followup_end[patients])
    gaps = np.nan_to_num(usual_gaps(days)[patients], nan=1)
    schedule = _SCHEDULES[np.abs(gaps[:, None] - _SCHEDULES).argmin(axis=1)]
    schedule[entries < 4] = 1  # too few to show a schedule
    return np.minimum(entries / ((end - day[first]) // schedule + 1), 1)


def column_quality(cohort: Cohort) -> list[ColumnQuality]:
    days, found = cohort.days, []
    for measure in days.catalogue:
        if not measure.formula:
            reported = days.any_reading(measure.name, is_reported)
            odd = _implausible(measure, days.given(measure.name).value) if measure.kind == "number" else np.empty(0)
            found.append(
                ColumnQuality(
                    column=measure.name,
                    type=measure.kind,
                    reported=float(reported.mean()) if len(reported) else 0.0,
                    implausible=len(odd),
                    examples=np.unique(odd)[:3].tolist(),
                    read_as_unreported=measure.plausible is not None,
                    excluded=measure.excluded,
                )
            )
    return found


def _implausible(measure: Measure, values: Numbers) -> Numbers:
    """Outside the measure's range, or else far from all other values."""
    values = values[~is_missing_code(values, measure)]
    if measure.plausible:
        low, high = measure.plausible
    elif len(values) >= 100:
        low, high = np.quantile(values, [0.01, 0.99])
        margin = _FAR_OUT * (high - low) or np.inf
        low, high = low - margin, high + margin
    else:
        return values[:0]
    return values[(values < low) | (values > high)]
