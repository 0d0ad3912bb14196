"""Patients of reference: other patients' days that look most like a given one."""

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Numbers
from diaries.measures import Measure
from diaries.terms import Terms
from rules.language.matcher import Matcher
from rules.language.nodes import Name

NOTES_SHARE = 0.25


class References:
    def __init__(self, cohort: Cohort, matcher: Matcher) -> None:
        self._cohort = cohort
        diary = [column for column in cohort.days.catalogue.features if column.source == "diary"]
        self._bands = [_bands(c, _numbers(c, matcher)) for c in diary if c.ordered]
        self._reported = sum((bands > 0 for bands in self._bands), np.zeros(len(cohort.days), np.int16))
        self._notes = [Terms(matcher.values(Name(c.name))) for c in diary if c.kind == "text"]

    def nearest(self, row: int, most: int) -> tuple[Integers, Numbers]:
        """The rows, one for each patient, and their similarity from 0 to 1."""
        patient = self._cohort.days.patient
        shared = np.zeros(len(patient))
        for bands in self._bands:
            if bands[row]:
                # The same band counts whole, and the next one half.
                shared += (bands > 0) * (2 - np.abs(bands - bands[row])).clip(0) / 2
        similarity = shared / (self._reported + self._reported[row] - shared).clip(1)
        if cosines := [cosine for notes in self._notes if (cosine := notes.similarity(row)).any()]:
            share = NOTES_SHARE if self._reported[row] else 1
            similarity = (1 - share) * similarity + share * np.mean(cosines, axis=0)
        similarity *= self._cohort.known & self._cohort.days.entry & (patient != patient[row])
        best = np.zeros(len(self._cohort.days.patient_ids))
        np.maximum.at(best, patient, similarity)
        rows = np.flatnonzero((similarity == best[patient]) & (similarity > 0))
        rows = rows[np.unique(patient[rows], return_index=True)[1]]
        rows = rows[np.argsort(-similarity[rows], kind="stable")[:most]]
        return rows, similarity[rows]


def _numbers(column: Measure, matcher: Matcher) -> Numbers:
    """Words in order count by their grades."""
    return matcher.bounds(Name(column.name)).high if column.levels else matcher.values(Name(column.name))


def _bands(column: Measure, values: Numbers) -> Integers:
    """0 for nothing to report, else the grade or the clinical band from 1 up; thirds where there are neither."""
    if column.levels:
        return np.nan_to_num(values).astype(np.int8)
    zero_is_nothing = column.role in ("symptom", "drug") or column.yes_no
    rows = np.flatnonzero(values > 0 if zero_is_nothing else ~np.isnan(values))
    bands = np.zeros(len(values), np.int8)
    if len(rows):
        edges = [lowest for _, lowest in column.bands] or np.quantile(values[rows], [1 / 3, 2 / 3])
        bands[rows] = 1 + np.digitize(values[rows], edges)
    return bands
