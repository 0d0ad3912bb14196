"""Commands for settings, clinical knowledge, and what is barred from learning."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.common import DryRun, Reason, Reviewer, StudyPath, file_option, opened, say
lazy from workbench.mapping import as_toml

app = typer.Typer()


@app.command()
def settings(
    study: StudyPath,
    apply: Annotated[Path | None, file_option("Merge this TOML file into the settings.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Each top-level key of the file stands alone.")] = False,
    dry_run: DryRun = False,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Print or change the settings. They include the clinical knowledge, and are TOML.

    Example: workbench settings study.db --apply study.toml --reason "Add bands"
    """
    if apply is None:
        say(as_toml(opened(study).settings()))
        return
    configuring = opened(study).configuring
    change = configuring.rehearse if dry_run else configuring.save
    effects = change(apply, replace, reviewer=reviewer, reason=reason)
    if not effects.settings:
        say("Nothing changed.")
        return
    keys = ", ".join(dict.fromkeys(difference.key for difference in effects.settings))
    say(f"Would change: {keys}." if dry_run else f"Changed: {keys}.")
    for line in (*effects.settings, *effects.consequences):
        say(f"- {line}")


@app.command()
def bar(
    study: StudyPath,
    term: Annotated[str | None, typer.Option(help="A word or phrase, or several with commas.")] = None,
    column: Annotated[str | None, typer.Option(help="A measure.")] = None,
    lift: Annotated[bool, typer.Option("--lift", help="Lift the bar.")] = False,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Keep a term or a measure out of later rounds.

    Example: workbench bar study.db --term hospital
    """
    named = opened(study).bar(term, column, lift, reviewer=reviewer, reason=reason)
    for each in named:
        say(f"{each} is {'no longer barred' if lift else 'barred'}.")
