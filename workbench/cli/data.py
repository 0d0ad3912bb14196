"""Commands that bring data and settings into a study."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from diaries.errors import Refusal
from workbench.cli.common import (
    AsJson,
    DateOrder,
    DryRun,
    Events,
    Fhir,
    Patients,
    Reason,
    Reviewer,
    StudyPath,
    file_option,
    opened,
    progress_shown,
    say,
    say_json,
    say_table,
    warn,
)
lazy from sessions.settings import merged, read_changes
lazy from workbench.mapping import starter_settings
lazy from workbench.output import write_text
lazy from workbench.study.import_check import Comparison, Unconfirmed
lazy from workbench.study.importing import Stored

app = typer.Typer()


Diary = Annotated[Path | None, file_option("One row per patient and day, or per item. CSV, TSV, Excel or Parquet.")]
Visits = Annotated[Path | None, file_option("The patient and date of each unplanned visit.")]


@app.command("import")
def import_(
    study: StudyPath,
    diary: Diary = None,
    visits: Visits = None,
    patients: Patients = None,
    events: Events = None,
    fhir: Fhir = None,
    table: Annotated[Path | None, file_option("Instead of diary and visits: one table with an outcome.")] = None,
    outcome: Annotated[str | None, typer.Option(metavar="COLUMN", help="The table's outcome, 1 or 0.")] = None,
    patient: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The table's patient, if rows share one.")
    ] = None,
    settings: Annotated[Path | None, file_option("A study.toml; workbench init writes one.")] = None,
    test_share: Annotated[float, typer.Option(help="The share of patients set aside for testing.")] = 0.25,
    date_order: DateOrder = None,
    skip_unreadable_rows: Annotated[
        bool, typer.Option("--skip-unreadable-rows", help="Leave out rows without a readable patient or date.")
    ] = False,
    add: Annotated[bool, typer.Option("--add", help="Add these files to the data, instead of replacing it.")] = False,
    confirm: Annotated[bool, typer.Option("--confirm", help="Import even what looks like a mistake.")] = False,
    dry_run: DryRun = False,
    reviewer: Reviewer = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Make a study from files, or give it new data.

    Example: workbench import study.db --diary diary.csv --visits visits.csv
    """
    reading = {"date_order": date_order, "skip_unreadable_rows": skip_unreadable_rows}
    changes = merged(read_changes(settings or {}), {"reading": {key: value for key, value in reading.items() if value}})
    importing = opened(study).importing
    if (add or fhir or (diary and visits)) and not (table or outcome or patient):
        files = partial(importing.stage_diary, diary, visits, patients, events=events or (), fhir=fhir or (), add=add)
    elif table and outcome and not (diary or visits or patients or events or fhir or add):
        files = partial(importing.stage_table, table, outcome, patient)
    else:
        raise Refusal("Give --diary and --visits, or --fhir; or else --table and --outcome, without --add.")
    try:
        with progress_shown() as progress:
            stage = partial(files, changes, test_share, progress=progress)
            result = (
                stage() if dry_run else importing.stage_and_commit(stage, confirm, reviewer=reviewer, reason=reason)
            )
    except Unconfirmed as mistake:
        _say_unstored(mistake.comparison, as_json)
        concerns = "".join(f"- {concern}\n" for concern in mistake.comparison["concerns"])
        remedy = "If it is meant, repeat it with --confirm."
        if mistake.comparison["before"] and not (add or table):
            remedy += " To keep the study's data and add these files to it, use --add."
        raise Refusal(f"Nothing was imported, because this looks like a mistake:\n{concerns}{remedy}") from None
    if isinstance(result, dict):
        _say_stored(result, as_json)
    else:
        _say_unstored(result.comparison, as_json)
        warn(result.comparison["concerns"])


@app.command()
def versions(
    study: StudyPath,
    restore: Annotated[int | None, typer.Option(metavar="N", help="Go back to the data of version N.")] = None,
    reviewer: Reviewer = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """List the data versions, or go back to one.

    Example: workbench versions study.db --restore 2
    """
    if restore is not None:
        _say_stored(opened(study).restore_version(restore, reviewer=reviewer, reason=reason), as_json)
        return
    found = opened(study)
    found.settings()  # refuses a path with no study
    if as_json:
        say_json(found.versions())
        return
    rows = []
    for each in found.versions():
        notes = [name for name in ("current", "added") if each.get(name)]
        if each["restores"]:
            notes.append(f"as version {each['restores']}")
        counts = [each["patients"], each["days"], each["visits"]]
        rows.append([each["version"], each["at"], each["who"], *counts, each["last_day"] or "", ", ".join(notes)])
    say_table(["version", "at (UTC)", "who", "patients", "days", "visits", "until", ""], rows)


def _say_stored(found: Stored, as_json: bool) -> None:
    if as_json:
        say_json(found)
        return
    counts = "{patients} patients, {days} days, {visits} visits, {positive_days} positive days"
    if not found["dated"]:
        counts = "{patients} patients, {days} rows, {positive_days} positive"
    say(f"Data version {found['version']}{' (simulated)' if found['simulated'] else ''}: {counts.format(**found)}.")
    say(f"{found['test_patients']} patients are set aside for testing.")
    if found["unknown_days"]:
        say(f"{found['unknown_days']} days are not scored: in hospital, or too near the end of follow-up.")
    for kind in ("number", "category", "text", "date"):
        if names := [column["name"] for column in found["columns"] if column["type"] == kind]:
            say(f"{kind.capitalize()} columns: {', '.join(names)}")
    for reason in dict.fromkeys(column["excluded"] for column in found["columns"] if column["excluded"]):
        say(f"Not learned from ({reason}): {', '.join(c['name'] for c in found['columns'] if c['excluded'] == reason)}")
    if found["comparison"]["before"]:
        say()
        _say_comparison(found["comparison"])
    warn(found["findings"])


def _say_unstored(comparison: Comparison, as_json: bool) -> None:
    if as_json:
        say_json(comparison)
    else:
        _say_comparison(comparison)
        warn(comparison["findings"])


def _say_comparison(comparison: Comparison) -> None:
    names = {"patients": "patients", "days": "rows", "visits": "positive rows"}
    if comparison["after"]["first_day"]:
        names |= {"days": "days", "visits": "visits", "first_day": "first day", "last_day": "last day"}
    before, after = dict(comparison["before"] or {}), dict(comparison["after"])
    rows = [[name, before.get(key) or "", after[key]] for key, name in names.items()]
    for rule in comparison["rules"]:
        now = "cannot run" if rule["fault"] else rule["visits_after"]
        rows.append([f"{names['visits']} that rule {rule['id']} catches", rule["visits_before"], now])
    say_table(["", "before", "after"], rows)
    for rule in (rule for rule in comparison["rules"] if rule["fresh_look"]):
        say(f"With this data, rule {rule['id']} loses its approvals and needs a fresh look. {rule['fresh_look']}")
    if comparison["columns_lost"]:
        say(f"Columns lost: {', '.join(comparison['columns_lost'])}")
    if comparison["columns_new"]:
        say(f"New columns: {', '.join(comparison['columns_new'])}")


@app.command()
def init(
    diary: Diary = None,
    visits: Visits = None,
    patients: Patients = None,
    events: Events = None,
    fhir: Fhir = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("study.toml"),
) -> None:
    """Write a commented study.toml from the files.

    Example: workbench init --diary qs.csv --visits sv.csv --patients dm.csv
    """
    if not (fhir or (diary and visits)):
        raise Refusal("Give --diary and --visits, or --fhir.")
    if output.exists():
        raise Refusal(f"{output} already exists. Choose another name with -o.")
    write_text(output, starter_settings(diary, visits, patients, events or (), fhir or ()))
    say(f"Wrote {output}. Check it, then import with --settings {output}.")


@app.command()
def quality(study: StudyPath, as_json: AsJson = False) -> None:
    """Show how complete and plausible each column is.

    Example: workbench quality study.db
    """
    found = opened(study).quality()
    rows = [[c["column"], c["type"], f"{c['reported']:.1%}", c["implausible"], c["excluded"]] for c in found["columns"]]
    if as_json:
        say_json(found)
    else:
        say_table(["column", "type", "reported", "implausible", "not learned from"], rows)
