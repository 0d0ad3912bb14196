"""The learner's inner loop: on how many of some days each of many conditions holds."""

import numpy as np

from diaries.days import Integers, Numbers
from rules.learning.board import Bits, Board

_BLOCK_WORDS = 32_768  # stays in the processor's cache
_SPARSE = 0.5  # below this share of the words, picking them out beats reading whole rows


class BitCounter:
    def __init__(self, bits: Bits, board: Board) -> None:
        self.bits, self._board = bits, board
        self._head = np.ascontiguousarray(bits[:, : board.head].T)
        self._totals = self._dense(np.arange(len(bits)), board.filled)
        self.shares: Numbers = self._totals.sum(axis=1) / board.count(board.filled).sum()  # of all days

    def caught(self, days: Bits) -> Integers:
        """For every row, its positive days, without a look at its bits beyond the head."""
        words = np.flatnonzero(days[: self._board.head])
        return np.bitwise_count(self._head[words] & days[words, None]).sum(axis=0, dtype=np.int32)

    def on(self, chosen: Integers, days: Bits) -> Numbers:
        """Positive and negative days, for each chosen row. Most sets of days are either few or nearly all."""
        if np.count_nonzero(days) < _SPARSE * len(days):
            return self._sparse(chosen, days)
        if np.count_nonzero(others := self._board.filled & ~days) < _SPARSE * len(days):
            return (self._totals[chosen] - self._sparse(chosen, others)).clip(0)
        return self._dense(chosen, days)

    def all_on(self, days: Bits) -> Numbers:
        return self.on(np.arange(len(self.bits)), days)

    def _sparse(self, chosen: Integers, days: Bits) -> Numbers:
        words = np.flatnonzero(days)
        bits = self.bits.take(chosen[:, None] * len(days) + words)
        bits &= days[words]
        return np.bitwise_count(bits).astype(np.float32) @ self._board.tally[words]

    def _dense(self, chosen: Integers, days: Bits) -> Numbers:
        counts = np.empty((len(chosen), 2), np.float32)
        size = _BLOCK_WORDS // max(len(days), 1) + 1
        for start in range(0, len(chosen), size):
            bits = self.bits.take(chosen[start : start + size], axis=0)
            bits &= days
            counts[start : start + size] = self._board.count(bits)
        return counts
