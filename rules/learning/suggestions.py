"""Single changes that would make a rule cheaper, and what its false alarms have in common.

A conjunction gains or loses a condition, or moves a threshold. A score gains or loses an item, or moves its cut-off.
Other items give other totals, so each of those changes comes with the cut-off that suits it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from diaries.days import Mask, Numbers
from diaries.measures import Catalogue
from rules.language import editing
from rules.language import nodes as n
from rules.language.editing import Path, tests
from rules.language.english import phrase_of
from rules.learning.board import Board
from rules.learning.candidates import Candidates
from rules.learning.families import Bench
from rules.learning.feedback import Feedback
from rules.learning.shapes import family_key
from rules.learning.tuning import FEWEST_DAYS, TUNING
from rules.scoring.anatomy import ALWAYS, threshold_curve, with_limit
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer

_OPPOSITE: dict[n.Comparison, n.Comparison] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_MOST_POINTS = 5  # of a new item
_OF_A_KIND = 2  # items to add, and items to drop, so that a new cut-off always finds room in the list


@dataclass(frozen=True)
class Suggestion:
    change: str  # "add", "drop" or "move"
    part: n.Condition | n.Item | None  # what comes, goes or moves; None if only a score's cut-off does
    rule: n.Condition  # with the change made
    caught: int  # more or fewer positive days
    false_alarms: int
    saves: float
    cutoff: int | None = None  # a score's new one
    ends_milder: bool = False  # that cut-off leaves no room for the score's milder action

    def words(self, catalogue: Catalogue) -> str:
        """To follow the name of the change, as in "Drop: ..."."""
        said = [phrase_of(self.part, catalogue)] if self.part else []
        if self.cutoff is not None:
            said.append(
                f"alert from a total of {self.cutoff}" + (", with no milder action" if self.ends_milder else "")
            )
        return "; then ".join(said)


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
        """Those that save most come first."""
        found = []
        # A sign that saves less than one miss would change who is alerted on the strength of a few days.
        least = {"add": costs.miss, "move": costs.false_alarm, "drop": 0}
        for change, condition, changed in self._condition_changes(rule, costs, most):
            if (tried := self._tried(change, condition, changed, rule, costs)).saves >= least[change]:
                found.append(tried)
        for path, test in tests(rule):
            if isinstance(test, n.Score):
                found += self._score_changes(rule, path, test, costs)
        return _best(found, most)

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

    def _tried(
        self, change: str, part: n.Condition | n.Item | None, changed: n.Condition, rule: n.Condition, costs: Costs
    ) -> Suggestion:
        after, before = (self._scorer.days(self._scorer.bits(each)) for each in (changed, rule))
        caught, false_alarms = np.subtract(after, before).tolist()
        return Suggestion(change, part, changed, caught, false_alarms, float(costs.saved(caught, false_alarms)))

    def _condition_changes(
        self, rule: n.Condition, costs: Costs, most: int
    ) -> Iterator[tuple[str, n.Condition, n.Condition]]:
        # Beside a score, a further condition would silence everybody who lacks that one sign.
        if not editing.scores(rule):
            yield from (("add", added, n.all_of((rule, added))) for added in self._additions(rule, costs, most))
        for path, test in tests(rule):
            if shorter := editing.without(rule, path):
                yield "drop", test, shorter
            if editing.threshold(test) is not None:
                curve = threshold_curve(rule, path, self._scorer, costs)
                best = min(curve, key=lambda point: point["cost"])["threshold"]
                yield "move", editing.with_threshold(test, (), best), editing.with_threshold(rule, path, best)

    def _score_changes(self, rule: n.Condition, path: Path, score: n.Score, costs: Costs) -> list[Suggestion]:
        """An item is offered only if it does better than a new cut-off would alone."""

        def with_best_cutoff(change: str, item: n.Item | None, changed: n.Condition) -> Suggestion:
            cutoff = self._best_cutoff(changed, path, costs)
            changed = with_limit(changed, path, cutoff, self._scorer.cohort.days.catalogue)
            tried = self._tried(change, item, changed, rule, costs)
            if cutoff == score.cutoff:
                return tried
            return replace(tried, cutoff=cutoff, ends_milder=bool(score.milder and cutoff <= score.milder.cutoff))

        moved = with_best_cutoff("move", None, rule)
        giving = sum(item.points > 0 for item in score.total.items)
        dropped = [
            with_best_cutoff("drop", item, cast(n.Condition, editing.without(rule, place)))
            for place, item in editing.items(score, path)
            if giving > 1 or (giving and item.points < 0)  # some item must be left to give points
        ]
        new_items = self._new_items(rule, path, score, moved.cutoff or score.cutoff, costs)
        added = [with_best_cutoff("add", item, editing.with_item(rule, path, item)) for item in new_items]
        return [
            *([moved] if moved.saves >= costs.false_alarm else []),
            *_best([each for each in dropped if each.saves >= moved.saves], _OF_A_KIND),
            *_best([each for each in added if each.saves >= moved.saves + costs.miss], _OF_A_KIND),
        ]

    def _best_cutoff(self, rule: n.Condition, path: Path, costs: Costs) -> int:
        """Of those that can be reached and cost the same, the nearest to the present one."""
        score = cast(n.Score, editing.part_at(rule, path))
        curve = threshold_curve(rule, path, self._scorer, costs)
        cost_at = {
            round(point["threshold"]): point["cost"] for point in curve if point["threshold"] <= score.total.most
        }
        return min(cost_at, key=lambda at: (cost_at[at], abs(at - score.cutoff)), default=score.total.most)

    def _new_items(self, rule: n.Condition, path: Path, score: n.Score, cutoff: int, costs: Costs) -> list[n.Item]:
        """Points for a sign matter only on the days that they lift over the cut-off, so only those are counted."""
        board, candidates, matcher = self._board, self._candidates, self._scorer.matcher
        regardless = matcher.holds(editing.swapped(rule, path, n.Not(ALWAYS)))
        decided_by_score = matcher.holds(editing.swapped(rule, path, ALWAYS)) & ~regardless & matcher.chances(rule)
        deciding, totals = board.bits(decided_by_score), matcher.values(score.total).take(board.rows)
        near = range(cutoff - _MOST_POINTS, cutoff + _MOST_POINTS)
        days_at = {total: board.pack(totals == total) & deciding for total in near}
        with_sign = {total: candidates.counter.all_on(days) for total, days in days_at.items()}
        merit, points = np.full(len(candidates), -np.inf), np.ones(len(candidates), int)
        for given in range(1, _MOST_POINTS + 1):
            for rise in range(given + 1):  # of the cut-off
                lifted = np.sum([with_sign[cutoff + rise - short] for short in range(1, given + 1)], axis=0)
                lost = board.count(board.union(days_at[total] for total in range(cutoff, cutoff + rise)))
                saved = costs.saved(*(lifted - lost).T)
                better = (saved > merit) & (lifted[:, 0] >= FEWEST_DAYS)
                merit[better], points[better] = saved[better], given
        return [n.Item(int(points[c]), candidates.condition(c)) for c in self._plainest(merit, rule, costs, 4)]

    def _additions(self, rule: n.Condition, costs: Costs, most: int) -> list[n.Condition]:
        board, candidates = self._board, self._candidates
        caught, false_alarms = board.count(candidates.bits & board.bits(self._scorer.matcher.fires(rule))).T
        saved = np.where(caught > 0, costs.saved(caught, false_alarms), -np.inf)
        return [candidates.condition(c) for c in self._plainest(saved, rule, costs, most)]

    def _plainest(self, saved: Numbers, rule: n.Condition, costs: Costs, most: int) -> list[int]:
        """The candidates that save most and are new to the rule. Of those that save alike, the plainest."""
        used = [*(test for _, test in tests(rule)), *(item.of for _, item in editing.items(rule))]
        merit = saved - 0.1 * costs.false_alarm * self._candidates.length
        merit[np.isin(self._candidates.keys, list(map(family_key, used)))] = -np.inf
        return [c for c in self._best_of_each_family(merit, most) if np.isfinite(merit[c])]

    def _best_of_each_family(self, merit: np.ndarray, most: int) -> list[int]:
        order = np.argsort(-merit, kind="stable")
        first = np.unique(self._candidates.family[order], return_index=True)[1]
        return order[np.sort(first)[:most]].tolist()


def _best(suggestions: list[Suggestion], most: int) -> list[Suggestion]:
    return sorted(suggestions, key=lambda suggestion: -suggestion.saves)[:most]
