import numpy as np
import pytest

from diaries import Refusal
from rules import Matcher, parse
from rules.alerting.policy import Alerter, AlertRule
from sessions import Settings
from tests.tables import days_of

DAYS = days_of(["a"] * 6 + ["b"], [1, 2, 3, 6, 7, 12, 12], x=[1, 1, 1, 1, 0, 1, 1], y=[0, 0, 1, 0, 1, 0, 0])


def alerter(*rules, **policy):
    settings = Settings().changed({"policy": policy})
    return Alerter(
        tuple(AlertRule(id_, parse(text), *rest) for id_, (text, *rest) in enumerate(rules)),
        settings.actions,
        settings.policy,
    )


def actions(alerter, cooldown=True):
    initials = {0: "."} | {action.tier: name[0] for name, action in alerter.actions.items()}
    return "".join(initials[tier] for tier in alerter.alerts(Matcher(DAYS), cooldown).tier)


def test_the_highest_tier_wins_and_only_clinicians_catch():
    both = alerter(("x > 0", "home-care"), ("y > 0", "visit"))
    assert actions(both) == "hhvhvhh"
    assert both.catching(both.alerts(Matcher(DAYS))).sum() == 2


def test_a_cooldown_mutes_one_rule_for_one_patient():
    both = alerter(("x > 0", "visit"), ("y > 0", "call"), cooldown_days=3)
    assert actions(both) == "v.c.cvv"
    assert actions(both, cooldown=False) == "vvvvcvv"


def test_an_emergency_is_never_muted():
    assert actions(alerter(("x > 0", "emergency"), cooldown_days=3)) == "eeee.ee"


def test_two_problems_escalate_but_two_rules_on_one_do_not():
    assert actions(alerter(("x > 0", "call", "lung"), ("y > 0", "call", "heart"), escalate_to="visit")) == "ccvcccc"
    assert actions(alerter(("x > 0", "call", "lung"), ("y > 0", "call", "Lung"), escalate_to="visit")) == "ccccccc"


def test_a_muted_problem_still_counts_towards_escalation():
    assert actions(alerter(("x > 0", "call"), ("y > 0", "call"), escalate_to="visit", cooldown_days=3)) == "c.v.ccc"


def test_silence_is_for_patients_who_are_still_followed_up():
    quiet, never = alerter(silent_days=3), np.array([np.nan, np.nan])
    assert quiet.silent(DAYS, 14, never).tolist() == []
    assert quiet.silent(DAYS, 15, never).tolist() == [0, 1]
    assert quiet.silent(DAYS, 15, np.array([14, 15])).tolist() == [1]
    assert quiet.silent_days(DAYS) == 2


def test_home_care_cannot_be_set_to_hide_a_visit():
    with pytest.raises(Refusal, match="higher tier"):
        Settings().changed({"actions": {"home-care": {"tier": 55}}})
