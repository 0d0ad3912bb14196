"""Rules that experts have dealt with stay out of the search, so that others take their place."""

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask
from rules.language.matcher import Matcher
from rules.learning.board import Bits, Board
from rules.learning.candidates import Candidates
from rules.learning.feedback import Feedback
from rules.learning.shapes import shape

# The days on which both rules fire, as a share of those on which either does.
NEAR_COPY = 0.5
SAME_RULE = 2 / 3


def telling_price(board: Board) -> float:
    """The price of a false alarm at which a rule pays if it doubles the odds of a visit."""
    positives, negatives = board.count(board.filled).clip(1)
    return float(2 * positives / negatives)


class Barriers:
    def __init__(self, board: Board, matcher: Matcher, feedback: Feedback) -> None:
        self._board = board
        refused = (*feedback.rejected, *feedback.replaced)
        barred = [(rule, NEAR_COPY) for rule in refused] + [(rule, SAME_RULE) for rule in feedback.settled]
        days = [board.bits(matcher.fires(rule)) for rule, _ in barred]
        self._days = np.array(days, np.uint64).reshape(len(barred), len(board.filled))
        self._limits = np.array([limit for _, limit in barred])
        self._sizes = self._size(self._days)
        self._shapes = set(map(shape, refused))
        self._rejected = self._days[: len(feedback.rejected)]
        # Under a budget, the learner proposes rules for their catches although they do not pay.
        proposed = np.array([rule in feedback.proposed for rule in feedback.rejected], bool)
        self._telling = proposed & (board.saving(self._rejected, telling_price(board)) > 0)

    def set_aside(self, cohort: Cohort, alarm_price: float) -> Bits:
        """The positive days of the visits that rejected rules caught, which are no evidence for another rule.

        A rule too broad to pay caught its visits by firing everywhere, and says nothing about them.
        """
        board = self._board
        caught = board.rows[: 64 * board.head][board.caught(self._paying(alarm_price))]
        return board.bits(np.isin(cohort.event, cohort.event[caught]))

    def is_substitute(self, fires: Bits, alarm_price: float) -> bool:
        """Whether most of its catches are a rejected rule's."""
        return bool(2 * self._board.count(fires & self._paying(alarm_price))[0] > self._board.count(fires)[0])

    def refused_alone(self, candidates: Candidates) -> Mask:
        """The candidates that were rejected as a rule of their own, whatever the threshold."""
        if not self._shapes:
            return np.zeros(len(candidates), bool)
        return self._by_shape(candidates, (), np.arange(len(candidates)))

    def is_copy(self, fires: Bits) -> bool:
        """Whether it fires on much the same days as a rule that experts have dealt with."""
        both = self._size(self._days & fires)
        return bool((both >= self._limits * (self._sizes + self._size(fires) - both)).any())

    def bar(self, candidates: Candidates, stem: tuple[int, ...], already: Bits, nearly: Bits, last: Integers) -> Mask:
        """Which `last` conditions would make a barred rule of a stem that holds `already` or `nearly`."""
        barred = self._by_shape(candidates, stem, last) if self._shapes else np.zeros(len(last), bool)
        if not len(self._limits):
            return barred
        # A longer rule fires on part of the stem's days, so most barred rules are out of its reach.
        within_reach = np.flatnonzero(self._size(self._days & nearly) >= self._limits * self._sizes.clip(1))
        if len(within_reach):
            fires = already | (candidates.bits[last] & nearly)
            size = self._size(fires)
            for rule in within_reach:
                limit, other = self._limits[rule], self._sizes[rule]
                alike = np.flatnonzero((size >= limit * other) & (limit * size <= other))
                both = self._size(fires[alike] & self._days[rule])
                barred[alike] |= both >= limit * (size[alike] + other - both)
        return barred

    def _by_shape(self, candidates: Candidates, stem: tuple[int, ...], last: Integers) -> Mask:
        """A rejected combination stays out whatever is added to it. A single condition may be narrowed."""
        have = set(candidates.keys[list(stem)])
        completing: set[str] = set()
        for rejected in self._shapes:
            lacking = rejected - have
            if len(rejected) == 1:
                completing |= rejected if have <= rejected else set()
            elif not lacking:
                return np.ones(len(last), bool)
            elif len(lacking) == 1:
                completing |= lacking
        if not completing:
            return np.zeros(len(last), bool)
        return np.array([key in completing for key in candidates.keys[last]], bool)

    def _paying(self, alarm_price: float) -> Bits:
        paying = self._board.saving(self._rejected, alarm_price) > 0
        return np.bitwise_or.reduce(self._rejected[paying | self._telling], axis=0)

    def _size(self, bits: Bits) -> np.ndarray:
        return self._board.count(bits).sum(axis=-1)
