"""What a budget of alerts can buy: the rules to use, and what to expect of them on new patients.

The learner is run once on all patients and once without each fold, whatever the budget. A budget then only chooses
among what was found, which is quick. Each fold is scored by the choice that was made without it. That gives the
curve of visits warned against alerts, and says which form of rules holds up at which budget.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diaries.days import Mask
from rules.alerting.budget import Budget
from rules.alerting.policy import Alerter, AlertRule
from rules.evidence.folds import patient_folds
from rules.learning.feedback import Feedback, Learning
from rules.learning.learner import Learner
from rules.planning.limits import Limits
from rules.planning.offers import BOTH, FOLD_SCALES, FORMS, RULES, SCALES, SCORE, Offers
from rules.planning.options import Chosen, Option, Tally
from rules.planning.rejections import Rejections
from rules.planning.search import Search
from rules.planning.sharing import shared
from rules.progress import Progress, no_progress
from rules.scoring.assessment import Assessment, Sent, assess, with_rules
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer

FOLDS = 5
BUDGETS = (0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 15, 20, 25, 30, 40, 60)  # on the curve, per 100 patient-days
_NEARBY = 0.5  # in log budget: forms are compared over neighbouring budgets, since one alone is noisy
# In a near tie, plain rules win, being quickest to read. Rules beside a score lose: that form varies most.
_PREFERENCE = {RULES: 1.03, SCORE: 1, BOTH: 0.93}
# Of the budget, to search under in turn: escalation, or sharing between clinicians, can push a limit over.
_SHARES = (1, 0.92, 0.85, 0.7, 0.55, 0.4, 0.25, 0.1)


@dataclass(frozen=True, eq=False)
class Findings:
    """The slow part. It stays valid while the data, the fixed rules, the policy and the bars do."""

    scorer: Scorer
    fixed: Alerter  # the rules that stay whatever they cost
    most_conditions: int
    forms: tuple[str, ...]  # that the settings allow
    offers: Offers
    folds: list[tuple[Mask, Offers]]  # the patients left out, and what was found without them
    held_back: str  # how rejections limit what is on offer, if they do

    @classmethod
    def of(
        cls, scorer: Scorer, fixed: Alerter, feedback: Feedback, learning: Learning, progress: Progress = no_progress
    ) -> Findings:
        cohort, most = scorer.cohort, learning.max_total_conditions
        fold = patient_folds(cohort, FOLDS, seed=0)
        progress(0, "Listing conditions")
        covering = tuple(filter(None, (rule.reach(fixed.actions) for rule in fixed.rules)))
        learner = Learner.prepare(cohort, scorer.matcher, replace(feedback, covering=covering), learning)
        rejections = Rejections(learner, feedback)
        found: list[tuple[Mask, Offers]] = []
        for left_out in (np.zeros(len(fold), bool), *(fold == number for number in range(fold.max() + 1))):
            progress((1 + len(found)) / (FOLDS + 2), "Learning rules and scores, with some patients left out")
            rows, scales = ~left_out[cohort.days.patient], FOLD_SCALES if left_out.any() else SCALES
            found.append((left_out, Offers.learned(rejections, rows, scales, fixed, scorer)))
        forms = FORMS if learning.form == "auto" else (learning.form,)
        return cls(scorer, fixed, most, forms, found[0][1], found[1:], rejections.words())


@dataclass(frozen=True, eq=False)
class Plan:
    form: str
    new: dict[AlertRule, list[Chosen]]  # each with its stand-in in every fold, or none
    by_fold: list[Chosen]
    action: str  # of the folds' new rules
    dropped: list[AlertRule]  # approved, and no longer earning their alerts
    assessment: Assessment  # of the whole plan, on the patients that it was fitted to
    expected: Assessment  # of the way it was chosen, on patients left out
    room: float  # alerts per 100 patient-days that the fixed rules leave
    ceiling: float  # the same, with their own


class Planner:
    """`approved` are the rules that may go. Of those, only `written` by experts join the folds' plans: a learned
    one has seen every fold."""

    def __init__(
        self, findings: Findings, approved: Sequence[AlertRule], written: Sequence[AlertRule], costs: Costs
    ) -> None:
        self._findings, self._costs = findings, costs
        self.held_back = findings.held_back
        self.fixed = assess(findings.fixed, findings.scorer, costs)
        self._approved = [Option.of(rule, findings.fixed, findings.scorer) for rule in approved]
        self._written = [option for option in self._approved if option.approved in written]
        self._tallies: dict[object, Tally] = {}

    def plan(self, budget: Budget) -> Plan:
        limits = Limits.of(budget, self.fixed)
        widest = limits.pooled(self.fixed.alerter.actions) if limits.second_action else limits
        room = widest.room(self.fixed)
        ceiling = self.fixed.alerts_per_100_days + room
        form = self._form(ceiling)
        searched, chosen, assessment = self._within(limits, form)
        by_fold, rules = self._by_fold(searched, form), assessment.alerter.rules
        new = [option for option in chosen if not option.approved]
        return Plan(
            form,
            {
                rule: _stand_ins(option, by_fold)
                for rule, option in zip(rules[len(rules) - len(new) :], new, strict=True)
            },
            by_fold,
            searched.action,
            [option.approved for option in self._approved if option.approved and option not in chosen],
            assessment,
            self.left_out(by_fold, searched.action),
            room,
            ceiling,
        )

    def left_out(self, by_fold: list[Chosen], action: str) -> Assessment:
        """Each fold's patients under the fixed rules and that fold's own."""
        sent, scorer = self.fixed.sent, self._findings.scorer
        for (left_out, _), chosen in zip(self._findings.folds, by_fold, strict=True):
            theirs = Sent.by(self._alerter(chosen, action), scorer.matcher)
            sent = sent.overlaid(theirs, left_out[scorer.cohort.days.patient])
        return replace(self.fixed, sent=sent)

    @cached_property
    def curve(self) -> dict[float, Assessment]:
        """On patients left out, by budget. A budget that buys nothing more than the one before it is not listed."""
        points, before = {}, None
        for budget, by_form in self._tried.items():
            if (by_fold := by_form[self._form(budget)]) != before:
                points[budget], before = self.left_out(by_fold, self._limits(budget).action), by_fold
        return points

    @cached_property
    def _tried(self) -> dict[float, dict[str, list[Chosen]]]:
        budgets = [budget for budget in BUDGETS if budget > self.fixed.alerts_per_100_days]
        forms = self._findings.forms
        return {budget: {form: self._by_fold(self._limits(budget), form) for form in forms} for budget in budgets}

    @cached_property
    def _warned_left_out(self) -> dict[str, list[int]]:
        """By form, at each budget that was tried."""
        searches = [self._search(left_out, self._limits(100)) for left_out, _ in self._findings.folds]

        def warned(by_fold: list[Chosen]) -> int:
            return sum(search.warned(chosen) for search, chosen in zip(searches, by_fold, strict=True))

        return {form: [warned(by_form[form]) for by_form in self._tried.values()] for form in self._findings.forms}

    def _form(self, budget: float) -> str:
        distance = np.log(np.array(list(self._tried)) / max(budget, BUDGETS[0])) / _NEARBY
        weights = np.exp(-(distance**2) / 2)
        return max(self._findings.forms, key=lambda form: _PREFERENCE[form] * (weights @ self._warned_left_out[form]))

    def _within(self, limits: Limits, form: str) -> tuple[Limits, Chosen, Assessment]:
        """The choice on all patients, and the limits that it was searched under. The assessment has the last word."""
        scorer, everyone = self._findings.scorer, np.ones(len(self.fixed.cohort.days.patient_ids), bool)
        attempts = [replace(limits.scaled(share), second_action="") for share in _SHARES]
        if limits.second_action:
            attempts[:0] = [limits.pooled(self.fixed.alerter.actions).scaled(share) for share in _SHARES[:3]]
        for searched in attempts:
            chosen = self._findings.offers.chosen(form, self._search(everyone, searched), self._approved)
            alerter = self._alerter(chosen, searched.action)
            first_new = len(alerter.rules) - sum(not option.approved for option in chosen)
            old, new = alerter.rules[:first_new], alerter.rules[first_new:]
            for rules in shared(new, searched.second_action, scorer) if searched.second_action else [new]:
                assessment = assess(replace(alerter, rules=old + rules), scorer, self._costs)
                if limits.kept_by(assessment, self.fixed):
                    return searched, chosen, assessment
        return limits.scaled(0), (), self.fixed

    def _by_fold(self, limits: Limits, form: str) -> list[Chosen]:
        folds = self._findings.folds
        return [offers.chosen(form, self._search(~left_out, limits), self._written) for left_out, offers in folds]

    def _limits(self, per_100_days: float) -> Limits:
        return Limits.of(Budget(per_100_days=per_100_days), self.fixed)

    def _search(self, patients: Mask, limits: Limits) -> Search:
        counted = patients.tobytes(), limits.counts.tobytes(), limits.action
        if counted not in self._tallies:
            self._tallies[counted] = Tally(self.fixed, patients, limits)
        return Search(self._tallies[counted], limits, self._findings.most_conditions)

    def _alerter(self, chosen: Chosen, action: str) -> Alerter:
        fixed = self._findings.fixed
        kept = replace(fixed, rules=(*fixed.rules, *(option.approved for option in chosen if option.approved)))
        return with_rules(kept, [option.condition for option in chosen if not option.approved], action)


def _stand_ins(option: Option, by_fold: list[Chosen]) -> list[Chosen]:
    """In each fold's plan, the rule that warns of mostly the same visits."""

    def likeness(other: Option) -> float:
        return float((option.warns & other.warns).sum() / (option.warns | other.warns).sum())

    return [tuple(other for other in sorted(chosen, key=likeness)[-1:] if likeness(other) >= 0.5) for chosen in by_fold]
