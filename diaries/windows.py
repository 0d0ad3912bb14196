"""Calendar windows over a patient's rows. A skipped day is inside a window but adds nothing to it."""

from functools import cache

import numpy as np

from diaries.days import Days, Integers, Mask, Numbers


class Windows:
    """Every window of `n` days is today and the `n - 1` calendar days before."""

    def __init__(self, days: Days) -> None:
        self._days = days
        self._rows = np.arange(len(days))
        self._first_row = cache(lambda n: np.searchsorted(days.keys, days.keys - (n - 1)))

    def count(self, held: Mask, n: int) -> Integers:
        before = np.zeros(len(held) + 1, np.int32)
        np.cumsum(held, out=before[1:])
        return before[1:] - before[self._first_row(n)]

    def lowest(self, values: Numbers, n: int) -> Numbers:
        return self._fold(np.fmin, values, n)

    def highest(self, values: Numbers, n: int) -> Numbers:
        return self._fold(np.fmax, values, n)

    def mean(self, values: Numbers, n: int) -> Numbers:
        # Not a running sum, whose rounding would make a day's mean depend on other patients' rows.
        reported = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return self._fold(np.add, np.where(reported, values, 0.0), n) / self.count(reported, n)

    def earliest_before(self, values: Numbers, n: int) -> Numbers:
        """The earliest value reported in the `n` days before today."""
        reported_row = np.where(np.isnan(values), len(values) - 1, self._rows)
        earliest = np.minimum.accumulate(reported_row[::-1])[::-1][self._first_row(n + 1)]
        return np.where(earliest < self._rows, values[earliest], np.nan)

    def newest(self, values: Numbers, n: int) -> Numbers:
        return self._from_row(values, self._newest_row(~np.isnan(values)), n)

    def newest_before(self, values: Numbers, n: int) -> Numbers:
        """The newest value reported in the `n` days before today."""
        return self._from_row(values, np.append(-1, self._newest_row(~np.isnan(values)))[:-1], n + 1)

    def since(self, held: Mask, longest: int) -> Numbers:
        """Days since it last held, if that was today or in the `longest` days before."""
        day = self._days.day
        return day - self._from_row(day, self._newest_row(held), longest + 1)

    def since_entry(self, longest: int) -> Numbers:
        """Days since the patient's previous entry, if there was one in the `longest` days before."""
        day = self._days.day.astype(float)
        return day - self.newest_before(np.where(self._days.entry, day, np.nan), longest)

    def _newest_row(self, among: Mask) -> Integers:
        """For each row, the last of these rows up to it, or -1."""
        return np.maximum.accumulate(np.where(among, self._rows, -1))

    def _from_row(self, values: Numbers | Integers, row: Integers, n: int) -> Numbers:
        return np.where(row >= self._first_row(n), values[row], np.nan)

    def _fold(self, combine: np.ufunc, values: Numbers, n: int) -> Numbers:
        earlier_rows = self._rows - self._first_row(n)
        result = values.copy()
        for lag in range(1, int(earlier_rows.max(initial=0)) + 1):
            combine(result[lag:], values[:-lag], out=result[lag:], where=earlier_rows[lag:] >= lag)
        return result
