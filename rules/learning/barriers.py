"""Rules that experts have dealt with stay out of the search, so that others take their place."""

import numpy as np

from diaries.days import Integers, Mask
from rules.language.matcher import Matcher
from rules.learning.board import Bits, Board
from rules.learning.candidates import Candidates, shape
from rules.learning.feedback import Feedback

# The days on which both rules fire, as a share of those on which either does.
NEAR_COPY = 0.5
SAME_RULE = 2 / 3


class Barriers:
    def __init__(self, board: Board, candidates: Candidates, matcher: Matcher, feedback: Feedback) -> None:
        self._board, self._candidates = board, candidates
        barred = [(rule, NEAR_COPY) for rule in feedback.rejected]
        barred += [(rule, SAME_RULE) for rule in feedback.settled]
        self._days = np.array([board.bits(matcher.fires(rule)) for rule, _ in barred], np.uint64)
        self._limits = np.array([limit for _, limit in barred])
        self._sizes = self._size(self._days) if barred else np.empty(0)
        self._shapes = set(map(shape, feedback.rejected))

    def bar(self, stem: tuple[int, ...], already: Bits, nearly: Bits, last: Integers) -> Mask:
        """Which `last` conditions would make a barred rule of a stem that holds `already` or `nearly`."""
        barred = np.zeros(len(last), bool)
        if not len(self._limits):
            return barred
        # Made-up days, which come after the real ones, do not count.
        already, nearly = already[: self._days.shape[1]], nearly[: self._days.shape[1]]
        keys = self._candidates.keys
        have = set(keys[list(stem)])
        for rejected in self._shapes:
            lacking = rejected - have
            # A rejected combination stays out whatever is added to it. A single condition may be narrowed.
            if len(rejected) > 1 and not lacking:
                barred[:] = True
            elif len(lacking) <= 1 and (len(rejected) > 1 or have <= rejected):
                barred |= np.isin(keys[last], list(lacking or rejected))
        # A longer rule fires on part of the stem's days, so most barred rules are out of its reach.
        within_reach = np.flatnonzero(self._size(self._days & nearly) >= self._limits * self._sizes.clip(1))
        if len(within_reach):
            fires = already | (self._candidates.bits[last] & nearly)
            size = self._size(fires)
            for rule in within_reach:
                limit, other = self._limits[rule], self._sizes[rule]
                alike = np.flatnonzero((size >= limit * other) & (limit * size <= other))
                both = self._size(fires[alike] & self._days[rule])
                barred[alike] |= both >= limit * (size[alike] + other - both)
        return barred

    def _size(self, bits: Bits) -> np.ndarray:
        return self._board.count(bits).sum(axis=-1)
