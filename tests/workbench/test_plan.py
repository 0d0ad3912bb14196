"""Rules within a budget of alerts."""

import json

import numpy as np
import pytest

from diaries import Refusal
from rules import parse
from rules.planning.planner import Findings
from tests.studies import graded_files, with_status
from workbench import Study


def test_a_budget_is_kept_as_the_policy_sends_alerts_and_holds_on_new_patients(graded):
    graded.add("symptom_itch >= 4 and symptom_pain >= 2", mandatory=True)
    graded.learn(budget=5)
    for rule in with_status(graded, "proposed"):
        graded.accept(rule["id"])
    approved, diary = graded.approved_set(), graded_files(patients=600, seed=1)[0]
    assert graded.settings().budget.per_100_days == 5
    assert 4 < approved["alerts_per_100_days"] == 100 * len(graded.alerts()) / approved["patient_days"] <= 5
    assert approved["visits_ahead"] > 0.4 * approved["visits_total"]
    assert 100 * len(graded.release().alerts(diary)) / len(diary) < 5.5
    assert not [rule for rule in graded.plan()["proposal"]["rules"] if rule["standing"] == "new"]
    assert graded.repeat(1)["same"]


def test_a_plan_names_the_rules_that_do_not_earn_their_alerts_but_never_a_mandatory_one(graded):
    noisy = graded.add("symptom_itch >= 3")["id"]
    mandatory = graded.add("symptom_itch >= 4 and symptom_cough >= 1", mandatory=True)["id"]
    emergency = graded.add("symptom_itch >= 4 and symptom_pain >= 2", "emergency")["id"]
    rare = graded.add("symptom_itch >= 4 and symptom_pain = 1 and symptom_nausea = 3 and symptom_cough = 0")["id"]
    found = graded.plan(6)
    proposal = found["proposal"]
    assert [rule["id"] for rule in proposal["dropped"]] == [noisy]
    assert [rule["id"] for rule in proposal["rules"] if rule["standing"] == "stays"] == [mandatory, emergency]
    assert [rule["id"] for rule in proposal["rules"] if rule["standing"] == "kept"] == [rare]
    assert found["approved"]["burden"]["over_budget"] and not proposal["fitted"]["burden"]["over_budget"]
    rates = [each["counts"]["alerts_per_100_days"] for each in found["cooldowns"]]
    assert rates == sorted(set(rates), reverse=True)
    assert graded.plan(0.5)["proposal"]["room_per_100_days"] == 0
    assert not graded.settings().budget.is_set
    json.dumps(found, allow_nan=False)


def test_new_rules_go_to_the_recipient_with_room(graded):
    graded.planning.set_budget(patients=200, recipients={"oncology nurse": 12})
    proposal = graded.plan()["proposal"]
    assert {rule["action"] for rule in proposal["rules"]} == {"call"}
    duties = {duty["recipient"]: duty for duty in proposal["fitted"]["burden"]["duties"]}
    assert 10 < duties["oncology nurse"]["mean_day"] <= 12 < duties["oncology nurse"]["busy_day"]
    graded.learn()
    assert {rule["action"] for rule in with_status(graded, "proposed")} == {"call"}
    with pytest.raises(Refusal, match="oncology nurse"):
        graded.planning.set_budget(patients=200, recipients={"nurse": 12})


def test_two_clinicians_share_a_score_and_the_plan_stands_once_it_is_accepted(graded):
    graded.planning.set_budget(patients=200, recipients={"oncologist": 4, "oncology nurse": 6})
    graded.learn()
    for rule in with_status(graded, "proposed"):
        graded.accept(rule["id"])
    found = graded.plan()
    oncologist, nurse = (duty["mean_day"] for duty in found["approved"]["burden"]["duties"])
    assert oncologist <= 4 and nurse <= 6 and oncologist + nurse > 7.5
    assert {rule["standing"] for rule in found["proposal"]["rules"]} == {"kept"} and not found["proposal"]["dropped"]


@pytest.mark.parametrize("form", ["conjunctions", "score"])
def test_a_plan_keeps_to_the_form_that_is_set(graded, form):
    graded.configure({"learning": {"form": form}})
    proposal = graded.plan(8)["proposal"]
    assert proposal["form"] == form
    assert {rule["rule"].startswith("score(") for rule in proposal["rules"]} == {form == "score"}


def test_a_budget_that_cannot_bind_new_rules_says_so(graded):
    graded.planning.set_budget(patients=200, recipients={"patient": 4})
    assert "does not limit new rules" in graded.plan()["problem"]


@pytest.mark.parametrize(
    ("reason", "budget", "meets"),
    [
        ("Too many false alarms", 5, lambda old, new: new["fp"] <= 2 / 3 * old["fp"]),
        ("Too complicated", 5, lambda old, new: new["conditions"] <= old["conditions"] / 2),
        ("Too late", 12, lambda old, new: new["visits_ahead"] > old["visits_ahead"]),
    ],
)
def test_under_a_budget_the_reason_for_rejecting_a_score_steers_one_other_version(graded, reason, budget, meets):
    graded.configure({"learning": {"form": "score"}})
    (first,) = graded.learn(budget=5)["proposals"]
    graded.reject(first["id"], reason=reason)
    outlook = graded.plan()
    assert reason in outlook["held_back"]
    assert max(point["figures"]["visits_caught_ahead"]["value"] for point in outlook["curve"]) > 0.3
    (second,) = graded.learn(budget=budget)["proposals"]
    assert meets(graded.rule(first["id"]), graded.rule(second["id"]))
    graded.reject(second["id"], reason=reason)
    assert "no substitute is learned" in graded.plan()["held_back"] and reason not in graded.plan()["held_back"]


def test_under_a_budget_a_rejected_conjunction_gets_its_stricter_version(graded):
    graded.configure({"learning": {"form": "conjunctions"}})
    rejected = graded.add("symptom_pain >= 2 and symptom_nausea >= 2")
    graded.reject(rejected["id"], reason="Too many false alarms")
    proposed = [graded.rule(each["id"]) for each in graded.learn(budget=10)["proposals"]]
    (version,) = (rule for rule in proposed if {"symptom_pain", "symptom_nausea"} <= set(parse(rule["rule"]).columns))
    assert version["visits"] > 10 and version["fp"] <= 2 / 3 * graded.rule(rejected["id"])["fp"]


def test_a_rejected_proposal_has_no_substitute_although_it_did_not_pay(graded):
    graded.configure({"learning": {"form": "score"}})
    (first,) = graded.learn(budget=18)["proposals"]
    rule = graded.rule(first["id"])
    assert rule["cost"] > rule["baseline"]
    graded.reject(first["id"], reason="A coincidence")
    assert not graded.learn(budget=5)["proposals"]
    assert "no substitute is learned" in graded.rounds()[-1]["advice"]


def test_a_rejected_plan_does_not_come_back(graded):
    graded.learn(budget=3)
    first = with_status(graded, "proposed")
    for rule in first:
        graded.reject(rule["id"])
    fires = graded.core.view().data.development.matcher.fires
    rejected = np.any([fires(parse(rule["rule"])) for rule in first], axis=0)
    for rule in graded.plan()["proposal"]["rules"]:
        again = fires(parse(rule["rule"]))
        assert (again & rejected).sum() < 0.5 * (again | rejected).sum()


def test_escalation_cannot_push_a_recipient_over_the_budget(graded):
    graded.configure({"policy": {"escalate_to": "visit"}})
    graded.add("symptom_itch >= 1", "monitor")
    graded.planning.set_budget(patients=200, recipients={"oncologist": 2, "oncology nurse": 20})
    assert not graded.plan()["proposal"]["fitted"]["burden"]["over_budget"]


def test_the_curve_promises_nothing_on_noise(tmp_path):
    diary, visits = graded_files(seed=2)[0], graded_files(seed=3)[1]
    study = Study(tmp_path / "noise.db", reviewer="first")
    study.import_diary(diary, visits, settings={"horizon": 1})
    for point in study.plan()["curve"]:
        by_chance = point["counts"]["alerts_per_100_days"] / 100
        assert point["figures"]["visits_caught_ahead"]["low"] <= by_chance + 0.02


def test_a_plan_that_fails_is_not_awaited_for_ever(graded, monkeypatch):
    monkeypatch.setattr(Findings, "of", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        graded.plan()
    assert not graded.planning.must_learn()
