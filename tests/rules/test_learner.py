import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort
from diaries.simulation.cohort import simulate
from diaries.simulation.syndromes import DEMO_SYNDROMES
from rules import Matcher, parse
from rules.language.nodes import Condition
from rules.learning.board import Board
from rules.learning.counting import BitCounter
from rules.learning.feedback import Feedback, Learning
from rules.learning.round import learn_round, learn_rules
from rules.learning.shapes import shape
from rules.progress import no_progress
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer
from tests.rules.planted import calendar, cohort_of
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


def test_a_trait_of_few_patients_is_no_evidence_however_often_they_come():
    generator = np.random.default_rng(0)
    diary = calendar(40, 80).assign(wellbeing=generator.integers(40, 90, 3200))
    often = diary["patient_id"].isin(["P000", "P001", "P002"]) & (diary.index % 8 == 7)
    patients = pd.DataFrame(generator.random((40, 30)) < 0.1).add_prefix("trait_").astype(int)
    patients = patients.assign(patient_id=diary["patient_id"].unique(), trait_0=(np.arange(40) < 12).astype(int))
    visits = diary.loc[often | (diary.index % 800 == 799), ["patient_id", "date"]]
    assert learned_from(diary, visits, patients) == []


def test_stability_tells_a_syndrome_from_a_lucky_runner_up(simulated):
    learned = learn_round(simulated[0], Costs(miss=30), Feedback(), Learning(), "ripper", 0, no_progress)
    stabilities = sorted(proposal.stability for proposal in learned.proposals)
    assert stabilities[0] <= 0.5 and stabilities[-1] == 1
    assert learned.form == "conjunctions"


def test_a_bar_reaches_what_is_made_from_the_measure():
    diary, visits, _ = small_files()
    knowledge = {"groups": {"signs": ["symptom_fever"]}, "formulas": {"heat": "2 * signs"}}
    cohort = cohort_of(diary, visits, **knowledge)
    assert learn_rules(cohort, Costs(), Learning())
    assert learn_rules(cohort, Costs(), Learning(), Feedback(barred_columns=frozenset({"Symptom Fever"}))) == []


def test_every_kind_of_node_has_a_shape_and_an_unknown_one_is_refused():
    class Unknown(Condition):
        pass

    like = "score({}: latest(a, 3) - previous(a, {}) >= 1, 1: any(symptoms, days_since(each > 2, 5) < 2)) >= 2"
    assert shape(parse(like.format(2, 7))) == shape(parse(like.format(1, 14)))
    assert shape(parse("a >= 1")) != shape(parse("a < 1"))
    with pytest.raises(TypeError):
        shape(Unknown())
