"""Commands that look after a study: its log, its checks and its copies."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from diaries.errors import Refusal
from workbench.cli.common import (
    AsJson,
    Reason,
    Reviewer,
    StudyPath,
    core_of,
    opened,
    progress_shown,
    say,
    say_json,
    say_table,
)
lazy from sessions.ledger.store import Ledger, is_ledger
lazy from workbench.study.history import Auditing

app = typer.Typer()

KeptPath = Annotated[Path, typer.Argument(metavar="STUDY.db", help="A study, or a ledger of alerts.")]


def _ledger(path: Path) -> Ledger | None:
    return Ledger(path) if is_ledger(path) else None


@app.command()
def log(
    study: StudyPath,
    rule: Annotated[str | None, typer.Option(metavar="ID", help="Only this rule's history.")] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the whole log as CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show every decision: who, when and why.

    Example: workbench log study.db --rule 4
    """
    auditing = Auditing(core_of(study))
    if as_csv:
        sys.stdout.write(auditing.log_csv())
    elif as_json:
        say_json(auditing.log() if rule is None else auditing.history(rule))
    else:
        rows = [
            [e.position, e.at, e.who, e.body.summary() + (f" | {e.reason}" if e.reason else "")]
            for e in auditing.entries(rule)
        ]
        say_table(["entry", "at (UTC)", "who", "what | why"], rows)


@app.command()
def verify(
    study: KeptPath,
    release: Annotated[Path | None, typer.Option(metavar="FILE.json", help="Also check against this export.")] = None,
) -> None:
    """Check that a study or a ledger is intact. No log entry, data version or release may have been altered.

    Example: workbench verify study.db --release release.json
    """
    if ledger := _ledger(study):
        if release:
            raise Refusal("--release checks a study's log, and this is a ledger.")
        say(f"The ledger is intact. Messages: {ledger.verify()}.")
        return
    with progress_shown():
        found = opened(study).verify(release)
    say(
        "The study is intact. Log entries: {entries}. Data versions: {data_versions}. Releases: {releases}.".format(
            **found
        )
    )
    if found["reasons_erased"]:
        say(f"Entries whose reason was erased: {', '.join(map(str, found['reasons_erased']))}.")


@app.command()
def backup(study: KeptPath, target: Annotated[Path, typer.Argument(metavar="COPY.db")]) -> None:
    """Copy a study or a ledger, even while it is in use.

    Example: workbench backup study.db copy.db
    """
    if ledger := _ledger(study):
        ledger.back_up(target)
    else:
        opened(study).backup(target)
    say(f"Wrote {target}.")


@app.command()
def erase(
    study: KeptPath,
    patient: Annotated[str | None, typer.Option(metavar="ID", help="The patient to erase.")] = None,
    entry: Annotated[int | None, typer.Option(metavar="N", help="Instead, erase the reason of this log entry.")] = None,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Erase a patient, or one typed reason. It works on a study or a ledger, and cannot be undone.

    Example: workbench erase study.db --patient S012 --reason "Consent withdrawn"
    """
    if entry is not None and patient is None:
        opened(study).keeping.erase_reason(entry, reviewer=reviewer, reason=reason)
        say(f"Erased the reason of entry {entry}. Earlier backups still hold it.")
        return
    if patient is None or entry is not None:
        raise Refusal("Give either --patient or --entry.")
    if ledger := _ledger(study):
        say(f"Erased from the ledger. Messages removed: {ledger.erase(patient)}. Earlier backups still hold them.")
        return
    with progress_shown():
        found = opened(study).erase(patient, reviewer=reviewer, reason=reason)
    if found["earlier"]:
        say(f"Erased earlier: {found['patient']}. Nothing of that patient is left in the file.")
        return
    versions = f" from data versions {', '.join(map(str, found['versions']))}" if found["versions"] else ""
    say(f"Erased{versions}: {found['patient']}.")
    say(f"Cases deleted: {found['cases']}. Reasons that named the patient: {found['reasons']}.")
    say("Earlier backups still hold the patient.")
