"""Does the experts' knowledge help, and what do readable rules cost? Everything runs on the same folds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed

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
        folds, notes = len(held_out) // effort.repeats, self._notes()
        verdict = verdicts(Matcher(cohort.days), self.risk, self.no_risk)
        jobs = (self._job(rows, verdict, notes) for rows in held_out)
        results = in_parallel(_run_fold, jobs, len(held_out), progress)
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

    def _job(self, held_out: Mask, verdict: Numbers, notes: list[str]) -> tuple[Any, ...]:
        """What needs the cohort is done here. Other processes get only arrays."""
        training = self.cohort.known & ~held_out
        test = held_out & self.cohort.known

        def prepared(cohort: Cohort, banded: bool) -> Halves:
            features = Features.of(cohort.days, cohort.days.catalogue.features, training, TERMS, banded, self.bars)
            return halves(features, cohort, held_out, verdict, self.costs.ratio, self.effort.rows)

        predictions, forests = {}, {}
        for name, catalogue in self._feature_sets().items():
            cohort = self.cohort.described_by(catalogue)
            rules = learn_rules(
                cohort.of_patients(np.unique(cohort.days.patient[~held_out])), self.costs, self.learning, self.bars
            )
            alerts = _alerts(verdicts(Matcher(cohort.days), rules, ())[test])
            predictions[f"{LEARNER}: {name}"] = predictions[LEARNER] = alerts
            forests[f"forest: {name}"] = prepared(cohort, banded=True)
        if self.knowledge.graph:
            try:
                days = imputed(self.cohort, training, self.knowledge.parents)
                forests[IMPUTED] = prepared(replace(self.cohort, days=days), banded=True)
            except Refusal as refusal:
                notes.append(str(refusal))
        joining = bool(self.risk or self.no_risk)
        return (prepared(self.cohort, banded=False), forests, predictions, joining, self.costs.ratio, self.effort)


def _run_fold(
    data: Halves,
    forests: dict[str, Halves],
    predictions: dict[str, Numbers],
    joining: bool,
    miss: float,
    effort: Effort,
) -> dict[str, FoldFigures]:
    models = {name: model for name, (model, _) in untuned(effort).items()}
    predictions = predictions | {name: 1.0 * (p > 0.5) for name, p in tuned_chances(data, effort).items()}
    for name, each in forests.items():
        predictions[name] = 1.0 * (chance(fitted(models["forest"], each.training), each.test.x) > 0.5)
    if joining:
        predictions[RULES_ALONE] = _alerts(data.test.verdict)
        predictions |= joined.with_network(data, models["neural network"]) | joined.with_tree(data, models["tree"])
        for share in SHARES:
            smaller = joined.with_network(joined.fewer_patients(data, share, 0), models["neural network"])
            predictions |= {_with_less(name, share): predicted for name, predicted in smaller.items()}
    return {name: fold_figures(predicted, data.test, miss) for name, predicted in predictions.items()}


def _alerts(verdict: Numbers) -> Numbers:
    """Where the rules are undecided, they raise no alert."""
    return np.where(verdict == UNDECIDED, 0, verdict)


def _with_less(name: str, share: float) -> str:
    return f"{name}, {share:.0%} of the patients"


def in_parallel(work: Callable[..., Any], jobs: Iterator[tuple[Any, ...]], total: int, progress: Progress) -> list[Any]:
    # No memory maps: they would write patients' values to temporary files.
    parallel = Parallel(
        n_jobs=min(total, cpu_count()), return_as="generator", max_nbytes=None, batch_size=1, pre_dispatch="n_jobs"
    )
    progress(0, f"Fold 1 of {total}")
    results = []
    for result in parallel(delayed(work)(*job) for job in jobs):
        results.append(result)
        progress(len(results) / total, f"Fold {min(len(results) + 1, total)} of {total}")
    return results
