"""The speed of a release in service, with the ledger on. All patients are simulated.

    python -m benchmarks.live

The ledger holds a year in which about 5,000 patients were enrolled at any time.
"""

import os
import resource
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2

from benchmarks.monitoring import YEAR, release
from diaries.reading.sources import Sources
from diaries.simulation.cohort import simulate
from diaries.simulation.programme import simulate_programme
from sessions.ledger.news import Run
from sessions.ledger.store import Ledger
from tests.studies import COMMAND, free_port, listening
from workbench.demo.build import demo_study

TOKEN = "a token for this benchmark"
REQUESTS, CLIENTS = 300, 20


def fill(ledger, ruleset, programme, last):
    files = programme.between(YEAR[0], last)
    sources = Sources(files.diary, files.patients, files.visits, {"labs": files.labs, "treatments": files.treatments})
    with ledger.sending(ledger.record(Run(ruleset, ruleset.read(sources)))):
        pass


def options(files):
    named = [(f"--{name}", files[name]) for name in ("diary", "patients", "visits")]
    return [*pair for pair in [*named, ("--events", files["labs"]), ("--events", files["treatments"])]]


def timed(*arguments):
    """Seconds on the clock and of the processor, and the lines printed."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    run = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    assert run.returncode in (0, 3), run.stderr
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{wall:.2f} s ({processor:.2f} s of processor), {len(run.stdout.splitlines()) - 1:,} rows"


def rows(table, patient):
    return [row.dropna().to_dict() for _, row in table[table["patient_id"] == patient].iterrows()]


def tidy_posts(folder):
    """For the first demo's release, which reads one table of numbers and notes."""
    study, files = demo_study(folder / "demo.db"), simulate(2 * REQUESTS, seed=1)
    for proposal in [rule for rule in study.rules() if rule["status"] == "proposed"]:
        study.accept(proposal["id"])
    study.release()
    study.export(folder / "tidy.json")
    diary = files.diary.astype({"date": str}).groupby("patient_id").head(14)
    people = files.patients.astype(str)
    return [
        {"patient_id": id_, "days": rows(diary, id_), "patient": rows(people, id_)[0]} for id_ in people["patient_id"]
    ]


def posts(files, count):
    today = files.diary[files.diary["date"] >= files.diary["date"].max()[:10]]
    return [
        {
            "patient_id": patient,
            "days": rows(files.diary, patient),
            "patient": rows(files.patients, patient)[0],
            "events": {"labs": rows(files.labs, patient), "treatments": rows(files.treatments, patient)},
        }
        for patient in today["patient_id"].unique()[:count]
    ]


def over_http(release_file, ledger, bodies, alarming):
    command = [*COMMAND, "service", release_file, "--ledger", ledger.path]
    with (
        listening(
            command, free_port(), release_file.with_name("log"), env=os.environ | {"WORKBENCH_TOKEN": TOKEN}
        ) as url,
        httpx2.Client(
            base_url=url, headers={"authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60
        ) as client,
    ):

        def post(body):
            started = time.perf_counter()
            alerts = client.post("/alerts", json=body).raise_for_status().json()["alerts"]
            return 1000 * (time.perf_counter() - started), alerts

        times = [post(body)[0] for body in bodies[:REQUESTS]]
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"HTTP, one patient: median {median:.1f} ms, 95th percentile {slow:.1f} ms")
        for body in bodies[REQUESTS:]:
            body["days"][-1] |= alarming
        before, started = len(ledger.messages()), time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            received = [alert["sequence"] for _, alerts in pool.map(post, bodies[REQUESTS:] * 2) for alert in alerts]
        rate = 2 * len(bodies[REQUESTS:]) / (time.perf_counter() - started)
        kept = [message.sequence for message in ledger.messages()[before:]]
        print(f"HTTP, {CLIENTS} clients: {rate:.0f} requests a second.")
        print(f"Each of their {len(kept)} alerts was received exactly once: {sorted(received) == kept}")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ruleset, programme = release(0, folder), simulate_programme(21_150, 1, 533)
        (folder / "release.json").write_text(ruleset.release.model_dump_json())
        ledger = Ledger(folder / "ledger.db", create=True)
        fill(ledger, ruleset, programme, YEAR[-3])
        window = max(28, ruleset.history_days)
        tonight = programme.between(YEAR[-1 - window], YEAR[-2])
        print(
            f"{len(ruleset.release.rules)} rules. Ledger: {ledger.verify():,} messages, "
            f"{ledger.path.stat().st_size / 1e6:.0f} MB. Tonight: {len(tonight.patients):,} patients, "
            f"{len(tonight.diary):,} entries of {window} days."
        )
        night = ["alert", folder / "release.json", *options(tonight.write(folder / "night")), "--as-of", YEAR[-2]]
        print("A night without the ledger:", timed(*night))
        print("A night with the ledger:", timed(*night, "--ledger", ledger.path))
        print("The same again:", timed(*night, "--ledger", ledger.path))
        print(f"The programme's release, with four tables and {ruleset.history_days} days a request:")
        bodies = posts(programme.between(YEAR[-ruleset.history_days], YEAR[-1]), 2 * REQUESTS)
        over_http(folder / "release.json", ledger, bodies, {"temperature": 39.5})
        print("The first demo's release, with 14 entries a request:")
        over_http(folder / "tidy.json", ledger, tidy_posts(folder), {"symptom_fever": 90})
        year = options(programme.between(YEAR[0], YEAR[-1]).write(folder / "year"))
        print("The monitor on the whole year:", timed("monitor", folder / "release.json", *year))


if __name__ == "__main__":
    main()
