"""The release in service: what the monitor found, and what nurses made of its alerts."""

import streamlit as st

from diaries.reading.files import Upload
from rules.monitoring.report import Flag, Report, Watched, WatchedRule
from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.case import pick_case, show_case
from workbench.app.form import Form
from workbench.app.session import act, go, study, tell
from workbench.charts import live as charts
from workbench.charts.base import Spec
from workbench.documents.monitor import RULES_ALONE, by_month, shadow_table, shadow_words, summary
from workbench.wording import action_words, counted

MONTHS, FEEDBACK, BRING_IN = "Month by month", "Nurses' feedback", "Bring in news"
view = Form("live")


def show_flags(report: Report) -> None:
    for flag in report.flags:
        ui.notice("caution", flag.message)
    if waiting := study().live.back_in_review():
        with st.container(horizontal=True, vertical_alignment="center"):
            button("Review the flagged rules", go, "review", type="primary")
            ui.text(
                f"{counted(len(waiting), 'rule')} went back to the review queue, and the release still runs.", "quiet"
            )
    if not report.flags:
        ui.notice("done", "The rules, their measures and the patients' answering are as they were at the release.")


def show_months(report: Report) -> None:
    rules = {rule.id: rule for rule in report.rules}

    def words(rule: int) -> str:
        if not rule:
            return "All rules together"
        return f"{'▲ ' if report.flags_of(rule) else ''}Rule {rule}: {rules[rule].words}"

    if rule := view.choice("watched", "Show", [0, *rules], words=words):
        ui.text(f"{rules[rule].words} Action: {action_words(rules[rule].action)}.")
        show_watched(rules[rule], report.flags_of(rule))
    else:
        show_watched(report.set, report.flags, charts.adherence(report))
    if report.shadow:
        ui.heading("Shadow run")
        ui.text(" ".join(shadow_words(report.shadow)))
        ui.table(*shadow_table(report.shadow))
    for finding in report.findings:
        ui.text(finding, "quiet")


def show_watched(watched: Watched, flags: list[Flag], *further: tuple[str, Spec]) -> None:
    with st.container(horizontal=True):
        for caption, spec in [*charts.of_watched(watched, flags), *further]:
            with st.container(width=250, gap=None):
                ui.text(caption, "quiet")
                ui.chart(spec)
    ui.text("Dashed: what the release promised. Triangles: months with a flag.", "quiet")
    ui.table(*by_month(watched))
    if isinstance(watched, WatchedRule) and watched.total.visits:
        ui.text(RULES_ALONE, "quiet")


def show_feedback() -> None:
    if not (tallies := study().live.tallies()):
        ui.text(f"No feedback has been imported yet. Add it under “{BRING_IN}”.")
        return
    rules = {rule: study().rule(rule) for rule in sorted(tallies)}
    rows = [[rule, rules[rule]["words"], tallies[rule].needed, tallies[rule].not_needed] for rule in rules]
    ui.table(["Rule", "", "Needed", "Not needed"], rows)
    ui.heading("The alerts")
    rule = view.choice("judged", "Of", [None, *rules], words=lambda rule: f"Rule {rule}" if rule else "All rules")
    if not (alerts := study().live.feedback(rule)):
        ui.text("The study does not have these days yet. Add the months of service on the Data page.")
        return
    cases = [{"patient": alert.patient, "date": alert.date, "why": alert.verdict} for alert in alerts]
    case = pick_case(cases, "Alert", f"feedback {rule}")
    show_case(case["patient"], case["date"], None, rules[rule]["rule"] if rule else None)


def show_news() -> None:
    ui.heading("Monitor the newest release")
    ui.text("Add the months of service on the Data page. The monitor then compares them with the release's promises.")
    button(
        "Monitor the new months", lambda: keep(study().live.monitor()), about="monitor", role="review", type="primary"
    )
    if file := st.file_uploader(
        "Or add a report from the service (workbench monitor, as JSON)", "json", max_upload_size=50
    ):
        button("Add the report", add_report, Upload(file.name, file.getvalue()), about=file.file_id, role="review")
    ui.heading("Import nurses' feedback")
    ui.text("An alert that a nurse found needed then counts as no false alarm. You can take that back on its timeline.")
    if file := st.file_uploader("The service's list of alerts with feedback (workbench sent)", max_upload_size=200):
        button(
            "Import the feedback", add_feedback, Upload(file.name, file.getvalue()), about=file.file_id, role="review"
        )


def add_report(file: Upload) -> None:
    keep(Report.read(file.content, file.name))


def keep(report: Report) -> None:
    if act(study().live.add_report, report) is not None:
        view.set("part", MONTHS)
        tell("done", summary(report))


def add_feedback(file: Upload) -> None:
    if imported := act(study().live.import_feedback, file):
        tell("done", imported.words)


newest = study().live.newest_report()
ui.title("Live", summary(newest.body.report) if newest else "How the released rules do in service")
if not study().releases():
    ui.text("Nothing has been released yet. Once a release is in service, its months and nurses' feedback show here.")
    button("Go to Release", go, "release")
else:
    if newest:
        show_flags(newest.body.report)
    part = view.switch("part", [MONTHS, FEEDBACK, BRING_IN] if newest else [BRING_IN, FEEDBACK])
    if newest and part == MONTHS:
        show_months(newest.body.report)
    elif part == FEEDBACK:
        show_feedback()
    else:
        show_news()
