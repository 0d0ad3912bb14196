"""The learner's processor time beside its peers': python -m benchmarks.learning_speed [fit] [jrip] [score] [rounds]

`jrip` needs Java with Debian's weka package. `score` needs FASTERRISK_PYTHON: an interpreter that has fasterrisk.
"""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from benchmarks import cases, peers, tables
from benchmarks.peers import Outcome, Split
from benchmarks.results import header, row, share
from diaries.cohort import Cohort
from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort
from diaries.simulation.cohort import simulate
from rules import RipperClassifier
from rules.learning.feedback import NO_FEEDBACK, Learning
from rules.learning.round import learn_round
from rules.progress import no_progress
from rules.scoring.figures import Costs

SEED = 1000
PATIENTS, DAYS = 175, 93  # the paper's size


def classifier(split: Split, form: str = "auto") -> Outcome:
    model = RipperClassifier(fn_cost=split.miss, form=form)
    seconds = peers.timed(model.fit, split.x, split.y, split.groups)
    return split.outcome(model.predict(split.test_x), sum(len(rule.conditions) for rule in model.rules_), seconds)


def _median(learn: Callable[[Split], Outcome], split: Split) -> Outcome:
    return sorted((learn(split) for _ in range(5)), key=lambda outcome: outcome.seconds)[2]


def _papers_table(seed: int) -> Split:
    files = simulate(2 * PATIENTS, seed, rare_drugs=400)
    cohort = read_cohort(files.diary, files.visits, files.patients, Reading(), 3).cohort
    return Split.of(cohort, np.arange(PATIENTS), np.arange(PATIENTS, 2 * PATIENTS), 10, 700, history=False)


def _compared(name: str, split: Split, ours: Outcome, theirs: Outcome) -> None:
    cells = (f"{each.seconds:.3f} s, {share([each]):.3f} ({each.conditions})" for each in (ours, theirs))
    row("{}: {:,} by {}".format(name, *split.x.shape), *cells, f"{theirs.seconds / ours.seconds:.1f}")


def fit() -> None:
    header("Time, cost share (conditions)", "Ours", "12-leaf tree", "Times as fast")
    for seed in range(SEED, SEED + 3):
        split = _papers_table(seed)
        _compared(f"Simulated {seed}", split, _median(classifier, split), _median(peers.tree, split))


def jrip() -> None:
    header("Time, cost share (conditions)", "Ours", "JRip -N 46", "Times as fast")
    split = _papers_table(SEED)
    _compared(f"Simulated {SEED}", split, _median(classifier, split), peers.jrip([split], 46)[0])


def score() -> None:
    header("Time, cost share (conditions)", "Our score", "With the choice of form", "FasterRisk", "Times as fast")
    for case in tables.shared(SEED):
        if case.name in ("pima 3:1", "breast_w 3:1", "thoracic_surgery 3:1"):
            split = Split.of(case.cohort, *case.splits[0], case.costs.miss)
            ours, chosen = _median(partial(classifier, form="score"), split), _median(classifier, split)
            theirs = peers.fasterrisk(split)
            cells = (
                f"{each.seconds:.3f} s, {share([each]):.3f} ({each.conditions})" for each in (ours, chosen, theirs)
            )
            row(case.name, *cells, f"{theirs.seconds / ours.seconds:.0f}; {theirs.seconds / chosen.seconds:.0f}")


def laboratory(columns: int) -> Cohort:
    """Simulated: every value is measured every day, and five of them drift upwards before a visit."""
    random = np.random.default_rng(SEED)
    values = 0.6 * random.normal(size=(PATIENTS, 1, columns)) + random.normal(size=(PATIENTS, DAYS, columns))
    patient, day = np.nonzero(random.random((PATIENTS, DAYS - 3)) < 0.005)
    for days_before in range(4):
        values[patient, day + 3 - days_before, :5] += 1.5 - 0.25 * days_before
    dates = pd.date_range("2026-01-01", periods=DAYS)
    rows = pd.DataFrame({"patient_id": np.repeat(np.arange(PATIENTS), DAYS), "date": np.tile(dates, PATIENTS)})
    diary = rows.join(pd.DataFrame((100 + 10 * values).round(1).reshape(-1, columns)).add_prefix("lab_"))
    return read_cohort(diary, pd.DataFrame({"patient_id": patient, "date": dates[day + 3]}), None, Reading(), 3).cohort


def rounds() -> None:
    files = simulate(PATIENTS, SEED)
    cohorts = {
        "The paper's size": (read_cohort(files.diary, files.visits, files.patients, Reading(), 3).cohort, 10),
        "Programme": (cases.programme_cohort(400, SEED), 10),
        "Sepsis": (next(cases.sepsis(SEED)).cohort, 20),
        "60 laboratory columns": (laboratory(60), 10),
        "600 laboratory columns": (laboratory(600), 10),
    }
    header("A round, without starting Python", "Days", "Seconds")
    for name, (cohort, miss) in cohorts.items():
        seconds = peers.timed(learn_round, cohort, Costs(miss=miss), NO_FEEDBACK, Learning(), "ripper", 0, no_progress)
        row(name, f"{len(cohort.days):,}", f"{seconds:.1f}")


if __name__ == "__main__":
    for section in (fit, jrip, score, rounds):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
