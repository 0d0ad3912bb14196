"""What a firing is explained by: the marks on the timeline, and an alert's values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rules import Matcher, parse
from rules.language.marks import marks, only
from rules.language.reasons import Reasons
from tests.rules import strategies
from tests.rules.readings import GRADES, readings_of

DAYS = readings_of(
    [1, 2, 3],
    {"pain": {"levels": GRADES, "role": "symptom"}, "rash": {"levels": GRADES, "role": "symptom"}},
    wellbeing=[34, 76, 79],
    spo2=[96, 95, (97, 82, 91)],
    pain=["None", None, ("Mild", "Moderate")],
    rash=["Mild", "Mild", "Mild"],
    bleeding=[None, None, ("heavy", "none")],
    note=[None, None, ("Slept well.", "Withdrawl symptoms")],
)


@pytest.mark.parametrize(
    ("rule", "marked", "reasons"),
    [
        ("min(wellbeing, 3) < 50", [(0, 34)], "min(wellbeing, 3) = 34"),
        ("mean(wellbeing, 2) < 80", [(1, 76), (2, 79)], "mean(wellbeing, 2) = 77.5"),
        ("spo2 < 90", [(2, 82)], "spo2 = 82"),
        ("spo2 < 90 or spo2 > 99", [(2, 82)], "spo2 = 82"),
        ("not (pain < 2)", [(2, "Moderate")], "pain = Moderate"),
        ("not (spo2 > 85)", [(2, 82)], "spo2 = 82"),
        ('not (bleeding in ("none", "slight"))', [(2, "heavy")], "bleeding = heavy"),
        (
            'note has ("slept", "symptoms") and not note has "slept well"',
            [(2, "Withdrawl symptoms")],
            'note has "symptoms"',
        ),
        (
            "score(3: any(2, symptoms, each >= 1)) >= 3",
            [(2, "Moderate"), (2, "Mild")],
            "score = 3; pain = Moderate; rash = Mild (3 points together)",
        ),
        (
            "score(2: pain >= 1, 1: any(symptoms, each >= 2)) >= 3",
            [(2, "Moderate")],
            "score = 3; pain = Moderate (3 points)",
        ),
        ("spo2 = 91", [(2, 91)], "spo2 = 91"),
        ("change(spo2, 2) <= -10", [(0, 96), (2, 82)], "change(spo2, 2) = -14"),
        ("days(wellbeing < 77, 3) >= 2", [(0, 34), (1, 76)], "days(wellbeing < 77, 3) = 2"),
        ('bleeding = "Heavy"', [(2, "heavy")], "bleeding = heavy"),
        ('note has ("fever", "withdraw*")', [(2, "Withdrawl symptoms")], 'note has "withdraw*"'),
        ('any(symptoms, each >= "moderate")', [(2, "Moderate")], "pain = Moderate"),
        (
            "any(symptoms, each - previous(each, 7) >= 2)",
            [(0, "None"), (2, "Moderate")],
            "pain - previous(pain, 7) = 2 grades; pain = Moderate; previous(pain, 7) = None",
        ),
        (
            "score(highest(1: spo2 < 95, 3: spo2 < 90), 2: wellbeing < 50, 1: rash >= 1) >= 4",
            [(2, "Mild"), (2, 82)],
            "score = 4; spo2 = 82 (3 points); rash = Mild (1 point)",
        ),
    ],
)
def test_a_firing_is_explained_by_the_readings_that_caused_it(rule, marked, reasons):
    matcher, rule = Matcher(DAYS), parse(rule, DAYS.catalogue)
    assert [(mark.row, mark.value) for mark in marks(matcher, rule, 2)] == marked
    said = Reasons(matcher, np.array([2]))
    said.add(rule, np.array([True]))
    assert said.texts() == [reasons]


@settings(max_examples=150)
@given(strategies.rules, st.integers(0, 50))
def test_the_marked_readings_alone_make_the_rule_fire(rule, seed):
    matcher = Matcher(strategies.some_days(seed))
    rows = np.flatnonzero(matcher.fires(rule))
    for row in rows[::8]:
        assert Matcher(only(marks(matcher, rule, row), matcher.days)).fires(rule)[row]
    said = Reasons(matcher, rows)
    said.add(rule, np.ones(len(rows), bool))
    assert not any("Painkiller" in text for text in said.texts())
