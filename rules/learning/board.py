"""The days that the learner looks at, laid out as bits."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, Numbers
from rules.learning.tuning import FEWEST_DAYS, FEWEST_PATIENTS

Bits = NDArray[np.uint64]

MOST_NEGATIVES = 65_536  # of more, an even sample stands for the rest


@dataclass(frozen=True, eq=False)
class Board:
    """Positive days come first, then negative ones, each padded to whole 64-bit words.

    So counting is `bitwise_count` and one small matrix product, and most conditions can be dismissed from
    the few words of positives without a look at the rest.
    """

    rows: Integers  # the cohort's row behind each bit
    filled: Bits  # the bits that are not padding
    head: int  # how many words hold positives
    tally: NDArray[np.float32]  # for each word: the positive and the negative days that one bit stands for
    patient: Integers  # of each bit in the head
    episode: Integers  # of each bit in the head: days of one episode are one piece of evidence

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        positive, negative = np.flatnonzero(cohort.positive), np.flatnonzero(cohort.negative)
        kept = min(len(negative), MOST_NEGATIVES)
        sample = negative[np.arange(kept) * len(negative) // max(kept, 1)]
        padded = [np.pad(rows, (0, -len(rows) % 64), constant_values=-1) for rows in (positive, sample)]
        rows, words = np.concatenate(padded), [len(part) // 64 for part in padded]
        tally = np.repeat(np.array([(1, 0), (0, len(negative) / max(kept, 1))], np.float32), words, axis=0)
        patient = cohort.days.patient[padded[0]]
        episode = cohort.event[padded[0]] if cohort.days.dated else patient
        return cls(rows, packed(rows >= 0), words[0], tally, patient, episode)

    def bits(self, held: Mask) -> Bits:
        """From one truth value for each row of the cohort."""
        return self.pack(held.take(self.rows))

    def pack(self, held: Mask) -> Bits:
        """From truth values that are already in the board's order."""
        return packed(held) & self.filled

    def count(self, bits: Bits) -> Any:
        """Positive and negative days, along the last axis."""
        return np.bitwise_count(bits).astype(np.float32) @ self.tally

    def caught(self, bits: Bits) -> Mask:
        """Which bits of the head are set."""
        return unpacked(bits[: self.head])

    @cached_property
    def size(self) -> int:
        """Its bits that are not padding."""
        return int(np.count_nonzero(self.rows >= 0))

    @cached_property
    def positive_rows(self) -> Integers:
        rows = self.rows[: 64 * self.head]
        return rows[rows >= 0]

    def saving(self, bits: Bits, alarm_price: float) -> Any:
        """In missed days, of alerting on these days. `alarm_price` is that of a false alarm."""
        return self.count(bits) @ np.array([1, -alarm_price])

    def union(self, several: Iterable[Bits]) -> Bits:
        return np.bitwise_or.reduce([np.zeros_like(self.filled), *several])

    def supported(self, bits: Bits) -> bool:
        patients = self.patient[self.caught(bits)]
        return len(patients) >= FEWEST_DAYS and len(set(patients.tolist())) >= FEWEST_PATIENTS

    def days_per_witness(self, bits: Bits, most: float) -> float:
        """How many of these positive days make one independent piece of evidence."""
        return min(clustering(self.episode[self.caught(bits)]), most)


def labels_length(counts: Numbers) -> Any:
    """The nats that it takes to say which days are positive, from (positives, negatives)."""
    counts = np.maximum(counts, 1e-9, dtype=float)
    positives, negatives = counts[..., 0], counts[..., 1]
    return positives * np.log1p(negatives / positives) + negatives * np.log1p(positives / negatives)


def nats_saved(part: NDArray[Any], whole: NDArray[Any]) -> Any:
    """How much shorter the labels' description gets by splitting off a part."""
    return labels_length(whole) - labels_length(part) - labels_length(whole - part)


def unpacked(bits: Bits) -> Mask:
    return np.unpackbits(bits.view(np.uint8), axis=-1).view(bool)


def packed(held: Mask) -> Bits:
    return np.packbits(held, axis=-1).view(np.uint64)


def clustering(groups: Integers) -> float:
    """How many days share a group, as a day sees it (Kish's design effect)."""
    sizes = np.unique(groups, return_counts=True)[1]
    return float(sizes @ sizes / sizes.sum()) if len(groups) else 1.0


def within_patient_correlation(bits: Bits, board: Board, patient: Integers) -> Any:
    """For each row of bits, how alike two days of one patient are, from 0 to 1. `patient` is the cohort's."""
    places = np.flatnonzero(board.rows >= 0)
    places = places[np.argsort(patient[board.rows[places]], kind="stable")]
    _, first, days = np.unique(patient[board.rows[places]], return_index=True, return_counts=True)
    pairs, found = days @ (days - 1), [np.empty(0)]
    for start in range(0, len(bits), 256):
        held = np.add.reduceat(unpacked(bits[start : start + 256]).take(places, axis=1), first, axis=1, dtype=np.int32)
        both, one = (held * (held - 1.0)).sum(axis=1) / pairs, held @ (days - 1) / pairs
        found.append((both - one**2) / (one * (1 - one) + 1e-12))
    return np.concatenate(found).clip(0, 1)
