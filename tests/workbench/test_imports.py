"""No import spoils a study: mistakes wait to be confirmed, months add up, and patients stay who they are."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from diaries import Refusal
from sessions.review import Stale
from tests.studies import small_files, small_study, workbench
from workbench import Study
from workbench.study.import_check import Unconfirmed

FORMATS = Path(__file__).parents[1] / "formats"
DIARY, VISITS, PATIENTS = FILES = small_files()


def version_of(study):
    return study.core.view().data.version


def set_aside(study):
    version = version_of(study)
    return set(version.record.patient_ids[version.test])


def stored(study):
    return b"".join(file.read_bytes() for file in study.path.parent.glob(f"{study.path.name}*"))


def respelt(spell):
    return [table.assign(patient_id=table["patient_id"].map(spell)) for table in FILES]


def plain_table(rows=200):
    random = np.random.default_rng(1)
    table = pd.DataFrame({"size": random.normal(size=rows).round(4), "kind": random.choice(["a", "b"], rows)})
    return table.assign(outcome=(table["size"] > 0.5).astype(int))


@pytest.fixture
def study(tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    study.add('symptom_fever >= 50 and sex = "female"')
    return study


@pytest.mark.parametrize(
    ("files", "concern"),
    [
        ((VISITS.assign(cause="fever"), DIARY), "swapped"),
        ((PATIENTS.assign(date="2026-01-20"), VISITS), "1,200 diary days would become 40"),
        ((DIARY[DIARY["date"] > "2026-01-15"], VISITS, PATIENTS), "1,200 diary days would become 600"),
        ((DIARY, VISITS[:10], PATIENTS), "20 visits would become 10"),
        ((DIARY, VISITS), "rule 1 could no longer run"),
        ((DIARY, VISITS, PATIENTS.assign(sex="F")), "rule 1 would catch 0 visits"),
        ([t.assign(patient_id="X" + t["patient_id"]) for t in small_files(seed=1)], "40 of the study's 40 patients"),
    ],
    ids=range(7),
)
def test_what_looks_like_a_mistake_waits_to_be_confirmed(study, files, concern):
    before = study.log(), study.settings()
    with pytest.raises(Unconfirmed, match=concern):
        study.import_diary(*files, settings={"reading": {"decimal": "."}})
    assert (study.log(), study.settings()) == before
    assert study.import_diary(*files, confirm=True)["version"] == 2


def test_swapped_files_make_no_study_and_a_table_replaces_no_diary(study, tmp_path):
    with pytest.raises(Unconfirmed, match="swapped"):
        Study(tmp_path / "new.db").import_diary(VISITS.assign(cause="fever"), DIARY)
    assert not (tmp_path / "new.db").exists()
    with pytest.raises(Unconfirmed, match="replaced by a plain table"):
        study.import_table(plain_table(), "outcome")


def test_staged_data_is_stored_once(study):
    staged = study.importing.stage_diary(*small_files(patients=44))
    assert (staged.comparison["before"]["patients"], staged.comparison["after"]["patients"]) == (40, 44)
    assert len(study.versions()) == 1
    study.add("wellbeing < 55")
    study.importing.commit(staged)
    with pytest.raises(Stale):
        study.importing.commit(staged)
    assert len(study.versions()) == 2


def test_months_that_overlap_add_up_to_the_whole(tmp_path):
    diary = DIARY[(DIARY["patient_id"] != "P002") | (DIARY["date"] < "2026-01-10")]  # silent, yet comes in
    visits = pd.concat([VISITS, pd.DataFrame({"patient_id": ["P001"], "date": ["2026-01-12"]})])
    whole, monthly = Study(tmp_path / "whole.db"), Study(tmp_path / "monthly.db")
    settings = {"reading": {"combine": {"symptom_pain": "sum"}}}
    whole.import_diary(diary, visits, PATIENTS, settings)
    monthly.import_diary(diary[diary["date"] < "2026-01-15"], visits[-1:], PATIENTS, settings)
    sides = set_aside(monthly)
    later = diary[diary["date"] > "2026-01-10"]
    monthly.import_diary(later.assign(patient_id=later["patient_id"].str.replace("P", "p-")), visits, add=True)
    assert set_aside(monthly) == sides
    one, other = version_of(whole).cohort, version_of(monthly).cohort
    assert list(one.days.patient_ids) == list(other.days.patient_ids)
    assert (one.visits.keys == other.visits.keys).all() and len(version_of(monthly).record.visits) == len(visits)
    for measure in one.days.catalogue:
        pd.testing.assert_series_equal(*(pd.Series(c.days.values(measure.name)) for c in (one, other)))


def test_an_added_value_corrects_its_own_time_only(tmp_path):
    diary = DIARY.assign(date=DIARY["date"] + " 08:00")
    study = Study(tmp_path / "timed.db")
    study.import_diary(diary, VISITS, test_share=0)
    sent = pd.DataFrame({"patient_id": "P001", "date": ["2026-01-01 08:00", "2026-01-02 20:00"], "wellbeing": 100})
    study.import_diary(sent, add=True)
    days = version_of(study).cohort.days
    rows = [days.row("P001", day) for day in ("2026-01-01", "2026-01-02")]
    assert list(days.lowest("wellbeing")[rows]) == [100, DIARY["wellbeing"][31]]
    assert list(days.highest("wellbeing")[rows]) == [100, 100]


def test_going_back_brings_the_data_and_its_mapping(study):
    before, sides = study.rule(1)["tp"], set_aside(study)
    renamed = DIARY[:300].rename(columns={"date": "day"})
    study.import_diary(renamed, VISITS[:5], settings={"reading": {"diary": {"date": "day"}}}, confirm=True)
    assert study.restore_version(1)["days"] == 1200
    assert (study.rule(1)["tp"], set_aside(study), study.settings().reading.diary.date) == (before, sides, "date")
    assert [(each["restores"], each["current"]) for each in study.versions()][1:] == [(None, False), (1, True)]
    with pytest.raises(Refusal, match="already has"):
        study.restore_version(1)
    assert study.erase("P000")["versions"] == [1, 2, 3] and study.verify()


@pytest.mark.parametrize(
    "spell", [lambda id_: f"p-{int(id_[1:])}", lambda id_: f"K{(int(id_[1:]) * 7) % 41 + 500}"], ids=["respelt", "new"]
)
def test_under_new_ids_patients_keep_their_side_their_corrections_and_their_erasure(study, spell):
    erased, corrected = sorted(set(VISITS["patient_id"]) - set_aside(study))[:2]
    study.correct(corrected, "2026-01-20", "unrelated")
    study.erase(erased)
    sides, visits = set_aside(study), study.overview()["visits"]
    found = study.import_diary(*respelt(spell))
    assert set_aside(study) == set(map(spell, sides))
    assert spell(erased) not in version_of(study).ids and (found["patients"], found["visits"]) == (39, visits)
    assert study.erase(spell(corrected))["versions"] == [1, 2]
    assert not study.core.store.state().corrections and corrected not in str(study.log())


@pytest.mark.parametrize("numbered", [False, True])
def test_rows_without_ids_are_known_by_their_values(tmp_path, numbered):
    def sizes(patients):
        days = version_of(study).cohort.days
        return set(days.values("size")[patients[days.patient]])

    def imported(table):
        study.import_table(table.assign(line=range(len(table))) if numbered else table, "outcome")

    table, study = plain_table(), Study(tmp_path / "table.db")
    imported(table)
    study.erase("row-0000050")
    held = sizes(version_of(study).test)
    imported(table[1:])
    assert held - {table["size"][0]} <= sizes(version_of(study).test)
    assert sizes(np.ones(198, bool)) == set(table["size"][1:]) - {table["size"][49]}
    with pytest.raises(Unconfirmed, match="erased earlier"):
        study.import_table(table.drop(columns="kind"), "outcome")


def test_findings_survive_an_erasure_and_quote_only_development_patients(study):
    tested, (erased, shown) = min(set_aside(study)), sorted(set(DIARY["patient_id"]) - set_aside(study))[:2]
    study.erase(erased)
    diary = DIARY.astype({"wellbeing": object})
    for patient, cell in ((tested, "hidden-1"), (erased, "hidden-2"), (shown, "quoted")):
        diary.loc[(diary["patient_id"] == patient).idxmax(), "wellbeing"] = cell
    visits = pd.concat([VISITS, pd.DataFrame({"patient_id": ["Stranger"], "date": ["2026-01-20"]})])
    findings = " ".join(study.import_diary(diary, visits, PATIENTS)["findings"])
    assert "match no patient" in findings and "erased earlier" in findings and "quoted" in findings
    assert "hidden" not in findings and b"hidden-" not in stored(study) and erased.encode() not in stored(study)
    study.erase(shown)
    assert b"quoted" not in stored(study) and "match no patient" in " ".join(study.overview()["findings"])


def test_an_id_that_is_only_in_the_visits_file_can_be_erased(study):
    late = [table.replace("P000", "Stranger") for table in FILES]
    study.import_diary(DIARY, late[1], PATIENTS)
    assert study.erase("Stranger")["versions"] == [2] and b"Stranger" not in stored(study)
    study.import_diary(*late)
    assert b"Stranger" not in stored(study) and "Stranger" not in version_of(study).ids


def test_the_visits_of_erased_7_are_not_given_to_007(tmp_path):
    diary, visits, _ = respelt(lambda id_: {"P000": "7", "P001": "007"}.get(id_, id_))
    study = Study(tmp_path / "s.db")
    study.import_diary(diary, visits)
    study.erase("7")
    assert study.import_diary(diary[diary["patient_id"] != "7"], visits)["visits"] == 19
    month = pd.DataFrame({"patient_id": ["7"], "date": ["2026-02-01"], "wellbeing": [50]})
    assert study.import_diary(month, add=True)["days"] == 39 * 30


def test_a_study_of_schema_1_keeps_its_erasure_and_can_lose_its_strangers(tmp_path):
    study = Study(shutil.copy(FORMATS / "study-1-erased.sqlite", tmp_path))
    assert "Stranger" not in str(study.overview()) and "match no patient" in str(study.overview())
    assert study.erase("Stranger-9")["versions"] == [2] and b"Stranger" not in stored(study)
    assert study.erase("P000")["reasons"] == 1 and b"sepsis" not in stored(study)
    files = [t.assign(patient_id=t["patient_id"].str.replace("P", "P-")) for t in small_files(patients=16, days=22)]
    assert study.import_diary(*files)["patients"] == 14
    assert study.verify(FORMATS / "release-1-erased.json")


def test_the_command_shows_before_and_after_and_asks(study, tmp_path):
    DIARY[DIARY["date"] > "2026-01-15"].to_csv(month := tmp_path / "month.csv", index=False)
    VISITS.to_csv(visits := tmp_path / "visits.csv", index=False)
    VISITS.assign(crp=80).to_csv(labs := tmp_path / "labs.csv", index=False)
    command = ["import", study.path, "--diary", month, "--visits", visits]
    refused = workbench(*command)
    assert refused.returncode == 1 and "--confirm" in refused.stderr and "--add" in refused.stderr
    assert ["days", "1200", "600"] in [line.split() for line in refused.stdout.splitlines()]
    rehearsed = json.loads(workbench(*command, "--add", "--events", labs, "--dry-run", "--json").stdout)
    assert (rehearsed["after"]["days"], rehearsed["columns_new"], len(study.versions())) == (1200, ["crp"], 1)
    assert "Data version 2" in workbench(*command, "--confirm").stdout
    assert "1200 days" in workbench("versions", study.path, "--restore", 1).stdout
    assert "current, as version 1" in workbench("versions", study.path).stdout


def test_mistakes_in_an_added_month_wait_too(study):
    march = DIARY.assign(date=DIARY["date"].str.replace("-01-", "-03-"))
    with pytest.raises(Unconfirmed, match="swapped"):
        study.import_diary(VISITS.assign(cause="fever"), march[:300], add=True)
    with pytest.raises(Unconfirmed, match="40 new patients"):
        study.import_diary(march.assign(patient_id="X" + march["patient_id"]), add=True)
    assert study.import_diary(march, add=True)["days"] == 2400


def test_a_correction_follows_its_row_in_a_table_without_ids(tmp_path):
    def critical_sizes():
        cohort = study.core.view().data.everyone
        return set(cohort.days.values("size")[cohort.positive]) - set(table.query("outcome == 1")["size"])

    table, study = plain_table(), Study(tmp_path / "table.db")
    study.import_table(table, "outcome", test_share=0)
    first, second = table.query("outcome == 0").index[5:7]
    for row in (first, second):
        study.correct(f"row-{row + 1:07}", "1970-01-01", "critical", reason=f"looked at size {table['size'][row]}")
    study.import_table(table[first - 2 :], "outcome", test_share=0)
    assert critical_sizes() == set(table["size"][[first, second]])
    study.erase("row-0000003")
    assert critical_sizes() == {table["size"][second]}
    assert f"size {table['size'][first]}" not in str(study.log()) and f"size {table['size'][second]}" in str(
        study.log()
    )


def test_patients_whose_entries_are_alike_are_not_taken_for_each_other(tmp_path):
    diary, study = DIARY.assign(wellbeing=70, symptom_pain=None, note=None), Study(tmp_path / "alike.db")
    study.import_diary(diary, VISITS)
    with pytest.raises(Unconfirmed, match="40 of the study's 40"):
        study.import_diary(*(table.assign(patient_id="X" + table["patient_id"]) for table in (diary, VISITS)))


def test_a_small_drift_is_not_called_worse(tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 50")
    for false_alarms, flagged in ((60, False), (400, True)):
        quiet = DIARY.index[DIARY["date"] < "2026-01-15"][:false_alarms]
        study.import_diary(
            DIARY.assign(symptom_fever=DIARY["symptom_fever"].mask(DIARY.index.isin(quiet), 60)), VISITS, PATIENTS
        )
        assert bool(study.rule(1)["attention"]) == flagged
    study.accept(1)
    study.import_diary(DIARY.assign(symptom_fever=60), VISITS, PATIENTS)
    assert study.rule(1)["attention"]
    study.accept(1)
    assert not study.rule(1)["attention"]


def next_month(table):
    return table.assign(date=table["date"].str.replace("2026-01", "2026-03"))


def test_a_newer_month_of_the_same_size_does_not_replace_the_older_unasked(study):
    with pytest.raises(Unconfirmed, match="1,200 of 1,200 diary days would go"):
        study.import_diary(next_month(DIARY), next_month(VISITS), PATIENTS)
    assert study.import_diary(next_month(DIARY), next_month(VISITS), add=True)["days"] == 2400


@pytest.mark.parametrize(
    ("diary", "concern"),
    [
        (VISITS.assign(cause="fever"), "none of the diary's columns"),
        (DIARY[["patient_id", "date"]].assign(glucose=5), "none of the diary's columns"),
        (DIARY.rename(columns={"symptom_fever": "Fever"}), "rule 1 reads symptom_fever, which none of the 1,200"),
        (DIARY.assign(wellbeing=DIARY["wellbeing"] // 10), "rule 2 would fire on 100% of the new days"),
    ],
    ids=["visits", "unrelated", "renamed", "rescaled"],
)
def test_a_month_that_is_unlike_the_others_waits_to_be_confirmed(study, diary, concern):
    study.add("wellbeing < 52")
    with pytest.raises(Unconfirmed, match=concern):
        study.import_diary(next_month(diary), add=True)


def test_an_export_does_not_take_the_name_of_the_studys_journal(study):
    study.release()
    for ending in ("-wal", "-journal"):
        with pytest.raises(Refusal, match="never overwritten"):
            study.export(f"{study.path}{ending}")


def test_days_that_are_added_under_unknown_ids_wait_to_be_confirmed(study):
    others = small_files(seed=1)[0]
    with pytest.raises(Unconfirmed, match="40 new patients, and of no known one"):
        study.import_diary(others.assign(patient_id=others["patient_id"].str[1:]), add=True)


def month(number):
    """Made up. Fever and a low count are too rare for their absence from one month to show."""
    random, diary = np.random.default_rng(number), DIARY[["patient_id", "date"]]
    diary = diary.assign(
        date=pd.to_datetime(diary["date"]) + pd.Timedelta(days=30 * number),
        temp=random.normal(36.9, 0.4, len(diary)).round(1),
        symptom_pain=random.integers(1, 80, len(diary)) * (random.random(len(diary)) < 0.2),
        bleeding=random.choice(["none", "slight", "heavy"], len(diary), p=[0.9, 0.095, 0.005]),
        note=random.choice(["Slept well", "Short of breath"], len(diary), p=[0.9, 0.1]),
    )
    return diary, diary[["patient_id", "date"]][::7].assign(anc=random.lognormal(1, 0.7, 172).round(2))


@pytest.mark.parametrize(
    ("change", "concern"),
    [
        ({}, ""),
        ({"anc": lambda labs: labs["anc"] * 1000}, "rule 1 reads anc, whose new values lie around"),
        ({"anc": lambda labs: labs["anc"].mask(labs["date"] > "2026-02-20", lambda anc: 1000 * anc)}, "reads anc"),
        ({"temp": lambda diary: diary["temp"] * 1.8 + 32}, "rule 2 reads temp, whose new values lie around 98"),
        ({"symptom_pain": lambda diary: diary["symptom_pain"] // 10}, "rule 3 reads symptom_pain, whose new values"),
        ({"bleeding": lambda diary: diary["bleeding"].str[0]}, "rule 4 reads bleeding, whose new answers are 100%"),
        ({"note": "Bin heute kurzatmig"}, "rule 5 would fire on 0 of the 1,200 new days"),
    ],
    ids=["unchanged", "unit", "midway", "implausible", "scale", "wording", "language"],
)
def test_an_added_month_that_silences_a_rule_waits_to_be_confirmed(tmp_path, change, concern):
    study, (diary, labs) = Study(tmp_path / "study.db"), month(0)
    settings = {"knowledge": {"columns": {"temp": {"plausible": [30, 45]}}}}
    study.import_diary(diary, VISITS, settings=settings, test_share=0, events={"labs": labs})
    for rule in ("anc < 0.5", "temp >= 38", "symptom_pain >= 78", 'bleeding = "heavy"', 'note has "breath"'):
        study.add(rule)
    diary, labs = (table.assign(**{name: change[name] for name in change if name in table}) for table in month(1))
    with pytest.raises(Unconfirmed, match=concern) if concern else nullcontext():
        study.import_diary(diary, VISITS, events={"labs": labs}, add=True)
