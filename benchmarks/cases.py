"""The data that learners are compared on, each as training and test patients."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.model_selection import StratifiedGroupKFold

from diaries.cohort import Cohort
from diaries.days import Integers
from diaries.reading.layout import FileLayout, Reading
from diaries.reading.outcomes import read_cohort, read_outcome_table
from diaries.simulation import vocabulary
from diaries.simulation.cohort import simulate
from diaries.simulation.syndromes import DEMO_SYNDROMES, Sign, Syndrome
from rules.scoring.figures import Costs

SHARED = Path(__file__).parents[2] / "shared" / "data"
NEW_PATIENTS = 600
REPEATS = 3  # another split into folds can move a cost share by 0.05 or more
TABLES = ("pima", "sick", "haberman", "breast_w", "cervical_cancer", "thoracic_surgery")


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    cohort: Cohort
    splits: list[tuple[Integers, Integers]]  # training patients, test patients
    costs: Costs
    planted: tuple[str, ...] = ()


def random_syndromes(random: np.random.Generator) -> list[Syndrome]:
    """Three to five syndromes of two or three signs, of every kind that the simulator knows."""
    symptoms = iter(random.permutation(vocabulary.SYMPTOMS[3:]).tolist())
    terms = iter(
        random.permutation(["shivery", "light headed", "very weak", "sick to my stomach", "feverish"]).tolist()
    )

    def symptom() -> Sign:
        return Sign("symptom", next(symptoms), int(random.integers(25, 56)))

    def other() -> Sign:
        return [
            symptom,
            symptom,
            symptom,
            lambda: Sign("low wellbeing", level=int(random.integers(38, 52))),
            lambda: Sign("wellbeing drop", level=int(random.integers(12, 20))),
            lambda: Sign("note", next(terms)),
            lambda: Sign(
                "drug", str(random.choice(["endoxan", "docetaxel", "fluorouracil"])), int(random.integers(7, 12))
            ),
            lambda: Sign("diagnosis", str(random.choice(["clip marker", "metastases", "lymphangiosis"]))),
        ][random.integers(8)]()

    return [
        Syndrome(
            f"syndrome {n}", (symptom(), other(), *[symptom()] * int(random.random() < 0.3)), random.uniform(0.6, 1.4)
        )
        for n in range(random.integers(3, 6))
    ]


def simulated(seed: int, shuffled: bool = False) -> Case:
    """Every third cohort has the demo's syndromes. Size, noise and the visit rate vary with the seed."""
    random = np.random.default_rng(seed)
    syndromes = DEMO_SYNDROMES if seed % 3 == 0 else random_syndromes(random)
    size = int(random.choice([120, 200, 200, 300]))
    files = simulate(
        size + NEW_PATIENTS,
        seed,
        syndromes,
        random.uniform(0.0022, 0.0036),
        random.uniform(0.1, 0.35),
        random.uniform(0.6, 2),
    )
    cohort = read_cohort(files.diary, files.visits, files.patients, Reading(), 3).cohort
    if shuffled:
        rows = np.sort(random.choice(len(cohort.days), len(cohort.visits), replace=False))
        cohort = replace(
            cohort, visits=replace(cohort.visits, patient=cohort.days.patient[rows], day=cohort.days.day[rows])
        )
    patients = random.permutation(size + NEW_PATIENTS)
    planted = tuple(syndrome.rule for syndrome in syndromes)
    return Case(f"simulated {seed}", cohort, [(patients[:size], patients[size:])], Costs(), planted)


def _folded(name: str, cohort: Cohort, miss: float, seed: int) -> Case:
    patient = cohort.days.patient
    splitters = (StratifiedGroupKFold(5, shuffle=True, random_state=seed + repeat) for repeat in range(REPEATS))
    folds = (fold for splitter in splitters for fold in splitter.split(patient, cohort.positive, patient))
    splits = [(np.unique(patient[training]), np.unique(patient[test])) for training, test in folds]
    return Case(name, cohort, splits, Costs(miss=miss))


def real_diaries(seed: int) -> Iterator[Case]:
    kiddivax, aim = SHARED / "kiddivax", SHARED / "aim94"
    for events in ("influenza", "absence"):
        read = read_cohort(kiddivax / "diary.csv", kiddivax / f"{events}.csv", kiddivax / "patients.csv", Reading(), 3)
        yield _folded(f"Kiddivax {events}", read.cohort, 10, seed)
    yield _folded(
        "AIM-94", read_cohort(aim / "diary.csv", aim / "hypoglycaemia.csv", None, Reading(), 3).cohort, 4, seed
    )
    text_only = Reading(diary=FileLayout(keep=["text"]))
    yield _folded(
        "PsyTAR", read_outcome_table(SHARED / "psytar/psytar.csv", "outcome", "review_id", text_only).cohort, 10, seed
    )


def real_tables(seed: int) -> Iterator[Case]:
    """Each at the default 10:1 and at a milder 3:1."""
    for table in TABLES:
        cohort = read_outcome_table(SHARED / "tables" / f"{table}.csv", "outcome", None, Reading()).cohort
        for miss in (10, 3):
            yield _folded(f"{table} {miss}:1", cohort, miss, seed)


def unseen_tables(seed: int) -> Iterator[Case]:
    """Medical tables that come with scikit-learn, and played no part in setting the learner's constants."""
    cancer, diabetes = (load(as_frame=True).frame for load in (load_breast_cancer, load_diabetes))
    worst_quarter = diabetes["target"] >= diabetes["target"].quantile(0.75)
    tables = {
        "wdbc": cancer.assign(target=1 - cancer["target"]),
        "diabetes progression": diabetes.assign(target=worst_quarter),
    }
    for name, table in tables.items():
        for miss in (10, 3):
            yield _folded(f"{name} {miss}:1", read_outcome_table(table, "target", None, Reading()).cohort, miss, seed)
