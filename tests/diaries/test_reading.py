import io
import re

import numpy as np
import pandas as pd
import pytest

from diaries import Refusal
from diaries.reading.files import Upload
from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort, read_outcome_table

CLEAN = """patient_id,date,wellbeing,temp,symptom_nausea,dizzy,note
007,2026-01-30,80,36.5,,0,Übel am Morgen
007,2026-01-31,55,38.5,40,1,
012,2026-01-13,90,,0,0,"Gut, 37 °C"
"""
VISITS = "patient_id,date\n007,2026-02-01\n"


def file(text, name="diary.csv", encoding="utf-8"):
    return Upload(name, text.encode(encoding) if isinstance(text, str) else text)


def read(diary, visits=VISITS, patients=None, **reading):
    diary = file(diary) if isinstance(diary, str) else diary
    return read_cohort(
        diary, file(visits, "visits.csv"), patients and file(patients, "patients.csv"), Reading(**reading), 3
    )


def table(imported):
    days = imported.cohort.days
    columns = {c.name.lower(): np.asarray(days.values(c.name)) for c in days.catalogue}
    return pd.DataFrame(
        {"patient": days.patient_ids[days.patient], "day": days.day, "positive": imported.cohort.positive, **columns}
    )


def frame():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"patient_id": str}, parse_dates=["date"])


def saved(write, name):
    buffer = io.BytesIO()
    write(buffer)
    return file(buffer.getvalue(), name)


def dated(pattern):
    return re.sub(r"(\d{4})-(\d\d)-(\d\d)", pattern, CLEAN)


SAME = {
    "semicolons and decimal commas": lambda: frame().to_csv(sep=";", decimal=",", index=False),
    "tabs": lambda: frame().to_csv(sep="\t", index=False),
    "Windows": lambda: file(CLEAN.replace("\n", "\r\n"), encoding="cp1252"),
    "UTF-16": lambda: file(CLEAN, encoding="utf-16"),
    "byte-order mark": lambda: file(CLEAN, encoding="utf-8-sig"),
    "title and empty rows": lambda: "Diary export\n\n" + CLEAN.replace("\n012", "\n\n,,,,,,\n012"),
    "header spelling": lambda: CLEAN.replace("patient_id,date,wellbeing", "Patient ID,DATE,Wellbeing"),
    "German dates": lambda: dated(r"\3.\2.\1"),
    "American dates": lambda: dated(r"\2/\3/\1"),
    "times": lambda: dated(r"\1-\2-\3 23:30"),
    "NA": lambda: CLEAN.replace("36.5,,", "36.5,NA,").replace("90,,", "90,n/a,"),
    "yes and no": lambda: CLEAN.replace(",0,Ü", ",no,Ü").replace("40,1,", "40,Yes,").replace(',0,"', ',No,"'),
    "row order": lambda: frame()[::-1].to_csv(index=False),
    "DataFrame": frame,
    "Excel": lambda: saved(lambda to: frame().to_excel(to, index=False, startrow=2), "diary.xlsx"),
    "Parquet": lambda: saved(frame().to_parquet, "diary.parquet"),
    "long": lambda: frame().melt(["patient_id", "date"], var_name="item").to_csv(index=False),
}


def test_the_clean_file_is_typed_and_unreported_stays_missing():
    imported = read(CLEAN)
    assert [c.kind for c in imported.cohort.days.catalogue] == ["number"] * 4 + ["text"]
    np.testing.assert_equal(imported.cohort.days.values("symptom_nausea"), [np.nan, 40, 0])
    assert table(imported)["patient"].tolist() == ["007", "007", "012"]
    assert imported.cohort.positive.tolist() == [True, True, False]


@pytest.mark.parametrize("way", SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(way):
    pd.testing.assert_frame_equal(table(read(SAME[way]())), table(read(CLEAN)))


def test_ids_match_after_a_spreadsheet_dropped_their_zeros():
    assert read(CLEAN, VISITS.replace("007", "7")).cohort.positive.sum() == 2


def test_a_day_keeps_the_worst_of_its_entries_and_all_notes():
    day = table(read(CLEAN + "007,2026-01-30,60,36.0,10,0,Besser\n")).iloc[0]
    assert (day["wellbeing"], day["temp"], day["symptom_nausea"]) == (60, 36.5, 10)
    assert day["note"] == "Übel am Morgen\nBesser"


def test_a_stray_word_is_reported_with_its_row_and_the_column_stays_a_number():
    imported = read(CLEAN.replace(",55,", ",bad,"))
    assert imported.cohort.days.catalogue["wellbeing"].kind == "number"
    assert any("row 3: 'bad'" in str(finding) for finding in imported.findings)


def test_ambiguous_dates_name_the_setting_that_settles_them():
    diary = "patient_id,date,x\n007,01/02/2026,1\n007,02/02/2026,2\n"
    with pytest.raises(Refusal, match="date-order"):
        read(diary)
    assert np.diff(read(diary, date_order="day-first").cohort.days.day) == [1]


def test_a_typed_number_keeps_its_point_where_text_files_use_commas():
    assert read(frame().assign(temp=1.234), decimal=",").cohort.days.values("temp")[0] == 1.234


@pytest.mark.parametrize(
    ("diary", "visits", "message"),
    [
        (CLEAN.replace("date", "day"), VISITS, "no column date"),
        (CLEAN.replace("2026-01-31", "2026-02-31"), VISITS, "row 3: '2026-02-31'"),
        (CLEAN, VISITS.replace("007", "X1"), "no visit matches a patient"),
        (CLEAN.replace("temp", "Wellbeing"), VISITS, "2 columns named wellbeing"),
        (CLEAN + "012,2026-01-14,90,37,5,0,0,ok\n", VISITS, "do not fit the header in row 5"),
        (CLEAN.replace("Übel am Morgen", "x" * 20_001), VISITS, "longer than 20,000"),
        ("patient_id,date," + ",".join(f"c{n}" for n in range(5000)), VISITS, "limit is 5,000"),
        ("", VISITS, "is empty"),
        (file(CLEAN, "diary.xlsx"), VISITS, "damaged or not the kind of file"),
    ],
    ids=range(9),
)
def test_bad_input_is_refused_with_its_cause(diary, visits, message):
    with pytest.raises(Refusal, match=message):
        read(diary, visits)


def test_visits_can_be_filtered_and_their_columns_are_no_features():
    visits = "patient_id,date,kind\n007,2026-02-01,Unscheduled 1\n012,2026-01-13,planned\n"
    reading = Reading(visits={"where": {"kind": "unscheduled*"}})
    cohort = read_cohort(file(CLEAN), file(visits), None, reading, 3).cohort
    assert len(cohort.visits) == 1
    assert "kind" not in cohort.days.catalogue


def test_the_end_of_follow_up_makes_days_unknown_and_is_no_feature():
    cohort = read(CLEAN, patients="patient_id,followup_end\n007,2026-02-01\n012,2026-01-14\n").cohort
    assert cohort.known.tolist() == [True, True, False]
    assert "followup_end" not in cohort.days.catalogue


def test_a_table_needs_an_outcome_of_two_values():
    with pytest.raises(Refusal, match="row 3: '2'"):
        read_outcome_table(file("x,outcome\n1,0\n2,2\n"), "outcome", None, Reading())
