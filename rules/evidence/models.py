"""The models that rules are compared with, each tuned inside the training half."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterSampler
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from diaries.days import Mask, Numbers
from rules.evidence.folds import deal
from rules.evidence.samples import Halves, Sample

_LEAF = [0.002, 0.005, 0.01, 0.02, 0.05]  # as a share of the weight
_STACKED = ("logistic regression", "SVM", "forest", "boosting")


@dataclass(frozen=True)
class Effort:
    folds: int
    repeats: int
    candidates: int  # for each model, its starting point included
    inner_folds: int
    rows: int  # of each class
    trees: int


QUICK = Effort(folds=5, repeats=1, candidates=3, inner_folds=2, rows=1500, trees=40)
THOROUGH = Effort(folds=10, repeats=3, candidates=12, inner_folds=3, rows=5000, trees=150)


class Logistic(ClassifierMixin, BaseEstimator):
    """Weighing every row by `trust` is dividing the penalty by it, whose name differs between scikit-learn versions."""

    def __init__(self, trust: float = 1) -> None:
        self.trust = trust

    def fit(self, x: Numbers, y: Mask, sample_weight: Numbers | None = None) -> Self:
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        self.model_ = LogisticRegression(max_iter=200).fit(x, y, sample_weight=self.trust * weight)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, x: Numbers) -> Numbers:
        return self.model_.predict_proba(x)


def untuned(effort: Effort) -> dict[str, tuple[Any, dict[str, Any]]]:
    """Each model at its starting point, and the space that the search draws from."""
    tree = DecisionTreeClassifier(min_weight_fraction_leaf=0.01, max_leaf_nodes=16, random_state=0)
    forest = RandomForestClassifier(effort.trees, min_samples_leaf=5, max_features=0.2, random_state=0)
    network = MLPClassifier((16, 8), alpha=0.1, learning_rate_init=0.01, max_iter=40, batch_size=64, random_state=0)
    boosting = HistGradientBoostingClassifier(max_iter=effort.trees, max_depth=3, max_bins=32, random_state=0)
    return {
        "logistic regression": (Logistic(), {"trust": loguniform(0.03, 30)}),
        "SVM": (SVC(), {"C": loguniform(0.1, 10)}),
        "tree": (tree, {"min_weight_fraction_leaf": _LEAF, "max_leaf_nodes": [4, 8, 16, 32]}),
        "forest": (forest, {"min_samples_leaf": [2, 5, 10, 20], "max_features": ["sqrt", 0.2, 0.4]}),
        "neural network": (network, {"alpha": loguniform(0.003, 1)}),
        "bagging": (
            BaggingClassifier(tree, effort.trees // 2, random_state=0),
            {"estimator__min_weight_fraction_leaf": _LEAF, "max_features": [0.5, 0.8, 1.0]},
        ),
        "boosting": (boosting, {"max_depth": [2, 3, 4], "learning_rate": loguniform(0.04, 0.25)}),
    }


def fitted(model: Any, sample: Sample) -> Any:
    if len(set(sample.y.tolist())) < 2:
        model = DecisionTreeClassifier()  # the only one of them that takes a single class
    # A short budget of iterations is meant, and is no news to the user.
    with warnings.catch_warnings(action="ignore"):
        return clone(model).fit(sample.x, sample.y, sample_weight=sample.weight if np.ptp(sample.weight) else None)


def chance(model: Any, x: Numbers) -> Numbers:
    """Weighted by cost, so above a half means alert."""
    if not len(x):
        return np.empty(0)
    if isinstance(model, SVC):
        return expit(2 * model.decision_function(x))
    return model.predict_proba(x) @ model.classes_.astype(float)


def tuned_chances(data: Halves, effort: Effort) -> dict[str, Numbers]:
    """On the test half. The search is spelt out because stacking reuses its inner, held-out predictions."""
    training = data.training
    _, patient = np.unique(training.patient, return_inverse=True)
    inner = deal(np.bincount(patient, training.y).astype(int), effort.inner_folds, 0)[patient]
    chances, held_out = {}, {}
    for name, (start, space) in untuned(effort).items():
        drawn = ParameterSampler(space, effort.candidates - 1, random_state=0)
        candidates = [start, *(clone(start).set_params(**values) for values in drawn)]
        trials = [_inner_chances(model, training, inner) for model in candidates]
        best = int(np.argmin([_cost(trial > 0.5, training) for trial in trials]))
        chances[name], held_out[name] = chance(fitted(candidates[best], training), data.test.x), trials[best]
    below, above = (np.column_stack([each[name] for name in _STACKED]) for each in (held_out, chances))
    stack = fitted(LogisticRegression(), Sample(below, training.y, training.weight, patient, training.verdict))
    return chances | {"stacking": chance(stack, above), "voting": above.mean(axis=1)}


def _inner_chances(model: Any, sample: Sample, inner: np.ndarray) -> Numbers:
    chances = np.zeros(len(inner))
    for fold in np.unique(inner):
        if (inner != fold).any():
            chances[inner == fold] = chance(fitted(model, sample.take(inner != fold)), sample.x[inner == fold])
    return chances


def _cost(alerts: Mask, sample: Sample) -> float:
    return float(sample.weight @ (alerts != sample.y))
