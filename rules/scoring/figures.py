"""What a rule, or a set of rules, is worth on a cohort."""

from dataclasses import asdict, dataclass
from typing import Any, TypedDict, cast

import numpy as np
from pydantic import Field

from diaries.cohort import Cohort
from diaries.days import Integers, Mask
from diaries.model import Model


class Costs(Model):
    """The price of each positive day without an alert, and of each alert on a negative day."""

    miss: float = Field(default=10, gt=0, le=1e6)
    false_alarm: float = Field(default=1, gt=0, le=1e6)

    @property
    def ratio(self) -> float:
        return self.miss / self.false_alarm

    def of(self, missed: Any, false_alarms: Any) -> Any:
        return self.miss * missed + self.false_alarm * false_alarms

    def saved(self, caught: Any, false_alarms: Any) -> Any:
        """By how much the cost falls with these further catches and false alarms."""
        return self.miss * caught - self.false_alarm * false_alarms


class RuleFigures(TypedDict):
    """`Figures` at given costs, as results and releases show them."""

    cost: float
    baseline: float  # the cost of never alerting
    tp: int
    fp: int
    fn: int
    tn: int
    patients: int
    visits: int
    visits_ahead: int
    visits_total: int
    too_late: bool
    one_patient: bool
    precision: float
    recall: float
    f_measure: float


@dataclass(frozen=True)
class Figures:
    """Counts do not depend on the costs, so changing those needs no new matching."""

    tp: int  # patient-days, as are the next three
    fp: int
    fn: int
    tn: int
    patients: int  # with a caught day
    visits: int  # with an alert in their window
    visits_ahead: int  # with an alert at least a day before
    visits_total: int
    too_late: bool  # every catch is on the visit's own day
    one_patient: bool  # most caught days are one patient's

    def cost(self, costs: Costs) -> float:
        return float(costs.of(self.fn, self.fp))

    def baseline(self, costs: Costs) -> float:
        """The cost of never alerting."""
        return float(costs.of(self.tp + self.fn, 0))

    def saved(self, costs: Costs) -> float:
        return self.baseline(costs) - self.cost(costs)

    @property
    def precision(self) -> float:
        return self.tp / max(1, self.tp + self.fp)

    @property
    def recall(self) -> float:
        return self.tp / max(1, self.tp + self.fn)

    @property
    def f_measure(self) -> float:
        return 2 * self.tp / max(1, 2 * self.tp + self.fp + self.fn)

    def as_dict(self, costs: Costs) -> RuleFigures:
        rates = {"precision": self.precision, "recall": self.recall, "f_measure": self.f_measure}
        return cast(RuleFigures, {"cost": self.cost(costs), "baseline": self.baseline(costs), **asdict(self), **rates})


def lead_days(fired: Mask, cohort: Cohort) -> Integers:
    """For each visit, how many days ahead its first alert came; -1 if it was missed."""
    first, stop = cohort.visit_rows
    alerts = np.append(np.flatnonzero(fired & cohort.positive), len(fired))
    earliest = alerts[np.searchsorted(alerts, first)]
    caught = earliest < stop
    lead = np.full(len(first), -1)
    lead[caught] = cohort.visits.day[caught] - cohort.days.day[earliest[caught]]
    return lead


def score(fired: Mask, cohort: Cohort) -> Figures:
    rows = np.flatnonzero(fired & cohort.known)
    caught_rows = rows[cohort.positive[rows]]
    caught_by_patient = np.bincount(cohort.days.patient[caught_rows], minlength=1)
    lead = lead_days(fired, cohort)
    tp, fp = len(caught_rows), len(rows) - len(caught_rows)
    visits, visits_ahead = int((lead >= 0).sum()), int((lead >= 1).sum())
    return Figures(
        tp=tp,
        fp=fp,
        fn=int(np.count_nonzero(cohort.positive)) - tp,
        tn=int(np.count_nonzero(cohort.negative)) - fp,
        patients=int(np.count_nonzero(caught_by_patient)),
        visits=visits,
        visits_ahead=visits_ahead,
        visits_total=len(lead),
        too_late=cohort.horizon > 0 and visits > 0 and visits_ahead == 0,
        one_patient=bool(2 * caught_by_patient.max() > tp),
    )
