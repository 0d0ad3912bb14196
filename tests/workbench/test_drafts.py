"""What a reviewer has entered and not saved is still there after the app was stopped."""

import os

import pytest

from diaries import Refusal
from tests.paging import click, labelled, opened, text
from tests.studies import small_study
from workbench.app import form

__all__ = ["opened"]


@pytest.fixture
def study(tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 30")
    return study


@pytest.fixture
def restarted(opened, study):
    def open_anew(page, name="second"):
        form._kept.clear()
        return opened(study, page, name)

    return open_anew


def editing(app):
    labelled(app.selectbox, "Show").select("Approved").run()
    click(app, "Edit")
    labelled(app.switch_page("views/editor.py").run().text_input, "Threshold").set_value("42,5").run()
    labelled(app.text_input, "Reason").set_value("As in P003").run()
    return app


def drafts_file(study):
    return study.path.with_name("small.db.drafts")


def test_an_edit_and_its_reason_outlast_the_app_for_their_reviewer_alone(restarted, study):
    editing(restarted(None))
    assert os.name == "nt" or drafts_file(study).stat().st_mode & 0o077 == 0
    assert "42.5" not in text(restarted("editor", "third"))
    app = restarted("editor", "Second")
    assert "Edit rule 1" in text(app) and "Fever is 42.5 or more" in text(app)
    click(app, "Save rule")
    assert (study.rule(1)["rule"], study.log()[-1]["reason"]) == ("symptom_fever >= 42.5", "As in P003")
    assert not drafts_file(study).exists()


def test_a_draft_from_before_the_restart_overwrites_no_colleagues_change(restarted, study):
    editing(restarted(None))
    study.edit(1, "symptom_fever >= 35")
    assert "has changed since you saw it" in click(restarted("editor"), "Save rule")
    assert study.rule(1)["rule"] == "symptom_fever >= 35"


def test_settings_outlast_the_app_and_undo_nothing_that_was_saved_meanwhile(restarted, study):
    labelled(restarted("settings").text_input, "Cost of a miss").set_value("12").run()
    study.configure({"policy": {"cooldown_days": 2}})
    app = restarted("settings")
    assert "Not saved yet" in text(app)
    click(app, "Save")
    if "Save the change" in [button.label for button in app.button]:
        click(app, "Save the change")
    assert (study.settings().costs.miss, study.settings().policy.cooldown_days) == (12, 2)


def test_an_erasure_deletes_the_drafts_and_a_damaged_file_stops_nothing(restarted, study):
    editing(restarted(None))
    with pytest.raises(Refusal):
        study.erase("nobody")
    assert "P003" in drafts_file(study).read_text()
    study.erase("P003")
    assert not drafts_file(study).exists()
    drafts_file(study).write_text("{")
    assert "Write a rule" in text(restarted("editor"))
