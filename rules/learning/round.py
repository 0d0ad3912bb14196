"""One round of learning: rules, runners-up, and how stable each is."""

from dataclasses import replace

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers
from diaries.errors import Refusal
from rules.language.matcher import Matcher
from rules.language.nodes import Condition
from rules.learning.candidates import FEWEST_DAYS, FEWEST_PATIENTS
from rules.learning.feedback import NO_FEEDBACK, Feedback, Learned, Learning, Proposal
from rules.learning.ripper import Ripper
from rules.learning.search import Draft
from rules.progress import Progress
from rules.scoring.figures import Costs

RUNNERS_UP = 3
RESAMPLES = 20
LEARNERS = ("ripper", "wittgenstein")


def learn_rules(cohort: Cohort, costs: Costs, learning: Learning, bars: Feedback = NO_FEEDBACK) -> list[Condition]:
    """Only the rules that pass."""
    return Ripper.prepare(cohort, Matcher(cohort.days), costs, bars, learning).rules()


def learn_round(
    cohort: Cohort, costs: Costs, feedback: Feedback, learning: Learning, learner: str, seed: int, progress: Progress
) -> Learned:
    if learner not in LEARNERS:
        raise Refusal(f"There is no learner {learner}. Choose {' or '.join(LEARNERS)}.")
    progress(0.05, "Listing conditions")
    ripper = Ripper.prepare(cohort, Matcher(cohort.days), costs, feedback, learning)
    patient = cohort.days.patient[ripper.search.board.rows]
    progress(0.4, "Growing and pruning rules")
    if learner == "ripper":
        drafts = ripper.fit()
        lenient = replace(ripper.lenient(), uncovered=ripper.left(drafts))
        weak = [ripper.search.centre(draft, lenient.uncovered) for draft in lenient.cover([], RUNNERS_UP)]
    else:
        from rules.learning.second_opinion import second_opinion

        drafts = second_opinion(ripper, patient, seed, lambda done: progress(0.4 + 0.3 * done, "Asking wittgenstein"))
        weak = []
    stability = _stability(ripper, drafts + weak, patient, seed, progress)
    proposals = tuple(
        Proposal(ripper.search.rule(draft), place >= len(drafts), stability[place])
        for place, draft in enumerate(drafts + weak)
    )
    return Learned(proposals, "" if drafts else _advice(ripper, costs, feedback, bool(weak)))


def _stability(ripper: Ripper, drafts: list[Draft], patient: Integers, seed: int, progress: Progress) -> list[float]:
    """How often a search on two thirds of the patients finds a rule that catches mostly the same days."""
    if not drafts:
        return []
    search, generator = ripper.search, np.random.default_rng(seed)
    board = search.board

    def catches(found: list[Draft]) -> np.ndarray:
        return np.array([board.caught(search.fires(draft) & ripper.uncovered) for draft in found], np.float32)

    ours, found_again = catches(drafts), np.zeros(len(drafts))
    for resample in range(RESAMPLES):
        progress(0.7 + 0.3 * resample / RESAMPLES, "Checking each rule on resampled patients")
        drawn = board.pack((generator.random(patient.max() + 1) < 2 / 3)[patient])
        if found := replace(ripper.lenient(), uncovered=ripper.uncovered & drawn).cover([], len(drafts) + 1):
            theirs = catches(found)
            both = ours @ theirs.T
            found_again += (2 * both >= ours.sum(axis=1)[:, None] + theirs.sum(axis=1) - both).any(axis=1)
    return (found_again / RESAMPLES).tolist()


def _advice(ripper: Ripper, costs: Costs, feedback: Feedback, has_runners_up: bool) -> str:
    board = ripper.search.board
    patients = board.patient[board.caught(ripper.uncovered)]
    still = "still uncovered " if feedback.covering else ""
    missed = f"{len(patients)} {still}positive days of {len(set(patients.tolist()))} patients"
    if not ripper.search.supported(ripper.uncovered):
        return (
            f"There are only {missed}, and a rule needs {FEWEST_DAYS} days of {FEWEST_PATIENTS} patients. "
            "Import more visits, lengthen the horizon, or write rules from clinical knowledge."
        )
    return (
        f"Among the {missed}, no pattern both stands out from chance and is right often enough to pay "
        f"(1 alert in {1 + costs.ratio:g}). "
        + ("Judge the runners-up, raise" if has_runners_up else "Raise")
        + " the cost of a miss, import more patients, or write a rule for the visits that are missed."
    )
