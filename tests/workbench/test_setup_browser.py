"""The set-up pages in real Chromium, with double clicks, and with taps straight after typing."""

import pandas as pd
from playwright.sync_api import expect

from tests.browsing import browser, choose, click, double_click, reviewing, sees, settled, tap, type_over
from tests.studies import small_files, small_study
from workbench import Study

__all__ = ["browser"]


def upload(page, label, path):
    settled(page)
    page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input").set_input_files(path)
    sees(page, f"from {path.name}")


def test_settings_take_what_was_typed_and_ask_before_unapproving(browser, demo):
    with reviewing(browser, demo, at="settings") as page:
        type_over(page, "Cost of a miss", "42,5")
        tap(page, "Save", "Saved: 1 change")
        assert demo.settings().costs.miss == 42.5

        type_over(page, "Action", "Emergency", nth=6)
        tap(page, "Save", "The action Emergency needs an urgency")
        type_over(page, "Urgency", "70", nth=6)
        tap(page, "Save", "There is already an action emergency")
        click(page, "Discard changes")

        type_over(page, "Approvals for a rule", "2")
        tap(page, "Save", "Mandatory rule 1 goes from approved to waiting")
        assert demo.settings().approvals == 1
        double_click(page, "Save the change")
        sees(page, "No longer approved: rules 1, 2, 3")
        click(page, "Undo", "It is undone")
    assert [entry["words"] for entry in demo.log("for a rule:")] == [
        "Approvals for a rule: 1 → 2",
        "Approvals for a rule: 2 → 1",
    ]


def test_knowledge_keeps_another_tabs_edit_and_asks_before_a_formula_changes_a_rule(browser, demo):
    rule = demo.add("age >= 40 and symptom_fever > 0")["id"]
    with reviewing(browser, demo, at="knowledge") as page:
        type_over(page, "Bands", "low 0, fair 37,5")
        tap(page, "Groups and formulas", "A formula is a new measure")
        type_over(page, "Formula", "birth_year - calendar_year")
        tap(page, "Save", "It catches 0 visits instead of")
        click(page, "Save the change", f"No longer approved: rule {rule}")
        assert demo.settings().knowledge.columns["wellbeing"].bands == {"low": 0, "fair": 37.5}
        click(page, "Undo", "It is undone")
        type_over(page, "Formula name", "years")
        tap(page, "Save", f"Rule {rule} stays approved")
        click(page, "Save the change", "Saved: ")
    assert demo.rule(rule)["rule"].startswith("years >= 40") and not demo.releasing.to_sign().obstacles


def test_causes_refuse_an_incomplete_row_and_an_approval_of_what_is_not_saved(browser, demo):
    before = demo.log()
    with reviewing(browser, demo, at="causes") as page:
        type_over(page, "Prior", "0,5")
        tap(page, "Approve for releases", "changes that are not saved")
        type_over(page, "Symptom", " ")
        tap(page, "Save", "Cause infection. Row 1")
    assert demo.log() == before


def test_a_double_click_makes_one_release_and_restoring_releases_nothing(browser, demo):
    with reviewing(browser, demo, at="release") as page:
        double_click(page, "Sign off and release")
        double_click(page, "Sign off")
        sees(page, "Release 1 is made")
        assert len(demo.releases()) == 1
        demo.reject(1)
        demo.configure({"policy": {"cooldown_days": 3}})
        click(page, "Restore this release", "Mandatory rule 1 goes from rejected to approved")
        double_click(page, "Restore")
        sees(page, "Cooldown in days: 0 → 3")
        assert (demo.rule(1)["status"], len(demo.releases())) == ("accepted", 1)
        click(page, "Undo", "Rule 1 is removed")


def test_history_reverts_the_rule_on_screen_twice(browser, demo):
    original = demo.rule(2)["rule"]
    demo.edit(2, "symptom_pain >= 95")
    demo.edit(2, "symptom_pain >= 90")
    with reviewing(browser, demo, at="history") as page:
        choose(page, "Rule", "Rule 2 (approved): Pain is 90 or more.")
        for version in (2, 1):
            choose(page, "Go back to", f"Version {version}")
            click(page, "Revert to this version")
            double_click(page, "Revert")
            sees(page, f"Rule 2 is back at what version {version} said")
    assert [entry["rule"] for entry in demo.log("reverted")] == [2, 2] and demo.rule(2)["rule"] == original


def test_one_workbook_becomes_a_study_with_a_side_table_stays_and_confirmed_ranges(browser, tmp_path):
    diary, visits, people = small_files()
    labs = diary[["patient_id", "date"]].iloc[::5].assign(item="spo2", value=97)
    sheets = {"Notes": pd.DataFrame({"About": ["Made up"]}), "Entries": diary, "Patients": people, "Oximetry": labs}
    with pd.ExcelWriter(workbook := tmp_path / "clinic.xlsx") as writer:
        for name, table in (sheets | {"Visits": visits.assign(left="2026-01-23")}).items():
            table.to_excel(writer, sheet_name=name, index=False)
    with reviewing(browser, study := Study(tmp_path / "new.db"), "--new") as page:
        upload(page, "Diary", workbook)
        choose(page, "Sheet", "Entries")
        sees(page, "Side table, from clinic.xlsx")
        choose(page, "Discharge date", "left")
        type_over(page, "Time zone of the site", "Europe/Zurich")
        tap(page, "Import", "model-written")
        click(page, "Confirm", "Nothing is waiting to be confirmed")
        click(page, "Versions", "Visits file, discharge date: left")
    spo2 = study.configuring.measures().described["spo2"]
    assert (spo2.table, spo2.worse, study.settings().reading.time_zone) == ("Oximetry", "lower", "Europe/Zurich")
    assert "birth_year" in study.configuring.measures().described


def test_a_month_is_questioned_then_added_and_undone_and_a_patient_is_erased(browser, tmp_path):
    study, (diary, visits, _) = small_study(tmp_path), small_files()
    study.add("symptom_fever >= 50")
    month = diary[diary["date"] <= "2026-01-05"].rename(columns={"patient_id": "Subject"})
    month.assign(date=month["date"].str.replace("-01-", "-02-")).to_csv(tmp_path / "month.csv", index=False)
    visits.head(2).assign(date="2026-02-04").to_csv(tmp_path / "more.csv", index=False)
    with reviewing(browser, study, at="data") as page:
        click(page, "New data")
        upload(page, "Diary", tmp_path / "month.csv")
        upload(page, "Unplanned visits", tmp_path / "more.csv")
        click(page, "Import", "1,200 diary days would become 200")
        click(page, "Cancel")
        assert study.settings().reading.diary.patient == "patient_id"
        choose(page, "These files", "Add to the data")
        click(page, "Import", "1,400")
        double_click(page, "Import now")
        sees(page, "as version 2")
        assert study.settings().reading.diary.patient == "Subject"
        click(page, "Undo")
        click(page, "Go back now", "as version 3")
        assert study.settings().reading.diary.patient == "patient_id"
        click(page, "Erase a patient")
        type_over(page, "Patient id", "P007")
        tap(page, "Erase", "This cannot be undone")
        click(page, "Erase for good", "erased from 3 data versions")
        expect(page.get_by_label("Patient id")).to_have_value("")
    assert (study.overview()["patients"], study.overview()["days"]) == (39, 39 * 30)


def test_uploads_outlast_another_tab_and_another_page(browser, tmp_path):
    study, files = small_study(tmp_path), small_files(patients=44)
    with reviewing(browser, study, at="data") as page:
        click(page, "New data")
        for label, table in zip(("Diary", "Unplanned visits", "Patients"), files, strict=True):
            table.to_csv(path := tmp_path / f"{label}.csv", index=False)
            upload(page, label, path)
        click(page, "Versions", "How the files are read")
        click(page, "New data", "from Patients.csv")
        click(page, "Settings>", "Ranking and review")
        click(page, "Data>", "from Patients.csv")
        click(page, "Remove")
        click(page, "Import", "Upload a file under “Diary”")
        upload(page, "Diary", tmp_path / "Diary.csv")
        click(page, "Import", "1,320")
        click(page, "Import now", "as version 2")
        click(page, "New data", "Give a diary")
        expect(page.get_by_text("Patients.csv")).to_have_count(0)
    assert study.overview()["patients"] == 44
