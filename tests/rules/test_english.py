"""Sentences that a clinician could read aloud."""

import pytest

from diaries.measures import Catalogue, Measure
from rules import parse
from rules.language.english import phrase_of

MEASURES = Catalogue(
    [
        Measure("cough", "number", yes_no=True),
        Measure("chemo", "number", label="Chemotherapy", role="drug", yes_no=True),
        Measure("pulse", "number", unit="/min"),
        Measure("spo2", "number", unit="%"),
        Measure("diarrhoea", "category", levels=("Never", "Rarely", "Frequently")),
        Measure.named("symptom_pain", "number"),
        Measure.named("symptom_nausea", "number"),
    ]
)


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("any(2, symptoms, each >= 3)", "at least 2 symptoms are 3 or more"),
        (
            "any(2, symptoms, each >= 3 or change(each, 3) >= 2)",
            "at least 2 symptoms are 3 or more, or have risen by at least 2 over the last 3 days",
        ),
        ("cough >= 1 and days(cough >= 1, 3) < 3", "cough is marked yes today but on at most 1 of the 2 days before"),
        ("cough >= 1 and days(cough >= 1, 7) <= 1", "cough is marked yes today but on none of the 6 days before"),
        (
            "days(cough >= 1, 2) < 2 and spo2 < 93 and cough >= 1",
            "spo2 is below 93% and cough is marked yes today but not the day before",
        ),
        ("days_since(chemo >= 1, 14) >= 7", "Chemotherapy was last taken 7 to 14 days ago"),
        ("days_since(chemo >= 1, 14) > 7", "Chemotherapy was last taken 8 to 14 days ago"),
        ("days_since(reported(pulse), 14) < 7", "pulse was last reported at most 6 days ago"),
        ("days_since(reported(pulse), 14) = 1", "pulse was last reported yesterday"),
        ("days_since(pulse > 90, 7) <= 30", "pulse was above 90/min, most recently at most 7 days ago"),
        (
            "any(2, symptoms, max(each, 3) >= 2)",
            "for each of at least 2 symptoms, its highest value over the last 3 days is 2 or more",
        ),
        ("days(reported(pulse), 1) < 1", "pulse is not reported today"),
        ("days_since_entry > 1", "the previous entry was more than 1 day ago"),
        ("days(reported(pulse), 7) < 2", "pulse is reported on fewer than 2 of the last 7 days"),
        ("days(reported(cough), 7) < 2", "cough is answered on fewer than 2 of the last 7 days"),
        ("days(reported(pulse), 7) < 1", "pulse is reported on none of the last 7 days"),
        ("days(reported(pulse), 7) > 6", "pulse is reported on each of the last 7 days"),
        ('diarrhoea >= "Rarely"', "diarrhoea is rated “rarely” or worse"),
        (
            "score(highest(3: spo2 < 94, 7: spo2 < 90), 1: any(2, symptoms, each >= 3), -2: cough < 1) >= 4",
            "the points add up to 4 or more: 7 points if spo2 is below 90%, otherwise 3 if spo2 is below 94%; "
            "1 point if at least 2 symptoms are 3 or more; 2 points off if cough is marked no",
        ),
    ],
)
def test_a_rule_reads_as_it_would_be_said(rule, words):
    assert phrase_of(parse(rule, MEASURES), MEASURES) == words
