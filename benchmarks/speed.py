"""Times every feature through the command line, Python, HTTP and the pages.

    python -m benchmarks.speed [SITE]... [--only WAY]... [--keep FOLDER]

It prints the table of docs/speed.md. `--keep` leaves each site's files and study in a folder. A later run with that
folder uses them, and does not time the commands that made them.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from datetime import date
from itertools import islice
from multiprocessing import get_context
from pathlib import Path

import httpx2
import pandas as pd

from benchmarks.clicks import browser_times, server_times
from benchmarks.sites import DEMO, SEPSIS, SITES, Site, objects, responses, write_fhir
from rules import RuleSet
from sessions.ledger.store import Ledger
from sessions.ledger.tables import sent_table
from tests import fhir
from tests.studies import COMMAND, free_port, listening
from workbench import Study

USUAL = ["paper", "ten", "programme", "sepsis"]
BUDGET, REQUESTS, TOKEN = 15, 200, "a token for this benchmark"
# A child's peak memory starts from its parent's, so a small process starts each command.
PEAK = """
import resource, subprocess, sys, time
start = time.perf_counter()
run = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
assert run.returncode in (0, 3), run.stderr  # 3: the monitor has flagged something
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)
"""

Row = tuple[str, str]


def timed(function: Callable, *arguments: object, **options: object) -> float:
    """By the clock, since the work may be another process's or thread's."""
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def command(*arguments: object, memory: bool = False) -> str:
    printed = subprocess.check_output([sys.executable, "-c", PEAK, *COMMAND, *map(str, arguments)])
    seconds, peak = map(float, printed.split())
    return f"{seconds:.2f} s, {peak:.2f} GB" if memory else f"{seconds:.2f} s"


def commands(name: str, site: Site) -> Iterator[Row]:
    """From the files to a study in service, which the other ways in then use."""
    site.write(Path())
    files = ["--diary", "diary.csv", *site.other_files]
    with_visits = [*files, "--visits", "visits.csv"]
    yield "`import`", command("import", "s.db", *with_visits, "--settings", "study.toml", memory=True)
    study = Study("s.db")
    yield "Patient-days", f"{study.overview()['days']:,}"
    yield "`learn`", command("learn", "s.db", memory=True)
    yield "`add`", command("add", "s.db", site.rule, "--action", "call")
    yield "`accept`", command("accept", "s.db", 2)
    study.add(site.score, "call")
    study.protocols.add_starter(site.protocol)
    if site.with_causes:
        study.load_causes(DEMO / "causes.xml")
        study.approve_causes()
        yield "`causes --evaluate`", command("causes", "s.db", "--evaluate")
    if name == "busy":
        crowd(study)
    for each in ("rules", "log", "verify", "quality", "release"):
        yield f"`{each}`", command(each, "s.db")
    yield "`export`", command("export", "s.db", "-o", "release.json")
    yield "`export --format sql`", command("export", "s.db", "--format", "sql", "-o", "release.sql")
    yield "`alert`", command("alert", "release.json", *files)
    yield "`alert --ledger`", command("alert", "release.json", *files, "--ledger", "ledger.db")
    yield "`monitor`", command("monitor", "release.json", *with_visits, "--ledger", "ledger.db", "--study", "s.db")
    sent = sent_table(Ledger("ledger.db").messages()[:500], [])
    sent.assign(needed=sent.index % 5 == 0).to_csv("feedback.csv", index=False)
    yield "`import-feedback`, 500 verdicts", command("import-feedback", "s.db", "feedback.csv")
    yield "`backup`", command("backup", "s.db", "copy.db")
    yield "`learn --budget`", command("learn", "copy.db", "--budget", BUDGET)
    yield "`erase`", command("erase", "copy.db", "--patient", study.cases.patients()[0])
    if name in USUAL:
        yield "`import --fhir`", command("import", "fhir.db", "--fhir", write_fhir())
        yield "`alert --fhir`", command("alert", "release.json", "--fhir", "export.ndjson", *site.other_files)
        yield "`evaluate`", command("evaluate", "s.db")
        yield "`report`", command("report", "s.db", "-o", "report.html")
    if name == "paper":
        yield "`compare`", command("compare", "s.db")
        yield "`learn --learner wittgenstein`", command("learn", "fhir.db", "--learner", "wittgenstein")
        yield "`--help`", command("--help")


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


def copied(name: str) -> Study:
    """So that one way's decisions do not change what the next finds."""
    Path(name).unlink(missing_ok=True)
    Study("s.db").backup(name)
    return Study(name)


def python(name: str, site: Site) -> Iterator[Row]:
    """One call after another on one `Study`, as in a notebook."""
    study, events = copied("python.db"), [f"{table}.csv" for table in site.side_tables]
    calls = {
        "`rules()`": study.rules,
        "`accept()`, then `rules()`": lambda: (study.accept(1), study.rules()),
        "`preview()` of a rule": lambda: study.preview(site.rule.replace(" > ", " >= ").replace(" < ", " <= ")),
        "`preview()` of a score": lambda: study.preview(site.score.replace("2:", "3:")),
        "`misses()`, `false_alarms()`": lambda: (study.misses(), study.false_alarms()),
        "`learn()`": study.learn,
        "`plan()`, the first": lambda: study.plan(BUDGET),
        "`plan()`, another budget": lambda: study.plan(BUDGET + 2),
        "`release()`": study.release,
        "`RuleSet.score()`": lambda: RuleSet.load("release.json").score("diary.csv", "patients.csv", events=events),
    }
    for label, call in calls.items():
        yield f"Python: {label}", f"{timed(call):.3f} s"
    waits = waits_during_a_round(study)
    yield "Five reviewers during a round: median, slowest", f"{statistics.median(waits):.2f} s, {max(waits):.2f} s"


def waits_during_a_round(study: Study) -> list[float]:
    waits = []

    def review(rule_id: int) -> None:
        while learning.is_alive():
            waits.append(timed(lambda: (study.accept(rule_id), study.rules(), study.rule(rule_id))))
            time.sleep(0.5)

    learning = threading.Thread(target=study.learn)
    threads = [learning, *(threading.Thread(target=review, args=(1 + number % 3,)) for number in range(5))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return waits


def requests(site: Site, history: int) -> Iterator[tuple[dict, pd.DataFrame]]:
    """For each patient, what a client would post of their last days, and their whole diary."""
    people = {row["patient_id"]: row for row in objects(pd.read_csv("patients.csv"))}
    side_tables = {name: pd.read_csv(f"{name}.csv") for name in site.side_tables}
    for patient, diary in pd.read_csv("diary.csv", nrows=30_000).groupby("patient_id"):
        last = date.fromisoformat(diary["date"].max()[:10])
        first = str(date.fromordinal(last.toordinal() - history + 1))
        events = {
            name: objects(table[(table["patient_id"] == patient) & (table["date"] >= first)])
            for name, table in side_tables.items()
        }
        days = objects(diary[diary["date"] >= first])
        yield {"patient_id": patient, "days": days, "patient": people[patient], "events": events}, diary


def http(name: str, site: Site) -> Iterator[Row]:
    """One request at a time, with the ledger on."""
    for file in Path().glob("http.db*"):
        file.unlink()
    service = ["env", f"WORKBENCH_TOKEN={TOKEN}", *COMMAND, "service", "release.json", "--ledger", "http.db"]
    with (
        listening(service, free_port(), Path("log")) as url,
        httpx2.Client(base_url=url, headers={"authorization": f"Bearer {TOKEN}"}, trust_env=False) as client,
    ):

        def waits(path: str, bodies: list[dict]) -> str:
            taken = [1000 * client.post(path, json=body).raise_for_status().elapsed.total_seconds() for body in bodies]
            return f"{statistics.median(taken):.0f} ms, {statistics.quantiles(taken, n=20)[-1]:.0f} ms"

        def hook(patient: str, diary: pd.DataFrame) -> dict:
            chart = {"patient": fhir.patient(patient), "responses": fhir.bundle(*responses(diary))}
            context = {"patientId": patient}
            return {"hook": "patient-view", "hookInstance": "1", "context": context, "prefetch": asked | chart}

        posts = list(islice(requests(site, client.get("/health").json()["history_days"]), REQUESTS))
        asked = dict.fromkeys(client.get("/cds-services").json()["services"][0]["prefetch"])
        hooks = [hook(body["patient_id"], diary) for body, diary in posts[:60]]
        yield "HTTP: `/alerts`, median and 95th percentile", waits("/alerts", [body for body, _ in posts])
        yield "HTTP: a CDS Hooks call, likewise", waits("/cds-services/early-warning", hooks)


def pages(name: str, site: Site) -> Iterator[Row]:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:  # as a server starts, with nothing loaded
        warming, times = fresh.submit(server_times, copied("pages.db").path).result()
    yield "Server: the warm-up", f"{warming:.1f} s"
    slowest = sorted(times, key=times.__getitem__, reverse=True)
    print(*(f"{times[click]:6.2f} s  {click}" for click in slowest[:10]), sep="\n", file=sys.stderr)
    for click in ("a decision", "an edit's preview", "a score's preview", "a change of budget"):
        yield f"Server: {click}", f"{times[click]:.2f} s"
    yield (
        "Server: every click, median and slowest",
        f"{statistics.median(times.values()):.2f} s, {max(times.values()):.2f} s",
    )


def browser(name: str, site: Site) -> Iterator[Row]:
    for click, seconds in browser_times(copied("browser.db")).items():
        yield f"Chromium: {click}", f"{seconds:.2f} s"


WAYS = {way.__name__: way for way in (commands, python, http, pages, browser)}


def rows_of(name: str, ways: list[str]) -> Iterator[Row]:
    if not Path("s.db").exists():
        yield from commands(name, SITES[name])
    for way in ways:
        if way != "commands":
            yield from WAYS[way](name, SITES[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sites", nargs="*", metavar="SITE", help=f"of {', '.join(SITES)}; by default the first four")
    parser.add_argument("--only", action="append", choices=WAYS, help="one way in; may be repeated")
    parser.add_argument("--keep", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if unknown := set(options.sites) - set(SITES):
        parser.error(f"there is no site {unknown.pop()}")
    names = options.sites or [name for name in USUAL if name != "sepsis" or SEPSIS.is_dir()]
    started = time.perf_counter()
    table: dict[str, dict[str, str]] = {"Patient-days": {}}
    with tempfile.TemporaryDirectory() as scratch:
        for name in names:
            folder = Path(options.keep or scratch, name)
            folder.mkdir(parents=True, exist_ok=True)
            with chdir(folder):
                for label, figure in rows_of(name, options.only or list(WAYS)):
                    table.setdefault(label, {})[name] = figure
                    print(f"{time.perf_counter() - started:4.0f} s: {name}, {label}: {figure}", file=sys.stderr)
    print(f"| | {' | '.join(names)} |\n|---{'|---' * len(names)}|")
    for label, figures in table.items():
        print(f"| {label} | {' | '.join(figures.get(name, '') for name in names)} |")


if __name__ == "__main__":
    main()
