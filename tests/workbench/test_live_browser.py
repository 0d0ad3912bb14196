"""In real Chromium: the service's report and nurses' feedback reach the study through the Live page."""

import pandas as pd

from tests.browsing import browser, click, reviewing, sees, settled
from tests.studies import small_files, small_study, workbench

__all__ = ["browser"]


def upload(page, label, path):
    settled(page)
    page.get_by_test_id("stFileUploader").filter(has_text=label).locator("input").set_input_files(path)


def test_a_report_and_feedback_are_uploaded_and_a_wrong_file_is_named(browser, tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 50")
    study.release()
    release, diary, ledger = (tmp_path / name for name in ("release.json", "diary.csv", "ledger.db"))
    study.export(release)
    small_files()[0].to_csv(diary, index=False)
    (tmp_path / "report.json").write_text(workbench("monitor", release, "--diary", diary, "--json").stdout)
    (tmp_path / "alerts.csv").write_text(workbench("alert", release, "--diary", diary, "--ledger", ledger).stdout)
    pd.read_csv(tmp_path / "alerts.csv")[["alert_id"]][:3].assign(needed="yes").to_csv(tmp_path / "f.csv", index=False)
    assert workbench("feedback", ledger, tmp_path / "f.csv").returncode == 0
    (tmp_path / "sent.csv").write_text(workbench("sent", ledger).stdout)
    before = len(study.log())
    with reviewing(browser, study, at="live") as page:
        upload(page, "report", release)
        click(page, "Add the report", "release.json is")
        upload(page, "feedback", diary)
        click(page, "Import the feedback")
        page.locator(".notice.problem").wait_for()
        assert len(study.log()) == before
        upload(page, "feedback", tmp_path / "sent.csv")
        click(page, "Import the feedback")
        page.locator(".notice.done").wait_for()
        upload(page, "report", tmp_path / "report.json")
        click(page, "Add the report")
        sees(page, "what the release promised")
    assert study.live.tallies()[1].needed == 3
    assert study.live.newest_report().body.report.patients == 40
