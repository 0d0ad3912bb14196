"""The rule learner as a scikit-learn estimator."""

import warnings
from dataclasses import replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from diaries.cohort import table_cohort
from diaries.days import Days, Integers, Mask
from diaries.measures import Catalogue, Measure, column_key
from diaries.screening import screened
from diaries.words import is_prose
from rules.language.matcher import Matcher
from rules.learning.board import MOST_NEGATIVES
from rules.learning.feedback import Learning
from rules.learning.round import learn_rules
from rules.scoring.figures import Costs

_FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}


class RipperClassifier(ClassifierMixin, BaseEstimator):
    """A few short rules that alert where `classes_[1]` is likely enough to pay.

    `fn_cost` is the price of a miss, in false alarms. `max_conditions` limits one rule and
    `max_total_conditions` all of them. In a DataFrame, dates, identifiers and copies of the outcome are left
    out with a warning, unless `allow` names them. The same data give the same rules: `random_state` is unused.

    After fitting, `rules_` holds the rules and `excluded_` the reason for each column left out.
    """

    def __init__(
        self,
        fn_cost: float = 10,
        max_conditions: int = 4,
        max_total_conditions: int = 15,
        allow: tuple[str, ...] = (),
        random_state: int | None = None,
    ) -> None:
        self.fn_cost = fn_cost
        self.max_conditions = max_conditions
        self.max_total_conditions = max_total_conditions
        self.allow = allow
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.classifier_tags.multi_class = False
        tags.classifier_tags.poor_score = True  # it minimises cost, not errors
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` gives each row's patient; without it, each row is its own."""
        costs = Costs.checked({"miss": self.fn_cost}, "fn_cost")
        limits = {"max_conditions": self.max_conditions, "max_total_conditions": self.max_total_conditions}
        learning = Learning.checked(limits, type(self).__name__)
        frame = self._frame(X, reset=True)
        positive = self._labels(y)
        check_consistent_length(frame, positive, groups)
        self._catalogue = _catalogue(frame)
        days = _days(frame, self._catalogue)
        rows = np.arange(len(days))
        patient = rows if groups is None else pd.factorize(np.ravel(groups), sort=True, use_na_sentinel=False)[0]
        # The learner only counts, so row order matters to it only where it samples.
        order = _by_content(days, positive) if len(days) > MOST_NEGATIVES else rows
        if groups is not None:
            order = order[np.argsort(patient[order], kind="stable")]
            patient = patient[order]
        days = replace(days if (order == rows).all() else days.take(order), patient=patient, day=rows)
        cohort = table_cohort(days, positive[order])
        if isinstance(X, pd.DataFrame):
            allowed = set(map(column_key, self.allow))
            columns = (replace(c, excluded="") if column_key(c.name) in allowed else c for c in screened(cohort))
            cohort = cohort.described_by(Catalogue(columns))
        self.excluded_ = {column.name: column.excluded for column in cohort.days.catalogue if column.excluded}
        if self.excluded_:
            reasons = "; ".join(f"{name} {reason}" for name, reason in self.excluded_.items())
            warnings.warn(f"Left out of learning: {reasons}. Name a column in `allow` to use it.", stacklevel=2)
        self.rules_ = learn_rules(cohort, costs, learning)
        self._estimate_risks(days, positive[order])
        return self

    def predict(self, X: Any) -> Any:
        first = self._first_rule(X)
        return self.classes_[(first < len(self.rules_)).astype(int)]

    def predict_proba(self, X: Any) -> Any:
        """Weighted by cost, as with `class_weight`, so that it passes 0.5 exactly where `predict` alerts."""
        risk = self.predict_risk(X)
        weighted = self.fn_cost * risk / (self.fn_cost * risk + 1 - risk)
        alerts = self._first_rule(X) < len(self.rules_)
        weighted = np.where(alerts, weighted.clip(0.5 + 1e-9), weighted.clip(max=0.5 - 1e-9))
        return np.column_stack([1 - weighted, weighted])

    def predict_risk(self, X: Any) -> Any:
        """The share of positives among the training rows that the same rule, or no rule, decided."""
        first = self._first_rule(X)
        return self._risks[first]

    def _labels(self, y: Any) -> Mask:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        if (target := type_of_target(y, "y")) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {target}.")
        self.classes_, labels = np.unique(y, return_inverse=True)
        return labels == 1

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) and X.size:
            named = all(isinstance(name, str) for name in X.columns) and X.columns.is_unique
            validate_data(self, X if named else np.empty((1, X.shape[1])), reset=reset, skip_check_array=True)
            return X
        X = validate_data(self, X, reset=reset, accept_sparse="csc", ensure_all_finite="allow-nan")
        return pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X, copy=False).add_prefix("x")

    def _first_rule(self, X: Any) -> Integers:
        check_is_fitted(self)
        return self._decided_by(_days(self._frame(X, reset=False), self._catalogue))

    def _decided_by(self, days: Days) -> Integers:
        matcher = Matcher(days)
        return np.argmax([*map(matcher.fires, self.rules_), np.ones(len(days), bool)], axis=0)

    def _estimate_risks(self, days: Days, positive: Mask) -> None:
        matcher = Matcher(days)
        self.rules_.sort(key=lambda rule: -positive[matcher.fires(rule)].mean())
        first, size = self._decided_by(days), len(self.rules_) + 1
        self._risks = (np.bincount(first, positive, size) + positive.mean()) / (np.bincount(first, minlength=size) + 1)


def _catalogue(frame: pd.DataFrame) -> Catalogue:
    columns: dict[str, Measure] = {}
    for place, (label, dtype) in enumerate(zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)):
        name = str(label) or "unnamed"
        while column_key(name) in columns:
            name += "_"
        if dtype.kind in "mM":
            column = Measure.named(name, "date")
        elif dtype.kind in "biuf":
            column = Measure.named(name, "number", yes_no=dtype.kind == "b")
        else:
            cells = frame.iloc[:, place].dropna()
            inferred = pd.api.types.infer_dtype(cells)
            if inferred in ("boolean", "integer", "floating", "mixed-integer-float", "decimal", "empty"):
                column = Measure.named(name, "number")
            elif inferred in ("date", "datetime"):
                column = Measure.named(name, "date")
            else:
                column = Measure.named(name, "text" if is_prose(name, list(map(str, cells.unique()))) else "category")
        columns[column_key(name)] = column
    return Catalogue(columns.values())


def _days(frame: pd.DataFrame, catalogue: Catalogue) -> Days:
    places = {column.name: place for place, column in enumerate(catalogue)}
    # A table of nothing but floats is read as one block, which is far quicker than column by column.
    block = np.asfortranarray(frame.to_numpy(float)) if set(frame.dtypes) <= _FLOATS else None

    @cache
    def load(name: str) -> Any:
        kind = catalogue[name].kind
        if kind == "number":
            place = places[name]
            numbers = frame.iloc[:, place].to_numpy(float, na_value=np.nan) if block is None else block[:, place]
            return np.where(np.isinf(numbers), np.nan, numbers) if np.isinf(numbers).any() else numbers
        cells = frame.iloc[:, places[name]]
        return np.where(cells.isna(), np.nan, 0.0) if kind == "date" else pd.Categorical(cells.astype("str"))

    rows = np.arange(len(frame))
    return Days(rows.astype(object), rows, np.zeros_like(rows), catalogue, load, dated=False)


def _by_content(days: Days, positive: Mask) -> Integers:
    """Rows by their content, so that the order in which they came cannot matter."""
    fingerprint = positive.astype(np.uint64)
    for column in days.catalogue:
        values = days.values(column.name)
        fingerprint *= np.uint64(0x9E3779B97F4A7C15)
        fingerprint += values.codes.astype(np.uint64) if hasattr(values, "codes") else values.view(np.uint64)
    return np.argsort(fingerprint, kind="stable")
