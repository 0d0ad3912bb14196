"""The eight integrations of the paper on medical-informed machine learning, on the Pima table."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from diaries.cohort import Cohort
from diaries.days import Mask, Numbers
from diaries.reading.files import Source
from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_outcome_table
from rules.evidence import integrations as joined
from rules.evidence.features import Features
from rules.evidence.folds import patient_folds
from rules.evidence.imputation import imputed
from rules.evidence.models import chance, fitted
from rules.evidence.parallel import in_parallel
from rules.evidence.samples import UNDECIDED, Halves, halves, verdicts
from rules.evidence.significance import FoldFigures, fold_figures, row
from rules.knowledge.knowledge import Knowledge
from rules.language.matcher import Matcher
from rules.language.nodes import Name
from rules.language.parser import parse
from rules.progress import Progress

FOLDS, SMALL = 10, 200
RISK, NO_RISK = "mass >= 30 and plas >= 126", "mass <= 25 and plas <= 100"
_MEASURED = (1, 1000)  # a 0 means missing
# Glucose, pressure and BMI have standard cut-offs. docs/evidence.md says where the others come from.
KNOWLEDGE = {
    "columns": {
        "plas": {"plausible": _MEASURED, "bands": {"impaired": 140, "diabetic": 200}},
        "pres": {"plausible": _MEASURED, "bands": {"raised": 80, "high": 90}},
        "mass": {"plausible": _MEASURED, "bands": {"normal": 18.5, "overweight": 25, "obese": 30}},
        "insu": {"plausible": _MEASURED, "bands": {"normal": 16, "high": 167}},
        "skin": {"plausible": _MEASURED, "bands": {"medium": 20, "high": 35}},
        "pedi": {"bands": {"medium": 0.25, "high": 0.6}},
        "age": {"bands": {"middle": 35, "older": 50}},
        "preg": {"bands": {"some": 1, "many": 5}},
    },
    "formulas": {"stumvoll": "0.222 - 0.00333 * mass - 0.0000779 * insu - 0.000422 * age"},
    "graph": [
        *((cause, "outcome") for cause in ("age", "pedi", "preg", "mass")),
        *(("outcome", effect) for effect in ("plas", "insu", "pres")),
        ("mass", "skin"),
        ("mass", "pres"),
    ],
}
PAIRS = (
    ("tree on bands", joined.TREE),
    ("forest on bands, Bayesian imputation", "forest on bands, medians"),
    ("forest on linked features", "forest on all features"),
    ("tree with Stumvoll index", "tree on complete rows"),
    (joined.WEIGHTED, joined.NETWORK),
    (joined.RULES_FIRST, joined.TREE),
    (joined.ENSEMBLE, joined.NETWORK),
    (joined.FILTERED, joined.NETWORK),
    (f"{joined.ENSEMBLE}, {SMALL} rows", f"{joined.NETWORK}, {SMALL} rows"),
)


def reproduce(table: Source, repeats: int, progress: Progress) -> dict[str, Any]:
    cohort = read_outcome_table(table, "outcome", None, Reading()).cohort
    knowledge, files = Knowledge.checked(KNOWLEDGE, "Pima"), cohort.days.catalogue
    knowledge.check(files)
    linked = [column.name for column in knowledge.applied(files).features]
    cohort = cohort.described_by(knowledge.applied(files, selecting=False))
    matcher = Matcher(cohort.days)
    verdict = verdicts(matcher, [parse(RISK)], [parse(NO_RISK)])
    measured = [column.name for column in files]
    complete = replace(cohort, scored=~np.isnan(matcher.values(Name("stumvoll"))))

    def job(held_out: Mask) -> Callable[[], dict[str, FoldFigures]]:
        def prepared(of: Cohort, names: list[str], banded: bool = False) -> Halves:
            features = Features.of(of.days, [of.days.catalogue[name] for name in names], ~held_out, 0, banded)
            return halves(features, of, held_out, verdict, 1, len(held_out))

        filled = replace(cohort, days=imputed(cohort, ~held_out, knowledge.parents))
        indexed = [name for name in measured if name not in ("mass", "insu", "age")] + ["stumvoll"]
        others = {
            "tree on bands": prepared(cohort, measured, True),
            "forest on bands, medians": prepared(cohort, measured, True),
            "forest on bands, Bayesian imputation": prepared(filled, measured, True),
            "forest on all features": prepared(cohort, measured),
            "forest on linked features": prepared(cohort, linked),
            "tree on complete rows": prepared(complete, measured),
            "tree with Stumvoll index": prepared(complete, indexed),
        }
        return partial(_run_fold, prepared(cohort, measured), others, int(held_out.argmax()))

    dealt = (patient_folds(cohort, FOLDS, seed)[cohort.days.patient] for seed in range(repeats))
    jobs = (job(fold == number) for fold in dealt for number in range(FOLDS))
    results = in_parallel(jobs, FOLDS * repeats, progress)
    against = {name: other for pair in PAIRS for name, other in ((pair[1], None), pair)}
    return {
        "folds": FOLDS,
        "repeats": repeats,
        "rules_cover": float((verdict != UNDECIDED).mean()),
        "rules_get_right": float((verdict == cohort.positive).mean()),
        "integrations": [row(results, name, other, FOLDS) for name, other in against.items()],
    }


def _run_fold(data: Halves, others: dict[str, Halves], seed: int) -> dict[str, FoldFigures]:
    shape = {"max_depth": 10, "min_samples_split": 5, "class_weight": "balanced", "random_state": seed}
    tree, forest = DecisionTreeClassifier(**shape), RandomForestClassifier(**shape)
    # Patience as long as the training, so that all 24 epochs run.
    network = MLPClassifier((32, 16), batch_size=20, max_iter=24, n_iter_no_change=24, random_state=seed)
    predictions: dict[str, Numbers] = joined.with_network(data, network) | joined.with_tree(data, tree)
    smaller = joined.fewer_patients(data, SMALL / len(data.training.y), seed)
    predictions |= {f"{name}, {SMALL} rows": each for name, each in joined.with_network(smaller, network).items()}
    results = {name: fold_figures(predicted, data.test, 1) for name, predicted in predictions.items()}
    for name, each in others.items():
        model = fitted(tree if name.startswith("tree") else forest, each.training)
        results[name] = fold_figures(1.0 * (chance(model, each.test.x) > 0.5), each.test, 1)
    return results
