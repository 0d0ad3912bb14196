"""Each kind of untidy input, with the alerts that it must raise and the patients about whom a person is asked."""

import io
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries import Refusal
from diaries.reading.files import Upload
from tests.alerts.releases import csv, days_with, patients_with, released

KNOWN = {
    "temp": [36.7, 39.1, 37.0],
    "anc": [3.2, 0.4, 2.0],
    "pain": ["None", "Mild", "Severe"],
    "bleeding": ["none", "heavy", "light"],
    "wellbeing": [80, 20, 60],
    "site": ["North"] * 3,
    "note": ["slept well all night", "felt very dizzy today", ""],
}
RULE = (
    'temp >= 38.5 or anc < 0.5 or pain >= "Severe" or bleeding = "heavy" or wellbeing < 30 or note has "übel" '
    "or change(temp, 3) >= 1.5"
)
SETTINGS = """
[knowledge.columns]
temp = { plausible = [34, 43], missing = [999, "UNK"] }
"""
HEADER = "patient_id,date,temp,anc,pain,bleeding,wellbeing,note"


@pytest.fixture(scope="module")
def ruleset(tmp_path_factory):
    return released(tmp_path_factory.mktemp("untidy"), KNOWN, RULE, SETTINGS)


def outcome(ruleset, diary, **options):
    """Who gets the rule's alert, and who is flagged."""
    alerts = ruleset.score(csv(diary) if isinstance(diary, str) else diary, **options).alerts
    return patients_with(alerts, "1"), patients_with(alerts, "unreadable")


def row(**cells):
    plain = {"patient_id": "A", "date": "2026-04-01", "temp": "37"}
    return ",".join((plain | cells).get(name, "") for name in HEADER.split(","))


ALERT, FLAG, BOTH, NOTHING = (["A"], []), ([], ["A"]), (["A"], ["A"]), ([], [])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"temp": "999"}, NOTHING),
        ({"temp": "unk"}, NOTHING),
        ({"temp": "101.3"}, FLAG),
        ({"temp": "38.9 C"}, FLAG),
        ({"temp": ">40"}, ALERT),
        ({"temp": ">38"}, FLAG),
        ({"temp": ">=38"}, FLAG),
        ({"anc": "N"}, FLAG),
        ({"note": "#ÜBEL"}, ALERT),
        ({"temp": "#DIV/0!"}, FLAG),
        ({"temp": '"39,2"'}, ALERT),
        ({"temp": "37,9"}, FLAG),
        ({"temp": "hot", "anc": "0.1"}, BOTH),
        ({"anc": "<0.5"}, ALERT),
        ({"anc": "< 1"}, FLAG),
        ({"anc": ">10"}, NOTHING),
        ({"anc": "9999"}, FLAG),
        ({"anc": "400"}, FLAG),
        ({"anc": "14"}, NOTHING),
        ({"anc": '"1,200"'}, NOTHING),
        ({"wellbeing": "25%"}, ALERT),
        ({"wellbeing": "-99"}, FLAG),
        ({"pain": "VERY  severe"}, ALERT),
        ({"pain": "Sevre"}, FLAG),
        ({"pain": "4"}, FLAG),
        ({"pain": "#N/A"}, FLAG),
        ({"bleeding": "a lot"}, FLAG),
        ({"note": "mir ist u\u0308bel"}, ALERT),
        ({"note": "mir ist Ã¼bel"}, FLAG),
        ({"note": "tired, dizzy"}, FLAG),
        ({"note": "x" * 20_001}, FLAG),
        ({"date": "yesterday"}, FLAG),
        ({"date": ""}, FLAG),
        ({"date": "03/04/2026"}, FLAG),
        ({"date": "2062-04-01"}, FLAG),
        ({"date": "2026-04-09"}, NOTHING),
        ({"patient_id": "", "temp": "40"}, ([], ["(no id)"])),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_cell_is_scored_or_a_person_is_asked(ruleset, cells, expected):
    diary = f"{HEADER}\n{row(**cells)}\n{row(patient_id='B')}\n"
    assert outcome(ruleset, diary, as_of="2026-04-02") == expected


def test_the_flag_says_at_what_to_look_and_its_action_is_a_setting(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5", f'[policy]\nunreadable_action = "visit"\n{SETTINGS}')
    (alert,) = ruleset.score(csv("patient_id,date,temp,pain\nA,2026-04-01,102.5,Sevre\n")).alerts.to_dict("records")
    assert (alert["date"], alert["action"], alert["rules"]) == ("2026-04-01", "visit", "unreadable")
    assert alert["values"] == 'please check: temp "102.5" is outside the plausible range of 34 to 43'


def test_a_flag_outranks_an_alert_that_brings_nobody_in(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5 or anc < 1", action="monitor")
    alerts = ruleset.score(csv("patient_id,date,temp,anc\nA,2026-04-01,39,low\n")).alerts
    assert alerts[["action", "rules"]].to_numpy().tolist() == [["call", "1;unreadable"]]


def test_an_open_quotation_mark_stays_in_its_row(ruleset):
    rows = [row(note='"feeling ok'), row(patient_id="B", temp="40"), row(patient_id="C", note='"well, übel"')]
    assert outcome(ruleset, "\n".join([HEADER, *rows])) == (["B", "C"], [])


def test_a_later_quotation_mark_does_not_close_one_left_open(ruleset):
    rows = [row(note='"feeling ok'), row(patient_id="B", temp="40"), row(patient_id="C", note='lump is 2"')]
    assert outcome(ruleset, "\n".join([HEADER, *rows])) == (["B"], [])


@pytest.mark.parametrize(
    ("diary", "expected"),
    [
        ("patient_id,date,note,temp\nA,2026-04-01,bad\nnight,39.5", FLAG),
        ("patient_id,date,temp,weight\npatient_id,date,weight,temp\nA,2026-04-01,37,39.5", FLAG),
        ("patient_id,date,temp\nA,2026-04-01,3.95", FLAG),
        ("patient_id,date,item,value\nA,2026-04-01,#REF!,39.5", FLAG),
        ("patient_id,date,item,value\nA,2026-04-01,temp,37\nA,pending,hb,11", NOTHING),
        ("patient_id,date,temp\n---,---,---\n\ufeffpatient_id,date,temp\nSum,2026-04-01,39", (["Sum"], [])),
        ("patient_id,date,temp\nAnn Lee,yesterday,high", ([], ["Ann Lee"])),
    ],
)
def test_a_row_that_is_not_what_it_seems(tmp_path, diary, expected):
    assert outcome(released(tmp_path, KNOWN, "temp >= 38.5"), diary) == expected


def test_a_quoted_note_may_hold_what_looks_like_a_row(ruleset):
    note = '"Saw the GP\non 2026-03-30, with a, b, c, d, e, f, and was übel"'
    assert outcome(ruleset, f"{HEADER}\n{row(note=note)}\n") == ALERT


def test_header_rows_raise_nothing(ruleset):
    questions = "Your number,Today,How warm are you?,Count,Pain?,Bleeding?,How are you?,Anything else?"
    assert outcome(ruleset, "\n".join([HEADER, questions, row(), HEADER, row(temp="39"), "Total,,76,,,,,"])) == ALERT


def test_a_second_column_of_one_name_is_read_too(ruleset):
    assert outcome(ruleset, f"{HEADER},Temp\n{row()},39\n") == ALERT


def test_a_workbook_is_read_as_it_looks(ruleset):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(HEADER.split(","))
    sheet.append(["A", "2026-04-01", 37])
    sheet.append([None, "2026-04-02", 39])
    sheet.append(["B", "2026-04-01", "#VALUE!"])
    sheet.append(["C", "2026-04-01", 37, None, None, None, 0.85])
    sheet.merge_cells("A2:A3")
    sheet["G5"].number_format = "0%"
    book.save(saved := io.BytesIO())
    assert outcome(ruleset, Upload("diary.xlsx", saved.getvalue())) == (["A"], ["B"])


def test_the_sites_time_zone_decides_the_day(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5", '[reading]\ntime_zone = "America/New_York"')
    diary = csv("patient_id,date,temp\nA,2026-04-02T02:30:00Z,39\nB,2026-04-02T14:00:00Z,39\n")
    alerts = ruleset.score(diary, as_of="2026-04-01").alerts
    assert (days_with(alerts), len(alerts)) == (["A 2026-04-01"], 1)


def test_the_filter_hides_other_forms_but_no_needed_value(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5", '[reading.diary]\nwhere = { site = "North" }')
    diary = "patient_id,date,temp,site,weight\nA,2026-04-01,39,Nrth,\nB,,,Intake,70\nC,2026-04-01,39,north,\n"
    assert outcome(ruleset, diary) == (["C"], ["A"])


def test_the_studys_mapping_holds_beside_the_plain_names(tmp_path):
    mapping = '[reading.diary]\npatient = "patient_id"\nrename = { temp = "fever" }'
    ruleset = released(tmp_path, KNOWN, "fever >= 38.5", mapping)
    for name in ("temp", "fever"):
        assert outcome(ruleset, [{"patient_id": "A", "date": "2026-04-01", name: 39}]) == ALERT


def test_a_skipped_question_of_a_long_diary_raises_nothing(ruleset):
    wide = pd.DataFrame({"patient_id": ["A", "B"], "date": "2026-04-01", "temp": [39, None], "anc": [None, 2]})
    assert outcome(ruleset, wide.melt(["patient_id", "date"], var_name="item")) == ALERT


def test_a_column_that_is_empty_throughout_is_named_and_a_missing_one_refused(ruleset):
    findings = ruleset.score(csv(f"{HEADER}\n{row()}\n")).findings
    assert any("no value at all" in finding and "anc" in finding for finding in findings)
    with pytest.raises(Refusal, match="no column anc"):
        ruleset.score(csv(f"{HEADER}\n{row()}\n".replace("anc", "nac")))


def test_a_patients_details_are_doubted_only_where_they_are_unknown(tmp_path):
    people = pd.DataFrame({"patient_id": ["KNOWN"], "tumour": ["lung"]})
    ruleset = released(tmp_path, KNOWN, 'temp >= 38.5 and tumour = "lung"', patients=people)
    diary = "patient_id,date,temp\n" + "".join(f"{who},2026-04-01,39\n" for who in "ABCD")
    patients = csv("patient_id,tumour\nA,lung\nB,sarcoma\nD,lung\nD,colon\n")
    assert outcome(ruleset, diary, patients=patients) == (["A", "D"], ["C", "D"])


def test_silence_needs_to_know_who_is_enrolled(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5", "[policy]\nsilent_days = 3")
    diary = csv("patient_id,date,temp,mood,site\nA,2026-04-06,39,,N\nB,2026-04-06,,fine,N\nC,2026-04-06,,,N\n")
    scored = ruleset.score(diary, as_of="2026-04-06")
    assert (days_with(scored.alerts), "patients file" in scored.incomplete) == (["A 2026-04-06"], True)
    patients = csv("patient_id,followup_end\nA,\nB,\nC,ongoing\nD,9999-12-31\nE,2026-03-01\nF,\n")
    stays = csv("patient_id,date,discharge_date\nF,2026-04-01,2026-04-09\n")
    scored = ruleset.score(diary, patients, as_of="2026-04-06", visits=stays)
    assert (patients_with(scored.alerts, "silence"), scored.incomplete) == (["C", "D"], "")


def test_the_boxes_of_a_form_that_nobody_opened_end_no_silence(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5", "[policy]\nsilent_days = 3")
    rows = ["A,2026-04-06,,Unchecked,0,Incomplete", "B,2026-04-06,,Unchecked,0,Complete", "C,2026-04-06,,Unchecked,1,0"]
    diary = csv("\n".join(["patient_id,date,temp,chills,signs___1,Complete?", *rows]))
    alerts = ruleset.score(diary, csv("patient_id\nA\nB\nC\n"), as_of="2026-04-06").alerts
    assert patients_with(alerts, "silence") == ["A"]


def test_a_side_table_raises_an_alert_without_an_entry(tmp_path):
    labs = csv("patient_id,date,item,value\nKNOWN,2026-01-02,crp,4\n", "labs.csv")
    ruleset = released(tmp_path, KNOWN, "crp >= 100 or anc < 0.5", "[policy]\nsilent_days = 2", events=[labs])
    diary = csv("patient_id,date,anc\nA,2026-04-01,2\n")
    live = csv("patient_id,date,crp,anc\nA,2026-04-03,140,\nA,2026-04-04,,0.2\nB,2026-04-04,150,\n", "april.csv")
    alerts = ruleset.score(diary, csv("patient_id\nA\n"), as_of="2026-04-04", events=[live]).alerts
    assert days_with(alerts) == ["A 2026-04-03", "A 2026-04-04", "B 2026-04-04"]
    assert patients_with(alerts, "silence") == ["A"]
    with pytest.raises(Refusal, match="side table labs"):
        ruleset.score(diary)


def test_a_result_in_another_unit_or_under_an_unclear_id_is_flagged(tmp_path):
    header = "patient_id,date,item,value,unit\n"
    labs = csv(f"{header}KNOWN,2026-01-02,hb,11,g/dL\n", "labs.csv")
    ruleset = released(tmp_path, KNOWN, "hb < 8", events=[labs])
    diary = "patient_id,date,temp\n" + "".join(f"{who},2026-04-01,37\n" for who in ("A", "B", "07", "007"))
    live = csv(f"{header}A,2026-04-01,hb,65,g/L\nB,2026-04-01,hb,6.5,g/dl\n7,2026-04-01,hb,9,\n", "labs.csv")
    assert outcome(ruleset, diary, events=[live]) == (["B"], ["007", "07", "A"])


def test_a_rows_unit_is_compared_with_the_settings_in_any_spelling(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp < 35.5", '[knowledge.columns]\ntemp = { unit = "Cel" }')
    diary = "patient_id,date,item,value,unit\nA,2026-04-01,temp,35,°C\nB,2026-04-01,temp,95,°F\n"
    assert outcome(ruleset, diary) == (["A"], ["B"])


def test_stray_quotation_marks_hide_nobody_in_the_patients_file(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5", "[policy]\nsilent_days = 3")
    diary, patients = csv("patient_id,date,temp\nA,2026-04-06,37\n"), csv('patient_id,name\nA,"Ann\nB,Bob\nC,O"\n')
    assert patients_with(ruleset.score(diary, patients, as_of="2026-04-06").alerts, "silence") == ["B", "C"]


def test_one_swapped_date_does_not_move_another_patients_emergency(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5", '[reading]\nusual_date_order = "day-first"')
    assert outcome(ruleset, "patient_id,date,temp\nA,05/04/2026,39.5\nB,04/15/2026,36.5", as_of="2026-04-16") == FLAG


def test_days_in_hospital_raise_nothing(ruleset):
    rows = [row(date=f"2026-04-0{day}", temp=temp) for day, temp in enumerate(["39", "39", "hot", "39"], 1)]
    stays = csv("patient_id,date,discharge_date\nA,2026-04-01,2026-04-04\n")
    alerts = ruleset.score(csv("\n".join([HEADER, *rows])), visits=stays).alerts
    assert alerts["date"].tolist() == ["2026-04-01", "2026-04-04"]


CELLS = {
    "temp": ["", "36.6", "37.4", "39.0"],
    "anc": ["", "2.125", "0.2", "4"],
    "pain": ["", "None", "Mild", "Very severe"],
    "bleeding": ["", "none", "heavy"],
    "wellbeing": ["", "80", "10"],
    "note": ["", "fine", '"tired, but fine"', "so übel"],
}
SPOILT = ["#REF!", "?!", "12,5", '"1,5"', '"open', "-999", "1e999", "2026-02-30", "31/31/2026", "two\nlines", "\0x"]


@st.composite
def spoilt_diaries(draw):
    days = draw(st.lists(st.tuples(st.sampled_from("ABC"), st.integers(1, 5)), min_size=2, max_size=8))
    answers = st.tuples(*map(st.sampled_from, CELLS.values()))
    rows = [[who, f"2026-04-0{day}", *draw(answers)] for who, day in days]
    spoilt = [list(cells) for cells in rows]
    place, column, text = draw(st.integers(0, len(rows) - 1)), draw(st.integers(1, 7)), draw(st.sampled_from(SPOILT))
    # A slip adds to a note. A note that says something else is not spoilt.
    spoilt[place][column] = f"{text} {rows[place][7].strip(chr(34))}" if column == 7 else text
    return rows, spoilt, rows[place][0]


@settings(max_examples=150)
@given(spoilt_diaries())
def test_one_spoilt_cell_changes_no_other_patients_alerts_and_loses_none(ruleset, diaries):
    *versions, victim = diaries
    clean, spoilt = (ruleset.score(csv("\n".join([HEADER, *map(",".join, rows)]))).alerts for rows in versions)

    def of_others(alerts):
        return alerts[alerts["patient_id"].isin({"A", "B", "C"} - {victim})].map(str.lower).to_numpy().tolist()

    assert of_others(spoilt) == of_others(clean)
    kept = set(days_with(clean)) <= set(days_with(spoilt))
    assert kept or set(patients_with(spoilt, "unreadable")) - ({"A", "B", "C"} - {victim})


@settings(max_examples=100)
@given(st.text('AB,;"\n\r 0139-.:<Tz', max_size=60))
def test_any_text_under_the_header_is_scored_or_refused_clearly(ruleset, body):
    with suppress(Refusal):
        assert set(ruleset.score(csv(f"{HEADER}\n{body}")).alerts["action"]) <= {"emergency", "call"}


@pytest.mark.parametrize("others", ["utf-8", "utf-8-sig", "windows-1252"])
@pytest.mark.parametrize("note", ["Mir ist übel", "“Übel”… seit früh", "„heiß“ und übel", "heiß…"])
def test_a_file_that_mixes_two_encodings_loses_no_alert(tmp_path, note, others):
    ruleset = released(tmp_path, KNOWN, 'note has ("übel", "heiß")')
    content = f"patient_id,date,note\nA,2026-04-01,{note}\n".encode(others) + b"B,2026-04-01,\xfcbel\n"
    alerts = ruleset.score(Upload("diary.csv", content)).alerts
    assert alerts["patient_id"].tolist() == ["A", "B"]
    assert patients_with(alerts, "unreadable") == ([] if others == "windows-1252" else ["A"])


def test_only_a_run_for_today_leaves_a_lasting_alerts_repeat_to_the_calendar(tmp_path):
    ruleset = released(tmp_path, KNOWN, "temp >= 38.5", "[policy]\ncooldown_days = 6", "call")

    def heard(last_day, **options):
        diary = pd.DataFrame({"patient_id": "A", "date": pd.date_range(end=last_day, periods=8), "temp": 39})
        return f"A {last_day}" in days_with(ruleset.score(diary, **options).alerts, "call")

    week = pd.date_range("2020-04-01", periods=7).date
    assert sum(heard(day) for day in week) == 7
    assert sum(heard(day, as_of=day) for day in week) == 1
    assert not all(heard(day) for day in pd.date_range(end="today", periods=2).date)
