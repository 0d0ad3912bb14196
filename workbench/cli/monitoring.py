"""Commands that look at a release in service: the monitor, the ledger, and nurses' feedback."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from diaries.errors import Refusal
from workbench.cli.alerts import AsOf, Diary, need_entries, write_out
from workbench.cli.common import (
    AsJson,
    DateOrder,
    Events,
    Fhir,
    Patients,
    Reviewer,
    RuleSetPath,
    StudyPath,
    opened,
    progress_shown,
    say,
    say_json,
    say_table,
    warn,
)
lazy from diaries.reading.sheet import some
lazy from diaries.reading.sources import Sources
lazy from rules.alerting.ruleset import RuleSet
lazy from rules.monitoring.monitor import Monitor
lazy from rules.monitoring.report import NurseVerdict, Report, Shadow
lazy from rules.monitoring.shadow import differences
lazy from sessions.ledger.store import Ledger
lazy from sessions.ledger.tables import read_feedback, sent_table
lazy from workbench.documents.monitor import RULES_ALONE, by_month, page, shadow_table, shadow_words, summary
lazy from workbench.output import as_csv, write_text

app = typer.Typer()
LedgerPath = Annotated[Path, typer.Argument(metavar="LEDGER.db", help="The ledger that alert or service keeps.")]
FLAGGED = 3  # the exit code; 1 is a refusal, and 2 a mistyped command


@app.command()
def monitor(
    ruleset: RuleSetPath,
    diary: Diary = None,
    visits: Annotated[Path | None, typer.Option(metavar="FILE", help="Unplanned visits, with their stays.")] = None,
    patients: Patients = None,
    events: Events = None,
    fhir: Fhir = None,
    ledger: Annotated[Path | None, typer.Option(metavar="LEDGER.db", help="Add its verdicts and shadow run.")] = None,
    since: Annotated[str | None, typer.Option(metavar="DAY", help="Earlier days serve only as history.")] = None,
    as_of: AsOf = None,
    date_order: DateOrder = None,
    shadow: Annotated[Path | None, typer.Option(metavar="NEW.json", help="Compare with this release.")] = None,
    html: Annotated[Path | None, typer.Option("--html", "--output", "-o", metavar="FILE", help="Write a page.")] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="STUDY.db", help="Show it on the Live page; flagged rules go to review.")
    ] = None,
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Score a release on new data, beside what it promised. Exits with 3 if anything is flagged.

    Example: workbench monitor release.json --diary diary.csv --visits visits.csv --ledger ledger.db
    """
    need_entries(diary, fhir)
    with progress_shown() as progress:

        def monitor_of(rules: RuleSet, verdicts: list[NurseVerdict] | None = None) -> Monitor:
            given = rules.read(Sources(diary, patients, visits, events or (), fhir or ()), as_of, date_order)
            warn(given.findings)  # they may quote cells, so they stay out of the report
            return Monitor.of(rules, given, verdicts, since)

        progress(0.1, "Reading and scoring the diary")
        live, verdicts, ran_in_shadow = RuleSet.load(ruleset), None, None
        if ledger:
            kept = Ledger(ledger)
            verdicts, ran_in_shadow = kept.verdicts_on(live), kept.shadow_run()
        report = monitor_of(live, verdicts).report(monitor_of(RuleSet.load(shadow)) if shadow else None)
        if not shadow and ran_in_shadow and ran_in_shadow.release > report.release:
            report = report.model_copy(update={"shadow": ran_in_shadow.summary})
        if html:
            progress(0.7, "Drawing the charts")
            write_text(html, page(report))
        sent_back = opened(study).live.add_report(report, reviewer=reviewer) if study else {}
    if as_json:
        say_json(report.model_dump())
    else:
        _say_report(report)
    if sent_back:
        say(f"Back in the review queue: rule {', '.join(map(str, sent_back))}.", error=as_json)
    if report.flags:
        raise typer.Exit(FLAGGED)


@app.command()
def sent(
    ledger: LedgerPath,
    after: Annotated[int, typer.Option(min=0, metavar="SEQUENCE", help="Only what came after this message.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Print a ledger's alerts again. They come as CSV, with nurses' feedback, and nothing is changed.

    Example: workbench sent ledger.db --after 120
    """
    kept = Ledger(ledger)
    table = sent_table(kept.messages(after), kept.verdicts())
    write_out(table.to_json(orient="records", indent=1) + "\n" if as_json else as_csv(table))


@app.command()
def feedback(
    ledger: LedgerPath,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Columns: alert_id, done, needed, comment.")],
    as_json: AsJson = False,
) -> None:
    """Add nurses' feedback to a ledger. Giving the same file again changes nothing.

    Example: workbench feedback ledger.db feedback.csv
    """
    heard = Ledger(ledger).add_feedback(read_feedback(file))
    if as_json:
        say_json(asdict(heard))
    else:
        say(f"Feedback added: {heard.added:,}. Known already: {heard.repeated:,}.")
    if heard.unknown:
        raise Refusal(f"The rest is kept, but {ledger.name} has no alert {some(heard.unknown)}.")


@app.command("import-feedback")
def import_feedback(
    study: StudyPath,
    source: Annotated[Path, typer.Argument(metavar="LEDGER.db", help="A ledger, or what workbench sent printed.")],
    reviewer: Reviewer = None,
    as_json: AsJson = False,
) -> None:
    """Bring nurses' feedback into a study. An alert that they found needed is then no false alarm.

    Example: workbench import-feedback study.db ledger.db
    """
    with progress_shown():
        imported = opened(study).live.import_feedback(source, reviewer=reviewer)
    if as_json:
        say_json(asdict(imported))
    else:
        say(imported.words)


@app.command()
def shadow(
    ledger: LedgerPath,
    days: Annotated[bool, typer.Option("--days", help="Print each patient-day that differs, as CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compare the release in shadow with the live one.

    Example: workbench shadow ledger.db
    """
    if not (run := Ledger(ledger).shadow_run()):
        raise Refusal("No release has run in shadow. Give one to workbench alert or service with --shadow.")
    if days:
        write_out(as_csv(differences(run.live, run.shadow).query("live != shadow")))
    elif as_json:
        say_json(run.summary.model_dump())
    else:
        _say_shadow(run.summary)


def _say_report(report: Report) -> None:
    say(summary(report))
    for flag in report.flags:
        say(f"FLAG: {flag.message}")
    warn(report.findings)
    say("\nAll rules together")
    say_table(*by_month(report.set))
    for rule in report.rules:
        say(f"\nRule {rule.id} ({rule.action}): {rule.words}")
        say_table(*by_month(rule))
    if report.set.total.visits:
        say(f"\n{RULES_ALONE}")
    if report.shadow:
        say()
        _say_shadow(report.shadow)


def _say_shadow(found: Shadow) -> None:
    say(" ".join(shadow_words(found)))
    if found.changes:
        say_table(*shadow_table(found))
