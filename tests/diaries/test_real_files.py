import numpy as np
import pandas as pd
import pytest

from diaries import Refusal
from diaries.quality import column_quality
from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort, read_outcome_table
from diaries.screening import DISGUISED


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
