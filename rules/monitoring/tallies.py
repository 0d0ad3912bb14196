"""Everything that the monitor watches is a rate: some things counted among others, each with a patient and a day.

The release's baseline and the monitor's new data are counted by the same code, here.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Mask
from diaries.measures import Measure, answer_key
from diaries.readings import Readings, is_missing_code
from rules.alerting.baseline import Band
from rules.scoring.monitored import Monitored


@dataclass(frozen=True, eq=False)
class Items:
    patient: Integers
    day: Integers

    @classmethod
    def of(cls, table: Days | Monitored, rows: Mask | Integers | slice = slice(None)) -> Self:
        return cls(table.patient[rows], table.day[rows])

    def __len__(self) -> int:
        return len(self.day)

    @cached_property
    def patients(self) -> int:
        return int(np.count_nonzero(np.bincount(self.patient)))

    @cached_property
    def by_day(self) -> pd.Series:
        return pd.Series(self.day).value_counts()


@dataclass(frozen=True, eq=False)
class Tally:
    counted: Items
    among: Items

    def between(self, first_day: int, last_day: int) -> Tally:
        def inside(items: Items) -> Items:
            kept = (items.day >= first_day) & (items.day <= last_day)
            return Items(items.patient[kept], items.day[kept])

        return Tally(inside(self.counted), inside(self.among))

    def spread(self, counted_in: Integers, among_in: Integers) -> float:
        """The variance between units, such as patients, over that of a Poisson count. Give each item's unit."""
        counted, among = len(self.counted), len(self.among)
        units = pd.factorize(np.concatenate([counted_in, among_in]))[0]
        excess = np.bincount(units, np.repeat([1, -counted / among], [counted, among]))
        return max(1.0, float((excess**2).sum() / max(1, counted)))


@dataclass(frozen=True, eq=False)
class Tallies:
    days: Days
    patient_days: Items

    def per_patient_day(self, rows: Mask) -> Tally:
        return Tally(Items.of(self.days, rows & self.days.at_home), self.patient_days)

    @cached_property
    def entries(self) -> Tally:
        return self.per_patient_day(self.days.entry)

    def readings(self, measure: Measure) -> Readings:
        """At home, and plausible or not: a changed unit is what makes them implausible."""
        readings = self.days.given(measure.name)
        return readings.take(~is_missing_code(readings.value, measure) & self.days.at_home[readings.row])

    def reported(self, measure: Measure, readings: Readings) -> Tally:
        rows = np.bincount(readings.row, minlength=len(self.days)) > 0
        if measure.source == "events":
            return self.per_patient_day(rows)
        return Tally(Items.of(self.days, rows & self.days.entry), self.entries.counted)

    def band(self, band: Band, readings: Readings, usual_answers: list[str]) -> Tally:
        if band.kind in ("below", "above"):
            readings = readings.take(readings.value != 0)
        match band.kind:
            case "zero":
                inside = readings.value == 0
            case "below":
                inside = readings.value < band.at
            case "above":
                inside = readings.value > band.at
            case "answer":
                inside = _is_one_of(readings.value, [str(band.at)])
            case "other answer":
                inside = ~_is_one_of(readings.value, usual_answers)
        return Tally(Items.of(self.days, readings.row[inside]), Items.of(self.days, readings.row))


def _is_one_of(answers: pd.Categorical, wanted: list[str]) -> Mask:
    keys = set(map(answer_key, wanted))
    return np.array([answer_key(answer) in keys for answer in answers.categories], bool)[answers.codes]
