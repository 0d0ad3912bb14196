"""Our learner beside its peers: python -m benchmarks.learners [SECTION]...

The sections are sepsis, cohorts, unseen_cohorts, shared_tables, unseen_tables, simulated and row_wise. They need the
public data in ../shared/data, the `benchmarks` extra, and Java with Debian's weka package.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchmarks import cases, results, tables
from benchmarks.cases import Case
from benchmarks.peers import Outcome
from benchmarks.results import conditions, geometric_mean, header, of_peer, row, share
from diaries.cohort import Cohort
from rules import parse
from rules.evidence.folds import split
from rules.language.nodes import Condition
from rules.learning.feedback import NO_FEEDBACK, Learning
from rules.learning.round import learn_round, learn_rules
from rules.learning.tuning import FEWEST_DAYS, FEWEST_PATIENTS
from rules.progress import no_progress
from rules.scoring.figures import score
from rules.scoring.scorer import Scorer

SEED = 1000
COHORTS, PROGRAMMES, SHUFFLED = 30, 3, 50


@dataclass
class Rounds:
    """A round on each of a case's splits, with what it said of itself."""

    outcomes: list[Outcome] = field(default_factory=list)
    forms: Counter[str] = field(default_factory=Counter)
    seen: list[float] = field(default_factory=list)  # the share saved on the patients learned from
    expected: list[float] = field(default_factory=list)

    def run(self, case: Case) -> Rounds:
        def learn(cohort: Cohort) -> list[Condition]:
            learned = learn_round(cohort, case.costs, NO_FEEDBACK, Learning(), "ripper", 0, no_progress)
            rules = [proposal.rule for proposal in learned.proposals if not proposal.weak]
            figures = Scorer(cohort).together(rules)
            self.forms[learned.form if rules else "nothing"] += 1
            self.seen.append(figures.saved(case.costs) / figures.baseline(case.costs))
            self.expected.append(learned.expected.saved if learned.expected else 0)
            return rules

        self.outcomes += results.of_rules(case, learn)
        return self

    def cells(self) -> list[str]:
        saved = (np.mean(self.seen), np.mean(self.expected), 1 - share(self.outcomes))
        forms = ", ".join(f"{form} {count}" for form, count in self.forms.most_common())
        return [*(f"{each:.3f}" for each in saved), f"{conditions(self.outcomes):.0f}", forms]


ROUND = ("Seen", "Expected", "Delivered", "Conditions", "Forms")


def _diaries(title: str, listed: Iterable[Case], peers: Sequence[str]) -> None:
    header(title, *ROUND, *peers, "Our cost against the best")
    for case in listed:
        rounds, theirs = Rounds().run(case), [share(of_peer(case, name)) for name in peers]
        against_best = share(rounds.outcomes) / min(theirs)
        row(case.name, *rounds.cells(), *(f"{1 - each:.3f}" for each in theirs), f"{against_best:.2f}")


def sepsis() -> None:
    _diaries("Share saved", cases.sepsis(SEED), ("NEWS", "SIRS", "Logistic", "LightGBM"))


def cohorts() -> None:
    real = [*cases.real_diaries(SEED), cases.psytar(SEED)]
    programmes = (cases.programme(SEED + number) for number in range(PROGRAMMES))
    _diaries("Share saved", [*real, *programmes], ("Logistic", "LightGBM"))


def unseen_cohorts() -> None:
    _diaries("Share saved", cases.unseen_cohorts(SEED), ("Logistic", "LightGBM"))


def _tables(title: str, listed: Iterable[Case]) -> None:
    header(title, "Ours (conditions)", "JRip at its best -N (conditions)", "Logistic", "LightGBM")
    shares, at_five = [], []
    for case in listed:
        ours = results.of_rules(case, lambda cohort, case=case: learn_rules(cohort, case.costs, Learning()))
        jrips = {weight: of_peer(case, f"JRip -N {weight}") for weight in (2, 5, 15)}
        jrip, models = min(jrips.values(), key=share), [of_peer(case, name) for name in ("Logistic", "LightGBM")]
        counted = (f"{share(each):.3f} ({conditions(each):.0f})" for each in (ours, jrip))
        row(case.name, *counted, *(f"{share(each):.3f}" for each in models))
        shares.append([share(each) for each in (ours, jrip, *models)])
        at_five.append(share(jrips[5]))
    means = np.array([geometric_mean(each) for each in zip(*shares, strict=True)])
    for against, cost in {"its best -N": means[1], "-N 5": geometric_mean(at_five)}.items():
        row(f"Against JRip at {against}, geometric mean", *(f"{each:.3f}" for each in means / cost))


def shared_tables() -> None:
    _tables("Cost share, tables tuned on", tables.shared(SEED))


def unseen_tables() -> None:
    _tables("Cost share, tables never tuned on", tables.unseen(SEED))


def simulated() -> None:
    rounds, planted, on_noise = Rounds(), [], []
    for number in range(COHORTS):
        case = cases.simulated(SEED + number)
        rounds.run(case)
        planted += results.of_rules(case, lambda cohort, case=case: _learnable(case.planted, cohort))
        training = case.cohort.of_patients(case.splits[0][0])
        for seed in range(number, SHUFFLED, COHORTS):
            on_noise.append(learn_rules(cases.shuffled(training, seed), case.costs, Learning()))
    header("Share saved", *ROUND, "The planted rules")
    row(f"{COHORTS} cohorts", *rounds.cells(), f"{1 - share(planted):.3f}")
    errors = np.array(rounds.expected) - [1 - share([outcome]) for outcome in rounds.outcomes]
    print(
        f"\nExpected less delivered: {errors.mean():+.3f} on average, and {abs(errors).mean():.3f} off in one cohort."
    )
    print(f"With the visits moved to random days: no rule in {on_noise.count([])} of {SHUFFLED} cohorts.")


def row_wise() -> None:
    header("Cost share", "Folds of patients", "Folds of rows")
    for case in cases.real_diaries(SEED):
        scorer, shares = Scorer(case.cohort), []
        for by in ("patients", "rows"):
            alerted = np.zeros(len(case.cohort.days), bool)
            for fold in split(case.cohort, by, 5, SEED):
                rules = learn_rules(fold.training, case.costs, Learning())
                alerted |= scorer.mask(scorer.union(rules)) & fold.held_out
            figures = score(alerted, case.cohort)
            shares.append(f"{figures.cost(case.costs) / figures.baseline(case.costs):.2f}")
        row(case.name, *shares)


def _learnable(planted: Iterable[str], cohort: Cohort) -> list[Condition]:
    figures = Scorer(cohort).figures
    rules = map(parse, planted)
    return [rule for rule in rules if figures(rule).tp >= FEWEST_DAYS and figures(rule).patients >= FEWEST_PATIENTS]


if __name__ == "__main__":
    for section in (sepsis, cohorts, unseen_cohorts, shared_tables, unseen_tables, simulated, row_wise):
        if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            section()
