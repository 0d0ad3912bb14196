"""The sites on which speed is measured: each one's files, and what its experts write. Only sepsis is not simulated."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import workbench
from diaries.simulation.cohort import simulate
from diaries.simulation.programme import simulate_programme
from tests import fhir

DEMO = Path(workbench.__file__).with_name("demo")
SEPSIS = Path(__file__).parents[2] / "shared" / "data" / "sepsis"
SEED = 2027


@dataclass(frozen=True)
class Site:
    write: Callable[[Path], None]  # its CSV files and study.toml, into a folder
    rule: str
    score: str
    protocol: str = "Severe or worsening"
    side_tables: tuple[str, ...] = ()
    with_causes: bool = False

    @property
    def other_files(self) -> list[str]:
        """The options that name its patients file and its side tables."""
        events = [part for name in self.side_tables for part in ("--events", f"{name}.csv")]
        return ["--patients", "patients.csv", *events]


def _write_tidy(patients: int, folder: Path) -> None:
    for name, table in vars(simulate(patients, SEED, rare_drugs=48)).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    shutil.copyfile(DEMO / "study.toml", folder / "study.toml")


def _write_programme(folder: Path) -> None:
    simulate_programme(700, SEED).write(folder)
    shutil.copyfile(DEMO / "programme.toml", folder / "study.toml")


def _write_sepsis(folder: Path) -> None:
    for file in SEPSIS.iterdir():
        shutil.copyfile(file, folder / file.name)


def _tidy(patients: int) -> Site:
    return Site(
        partial(_write_tidy, patients),
        'falling(wellbeing, 3) and (symptom_nausea > 30 or note has "short of breath")',
        "score(2: symptom_fever >= 40, 1: wellbeing < 50, 1: symptom_nausea >= 40, 1: change(wellbeing, 3) <= -20, "
        "1: days(symptom_vomiting >= 40, 3) >= 2) >= 3",
        with_causes=True,
    )


SITES = {
    "paper": _tidy(175),
    "ten": _tidy(1750),
    "programme": Site(
        _write_programme,
        "latest(neutrophils, 7) < 1 and temperature >= 37.5",
        'score(2: temperature >= 38, 1: chills >= "Moderate", 1: latest(neutrophils, 7) < 1.5, '
        '1: any(symptoms, each >= "Severe"), 1: latest(haemoglobin, 14) < 9) >= 3',
        side_tables=("labs", "treatments"),
    ),
    "sepsis": Site(
        _write_sepsis,
        "latest(white_cells, 7) > 12 and temperature >= 38",
        "score(2: temperature >= 38, 1: heart_rate > 100, 1: breathing_rate > 22, 1: systolic < 100, "
        "1: latest(lactate, 3) > 2) >= 3",
        protocol="NEWS",
    ),
    "million": _tidy(10_500),
    "busy": _tidy(175),
}


def objects(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Its rows as a client would send them, without the empty cells."""
    return [{name: cell for name, cell in row.items() if pd.notna(cell)} for row in table.to_dict("records")]


def responses(diary: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for answers in objects(diary):
        who, when = answers.pop("patient_id"), answers.pop("date").replace(" ", "T")
        yield fhir.response(answers, who, when)


def write_fhir() -> Path:
    """The diary and the visits in this folder, as a bulk export."""
    resources = [
        *map(fhir.patient, pd.read_csv("patients.csv")["patient_id"]),
        *responses(pd.read_csv("diary.csv")),
        *(fhir.encounter(start=row["date"][:10], who=row["patient_id"]) for row in objects(pd.read_csv("visits.csv"))),
    ]
    path = Path("export.ndjson")
    path.write_text("".join(json.dumps(resource) + "\n" for resource in resources))
    return path
