"""The same figures for groups of patients, so that a set which serves some of them badly cannot hide it.

Patients are grouped by each of their own columns, and by how often they report.
"""

from collections.abc import Iterator
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Numbers
from diaries.measures import Measure, column_key
from rules.language import nodes as n
from rules.language.matcher import Matcher
from rules.scoring.assessment import Assessment, Counts
from rules.scoring.intervals import Estimate, measured

REPORTING = "how often they report"
FEWEST_PATIENTS = 5  # the figures of a smaller group would describe individuals
_FEWEST_VISITS = 3  # for a group's share to count towards a gap
_MOST_GROUPS, _MOST_GROUPINGS = 8, 12
_NOT_REPORTED = "not reported"
# These describe the patient even where they stand in the diary, or in a plain table.
_OF_THE_PATIENT = ("sex", "gender", "male", "female", "age", "birth_year", "tumor", "tumour", "primary_tumor")


class Subgroup(TypedDict):
    by: str
    group: str
    patients: int
    gap: float | None  # between this grouping's best and worst share of visits warned ahead
    figures: dict[str, Estimate]


def subgroups(assessment: Assessment, matcher: Matcher) -> list[Subgroup]:
    """The grouping with the largest gap comes first."""
    patients = assessment.cohort.patients
    groupings = []
    for by, labels in _labelled(matcher):
        labels = labels.reindex(patients).fillna(_NOT_REPORTED)
        sizes = labels.value_counts().head(_MOST_GROUPS)
        groups = {label: patients[labels == label] for label in sorted(sizes.index[sizes >= FEWEST_PATIENTS])}
        if len(groups) > 1:
            groupings.append((by, groups, _gap(assessment, list(groups.values()))))
    groupings.sort(key=lambda grouping: 1 if grouping[2] is None else -grouping[2])
    return [
        Subgroup(by=by, group=label, patients=len(members), gap=gap, figures=measured(assessment, patients=members))
        for by, groups, gap in groupings[:_MOST_GROUPINGS]
        for label, members in groups.items()
    ]


def _gap(assessment: Assessment, groups: list[Integers]) -> float | None:
    totals = (Counts(*assessment.by_patient[members].sum(axis=0)) for members in groups)
    ahead = assessment.cohort.horizon > 0
    shares = [(c.warned_ahead if ahead else c.warned) / c.visits for c in totals if c.visits >= _FEWEST_VISITS]
    return float(max(shares) - min(shares)) if len(shares) > 1 else None


def _labelled(matcher: Matcher) -> Iterator[tuple[str, pd.Series]]:
    """For each grouping, a label by patient number."""
    days = matcher.days
    if days.dated:
        yield REPORTING, _reporting(days)
    patients, first_row = np.unique(days.patient, return_index=True)
    for measure in filter(_describes_patient, days.catalogue):
        by, values = measure.words, matcher.values(n.Name(measure.name))[first_row]
        if column_key(measure.name) == "birth_year" and measure.kind == "number" and days.dated:
            by, values = "age", matcher.values(n.CalendarYear())[first_row] - values
        yield by, _labels(values, measure).set_axis(patients)


def _describes_patient(measure: Measure) -> bool:
    own = measure.source == "patients" or column_key(measure.name) in _OF_THE_PATIENT
    return own and measure.kind in ("number", "category")


def _reporting(days: Days) -> pd.Series:
    entries = pd.Series(days.day[days.entry], days.patient[days.entry])
    usual_gap = entries.groupby(level=0).diff().groupby(level=0).median()
    labels = pd.cut(usual_gap, [0, 1.5, 4.5, np.inf], labels=["daily", "every few days", "weekly or less"])
    return labels.astype("str").reindex(range(len(days.patient_ids))).fillna("once or never")


def _labels(values: Any, measure: Measure) -> pd.Series:
    if isinstance(values, pd.Categorical):
        return pd.Series(values).astype("str")
    reported = ~np.isnan(values)
    if measure.yes_no:
        labels = np.where(values == 1, "yes", "no")
    elif measure.levels:
        labels = np.array(measure.levels)[np.nan_to_num(values).astype(int)]
    elif len(np.unique(values[reported])) > _MOST_GROUPS:
        labels = _thirds(values)
    else:
        labels = np.array([f"{value:g}" for value in values], str)
    return pd.Series(labels, dtype="str").where(reported)


def _thirds(values: Numbers) -> Any:
    low, high = (float(f"{edge:.3g}") for edge in np.nanquantile(values, [1 / 3, 2 / 3], method="lower"))
    labels = np.array([f"{low:g} or less", f"above {low:g}, to {high:g}", f"over {high:g}"])
    return labels[np.digitize(values, [low, high], right=True)]
