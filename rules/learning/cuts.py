"""Where a measure may be cut, so that a clinician can believe the condition.

With a normal range, a cut lies on the abnormal side. With only a direction, it runs that way. With neither, it runs
the way that the measure does alone, and must say more than that the measure was taken.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

import numpy as np

from diaries.days import Mask, Numbers
from diaries.measures import Measure
from rules.language import nodes as n
from rules.language.expansion import expanded, tolerance
from rules.language.matcher import compare
from rules.learning.board import nats_saved
from rules.learning.families import TREND, Bench, Family
from rules.learning.tuning import FEWEST_DAYS
from rules.scoring.thresholds import cut_points

_SPARSE = 0.9  # of the days; with a value on fewer, a cut might stand for being measured
_TAILS = np.array([0.02, 0.05, 0.1, 0.2, 1 / 3])  # shares of the values

Test = tuple[n.Comparison, float]
Worder = Callable[[n.Comparison, n.Value], n.Condition]


class Side(NamedTuple):
    """The alarming end of a measure."""

    high: bool
    edge: float | None = None  # a condition holds only beyond it
    doubted: bool = False  # no range says where it starts, so the data must bear each cut out

    @property
    def operator(self) -> n.Comparison:
        return ">=" if self.high else "<"


@dataclass(frozen=True, eq=False)
class Spread:
    """A value on the board's days."""

    bench: Bench
    of: n.Value
    values: Numbers  # for each bit

    @classmethod
    def over(cls, bench: Bench, value: n.Value, high: bool) -> Self:
        """Any of a day's readings counts, so a high cut reads the highest, and a low cut the lowest."""
        return cls(bench, value, bench.on_board(bench.matcher.compared(value, ">=" if high else "<"), value))

    @classmethod
    def both_ends(cls, bench: Bench, value: n.Value) -> tuple[Self, Self]:
        """Each day's highest, and its lowest."""
        highest = cls.over(bench, value, high=True)
        return highest, highest if bench.matcher.bounds(value).single else cls.over(bench, value, high=False)

    @cached_property
    def everyone(self) -> Numbers:
        return _ordered(self.values)

    @cached_property
    def positives(self) -> Numbers:
        return _ordered(self.values[: 64 * self.bench.board.head])

    @property
    def enough(self) -> bool:
        return len(self.positives) >= FEWEST_DAYS

    @property
    def leaning(self) -> float:
        """Above 0 if positive days have the higher values, by rank."""
        ranks = np.searchsorted(self.everyone, self.positives) + np.searchsorted(self.everyone, self.positives, "right")
        return float(ranks.mean() / len(self.everyone) - 1) if self.enough else 0.0

    def evidence(self, cuts: Numbers, high: bool) -> Numbers:
        """Nats that each cut saves among the days that have a value; below 0 where its days are the safer ones."""
        caught, held = (np.searchsorted(values, cuts) for values in (self.positives, self.everyone))
        positives, reported = len(self.positives), len(self.everyone)
        if high:
            caught, held = positives - caught, reported - held
        saved = nats_saved(np.column_stack([caught, held - caught]), np.array([positives, reported - positives]))
        return np.sign(caught * reported - held * positives) * saved / self.bench.days_per_witness

    def family(
        self, side: Side, kind: str, measure: Measure | None = None, condition: Worder | None = None
    ) -> Iterator[Family]:
        """`measure` is given where the value is on its scale. `condition` words a comparison in another way."""
        if self.enough:
            yield from self._family(self._tests(side, measure), side.high, kind, measure, condition)

    def change_family(self, high: bool, least: float) -> Iterator[Family]:
        """Rises, or falls, of more than `least`."""
        if self.enough:
            if high:
                sizes = cut_points(self.everyone, self.positives)
            else:
                sizes = cut_points(-self.everyone[::-1], -self.positives[::-1])
            limits = sizes[sizes > least] * (1 if high else -1)
            yield from self._family([(">=" if high else "<=", limit) for limit in limits.tolist()], high, TREND)

    def _family(
        self, tests: list[Test], high: bool, kind: str, measure: Measure | None = None, condition: Worder | None = None
    ) -> Iterator[Family]:
        if not tests:
            return
        slack = tolerance(n.Compare(expanded(self.of, self.bench.cohort.days.catalogue), ">=", n.Number(0)))
        least_extreme = self.positives[-FEWEST_DAYS if high else FEWEST_DAYS - 1]
        tests = [test for test in tests if compare(least_extreme, *test, slack)]
        of = self.of  # so that the family does not keep the values alive

        def made(cut: int) -> n.Condition:
            operator, limit = tests[cut]
            bound = n.Level(measure.levels[int(limit)]) if measure and measure.levels else n.Number(limit)
            return condition(operator, bound) if condition else n.Compare(of, operator, bound)

        if tests:
            held = [
                compare(self.values, operator, np.array([limit for _, limit in alike])[:, None], slack)
                for operator, alike in groupby(tests, key=itemgetter(0))
            ]
            bits = np.vstack([self.bench.board.pack(each) for each in held])
            yield Family(kind, bits, made, bool(measure and measure.source == "patients"))

    def _tests(self, side: Side, measure: Measure | None) -> list[Test]:
        """From the loosest to the strictest."""
        cuts = self._cuts(side, measure)
        if side.doubted:
            cuts = cuts[self._borne_out(cuts, side.high)]
        limits = (cuts if side.high else cuts[::-1]).tolist()
        if measure and measure.levels:
            return [(">=", limit) if side.high else ("<=", limit - 1) for limit in limits]
        tests = [(side.operator, limit) for limit in limits]
        if measure and measure.normal and side.edge is not None and not measure.bands:
            tests.insert(0, (">" if side.high else "<", side.edge))
        return tests

    def _borne_out(self, cuts: Numbers, high: bool) -> Mask:
        """Where values are sparse, a cut that says little, or that most of them meet, stands for being measured."""
        evidence = self.evidence(cuts, high)
        if len(self.everyone) >= _SPARSE * self.bench.board.size:
            return evidence > 0
        below = np.searchsorted(self.everyone, cuts) / len(self.everyone)
        meeting = 1 - below if high else below
        tuning = self.bench.tuning
        return (evidence > tuning.beyond_measured) & (meeting <= tuning.most_meeting)

    def _cuts(self, side: Side, measure: Measure | None) -> Numbers:
        everyone, positives = self.everyone, self.positives
        if measure and measure.levels:
            cuts = np.arange(1.0, len(measure.levels))
        elif measure and measure.bands:
            cuts = np.array([lowest for _, lowest in measure.bands])
        else:
            if measure and measure.normal:
                everyone, positives = _beyond(everyone, side), _beyond(positives, side)
            cuts = cut_points(everyone, positives) if len(everyone) else everyone
            if measure and measure.normal and len(everyone):
                cuts = cuts[cuts > everyone[0]]
        if side.edge is None:
            return cuts
        return cuts[cuts > side.edge] if side.high else cuts[cuts <= side.edge]


def declared_sides(measure: Measure) -> list[Side]:
    """Empty if the settings do not say."""
    if measure.normal:
        low, high = Side(False, measure.normal[0]), Side(True, measure.normal[1])
        return {"lower": [low], "higher": [high]}.get(measure.worse or "", [high, low])
    if measure.worse == "lower":
        return [Side(False, doubted=True)]
    # Unreported is not zero: a symptom or a drug is never asked to be absent.
    if measure.role in ("symptom", "drug") and measure.worse != "both":
        return [Side(True, 0)]
    return [Side(True, doubted=True)] if measure.worse == "higher" else []


def observed_sides(highest: Spread, lowest: Spread, both: bool = False) -> list[Side]:
    """The way that a value runs alone, and its other end too if that is clearly alarming, as with a temperature."""
    if not highest.enough:
        return []
    if both:
        middle = float(np.median(highest.everyone))
        return [Side(True, middle, doubted=True), Side(False, middle, doubted=True)]
    high = highest.leaning + lowest.leaning >= 0
    other = lowest if high else highest
    cuts = other.everyone[((_TAILS if high else 1 - _TAILS) * (len(other.everyone) - 1)).astype(int)]
    sides = [Side(high, doubted=True)]
    if other.evidence(np.nextafter(cuts, np.inf) if high else cuts, not high).max() > other.bench.tuning.other_tail:
        sides.append(Side(not high, float(np.median(other.everyone)), doubted=True))
    return sides


def _beyond(ordered: Numbers, side: Side) -> Numbers:
    edge = side.edge or 0
    return ordered[ordered > edge] if side.high else ordered[ordered < edge]


def _ordered(values: Numbers) -> Numbers:
    reported = values[~np.isnan(values)]
    reported.sort()
    return reported
