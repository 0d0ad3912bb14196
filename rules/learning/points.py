"""Point scores: a few signs, each with small whole points, whose total ranks the days by risk.

Signs are picked one at a time by the logistic score test, and their weights are rounded. Costs enter only through the
pool's weights.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from math import ceil
from typing import Self

import numpy as np

from diaries.days import Integers, Mask, Numbers
from rules.language import nodes as n
from rules.language.matcher import Matcher
from rules.learning import logistic
from rules.learning.board import Bits, unpacked
from rules.learning.families import WORDS
from rules.learning.pool import Pool
from rules.learning.tuning import Tuning

_SPARE_STEPS = 10  # for signs that are tried and dropped again


@dataclass(frozen=True, eq=False)
class PointScore:
    pool: Pool
    chosen: list[int]  # places among the pool's signs
    fit: logistic.Fit
    most_points: int  # of one item
    top_band: float  # times that, for the bands of one value together

    def rounded(self, most_points: int) -> Self:
        """The same signs on a coarser or finer scale."""
        return replace(self, most_points=min(most_points, n.MOST_POINTS))

    @property
    def items(self) -> tuple[tuple[n.Condition, int], ...]:
        """Each condition with its points. The points of two cuts of one measure add up."""
        return tuple((self.pool.candidates.condition(sign), points) for sign, points in self._points.items())

    def rule(self, cut_off: int) -> n.Condition:
        """Cuts of one measure alone are no score: the cut that reaches the total says the same."""
        families, reached = self.pool.candidates.family[list(self._points)], np.cumsum(list(self._points.values()))
        if len(set(families)) == 1 and 0 < cut_off <= reached[-1]:
            return self.items[np.searchsorted(reached, cut_off)][0]
        return n.Score(self._total, cut_off)

    def totals(self, matcher: Matcher) -> Integers:
        """For each of the matcher's rows; 0 where the score could raise no alert."""
        return (matcher.values(self._total) * matcher.chances(self._total)).astype(int)

    def cut_off(self) -> int:
        """The lowest total at which an alert pays, at the costs that the pool is weighted by."""
        pool, points = self.pool, self._all_points
        table = np.vstack([np.ones(len(pool.labels)), points @ pool.held[self.chosen]])
        at_zero, per_point = logistic.fit(table, pool.labels, pool.counts, 1e-3).weights
        return max(ceil(-at_zero / per_point), 0)

    def fires(self, cut_off: int) -> Bits:
        """On the learner's board."""
        return self.pool.candidates.board.pack(self.board_totals >= cut_off)

    @cached_property
    def board_totals(self) -> Integers:
        held = unpacked(self.pool.candidates.bits[list(self._points)])
        return (held * np.array(list(self._points.values()), np.int16)[:, None]).sum(axis=0, dtype=np.int16)

    @cached_property
    def _all_points(self) -> Integers:
        """Of the ways to scale and round the weights, the one that loses least. Small numbers win a near tie."""
        weights, full = self.fit.weights[1:], self.fit.curvature
        curvature = full[1:, 1:] - np.outer(full[0, 1:], full[0, 1:]) / full[0, 0]  # with the intercept refitted
        highest = np.arange(1, self.most_points + 0.45, 0.1)
        options = np.round(highest[:, None] * weights / weights.max())
        nats_kept = (options @ curvature @ weights) ** 2 / (2 * (options @ curvature * options).sum(axis=1))
        family = self.pool.candidates.family[self.pool.signs[self.chosen]]
        top_band = (options @ (family[:, None] == family)).max(axis=1)
        fitting = top_band <= min(self.top_band * self.most_points, n.MOST_POINTS)
        points = options[np.where(fitting, nats_kept - highest / self.most_points / 4, -np.inf).argmax()].astype(int)
        return points // np.gcd.reduce(points)

    @cached_property
    def _points(self) -> dict[int, int]:
        """By candidate, from a family's loosest cut to its strictest."""
        pairs = zip(self.pool.signs[self.chosen].tolist(), self._all_points.tolist(), strict=True)
        return {sign: points for sign, points in sorted(pairs) if points}

    @cached_property
    def _total(self) -> n.Total:
        """Measure by measure, the weightiest first. Cuts of one value become bands, as on a bedside chart."""
        candidates = self.pool.candidates
        parts: list[tuple[int, n.Value]] = []
        for _, same_family in groupby(self._points, key=candidates.family.__getitem__):
            items = [n.Item(self._points[sign], candidates.condition(sign)) for sign in same_family]
            reached = np.cumsum([item.points for item in items]).tolist()
            if len(items) > 1 and reached[-1] <= n.MOST_POINTS:
                bands = tuple(n.Item(points, item.of) for points, item in zip(reached, items, strict=True))
                parts.append((reached[-1], n.Highest(bands)))
            else:
                parts += [(item.points, item) for item in items]
        weight: Counter[frozenset[str]] = Counter()
        for points, part in parts:
            weight[frozenset(part.columns)] += points
        place = {columns: rank for rank, (columns, _) in enumerate(weight.most_common())}
        parts.sort(key=lambda each: (place[frozenset(each[1].columns)], -each[0]))
        return n.Total(tuple(part for _, part in parts))


def fit_score(pool: Pool, most_conditions: int, tuning: Tuning) -> PointScore | None:
    """None if no sign earns its place."""
    picker = _Picker(pool, tuning)
    for _ in range(most_conditions + _SPARE_STEPS):
        if not picker.add(most_conditions):
            break
    return PointScore(pool, picker.chosen, picker.fit, tuning.most_points, tuning.top_band) if picker.chosen else None


class _Picker:
    def __init__(self, pool: Pool, tuning: Tuning) -> None:
        candidates = pool.candidates
        self._pool, self._size = pool, candidates.size[pool.signs]
        self._held, self._tuning = pool.held.astype(np.float32), tuning
        self._is_term = np.array([candidates.families[f].kind.startswith(WORDS) for f in candidates.family[pool.signs]])
        self._own_charge = tuning.item_evidence * candidates.length[pool.signs]
        self._ridge = tuning.ridge * candidates.repeats[pool.signs]
        self._untried: Mask = np.ones(len(pool.signs), bool)
        self.chosen: list[int] = []
        self._refit(None)
        self._loss_without = self.fit.loss

    @property
    def _charge(self) -> Numbers:
        """What each sign must save. Beside strong items, one that adds a trifle only lengthens the card."""
        return np.maximum(self._own_charge, self._tuning.item_share * (self._loss_without - self.fit.loss))

    def add(self, most_conditions: int) -> bool:
        """Add the sign that says most beyond the chosen ones, and drop those that it makes idle."""
        fitting = self._size <= most_conditions - self._size[self.chosen].sum()
        if not fitting.any():
            return False
        worth = np.where(self._untried & fitting, self._gains() - self._charge, 0)
        candidates = self._pool.candidates
        for sign in np.argsort(-worth, kind="stable")[: np.count_nonzero(worth > 0)].tolist():
            self._untried[sign] = False
            if candidates.board.supported(candidates.bits[self._pool.signs[sign]] & self._pool.days):
                self.chosen.append(sign)
                self._refit(np.append(self.fit.weights, 0))
                self._drop_idle()
                return True
        return False

    def _gains(self) -> Numbers:
        """The score test: the nats that each sign would save, with a weight above zero and the others refitted."""
        pool, risk = self._pool, self.fit.risk
        by_row = np.vstack([pool.labels - risk, pool.table(self.chosen) * (risk * (1 - risk))]) * pool.counts
        sums = self._held @ by_row.T.astype(np.float32)
        slope, own, shared = sums[:, 0], sums[:, 1], sums[:, 1:]
        explained = (shared @ np.linalg.inv(self.fit.curvature) * shared).sum(axis=1)
        gains = slope.clip(0) ** 2 / (2 * ((own - explained).clip(0) + self._ridge))
        # A stricter cut of a number is a band, but "withdrawal*" beside "withdraw*" is the same word again.
        both_terms = self._is_term[:, None] & self._is_term[self.chosen]
        sizes = own[:, None], own[self.chosen]
        compared_with = np.where(both_terms, np.minimum(*sizes), np.maximum(*sizes))
        repeats_one = (shared[:, 1:] >= self._tuning.alike * compared_with).any(axis=1)
        return np.where(repeats_one, 0, gains)

    def _drop_idle(self) -> None:
        """Those that save under half of what they were asked to on joining."""
        while self.chosen:
            variance = np.linalg.inv(self.fit.curvature).diagonal()[1:]
            worth = self.fit.weights[1:].clip(0) ** 2 / (2 * variance) - self._charge[self.chosen] / 2
            if worth.min() > 0:
                return
            del self.chosen[worth.argmin()]
            self._refit(np.delete(self.fit.weights, worth.argmin() + 1))

    def _refit(self, start: Numbers | None) -> None:
        pool = self._pool
        self.fit = logistic.fit(pool.table(self.chosen), pool.labels, pool.counts, self._ridge[self.chosen], start)
