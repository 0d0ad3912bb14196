import numpy as np
import pandas as pd
import pytest

from diaries import Refusal
from diaries.quality import column_quality
from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort, read_outcome_table
from diaries.screening import DISGUISED
from tests.alerts.releases import days_with, patients_with
from workbench import Study


def disguised(cohort):
    return [column.name for column in cohort.days.catalogue if column.excluded == DISGUISED]


def kiddivax(folder, events):
    files = (folder / "kiddivax" / f"{name}.csv" for name in ("diary", events, "patients"))
    return read_cohort(*files, Reading(), 3).cohort


def test_kiddivax_has_its_published_counts(shared_data):
    cohort = kiddivax(shared_data, "influenza")
    assert (len(cohort.days), len(cohort.visits), cohort.positive.sum()) == (7467, 57, 125)
    assert disguised(cohort) == []
    assert cohort.days.catalogue["visitdate"].excluded == "is a date"


def test_columns_that_leak_the_outcome_are_kept_out(shared_data):
    assert disguised(kiddivax(shared_data, "absence")) == ["absent"]
    aim = read_cohort(shared_data / "aim94/diary.csv", shared_data / "aim94/hypoglycaemia.csv", None, Reading(), 3)
    assert disguised(aim.cohort) == ["hypo_symptoms"]


def test_the_long_diary_gives_the_values_of_the_wide_one(shared_data):
    files = shared_data / "aim94/records_long.csv", shared_data / "aim94/hypoglycaemia.csv", None
    reading = {"diary": {"item": "code", "rename": {"33": "insulin_regular"}}, "combine": {"insulin_regular": "sum"}}
    with pytest.raises(Refusal, match="skip-unreadable-rows"):
        read_cohort(*files, Reading(**reading), 3)
    days = read_cohort(*files, Reading(**reading, skip_unreadable_rows=True), 3).cohort.days
    wide = pd.read_csv(shared_data / "aim94/diary.csv", dtype={"patient_id": str}).query("patient_id == '1'")
    np.testing.assert_equal(
        days.values("insulin_regular")[days.rows_of(days.patient_number("1"))], wide["insulin_regular"]
    )


def test_an_age_of_455_is_found(shared_data):
    cohort = read_outcome_table(shared_data / "tables/sick.csv", "outcome", None, Reading()).cohort
    assert next(c for c in column_quality(cohort) if c["column"] == "age")["examples"] == [455]


def test_every_low_glucose_of_the_long_diary_fires(shared_data, tmp_path):
    diary, codes = shared_data / "aim94/records_long.csv", ["48", "57", "58", "59", "60", "61", "62", "63", "64"]
    reading = {"skip_unreadable_rows": True, "diary": {"item": "code", "rename": dict.fromkeys(codes, "glucose")}}
    study = Study(tmp_path / "aim.db", reviewer="first")
    study.import_diary(diary, shared_data / "aim94/hypoglycaemia.csv", settings={"reading": reading})
    study.add("glucose < 70", "emergency")
    alerts = study.release().score(diary).alerts
    raw = pd.read_csv(diary, dtype=str)
    low = raw[raw["code"].isin(codes) & (pd.to_numeric(raw["value"], errors="coerce") < 70)]
    dates = pd.to_datetime(low["date"], format="%m-%d-%Y", errors="coerce").dt.strftime("%Y-%m-%d")
    assert set(days_with(alerts)) == set((low["patient_id"] + " " + dates).dropna())
    assert set(low["patient_id"][dates.isna()]) <= set(patients_with(alerts, "unreadable"))


def test_sepsis_with_its_laboratory_in_a_side_table_raises_the_same_alerts(shared_data, tmp_path):
    folder, keys = shared_data / "sepsis", ["patient_id", "date"]
    whole = pd.read_csv(folder / "diary.csv")
    labs = whole.melt(keys, ["lactate", "white_cells", "creatinine"], "item").dropna()
    vitals = whole.drop(columns=labs["item"].unique())
    study = Study(tmp_path / "sepsis.db", reviewer="first")
    study.import_diary(vitals, folder / "visits.csv", None, folder / "study.toml", events={"labs": labs})
    study.add("lactate > 4 or white_cells > 20 and heart_rate > 100", "emergency")
    expected = whole.query("lactate > 4 or (white_cells > 20 and heart_rate > 100)")
    alerts = study.release().score(vitals, events=[labs]).alerts
    assert days_with(alerts) == sorted(expected["patient_id"] + " " + expected["date"])
