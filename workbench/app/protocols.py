"""The Plan page's parts about protocols: comparing with one, and adding one."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from workbench import plan_wording as words
from workbench.app import ui
from workbench.app.buttons import ask, button
from workbench.app.case import pick_case, show_case
from workbench.app.form import Form
from workbench.app.session import act, signature, study, tell
from workbench.study.protocols import Contrast, ListedProtocol, ListedStarter
from workbench.wording import action_words, counted

OWN = "Our own rules"


def show_protocols(add: Callable[[], None]) -> None:
    listed = {protocol["name"]: protocol for protocol in study().protocols.listed()}
    if not listed:
        ui.text("A protocol is the set of rules that your site uses today, or a published one. None is here yet.")
        return button("Add a protocol", add, about="first protocol", type="primary")
    protocol = listed[Form("protocol").choice("name", "Protocol", listed, width=420)]
    if protocol["problem"]:
        ui.notice("problem", f"It cannot be scored. {protocol['problem']}")
        return _show_rules(protocol)
    contrast = study().protocols.compare(protocol["name"])
    figures, rules = st.columns(2, gap="large")
    with figures:
        _show_contrast(contrast)
    with rules:
        _show_rules(protocol)
    return _show_visits(contrast)


def _show_contrast(contrast: Contrast) -> None:
    ui.heading(words.contrast_words(contrast))
    ui.table(*words.contrast_table(contrast))
    ui.text(f"{words.PAIRED} {words.FLATTERED}", "quiet")
    ui.notice("info", words.PREVENTED)
    looks, now = st.session_state.setdefault("protocol_looks", {}), (contrast["name"], study().evaluating.basis())
    if tested := looks.get(now):
        ui.table(*words.contrast_table(tested))
        ui.text(words.contrast_words(tested))
    elif study().overview()["test_patients"]:

        def look() -> None:
            looks[now] = study().protocols.compare(contrast["name"], True, reviewer=signature())

        button("Check on the test patients", look, about=now, role="review", help="The look is logged and counted.")


def _show_rules(protocol: ListedProtocol) -> None:
    name = protocol["name"]
    ui.heading("Its rules")
    for number, rule in enumerate(protocol["rules"], 1):
        with st.container(border=True):
            ui.text(rule["words"])
            with st.container(horizontal=True, vertical_alignment="center"):
                ui.text(action_words(rule["action"]) + (" · approved here too" if rule["approved"] else ""), "quiet")
                if not rule["approved"]:
                    button("Adopt as my rule", _adopt, name, number, about=(name, number, rule), role="review")
    ui.text(words.source_words(protocol), "quiet")
    button("Remove this protocol", _ask_to_remove, name, role="review", type="tertiary")


def _adopt(name: str, number: int) -> None:
    rule = study().protocols.adopt(name, number, reviewer=signature())
    adopted = " ".join([f"Adopted as rule {rule['id']}.", *rule["warnings"]])
    tell("done", adopted, lambda: act(study().undo, rule["position"], done="Undone."))


def _ask_to_remove(name: str) -> None:
    changes = [f"{name} will no longer be scored. Rules that were adopted from it stay."]
    ask(
        "Remove this protocol?", changes, "Remove", lambda: act(study().protocols.remove, name, done=f"Removed {name}.")
    )


def _show_visits(contrast: Contrast) -> None:
    ui.heading("Visits that only one of them warns of")
    sides = {"Only the protocol": contrast["only_protocol"], "Only the approved set": contrast["only_approved"]}
    ui.text(" ".join(f"{side}: {counted(len(visits), 'visit')}." for side, visits in sides.items()), "quiet")
    side = Form("protocol").switch("side", sides)
    if sides[side]:
        case = pick_case(sides[side], "Visit", f"{contrast['name']} {side}")
        show_case(case["patient"], case["date"], case["visit"], case["rule"])


def show_new_protocol(added: Callable[[], None]) -> None:
    starters = {starter["name"]: starter for starter in study().protocols.starters()}
    chosen = Form("new protocol").switch("start", [*starters, OWN])
    form = Form(f"protocol {chosen}")

    def save(make: Callable[[], ListedProtocol]) -> None:
        name = make()["name"]
        form.clear()
        Form("protocol").set("name", name)
        tell("done", f"Added the protocol {name}. It is scored, and approves nothing.")
        added()

    if chosen == OWN:
        _show_own(form, save)
    else:
        _show_starter(starters[chosen], form, save)


def _show_starter(starter: ListedStarter, form: Form, save: Callable[..., None]) -> None:
    def measures() -> dict[str, list[str]]:
        return {need["key"]: form[need["key"]] for need in starter["needs"]}

    def make() -> ListedProtocol:
        return study().protocols.add_starter(starter["name"], measures(), form["name"], reviewer=signature())

    binding, preview = st.columns(2, gap="large")
    with binding:
        ui.heading("Which of your measures is which?")
        for need in starter["needs"]:
            looks: dict[str, Any] = {"placeholder": "Not collected" if need["optional"] else "Choose"}
            looks["max_selections"] = None if need["many"] else 1
            form.choices(
                need["key"], need["label"], need["choices"], need["guess"], need["choices"].__getitem__, **looks
            )
    with preview:
        ui.heading("The rules that this gives")
        try:
            rules = study().protocols.drafted(starter["name"], measures())["rules"]
            ui.table(["Action", "Rule"], [[action_words(rule["action"]), rule["words"]] for rule in rules])
        except Refusal as refusal:
            ui.notice("caution", str(refusal))
        ui.text(f"Model-written from its source: check it before use. {starter['source']}", "quiet")
        form.text("name", "Name", starter["name"])
        button("Add this protocol", save, make, about=form, role="review", type="primary")


def _show_own(form: Form, save: Callable[..., None]) -> None:
    known = {rule["rule"]: rule for rule in study().rules()}

    def make() -> ListedProtocol:
        picked = [(text, known[text]["action"]) for text in form["picked"] if text in known]
        typed = [(line, form["action"]) for line in form["typed"].splitlines() if line.strip()]
        return study().protocols.add(
            form["name"], picked + typed, form["source"], form["cooldown"], reviewer=signature()
        )

    rules, about = st.columns(2, gap="large")
    with rules:
        labels = {text: f"{rule['id']}. {rule['words']}" for text, rule in known.items()}
        form.choices(
            "picked", "Rules of this study, approved or not", labels, words=lambda text: labels.get(text, text)
        )
        form.text("typed", "Further rules as text, one on each line", lines=4, placeholder="temperature >= 38")
        form.choice("action", "What those ask for", study().settings().actions, "visit", action_words)
    with about:
        form.text("name", "Name", "Our protocol")
        form.text("source", "Source", placeholder="Such as a guideline, and its date")
        form.number("cooldown", "Its cooldown, in days", None, 0, 365, True, True, placeholder="As in this study")
        button("Add this protocol", save, make, about=form, role="review", type="primary")
