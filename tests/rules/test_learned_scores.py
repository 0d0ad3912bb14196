from itertools import groupby

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from benchmarks.cases import programme_cohort
from rules import Matcher, parse
from rules.language.nodes import Score
from rules.learning import logistic
from rules.learning.choice import chosen_rules
from rules.learning.feedback import TOO_COMPLICATED, TOO_MANY_FALSE_ALARMS, Feedback, Learning
from rules.learning.learner import Learner
from rules.learning.round import learn_round, learn_rules
from rules.progress import no_progress
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer
from rules.scoring.totals import risk_by_total
from tests.rules.planted import calendar, cohort_of, graded, table_of

COSTS = Costs(miss=3)


@pytest.fixture(scope="module")
def training():
    return table_of(*graded(0, 600))


@pytest.fixture(scope="module")
def new():
    return Scorer(table_of(*graded(1, 10_000)))


def round_on(cohort, costs=COSTS, **feedback):
    return learn_round(cohort, costs, Feedback(**feedback), Learning(), "ripper", 0, no_progress)


def saved(scorer, rules, costs=COSTS):
    figures = scorer.together(rules)
    return figures.saved(costs) / figures.baseline(costs)


def test_the_logistic_fit_is_scikit_learns():
    x, y = graded(0, 300)
    counts = np.linspace(0.5, 2, 300)
    ours = logistic.fit(np.vstack([np.ones(300), x.T]), y.to_numpy(float), counts, 2.0).weights
    theirs = LogisticRegression(tol=1e-8).fit(x, y, counts / 2)
    np.testing.assert_allclose(ours, [*theirs.intercept_, *theirs.coef_[0]], atol=0.02)


def test_where_risk_adds_up_a_score_wins_and_beats_conjunctions_on_new_rows(training, new):
    (score,) = learn_rules(training, COSTS, Learning())
    assert isinstance(score, Score) and len(score.conditions) <= 15
    assert parse(str(score)) == score
    assert saved(new, [score]) > saved(new, learn_rules(training, COSTS, Learning(form="conjunctions"))) + 0.03


@pytest.mark.parametrize("miss", [1, 10])
def test_the_cut_off_is_near_the_cheapest_on_new_rows(training, new, miss):
    costs = Costs(miss=miss)
    (score,) = learn_rules(training, costs, Learning(form="score"))
    by_cut_off = [saved(new, [Score(score.total, cut_off)], costs) for cut_off in range(1, score.total.most)]
    assert saved(new, [score], costs) > max(by_cut_off) - 0.02


def test_a_scores_totals_agree_with_its_rules(training, new):
    fitted = Learner.prepare(training, Matcher(training.days), Feedback(), Learning()).point_score()
    assert ((fitted.totals(new.matcher) >= 7) == new.matcher.fires(fitted.rule(7))).all()


def test_a_score_keeps_to_the_limit_on_conditions(training):
    (score,) = learn_rules(training, COSTS, Learning(form="score", max_total_conditions=4))
    assert len(score.conditions) == 4


def test_a_sharp_syndrome_stands_beside_a_score():
    generator = np.random.default_rng(0)
    x = pd.DataFrame(generator.random((30_000, 12)) < 0.25, columns=list("abcdefghijkl"))
    syndrome = x["k"] & x["l"] & x["j"]
    risk = np.where(syndrome, 0.9, 1 / (1 + np.exp(7.5 - 1.2 * x[list("abcdefghi")].sum(axis=1))))
    learned = round_on(table_of(x, generator.random(30_000) < risk), Costs(miss=5))
    rules = [proposal.rule for proposal in learned.proposals if not proposal.weak]
    assert learned.form == "both"
    assert str(rules[0]) == "j >= 1 and k >= 1 and l >= 1" and isinstance(rules[-1], Score)
    assert sum(len(rule.conditions) for rule in rules) <= 15


def test_noise_gives_no_score():
    generator = np.random.default_rng(0)
    tables = (pd.DataFrame(generator.normal(size=(400, 20)).round(2)).add_prefix("x") for _ in range(10))
    assert sum(bool(learn_rules(table_of(x, generator.random(400) < 0.05), COSTS, Learning())) for x in tables) <= 1


def test_what_a_round_expects_is_nearer_the_truth_than_what_it_saw():
    def with_noise(seed, rows):
        x, y = graded(seed, rows)
        return table_of(
            x.join(pd.DataFrame(np.random.default_rng(-seed % 99).normal(size=(rows, 30))).add_prefix("n")), y
        )

    costs, new, flattery, error = Costs(miss=2), Scorer(with_noise(50, 4000)), [], []
    for seed in range(8):
        cohort = with_noise(seed, 300)
        learned = round_on(cohort, costs)
        rules = [proposal.rule for proposal in learned.proposals if not proposal.weak]
        flattery.append(saved(Scorer(cohort), rules, costs) - saved(new, rules, costs))
        error.append(learned.expected.saved - saved(new, rules, costs))
    assert np.mean(flattery) > 0.09
    assert abs(np.mean(error)) < 0.05


def test_risk_never_falls_as_the_total_rises(training):
    score = parse("score(2: a >= 0, 2: b >= 0, 1: e >= 0, 1: f >= 2) >= 3")
    totals = risk_by_total(score, Matcher(training.days), training)
    risks = [total.risk for total in totals]
    assert [total.total for total in totals] == list(range(len(totals)))
    assert sum(total.days for total in totals) == 600
    assert risks == sorted(risks) and 0 < risks[0] < 0.15 and 0.4 < risks[-1] < 1


def test_a_rejected_score_returns_only_as_its_reason_asks(training):
    (score,) = learn_rules(training, COSTS, Learning())
    figures = Scorer(training).figures

    def after(*reasons):
        learned = round_on(training, rejected=(score,), objections=tuple((score, reason) for reason in reasons))
        return [proposal.rule for proposal in learned.proposals if not proposal.weak]

    assert after() == []
    (stricter,) = after(TOO_MANY_FALSE_ALARMS)
    assert stricter.total == score.total and figures(stricter).fp <= 2 / 3 * figures(score).fp
    (shorter,) = after(TOO_COMPLICATED)
    assert len(shorter.conditions) <= len(score.conditions) / 2 and figures(shorter).saved(COSTS) > 0


def test_a_score_follows_a_risk_that_jumps_at_one_value():
    def jumping(seed, rows):
        x, y = graded(seed, rows)
        return table_of(x, y | (x["e"] > 1.5))

    (score,) = learn_rules(jumping(0, 2000), COSTS, Learning(form="score"))
    new = Scorer(jumping(1, 5000))
    assert new.matcher.fires(score)[new.matcher.fires(parse("e > 1.7"))].mean() > 0.8


def test_items_on_one_measure_stand_together():
    cohort = programme_cohort(200, seed=0)
    (score,) = learn_rules(cohort, Costs(), Learning(form="score"))
    measures = [frozenset(part.columns) for part in score.total.parts]
    assert len(list(groupby(measures))) == len(set(measures)) < len(measures)


def test_cost_ratios_that_share_a_learner_get_the_rules_that_each_gets_alone(training):
    shared = Learner.prepare(training, Matcher(training.days), Feedback(), Learning())
    for costs in (Costs(miss=1), Costs(miss=10), Costs(miss=3)):
        assert chosen_rules(shared, costs) == learn_rules(training, costs, Learning())


@pytest.mark.parametrize("seed", range(4))
def test_measures_without_an_effect_get_no_points_and_no_band_passes_ten(seed):
    (score,) = learn_rules(table_of(*graded(seed, 2000)), COSTS, Learning())
    assert set(score.columns) == set("abcd")
    assert max(item.points for item in score.total.items) <= 10


@pytest.mark.parametrize("seed", range(3))
def test_a_sharp_cut_is_not_blurred_into_bands(seed):
    generator = np.random.default_rng(seed)
    x = pd.DataFrame({"spo2": generator.normal(97, 1.6, 8000).round().clip(max=100), "pulse": generator.random(8000)})
    ill = generator.random(8000) < 0.02
    x.loc[ill & (generator.random(8000) < 0.9), "spo2"] = generator.integers(88, 93)
    (rule,) = learn_rules(table_of(x, ill), Costs(), Learning())
    assert len(rule.conditions) == 1


def test_a_stricter_score_is_expected_to_do_worse_than_it_did_on_the_rows_it_saw():
    gaps = []
    for seed in range(4):
        training = table_of(*graded(seed, 200))
        (score,) = learn_rules(training, COSTS, Learning(form="score"))
        version = round_on(training, rejected=(score,), objections=((score, TOO_MANY_FALSE_ALARMS),)).proposals[0]
        gaps.append(saved(Scorer(training), [version.rule]) - version.expected.saved)
    assert np.mean(gaps) > 0.04


def objected_to(rule, x, y):
    rule = parse(rule)
    proposals = round_on(
        table_of(x, y), Costs(), rejected=(rule,), objections=((rule, TOO_MANY_FALSE_ALARMS),)
    ).proposals
    return [proposal for proposal in proposals if set(rule.columns) <= set(proposal.rule.columns)]


def test_a_stricter_version_seldom_narrows_by_what_is_only_chance():
    narrowed = 0
    for generator in map(np.random.default_rng, range(30)):
        x = pd.DataFrame(generator.integers(0, 2, (2000, 12))).add_prefix("trait")
        x["fever"] = (generator.random(2000) < 0.04).astype(int)
        narrowed += bool(objected_to("fever >= 1", x, generator.random(2000) < np.where(x["fever"], 0.3, 0.002)))
    assert narrowed <= 10


def test_a_version_of_a_rule_that_found_nothing_is_only_a_runner_up():
    generator = np.random.default_rng(3)
    x, y = pd.DataFrame(generator.random((600, 8)).round(2), columns=list("abcdefgh")), generator.random(600) < 0.1
    assert [proposal.weak for proposal in objected_to("a >= 0.2", x, y)] == [True]


def test_visits_that_follow_silence_are_named_as_the_cause():
    days = calendar(20, 30).assign(pulse=80)
    advice = round_on(cohort_of(days[days.index % 30 < 20], days[days.index % 30 == 27])).advice
    assert "20 of the 20 visits" in advice and "silent_days" in advice
