from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.coverage import coverage
from diaries.days import Days
from diaries.measures import Catalogue, Measure
from rules.language.matcher import Matcher
from rules.planning.contrast import differences
from rules.scoring.intervals import measured
from rules.scoring.risk import judged
from rules.scoring.severity import any_severe_symptom
from rules.scoring.subgroups import REPORTING, subgroups
from tests.rules.assessments import assessed, of_mask
from tests.tables import cohort_of, days_of


def one_visit_each(patients):
    """Four days each, and a visit on the last."""
    ids = [f"{number:03}" for number in range(patients)]
    return cohort_of(days_of(np.repeat(ids, 4), np.tile(range(4), patients)), [(id_, 3) for id_ in ids])


def warned(cohort, patients, day=0):
    return of_mask(np.isin(cohort.days.patient, patients) & (cohort.days.day == day), cohort)


@pytest.mark.parametrize(("caught", "visits"), [(5, 5), (0, 5), (3, 10), (60, 100)])
def test_a_share_of_visits_has_the_interval_of_clopper_and_pearson(caught, visits):
    share = measured(warned(one_visit_each(visits), range(caught)))["visits_caught_ahead"]
    assert (share["low"], share["high"]) == pytest.approx(stats.binomtest(caught, visits).proportion_ci(), abs=0.03)


def test_nothing_is_certain_after_five_perfect_visits():
    cohort = one_visit_each(5)
    found = measured(of_mask(cohort.positive, cohort))
    assert max(found[name]["low"] for name in ("sensitivity", "precision")) < 0.9
    assert found["cost_share"]["high"] > 0.3 and found["lead_days"]["low"] < 2
    with_quiet_days = replace(cohort, horizon=1)
    risk = np.where(with_quiet_days.positive, 0.9, 0.1)
    assert judged(risk, with_quiet_days, [0.5])["figures"]["auc"]["low"] < 0.9


def test_intervals_cover_from_five_visits():
    assert min(coverage(visits=5, caught=0.8, trials=100).values()) >= 0.93


def test_differences_are_paired():
    cohort = one_visit_each(100)
    found = differences(warned(cohort, range(58)), warned(cohort, range(50), day=2))
    assert found["visits_caught_ahead"]["value"] == pytest.approx(0.08)
    assert 0 < found["visits_caught_ahead"]["low"] < found["visits_caught_ahead"]["high"] < 0.17
    assert found["lead_days"]["value"] == 2 and found["alerts_per_100_days"]["value"] == pytest.approx(2)
    same = differences(warned(cohort, range(50)), warned(cohort, range(50)))["visits_caught_ahead"]
    assert same["low"] < 0 < same["high"] < 0.06


def test_subgroups_lead_with_the_largest_gap_and_hide_small_groups():
    rows = [
        (f"{number:02}", day, 9.0 * (day == 27), "AB"[number % 2] if number > 3 else "C")
        for number in range(24)
        for day in range(0, 29, 1 if number < 12 else 7)
    ]
    patient, day, pain, ward = zip(*rows, strict=True)
    days = days_of(patient, day, pain=pain, ward=ward)
    days = days.described_by(Catalogue([days.catalogue["pain"], Measure("ward", "category", "patients")]))
    found = subgroups(assessed(cohort_of(days, [(id_, 28) for id_ in days.patient_ids]), "pain > 5"), Matcher(days))
    assert [(g["by"], g["group"], g["gap"], g["figures"]["visits_caught_ahead"]["value"]) for g in found] == [
        (REPORTING, "daily", 1, 1),
        (REPORTING, "weekly or less", 1, 0),
        ("ward", "A", 0, 0.4),
        ("ward", "B", 0, 0.4),
    ]


@pytest.mark.parametrize(
    ("values", "facts", "rule"),
    [
        ([0, 1, 2, 3, 4], {}, "symptom_pain >= 3"),
        ([0, 2, 5, 8, 9], {}, "symptom_pain >= 7"),
        ([0, 20, 50, 60, 85], {}, "symptom_pain >= 70"),
        ([0, 1, 1, 0, 0], {"yes_no": True}, "symptom_pain >= 1"),
        ([0, 2, 5, 8, 9], {"bands": (("mild", 0), ("Severe", 6))}, "symptom_pain >= 6"),
        ([0, 2, 5, 8, 9], {"worse": "lower"}, "symptom_pain <= 3"),
        (["no"] * 5, {"levels": ("no", "some", "severe", "worse", "worst")}, 'symptom_pain >= "severe"'),
        (["no"] * 5, {"levels": ("no", "rarely", "at times", "often", "always")}, 'symptom_pain >= "often"'),
    ],
)
def test_severe_follows_the_symptoms_own_scale(values, facts, rule):
    worded = "levels" in facts
    measure = Measure.named("symptom_pain", "category" if worded else "number", **facts)
    loaded = pd.Categorical(values) if worded else np.array(values, float)
    days = Days(np.array(["A"], object), np.zeros(5, int), np.arange(5), Catalogue([measure]), lambda name: loaded)
    assert str(any_severe_symptom(Matcher(days))) == rule
