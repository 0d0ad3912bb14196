"""What a round tells the reviewer, and what it does about rejections."""

from dataclasses import asdict

import pytest

from diaries.errors import Refusal
from rules import parse
from rules.learning.tuning import TUNING

FEVER, GUT = {"symptom_chills", "symptom_fever"}, {"symptom_diarrhoea", "symptom_vomiting"}


def on(study, signs):
    """The newest round's proposals that read any of these, runners-up included."""
    return study.rules({p["id"] for p in study.rounds()[-1]["proposals"] if signs & set(parse(p["text"]).columns)})


def test_a_round_says_what_to_expect_and_logs_what_it_takes_to_repeat_it(demo):
    done = demo.rounds()[0]
    seen = (done["cost_approved"] - done["cost_with_proposals"]) / done["cost_never"]
    assert 0.3 < done["expected"]["saved"] < seen
    assert all(proposal["expected"] for proposal in done["proposals"])
    assert done["form"] == "conjunctions"
    assert done["tuning"] == asdict(TUNING) and "scikit-learn" in done["libraries"]


@pytest.mark.parametrize("signs", [FEVER, GUT])
def test_a_rejected_rule_has_no_substitute(demo, signs):
    (rule,) = on(demo, signs)
    demo.reject(rule["id"], reason="Likely a coincidence")
    assert demo.learn()["proposals"]
    assert on(demo, signs) == []


def test_rejecting_everything_ends_within_four_rounds(demo):
    done = demo.rounds()[0]
    for _ in range(3):
        for proposal in done["proposals"]:
            demo.reject(proposal["id"])
        done = demo.learn()
    assert done["proposals"] == []
    assert "rejected rules caught" in done["advice"]


def test_too_many_false_alarms_brings_one_stricter_version(demo):
    (rule,) = on(demo, FEVER)
    demo.reject(rule["id"], reason="Plausible, but too many  false alarms")
    demo.learn()
    (stricter,) = on(demo, FEVER)
    assert stricter["status"] == "proposed" and stricter["fp"] <= 2 / 3 * rule["fp"]
    demo.reject(stricter["id"], reason="Too many false alarms")
    demo.learn()
    assert on(demo, FEVER) == []


def test_too_late_brings_a_version_that_warns_of_more_visits_ahead(demo):
    late = demo.add("symptom_chills >= 60 and symptom_fever >= 25")
    demo.reject(late["id"], reason="Too late")
    demo.learn()
    assert max(rule["visits_ahead"] for rule in on(demo, FEVER)) > demo.rule(late["id"])["visits_ahead"]


def test_a_budget_is_a_logged_setting_and_its_round_repeats(demo):
    done = demo.learn(budget=2)
    assert demo.settings().budget.per_100_days == done["budget"]["per_100_days"] == 2
    assert {rule["status"] for rule in demo.rules({p["id"] for p in done["proposals"]})} == {"proposed"}
    with pytest.raises(Refusal, match="lift the budget"):
        demo.learn("wittgenstein")
    assert demo.learn(budget=0)["budget"] == {}
    assert demo.repeat(done["round"])["same"]
