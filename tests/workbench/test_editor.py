"""Each form of the rule language, put together by mouse."""

from tests.paging import click, enter, labelled, opened, switch, text
from tests.studies import small_study

__all__ = ["opened"]


def add(app, on, **values):
    enter(app, Add_a_condition_on=[on], **values)
    assert "notice problem" not in click(app, "Add condition")


def saved(app, study):
    click(app, "Save rule")
    if "Save it" in [button.label for button in app.button]:
        click(app, "Save it")
    assert "notice done" in text(app), text(app)[-600:]
    return study.log()[-1]["after"]["text"]


def test_any_symptom_severe_or_worse_than_last_time_looks_back_a_week_and_more(opened, clinic):
    app = opened(clinic, "editor")
    add(app, "any(symptoms)", Test="is this or worse", Answer="Severe")
    add(app, "any(symptoms)", Test="is worse than last time", By_grades="2", This="may stand in")
    assert saved(app, clinic) == 'any(symptoms, each >= "Severe" or each - previous(each, 10) >= 2)'


def test_latest_previous_and_days_since(opened, clinic):
    app = opened(clinic, "editor")
    add(app, "neutrophils", Test="is below", Value="0,5", Within_days="7")
    add(app, "symptom_pain", Test="is this or milder", When="the time before", Answer="Moderate")
    add(app, "temp", Test="is at least", When="at some time lately", Value="38", Within_days="2")
    expected = (
        'latest(neutrophils, 7) < 0.5 and previous(symptom_pain, 10) <= "Moderate" and days_since(temp >= 38, 2) <= 2'
    )
    assert saved(app, clinic) == expected


def test_a_score_is_built_and_shown_as_a_card(opened, clinic):
    app = opened(clinic, "editor")
    add(app, "temp", Test="is at least", Value="38")
    click(app, "Make it a point score")
    add(app, "symptom_pain", Answer="Moderate", This="adds points", Points="2")
    _, more_points, *_ = (button for button in app.button if button.label == r"\+")
    more_points.click().run()
    enter(app, Alert_from_a_total_of="2", Milder_action="Home care", From_a_total_of="2")
    assert "needs a lower total than 2" in click(app, "Save rule")
    enter(app, Alert_from_a_total_of="4")
    assert saved(app, clinic) == 'score(2: temp >= 38, 2: symptom_pain >= "Moderate") >= 4 ("home-care" from 2)'
    card = enter(app, Show="Approved")
    assert "<th>+2</th>" in card and 'class="alerts few" title="6 of 6"' in card and 'class="milder' in card


def test_a_measure_that_a_score_has_already_gains_a_band(opened, clinic):
    app = opened(clinic, "editor")
    add(app, "temp", Test="is at least", Value="38")
    click(app, "Make it a point score")
    add(app, "symptom_pain", Answer="Moderate")
    add(app, "temp", Test="is at least", Value="39", Points="3")
    add(app, "temp", Test="is below", Value="36", Points="2")
    add(app, "symptom_rash", Answer="Mild", This="is a band beside: pain")
    assert saved(app, clinic) == (
        "score(highest(1: temp >= 38, 3: temp >= 39, 2: temp < 36), "
        'highest(1: symptom_pain >= "Moderate", 2: symptom_rash >= "Mild")) >= 1'
    )


def test_the_editor_follows_what_is_typed_while_another_entry_is_wrong(opened, clinic):
    clinic.add('score(2: temp >= 38, 2: symptom_pain >= "Moderate") >= 4')
    app = opened(clinic)
    assert "A point score, from 4, on temp, pain." in enter(app, Show="Approved")
    click(app, "Edit")
    shown = enter(app, Threshold="38,5", Alert_from_a_total_of="two")
    assert "temp is 38.5 or more" in shown and "total of 4" not in shown
    enter(app, Alert_from_a_total_of="3")
    enter(app, Milder_action="Home care")
    assert saved(app, clinic).endswith('>= 3 ("home-care" from 2)')


def test_a_term_shows_its_phrases_and_takes_exceptions_and_related_words(opened, clinic):
    app = opened(clinic, "editor")
    assert "High fever tonight" in enter(app, Add_a_condition_on=["note"], Words="fever")
    click(app, "Add word")
    click(app, "Add condition")
    assert text(app).count("an exception: any other") == 0
    assert click(app, "Leave out").count("an exception: any other") == 1
    assert saved(app, clinic) == 'note has ("fever", "feverish") and not (note has "no fever")'


def test_the_words_panel_knows_the_exceptions_and_adds_to_their_list(opened, clinic):
    clinic.add('note has "fever*" and not note has "no fever*"')
    app = opened(clinic)
    enter(app, Show="Approved")
    click(app, "Edit")
    shown = text(app.switch_page("views/editor.py").run())
    assert labelled(app.selectbox, "Term").options == ["“fever*” in note"]
    assert shown.count("Already left out") == 1 and [each.label for each in app.button].count("Leave out") == 2
    assert click(app, "Leave out").count("Already left out") == 2
    assert saved(app, clinic) == 'note has "fever*" and not (note has ("no fever*", "feverish"))'


def test_an_exception_can_be_typed_and_a_listed_word_is_not_offered_again(opened, clinic):
    clinic.add('note has ("fever", "Feverish")')
    app = opened(clinic)
    enter(app, Show="Approved")
    click(app, "Edit")
    app.switch_page("views/editor.py").run()
    assert "Add word" not in [each.label for each in app.button]
    assert "Type the words" in click(app, "Leave it out")
    enter(app, Another_phrase_to_leave_out="hay fever ")
    click(app, "Leave it out")
    assert saved(app, clinic) == 'note has ("fever", "Feverish") and not (note has "hay fever")'


def test_a_scores_item_on_notes_tells_its_words_from_its_exceptions(opened, clinic):
    rule = 'score(2: note has "fever*" and not note has "no fever*", 1: temp > 38 and temp < 42) >= 2'
    clinic.add(rule)
    app = opened(clinic)
    enter(app, Show="Approved")
    click(app, "Edit")
    app.switch_page("views/editor.py").run()
    assert [each.value for each in app.text_input if each.label == "Words"] == ["fever*"]
    assert labelled(app.text_input, "Except in").value == "no fever*"
    assert [each.label for each in app.selectbox].count("How many must hold") == 1
    enter(app, Except_in="no fever*, feverish")
    assert 'note has "fever*" and not (note has ("no fever*", "feverish"))' in saved(app, clinic)


def test_text_that_was_typed_and_not_used_is_not_saved_past(opened, clinic):
    clinic.add("temp >= 38")
    app = opened(clinic)
    enter(app, Show="Approved")
    click(app, "Edit")
    switch(app.switch_page("views/editor.py").run(), "As text")
    app.text_area[0].set_value("temp >= 39")
    assert "not the rule yet" in click(app, "Save rule")
    click(app, "Use this text")
    assert saved(app, clinic) == "temp >= 39"


def test_saving_over_a_rejection_asks_and_saving_it_unchanged_changes_nothing(opened, tmp_path):
    study = small_study(tmp_path)
    study.reject(study.add("symptom_fever >= 30")["id"], reviewer="third")
    app = opened(study)
    enter(app, Show="Rejected")
    click(app, "Edit")
    assert "stays rejected" in click(app.switch_page("views/editor.py").run(), "Save rule")
    enter(app, Threshold="35")
    assert "third rejected it" in click(app, "Save rule")
    assert study.rule(1)["status"] == "rejected"


def test_a_reason_typed_in_the_editor_is_there_on_review(opened, demo):
    app = opened(demo, "errors")
    click(app, "Edit the rule" if "Edit the rule" in [each.label for each in app.button] else "Try that change")
    enter(app.switch_page("views/editor.py").run(), Reason="from the editor")
    rule = int(text(app).partition("Edit rule ")[2].partition("<")[0])
    enter(app.switch_page("views/review.py").run(), Show="Approved")
    click(app, f"Open rule {rule}")
    assert labelled(app.text_input, "Reason in your own words").value == "from the editor"
