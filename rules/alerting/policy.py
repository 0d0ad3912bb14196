"""How firing rules become alerts. Evaluation, `alert` and the service all go through here."""

from dataclasses import dataclass

import numpy as np

from diaries.days import Days, Integers, Mask, Numbers
from rules.alerting.actions import EMERGENCY, Action, Policy
from rules.language import nodes as n
from rules.language.matcher import Matcher


@dataclass(frozen=True)
class AlertRule:
    id: int
    condition: n.Condition
    action: str
    problem: str = ""

    @property
    def concern(self) -> str:
        """For escalation, a rule without a problem is a problem of its own."""
        return self.problem.casefold() or f"\0{self.id}"


@dataclass(frozen=True, eq=False)
class Alerts:
    tier: Integers  # each day's, or 0
    sounding: list[Mask]  # for each rule, where it is part of the day's alert
    escalated: Mask


@dataclass(frozen=True)
class Alerter:
    rules: tuple[AlertRule, ...]
    actions: dict[str, Action]
    policy: Policy

    def alerts(self, matcher: Matcher, cooldown: bool = True) -> Alerts:
        fired = [matcher.fires(rule.condition) for rule in self.rules]
        sounding = [
            mask & ~matcher.fired_lately(mask, self.policy.cooldown_days)
            if cooldown and self.policy.cooldown_days and not self._urgent(rule.action)
            else mask
            for rule, mask in zip(self.rules, fired, strict=True)
        ]
        tier = np.zeros(len(matcher.days), np.int8)
        for rule, mask in zip(self.rules, sounding, strict=True):
            np.maximum(tier, mask * np.int8(self.actions[rule.action].tier), out=tier)
        escalated = np.zeros(len(tier), bool)
        if groups := self.escalating:
            raised = self.actions[self.policy.escalate_to].tier
            lower = [place for group in groups for place in group]
            problems = sum(np.any([fired[place] for place in group], axis=0) for group in groups)
            # A muted rule still counts as a second problem, so long as something is new.
            new = np.any([sounding[place] for place in lower], axis=0) | self._urgent(self.policy.escalate_to)
            escalated = (problems >= 2) & new & (tier < raised)
            tier[escalated] = raised
            for place in lower:
                sounding[place] = sounding[place] | (fired[place] & escalated)
        return Alerts(tier, sounding, escalated)

    @property
    def escalating(self) -> list[list[int]]:
        """The places of the rules that can escalate, by problem. Empty if no two can."""
        if not self.policy.escalate_to:
            return []
        groups: dict[str, list[int]] = {}
        for place, rule in enumerate(self.rules):
            if self.actions[rule.action].tier < self.actions[self.policy.escalate_to].tier:
                groups.setdefault(rule.concern, []).append(place)
        return list(groups.values()) if len(groups) > 1 else []

    def catching(self, alerts: Alerts) -> Mask:
        """The days whose alert brings a clinician in."""
        return alerts.tier >= min((a.tier for a in self.actions.values() if a.clinician), default=127)

    def silent(self, days: Days, as_of: int, followup_end: Numbers) -> Integers:
        """The patients, still followed up, with no entry on that day or the `silent_days - 1` before."""
        if not self.policy.silent_days:
            return np.empty(0, int)
        recent = (days.day <= as_of) & (days.day > as_of - self.policy.silent_days)
        return np.setdiff1d(np.flatnonzero(~(followup_end < as_of)), days.patient[recent])

    def silent_days(self, days: Days) -> int:
        """How many silence alerts a daily run would have raised between patients' entries."""
        gaps = np.diff(days.day)[np.diff(days.patient) == 0]
        return int((gaps - self.policy.silent_days).clip(0).sum()) if self.policy.silent_days else 0

    def _urgent(self, action: str) -> bool:
        return EMERGENCY in self.actions and self.actions[action].tier >= self.actions[EMERGENCY].tier
