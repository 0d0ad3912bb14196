"""Conjunctions, a score or both: whichever holds up on patients left out.

Folds are noisy. So the score, or conjunctions where they are sharp, lead until another form beats them by a margin; it
drops out of the race once it trails. Syndromes that leave nothing to explain need no race.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diaries.days import Numbers
from rules.language.nodes import Condition, Has
from rules.learning.board import Bits, labels_length, nats_saved, unpacked
from rules.learning.feedback import Form
from rules.learning.learner import Found, Learner
from rules.scoring.figures import Costs

_FIRST_LAPS = 2  # folds that each form runs before it may drop out


class Trial(NamedTuple):
    """What was found without some of the patients."""

    left_out: Bits
    found: list[Found]


@dataclass(frozen=True)
class Choice:
    form: Form
    found: list[Found]
    trials: list[Trial]  # of this form; none if there was no race
    held_up: bool = True  # False if it cost more than it saved on the patients left out


def chosen_rules(learner: Learner, costs: Costs) -> list[Condition]:
    """What a round proposes, without the runners-up."""
    choice = choose(learner.heeding_rejections(costs), costs)
    return [found.rule for found in choice.found] if choice.held_up else []


def choose(learner: Learner, costs: Costs) -> Choice:
    if learner.learning.form != "auto":
        return Choice(learner.learning.form, learner.fit(learner.learning.form, costs), [])
    if _needs_no_score(learner, costs):
        return Choice("conjunctions", learner.fit("conjunctions", costs), [])
    folds = list(learner.folds(learner.bench.tuning.folds, seed=0))
    best, *challengers = _forms(learner, costs)
    trials = [Trial(left_out, rest.fit(best, costs)) for left_out, rest in folds]
    for form in challengers:
        if won := _race(form, trials, folds, learner, costs):
            best, trials = form, won
    if _holds_up(trials, learner, costs):
        return Choice(best, learner.fit(best, costs), trials)
    # A rare syndrome may have passed its test of evidence, yet be too small for any fold to find.
    if learner.sharp_ones(costs):
        return Choice("conjunctions", learner.fit("conjunctions", costs), [])
    return Choice(best, learner.fit(best, costs), trials, held_up=False)


def _holds_up(trials: list[Trial], learner: Learner, costs: Costs) -> bool:
    """It must save something on the patients left out, and clearly so if no one condition stands out from chance."""
    savings, tuning = _savings(trials, learner, costs), learner.bench.tuning
    doubtful = learner.surplus.max() < tuning.unexplained
    return bool(savings.sum() > (tuning.proof * _standard_error(savings) if doubtful else 0))


def _needs_no_score(learner: Learner, costs: Costs) -> bool:
    board = learner.board
    fired = board.union(found.fires for found in learner.fit("conjunctions", costs))
    complete = bool(fired.any()) and _leaves_nothing(learner, fired)
    sharp = bool(fired.any()) and learner.is_sharp(fired)
    if complete and sharp:
        return True
    scores = learner.fit("score", costs)
    if sharp and all(_is_one_number_in_bands(found.rule) for found in scores):
        return True
    scored = board.union(found.fires for found in scores)
    both, either = (board.count(bits & learner.days).sum() for bits in (fired & scored, fired | scored))
    # A score that only spells out a conjunction is the longer way to say it.
    alike = learner.bench.tuning.same_alerts if complete else 1
    spells_it_out = both >= alike * either and 2 * either < board.count(learner.days).sum()
    return bool(spells_it_out or not (fired | scored).any())


def _is_one_number_in_bands(score: Condition) -> bool:
    """Such a score only blurs a sharp cut. The words of one text are signs of their own."""
    return len(set(score.columns)) == 1 and not any(isinstance(node, Has) for node in score.walk())


def _leaves_nothing(learner: Learner, fired: Bits) -> bool:
    """Whether no further condition says much, on the days that fire or on the others."""
    board, candidates, bench = learner.board, learner.candidates, learner.bench
    further, left = np.zeros(len(candidates)), 0.0
    for days in (learner.days & fired, learner.days & ~fired):
        counts = board.count(days)
        further += nats_saved(candidates.counter.all_on(days), counts) / bench.days_per_witness
        left += labels_length(counts) / bench.days_per_witness
    most = max(bench.tuning.unexplained, bench.tuning.unexplained_share * left)
    return bool((further - candidates.length).max() < most)


def _forms(learner: Learner, costs: Costs) -> list[Form]:
    """The first has the benefit of the doubt."""
    forms: list[Form] = ["score"]
    if conjunctions := learner.fit("conjunctions", costs):
        sharp = learner.is_sharp(learner.board.union(found.fires for found in conjunctions))
        forms.insert(0 if sharp else 1, "conjunctions")
    if 0 < len(learner.sharp_ones(costs)) < len(learner.fit("both", costs)):
        forms.append("both")
    return forms


def _race(
    form: Form, leader: list[Trial], folds: list[tuple[Bits, Learner]], learner: Learner, costs: Costs
) -> list[Trial] | None:
    """The form's trials, if it beats the leader."""
    trials = []
    for left_out, rest in folds:
        trials.append(Trial(left_out, rest.fit(form, costs)))
        lead = _savings(trials, learner, costs) - _savings(leader[: len(trials)], learner, costs)
        if len(trials) >= _FIRST_LAPS and lead.sum() < -_standard_error(lead) / 2:
            return None
    return trials if lead.sum() > learner.bench.tuning.margin * _standard_error(lead) else None


def _savings(trials: list[Trial], learner: Learner, costs: Costs) -> Numbers:
    """For each patient, in missed days, of the alerts from the trial that left them out."""
    board = learner.board
    alerted = board.union(found.fires & trial.left_out for trial in trials for found in trial.found)
    worth = np.repeat(board.tally @ np.array([1, -1 / costs.ratio]), 64)
    return np.bincount(learner.patient, worth * unpacked(alerted & learner.days)).astype(float)


def _standard_error(by_patient: Numbers) -> float:
    """Of their sum."""
    return float(np.sqrt(len(by_patient)) * by_patient.std())
