"""Cost-sensitive RIPPER: cover the positive days rule by rule, stop by description length, optimise."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations
from typing import Any, Self

import numpy as np

from rules.learning.barriers import Barriers
from rules.learning.board import Bits, Board, nats_saved
from rules.learning.candidates import Candidates
from rules.learning.feedback import Learning
from rules.learning.search import Draft, Search
from rules.learning.tuning import Tuning


@dataclass(frozen=True, eq=False)
class Ripper:
    search: Search
    uncovered: Bits  # the days that it learns from
    budget: int  # conditions in the whole set
    beam: int
    needs_evidence: bool = True
    # Optimisation keeps asking for the best rule on the same open days.
    _found: dict[tuple[int, bytes], Draft | None] = field(default_factory=dict, init=False)

    @classmethod
    def of(
        cls, candidates: Candidates, barriers: Barriers, days: Bits, ratio: float, learning: Learning, tuning: Tuning
    ) -> Self:
        """`ratio` is the cost of a miss, in false alarms."""
        board = candidates.board
        search = Search(board, candidates, barriers, tuning, learning.max_conditions, **_prices(board, ratio, tuning))
        return cls(search, days, learning.max_total_conditions, tuning.beam)

    def fit(self) -> list[Draft]:
        search, drafts = self.search, self._fit()
        # Where misses are very dear, broad rules crowd sharp ones out, so those get a start of their own.
        usual = search.tuning.usual_ratio
        if search.alarm_price < 1 / usual and not self._pays_everywhere(self.uncovered):
            sharper = replace(self, search=replace(search, **_prices(search.board, usual, search.tuning)))
            drafts = max(drafts, self.cover(sharper._fit()), key=self._merit)
        return drafts

    def _fit(self) -> list[Draft]:
        drafts = self.cover([])
        for _ in range(self.search.tuning.passes):
            before, drafts = drafts, self.cover(self._optimise(drafts))
            if drafts == before:
                break
        drafts = self._merge(drafts)
        for place, draft in enumerate(drafts):
            drafts[place] = self.search.centre(draft, self.left(drafts, but=draft))
        return drafts

    def lenient(self) -> Self:
        """A quick learner that asks only that a rule saves something, for runners-up."""
        search = replace(self.search, nat_price=self.search.nat_price / 2)
        return replace(self, search=search, beam=4, needs_evidence=False)

    def cover(self, drafts: Sequence[Draft], most_rules: int = 100) -> list[Draft]:
        drafts = list(drafts)
        while len(drafts) < most_rules and (draft := self._next(self._within_budget(drafts), self.left(drafts))):
            drafts.append(draft)
        return drafts

    def left(self, drafts: list[Draft], but: Draft | None = None) -> Bits:
        fired = (self.search.fires(draft) for draft in drafts if draft is not but)
        return reduce(lambda left, bits: left & ~bits, fired, self.uncovered)

    def _within_budget(self, others: list[Draft]) -> Search:
        room = self.budget - sum(map(self.search.size, others))
        return replace(self.search, most_conditions=min(room, self.search.most_conditions))

    def _next(self, search: Search, left: Bits) -> Draft | None:
        key = search.most_conditions, left.tobytes()
        if key not in self._found:
            self._found[key] = self._grown(search, left)
        return self._found[key]

    def _grown(self, search: Search, left: Bits) -> Draft | None:
        for grown in search.grow(left, self.beam)[:4]:
            pruned = search.revise(grown, left) if self.needs_evidence else search.prune(grown, left)
            if self._passes(pruned, left):
                return pruned
            if search.merit(pruned, left) <= 0:
                break
        return None

    def _optimise(self, drafts: list[Draft]) -> list[Draft]:
        """Each rule in the light of all the others: kept, revised, replaced or deleted."""
        drafts = list(drafts)
        for draft in list(drafts):
            place = drafts.index(draft)
            others = drafts[:place] + drafts[place + 1 :]
            search, left = self._within_budget(others), self.left(others)
            versions = (draft, search.revise(draft, left), self._next(search, left))
            passing = [version for version in versions if version and self._passes(version, left)]
            drafts[place : place + 1] = sorted(passing, key=lambda version: -search.merit(version, left))[:1]
        return drafts

    def _merge(self, drafts: list[Draft]) -> list[Draft]:
        """Rules on the same few signs may become one at-least-k rule.

        This comes last: tried earlier, it glues unrelated syndromes together.
        """
        for seed in self._seeds(drafts):
            unrelated = self._unrelated(drafts, seed)
            search, left = replace(self._within_budget(unrelated), partial=True), self.left(unrelated)
            if search.size(seed) <= search.most_conditions:
                merged = search.revise(seed, left)
                trial = [*unrelated, merged]
                if self._merit(trial) > self._merit(drafts) and self._passes(merged, left) and search.allows(merged):
                    drafts = trial
        return drafts

    def _seeds(self, drafts: list[Draft]) -> list[Draft]:
        """Each rule; and, where it is nearly as good already, all but one of the signs of two rules or of many."""
        family = self.search.candidates.family
        by_sign = [{family[part]: part for part in draft.parts} for draft in drafts]
        uses = Counter([*signs for signs in by_sign])
        recurring = {sign: part for signs in by_sign for sign, part in signs.items() if uses[sign] > 1}
        pooled = [recurring, *(one | other for one, other in combinations(by_sign, 2))]
        joint = (Draft(len(signs) - 1, tuple(sorted(signs.values()))) for signs in pooled if len(signs) > 2)
        bar = 0.9 * self._merit(drafts)
        promising = [seed for seed in joint if self._merit([*self._unrelated(drafts, seed), seed]) > bar]
        return [*(draft for draft in drafts if len(draft.parts) > 1), *dict.fromkeys(promising)]

    def _unrelated(self, drafts: list[Draft], to: Draft) -> list[Draft]:
        family = self.search.candidates.family
        return [draft for draft in drafts if set(family[list(to.parts)]).isdisjoint(family[list(draft.parts)])]

    def _merit(self, drafts: list[Draft]) -> float:
        saving = self.search.saving(self.uncovered & ~self.left(drafts))
        return float(saving) - self.search.nat_price * sum(map(self.search.length, drafts))

    def _passes(self, draft: Draft, left: Bits) -> bool:
        search = self.search
        if search.merit(draft, left) <= 0 or not search.board.supported(search.fires(draft) & left):
            return False
        return not self.needs_evidence or self._pays_everywhere(left) or self._surplus(draft, left) > 0

    def _pays_everywhere(self, left: Bits) -> bool:
        """Where alerting on every day beats never alerting, that needs no evidence of a pattern."""
        return bool(self.search.saving(left) > 0)

    def _surplus(self, draft: Draft, left: Bits) -> float:
        """The description-length stop: nats saved in describing the labels, less those spent on the rule."""
        search, board, tuning = self.search, self.search.board, self.search.tuning
        fired = search.fires(draft) & left
        saved = nats_saved(board.count(fired), board.count(left)) / board.days_per_witness(
            fired, tuning.longest_episode
        )
        return float(saved) - tuning.rule_evidence * search.length(draft)


def _prices(board: Board, ratio: float, tuning: Tuning) -> dict[str, Any]:
    days_per_witness = board.days_per_witness(board.filled, tuning.longest_episode)
    nats_per_day = _nats_per_day(board, 1 / ratio)
    return {
        "alarm_price": 1 / ratio,
        # The square is empirical: days that cluster in visits also cluster in patients.
        "nat_price": days_per_witness**2 * tuning.brevity / nats_per_day * min(1, tuning.usual_ratio / ratio),
        "days_per_witness": days_per_witness,
        "nats_per_day": nats_per_day,
    }


def _nats_per_day(board: Board, alarm_price: float) -> float:
    """The log-likelihood ratio of a caught day, under the risk model whose best rule is the cheapest rule.

    In that model a day's risk is `low` or `high`, and a false alarm weighs `alarm_price` times a catch.
    """
    positives, negatives = board.count(board.filled).tolist()
    low = min(max(positives, 1) / (positives + negatives + 1), alarm_price / (1 + alarm_price) / 2)
    high = np.geomspace(low, 1, 1000)[1:-1]
    of_catch, of_false_alarm = np.log(high / low), np.log((1 - low) / (1 - high))
    return float(of_catch[np.abs(of_false_alarm / of_catch - alarm_price).argmin()])
