"""The rule learner as a scikit-learn estimator."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from diaries.cohort import table_cohort
from diaries.days import Days, Integers, Mask
from diaries.measures import Catalogue, column_key
from diaries.reading.sheet import some
from diaries.screening import screened
from rules.language.matcher import Matcher
from rules.language.nodes import Score
from rules.learning.board import MOST_NEGATIVES
from rules.learning.feedback import Learning
from rules.learning.frames import catalogue_of, days_of
from rules.learning.labels import event_among
from rules.learning.ordering import by_content
from rules.learning.round import learn_rules
from rules.scoring.figures import Costs
from rules.scoring.totals import rising_risks


class RipperClassifier(ClassifierMixin, BaseEstimator):
    """A few short rules, a point score, or both, that alert where the event is likely enough to pay.

    `fn_cost` is the price of a miss, in false alarms. `form` is "conjunctions", "score", "both", or "auto" for
    whichever does best on rows left out. `max_conditions` limits one conjunction, and `max_total_conditions` all
    conditions and a score's items together. In a DataFrame, dates, identifiers and copies of the outcome are left
    out with a warning, unless `allow` names them. The same data give the same rules: `random_state` is unused.

    `pos_label` is the event. Without it, that is the higher of two numbers, or the word that plainly says so, such
    as "admitted" against "home". Of other words, the rarer is taken, with a warning.

    After fitting, `rules_` holds the rules, `pos_label_` the event, and `excluded_` why a column was left out.

        model = RipperClassifier(fn_cost=5, pos_label="admitted").fit(table, outcome, groups=patient)
        print(*model.rules_, sep="\\n")
    """

    def __init__(
        self,
        fn_cost: float = 10,
        max_conditions: int = 4,
        max_total_conditions: int = 15,
        allow: tuple[str, ...] = (),
        random_state: int | None = None,
        pos_label: Any = None,
        form: str = "auto",
    ) -> None:
        self.fn_cost = fn_cost
        self.max_conditions = max_conditions
        self.max_total_conditions = max_total_conditions
        self.allow = allow
        self.random_state = random_state
        self.pos_label = pos_label
        self.form = form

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
        learning = Learning.checked(limits | {"form": self.form}, type(self).__name__)
        frame = self._frame(X, reset=True)
        positive = self._labels(y)
        check_consistent_length(frame, positive, groups)
        self._catalogue = catalogue_of(frame)
        for column in (column for column in self._catalogue if column.missing):
            warnings.warn(f"{column.name}: not a number, so read as unreported: {some(column.missing)}.", stacklevel=2)
        days = days_of(frame, self._catalogue)
        rows = np.arange(len(days))
        patient = rows if groups is None else pd.factorize(np.ravel(groups), sort=True, use_na_sentinel=False)[0]
        # The learner only counts, so row order matters to it only where it samples.
        order = by_content(days, positive) if len(days) > MOST_NEGATIVES else rows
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
        alerts, _ = self._judged(self._days(X))
        return self.classes_[np.where(alerts, self._event, 1 - self._event)]

    def predict_proba(self, X: Any) -> Any:
        """Weighted by cost, as with `class_weight`, so that the event passes 0.5 exactly where `predict` alerts."""
        alerts, group = self._judged(self._days(X))
        risk = self._risks[group]
        weighted = self.fn_cost * risk / (self.fn_cost * risk + 1 - risk)
        weighted = np.where(alerts, weighted.clip(0.5 + 1e-9), weighted.clip(max=0.5 - 1e-9))
        return np.column_stack([1 - weighted, weighted] if self._event else [weighted, 1 - weighted])

    def predict_risk(self, X: Any) -> Any:
        """The share of events among the training rows with the same deciding rule, or else the same total."""
        _, group = self._judged(self._days(X))
        return self._risks[group]

    def _labels(self, y: Any) -> Mask:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        if (target := type_of_target(y, "y")) != "binary":
            raise ValueError(f"Only binary classification is supported. The type of the target is {target}.")
        self.classes_, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        # With one class, as in a small fold, there is nothing to tell apart and no rule is learned.
        self._event = event_among(self.classes_, counts, self.pos_label) if len(counts) == 2 else 1
        self.pos_label_ = self.classes_[self._event] if len(counts) == 2 else self.pos_label
        return labels == self._event

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        if isinstance(X, pd.DataFrame) and X.size:
            named = all(isinstance(name, str) for name in X.columns) and X.columns.is_unique
            validate_data(self, X if named else np.empty((1, X.shape[1])), reset=reset, skip_check_array=True)
            return X
        X = validate_data(self, X, reset=reset, accept_sparse="csc", ensure_all_finite="allow-nan")
        return pd.DataFrame(X.toarray() if hasattr(X, "toarray") else X, copy=False).add_prefix("x")

    def _days(self, X: Any) -> Days:
        check_is_fitted(self)
        return days_of(self._frame(X, reset=False), self._catalogue)

    def _judged(self, days: Days) -> tuple[Mask, Integers]:
        """Each row's alert, and its group: its first conjunction, or else one after those for each of the totals."""
        matcher = Matcher(days)
        fired = [matcher.fires(rule) for rule in self.rules_]
        first = np.argmax([*fired[: self._conjunctions], np.ones(len(days), bool)], axis=0)
        total = sum(matcher.values(rule.total).astype(int) for rule in self.rules_ if isinstance(rule, Score))
        return np.any([np.zeros(len(days), bool), *fired], axis=0), first + total * (first == self._conjunctions)

    def _estimate_risks(self, days: Days, positive: Mask) -> None:
        matcher = Matcher(days)
        self.rules_.sort(key=lambda rule: (isinstance(rule, Score), -positive[matcher.fires(rule)].mean()))
        scores = [rule for rule in self.rules_ if isinstance(rule, Score)]
        size = self._conjunctions = len(self.rules_) - len(scores)
        _, group = self._judged(days)
        events, rows = np.bincount(group, positive, size + 1), np.bincount(group, minlength=size + 1)
        self._risks = (events + positive.mean()) / (rows + 1)
        for score in scores:
            rest = group >= size
            by_total = rising_risks(group[rest] - size, positive[rest], score.total.most + 1)
            self._risks = np.append(self._risks[:size], by_total)
