"""The command that opens a study in the browser."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.common import Host, Port, StudyPath
lazy from workbench.app.server import run_app

app = typer.Typer()
LOOPBACK = "127.0.0.1"


@app.command()
def serve(
    study: StudyPath,
    port: Port = 8501,
    host: Host = LOOPBACK,
    sign_in: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="OIDC settings, and who may do what.")
    ] = None,
    new: Annotated[bool, typer.Option("--new", help="Start an empty study, to upload files in the browser.")] = False,
) -> None:
    """Open a study in the browser.

    Example: workbench serve study.db
    """
    run_app(study, host, port, sign_in, new)
