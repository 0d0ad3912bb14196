"""Running learners on cases, and printing what they cost."""

import os
import pickle
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.cases import Case
from benchmarks.peers import Outcome, Split
from diaries.cohort import Cohort
from rules.language.nodes import Condition
from rules.scoring.scorer import Scorer

PEERS: dict[str, Callable[[Split], Outcome]] = {
    "Logistic": peers.logistic,
    "LightGBM": peers.lightgbm,
    "FasterRisk": peers.fasterrisk,
    "NEWS": partial(peers.bedside, peers.news),
    "SIRS": partial(peers.bedside, peers.sirs),
}


def of_rules(case: Case, learn: Callable[[Cohort], list[Condition]]) -> list[Outcome]:
    outcomes = []
    for training, test in case.splits:
        cohort, start = case.cohort.of_patients(training), time.process_time()
        rules = learn(cohort)
        seconds, scored = time.process_time() - start, Scorer(case.cohort.of_patients(test)).together(rules)
        length = sum(len(rule.conditions) for rule in rules)
        outcomes.append(Outcome(scored.cost(case.costs), scored.baseline(case.costs), length, seconds))
    return outcomes


def of_peer(case: Case, name: str) -> list[Outcome]:
    """One of PEERS, or "JRip -N 5". Results are kept in the folder that PEER_RESULTS names, if it is set."""
    folder = os.environ.get("PEER_RESULTS")
    kept = Path(folder, f"{case.name} {len(case.splits)} {name}".replace(":", " to ")) if folder else None
    if kept and kept.exists():
        return pickle.loads(kept.read_bytes())
    splits = (Split.of(case.cohort, *patients, case.costs.miss) for patients in case.splits)
    outcomes = list(map(PEERS[name], splits)) if name in PEERS else peers.jrip(list(splits), int(name.split()[-1]))
    if kept:
        kept.write_bytes(pickle.dumps(outcomes))
    return outcomes


def share(outcomes: list[Outcome]) -> float:
    """The cost, as a share of never alerting."""
    return sum(outcome.cost for outcome in outcomes) / sum(outcome.baseline for outcome in outcomes)


def conditions(outcomes: list[Outcome]) -> float:
    return float(np.mean([outcome.conditions for outcome in outcomes]))


def geometric_mean(ratios: list[float]) -> float:
    return float(np.exp(np.mean(np.log(ratios))))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
