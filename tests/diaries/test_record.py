"""Measures, side tables and stays, from files to days."""

import io
import tomllib

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from diaries import Refusal
from diaries.cadence import look_back
from diaries.days import iso_date
from diaries.facts import Facts, described
from diaries.measures import Catalogue
from diaries.proposals import proposals
from diaries.reading.files import Upload
from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort
from diaries.scales import usual_scale
from diaries.screening import DISGUISED
from tests.studies import small_files
from workbench.mapping import starter_settings

VISITS = "patient_id,date\nA,2026-01-03\n"


def file(text, name="diary.csv"):
    return Upload(name, text.encode()) if isinstance(text, str) else text


def read(diary, visits=VISITS, events=(), facts=None, **reading):
    facts = {name: Facts(**each) for name, each in (facts or {}).items()}
    cohort = read_cohort(file(diary), file(visits), None, Reading(**reading), 3, events, facts=facts).cohort
    return cohort.described_by(Catalogue(described(measure, facts) for measure in cohort.days.catalogue))


def one_patient(**columns):
    dates = pd.date_range("2026-01-01", periods=len(next(iter(columns.values()))))
    return pd.DataFrame({"patient_id": "A", "date": dates, **columns})


def test_a_day_keeps_each_reading_that_is_in_range():
    diary = "patient_id,date,spo2\n" + "".join(f"A,2026-01-01,{value}\n" for value in (97, 82, 999, 5, "UNK"))
    days = read(diary, facts={"spo2": {"plausible": [50, 100], "missing": [999, "UNK"], "worse": "lower"}}).days
    assert (days.lowest("spo2"), days.highest("spo2"), days.values("spo2")) == ([82], [97], [82])
    assert days.any_reading("spo2", lambda values: values == 97).all()


def test_a_sum_is_of_the_readings_that_can_be_trusted():
    diary = "patient_id,date,insulin\nA,2026-01-01,4\nA,2026-01-01,6\nA,2026-01-01,999\n"
    days = read(diary, facts={"insulin": {"missing": [999]}}, combine={"insulin": "sum"}).days
    assert days.lowest("insulin") == days.highest("insulin") == [10]


@pytest.mark.parametrize(
    ("answers", "worst"),
    [
        ({"none": 5, "Moderate": 2}, "Very severe"),
        ({"Nie": 5, "Haeufig": 2, "weiß nicht": 2}, "Fast immer"),
        ({"Gar nicht": 5, "Mässig": 1}, "Sehr"),
        ({"Unchecked": 9}, "Checked"),
        ({"None": 50, "Mild": 9, "Sevre": 1}, "Very severe"),
        ({"None": 50, "Mild": 9, "Unbearable": 1}, None),
        ({"none": 5, "heavy": 1, "light": 1}, None),
        ({"None": 5}, None),
        ({"1 - None": 5, "3 - Moderate": 1}, "5 - Very severe"),
    ],
)
def test_a_usual_scale_is_recognised_unless_an_answer_may_be_worse_still(answers, worst):
    assert (usual_scale(answers) or [None])[-1] == worst


def test_the_worst_word_of_a_day_stands_and_an_order_can_be_taken_away():
    diary = "patient_id,date,pain\nA,2026-01-01,Moderate\nA,2026-01-01,None\n"
    days = read(diary).days
    assert (list(days.values("pain")), days.lowest("pain"), days.highest("pain")) == (["Moderate"], [0], [2])
    assert not read(diary, facts={"pain": {"levels": []}}).days.catalogue["pain"].ordered


def test_only_an_answered_diary_row_is_an_entry():
    diary = "patient_id,date,temp,diary_complete\nA,2026-01-01,37,2\nA,2026-01-02,,0\n"
    labs = file("patient_id,date,item,value,unit\nA,2026-01-03,anc,<0.1,G/l\nZ,2026-01-03,anc,2,G/l\n", "labs.csv")
    days = read(diary, events=[labs]).days
    assert (list(map(iso_date, days.day)), days.entry.tolist()) == (["2026-01-01", "2026-01-03"], [True, False])
    anc = days.catalogue["anc"]
    assert (anc.source, anc.table, anc.unit, list(days.patient_ids)) == ("events", "labs", "G/l", ["A"])
    assert 0.0999 < days.values("anc")[1] < 0.1


def test_an_emergency_visit_with_its_admission_is_one_event_whose_stay_is_not_scored():
    visits = "patient_id,date,discharge_date\nA,2026-01-03,\nA,2026-01-04,2026-01-06\nA,2026-01-05,2026-01-07\n"
    cohort = read(one_patient(temp=[37] * 9), visits + "A,2026-01-09,2099-12-31\n")
    assert list(map(iso_date, cohort.visits.day)) == ["2026-01-03", "2026-01-09"]
    assert cohort.known.tolist() == [True] * 3 + [False] * 3 + [True] * 3


def test_what_is_written_after_the_visit_is_no_catch():
    diary = "patient_id,date,time,temp\nA,2026-01-03,8:00,37\nA,2026-01-03,20:00,40\n"
    assert read(diary, "patient_id,date\nA,2026-01-03 14:00\n").days.highest("temp") == [37]
    assert read(diary).days.highest("temp") == [40]


def test_a_look_back_reaches_the_weekly_patients_of_a_mixed_cohort():
    daily = one_patient(pain=["None", "Mild"] * 14)
    weekly = daily[::7].assign(patient_id="B")
    assert look_back(read(daily).days, "pain") == 3
    assert look_back(read(pd.concat([daily, weekly])).days, "pain") == 10


def test_valid_utf_8_is_utf_8():
    assert list(read("patient_id,date,note\nA,2026-01-01,Ü ≥3\n").days.values("note")) == ["Ü ≥3"]


def test_a_label_export_may_repeat_its_bookkeeping():
    days = read("patient_id,date,temp,Complete?,Complete?\nA,2026-01-01,37,Complete,Incomplete\n").days
    assert [measure.name for measure in days.catalogue.features] == ["temp"]


def test_a_wrong_date_column_is_not_to_be_skipped():
    with pytest.raises(Refusal, match="wrong column") as refusal:
        read("patient_id,date,temp\nA,1 March,37\nA,2 March,37\nA,2026-01-01,37\n", skip_unreadable_rows=True)
    assert "skip" not in str(refusal.value)


def test_pandas_own_types_are_read():
    frame = one_patient(band=pd.cut([1, 8, 30], [0, 5, 10, 50]), dose=pd.arrays.SparseArray([np.nan, 2, np.nan]))
    days = read(frame.assign(date=frame["date"].dt.to_period("D"))).days
    assert (iso_date(days.day[0]), days.highest("band").tolist()) == ("2026-01-01", [0, 1, 2])
    np.testing.assert_equal(days.values("dose"), [np.nan, 2, np.nan])


@pytest.mark.parametrize("ending", ["sav", "dta", "xpt"])
def test_files_of_statistics_programs_keep_their_dates_and_labels(ending, tmp_path):
    frame = one_patient(pain=[0, 3, 1], vas=[0, 7, 10]).rename(columns={"patient_id": "id"})
    labels = {"pain": {0: "None", 1: "Mild", 2: "Moderate", 3: "Severe"}, "vas": {0: "no pain", 10: "worst"}}
    write = getattr(pyreadstat, f"write_{ending.replace('xpt', 'xport')}")
    coded = {} if ending == "xpt" else {"variable_value_labels": labels}
    write(frame, tmp_path / f"diary.{ending}", column_labels={"vas": "pain score"}, **coded)
    days = read_with_id(tmp_path / f"diary.{ending}")
    assert (iso_date(days.day[0]), days.catalogue["vas"].label) == ("2026-01-01", "pain score")
    assert (days.highest("pain").tolist(), days.values("vas").tolist()) == ([0, 3, 1], [0, 7, 10])
    assert bool(days.catalogue["pain"].levels) == bool(coded)


def read_with_id(diary):
    return read_cohort(diary, file(VISITS), None, Reading(diary={"patient": "id"}), 3).cohort.days


def test_what_tells_who_had_a_visit_is_not_learned_from():
    diary, visits, patients = small_files()
    came = diary["patient_id"].isin(visits["patient_id"])
    diary = diary.assign(outcome=came.astype(int), course=np.where(came, "admitted", "home"))
    catalogue = read_cohort(diary, visits, patients.assign(DTHFL="Y"), Reading(), 3).cohort.days.catalogue
    assert catalogue["outcome"].excluded == catalogue["course"].excluded == DISGUISED
    assert catalogue["DTHFL"].excluded and not catalogue["sex"].excluded


def test_units_tell_look_alikes_apart():
    columns = {"Temp (°F)": [98.1, 101], "hb": [121, 98], "neutrophils_pct": [55, 9], "hb_a1c": [6.1, 7], "crp": [3, 9]}
    proposed = {each.name: each.facts for each in proposals(read(one_patient(**columns, weight=[70, 999])).days)}
    assert {name: facts.unit for name, facts in proposed.items() if facts.normal} == {
        "Temp (°F)": "°F",
        "hb": "g/l",
        "neutrophils_pct": "%",
    }
    assert (proposed["crp"].worse, proposed["weight"].missing, "hb_a1c" in proposed) == ("higher", [999], False)


@pytest.mark.parametrize(
    ("diary", "expected"),
    [
        ("id,date,when,x\nA,1 March,2026-03-01,1\nA,2 March,2026-03-02,1\n", ("id", "when")),
        ("id,diary_timestamp,day,x\nA,[not completed],2026-03-01,1\nA,2026-03-02 10:00,2026-03-02,1\n", ("id", "day")),
        ("when,who,x\n2026-03-01,A,1\n2026-03-02,A,1\n", ("who", "when")),
        ("id,admitted,seen,x\nA,2026-01-01,2026-03-01,1\nA,2026-01-01,2026-03-02,1\n", ("id", "seen")),
        (
            "site,MRN,date_of_birth,attended\nN,A,1960-01-01,2026-03-01\nN,B,1961-01-01,2026-03-02\n",
            ("MRN", "attended"),
        ),
        ("record_id,PatientID,date\n1,A,2026-03-01\n2,A,2026-03-02\n", ("PatientID", "date")),
    ],
)
def test_init_picks_the_date_that_can_be_read_and_varies(diary, expected):
    layout = tomllib.loads(starter_settings(file(diary), file(VISITS)))["reading"]["diary"]
    assert (layout["patient"], layout["date"]) == expected


def test_init_proposes_another_sheet_as_a_side_table_and_import_reads_it():
    with pd.ExcelWriter(saved := io.BytesIO()) as book:
        one_patient(pain=["None", "Severe"]).to_excel(book, sheet_name="Diary", index=False)
        one_patient(anc=[2, 0.4, 1]).to_excel(book, sheet_name="Labs", index=False)
    workbook = Upload("all.xlsx", saved.getvalue())
    settings = starter_settings(workbook, file(VISITS))
    assert "# [reading.events.Labs]" in settings
    assert tomllib.loads(settings)["knowledge"]["columns"]["pain"]["role"] == "symptom"
    reading = Reading(events={"Labs": {"sheet": "Labs"}})
    days = read_cohort(workbook, file(VISITS), None, reading, 3, [workbook]).cohort.days
    assert (days.catalogue["anc"].table, days.entry.tolist()) == ("Labs", [True, True, False])
