"""Patient-days with what happened next."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Mask, Numbers, day_keys
from diaries.measures import Catalogue
from diaries.record import NO_TIME, Record, Visit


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

    def take(self, kept: Mask) -> Visits:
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

    @classmethod
    def of(cls, record: Record, horizon: int) -> Self:
        """What was written on a visit's day, but after its time, is left out: it is no warning."""
        events = distinct_events(visit for visit in record.visits if not visit.planned)
        patient, day = record.numbers_of(events).astype(np.int32), np.array([visit.day for visit in events], np.int32)
        discharge = np.array([visit.discharge for visit in events], float)
        details = pd.DataFrame([visit.details for visit in events], range(len(events)), dtype="str").fillna("")
        visits = Visits(patient, day, details, None if np.isnan(discharge).all() else discharge)
        minute = np.array([visit.minute for visit in events], int)
        if (timed := minute != NO_TIME).any():
            moments, visit_keys = record.moments, visits.keys[timed]
            keys = day_keys(moments.patient, moments.day)
            nearest = np.searchsorted(visit_keys, keys).clip(max=len(visit_keys) - 1)
            record = record.of_moments((visit_keys[nearest] != keys) | (moments.minute <= minute[timed][nearest]))
        stays = [*events, *(visit for visit in record.visits if visit.planned)]
        return cls(replace(record, visits=stays).days(), visits, horizon, record.followup_end)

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


def distinct_events(visits: Iterable[Visit]) -> list[Visit]:
    """In order. A visit on the day of another or during its stay, or the admission a day after it, is part of it."""
    events: list[Visit] = []
    for visit in sorted(visits, key=lambda v: (v.patient_id, v.day, v.minute == NO_TIME, v.minute)):
        if not events or not _continues(events[-1], visit):
            events.append(visit)
            continue
        first = events[-1]
        ends = [each.discharge for each in (first, visit) if each.discharge is not None]
        details = {**visit.details, **{name: text for name, text in first.details.items() if text}}
        events[-1] = first._replace(discharge=max(ends, default=None), details=details)
    return events


def _continues(event: Visit, visit: Visit) -> bool:
    last_day = event.day if event.discharge is None else event.discharge
    admitted = visit.discharge is not None and visit.discharge > visit.day
    next_morning = admitted and last_day == event.day == visit.day - 1
    return event.patient_id == visit.patient_id and (visit.day <= last_day or next_morning)


def table_cohort(days: Days, positive: Mask) -> Cohort:
    visits = Visits(days.patient[positive], days.day[positive], pd.DataFrame(index=range(positive.sum())))
    return Cohort(days, visits, 0, np.full(len(days.patient_ids), np.nan))
