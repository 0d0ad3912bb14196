"""Each form of the rule language, put together by mouse; and what the review pages say of rules and cases."""

import threading

import numpy as np
import pandas as pd
import pytest
from markupsafe import escape

from rules import parse
from rules.scoring.totals import Total
from sessions import Store
from tests.paging import click, every_part, labelled, opened, switch, text
from tests.studies import small_files, small_study, with_status
from workbench import Study
from workbench.app import score_card
from workbench.demo.programme import programme_study

__all__ = ["opened"]
SCALE = ["None", "Mild", "Moderate", "Severe"]


@pytest.fixture
def clinic(tmp_path):
    """Made up: weekly worded answers, two temperatures a day, a blood count, and a stay after each visit."""
    ids, weeks = [f"P{number:02}" for number in range(12)], pd.date_range("2026-01-05", periods=8, freq="7D")
    diary = pd.DataFrame([(id_, week) for id_ in ids for week in weeks], columns=["patient_id", "date"])
    ill = diary["patient_id"].isin(ids[::2]) & (diary["date"] == weeks[4])
    diary["symptom_pain"] = np.where(ill, "Severe", np.resize(SCALE[:3], len(diary)))
    diary["symptom_rash"] = np.resize(["None", "None", "Mild", "Moderate", "None"], len(diary))
    diary["temp"] = 36.8
    diary["note"] = np.where(ill, "High fever tonight", np.resize(["No fever", "Feverish", "Fine", None], len(diary)))
    diary = pd.concat([diary, diary.loc[ill, ["patient_id", "date"]].assign(temp=39.1)])
    labs = pd.DataFrame({"patient_id": ids, "date": "2026-01-30", "neutrophils": np.resize([0.4, 3.1], 12)})
    visits = pd.DataFrame({"patient_id": ids[::2], "date": "2026-02-03", "discharge_date": "2026-02-06"})
    study = Study(tmp_path / "clinic.db", reviewer="first")
    levels = {"knowledge": {"columns": {"symptom_*": {"levels": SCALE}}}}
    study.import_diary(diary, visits, settings=levels, events={"labs": labs}, test_share=0)
    return study


def enter(app, **values):
    for label, value in values.items():
        fields = [*app.multiselect, *app.selectbox, *app.text_input]
        field = [each for each in fields if each.label == label.replace("_", " ")][-1]
        if field.type == "selectbox":
            option = next(option for option in field.options if option.startswith(value))
            field.select_index(field.options.index(option)).run()
        else:
            field.set_value(value).run()
    return text(app)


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


def test_where_patients_stop_reporting_before_visits_the_pages_point_to_silence(opened, tmp_path):
    diary, visits, _ = small_files()
    stopped = diary["patient_id"].isin(visits["patient_id"]) & diary["date"].between("2026-01-14", "2026-01-20")
    study = Study(tmp_path / "stop.db", reviewer="first")
    study.import_diary(diary, visits, test_share=0)
    assert "silence" not in text(opened(study))
    study = Study(tmp_path / "stopped.db", reviewer="first")
    study.import_diary(diary[~stopped], visits, test_share=0)
    for page in ("review", "errors"):
        shown = text(opened(study, page))
        assert "20 of 20 visits had no diary entry" in shown and "set the days of silence" in shown
    study.configure({"policy": {"silent_days": 3}})
    assert "3 days without an entry raises an alert" in text(opened(study, "errors"))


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


def test_the_timeline_has_words_every_reading_side_tables_and_stays(clinic):
    case = clinic.timeline("P00", "2026-02-02", 'temp >= 38 and latest(neutrophils, 7) < 1 and symptom_pain >= "Mild"')
    today = {(e["measure"], e["shown"], e["marked"]) for e in case["entries"] if e["date"] == case["date"]}
    assert {("Temp", "36.8", False), ("Temp", "39.1", True), ("Pain", "Severe", True)} <= today
    assert "neutrophils: 0.4 (3 days before)" in case["fired_on"]
    assert "2026-01-30" not in case["entry_dates"]
    assert case["in_hospital"] == ["2026-02-04", "2026-02-05", "2026-02-06"]


def test_a_measure_that_counts_on_many_days_crowds_no_other_out_of_a_case(clinic):
    rule = "days(reported(temp), 30) >= 5 and latest(neutrophils, 7) < 1"
    said = clinic.timeline("P00", "2026-02-02", rule)["fired_on"]
    assert [part.split(":")[0] for part in said[:-1]] == ["neutrophils", "temp", "temp"]
    assert said[-1] == "and 4 more"


def test_a_scores_risks_fit_on_one_line_and_keep_the_cut_off():
    totals = [Total(total, 1000 // (total + 1), 0, (total + 1) / 50) for total in range(40)]
    runs = score_card._runs(parse("score(20: a > 1, 20: b > 1) >= 35"), totals)
    assert len(runs) == 8 and [*run for run in runs] == totals
    assert 35 in [run[0].total for run in runs]
    with_one_day = [Total(0, 900, 9, 0.01), Total(1, 90, 9, 0.1), Total(2, 1, 1, 0.75)]
    assert score_card._runs(parse("score(1: a > 1, 1: b > 1) >= 1"), with_one_day)[-1] == with_one_day[1:]


def test_the_timeline_boxes_the_low_day_of_a_look_back_however_far_it_lies(tmp_path):
    diary, visits, _ = small_files(days=60)
    diary.loc[(diary["patient_id"] == "P001") & (diary["date"] == "2026-01-03"), "wellbeing"] = 34
    study = Study(tmp_path / "study.db")
    study.import_diary(diary, visits, test_share=0)
    for day, rule in (("2026-01-05", "min(wellbeing, 3) < 50"), ("2026-02-25", "min(wellbeing, 60) < 50")):
        case = study.timeline("P001", day, rule)
        assert [(entry["date"], entry["value"]) for entry in case["entries"] if entry["marked"]] == [("2026-01-03", 34)]
        assert "2026-01-03" in case["dates"]


def test_a_rule_that_brings_no_clinician_says_why_the_headline_leaves_it_out(opened, tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 30", "home-care")
    shown = enter(opened(study), Show="Approved")
    assert "Warns ahead of 0 of 20" in shown and "20 of 20" in shown and "brings no clinician in" in shown


def test_a_first_rejection_reaches_the_second_reviewer_only(demo):
    demo.configure({"approvals": 2})
    demo.reject(4, reviewer="third")
    for reviewer, waits in (("second", True), ("THIRD", False)):
        assert (4 in [rule["id"] for rule in demo.acting_as(reviewer).reviewing.queue().waiting]) == waits
    demo.reject(4, reviewer="second")
    assert 4 not in [rule["id"] for rule in demo.reviewing.queue().waiting]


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


def test_a_study_says_what_to_do_next(opened, tmp_path):
    assert Study(Store(tmp_path / "empty.db", create=True).path).reviewing.next_step() == "import"
    study = small_study(tmp_path)
    assert "Start a round. It proposes rules" in text(opened(study))
    steps = []
    for do in (study.learn, lambda: study.accept(1), study.learn, study.release):
        do()
        steps.append(study.reviewing.next_step())
    assert steps == ["review", "learn", "release", "watch"]


def test_a_learned_rule_and_its_round_lead_with_new_patients(opened, demo):
    expected = with_status(demo, "proposed")[0]["expected"]
    shown = text(opened(demo))
    assert shown.index(f"{expected['precision']:.0%} of the alerts right") < shown.index("that it was learned from")
    assert "On new patients, expect" in text(opened(demo, "rounds"))


def test_a_slow_round_is_shown_on_other_pages_and_ends_with_a_notice(opened, tmp_path, monkeypatch):
    may_end, ended = threading.Event(), threading.Event()

    def slowly(study, *arguments, **options):
        may_end.wait(60)
        done = study.learning.learn(*arguments, **options)
        ended.set()
        return done

    monkeypatch.setattr(Study, "learn", slowly)
    app = opened(study := small_study(tmp_path), "rounds")
    labelled(app.button, "Start a round").click().run()
    assert labelled(app.button, "Start a round").disabled
    assert "goes on if you leave" in app.switch_page("views/errors.py").run().get("progress")[0].proto.text
    may_end.set()
    assert ended.wait(60) and study.rounds()[0]["who"] == "second"
    assert any("Round 1 is done" in text(app.run()) for _ in range(20))


def test_every_false_alarm_and_correction_can_be_reached_and_any_quiet_day_marked(opened, tmp_path):
    study = small_study(tmp_path)
    study.add("wellbeing >= 50")
    alarms = study.false_alarms()
    for case in alarms[:32]:
        study.correct(case["patient"], case["date"], "critical")
    app = opened(study, "errors")
    switch(app, "False alarms")
    left = len(alarms) - 32
    enter(app, **{f"Of {left:,}": "601 to"})
    assert labelled(app.selectbox, "False alarm").value[:2] == tuple(alarms[632].values())
    switch(app, "Bars and corrections")
    assert alarms[0]["date"] in enter(app, **{"Of 32": "31 to"})
    switch(app, "Any patient")
    enter(app, Patient="P005")
    switch(app, "Correct this case")
    labelled(app.selectbox[::-1], "Day").set_value("2026-01-04").run()
    click(app, "This day was critical, though nobody came")
    assert study.cases.corrections()[0] == {"patient": "P005", "date": "2026-01-04", "label": "critical"}


def test_bars_take_a_list_and_no_empty_term_and_can_be_undone(opened, tmp_path):
    app = opened(study := small_study(tmp_path), "errors")
    switch(app, "Bars and corrections")
    assert "Type a word" in click(app, "Bar the term")
    enter(app, Words_or_phrases="tired, dizzy")
    click(app, "Bar the term")
    assert study.cases.bars() == [("term", "dizzy"), ("term", "tired")]
    click(app, "Undo")
    assert study.cases.bars() == []


def test_a_plain_table_has_its_own_words(opened, tmp_path):
    study = Study(tmp_path / "table.db")
    outcome = [0] * 70 + [1] * 30 + [0] * 90 + [1] * 10
    study.import_table(pd.DataFrame({"glucose": [*range(100)] * 2, "outcome": outcome}), "outcome")
    study.learn()
    study.add("glucose > 95", "emergency")
    study.correct(
        **{"patient": (row := study.false_alarms("glucose > 0")[0])["patient"], "day": row["date"]}, label="critical"
    )
    for page in ("review", "editor", "errors", "rounds"):
        app = opened(study, page)
        shown = every_part(app) + " ".join(each.label for each in [*app.button, *app.selectbox])
        for word in ("1970", "visits", "a visit", "diary", "patient", " days"):
            assert word not in shown, (page, shown[max(0, shown.find(word) - 80) :][:160])


def test_a_reason_typed_in_the_editor_is_there_on_review(opened, demo):
    app = opened(demo, "errors")
    click(app, "Edit the rule" if "Edit the rule" in [each.label for each in app.button] else "Try that change")
    enter(app.switch_page("views/editor.py").run(), Reason="from the editor")
    rule = int(text(app).partition("Edit rule ")[2].partition("<")[0])
    enter(app.switch_page("views/review.py").run(), Show="Approved")
    click(app, f"Open rule {rule}")
    assert labelled(app.text_input, "Reason in your own words").value == "from the editor"


def test_a_flagged_rule_waits_with_its_reason_and_its_feedback_opens_on_the_timeline(opened, tmp_path):
    study = programme_study(tmp_path / "programme.db")
    tallies = study.live.tallies()
    rule, why = next((rule, why) for rule, why in study.live.back_in_review().items() if rule in tallies)
    app = opened(study)
    card = click(app, f"Open rule {rule}")
    assert escape(why) in card and tallies[rule].words in card and "edited since" not in card
    case, newest = switch(app, "Nurses' feedback"), study.live.feedback(rule=rule)[0]
    assert f'data-case="{newest.patient} {newest.date}"' in case and escape(newest.words) in case
    click(app, "Accept")
    assert rule not in study.live.back_in_review()
    study.edit(rule, f"({study.rule(rule)['rule']}) and temperature < 45", reviewer="first")
    assert "edited since" in study.live.tallies()[rule].words
