"""Choosing, from rules on offer, those that warn of the most visits ahead within a budget.

Each rule is run through the alert policy once, and kept as an `Option`: the days on which it is sent, as bits, and
the visits that it warns of. A rule's cooldown does not depend on the others, so a set is the union of its options,
and thousands of sets can be tried in a click. Escalation does depend on them; the planner checks for it afterwards.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from diaries.days import Integers, Mask, Numbers
from rules.alerting.actions import LEARNED_ACTION
from rules.alerting.policy import Alerter, AlertRule
from rules.language.nodes import Condition
from rules.planning.limits import Limits
from rules.scoring.assessment import Assessment
from rules.scoring.figures import lead_days
from rules.scoring.scorer import Scorer, packed

_FEWEST_VISITS = 2  # that a new rule must add
_CONDITIONS_PER_VISIT = 3  # a longer rule must add more
# A cut-off right at the last visit seen would miss the next one. So it may go lower, for this many times the alerts.
_MARGIN = 1.3
_TOO_FEW_TO_JUDGE = 10  # alerts: an approved rule that adds fewer may be right about something rare
_WELL_USED = 0.95  # a score that uses this much of the budget needs no finer points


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

    used: Numbers  # the share of the tightest limit
    alerts: Integers
    warned: Integers


class Search:
    """On some of the patients. `fixed` is the assessment of the rules that stay whatever they cost."""

    def __init__(self, fixed: Assessment, patients: Mask, limits: Limits, most_conditions: int) -> None:
        cohort, actions = fixed.cohort, fixed.alerter.actions
        self._actions, self._action, self._most_conditions = actions, limits.action, most_conditions
        self._rows, self._visits = packed(patients[cohort.days.patient]), patients[cohort.visits.patient]
        self._warned = in_time(fixed.lead, cohort.horizon)
        # A day's alert has the highest tier among its rules, so its recipient follows from "at least this tier".
        tiers = np.sort([action.tier for action in actions.values()])
        steps = np.diff(limits.counts[:, tiers].astype(int), prepend=0)
        needed = steps.any(axis=0) | (tiers == tiers[0])
        self._tiers, self._steps = tiers[needed], steps[:, needed]
        self._at_least = [packed(fixed.sent.tier >= tier) for tier in self._tiers]
        patient, _, tier = fixed.alerts
        self._spent = limits.counts @ np.bincount(tier[patients[patient]], minlength=limits.counts.shape[1])
        self._allowed = limits.per_day * np.count_nonzero(patients[fixed.monitored.patient])

    def outcomes(self, chosen: Chosen, options: Sequence[Option]) -> Outcomes:
        sent = np.array([option.sent for option in options]) & self._rows
        own_tier = np.array([self._tier(option) for option in options])
        added = []
        for tier, fixed in zip(self._tiers, self._at_least, strict=True):
            taken = np.bitwise_or.reduce([fixed, *(option.sent for option in chosen if self._tier(option) >= tier)])
            so_far = np.bitwise_count(taken & ~fixed & self._rows).sum(dtype=int)
            added.append(so_far + (own_tier >= tier) * np.bitwise_count(sent & ~taken).sum(axis=1, dtype=int))
        more = self._steps @ np.array(added)
        # A limit that the fixed rules already pass stands in the way only of what would add to it.
        used = np.where(more > 0, (self._spent[:, None] + more) / self._allowed[:, None].clip(1e-9), 0).max(axis=0)
        warned = (np.array([option.warns for option in options]) | self._warns(chosen)) & self._visits
        return Outcomes(used, added[0], warned.sum(axis=1))

    def warned(self, chosen: Chosen) -> int:
        return int(np.count_nonzero(self._warns(chosen) & self._visits))

    def alerts(self, chosen: Chosen) -> int:
        """Beyond those of the fixed rules."""
        return int(self.outcomes(chosen, chosen[:1]).alerts[0]) if chosen else 0

    def fits(self, chosen: Chosen) -> bool:
        return not chosen or bool(self.outcomes(chosen, chosen[:1]).used[0] <= 1)

    def best(self, sets: Iterable[Chosen]) -> Chosen:
        """Most visits, less a charge for each new condition; then most approved rules, then the fewest alerts."""

        def merit(chosen: Chosen) -> tuple[float, int, int]:
            kept = sum(option.approved is not None for option in chosen)
            return self.warned(chosen) - _size(chosen) / _CONDITIONS_PER_VISIT, kept, -self.alerts(chosen)

        return max(dict.fromkeys(map(self._without_idle, sets)), key=merit)

    def starts(self, approved: Sequence[Option]) -> list[Chosen]:
        """Sets of approved rules to build on: all that fit, and then without those that pay least."""
        alerts = {option: self.alerts((option,)) for option in approved}
        rare = [option for option in approved if alerts[option] < _TOO_FEW_TO_JUDGE]
        others = [option for option in approved if option not in rare]
        kept: Chosen = ()
        for option in rare + sorted(others, key=lambda option: -self._gain((), option) / alerts[option]):
            if self.fits((*kept, option)):
                kept += (option,)
        fewest = sum(option in rare for option in kept)
        sizes = {len(kept), max(fewest, len(kept) - 1), (fewest + len(kept)) // 2, fewest}
        return [kept[:size] for size in sorted(sizes, reverse=True)]

    def with_rules(self, chosen: Chosen, options: Sequence[Option]) -> Chosen:
        """Greedily, by visits per alert. That favours tiny rules, so it is also tried with a charge for each rule."""
        room = float((self._allowed - self._spent).clip(1).min())
        return self.best(self._greedy(chosen, options, share * room) for share in (0.05, 0.5, 50))

    def with_score(self, chosen: Chosen, ladders: Sequence[Sequence[Option]]) -> Chosen:
        """A ladder is one score at falling cut-offs. The first has the fewest points, and later ones finer steps."""
        found: list[tuple[float, Option]] = []
        for ladder in (ladder for ladder in ladders if ladder and self._has_room(chosen, ladder[0])):
            used, alerts, warned = self.outcomes(chosen, ladder)
            if (fits := used <= 1).any():
                enough = alerts[np.where(fits, warned, -1).argmax()]
                found.append((used[fits].max(), ladder[np.flatnonzero(fits & (alerts <= _MARGIN * enough))[-1]]))
        if not found:
            return chosen
        score = max(found, key=lambda each: min(each[0], _WELL_USED))[1]
        return (*chosen, score) if self._gain(chosen, score) >= _needed(score) else chosen

    def _greedy(self, chosen: Chosen, options: Sequence[Option], charge: float) -> Chosen:
        needed = np.array([_needed(option) for option in options])
        sizes = np.array([option.size for option in options])
        while options:
            used, alerts, warned = self.outcomes(chosen, options)
            gain = warned - self.warned(chosen)
            usable = (used <= 1) & (gain >= needed) & (sizes <= self._most_conditions - _size(chosen))
            if not usable.any():
                break
            worth = np.where(usable, gain / (alerts - self.alerts(chosen) + charge), 0)
            chosen = self._without_idle((*chosen, options[int(worth.argmax())]))
        return chosen

    def _without_idle(self, chosen: Chosen) -> Chosen:
        """Less the rules that warn of no visit of their own."""
        for option in sorted(chosen, key=lambda option: -option.size):
            rest = tuple(other for other in chosen if other is not option)
            if self._gain(rest, option) or not self.fits(rest):
                continue
            if not option.approved or self.alerts(chosen) - self.alerts(rest) >= _TOO_FEW_TO_JUDGE:
                chosen = rest
        return chosen

    def _has_room(self, chosen: Chosen, option: Option) -> bool:
        return _size(chosen) + option.size <= self._most_conditions

    def _gain(self, chosen: Chosen, option: Option) -> int:
        return self.warned((*chosen, option)) - self.warned(chosen)

    def _warns(self, chosen: Chosen) -> Mask:
        return np.logical_or.reduce([self._warned, *(option.warns for option in chosen)])

    def _tier(self, option: Option) -> int:
        return self._actions[option.approved.action if option.approved else self._action].tier


def _size(chosen: Chosen) -> int:
    return sum(option.size for option in chosen)


def _needed(option: Option) -> float:
    return 1 if option.approved else max(_FEWEST_VISITS, option.size / _CONDITIONS_PER_VISIT)
