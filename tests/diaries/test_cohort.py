import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from diaries.quality import adherence, summary
from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort
from diaries.screening import IDENTIFIER
from diaries.simulation.cohort import simulate
from diaries.terms import Terms
from rules import Matcher
from rules.language.nodes import Has, Name
from rules.scoring.figures import Costs, score
from tests.studies import small_files
from tests.tables import cohort_of, days_of


def test_a_visit_marks_its_day_and_the_three_before_of_that_patient_only():
    days = days_of(["a"] * 6 + ["b"], [1, 2, 3, 4, 5, 6, 5])
    assert cohort_of(days, [("a", 5)]).positive.tolist() == [False, True, True, True, True, False, False]


def test_the_last_entry_is_not_the_end_of_follow_up():
    days = days_of(["a", "a", "b", "b"], [1, 9, 1, 9])
    assert cohort_of(days, [], followup_end={"a": 10}).known.tolist() == [True, False, True, True]


def test_a_visit_without_an_entry_counts_as_missed():
    cohort = cohort_of(days_of(["a", "a", "a"], [1, 2, 9]), [("a", 2), ("a", 20)])
    figures = score(np.array([True, False, True]), cohort)
    assert (figures.tp, figures.fn, figures.fp, figures.cost(Costs())) == (1, 1, 1, 11)
    assert (figures.visits, figures.visits_ahead, figures.visits_total) == (1, 1, 2)
    assert summary(cohort)["visits_without_entry"] == 1
    assert adherence(cohort).tolist() == [3 / 9]


def test_rules_that_come_too_late_or_rest_on_one_patient_are_marked():
    cohort = cohort_of(days_of(["a", "a", "b", "b"], [1, 2, 1, 2]), [("a", 2), ("b", 2)])
    late, lonely = (score(np.array(fired, bool), cohort) for fired in ([0, 1, 0, 1], [1, 1, 0, 0]))
    assert (late.too_late, late.one_patient, lonely.too_late, lonely.one_patient) == (True, False, False, True)


@pytest.mark.parametrize(("fired", "marked"), [([1, 1, 1, 0], True), ([1, 1, 1, 1], False)])
def test_a_rule_rests_on_one_patient_if_more_than_half_of_its_catches_are_theirs(fired, marked):
    cohort = cohort_of(days_of(["a", "a", "b", "b"], [1, 2, 1, 2]), [("a", 2), ("b", 2)])
    assert score(np.array(fired, bool), cohort).one_patient == marked


def test_a_day_counts_if_its_horizon_ends_on_the_last_day_of_follow_up():
    assert cohort_of(days_of(["a", "a"], [7, 8]), [], followup_end={"a": 10}).known.tolist() == [True, False]


def test_what_was_written_up_to_the_minute_of_a_visit_counts():
    diary = [{"patient_id": "a", "date": f"2026-01-05 10:0{minute}", "pain": minute} for minute in (4, 5, 6)]
    visits = [{"patient_id": "a", "date": "2026-01-05 10:05"}]
    assert read_cohort(diary, visits, None, Reading(), 3).cohort.days.highest("pain").tolist() == [5]


def test_identifiers_are_no_features():
    diary, visits, patients = small_files()
    patients = patients.assign(surname="Same", code=[f"K{n}x" for n in range(40)], mrn=range(100, 140))
    catalogue = read_cohort(diary, visits, patients, Reading(), 3).cohort.days.catalogue
    assert {column.name for column in catalogue if column.excluded == IDENTIFIER} == {"surname", "code", "mrn"}


NOTES = ["short of breath", "no fever but short of breath", "slept well", "slept well", "fever fever", None]


def test_term_weights_are_those_of_scikit_learn():
    terms = Terms(pd.Categorical(NOTES))
    theirs = TfidfVectorizer(ngram_range=(1, 3))
    matrix = theirs.fit_transform(NOTES[:-1]).toarray()
    assert sorted(map(terms.name, range(len(terms)))) == list(theirs.get_feature_names_out())
    for term in range(len(terms)):
        assert terms.weights(term)[:-1] == pytest.approx(matrix[:, theirs.vocabulary_[terms.name(term)]])


def test_a_term_has_weight_exactly_where_the_matcher_finds_it():
    notes = [*NOTES, "Can\u2019t stop. Short! Of breath", "ÜBEL, 38,5°C; short-of-breath"]
    days = days_of(["a"] * len(notes), range(len(notes)), note=notes)
    terms, matcher = Terms(days.values("note")), Matcher(days)
    for term in range(len(terms)):
        assert (terms.weights(term) > 0).tolist() == matcher.fires(Has(Name("note"), terms.name(term))).tolist()


def test_the_simulated_cohort_is_seeded_and_has_the_papers_shape(demo):
    found = demo.overview()
    assert found["simulated"] and found["patients"] == 180
    assert 16_000 < found["days"] < 18_000
    assert 0.008 < found["positive_days"] / found["days"] < 0.012
    assert sum(column["name"].startswith("symptom_") for column in found["columns"]) == 50
    pd.testing.assert_frame_equal(simulate(10, 3).diary, simulate(10, 3).diary)
