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
from workbench.app.field_rows import Column, FieldRows
from workbench.app.form import Form
from workbench.app.session import study, tell
from workbench.app.settings_form import show_effects, show_save, tell_done
from workbench.setting_words import LABELS
from workbench.wording import counted

FINDINGS = {
    "symptom": Column("Symptom", 150),
    "property": Column("Property", 150, optional=True),
    "frequency": Column("Frequency", 80, "number", 0, 1),
    "specificity": Column("Specificity", 80, "whole", 0, 5),
    "condition": Column("Condition", 380),
}
FACTORS = {
    "condition": Column("More susceptible where", 270),
    "factor": Column("Times the prior", 105, "number", 0, 1000),
}


def findings(cause: Cause) -> FieldRows:
    return FieldRows(form, f"finding of {cause.name!r}", as_rows(cause), FINDINGS, ("symptom", "property"))


def factors(cause: Cause) -> FieldRows:
    saved = [each.model_dump() for each in cause.susceptibilities]
    return FieldRows(form, f"factor of {cause.name!r}", saved, FACTORS, ("condition",))


def is_edited(cause: Cause) -> bool:
    own = {f"prior:{cause.name}", f"remove:{cause.name}"}
    return not own.isdisjoint(form.entered) or findings(cause).changed or factors(cause).changed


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
        show_one(causes[name])
    form.text("source", LABELS["causes.source"], base.source, placeholder="Who wrote it, and how far it is validated")
    if edited := [name for name, cause in causes.items() if is_edited(cause)]:
        ui.text(f"Edited: {', '.join(edited)}", "quiet")
    show_save(form, entered)


def show_one(cause: Cause) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=200):
            about = "From 0 to 1: how likely it is before any symptom is known."
            form.number(f"prior:{cause.name}", "Prior", cause.prior, 0, 1, help=about)
        form.flag(f"remove:{cause.name}", "Remove this cause")
    ui.heading("Findings")
    ui.text(
        "A symptom has one row without a property, and one more for each property. Frequency, from 0 to 1, is among "
        "those with this cause. Specificity, from 0 to 5, is how much it points to this cause.",
        "quiet",
    )
    findings(cause).show()
    ui.heading("Who is more susceptible")
    factors(cause).show()


def entered(form: Form) -> dict[str, Any]:
    causes = []
    for cause in (cause for cause in drafted(form) if not form.get(f"remove:{cause.name}")):
        values = cause.model_dump()
        try:
            values["prior"] = form.get(f"prior:{cause.name}", cause.prior)
            if factors(cause).changed:
                values["susceptibilities"] = factors(cause).entered()
            if findings(cause).changed:
                values["symptoms"] = symptoms_of(findings(cause).entered())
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
