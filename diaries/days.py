"""The table of patient-days."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from diaries.catalogue import Catalogue
from diaries.errors import Refusal

Mask = NDArray[np.bool_]
Numbers = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]

_EPOCH = date(1970, 1, 1)


def day_number(day: date | str) -> int:
    """Days since 1970, which is how the table counts dates."""
    try:
        return date.fromisoformat(str(day)[:10]).toordinal() - _EPOCH.toordinal()
    except ValueError:
        raise Refusal(f"{day} is not a date. Write it as year-month-day, such as 2026-01-31.") from None


def iso_date(day: int | np.integer[Any]) -> str:
    return (_EPOCH + timedelta(days=int(day))).isoformat()


def day_keys(patient: Integers | int, day: Integers | int) -> Integers:
    """One sortable integer per patient-day; different patients are further apart than any window."""
    return (np.asarray(patient, np.int64) << 32) + np.asarray(day, np.int64)


@dataclass(frozen=True, eq=False)
class Days:
    """One row per patient and day with an entry, sorted by patient, then day.

    Columns are loaded on first use, so a rule on a large study reads only what it names. Numbers and
    dates (as day numbers) are float64 with NaN for unreported; categories and text are `pd.Categorical`.
    """

    patient_ids: NDArray[np.object_]  # sorted; may hold patients without a row
    patient: Integers  # each row's position in `patient_ids`
    day: Integers
    catalogue: Catalogue
    load: Callable[[str], Any] = field(repr=False)
    dated: bool = True  # False for a plain table, where `day` only numbers a patient's rows

    def __len__(self) -> int:
        return len(self.day)

    @cached_property
    def keys(self) -> Integers:
        return day_keys(self.patient, self.day)

    def values(self, name: str) -> Any:
        """A file's column as it was entered. The matcher adds formulas and plausible ranges."""
        return self.load(self.catalogue[name].name)

    def take(self, rows: Mask | Integers | slice) -> Self:
        """Some rows, in their order. Patients keep their numbers."""
        load = cache(lambda name: self.load(name)[rows])
        return replace(self, patient=self.patient[rows], day=self.day[rows], load=load)

    def described_by(self, catalogue: Catalogue) -> Self:
        return replace(self, catalogue=catalogue)

    def patient_number(self, patient_id: str) -> int:
        number = int(np.searchsorted(self.patient_ids, patient_id))
        if number == len(self.patient_ids) or self.patient_ids[number] != patient_id:
            raise Refusal(f"There is no patient {patient_id}.")
        return number

    def rows_of(self, patient: int) -> slice:
        first, stop = np.searchsorted(self.patient, [patient, patient + 1])
        return slice(int(first), int(stop))

    def row(self, patient_id: str, day: date | str) -> int:
        key = day_keys(self.patient_number(patient_id), day_number(day))
        row = int(np.searchsorted(self.keys, key))
        if row == len(self) or self.keys[row] != key:
            raise Refusal(f"Patient {patient_id} has no diary entry on {day}.")
        return row


def is_reported(values: Any) -> Mask:
    return np.asarray(pd.notna(values))
