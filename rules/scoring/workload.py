"""Who receives a rule set's alerts, and how many on a mean and on a busy day."""

from collections.abc import Iterator
from typing import TypedDict

import numpy as np

from diaries.days import Integers
from rules.alerting.budget import Budget, Burden, Duty
from rules.scoring.assessment import Assessment

USUAL_PATIENTS = 100  # for figures by day, where the site has not said how many it monitors
_BUSY = 0.95
_SIMULATED_DAYS = 20_000


class Load(TypedDict):
    """The alerts of one action."""

    action: str
    recipient: str
    alerts: int
    per_100_days: float


def workload(assessment: Assessment) -> list[Load]:
    """The most urgent action first. Actions without an alert are left out."""
    by_tier, days = np.bincount(assessment.alerts[2], minlength=101), max(1, len(assessment.monitored))
    return [
        Load(action=name, recipient=action.recipient, alerts=count, per_100_days=100 * count / days)
        for name, action in assessment.alerter.actions.items()
        if (count := int(by_tier[action.tier]))
    ]


def burden(assessment: Assessment, budget: Budget) -> Burden:
    """The alerts that a site of the budget's size should expect, and which of its limits they pass."""
    patients, days = budget.patients or USUAL_PATIENTS, assessment.monitored.day
    duties = [
        Duty(
            recipient=recipient,
            per_100_days=100 * rate,
            mean_day=patients * rate,
            busy_day=_busy_day(alert_days, days, patients),
            limit=budget.recipients.get(recipient),
        )
        for recipient, alert_days, rate in _by_recipient(assessment)
        if rate or recipient in budget.recipients
    ]
    return Burden(
        patients=patients,
        per_100_days=assessment.alerts_per_100_days,
        limit_per_100_days=budget.per_100_days or None,
        duties=duties,
        over_budget=over_budget(assessment, budget),
    )


def over_budget(assessment: Assessment, budget: Budget) -> list[str]:
    """A sentence for each limit that the alerts pass."""
    over, total = [], assessment.alerts_per_100_days
    if 0 < budget.per_100_days < total:
        over.append(f"{total:.1f} alerts per 100 patient-days are more than the budget of {budget.per_100_days:g}.")
    for recipient, _, rate in _by_recipient(assessment):
        mean_day, limit = (budget.patients or USUAL_PATIENTS) * rate, budget.recipients.get(recipient)
        if limit is not None and mean_day > limit:
            over.append(f"{mean_day:,.1f} alerts a day would go to the {recipient}, who can take {limit:g}.")
    return over


def _by_recipient(assessment: Assessment) -> Iterator[tuple[str, Integers, float]]:
    """Each with the day of each of their alerts, and their alerts per patient-day."""
    (_, day, tier), actions = assessment.alerts, assessment.alerter.actions.values()
    for recipient in dict.fromkeys(action.recipient for action in actions):
        theirs = day[np.isin(tier, [action.tier for action in actions if action.recipient == recipient])]
        yield recipient, theirs, len(theirs) / max(1, len(assessment.monitored))


def _busy_day(alert_days: Integers, monitored_days: Integers, patients: int) -> int:
    """Days differ by chance, which evens out among more patients, and by the calendar, which does not.

    So each date's rate is drawn towards the mean until only the calendar's part is left, such as questionnaires
    that all come on a Monday. Chance is then added anew, for the site's own number of patients.
    """
    if not len(alert_days):
        return 0
    first = monitored_days.min()
    present = np.bincount(monitored_days - first)
    alerts = np.bincount(alert_days - first, minlength=len(present))[present > 0]
    present = present[present > 0]
    rate = min(1, alerts.sum() / present.sum())
    by_chance = rate * (1 - rate) / present
    by_calendar = max(0, np.average((alerts / present - rate) ** 2 - by_chance, weights=present))
    rates = rate + (alerts / present - rate) * np.sqrt(by_calendar / (by_calendar + by_chance + 1e-12))
    random = np.random.default_rng(0)
    drawn = random.choice(rates.clip(0, 1), _SIMULATED_DAYS, p=present / present.sum())
    return int(np.quantile(random.binomial(patients, drawn), _BUSY, method="higher"))
