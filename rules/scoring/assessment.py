"""What a set of rules is worth under its alert policy. Every page, command, round and release asks `assess`.

It gives two accounts of the same alerts.

- The clinic's: visits warned ahead, against alerts sent per calendar day under monitoring.
- The paper's: a cost for each missed day and each false alarm. A day muted by the cooldown is no miss once its
  visit has been warned of. A visit without an entry in its window is missed, and weighs as many days as the
  other visits have on average.

Only an alert of a rule that brings a clinician in warns of a visit. Every alert is workload, silence included.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, Numbers
from rules.alerting.actions import LEARNED_ACTION
from rules.alerting.policy import Alerter, AlertRule
from rules.language.matcher import Matcher
from rules.language.nodes import Condition
from rules.scoring.figures import Costs, RuleFigures, lead_days
from rules.scoring.monitored import Monitored
from rules.scoring.scorer import Scorer

_ALL_TIME = (-(2**31), 2**31)


@dataclass(frozen=True, eq=False)
class Sent:
    """What the policy made of each row."""

    tier: Integers  # of the row's alert, or 0
    warning: Mask  # the alert brings a clinician in
    unmuted: Mask  # it would, if there were no cooldown

    @classmethod
    def by(cls, alerter: Alerter, matcher: Matcher) -> Self:
        alerts = alerter.alerts(matcher)
        warning = alerter.catching(alerts)
        unmuted = alerter.catching(alerter.alerts(matcher, cooldown=False)) if alerter.policy.cooldown_days else warning
        return cls(alerts.tier, warning, unmuted)

    def overlaid(self, other: Sent, rows: Mask) -> Sent:
        """With the other's alerts on these rows, as when each fold is decided by rules of its own."""
        return Sent(*(np.where(rows, getattr(other, f.name), getattr(self, f.name)) for f in fields(self)))


@dataclass(frozen=True)
class Counts:
    """Whole numbers for a cohort. For intervals, each is an array: by patient, or by resample."""

    visits: Any
    visits_without_entry: Any
    warned: Any  # visits with an alert in their window
    warned_ahead: Any  # at least a day before
    lead_days: Any  # summed over the visits warned of
    patient_days: Any  # calendar days under monitoring
    alerts: Any  # of every action
    tp: Any  # positive days with an alert that brings a clinician in
    muted: Any  # positive days on which the cooldown held back a repeat of such an alert
    fn: Any  # the other positive days, and those that stand for visits without an entry
    fp: Any  # negative days with such an alert
    tn: Any

    @property
    def positive_days(self) -> Any:
        return self.tp + self.muted + self.fn

    def cost(self, costs: Costs) -> Any:
        return costs.of(self.fn, self.fp)

    def cost_never(self, costs: Costs) -> Any:
        return costs.of(self.positive_days, 0)


class SetCounts(RuleFigures):
    """A set of rules under the alert policy. A visit with no entry before it counts as missed."""

    alerts: int  # that are sent
    muted: int  # positive days whose alert the cooldown held back
    patient_days: int
    alerts_per_100_days: float
    visits_without_entry: int


@dataclass(frozen=True, eq=False)
class Assessment:
    """Made by `assess`. `counts` has the totals; intervals, workload and subgroups are computed from it."""

    cohort: Cohort
    costs: Costs
    alerter: Alerter
    sent: Sent
    period: tuple[int, int] = _ALL_TIME  # the first and last day that count

    def between(self, first_day: int, last_day: int) -> Self:
        """Only the alerts, days and visits of these days. Earlier alerts still mute, and still warn."""
        return replace(self, period=(first_day, last_day))

    @cached_property
    def counts(self) -> Counts:
        return Counts(*self.by_patient.sum(axis=0).astype(int).tolist())

    @property
    def cost(self) -> float:
        return float(self.counts.cost(self.costs))

    @property
    def cost_never(self) -> float:
        return float(self.counts.cost_never(self.costs))

    @property
    def alerts_per_100_days(self) -> float:
        return 100 * self.counts.alerts / max(1, self.counts.patient_days)

    @cached_property
    def lead(self) -> Integers:
        """For each of the cohort's visits, how many days ahead its first alert came; -1 if it was missed."""
        return lead_days(self.sent.warning, self.cohort)

    @cached_property
    def counted_visits(self) -> Mask:
        return self._inside(self.cohort.visits.day)

    @cached_property
    def monitored(self) -> Monitored:
        always = Monitored.of(self.cohort, waits_for_silent=bool(self.alerter.policy.silent_days))
        if self.period == _ALL_TIME:
            return always
        inside = self._inside(always.day)
        return Monitored(always.patient[inside], always.day[inside])

    @cached_property
    def alerts(self) -> tuple[Integers, Integers, Integers]:
        """The patient, the day and the action's tier of every alert that is sent."""
        days, policy = self.cohort.days, self.alerter.policy
        rows = np.flatnonzero((self.sent.tier > 0) & self._inside(days.day))
        patient, day, tier = days.patient[rows], days.day[rows], self.sent.tier[rows]
        if not (policy.silent_days and days.dated):
            return patient, day, tier
        silent = self.monitored.silent(self.cohort, policy.silent_days)
        return (
            np.append(patient, self.monitored.patient[silent]),
            np.append(day, self.monitored.day[silent]),
            np.append(tier, np.full(silent.sum(), self.alerter.actions[policy.silent_action].tier)),
        )

    @cached_property
    def by_patient(self) -> Numbers:
        """A row for each of the cohort's patient ids, and a column for each field of `Counts`."""
        cohort, warning, lead = self.cohort, self.sent.warning, self.lead
        size, inside = len(cohort.days.patient_ids), self._inside(cohort.days.day)
        positive, negative, muted = cohort.positive & inside, cohort.negative & inside, self._muted()

        def of_rows(rows: Mask) -> Integers:
            return np.bincount(cohort.days.patient[rows], minlength=size)

        def of_visits(weight: Mask | Integers | int) -> Any:
            return np.bincount(cohort.visits.patient, weight * self.counted_visits, size)

        unseen, usual_days = _visits_without_entry(cohort)
        tallies = Counts(
            visits=of_visits(1),
            visits_without_entry=of_visits(unseen),
            warned=of_visits(lead >= 0),
            warned_ahead=of_visits(lead >= 1),
            lead_days=of_visits(lead.clip(0)),
            patient_days=np.bincount(self.monitored.patient, minlength=size),
            alerts=np.bincount(self.alerts[0], minlength=size),
            tp=of_rows(positive & warning),
            muted=of_rows(positive & muted),
            fn=of_rows(positive & ~warning & ~muted) + usual_days * of_visits(unseen),
            fp=of_rows(negative & warning),
            tn=of_rows(negative & ~warning),
        )
        return np.column_stack([getattr(tallies, field.name) for field in fields(tallies)]).astype(float)

    def as_dict(self) -> SetCounts:
        """Plain numbers, under the names that a single rule's figures have, and a few more."""
        c = self.counts
        caught_by_patient = Counts(*self.by_patient.T).tp
        caught = c.tp + c.muted
        precision, recall = c.tp / max(1, c.tp + c.fp), caught / max(1, c.positive_days)
        return {
            "visits_ahead": c.warned_ahead,
            "visits": c.warned,
            "visits_total": c.visits,
            "visits_without_entry": c.visits_without_entry,
            "alerts": c.alerts,
            "patient_days": c.patient_days,
            "alerts_per_100_days": self.alerts_per_100_days,
            "cost": self.cost,
            "baseline": self.cost_never,
            "tp": c.tp,
            "fp": c.fp,
            "fn": c.fn,
            "tn": c.tn,
            "muted": c.muted,
            "patients": int(np.count_nonzero(caught_by_patient)),
            "too_late": self.cohort.horizon > 0 and c.warned > 0 and c.warned_ahead == 0,
            "one_patient": bool(2 * caught_by_patient.max(initial=0) > c.tp),
            "precision": precision,
            "recall": recall,
            "f_measure": 2 * precision * recall / (precision + recall) if c.tp else 0.0,
        }

    def _inside(self, day: Integers) -> Mask:
        return (day >= self.period[0]) & (day <= self.period[1])

    def _muted(self) -> Mask:
        """The positive rows whose alert was held back after their visit had been warned of."""
        cohort, muted = self.cohort, np.zeros(len(self.cohort.days), bool)
        rows = np.flatnonzero(self.sent.unmuted & ~self.sent.warning & cohort.positive)
        rows = rows[cohort.event[rows] < len(cohort.visits)]  # a day that experts called critical has no visit
        visit = cohort.event[rows]
        muted[rows] = self.lead[visit] >= cohort.visits.day[visit] - cohort.days.day[rows]
        return muted


def assess(alerter: Alerter, scorer: Scorer, costs: Costs) -> Assessment:
    """The alerter's rules on the scorer's patients, with cooldown, escalation and silence as the policy has them."""
    return Assessment(scorer.cohort, costs, alerter, Sent.by(alerter, scorer.matcher))


def with_rules(alerter: Alerter, rules: Sequence[Condition], action: str = LEARNED_ACTION) -> Alerter:
    """The same alerter with further rules, which are numbered after its own."""
    last = max((rule.id for rule in alerter.rules), default=0)
    added = (AlertRule(last + place, rule, action) for place, rule in enumerate(rules, 1))
    return replace(alerter, rules=(*alerter.rules, *added))


def _visits_without_entry(cohort: Cohort) -> tuple[Mask, int]:
    """Those with no scored row in their window, and how many positive days each of them stands for."""
    first, stop = cohort.visit_rows
    scored_before = np.append(0, np.cumsum(cohort.positive))
    unseen = scored_before[stop] == scored_before[first]
    days_of_visits = np.count_nonzero(cohort.positive & (cohort.event < len(cohort.visits)))
    return unseen, max(1, round(days_of_visits / max(1, int(np.count_nonzero(~unseen)))))
