"""The workbench command."""

import atexit
import gc
import io
import sys
from typing import Annotated
lazy from importlib.metadata import version

import typer

from diaries.errors import Refusal
from workbench.cli import (
    alerts,
    data,
    demo,
    evidence,
    keeping,
    learning,
    monitoring,
    plan,
    ranking,
    releases,
    review,
    serve,
    settings,
)
from workbench.cli.common import say

app = typer.Typer(
    help="Turn patients' daily diaries into alert rules. A research tool, not a certified medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # they would print patients' values
)
for topic in (
    demo,
    serve,
    data,
    settings,
    learning,
    ranking,
    review,
    plan,
    evidence,
    releases,
    alerts,
    monitoring,
    keeping,
):
    app.add_typer(topic.app)


def _say_version(asked: bool) -> None:
    if asked:
        say(f"Rule Workbench {version('rule-workbench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_say_version, help="Print the version.")] = False,
) -> None:
    pass


def run() -> None:
    # Most of a short command is importing and unloading libraries, and a fifth of that is garbage collection.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(windows_expand_args=False)  # or the star in --term "pain*" would stand for file names
    except Refusal as refusal:
        say(str(refusal), error=True)
        sys.exit(1)
    except ModuleNotFoundError as error:  # the service's lean install has every command, but not every library
        cause = f"This needs more than the service's own install has ({error.name} is missing)."
        say(f"{cause} To install the whole program, run in the clone: pip install .", error=True)
        sys.exit(1)
