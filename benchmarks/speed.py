"""Times every interface on simulated cohorts: python -m benchmarks.speed [paper] [ten] [million] [busy]"""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import httpx
import pandas as pd

import workbench
from benchmarks.clicks import click_times
from rules import RuleSet
from tests.studies import COMMAND, free_port, listening
from workbench import Study

PATIENTS = {"paper": 175, "ten": 1750, "million": 10_500, "busy": 175}
SEED = 2027
DEMO = Path(workbench.__file__).with_name("demo")
RULE = 'falling(wellbeing, 3) and (symptom_nausea > 30 or note has "short of breath")'
WRITE_FILES = """
import sys
from diaries.simulation.cohort import simulate
for name, table in vars(simulate(int(sys.argv[1]), int(sys.argv[2]), rare_drugs=48)).items():
    table.to_csv(name + ".csv", index=False)
"""
# A child's peak memory starts from its parent's, so a small process starts each command.
PEAK = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)
"""

Row = tuple[str, str]


def timed(function: Callable, *arguments: object) -> float:
    """By the clock, since the work may be another process's or thread's."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def command(*arguments: object, runs: int = 1, memory: bool = False) -> str:
    run = partial(subprocess.check_output, [sys.executable, "-c", PEAK, *COMMAND, *map(str, arguments)])
    seconds, peak = sorted(tuple(map(float, run().split())) for _ in range(runs))[runs // 2]
    return f"{seconds:.2f} s" + f", {peak:.2f} GB" * memory


def commands(size: str) -> Iterator[Row]:
    files = ["--diary", "diary.csv", "--patients", "patients.csv"]
    yield "`--help`", command("--help", runs=3)
    yield (
        "`import`",
        command("import", "s.db", *files, "--visits", "visits.csv", "--settings", DEMO / "study.toml", memory=True),
    )
    yield "`learn`", command("learn", "s.db", runs=1 if size == "million" else 3, memory=True)
    study = Study("s.db")
    study.load_causes(DEMO / "causes.xml")
    study.approve_causes()
    for rule in study.rules()[1:4]:
        study.accept(rule["id"])
    yield "`add`", command("add", "s.db", RULE, "--action", "call")
    if size == "busy":
        crowd(study)
    yield "`reject`", command("reject", "s.db", len(study.rules()) - 1, runs=3)
    for name in ("rules", "log", "verify", "quality", "release"):
        yield f"`{name}`", command(name, "s.db", runs=3)
    yield "`export`", command("export", "s.db", "-o", "release.json")
    yield "`alert`", command("alert", "release.json", *files)
    yield "`causes --evaluate`", command("causes", "s.db", "--evaluate")
    yield "`backup`", command("backup", "s.db", "copy.db")
    yield "`erase`", command("erase", "copy.db", "--patient", "S100")
    if size in ("paper", "ten"):
        yield "`evaluate`", command("evaluate", "s.db")
    if size == "paper":
        yield "`learn --learner wittgenstein`", command("learn", "copy.db", "--learner", "wittgenstein")
        yield "`report`", command("report", "s.db", "-o", "report.html")
        yield "`compare`", command("compare", "s.db")


def crowd(study: Study) -> None:
    """500 rules and 10,000 log entries."""
    symptoms = [column["name"] for column in study.overview()["columns"] if column["name"].startswith("symptom_")]
    ids = [
        study.add(f"{symptom} >= {limit} and wellbeing < 70")["id"]
        for symptom in symptoms
        for limit in range(20, 70, 5)
    ]
    for turn in range(10_000 - len(study.log())):
        (study.reject if turn % 20 else study.accept)(ids[turn % 500], reason="Too many false alarms")


def pages() -> Iterator[Row]:
    """The server's time for a click, once it has warmed up as it does when it starts."""
    times = click_times(Path("s.db"))
    slowest = sorted(times, key=times.__getitem__, reverse=True)
    print(*(f"{name}: {times[name]:.2f}" for name in slowest[:8]), sep="\n", file=sys.stderr)
    yield from ((f"App: {name}", f"{times[name]:.2f} s") for name in ("a decision", "an edit's preview"))
    yield "App: any other click, median", f"{statistics.median(times.values()):.2f} s"
    yield "App: the slowest click", f"{times[slowest[0]]:.2f} s"


def python() -> Iterator[Row]:
    study, waits = Study("s.db"), []
    yield "Python: `rules()`, first and again", f"{timed(study.rules):.2f} s, {timed(study.rules):.3f} s"
    yield ("Python: `RuleSet.score`", f"{timed(RuleSet.load('release.json').score, 'diary.csv', 'patients.csv'):.2f} s")

    def review(rule_id: int) -> None:
        while learning.is_alive():
            waits.append(timed(lambda: (study.accept(rule_id), study.rules(), study.rule(rule_id))))
            time.sleep(0.5)

    learning = threading.Thread(target=study.learn)
    threads = [learning, *(threading.Thread(target=review, args=(rule_id,)) for rule_id in range(1, 6))]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    yield ("Five reviewers during a round: median, slowest", f"{statistics.median(waits):.2f} s, {max(waits):.2f} s")


def http() -> Iterator[Row]:
    diary, people = (pd.read_csv("diary.csv", nrows=20_000), pd.read_csv("patients.csv").set_index("patient_id"))
    with (
        listening([*COMMAND, "service", "release.json"], free_port(), Path("log")) as url,
        httpx.Client(trust_env=False) as client,
    ):
        history, waits = client.get(f"{url}/health").json()["history_days"], []
        for patient, days in diary.groupby("patient_id"):
            posted = {
                "patient_id": patient,
                "days": [day.dropna().to_dict() for _, day in days.tail(history).iterrows()],
                "patient": people.loc[patient].dropna().to_dict(),
            }
            waits.append(timed(lambda posted=posted: client.post(f"{url}/alerts", json=posted).raise_for_status()))
    yield "HTTP: one patient, 95th percentile", f"{1000 * statistics.quantiles(waits, n=20)[-1]:.0f} ms"


def main(sizes: list[str]) -> None:
    table: dict[str, dict[str, str]] = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            subprocess.run([sys.executable, "-c", WRITE_FILES, str(PATIENTS[size]), str(SEED)], check=True)
            for part in (commands(size), http(), pages(), python()):
                for name, figure in part:
                    table.setdefault(name, {})[size] = figure
                    print(size, name, figure, file=sys.stderr)
            found = Study("s.db").overview()
            table.setdefault("Patient-days", {})[size] = f"{found['days']:,}"
    print(f"| | {' | '.join(sizes)} |\n|---{'|---' * len(sizes)}|")
    for name, figures in table.items():
        print(f"| {name} | {' | '.join(figures.get(size, '') for size in sizes)} |")


if __name__ == "__main__":
    main(sys.argv[1:] or list(PATIENTS))
