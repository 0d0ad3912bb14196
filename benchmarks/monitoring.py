"""How soon the monitor flags a change, and how often it flags none. All patients are simulated.

    python -m benchmarks.monitoring [TRIALS]

Each trial makes a release from 400 patients, and watches other patients, about 200 at a time, for a year. A change
counts as flagged if a run on its seventh day names the measure. For the unchanged year, the monitor runs every week
on the 13 weeks before, and once on the whole; each different flag of any run counts.
"""

import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from diaries.reading.sources import Sources
from diaries.simulation.programme import SEVERITY, simulate_programme
from diaries.simulation.service import with_other_unit
from rules.monitoring.monitor import Monitor
from workbench import Study
from workbench.demo.programme import SETTINGS, STARTERS

YEAR = pd.date_range("2025-06-23", periods=364).strftime("%Y-%m-%d")  # enrolment has reached its level by then
SINCE, SEVENTH_DAY = YEAR[200], YEAR[206]
GERMAN = dict(zip(SEVERITY, ("Gar nicht", "Ein wenig", "Mäßig", "Ziemlich", "Sehr"), strict=True))


def release(seed, folder):
    files, study = simulate_programme(400, seed), Study(folder / f"{seed}.db", reviewer="benchmark")
    events = {"labs": files.labs, "treatments": files.treatments}
    study.import_diary(files.diary, files.visits, files.patients, SETTINGS, simulated=True, events=events)
    for rule, action, _, _ in STARTERS:
        study.add(rule, action)
    study.add("haemoglobin < 8.5", "call")
    study.learn()
    for proposal in [rule for rule in study.rules() if rule["status"] == "proposed"]:
        study.accept(proposal["id"])
    return study.release()


def flags(ruleset, programme, first, last):
    files = programme.between(first, last)
    sources = Sources(files.diary, files.patients, files.visits, {"labs": files.labs, "treatments": files.treatments})
    return Monitor.of(ruleset, ruleset.read(sources, last)).report().flags


def changes(programme):
    """Each with the subject that a flag must name."""
    diary, labs = programme.diary, programme.labs
    later = diary["date"] >= SINCE

    def with_column(name, values):
        return name, replace(programme, diary=diary.assign(**{name: diary[name].mask(later, values)}))

    stopped = (labs["item"] == "neutrophils") & (labs["date"] >= SINCE)
    skipped = later & (np.random.default_rng(0).random(len(diary)) < 0.5)
    return {
        "Neutrophils per microlitre": ("neutrophils", with_other_unit(programme, "neutrophils", 1000, SINCE)),
        "Haemoglobin in mmol/L": ("haemoglobin", with_other_unit(programme, "haemoglobin", 0.62, SINCE)),
        "Temperature in Fahrenheit": with_column("temperature", diary["temperature"] * 1.8 + 32),
        "Answers in another language": with_column("pain", diary["pain"].map(GERMAN)),
        "A question stuck at its mildest answer": with_column("fatigue", "None"),
        "A dead diary column": with_column("temperature", np.nan),
        "A dead laboratory item": ("neutrophils", replace(programme, labs=labs[~stopped])),
        "Half the entries missing": ("", replace(programme, diary=diary[~skipped])),
    }


def main(trials=20):
    found, false_flags, rules, at_a_time = Counter(), [], [], []
    with tempfile.TemporaryDirectory() as folder:
        for trial in range(trials):
            ruleset, programme = release(trial, Path(folder)), simulate_programme(900, 1000 + trial, 533)
            for name, (subject, changed) in changes(programme).items():
                found[name] += any(flag.subject == subject for flag in flags(ruleset, changed, YEAR[116], SEVENTH_DAY))
            runs = [(YEAR[max(0, last - 90)], YEAR[last]) for last in range(6, len(YEAR), 7)] + [(YEAR[0], YEAR[-1])]
            raised = {(flag.kind, flag.subject): flag for run in runs for flag in flags(ruleset, programme, *run)}
            false_flags.append(len(raised))
            rules.append(len(ruleset.release.rules))
            at_a_time.append(len(programme.between(SINCE, SINCE).patients))
            for flag in raised.values():
                print(f"Trial {trial}, false flag: {flag.message}", file=sys.stderr)
    print(f"{trials} trials; on average {np.mean(rules):.1f} rules and {np.mean(at_a_time):.0f} patients at a time\n")
    print("| Change | Flagged within a week |\n|---|---|")
    for name, count in found.items():
        print(f"| {name} | {count} of {trials} |")
    print(f"\nUnchanged years, by their number of false flags: {dict(sorted(Counter(false_flags).items()))}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
