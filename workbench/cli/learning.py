"""Commands for rounds of learning."""

from pathlib import Path
from typing import Annotated

import typer

from diaries.errors import Refusal
from workbench.cli.common import AsJson, Reviewer, Seed, StudyPath, opened, progress_shown, say, say_json, say_table
from workbench.cli.ranking import say_rules
lazy from workbench.study.rounds import RoundRow

app = typer.Typer()


@app.command()
def learn(
    study: StudyPath,
    learner: Annotated[str, typer.Option(help="ripper, or wittgenstein for a second opinion.")] = "ripper",
    fn_cost: Annotated[float | None, typer.Option(help="Change the study's cost of a miss.")] = None,
    budget: Annotated[
        float | None, typer.Option(help="Change the study's budget, in alerts per 100 patient-days. 0 lifts it.")
    ] = None,
    seed: Seed = 0,
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Run a round of learning. It proposes rules for what the approved ones still miss.

    Example: workbench learn study.db --fn-cost 20
    """
    with progress_shown() as progress:
        opened_study = opened(study)
        done = opened_study.learn(learner, fn_cost, seed, progress, budget, reviewer=reviewer)
    if as_json:
        say_json(done)
        return
    say(f"Round {done['round']}. {_outcome(done)}")
    say(
        f"Cost on the patients that it learned from: {done['cost_never']:g} never alerting, "
        f"{done['cost_approved']:g} with the approved rules, {done['cost_with_proposals']:g} with these too."
    )
    if done["budget"]:
        say("Under a budget, rules are chosen for the visits that they warn of, so the cost may well rise.")
    if proposed := {proposal["id"] for proposal in done["proposals"]}:
        say_rules(opened_study.rules(proposed))


@app.command()
def rounds(
    study: StudyPath,
    repeat: Annotated[int | None, typer.Option(metavar="N", help="Run round N again and compare.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the rounds, or repeat one exactly.

    Example: workbench rounds study.db --repeat 1
    """
    if repeat is not None:
        _repeat(study, repeat, as_json)
    elif as_json:
        say_json(opened(study).rounds())
    else:
        header = ["round", "at", "learner", "data", "on new patients", "approved", "with proposals", ""]
        say_table(header, list(map(_cells, opened(study).rounds())))


def _outcome(done: RoundRow) -> str:
    if done["budget"]:
        return done["advice"]
    if not (expected := done["expected"]):
        return f"No rule was found. {done['advice']}"
    return (
        f"On new patients, expect its rules to save {expected['saved']:z.0%} of the cost of never alerting, and to "
        f"catch {expected['recall']:.0%} of the positive days, with {expected['precision']:.0%} of their alerts right."
    )


def _cells(done: RoundRow) -> list[object]:
    return [
        done["round"],
        done["at"],
        done["learner"],
        done["data_version"],
        f"{done['expected']['saved']:z.0%} saved" if done["expected"] else "",
        f"{done['cost_approved']:g}",
        f"{done['cost_with_proposals']:g}",
        "a patient that it used was erased" if done["patient_erased"] else "",
    ]


def _repeat(study: Path, number: int, as_json: bool) -> None:
    with progress_shown() as progress:
        found = opened(study).repeat(number, progress)
    causes = [f"The version of {name} has changed." for name in found["libraries_changed"]]
    if found["patient_erased"]:
        causes.insert(0, "A patient that it used has been erased.")
    if found["learner_changed"]:
        causes.append("It was run by another version of the learner.")
    if as_json:
        say_json(found)
    if not found["same"]:
        raise Refusal(" ".join([f"Round {number} gives another result now.", *causes]))
    if not as_json:
        say(" ".join([f"Round {number} gives exactly the same rules.", *causes]))
