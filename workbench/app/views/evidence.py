"""The report, and the comparison with other models."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from rules.progress import Progress
from workbench.app import jobs, ui
from workbench.app.buttons import button
from workbench.app.form import Form
from workbench.app.session import study
from workbench.wording import comparison_tables

REPORT, COMPARISON = "The report", "The comparison"
made: dict[str, tuple[Any, str]] = st.session_state.setdefault("evidence", {})  # each with what it was based on


def start(name: str, make: Callable[[Progress], Any]) -> None:
    basis = study().evaluating.basis()

    def work(progress: Progress) -> str:
        made[name] = make(progress), basis
        return f"{name} is ready on the Evidence page."

    jobs.start(name, work)


def result(name: str) -> Any:
    found, basis = made.get(name, (None, ""))
    if found and basis != study().evaluating.basis():
        ui.notice("caution", f"{name} is out of date: the data, settings or approved rules have changed since.")
    return found


def show_report() -> None:
    def make() -> None:
        opened = study()
        start(REPORT, lambda progress: opened.report(progress=progress))

    with st.container(horizontal=True, vertical_alignment="center"):
        button("Make the report", make, role="review", type="primary")
        if REPORT in made:
            st.download_button(
                "Download", made[REPORT][0], "report.html", icon=":material/download:", on_click="ignore"
            )
        ui.text("It scores the approved rules on the test patients, which is logged.", "quiet")
    if page := result(REPORT):
        st.iframe(page, height=900)


def show_comparison() -> None:
    form = Form("comparison")

    def run() -> None:
        opened, thorough = study(), form["thorough"]
        start(COMPARISON, lambda progress: opened.compare(thorough, progress=progress))

    with st.container(horizontal=True, vertical_alignment="center"):
        button("Run the comparison", run, type="primary")
        form.flag("thorough", "Thorough (takes many minutes)")
    if not (found := result(COMPARISON)):
        return ui.text(
            "Does our knowledge help, and what do readable rules cost us? This takes up to a minute.", "quiet"
        )
    for title, table in comparison_tables(found).items():
        ui.heading(title)
        ui.table(list(table[0]), [row.values() for row in table])
    method = (
        f"{found['patients']} development patients in {found['repeats']} x {found['folds']} "
        f"folds. Cost is a share of never alerting; p is from the {found['test']}."
    )
    return ui.text(" ".join([method, *found["notes"]]), "quiet")


ui.title("Evidence", "How the rules do on patients that they were not learned from.")
if Form("evidence").switch("part", ["Report", "Comparison"]) == "Report":
    show_report()
else:
    show_comparison()
