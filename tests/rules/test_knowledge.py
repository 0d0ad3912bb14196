import numpy as np
import pytest

from diaries import Refusal
from diaries.cohort import table_cohort
from diaries.measures import Catalogue, Measure
from rules import Matcher, parse
from rules.evidence import integrations
from rules.evidence.imputation import imputed
from rules.evidence.models import QUICK, untuned
from rules.evidence.samples import Halves, Sample
from rules.knowledge.knowledge import Knowledge
from tests.tables import days_of

DAYS = days_of(["a"] * 3, [1, 2, 3], temp=[37, 385, 39], symptom_a=[None, 10, None], symptom_b=[None, 50, 20])


def fires(rule, **knowledge):
    days = DAYS.described_by(Knowledge(**knowledge).applied(DAYS.catalogue))
    return Matcher(days).fires(parse(rule, days.catalogue)).tolist()


def features(**knowledge):
    return [column.name for column in Knowledge(**knowledge).applied(DAYS.catalogue).features]


def test_an_implausible_value_is_unreported_in_formulas_too():
    knowledge = {"columns": {"temp": {"plausible": [34, 43]}}, "formulas": {"twice": "2 * above", "above": "temp - 37"}}
    assert fires("temp > 38", **knowledge) == fires("twice > 1", **knowledge) == [False, False, True]


def test_a_group_is_its_worst_member_and_is_a_symptom_itself():
    assert fires("any >= 20", groups={"any": ["symptom_*"]}) == [False, True, True]
    assert Knowledge(groups={"any": ["symptom_*"]}).applied(DAYS.catalogue)["any"].role == "symptom"


def test_features_and_the_graph_choose_what_is_learned_from():
    assert features(features=["symptom_*"]) == ["symptom_a", "symptom_b"]
    assert features(graph=[("temp", "outcome"), ("outcome", "symptom_b"), ("temp", "symptom_a")]) == [
        "temp",
        "symptom_b",
    ]


def test_a_formula_does_not_smuggle_in_a_column_that_is_kept_out():
    files, formulas = Catalogue([Measure("absent", "number", excluded="leaks")]), {"copy": "absent + 0"}
    assert Knowledge(formulas=formulas).applied(files).features == []
    assert len(Knowledge(formulas=formulas, allow=["absent"]).applied(files).features) == 2


@pytest.mark.parametrize(
    ("knowledge", "message"),
    [
        ({"formulas": {"p": "q + 1", "q": "p + 1"}}, "circle"),
        ({"graph": [("temp", "outcome"), ("outcome", "temp")]}, "circle"),
        ({"formulas": {"temp": "symptom_a + 1"}}, "already a column"),
        ({"formulas": {"p": "tmp + 1"}}, "Did you mean temp"),
        ({"columns": {"tempp": {"unit": "°C"}}}, "Did you mean temp"),
        ({"groups": {"g": ["symptom_a", "nothing"]}}, "names nothing"),
        ({"formulas": {"f0": "temp"} | {f"f{n + 1}": f"f{n} + f{n}" for n in range(30)}}, "too large"),
    ],
)
def test_knowledge_that_cannot_work_is_refused(knowledge, message):
    with pytest.raises(Refusal, match=message):
        Knowledge(**knowledge).check(DAYS.catalogue)


def test_imputation_follows_the_graph_and_sees_neither_held_out_rows_nor_outcomes():
    def filled(outcomes, held_out_value):
        weight = [50, 90] * 20 + [50, 90, 90, 90]
        pressure = [70, 100] * 20 + [None, None, held_out_value, held_out_value]
        days = days_of(
            [f"{row:02}" for row in range(44)], [0] * 44, weight=weight, pressure=pressure, symptom_x=[1] * 43 + [None]
        )
        parents = Knowledge(graph=[("weight", "pressure"), ("outcome", "pressure"), ("outcome", "symptom_x")]).parents
        return imputed(
            table_cohort(days, np.array([True, True, False, False] * 10 + outcomes)), np.arange(44) < 40, parents
        )

    days = filled([True] * 4, 500)
    assert (
        days.values("pressure")[40:42].tolist()
        == filled([False] * 4, 1).values("pressure")[40:42].tolist()
        == [70, 100]
    )
    assert np.isnan(days.values("symptom_x")[43])


def test_the_ensemble_follows_the_rules_and_filtering_withholds_what_contradicts_them():
    x = np.linspace(0, 1, 200)[:, None]
    training = Sample(x, x[:, 0] > 0.5, np.ones(200), np.arange(200), np.full(200, 0.5))
    test = Sample(
        np.array([[0.1], [0.7], [0.9], [0.9]]), np.ones(4, bool), np.ones(4), np.arange(4), np.array([1, 0, 0.5, 1])
    )
    joined = integrations.with_network(Halves(training, test, []), untuned(QUICK)["logistic regression"][0])
    assert joined[integrations.NETWORK].tolist() == [0, 1, 1, 1]
    assert joined[integrations.ENSEMBLE].tolist() == [1, 0, 1, 1]
    np.testing.assert_equal(joined[integrations.FILTERED], [np.nan, np.nan, 1, 1])
