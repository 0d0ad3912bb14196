"""The programme demo in service: the monitor, nurses' feedback, and the Live page."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from diaries.errors import Refusal
from diaries.reading.sources import Sources
from diaries.simulation.programme import simulate_programme
from rules.alerting.ruleset import RuleSet
from rules.monitoring.monitor import Monitor
from sessions.ledger.feedback import Feedback
from sessions.ledger.store import Ledger
from tests.paging import click, every_part, opened, switch, text
from tests.studies import small_files, small_study, workbench
from workbench import Study
from workbench.demo.programme import programme_study, service_folder

__all__ = ["opened"]
FEVER, NEUTROPENIC_FEVER, NEUTROPENIA, VERY_SEVERE = 1, 2, 3, 4
FIRST, CHANGE, A_WEEK_ON = "2025-07-01", "2025-09-01", "2025-09-07"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return programme_study(tmp_path_factory.mktemp("live") / "programme.db")


@pytest.fixture(scope="module")
def ruleset(built):
    """Without the learned rule, which changes with the learner."""
    release = built.ruleset().release
    return RuleSet(release.model_copy(update={"rules": [rule for rule in release.rules if rule.origin == "expert"]}))


@pytest.fixture
def study(built, tmp_path):
    return Study(shutil.copy(built.path, tmp_path), reviewer="first")


@pytest.fixture
def ledger(built, tmp_path):
    return Ledger(shutil.copy(service_folder(built.path) / "ledger.db", tmp_path))


@pytest.fixture(scope="module")
def elsewhere():
    """About 200 other patients at a time."""
    return simulate_programme(430, seed=7, enrolment_days=260).between(FIRST, A_WEEK_ON)


def report_on(ruleset, files, as_of=None, since=None):
    sources = Sources(files.diary, files.patients, files.visits, {"labs": files.labs})
    return Monitor.of(ruleset, ruleset.read(sources, as_of), since=since).report()


def changed(files, column, values):
    later = files.diary["date"] >= CHANGE
    return replace(files, diary=files.diary.assign(**{column: files.diary[column].mask(later, values)}))


def test_unchanged_patients_raise_no_flag_and_their_figures_are_those_of_alert(ruleset, elsewhere):
    # Without their times, since the monitor leaves out what was written after a visit.
    elsewhere = replace(elsewhere, visits=elsewhere.visits.assign(date=elsewhere.visits["date"].str[:10]))
    report = report_on(ruleset, elsewhere)
    alerts = ruleset.score(
        elsewhere.diary, elsewhere.patients, events={"labs": elsewhere.labs}, visits=elsewhere.visits
    ).alerts
    assert report.flags == []
    assert {month.month: month.alerts for month in report.set.months} == dict(alerts["date"].str[:7].value_counts())
    of_rule = alerts["rules"].str.split(";").explode().value_counts()
    assert {str(rule.id): rule.total.alerts for rule in report.rules} == dict(of_rule)
    assert sum(month.visits for month in report.set.months) == report.set.total.visits == len(elsewhere.visits)
    assert 0 < report.rules[0].total.visits_warned < report.set.total.visits_warned


@pytest.mark.parametrize(
    ("column", "values", "kind", "words"),
    [
        ("temperature", lambda old: old * 1.8 + 32, "values", "Has the unit changed?"),
        ("temperature", lambda old: np.nan, "missing", "has stopped arriving"),
        ("temperature", lambda old: "n. gem.", "unreadable", "cannot be trusted on 100%"),
        ("pain", lambda old: old + " pain", "answers", "rare or unknown"),
        ("fatigue", lambda old: "None", "answers", '100% are "None"'),
    ],
)
def test_a_changed_measure_is_flagged_within_a_week(ruleset, elsewhere, column, values, kind, words):
    flags = report_on(ruleset, changed(elsewhere, column, values(elsewhere.diary[column]))).flags
    (flag,) = [flag for flag in flags if (flag.kind, flag.subject) == (kind, column)]
    assert (flag.since, flag.ongoing) == (CHANGE, True) and words in flag.message
    assert (FEVER if column == "temperature" else VERY_SEVERE) in flag.rules and NEUTROPENIA not in flag.rules


def test_a_noisy_rule_falling_adherence_and_a_dead_feed_are_flagged(ruleset, elsewhere):
    def kinds(files, **options):
        return [(flag.kind, flag.subject) for flag in report_on(ruleset, files, **options).flags]

    diary = elsewhere.diary
    assert ("noisy", str(VERY_SEVERE)) in kinds(
        changed(elsewhere, "pain", diary["pain"].replace("Severe", "Very severe").replace("Moderate", "Very severe"))
    )
    assert kinds(replace(elsewhere, diary=diary[(diary["date"] < "2025-08-18") | (diary.index % 2 == 0)])) == [
        ("adherence", "")
    ]
    assert kinds(elsewhere, as_of="2025-09-13") == []
    assert kinds(elsewhere, as_of="2025-09-14") == [("adherence", "")]


def test_two_very_ill_patients_are_no_drift(ruleset, elsewhere):
    diary = elsewhere.diary
    ill = diary["patient_id"].isin(diary["patient_id"].value_counts().index[:2])
    feverish = replace(elsewhere, diary=diary.assign(temperature=diary["temperature"].mask(ill, 39.5)))
    report = report_on(ruleset, feverish)
    assert report.rules[0].total.alerts_per_100_days > 4 * report.rules[0].promised.alerts_per_100_days
    assert report.flags == []


def test_an_old_flag_is_over_and_since_leaves_it_out(ruleset, elsewhere):
    diary = elsewhere.diary
    dead = diary.assign(temperature=diary["temperature"].mask(diary["date"].between("2025-07-14", "2025-07-28")))
    flag = report_on(ruleset, replace(elsewhere, diary=dead)).flags[0]
    assert (flag.since, flag.until, flag.ongoing) == ("2025-07-14", "2025-07-27", False)
    assert report_on(ruleset, replace(elsewhere, diary=dead), since="2025-08-01").flags == []


def test_a_release_says_nothing_of_a_small_group(tmp_path):
    diary, visits, _ = small_files()
    diary["site"] = np.where(diary["patient_id"] < "P010", "Rare ward", "Common ward")
    study = Study(tmp_path / "small.db", reviewer="first")
    study.import_diary(diary, visits, test_share=0)
    study.add('site != "Common ward" and symptom_fever >= 50')
    study.add("symptom_fever >= 50", "call")
    baseline = study.release().release.baseline
    assert "Rare" not in baseline.model_dump_json() and list(baseline.rules) == [2]
    (site,) = [measure for measure in baseline.measures if measure.name == "site"]
    assert [(band.at, band.rate and band.rate.value) for band in site.bands] == [("Common ward", 0.75), (None, None)]


def test_a_release_of_format_1_has_its_rules_watched():
    ruleset = RuleSet.load(Path(__file__).parents[1] / "formats" / "release-1.json")
    diary, _, patients = small_files()
    report = Monitor.of(ruleset, ruleset.read(Sources(diary.to_dict("records"), patients))).report()
    assert "no baseline" in report.findings[-1] and report.set.total.visits is None
    assert len(report.rules) == len(ruleset.release.rules)


def test_the_command_gives_text_json_a_page_and_an_exit_code(built, study, tmp_path):
    folder = service_folder(built.path)
    command = ["monitor", folder / "release.json", "--diary", folder / "diary.csv", "--events", folder / "labs.csv"]
    command += ["--events", folder / "treatments.csv", "--patients", folder / "patients.csv"]
    before = workbench(*command, "--as-of", "2026-03-01", "--shadow", folder / "release.json")
    assert before.returncode == 0 and "no flag" in before.stdout and "0 would be gained and 0 lost" in before.stdout
    after = workbench(*command, "--json", "--ledger", folder / "ledger.db", "--html", tmp_path / "page.html")
    report, page = json.loads(after.stdout), (tmp_path / "page.html").read_text(encoding="utf-8")
    assert after.returncode == 3 and report["set"]["total"]["needed"] > 0
    assert {flag["subject"] for flag in report["flags"]} >= {"neutrophils", str(NEUTROPENIC_FEVER), str(NEUTROPENIA)}
    assert "Has the unit changed?" in page and "<svg" in page and "<script" not in page
    assert "P0" not in after.stdout


def test_a_flagged_rule_is_back_in_review_until_someone_has_looked(study):
    waiting = {rule["id"]: rule for rule in study.reviewing.queue().waiting}
    assert "Has the unit changed?" in waiting[NEUTROPENIA]["attention"] and waiting[NEUTROPENIA]["status"] == "accepted"
    study.accept(NEUTROPENIA)
    report = study.live.monitor()
    assert study.live.add_report(report.model_copy(update={"patients": 1})) == {}
    assert NEUTROPENIA not in study.live.back_in_review() and NEUTROPENIC_FEVER in study.live.back_in_review()
    with pytest.raises(Refusal, match="did not make"):
        study.live.add_report(report.model_copy(update={"content_hash": "other"}))


def false_alarm_judged(study, needed):
    alarms = {(alarm["patient"], alarm["date"]) for alarm in study.false_alarms(study.rule(NEUTROPENIA)["rule"])}
    return next(a for a in study.live.feedback(NEUTROPENIA) if a.needed == needed and (a.patient, a.date) in alarms)


def test_an_alert_found_needed_is_no_false_alarm_until_that_is_taken_back(study, ledger):
    alert, before = false_alarm_judged(study, False), study.rule(NEUTROPENIA)
    ledger.add_feedback([Feedback(alert_id=alert.alert_id, needed=True)])
    imported = study.import_feedback(ledger.path)
    assert (imported.added, imported.relabelled) == (1, 1)
    after = study.rule(NEUTROPENIA)
    assert (after["tp"], after["fp"]) == (before["tp"] + 1, before["fp"] - 1)
    study.correct(alert.patient, alert.date, None, reason="The nurse meant another day")
    entries = len(study.log())
    assert study.import_feedback(ledger.path).relabelled == 0 and len(study.log()) == entries
    assert study.rule(NEUTROPENIA)["fp"] == before["fp"]


def test_a_changed_verdict_takes_its_own_relabelling_back(study, ledger):
    alert, before = false_alarm_judged(study, False), study.rule(NEUTROPENIA)["fp"]
    for needed, at in ((True, "morning"), (False, "evening")):
        ledger.add_feedback([Feedback(alert_id=alert.alert_id, needed=needed, at=at)])
        imported = study.import_feedback(ledger.path)
    assert imported.taken_back == 1 and study.rule(NEUTROPENIA)["fp"] == before


def test_the_printed_table_brings_the_same_feedback_as_the_ledger(study, ledger, tmp_path):
    (tmp_path / "sent.csv").write_text(workbench("sent", ledger.path).stdout, encoding="utf-8")
    assert study.import_feedback(tmp_path / "sent.csv") == study.import_feedback(ledger.path)


def test_feedback_on_test_patients_and_erased_ones_stays_out(study, ledger):
    shown = {alert.patient for alert in study.live.feedback()}
    (hidden, *_) = {verdict.alert.patient_id for verdict in ledger.verdicts()} - shown
    with pytest.raises(Refusal, match="test patient"):
        study.timeline(hidden, "2026-02-01")
    assert hidden not in study.log_csv()
    study.erase(erased := min(shown))
    assert study.import_feedback(ledger.path).added == 0 and erased not in study.log_csv()


def test_another_studys_feedback_is_left_out(ledger, tmp_path):
    imported = small_study(tmp_path).import_feedback(ledger.path)
    assert (imported.added, imported.left_out) == (0, len(ledger.verdicts()))


def test_the_page_shows_flags_months_and_feedback(study, opened):
    app = opened(study, "live")
    shown = every_part(app)
    assert all(words in shown for words in ("Has the unit changed?", "2026-04", "Promised", "Nurse&#39;s verdict"))
    switch(app, "Bring in news")
    assert "Release 1 on" in click(app, "Monitor the new months")


def test_the_page_says_what_comes_first(demo, opened):
    assert "Nothing has been released yet" in text(opened(demo, "live"))
    demo.release()
    assert "Add new months" in click(opened(demo, "live"), "Monitor the new months")


def test_a_report_quotes_no_cell(ruleset, elsewhere):
    report = report_on(ruleset, changed(elsewhere, "temperature", "Ask Mrs Secret"))
    assert report.flags and "Secret" not in report.model_dump_json()
