"""One patient's case: the timeline, its likely cause, similar patients, and corrections."""

from typing import Any

import streamlit as st

from workbench.app import ui
from workbench.app.session import act, study
from workbench.charts import review as charts
from workbench.wording import counted


def pick_case(cases: list[dict[str, Any]], label: str, key: str) -> dict[str, Any]:
    dated = study().view().data.dated

    def words(place: int) -> str:
        case = cases[place]
        about = f"{counted(case['lead_days'], 'day')} before the visit" if "lead_days" in case else case.get("why", "")
        return (
            " · ".join(filter(None, (f"Patient {case['patient']}", case["date"], about)))
            if dated
            else str(case["patient"])
        )

    return cases[st.selectbox(label, range(len(cases)), format_func=words, key=f"{key}_{len(cases)}")]


def show_case(patient: str, day: str, visit: str | None, rule: str | None) -> None:
    """`visit` is the date of the visit that the case is about; a false alarm has none."""
    view, case = study().view(), study().timeline(patient, day, rule)
    ui.text(" · ".join(f"{name}: {value}" for name, value in case["about"].items()), "quiet")
    if case["fired_on"]:
        ui.text(f"Fired on {'; '.join(case['fired_on'])}.")
    if view.data.dated:
        for spec in charts.timeline(case):
            ui.chart(spec)
        ui.text("A dark box marks each value that made the rule fire.", "quiet")
    options = [
        "Notes" if view.data.dated else "Values",
        *["Likely cause"] * bool(view.settings.causes.causes),
        "Similar patients",
        "Correct this case",
    ]
    shown = ui.switch("case_part", options)
    if shown == options[0]:
        _notes(case, view.data.dated)
    elif shown == "Correct this case":
        _correction(patient, visit or day, "unrelated" if visit else "critical")
    elif not case["has_entry"]:
        ui.text("There is no diary entry to go by.")
        if visit and shown == "Likely cause":
            _confirmation(patient, visit, None)
    elif shown == "Likely cause":
        _cause(patient, day, visit)
    else:
        _similar(patient, day)


def _notes(case: dict[str, Any], dated: bool) -> None:
    entries = [entry for entry in case["entries"] if entry["kind"] != "number" or not dated]
    rows = [[*[e["date"]] * dated, e["measure"], e["value"], ("▲ fired" if e["marked"] else "")] for e in entries]
    if rows:
        ui.table([*["Date"] * dated, "Item", "As entered", ""], rows)
    else:
        ui.text("No notes in these weeks.", "quiet")


def _cause(patient: str, day: str, visit: str | None) -> None:
    answers = st.session_state.setdefault(f"answers_{patient}_{day}", {})
    found = study().causes(patient, day, answers)
    left, right = st.columns(2)
    with left:
        ui.chart(charts.cause_bars(found["causes"]))
        ui.text(found["source"], "quiet")
    with right:
        rows = [
            [f["finding"], "present" if f["present"] else "absent", f"{f['likelihood_ratio']:.1f} times"]
            for f in found["findings"][:6]
        ]
        if rows:
            ui.table(["Finding", "", "Favours the first"], rows)
        else:
            ui.text("The diary shows no finding, so these are the priors.")
    if question := found["question"]:
        with st.container(horizontal=True, vertical_alignment="center"):
            ui.notice("info", f"Best to ask next: is it true that {question['words']}?")
            for label, answer in (("Yes", True), ("No", False)):
                st.button(label, on_click=answers.__setitem__, args=(question["finding"], answer))
    if answers:
        st.button("Forget the answers", on_click=answers.clear, type="tertiary")
    if visit:
        _confirmation(patient, visit, found["causes"][0]["cause"])


def _confirmation(patient: str, visit: str, guess: str | None) -> None:
    names, known = study().settings().causes.names, study().confirmed_cause(patient, visit)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        first = known if known in names else guess
        label = "Confirmed cause of the visit" if known else "Cause of the visit, not yet confirmed"
        cause = st.selectbox(label, names, names.index(first) if first else None, key=f"cause_{patient}_{visit}")
        st.button(
            "Confirm cause",
            disabled=not cause,
            on_click=act,
            args=(study().confirm_cause, patient, visit, cause),
            kwargs={"done": "The cause is recorded."},
        )


def _similar(patient: str, day: str) -> None:
    with st.spinner("Comparing with other patients"):
        found = study().similar(patient, day)
    ui.text(
        f"Of the {len(found['days'])} most similar days of other patients, {found['ended_in_visit']} ended in a visit."
    )
    rows = [
        [d["patient"], d["date"], f"{d['similarity']:.0%}", "✚ yes" if d["visit_followed"] else "no"]
        for d in found["days"]
    ]
    ui.table(["Patient", "Date", "Similarity", "A visit followed"], rows)


def _correction(patient: str, day: str, label: str) -> None:
    key = f"why_{patient}_{day}"
    words = "The visit was unrelated" if label == "unrelated" else "This day was critical, though nobody came"
    ui.text("The case is relabelled from now on, and the next round learns from that. The original is kept.", "quiet")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Why", key=key)
        st.button(
            words,
            on_click=lambda: act(
                study().correct, patient, day, label, reason=st.session_state[key], done="The case is corrected."
            ),
        )
