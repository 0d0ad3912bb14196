"""Small studies and helpers that several test files use."""

import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd

from workbench import Study

COMMAND = [sys.executable, "-m", "workbench"]


def small_files(patients=40, days=30, seed=0):
    """Made up. Every second patient has fever before a visit on their 20th day."""
    random = np.random.default_rng(seed)
    ids = [f"P{number:03}" for number in range(patients)]
    diary = pd.DataFrame(
        {
            "patient_id": np.repeat(ids, days),
            "date": np.tile(pd.date_range("2026-01-01", periods=days).strftime("%Y-%m-%d"), patients),
            "wellbeing": random.integers(50, 100, patients * days),
            "symptom_fever": np.nan,
            "symptom_pain": np.where(
                random.random(patients * days) < 0.2, random.integers(1, 100, patients * days), np.nan
            ),
            "note": np.where(random.random(patients * days) < 0.3, "Slept well", None),
        }
    )
    diary.loc[
        diary["patient_id"].isin(ids[::2]) & diary["date"].between("2026-01-17", "2026-01-20"), "symptom_fever"
    ] = 60
    people = pd.DataFrame({"patient_id": ids, "sex": random.choice(["female", "male"], patients), "birth_year": 1960})
    return diary, pd.DataFrame({"patient_id": ids[::2], "date": "2026-01-20"}), people


def small_study(folder, settings=None, test_share=0):
    study = Study(folder / "small.db", reviewer="first")
    study.import_diary(*small_files(), settings=settings, test_share=test_share)
    return study


def with_status(study, status):
    return [rule for rule in study.rules() if rule["status"] == status]


def workbench(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, encoding="utf-8", **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def listening(command, port, log, **options):
    """Runs a server of our own until the block ends."""
    with log.open("w") as output:
        server = subprocess.Popen([*map(str, command), "--port", str(port)], stdout=output, stderr=output, **options)
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert server.poll() is None, log.read_text(encoding="utf-8")
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def graded_files(patients=300, days=40, seed=0):
    """Made up. Each of four signs raises the risk of a visit on the next day by degrees. Itch says nothing."""
    random = np.random.default_rng(seed)
    diary = pd.DataFrame(
        {
            "patient_id": np.repeat([f"P{number:03}" for number in range(patients)], days),
            "date": np.tile(pd.date_range("2026-01-01", periods=days), patients),
        }
    )
    signs = [f"symptom_{name}" for name in ("pain", "nausea", "fatigue", "cough")]
    for name in (*signs, "symptom_itch"):
        diary[name] = random.choice(5, len(diary), p=[0.5, 0.25, 0.13, 0.08, 0.04])
    came = random.random(len(diary)) < 1 / (1 + np.exp(8.5 - 0.8 * diary[signs].sum(axis=1)))
    visits = diary.loc[came, ["patient_id", "date"]]
    return diary, visits.assign(date=visits["date"] + pd.Timedelta(days=1))
