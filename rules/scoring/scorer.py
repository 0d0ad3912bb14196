"""Rules scored on one cohort, each of them once."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask
from rules.language.matcher import Matcher
from rules.language.nodes import Condition
from rules.scoring.figures import Figures, score


class Scorer:
    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        self.matcher = Matcher(cohort.days)
        self.figures = lru_cache(4096)(self._figures)
        self.bits = lru_cache(4096)(self._bits)
        self._positive = packed(cohort.positive)

    def _figures(self, rule: Condition) -> Figures:
        return score(self.matcher.fires(rule), self.cohort)

    def _bits(self, rule: Condition) -> Integers:
        """The scored days on which it fires, packed, so that hundreds of rules can be combined in a click."""
        return packed(self.matcher.fires(rule) & self.cohort.known)

    def union(self, rules: Iterable[Condition]) -> Integers:
        bits = np.zeros_like(self._positive)
        for rule in rules:
            bits |= self.bits(rule)
        return bits

    def mask(self, bits: Integers) -> Mask:
        return np.unpackbits(bits.view(np.uint8), count=len(self.cohort.days)).view(bool)

    def together(self, rules: Iterable[Condition]) -> Figures:
        return score(self.mask(self.union(rules)), self.cohort)

    def days(self, bits: Integers) -> tuple[int, int]:
        """How many are positive, and how many negative."""
        positive = int(np.bitwise_count(bits & self._positive).sum())
        return positive, int(np.bitwise_count(bits).sum()) - positive


def packed(mask: Mask) -> Integers:
    """As the bits of whole words."""
    return np.packbits(np.pad(mask, (0, -len(mask) % 64))).view(np.uint64)
