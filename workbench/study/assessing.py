"""The report's figures. Each group of them says which patients it comes from."""

from dataclasses import replace
from typing import cast

import numpy as np
from scipy.special import expit, logit

from diaries.days import Mask, Numbers
from rules.alerting.actions import LEARNED_ACTION, Policy
from rules.alerting.policy import AlertRule
from rules.evidence.evaluation import RATIOS, CrossValidation, cross_validate, learner_figures, population, worth
from rules.evidence.importance import boosted
from rules.language.english import phrase_of
from rules.language.nodes import Condition
from rules.progress import Progress, part_of
from rules.scoring.anatomy import parts
from rules.scoring.assessment import Assessment, Sent, assess, with_rules
from rules.scoring.intervals import Estimate, measured, saving
from rules.scoring.risk import calibrated, judged, optimism, rounded, smoothed, training_risk
from rules.scoring.scorer import Scorer
from rules.scoring.subgroups import subgroups
from sessions.feedback import bars
from workbench.study.findings import Assessed, RuleWorth, Subject
from workbench.study.setting_values import SettingValues
from workbench.study.view import View

TEST, HELD_OUT = "test patients", "development patients, each held out in turn"


def assessed(view: View, progress: Progress) -> Assessed:
    scorer, test, costs, state = view.data.development, view.data.test, view.costs, view.state
    validation = cross_validate(
        scorer, view.alerter, costs, view.settings.learning, bars(state), part_of(progress, 0, 0.5), ratios=RATIOS
    )
    learner = replace(validation.assessments[costs.ratio], costs=costs)
    subjects = [_subject("Rule learner", HELD_OUT, scorer, learner, _held_out_risk(validation, learner))]
    progress(0.5, "Fitting the comparison model")
    risk, importance = boosted(scorer.cohort, validation.fold, bars(state))
    subjects.append(_subject("Gradient boosting", HELD_OUT, scorer, _of_model(risk, view), risk))
    progress(0.9, "Scoring the approved rules")
    shift = _optimism(validation, learner, validation.fold >= 0)
    if test and view.alerter.rules:
        rules = list(view.covering.values())
        risk = calibrated(training_risk(rules, scorer, test.matcher), test.mask(test.union(rules)), shift)
        subjects.insert(0, _subject("Approved rules", TEST, test, assess(view.alerter, test, costs), risk))
    return {
        "settings": cast(SettingValues, view.settings.values),
        "horizon": view.data.horizon,
        "log": {"position": len(state.log), "head": state.log[-1].hash, "rounds": len(state.rounds)},
        "reviewers": len({who.casefold() for rule in state.rules.values() for who in rule.accepts + rule.rejects}),
        "development": population(scorer.cohort),
        "test": population(test.cohort) if test else None,
        "learner": learner_figures(validation, scorer, costs),
        "subjects": subjects,
        "rules": [_rule(rule, view, test or scorer, shift) for rule in view.alerter.rules],
        "rules_from": TEST if test else "development patients, whom they were fitted to",
        "importance": importance,
    }


def _optimism(validation: CrossValidation, learner: Assessment, rows: Mask) -> float:
    rows = rows & learner.sent.unmuted & learner.cohort.known
    return optimism(validation.risk[rows], learner.cohort.positive[rows])


def _held_out_risk(validation: CrossValidation, learner: Assessment) -> Numbers:
    fold, fired = validation.fold, learner.sent.unmuted
    # A fold's risks are corrected by what the other folds showed, never by its own outcomes.
    shifts = np.array([_optimism(validation, learner, fold != number) for number in range(fold.max() + 1)])
    risk = calibrated(validation.risk, fired, shifts[fold])
    # Quiet days share one risk: the folds' slightly different ones would rank them by fold.
    risk[~fired] = risk[~fired].sum() / (~fired).sum().clip(1)
    return risk


def _of_model(risk: Numbers, view: View) -> Assessment:
    """A model has no rules to mute, so it alerts on every day on which that pays."""
    alerted, alerter = risk > 1 / (1 + view.costs.ratio), replace(view.alerter, rules=())
    sent = Sent(alerted * alerter.actions[LEARNED_ACTION].tier, alerted, alerted)
    return Assessment(view.data.development.cohort, view.costs, alerter, sent)


def _subject(name: str, patients: str, scorer: Scorer, assessment: Assessment, risk: Numbers) -> Subject:
    acting_risk = 1 / (1 + assessment.costs.ratio)
    thresholds = np.arange(1, 51) / 100 if acting_risk < 0.3 else np.arange(1, 46) / 50
    of_risks, of_alerts = judged(rounded(risk), scorer.cohort, thresholds.tolist()), worth(assessment, scorer)
    return {
        **of_risks,
        **of_alerts,
        "name": name,
        "from": patients,
        "figures": of_alerts["figures"] | of_risks["figures"],
        "lead": np.bincount(assessment.lead + 1, minlength=scorer.cohort.horizon + 2).tolist(),
        "subgroups": subgroups(assessment, scorer.matcher),
    }


def _rule(rule: AlertRule, view: View, scorer: Scorer, shift: float) -> RuleWorth:
    def alone(condition: Condition, on: Scorer = scorer) -> Assessment:
        """As the ranking has it: on every day on which it holds."""
        return assess(with_rules(replace(view.alerter, rules=(), policy=Policy()), [condition]), on, view.costs)

    standing, own, fitted = (
        view.state.rules[rule.id],
        alone(rule.condition),
        alone(rule.condition, view.data.development),
    )
    precision = measured(fitted)["precision"]
    alerts = fitted.counts.tp + fitted.counts.fp

    def corrected(share: float | None) -> float | None:
        return None if share is None else float(expit(logit(smoothed(share * alerts, alerts)) - shift))

    risk = Estimate(
        value=corrected(precision["value"]), low=corrected(precision["low"]), high=corrected(precision["high"])
    )
    others = replace(view.alerter, rules=tuple(other for other in view.alerter.rules if other is not rule))
    whole, rest = (assess(alerter, scorer, view.costs) for alerter in (view.alerter, others))
    return {
        "id": rule.id,
        "words": view.data.words(standing.text),
        "action": standing.action,
        "origin": standing.origin,
        "risk": risk,
        "figures": measured(own),
        "saves": saving(whole, rest) if rule.id in view.covering else None,
        "conditions": [
            {"words": phrase_of(test, view.data.catalogue), "saves": saving(own, alone(left))}
            for _, test, left in parts(rule.condition)
        ],
    }
