"""The signs that a point score chooses from, as a small dense table of weighted rows with smoothed labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from diaries.days import Integers, Mask, Numbers
from rules.learning import risk_model
from rules.learning.board import Bits, unpacked
from rules.learning.candidates import Candidates
from rules.learning.tuning import Tuning

_MOST_ROWS = 4096  # of each class; of more, a sample stands for the rest


@dataclass(frozen=True, eq=False)
class Pool:
    candidates: Candidates
    days: Bits
    signs: Integers  # their numbers among the candidates
    held: Mask  # for each sign and row
    labels: Numbers  # mostly a model's risk, and partly whether the day was positive
    counts: Numbers  # the witnesses that each row stands for

    @classmethod
    def of(cls, candidates: Candidates, days: Bits, surplus: Numbers, tuning: Tuning) -> Self | None:
        """`surplus` is each candidate's, alone. None if none comes near to standing out from chance."""
        board = candidates.board
        days_per_witness = board.days_per_witness(days, tuning.longest_episode)
        if surplus.max(initial=-np.inf) < -tuning.gate:
            return None
        clear = candidates.clear(surplus, tuning)[candidates.family]
        leading = candidates.leading_families(np.where(clear, surplus, -np.inf), tuning.pool)
        if not (families := [_spread_cuts(candidates, family, surplus, tuning) for family in leading]):
            return None
        places = np.flatnonzero(unpacked(days))
        positive = places < 64 * board.head
        # How many of a family's cuts hold is its measure by degrees, with the alarming end stretched.
        levels = np.array([unpacked(candidates.bits[cuts]).sum(axis=0, dtype=np.uint8) for cuts in families])[:, places]
        rows, counts = _sample(levels, positive)
        counts *= board.tally.sum(axis=1)[places[rows] // 64] / days_per_witness
        levels, positive, signs = levels[:, rows], positive[rows], np.concatenate(families)
        held = np.vstack([level > np.arange(len(cuts))[:, None] for level, cuts in zip(levels, families, strict=True)])
        repeats = np.array([candidates.repeats[cuts].mean() for cuts in families])
        straight = risk_model.straight_log_odds(levels, positive, counts, repeats)
        risk = risk_model.risk_with_steps(straight, held, positive, counts, candidates.repeats[signs], tuning)
        labels = (1 - tuning.blend) * positive + tuning.blend * risk
        return cls(candidates, days, signs, held, labels, counts)

    def at(self, ratio: float, sharpness: float) -> Self:
        """Weighted by cost, so that an alert pays above one half, and the days near that line count most."""
        if_missed, if_alerted = ratio * self.labels, 1 - self.labels
        labels = if_missed**sharpness / (if_missed**sharpness + if_alerted**sharpness)
        return replace(self, labels=labels, counts=self.counts * (if_missed + if_alerted) / np.sqrt(ratio))

    def table(self, chosen: list[int]) -> Numbers:
        """These signs, as `logistic.fit` takes them."""
        return np.vstack([np.ones(len(self.labels)), self.held[chosen]])


def _spread_cuts(candidates: Candidates, family: int, surplus: Numbers, tuning: Tuning) -> Integers:
    """Some of the family's cuts that raise the risk, and the best of them."""
    cuts = np.arange(*candidates.first[family : family + 2])
    cuts = cuts[np.isfinite(surplus[cuts])]
    if len(cuts) <= tuning.cuts_in_pool:
        return cuts
    spread = np.linspace(0, len(cuts) - 1, tuning.cuts_in_pool).round().astype(int)
    return cuts[np.union1d(spread, surplus[cuts].argmax())]


def _sample(levels: Integers, positive: Mask) -> tuple[Integers, Numbers]:
    """Rows, and how many each stands for. Days with many signs decide a cut-off, so more of them are kept."""
    signs = (1 / levels.mean(axis=1) ** 0.5) @ levels.astype(np.float32)
    interest = np.exp(0.7 * ((signs - signs.mean()) / (signs.std() + 1e-9)).clip(-3, 3))
    rows, counts = [], []
    for among in (np.flatnonzero(positive), np.flatnonzero(~positive)):
        chance = np.ones(len(among))
        if len(among) > _MOST_ROWS:
            # An even draw from rows in this order needs no seed, and does not depend on the order they came in.
            among = among[np.argsort(interest[among], kind="stable")]
            chance = (_MOST_ROWS * interest[among] / interest[among].sum()).clip(max=1)
        drawn = np.diff(np.floor(np.cumsum(chance) + 0.5), prepend=0) > 0
        rows.append(among[drawn])
        counts.append(1 / chance[drawn])
    return np.concatenate(rows), np.concatenate(counts)
