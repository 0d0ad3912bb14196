"""Each of the learner's constants, halved and doubled: python -m benchmarks.tuning [NAME[=VALUE]]...

Only the data that is set aside for tuning is used. A figure is the geometric mean of costs on patients left out, as a
share of never alerting. Differences under 0.01 are noise, so a constant stays at a round value on a flat stretch.
"""

import sys
from collections.abc import Iterator
from dataclasses import asdict, replace

from benchmarks import cases, results, tables
from benchmarks.cases import Case
from diaries.cohort import Cohort
from rules.language.matcher import Matcher
from rules.language.nodes import Condition
from rules.learning.choice import chosen_rules
from rules.learning.feedback import NO_FEEDBACK, Learning
from rules.learning.learner import Learner
from rules.learning.tuning import TUNING, Tuning

SEED = 0
FOLDS = 5  # of each case
SHARES = ("blend", "straight", "alike", "same_alerts", "most_meeting")  # none can pass 1


def cost(case: Case, tuning: Tuning) -> float:
    def learn(cohort: Cohort) -> list[Condition]:
        return chosen_rules(Learner.prepare(cohort, Matcher(cohort.days), NO_FEEDBACK, Learning(), tuning), case.costs)

    return results.share(results.of_rules(replace(case, splits=case.splits[:FOLDS]), learn))


def changes(asked: list[str]) -> Iterator[tuple[str, float]]:
    constants = asdict(TUNING)
    for name, _, given in (each.partition("=") for each in asked or constants):
        now = constants[name]
        for value in [float(given)] if given else [now / 2, min(2 * now, 1) if name in SHARES else 2 * now]:
            yield name, type(now)(value)


def main(asked: list[str]) -> None:
    groups = {
        "Syndromes": [cases.simulated(SEED + number) for number in range(12)],
        "Programme": [cases.programme(SEED + number) for number in range(3)],
        "Sepsis": [cases.sepsis_for_tuning(SEED)],
        "Diaries": [*cases.real_diaries(SEED), *cases.other_events(SEED)],
        "PsyTAR": [cases.psytar(SEED)],
        "Tables": list(tables.for_tuning(SEED)),
    }
    results.header("Constant", *groups)
    tried = {f"{name} = {value:g}": replace(TUNING, **{name: value}) for name, value in changes(asked)}
    for label, tuning in ({"As declared": TUNING} | tried).items():
        means = (results.geometric_mean([cost(case, tuning) for case in group]) for group in groups.values())
        results.row(label, *(f"{mean:.3f}" for mean in means))


if __name__ == "__main__":
    main(sys.argv[1:])
