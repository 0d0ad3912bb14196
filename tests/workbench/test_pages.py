"""Every page through Streamlit's AppTest. What needs a real browser is in test_browser.py."""

import sys
from pathlib import Path

import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

import workbench.app
from sessions import Store
from tests.studies import small_study, with_status
from workbench import Study
from workbench.app.access import STUDY_VARIABLE, Access

APP = Path(workbench.app.__file__).parent
PAGES = sorted(page.stem for page in (APP / "views").glob("[a-z]*.py"))


@pytest.fixture
def opened(monkeypatch):
    # AppTest leaves its script there, and other tests' child processes would run it.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def open_page(study, page=None, name="second"):
        monkeypatch.setenv(STUDY_VARIABLE, str(study.path))
        app = AppTest.from_file(APP / "main.py", default_timeout=120)
        app.session_state["name"] = name
        app.run()
        return app.switch_page(f"views/{page}.py").run() if page else app

    return open_page


def text(app):
    assert not app.exception, app.exception[0].stack_trace
    return " ".join(element.proto.body for element in app.get("html") if not element.proto.body.startswith("<style"))


def labelled(elements, label):
    return next(element for element in elements if element.label == label)


def click(app, label):
    labelled(app.button, label).click().run()
    return text(app)


def every_part(app, done=()):
    """Chooses each option of each switch, and of the switches that appear below it."""
    shown = text(app)
    if switch := next((each for each in app.segmented_control if each.key not in done), None):
        for option in switch.options:
            app.segmented_control(key=switch.key).set_value(option).run()
            shown += every_part(app, (*done, switch.key))
    return shown


@pytest.fixture(params=["demo", "no rules", "table"])
def any_study(request, tmp_path):
    if request.param == "no rules":
        return small_study(tmp_path)
    if request.param == "demo":
        return request.getfixturevalue("demo")
    study = Study(tmp_path / "table.db")
    study.import_table(
        pd.DataFrame({"glucose": [*range(100)] * 2, "outcome": [0] * 70 + [1] * 30 + [0] * 90 + [1] * 10}), "outcome"
    )
    study.learn()
    study.add("glucose > 95")
    study.release()
    return study


def test_every_part_of_every_page_draws(opened, any_study):
    app = opened(any_study)
    assert ("Simulated patients" in text(app)) == any_study.overview()["simulated"]
    for page in PAGES:
        shown = every_part(app.switch_page(f"views/{page}.py").run())
        assert "<h1>" in shown
        assert "notice problem" not in shown or (page == "causes" and "no knowledge base" in shown)


def test_a_study_without_data_offers_the_upload(opened, tmp_path):
    app = opened(Store(tmp_path / "empty.db", create=True))
    assert "no data yet" in text(app) and len(app.file_uploader) == 3


def test_an_uploaded_table_is_imported_and_a_rule_that_always_fires_is_marked(opened, tmp_path):
    app = opened(store := Store(tmp_path / "empty.db", create=True))
    app.segmented_control[0].set_value("Import a table with an outcome").run()
    rows = "".join(f"{row % 7};{'yes' if row % 3 else 'no'}\n" for row in range(90))
    app.file_uploader[0].set_value(("table.csv", f"pain;admitted\n{rows}".encode(), "text/csv")).run()
    assert "The data is imported" in click(app, "Import")
    study = Study(store.path)
    study.learn()
    assert study.overview()["positive_days"] == 60
    assert "fires almost always" in text(opened(study))
    assert study.evaluate(ratios=[10])["learner"]["figures"]["lead_days"]["value"] is None


def test_a_decision_takes_two_clicks_then_the_next_rule_comes_up_and_it_can_be_undone(opened, demo):
    app, (first, second, *_) = opened(demo), with_status(demo, "proposed")
    app.pills(key=f"picked_{first['id']}").set_value("Clinically plausible")
    assert f"Rule {second['id']}, version 1" in click(app, "Accept")
    assert [demo.log()[-1][key] for key in ("kind", "who", "reason")] == ["accept", "second", "Clinically plausible"]
    assert f"Rule {first['id']}, version 1" in click(app, "Undo")
    assert demo.rule(first["id"])["status"] == "proposed"


def test_nothing_is_recorded_without_a_name(opened, demo):
    before = demo.log()
    assert "Type your name" in click(opened(demo, name=""), "Accept")
    assert demo.log() == before


def test_a_stale_decision_is_refused_and_what_was_typed_stays(opened, demo):
    app, id_ = opened(demo), with_status(demo, "proposed")[0]["id"]
    demo.edit(id_, "wellbeing < 30")
    app.text_input(key=f"typed_{id_}").set_value("my reason").run()
    assert "has changed since you saw it" in click(app, "Reject")
    assert (app.text_input(key=f"typed_{id_}").value, demo.rule(id_)["status"]) == ("my reason", "accepted")
    click(app, "Reject")
    assert demo.log()[-1]["reason"] == "my reason"


def test_disagreement_is_shown_and_settled(opened, demo):
    demo.configure({"approvals": 2})
    demo.accept(4)
    demo.reject(4, reviewer="third")
    app = opened(demo)
    assert "Accepted by first. Rejected by third." in text(app)
    click(app, "Settle as accepted")
    assert demo.rule(4)["status"] == "accepted"


def test_a_new_rule_is_built_checked_and_saved_as_mandatory(opened, demo):
    app = opened(demo, "editor")
    labelled(app.multiselect, "Add a condition on").set_value(
        ["symptom_vomiting", "symptom_diarrhoea", "symptom_nausea"]
    ).run()
    labelled(app.selectbox, "Test").set_value("is at least").run()
    labelled(app.selectbox, "For").set_value(2).run()
    click(app, "Add condition")
    labelled(app.number_input, "Threshold").set_value(35).run()
    labelled(app.checkbox, "Mandatory").check().run()
    assert "Save rule" not in [button.label for button in app.button]
    assert "On the test patients it costs" in click(app, "Check on the test patients")
    click(app, "Save rule")
    saved = demo.log()[-1]["after"]
    assert saved["text"] == "at_least(2, symptom_vomiting >= 35, symptom_diarrhoea >= 40, symptom_nausea >= 40)"
    assert saved["mandatory"]


def test_a_case_is_corrected_and_its_cause_answered_and_confirmed(opened, demo):
    app = opened(demo, "errors")
    app.segmented_control(key="case_part").set_value("Likely cause").run()
    question = text(app).partition("Best to ask next")[2]
    assert click(app, "No").partition("Best to ask next")[2] != question
    click(app, "Confirm cause")
    app.segmented_control(key="case_part").set_value("Correct this case").run()
    click(app, "The visit was unrelated")
    assert [entry["kind"] for entry in demo.log()[-2:]] == ["confirm-cause", "correct"]


def test_rounds_say_when_nothing_improved(opened, tmp_path):
    study = small_study(tmp_path)
    app = opened(study, "rounds")
    assert "would lower the cost" in click(app, "Start a round")
    study.accept(1)
    assert "Nothing improved" in click(app, "Start a round")


def test_a_release_is_refused_if_the_set_changed_under_the_page(opened, demo):
    app = opened(demo, "release")
    demo.add("wellbeing < 10")
    assert "Check the set again" in click(app, "Sign off and release")
    click(app, "Sign off and release")
    assert [release["who"] for release in demo.releases()] == ["second"]
    assert len(app.get("download_button")) == 5


def test_a_new_cost_is_saved_and_unchanged_forms_change_nothing(opened, demo):
    before = demo.settings()
    for page, parts in (
        ("settings", [None]),
        ("causes", [None]),
        ("knowledge", ["Names, ranges and bands", "Groups and formulas", "What to learn from"]),
    ):
        app = opened(demo, page)
        for part in parts:
            if part:
                app.segmented_control(key="knowledge_part").set_value(part).run()
            assert "notice problem" not in click(app, "Save")
    assert demo.settings() == before
    app = opened(demo, "settings")
    labelled(app.number_input, "Cost of a missed day").set_value(25)
    click(app, "Save")
    assert demo.settings().costs.miss == 25


def test_the_comparison_runs_from_the_evidence_page(opened, tmp_path):
    app = opened(small_study(tmp_path), "evidence")
    app.segmented_control(key="evidence_part").set_value("Comparison").run()
    assert "What do readable rules cost?" in click(app, "Run the comparison")


def test_history_shows_a_difference_and_reverts(opened, demo):
    demo.edit(1, "symptom_fever >= 70")
    app = opened(demo, "history")
    assert "<del>80</del> <ins>70</ins>" in text(app)
    click(app, "Revert to this version")
    assert demo.rule(1)["rule"] == "symptom_fever >= 80"


def test_roles_include_those_below_and_an_unverified_address_counts_for_nothing():
    access = Access(view=["v@example.org"], release=["Lead@example.org", "subject-7"])
    assert access.roles({"email": "v@example.org"}) == {"view"}
    assert (
        access.roles({"email": "lead@example.org"})
        == access.roles({"sub": "subject-7"})
        == {"view", "review", "release"}
    )
    assert access.roles({"sub": "x", "email": "lead@example.org", "email_verified": False}) == access.roles({}) == set()
