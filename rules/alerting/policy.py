"""How firing rules become alerts. Evaluation, `alert` and the service all go through here.

Each rule asks for its action where it fires, unless the cooldown mutes it. On one day the highest tier wins, and two
lesser problems may escalate. A patient who stops writing raises an alert of another sort: silence.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diaries.days import Days, Integers, Mask, Numbers
from diaries.memo import kept_with_first
from rules.alerting.actions import EMERGENCY, Action, Policy, known_action
from rules.alerting.cooldown import NOTHING_SENT, Firings, Sent, heard
from rules.alerting.worsening import severities
from rules.language import nodes as n
from rules.language.expansion import expanded, look_back
from rules.language.matcher import Matcher
from rules.language.printer import identity

SentBefore = Mapping[int, tuple[Integers, Integers] | Sent]  # by a rule's id
_MOST_KEPT = 1024  # rules under a cooldown, for one matcher


@kept_with_first
def _heard_so_far(matcher: Matcher) -> dict[object, Mask]:
    return {}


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

    @cached_property
    def steps(self) -> list[tuple[str, n.Condition]]:
        """Each action that it can ask for, and when: its own, and a score's milder one."""
        steps = [(self.action, self.condition)]
        for node in self.condition.walk():
            if isinstance(node, n.Score) and node.milder:
                lowered = replace(node, cutoff=node.milder.cutoff, milder=None)
                steps.append((node.milder.action, n.replaced(self.condition, node, lowered)))
        return steps

    def reach(self, actions: Mapping[str, Action]) -> n.Condition | None:
        """When it brings a clinician in, by its own action or a milder one. None if it never does."""
        steps = (
            when for action, when in reversed(self.steps) if actions[known_action(action, list(actions))].clinician
        )
        return next(steps, None)

    @cached_property
    def identity(self) -> str:
        return identity(self.condition)


@dataclass(frozen=True, eq=False)
class Alerts:
    tier: Integers  # each day's, or 0
    sounding: list[Mask]  # for each rule, where it is part of the day's alert
    escalated: Mask
    asked: list[Integers]  # for each rule, the tier that it asks for on each day, muted or not; or 0


@dataclass(frozen=True)
class Alerter:
    rules: tuple[AlertRule, ...]
    actions: dict[str, Action]
    policy: Policy

    def __hash__(self) -> int:
        return hash(self.rules)

    def alerts(
        self, matcher: Matcher, cooldown: bool = True, sent: SentBefore | None = None, nightly: bool = False
    ) -> Alerts:
        """`sent` has, by a rule's id, the `day_keys` of the days on which its alert really went out, and its tiers.

        Those days mute like alerts raised here, even if they lie before the days given, and are never muted.
        `nightly` says that earlier days were judged on earlier nights, each with a stretch of history of its own.
        """
        cooling = cooldown and self.policy.cooldown_days > 0 and matcher.days.dated
        asked = [self._asked(rule, matcher) for rule in self.rules]
        sounding = [tiers > 0 for tiers in asked]
        if cooling:
            for rule, tiers, mask in zip(self.rules, asked, sounding, strict=True):
                before = None if sent is None else Sent(*sent.get(rule.id, NOTHING_SENT))
                mask[tiers > 0] = self._heard(rule, tiers, matcher, before, nightly)
        tier = np.zeros(len(matcher.days), np.int8)
        for tiers, mask in zip(asked, sounding, strict=True):
            np.maximum(tier, tiers * mask, out=tier)
        alerts = Alerts(tier, sounding, np.zeros(len(tier), bool), asked)
        return self._escalated(alerts, matcher.days, cooling, sent is not None, nightly) if self.escalating else alerts

    @cached_property
    def escalating(self) -> list[list[int]]:
        """The places of the rules that can escalate, by problem. Empty if no two can. Of twins, only one counts."""
        if not self.policy.escalate_to:
            return []
        raised = self.tier_of(self.policy.escalate_to)
        groups: dict[str, list[int]] = {}
        counted = set()
        for place, rule in sorted(enumerate(self.rules), key=lambda placed: not placed[1].problem):
            if rule.identity not in counted and any(self.tier_of(action) < raised for action, _ in rule.steps):
                counted.add(rule.identity)
                groups.setdefault(rule.concern, []).append(place)
        return list(groups.values()) if len(groups) > 1 else []

    def tier_of(self, action: str) -> int:
        """A score names its milder action in its own text, so in any spelling."""
        return self.actions[action if action in self.actions else known_action(action, list(self.actions))].tier

    def catching(self, alerts: Alerts) -> Mask:
        """The days whose alert brings a clinician in."""
        return alerts.tier >= min((a.tier for a in self.actions.values() if a.clinician), default=127)

    def silent(
        self, days: Days, as_of: int, followup_end: Numbers, in_hospital: Callable[[Integers, int], Mask] | None = None
    ) -> Integers:
        """The patients, still followed up, with no entry and no day in hospital in the `silent_days` up to that day.

        `in_hospital` is the record's method of that name.
        """
        if not self.policy.silent_days:
            return np.empty(0, int)
        first = as_of - self.policy.silent_days + 1
        heard_of = (days.day >= first) & (days.day <= as_of) & (days.entry | ~days.at_home)
        patients = np.setdiff1d(np.flatnonzero(~(followup_end < as_of)), days.patient[heard_of])
        if in_hospital:
            for day in range(first, as_of + 1):
                patients = patients[~in_hospital(patients, day)]
        return patients

    @property
    def _urgent_tier(self) -> int:
        """From here on, nothing is muted."""
        return self.actions[EMERGENCY].tier if EMERGENCY in self.actions else 127

    def _asked(self, rule: AlertRule, matcher: Matcher) -> Integers:
        tiers = [matcher.fires(condition) * np.int8(self.tier_of(action)) for action, condition in rule.steps]
        return tiers[0] if len(tiers) == 1 else np.max(tiers, axis=0)

    def _heard(self, rule: AlertRule, asked: Integers, matcher: Matcher, sent: Sent | None, nightly: bool) -> Mask:
        """For each of its firings. Without a ledger that is kept, since a plan tries the same rule in many sets."""
        kept = _heard_so_far(matcher) if sent is None else {}
        tiers = tuple(self.tier_of(action) for action, _ in rule.steps)
        key = rule.condition, tiers, self._urgent_tier, self.policy.cooldown_days, nightly
        if (found := kept.get(key)) is None:
            if len(kept) > _MOST_KEPT:
                kept.clear()
            firings = self._firings(rule, asked, matcher)
            found = kept[key] = heard(firings, matcher.days, self.policy.cooldown_days, sent, nightly)
        return found

    def _firings(self, rule: AlertRule, asked: Integers, matcher: Matcher) -> Firings:
        rows, (_, widest) = np.flatnonzero(asked), rule.steps[-1]
        found = list(severities(widest, matcher, rows))
        days, spelt_out = matcher.days, expanded(widest, matcher.days.catalogue)
        side = [
            np.sort(days.readings(name).row) for name in spelt_out.columns if days.catalogue[name].source == "events"
        ]
        urgent = asked[rows] >= self._urgent_tier
        return Firings(rows, asked[rows], urgent, found, matcher.chances(widest), look_back(spelt_out), side)

    def _escalated(self, alerts: Alerts, days: Days, cooling: bool, with_ledger: bool, nightly: bool) -> Alerts:
        """A muted rule still counts as a problem. An escalation of muted rules alone has a cooldown of its own."""
        raised = self.tier_of(self.policy.escalate_to)
        places = [*group for group in self.escalating]
        fired = {place: alerts.asked[place] > 0 for place in places}
        problems = np.sum([np.any([fired[place] for place in group], axis=0) for group in self.escalating], axis=0)
        escalated = problems >= 2
        if cooling and raised < self._urgent_tier:
            rows = np.flatnonzero(escalated)
            new = np.any([alerts.sounding[place][rows] & fired[place][rows] for place in places], axis=0)
            firings = Firings(rows, np.full(len(rows), raised), new, [], (days.entry & days.at_home) | escalated)
            sent = NOTHING_SENT if with_ledger else None
            escalated[rows] = heard(firings, days, self.policy.cooldown_days, sent, nightly)
        escalated &= alerts.tier < raised
        sounding = list(alerts.sounding)
        for place in places:
            sounding[place] = sounding[place] | (fired[place] & escalated)
        return Alerts(np.where(escalated, np.int8(raised), alerts.tier), sounding, escalated, alerts.asked)
