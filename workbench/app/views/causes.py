"""The knowledge base of causes: what it makes of a patient's day, its editor, and how well it does."""

from functools import partial
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from diaries.reading.files import Upload
from rules.causes.base import Cause
from rules.causes.rows import as_rows, symptoms_of
from rules.causes.xml import LARGEST_XML, from_xml
from workbench.app import ui
from workbench.app.buttons import ask, button
from workbench.app.case import show_cause
from workbench.app.entries import Column
from workbench.app.form import Form
from workbench.app.session import study, tell
from workbench.app.settings_form import show_effects, show_save, tell_done
from workbench.setting_words import LABELS
from workbench.wording import counted

FINDINGS = {
    "symptom": Column("Symptom", required=True),
    "property": Column("Property", help="Leave it empty in the symptom's own row."),
    "condition": Column("Condition", required=True),
    "frequency": Column("Frequency", "number", True, 0, 1, help="From 0 to 1, among those with this cause."),
    "specificity": Column("Specificity", "whole", True, 0, 5, help="From 0 to 5: how much it points to this cause."),
}
FACTORS = {
    "condition": Column("More susceptible where", required=True),
    "factor": Column("Times the prior", "number", True, 0, 1000),
}


def drafted(form: Form) -> list[Cause]:
    """The saved causes, and those that are being added."""
    added = [Cause(name=name, prior=0.1) for name in form.get("added", []) if name not in form.start.causes.names]
    return [*form.start.causes.causes, *added]


def add_cause() -> None:
    name = " ".join(view["new"].split())
    if not 0 < len(name) <= 60:
        raise Refusal("Name the new cause, in up to 60 characters.")
    if name.casefold() in (cause.name.casefold() for cause in drafted(form)):
        raise Refusal(f"There is already a cause {name}.")
    form.set("added", [*form.get("added", []), name])
    view.set("cause", name)
    view.clear("new")


def show_editor() -> None:
    causes = {cause.name: cause for cause in drafted(form)}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = view.choice("cause", "Cause", causes, width=200) if causes else None
        view.text("new", "New cause", placeholder="Such as infection", width=170)
        button("Add the cause", add_cause, role="review")
    if name:
        with st.container(border=True):
            show_one(causes[name])
    form.text("source", LABELS["causes.source"], base.source, placeholder="Who wrote it, and how far it is validated")
    if edited := dict.fromkeys(field.partition(":")[2] for field in form.entered if ":" in field):
        ui.text(f"Edited: {', '.join(edited)}", "quiet")
    show_save(form, entered)


def show_one(cause: Cause) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=200):
            about = "From 0 to 1: how likely it is before any symptom is known."
            form.number(f"prior:{cause.name}", "Prior", cause.prior, 0, 1, help=about)
        form.flag(f"remove:{cause.name}", "Remove this cause")
    ui.text("Tap a cell twice to change it, or the last row to add one. Tick a row's left edge to delete it.", "quiet")
    form.table(f"findings:{cause.name}", as_rows(cause), FINDINGS)
    form.table(f"factors:{cause.name}", [each.model_dump() for each in cause.susceptibilities], FACTORS)


def entered(form: Form) -> dict[str, Any]:
    causes = []
    for cause in (cause for cause in drafted(form) if not form.get(f"remove:{cause.name}")):
        values = cause.model_dump()
        try:
            values["prior"] = form.get(f"prior:{cause.name}", cause.prior)
            values["susceptibilities"] = form.get(f"factors:{cause.name}", values["susceptibilities"])
            if (rows := form.get(f"findings:{cause.name}")) is not None:
                values["symptoms"] = symptoms_of(rows)
        except Refusal as refusal:
            raise Refusal(f"Cause {cause.name}. {refusal}") from None
        causes.append(values)
    return {"causes": {"source": form.get("source", form.start.causes.source), "causes": causes}}


def show_day() -> None:
    with st.container(horizontal=True):
        patient = view.choice("patient", "Patient", study().diagnosing.patients(), width=200)
        days = study().diagnosing.days(patient)
        last_before_a_visit = next((day for day in reversed(days) if days[day]), None)
        day = view.choice(
            f"day of {patient}",
            "Day",
            reversed(days),
            last_before_a_visit,
            lambda day: f"{day}, a visit followed" if days[day] else day,
            width=260,
        )
    show_cause(patient, day, None)


def show_evaluation() -> None:
    try:
        found = study().evaluate_causes()
    except Refusal as refusal:
        ui.notice("info", str(refusal))
        return
    layers = {"Symptoms alone": found["two_layer"], "With their properties": found["three_layer"]}
    rows = [
        [name, f"{r['top1']:.0%}", *r["bands"].values(), f"{r['misdiagnosis']:.0%}", f"{r['weight']:.2f}"]
        for name, r in layers.items()
    ]
    ui.table(["", "Ranked first", *map(str.capitalize, found["two_layer"]["bands"]), "Misdiagnosis", "Weight"], rows)
    ui.text(
        f"{found['visits']} confirmed visits of development patients, each predicted before it was learned from. "
        "The middle columns count them by how sure the ranking was of their true cause, from 80% or more down to "
        f"under 10%. For the difference, p = {found['test']['p_value']:.2f} ({found['test']['name']}).",
        "quiet",
    )


def ask_to_load(upload: Upload) -> None:
    refuse_unsaved()
    changes = {"causes": from_xml(upload.content, upload.name).model_dump()}
    effects = study().configuring.rehearse(changes, replace=True)
    if not effects.entries:
        raise Refusal(f"{upload.name} says the same as the knowledge base.")
    ask("Replace the knowledge base?", partial(show_effects, effects), "Replace it", load, changes, form.start)


def load(changes: dict[str, Any], seen: Any) -> None:
    tell_done("The knowledge base is replaced.", study().configuring.save(changes, replace=True, seen=seen))


def show_files() -> None:
    st.download_button(
        "Download as XML", study().causes_xml, "causes.xml", icon=":material/download:", on_click="ignore"
    )
    if file := st.file_uploader("Replace it from XML", "xml", max_upload_size=LARGEST_XML // 10**6):
        upload = Upload(file.name, file.getvalue())
        button("Replace the knowledge base", ask_to_load, upload, about=file.file_id, role="review", type="primary")


def refuse_unsaved() -> None:
    if form.changed:
        raise Refusal("The knowledge base has changes that are not saved. Save or discard them first.")


def approve(seen: Any) -> None:
    refuse_unsaved()
    study().approve_causes(seen)
    tell("done", "Your approval is recorded.")


def show_approval() -> None:
    approval = study().diagnosing.approval()
    if len(approval.by) >= approval.needed:
        ui.notice("done", f"Approved by {', '.join(approval.by)}, so releases name a likely cause.")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        so_far = f"Approved by {', '.join(approval.by)}. " if approval.by else ""
        missing = counted(approval.needed - len(approval.by), "more approval" if approval.by else "approval")
        ui.notice("info", f"{so_far}Releases leave it out until it has {missing}.")
        button("Approve for releases", approve, form.start, about=base, role="review")


form, view = Form("causes", start=study().settings()), Form("causes view")
base = form.start.causes
ui.title("Causes", "What an alert is likely about. It never decides whether one fires.")
parts = {"Knowledge base": show_editor}
if study().settings().causes.causes:
    show_approval()
    parts |= {"A patient's day": show_day, "How well it does": show_evaluation}
else:
    ui.text("This study has no knowledge base yet. Add a first cause, or load one from XML.", "quiet")
parts["XML"] = show_files
parts[view.switch("part", parts)]()
