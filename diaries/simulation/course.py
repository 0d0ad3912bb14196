"""What really happens to each simulated patient of a programme. Model-written; not clinical guidance.

Nothing is planted at a threshold. Four troubles come and go by degrees: an infection, the gut, the lungs and pain.
Each adds to the log odds of an unplanned visit on the next day, as do low neutrophils, anaemia and frailty. A diary
sees the troubles only through noise, and some visits have no trouble behind them.

Every array has a row for each patient, and a column for each day since their first treatment.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask, Numbers
from diaries.simulation import vocabulary

LONGEST_COURSE = 168
CAUSES = {"infection": "infection", "gut": "drug side effect", "lungs": "lung", "pain": "pain"}
_LOG_ODDS_WHEN_WELL = -7.6
_SPELL = np.array([0.25, 0.5, 0.8, 1.0, 1.0, 0.85, 0.65, 0.45, 0.25, 0.1])  # a trouble's rise and fall, day by day


@dataclass(frozen=True, eq=False)
class Course:
    people: pd.DataFrame  # with `cycle_days` and `length`
    enrolled: Mask
    cycle_day: Integers
    neutrophils: Numbers  # 10^9/L
    haemoglobin: Numbers  # g/dL
    platelets: Numbers  # 10^9/L
    troubles: dict[str, Numbers]  # 0 is none, and about 3 is severe
    risk: Numbers  # of a visit on the next day
    in_hospital: Mask  # the days after a visit, until the discharge
    visits: pd.DataFrame  # patient, day, nights, cause


def run_course(patients: int, random: np.random.Generator) -> Course:
    people = pd.DataFrame([_enrol(number, random) for number in range(patients)])
    day = np.arange(LONGEST_COURSE)[None, :]
    cycle = people[["cycle_days"]].to_numpy()
    cycle_day = day % cycle
    enrolled = day < people[["length"]].to_numpy()

    def trait(mean: float, spread: float) -> Numbers:
        return random.normal(mean, spread, (patients, 1))

    def wander(spread: float) -> Numbers:
        return _spells(random.normal(0, spread / 2, enrolled.shape))

    nadir = np.exp(-(((cycle_day - cycle / 2) / (cycle / 5)) ** 2)) * cycle / 21
    neutrophils = np.exp(trait(1.4, 0.25) - trait(1.5, 0.6).clip(0) * nadir + wander(0.25))
    haemoglobin = trait(13, 1.1) - trait(0.012, 0.007) * day + wander(0.4)
    platelets = np.exp(trait(5.55, 0.2) - trait(0.55, 0.25).clip(0) * nadir + wander(0.12))
    neutropenia = np.log(1.5 / neutrophils).clip(0, 2)
    after_dose = side_effects(cycle_day)

    def trouble(chance: Numbers | float) -> Numbers:
        begins = random.random(enrolled.shape) < chance * random.gamma(3, 1 / 3, (patients, 1))
        return _spells(begins * random.gamma(4, 0.45, enrolled.shape)).clip(0, 4.5)

    lung_cancer = (people[["primary_tumor"]] == "lung").to_numpy()
    troubles = {
        "infection": trouble(0.004 + 0.022 * neutropenia),
        "gut": trouble(0.003 + 0.02 * after_dose),
        "lungs": trouble(0.003 + 0.006 * lung_cancer),
        "pain": trouble(0.005),
    }
    shares = {
        "infection": troubles["infection"] * (1.55 + 0.5 * neutropenia),
        "gut": 1.55 * troubles["gut"],
        "lungs": 1.55 * troubles["lungs"],
        "pain": 1.35 * troubles["pain"],
    }
    frailty = 0.3 * people[["ecog"]].to_numpy() + 0.015 * (1962 - people[["birth_year"]].to_numpy())
    log_odds = _LOG_ODDS_WHEN_WELL + sum(shares.values()) + frailty + 0.25 * (11 - haemoglobin).clip(0)
    risk = 0.4 / (1 + 0.4 * np.exp(-log_odds))
    visits, in_hospital = _visit(risk * enrolled, shares, random)
    return Course(people, enrolled, cycle_day, neutrophils, haemoglobin, platelets, troubles, risk, in_hospital, visits)


def side_effects(cycle_day: Integers) -> Numbers:
    """How strongly a dose is felt, from 0 to 1. It is worst two days later."""
    return np.exp(-np.abs(cycle_day - 2) / 2.5)


def _enrol(number: int, random: np.random.Generator) -> dict[str, object]:
    tumour = str(random.choice(list(vocabulary.TUMOURS), p=[share for share, _, _ in vocabulary.TUMOURS.values()]))
    regimens = vocabulary.TUMOURS[tumour][1]
    drugs, cycle_days = regimens[random.integers(len(regimens))]
    return {
        "patient_id": f"P{number + 1:04}",
        "birth_year": int(random.integers(1942, 1990)),
        "sex": {"breast": "female", "prostate": "male"}.get(tumour) or str(random.choice(["female", "male"])),
        "primary_tumor": tumour,
        "ecog": int(random.choice(3, p=[0.45, 0.4, 0.15])),
        "schedule": "weekly" if number % 2 else "daily",
        "regimen": " + ".join(drugs),
        "cycle_days": cycle_days,
        "length": int(random.integers(84, LONGEST_COURSE + 1)),
    }


def _spells(beginnings: Numbers) -> Numbers:
    """Each beginning rises and falls over the following days."""
    total = np.zeros(beginnings.shape)
    for later, share in enumerate(_SPELL):
        total[:, later:] += share * beginnings[:, : LONGEST_COURSE - later]
    return total


def _visit(risk: Numbers, shares: dict[str, Numbers], random: np.random.Generator) -> tuple[pd.DataFrame, Mask]:
    in_hospital = np.zeros(risk.shape, bool)
    treated_until = np.full(len(risk), -1)
    visits = []
    for patient, day in np.argwhere(random.random(risk.shape) < risk).tolist():
        if day <= treated_until[patient]:
            continue
        worst = max(shares, key=lambda name: shares[name][patient, day])
        severity = shares[worst][patient, day]
        nights = int(random.integers(2, 9)) if random.random() < 0.25 + 0.08 * severity else 0
        visits.append((patient, day + 1, nights, CAUSES[worst] if severity > 0.8 else "other"))
        in_hospital[patient, day + 2 : day + 2 + nights] = True
        treated_until[patient] = day + 1 + max(nights, 5)
    table = pd.DataFrame(visits, columns=["patient", "day", "nights", "cause"])
    return table.astype({"patient": int, "day": int, "nights": int}), in_hospital
