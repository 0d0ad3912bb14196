import contextlib
import io
import json
import subprocess
import sys

import jsonschema
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries import Refusal
from diaries.reading.files import Upload
from diaries.simulation.cohort import simulate
from rules import RuleSet
from rules.alerting.release import Release, content_hash, read_release
from rules.alerting.ruleset import InputWarning
from rules.alerting.selftest import run_vectors
from tests.studies import small_files, small_study, with_status, workbench
from workbench import Study
from workbench.output import as_csv

POLICY = {"cooldown_days": 2, "escalate_to": "visit", "silent_days": 4}


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    knowledge = {"formulas": {"age": "calendar_year - birth_year"}, "columns": {"wellbeing": {"plausible": [0, 100]}}}
    study = small_study(tmp_path_factory.mktemp("released"), {"policy": POLICY, "knowledge": knowledge}, 0.25)
    study.add("symptom_fever >= 50 and age > 18", reason="as seen in P000")
    study.add("change(wellbeing, 3) <= -30", "call")
    study.add('note has "slept well" and symptom_pain > 50', "home-care")
    study.add("wellbeing > 90", "no-risk")
    study.reject(study.add("wellbeing < 55")["id"])
    study.learn()
    study.release(reviewer="signer", reason="private words")
    study.export(study.path.with_name("release.json"))
    return study


@pytest.fixture
def ruleset(released):
    return RuleSet.load(released.path.with_name("release.json"))


def csv(text):
    return Upload("today.csv", text.encode())


PEOPLE = [{"patient_id": "A", "birth_year": 1950}]
HEADER = "patient_id,date,symptom_fever,wellbeing,note,symptom_pain"


def test_a_release_holds_only_approved_alert_rules_and_nothing_about_patients(released):
    text = released.export()
    document = json.loads(text)
    jsonschema.validate(document, Release.model_json_schema())
    assert [(rule["id"], rule["approved_by"]) for rule in document["rules"]] == [(id_, ["first"]) for id_ in (1, 2, 3)]
    assert (document["released_by"], document["history_days"]) == ("signer", 6)
    assert document["log_head"] == released.log()[document["log_position"] - 1]["hash"]
    for format_ in ("json", "sql", "html"):
        assert not any(private in released.export(format=format_) for private in ("P0", "private words"))


def test_the_export_raises_the_alerts_that_the_study_showed(released, ruleset):
    diary, _, patients = small_files()
    for cooldown in (True, False):
        shown, alerts = released.alerts(cooldown), ruleset.score(diary, patients, cooldown).alerts
        pd.testing.assert_frame_equal(
            alerts[alerts["patient_id"].isin(shown["patient_id"])].reset_index(drop=True), shown
        )
    assert alerts["rules"].str.contains("escalation").any()


def test_an_alert_says_which_rule_on_which_values_for_whom(ruleset):
    with pytest.warns(InputWarning) as warned:
        alerts = ruleset.alerts(csv(f"{HEADER},fevr\nA,2026-03-01,55,,,,1\n"), PEOPLE)
    assert alerts.to_numpy().tolist() == [
        ["A", "2026-03-01", "visit", "1", "oncologist", "Arrange a visit within a day.", "symptom_fever = 55; age = 76"]
    ]
    assert all(
        word in " ".join(str(each.message) for each in warned) for word in ("fevr", "Silent", "covers 1 of the 4 days")
    )


def test_items_left_out_of_long_or_json_input_are_unreported(ruleset):
    long = csv("patient_id,date,item,value\nA,2026-03-01,symptom_fever,55\n")
    records = [{"patient_id": "A", "date": "2026-03-01", "symptom_fever": 55}]
    assert [ruleset.score(diary, PEOPLE).alerts["action"].tolist() for diary in (long, records)] == [["visit"]] * 2


@pytest.mark.parametrize(
    ("diary", "patients", "message"),
    [
        (
            "patient_id,date,symptom_fevr,wellbeing,note,symptom_pain\nA,2026-03-01,55,,,\n",
            PEOPLE,
            "no column symptom_fever",
        ),
        (f"{HEADER}\nA,2026-03-01,55,,,\n", None, "birth_year"),
    ],
    ids=range(2),
)
def test_a_rule_never_goes_quietly_dead(ruleset, diary, patients, message):
    with pytest.raises(Refusal, match=message):
        ruleset.score(csv(diary), patients)


@pytest.mark.parametrize("row", ["A,2026-03-01,high,,,", "A,yesterday,55,,,"])
def test_what_cannot_be_read_asks_a_person(ruleset, row):
    alerts = ruleset.score(csv(f"{HEADER}\n{row}\n"), PEOPLE).alerts
    assert alerts[["patient_id", "action", "rules"]].to_numpy().tolist() == [["A", "call", "unreadable"]]


def test_silence_is_found_as_of_a_day(ruleset):
    diary = csv(f"{HEADER}\nA,2026-03-01,,80,,\nB,2026-03-02,,80,,\nA,2026-03-09,55,,,\n")
    alerts = ruleset.score(
        diary, [*PEOPLE, {"patient_id": "B"}, {"patient_id": "C", "followup_end": "2026-01-31"}], as_of="2026-03-05"
    ).alerts
    assert alerts[["patient_id", "date", "action", "rules"]].to_numpy().tolist() == [
        ["A", "2026-03-05", "call", "silence"]
    ]


def test_the_vectors_pass_and_catch_a_wrong_implementation(ruleset):
    release = ruleset.release
    assert run_vectors(ruleset).failed == []
    names = " ".join(vector.name for vector in release.test_vectors)
    assert all(word in names for word in ("threshold", "unreported", "gap", "cooldown", "escalation", "silent"))
    for right, wrong in (
        (">= 50", "> 50"),
        ("<= -30", "< -30"),
        ("> 50", ">= 50"),
        ("slept well", "slept"),
        ("> 18", ">= 18"),
    ):
        rules = [rule.model_copy(update={"rule": rule.rule.replace(right, wrong)}) for rule in release.rules]
        assert run_vectors(RuleSet(release.model_copy(update={"rules": rules}))).failed, wrong


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-50], "not valid JSON"),
        (lambda text: text.replace(">= 50", ">= 90"), "content hash"),
        (lambda text: text.replace('"format_version": 2', '"format_version": 3'), "format version 3"),
        (lambda text: "[" * 100_000, "not valid JSON"),
        (lambda text: "{}", "not a rule set"),
    ],
)
def test_a_damaged_rule_set_is_refused(released, change, message):
    with pytest.raises(Refusal, match=message):
        read_release(change(released.export()), "release.json")


@settings(max_examples=300)
@given(st.data())
def test_any_change_to_a_rule_set_gives_a_rule_set_or_a_refusal(released, data):
    document = json.loads(released.export()) | {"test_vectors": []}
    holder, key = (
        document,
        data.draw(st.sampled_from(["rules", "columns", "actions", "policy", "reading", *document])),
    )
    while isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 4)):
        holder = holder[key]
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
    holder[key] = data.draw(
        st.sampled_from([None, -1, 1e300, "", "age", "text", "date", "x > 1", [], {}, [5, 1], True])
    )
    with contextlib.suppress(Refusal):
        loaded = RuleSet(read_release(json.dumps(document | {"content_hash": content_hash(document)}), "x"))
        assert "action" in loaded.score([{"patient_id": "A", "date": "2026-01-01", "symptom_fever": 60}], PEOPLE).alerts


def test_scoring_imports_neither_the_app_nor_the_learner(released):
    code = "import sys; from rules import RuleSet; RuleSet.load('release.json').failed_vectors(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], cwd=released.path.parent, capture_output=True, text=True, check=True
    )
    assert not {"streamlit", "sklearn", "rules.learning", "sessions"} & set(loaded.stdout.split())


def test_releases_can_be_compared_and_an_older_one_restored(tmp_path):
    study = small_study(tmp_path)
    with pytest.raises(Refusal, match="No rule is approved"):
        study.release()
    study.add("symptom_fever >= 50")
    study.release()
    first = study.export()
    study.edit(1, 'symptom_fever >= 50 and sex = "male"')
    study.add("symptom_pain > 95", "call")
    study.configure({"policy": {"cooldown_days": 1}})
    study.release()
    found = study.compare_releases(1, 2)
    assert ([rule["id"] for rule in found["added"]], len(found["changed"]), found["settings_changed"]) == (
        [2],
        1,
        ["policy"],
    )
    assert found["gained"] and all(alert["positive_day"] for alert in found["lost"])
    assert study.restore(1).release.release == 3
    assert not any(study.compare_releases(1, 3).values())
    assert study.export(release=1) == first


def test_an_approved_knowledge_base_names_causes_but_decides_no_alert(demo):
    for rule in with_status(demo, "proposed"):
        demo.accept(rule["id"])
    files = simulate(30, seed=5)
    without = demo.release().score(files.diary, files.patients).alerts
    demo.approve_causes()
    ruleset = demo.release()
    named = ruleset.score(files.diary.drop(columns="symptom_confusion")).alerts
    pd.testing.assert_frame_equal(named.drop(columns="cause"), without)
    assert "infection" in set(named["cause"])
    demo.load_causes(Upload("x.xml", demo.causes_xml().replace("0.35", "0.3").encode()))
    assert demo.release().release.causes is None


def test_a_release_of_a_table_scores_rows(tmp_path):
    table = pd.DataFrame({"glucose": range(100), "outcome": [0] * 80 + [1] * 20})
    study = Study(tmp_path / "table.db")
    study.import_table(table, "outcome")
    with pytest.raises(Refusal, match="needs dates"):
        study.add("falling(glucose, 3)")
    study.add("glucose >= 80")
    ruleset = study.release()
    assert len(ruleset.score(table).alerts) == 20 and ruleset.failed_vectors() == []


def test_users_text_stays_text_in_html_and_csv(tmp_path):
    study = small_study(tmp_path)
    study.add('note has "<script>x</script>"', reviewer="<b>=cmd", reason='=HYPERLINK("x")')
    study.release()
    assert "<script>" not in (page := study.export(format="html")) and "&lt;b&gt;=cmd" in page
    assert pd.read_csv(io.StringIO(study.log_csv()))["reason"][2] == '\'=HYPERLINK("x")'
    assert as_csv(pd.DataFrame({"a": ["@x", " +1", "ok"], "b": [-1, 2, 3]})) == "a,b\n'@x,-1\n' +1,2\nok,3\n"


def test_no_export_overwrites_a_study(released, demo):
    for target in (released.path, demo.path):
        with pytest.raises(Refusal, match="never overwritten"):
            released.export(target)
    assert released.verify() and demo.verify()


def test_releasing_again_with_nothing_changed_keeps_the_one_release(tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    study.add("symptom_fever >= 50")
    first = study.release().release
    study.reject(study.add("wellbeing < 55")["id"])
    log = study.log()
    ran = workbench("release", study.path, "--reviewer", "second")
    assert ran.returncode == 0 and "Nothing has changed since release 1" in ran.stdout
    assert first.content_hash in ran.stdout
    assert study.release().release.content_hash == first.content_hash
    assert study.log() == log
    study.configure({"policy": {"cooldown_days": 2}})
    assert "Nothing has changed" not in workbench("release", study.path).stdout
    assert [each["release"] for each in study.releases()] == [1, 2]
    assert study.restore(1).release.release == 3


def test_signing_off_names_the_measures_that_fhir_could_not_be_checked_against(tmp_path):
    diary, visits, patients = small_files()
    study = Study(tmp_path / "study.db")
    study.import_diary(diary.assign(anc=diary["wellbeing"] / 20, crp=diary["wellbeing"] * 2), visits, patients)
    study.add("anc < 3 and symptom_fever >= 50 and birth_year < 1970")
    assert "No unit is set for anc. If the service reads FHIR" in workbench("release", study.path).stdout
    study.configure({"knowledge": {"columns": {"anc": {"unit": "10*9/L"}}}})
    assert study.releasing.to_sign().cautions == []


def test_the_ranking_says_why_never_alerting_costs_more_for_the_whole_set(tmp_path):
    diary, visits, _ = small_files()
    study = Study(tmp_path / "study.db")
    study.import_diary(diary[(diary["patient_id"] != "P000") | (diary["date"] < "2026-01-10")], visits, test_share=0)
    assert (study.add("symptom_fever >= 50")["id"], study.rule(1)["baseline"]) == (1, 760)
    said = " ".join(workbench("rules", study.path).stdout.split())
    assert "leaves out 1 visit with no entry" in said and "never alerting then costs 800" in said
