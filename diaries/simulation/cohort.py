"""A seeded, simulated oncology cohort, as the three files that a clinic would export."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask, Numbers
from diaries.simulation import vocabulary
from diaries.simulation.course import side_effects
from diaries.simulation.syndromes import DEMO_SYNDROMES, Sign, Syndrome

_FIRST_DAY = np.datetime64("2025-01-06")
_DAY = np.timedelta64(1, "D")
_LEAD = 3  # a syndrome's signs start up to this many days before its visit


@dataclass(frozen=True)
class Simulated:
    diary: pd.DataFrame
    patients: pd.DataFrame
    visits: pd.DataFrame


def simulate(
    patients: int = 180,
    seed: int = 0,
    syndromes: Sequence[Syndrome] = DEMO_SYNDROMES,
    visit_rate: float = 0.0027,
    signless: float = 0.2,
    noise: float = 1.0,
    rare_drugs: int = 0,
) -> Simulated:
    """`visit_rate` is per day in the study, and `signless` the share of visits that nothing announces.

    `noise` scales how often signs occur alone and how often a whole syndrome passes without a visit.
    """
    calendar = _Calendar(patients, np.random.default_rng(seed), rare_drugs)
    visits = visit_rate * calendar.size
    for sign in dict.fromkeys([*syndrome.signs for syndrome in syndromes]):
        calendar.occur_alone(sign, 0.006 * noise)
    for syndrome in syndromes:
        expected = visits * (1 - signless) * syndrome.share / sum(other.share for other in syndromes)
        calendar.strike(syndrome, expected, harmless=0.5 * noise)
    calendar.visit_unannounced(visits * signless, [syndrome.cause for syndrome in syndromes] or [""])
    return calendar.files()


class _Calendar:
    """Every day of every patient's time in the study, one after another."""

    def __init__(self, patients: int, random: np.random.Generator, rare_drugs: int) -> None:
        self.random = random
        self.lengths = random.integers(60, 151, patients)
        self.size = int(self.lengths.sum())
        self.patient = np.repeat(np.arange(patients), self.lengths)
        self.day = np.arange(self.size) - np.repeat(np.cumsum(self.lengths) - self.lengths, self.lengths)
        self.start = _FIRST_DAY + _DAY * random.integers(0, 330, patients)
        self.columns: dict[str, Numbers] = {}
        self.people = pd.DataFrame([self._enrol(number) for number in range(patients)])
        self.visits: dict[int, str] = {}
        self._give_drugs(rare_drugs)
        self._give_everyday_symptoms()
        self.notes = self._everyday_notes()

    def _enrol(self, number: int) -> dict[str, object]:
        random = self.random
        tumour = str(random.choice(list(vocabulary.TUMOURS), p=[t[0] for t in vocabulary.TUMOURS.values()]))
        _, regimens, findings = vocabulary.TUMOURS[tumour]
        drugs, cycle = regimens[random.integers(len(regimens))]
        details = [finding for finding in findings if random.random() < 0.35]
        history = [f" {illness}." for illness in vocabulary.COMORBIDITIES if random.random() < 0.12]
        name = "Lymphoma" if tumour == "lymphoma" else f"{tumour.capitalize()} cancer"
        stage = f"stage {random.choice(['II', 'III', 'IV'])}"
        return {
            "patient_id": f"S{number + 1:03}",
            "birth_year": int(random.integers(1942, 1990)),
            "sex": {"breast": "female", "prostate": "male"}.get(tumour) or str(random.choice(["female", "male"])),
            "primary_tumor": tumour,
            "therapy_form": "weekly" if cycle == 7 else f"{cycle // 7}-weekly",
            "diagnosis": f"{', '.join([name, stage, *details])}.{''.join(history)}",
            "followup_end": self.start[number] + _DAY * (self.lengths[number] + _LEAD),
            "drugs": drugs,
            "cycle": cycle,
        }

    def _give_drugs(self, rare_drugs: int) -> None:
        self.cycle_day = self.day % self.people.pop("cycle").to_numpy()[self.patient]
        regimen = self.people.pop("drugs")
        known = {drug for _, regimens, _ in vocabulary.TUMOURS.values() for drugs, _ in regimens for drug in drugs}
        for drug in sorted(known):
            takes = np.array([drug in drugs for drugs in regimen])[self.patient]
            self.columns[f"drug_{drug}"] = np.where(takes & (self.cycle_day == 0), 1.0, np.nan)
        others = [(drug, 0.4) for drug in vocabulary.SUPPORTIVE_DRUGS]
        for drug, share in others + [(f"other_{number + 1}", 0.08) for number in range(rare_drugs)]:
            taken = (self.random.random(len(self.people)) < share)[self.patient] & self._chance(0.2)
            self.columns[f"drug_{drug}"] = np.where(taken, 1.0, np.nan)

    def _give_everyday_symptoms(self) -> None:
        random, patients = self.random, len(self.people)
        after_dose = side_effects(self.cycle_day)
        for rank, symptom in enumerate(vocabulary.SYMPTOMS):
            proneness = random.gamma(0.8, 1.25, patients)[self.patient] * (0.6 + 1.5 * after_dose)
            rows = np.flatnonzero(self._chance(proneness * 0.16 / (1 + rank) ** 0.95))
            self.columns[f"symptom_{symptom}"] = np.full(self.size, np.nan)
            self._raise(symptom, rows, 5 + random.gamma(2.2, 9, len(rows)))
        mood = np.convolve(random.normal(0, 3.5, self.size), np.ones(4), "same")
        self.wellbeing = random.normal(76, 8, patients)[self.patient] - 9 * after_dose + mood

    def _everyday_notes(self) -> np.ndarray:
        rows = np.flatnonzero(self._chance(self.random.beta(1.2, 3, len(self.people))[self.patient]))
        lists = (vocabulary.NOTE_OPENINGS, vocabulary.NOTE_ACTIVITIES, vocabulary.NOTE_SETTINGS)
        opening, activity, setting = (self.random.choice(np.array(texts, object), len(rows)) for texts in lists)
        notes = np.full(self.size, "", object)
        notes[rows] = opening + ". " + activity + setting + ". "
        return notes

    def occur_alone(self, sign: Sign, rate: float) -> None:
        self._show(sign, *self._spells(self._ends(rate * self.size, np.ones(self.size, bool)), [0.3, 0.35, 0.25, 0.1]))

    def strike(self, syndrome: Syndrome, expected_visits: float, harmless: float) -> None:
        exposed = np.logical_and.reduce([self._exposed(sign) for sign in syndrome.signs])
        ends = self._ends(expected_visits * (1 + harmless), exposed)
        self.visits |= dict.fromkeys(ends[self.random.random(len(ends)) < 1 / (1 + harmless)].tolist(), syndrome.cause)
        rows, progress = self._spells(ends, [0, 0.1, 0.25, 0.65])
        for sign in syndrome.signs:
            shown = self.random.random(len(rows)) < 0.95
            self._show(sign, rows[shown], progress[shown])
        for symptom in syndrome.companions:
            along = rows[self.random.random(len(rows)) < 0.3]
            self._raise(symptom, along, self.random.uniform(10, 45, len(along)))

    def visit_unannounced(self, expected: float, causes: list[str]) -> None:
        for end in self._ends(expected, np.ones(self.size, bool)).tolist():
            self.visits[end] = str(self.random.choice(causes))

    def _exposed(self, sign: Sign) -> Mask:
        if sign.kind == "diagnosis":
            return self.people["diagnosis"].str.contains(sign.name, case=False).to_numpy()[self.patient]
        if sign.kind == "drug":
            takes = np.isin(self.patient, self.patient[~np.isnan(self.columns[f"drug_{sign.name}"])])
            return takes & (self.cycle_day >= _LEAD) & (self.cycle_day < sign.level)
        return np.ones(self.size, bool)

    def _ends(self, expected: float, possible: Mask) -> Integers:
        rows = np.flatnonzero(possible & (self.day > _LEAD))
        return self.random.choice(rows, min(len(rows), self.random.poisson(expected)), replace=False)

    def _spells(self, ends: Integers, chance_of_length: list[float]) -> tuple[Integers, Numbers]:
        """The days of a spell before each end, and how far along each is, from 0 to 1."""
        length = self.random.choice(_LEAD + 1, len(ends), p=chance_of_length) + 1
        spell, before = np.nonzero(np.arange(_LEAD + 1) < length[:, None])
        return ends[spell] - before, 1 - before / length[spell]

    def _show(self, sign: Sign, rows: Integers, progress: Numbers) -> None:
        excess = self.random.uniform(0, 22, len(rows)) + 10 * progress - 4
        if sign.kind == "symptom":
            self._raise(sign.name, rows, sign.level + excess.clip(0))
        elif sign.kind == "low wellbeing":
            self.wellbeing[rows] = np.minimum(self.wellbeing[rows], sign.level - 0.7 * excess.clip(0))
        elif sign.kind == "wellbeing drop":
            self.wellbeing[rows] -= sign.level * (1 + 1.2 * progress)
        elif sign.kind == "note" and len(rows):
            frames = np.array(["Felt {} today. ", "Quite {} again. ", "Was {} this morning. ", "A bit {}. "])
            self.notes[rows] += np.char.replace(self.random.choice(frames, len(rows)), "{}", sign.name).astype(object)

    def _raise(self, symptom: str, rows: Integers, strength: Numbers) -> None:
        column = self.columns[f"symptom_{symptom}"]
        column[rows] = np.fmax(column[rows], np.ceil(strength).clip(1, 100))

    def _chance(self, probability: float | Numbers) -> Mask:
        return self.random.random(self.size) < probability

    def files(self) -> Simulated:
        adherence = self.random.beta(14, 1.8, len(self.people))[self.patient]
        written = self._chance(adherence) | (self.cycle_day == 0)
        ids = self.people["patient_id"].to_numpy()[self.patient]
        dates = self.start[self.patient] + _DAY * self.day
        wellbeing = np.where(self._chance(0.98), self.wellbeing.round().clip(0, 100), np.nan)
        names = sorted(self.columns, key=lambda name: (name.startswith("drug"), name))
        entered = {"patient_id": ids, "date": dates, "wellbeing": wellbeing} | {n: self.columns[n] for n in names}
        diary = pd.DataFrame({name: values[written] for name, values in entered.items()})
        diary["note"] = pd.Series(self.notes[written], dtype="str").str.strip().replace("", None)
        rows = sorted(self.visits)
        causes = [self.visits[row] for row in rows]
        return Simulated(
            diary, self.people, pd.DataFrame({"patient_id": ids[rows], "date": dates[rows], "cause": causes})
        )
