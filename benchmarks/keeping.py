"""Times what looks after a study, on the simulated cohort: python -m benchmarks.keeping [PATIENTS]..."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from diaries.simulation.programme import simulate_programme
from workbench import Study


def steps(patients: int, folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    cohort, study = simulate_programme(patients), Study(folder / "study.db", "benchmark")
    last = pd.to_datetime(cohort.diary["date"]).quantile(0.9)
    early, month = cohort.between("2000-01-01", f"{last:%F}"), cohort.between(f"{last:%F}", "2100-01-01")
    tables = cohort.diary, cohort.visits, cohort.patients
    new_ids = [table.assign(patient_id=table["patient_id"].str[::-1] + "x") for table in tables]

    yield (
        f"first import, {len(early.diary):,} entries",
        lambda: study.import_diary(early.diary, early.visits, tables[2]),
    )
    study.add("temperature >= 38")
    yield f"add {len(month.diary):,} entries", lambda: study.import_diary(month.diary, month.visits, add=True)
    yield "replace all", lambda: study.import_diary(*tables)
    yield "replace all, under new ids", lambda: study.import_diary(*new_ids)
    yield "go back", lambda: study.restore_version(3)
    yield "erase from five versions", lambda: study.erase(cohort.diary["patient_id"].iloc[0])
    yield "replace all, after an erasure", lambda: study.import_diary(*tables)
    yield "verify", study.verify
    yield "back up", lambda: study.backup(folder / "copy.db")


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or ["400", "4000"]):
        print(f"{size:,} simulated patients: seconds of processor and of clock")
        with TemporaryDirectory() as scratch:
            for name, step in steps(size, Path(scratch)):
                processor, clock = time.process_time(), time.perf_counter()
                step()
                print(f"{time.process_time() - processor:7.2f} {time.perf_counter() - clock:7.2f}  {name}")
