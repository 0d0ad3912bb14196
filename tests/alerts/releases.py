"""A release of one rule, made from a tiny study, and its alerts on a typed-out diary."""

import tempfile
import tomllib
from pathlib import Path

import pandas as pd

from diaries.reading.files import Upload
from workbench import Study


def released(folder, known, rule, settings="", action="emergency", patients=None, events=()):
    """`known` has each column's values on one patient's consecutive days, with a visit on the last."""
    dates = pd.date_range("2026-01-01", periods=len(next(iter(known.values())))).strftime("%Y-%m-%d")
    study = Study(Path(tempfile.mkdtemp(dir=folder)) / "study.db", reviewer="first")
    diary = pd.DataFrame({"patient_id": "KNOWN", "date": dates, **known})
    more = {"events": events} if events else {}
    study.import_diary(diary, diary[["patient_id", "date"]].tail(1), patients, tomllib.loads(settings), 0, **more)
    study.add(rule, action)
    return study.release()


def csv(text, name="diary.csv"):
    return text and Upload(name, text.encode())


def days_with(alerts, action="emergency"):
    chosen = alerts[alerts["action"] == action]
    return (chosen["patient_id"] + " " + chosen["date"]).tolist()


def patients_with(alerts, rule):
    return sorted({who for who, rules in zip(alerts["patient_id"], alerts["rules"], strict=True) if rule in rules})
