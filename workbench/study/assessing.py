"""The report's figures. Each group of them says which patients it comes from."""

from typing import Any

import numpy as np

from diaries.days import Mask, Numbers
from rules.evidence.evaluation import RATIOS, cross_validate, learner_figures, population, rivals_of
from rules.evidence.importance import boosted
from rules.language.editing import tests, without
from rules.language.english import phrase_of
from rules.progress import Progress, part_of
from rules.scoring.anatomy import ALWAYS
from rules.scoring.figures import lead_days
from rules.scoring.intervals import measured
from rules.scoring.risk import assess, calibrated, expit, logit, optimism, rounded, smoothed, training_risk
from rules.scoring.scorer import Scorer
from rules.scoring.subgroups import saving, subgroups
from sessions.feedback import bars
from workbench.study.view import View

TEST, HELD_OUT = "test patients", "development patients, each held out in turn"


def assessed(view: View, progress: Progress) -> dict[str, Any]:
    scorer, test, costs = view.data.development, view.data.test, view.costs
    cohort, learning = scorer.cohort, view.settings.learning
    validation = cross_validate(scorer, costs, learning, bars(view.state), part_of(progress, 0, 0.5), ratios=RATIOS)
    alerted, fold = validation.alerted[costs.ratio], validation.fold

    def shift(rows: Mask) -> float:
        rows = rows & alerted & cohort.known
        return optimism(validation.risk[rows], cohort.positive[rows])

    # A fold's risks are corrected by what the other folds showed, never by its own outcomes.
    shifts = np.array([shift(fold != number) for number in range(fold.max() + 1)])
    # Quiet days share one risk: the folds' slightly different ones would rank them by fold.
    risk = calibrated(validation.risk, alerted, shifts[fold])
    risk[~alerted] = risk[~alerted].sum() / max(1, (~alerted).sum())
    subjects = [_subject("Rule learner", HELD_OUT, scorer, alerted, risk, view)]
    progress(0.5, "Fitting the comparison model")
    risk, importance = boosted(cohort, fold, bars(view.state))
    subjects.append(_subject("Gradient boosting", HELD_OUT, scorer, risk > 1 / (1 + costs.ratio), risk, view))
    progress(0.9, "Scoring the approved rules")
    if test and view.alerter.rules:
        rules = list(view.covering.values())
        risk = calibrated(training_risk(rules, scorer, test.matcher), test.mask(test.union(rules)), shift(fold >= 0))
        catching = view.alerter.catching(view.alerter.alerts(test.matcher))
        subjects.insert(0, _subject("Approved rules", TEST, test, catching, risk, view))
    state = view.state
    return {
        "settings": view.settings.values,
        "horizon": view.data.horizon,
        "log": {"position": len(state.log), "head": state.log[-1].hash, "rounds": len(state.rounds)},
        "reviewers": len({who.casefold() for rule in state.rules.values() for who in rule.accepts + rule.rejects}),
        "development": population(cohort),
        "test": test and population(test.cohort),
        "learner": learner_figures(validation, scorer, costs),
        "subjects": subjects,
        "rules": [_rule(rule.id, view, test or scorer, shift(fold >= 0)) for rule in view.alerter.rules],
        "rules_from": TEST if test else "development patients, whom they were fitted to",
        "importance": importance,
    }


def _subject(name: str, patients: str, scorer: Scorer, alerted: Mask, risk: Numbers, view: View) -> dict[str, Any]:
    cohort, even = scorer.cohort, 1 / (1 + view.costs.ratio)
    thresholds = np.arange(1, 51) / 100 if even < 0.3 else np.arange(1, 46) / 50
    assessment = assess(rounded(risk), cohort, thresholds.tolist())
    lead = lead_days(alerted, cohort)
    return assessment | {
        "name": name,
        "from": patients,
        **population(cohort),
        "figures": measured(alerted, cohort, view.costs, rivals_of(scorer)) | assessment["figures"],
        "lead": np.bincount(lead + 1, minlength=cohort.horizon + 2).tolist(),  # missed, then 0 days ahead, ...
        "subgroups": list(subgroups(alerted, scorer, view.costs)),
    }


def _rule(rule_id: int, view: View, scorer: Scorer, shift: float) -> dict[str, Any]:
    rule, standing, costs = view.approved[rule_id], view.state.rules[rule_id], view.costs
    fires = scorer.matcher.fires(rule)
    others = scorer.mask(scorer.union(other for id_, other in view.covering.items() if id_ != rule_id))
    development = view.data.development
    precision: Any = measured(development.matcher.fires(rule), development.cohort, costs)["precision"]
    alerts = development.figures(rule).tp + development.figures(rule).fp
    risk = {
        key: value if value is None else float(expit(logit(smoothed(value * alerts, alerts)) - shift))
        for key, value in precision.items()
    }
    return {
        "id": rule_id,
        "words": view.data.words(standing.text),
        "action": standing.action,
        "origin": standing.origin,
        "risk": risk,
        "figures": measured(fires, scorer.cohort, costs),
        "saves": saving(fires | others, others, scorer, costs) if rule_id in view.covering else None,
        "conditions": [
            {
                "words": phrase_of(test, view.data.catalogue),
                "saves": saving(fires, scorer.matcher.fires(without(rule, path) or ALWAYS), scorer, costs),
            }
            for path, test in tests(rule)
        ],
    }
