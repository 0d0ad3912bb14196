"""Patient-days with what happened next."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Mask, Numbers, day_keys
from diaries.measures import Catalogue


@dataclass(frozen=True, eq=False)
class Visits:
    """Unplanned visits, at most one per patient and day, sorted like `Days`."""

    patient: Integers
    day: Integers
    details: pd.DataFrame  # the file's other columns, as text, one row per visit
    discharge: Numbers | None = None  # the day on which each stay ended, or NaN; None if no visit has one

    def __len__(self) -> int:
        return len(self.day)

    @property
    def keys(self) -> Integers:
        return day_keys(self.patient, self.day)

    def take(self, kept: Mask) -> "Visits":
        discharge = None if self.discharge is None else self.discharge[kept]
        return Visits(self.patient[kept], self.day[kept], self.details[kept].reset_index(drop=True), discharge)


@dataclass(frozen=True, eq=False)
class Cohort:
    """In a plain table, each positive row is a visit of its own and the horizon is 0."""

    days: Days
    visits: Visits
    horizon: int
    followup_end: Numbers  # a day number for each of `days.patient_ids`; NaN where not given
    critical: tuple[int, ...] = ()  # keys of days that experts called critical though nobody came
    scored: Mask | None = None  # if given, other rows only serve as history

    @cached_property
    def event(self) -> Integers:
        """Each row's next visit within the horizon, or -1. Critical days are numbered after the visits."""
        keys = self.days.keys
        visit_keys = np.append(self.visits.keys, np.iinfo(np.int64).max >> 1)
        upcoming = np.searchsorted(visit_keys, keys)
        event = np.where(visit_keys[upcoming] - keys <= self.horizon, upcoming, -1)
        if self.critical:
            critical = np.isin(keys, self.critical) & (event < 0)
            event[critical] = len(self.visits) + np.arange(critical.sum())
        return event

    @cached_property
    def known(self) -> Mask:
        """Rows that are scored: not in hospital, and not if the horizon passes follow-up's end with no visit."""
        unobserved = (self.days.day + self.horizon > self.followup_end[self.days.patient]) & (self.event < 0)
        known = ~unobserved & self.days.at_home
        return known if self.scored is None else known & self.scored

    @cached_property
    def positive(self) -> Mask:
        return self.known & (self.event >= 0)

    @cached_property
    def negative(self) -> Mask:
        return self.known & (self.event < 0)

    @cached_property
    def visit_rows(self) -> tuple[Integers, Integers]:
        """For each visit, the first row of its window and the row after its last."""
        keys, visit_keys = self.days.keys, self.visits.keys
        return np.searchsorted(keys, visit_keys - self.horizon), np.searchsorted(keys, visit_keys, "right")

    @cached_property
    def patients(self) -> Integers:
        """The numbers of the patients who have an entry or a visit."""
        present = np.zeros(len(self.days.patient_ids), bool)
        present[self.days.patient] = present[self.visits.patient] = True
        return np.flatnonzero(present)

    def of_patients(self, patients: Integers) -> Self:
        chosen = np.zeros(len(self.days.patient_ids), bool)
        chosen[patients] = True
        rows = np.flatnonzero(chosen[self.days.patient])
        scored = None if self.scored is None else self.scored[rows]
        visits = self.visits.take(chosen[self.visits.patient])
        return replace(self, days=self.days.take(rows), visits=visits, scored=scored)

    def described_by(self, catalogue: Catalogue) -> Self:
        return replace(self, days=self.days.described_by(catalogue))


def table_cohort(days: Days, positive: Mask) -> Cohort:
    visits = Visits(days.patient[positive], days.day[positive], pd.DataFrame(index=range(positive.sum())))
    return Cohort(days, visits, 0, np.full(len(days.patient_ids), np.nan))
