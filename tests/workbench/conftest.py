"""Made-up studies that several files of tests share."""

import numpy as np
import pandas as pd
import pytest

from tests.studies import graded_files
from workbench import Study

SCALE = ["None", "Mild", "Moderate", "Severe"]


@pytest.fixture
def graded(tmp_path):
    study = Study(tmp_path / "graded.db", reviewer="first")
    study.import_diary(*graded_files(), settings={"horizon": 1, "policy": {"cooldown_days": 2}})
    return study


@pytest.fixture
def clinic(tmp_path):
    """Made up: weekly worded answers, two temperatures a day, a blood count, and a stay after each visit."""
    ids, weeks = [f"P{number:02}" for number in range(12)], pd.date_range("2026-01-05", periods=8, freq="7D")
    diary = pd.DataFrame([(id_, week) for id_ in ids for week in weeks], columns=["patient_id", "date"])
    ill = diary["patient_id"].isin(ids[::2]) & (diary["date"] == weeks[4])
    diary["symptom_pain"] = np.where(ill, "Severe", np.resize(SCALE[:3], len(diary)))
    diary["symptom_rash"] = np.resize(["None", "None", "Mild", "Moderate", "None"], len(diary))
    diary["temp"] = 36.8
    diary["note"] = np.where(ill, "High fever tonight", np.resize(["No fever", "Feverish", "Fine", None], len(diary)))
    diary = pd.concat([diary, diary.loc[ill, ["patient_id", "date"]].assign(temp=39.1)])
    labs = pd.DataFrame({"patient_id": ids, "date": "2026-01-30", "neutrophils": np.resize([0.4, 3.1], 12)})
    visits = pd.DataFrame({"patient_id": ids[::2], "date": "2026-02-03", "discharge_date": "2026-02-06"})
    study = Study(tmp_path / "clinic.db", reviewer="first")
    levels = {"knowledge": {"columns": {"symptom_*": {"levels": SCALE}}}}
    study.import_diary(diary, visits, settings=levels, events={"labs": labs}, test_share=0)
    return study
