"""Two sets of rules on the same patients: each difference with its interval, and the visits that only one warns of."""

from typing import TypedDict

import numpy as np

from diaries.days import iso_date
from rules.language.matcher import Matcher
from rules.planning.options import in_time
from rules.scoring.assessment import Assessment
from rules.scoring.intervals import Estimate, clinical_figures, drawn_together, estimate, ratio, resampled, typical


class Differences(TypedDict):
    """Ours less theirs, paired by patient."""

    visits_caught_ahead: Estimate  # as a share of the visits
    visits_caught: Estimate
    lead_days: Estimate  # on the visits that both warn of
    alerts_per_100_days: Estimate


class Shared(TypedDict):
    """The visits that both warn of, and each side's mean days of warning on them."""

    visits: int
    ours: float | None
    theirs: float | None


class Warned(TypedDict):
    patient: str
    date: str  # of the first alert
    visit: str
    lead_days: int
    rule: str  # the most urgent that fired then


def differences(ours: Assessment, theirs: Assessment) -> Differences:
    first, second = map(clinical_figures, drawn_together([ours, theirs]))
    found = {name: estimate(first[name] - second[name]) for name in first}
    return Differences(
        visits_caught_ahead=found["visits_caught_ahead"],
        visits_caught=found["visits_caught"],
        lead_days=_earlier(ours, theirs),
        alerts_per_100_days=found["alerts_per_100_days"],
    )


def shared(ours: Assessment, theirs: Assessment) -> Shared:
    both = (ours.lead >= 0) & (theirs.lead >= 0)
    first, second = (float(side.lead[both].mean()) if both.any() else None for side in (ours, theirs))
    return Shared(visits=int(both.sum()), ours=first, theirs=second)


def only(ours: Assessment, theirs: Assessment, matcher: Matcher) -> list[Warned]:
    """The visits that we warn of ahead, and they do not."""
    cohort = ours.cohort
    visits = np.flatnonzero(in_time(ours.lead, cohort.horizon) & ~in_time(theirs.lead, cohort.horizon))
    rows = np.searchsorted(cohort.days.keys, cohort.visits.keys[visits] - ours.lead[visits])
    asked = np.array([tiers[rows] for tiers in ours.alerter.alerts(matcher, cooldown=False).asked])
    texts = [str(rule.condition) for rule in ours.alerter.rules]
    return [
        Warned(
            patient=cohort.days.patient_ids[cohort.visits.patient[visit]],
            date=iso_date(cohort.days.day[row]),
            visit=iso_date(cohort.visits.day[visit]),
            lead_days=int(ours.lead[visit]),
            rule=texts[tiers.argmax()],
        )
        for visit, row, tiers in zip(visits, rows, asked.T, strict=True)
    ]


def _earlier(ours: Assessment, theirs: Assessment) -> Estimate:
    """A mean over each set's own visits would favour the set that misses the late ones."""
    cohort, both = ours.cohort, (ours.lead >= 0) & (theirs.lead >= 0)
    size = len(cohort.days.patient_ids)
    days, visits = (np.bincount(cohort.visits.patient, x * both, size) for x in (ours.lead - theirs.lead, 1))
    most = typical(visits)
    totals = resampled(np.column_stack([days, visits]), [(sign * most * cohort.horizon, most) for sign in (-1, 1)])
    return estimate(ratio(totals[:, 0], totals[:, 1]))
