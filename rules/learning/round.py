"""One round of learning: rules, runners-up, and how far to trust each."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

from diaries.cohort import Cohort
from diaries.errors import Refusal
from rules.language.matcher import Matcher
from rules.language.nodes import Condition, Score
from rules.learning import expectation
from rules.learning.expectation import Expected
from rules.learning.feedback import NO_FEEDBACK, Feedback, Learning
from rules.learning.learner import Choice, Found, Learner, Trial, union
from rules.learning.revisions import Reviser
from rules.learning.tuning import FEWEST_DAYS, FEWEST_PATIENTS
from rules.progress import Progress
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
    return Learner.prepare(cohort, Matcher(cohort.days), bars, learning).rules(costs)


def learn_round(
    cohort: Cohort, costs: Costs, feedback: Feedback, learning: Learning, learner: str, seed: int, progress: Progress
) -> Learned:
    """`seed` draws the resamples behind stability and the expected figures. The rules do not depend on it."""
    if learner not in LEARNERS:
        raise Refusal(f"There is no learner {learner}. Choose {' or '.join(LEARNERS)}.")
    progress(0.05, "Listing conditions")
    everything = Learner.prepare(cohort, Matcher(cohort.days), feedback, learning)
    reviser = Reviser(everything, feedback, costs.ratio)
    revised = _revised(reviser, everything, costs, seed)
    room = learning.max_total_conditions - sum(len(proposal.rule.conditions) for proposal, _ in revised)
    rest = replace(
        everything.heeding_rejections(costs), learning=learning.model_copy(update={"max_total_conditions": room})
    )
    progress(0.3, "Fitting rules and scores")
    round_ = _Round(rest, costs, seed, progress)
    choice, weak = round_.ours() if learner == "ripper" else round_.second_opinion()
    progress(0.7, "Checking each rule on patients left out")
    passed = choice.found if choice.held_up else []
    proposals = [proposal for proposal, _ in revised] + round_.judged(choice, passed, weak)
    if not passed and not revised:
        return Learned(tuple(proposals), _advice(rest, costs, feedback, bool(weak)), choice.form, None)
    trials = [*(choice.trials if passed else []), *(trial for _, trials in revised for trial in trials)]
    expected = expectation.of_round(trials, rest.board, rest.uncovered, costs.ratio)
    return Learned(tuple(proposals), "", choice.form, expected)


@dataclass(frozen=True, eq=False)
class _Round:
    learner: Learner
    costs: Costs
    seed: int
    progress: Progress

    def ours(self) -> tuple[Choice, list[Found]]:
        """With the runners-up."""
        learner, costs = self.learner, self.costs
        choice = learner.choose(costs)
        if not choice.held_up:
            return choice, choice.found[:RUNNERS_UP]
        if choice.found and not choice.trials:
            choice = replace(choice, trials=self._trials(lambda rest: rest.fit(choice.form, costs)))
        left = learner.within(~union(learner.board, (found.fires for found in choice.found)))
        lenient = left.ripper(costs).lenient()
        drafts = [lenient.search.centre(draft, left.days) for draft in lenient.cover([], RUNNERS_UP)]
        return choice, left.found(lenient, drafts) if learner.learning.form != "score" else []

    def second_opinion(self) -> tuple[Choice, list[Found]]:
        from rules.learning.second_opinion import second_opinion

        def theirs(learner: Learner, progress: Callable[[float], None] = lambda done: None) -> list[Found]:
            ripper = learner.ripper(self.costs)
            return learner.found(ripper, second_opinion(ripper, learner.patient, self.seed, progress))

        found = theirs(self.learner, lambda done: self.progress(0.3 + 0.1 * done, "Asking wittgenstein"))
        return Choice("conjunctions", found, self._trials(theirs, _THIRDS) if found else []), []

    def judged(self, choice: Choice, passed: list[Found], weak: list[Found]) -> list[Proposal]:
        quick = self._quick_trials(len(passed) + len(weak) + 1)
        proposals = []
        for place, found in enumerate([*passed, *weak]):
            alone = isinstance(found.rule, Score) or (len(passed) == 1 and place == 0)
            trials = choice.trials if alone else quick()
            stability, expected = expectation.of_rule(found.fires, trials, self.learner.board, self.costs.ratio)
            proposals.append(Proposal(found.rule, place >= len(passed), stability, expected))
        return proposals

    def _trials(self, fit: Callable[[Learner], list[Found]], folds: int | None = None) -> list[Trial]:
        parts = self.learner.folds(folds or self.learner.bench.tuning.folds, self.seed)
        return [Trial(left_out, fit(rest)) for left_out, rest in parts]

    def _quick_trials(self, most_rules: int) -> Callable[[], list[Trial]]:
        @cache
        def trials() -> list[Trial]:
            made = []
            for repeat in range(_REPEATS):
                self.progress(0.7 + 0.3 * repeat / _REPEATS, "Checking each rule on patients left out")
                for left_out, rest in self.learner.folds(_THIRDS, (self.seed, repeat)):
                    lenient = rest.ripper(self.costs).lenient()
                    made.append(Trial(left_out, rest.found(lenient, lenient.cover([], most_rules))))
            return made

        return trials


def _revised(reviser: Reviser, learner: Learner, costs: Costs, seed: int) -> list[tuple[Proposal, list[Trial]]]:
    """The versions that rejections' reasons invite, while the round has conditions to spare."""
    revised, room = [], learner.learning.max_total_conditions
    for versions in reviser.versions():
        fitting = [version for version in versions if len(version.rule.conditions) <= room]
        for best in reviser.best(fitting, learner.days):
            folds = learner.folds(learner.bench.tuning.folds, seed)
            trials = [Trial(left_out, reviser.best(fitting, rest.days)) for left_out, rest in folds]
            judged = expectation.of_rule(best.fires, trials, learner.board, costs.ratio)
            revised.append((Proposal(best.rule, False, *judged), trials))
            room -= len(best.rule.conditions)
    return revised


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
