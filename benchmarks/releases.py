"""How the time to release a rule set, and to run its vectors as the service does at its start, grows with the rules.

python -m benchmarks.releases
"""

import tempfile
import time
from itertools import product
from pathlib import Path

from diaries.simulation.cohort import simulate
from rules import RuleSet
from rules.alerting.selftest import run_vectors
from workbench import Study

POLICY = {"cooldown_days": 2, "escalate_to": "emergency", "silent_days": 4}


def study_with(rules: int, folder: Path) -> Study:
    files, study = simulate(100, seed=0), Study(folder / f"{rules}.db")
    study.import_diary(files.diary, files.visits, files.patients, {"policy": POLICY})
    symptoms = [name for name in files.diary if name.startswith("symptom_")][:30]
    for limit, symptom in list(product(range(30, 80, 5), symptoms))[:rules]:
        study.add(f"{symptom} >= {limit} and (wellbeing < {limit + 1} or change(wellbeing, 3) <= -20)")
    return study


def main() -> None:
    print("rules  vectors     MB  release (CPU s)  load and run the vectors (CPU s)")
    with tempfile.TemporaryDirectory() as name:
        for rules in (30, 100, 300):
            study, path = study_with(rules, Path(name)), Path(name) / "release.json"
            start = time.process_time()
            release = study.release().release
            releasing = time.process_time() - start
            study.export(path)
            start = time.process_time()
            failed = run_vectors(RuleSet.load(path)).failed
            starting, size = time.process_time() - start, path.stat().st_size / 1e6
            assert not failed
            print(f"{len(release.rules):5}{len(release.test_vectors):9}{size:7.1f}{releasing:17.2f}{starting:34.2f}")


if __name__ == "__main__":
    main()
