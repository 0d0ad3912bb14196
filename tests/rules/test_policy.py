from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from diaries import Refusal
from rules import Matcher, parse
from rules.alerting.cooldown import Sent
from rules.alerting.policy import Alerter, AlertRule
from rules.alerting.worsening import severities
from sessions import Settings
from tests.rules.readings import GRADES, readings_of
from tests.tables import days_of

DAYS = days_of(["a"] * 6 + ["b"], [1, 2, 3, 6, 7, 12, 12], x=[1, 1, 1, 1, 0, 1, 1], y=[0, 0, 1, 0, 1, 0, 0])


def alerter(*rules, **policy):
    settings = Settings().changed({"policy": policy})
    return Alerter(
        tuple(AlertRule(id_, parse(text), *rest) for id_, (text, *rest) in enumerate(rules)),
        settings.actions,
        settings.policy,
    )


def actions(alerter, cooldown=True, days=DAYS, sent=None, nightly=False):
    initials = {0: "."} | {action.tier: name[0] for name, action in alerter.actions.items()}
    return "".join(initials[tier] for tier in alerter.alerts(Matcher(days), cooldown, sent, nightly).tier)


def test_the_highest_tier_wins_and_only_clinicians_catch():
    both = alerter(("x > 0", "home-care"), ("y > 0", "visit"))
    assert actions(both) == "hhvhvhh"
    assert both.catching(both.alerts(Matcher(DAYS))).sum() == 2


def test_a_cooldown_mutes_one_rule_for_one_patient():
    both = alerter(("x > 0", "visit"), ("y > 0", "call"), cooldown_days=3)
    assert actions(both) == "v.cvcvv"
    assert actions(both, cooldown=False) == "vvvvcvv"


def test_what_was_muted_under_one_policy_is_not_taken_for_another():
    shared, sent = Matcher(DAYS), {0: (DAYS.keys[1:2], np.array([4]))}
    for action, days, ledger in product(("call", "emergency"), (1, 3, 20), (None, sent, None)):
        tried = alerter(("x > 0", action), cooldown_days=days)
        assert tried.alerts(shared, sent=ledger).tier.tolist() == tried.alerts(Matcher(DAYS), sent=ledger).tier.tolist()


def test_an_emergency_is_never_muted():
    assert actions(alerter(("x > 0", "emergency"), cooldown_days=3)) == "eeee.ee"


def test_two_problems_escalate_but_two_rules_on_one_do_not():
    assert actions(alerter(("x > 0", "call", "lung"), ("y > 0", "call", "heart"), escalate_to="visit")) == "ccvcccc"
    assert actions(alerter(("x > 0", "call", "lung"), ("y > 0", "call", "Lung"), escalate_to="visit")) == "ccccccc"


def test_a_muted_problem_still_counts_towards_escalation():
    assert actions(alerter(("x > 0", "call"), ("y > 0", "call"), escalate_to="visit", cooldown_days=3)) == "c.vcccc"


def test_an_escalation_to_an_emergency_is_never_muted():
    both = alerter(("x > 0", "call"), ("y > 0", "call"), escalate_to="emergency", cooldown_days=3)
    assert actions(both, days=daily(x=[1, 1, 1], y=[1, 1, 1])) == "eee"


def test_silence_is_for_patients_who_are_still_followed_up():
    quiet, never = alerter(silent_days=3), np.array([np.nan, np.nan])
    assert quiet.silent(DAYS, 14, never).tolist() == []
    assert quiet.silent(DAYS, 15, never).tolist() == [0, 1]
    assert quiet.silent(DAYS, 15, np.array([14, 15])).tolist() == [1]


def test_a_blood_test_does_not_end_a_silence_but_a_stay_does():
    quiet, never = alerter(silent_days=3), np.array([np.nan])
    assert quiet.silent(readings_of([1, 5], side_only=[5], x=[1, None]), 6, never).tolist() == [0]
    silent = [
        len(quiet.silent(readings_of([1], x=[1]), today, never, lambda who, day: np.full(len(who), 2 < day < 8)))
        for today in range(4, 12)
    ]
    assert silent == [0, 0, 0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("actions", "chosen", "expected"),
    [({}, "", "call"), ({}, "visit", "visit"), ({"call": {"clinician": False}}, "", "visit")],
)
def test_what_cannot_be_read_brings_a_person_in(actions, chosen, expected):
    settings = Settings().changed({"actions": actions, "policy": {"unreadable_action": chosen}})
    assert settings.policy.action_for_unreadable(settings.actions) == expected


def daily(facts=None, first=0, **columns):
    return readings_of(list(range(first, first + len(next(iter(columns.values()))))), facts, **columns)


def test_a_cooldown_counts_from_the_last_alert_sent():
    assert actions(alerter(("x >= 70", "call"), cooldown_days=2), days=daily(x=[75] * 21)) == "c.." * 7


@pytest.mark.parametrize(
    ("rule", "facts", "columns", "expected"),
    [
        ("symptom_pain >= 70", {}, {"symptom_pain": [75, 78, 71, 100, 100]}, "c..c."),
        ("x >= 70", {"x": {"span": (0, 100)}}, {"x": [70, 74, 78, 82, 86]}, "c..c."),
        ("temp >= 38", {}, {"temp": [38.1, 38.3, 39.2, 38.4]}, "c.c."),
        ("spo2 < 92", {"spo2": {"normal": (96, 100)}}, {"spo2": [91, 90, (97, 85), 91]}, "c.c."),
        ("not (anc >= 1)", {"anc": {"span": (0, 30)}}, {"anc": [0.9, 0.8, 0.3]}, "c.c"),
        ('x >= "Moderate"', {"x": {"levels": GRADES}}, {"x": ["Severe", "Moderate", "Severe", "Very severe"]}, "c..c"),
        ('x in ("Mild", "Severe")', {"x": {"levels": GRADES}}, {"x": ["Mild", "Mild", "Severe"]}, "c.c"),
        ("any(symptoms, each >= 70)", {}, {"symptom_a": [90, 90, 90, 90], "symptom_b": [0, 0, 70, 70]}, "c.c."),
        ("days(symptom_a >= 40, 3) >= 1", {}, {"symptom_a": [40, 40, 40, 90]}, "c..c"),
        ("score(1: x > 0, 1: x > 1, 1: x > 2) >= 1", {}, {"x": [1, 2, 3]}, "c.c"),
        ("x > 0 and x < 50", {"x": {"worse": "higher", "span": (0, 100)}}, {"x": [45, 5]}, "c."),
    ],
)
def test_a_clear_worsening_is_never_muted_and_noise_is(rule, facts, columns, expected):
    assert actions(alerter((rule, "call"), cooldown_days=6), days=daily(facts, **columns)) == expected


@pytest.mark.parametrize("cooldown", [1, 2, 6])
@pytest.mark.parametrize("every", [1, 3])
def test_a_nightly_run_hears_a_lasting_rule_whatever_history_it_is_given(cooldown, every):
    lasting = alerter(("x >= 70", "call"), cooldown_days=cooldown)
    day = np.arange(0, 45, every)
    days = readings_of(day, x=[0 if today < 9 else 75 for today in day])
    for stretch in range(1, 12):
        nights = (days.take((day <= today) & (day > today - stretch)) for today in day)
        sent = day[[actions(lasting, days=night)[-1] == "c" for night in nights]]
        assert sent[0] == 9
        assert all(((sent <= today) & (sent >= today - cooldown)).any() for today in day[day >= 9])


def sent_nightly(alerter, days, stretch):
    nights = (days.take((days.day <= today) & (days.day > today - stretch)) for today in days.day)
    return days.day[[actions(alerter, days=night, nightly=True)[-1] != "." for night in nights]]


@pytest.mark.parametrize("cooldown", [1, 2, 6])
@pytest.mark.parametrize("rules", [["x >= 70"], ["days(x >= 70, 2) >= 2"], ["x >= 70", "x >= 71"]], ids=str)
def test_a_nightly_run_repeats_a_lasting_alert_once_a_cooldown_whatever_its_window(cooldown, rules):
    lasting = alerter(*((rule, "call") for rule in rules), cooldown_days=cooldown, escalate_to="visit")
    for stretch in range(cooldown + 2, 17):
        sent = sent_nightly(lasting, daily(x=[75] * 40), stretch)
        assert set(np.diff(sent[sent > 17])) == {cooldown + 1}


@pytest.mark.parametrize("seed", range(40))
def test_a_nightly_run_mutes_nothing_for_longer_than_the_cooldown(seed):
    random = np.random.default_rng(seed)
    cooldown, day = int(random.choice([1, 2, 3, 6])), np.cumsum(random.choice([1, 1, 1, 1, 2, 4, 8], 40))
    fires = np.repeat(random.random(8) < 0.7, 5) & (random.random(40) < 0.95)
    lasting = alerter(("x >= 70", "call"), cooldown_days=cooldown)
    for periods in (1, 2):
        sent = sent_nightly(lasting, readings_of(day, x=(75 * fires).tolist()), periods * (cooldown + 1) + 1)
        assert all(((sent <= today) & (sent >= today - cooldown)).any() for today in day[fires])


def test_a_nightly_run_hears_a_worsening_between_the_calendars_days():
    lasting = alerter(("x >= 70", "call"), cooldown_days=2)
    assert actions(lasting, days=daily(first=1, x=[75, 75, 75, 75]), nightly=True) == "c.c."
    assert actions(lasting, days=daily(first=1, x=[75, 75, 75, 99]), nightly=True) == "c.cc"


@pytest.mark.parametrize("long", ["diary", "side table"])
def test_a_long_history_in_one_table_does_not_hide_that_another_is_cut_off(long):
    lasting, heard = alerter(("x >= 70 and latest(anc, 1) < 1", "call"), cooldown_days=2), ""
    for today in (20, 21, 22):
        x, anc = ([0, 75, 75], [None, 0.5, 0.5]) if long == "diary" else ([None, 75, 75], [3, 0.5, 0.5])
        side_only = [] if long == "diary" else [0]
        days = readings_of([0, today - 1, today], {"anc": {"source": "events"}}, side_only, x=x, anc=anc)
        heard += actions(lasting, days=days)[-1]
    assert heard == ".c."


def test_the_calendar_steps_in_only_on_the_newest_day_of_a_run_that_may_be_older():
    lasting = alerter(("x >= 70", "call"), cooldown_days=2)
    assert actions(lasting, days=daily(first=2, x=[75] * 5)) == "c..cc"
    assert actions(lasting, days=daily(x=[0, 0, 75, 75])) == "..c."
    looking_back = alerter(("days(x >= 70, 3) >= 3", "call"), cooldown_days=2)
    assert actions(looking_back, days=daily(x=[75] * 4)) == "..cc"


def test_a_scores_milder_action_can_escalate():
    score = ('score(1: x > 0, 1: x > 1) >= 2 ("call" from 1)', "emergency")
    both = alerter(score, ("y > 0", "call"), escalate_to="visit")
    assert actions(both, days=daily(x=[1, 2], y=[1, 1])) == "ve"


def test_a_nightly_run_on_the_documented_history_is_still_muted():
    lasting, days = alerter(("x >= 70", "call"), cooldown_days=2), daily(x=[75] * 14)
    nights = [actions(lasting, days=days.take(slice(today - 2, today + 1)))[-1] for today in range(2, 14)]
    assert "".join(nights) == ".c." * 4


def test_the_cooldown_counts_what_was_really_sent():
    calls = alerter(("symptom_x >= 70", "call"), cooldown_days=3)
    call, days = calls.actions["call"].tier, daily(first=10, symptom_x=[71, 71, 71, 71, 71, 71])

    def after(day, tier=call, days=days):
        return actions(calls, days=days, sent={0: (np.array([day]), np.array([tier]))})

    assert after(8) == "..c..."
    assert after(11) == "cc...c"
    assert after(8, call - 10) == "c...c."
    assert after(8, days=daily(first=9, symptom_x=[71, 100])) == ".c"
    assert actions(calls, days=days.take(slice(3)), sent={}) == "c.."


def test_a_feed_of_one_day_is_compared_with_the_values_that_were_sent():
    calls = alerter(("symptom_x >= 70", "call"), cooldown_days=3)
    then = np.array(list(severities(calls.rules[0].condition, Matcher(daily(symptom_x=[90])), np.array([0]))))
    sent = {0: Sent(np.array([0]), np.array([calls.actions["call"].tier]), then)}
    assert [actions(calls, days=daily(first=1, symptom_x=[now]), sent=sent) for now in (90, 100)] == [".", "c"]


def test_a_score_asks_for_its_milder_action_from_the_lower_total():
    rule = 'score(2: x > 0, 1: x > 1, 2: x > 2) >= 5 ("Call" from 3)'
    days = daily(x=[1, 2, 2, 3, 2, 3])
    assert actions(alerter((rule, "visit")), days=days) == ".ccvcv"
    assert actions(alerter((rule, "visit"), cooldown_days=9), days=days) == ".c.v.."
    assert actions(alerter((rule, "emergency"), cooldown_days=9), days=days) == ".c.e.e"


def test_twins_do_not_escalate_each_other():
    twins = alerter(("x > 0 and y > 0", "call", "lung"), ("0 < Y and x > 0", "call"), escalate_to="emergency")
    assert actions(twins) == "..c...."
    other = AlertRule(9, parse("x > 0"), "call")
    assert actions(replace(twins, rules=(*twins.rules, other))) == "ccec.cc"


def test_two_muted_problems_escalate_when_they_first_meet():
    both = alerter(("x > 0", "call"), ("y > 0", "call"), escalate_to="visit", cooldown_days=9)
    assert actions(both, days=daily(x=[1, 0, 1, 1], y=[0, 1, 1, 1])) == "ccv."


def test_home_care_cannot_be_set_to_hide_a_visit():
    with pytest.raises(Refusal, match="higher tier"):
        Settings().changed({"actions": {"home-care": {"tier": 55}}})
