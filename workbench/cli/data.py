"""Commands that bring data and settings into a study."""

from pathlib import Path
from typing import Annotated, Any

import typer

from diaries.errors import Refusal
from workbench.cli.common import AsJson, Reason, Reviewer, StudyPath, opened, progress_shown, say, say_json, say_table

app = typer.Typer()


def _file(help: str) -> Any:
    return typer.Option(metavar="FILE", help=help)


Diary = Annotated[Path | None, _file("One row per patient and day, or per item. CSV, TSV, Excel or Parquet.")]
Visits = Annotated[Path | None, _file("The patient and date of each unplanned visit.")]
Patients = Annotated[Path | None, _file("One row per patient.")]


@app.command("import")
def import_(
    study: StudyPath,
    diary: Diary = None,
    visits: Visits = None,
    patients: Patients = None,
    table: Annotated[Path | None, _file("Instead of diary and visits: one table with an outcome.")] = None,
    outcome: Annotated[str | None, typer.Option(metavar="COLUMN", help="The table's outcome, 1 or 0.")] = None,
    patient: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The table's patient, if rows share one.")
    ] = None,
    settings: Annotated[Path | None, _file("A study.toml; workbench init writes one.")] = None,
    test_share: Annotated[float, typer.Option(help="The share of patients set aside for testing.")] = 0.25,
    date_order: Annotated[
        str | None, typer.Option(help="day-first or month-first, where dates do not show it.")
    ] = None,
    skip_unreadable_rows: Annotated[
        bool, typer.Option("--skip-unreadable-rows", help="Leave out rows without a readable patient or date.")
    ] = False,
    reviewer: Reviewer = None,
    reason: Reason = "",
    as_json: AsJson = False,
) -> None:
    """Make a study from files, or add a data version to it.

    Example: workbench import study.db --diary diary.csv --visits visits.csv
    """
    from sessions.settings import merged, read_changes

    reading = {"date_order": date_order, "skip_unreadable_rows": skip_unreadable_rows}
    changes = merged(read_changes(settings or {}), {"reading": {key: value for key, value in reading.items() if value}})
    with progress_shown() as progress:
        shared: dict[str, Any] = {
            "test_share": test_share,
            "progress": progress,
            "reviewer": reviewer,
            "reason": reason,
        }
        if diary and visits and not (table or outcome or patient):
            found = opened(study).import_diary(diary, visits, patients, changes, **shared)
        elif table and outcome and not (diary or visits or patients):
            found = opened(study).import_table(table, outcome, patient, changes, **shared)
        else:
            raise Refusal("Give either --diary and --visits, or --table and --outcome.")
    if as_json:
        say_json(found)
    else:
        say_overview(found)


def say_overview(found: dict[str, Any]) -> None:
    counts = "{patients} patients, {days} days, {visits} visits, {positive_days} positive days"
    if not found["dated"]:
        counts = "{patients} patients, {days} rows, {positive_days} positive"
    say(f"Data version {found['version']}{' (simulated)' * found['simulated']}: {counts.format(**found)}.")
    say(f"{found['test_patients']} patients are set aside for testing.")
    if found["unknown_days"]:
        say(f"{found['unknown_days']} days are too near the end of follow-up to be judged.")
    for kind in ("number", "category", "text", "date"):
        if names := [column["name"] for column in found["columns"] if column["type"] == kind]:
            say(f"{kind.capitalize()} columns: {', '.join(names)}")
    for reason in dict.fromkeys(column["excluded"] for column in found["columns"] if column["excluded"]):
        say(f"Not learned from ({reason}): {', '.join(c['name'] for c in found['columns'] if c['excluded'] == reason)}")
    for finding in found["findings"]:
        say(f"Warning: {finding}", error=True)


@app.command()
def init(
    diary: Annotated[Path, _file("The diary.")],
    visits: Annotated[Path, _file("The visits.")],
    patients: Patients = None,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("study.toml"),
) -> None:
    """Write a commented study.toml from the files.

    Example: workbench init --diary qs.csv --visits sv.csv --patients dm.csv
    """
    from workbench.mapping import starter_settings
    from workbench.output import write_text

    if output.exists():
        raise Refusal(f"{output} already exists. Choose another name with -o.")
    write_text(output, starter_settings(diary, visits, patients))
    say(f"Wrote {output}. Check it, then import with --settings {output}.")


@app.command()
def settings(
    study: StudyPath,
    apply: Annotated[Path | None, _file("Merge this TOML file into the settings.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Each top-level key of the file stands alone.")] = False,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Print the settings and clinical knowledge as TOML, or change them.

    Example: workbench settings study.db --apply study.toml --reason "Add bands"
    """
    from workbench.mapping import as_toml

    if apply is None:
        say(as_toml(opened(study).settings()))
    else:
        changed = opened(study).configure(apply, replace, reviewer=reviewer, reason=reason)
        say(f"Changed: {', '.join(changed)}." if changed else "Nothing changed.")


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
