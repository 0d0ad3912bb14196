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
from rules.learning.board import Bits, Board, nats_saved
from rules.learning.candidates import Candidates
from rules.learning.tuning import FEWEST_DAYS, Tuning

_NEARLY_ALWAYS = 0.9  # of all days


class Draft(NamedTuple):
    """Fires where at least `need` of the candidates `parts` hold."""

    need: int
    parts: tuple[int, ...]

    def plus(self, candidate: int) -> Draft:
        return Draft(self.need, tuple(sorted((*self.parts, int(candidate)))))

    def without(self, candidate: int, need: int) -> Draft:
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
    barriers: Barriers
    tuning: Tuning
    most_conditions: int
    alarm_price: float  # of a false alarm, in missed days
    nat_price: float  # of a nat of description, in missed days
    days_per_witness: float  # how many positive days make one independent piece of evidence
    nats_per_day: float  # the evidence in one caught day, from an independent witness
    partial: bool = False  # whether a revision may make an at-least-k rule

    def fires(self, draft: Draft) -> Bits:
        return self._holding(draft)[draft.need]

    def rule(self, draft: Draft) -> n.Condition:
        parts = tuple(map(self.candidates.condition, draft.parts))
        return n.all_of(parts) if draft.need == len(parts) else n.AtLeast(draft.need, parts)

    def saving(self, bits: Bits) -> Any:
        return self.board.saving(bits, self.alarm_price)

    def size(self, draft: Draft) -> int:
        """In conditions. A term with its exceptions is two."""
        return int(self.candidates.size[list(draft.parts)].sum())

    def length(self, draft: Draft, open_places: int = 0) -> float:
        partial = draft.need < len(draft.parts) + open_places
        return float(self.candidates.length[list(draft.parts)].sum()) + self.tuning.at_least_length * partial

    def merit(self, draft: Draft, open_days: Bits) -> float:
        return float(self.saving(self.fires(draft) & open_days)) - self.nat_price * self.length(draft)

    def allows(self, draft: Draft) -> bool:
        fired, last = self.fires(draft), np.array(draft.parts[-1:])
        return not self.barriers.bar(self.candidates, draft.parts[:-1], fired, fired, last)[0]

    def grow(self, open_days: Bits, width: int) -> list[Draft]:
        """Conjunctions that save something, the best first."""
        positives, negatives = self.board.count(open_days)
        base_rate = positives / max(positives + negatives, 1)
        merits: dict[Draft, float] = {}
        beam = [Draft(1, ())]
        for length in range(1, self.most_conditions + 1):
            best = max([0.0, *merits.values()])
            gains: dict[Draft, float] = {}
            for stem in beam:
                options = self._options(stem, open_days, best)
                if pick := self._best(stem, options, open_days):
                    draft, merits[draft] = pick
                    best = max(best, merits[draft])
                gains |= self._promising(stem, options, base_rate, best, width)
            ranked = sorted(gains, key=gains.__getitem__, reverse=True)[:width]
            leader = max(merits, key=merits.__getitem__, default=None)
            if leader and len(leader.parts) == length and leader not in ranked:
                ranked.append(leader)
            beam = [Draft(draft.need + 1, draft.parts) for draft in ranked]
        return sorted(merits, key=merits.__getitem__, reverse=True)

    def _promising(self, stem: Draft, options: Options, base_rate: float, best: float, most: int) -> dict[Draft, float]:
        """The longer stems that could still beat the `best` merit, by FOIL's information gain. One of each family."""
        length = self.length(stem, 1) + self.candidates.length[options.candidate]
        precision = options.caught.clip(1e-9) / (options.caught + options.false_alarms).clip(1e-9)
        gain = options.caught * np.log(precision / base_rate) - self.days_per_witness * length
        # A longer rule can at best lose every false alarm, and must pay for another condition.
        places = np.flatnonzero(options.caught - self.nat_price * (length + self._shortest) > best)
        places = places[np.argsort(-gain[places], kind="stable")]
        first_of_family = np.unique(self.candidates.family[options.candidate[places]], return_index=True)[1]
        return {stem.plus(options.candidate[place]): gain[place] for place in places[np.sort(first_of_family)[:most]]}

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
            kept = self.board.count(decided & self.candidates.bits[parts])
            surplus = self._surplus(kept, self.board.count(decided), self.candidates.length[parts])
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
                    belief = np.cumsum(np.exp(nats / self.tuning.doubt))
                    middle = stem.plus(options.candidate[np.searchsorted(belief, belief[-1] / 2)])
                    draft = middle if self.board.supported(self.fires(middle) & open_days) else draft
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
            bits = self.candidates.bits[part]
            holding[1:] = [more | (fewer & bits) for fewer, more in pairwise(holding)]
        return holding

    def _options(self, stem: Draft, open_days: Bits, floor: float, among: Integers | None = None) -> Options:
        """Each way to complete the stem. Its merit is -inf where it is no more than `floor`, or is not allowed.

        `among` names the other cuts of a condition that has proved itself already.
        """
        board, candidates = self.board, self.candidates
        already, deciding = self._sides(stem)
        undecided = deciding & open_days
        anyway = board.count(already & open_days)
        charge = self.nat_price * (self.length(stem, 1) + candidates.length)

        # Catches are cheap to count, and rule out most candidates even if they raised no false alarm.
        gained = candidates.counter.caught(undecided)
        at_best = gained + anyway[0] - self.alarm_price * anyway[1] - charge
        hopeful = (at_best > floor) & (gained >= max(FEWEST_DAYS - anyway[0], 1)) & self._may_join(stem)
        chosen = np.flatnonzero(hopeful) if among is None else among[hopeful[among]]

        added = candidates.counter.on(chosen, undecided)
        caught, false_alarms = (added + anyway).T
        merit = caught - self.alarm_price * false_alarms - charge[chosen]
        passing = np.flatnonzero(merit > floor)
        if stem.parts and among is None and len(passing):
            surplus = self._surplus(added[passing], board.count(undecided), candidates.length[chosen[passing]])
            passing = passing[surplus > 0]
        passing = passing[~self.barriers.bar(candidates, stem.parts, already, already | deciding, chosen[passing])]
        allowed = np.full(len(chosen), -np.inf)
        allowed[passing] = merit[passing]
        return Options(chosen, caught, false_alarms, allowed)

    def _surplus(self, kept: Numbers, of: Numbers, length: Numbers) -> Numbers:
        """Above 0 where a condition sorts the days that it decides better than some candidate would by chance."""
        return nats_saved(kept, of) - self.tuning.condition_evidence * length - 1e-6

    def _may_join(self, stem: Draft) -> Mask:
        """What fits into the rule, and is not another cut of one of its conditions."""
        allowed = (self.candidates.size <= self.most_conditions - self.size(stem)) & self.candidates.on_one_measure
        for part in stem.parts:
            siblings = self.candidates.siblings(part)
            allowed[siblings.start : siblings.stop] = False
        at_least_rule = stem.need <= len(stem.parts)
        return allowed & self._distinct_signs(list(stem.parts)) if at_least_rule else allowed

    def _distinct_signs(self, parts: list[int]) -> Mask:
        """What may join these in an at-least-k rule. A second cut of a column, or what nearly always holds, pads k."""
        column, telling = self.candidates.column, self.candidates.counter.shares < _NEARLY_ALWAYS
        return telling & ~np.isin(column, column[parts]) & telling[parts].all()

    def _best(self, stem: Draft, options: Options, open_days: Bits) -> tuple[Draft, float] | None:
        saves = np.flatnonzero((options.caught > self.alarm_price * options.false_alarms) & (options.merit > -np.inf))
        for place in saves[np.argsort(-options.merit[saves], kind="stable")[:20]]:
            draft = stem.plus(options.candidate[place])
            if self.board.supported(self.fires(draft) & open_days):
                return draft, float(options.merit[place])
        return None
