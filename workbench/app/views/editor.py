"""Change a rule, or write a new one, with its figures beside it."""

from typing import Any

import streamlit as st

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION, NO_RISK
from rules.language import editing
from rules.language.english import phrase_of
from rules.language.nodes import Condition
from rules.language.parser import parse
from workbench.app import ui
from workbench.app.case import pick_case, show_case
from workbench.app.pickers import set_draft, show_adder, show_conditions
from workbench.app.session import act, go, open_editor, study, tell
from workbench.charts import review as charts
from workbench.wording import action_words, counted, number

view = study().view()
original: dict[str, Any] | None = st.session_state.get("original")
original_id = original["id"] if original else None
draft: str = st.session_state.setdefault("draft", "")


def show_figures() -> None:
    now = study().preview(draft, original_id)
    before = study().preview(original["rule"], original_id) if original and view.data.parsed(original["rule"]) else None
    labels = {
        "visits": f"Visits caught, of {now['visits_total']}",
        "fp": "False alarms",
        "adds_visits": "Visits that no other rule catches",
        "cost": f"Cost (never alerting: {number(now['baseline'])})",
    }
    rows = [
        [
            label,
            *(
                [number(before[key]), number(now[key]), ui.signed(now[key] - before[key])]
                if before
                else [number(now[key])]
            ),
        ]
        for key, label in labels.items()
    ]
    ui.table(["Development patients", *(["Original", "Edited", "Change"] if before else ["This rule"])], rows)


def check() -> None:
    if found := act(study().check, draft, original_id):
        st.session_state["editor_checked"] = draft, found


def show_check(found: dict[str, Any]) -> None:
    now, before = found["figures"], found["original"]
    other = f"the original ({number(before['cost'])})" if before else f"never alerting ({number(now['baseline'])})"
    verdict = "more than" if found["costs_more"] else "no more than"
    ui.notice(
        "caution" if found["costs_more"] else "done",
        f"On the test patients it costs {number(now['cost'])}, {verdict} {other}. It catches {now['visits']} of "
        f"{counted(now['visits_total'], 'visit')}, with {counted(now['fp'], 'false alarm')}. "
        f"They have been consulted {counted(found['consultations'], 'time')}.",
    )


def catch_up() -> None:
    """The draft stays, now beside the rule as a colleague left it."""
    st.session_state["original"] = study().rule(str(original_id))


def save() -> None:
    chosen = {key: st.session_state[f"editor_{key}"] for key in ("action", "mandatory", "problem", "reason")}
    chosen["problem"] = chosen["problem"] or ""
    if original:
        saved = act(study().edit, original["id"], draft, seen=original["seen"], **chosen)
    else:
        saved = act(study().add, draft, **chosen)
    if saved:
        open_editor(None)
        tell("done", f"Rule {saved['id']} is saved as version {saved['version']}, and is {saved['status']}.")
        st.session_state["current"] = None
        go("review")


def show_saving() -> None:
    start = original or {"action": LEARNED_ACTION, "mandatory": False, "problem": ""}
    actions = [*view.settings.actions, NO_RISK]
    problems = list(
        dict.fromkeys(
            filter(
                None, [start["problem"], *view.settings.causes.names, *(r.problem for r in view.state.rules.values())]
            )
        )
    )
    for key in ("action", "mandatory", "problem"):
        st.session_state.setdefault(f"editor_{key}", start[key] or (False if key == "mandatory" else None))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox("Action", actions, format_func=action_words, key="editor_action")
        st.selectbox(
            "Problem it watches", problems, None, key="editor_problem", placeholder="None", accept_new_options=True
        )
        st.checkbox("Mandatory", key="editor_mandatory", help="A guideline rule, which stays whatever it costs.")
    st.text_input("Reason", key="editor_reason", placeholder="Reason", label_visibility="collapsed")
    checked, found = st.session_state.get("editor_checked", ("", None))
    unchanged = original is not None and draft == original["rule"]
    if checked == draft:
        show_check(found)
    if checked == draft or unchanged or view.data.test is None:
        st.button("Save rule", type="primary", icon=":material/check:", on_click=save)
    else:
        st.button("Check on the test patients", type="primary", on_click=check)
        ui.text("Then you can save. Check when the rule is finished: each look is logged.", "quiet")


def show_suggestions() -> None:
    with st.spinner("Trying other conditions"):
        suggestions = study().suggestions(draft)
    verbs = {"add": "Add", "drop": "Drop", "move": "Change to"}
    for place, each in enumerate(suggestions):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            st.button("Apply", key=f"apply_{place}", on_click=set_draft, args=(each["rule"],))
            effect = (
                f"Saves {number(each['saves'])}: false alarms {ui.signed(each['false_alarms'])}, "
                f"days caught {ui.signed(each['caught'])}."
            )
            ui.html('<b>{}:</b> {}. <span class="quiet">{}</span>', verbs[each["change"]], each["words"], effect)
    ui.text(
        "Small savings are often chance. Take only what makes clinical sense."
        if suggestions
        else "No single change makes this rule cheaper.",
        "quiet",
    )


def show_curves(rule: Condition) -> None:
    movable = {path: test for path, test in editing.tests(rule) if editing.threshold(test) is not None}
    for column, (path, test) in zip(st.columns(3) * len(movable), movable.items(), strict=False):
        with column:
            ui.text(phrase_of(test, view.data.catalogue))
            ui.chart(charts.threshold_curve(study().threshold_curve(draft, path), editing.threshold(test) or 0))
    if not movable:
        ui.text("This rule has no threshold.", "quiet")


def show_text() -> None:
    key = f"editor_text_{draft}"

    def use() -> None:
        try:
            set_draft(view.data.rule(st.session_state[key]))
        except Refusal as refusal:
            st.session_state["editor_mistake"] = str(refusal)

    st.text_area("The rule as text", draft, key=key)
    st.button("Use this text", on_click=use)
    if mistake := st.session_state.pop("editor_mistake", None):
        st.code(mistake, language=None)


def show_examples() -> None:
    if missed := [miss for miss in study().misses() if miss["why"] != "no diary entry"]:
        case = pick_case(missed, "A visit that the approved rules miss", "editor_example")
        show_case(case["patient"], case["date"], case["date"], draft if runs else None)
    else:
        ui.text("The approved rules catch every visit that has a diary entry.")


with st.container(horizontal=True, vertical_alignment="center"):
    ui.title(f"Edit rule {original['id']}" if original else "Write a rule", "Nothing changes until you save.")
    if original or draft:
        st.button("Start a new rule", on_click=open_editor, args=(None,), type="tertiary")
rule, (runs, fault) = parse(draft) if draft else None, view.data.read(draft)
ui.text(view.data.words(draft) if draft else "Choose a measure to begin.", "sentence")
left, right = st.columns([1.25, 1], gap="medium")
with left, st.container(border=True):
    if rule:
        show_conditions(rule, view.data.catalogue)
    show_adder(rule, view.data.catalogue, view.data.dated)
with right:
    if runs:
        show_figures()
        show_saving()
    elif draft:
        ui.notice("problem", fault)
    else:
        ui.text("The rule's figures appear here as you build it. Below are visits to think from.", "quiet")
shown = ui.switch(f"help_{bool(runs)}", ["Suggestions", "Thresholds"] * bool(runs) + ["Example visits", "As text"])
if shown == "Thresholds" and runs:
    show_curves(runs)
else:
    {"Suggestions": show_suggestions, "Example visits": show_examples, "As text": show_text}[shown]()
