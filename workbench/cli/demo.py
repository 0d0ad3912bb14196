"""The command that makes a study of simulated patients."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.common import Port, progress_shown, say
from workbench.cli.serve import serve
lazy from workbench.demo.build import demo_study
lazy from workbench.demo.programme import programme_study, service_folder

app = typer.Typer()


@app.command()
def demo(
    study: Annotated[
        Path | None, typer.Argument(metavar="STUDY.db", help="Default: demo.db, or programme.db.", show_default=False)
    ] = None,
    programme: Annotated[
        bool,
        typer.Option(
            "--programme",
            help="A clinic's programme, not the paper's tidy diary: worded and weekly answers, blood counts, "
            "stays, and four months in service.",
        ),
    ] = False,
    serving: Annotated[bool, typer.Option("--serve/--no-serve", help="Open it in the browser.")] = True,
    port: Port = 8501,
) -> None:
    """Make a study of simulated patients, and open it.

    Example: workbench demo --programme
    """
    study = study or Path("programme.db" if programme else "demo.db")
    with progress_shown() as progress:
        found = (programme_study if programme else demo_study)(study, progress).overview()
    say(
        f"{study}: {found['patients']} simulated patients, {found['days']} days, "
        f"{found['visits']} visits, {found['positive_days']} positive days."
    )
    if programme:
        say(f"The release, the files and the ledger of its months in service are in {service_folder(study)}.")
    if serving:
        serve(study, port)
