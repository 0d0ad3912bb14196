"""A frozen release on new data: month by month beside its promises, and with flags for what has changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, day_number, iso_date
from diaries.errors import Refusal
from diaries.record import Doubt
from rules.alerting.release import ReleasedRule
from rules.alerting.ruleset import Input, RuleSet
from rules.monitoring.baseline import tallies_of
from rules.monitoring.flags import Watch
from rules.monitoring.report import Adherence, NurseVerdict, Period, Promise, Report, Shadow, Watched, WatchedRule
from rules.monitoring.scan import Scan
from rules.monitoring.shadow import differences, summarised
from rules.monitoring.tallies import Tallies
from rules.scoring.assessment import Assessment, assess
from rules.scoring.figures import Costs, lead_days
from rules.scoring.scorer import Scorer

_USUAL_WEEKS = 16  # of a patient's course, for a release without a baseline


@dataclass(frozen=True, eq=False)
class Monitor:
    """The cohort is described by the release's catalogue, and has its horizon. Days before `since` are history."""

    ruleset: RuleSet
    cohort: Cohort
    has_visits: bool = True
    verdicts: Sequence[NurseVerdict] | None = None
    doubts: Sequence[Doubt] = ()
    since: str | None = None
    today: int | None = None

    @classmethod
    def of(
        cls, ruleset: RuleSet, given: Input, verdicts: Sequence[NurseVerdict] | None = None, since: str | None = None
    ) -> Self:
        """On a site's files, as `RuleSet.read` gives them."""
        cohort = Cohort.of(given.record, ruleset.release.figures.horizon)
        return cls(ruleset, cohort, bool(len(cohort.visits)), verdicts, given.doubts, since, given.as_of)

    def report(self, shadow: Monitor | None = None) -> Report:
        """`shadow` has another release, on the same files."""
        release, days = self.ruleset.release, self.cohort.days
        if not days.dated:
            raise Refusal("This release scores a table without dates, so there is nothing to follow over time.")
        if not self._inside(days.day).any():
            raise Refusal("The diary has no entry in the days to be monitored.")
        baseline, alerter, matcher = release.baseline, self.ruleset.alerter, self._scorer.matcher
        fired = [matcher.fires(rule.condition) for rule in alerter.rules]
        sounding = alerter.alerts(matcher).sounding
        scan = Scan.over(days.day, *self._span, baseline.weeks if baseline else _USUAL_WEEKS)
        watch = Watch(self.ruleset, self._tallies, scan, int(days.day.min()))
        entries, patient_days = self._monthly(self._tallies.entries.counted.day), self._patient_days
        return Report(
            release=release.release,
            content_hash=release.content_hash,
            simulated=release.simulated,
            first_day=iso_date(self._span[0]),
            last_day=iso_date(self._span[1]),
            patients=len(np.unique(days.patient[self._inside(days.day)])),
            flags=watch.flags(fired, sounding, self.doubts, self.today),
            set=Watched(
                promised=self._promise_of_set(), **self._periods(self._assessment.alerts[1], self._assessment.lead)
            ),
            rules=[self._watched(*each) for each in zip(release.rules, fired, sounding, strict=True)],
            adherence=[
                Adherence(month=month, entries_per_100_days=100 * entries[at] / max(1, patient_days[at]))
                for at, month in enumerate(self._months.astype(str))
            ],
            promised_entries_per_100_days=100 * baseline.entries.value if baseline else None,
            shadow=self._against(shadow) if shadow else None,
            findings=[] if baseline else [_NO_BASELINE],
        )

    @cached_property
    def _span(self) -> tuple[int, int]:
        day = self.cohort.days.day
        first, last = (int(day.min()), int(day.max())) if len(day) else (0, 0)
        return max(first, day_number(self.since)) if self.since else first, last

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.cohort)

    @cached_property
    def _assessment(self) -> Assessment:
        figures = self.ruleset.release.figures
        costs = Costs(miss=figures.miss_cost, false_alarm=figures.false_alarm_cost)
        return assess(self.ruleset.alerter, self._scorer, costs).between(*self._span)

    @cached_property
    def _tallies(self) -> Tallies:
        return tallies_of(self.cohort, self.ruleset.alerter)

    @cached_property
    def _months(self) -> np.ndarray:
        day = self.cohort.days.day
        return np.unique(_month_of(np.unique(day[self._inside(day)])))

    @cached_property
    def _patient_days(self) -> list[int]:
        return self._monthly(self._assessment.monitored.day)

    def _inside(self, day: Integers) -> Mask:
        return (day >= self._span[0]) & (day <= self._span[1])

    def _monthly(self, day: Integers) -> list[int]:
        """How many fall in each month, and lastly in all."""
        by_day = pd.Series(day[self._inside(day)]).value_counts()
        months = _month_of(by_day.index.to_numpy())
        return [*(int(by_day[months == month].sum()) for month in self._months), int(by_day.sum())]

    def _periods(self, alert_days: Integers, lead: Integers, rule: int | None = None) -> dict[str, Any]:
        visits = self.cohort.visits.day
        counted: dict[str, Integers] = {"alerts": alert_days}
        if rule is None:
            doubted = {(doubt.patient_id, doubt.day) for doubt in self.doubts if doubt.day is not None}
            counted["unreadable"] = np.array([day for _, day in doubted], int)
        if self.has_visits:
            counted |= {"visits": visits, "visits_warned": visits[lead >= 0], "visits_warned_ahead": visits[lead >= 1]}
        if self.verdicts is not None:
            said = [verdict for verdict in self.verdicts if rule in verdict.rules or (rule is None and verdict.rules)]
            for name, needed in (("needed", True), ("not_needed", False)):
                counted[name] = np.array([day_number(each.date) for each in said if each.needed == needed], int)
        counts = {name: self._monthly(day) for name, day in counted.items()}
        *months, total = (
            Period(
                month=month,
                patient_days=self._patient_days[at],
                alerts_per_100_days=100 * counts["alerts"][at] / max(1, self._patient_days[at]),
                **{name: monthly[at] for name, monthly in counts.items()},
            )
            for at, month in enumerate([*self._months.astype(str), ""])
        )
        return {"months": months, "total": total}

    def _watched(self, rule: ReleasedRule, fired: Mask, sounding: Mask) -> WatchedRule:
        """A rule warns of a visit whenever it holds, as in the figures of its release."""
        baseline = self.ruleset.release.baseline
        if baseline and rule.id in baseline.rules:
            rate = baseline.rules[rule.id].value
        else:
            rate = self._rate_by_days(rule.figures)
        periods = self._periods(self.cohort.days.day[sounding], lead_days(fired, self.cohort), rule.id)
        promise = _promise(rule.figures, "development", 100 * rate)
        return WatchedRule(id=rule.id, words=rule.words, action=rule.action, promised=promise, **periods)

    def _promise_of_set(self) -> Promise:
        """The test patients' figures, where there are any: the rules were chosen to suit the others."""
        figures = self.ruleset.release.figures
        promised = figures.test or figures.development
        rate = promised.get("alerts_per_100_days", 100 * self._rate_by_days(promised))
        return _promise(promised, "test" if figures.test else "development", rate)

    def _rate_by_days(self, figures: dict[str, Any]) -> float:
        """From counts that know neither the cooldown nor, in format 1, the days without an entry."""
        patient_days = self.ruleset.release.figures.development.get("patient_days")
        days = patient_days or sum(figures[count] for count in ("tp", "fp", "fn", "tn"))
        return float((figures["tp"] + figures["fp"]) / max(1, days))

    def _against(self, shadow: Monitor) -> Shadow:
        release = shadow.ruleset.release
        found = summarised(differences(self._alerts(), shadow._alerts()), release.release, release.content_hash)
        if not self.has_visits:
            return found
        now, then = self._warned(), shadow._warned()
        return found.model_copy(update={"visits_gained": len(then - now), "visits_lost": len(now - then)})

    def _alerts(self) -> pd.DataFrame:
        patient, day, tier = self._assessment.alerts
        names = {action.tier: name for name, action in self.ruleset.release.actions.items()}
        table = pd.DataFrame({"patient_id": self.cohort.days.patient_ids[patient], "date": day, "tier": tier})
        return table.assign(action=table["tier"].map(names)).sort_values("tier", ascending=False)

    def _warned(self) -> set[tuple[str, int]]:
        visits = self.cohort.visits.take((self._assessment.lead >= 0) & self._assessment.counted_visits)
        return set(zip(self.cohort.days.patient_ids[visits.patient], visits.day.tolist(), strict=True))


_NO_BASELINE = (
    "This release has no baseline, since it is of format 1 or from very few patients. Its rules are watched, but "
    "not its measures or adherence. A new release from the study has one."
)


def _month_of(day: Integers) -> np.ndarray:
    return day.astype("datetime64[D]").astype("datetime64[M]")


def _promise(figures: dict[str, Any], patients: Any, alerts_per_100_days: float) -> Promise:
    return Promise(
        patients=patients,
        alerts_per_100_days=alerts_per_100_days,
        visits=figures["visits_total"],
        visits_warned=figures["visits"],
        visits_warned_ahead=figures["visits_ahead"],
        precision=figures["precision"],
    )
