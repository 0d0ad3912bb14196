from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from diaries.cohort import table_cohort
from rules.evidence.folds import split
from rules.evidence.significance import corrected
from rules.scoring.intervals import measured
from rules.scoring.risk import calibrated, judged, optimism, rounded
from tests.rules.assessments import assessed, of_mask
from tests.tables import cohort_of, days_of

GENERATOR = np.random.default_rng(0)
RISK = rounded(GENERATOR.beta(1, 5, 2000))
Y = GENERATOR.random(2000) < RISK**1.3
COHORT = table_cohort(days_of([f"{row // 10:03}" for row in range(2000)], np.arange(2000) % 10), Y)
THRESHOLDS = [0.055, 0.105, 0.305]


def test_rates_are_those_of_scikit_learn():
    alerts = RISK > 0.2
    ours = measured(of_mask(alerts, COHORT))
    theirs = {
        "sensitivity": metrics.recall_score(Y, alerts),
        "specificity": metrics.recall_score(~Y, ~alerts),
        "precision": metrics.precision_score(Y, alerts),
        "f1": metrics.f1_score(Y, alerts),
        "balanced_accuracy": metrics.balanced_accuracy_score(Y, alerts),
        "mcc": metrics.matthews_corrcoef(Y, alerts),
    }
    assert [ours[cell]["value"] for cell in ("tn", "fp", "fn", "tp")] == metrics.confusion_matrix(
        Y, alerts
    ).ravel().tolist()
    for name, value in theirs.items():
        assert ours[name]["low"] < ours[name]["value"] == pytest.approx(value)
        assert ours[name]["high"] > value


def test_a_muted_day_counts_as_caught_but_as_no_alert():
    cohort = cohort_of(days_of(["A"] * 6, range(6), pain=[9, 0, 0, 9, 9, 9]), [("A", 5)])
    found = measured(assessed(cohort, "pain > 5", cooldown_days=2))
    assert (found["sensitivity"]["value"], found["precision"]["value"]) == (3 / 4, 1 / 2)


def test_curves_and_calibration_are_those_of_scikit_learn():
    ours = {name: figure["value"] for name, figure in judged(RISK, COHORT, THRESHOLDS)["figures"].items()}
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(Y, RISK))
    assert ours["average_precision"] == pytest.approx(metrics.average_precision_score(Y, RISK))
    assert ours["brier"] == pytest.approx(metrics.brier_score_loss(Y, RISK))
    fit = LogisticRegression(tol=1e-9).fit(logit(RISK)[:, None], Y, sample_weight=np.full(len(Y), 1e6))
    assert ours["calibration_slope"] == pytest.approx(fit.coef_[0, 0], abs=1e-4)
    assert expit(ours["calibration_intercept"] + logit(RISK)).mean() == pytest.approx(Y.mean())


def test_decision_curves_are_those_of_dcurves(needs):
    needs(find_spec("dcurves"), "dcurves")
    from dcurves import dca

    theirs = dca(pd.DataFrame({"y": Y.astype(int), "risk": RISK}), "y", ["risk"], THRESHOLDS, nper=100)
    ours = judged(RISK, COHORT, THRESHOLDS)["decisions"]
    model, everyone = (theirs[theirs["model"] == name] for name in ("risk", "all"))
    assert [d["net_benefit"]["value"] for d in ours] == pytest.approx(model["net_benefit"].tolist())
    assert [d["avoided_per_100"]["value"] for d in ours] == pytest.approx(model["net_intervention_avoided"].tolist())
    assert [d["net_benefit_of_all"] for d in ours] == pytest.approx(everyone["net_benefit"].tolist())


def test_intervals_resample_patients_not_days():
    def width(patient):
        cohort = table_cohort(days_of([f"{p:03}" for p in patient], range(200)), np.ones(200, bool))
        sensitivity = measured(of_mask(np.arange(200) < 100, cohort))["sensitivity"]
        return sensitivity["high"] - sensitivity["low"]

    assert width(np.arange(200) // 20) > 3 * width(np.arange(200))


def test_folds_keep_patients_whole_and_hold_each_day_out_once():
    folds = list(split(COHORT, "patients", 5, 0))
    assert (sum(fold.held_out for fold in folds) == 1).all()
    for fold in folds:
        assert not set(fold.training.patients) & set(COHORT.days.patient[fold.held_out])


def test_a_split_by_time_learns_from_no_later_visit(demo):
    cohort = demo.core.view().data.development.cohort
    (fold,) = split(cohort, "time", 5, 0)
    assert cohort.days.day[fold.training.known].max() + 3 < cohort.days.day[fold.held_out].min()


def test_the_corrected_t_test_widens_the_plain_one_by_the_overlap():
    differences = np.random.default_rng(0).normal(0.02, 0.05, 100)
    statistic = stats.ttest_1samp(differences, 0).statistic / np.sqrt(1 + 100 / 9)
    assert corrected(differences, folds=10)[1] == pytest.approx(2 * stats.t.sf(abs(statistic), 99))


def test_risks_are_lowered_to_what_was_seen_on_the_days_that_alert():
    claimed, alerted = np.array([0.6] * 1000 + [0.01]), np.arange(1001) < 1000
    lowered = calibrated(claimed, alerted, optimism(claimed[alerted], np.arange(1000) < 300))
    assert lowered[[0, -1]] == pytest.approx([0.3, 0.01], abs=0.001)
