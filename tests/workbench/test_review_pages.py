"""What the review pages say of rules, rounds and cases."""

import threading

import pandas as pd
from markupsafe import escape

from rules import parse
from rules.scoring.totals import Total
from sessions import Store
from tests.paging import click, enter, every_part, labelled, opened, switch, text
from tests.studies import small_files, small_study, with_status
from workbench import Study
from workbench.app import score_card
from workbench.demo.programme import programme_study

__all__ = ["opened"]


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
