"""Finding the stretch of weeks in which a rate is furthest from its baseline.

Every run of whole weeks is tried, counted back from the last day. A run stands out only if the change is large
enough to matter, and also far beyond chance. Chance is judged by the likelihood ratio of two Poisson counts, each
scaled down by how much patients differ, since one patient's bad week is not seven pieces of evidence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from diaries.days import Integers, Mask, Numbers
from rules.alerting.baseline import Rate
from rules.monitoring.tallies import Items, Tally

# In standard deviations. It is high because a year holds some hundred thousand looks.
BEYOND_CHANCE = 4.0


@dataclass(frozen=True)
class Stretch:
    first_day: int
    last_day: int
    rate: float
    strength: float  # in standard deviations


@dataclass(frozen=True, eq=False)
class Scan:
    first_day: int
    last_day: int
    weeks: Integers  # those with data, as weeks before the last, the newest first
    course_weeks: float  # how long a patient stays, which is when their spread has grown to the whole

    @classmethod
    def over(cls, days: Integers, first_day: int, last_day: int, course_weeks: float) -> Self:
        inside = days[(days >= first_day) & (days <= last_day)]
        return cls(first_day, last_day, np.unique((last_day - inside) // 7), course_weeks)

    def strongest(self, tally: Tally, usual: Rate, matters: Callable[[Numbers], Mask]) -> Stretch | None:
        """`matters` is given the runs' rates."""
        newest, oldest = np.triu_indices(len(self.weeks))
        counted, among = (self._totals(items, newest, oldest) for items in (tally.counted, tally.among))
        kept = (among > 0) & matters(counted / among.clip(1))
        if not kept.any():
            return None
        newest, oldest, counted, among = newest[kept], oldest[kept], counted[kept], among[kept]
        spread = np.interp(
            oldest - newest + 1, [1, max(2, self.course_weeks)], [usual.weekly_spread, usual.whole_spread]
        )
        before = usual.among / usual.whole_spread
        strength = _strength(counted / spread, among / spread, usual.value * before, before)
        best = int(strength.argmax())
        if strength[best] < BEYOND_CHANCE:
            return None
        first_day = max(self.first_day, self.last_day - 7 * int(self.weeks[oldest[best]]) - 6)
        last_day = self.last_day - 7 * int(self.weeks[newest[best]])
        # A change that a few patients make by themselves shows in the spread of the run's own patients.
        inside = tally.between(first_day, last_day)
        own = max(spread[best], inside.spread(inside.counted.patient, inside.among.patient))
        confirmed = float(_strength(counted[best] / own, among[best] / own, usual.value * before, before))
        rate = float(counted[best] / among[best])
        return Stretch(first_day, last_day, rate, confirmed) if confirmed >= BEYOND_CHANCE else None

    def _totals(self, items: Items, newest: Integers, oldest: Integers) -> Numbers:
        by_day = items.by_day[items.by_day.index >= self.first_day]
        by_week = by_day.groupby((self.last_day - by_day.index) // 7).sum().reindex(self.weeks, fill_value=0)
        running = np.append(0.0, by_week.cumsum())
        return running[oldest + 1] - running[newest]


def _strength(count: Numbers, among: Numbers, usual_count: float, usual_among: float) -> Numbers:
    pooled = (count + usual_count) / (among + usual_among)

    def surprise(seen: Numbers | float, expected: Numbers) -> Numbers:
        return seen * np.log(np.maximum(seen, 1e-12) / np.maximum(expected, 1e-12))

    return np.sqrt(2 * (surprise(count, pooled * among) + surprise(usual_count, pooled * usual_among)).clip(0))
