"""One patient's case: the timeline, its likely cause, similar patients, and corrections."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.form import Form
from workbench.app.session import act, study, tell
from workbench.app.terms import terms
from workbench.app.timeline import show_timeline
from workbench.charts import review as charts
from workbench.study.timeline import Timeline
from workbench.wording import counted


def pick_case[SomeCase: Mapping[str, Any]](cases: Sequence[SomeCase], label: str, name: str) -> SomeCase:
    """One of however many. `name` says which list this is, so that the choice is kept for it."""
    form, dated = Form(f"cases {name}"), terms().dated
    with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall"):
        listed = {(case["patient"], case["date"], case.get("visit")): case for case in form.page("from", cases, 200)}
        words = {key: _case_words(case, dated) for key, case in listed.items()}
        chosen, keys = form.choice("case", label, words, words=words.__getitem__), list(listed)
        for sign, step in (("Previous", -1), ("Next", 1)):
            place = keys.index(chosen) + step
            within = 0 <= place < len(keys)
            to = keys[place] if within else chosen
            button(sign, form.set, "case", to, about=form, repeats=True, disabled=not within)
    return listed[chosen]


def _case_words(case: Mapping[str, Any], dated: bool) -> str:
    about = case.get("why", "")
    if not dated:
        return " · ".join(filter(None, (str(case["patient"]), about)))
    if "lead_days" in case:
        about = f"{counted(case['lead_days'], 'day')} before the visit"
    return " · ".join(filter(None, (f"Patient {case['patient']}", case["date"], about)))


def show_case(patient: str, day: str, visit: str | None, rule: str | None) -> None:
    """`visit` is the date of the visit that the case is about; a false alarm has none."""
    case, dated = study().timeline(patient, day, rule), terms().dated
    with st.container():
        if case["about"]:
            ui.text(" · ".join(f"{name}: {value}" for name, value in case["about"].items()), "quiet")
        if case["fired_on"]:
            ui.text(f"Fired on {'; '.join(case['fired_on'])}.")
        if dated:
            judged = [alert for alert in study().live.feedback(patient=patient) if alert.date in case["dates"]]
            show_timeline(case, {alert.date: alert.needed for alert in judged})
            if judged:
                ui.table(["Alert of", "What the nurse said"], [[alert.date, alert.words] for alert in judged])
    options = ["Notes" if dated else "Values", "Similar patients" if dated else "Similar rows", "Correct this case"]
    if dated and study().settings().causes.causes:
        options.insert(1, "Likely cause")
    shown = Form("case").switch("part", options)
    if shown == options[0]:
        show = _notes if dated else _values
        show(case)
    elif shown == "Correct this case":
        _correction(case, visit)
    elif not case["has_entry"]:
        ui.text("There is no diary entry to go by.")
        if visit and shown == "Likely cause":
            _confirmation(patient, visit, None)
    elif shown == "Likely cause":
        show_cause(patient, day, visit)
    else:
        _similar(patient, day)


def _notes(case: Timeline) -> None:
    notes = [entry for entry in case["entries"] if entry["kind"] == "text"]
    if rows := [[note["date"], note["measure"], note["value"], "▲ fired" if note["marked"] else ""] for note in notes]:
        ui.table(["Date", "Item", "As entered", ""], rows)
    else:
        ui.text("No notes in these weeks.", "quiet")


def _values(case: Timeline) -> None:
    entries = sorted(case["entries"], key=lambda entry: not entry["in_rule"])
    ui.table(["Column", "Value", ""], [[e["measure"], e["shown"], "▲ fired" if e["marked"] else ""] for e in entries])


def show_cause(patient: str, day: str, visit: str | None = None) -> None:
    """The ranked causes of a day, and the best question to ask. For a visit, its cause can be confirmed."""
    form = Form(f"answers on {patient} {day}")
    answers = {finding: form[finding] for finding in form.entered}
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
            button("Yes", form.set, question["finding"], True)
            button("No", form.set, question["finding"], False)
    if answers:
        button("Forget the answers", form.clear, type="tertiary")
    if visit:
        _confirmation(patient, visit, found["causes"][0]["cause"])


def _confirmation(patient: str, visit: str, guess: str | None) -> None:
    names, known = study().settings().causes.names, study().confirmed_cause(patient, visit)
    form = Form(f"cause of {patient} {visit}")

    def confirm() -> None:
        if not form["cause"]:
            tell("problem", "Choose the cause first.")
        elif act(study().confirm_cause, patient, visit, form["cause"], done=f"Recorded: {form['cause']}."):
            form.clear()

    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "Confirmed cause of the visit" if known else "Cause of the visit, not yet confirmed"
        form.choice("cause", label, names, known if known in names else guess, placeholder="Choose")
        button("Confirm cause", confirm, about=form, role="review")


def _similar(patient: str, day: str) -> None:
    with st.spinner("Comparing"):
        found = study().similar(patient, day)
    days, ended = found["days"], found["ended_in_visit"]
    rows = [[d["patient"], d["date"], f"{d['similarity']:.0%}", "✚ yes" if d["visit_followed"] else "no"] for d in days]
    if terms().dated:
        ui.text(f"Of the {len(days)} most similar days of other patients, {ended} ended in a visit.")
        ui.table(["Patient", "Date", "Similarity", "A visit followed"], rows)
    else:
        ui.text(f"Of the {len(days)} most similar other rows, {ended} are positive.")
        ui.table(["Row", "Similarity", "Positive"], [[row[0], *row[2:]] for row in rows])


def _correction(case: Timeline, visit: str | None) -> None:
    patient, dated = case["patient"], terms().dated
    form = Form(f"correction of {patient} {case['date']}")
    ui.text("The case is relabelled from now on, and the next round learns from that. The original is kept.", "quiet")
    form.text("why", "Why")
    if visit:
        label = "The visit was unrelated" if dated else "This row is not positive"
        button(label, lambda: correct(patient, visit, "unrelated", form), about=form, role="review")
    if days := case["quiet_dates"]:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if dated:
                form.choice("day", "Day", days, case["date"], width=160, placeholder="Choose")
            label = "This day was critical, though nobody came" if dated else "This row is positive"
            button(label, _mark_critical, case, form, about=form, role="review")


def _mark_critical(case: Timeline, form: Form) -> None:
    if day := form["day"] if terms().dated else case["date"]:
        correct(case["patient"], day, "critical", form)
    else:
        tell("problem", "Choose the day first.")


def correct(patient: str, day: str, label: str | None, form: Form | None = None) -> None:
    """With Undo, which gives the case the label that it had."""
    labels = {(each["patient"], each["date"]): each["label"] for each in study().cases.corrections()}
    before = labels.get((patient, day))
    if act(study().correct, patient, day, label, reason=form["why"] if form else ""):
        if form:
            form.clear()
        tell("done", correction_words(patient, day, label), lambda: correct(patient, day, before))


def correction_words(patient: str, day: str, label: str | None) -> str:
    if terms().dated:
        outcome = {"unrelated": "the visit was unrelated", "critical": "the day was critical"}
        return f"Patient {patient}, {day}: {outcome[label] if label else 'as the files have it'}."
    outcome = {"unrelated": "not positive", "critical": "positive"}
    return f"{patient}: {outcome[label] if label else 'as the file has it'}."
