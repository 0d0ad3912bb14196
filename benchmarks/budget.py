"""What a budget buys on patients that played no part in any choice, beside NEWS: python -m benchmarks.budget

The sepsis patients are dealt into folds. Each fold is scored by a plan made from the others, as `learn --budget`
would make it, and that plan's own promise is printed beside the result.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from diaries.simulation.programme import simulate_programme
from rules.alerting.budget import Budget
from rules.evidence.folds import patient_folds
from rules.learning.feedback import NO_FEEDBACK
from rules.planning.planner import Findings, Planner
from rules.scoring.assessment import Assessment, assess
from rules.scoring.scorer import Scorer
from workbench import Study
from workbench.demo.build import demo_study
from workbench.study.planning import planner_of
from workbench.study.protocols import alerter_of

SEPSIS = Path(__file__).parents[2] / "shared" / "data" / "sepsis"
PROGRAMME = Path(__file__).parents[1] / "workbench" / "demo" / "programme.toml"
BUDGETS, FOLDS = (3, 4.35, 5, 8.7), 10


def sepsis(folder: Path, repeats: int) -> None:
    study = Study(folder / "sepsis.db", reviewer="benchmark")
    files = (SEPSIS / f"{name}.csv" for name in ("diary", "visits", "patients"))
    study.import_diary(*files, settings=SEPSIS / "study.toml", test_share=0)
    study.configure({"policy": {"cooldown_days": 2}})
    study.protocols.add_starter("NEWS")
    view = study.core.view()
    cohort = view.data.development.cohort
    news = assess(alerter_of(view.settings.protocols["NEWS"], view), view.data.development, view.costs)
    print(f"Sepsis, {len(cohort.visits)} onsets, {repeats} x {FOLDS} folds, a cooldown of 2.")
    print(f"NEWS at 5 points: {news.counts.warned_ahead} warned ahead, for {news.alerts_per_100_days:.2f} alerts.")
    found: dict[float, list[list[float]]] = {budget: [] for budget in BUDGETS}
    for seed in range(repeats):
        fold = patient_folds(cohort, FOLDS, seed + 100)
        for number in range(FOLDS):
            known, new = (Scorer(cohort.of_patients(np.flatnonzero(f))) for f in (fold != number, fold == number))
            planner = Planner(Findings.of(known, view.alerter, NO_FEEDBACK, view.settings.learning), [], [], view.costs)
            for budget, rows in found.items():
                plan = planner.plan(Budget(per_100_days=budget))
                got, promised = assess(plan.assessment.alerter, new, view.costs).counts, plan.expected.counts
                conditions = sum(len(rule.condition.conditions) for rule in plan.new)
                rows.append([got.warned_ahead, got.alerts, promised.warned_ahead / promised.visits, conditions])
    for budget, rows in found.items():
        warned, alerts, promised, conditions = np.array(rows).T
        print(
            f"Budget {budget:g}: {warned.sum() / repeats:.1f} warned ahead "
            f"({warned.sum() / repeats / len(cohort.visits):.1%}; promised {promised.mean():.1%}), "
            f"for {100 * alerts.sum() / repeats / news.counts.patient_days:.2f} alerts, "
            f"with at most {conditions.max():.0f} conditions."
        )


def simulated(folder: Path) -> None:
    """A plan from one programme-shaped cohort, on a second and larger one."""
    views = []
    for patients, seed in ((400, 0), (2000, 1)):
        files, study = simulate_programme(patients, seed), Study(folder / f"programme{seed}.db", reviewer="benchmark")
        events = {"labs": files.labs, "treatments": files.treatments}
        study.import_diary(files.diary, files.visits, files.patients, PROGRAMME, test_share=0, events=events)
        study.configure({"policy": {"cooldown_days": 2}})
        study.protocols.add_starter("Severe or worsening")
        views.append(study.core.view())
    known, new = views
    protocol = assess(alerter_of(new.settings.protocols["Severe or worsening"], new), new.data.development, new.costs)
    print(f"Simulated programme. Severe or worsening: {_words(protocol)}.")
    for budget in BUDGETS:
        plan = planner_of(known).plan(Budget(per_100_days=budget))
        got = assess(plan.assessment.alerter, new.data.development, new.costs)
        print(f"Budget {budget:g}: {_words(got)}; promised {_words(plan.expected)}.")


def _words(found: Assessment) -> str:
    share = found.counts.warned_ahead / found.counts.visits
    return f"{share:.1%} warned ahead, for {found.alerts_per_100_days:.2f} alerts"


def speed(folder: Path) -> None:
    study = demo_study(folder / "demo.db")
    study.configure({"policy": {"cooldown_days": 2}})
    study.protocols.add_starter("Severe or worsening")
    for what, budget in (("The first plan", 5), ("A change of budget", 8), ("Another", 12)):
        started = time.process_time()
        study.planning.set_budget(budget)
        study.plan()
        print(f"{what}, on the demo: {time.process_time() - started:.2f} s of CPU time.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
        simulated(Path(scratch))
        if SEPSIS.is_dir():
            sepsis(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1)
