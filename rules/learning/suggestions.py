"""Single changes that would make a rule cheaper, and what its false alarms have in common."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from diaries.days import Mask
from rules.language import nodes as n
from rules.language.editing import tests, threshold, with_threshold, without
from rules.learning.board import Board
from rules.learning.candidates import Candidates
from rules.learning.families import Bench
from rules.learning.feedback import Feedback
from rules.learning.shapes import family_key
from rules.learning.tuning import TUNING
from rules.scoring.anatomy import threshold_curve
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer

_OPPOSITE: dict[n.Comparison, n.Comparison] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True)
class Suggestion:
    change: str  # "add", "drop" or "move"
    condition: n.Condition
    rule: n.Condition  # with the change made
    caught: int  # more or fewer positive days
    false_alarms: int
    saves: float


@dataclass(frozen=True)
class Trait:
    condition: n.Condition
    of_false_alarms: float  # the share that have it
    of_catches: float


class Adviser:
    def __init__(self, scorer: Scorer, feedback: Feedback) -> None:
        self._scorer, self._board = scorer, Board.of(scorer.cohort)
        self._candidates = Candidates.listed(Bench(scorer.cohort, self._board, scorer.matcher, TUNING), feedback)

    def suggestions(self, rule: n.Condition, costs: Costs, most: int = 5) -> list[Suggestion]:
        scorer = self._scorer
        changes = [("add", added, n.all_of((rule, added))) for added in self._additions(rule, costs, most)]
        for path, test in tests(rule):
            if shorter := without(rule, path):
                changes.append(("drop", test, shorter))
            if threshold(test) is not None:
                best = min(threshold_curve(rule, path, scorer, costs), key=lambda point: point["cost"])["threshold"]
                changes.append(("move", with_threshold(test, (), best), with_threshold(rule, path, best)))
        now, found = scorer.days(scorer.bits(rule)), []
        for change, condition, changed in changes:
            caught, false_alarms = np.subtract(scorer.days(scorer.bits(changed)), now).tolist()
            saves = float(costs.saved(caught, false_alarms))
            # A condition that saves less than one miss would shut patients out on the strength of a few days.
            if saves >= {"add": costs.miss, "move": costs.false_alarm, "drop": 0}[change]:
                found.append(Suggestion(change, condition, changed, caught, false_alarms, saves))
        return sorted(found, key=lambda suggestion: -suggestion.saves)[:most]

    def traits(self, fired: Mask, most: int = 4) -> list[Trait]:
        """What holds on many of the false alarms and few of the catches. Mostly that is the lack of a sign."""
        board, candidates = self._board, self._candidates
        bits = board.bits(fired)
        if board.count(bits).min() < 3:
            return []
        shares = candidates.counter.all_on(bits) / board.count(bits)
        gap = np.abs(shares[:, 1] - shares[:, 0]) - 0.01 * candidates.length
        traits = []
        for best in self._best_of_each_family(gap, most):
            (of_catches, of_false_alarms), condition = shares[best].tolist(), candidates.condition(best)
            if gap[best] <= 0.1:
                break
            if of_false_alarms > of_catches:
                traits.append(Trait(condition, of_false_alarms, of_catches))
            else:
                traits.append(Trait(self._lack_of(condition, fired), 1 - of_false_alarms, 1 - of_catches))
        return traits

    def _lack_of(self, condition: n.Condition, days: Mask) -> n.Condition:
        """The opposite comparison reads better, where it means the same on these days."""
        if isinstance(condition, n.Compare) and condition.operator in _OPPOSITE:
            opposite, holds = replace(condition, operator=_OPPOSITE[condition.operator]), self._scorer.matcher.holds
            if (holds(opposite) != holds(condition))[days].all():
                return opposite
        return n.Not(condition)

    def _additions(self, rule: n.Condition, costs: Costs, most: int) -> Iterable[n.Condition]:
        board, candidates = self._board, self._candidates
        caught, false_alarms = board.count(candidates.bits & board.bits(self._scorer.matcher.fires(rule))).T
        # Of conditions that save alike, the plainest.
        merit = costs.saved(caught, false_alarms) - 0.1 * costs.false_alarm * candidates.length
        merit[np.isin(candidates.keys, [family_key(test) for _, test in tests(rule)]) | (caught == 0)] = -np.inf
        return [candidates.condition(c) for c in self._best_of_each_family(merit, most) if np.isfinite(merit[c])]

    def _best_of_each_family(self, merit: np.ndarray, most: int) -> list[int]:
        order = np.argsort(-merit, kind="stable")
        first = np.unique(self._candidates.family[order], return_index=True)[1]
        return order[np.sort(first)[:most]].tolist()
