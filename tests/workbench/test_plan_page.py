import threading

from playwright.sync_api import expect

from rules.planning.planner import Findings
from tests import paging
from tests.browsing import browser, choose, click, double_click, reviewing, sees, settled, tap, type_over
from tests.paging import opened
from tests.studies import small_study, with_status
from workbench.app import jobs

__all__ = ["browser", "opened"]


def once_learned(app):
    assert all(job.finished.wait(600) for job in list(jobs._jobs.values()))
    return app.switch_page("views/plan.py").run()


def test_from_a_starter_to_a_budget_and_its_rules(browser, tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    with reviewing(browser, study, at="plan") as page:
        click(page, "Add a protocol", "Which of your measures is which?")
        double_click(page, "Add this protocol")
        sees(page, "Against Severe or worsening")
        sees(page, "each visit that it prevented")
        click(page, "Adopt as my rule", "Adopted as rule")
        click(page, "Undo", "Undone.")
        assert not with_status(study, "accepted")
        double_click(page, "Adopt as my rule")
        assert len(study.settings().protocols) == len(with_status(study, "accepted")) == 1

        click(page, "Visits and alerts", "Show the rules for")
        type_over(page, "Patients under monitoring", "200")
        type_over(page, "Oncology nurse", "12,5")
        tap(page, "Save the budget", "12.5 alerts a day for the oncology nurse")
        sees(page, "The best rules for the budget")
        settled(page)
        page.locator("[aria-roledescription=point][aria-label*='Best for']").last.click(force=True)
        expect(page.get_by_text("Make this the budget")).to_be_visible()
    assert study.settings().budget.recipients == {"oncology nurse": 12.5}


def test_every_part_is_drawn_and_a_viewer_changes_nothing_by_looking(opened, tmp_path):
    study = small_study(tmp_path, test_share=0.25)
    study.protocols.add("<b>Ours</b>", ["symptom_fever >= 50"])
    study.planning.set_budget(8)
    entries = len(study.log())
    shown = paging.every_part(once_learned(opened(study, "plan")))
    assert "Against &lt;b&gt;Ours" in shown and "Only the protocol: 15 visits" in shown and "Busy day" in shown
    assert len(study.log()) == entries


def test_the_page_shows_what_needs_no_learning_and_can_be_left_while_it_learns(opened, tmp_path, monkeypatch):
    study, may_learn, learn, calls = small_study(tmp_path), threading.Event(), Findings.of, []
    study.add("symptom_pain > 70")
    study.protocols.add("Ours", ["symptom_fever >= 50"])
    study.planning.set_budget(8)
    study.release()

    def held_back(*arguments):
        calls.append(may_learn.wait(100))
        return learn(*arguments)

    monkeypatch.setattr(Findings, "of", held_back)
    app = opened(study, "release")
    assert "Go back to release 1" in paging.switch(app, "Releases")
    try:
        shown = paging.text(app.switch_page("views/plan.py").run())
        assert "Protocol: Ours" in shown and "Busy day" in shown and "The best rules" not in shown
        assert len(app.run().get("progress")) == 1
        assert not app.switch_page("views/history.py").run().get("progress") and not calls
    finally:
        may_learn.set()
    assert "The best rules for the budget" in paging.text(once_learned(app))
    assert calls == [True] and not app.get("progress") and not app.session_state["desk"].notice


def test_a_waiting_rule_says_that_it_would_break_the_budget(tmp_path):
    study = small_study(tmp_path)
    waiting = study.rule(study.learn()["proposals"][0]["id"])
    for per_100_days, over in ((0, False), (0.1, True), (90, False)):
        study.planning.set_budget(per_100_days)
        assert any("over budget" in each for each in study.reviewing.cautions(waiting)) == over


def test_proposing_a_plan_opens_the_waiting_rules_whatever_review_showed(browser, tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_pain > 70")
    study.planning.set_budget(8)
    with reviewing(browser, study) as page:
        choose(page, "Show", "Approved")
        click(page, "Plan>")
        click(page, "Propose the new rules for review", "Rule 2, version 1")


def test_a_comparison_is_marked_once_the_study_has_moved_on(opened, tmp_path):
    study = small_study(tmp_path)
    found = dict.fromkeys(("knowledge", "models", "integrations", "less_data", "notes"), ())
    found |= {"patients": 40, "repeats": 1, "folds": 5, "test": "t-test"}
    app = opened(study, "evidence")
    app.session_state["evidence"]["The comparison"] = found, study.evaluating.basis()
    assert "out of date" not in paging.switch(app, "Comparison")
    study.add("symptom_fever >= 50")
    assert "The comparison is out of date" in paging.text(app.run())
