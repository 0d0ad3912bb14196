"""Commands that listen: the demo, the app and the service."""

import os
from pathlib import Path
from typing import Annotated

import typer

from diaries.errors import Refusal
from workbench.cli import alerts, serve
from workbench.cli.common import Host, Port, RuleSetPath, StudyPath, progress_shown, say
from workbench.cli.serve import LOOPBACK

app = typer.Typer()
app.add_typer(serve.app)
app.add_typer(alerts.app)


@app.command()
def demo(
    study: StudyPath = Path("demo.db"),
    serving: Annotated[bool, typer.Option("--serve/--no-serve", help="Open it in the browser.")] = True,
    port: Port = 8501,
) -> None:
    """Make a study of simulated patients, and open it.

    Example: workbench demo
    """
    with progress_shown() as progress:
        from workbench.demo.build import demo_study

        found = demo_study(study, progress).overview()
    say(
        f"{study}: {found['patients']} simulated patients, {found['days']} days, "
        f"{found['visits']} visits, {found['positive_days']} positive days."
    )
    if serving:
        serve.serve(study, port)


@app.command()
def service(
    ruleset: RuleSetPath,
    port: Port = 8000,
    host: Host = LOOPBACK,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that clients call it by.")
    ] = None,
) -> None:
    """Serve a release's alerts over HTTP. Off loopback, set WORKBENCH_TOKEN.

    Example: workbench service release.json --port 8000
    """
    from rules.alerting.ruleset import RuleSet

    try:
        from workbench.service.app import run_service
    except ModuleNotFoundError:
        raise Refusal("The service needs an extra: pip install 'rule-workbench[service]'.") from None
    run_service(RuleSet.load(ruleset), host, port, os.environ.get("WORKBENCH_TOKEN"), allow_host or [])
