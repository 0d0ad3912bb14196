"""Commands that make, export and check releases."""

from typing import Annotated

import typer

from diaries.errors import Refusal
from workbench.cli.common import (
    AsJson,
    Output,
    Reason,
    Reviewer,
    RuleSetPath,
    StudyPath,
    opened,
    progress_shown,
    say,
    say_json,
    say_table,
)
from workbench.wording import counted
lazy from rules.alerting.release import Release
lazy from rules.alerting.ruleset import RuleSet
lazy from rules.alerting.selftest import run_vectors
lazy from workbench.study.undoing import EVERYTHING

app = typer.Typer()


@app.command()
def release(
    study: StudyPath,
    restore: Annotated[int | None, typer.Option(metavar="N", help="Go back to release N, and release it anew.")] = None,
    reviewer: Reviewer = None,
    reason: Reason = "",
) -> None:
    """Sign off the approved rules as a numbered release. If nothing has changed, the newest stays.

    Example: workbench release study.db --reason "Tumour board"
    """
    opened_study = opened(study)
    so_far = len(opened_study.releases())
    with progress_shown():
        if restore is None:
            to_sign = opened_study.releasing.to_sign()
            for line in (*to_sign.changes, *to_sign.cautions):
                say(line)
            made = opened_study.release(reviewer=reviewer, reason=reason).release
        else:
            effects = opened_study.undoing.rehearse_bringing_back(restore, EVERYTHING, reviewer=reviewer)
            made = opened_study.restore(restore, reviewer=reviewer, reason=reason).release
            for line in (*map(str, effects.settings), *effects.consequences):
                say(line)
    if made.release == so_far:
        say(f"Nothing has changed since release {so_far}, so no new one was made.")
    say(
        f"Release {made.release}: {counted(len(made.rules), 'rule')}, "
        f"signed off by {made.released_by}. Hash {made.content_hash}"
    )


@app.command()
def releases(
    study: StudyPath,
    compare: Annotated[tuple[int, int] | None, typer.Option(metavar="OLD NEW", help="Show what differs.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the releases, or compare two.

    Example: workbench releases study.db --compare 1 2
    """
    if compare is None:
        listed = opened(study).releases()
        rows = [[each["release"], each["at"], each["who"], len(each["rules"]), each["hash"]] for each in listed]
        if as_json:
            say_json(listed)
        else:
            say_table(["release", "at", "by", "rules", "hash"], rows)
        return
    found = opened(study).compare_releases(*compare)
    if as_json:
        say_json(found)
        return
    lines = [("-", rule) for rule in found["removed"]] + [("+", rule) for rule in found["added"]]
    for pair in found["changed"]:
        lines += [("-", pair["before"]), ("+", pair["after"])]
    for sign, rule in lines:
        say(f"{sign} rule {rule['id']} ({rule['action']}): {rule['rule']}")
    for difference in found["settings"]:
        say(difference)
    changed = {"gained": found["gained"], "lost": found["lost"], "with another action": found["other_action"]}
    for label, alerts in changed.items():
        say(f"Alerts {label}: {len(alerts)}, of which {sum(a['positive_day'] for a in alerts)} on positive days.")
    say(f"Also changed: {', '.join(found['settings_changed']) or 'nothing'}. Alerts are on development patients.")


@app.command()
def export(
    study: StudyPath,
    output: Output,
    format: Annotated[str, typer.Option(help="json, sql or html. Default: as the file's name ends, or json.")] = "",
    dialect: Annotated[str, typer.Option(help="For SQL: duckdb, postgres or spark.")] = "duckdb",
    number: Annotated[int | None, typer.Option("--release", metavar="N", help="Default: the newest.")] = None,
) -> None:
    """Write a release as JSON, SQL or a printable protocol.

    Example: workbench export study.db --format sql --dialect postgres -o alerts.sql
    """
    by_ending = {".sql": "sql", ".html": "html"}.get(output.suffix.lower(), "json")
    opened(study).export(output, format or by_ending, dialect, number)
    say(f"Wrote {output}.")


@app.command()
def selftest(ruleset: RuleSetPath) -> None:
    """Check a release's hash, and run its test vectors.

    Example: workbench selftest release.json
    """
    loaded = RuleSet.load(ruleset)
    run = run_vectors(loaded)
    if run.failed:
        raise Refusal("These test vectors fail:\n" + "\n".join(run.failed))
    say(f"The hash matches, and all {len(loaded.release.test_vectors)} test vectors pass.")
    if run.alerting_more:
        say(f"The release has format 1. We now alert more than {len(run.alerting_more)} of its vectors expect:")
        for line in run.alerting_more:
            say(f"  {line}")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a release.

    Example: workbench schema
    """
    say_json({"$schema": "https://json-schema.org/draft/2020-12/schema"} | Release.model_json_schema())
