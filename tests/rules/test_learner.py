import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort
from diaries.simulation.cohort import simulate
from diaries.simulation.syndromes import DEMO_SYNDROMES
from rules import Matcher, RipperClassifier, parse
from rules.learning.board import Board
from rules.learning.counting import BitCounter
from rules.learning.feedback import Feedback, Learning
from rules.learning.round import learn_round, learn_rules
from rules.progress import no_progress
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer
from tests.studies import small_files


@pytest.fixture(scope="module")
def simulated():
    files = simulate(500, seed=11)
    cohort = read_cohort(files.diary, files.visits, files.patients, Reading(), 3).cohort
    return cohort.of_patients(np.arange(200)), Scorer(cohort.of_patients(np.arange(200, 500)))


def learned_from(diary, visits, patients=None):
    return list(map(str, learn_rules(read_cohort(diary, visits, patients, Reading(), 3).cohort, Costs(), Learning())))


@pytest.mark.parametrize("miss", [10, 50])
def test_it_saves_nearly_what_the_planted_rules_save_on_new_patients(simulated, miss):
    (training, new), costs = simulated, Costs(miss=miss)
    rules = learn_rules(training, costs, Learning())
    planted = [rule for rule in (parse(s.rule) for s in DEMO_SYNDROMES) if Scorer(training).figures(rule).patients >= 3]
    assert new.together(rules).saved(costs) >= 0.9 * new.together(planted).saved(costs)
    assert sum(len(rule.conditions) for rule in rules) <= 15


def test_visits_on_random_days_give_no_rule_but_advice(simulated):
    cohort, found = simulated[0], 0
    for seed in range(10):
        rows = np.sort(np.random.default_rng(seed).choice(len(cohort.days), len(cohort.visits), replace=False))
        moved = replace(
            cohort, visits=replace(cohort.visits, patient=cohort.days.patient[rows], day=cohort.days.day[rows])
        )
        found += bool(learn_rules(moved, Costs(), Learning()))
    assert found <= 1
    learned = learn_round(moved, Costs(), Feedback(), Learning(), "ripper", 0, no_progress)
    assert "cost of a miss" in learned.advice
    assert all(proposal.weak for proposal in learned.proposals)


@pytest.mark.parametrize("share", [0.002, 0.5, 0.998])
def test_counting_is_right_for_few_days_many_days_and_nearly_all(simulated, share):
    board, generator = Board.of(simulated[0]), np.random.default_rng(0)
    bits = board.pack(generator.random((300, len(board.rows))) < 0.3)
    days, chosen = board.pack(generator.random(len(board.rows)) < share), np.arange(0, 300, 2)
    np.testing.assert_equal(BitCounter(bits, board).on(chosen, days), board.count(bits[chosen] & days))


def test_two_patients_are_no_support_however_many_days_they_give():
    diary, visits, _ = small_files()
    diary.loc[diary["patient_id"] > "P002", "symptom_fever"] = np.nan
    assert learned_from(diary, visits) == []


def test_a_symptom_is_never_asked_to_be_absent_or_low():
    diary, visits, _ = small_files()
    diary["symptom_fever"] = np.where(diary["symptom_fever"] > 0, 0, 60)
    assert learned_from(diary, visits) == []
    assert learned_from(
        diary.rename(columns={"symptom_fever": "appetite"}).assign(
            appetite=lambda d: d["appetite"] + d["wellbeing"] / 10
        ),
        visits,
    )[0].startswith("appetite < ")


def test_it_finds_words_and_drugs_given_days_before():
    diary, visits, _ = small_files()
    sick = diary.pop("symptom_fever") > 0
    assert learned_from(diary.assign(note=np.where(sick, "No appetite. Tired", "Good appetite. Tired")), visits) == [
        'note has "no appetite"'
    ]
    dosed = diary["patient_id"].isin(visits["patient_id"]) & (diary["date"] == "2026-01-16")
    assert learned_from(diary.assign(drug_x=np.where(dosed, 1, np.nan)), visits) == ["days(reported(drug_x), 5) >= 1"]


def test_it_tells_a_new_sign_from_one_that_has_gone_on_for_days():
    diary, visits, _ = small_files()
    sick = diary.pop("symptom_fever") > 0
    chronic = ~diary["patient_id"].isin(visits["patient_id"]) & (diary["date"] > "2026-01-03")
    diary = diary.assign(cough=(sick | chronic).astype(int))[["patient_id", "date", "cough"]]
    assert [rule[:-1] for rule in learned_from(diary, visits)] == ["cough >= 1 and days(cough >= 1, 7) < "]
    assert "<" not in "".join(learned_from(diary.replace({"cough": {0: np.nan}}), visits))


def test_wittgenstein_is_held_to_the_same_support_and_feedback(simulated):
    cohort, rejected, state = (simulated[0], parse("symptom_fever >= 30 and symptom_chills >= 25"), random.getstate())
    learned = learn_round(cohort, Costs(), Feedback(rejected=(rejected,)), Learning(), "wittgenstein", 0, no_progress)
    scorer = Scorer(cohort)
    assert learned.proposals and random.getstate() == state
    for proposal in learned.proposals:
        figures, fires = scorer.figures(proposal.rule), Matcher(cohort.days).fires
        assert figures.tp >= 5 and figures.patients >= 3 and figures.saved(Costs()) > 0
        assert (fires(proposal.rule) & fires(rejected)).sum() < 0.5 * (fires(proposal.rule) | fires(rejected)).sum()


@parametrize_with_checks([RipperClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    x = pd.DataFrame(generator.integers(0, 101, (4000, 4)), columns=["Body Temp (°C)", "V", "and", "d"]).astype(float)
    x = x.mask(generator.random(x.shape) < 0.05).assign(
        kind=generator.choice(list("abc"), 4000), flag=generator.random(4000) < 0.5
    )
    risky = (x["Body Temp (°C)"] >= 80) & (x["kind"] == "a")
    return (
        x,
        pd.Series(np.where(generator.random(4000) < np.where(risky, 0.7, 0.005), "sick", "fine")),
        np.arange(4000) // 10,
    )


def test_the_classifier_takes_any_names_and_types_in_any_row_order(table):
    x, y, groups = table
    model = RipperClassifier().fit(x, y, groups=groups)
    assert [set(map(str, rule.conditions)) for rule in model.rules_] == [{"`Body Temp (°C)` >= 80", 'kind = "a"'}]
    order = np.random.default_rng(1).permutation(len(y))
    assert RipperClassifier().fit(x.iloc[order], y.iloc[order], groups=groups[order]).rules_ == model.rules_
    assert ((model.predict_proba(x)[:, 1] > 0.5) == (model.predict(x) == "sick")).all()


def test_the_classifier_works_in_a_pipeline_under_a_grouped_search(table):
    x, y, groups = table
    pipeline = make_pipeline(SimpleImputer(), RipperClassifier())
    search = GridSearchCV(
        pipeline, {"ripperclassifier__fn_cost": [0.1, 10]}, scoring="balanced_accuracy", cv=GroupKFold(3)
    )
    assert search.fit(x.drop(columns="kind"), y, groups=groups).best_params_ == {"ripperclassifier__fn_cost": 10}


def test_the_classifier_keeps_a_copy_of_the_outcome_out_until_it_is_allowed(table):
    x, y = table[0].assign(copy=table[1] == "sick"), table[1]
    with pytest.warns(UserWarning, match="copy looks like the outcome"):
        assert "copy" not in RipperClassifier().fit(x, y).rules_[0].columns
    assert RipperClassifier(allow=("copy",)).fit(x, y).rules_[0].columns == ("copy",)


def test_three_of_four_signs_become_one_rule():
    generator = np.random.default_rng(0)
    x = pd.DataFrame(generator.random((6000, 6)) < 0.25, columns=list("abcdef"))
    y = generator.random(6000) < np.where(x[list("abcd")].sum(axis=1) >= 3, 0.5, 0.005)
    assert list(map(str, RipperClassifier().fit(x, y).rules_)) == ["at_least(3, a >= 1, b >= 1, c >= 1, d >= 1)"]


def graded(seed, rows):
    """Simulated: risk rises a little with each of four measures, so no rule is the true one."""
    generator = np.random.default_rng(seed)
    x = pd.DataFrame(generator.normal(size=(rows, 6)).round(2), columns=list("abcdef"))
    return x, generator.random(rows) < 1 / (1 + np.exp(1.5 - 1.2 * x[list("abcd")].sum(axis=1)))


def test_smoothed_rules_do_not_depend_on_the_order_of_rows_or_columns():
    x, y = graded(0, 500)
    assert RipperClassifier().fit(x.iloc[::-1, ::-1], y[::-1]).rules_ == RipperClassifier().fit(x, y).rules_
