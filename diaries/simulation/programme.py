"""A seeded, simulated remote-monitoring programme, as the files that its clinic would export.

Half the patients answer daily and half weekly, in words. Blood counts and treatments are side tables, and a visit may
begin a stay. `course` decides what happens to the patients; this module decides what gets written down.
"""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask, Numbers
from diaries.simulation.course import Course, run_course, side_effects
from diaries.simulation.notes import write_notes

FIRST_DAY = np.datetime64("2025-01-06")
_DAY = np.timedelta64(1, "D")
SEVERITY = ("None", "Mild", "Moderate", "Severe", "Very severe")
FREQUENCY = ("Never", "Rarely", "Occasionally", "Frequently", "Almost constantly")
INTERFERENCE = ("Not at all", "A little bit", "Somewhat", "Quite a bit", "Very much")

# Question: its answers, its grade on a good day, how much the days after a dose add, and what each trouble adds.
_QUESTIONS: dict[str, tuple[tuple[str, ...], float, float, dict[str, float]]] = {
    "fatigue": (SEVERITY, 0.7, 0.7, {"infection": 0.45, "gut": 0.35, "lungs": 0.4, "pain": 0.2}),
    "nausea": (SEVERITY, -0.1, 1.1, {"gut": 0.7}),
    "vomiting": (FREQUENCY, -0.7, 0.5, {"gut": 0.9}),
    "diarrhoea": (FREQUENCY, -0.3, 0.4, {"gut": 0.8, "infection": 0.15}),
    "appetite_loss": (SEVERITY, 0.1, 0.6, {"gut": 0.5, "infection": 0.3}),
    "chills": (SEVERITY, -0.7, 0.0, {"infection": 0.9}),
    "cough": (SEVERITY, -0.2, 0.0, {"lungs": 0.7, "infection": 0.25}),
    "breathlessness": (SEVERITY, -0.3, 0.0, {"lungs": 0.95}),
    "pain": (SEVERITY, 0.2, 0.1, {"pain": 0.95}),
    "mouth_sores": (SEVERITY, -0.2, 0.3, {}),
    "tingling": (SEVERITY, 0.2, 0.3, {}),
    "constipation": (SEVERITY, 0.0, 0.5, {}),
    "insomnia": (SEVERITY, 0.4, 0.3, {"pain": 0.3}),
    "daily_activities": (INTERFERENCE, 0.3, 0.5, {"infection": 0.5, "gut": 0.5, "lungs": 0.5, "pain": 0.5}),
}


@dataclass(frozen=True, eq=False)
class Programme:
    """Dates are text, as in an export. Those of the diary and the visits have a time of day."""

    diary: pd.DataFrame  # a second row on a day holds an evening temperature
    patients: pd.DataFrame
    visits: pd.DataFrame  # `discharge_date` is set where the patient was admitted
    labs: pd.DataFrame  # long
    treatments: pd.DataFrame  # wide
    truth: pd.DataFrame  # no clinic has this: each day's true `risk` of a visit on the next

    def between(self, first: str, last: str) -> Self:
        """What an export of those days would hold, with everyone who was enrolled on one of them."""
        dated = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "patients"}
        tables = {name: table[table["date"].str[:10].between(first, last)] for name, table in dated.items()}
        enrolled = (self.patients["enrolled_on"] <= last) & (self.patients["followup_end"] >= first)
        return replace(self, patients=self.patients[enrolled], **tables)

    def write(self, folder: Path) -> dict[str, Path]:
        """One CSV file for each of the clinic's tables."""
        folder.mkdir(parents=True, exist_ok=True)
        paths = {name: folder / f"{name}.csv" for name in ("diary", "patients", "visits", "labs", "treatments")}
        for name, path in paths.items():
            getattr(self, name).to_csv(path, index=False)
        return paths


def simulate_programme(patients: int = 400, seed: int = 0, enrolment_days: int = 365) -> Programme:
    """Patients join evenly over `enrolment_days` from `FIRST_DAY`, and each stays for 12 to 24 weeks."""
    random = np.random.default_rng(seed)
    course = run_course(patients, random)
    clerk = _Clerk(course, FIRST_DAY + _DAY * random.integers(0, enrolment_days, patients), random)
    patient, day = np.nonzero(course.enrolled)
    truth = clerk.table(patient, day, risk=course.risk[course.enrolled])
    return Programme(clerk.diary(), clerk.patients(), clerk.visits(), clerk.labs(), clerk.treatments(), truth)


@dataclass(frozen=True, eq=False)
class _Clerk:
    course: Course
    start: np.ndarray
    random: np.random.Generator

    def table(self, patient: Integers, day: Integers, hour: Numbers | None = None, **columns: object) -> pd.DataFrame:
        when = self.start[patient] + _DAY * day
        if hour is not None:
            when = when + (60 * hour).astype("timedelta64[m]")
        dates = pd.Series(when.astype(str), dtype="str").str.replace("T", " ")
        ids = self.course.people["patient_id"].to_numpy()[patient]
        return pd.DataFrame({"patient_id": ids, "date": dates, **columns})

    def patients(self) -> pd.DataFrame:
        people = self.course.people
        last = self.start + _DAY * people["length"].to_numpy()
        listed = people.drop(columns=["regimen", "cycle_days", "length"])
        return listed.assign(enrolled_on=self.start.astype(str), followup_end=last.astype(str))

    def diary(self) -> pd.DataFrame:
        course, random = self.course, self.random
        patient, day = np.nonzero(self._answered())
        size, people = len(day), len(course.people)
        troubles = {name: trouble[patient, day] for name, trouble in course.troubles.items()}
        after_dose = side_effects(course.cycle_day[patient, day])
        stoicism = random.normal(0, 0.3, people)[patient]
        answers = {}
        for question, (words, usual, from_dose, from_troubles) in _QUESTIONS.items():
            felt = usual + from_dose * after_dose + sum(part * troubles[name] for name, part in from_troubles.items())
            said = felt - stoicism + random.normal(0, 0.55, people)[patient] + random.normal(0, 0.6, size)
            answer = pd.Series(np.array(words)[said.round().clip(0, 4).astype(int)], dtype="str")
            answers[question] = answer.where(random.random(size) < 0.98)
        warmth = random.normal(36.7, 0.2, people)[patient] + 0.6 * troubles["infection"]
        morning = np.where(random.random(size) < 0.9, warmth + random.normal(0, 0.28, size), np.nan).round(1)
        notes = write_notes(troubles, random.beta(1.2, 4, people)[patient], random)
        entries = self.table(patient, day, random.uniform(7, 12, size), **answers, temperature=morning, note=notes)
        again = (morning >= 37.5) & (random.random(size) < 0.6)
        evening = (warmth + random.normal(0.2, 0.35, size)).round(1)
        repeats = self.table(
            patient[again], day[again], random.uniform(18, 22, again.sum()), temperature=evening[again]
        )
        return pd.concat([entries, repeats]).sort_values(["patient_id", "date"], ignore_index=True)

    def _answered(self) -> Mask:
        course, random = self.course, self.random
        people, day = len(course.people), np.arange(course.enrolled.shape[1])
        weekly = (course.people[["schedule"]] == "weekly").to_numpy()
        asked = ~weekly | (day % 7 == random.integers(0, 7, (people, 1)))
        adherence = np.where(weekly, random.beta(18, 2, (people, 1)), random.beta(9, 2, (people, 1)))
        # People tire of the diary, and the very ill skip it.
        willing = adherence - 0.0005 * day - 0.03 * sum(course.troubles.values())
        at_home = ~course.in_hospital | (random.random(asked.shape) < 0.15)
        return course.enrolled & asked & at_home & (random.random(asked.shape) < willing)

    def visits(self) -> pd.DataFrame:
        visits = self.course.visits
        patient, day, nights = (visits[name].to_numpy() for name in ("patient", "day", "nights"))
        discharge = pd.Series((self.start[patient] + _DAY * (day + nights)).astype(str), dtype="str").where(nights > 0)
        hour = self.random.uniform(6, 23, len(day))
        return self.table(patient, day, hour, discharge_date=discharge, cause=visits["cause"])

    def labs(self) -> pd.DataFrame:
        """Before each dose, mostly in the middle of a cycle too, and every other day in hospital."""
        course, random = self.course, self.random
        middle = course.cycle_day == course.people[["cycle_days"]].to_numpy() // 2
        planned = (course.cycle_day == 0) | (middle & (course.cycle_day > 3) & (random.random(middle.shape) < 0.8))
        on_ward = course.in_hospital & (course.cycle_day % 2 == 0)
        patient, day = np.nonzero(course.enrolled & (planned | on_ward))
        tables = []
        for item, digits in (("neutrophils", 2), ("haemoglobin", 1), ("platelets", 0)):
            measured = getattr(course, item)[patient, day] * random.normal(1, 0.03, len(day))
            tables.append(self.table(patient, day, item=item, value=measured.round(digits)))
        return pd.concat(tables).sort_values(["patient_id", "date"], kind="stable", ignore_index=True)

    def treatments(self) -> pd.DataFrame:
        course = self.course
        patient, day = np.nonzero(course.enrolled & (course.cycle_day == 0) & ~course.in_hospital)
        people = course.people.iloc[patient]
        cycle = day // people["cycle_days"].to_numpy() + 1
        return self.table(patient, day, drug_chemotherapy=1, regimen=people["regimen"].to_numpy(), cycle=cycle)
