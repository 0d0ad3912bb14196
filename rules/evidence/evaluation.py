"""The learner under cross-validation, and a set of rules on patients that it never saw. Both under the policy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypedDict

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Numbers
from rules.alerting.policy import Alerter
from rules.evidence.folds import split
from rules.evidence.parallel import FEW_DAYS, in_parallel
from rules.language.matcher import Matcher
from rules.language.nodes import Condition
from rules.learning.choice import chosen_rules
from rules.learning.feedback import Feedback, Learning
from rules.learning.learner import Learner
from rules.progress import Progress
from rules.scoring.assessment import Assessment, Sent, SetCounts, assess, with_rules
from rules.scoring.figures import Costs
from rules.scoring.intervals import Estimate, measured
from rules.scoring.scorer import Scorer
from rules.scoring.severity import any_severe_symptom
from rules.scoring.workload import Load
lazy from rules.scoring.risk import training_risk

RATIOS = (1, 5, 10, 20, 50)


class Population(TypedDict):
    patients: int
    days: int  # that are scored
    positive_days: int
    visits: int


class SweepStep(TypedDict):
    ratio: float  # the cost of a miss, in false alarms
    conditions: float  # in a fold's rules, on average
    figures: dict[str, Estimate]


class Worth(Population):
    """`counts` has the plain numbers, and `figures` has intervals."""

    counts: SetCounts
    figures: dict[str, Estimate]


class OnTestPatients(Worth):
    """The approved set, under the alert policy."""

    rules: list[int]
    test_consultations: int  # looks at the test patients so far, this one included
    workload: list[Load]


class LearnerFigures(Worth):
    split: str
    folds: int
    conditions: float
    sweep: list[SweepStep]


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each day as decided by the rules that were learned without it."""

    split: str
    assessments: dict[float, Assessment]  # by the cost of a miss, in false alarms
    conditions: dict[float, float]
    risk: Numbers  # at the study's own costs: the training precision of the best rule that fired
    fold: Integers  # each row's; -1 if it was never held out


def cross_validate(
    scorer: Scorer,
    alerter: Alerter,
    costs: Costs,
    learning: Learning,
    bars: Feedback,
    progress: Progress,
    by: str = "patients",
    ratios: Sequence[float] = (),
    seed: int = 0,
    folds: int = 5,
) -> CrossValidation:
    """The alerter gives the actions and the policy. Its own rules play no part."""
    cohort, empty = scorer.cohort, replace(alerter, rules=())
    sent = dict.fromkeys(sorted({*map(float, ratios), costs.ratio}), Sent.by(empty, scorer.matcher))
    conditions: dict[float, list[int]] = {ratio: [] for ratio in sent}
    risk, fold = np.zeros(len(cohort.days)), np.full(len(cohort.days), -1)
    parts = list(split(cohort, by, folds, seed))
    # Split anew, so that what is loaded for a job goes with it.
    jobs = (partial(_learned, part.training, list(sent), bars, learning) for part in split(cohort, by, folds, seed))
    learned = in_parallel(jobs, len(parts), progress, len(cohort.days), alone=len(cohort.days) < FEW_DAYS)
    for number, (part, by_ratio) in enumerate(zip(parts, learned, strict=True)):
        fold[part.held_out] = number
        for ratio, rules in by_ratio.items():
            sent[ratio] = sent[ratio].overlaid(Sent.by(with_rules(empty, rules), scorer.matcher), part.held_out)
            conditions[ratio].append(sum(len(rule.conditions) for rule in rules))
            if ratio == costs.ratio:
                risk[part.held_out] = training_risk(rules, Scorer(part.training), scorer.matcher)[part.held_out]
    assessments = {ratio: Assessment(cohort, Costs.model_construct(miss=ratio), empty, sent[ratio]) for ratio in sent}
    if by == "time":
        first = int(cohort.days.day[fold >= 0].min(initial=2**30))
        assessments = {ratio: each.between(first, 2**30) for ratio, each in assessments.items()}
    return CrossValidation(by, assessments, {r: float(np.mean(c)) for r, c in conditions.items()}, risk, fold)


def _learned(cohort: Cohort, ratios: list[float], bars: Feedback, learning: Learning) -> dict[float, list[Condition]]:
    learner = Learner.prepare(cohort, Matcher(cohort.days), bars, learning)
    return {ratio: chosen_rules(learner, Costs.model_construct(miss=ratio)) for ratio in ratios}


def learner_figures(validation: CrossValidation, scorer: Scorer, costs: Costs) -> LearnerFigures:
    own = replace(validation.assessments[costs.ratio], costs=costs)
    rivals = rivals_of(own, scorer)
    sweep = [
        SweepStep(ratio=ratio, conditions=validation.conditions[ratio], figures=measured(assessment, rivals))
        for ratio, assessment in validation.assessments.items()
    ]
    return {
        **worth(own, scorer),
        "split": validation.split,
        "folds": int(validation.fold.max()) + 1,
        "conditions": validation.conditions[costs.ratio],
        "sweep": sweep,
    }


def worth(assessment: Assessment, scorer: Scorer) -> Worth:
    return {
        **population(assessment.cohort, assessment.period),
        "counts": assessment.as_dict(),
        "figures": measured(assessment, rivals_of(assessment, scorer)),
    }


def population(cohort: Cohort, period: tuple[float, float] = (-np.inf, np.inf)) -> Population:
    rows, visits = ((day >= period[0]) & (day <= period[1]) for day in (cohort.days.day, cohort.visits.day))
    return Population(
        patients=len(cohort.patients),
        days=int((cohort.known & rows).sum()),
        positive_days=int((cohort.positive & rows).sum()),
        visits=int(visits.sum()),
    )


def rivals_of(assessment: Assessment, scorer: Scorer) -> dict[str, Assessment]:
    """Under the same policy, and over the same days."""
    if (severe := any_severe_symptom(scorer.matcher)) is None:
        return {}
    alerter = with_rules(replace(assessment.alerter, rules=()), [severe])
    return {"any_severe_symptom": assess(alerter, scorer, assessment.costs).between(*assessment.period)}
