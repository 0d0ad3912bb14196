"""Rules as a budget sees them, and what sets of them come to.

Each rule is run through the alert policy once, and kept as an `Option`: the days on which it is sent, as bits, and
the visits that it warns of. A rule's cooldown does not depend on the others, so a set is the union of its options,
and thousands of sets can be tried in a click. Escalation does depend on them; the planner checks for it afterwards.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from diaries.days import Integers, Mask
from rules.alerting.actions import LEARNED_ACTION
from rules.alerting.policy import Alerter, AlertRule
from rules.language.nodes import Condition
from rules.planning.limits import Limits
from rules.scoring.assessment import Assessment
from rules.scoring.figures import lead_days
from rules.scoring.scorer import Scorer, packed

_MOST_SETS = 4096  # that one tally remembers


@dataclass(frozen=True, eq=False)
class Option:
    condition: Condition
    approved: AlertRule | None  # None for a new rule
    sent: Integers  # the rows, packed
    warns: Mask  # for each visit
    size: int  # new conditions for the reviewers to read

    @classmethod
    def of(cls, rule: Condition | AlertRule, alerter: Alerter, scorer: Scorer) -> Self:
        approved = rule if isinstance(rule, AlertRule) else None
        alone = rule if isinstance(rule, AlertRule) else AlertRule(0, rule, LEARNED_ACTION)
        alerts = replace(alerter, rules=(alone,)).alerts(scorer.matcher)
        warns = in_time(lead_days(alerter.catching(alerts), scorer.cohort), scorer.cohort.horizon)
        return cls(
            alone.condition,
            approved,
            packed(alerts.tier > 0),
            warns,
            0 if approved else len(alone.condition.conditions),
        )


Chosen = tuple[Option, ...]


def in_time(lead: Integers, horizon: int) -> Mask:
    """At least a day ahead, where the horizon allows that."""
    return lead >= min(1, horizon)


class Outcomes(NamedTuple):
    """Of a set with each of some options added to it."""

    # Towards each limit. 0 where nothing is added, since a limit that the fixed rules pass bars only more alerts.
    spent: Integers
    alerts: Integers  # beyond those of the fixed rules
    warned: Integers


class Tally:
    """On some of the patients. `fixed` is the assessment of the rules that stay whatever they cost.

    Of the limits it takes which alerts count and not how many are allowed. The searches for neighbouring budgets try
    mostly the same sets, so they share one tally, which remembers its answers.
    """

    def __init__(self, fixed: Assessment, patients: Mask, limits: Limits) -> None:
        cohort, actions = fixed.cohort, fixed.alerter.actions
        self._actions, self._action = actions, limits.action
        self._rows, self._visits = packed(patients[cohort.days.patient]), patients[cohort.visits.patient]
        self._warned_by_fixed = in_time(fixed.lead, cohort.horizon)
        # A day's alert has the highest tier among its rules, so its recipient follows from "at least this tier".
        tiers = np.sort([action.tier for action in actions.values()])
        steps = np.diff(limits.counts[:, tiers].astype(int), prepend=0)
        needed = steps.any(axis=0) | (tiers == tiers[0])
        self._tiers, self._steps = tiers[needed], steps[:, needed]
        self._at_least = [packed(fixed.sent.tier >= tier) for tier in self._tiers]
        patient, _, tier = fixed.alerts
        self.spent = limits.counts @ np.bincount(tier[patients[patient]], minlength=limits.counts.shape[1])
        self.patient_days = np.count_nonzero(patients[fixed.monitored.patient])
        self.outcomes = lru_cache(_MOST_SETS)(self._outcomes)
        self.warned = lru_cache(_MOST_SETS)(self._warned)

    def _outcomes(self, chosen: Chosen, options: Chosen) -> Outcomes:
        sent = np.array([option.sent for option in options])
        own_tier = np.array([self._tier(option) for option in options])
        added = []
        for tier, fixed in zip(self._tiers, self._at_least, strict=True):
            taken = np.bitwise_or.reduce([fixed, *(option.sent for option in chosen if self._tier(option) >= tier)])
            so_far = np.bitwise_count(taken & ~fixed & self._rows).sum(dtype=int)
            new = np.bitwise_count(sent & (self._rows & ~taken)).sum(axis=1, dtype=int)
            added.append(so_far + (own_tier >= tier) * new)
        more = self._steps @ np.array(added)
        warned = (np.array([option.warns for option in options]) | self._warns(chosen)) & self._visits
        return Outcomes(np.where(more > 0, self.spent[:, None] + more, 0), added[0], warned.sum(axis=1))

    def _warned(self, chosen: Chosen) -> int:
        return int(np.count_nonzero(self._warns(chosen) & self._visits))

    def _warns(self, chosen: Chosen) -> Mask:
        return np.logical_or.reduce([self._warned_by_fixed, *(option.warns for option in chosen)])

    def _tier(self, option: Option) -> int:
        return self._actions[option.approved.action if option.approved else self._action].tier
