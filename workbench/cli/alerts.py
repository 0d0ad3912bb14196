"""Commands that run a release. They need no study."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.common import RuleSetPath, progress_shown, say

app = typer.Typer()


@app.command()
def alert(
    ruleset: RuleSetPath,
    diary: Annotated[Path, typer.Option(metavar="FILE", help="New diary entries, with the days before them.")],
    patients: Annotated[Path | None, typer.Option(metavar="FILE", help="One row per patient.")] = None,
    cooldown: Annotated[bool, typer.Option(help="Apply the release's cooldown.")] = True,
    as_of: Annotated[
        str | None, typer.Option(metavar="DAY", help="Today: look for silence, ignore later days.")
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(help="day-first or month-first, where dates do not show it.")
    ] = None,
) -> None:
    """Print the alerts for new diaries as CSV. Needs no study.

    Example: workbench alert release.json --diary today.csv --as-of 2026-01-31
    """
    with progress_shown() as progress:
        from rules.alerting.ruleset import RuleSet
        from workbench.output import as_csv

        progress(0.1, "Reading and scoring the diary")
        scored = RuleSet.load(ruleset).score(diary, patients, cooldown, as_of, date_order)
    for finding in scored.findings:
        say(f"Warning: {finding}", error=True)
    sys.stdout.write(as_csv(scored.alerts))
