"""An erased patient leaves everything and stays out, and nobody else goes with them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from diaries import Refusal
from diaries.ids import folded
from sessions import database
from sessions.mentions import mentions
from tests.studies import small_files, small_study, workbench
from workbench import Study

FORMATS = Path(__file__).parents[1] / "formats"


def everything_in(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


def ids_of(study):
    return set(study.core.view().data.version.cohort.days.patient_ids)


def renamed(names):
    return [table.replace({"patient_id": names}) for table in small_files()]


@pytest.mark.parametrize("spelling", ["S012", "s012", "S-012", "S_12", " S 012", "S.0012"])
def test_spellings_of_one_id(spelling):
    assert folded(spelling) == folded("S012")


@pytest.mark.parametrize(("one", "other"), [("1-12", "11-2"), ("S012", "S120"), ("S102", "S12"), ("+", "-")])
def test_different_ids_stay_apart(one, other):
    assert folded(one) != folded(other)


@pytest.mark.parametrize(
    ("reason", "patient_id", "named"),
    [
        ("As with s-012, who had sepsis", "S012", True),
        ("As with S0123", "S012", False),
        ("Catches 7 of 9 visits", "7", False),
        ("Patient 7 had this", "7", True),
        ("see #7", "7", True),
        ("Patient 007 had this", "7", False),
        ("Needs a call", "A", False),
        ("40211 had this", "40211", True),
    ],
)
def test_where_a_reason_names_a_patient(reason, patient_id, named):
    assert mentions(reason, [patient_id], {"007"}) == named


def test_erasing_7_leaves_007_now_and_in_later_imports(tmp_path):
    files, study = renamed({"P000": "7", "P002": "007"}), Study(tmp_path / "s.db")
    study.import_diary(*files)
    study.erase("7", reason="7 withdrew")
    assert study.log()[-1]["reason"] == "[erased] withdrew"
    assert study.erase("7")["earlier"]
    without_7 = [table[table["patient_id"] != "7"] for table in files]
    for again in (files, without_7):
        study.import_diary(*again)
        assert ids_of(study) & {"7", "007"} == {"007"}


def test_reasons_that_name_the_patient_go_and_decisions_stay(tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 50", reason="p-004 nearly died of this")
    study.add("wellbeing < 20", reason="Guideline")
    study.correct("P002", "2026-01-20", "unrelated", reason="Shared a car crash with P004")
    study.release()
    study.export(exported := tmp_path / "release.json")
    assert study.erase("P004", reason="p004 (P-004) withdrew")["reasons"] == 2
    reasons = [entry["reason"] for entry in Study(study.path).log() if entry["reason"]]
    assert reasons == ["[erased]", "Guideline", "[erased]", "[erased] ([erased]) withdrew"]
    assert b"nearly died" not in everything_in(tmp_path) and b"004 " not in everything_in(tmp_path)
    assert study.core.store.state().corrections == {("P002", "2026-01-20"): "unrelated"}
    assert study.verify(exported)["reasons_erased"] == [3, 5]


def test_one_reason_can_be_erased(tmp_path):
    study, other_reader = small_study(tmp_path), Study(tmp_path / "small.db")
    position = study.add("symptom_fever >= 50", reason="As with Mrs Lindqvist")["position"]
    assert "Lindqvist" in str(other_reader.log())
    assert workbench("erase", study.path, "--entry", position).returncode == 0
    assert b"Lindqvist" not in everything_in(tmp_path) and "Lindqvist" not in str(other_reader.log())
    assert study.rule(1)["status"] == "accepted" and study.verify()
    with pytest.raises(Refusal, match="no entry 1 with a reason"):
        study.keeping.erase_reason(1)


def test_a_reason_inside_a_chain_of_schema_1_can_be_erased_but_not_quietly(tmp_path):
    study = Study(shutil.copy(FORMATS / "study-1-erased.sqlite", tmp_path))
    entry = next(entry for entry in study.log() if entry["reason"] and entry["rule"])
    study.backup(copy := tmp_path / "copy.db")
    with closing(sqlite3.connect(copy)) as connection, connection:
        connection.execute("UPDATE log SET reason = '' WHERE position = ?", [entry["position"]])
    with pytest.raises(Refusal, match=f"entry {entry['position']} was altered"):
        Study(copy).verify()
    study.keeping.erase_reason(entry["position"])
    assert entry["reason"].encode() not in study.path.read_bytes()
    assert Study(study.path).verify(FORMATS / "release-1-erased.json")["reasons_erased"] == [entry["position"]]
    with closing(sqlite3.connect(study.path)) as connection, connection:
        connection.execute("DROP TRIGGER log_no_update")
        connection.execute("UPDATE log SET who = 'another' WHERE position = ?", [entry["position"]])
    with pytest.raises(Refusal, match="was altered"):
        Study(study.path).verify()


def test_with_a_reader_open_the_erasure_says_that_the_bytes_remain(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "READER_WAIT", 0)
    study = small_study(tmp_path)
    study.correct("P000", "2026-01-20", "unrelated", reason="broke a leg")
    with closing(sqlite3.connect(study.path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM log").fetchall()
        with pytest.raises(database.NotOverwritten, match=r"still in the file.*reading"):
            study.erase("P000")
        assert "P000" not in ids_of(study)
        reader.execute("COMMIT")
        assert study.erase("P000")["earlier"]
        assert b"broke a leg" not in everything_in(tmp_path)


def test_a_disk_that_fills_after_the_erasure_is_not_called_no_change(tmp_path, monkeypatch):
    class Cramped(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement == "VACUUM":
                error = sqlite3.OperationalError("database or disk is full")
                error.sqlite_errorname = "SQLITE_FULL"
                raise error
            return super().execute(statement, *values)

    study, connect = small_study(tmp_path), sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **options: connect(*a, **options, factory=Cramped))
    with pytest.raises(database.NotOverwritten, match=r"recorded and in force.*disk is full"):
        study.erase("P000")
    assert "P000" not in ids_of(study)


def test_a_mistyped_id_erases_nobody(tmp_path):
    study = small_study(tmp_path)
    with pytest.raises(Refusal, match="no patient P400"):
        study.erase("P400")
    assert len(ids_of(study)) == 40


def test_erasing_the_only_patient_with_a_note_leaves_a_study_that_works(tmp_path):
    diary, visits, _ = small_files()
    study = Study(tmp_path / "s.db")
    study.import_diary(diary.assign(note=diary["note"].where(diary["patient_id"] == "P000")), visits)
    study.add('note has "slept"')
    study.erase("P000")
    assert Study(study.path).rule(1)["fp"] == 0 and study.erase("P001")["versions"] == [1]
