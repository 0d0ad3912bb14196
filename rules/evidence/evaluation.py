"""The learner under cross-validation, and a set of rules on patients that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Mask, Numbers
from diaries.measures import Catalogue
from rules.alerting.policy import Alerter
from rules.evidence.folds import split
from rules.language import nodes as n
from rules.learning.feedback import Feedback, Learning
from rules.learning.ripper import Ripper
from rules.progress import Progress
from rules.scoring.figures import Costs
from rules.scoring.intervals import measured
from rules.scoring.risk import training_risk
from rules.scoring.scorer import Scorer

RATIOS = (1, 5, 10, 20, 50)
SEVERE = 70  # on the scale from 0 to 100, where a symptom has no band named severe


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each day as decided by the rules that were learned without it."""

    cohort: Cohort  # scores only the days that were held out
    alerted: dict[float, Mask]  # by the cost of a miss, in false alarms
    conditions: dict[float, float]  # in a fold's rules, on average
    risk: Numbers  # at the study's own costs: the training precision of the best rule that fired
    fold: np.ndarray


def cross_validate(
    scorer: Scorer,
    costs: Costs,
    learning: Learning,
    bars: Feedback,
    progress: Progress,
    by: str = "patients",
    ratios: Sequence[float] = (),
    seed: int = 0,
    folds: int = 5,
) -> CrossValidation:
    cohort = scorer.cohort
    alerted = {ratio: np.zeros(len(cohort.days), bool) for ratio in sorted({*map(float, ratios), costs.ratio})}
    conditions: dict[float, list[int]] = {ratio: [] for ratio in alerted}
    risk, fold = np.zeros(len(cohort.days)), np.full(len(cohort.days), -1)
    for number, part in enumerate(split(cohort, by, folds, seed)):
        progress(number / folds, f"Learning without fold {number + 1}")
        training = Scorer(part.training)
        ripper = Ripper.prepare(part.training, training.matcher, costs, bars, learning)
        fold[part.held_out] = number
        for ratio in alerted:
            rules = ripper.at(Costs.model_construct(miss=ratio)).rules()
            alerted[ratio] |= scorer.mask(scorer.union(rules)) & part.held_out
            conditions[ratio].append(sum(len(rule.conditions) for rule in rules))
            if ratio == costs.ratio:
                risk[part.held_out] = training_risk(rules, training, scorer.matcher)[part.held_out]
    if by == "time":
        late = cohort.visits.day >= cohort.days.day[fold >= 0].min(initial=2**30)
        cohort = replace(cohort, scored=fold >= 0, visits=cohort.visits.take(late))
    return CrossValidation(cohort, alerted, {r: float(np.mean(c)) for r, c in conditions.items()}, risk, fold)


def learner_figures(validation: CrossValidation, scorer: Scorer, costs: Costs) -> dict[str, Any]:
    cohort, rivals = validation.cohort, rivals_of(scorer)
    sweep = [
        {
            "ratio": ratio,
            "conditions": validation.conditions[ratio],
            "figures": measured(alerted, cohort, Costs.model_construct(miss=ratio), rivals),
        }
        for ratio, alerted in validation.alerted.items()
    ]
    return {
        **population(cohort),
        "folds": int(validation.fold.max()) + 1,
        "conditions": validation.conditions[costs.ratio],
        "figures": measured(validation.alerted[costs.ratio], cohort, costs, rivals),
        "sweep": sweep,
    }


def set_figures(alerter: Alerter, scorer: Scorer, costs: Costs) -> dict[str, Any]:
    """Under the alert policy. Only alerts that bring a clinician in catch a visit; the rest is workload."""
    catching = alerter.catching(alerter.alerts(scorer.matcher))
    figures = measured(catching, scorer.cohort, costs, rivals_of(scorer))
    return {**population(scorer.cohort), "figures": figures, "workload": workload(alerter, scorer)}


def workload(alerter: Alerter, scorer: Scorer) -> list[dict[str, Any]]:
    days = scorer.cohort.days
    by_tier = np.bincount(alerter.alerts(scorer.matcher).tier, minlength=101)
    counts = {name: int(by_tier[action.tier]) for name, action in alerter.actions.items()}
    if days.dated and alerter.policy.silent_days:
        counts[alerter.policy.silent_action] += alerter.silent_days(days)
    return [
        {
            "action": name,
            "recipient": alerter.actions[name].recipient,
            "alerts": count,
            "per_100_days": 100 * count / len(days),
        }
        for name, count in counts.items()
        if count
    ]


def population(cohort: Cohort) -> dict[str, int]:
    return {
        "patients": len(cohort.patients),
        "days": int(cohort.known.sum()),
        "positive_days": int(cohort.positive.sum()),
        "visits": len(cohort.visits),
    }


def any_severe_symptom(catalogue: Catalogue) -> n.Condition | None:
    """The rule that a clinic would use without us. None where no column is a symptom."""
    severe = [
        n.Compare(n.Name(c.name), ">=", n.Number(1 if c.yes_no else dict(c.bands).get("severe", SEVERE)))
        for c in catalogue
        if c.role == "symptom" and c.kind == "number" and not c.formula
    ]
    return n.any_of(severe) if severe else None


def rivals_of(scorer: Scorer) -> dict[str, Mask]:
    severe = any_severe_symptom(scorer.cohort.days.catalogue)
    return {"any_severe_symptom": scorer.matcher.fires(severe)} if severe else {}
