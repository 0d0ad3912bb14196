"""A budget as the search needs it: which alerts count towards each limit, and whom new rules should alert."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from diaries.days import Mask, Numbers
from diaries.errors import Refusal
from rules.alerting.actions import EMERGENCY, LEARNED_ACTION, Action
from rules.alerting.budget import Budget
from rules.scoring.assessment import Assessment

_TIERS = 101
_NO_LIMIT = 1000  # per 100 patient-days


@dataclass(frozen=True, eq=False)
class Limits:
    counts: Mask  # for each limit and tier: whether such an alert counts towards it
    per_day: Numbers  # for each limit, per patient-day
    action: str  # of new rules
    second_action: str = ""  # that of another clinician with room, who could share them

    @classmethod
    def of(cls, budget: Budget, fixed: Assessment) -> Self:
        """New rules alert the clinician who has most room left beside the fixed rules."""
        actions = fixed.alerter.actions
        counts, rates = [np.arange(_TIERS) > 0], [budget.per_100_days or _NO_LIMIT]
        for recipient in budget.recipients:
            counts.append(np.isin(np.arange(_TIERS), [a.tier for a in actions.values() if a.recipient == recipient]))
            rates.append(budget.rate_for(recipient) or 0)
        limits = cls(np.array(counts), np.array(rates) / 100, LEARNED_ACTION)
        room = dict(zip(budget.recipients, (limits.per_day - limits.spent(fixed))[1:], strict=True))
        routine = {a.recipient: name for name, a in actions.items() if a.clinician and not is_urgent(name, actions)}
        limited = sorted((recipient for recipient in routine if recipient in room), key=lambda who: -room[who])
        if not limited and not budget.per_100_days:
            raise Refusal(f"The budget does not limit new rules. Limit all alerts, or the {' or the '.join(routine)}.")
        second = routine[limited[1]] if len(limited) > 1 and room[limited[1]] > 0 else ""
        return cls(limits.counts, limits.per_day, routine[limited[0]] if limited else LEARNED_ACTION, second)

    def pooled(self, actions: dict[str, Action]) -> Self:
        """Both clinicians' limits as one. New rules then get the milder action, and the second is the more urgent."""
        milder, urgent = sorted((self.action, self.second_action), key=lambda name: actions[name].tier)
        theirs = self.counts[:, actions[milder].tier] != self.counts[:, actions[urgent].tier]
        counts = np.vstack([self.counts[~theirs], self.counts[theirs].any(axis=0)])
        per_day = np.append(self.per_day[~theirs], self.per_day[theirs].sum())
        return replace(self, counts=counts, per_day=per_day, action=milder, second_action=urgent)

    def scaled(self, share: float) -> Self:
        return replace(self, per_day=np.minimum(self.per_day, 1) * share)

    def spent(self, assessment: Assessment) -> Numbers:
        """Of each limit, in alerts per patient-day."""
        return self.counts @ np.bincount(assessment.alerts[2], minlength=_TIERS) / max(1, len(assessment.monitored))

    def kept_by(self, assessment: Assessment, fixed: Assessment) -> bool:
        """Where the fixed rules pass a limit, it is enough to add nothing to it."""
        return bool((self.spent(assessment) <= np.maximum(self.per_day, self.spent(fixed)) + 1e-12).all())

    def room(self, fixed: Assessment) -> float:
        """The alerts per 100 patient-days that are left for new rules."""
        binding = self.counts[:, fixed.alerter.actions[self.action].tier]
        return float(100 * (self.per_day - self.spent(fixed))[binding].min().clip(0, 1))


def is_urgent(action: str, actions: dict[str, Action]) -> bool:
    return EMERGENCY in actions and actions[action].tier >= actions[EMERGENCY].tier
