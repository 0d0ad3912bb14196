"""The patients behind the figures, and corrections to them. Test patients are never shown."""

from dataclasses import dataclass
from datetime import date
from typing import Any, Unpack

import numpy as np

from diaries.days import day_keys, day_number, iso_date
from diaries.errors import Refusal
from rules.language.english import phrase_of
from rules.scoring.figures import lead_days
from rules.scoring.misses import misses
from sessions.entries.cases import Case, Correction
from sessions.feedback import bars
from workbench.study.core import By, Core
from workbench.study.timeline import timeline
from workbench.study.view import CRITICAL, UNRELATED, View

Day = date | str


@dataclass(frozen=True)
class Cases:
    """Wherever `rule` is left out, the approved rules that bring a clinician in stand for it."""

    core: Core

    def caught(self, rule: str | None = None) -> list[dict[str, Any]]:
        """The visits that it catches, each with the day of its first alert."""
        view = self.core.view()
        scorer = view.data.development
        visits, lead = scorer.cohort.visits, lead_days(_fired(view, rule), scorer.cohort)
        return [
            _case(view, visits.patient[v], visits.day[v] - lead[v])
            | {"visit": iso_date(visits.day[v]), "lead_days": int(lead[v])}
            for v in np.flatnonzero(lead >= 0)
        ]

    def false_alarms(self, rule: str | None = None, most: int = 500) -> list[dict[str, Any]]:
        view = self.core.view()
        cohort = view.data.development.cohort
        rows = np.flatnonzero(_fired(view, rule) & cohort.negative)[:most]
        return [_case(view, cohort.days.patient[row], cohort.days.day[row]) for row in rows]

    def false_alarm_patterns(self, rule: str | None = None) -> dict[str, Any]:
        """What the false alarms have in common."""
        view = self.core.view()
        cohort, fired = view.data.development.cohort, _fired(view, rule)
        rows = np.flatnonzero(fired & cohort.negative)
        by_patient = np.sort(np.bincount(cohort.days.patient[rows]))[::-1]
        keys, visit_keys = cohort.days.keys[rows], cohort.visits.keys
        near = np.searchsorted(visit_keys, keys + cohort.horizon + 7, "right") > np.searchsorted(visit_keys, keys - 7)
        traits = view.data.adviser(bars(view.state)).traits(fired) if len(rows) else []
        return {
            "false_alarms": len(rows),
            "patients": int(np.count_nonzero(by_patient)),
            "of_top_three_patients": int(by_patient[:3].sum()),
            "near_a_visit": int(near.sum()) if view.data.dated else 0,
            "traits": [
                {
                    "words": phrase_of(t.condition, view.data.catalogue),
                    "of_false_alarms": t.of_false_alarms,
                    "of_catches": t.of_catches,
                }
                for t in traits
            ],
        }

    def misses(self, rule: str | None = None) -> list[dict[str, Any]]:
        """The visits that it misses and why; where one was just short, the change that would catch it."""
        view = self.core.view()
        scorer, found = view.data.development, []
        rules = view.covering if rule is None else {0: view.data.rule(rule)}
        covered, visits = scorer.union(rules.values()), scorer.cohort.visits
        for miss in misses(rules, scorer):
            more = scorer.days(scorer.bits(miss.remedy) & ~covered) if miss.remedy else None
            found.append(
                _case(view, visits.patient[miss.visit], visits.day[miss.visit])
                | {
                    "why": miss.why,
                    "signs": list(miss.signs),
                    "nearest_rule": miss.rule or None,
                    "failing": miss.failing and phrase_of(miss.failing, view.data.catalogue),
                    "value": miss.value,
                    "remedy": miss.remedy and str(miss.remedy),
                    "remedy_false_alarms": more and more[1],
                    "remedy_saves": more and float(-view.costs.of(-more[0], more[1])),
                }
            )
        return found

    def timeline(self, patient: str, day: Day, rule: str | None = None) -> dict[str, Any]:
        """One patient's entries around a day. `marked` values are those that a firing rule looked at."""
        view = self.core.view()
        rules = list(view.covering.values()) if rule is None else [view.data.rule(rule)]
        return timeline(view.data, development_patient(view, patient), day_number(day), rules)

    def similar(self, patient: str, day: Day, most: int = 10) -> dict[str, Any]:
        """Patients of reference: the most similar day of each of the nearest others, and how it ended."""
        view = self.core.view()
        cohort = view.data.development.cohort
        rows, similarity = view.data.references.nearest(case_row(view, patient, day), most)
        found = [
            _case(view, cohort.days.patient[row], cohort.days.day[row])
            | {"similarity": float(alike), "visit_followed": bool(cohort.positive[row])}
            for row, alike in zip(rows, similarity, strict=True)
        ]
        return {"days": found, "ended_in_visit": int(cohort.positive[rows].sum())}

    def correct(self, patient: str, day: Day, label: str | None, **by: Unpack[By]) -> None:
        """Call a visit "unrelated" or a day "critical" from now on; None takes that back. The original is kept."""
        with self.core.store.writing() as writer:
            view = self.core.view(writer.state)
            number, when = development_patient(view, patient), iso_date(day_number(day))
            if label == UNRELATED:
                visit_of(view, patient, when)
            elif label == CRITICAL:
                view.data.development.cohort.days.row(patient, when)
            elif label is not None:
                raise Refusal(f"A case can be corrected as {UNRELATED} or {CRITICAL}.")
            elif (patient, when) not in writer.state.corrections:
                raise Refusal(f"Patient {patient} has no correction on {when}.")
            case = Case(patient=view.data.development.cohort.days.patient_ids[number], date=when, label=label)
            writer.append(self.core.author(by), Correction(case=case))


def development_patient(view: View, patient: str) -> int:
    number = view.data.version.cohort.days.patient_number(patient)
    if view.data.version.test[number]:
        raise Refusal(f"{patient} is a test patient. Test patients are never shown as cases.")
    return number


def visit_of(view: View, patient: str, day: Day) -> None:
    if day_keys(development_patient(view, patient), day_number(day)) not in view.data.version.cohort.visits.keys:
        raise Refusal(f"Patient {patient} has no visit on {day}.")


def case_row(view: View, patient: str, day: Day) -> int:
    """The day's entry; for a visit without one, the last entry of its window."""
    cohort = view.data.development.cohort
    visit = np.flatnonzero(cohort.visits.keys == day_keys(development_patient(view, patient), day_number(day)))
    first, stop = cohort.visit_rows
    if len(visit) and first[visit[0]] < stop[visit[0]]:
        return int(stop[visit[0]]) - 1
    return cohort.days.row(patient, day)


def _fired(view: View, rule: str | None) -> Any:
    scorer = view.data.development
    return scorer.mask(view.covered_without(None) if rule is None else scorer.bits(view.data.rule(rule)))


def _case(view: View, patient: int, day: int) -> dict[str, Any]:
    return {"patient": view.data.version.cohort.days.patient_ids[patient], "date": iso_date(day)}
