"""The app in real Chromium, against servers that these tests start on loopback."""

import io
import json

import httpx2
import pandas as pd
from playwright.sync_api import expect

from tests.browsing import browser, choose, click, reviewing
from tests.studies import small_files, with_status, workbench
from workbench import Study

MARKUP = "![x](http://127.0.0.1:1/markdown.png) <img src=http://127.0.0.1:1/html.png> **bold**"
__all__ = ["browser"]


def test_the_papers_review_by_mouse(browser, demo):
    accepted, rejected, edited, retyped = (rule["id"] for rule in with_status(demo, "proposed"))
    demo.configure(
        {"knowledge": {"columns": {"symptom_nausea": {"label": "a nausea"}, "symptom_fatigue": {"label": "a fatigue"}}}}
    )
    with reviewing(browser, demo) as page:
        click(page, "Clinically plausible")
        click(page, "Accept", f"Rule {accepted} is approved")
        click(page, "Reject", f"Rule {rejected} is rejected")
        click(page, "Edit", f"Edit rule {edited}")
        choose(page, "Add a condition on", "Wellbeing")
        choose(page, "Test", "is falling")
        click(page, "Add condition", "wellbeing has been falling")
        choose(page, "Add a condition on", "A nausea", "A fatigue")
        click(page, "Add condition", "either a nausea is present or a fatigue is present")
        click(page, "Check on the test patients", "On the test patients it costs")
        click(page, "Save rule", f"Rule {edited} is saved as version 2")
        click(page, "Other action")
        page.get_by_role("button", name="Home care").click()
        expect(page.get_by_text(f"Rule {retyped} is approved as home care")).to_be_visible()
        click(page, "Rounds>")
        click(page, "Start a round", "Shaped by 5 decisions")
        page.reload()
        expect(page.get_by_text("Shaped by 5 decisions")).to_be_visible()
        expect(page.get_by_label("Your name")).to_have_value("second")
    assert [demo.rule(id_)["status"] for id_ in (accepted, rejected, edited)] == ["accepted", "rejected", "accepted"]
    assert demo.rule(edited)["rule"].endswith(
        "and falling(wellbeing, 3) and (symptom_nausea > 0 or symptom_fatigue > 0)"
    )
    assert demo.rule(retyped)["action"] == "home-care"


def test_uploaded_notes_and_typed_reasons_stay_text(browser, tmp_path):
    diary, visits, _ = small_files()
    diary.assign(note=MARKUP).rename(columns={"patient_id": "Subject"}).to_csv(
        tmp_path / "diary.csv", sep=";", index=False
    )
    visits.to_csv(tmp_path / "visits.csv", index=False)
    with reviewing(browser, study := Study(tmp_path / "new.db"), "--new") as page:
        for label, name in (("Diary", "diary.csv"), ("Unplanned visits", "visits.csv")):
            page.get_by_role("region", name=label).locator("input[type=file]").set_input_files(tmp_path / name)
            expect(page.get_by_text(f"from {name}: ")).to_be_visible()
        click(page, "Import", "The data is imported")
        study.learn()
        click(page, "Review>")
        click(page, "Caught visits", MARKUP)
        expect(page.locator(".timeline").get_by_text("Fever", exact=True)).to_be_attached()
        page.get_by_placeholder("Or type a reason").fill(MARKUP)
        click(page, "Accept", "is approved")
        click(page, "History>", MARKUP)
        click(page, "Rounds>")
        click(page, "Start a round", MARKUP)
        assert page.get_by_test_id("stMain").locator("img, strong").count() == 0
        assert httpx2.get(page.url, headers={"host": "other.example"}, trust_env=False).status_code == 400


def test_kiddivax_from_files_to_alerts(browser, shared_data, tmp_path):
    folder, study, release = (shared_data / "kiddivax", Study(tmp_path / "kiddivax.db"), tmp_path / "release.json")
    files = ["--diary", folder / "diary.csv", "--patients", folder / "patients.csv"]
    imported = workbench("import", study.path, *files, "--visits", folder / "absence.csv", check=True)
    assert "7467 days, 398 visits, 676 positive days" in imported.stdout
    workbench("add", study.path, "bodytemp >= 40", "--action", "emergency", "--mandatory", check=True)
    workbench("learn", study.path, check=True)
    first, runner_up = with_status(study, "proposed")[0], with_status(study, "runner-up")[0]
    with reviewing(browser, study) as page:
        click(page, "Accept", f"Rule {first['id']} is approved")
        choose(page, "Show", "Runners-up (weak evidence)")
        click(page, "Reject", f"Rule {runner_up['id']} is rejected")
        click(page, "Rounds>")
        click(page, "Start a round", "Shaped by 2 decisions")
        click(page, "Release>")
        click(page, "Sign off and release")
        click(page, "Sign off", "Release 1 is made")
        with page.expect_download() as download:
            click(page, "Rule set (JSON)")
        download.value.save_as(release)
    assert not {first["id"], runner_up["id"]} & {proposal["id"] for proposal in study.rounds()[1]["proposals"]}
    assert json.loads(release.read_text(encoding="utf-8")) == json.loads(study.export())
    alerts, shown = (
        pd.read_csv(io.StringIO(workbench("alert", release, *files, check=True).stdout), dtype="str"),
        study.alerts(),
    )
    development = study.core.view().data.development.cohort
    alerts = alerts[alerts["patient_id"].isin(development.days.patient_ids[development.patients])]
    pd.testing.assert_frame_equal(alerts.reset_index(drop=True), shown)
    assert len(shown) == study.approved_set()["tp"] + study.approved_set()["fp"] > 0
