"""In real Chromium: a click acts once, on what was on screen, and with what was typed."""

import re

import pytest
from playwright.sync_api import expect

from tests.browsing import (
    PHONE,
    TABLET,
    browser,
    choose,
    click,
    double_click,
    reviewing,
    seated,
    sees,
    serving,
    settled,
    tap,
    type_over,
)
from tests.studies import small_study

__all__ = ["browser"]


def since(study, length):
    return [entry for entry in study.log()[length:] if entry["kind"] != "test-check"]


@pytest.fixture
def study(tmp_path):
    """Without test patients, so that Save asks nothing. Rules 1 and 2 are approved."""
    study = small_study(tmp_path)
    study.add("symptom_fever >= 30", "emergency", mandatory=True)
    study.add("change(wellbeing, 3) <= -40")
    return study


def edit(page, rule):
    choose(page, "Show", "All rules")
    click(page, f"Open rule {rule}", f"Rule {rule}, version")
    click(page, "Edit", f"Edit rule {rule}")


def test_a_double_click_at_any_speed_decides_one_rule(browser, demo):
    before = len(demo.log())
    with reviewing(browser, demo) as page:
        for decided, gap in enumerate((0, 150, 480), 1):
            double_click(page, "Accept", gap)
            assert len(since(demo, before)) == decided
        double_click(page, "Undo", 300)
        sees(page, "The decision is undone")
    assert [entry["kind"] for entry in since(demo, before)] == ["accept"] * 3 + ["undo"]


def test_a_double_click_neither_answers_nor_dismisses_the_question(browser, study):
    with reviewing(browser, study) as page:
        choose(page, "Show", "Approved")
        double_click(page, "Reject", 400)
        sees(page, "leaves out this mandatory rule")
        assert study.rule(1)["status"] == "accepted"
        click(page, "Cancel")
        click(page, "Other action")
        page.get_by_role("button", name="Home care").click()
        sees(page, "no longer bring a clinician in")
        click(page, "Cancel")
        expect(page.get_by_role("dialog")).to_have_count(0)
        click(page, "Reject", "Without it:")
        double_click(page, "Reject it", 300)
        sees(page, "Rule 1 is rejected")
    assert [study.rule(rule)["status"] for rule in (1, 2)] == ["rejected", "accepted"]


def test_a_double_click_relabels_one_visit_with_the_reason_just_typed(browser, demo):
    before = len(demo.log())
    with reviewing(browser, demo, at="errors") as page:
        click(page, "Correct this case")
        double_click(page, "The visit was unrelated", 400)
        type_over(page, "Why", "a fall")
        tap(page, "The visit was unrelated")
        settled(page)
        assert [entry["reason"] for entry in since(demo, before)] == ["", "a fall"]
        click(page, "Undo", "as the files have it")
    assert len(demo.cases.corrections()) == 1


def test_a_tap_straight_after_typing_takes_what_was_typed(browser, study):
    with reviewing(browser, study) as page:
        edit(page, 1)
        type_over(page, "Threshold", "42,5")
        tap(page, "Save rule", "Rule 1 is saved as version 2")
        assert study.rule(1)["rule"] == "symptom_fever >= 42.5"

        edit(page, 2)
        expect(page.get_by_label("Threshold")).to_have_value("40")
        type_over(page, "Threshold", "20")
        choose(page, "Add a condition on", "Pain")
        choose(page, "Test", "is at least")
        type_over(page, "Value", "4x")
        tap(page, "Add condition", "Value: “4x” is not a number")
        type_over(page, "Value", "45")
        tap(page, "Save rule", "not in the rule yet")
        type_over(page, "Value", "55")
        tap(page, "Add condition", "and pain is 55 or more")
        choose(page, "Problem it watches", "Another…")
        type_over(page, "Name of the problem", "decline")
        type_over(page, "Reason", "typed last")
        tap(page, "Save rule", "Rule 2 is saved as version 2")
    assert study.rule(2)["rule"] == "change(wellbeing, 3) <= -20 and symptom_pain >= 55"
    assert (study.log()[-1]["reason"], study.rule(2)["problem"]) == ("typed last", "decline")


def test_saving_an_unchecked_edit_shows_the_check_and_asks(browser, demo):
    with reviewing(browser, demo) as page:
        edit(page, 1)
        click(page, "Check on the test patients", "On the test patients it costs")
        type_over(page, "Threshold", "45")  # the check's notice goes, and Save moves
        tap(page, "Save rule", "Save this rule?")
        expect(page.get_by_role("dialog")).to_contain_text("On the test patients it costs")
        sees(page, "You are saving: Fever is 45 or more")
        assert demo.rule(1)["version"] == 1
        click(page, "Save it", "Rule 1 is saved as version 2")
    assert demo.rule(1)["rule"] == "symptom_fever >= 45"


def test_a_draft_outlasts_another_page_a_reload_and_its_last_condition(browser, study):
    with reviewing(browser, study) as page:
        choose(page, "Show", "All rules")
        click(page, "Open rule 2", "Rule 2, version")
        type_over(page, "Reason in your own words", "first thoughts")
        tap(page, "Matches a guideline")
        type_over(page, "Reason in your own words", "from Review")
        tap(page, "Edit", "Edit rule 2")
        choose(page, "Action", "Emergency")
        click(page, "Mandatory")
        type_over(page, "Threshold", "25")
        tap(page, "Rounds>", "Each round")
        page.reload()
        click(page, "Rule editor>", "has fallen by at least 25")
        click(page, "Drop", "Choose a measure to begin")
        page.reload()
        click(page, "Step back", "has fallen by at least 25")
        click(page, "Save rule", "Rule 2 is saved")
    saved = study.rule(2)
    assert (saved["rule"], saved["action"], saved["mandatory"]) == ("change(wellbeing, 3) <= -25", "emergency", True)
    assert study.log()[-1]["reason"] == "Matches a guideline. from Review"


def test_a_stale_save_shows_what_changed_and_keeps_the_colleagues_action(browser, study):
    with reviewing(browser, study) as page:
        edit(page, 2)
        type_over(page, "Threshold", "25")
        study.retype(2, "emergency", reviewer="third")
        tap(page, "Save rule", "has changed since you saw it")
        sees(page, "Its action was Visit and is now Emergency")
        click(page, "Save rule", "Save this rule?")
        click(page, "Save it", "Rule 2 is saved as version 3")
    assert (study.rule(2)["rule"], study.rule(2)["action"]) == ("change(wellbeing, 3) <= -25", "emergency")


def test_two_tabs_each_save_what_they_show(browser, study):
    with serving(study) as address, seated(browser, address) as one, seated(browser, address) as other:
        for page, threshold in ((one, "35"), (other, "55")):
            edit(page, 1)
            type_over(page, "Threshold", f"{threshold}\n")
            sees(page, f"Fever is {threshold} or more")
        click(one, "Save rule", "Rule 1 is saved")
    assert study.rule(1)["rule"] == "symptom_fever >= 35"


def test_a_round_goes_on_when_its_page_is_left(browser, demo):
    with reviewing(browser, demo, at="rounds") as page:
        tap(page, "Start a round")
        tap(page, "Review>")
        expect(page.get_by_role("heading", name="Review")).to_be_visible()
        for _ in range(200):
            if len(demo.rounds()) == 2:
                break
            page.wait_for_timeout(200)
        click(page, "Rounds>")
        expect(page.get_by_role("combobox", name="Round")).to_have_value(re.compile("Round 2,"))
    assert len(demo.rounds()) == 2


def test_review_fits_a_phone_and_the_timeline_a_tablet(browser, demo):
    with serving(demo) as address:
        with seated(browser, address, name="", device=PHONE) as page:
            main = page.get_by_test_id("stMain")
            assert main.evaluate("main => main.scrollWidth <= main.clientWidth")
            expect(page.locator(".sentence")).to_be_in_viewport(ratio=1)
            type_over(page, "Your name", "on a phone")
            tap(page, "Accept", "is approved")
        with seated(browser, address, "errors", device=TABLET) as page:
            page.locator(".timeline").scroll_into_view_if_needed()
            expect(page.locator(".timeline th.today")).to_be_in_viewport(ratio=0.9)
            assert page.locator(".timeline td span").evaluate_all(
                "cells => cells.every(cell => cell.scrollWidth <= cell.clientWidth)"
            )
            assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    assert demo.log()[-1]["who"] == "on a phone"


def test_a_mistake_in_one_field_loses_nothing_typed_into_the_next(browser, study):
    with reviewing(browser, study, at="plan") as page:
        type_over(page, "Patients under monitoring", "many")
        page.get_by_label("Oncology nurse", exact=True).click()
        page.keyboard.type("12,5")
        sees(page, "“many” is not a number")
        type_over(page, "Patients under monitoring", "1,200")
        tap(page, "Save the budget", "12.5 alerts a day for the oncology nurse, with 1,200 patients")


def test_unsent_text_and_the_focus_outlast_a_field_that_is_drawn_anew(browser, study):
    with reviewing(browser, study) as page:
        choose(page, "Show", "Approved")
        type_over(page, "Reason in your own words", "Seen on")
        # As when a notice appears above it.
        page.evaluate("""() => {
            const field = document.activeElement, anew = field.cloneNode();
            anew.value = "";
            field.replaceWith(anew);
        }""")
        page.keyboard.type(" the ward")
        expect(page.get_by_label("Reason in your own words")).to_have_value("Seen on the ward")
