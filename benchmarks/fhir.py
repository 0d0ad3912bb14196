"""Times `workbench import` on a million made-up observations, and one CDS Hooks call.

python -m benchmarks.fhir [OBSERVATIONS]
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from tests import fhir as f

PATIENTS = 2000
# Each with its unit, its usual value and its spread.
MEASURES = [
    ("8310-5", "Body temperature", "Cel", 37, 0.5),
    ("8310-5", "Body temperature", "[degF]", 98.6, 0.9),
    ("8867-4", "Heart rate", "/min", 80, 12),
    ("751-8", "Neutrophils", "10*9/L", 4, 1.5),
    ("751-8", "Neutrophils", "/uL", 4000, 1500),
    ("29463-7", "Body weight", "kg", 75, 14),
]
CATEGORY = [f.concept("http://terminology.hl7.org/CodeSystem/observation-category|vital-signs", display="Vital Signs")]


def export(observations: int) -> Iterator[dict[str, Any]]:
    """Ids, times and nearly all values differ, as in a real export."""
    chance, start = random.Random(0), datetime(2025, 1, 1, tzinfo=UTC)
    ids = [str(uuid.UUID(int=chance.getrandbits(128))) for _ in range(PATIENTS)]
    for who in ids:
        yield f.patient(who)
        yield f.response({"wellbeing": chance.randrange(100)}, who, "2025-06-01")
        yield f.encounter(start=f"2025-{chance.randint(2, 12):02}-15", who=who)
    for _ in range(observations):
        code, name, unit, usual, spread = chance.choice(MEASURES)
        when = (start + timedelta(seconds=chance.randrange(365 * 86400))).isoformat()
        yield f.observation(
            id=str(uuid.UUID(int=chance.getrandbits(128))),
            meta={"versionId": "1", "lastUpdated": when},
            category=CATEGORY,
            code=f.concept(f"{f.LOINC}|{code}", display=name) | {"text": name},
            who=chance.choice(ids),
            when=when,
            issued=when,
            valueQuantity=f.quantity(round(chance.gauss(usual, spread), 2), unit, unit=unit),
        )


def time_import(path: Path) -> None:
    command = [sys.executable, "-m", "workbench", "import", f"{path}.db", "--fhir", path, "--reviewer", "benchmark"]
    started = time.perf_counter()
    _, status, used = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    print(
        f"{path.name}, {path.stat().st_size / 1e6:,.0f} MB: {time.perf_counter() - started:.1f} s "
        f"({used.ru_utime + used.ru_stime:.1f} s of CPU), {used.ru_maxrss / 1e6:.2f} GB"
    )


def time_card(folder: Path) -> None:
    from fastapi.testclient import TestClient

    from rules.alerting.ruleset import RuleSet
    from workbench.service.app import make_service

    client = TestClient(make_service(RuleSet.load(f.released(folder))), "http://127.0.0.1")
    days = [str(datetime.now().date() - timedelta(back)) for back in range(365)]
    prefetch = dict.fromkeys(client.get("/cds-services").json()["services"][0]["prefetch"]) | {
        "patient": f.patient(),
        "responses": f.bundle(
            *(f.response({"wellbeing": 80, "nausea": "Mild", "note": day}, when=day) for day in days)
        ),
        "observations": f.bundle(*(f.observation(97 + n % 50 / 10, "[degF]", when=day) for n, day in enumerate(days))),
    }
    call = {"hook": "patient-view", "hookInstance": "1", "context": {"patientId": "A"}, "prefetch": prefetch}
    times = [client.post("/cds-services/early-warning", json=call).raise_for_status().elapsed for _ in range(21)]
    first, usual = times[0].total_seconds(), statistics.median(times).total_seconds()
    print(f"patient-view, a year of entries and temperatures: {usual * 1000:.0f} ms (the first {first * 1000:.0f} ms)")


def main(observations: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        lines, whole = Path(folder, "export.ndjson"), Path(folder, "bundle.json")
        with lines.open("w") as one_a_line, whole.open("w") as bundled:
            bundled.write('{"resourceType":"Bundle","type":"collection","entry":[')
            for number, resource in enumerate(export(observations)):
                text = json.dumps(resource, separators=(",", ":"))
                one_a_line.write(f"{text}\n")
                bundled.write(f'{"," if number else ""}{{"resource":{text}}}')
            bundled.write("]}")
        time_import(lines)
        time_import(whole)
        time_card(Path(folder))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
