"""What a receiver is told, night after night."""

import os
import sqlite3
import threading
from contextlib import closing
from datetime import date

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries.errors import Refusal
from diaries.reading.sources import Sources
from sessions import database
from sessions.ledger.feedback import Feedback
from sessions.ledger.news import Run
from sessions.ledger.store import Ledger
from sessions.ledger.tables import read_feedback
from tests.studies import small_study

FEVER, HIGH_FEVER, PAIN, LOW_DAYS = "1", "2", "3", "4"


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    """The second lowers the threshold of pain, and adds a rule. The third makes pain more urgent."""
    study = small_study(tmp_path_factory.mktemp("ledger"), {"policy": {"cooldown_days": 2}})
    study.add("symptom_fever >= 50", "call")
    study.add("symptom_fever >= 90", "emergency")
    study.add("symptom_pain >= 70", "call")
    study.add("days(wellbeing < 40, 3) >= 2", "call")
    made = [study.release()]
    study.edit(3, "symptom_pain >= 65")
    study.add("wellbeing >= 99", "call")
    made.append(study.release())
    study.retype(3, "visit")
    return [*made, study.release()]


def day(number):
    return str((pd.Timestamp("2026-02-28") + pd.Timedelta(days=number)).date())


def entry(number, patient="ANN", fever=None, pain=None, wellbeing=None):
    return {
        "patient_id": patient,
        "date": day(number),
        "symptom_fever": fever,
        "symptom_pain": pain,
        "wellbeing": wellbeing,
    }


def run(ledger, ruleset, entries, as_of=None):
    recorded = ledger.record(Run(ruleset, ruleset.read(Sources(entries), as_of)))
    with ledger.sending(recorded) as unsent:
        return unsent


def told(messages):
    return [(int(message.date[-2:]), message.action, message.rules, message.status) for message in messages]


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger.db", create=True)


@pytest.fixture
def night(ledger, releases):
    return lambda *entries, release=0, **options: run(ledger, releases[release], list(entries), **options)


def test_a_rerun_sends_nothing_and_a_late_entry_is_sent_when_it_arrives(night, releases):
    (first,) = night(entry(5, pain=80))
    assert first.release_hash == releases[0].release.content_hash
    assert night(entry(5, pain=80)) == []
    assert told(night(entry(4, pain=80), entry(5, pain=80))) == [(4, "call", PAIN, "new")]


def test_a_day_that_turns_more_urgent_is_sent_again(night):
    (morning,) = night(entry(1, fever=60))
    (evening,) = night(entry(1, fever=60), entry(1, fever=95))
    assert (evening.action, evening.status) == ("emergency", "more_urgent") and evening.alert_id != morning.alert_id
    assert night(entry(1, fever=95), entry(1, fever=60)) == []


def test_a_second_problem_on_the_same_day_is_sent_unless_it_only_rides_along(night):
    night(entry(1, fever=60), entry(1, "BOB", fever=95))
    sent = night(entry(1, fever=60, pain=80), entry(1, "BOB", fever=95, pain=80))
    assert [(message.patient_id, message.status) for message in sent] == [("ANN", "added")]


def test_a_corrected_value_marks_its_alert(night):
    (alert,) = night(entry(1, pain=80))
    (changed,) = night(entry(1, pain=75))
    assert (changed.alert_id, changed.status, changed.values) == (alert.alert_id, "corrected", "symptom_pain = 75")
    (withdrawn,) = night(entry(1, pain=7))
    assert (withdrawn.alert_id, withdrawn.status) == (alert.alert_id, "corrected")
    assert withdrawn.values.startswith("no longer holds")
    assert night(entry(1, pain=7)) == []
    (again,) = night(entry(1, pain=80))
    assert again.status == "new" and again.alert_id != alert.alert_id


def test_a_withdrawn_alert_mutes_nothing(night):
    night(entry(1, pain=80))
    assert night(entry(1, pain=80), entry(2, pain=80)) == []
    assert told(night(entry(1, pain=8), entry(2, pain=80))) == [
        (1, "call", PAIN, "corrected"),
        (2, "call", PAIN, "new"),
    ]


def test_an_emergency_that_was_a_typing_error_leaves_its_milder_rule(night):
    night(entry(1, fever=96))
    assert [(m.action, m.status) for m in night(entry(1, fever=69))] == [("emergency", "corrected"), ("call", "new")]


@pytest.mark.parametrize("pain", [71, 99])
def test_the_cooldown_counts_what_was_sent_even_without_that_day(night, pain):
    heard = [number for number in range(1, 11) if night(entry(number, pain=pain))]
    assert heard == [1, 4, 7, 10]


def test_a_worsening_is_heard_even_without_the_day_before(night):
    heard = [number for number, pain in enumerate([85, 86, 99], 1) if night(entry(number, pain=pain))]
    assert heard == [1, 3]


def test_a_new_release_knows_how_bad_the_last_alert_was(night):
    assert night(entry(1, fever=85)) and not night(entry(2, fever=85), release=1)


@pytest.mark.parametrize(("release", "expected"), [(1, []), (2, [(1, "visit"), (2, "visit")])])
def test_the_cooldown_outlasts_a_release_unless_the_rule_is_more_urgent(night, release, expected):
    night(entry(1, pain=71))
    sent = told(night(entry(2, pain=71), release=release))
    sent += told(night(entry(1, pain=71), entry(2, pain=71), release=release))
    assert sorted(each[:2] for each in sent) == expected


def test_another_studys_rule_with_the_same_id_is_not_muted(night, ledger, tmp_path):
    other = small_study(tmp_path, {"policy": {"cooldown_days": 2}})
    other.add("wellbeing < 20", "call")
    night(entry(1, fever=60))
    assert told(run(ledger, other.release(), [entry(2, wellbeing=19)])) == [(2, "call", "1", "new")]


def test_a_new_release_does_not_alert_on_old_days_and_says_so(night, ledger, releases):
    entries = [entry(1, wellbeing=100), entry(20, wellbeing=100)]
    night(*entries)
    recorded = ledger.record(Run(releases[1], releases[1].read(Sources(entries))))
    assert "Not sent: 1 " in recorded.findings[0]
    assert told(night(*entries, release=1)) == [(20, "call", "5", "new")]
    assert told(night(entry(1, fever=95), entries[1], release=1))[0][:2] == (1, "emergency")


def test_a_mistyped_year_closes_no_day(night):
    today = entry(1, wellbeing=100) | {"date": str(date.today())}
    entries = [today, today | {"patient_id": "BOB", "date": "2099-01-01", "wellbeing": 80}]
    night(*entries)
    assert len(night(*entries, release=1)) == 1


def test_a_stricter_release_withdraws_nothing_but_a_correction_under_it_does(night):
    night(entry(1, pain=66), release=1)
    assert night(entry(1, pain=66)) == []
    assert told(night(entry(1, pain=6))) == [(1, "call", PAIN, "corrected")]


def test_a_day_that_lost_its_history_is_not_taken_for_corrected(night):
    assert told(night(entry(1, wellbeing=30), entry(2, wellbeing=30))) == [(2, "call", LOW_DAYS, "new")]
    assert night(entry(2, wellbeing=30), entry(3, wellbeing=80)) == []
    assert night(entry(2, wellbeing=30, pain=5), entry(3, wellbeing=80)) == []


def test_a_count_that_lost_its_history_is_no_corrected_value(night):
    assert [int(m.date[-2:]) for m in night(*(entry(number, wellbeing=30) for number in range(1, 6)))] == [2, 5]
    assert night(entry(4, wellbeing=30), entry(5, wellbeing=30, pain=5)) == []


def test_a_late_entry_completes_a_later_days_rule_even_on_a_short_history(night):
    night(entry(0, wellbeing=80), entry(3, wellbeing=30))
    assert told(night(entry(2, wellbeing=30), entry(3, wellbeing=30))) == [(3, "call", LOW_DAYS, "new")]


def test_an_evening_entry_is_not_lost_on_the_night_of_a_new_release(night):
    night(entry(1, wellbeing=80), entry(2, wellbeing=80))
    assert [m.action for m in night(entry(2, wellbeing=80), entry(2, fever=95), release=1)] == ["emergency"]


def test_a_new_rule_does_not_repeat_a_day_that_was_sent_with_its_action(night):
    assert night(entry(1, pain=80, wellbeing=100)) and not night(entry(1, pain=80, wellbeing=100), release=1)


def test_a_bad_cell_on_a_day_that_was_sent_is_sent_too(night):
    night(entry(1, pain=80))
    assert told(night(entry(1, pain=80, fever="high"))) == [(1, "call", f"{PAIN};unreadable", "added")]


def test_silence_and_escalation_are_sent_once_and_an_escalation_can_fall(ledger, tmp_path):
    study = small_study(tmp_path, {"policy": {"escalate_to": "emergency", "silent_days": 2}})
    study.add("symptom_fever >= 50", "call")
    study.add("symptom_pain >= 70", "call")
    ruleset = study.release()

    def night(pain):
        entries = [entry(1, "BOB", wellbeing=80), entry(4, fever=60, pain=pain)]
        return [(message.rules, message.status) for message in run(ledger, ruleset, entries, as_of=day(4))]

    assert night(80) == [("1;2;escalation", "new"), ("silence", "new")]
    assert night(80) == []
    assert night(8) == [("1;2;escalation", "corrected"), ("1", "new")]
    assert night(80) == [("1;2;escalation", "more_urgent")]


def test_days_that_first_came_one_at_a_time_alert_once_they_come_together(night):
    assert night(entry(1, wellbeing=30)) == night(entry(2, wellbeing=30)) == []
    assert told(night(entry(1, wellbeing=30), entry(2, wellbeing=30))) == [(2, "call", LOW_DAYS, "new")]


def test_an_entry_after_as_of_is_sent_on_its_own_day(night):
    entries = entry(1, wellbeing=70), entry(2, fever=95)
    night(entry(0, wellbeing=70))
    assert night(*entries, as_of=day(1)) == []
    assert told(night(*entries, as_of=day(2)))[0][:2] == (2, "emergency")


def test_what_cannot_be_read_is_sent_once_and_its_repair_too(night):
    assert [m.rules for m in night(entry(1, fever="high"))] == ["unreadable"]
    assert night(entry(1, fever="high")) == []
    assert [m.rules for m in night(entry(1, fever=60)) if m.status != "corrected"] == [FEVER]


def test_a_row_without_a_date_is_sent_once_for_each_patient(night):
    bad = [entry(1, fever=95) | {"date": "soon"}, entry(1, "BOB", wellbeing=80)]
    assert [(m.patient_id, m.rules) for m in night(*bad)] == [("ANN", "unreadable")]
    assert night(*bad) == []


values = st.fixed_dictionaries({name: st.sampled_from(choices) for name, choices in
    {"fever": [None, None, 55, 80, 95], "pain": [None, 10, 72, 99], "wellbeing": [30, 35, 80]}.items()})  # fmt: skip


@settings(max_examples=15)
@given(st.lists(st.none() | values, min_size=4, max_size=14))
def test_sliding_windows_send_what_one_run_on_everything_would(tmp_path_factory, releases, days):
    ruleset, folder = releases[0], tmp_path_factory.mktemp("nights")
    entries = {number: entry(number, **cells) for number, cells in enumerate(days, 1) if cells}
    nightly, sent = Ledger(folder / "nightly.db", create=True), []
    for today in range(1, len(days) + 1):
        sent += run(nightly, ruleset, [row for at, row in entries.items() if 0 <= today - at < ruleset.history_days])
    at_once = run(Ledger(folder / "once.db", create=True), ruleset, list(entries.values()))
    assert [(m.alert_id, m.status) for m in sent] == [(m.alert_id, "new") for m in at_once]


def test_what_was_not_written_out_is_sent_by_the_next_run_whatever_its_input(night, ledger, releases):
    recorded = ledger.record(Run(releases[0], releases[0].read(Sources([entry(1, fever=95)]))))
    with pytest.raises(OSError), ledger.sending(recorded) as lost:
        raise OSError
    assert [message.sent_at for message in ledger.messages()] == [None]
    assert night(entry(9, "BOB", wellbeing=80)) == lost != []
    assert ledger.messages()[0].sent_at and ledger.messages(after=lost[0].sequence) == []


def test_neither_a_shadow_nor_a_card_is_sent_or_mutes(night, ledger, releases):
    entries = [entry(1, pain=80), entry(1, "BOB", pain=66)]
    ledger.record(Run(releases[2], releases[2].read(Sources(entries))), shadow=True)
    ledger.note_shown(releases[0], releases[0].score(entries).alerts)
    assert ledger.messages() == []
    assert told(night(*entries, entry(1, "CY", pain=80))) == [(1, "call", PAIN, "new")] * 2
    compared = ledger.shadow_run()
    assert (list(compared.live["patient_id"]), list(compared.shadow["action"])) == (["ANN"], ["visit", "visit"])


def test_repeated_feedback_is_harmless_and_the_newest_verdict_counts(night, ledger, tmp_path):
    (alert,) = night(entry(1, pain=80))
    file = tmp_path / "feedback.csv"
    file.write_text(
        f"Alert ID;Done;Needed;Comment\n{alert.alert_id.upper()};called;Yes;in pain\nother;;no;\nblank;;;\n"
    )
    heard = ledger.add_feedback(read_feedback(file))
    assert (heard.added, heard.unknown) == (1, ["other"])
    ledger.add_feedback([Feedback(alert_id=alert.alert_id, needed=False)])
    assert ledger.add_feedback(read_feedback(file)).repeated == 1
    assert [(v.done, v.needed, v.comment) for v in ledger.verdicts()] == [("called", False, "in pain")]
    file.write_text("alert_id,needed\nx,perhaps\n")
    with pytest.raises(Refusal, match="row 2: needed"):
        read_feedback(file)


def test_an_erased_patient_leaves_the_file_for_good_but_is_still_alerted(night, ledger, tmp_path):
    entries = entry(1, "Secret-Id", fever=95), entry(1, "BOB", fever=95)
    _, secret = night(*entries)
    ledger.add_feedback([Feedback(alert_id=secret.alert_id, comment="Secret words")])
    assert ledger.erase("Secret-Id") == 1
    assert [message.alert_id for message in night(*entries)] == [secret.alert_id]
    assert not any(b"Secret" in file.read_bytes() for file in tmp_path.iterdir())
    assert [message.patient_id for message in ledger.messages()] == ["BOB"]


def test_erasing_one_patient_spares_another_whose_id_looks_alike(night, ledger):
    entries = entry(1, "7", fever=95), entry(1, "007", fever=95), entry(1, "S012", fever=95)
    night(*entries)
    assert [ledger.erase(patient) for patient in ("7", "7", "S012")] == [1, 0, 1]
    night(*entries[:2], entry(2, "007", fever=95), entry(2, "S-012", fever=95))
    assert [message.patient_id for message in ledger.messages()] == ["007", "007"]


def test_a_ledger_of_a_newer_version_is_refused(ledger):
    with database.writing(ledger.path) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(Refusal, match="newer version"):
        Ledger(ledger.path)


def test_it_is_private_and_is_never_confused_with_a_study(night, ledger, tmp_path):
    night(entry(1, fever=95))
    ledger.back_up(tmp_path / "copy.db")
    assert Ledger(tmp_path / "copy.db").verify() == 1
    assert {path.stat().st_mode & 0o777 for path in (ledger.path, tmp_path / "copy.db")} == {0o600} or os.name == "nt"
    with pytest.raises(Refusal, match="not a ledger"):
        Ledger(small_study(tmp_path).path, create=True)


def test_new_data_on_an_alerted_day_is_added_even_on_the_night_of_a_new_release(night):
    night(entry(1, pain=80))
    assert told(night(entry(1, pain=80, fever=60), release=1)) == [(1, "call", f"{FEVER};{PAIN}", "added")]


def test_a_cell_that_cannot_be_read_is_told_though_its_day_has_had_another(night):
    night(entry(5, fever="hot"))
    (more,) = night(entry(5, fever="hot", pain="awful"))
    assert "awful" in more.values
    assert night(entry(5, fever="hot", pain="awful")) == []


def test_a_new_ledger_waits_for_another_run_that_is_making_it(tmp_path):
    with closing(sqlite3.connect(tmp_path / "new.db", isolation_level=None, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (finishing := threading.Timer(0.3, other.rollback)).start()
        ledger = Ledger(tmp_path / "new.db", create=True)
        finishing.join()
    with database.connected(ledger.path) as db:
        assert db.journal_mode == "wal"
