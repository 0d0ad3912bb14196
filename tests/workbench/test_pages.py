"""Every page through Streamlit's AppTest. What needs a real browser is in test_browser.py."""

import pandas as pd
import pytest

from tests.paging import click, every_part, labelled, opened, switch, text
from tests.studies import small_study, with_status
from workbench import Study
from workbench.app.navigation import offered

__all__ = ["opened"]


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
    for page in (each.name for each in offered(True, any_study.reviewing.outline().dated)):
        shown = every_part(app.switch_page(f"views/{page}.py").run())
        assert "<h1>" in shown
        assert "notice problem" not in shown or (page == "causes" and "no knowledge base" in shown)


def test_a_decision_takes_two_clicks_then_the_next_rule_comes_up_and_it_can_be_undone(opened, demo):
    app, (first, second, *_) = opened(demo), with_status(demo, "proposed")
    app.pills[0].set_value("Clinically plausible")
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
    labelled(app.text_input, "Reason in your own words").set_value("my reason").run()
    assert "has changed since you saw it" in click(app, "Reject")
    assert (labelled(app.text_input, "Reason in your own words").value, demo.rule(id_)["status"]) == (
        "my reason",
        "accepted",
    )
    assert "now reads “Wellbeing is below 30.”" in text(app)
    assert "Without it: Warns ahead" in click(app, "Reject")
    click(app, "Reject it")
    assert demo.log()[-1]["reason"] == "my reason"


def test_disagreement_is_shown_and_settled(opened, demo):
    demo.configure({"approvals": 2})
    demo.accept(4, reason="fits")
    demo.reject(4, reviewer="third", reason="too vague")
    app = opened(demo)
    assert "Accepted by first: “fits”" in text(app) and "Rejected by third: “too vague”" in text(app)
    click(app, "Settle as accepted")
    assert demo.rule(4)["status"] == "accepted"


def test_a_new_rule_is_built_checked_and_saved_as_mandatory(opened, demo):
    app = opened(demo, "editor")
    labelled(app.multiselect, "Add a condition on").set_value(
        ["symptom_vomiting", "symptom_diarrhoea", "symptom_nausea"]
    ).run()
    labelled(app.selectbox, "Test").set_value("is at least").run()
    labelled(app.text_input, "Value").set_value("40").run()
    labelled(app.selectbox, "For").set_value(2).run()
    click(app, "Add condition")
    labelled(app.text_input, "Threshold").set_value("35").run()
    labelled(app.checkbox, "Mandatory").check().run()
    assert "On the test patients it costs" in click(app, "Check on the test patients")
    click(app, "Save rule")
    saved = demo.log()[-1]["after"]
    assert saved["text"] == "at_least(2, symptom_vomiting >= 35, symptom_diarrhoea >= 40, symptom_nausea >= 40)"
    assert saved["mandatory"]


def test_a_case_is_corrected_and_its_cause_answered_and_confirmed(opened, demo):
    app = opened(demo, "errors")
    switch(app, "Likely cause")
    question = text(app).partition("Best to ask next")[2]
    assert click(app, "No").partition("Best to ask next")[2] != question
    click(app, "Confirm cause")
    switch(app, "Correct this case")
    click(app, "The visit was unrelated")
    assert [entry["kind"] for entry in demo.log()[-2:]] == ["confirm-cause", "correct"]


def test_rounds_say_when_nothing_improved(opened, tmp_path):
    study = small_study(tmp_path)
    app = opened(study, "rounds")
    assert "would lower the cost" in click(app, "Start a round")
    study.accept(1)
    assert "Nothing improved" in click(app, "Start a round")


def test_the_comparison_runs_from_the_evidence_page(opened, tmp_path):
    app = opened(small_study(tmp_path), "evidence")
    switch(app, "Comparison")
    assert "What do readable rules cost?" in click(app, "Run the comparison")
