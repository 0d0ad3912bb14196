"""The patients behind the figures, and corrections to them. Test patients are never shown."""

from dataclasses import dataclass
from datetime import date
from typing import TypedDict, Unpack

import numpy as np

from diaries.days import Integers, Mask, day_keys, day_number, iso_date
from diaries.errors import Refusal
from rules.language.english import phrase_of
from rules.language.nodes import Compare, Score
from rules.language.scales import scale_of
from rules.scoring.figures import lead_days
from rules.scoring.misses import Miss, misses
from sessions.entries.cases import Case, Correction
from sessions.feedback import bars
from workbench.study.core import By, Core
from workbench.study.timeline import Timeline, timeline
from workbench.study.view import CRITICAL, UNRELATED, View

Day = date | str


class PatientDay(TypedDict):
    patient: str
    date: str


class Catch(PatientDay):
    """`date` is that of the first alert."""

    visit: str
    lead_days: int


class Missed(PatientDay):
    """`date` is that of the visit."""

    why: str
    signs: list[str]  # the measures that stood out before it
    nearest_rule: int | None
    failing: str | None  # the one condition that this rule lacked, in words
    value: float | None
    answer: str | None  # that value, if it is the grade of a word
    remedy: str | None  # the rule, with its threshold moved just far enough
    remedy_false_alarms: int | None
    remedy_saves: float | None


class Trait(TypedDict):
    words: str
    of_false_alarms: float
    of_catches: float


class Patterns(TypedDict):
    false_alarms: int
    patients: int
    of_top_three_patients: int
    near_a_visit: int
    traits: list[Trait]


class SimilarDay(PatientDay):
    similarity: float
    visit_followed: bool


class Similar(TypedDict):
    days: list[SimilarDay]
    ended_in_visit: int


class Corrected(PatientDay):
    label: str


@dataclass(frozen=True)
class Cases:
    """Wherever `rule` is left out, the approved set stands for it: its alerts that bring a clinician in."""

    core: Core

    def caught(self, rule: str | None = None) -> list[Catch]:
        """The visits that it catches, each with the day of its first alert."""
        view = self.core.view()
        cohort = view.data.development.cohort
        visits, lead = cohort.visits, lead_days(_fired(view, rule), cohort)
        return [
            {
                **_case(view, visits.patient[v], visits.day[v] - lead[v]),
                "visit": iso_date(visits.day[v]),
                "lead_days": int(lead[v]),
            }
            for v in np.flatnonzero(lead >= 0)
        ]

    def false_alarms(self, rule: str | None = None, most: int | None = None) -> list[PatientDay]:
        """The days on which it alerts and no visit follows, by patient: all, or the first `most`."""
        view = self.core.view()
        cohort = view.data.development.cohort
        return _cases(view, np.flatnonzero(_fired(view, rule) & cohort.negative)[:most])

    def false_alarm_patterns(self, rule: str | None = None) -> Patterns:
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

    def misses(self, rule: str | None = None) -> list[Missed]:
        """The visits that it misses and why; where one was just short, the change that would catch it."""
        view = self.core.view()
        scorer, found = view.data.development, list[Missed]()
        rules = view.covering if rule is None else {0: view.data.rule(rule)}
        covered, visits = scorer.union(rules.values()), scorer.cohort.visits
        for miss in misses(rules, scorer, lead_days(_fired(view, rule), scorer.cohort) < 0):
            more = scorer.days(scorer.bits(miss.remedy) & ~covered) if miss.remedy else None
            found.append(
                {
                    **_case(view, visits.patient[miss.visit], visits.day[miss.visit]),
                    "why": miss.why,
                    "signs": list(miss.signs),
                    "nearest_rule": miss.rule or None,
                    "failing": _lacking(miss, view),
                    "value": miss.value,
                    "answer": _answer(miss, view),
                    "remedy": str(miss.remedy) if miss.remedy else None,
                    "remedy_false_alarms": more[1] if more else None,
                    "remedy_saves": float(view.costs.saved(*more)) if more else None,
                }
            )
        return found

    def patients(self) -> list[str]:
        """The ids of those who may be shown."""
        cohort = self.core.view().data.development.cohort
        return list(cohort.days.patient_ids[cohort.patients])

    def days_of(self, patient: str) -> list[PatientDay]:
        """Each day on which something was recorded."""
        view = self.core.view()
        rows = view.data.development.cohort.days.rows_of(development_patient(view, patient))
        return _cases(view, rows)

    def timeline(self, patient: str, day: Day, rule: str | None = None) -> Timeline:
        """One patient's entries around a day. `marked` values are those that made the rule fire."""
        view = self.core.view()
        rules = list(view.covering.values()) if rule is None else [view.data.rule(rule)]
        return timeline(view.data, development_patient(view, patient), day_number(day), rules, _fired(view, rule))

    def similar(self, patient: str, day: Day, most: int = 10) -> Similar:
        """Patients of reference: the most similar day of each of the nearest others, and how it ended."""
        view = self.core.view()
        positive = view.data.development.cohort.positive
        rows, similarity = view.data.references.nearest(case_row(view, patient, day), most)
        found: list[SimilarDay] = [
            {**case, "similarity": float(alike), "visit_followed": bool(followed)}
            for case, alike, followed in zip(_cases(view, rows), similarity, positive[rows], strict=True)
        ]
        return {"days": found, "ended_in_visit": int(positive[rows].sum())}

    def corrections(self) -> list[Corrected]:
        """Those in force, the newest first."""
        labels = reversed(self.core.store.state().corrections.items())
        return [{"patient": patient, "date": day, "label": label} for (patient, day), label in labels]

    def bars(self) -> list[tuple[str, str]]:
        """What is kept out of rounds: "term" or "column", and which."""
        return sorted(self.core.store.state().barred)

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
            if label and writer.state.corrections.get((patient, when)) == label:
                return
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


def _lacking(miss: Miss, view: View) -> str | None:
    if isinstance(miss.failing, Score):  # its items would fill a paragraph
        return f"a total of {miss.failing.cutoff} points or more"
    return phrase_of(miss.failing, view.data.catalogue) if miss.failing else None


def _answer(miss: Miss, view: View) -> str | None:
    scale = scale_of(miss.failing.left, view.data.catalogue) if isinstance(miss.failing, Compare) else None
    if scale is None or miss.value is None or miss.value % 1:
        return None
    return scale.levels[int(miss.value)]


def _fired(view: View, rule: str | None) -> Mask:
    scorer = view.data.development
    return view.assessment.sent.warning if rule is None else scorer.mask(scorer.bits(view.data.rule(rule)))


def _case(view: View, patient: int, day: int) -> PatientDay:
    return {"patient": view.data.version.cohort.days.patient_ids[patient], "date": iso_date(day)}


def _cases(view: View, rows: Integers | slice) -> list[PatientDay]:
    days = view.data.development.cohort.days
    patients, dates = days.patient_ids[days.patient[rows]], days.day[rows].astype("datetime64[D]").astype(str)
    return [{"patient": patient, "date": day} for patient, day in zip(patients, dates.tolist(), strict=True)]
