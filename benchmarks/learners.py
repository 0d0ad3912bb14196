"""Our learner beside its peers: python -m benchmarks.learners [simulated] [real] [tables] [speed]

Needs Java and Debian's weka package, and the public data in ../shared/data. None of these seeds was used
to set the learner's constants.
"""

import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks import cases, peers
from benchmarks.cases import Case
from benchmarks.peers import Outcome, Split
from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort
from diaries.simulation.cohort import simulate
from rules import RipperClassifier, parse
from rules.learning.feedback import Learning
from rules.learning.round import learn_rules
from rules.learning.tuning import FEWEST_DAYS, FEWEST_PATIENTS
from rules.scoring.scorer import Scorer

SEED = 1000
COHORTS, WITH_JRIP, SHUFFLED = 30, 6, 50


def ours(case: Case, planted: bool = False) -> list[Outcome]:
    outcomes = []
    for training, test in case.splits:
        cohort, start = case.cohort.of_patients(training), time.perf_counter()
        if planted:
            figures = Scorer(cohort).figures
            rules = [
                r
                for r in map(parse, case.planted)
                if figures(r).tp >= FEWEST_DAYS and figures(r).patients >= FEWEST_PATIENTS
            ]
        else:
            rules = learn_rules(cohort, case.costs, Learning())
        seconds, scored = time.perf_counter() - start, Scorer(case.cohort.of_patients(test)).together(rules)
        outcomes.append(
            Outcome(
                scored.cost(case.costs), scored.baseline(case.costs), sum(len(r.conditions) for r in rules), seconds
            )
        )
    return outcomes


def side_by_side(case: Case, least_weights: Iterable[int]) -> dict[str, list[Outcome]]:
    splits = [Split.of(case.cohort, *patients, case.costs.miss) for patients in case.splits]
    results = {"ours": ours(case), "tree": list(map(peers.tree, splits)), "boosting": list(map(peers.boosting, splits))}
    with ThreadPoolExecutor(2) as pool:
        running = {f"JRip -N {n}": [pool.submit(peers.jrip, split, n) for split in splits] for n in least_weights}
    return results | {name: [job.result() for job in jobs] for name, jobs in running.items()}


def share(outcomes: list[Outcome]) -> float:
    return sum(outcome.cost for outcome in outcomes) / sum(outcome.baseline for outcome in outcomes)


def conditions(outcomes: list[Outcome]) -> float:
    return float(np.mean([outcome.conditions for outcome in outcomes]))


def best_jrip(results: dict[str, list[Outcome]]) -> str:
    return min((name for name in results if name.startswith("JRip")), key=lambda name: share(results[name]))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def simulated() -> None:
    results: dict[str, list[Outcome]] = {}
    for number in range(COHORTS):
        case = cases.simulated(SEED + number)
        found = {"planted": ours(case, planted=True)} | side_by_side(case, (46, 100) if number < WITH_JRIP else ())
        for name, outcomes in found.items():
            results.setdefault(name, []).extend(outcomes)
    header("Simulated", f"Saved, {COHORTS} cohorts", f"Saved, the first {WITH_JRIP}", "Conditions")
    for name, outcomes in results.items():
        saved = [
            f"{1 - share(outcomes[:count]):.3f}" if len(outcomes) >= count else "" for count in (COHORTS, WITH_JRIP)
        ]
        row(name, *saved, f"{conditions(outcomes):.1f}" if name != "boosting" else "")
    empty = sum(not ours(cases.simulated(2 * SEED + number, shuffled=True))[0].conditions for number in range(SHUFFLED))
    print(f"\nWith the visits moved to random days: no rule in {empty} of {SHUFFLED} cohorts.")


def compared(title: str, listed: Iterable[Case], least_weights: tuple[int, ...]) -> list[dict[str, list[Outcome]]]:
    header(title, "Ours (conditions)", "JRip -N 5", "JRip at its best -N", "Tree", "Boosting")
    every = []
    for case in listed:
        every.append(results := side_by_side(case, least_weights))
        best = best_jrip(results)
        counted = [
            f"{share(results[name]):.3f} ({conditions(results[name]):.0f})" for name in ("ours", "JRip -N 5", best)
        ]
        row(
            case.name,
            *counted[:2],
            f"{counted[2]}, {best[5:]}",
            *(f"{share(results[name]):.3f}" for name in ("tree", "boosting")),
        )
    return every


def real() -> None:
    compared("Real diaries and text", cases.real_diaries(SEED), (5, 50, 150))


def tables() -> None:
    for title, listed in (
        ("Real tables", cases.real_tables(SEED)),
        ("Tables never tuned on", cases.unseen_tables(SEED)),
    ):
        every = compared(title, listed, (2, 5, 15))
        picks: dict[str, Callable] = {"JRip -N 5": lambda results: "JRip -N 5", "JRip at its best -N": best_jrip}
        for label, pick in picks.items():
            ratios = {
                n: np.exp(np.mean([np.log(share(r[n]) / share(r[pick(r)])) for r in every]))
                for n in ("ours", "boosting")
            }
            lengths = [np.mean([conditions(r[name or pick(r)]) for r in every]) for name in ("ours", "")]
            print(
                f"\nGeometric mean cost against {label}: ours {ratios['ours']:.3f}, boosting {ratios['boosting']:.3f}.",
                end=" ",
            )
            print(f"Conditions: ours {lengths[0]:.1f}, JRip's {lengths[1]:.1f}.")


def speed() -> None:
    files = simulate(350, SEED, rare_drugs=400)
    cohort = read_cohort(files.diary, files.visits, files.patients, Reading(), 3).cohort
    split = Split.of(cohort, np.arange(175), np.arange(175, 350), 10, 700)

    def classifier(split: Split) -> Outcome:
        seconds = peers.timed((model := RipperClassifier()).fit, split.x, split.y, split.groups)
        return split.outcome(model.predict(split.test_x), sum(len(rule.conditions) for rule in model.rules_), seconds)

    header("Fit on {:,} days by {} features".format(*split.x.shape), "Seconds", "Times ours", "Saved", "Conditions")
    jrips = {f"JRip -N {n}": (partial(peers.jrip, least_weight=n), 1) for n in (46, 100)}
    own = 0.0
    for name, (fit, runs) in {
        "ours": (classifier, 7),
        "tree": (peers.tree, 7),
        **jrips,
        "wittgenstein": (peers.wittgenstein, 1),
    }.items():
        outcome = sorted((fit(split) for _ in range(runs)), key=lambda outcome: outcome.seconds)[runs // 2]
        own = own or outcome.seconds
        row(
            name,
            f"{outcome.seconds:.2f}",
            f"{outcome.seconds / own:.1f}",
            f"{1 - share([outcome]):.2f}",
            outcome.conditions,
        )


if __name__ == "__main__":
    for section in (simulated, real, tables, speed):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
