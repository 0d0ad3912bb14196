"""What experts' rejections leave a plan to offer.

A rejected rule's visits are no evidence for another. But a score that was rejected for a reason that steers is often
all that was found, so the plan may learn its visits again, and offer what meets the objection.
"""

from dataclasses import replace

import numpy as np

from diaries.days import Mask
from rules.language.nodes import Condition, Score
from rules.learning.barriers import Barriers, telling_price
from rules.learning.board import unpacked
from rules.learning.feedback import TOO_COMPLICATED, TOO_LATE, TOO_MANY_FALSE_ALARMS, Feedback
from rules.learning.learner import Learner
from rules.learning.revisions import Reviser
from rules.scoring.figures import Costs

_DEMANDS = {
    TOO_MANY_FALSE_ALARMS: "have at most two thirds of its false alarms",
    TOO_COMPLICATED: "have at most half of its conditions",
    TOO_LATE: "warn of more visits ahead than it did",
}


class Rejections:
    def __init__(self, learner: Learner, feedback: Feedback) -> None:
        board = learner.board
        self._reviser = Reviser(learner, feedback, max(Costs().ratio, 1 / telling_price(board)))
        unanswered = self._reviser.unanswered()
        self._scores = {rule: objection for rule, objection in unanswered if isinstance(rule, Score)}
        self._versions = [self._reviser.versions_of(*each) for each in unanswered if each[0] not in self._scores]
        standing = replace(feedback, rejected=tuple(rule for rule in feedback.rejected if rule not in self._scores))
        self.learner = replace(learner, barriers=Barriers(board, learner.bench.matcher, standing))

    def allow(self, rule: Condition) -> bool:
        """Unless it is a rejected rule in another guise."""
        barriers, reviser = self.learner.barriers, self._reviser
        fires = self.learner.board.bits(self.learner.bench.matcher.fires(rule))
        if barriers.is_copy(fires) or barriers.is_substitute(fires, 1 / Costs().ratio):
            return False
        replaced = (score for score in self._scores if reviser.share_catches(rule, score))
        return all(reviser.meets(self._scores[score], score, rule) for score in replaced)

    def most_items(self, room: int) -> int:
        """Of a score, where there is room for so many conditions."""
        too_long = (score for score, objection in self._scores.items() if objection == TOO_COMPLICATED)
        return min([room, *(max(len(score.conditions) // 2, 1) for score in too_long)])

    def revised(self, rows: Mask) -> list[Condition]:
        """Of each rejected conjunction that invites another version, the best on these rows."""
        days = self.learner.on(rows).days
        best = (*self._reviser.best(versions, days) for versions in self._versions)
        return [found.rule for found in best if self._reviser.stands_out(found)]

    def words(self) -> str:
        """How they hold the plan back. Empty if they do not."""
        board, cohort = self.learner.board, self.learner.bench.cohort
        set_aside = board.rows[unpacked(self.learner.barriers.set_aside(cohort, 1 / Costs().ratio))]
        sentences = [
            f"A score was rejected as “{objection}”, so a rule in its place must {_DEMANDS[objection]}."
            for objection in dict.fromkeys(self._scores.values())
        ]
        if visits := len(np.unique(cohort.event[set_aside])):
            sentences.append(
                f"Rejected rules caught {visits:,} of the {len(cohort.visits):,} visits, and no substitute is learned "
                "for those. To warn of them, edit or accept such a rule."
            )
        return " ".join(sentences)
