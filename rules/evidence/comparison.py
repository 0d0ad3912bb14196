"""Does the experts' knowledge help, and what do readable rules cost? Everything runs on the same folds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Mask, Numbers
from diaries.errors import Refusal
from diaries.measures import Catalogue
from rules.evidence import integrations as joined
from rules.evidence.evaluation import Population, population
from rules.evidence.features import Features
from rules.evidence.folds import patient_folds
from rules.evidence.imputation import imputed
from rules.evidence.models import Effort, chance, fitted, tuned_chances, untuned
from rules.evidence.parallel import in_parallel
from rules.evidence.samples import UNDECIDED, Halves, halves, verdicts
from rules.evidence.significance import FoldFigures, Method, fold_figures, row
from rules.knowledge.knowledge import Knowledge
from rules.language.matcher import Matcher
from rules.language.nodes import Condition
from rules.learning.feedback import Feedback, Learning
from rules.learning.round import learn_rules
from rules.progress import Progress
from rules.scoring.figures import Costs

TERMS = 50  # TF-IDF features for each text
SHARES = (0.25, 0.5)
LEARNER, RULES_ALONE, IMPUTED = "rule learner", "rules alone", "forest: with Bayesian imputation"


class Findings(Population):
    folds: int
    repeats: int
    test: str  # the name of the test behind the p-values
    knowledge: list[Method]  # with and without physicians' features, bands and imputation
    models: list[Method]  # against the rule learner
    integrations: list[Method]  # models joined with the approved rules
    less_data: list[Method]  # the same, on a share of the patients
    rules_cover: float  # the share of days on which the approved rules give a verdict
    rules_get_right: float  # and on which they give the right one
    notes: list[str]


class _Part(NamedTuple):
    """Of one fold's results."""

    figures: dict[str, FoldFigures]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Comparison:
    cohort: Cohort  # described by the study's catalogue
    files: Catalogue
    knowledge: Knowledge
    risk: Sequence[Condition]
    no_risk: Sequence[Condition]
    costs: Costs
    learning: Learning
    bars: Feedback
    effort: Effort

    def run(self, seed: int, progress: Progress) -> Findings:
        cohort, effort = self.cohort, self.effort
        dealt = (patient_folds(cohort, effort.folds, seed + repeat) for repeat in range(effort.repeats))
        held_out = [fold[cohort.days.patient] == number for fold in dealt for number in range(fold.max() + 1)]
        folds, verdict = len(held_out) // effort.repeats, self._verdict
        # The long jobs go first, so that the short ones keep every core busy to the end.
        jobs = [partial(work, rows) for work in (self._models, self._with_knowledge) for rows in held_out]
        parts = in_parallel(jobs, len(jobs), progress, len(cohort.days))
        by_fold = zip(parts[: len(held_out)], parts[len(held_out) :], strict=True)
        results = [first.figures | second.figures for first, second in by_fold]
        notes = [*self._notes(), *(*part.notes for part in parts)]
        names, sets = results[0], list(self._feature_sets())

        def rows(pairs: Iterable[tuple[str, str | None]]) -> list[Method]:
            return [
                row(results, name, None if name == other else other, folds) for name, other in pairs if name in names
            ]

        by_knowledge = [(f"{model}: {name}", f"{model}: {sets[0]}") for model in (LEARNER, "forest") for name in sets]
        with_rules = [
            (name, joined.NETWORK) for name in (joined.NETWORK, joined.WEIGHTED, joined.ENSEMBLE, joined.FILTERED)
        ]
        with_rules += [(joined.TREE, joined.TREE), (joined.RULES_FIRST, joined.TREE), (RULES_ALONE, RULES_ALONE)]
        less = [
            (_with_less(name, s), _with_less(joined.NETWORK, s))
            for s in SHARES
            for name in (joined.NETWORK, joined.WEIGHTED, joined.ENSEMBLE)
        ]
        known = cohort.known
        return {
            **population(cohort),
            "folds": folds,
            "repeats": effort.repeats,
            "test": "Nadeau-Bengio corrected paired t-test",
            "knowledge": rows([*by_knowledge, (IMPUTED, f"forest: {sets[-1]}")]),
            "models": rows((name, LEARNER) for name in (LEARNER, *untuned(effort), "stacking", "voting")),
            "integrations": rows(with_rules),
            "less_data": rows(less),
            "rules_cover": float((verdict[known] != UNDECIDED).mean()),
            "rules_get_right": float((verdict == cohort.positive)[known].mean()),
            "notes": list(dict.fromkeys(notes)),
        }

    def _notes(self) -> list[str]:
        notes = []
        if len(self._feature_sets()) == 1:
            notes.append("The study has no physicians' features, causal graph or bands to compare.")
        if not (self.risk or self.no_risk):
            return [*notes, "No rule is approved, so there is nothing to join with a model."]
        notes.append("Approved rules that were learned or tuned on these patients flatter the joined models.")
        if not self.no_risk:
            notes.append("No approved rule has the action no-risk, so the rules only ever say risk.")
        return notes

    def _feature_sets(self) -> dict[str, Catalogue]:
        def unbanded(catalogue: Catalogue) -> Catalogue:
            return Catalogue(replace(column, bands=()) for column in catalogue)

        sets = {"all features": unbanded(self.knowledge.applied(self.files, selecting=False))}
        chosen = self.cohort.days.catalogue
        if self.knowledge.features or self.knowledge.graph:
            sets["physicians' features"] = unbanded(chosen)
        if any(column.bands for column in chosen.features):
            sets[f"{list(sets)[-1]} and bands"] = chosen
        return sets

    def _models(self, held_out: Mask) -> _Part:
        """Each tuned model, on one fold. This is most of the work."""
        data = self._prepared(self.cohort, held_out, banded=False)
        return self._part({name: 1.0 * (p > 0.5) for name, p in tuned_chances(data, self.effort).items()}, data, [])

    def _with_knowledge(self, held_out: Mask) -> _Part:
        """The learner and a forest under each use of the experts' knowledge, and the joined models, on one fold."""
        models = {name: model for name, (model, _) in untuned(self.effort).items()}
        predictions, notes = {}, []

        def by_forest(cohort: Cohort) -> Numbers:
            data = self._prepared(cohort, held_out, banded=True)
            return 1.0 * (chance(fitted(models["forest"], data.training), data.test.x) > 0.5)

        for name, catalogue in self._feature_sets().items():
            cohort = self.cohort.described_by(catalogue)
            training = cohort.of_patients(np.unique(cohort.days.patient[~held_out]))
            rules = learn_rules(training, self.costs, self.learning, self.bars)
            alerts = _alerts(verdicts(Matcher(cohort.days), rules, ())[held_out & cohort.known])
            predictions[f"{LEARNER}: {name}"] = predictions[LEARNER] = alerts
            predictions[f"forest: {name}"] = by_forest(cohort)
        if self.knowledge.graph:
            try:
                days = imputed(self.cohort, self.cohort.known & ~held_out, self.knowledge.parents)
                predictions[IMPUTED] = by_forest(replace(self.cohort, days=days))
            except Refusal as refusal:
                notes.append(str(refusal))
        data = self._prepared(self.cohort, held_out, banded=False)
        if self.risk or self.no_risk:
            predictions |= _joined_with_rules(data, models["neural network"], models["tree"])
        return self._part(predictions, data, notes)

    @cached_property
    def _verdict(self) -> Numbers:
        return verdicts(Matcher(self.cohort.days), self.risk, self.no_risk)

    def _prepared(self, cohort: Cohort, held_out: Mask, banded: bool) -> Halves:
        days, training = cohort.days, cohort.known & ~held_out
        features = Features.of(days, days.catalogue.features, training, TERMS, banded, self.bars)
        return halves(features, cohort, held_out, self._verdict, self.costs.ratio, self.effort.rows)

    def _part(self, predictions: dict[str, Numbers], data: Halves, notes: list[str]) -> _Part:
        figures = {name: fold_figures(each, data.test, self.costs.ratio) for name, each in predictions.items()}
        return _Part(figures, notes)


def _joined_with_rules(data: Halves, network: Any, tree: Any) -> dict[str, Numbers]:
    predictions = {RULES_ALONE: _alerts(data.test.verdict)}
    predictions |= joined.with_network(data, network) | joined.with_tree(data, tree)
    for share in SHARES:
        smaller = joined.with_network(joined.fewer_patients(data, share, 0), network)
        predictions |= {_with_less(name, share): predicted for name, predicted in smaller.items()}
    return predictions


def _alerts(verdict: Numbers) -> Numbers:
    """Where the rules are undecided, they raise no alert."""
    return np.where(verdict == UNDECIDED, 0, verdict)


def _with_less(name: str, share: float) -> str:
    return f"{name}, {share:.0%} of the patients"
