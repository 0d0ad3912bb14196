"""The one other version that a rejection's reason invites: stricter, shorter, or earlier."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from rules.language import nodes as n
from rules.language.editing import items, swapped, tests, without
from rules.learning.board import Bits, nats_saved
from rules.learning.feedback import TOO_COMPLICATED, TOO_LATE, TOO_MANY_FALSE_ALARMS, Feedback
from rules.learning.learner import Found, Learner
from rules.learning.shapes import family_key
from rules.scoring.figures import lead_days

_FEWER_FALSE_ALARMS = 2 / 3  # of the rejected rule's
_MOST_ADDITIONS = 10


class Reviser:
    def __init__(self, learner: Learner, feedback: Feedback, ratio: float) -> None:
        self._learner, self._feedback, self._price = learner, feedback, 1 / ratio
        self._board, self._matcher = learner.board, learner.bench.matcher

    def unanswered(self) -> list[tuple[n.Condition, str]]:
        """The rejected rules whose objections have not had their one answer yet."""
        return [(rule, objection) for rule, objection in self._feedback.objections if not self._was_revised(rule)]

    def versions_of(self, rule: n.Condition, objection: str) -> list[Found]:
        make = {TOO_MANY_FALSE_ALARMS: self._stricter, TOO_COMPLICATED: self._shorter, TOO_LATE: self._looser}
        catalogue = self._matcher.days.catalogue
        allowed = (each for each in make[objection](rule) if not self._feedback.bars_rule(each, catalogue))
        return [Found(each, self._fires(each)) for each in allowed if self.meets(objection, rule, each)]

    def meets(self, objection: str, rule: n.Condition, version: n.Condition) -> bool:
        """Whether the version answers what was held against the rule."""
        if objection == TOO_MANY_FALSE_ALARMS:
            return self._false_alarms(version) <= _FEWER_FALSE_ALARMS * self._false_alarms(rule)
        if objection == TOO_LATE:
            return self._warned_ahead(version) > self._warned_ahead(rule)
        return len(version.conditions) < len(rule.conditions)

    def share_catches(self, rule: n.Condition, other: n.Condition) -> bool:
        """Whether most of the catches of one of them are the other's too."""
        caught, theirs = (self._board.caught(self._fires(each)) for each in (rule, other))
        return bool(2 * (caught & theirs).sum() > min(caught.sum(), theirs.sum()))

    def best(self, versions: list[Found], days: Bits) -> list[Found]:
        """The one that saves most on these days, if any pays. Of equals, the first."""
        board = self._board
        paying = [
            v for v in versions if board.saving(v.fires & days, self._price) > 0 and board.supported(v.fires & days)
        ]
        return sorted(paying, key=lambda version: -board.saving(version.fires & days, self._price))[:1]

    def stands_out(self, version: Found) -> bool:
        """The test of evidence, with each condition as long as a usual candidate. A score has its own, in folds."""
        if isinstance(version.rule, n.Score):
            return True
        learner, board = self._learner, self._board
        saved = nats_saved(board.count(version.fires & learner.days), board.count(learner.days))
        length = len(version.rule.conditions) * np.median(learner.every_candidate.length)
        return bool(saved / learner.bench.days_per_witness > learner.bench.tuning.rule_evidence * length)

    def _was_revised(self, rule: n.Condition) -> bool:
        """Whether experts have judged another rule on these measures and mostly these catches."""
        columns, rejected = set(rule.columns), self._feedback.rejected
        judged = (*rejected, *self._feedback.settled)
        akin = [other for other in judged if columns <= set(other.columns) or columns >= set(other.columns)]
        if isinstance(rule, n.Score):  # under a budget, its version is learned anew, and may read other measures
            akin += [other for other in self._feedback.proposed if isinstance(other, n.Score)]
        return any(other != rule and self.share_catches(rule, other) for other in akin)

    def _stricter(self, rule: n.Condition) -> Iterator[n.Condition]:
        fires, most = self._fires(rule), _FEWER_FALSE_ALARMS * self._false_alarms(rule)
        added = [] if isinstance(rule, n.Score) else self._with_one_more(rule, fires, most)
        for version in (*self._moved(rule), *added):
            own = self._fires(version)
            if (own != fires).any() and not (own & ~fires).any():
                yield version

    def _looser(self, rule: n.Condition) -> Iterator[n.Condition]:
        yield from (*self._moved(rule), *_less_one(rule))

    def _shorter(self, rule: n.Condition) -> Iterator[n.Condition]:
        """Less one condition. A score loses half of its items, each time the one that it misses least."""
        if not isinstance(rule, n.Score):
            yield from _less_one(rule)
            return
        score = rule
        while len(score.total.items) > max(len(rule.total.items) // 2, 1):
            fewer = (cast(n.Score, without(score, path)) for path, _ in items(score))
            score = max(fewer, key=self._best_saving)
        if score is not rule:
            yield from self._moved(score)

    def _moved(self, rule: n.Condition) -> Iterator[n.Condition]:
        """With another cut-off, or with one threshold at another of the learner's cuts."""
        if isinstance(rule, n.Score):
            yield from (replace(rule, cutoff=cutoff, milder=None) for cutoff in range(1, rule.total.most + 1))
            return
        candidates = self._learner.every_candidate
        for path, test in tests(rule):
            for candidate in np.flatnonzero(candidates.keys == family_key(test)).tolist():
                yield swapped(rule, path, candidates.condition(candidate))

    def _with_one_more(self, rule: n.Condition, fires: Bits, most_false_alarms: float) -> list[n.Condition]:
        learner, candidates = self._learner, self._learner.every_candidate
        counts = candidates.counter.all_on(fires & learner.uncovered)
        merit = counts @ np.array([1, -self._price]) - self._price * candidates.length
        room = learner.learning.max_conditions - len(rule.conditions)
        new = ~np.isin(candidates.keys, [family_key(test) for _, test in tests(rule)])
        # It must sort the days better than chance, or age and sex would decide who is warned.
        evidence = nats_saved(counts, self._board.count(fires & learner.uncovered)) / learner.bench.days_per_witness
        proven = evidence > candidates.length
        fitting = np.flatnonzero((counts[:, 1] <= most_false_alarms) & (candidates.size <= room) & new & proven)
        best = fitting[np.argsort(-merit[fitting], kind="stable")[:_MOST_ADDITIONS]]
        return [n.And((rule, candidates.condition(candidate))) for candidate in best]

    def _best_saving(self, score: n.Score) -> float:
        """At any cut-off."""
        cohort = self._learner.bench.cohort
        totals = self._matcher.values(score.total).clip(0).astype(int)
        by_total = np.bincount(totals, cohort.positive - self._price * cohort.negative)
        return float(np.cumsum(by_total[:0:-1]).max(initial=0))

    def _false_alarms(self, rule: n.Condition) -> float:
        return float(self._board.count(self._fires(rule))[1])

    def _warned_ahead(self, rule: n.Condition) -> int:
        return int((lead_days(self._matcher.fires(rule), self._learner.bench.cohort) >= 1).sum())

    def _fires(self, rule: n.Condition) -> Bits:
        return self._board.bits(self._matcher.fires(rule))


def _less_one(rule: n.Condition) -> list[n.Condition]:
    if isinstance(rule, n.Score):
        return []
    return [shorter for path, _ in tests(rule) if (shorter := without(rule, path))]
