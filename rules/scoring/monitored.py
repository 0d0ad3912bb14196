"""The calendar days on which patients are under monitoring, whether or not they wrote an entry.

A clinic's workload is alerts over these days. Dividing by entries would make a weekly patient look seven times
as demanding as they are.
"""

from dataclasses import dataclass

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, day_keys
from diaries.memo import kept_with_first


@dataclass(frozen=True, eq=False)
class Monitored:
    """One item for each patient and calendar day, sorted like `Days`."""

    patient: Integers
    day: Integers

    def __len__(self) -> int:
        return len(self.day)

    @staticmethod
    @kept_with_first
    def of(cohort: Cohort, waits_for_silent: bool) -> Monitored:
        """From a patient's first row to the end of their follow-up, less the days in hospital.

        Without such an end, monitoring stops with the last row. But a service that looks for silence goes on
        waiting for the patient, so then it lasts as long as the data.
        """
        days = cohort.days
        if not days.dated or not len(days):
            return Monitored(days.patient, days.day)
        patients, first_row, rows = np.unique(days.patient, return_index=True, return_counts=True)
        first, last = days.day[first_row], days.day[first_row + rows - 1]
        given = cohort.followup_end[patients]
        unstated = last.max() if waits_for_silent else last
        end = np.where(np.isnan(given), unstated, given).clip(last, last.max()).astype(int)
        lengths = end - first + 1
        patient = np.repeat(patients, lengths)
        day = np.arange(len(patient)) + np.repeat(first - (lengths.cumsum() - lengths), lengths)
        at_home = ~_in_hospital(cohort, day_keys(patient, day))
        return Monitored(patient[at_home], day[at_home])

    def silent(self, cohort: Cohort, silent_days: int) -> Mask:
        """Where a daily run would find no entry, and no day in hospital, in the `silent_days` up to that day."""
        days, visits, keys = cohort.days, cohort.visits, day_keys(self.patient, self.day)
        stays, discharged = _stays(cohort)
        heard_of = np.union1d(days.keys[days.entry | ~days.at_home], day_keys(visits.patient[stays], discharged - 1))
        silent = np.searchsorted(heard_of, keys, "right") == np.searchsorted(heard_of, keys - silent_days, "right")
        return silent & ~(self.day > cohort.followup_end[self.patient])


def _stays(cohort: Cohort) -> tuple[Mask, Integers]:
    """The visits with a whole day in hospital, and the day on which each of those ended."""
    visits = cohort.visits
    discharge = visits.day if visits.discharge is None else visits.discharge
    stays = discharge > visits.day + 1
    return stays, discharge[stays].astype(int)


def _in_hospital(cohort: Cohort, keys: Integers) -> Mask:
    """Between admission and discharge, with or without a row. Both of those days are partly spent at home."""
    days, visits = cohort.days, cohort.visits
    stays, discharged = _stays(cohort)
    ends = np.sort(day_keys(visits.patient[stays], discharged))
    inside = np.searchsorted(visits.keys[stays], keys) > np.searchsorted(ends, keys, "right")
    return inside | np.isin(keys, days.keys[~days.at_home])
