"""One round of learning: rules, runners-up, and how far to trust each."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diaries.cohort import Cohort
from diaries.errors import Refusal
from rules.language.matcher import Matcher
from rules.language.nodes import Condition, Score
from rules.learning import expectation
from rules.learning.choice import Choice, Trial, choose, chosen_rules
from rules.learning.expectation import Expected
from rules.learning.feedback import NO_FEEDBACK, Feedback, Form, Learning
from rules.learning.learner import Found, Learner
from rules.learning.revisions import Reviser
from rules.learning.second_opinion import second_opinion
from rules.learning.tuning import FEWEST_DAYS, FEWEST_PATIENTS
from rules.progress import Progress, part_of
from rules.scoring.figures import Costs

RUNNERS_UP = 3
LEARNERS = ("ripper", "wittgenstein")
_REPEATS, _THIRDS = 4, 3  # of the quick searches that judge each conjunction


@dataclass(frozen=True)
class Proposal:
    rule: Condition
    weak: bool  # a runner-up, on too little evidence to pass
    stability: float  # the share of patient resamples that find it again
    expected: Expected | None  # of the rule by itself, on new patients
    action: str | None = None  # if not the usual one for a learned rule


@dataclass(frozen=True)
class Learned:
    proposals: tuple[Proposal, ...]
    advice: str  # if no rule passed: why, and what to try
    form: str
    expected: Expected | None  # what the rules that passed add to the approved ones, on new patients


def learn_rules(cohort: Cohort, costs: Costs, learning: Learning, bars: Feedback = NO_FEEDBACK) -> list[Condition]:
    """Only the rules that pass."""
    return chosen_rules(Learner.prepare(cohort, Matcher(cohort.days), bars, learning), costs)


def learn_round(
    cohort: Cohort, costs: Costs, feedback: Feedback, learning: Learning, learner: str, seed: int, progress: Progress
) -> Learned:
    """`seed` draws the resamples that judge conjunctions. Our own learner's rules do not depend on it."""
    if learner not in LEARNERS:
        raise Refusal(f"There is no learner {learner}. Choose {' or '.join(LEARNERS)}.")
    progress(0.05, "Listing conditions")
    everything = Learner.prepare(cohort, Matcher(cohort.days), feedback, learning)
    progress(0.3, "Fitting rules and scores")
    revised = _revised(everything, feedback, costs, seed)
    rest = everything.heeding_rejections(costs).less_conditions([*each.found for each in revised])
    if learner == "ripper":
        choice = _ours(rest, costs, seed)
    else:
        choice = second_opinion(rest, costs, seed, part_of(progress, 0.3, 0.7))
    passed = [each for each in (*revised, choice) if each.found and each.held_up]
    weak = [] if choice.held_up else choice.found[:RUNNERS_UP]
    if learner == "ripper" and learning.form != "score":
        weak += _runners_up(rest, choice, costs, RUNNERS_UP - len(weak))

    progress(0.7, "Checking each rule on patients left out")
    judge = _Judge(rest, costs, seed, len(choice.found) + len(weak) + 1)
    proposals = (
        *(judge.proposal(found, each, weak=False) for each in passed for found in each.found),
        *(judge.proposal(found, each, weak=True) for each in revised if not each.held_up for found in each.found),
        *(judge.proposal(found, choice, weak=True) for found in weak),
    )
    if not passed:
        return Learned(proposals, _advice(rest, costs, feedback, bool(weak)), choice.form, None)
    added = np.sum([expectation.corrected(c.found, c.trials, rest.board, rest.uncovered) for c in passed], axis=0)
    return Learned(proposals, "", passed[-1].form, Expected.of(added, rest.board, costs.ratio))


def _ours(learner: Learner, costs: Costs, seed: int) -> Choice:
    choice = choose(learner, costs)
    if choice.trials or not choice.found:
        return choice
    return replace(choice, trials=_trials(learner, choice.form, costs, seed))


def _trials(learner: Learner, form: Form, costs: Costs, seed: int) -> list[Trial]:
    folds = learner.folds(learner.bench.tuning.folds, seed)
    return [Trial(left_out, rest.fit(form, costs)) for left_out, rest in folds]


def _revised(learner: Learner, feedback: Feedback, costs: Costs, seed: int) -> list[Choice]:
    """The versions that rejections' reasons invite, while the round has conditions to spare."""
    reviser, revised = Reviser(learner, feedback, costs.ratio), []
    room = learner.learning.max_total_conditions
    for rule, objection in reviser.unanswered():
        versions = reviser.versions_of(rule, objection)
        fitting = [version for version in versions if len(version.rule.conditions) <= room]
        if best := reviser.best(fitting, learner.days):
            if isinstance(best[0].rule, Score):
                # Its items were chosen on all these patients too, so it is as flattered as any score of theirs.
                revised.append(Choice("score", best, _trials(learner.unbarred(), "score", costs, seed)))
            else:
                folds = learner.folds(learner.bench.tuning.folds, seed)
                trials = [Trial(left_out, reviser.best(fitting, rest.days)) for left_out, rest in folds]
                revised.append(Choice("conjunctions", best, trials, held_up=reviser.stands_out(best[0])))
            room -= len(best[0].rule.conditions)
    return revised


def _runners_up(learner: Learner, choice: Choice, costs: Costs, most: int) -> list[Found]:
    left = learner.within(~learner.board.union(found.fires for found in choice.found))
    lenient = left.ripper(costs).lenient()
    return left.found(lenient, [lenient.search.centre(draft, left.days) for draft in lenient.cover([], most)])


@dataclass(frozen=True, eq=False)
class _Judge:
    learner: Learner
    costs: Costs
    seed: int
    most_rules: int  # in one quick trial

    def proposal(self, found: Found, choice: Choice, weak: bool) -> Proposal:
        """A score, or a rule that stands alone, has its own trials. Other conjunctions are looked for again."""
        board, trials = self.learner.board, choice.trials
        if len(choice.found) == 1 and found is choice.found[0]:
            counts = expectation.corrected([found], trials, board, board.filled)
        else:
            trials = trials if isinstance(found.rule, Score) else self._quick_trials
            counts = expectation.by_its_matches(found.fires, trials, board, passed=not weak)
        stability = expectation.stability(found.fires, trials, board)
        return Proposal(found.rule, weak, stability, Expected.of(counts, board, self.costs.ratio))

    @cached_property
    def _quick_trials(self) -> list[Trial]:
        trials = []
        for repeat in range(_REPEATS):
            for left_out, rest in self.learner.folds(_THIRDS, (self.seed, repeat)):
                lenient = rest.ripper(self.costs).lenient()
                trials.append(Trial(left_out, rest.found(lenient, lenient.cover([], self.most_rules))))
        return trials


def _advice(learner: Learner, costs: Costs, feedback: Feedback, has_runners_up: bool) -> str:
    board = learner.board
    patients = board.patient[board.caught(learner.days)]
    still = "still uncovered " if feedback.covering else ""
    missed = f"{len(patients)} {still}positive days of {len(set(patients.tolist()))} patients"
    if board.supported(learner.days):
        advice = (
            f"Among the {missed}, no pattern both stands out from chance and is right often enough to pay "
            f"(1 alert in {1 + costs.ratio:g}). {'Judge the runners-up, raise' if has_runners_up else 'Raise'} "
            "the cost of a miss, import more patients, or write a rule for the visits that are missed."
        )
    elif 2 * (unseen := _visits_without_entry(learner.bench.cohort)) > len(learner.bench.cohort.visits):
        advice = (
            f"{unseen} of the {len(learner.bench.cohort.visits)} visits have no entry in their horizon, so no rule "
            "could warn of them. Set policy.silent_days to hear of patients who stop reporting, or lengthen the "
            "horizon."
        )
    else:
        advice = (
            f"There are only {missed}, and a rule needs {FEWEST_DAYS} days of {FEWEST_PATIENTS} patients. "
            "Import more visits, lengthen the horizon, or write rules from clinical knowledge."
        )
    if set_aside := int(board.count(learner.uncovered & ~learner.days)[0]):
        advice += (
            f" Another {set_aside} positive days belong to visits that rejected rules caught, and are no evidence "
            "for a substitute. To catch those visits, edit such a rule."
        )
    return advice


def _visits_without_entry(cohort: Cohort) -> int:
    return len(cohort.visits) - len(np.unique(cohort.event[cohort.positive & (cohort.event < len(cohort.visits))]))
