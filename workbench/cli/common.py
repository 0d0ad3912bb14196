"""What the commands share. Nothing heavy is imported here, so that --help is quick."""

import json
import re
import sys
import threading
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich import box
lazy from rich import progress as bars
lazy from rich.console import Console
lazy from rich.table import Table

from rules.progress import Progress, no_progress
lazy from workbench.study.core import Core, Loaded
lazy from workbench.study.study import Study

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY.db", help="The study file.")]
RuleSetPath = Annotated[Path, typer.Argument(metavar="RULESET.json", help="An exported release.")]
RuleId = Annotated[str, typer.Argument(metavar="ID", help="The rule's id, as workbench rules lists it.")]
RuleText = Annotated[str, typer.Argument(metavar="RULE", help="The rule as text.")]
Reviewer = Annotated[str | None, typer.Option(metavar="NAME", help="Who decides. Default: your login name.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Seed = Annotated[int, typer.Option(min=0, help="Decides everything that is drawn at random.")]

Patients = Annotated[Path | None, typer.Option(metavar="FILE", help="One row for each enrolled patient.")]
Events = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="A side table, such as blood counts. May be repeated.")
]
Fhir = Annotated[
    list[Path] | None, typer.Option(metavar="PATH", help="FHIR resources: a file or a folder. May be repeated.")
]
DateOrder = Annotated[str | None, typer.Option(help="day-first or month-first, where dates do not show it.")]
_QUIET_SECONDS = 1.0
_WIDE = 160  # characters


def file_option(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


def opened(path: Path) -> Study:
    return Study(path)


def core_of(path: Path) -> Core:
    """For a command that is typed often: importing only its own part of `Study` saves a tenth of a second."""
    return Core(Loaded(path))


def say(text: str = "", error: bool = False) -> None:
    print(_harmless(text), file=sys.stderr if error else sys.stdout)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}", error=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def say_table(header: list[str], rows: list[list[Any]], details: Container[str] = ()) -> None:
    """The last column may be of any length. A narrow terminal does without the columns named in `details`."""
    texts = [[_harmless(" ".join(str(cell).split())) for cell in row] for row in (header, *rows)]
    if sys.stdout.isatty():
        _draw_table(texts[0], texts[1:], details)
        return
    # Other programs get every column, and one line for each row.
    widths = [max(len(row[place]) for row in texts) for place in range(len(header) - 1)]
    print("\n".join("  ".join([*map(str.ljust, row, widths, strict=False), row[-1]]).rstrip() for row in texts))


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """A bar on standard error, if that is a terminal and the job takes a while."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn()
    bar = bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, delay = bar.add_task("Working", total=None), threading.Timer(_QUIET_SECONDS, bar.start)
    delay.start()
    try:
        yield lambda done, step: bar.update(task, total=1, completed=done, description=_harmless(step))
    finally:
        delay.cancel()
        delay.join()
        if bar.live.is_started:
            bar.stop()


def _draw_table(header: list[str], rows: list[list[str]], details: Container[str]) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    shown = [place for place, name in enumerate(header) if console.width >= _WIDE or name not in details]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place in shown:
        numbers = all(re.fullmatch(r"[-+\d.,%]*", row[place]) for row in rows)
        table.add_column(header[place], justify="right" if numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*(row[place] for place in shown))
    console.print(table)


def _harmless(text: str) -> str:
    """Users' text must not steer the terminal."""
    if text.replace("\n", "").isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
