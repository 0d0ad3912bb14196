"""What the commands share. Nothing heavy is imported here, so that --help is quick."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rules.progress import Progress

if TYPE_CHECKING:
    from workbench.study.study import Study

StudyPath = Annotated[Path, typer.Argument(metavar="STUDY.db", help="The study file.")]
RuleSetPath = Annotated[Path, typer.Argument(metavar="RULESET.json", help="An exported release.")]
RuleId = Annotated[str, typer.Argument(metavar="ID", help="The rule's id, as workbench rules lists it.")]
RuleText = Annotated[str, typer.Argument(metavar="RULE", help="The rule as text.")]
Reviewer = Annotated[str | None, typer.Option(metavar="NAME", help="Who decides. Default: your login name.")]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Why. Do not name patients here.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Seed = Annotated[int, typer.Option(min=0, help="Decides everything that is drawn at random.")]

_QUIET_SECONDS = 1.5


def opened(path: Path) -> "Study":
    from workbench.study.study import Study

    return Study(path)


def say(text: str = "", error: bool = False) -> None:
    """Users' text must not steer the terminal."""
    if not text.replace("\n", "").isprintable():
        text = "".join(c if c.isprintable() or c == "\n" else " " for c in text)
    print(text, file=sys.stderr if error else sys.stdout)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def say_table(header: list[str], rows: list[list[Any]]) -> None:
    """The last column may be of any length."""
    texts = [header, *([" ".join(str(cell).split()) for cell in row] for row in rows)]
    widths = [max(len(row[place]) for row in texts) for place in range(len(header) - 1)]
    say("\n".join("  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in texts))


@contextmanager
def progress_shown() -> Iterator[Progress]:
    """On standard error, and only once the job has taken a while."""
    latest, finished = ["Starting"], threading.Event()

    def show() -> None:
        shown, terminal = "", sys.stderr.isatty()
        while not finished.wait(0.5 if shown else _QUIET_SECONDS):
            if latest[0] != shown:
                shown = latest[0]
                print(f"\r\033[K{shown}" if terminal else f"{shown}\n", end="", file=sys.stderr, flush=True)
        if shown and terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def progress(done: float, step: str) -> None:
        latest[0] = f"[{done:4.0%}] {step}"

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield progress
    finally:
        finished.set()
        thread.join()
