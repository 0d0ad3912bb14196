"""The record as a table of patient-days, which is what rules are matched against.

A day keeps every reading, so that a comparison can hold if any of them meets it. Each reading is checked against
its measure first: missing-value codes and implausible numbers never reach a rule.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from datetime import date, timedelta
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure
from diaries.readings import Integers as Integers
from diaries.readings import Mask as Mask
from diaries.readings import Numbers as Numbers
from diaries.readings import Readings, graded, is_implausible, is_missing_code
from diaries.readings import is_reported as is_reported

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
    """One row for each patient and day with a diary entry or a side table's value, sorted by patient, then day.

    Measures are loaded on first use, so a rule on a large study reads only what it names. Results are cached
    and shared: copy one before changing it.
    """

    patient_ids: NDArray[np.object_]  # sorted; may hold patients without a row
    patient: Integers  # each row's position in `patient_ids`
    day: Integers
    catalogue: Catalogue
    # A measure's `Readings`; or, where no row has several, simply a value for each row.
    load: Callable[[str], Any] = field(repr=False)
    dated: bool = True  # False for a plain table, where `day` only numbers a patient's rows
    side_only: Mask | None = None  # rows without a diary entry; None if there are none
    in_hospital: Mask | None = None  # rows inside a stay; None if there are none
    _cache: dict[tuple[str, str], Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.day)

    def __getstate__(self) -> dict[str, Any]:
        """For another process, which cannot reach the study: with every measure loaded, and nothing derived."""
        loaded = {measure.name: self.load(measure.name) for measure in self.catalogue if not measure.formula}
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        return own | {"load": loaded.__getitem__, "_cache": {}}

    @cached_property
    def keys(self) -> Integers:
        return day_keys(self.patient, self.day)

    @cached_property
    def entry(self) -> Mask:
        """The rows with an answered diary row."""
        return np.ones(len(self), bool) if self.side_only is None else ~self.side_only

    @cached_property
    def at_home(self) -> Mask:
        """The rows that are scored and may raise an alert."""
        return np.ones(len(self), bool) if self.in_hospital is None else ~self.in_hospital

    def values(self, name: str) -> Any:
        """One value for each row: the worse of its numbers or ordered words, and all of its notes.

        Numbers and dates (as day numbers) are float64 with NaN for unreported. Categories and text are a
        `pd.Categorical`. Where nothing says which way is worse, a row has its highest number.
        """
        measure = self.catalogue[name]
        if measure.kind == "date" or (measure.kind == "number" and measure.worse != "both"):
            return self.lowest(name) if measure.worse == "lower" else self.highest(name)
        return self._kept("values", measure, self._one_value)

    def lowest(self, name: str) -> Numbers:
        """Each row's lowest number, or the grade of its mildest word."""
        return self._kept("range", self.catalogue[name], self._range)[0]

    def highest(self, name: str) -> Numbers:
        """The same array as `lowest` if no row has several readings."""
        return self._kept("range", self.catalogue[name], self._range)[1]

    def given(self, name: str) -> Readings:
        """Every reading, before the measure's codes, range and levels are applied."""
        loaded = self.load(self.catalogue[name].name)
        return loaded if isinstance(loaded, Readings) else Readings.of(loaded)

    def readings(self, name: str) -> Readings:
        """Every reading that can be trusted."""
        checked = self._checked(self.catalogue[name])
        return checked if isinstance(checked, Readings) else Readings.of(checked)

    def any_reading(self, name: str, test: Callable[[Any], Mask]) -> Mask:
        """The rows with a reading that meets `test`, which is given all of them at once."""
        readings, held = self.readings(name), np.zeros(len(self), bool)
        held[readings.row[test(readings.value)]] = True
        return held

    def take(self, rows: Mask | Integers | slice) -> Self:
        """Some rows, in their order. Patients keep their numbers."""

        @cache
        def new_row() -> Integers:
            places, kept = np.full(len(self), -1, np.int32), np.arange(len(self))[rows]
            places[kept] = np.arange(len(kept))
            return places

        @cache
        def load(name: str) -> Any:
            loaded = self.load(name)
            return loaded.moved(new_row()) if isinstance(loaded, Readings) else loaded[rows]

        return replace(
            self,
            patient=self.patient[rows],
            day=self.day[rows],
            load=load,
            side_only=None if self.side_only is None else self.side_only[rows],
            in_hospital=None if self.in_hospital is None else self.in_hospital[rows],
        )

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

    def _kept(self, what: str, measure: Measure, make: Callable[[Measure], Any]) -> Any:
        if (what, measure.name) not in self._cache:
            self._cache[what, measure.name] = make(measure)
        return self._cache[what, measure.name]

    def _checked(self, measure: Measure) -> Any:
        # Grading words is the slow part. Numbers are cheap to check again, and large to keep.
        return self._kept("graded", measure, self._check) if measure.levels else self._check(measure)

    def _check(self, measure: Measure) -> Any:
        """As `load` gives it, less what cannot be trusted, and combined if the site asks for that."""
        if not (measure.missing or measure.plausible or measure.levels or measure.combine):
            return self.load(measure.name)
        readings = self.given(measure.name)
        readings = readings.take(~is_missing_code(readings.value, measure))
        if measure.levels:
            answers = graded(readings.value, measure)
            return Readings(readings.row, answers).take(answers.codes >= 0)
        if measure.kind != "number":
            return readings
        readings = readings.take(~is_implausible(readings.value, measure))
        return readings.reduced(measure.combine, len(self)) if measure.combine else readings

    def _range(self, measure: Measure) -> tuple[Numbers, Numbers]:
        checked = self._checked(measure)
        if not isinstance(checked, Readings):
            return checked, checked
        if measure.levels:
            checked = Readings(checked.row, checked.value.codes.astype(float))
        highest = checked.reduced("highest", len(self))
        return checked.reduced("lowest", len(self)) if checked.several else highest, highest

    def _one_value(self, measure: Measure) -> Any:
        if measure.kind == "number":
            lowest, highest = self.lowest(measure.name), self.highest(measure.name)
            if not measure.normal or lowest is highest:
                return highest
            return np.where(measure.normal[0] - lowest > highest - measure.normal[1], lowest, highest)
        checked = self._checked(measure)
        if not isinstance(checked, Readings):
            return checked
        return checked.joined_texts(len(self)) if measure.kind == "text" else checked.last_answer(len(self))
