"""The report, and the comparison with other models."""

import streamlit as st

from workbench.app import ui
from workbench.app.session import act, study
from workbench.wording import COMPARISONS, comparison_table


def show_report() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Make the report", type="primary"):
            with ui.progress_bar() as progress:
                st.session_state["report"] = (act(study().report, progress=progress), len(study().store.state().log))
        page, position = st.session_state.get("report", (None, 0))
        if page:
            st.download_button("Download", page, "report.html", icon=":material/download:", on_click="ignore")
        ui.text("It scores the approved rules on the test patients, which is logged.", "quiet")
    if page:
        if position != len(study().store.state().log):
            ui.notice("caution", "The study has changed since this report was made.")
        st.iframe(page, height=900)


def show_comparison() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        starting = st.button("Run the comparison", type="primary")
        thorough = st.checkbox("Thorough (takes many minutes)")
    if starting:
        with ui.progress_bar() as progress:
            st.session_state["comparison"] = study().compare(thorough, progress=progress)
    if not (found := st.session_state.get("comparison")):
        return ui.text(
            "Does our knowledge help, and what do readable rules cost us? This takes up to a minute.", "quiet"
        )
    for key, title in COMPARISONS.items():
        if table := comparison_table(found[key], joined=key in ("integrations", "less_data")):
            ui.heading(title)
            ui.table(list(table[0]), [row.values() for row in table])
    method = (
        f"{found['patients']} development patients in {found['repeats']} x {found['folds']} "
        f"folds. Cost is a share of never alerting; p is from the {found['test']}."
    )
    return ui.text(" ".join([method, *found["notes"]]), "quiet")


ui.title("Evidence", "How the rules do on patients that they were not learned from.")
if ui.switch("evidence_part", ["Report", "Comparison"]) == "Report":
    show_report()
else:
    show_comparison()
