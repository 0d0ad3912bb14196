"""A budget as the search needs it: which alerts count towards each limit, and whom new rules should alert."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from diaries.days import Mask, Numbers
from rules.alerting.actions import EMERGENCY, LEARNED_ACTION
from rules.alerting.budget import Budget
from rules.scoring.assessment import Assessment

_TIERS = 101


@dataclass(frozen=True, eq=False)
class Limits:
    counts: Mask  # for each limit and tier: whether such an alert counts towards it
    per_day: Numbers  # for each limit, per patient-day
    action: str  # of new rules

    @classmethod
    def of(cls, budget: Budget, fixed: Assessment) -> Self:
        """New rules alert the clinician who has most room left beside the fixed rules."""
        actions = fixed.alerter.actions
        counts, rates = [np.arange(_TIERS) > 0], [budget.per_100_days or 1000]
        for recipient in budget.recipients:
            counts.append(np.isin(np.arange(_TIERS), [a.tier for a in actions.values() if a.recipient == recipient]))
            rates.append(budget.rate_for(recipient) or 0)
        limits = cls(np.array(counts), np.array(rates) / 100, LEARNED_ACTION)
        room = dict(zip(budget.recipients, (limits.per_day - limits.spent(fixed))[1:], strict=True))
        urgent = actions[EMERGENCY].tier if EMERGENCY in actions else _TIERS
        limited = [name for name, a in actions.items() if a.clinician and a.tier < urgent and a.recipient in room]
        action = max(limited, key=lambda name: room[actions[name].recipient], default=LEARNED_ACTION)
        return cls(limits.counts, limits.per_day, action)

    def spent(self, assessment: Assessment) -> Numbers:
        """Of each limit, in alerts per patient-day."""
        return self.counts @ np.bincount(assessment.alerts[2], minlength=_TIERS) / max(1, len(assessment.monitored))

    def room(self, fixed: Assessment) -> float:
        """The alerts per 100 patient-days that are left for new rules."""
        binding = self.counts[:, fixed.alerter.actions[self.action].tier]
        return float(100 * (self.per_day - self.spent(fixed))[binding].min().clip(0, 1))
