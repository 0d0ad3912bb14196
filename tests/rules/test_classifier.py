import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rules import RipperClassifier
from tests.rules.planted import graded


@pytest.mark.filterwarnings("ignore:Alerting on")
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


@pytest.mark.parametrize(
    ("event", "other"),
    [("admitted", "home"), ("Died", "Survived"), ("event", "no event"), ("not well", "well"), ("1", "0"), (2, 1)],
)
@pytest.mark.parametrize("share", [0.2, 0.8])
def test_it_alerts_on_the_label_that_says_so_be_it_rare_or_common(event, other, share):
    x = pd.DataFrame({"pulse": np.arange(200.0) / 3})
    y = np.where(x["pulse"] >= x["pulse"].quantile(1 - share), event, other)
    with warnings.catch_warnings(action="error"):
        model = RipperClassifier().fit(x, y)
    assert model.pos_label_ == event
    assert (model.predict(x)[y == event] == event).all()
    assert (model.classes_[model.predict_proba(x).argmax(axis=1)] == model.predict(x)).all()


def test_of_words_that_say_nothing_it_names_its_guess_and_pos_label_settles_it():
    x = pd.DataFrame({"pulse": np.arange(200.0) / 3})
    y = np.where(x["pulse"] > 50, "apple", "pear")
    with pytest.warns(UserWarning, match="'apple', the rarer label"):
        assert RipperClassifier().fit(x, y).pos_label_ == "apple"
    assert str(RipperClassifier(pos_label="pear").fit(x, y).rules_[0]).startswith("pulse < ")
    with pytest.raises(ValueError, match="not among the labels"):
        RipperClassifier(pos_label="plum").fit(x, y)


def test_it_takes_binned_worded_period_and_sparse_columns():
    generator = np.random.default_rng(0)
    age, pain = generator.integers(20, 90, 1500), generator.integers(0, 5, 1500)
    flag = generator.random(1500) < 0.03
    x = pd.DataFrame(
        {
            "band": pd.cut(age, [0, 40, 60, 75, 100]),
            "pain": np.array(["None", "Mild", "Moderate", "Severe", "Very severe"])[pain],
            "month": pd.period_range("2020-01", periods=1500, freq="M"),
            "flag": pd.arrays.SparseArray(flag.astype(float), fill_value=0),
            "ward": pd.arrays.SparseArray(np.where(age % 2, "east", None)),
        }
    )
    y = ((age > 60) & (pain >= 3)) | flag
    with pytest.warns(UserWarning, match="month is a date"):
        model = RipperClassifier().fit(x, y)
    assert set(map(str, model.rules_)) == {'band >= "(60, 75]" and pain >= "Severe"', "flag > 0"}
    assert (model.predict(x) == y).all()


def test_a_score_gives_risks_by_degrees_whatever_the_order_of_rows_and_columns():
    (x, y), (new_x, new_y) = graded(0, 500), graded(1, 3000)
    model = RipperClassifier().fit(x, y)
    assert roc_auc_score(new_y, model.predict_risk(new_x)) > 0.84
    assert RipperClassifier().fit(x.iloc[::-1, ::-1], y[::-1]).rules_ == model.rules_


@pytest.fixture
def temperatures():
    random = np.random.default_rng(1)
    temp = random.normal(37.1, 0.7, 1500).round(1)
    return pd.DataFrame({"temp": temp}), random.random(1500) < 0.02 + 0.7 * (temp >= 38.2)


@pytest.mark.parametrize("cell", ["n/a", "?", "38,5", ">41", " 37 ", None])
@pytest.mark.parametrize("dtype", [object, "str"])
def test_numbers_that_are_written_as_text_give_the_clean_columns_rule(temperatures, cell, dtype):
    table, ill = temperatures
    untidy = table.astype(dtype)
    untidy.loc[0, "temp"] = cell
    model = RipperClassifier(fn_cost=3).fit(untidy, ill)
    assert model.rules_ == RipperClassifier(fn_cost=3).fit(table, ill).rules_
    assert model.predict(pd.DataFrame({"temp": ["39,9", "37.0", "?"]})).tolist() == [True, False, False]


def test_a_word_among_numbers_is_named_and_a_new_one_is_refused(temperatures):
    table, ill = temperatures
    untidy = table.astype(object)
    untidy.loc[0, "temp"] = "refused"
    with pytest.warns(UserWarning, match="temp: not a number.*refused"):
        model = RipperClassifier(fn_cost=3).fit(untidy, ill)
    assert not model.predict(untidy)[0]
    with pytest.raises(ValueError, match="temp holds numbers, but also high"):
        model.predict(pd.DataFrame({"temp": ["high"]}))
