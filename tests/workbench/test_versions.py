"""New data in the same study, erasure, and files of earlier releases."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from diaries import Refusal
from rules import RuleSet
from tests.studies import small_files, small_study
from workbench import Study

FORMATS = Path(__file__).parents[1] / "formats"


def set_aside(study):
    version = study.core.view().data.version
    return set(version.cohort.days.patient_ids[version.test])


def test_decisions_and_test_patients_stay_when_data_changes(tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    study.add("symptom_fever >= 50")
    first = set_aside(study)
    study.import_diary(*small_files(patients=8), test_share=0.9, confirm=True)
    assert study.import_diary(*small_files(patients=80))["version"] == 3
    assert {patient for patient in set_aside(study) if patient < "P040"} == first
    assert len(set_aside(study)) == 20
    assert (study.rule(1)["status"], study.rule(1)["tp"]) == ("accepted", 120)


def test_rules_that_got_worse_or_lost_a_column_come_first_and_block_a_release(tmp_path):
    study = small_study(tmp_path)
    for rule in ("symptom_fever >= 50", "wellbeing < 50", "symptom_pain > 98"):
        study.add(rule)
    diary, visits, _ = small_files()
    study.import_diary(diary.drop(columns="symptom_pain").assign(wellbeing=10), visits, confirm=True)
    lost, worse, fine = study.rules()
    assert "no column symptom_pain" in lost["attention"] and "worse" in worse["attention"] and fine["id"] == 1
    with pytest.raises(Refusal, match="rule 3 cannot run"):
        study.release()
    study.reject(3)
    study.accept(2)
    assert study.rules()[0]["id"] == 1


def test_a_refused_import_makes_no_file_and_changes_no_study(tmp_path):
    diary, visits, _ = small_files()
    study, fresh = small_study(tmp_path), Study(tmp_path / "fresh.db")
    before = study.log()
    for each in (study, fresh):
        with pytest.raises(Refusal, match="no column date"):
            each.import_diary(diary.drop(columns="date"), visits)
        with pytest.raises(Refusal, match="no such column"):
            each.import_diary(diary, visits, settings={"horizon": 5, "knowledge": {"features": ["nothing"]}})
    assert study.log() == before and not fresh.path.exists()


def test_a_past_round_repeats_exactly_after_everything_has_changed(demo):
    demo.reject(4)
    second = demo.learn(fn_cost=7, seed=3)
    demo.configure({"horizon": 1, "knowledge": {"features": ["wellbeing"]}})
    demo.import_diary(*small_files(), confirm=True)
    assert demo.repeat(1)["same"]
    assert demo.repeat(2)["rules"] == [proposal["text"] for proposal in second["proposals"]]


def test_an_erased_patient_leaves_every_version_and_stays_out(tmp_path):
    diary, visits, patients = (table.replace("P000", "Secret-Id") for table in small_files())
    diary.loc[0, "note"] = "a note of their own"
    study = Study(tmp_path / "erased.db")
    for _ in range(2):
        study.import_diary(diary, visits, patients, test_share=0)
        diary = diary.assign(wellbeing=np.flip(diary["wellbeing"].to_numpy()))
    study.learn()
    study.correct("Secret-Id", "2026-01-20", "unrelated", reason="broke a leg")
    other_reader = Study(study.path)
    assert "Secret-Id" in str(other_reader.log())
    assert study.erase("Secret-Id", reason="Secret-Id withdrew")["versions"] == [1, 2]
    everything = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert b"Secret-Id" not in everything and b"broke a leg" not in everything
    for data in study.core.store.state().data:
        days = study.core.store.version(data.digest).cohort.days
        assert len(days) == 39 * 30 and list(days.values("note").categories) == ["Slept well"]
        assert "Secret-Id" not in days.patient_ids
    assert "Secret-Id" not in str(other_reader.log())
    assert study.verify() and study.rounds()[0]["patient_erased"]
    assert study.import_diary(diary, visits, patients)["patients"] == 39


def test_a_study_and_a_release_of_format_1_open_whole(tmp_path):
    study = Study(shutil.copy(FORMATS / "study-1.sqlite", tmp_path))
    assert study.verify(FORMATS / "release-1.json")["releases"] == 1
    assert [(rule["id"], rule["status"], rule["tp"]) for rule in study.rules()] == [
        (1, "accepted", 16),
        (2, "rejected", 0),
    ]
    assert RuleSet.load(FORMATS / "release-1.json").failed_vectors() == []


@pytest.mark.parametrize(("name", "exported"), [("1", "1"), ("1-erased", "1-erased"), ("2", "study-2")])
def test_a_kept_study_is_migrated_whole_and_exports_the_same_release(tmp_path, name, exported):
    path, release = shutil.copy(FORMATS / f"study-{name}.sqlite", tmp_path), FORMATS / f"release-{exported}.json"

    def contents():
        with closing(sqlite3.connect(path)) as connection:
            tables = [
                connection.execute(f"SELECT * FROM {t}").fetchall() for t in ("log", "personal", "releases", "data")
            ]
            return tables, connection.execute("PRAGMA user_version").fetchone()[0]

    before, schema = contents()
    signed = RuleSet.load(release).release.rules[0]
    study = Study(path)
    assert study.verify(release)["entries"] == len(study.log()) == len(before[0])
    assert (schema, contents()) == (int(name[0]), (before, 2))
    assert [rule["tp"] for rule in study.rules() if rule["rule"] == signed.rule] == [signed.figures["tp"]]
    assert study.export() == release.read_text(encoding="utf-8")
    study.add("wellbeing < 57", reason="After the migration")
    assert study.release().release.release == 2 and Study(path).verify(release)


def newer(path):
    with closing(sqlite3.connect(small_study(path.parent).path.rename(path))) as connection, connection:
        connection.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('study', 'm999_future')")


def foreign(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE log (x)")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer, "newer version"),
        (foreign, "not a study"),
        (lambda path: path.write_text("id,date\n" * 200), "not a study"),
    ],
)
def test_what_cannot_be_opened_is_refused_untouched(tmp_path, make, message):
    make(path := tmp_path / "other.db")
    before = path.read_bytes()
    for use in (Study(path).rules, lambda: Study(path).import_diary(*small_files())):
        with pytest.raises(Refusal, match=message):
            use()
    assert path.read_bytes() == before
