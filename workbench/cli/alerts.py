"""Commands that run a release. They need no study, and import nothing of the app, the charts or the learner."""

import io
import json
import os
import stat
import sys
from contextlib import suppress
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from diaries.errors import Refusal
from workbench.cli.common import DateOrder, Events, Fhir, Host, Patients, Port, RuleSetPath, progress_shown, warn
from workbench.cli.serve import LOOPBACK
lazy from diaries.reading.sources import Sources
lazy from rules.alerting.ruleset import RuleSet
lazy from rules.export.fhir import bundle
lazy from sessions.ledger.store import Ledger
lazy from workbench.output import as_csv
lazy from workbench.service.dispatch import Dispatch, Outgoing

app = typer.Typer()

Diary = Annotated[Path | None, typer.Option(metavar="FILE", help="Diary entries, with the days before them.")]
AsOf = Annotated[str | None, typer.Option(metavar="DAY", help="Today: look for silence, ignore later days.")]
LedgerFile = Annotated[Path | None, typer.Option(metavar="LEDGER.db", help="Send each alert once. Made if absent.")]
ShadowFile = Annotated[
    Path | None, typer.Option(metavar="NEW.json", help="Also run this release, silently, into the ledger.")
]


class Format(StrEnum):
    csv = "csv"
    fhir = "fhir"


@app.command()
def alert(
    ruleset: RuleSetPath,
    diary: Diary = None,
    patients: Patients = None,
    events: Events = None,
    fhir: Fhir = None,
    visits: Annotated[Path | None, typer.Option(metavar="FILE", help="Stays: days in hospital raise no alert.")] = None,
    cooldown: Annotated[bool, typer.Option(help="Apply the release's cooldown.")] = True,
    as_of: AsOf = None,
    date_order: DateOrder = None,
    ledger: LedgerFile = None,
    shadow: ShadowFile = None,
    format: Annotated[Format, typer.Option(help="CSV rows, or a FHIR bundle.")] = Format.csv,
) -> None:
    """Print the alerts for new diaries as CSV. Needs no study.

    Example: workbench alert release.json --diary today.csv --as-of 2026-01-31 --ledger ledger.db
    """
    need_entries(diary, fhir)
    _shadow_needs_ledger(shadow, ledger)
    with progress_shown() as progress:
        progress(0.1, "Reading and scoring the diary")
        live = RuleSet.load(ruleset)

        def deliver(outgoing: Outgoing) -> None:
            if format == Format.fhir:
                write_out(json.dumps(bundle(outgoing.table, live.release), indent=1) + "\n")
            else:
                write_out(as_csv(outgoing.table))

        sources = Sources(diary, patients, visits, events or (), fhir or ())
        dispatch = Dispatch(live, lambda each: each.read(sources, as_of, date_order), cooldown)
        if ledger:
            in_shadow = partial(RuleSet.load, shadow) if shadow else None
            done = dispatch.once(deliver, partial(Ledger, ledger, create=True), in_shadow)
        else:
            done = dispatch.stateless(deliver)
    warn(done.findings)
    if done.failures:
        raise Refusal("\n".join(done.failures))


@app.command()
def service(
    ruleset: RuleSetPath,
    port: Port = 8000,
    host: Host = LOOPBACK,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A name that clients call it by.")
    ] = None,
    ledger: LedgerFile = None,
    shadow: ShadowFile = None,
    cds_clients: Annotated[
        Path | None,
        typer.Option(metavar="FILE.toml", help="The record systems that may call CDS Hooks, and their keys."),
    ] = None,
) -> None:
    """Serve a release's alerts over HTTP. Off loopback, or with a ledger, set WORKBENCH_TOKEN.

    Example: workbench service release.json --port 8000
    """
    _shadow_needs_ledger(shadow, ledger)
    try:
        from workbench.service.app import run_service
    except ModuleNotFoundError:
        raise Refusal('The service needs an extra. In the clone, run: pip install ".[service]"') from None
    token, in_shadow = os.environ.get("WORKBENCH_TOKEN"), RuleSet.load(shadow) if shadow else None
    run_service(RuleSet.load(ruleset), host, port, token, allow_host or [], ledger, in_shadow, cds_clients)


def need_entries(diary: Path | None, fhir: list[Path] | None) -> None:
    if not (diary or fhir):
        raise typer.BadParameter("Give the entries with --diary or --fhir.")


def write_out(text: str) -> None:
    """To standard output: all of it, and on the disk if that is a file. Anything less is refused."""
    left = memoryview(text.encode(errors="replace"))
    try:
        while left:  # unbuffered, a write may take only a part, and says so only by its count
            left = left[sys.stdout.buffer.write(left) :]
        sys.stdout.buffer.flush()
        with suppress(io.UnsupportedOperation):  # no file at all, as under a test runner
            if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
                os.fsync(sys.stdout.fileno())
    except OSError as error:
        raise Refusal(f"The output is incomplete: {error.strerror}. Put that right, and run again.") from None


def _shadow_needs_ledger(shadow: Path | None, ledger: Path | None) -> None:
    if shadow and not ledger:
        raise typer.BadParameter("--shadow needs --ledger, which is where its alerts go.")
