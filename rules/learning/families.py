"""Conditions that differ only in a number, with their bits, and the means to make them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Mask, Numbers
from rules.language import nodes as n
from rules.language.matcher import Matcher
from rules.learning.board import Bits, Board
from rules.learning.tuning import FEWEST_DAYS, Tuning

TODAY, EXPERT, TREND, GROUP, WORDS = "today", "expert", "trend", "group", "words of "


@dataclass(frozen=True, eq=False)
class Family:
    """From the condition that holds most often to the strictest."""

    kind: str  # families of a kind are equally plausible beforehand
    bits: Bits
    condition: Callable[[int], n.Condition]  # made on demand, since few are ever needed
    constant: bool = False  # the same on all of a patient's days
    size: int = 1  # how many conditions each counts for
    guessed: bool = False  # no setting says which way its measure is worse


@dataclass(frozen=True, eq=False)
class Bench:
    """What every maker of families works with."""

    cohort: Cohort
    board: Board
    matcher: Matcher
    tuning: Tuning

    def on_board(self, values: Numbers, of: n.Node) -> Numbers:
        """A value for each bit: NaN for padding, and where a rule on `of` could not fire."""
        values = values[self.board.rows]
        values[self._padding] = np.nan
        if self.cohort.days.side_only is not None:
            values[~self.matcher.chances(of)[self.board.rows]] = np.nan
        return values

    def listed(self, conditions: Sequence[n.Condition], kind: str, constant: bool = False) -> Iterator[Family]:
        bits = np.array([self.board.bits(self.matcher.fires(condition)) for condition in conditions])
        yield from self.supported(bits, conditions, kind, constant)

    def supported(
        self, bits: Bits, conditions: Sequence[n.Condition], kind: str, constant: bool = False
    ) -> Iterator[Family]:
        """Those that catch enough days."""
        enough = np.flatnonzero(np.bitwise_count(bits[:, : self.board.head]).sum(axis=1) >= FEWEST_DAYS)
        if kept := [conditions[place] for place in enough.tolist()]:
            yield Family(kind, bits[enough], kept.__getitem__, constant, len(kept[0].conditions))

    def raises_risk(self, bits: Bits) -> Mask:
        """For each row of bits: whether its days are positive more often than the others."""
        caught, false_alarms = self.board.count(bits).T
        positives, negatives = self.board.count(self.board.filled)
        return caught * negatives > false_alarms * positives

    @cached_property
    def days_per_witness(self) -> float:
        return self.board.days_per_witness(self.board.filled, self.tuning.longest_episode)

    @cached_property
    def _padding(self) -> np.ndarray:
        return np.flatnonzero(self.board.rows < 0)
