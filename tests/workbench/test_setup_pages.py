"""The Data, Knowledge, Settings, Causes, History and Release pages."""

import json

import pandas as pd
import pytest

from sessions import Store
from tests import fhir
from tests.paging import click, every_part, labelled, opened, switch, text
from tests.studies import small_files, small_study
from workbench import Study
from workbench.app import access
from workbench.study.core import EVERY_ROLE

__all__ = ["opened"]


def test_a_study_without_data_offers_the_upload(opened, tmp_path):
    app = opened(Store(tmp_path / "empty.db", create=True))
    assert "no data yet" in text(app) and len(app.file_uploader) == 5


def test_an_uploaded_table_is_imported_and_a_rule_that_always_fires_is_marked(opened, tmp_path):
    app = opened(store := Store(tmp_path / "empty.db", create=True))
    pick(app, "What you have", "A plain table with an outcome")
    rows = "".join(f"{row % 7};{'yes' if row % 3 else 'no'}\n" for row in range(90))
    app.file_uploader[0].set_value(("table.csv", f"pain;admitted\n{rows}".encode(), "text/csv")).run()
    assert "The data is imported" in press_import(app)
    study = Study(store.path)
    study.learn()
    assert study.overview()["positive_days"] == 60
    assert "fires almost always" in text(opened(study))
    assert study.evaluate(ratios=[10])["learner"]["figures"]["lead_days"]["value"] is None


def enter(app, label, value, nth=0):
    [field for field in app.text_input if field.label == label][nth].set_value(value).run()


def pick(app, label, value):
    labelled(app.selectbox, label).set_value(value).run()


def test_a_release_is_refused_if_the_set_changed_under_the_page(opened, demo):
    app = opened(demo, "release")
    assert "There is no cooldown" in text(app) and "Contact the patient now" in text(app)
    click(app, "Sign off and release")
    demo.add("wellbeing < 10")
    assert "Check the set again" in click(app, "Sign off")
    click(app, "Sign off and release")
    click(app, "Sign off")
    assert [release["who"] for release in demo.releases()] == ["second"]
    assert len(app.get("download_button")) == 5
    assert "Release 1 holds exactly this" in switch(app, "The approved set")
    assert "Sign off and release" not in [each.label for each in app.button]


def test_release_says_what_differs_and_what_is_over_budget_before_sign_off(opened, demo):
    demo.release()
    demo.reject(1)
    demo.configure({"policy": {"silent_days": 2}, "budget": {"per_100_days": 0.1}})
    shown = text(app := opened(demo, "release"))
    assert (
        "Rule 1 is removed" in shown and "Silent days before an alert: 0 → 2" in shown and "Call the patient" in shown
    )
    assert click(app, "Sign off and release").count("Over budget") == 2


def test_unchanged_forms_change_nothing_and_do_not_say_saved(opened, demo):
    before = demo.log()
    for page in ("settings", "causes", "knowledge"):
        assert "Nothing has changed" in click(opened(demo, page), "Save")
    assert demo.log() == before


@pytest.mark.parametrize(
    ("page", "label", "typed", "message"),
    [
        ("settings", "Cost of a miss", "0", "Cost of a miss must be more than 0."),
        ("settings", "Approvals for a rule", "21", "Approvals for a rule needs a whole number from 1"),
        ("settings", "Time zone of the site", "Mars", "Time zone of the site: there is no time zone Mars"),
        ("knowledge", "Plausible range", "100 to 0", "Measure wellbeing: the lower end of a range comes first."),
        ("knowledge", "Normal range", "50", "Normal range of wellbeing: Give both ends"),
        ("causes", "Prior", "0", "Cause infection, prior must be more than 0."),
    ],
)
def test_a_bad_entry_is_refused_by_its_label_and_stays(opened, demo, page, label, typed, message):
    app, before = opened(demo, page), demo.log()
    enter(app, label, typed)
    assert message in click(app, "Save")
    assert demo.log() == before and labelled(app.text_input, label).value == typed


def test_every_fact_is_saved_with_the_edits_of_other_measures_and_tabs_and_undone(opened, demo):
    app, before = opened(demo, "knowledge"), demo.settings()
    pick(app, "Measure", "symptom_cough")
    typed = {"Unit": "points", "Normal range": "0-9,5", "Plausible range": "0 to 100", "Codes for no value": "999, UNK"}
    for label, entry in (typed | {"Bands": "normal 0, raised 37,5", "Code": "urn:x|1"}).items():
        enter(app, label, entry)
    for label, option in {"Role": "other", "Worse when": "both", "Several readings on a day": "mean"}.items():
        pick(app, label, option)
    pick(app, "Measure", "sex")
    enter(app, "Answers in order", "female, male")
    switch(app, "Groups and formulas")
    enter(app, "Formula name", "decades", -1)
    assert "The formula decades is empty" in click(app, "Save")
    enter(app, "Formula", "age / 10", -2)
    assert "Saved: 11 changes" in click(app, "Save")
    knowledge = demo.settings().knowledge
    assert knowledge.columns["symptom_cough"].model_dump(exclude_defaults=True) == {
        "unit": "points",
        "code": "urn:x|1",
        "role": "other",
        "worse": "both",
        "normal": (0, 9.5),
        "plausible": (0, 100),
        "missing": [999, "UNK"],
        "bands": {"normal": 0, "raised": 37.5},
        "combine": "mean",
    }
    assert (knowledge.columns["sex"].levels, knowledge.formulas["decades"]) == (["female", "male"], "age / 10")
    click(app, "Undo")
    assert demo.settings() == before


def test_a_colleagues_change_is_shown_and_kept(opened, demo):
    app = opened(demo, "settings")
    enter(app, "Cost of a miss", "42,5")
    pick(app, "Kind of learned rule", "score")
    pick(app, "Action for an unreadable entry", "visit")
    demo.configure({"costs": {"false_alarm": 2}})
    assert "first changed this meanwhile. Cost of a false alarm: 1 → 2" in click(app, "Save")
    click(app, "Save")
    assert demo.settings().costs.model_dump() == {"miss": 42.5, "false_alarm": 2}
    assert (demo.settings().learning.form, demo.settings().policy.unreadable_action) == ("score", "visit")


def test_edits_of_two_causes_are_saved_together_and_approval_waits_for_them(opened, demo):
    app = opened(demo, "causes")
    enter(app, "Prior", "0,5")
    assert "not saved" in click(app, "Approve for releases") and not demo.diagnosing.approval().by
    enter(app, "New cause", "Infection")
    assert "already a cause" in click(app, "Add the cause")
    enter(app, "New cause", "anaemia")
    click(app, "Add the cause")
    enter(app, "Prior", "0.2")
    click(app, "Save")
    priors = {cause.name: cause.prior for cause in demo.settings().causes.causes}
    assert (priors["infection"], priors["anaemia"]) == (0.5, 0.2)
    assert "Approved by second" in click(app, "Approve for releases")
    switch(app, "A patient's day")
    case = demo.caught("symptom_fever > 0")[0]
    pick(app, "Patient", case["patient"])
    pick(app, "Day", case["date"])
    assert "Favours the first" in text(app)


def test_history_stays_on_the_rule_through_two_reverts(opened, demo):
    original = demo.rule(2)["rule"]
    demo.edit(2, "symptom_fever >= 70")
    demo.edit(2, "symptom_fever >= 60")
    app = opened(demo, "history")
    pick(app, "Rule", 2)
    assert "<del>70</del> <ins>60</ins>" in text(app) and "Approved" in text(app)
    for version, expected in ((2, "symptom_fever >= 70"), (1, original)):
        pick(app, "Go back to", version)
        click(app, "Revert to this version")
        click(app, "Revert")
        assert demo.rule(2)["rule"] == expected
    click(app, "Undo")
    assert (demo.rule(2)["rule"], demo.rule(1)["version"]) == ("symptom_fever >= 70", 1)


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("view", set()),
        ("review", {"knowledge", "causes", "history"}),
        ("release", {"knowledge", "causes", "history", "settings", "release", "data"}),
    ],
)
def test_each_role_can_press_only_what_it_may(opened, demo, monkeypatch, role, allowed):
    roles = frozenset(EVERY_ROLE[: EVERY_ROLE.index(role) + 1])
    monkeypatch.setattr(access, "visitor", lambda: access.Visitor(identity="who@example.org", roles=roles))
    buttons = {"history": "Revert to this version", "release": "Sign off and release", "data": "Erase"}
    pressable = set()
    for page in ("knowledge", "causes", "history", "settings", "release", "data"):
        app = opened(demo, page)
        if page == "data":
            switch(app, "Erase a patient")
        if not labelled(app.button, buttons.get(page, "Save")).disabled:
            pressable.add(page)
    assert pressable == allowed


def press_import(app):
    """It runs beside the page, and a busy machine may take longer than the click waits."""
    click(app, "Import")
    for job in list(app.session_state["desk"].awaited):
        assert job.finished.wait(120)
        app.run()
    return text(app)


def give(app, label, name, table):
    labelled(app.file_uploader, label).set_value((name, table.to_csv(index=False).encode(), "text/csv")).run()


def test_a_refusal_names_the_field_that_remedies_it_and_the_failed_mapping_is_not_kept(opened, tmp_path):
    study, (diary, visits, _) = small_study(tmp_path), small_files(days=12)
    app, before = opened(study, "data"), study.log()
    switch(app, "New data")
    unclear = "01/" + diary["date"].str[-2:] + "/2026"
    give(app, "Diary", "diary.csv", diary.assign(date=unclear).rename(columns={"patient_id": "Subject"}))
    assert "Upload a file under “Unplanned visits”" in press_import(app)
    give(app, "Unplanned visits", "visits.csv", visits.assign(date="2026-01-10"))
    shown = press_import(app)
    assert "Set “Dates such as 03/04/2026”" in shown and "study.toml" not in shown and "--" not in shown
    assert study.log() == before
    pick(app, "Dates such as 03/04/2026", "month-first")
    assert "1,200 diary days would become 480" in press_import(app)
    click(app, "Import all the same")
    assert (study.overview()["last_day"], study.settings().reading.diary.patient) == ("2026-01-12", "Subject")


def test_a_saved_new_name_is_shown_and_can_be_dropped(opened, tmp_path):
    study, (diary, visits, people) = (
        small_study(tmp_path, {"reading": {"diary": {"rename": {"note": "remark"}}}}),
        small_files(),
    )
    app = opened(study, "data")
    assert "note remark" in switch(app, "Versions")
    switch(app, "New data")
    for label, table in (("Diary", diary), ("Unplanned visits", visits), ("Patients", people)):
        give(app, label, f"{label}.csv", table)
    labelled(app.multiselect, "New names").set_value([]).run()
    labelled(app.multiselect, "Only these columns").set_value(["note", "symptom_fever", "symptom_pain"]).run()
    shown = press_import(app)
    assert "New columns: note" in shown and "Columns that go: wellbeing, remark." in shown


def test_knowledge_that_names_a_lost_column_is_shown_and_can_be_emptied(opened, tmp_path):
    knowledge = {"formulas": {"age": "calendar_year - birth_year"}, "columns": {"birth_year": {"label": "born"}}}
    study, (diary, visits, people) = small_study(tmp_path, {"knowledge": knowledge}), small_files()
    study.import_diary(diary, visits, people.drop(columns="birth_year"), test_share=0, confirm=True)
    app = opened(study, "knowledge")
    assert "The formula age: There is no column birth_year" in text(app)
    pick(app, "Measure", "birth_year")
    click(app, "Empty its fields")
    assert "Saved: 1 change" in click(app, "Save")
    assert study.settings().knowledge.columns == {}


def test_a_plain_table_is_not_told_of_visits_diaries_or_days(opened, tmp_path):
    study = Study(tmp_path / "table.db", reviewer="first")
    study.import_table(pd.DataFrame({"glucose": range(200), "outcome": [0] * 150 + [1] * 50}), "outcome")
    study.add("glucose > 140", action="call")
    study.release()
    for page in ("data", "knowledge", "settings", "history", "release"):
        shown = every_part(opened(study, page)).lower()
        assert not [word for word in ("visits", "diary", "1970", " a day", "cooldown") if word in shown]


def test_fhir_alone_makes_a_study(opened, tmp_path):
    resources = [fhir.nausea_form(), fhir.encounter(who="P0")]
    for who in (f"P{number}" for number in range(8)):
        resources += [fhir.patient(who), fhir.response({"tired": 3}, who), fhir.observation(102.6, "[degF]", who=who)]
    lines = "\n".join(map(json.dumps, resources)).encode()
    app = opened(store := Store(tmp_path / "empty.db", create=True))
    labelled(app.file_uploader, "FHIR (JSON or NDJSON)").set_value([("export.ndjson", lines, "text/plain")]).run()
    assert "Observation" in press_import(app)
    assert "loinc.org|8310-5" in click(app, "Import now")
    overview = Study(store.path).overview()
    assert (overview["patients"], overview["visits"]) == (8, 1)


def test_findings_and_links_are_added_and_removed_in_rows_of_fields(opened, demo):
    app, before = opened(demo, "causes"), demo.settings().causes.causes[0]
    for label, entry in {"Symptom": "ache", "Frequency": "0,4", "Condition": "symptom_pain > 0"}.items():
        place = -1 if label == "Symptom" else -2  # a new empty row has come
        [field for field in app.text_input if field.label == label][place].set_value(entry).run()
    assert "(ache) has nothing under “Specificity”" in click(app, "Save")
    [field for field in app.text_input if field.label == "Specificity"][-2].set_value("2").run()
    [box for box in app.checkbox if box.label == "Remove"][-1].check().run()
    click(app, "Save")
    after = demo.settings().causes.causes[0]
    assert (after.symptoms[:-1], after.symptoms[-1].frequency) == (before.symptoms, 0.4)
    assert after.susceptibilities == before.susceptibilities[:-1]

    app = opened(demo, "knowledge")
    switch(app, "What to learn from")
    pick(app, "Cause", "age")
    assert "has nothing under “Effect”" in click(app, "Save")
    pick(app, "Effect", "outcome")
    click(app, "Save")
    assert demo.settings().knowledge.graph == [("age", "outcome")]


def test_the_question_before_an_erasure_names_the_patient_who_would_go(opened, tmp_path):
    app = opened(small_study(tmp_path), "data")
    switch(app, "Erase a patient")
    labelled(app.text_input, "Patient id").set_value("nobody").run()
    shown = click(app, "Erase")
    assert "There is no patient nobody" in shown and "cannot be undone" not in shown
    labelled(app.text_input, "Patient id").set_value("p-7").run()
    assert "Patient P007 is removed" in click(app, "Erase")
