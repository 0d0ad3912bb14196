"""One rule at a time: grow it with a beam, then prune and revise it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from diaries.days import Integers, Mask, Numbers
from rules.language import nodes as n
from rules.learning.barriers import Barriers
from rules.learning.board import Bits, Board
from rules.learning.candidates import FEWEST_DAYS, FEWEST_PATIENTS, Candidates
from rules.learning.counting import BitCounter

_NEARLY_ALWAYS = 0.9  # of all days
_DOUBT = 1.5  # flattens the belief about a threshold, which was chosen on the same days
AT_LEAST_LENGTH = 3.0  # nats, for saying that not every condition is needed
_OWN_EVIDENCE = 0.7  # the share of its length that each condition must save by itself


def nats_saved(part: Numbers, whole: Numbers) -> Any:
    """How much shorter the labels' description gets by splitting off a part. Both are (positives, negatives)."""

    def length(counts: Numbers) -> Any:
        counts = np.maximum(counts, 1e-9, dtype=float)
        return (counts * np.log(counts.sum(axis=-1, keepdims=True) / counts)).sum(axis=-1)

    return length(whole) - length(part) - length(whole - part)


def _surplus(kept: Numbers, of: Numbers, length: Numbers) -> Numbers:
    return nats_saved(kept, of) - _OWN_EVIDENCE * length - 1e-6


class Draft(NamedTuple):
    """Fires where at least `need` of the candidates `parts` hold."""

    need: int
    parts: tuple[int, ...]

    def plus(self, candidate: int) -> "Draft":
        return Draft(self.need, tuple(sorted((*self.parts, int(candidate)))))

    def without(self, candidate: int, need: int) -> "Draft":
        return Draft(need, tuple(part for part in self.parts if part != candidate))


class Options(NamedTuple):
    """Ways to fill the last place of a draft."""

    candidate: Integers
    caught: Numbers
    false_alarms: Numbers
    merit: Numbers


@dataclass(frozen=True, eq=False)
class Search:
    """Merit is what a rule saves, counted in missed days, less a charge for its description length."""

    board: Board
    candidates: Candidates
    counter: BitCounter  # the candidates' bits on this board
    barriers: Barriers
    most_conditions: int
    alarm_price: float  # of a false alarm, in missed days
    nat_price: float  # of a nat of description, in missed days
    days_per_witness: float  # how many positive days make one independent piece of evidence
    nats_per_day: float  # the evidence in one caught day, from an independent witness
    partial: bool = False  # whether a revision may make an at-least-k rule
    usable: Mask | bool = True  # which candidates may be added

    def fires(self, draft: Draft) -> Bits:
        return self._holding(draft)[draft.need]

    def rule(self, draft: Draft) -> n.Condition:
        parts = tuple(map(self.candidates.condition, draft.parts))
        return n.all_of(parts) if draft.need == len(parts) else n.AtLeast(draft.need, parts)

    def saving(self, bits: Bits) -> Any:
        return self.board.count(bits) @ np.array([1, -self.alarm_price])

    def length(self, draft: Draft, open_places: int = 0) -> float:
        partial = draft.need < len(draft.parts) + open_places
        return float(self.candidates.length[list(draft.parts)].sum()) + AT_LEAST_LENGTH * partial

    def merit(self, draft: Draft, open_days: Bits) -> float:
        return float(self.saving(self.fires(draft) & open_days)) - self.nat_price * self.length(draft)

    def supported(self, bits: Bits) -> bool:
        patients = self.board.patient[self.board.caught(bits)]
        return len(patients) >= FEWEST_DAYS and len(set(patients.tolist())) >= FEWEST_PATIENTS

    def allows(self, draft: Draft) -> bool:
        fired = self.fires(draft)
        return not self.barriers.bar(draft.parts[:-1], fired, fired, np.array(draft.parts[-1:]))[0]

    def grow(self, open_days: Bits, width: int) -> list[Draft]:
        """Conjunctions that save something, the best first. FOIL's information gain steers the beam."""
        positives, negatives = self.board.count(open_days)
        base_rate = positives / max(positives + negatives, 1)
        found: dict[Draft, float] = {}
        beam = [Draft(1, ())]
        for _ in range(self.most_conditions):
            best = max([0.0, *found.values()])
            promising: dict[Draft, float] = {}
            for stem in beam:
                options = self._options(stem, open_days, best)
                if pick := self._best(stem, options, open_days):
                    found[pick[0]] = pick[1]
                    best = max(best, pick[1])
                precision = options.caught.clip(1e-9) / (options.caught + options.false_alarms).clip(1e-9)
                length = self.length(stem, 1) + self.candidates.length[options.candidate]
                gain = options.caught * np.log(precision / base_rate) - self.days_per_witness * length
                # A longer rule can at best lose every false alarm, and must pay for another condition.
                ceiling = options.caught - self.nat_price * (length + self._shortest)
                worthwhile = np.flatnonzero(ceiling > best)
                for place in self._one_per_family(options.candidate, gain, worthwhile, width):
                    promising[stem.plus(options.candidate[place])] = gain[place]
            ranked = sorted(promising, key=promising.__getitem__, reverse=True)[:width]
            if (
                found
                and (leader := max(found, key=found.__getitem__)) not in ranked
                and len(leader.parts) == beam[0].need
            ):
                ranked.append(leader)
            beam = [Draft(draft.need + 1, draft.parts) for draft in ranked]
            if not beam:
                break
        return sorted(found, key=found.__getitem__, reverse=True)

    def revise(self, draft: Draft, open_days: Bits) -> Draft:
        """Drop, replace and add conditions for as long as that raises the merit."""
        draft = self.prune(draft, open_days)
        merit = self.merit(draft, open_days)
        while True:
            picks = [self._best(stem, self._options(stem, open_days, merit), open_days) for stem in self._stems(draft)]
            better = max(filter(None, picks), key=lambda pick: pick[1], default=None)
            if better is None or better[1] <= merit + 1e-4:
                return self.prune(draft, open_days)
            draft, merit = better

    def prune(self, draft: Draft, open_days: Bits) -> Draft:
        """Drop conditions that sort the days no better than some candidate would by chance."""
        while len(parts := list(draft.parts)) > 1:
            decided = np.array([self._sides(draft.without(part, draft.need))[1] for part in parts]) & open_days
            kept = self.board.count(decided & self.counter.bits[parts])
            surplus = _surplus(kept, self.board.count(decided), self.candidates.length[parts])
            if surplus.min() > 0:
                break
            weakest, needs = parts[surplus.argmin()], {max(draft.need - 1, 1), min(draft.need, len(parts) - 1)}
            shorter = max((draft.without(weakest, need) for need in needs), key=lambda d: self.merit(d, open_days))
            if not self.allows(shorter):
                break
            draft = shorter
        return draft

    def centre(self, draft: Draft, open_days: Bits) -> Draft:
        """Move each threshold to the middle of those that the data can hardly tell apart."""
        for part in draft.parts:
            if len(self.candidates.siblings(part)) > 1:
                stem = draft.without(part, draft.need)
                options = self._options(stem, open_days, -np.inf, np.array(self.candidates.siblings(part)))
                if np.isfinite(options.merit).any():
                    nats = (options.merit - options.merit.max()) * self.nats_per_day / self.days_per_witness
                    belief = np.cumsum(np.exp(nats / _DOUBT))
                    middle = stem.plus(options.candidate[np.searchsorted(belief, belief[-1] / 2)])
                    draft = middle if self.supported(self.fires(middle) & open_days) else draft
        return draft

    @cached_property
    def _shortest(self) -> float:
        return float(self.candidates.length.min(initial=np.inf))

    def _stems(self, draft: Draft) -> Iterator[Draft]:
        """Each draft that lacks one condition and, once that is filled in, is a step away from this one."""
        need, size = draft.need, len(draft.parts)
        for part in draft.parts:
            yield draft.without(part, need)
        if size > 1:
            # Dropping one is refilling the draft that lacks two.
            for first, second in zip(draft.parts, (*draft.parts[1:], draft.parts[0]), strict=True):
                for fewer in {need - 1, need}:
                    if fewer == size - 1 or 2 <= fewer < size - 1:
                        yield draft.without(first, fewer).without(second, fewer)
        if size < self.most_conditions:
            yield Draft(need + 1, draft.parts)
            if need >= 2 and self.partial:
                yield draft

    def _sides(self, stem: Draft) -> tuple[Bits, Bits]:
        """Where a stem fires without one more condition, and where that condition decides."""
        *_, nearly, already = self._holding(stem)
        return already, nearly & ~already

    def _holding(self, draft: Draft) -> list[Bits]:
        """For each count up to `need`: where at least that many parts hold."""
        holding = [self.board.filled, *[np.zeros_like(self.board.filled)] * draft.need]
        for part in draft.parts:
            bits = self.counter.bits[part]
            holding[1:] = [more | (fewer & bits) for fewer, more in pairwise(holding)]
        return holding

    def _options(self, stem: Draft, open_days: Bits, floor: float, among: Integers | None = None) -> Options:
        """The candidates that could lift the stem's merit above `floor`."""
        board, candidates = self.board, self.candidates
        already, deciding = self._sides(stem)
        certain, pivotal = already & open_days, deciding & open_days
        caught, sure = self.counter.most_caught(pivotal), board.count(certain)
        charge = self.nat_price * (self.length(stem, 1) + candidates.length)
        hopeful = (caught + sure[0] >= FEWEST_DAYS) & (caught > 0) & self.usable
        hopeful &= caught + sure[0] - self.alarm_price * sure[1] - charge > floor
        for part in stem.parts:
            siblings = candidates.siblings(part)
            hopeful[siblings.start : siblings.stop] = False
        if stem.need <= len(stem.parts):
            hopeful &= self._distinct_signs(list(stem.parts))
        chosen = np.flatnonzero(hopeful) if among is None else among[hopeful[among]]
        counts = self.counter.on(chosen, pivotal) + sure
        positives, negatives = counts.T
        merit = positives - self.alarm_price * negatives - charge[chosen]
        if stem.parts and among is None and len(rivals := np.flatnonzero(merit > floor)):
            surplus = _surplus(counts[rivals] - sure, board.count(pivotal), candidates.length[chosen[rivals]])
            merit[rivals[surplus <= 0]] = -np.inf
        merit[merit <= floor] = -np.inf
        merit[self.barriers.bar(stem.parts, already, already | deciding, chosen)] = -np.inf
        return Options(chosen, positives, negatives, merit)

    def _distinct_signs(self, parts: list[int]) -> Mask:
        """What may join these in an at-least-k rule. A second cut of a column, or what nearly always holds, pads k."""
        column, telling = self.candidates.column, self.counter.shares < _NEARLY_ALWAYS
        return telling & ~np.isin(column, column[parts]) & telling[parts].all()

    def _best(self, stem: Draft, options: Options, open_days: Bits) -> tuple[Draft, float] | None:
        saves = np.flatnonzero((options.caught > self.alarm_price * options.false_alarms) & (options.merit > -np.inf))
        for place in saves[np.argsort(-options.merit[saves], kind="stable")[:20]]:
            draft = stem.plus(options.candidate[place])
            if self.supported(self.fires(draft) & open_days):
                return draft, float(options.merit[place])
        return None

    def _one_per_family(self, candidate: Integers, gain: Numbers, places: Integers, most: int) -> Integers:
        places = places[np.argsort(-gain[places], kind="stable")]
        first = np.unique(self.candidates.family[candidate[places]], return_index=True)[1]
        return places[np.sort(first)[:most]]
