"""The approved set, its workload, and releases."""

from functools import partial
from typing import Any

import streamlit as st

from workbench.app import ui
from workbench.app.session import act, may, pinned, study, unpin
from workbench.wording import action_words, counted, number

DOWNLOADS = {
    "Protocol (HTML)": ("html", "duckdb", ".html"),
    "Rule set (JSON)": ("json", "duckdb", ".json"),
    "DuckDB": ("sql", "duckdb", "-duckdb.sql"),
    "PostgreSQL": ("sql", "postgres", "-postgres.sql"),
    "Spark SQL": ("sql", "spark", "-spark.sql"),
}


def show_set() -> None:
    seen = pinned("release", len(view.state.log))
    ranked = study().rules()
    approved = [rule for rule in ranked if rule["status"] == "accepted" and rule["action"] != "no-risk"]
    if not approved:
        return ui.notice("info", "No rule is approved yet, so there is nothing to release.")
    left, right = st.columns([1.6, 1], gap="medium")
    with left:
        rows = [
            [r["id"], r["words"], action_words(r["action"]), r["visits"], r["fp"], ", ".join(r["accepted_by"])]
            for r in approved
        ]
        ui.table(["Rule", "", "Action", "Visits caught", "False alarms", "Approved by"], rows)
    with right:
        rows = [[w["recipient"], action_words(w["action"]), number(30 * w["per_100_days"])] for w in study().workload()]
        ui.table(["Expected workload", "Action", "Alerts a month, per 100 patients"], rows)
        if waiting := sum(rule["status"] in ("proposed", "disputed") for rule in ranked):
            ui.notice("caution", f"Still waiting for review, and so left out: {counted(waiting, 'rule')}.")
        st.text_input("Reason", key="release_reason", help="It stays in the log and is not exported.")
        if st.button("Sign off and release", type="primary", icon=":material/verified:", disabled=not may("release")):
            with st.spinner("Making the release and its test vectors"):
                act(
                    study().release,
                    seen,
                    reason=st.session_state["release_reason"],
                    role="release",
                    done="The release is made. Download it below.",
                )
            unpin()
    return None


def show_releases(releases: list[dict[str, Any]]) -> None:
    names = {
        r[
            "release"
        ]: f"Release {r['release']}, {r['at'][:10]}, {counted(len(r['rules']), 'rule')}, signed off by {r['who']}"
        for r in releases[::-1]
    }
    ui.heading("Releases")
    with st.container(horizontal=True):
        chosen = st.selectbox(
            "Release", names, format_func=names.__getitem__, key=f"release_{len(names)}", label_visibility="collapsed"
        )
        others = [each for each in names if each != chosen]
        other = st.selectbox(
            "Compare",
            others,
            None,
            "Compared with release {}".format,
            placeholder="Compare with",
            label_visibility="collapsed",
            width=250,
            disabled=not others,
        )
    with st.container(horizontal=True):
        for label, (format_, dialect, ending) in DOWNLOADS.items():
            if format_ != "sql" or view.data.dated:
                content = partial(study().export, None, format_, dialect, chosen)
                st.download_button(
                    label, content, f"release-{chosen}{ending}", icon=":material/download:", on_click="ignore"
                )
        if chosen != len(releases):
            options = {"role": "release", "done": f"Release {chosen} is restored, as a new release."}
            st.button("Restore this release", on_click=act, args=(study().restore, chosen), kwargs=options)
    if other:
        found = study().compare_releases(other, chosen)
        labels = {"gained": "alerts gained", "lost": "alerts lost", "other_action": "alerts with another action"}
        ui.tiles(
            *(
                (f"{len(found[key]):,}", f"{label}, {sum(a['positive_day'] for a in found[key])} before a visit")
                for key, label in labels.items()
            )
        )
        rules = [("Added", r) for r in found["added"]] + [("Removed", r) for r in found["removed"]]
        rules += [(side.capitalize(), pair[side]) for pair in found["changed"] for side in pair]
        ui.table(
            ["", "Rule", "", "Action"], [[what, r["id"], r["words"], action_words(r["action"])] for what, r in rules]
        )


view, figures = study().view(), study().approved_set()
ui.title(
    "Release",
    f"On development patients, the approved rules catch {figures['visits']} of {figures['visits_total']} visits.",
)
show_set()
if releases := study().releases():
    show_releases(releases)
