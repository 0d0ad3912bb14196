"""Costs, approvals, the alert policy and the site's actions."""

from collections.abc import Iterator
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from workbench.app import ui
from workbench.app.form import Form
from workbench.app.session import study
from workbench.app.settings_form import row_names, show_save
from workbench.setting_words import LABELS, by_name
from workbench.wording import action_words

WIDTH = 215
FORMS = {"auto": "Whichever does best", "conjunctions": "Short rules", "score": "A point score", "both": "Both"}


def saved(name: str) -> Any:
    value = form.start
    for key in name.split("."):
        value = getattr(value, key)
    return value


def number(name: str, least: int, most: int, whole: bool = True, **looks: Any) -> None:
    with st.container(width=WIDTH):
        form.number(name, LABELS[name], saved(name), least, most, whole, **looks)


def action(name: str, nothing: str = "", **looks: Any) -> None:
    options = [""] if nothing else []
    options += form.start.actions
    form.choice(
        name, LABELS[name], options, saved(name), lambda each: action_words(each or nothing), width=WIDTH, **looks
    )


def saved_action(row: str) -> dict[str, Any]:
    if row not in form.start.actions:
        return {"name": "", "tier": None, "recipient": "", "clinician": False, "message": ""}
    return {"name": row, **form.start.actions[row].model_dump()}


def show_action(row: str) -> None:
    start, field = saved_action(row), f"action {row}"
    with st.container(horizontal=True, border=True, vertical_alignment="bottom", gap="xsmall"):
        form.text(f"{field}:name", "Action", start["name"], placeholder="New action", width=125)
        with st.container(width=65):
            form.number(f"{field}:tier", "Urgency", start["tier"], 1, 100, whole=True, optional=True)
        form.text(f"{field}:recipient", "Recipient", start["recipient"], width=165)
        form.flag(f"{field}:clinician", "A clinician", start["clinician"])
        form.text(f"{field}:message", "Message", start["message"], width=490)


def actions(form: Form) -> Iterator[dict[str, Any]]:
    for row in row_names(form, "action", form.start.actions):
        fields = {key: form.get(f"action {row}:{key}", value) for key, value in saved_action(row).items()}
        fields |= {key: " ".join(fields[key].split()) for key in ("name", "recipient", "message")}
        if fields["name"] and fields["tier"] is None:
            raise Refusal(f"The action {fields['name']} needs an urgency, from 1 to 100.")
        if fields["name"]:
            yield fields
        elif any(fields.values()) and row not in form.start.actions:
            raise Refusal("The new action needs a name.")


def entered(form: Form) -> dict[str, Any]:
    values: dict[str, Any] = form.start.values
    for name in (name for name in form.entered if name in LABELS):
        table, _, key = name.rpartition(".")
        (values[table] if table else values)[key] = form.get(name)
    values["reading"]["time_zone"] = (values["reading"]["time_zone"] or "").strip() or None
    return values | {"actions": by_name(actions(form), "action")}


form = Form("settings", start=study().settings())
dated = study().configuring.dated()
ui.title("Settings", "A change is logged, and re-ranks the rules at once.")
ui.heading("Ranking and review")
with st.container(horizontal=True):
    missed = "day before a visit" if dated else "positive row"
    number("costs.miss", 0, 1_000_000, False, help=f"The price of each {missed} that has no alert.")
    number("costs.false_alarm", 0, 1_000_000, False, help="The price of each alert that was not needed.")
    if dated:
        number("horizon", 0, 365, help="An alert on these days, or on the day itself, catches the visit.")
    number("approvals", 1, 20, help="From different reviewers.")
    form.choice("learning.form", LABELS["learning.form"], FORMS, saved("learning.form"), FORMS.__getitem__, width=WIDTH)
    number("learning.max_conditions", 1, 20)
    number("learning.max_total_conditions", 1, 1000)
ui.heading("Alert policy")
with st.container(horizontal=True):
    if dated:
        number("policy.cooldown_days", 0, 365, help="Mutes a rule that has just alerted, but no emergency. 0 for none.")
        number("policy.silent_days", 0, 365, help="Days without a diary entry. 0 for never.")
        action("policy.silent_action")
    action("policy.escalate_to", "no escalation", help="When rules on two different problems hold at once.")
    action("policy.unreadable_action", "mildest with a clinician", help="When a rule needs a value that is in doubt.")
    if dated:
        zone = "reading.time_zone"
        about = "Times with another zone are moved to it, in later imports and releases."
        form.text(zone, LABELS[zone], saved(zone) or "", placeholder="Such as Europe/Zurich", width=WIDTH, help=about)
ui.heading("Actions")
ui.text(
    "The most urgent action wins. Only one that brings a clinician in counts as a catch. "
    "To remove an action, empty its name.",
    "quiet",
)
for row in row_names(form, "action", form.start.actions):
    show_action(row)
show_save(form, entered, "release")
