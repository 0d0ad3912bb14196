"""Four ways to join experts' rules and a model. Each gives 1, 0, or NaN where it withholds a prediction."""

from dataclasses import replace
from typing import Any

import numpy as np

from diaries.days import Numbers
from rules.evidence.models import chance, fitted
from rules.evidence.samples import UNDECIDED, Halves

ALPHA = 3  # the extra weight of a case that the rules get right
NETWORK, WEIGHTED, ENSEMBLE, FILTERED = "network alone", "weighted loss", "ensemble", "filtered output"
TREE, RULES_FIRST = "tree alone", "rules-first tree"


def with_network(data: Halves, network: Any) -> dict[str, Numbers]:
    training, test = data.training, data.test
    plain = chance(fitted(network, training), test.x)
    heavier = replace(training, weight=training.weight * (1 + ALPHA * (training.verdict == training.y)))
    alone = 1.0 * (plain >= 0.5)
    return {
        NETWORK: alone,
        WEIGHTED: 1.0 * (chance(fitted(network, heavier), test.x) >= 0.5),
        ENSEMBLE: 1.0 * (plain + test.verdict >= 1),
        FILTERED: np.where((test.verdict == UNDECIDED) | (test.verdict == alone), alone, np.nan),
    }


def with_tree(data: Halves, tree: Any) -> dict[str, Numbers]:
    """The rules make the first split, and a tree grows in each branch."""
    training, test = data.training, data.test
    branched = 1.0 * (test.verdict == 1)
    for verdict in np.unique(training.verdict):
        branch = fitted(tree, training.take(training.verdict == verdict))
        branched[test.verdict == verdict] = chance(branch, test.x[test.verdict == verdict]) > 0.5
    return {TREE: 1.0 * (chance(fitted(tree, training), test.x) > 0.5), RULES_FIRST: branched}


def fewer_patients(data: Halves, share: float, seed: int) -> Halves:
    patients = np.random.default_rng(seed).permutation(np.unique(data.training.patient))
    kept = np.isin(data.training.patient, patients[: max(1, round(share * len(patients)))])
    return replace(data, training=data.training.take(kept))
