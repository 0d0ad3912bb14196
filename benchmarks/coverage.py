"""How often the 95% intervals hold the truth, by simulation: python -m benchmarks.coverage"""

from collections import Counter

import numpy as np
import pandas as pd

from diaries.cohort import Cohort, Visits
from diaries.days import Days
from diaries.measures import Catalogue
from rules.alerting.actions import Policy
from rules.alerting.policy import Alerter
from rules.scoring.assessment import Assessment, Sent
from rules.scoring.figures import Costs
from rules.scoring.intervals import drawn_together, estimate, measured
from sessions.settings import Settings

FIGURES = ("visits_caught_ahead", "sensitivity", "precision", "cost_share", "lead_days", "alerts_per_100_days")
_DAYS, _VISIT_DAYS = 30, np.array([9, 19, 29])
_ALERTER = Alerter((), Settings().actions, Policy())


def simulated(visits: int, caught: float, random: np.random.Generator) -> tuple[Assessment, Assessment]:
    """Two sets of alerts. A patient has up to three visits, which tend to be caught or missed together."""
    each = random.choice([1, 2, 3], visits, p=[0.7, 0.2, 0.1])
    owner = np.repeat(np.arange(visits), each)[:visits]
    visit_day = _VISIT_DAYS[np.arange(visits) - np.searchsorted(owner, owner)]
    patients = 4 * visits
    patient, day = np.repeat(np.arange(patients), _DAYS), np.tile(np.arange(_DAYS), patients)
    days = Days(np.arange(patients).astype(object), patient, day, Catalogue([]), {}.__getitem__)
    listed = Visits(owner, visit_day, pd.DataFrame(index=range(visits)))
    cohort = Cohort(days, listed, 3, np.full(patients, np.nan))

    def alerts(share: float) -> Assessment:
        catchable = random.beta(2 * share, 2 * (1 - share), patients)[owner] > random.random(visits)
        alerted = cohort.negative & (random.random(len(day)) < random.beta(0.5, 12, patients)[patient])
        alerted[cohort.positive] = catchable[cohort.event[cohort.positive]] & (random.random(4 * visits) < 0.7)
        return Assessment(cohort, Costs(), _ALERTER, Sent(alerted * _ALERTER.actions["visit"].tier, alerted, alerted))

    return alerts(caught), alerts(0.5)


def figures(ours: Assessment, theirs: Assessment) -> dict:
    first, second = drawn_together([ours, theirs])
    found = {name: value for name, value in measured(ours).items() if name in FIGURES}
    return found | {"paired_difference": estimate((first.warned_ahead - second.warned_ahead) / first.visits)}


def coverage(visits: int, caught: float, trials: int) -> dict[str, float]:
    random = np.random.default_rng(visits)
    truth = {name: found["value"] for name, found in figures(*simulated(20_000, caught, random)).items()}
    held, given = Counter(), Counter()
    for _ in range(trials):
        for name, found in figures(*simulated(visits, caught, random)).items():
            if found["value"] is not None:
                given[name] += 1
                held[name] += found["low"] <= truth[name] <= found["high"]
    return {name: held[name] / given[name] for name in truth}


if __name__ == "__main__":
    table = {(v, c): coverage(v, c, 400) for v in (5, 10, 30, 100) for c in (0.2, 0.5, 0.8, 0.95)}
    print(pd.DataFrame(table).T.rename_axis(["visits", "catchable"]).round(3).to_string())
