import numpy as np
import pytest

from diaries import Refusal
from rules import Matcher
from rules.causes.base import KnowledgeBase
from rules.causes.inference import Engine, band
from rules.causes.online import replay
from rules.causes.xml import as_xml, from_xml
from rules.knowledge.knowledge import Knowledge
from tests.tables import days_of


def finding(name, condition, frequency, specificity, **more):
    return {"name": name, "condition": condition, "frequency": frequency, "specificity": specificity, **more}


HIGH = finding("high", "fever >= 60", 0.75, 0)
BASE = KnowledgeBase(
    source='<"made up" & test>',
    causes=[
        {"name": "infection", "prior": 0.2, "symptoms": [finding("fever", "fever > 0", 0.8, 5, properties=[HIGH])]},
        {
            "name": "lung",
            "prior": 0.8,
            "symptoms": [finding("fever", "fever > 0", 0.4, 0), finding("cough", "cough > 0", 0.9, 0)],
            "susceptibilities": [{"condition": "age >= 70", "factor": 4}],
        },
    ],
)
DAYS = days_of(list("abcde"), [1] * 5, fever=[None, 0, 30, 70, None], cough=[None] * 5, age=[50, 50, 50, 50, 80])
MATCHER = Matcher(DAYS)


def infection(row, base=BASE, **answers):
    causes = Engine(base, DAYS.catalogue).explain(MATCHER, row, answers)["causes"]
    return next(cause["probability"] for cause in causes if cause["cause"] == "infection")


def share(ours, theirs):
    return pytest.approx(ours / (ours + theirs))


def test_unreported_is_unknown_and_zero_is_absent():
    assert infection(0) == share(0.2, 0.8)
    assert infection(1) == share(0.2 * 0.2, 0.8 * 0.6)


def test_properties_and_specificity_weigh_in():
    assert infection(2) == share(0.2 * 0.8 * 0.25 * 1.6, 0.8 * 0.4 * 0.75)
    assert infection(3) == share(0.2 * 0.8 * 0.75 * 1.6, 0.8 * 0.4 * 0.25)
    assert infection(3, BASE.two_layers()) == share(0.2 * 0.8 * 1.6, 0.8 * 0.4)


def test_susceptibility_multiplies_the_prior():
    assert infection(4) == share(0.2, 0.8 * 4)


def test_the_best_question_is_asked_and_its_answer_counts():
    assert Engine(BASE, DAYS.catalogue).explain(MATCHER, 0, {})["question"]["finding"] == "cough"
    assert infection(0, cough=False) == share(0.2 * 0.95, 0.8 * 0.1)


def test_the_five_bands():
    assert [band(p) for p in (0.8, 0.79, 0.4, 0.1, 0.09)] == [
        "deterministic",
        "recommended",
        "suggested",
        "possible",
        "recall",
    ]


@pytest.mark.parametrize(("row", "cause", "weight"), [(3, 0, 0.6), (2, 0, 0.7), (3, 1, 0.5)])
def test_only_a_wrong_first_guess_moves_the_weight(row, cause, weight):
    assert replay(Engine(BASE, DAYS.catalogue), MATCHER, np.array([row]), [cause]).weight == pytest.approx(weight)


def test_xml_round_trips():
    assert from_xml(as_xml(BASE).encode(), "x") == BASE


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ("<knowledge-base>", "well-formed"),
        ('<!DOCTYPE x [<!ENTITY a "b">]><knowledge-base/>', "plain"),
        ("<knowledge-base><disease/></knowledge-base>", "does not belong"),
        ('<knowledge-base><cause name="a" prior="7"/></knowledge-base>', "prior"),
    ],
)
def test_bad_xml_is_refused(xml, message):
    with pytest.raises(Refusal, match=message):
        from_xml(xml.encode(), "x")


@pytest.mark.parametrize(
    ("condition", "states"),
    [
        ("any(symptoms, each >= 50)", [1, 0, -1, 0]),
        ("score(2: symptom_a >= 50, 1: symptom_b >= 50) >= 2", [1, -1, -1, 0]),
        ("score(2: symptom_a >= 50, -1: symptom_b >= 5) >= 2", [1, -1, -1, 0]),
        ('rash >= "patchy"', [1, -1, 0, 0]),
    ],
)
def test_a_group_a_score_and_a_scale_are_absent_only_where_reported_values_rule_them_out(condition, states):
    days = days_of(
        list("abcd"),
        [1] * 4,
        symptom_a=[60, 10, 10, None],
        symptom_b=[None, None, 10, None],
        rash=["patchy", "clear", None, None],
    )
    days = days.described_by(Knowledge(columns={"rash": {"levels": ["clear", "patchy"]}}).applied(days.catalogue))
    base = KnowledgeBase(causes=[{"name": "any", "prior": 1, "symptoms": [finding("it", condition, 0.5, 1)]}])
    assert Engine(base, days.catalogue).observe(Matcher(days), np.arange(4))[0][:, 0].tolist() == states
