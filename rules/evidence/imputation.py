"""Missing measurements filled by inference in the experts' causal graph."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Days, Integers, Mask, Numbers
from diaries.errors import Refusal
from diaries.measures import Measure, column_key
from rules.knowledge.knowledge import OUTCOME
from rules.language.matcher import Matcher
from rules.language.nodes import Name

_LARGEST_TABLE = 1_000_000


def imputed(cohort: Cohort, training: Mask, parents: dict[str, list[str]]) -> Days:
    """Each gets the training median of its likeliest band. The outcome shapes the network but is never evidence."""
    try:
        import pyagrum
    except ImportError:
        raise Refusal(
            'Bayesian imputation needs an extra. In the project\'s folder, run: pip install ".[bayes]"'
        ) from None
    days, matcher = cohort.days, Matcher(cohort.days)
    columns = {
        column_key(c.name): c
        for c in days.catalogue
        if column_key(c.name) in parents and c.kind in ("number", "category")
    }
    columns.pop(OUTCOME, None)
    values = {key: matcher.values(Name(column.name)) for key, column in columns.items()}
    states = {key: _states(columns[key], values[key], training) for key in columns}
    network = _network(pyagrum, states | {OUTCOME: cohort.positive.astype(int)}, parents, training)
    engine = pyagrum.LazyPropagation(network)
    engine.setNumberOfThreads(1)
    patterns, pattern = np.unique(
        np.column_stack([np.zeros(len(days), int), *states.values()]), axis=0, return_inverse=True
    )
    likeliest = patterns[:, 1:].copy()
    for known in likeliest:
        if (known < 0).any():
            engine.setEvidence({key: int(state) for key, state in zip(states, known, strict=True) if state >= 0})
            for place, key in enumerate(states):
                known[place] = engine.posterior(key).toarray().argmax() if known[place] < 0 else known[place]
    filled = {}
    for place, (key, column) in enumerate(columns.items()):
        if _fillable(column):
            bands = range(network.variable(key).domainSize())
            medians = np.array([_median(values[key][training & (states[key] == band)]) for band in bands])
            filled[column.name] = np.where(states[key] < 0, medians[likeliest[pattern, place]], values[key])
    return replace(days, load=cache(lambda name: filled[name] if name in filled else days.load(name)))


def _fillable(column: Measure) -> bool:
    return column.kind == "number" and column.role not in ("symptom", "drug") and not column.formula


def _states(column: Measure, values: Any, training: Mask) -> Integers:
    """-1 where it is to be inferred. An unreported symptom is a state of its own, and stays unreported."""
    if column.kind == "category":
        return np.asarray(values.codes, int) + 1
    seen = values[training & ~np.isnan(values)]
    thirds = [0.5] if column.yes_no or not len(seen) else np.unique(np.quantile(seen, [1 / 3, 2 / 3]))
    state = np.where(np.isnan(values), -1, np.digitize(values, [lowest for _, lowest in column.bands] or thirds))
    return state if _fillable(column) else state + 1


def _network(pyagrum: Any, states: dict[str, Integers], parents: dict[str, list[str]], training: Mask) -> Any:
    network = pyagrum.BayesNet()
    sizes = {key: max(int(state.max()) + 1, 2) for key, state in states.items()}
    for key, size in sizes.items():
        network.add(pyagrum.RangeVariable(key, key, 0, size - 1))
    for key in states:
        causes = [cause for cause in parents.get(key, ()) if cause in states]
        if np.prod([float(sizes[name]) for name in (key, *causes)]) > _LARGEST_TABLE:
            raise Refusal(f"In the causal graph, {key} has too many causes for Bayesian imputation.")
        for cause in causes:
            network.addArc(cause, key)
        axes = network.cpt(key).names[::-1]
        family = np.array([states[name][training] for name in axes])
        # A little of the node's overall distribution stands in where a combination of causes was never seen.
        overall = np.bincount(family[-1][family[-1] >= 0], minlength=sizes[key]) + 1e-3
        counts = np.zeros([sizes[name] for name in axes]) + overall / overall.sum()
        np.add.at(counts, tuple(family[:, (family >= 0).all(axis=0)]), 1)
        network.cpt(key)[:] = counts / counts.sum(axis=-1, keepdims=True)
    return network


def _median(values: Numbers) -> float:
    return float(np.median(values)) if len(values) else np.nan
