"""Commands for rounds of learning."""

from typing import Annotated

import typer

from diaries.errors import Refusal
from workbench.cli.common import AsJson, Reviewer, Seed, StudyPath, opened, progress_shown, say, say_json, say_table
from workbench.cli.ranking import say_rules

app = typer.Typer()


@app.command()
def learn(
    study: StudyPath,
    learner: Annotated[str, typer.Option(help="ripper, or wittgenstein for a second opinion.")] = "ripper",
    fn_cost: Annotated[float | None, typer.Option(help="Change the study's cost of a miss.")] = None,
    seed: Seed = 0,
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Run a round: propose rules for what the approved ones still miss.

    Example: workbench learn study.db --fn-cost 20
    """
    with progress_shown() as progress:
        opened_study = opened(study)
        done = opened_study.learn(learner, fn_cost, seed, progress, reviewer=reviewer)
    if as_json:
        return say_json(done)
    say(
        f"Round {done['round']}. Cost on development patients: {done['cost_never']:g} never alerting, "
        f"{done['cost_approved']:g} with the approved rules, {done['cost_with_proposals']:g} with these too."
    )
    if done["advice"]:
        say(f"No rule was found. {done['advice']}")
    if proposed := {proposal["id"] for proposal in done["proposals"]}:
        say_rules(opened_study.rules(proposed))
    return None


@app.command()
def rounds(
    study: StudyPath,
    repeat: Annotated[int | None, typer.Option(metavar="N", help="Run round N again and compare.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the rounds, or repeat one exactly.

    Example: workbench rounds study.db --repeat 1
    """
    if repeat is None:
        listed = opened(study).rounds()
        rows = [
            [
                r["round"],
                r["at"],
                r["learner"],
                r["data_version"],
                f"{r['cost_approved']:g}",
                f"{r['cost_with_proposals']:g}",
                ("a patient that it used was erased" if r["patient_erased"] else ""),
            ]
            for r in listed
        ]
        return (
            say_json(listed)
            if as_json
            else say_table(["round", "at", "learner", "data", "approved", "with proposals", ""], rows)
        )
    with progress_shown() as progress:
        found = opened(study).repeat(repeat, progress)
    causes = "A patient that it used has been erased. " if found["patient_erased"] else ""
    causes += "".join(f"The version of {name} has changed. " for name in found["libraries_changed"])
    if as_json:
        say_json(found)
    if not found["same"]:
        raise Refusal(f"Round {repeat} gives another result now. {causes}")
    return None if as_json else say(f"Round {repeat} gives exactly the same rules. {causes}")
