"""Change a rule, or write a new one, with its figures beside it."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION
from rules.language import editing
from rules.language.parser import parse
from rules.scoring.anatomy import as_comparison, limit_of
from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.case import pick_case, show_case
from workbench.app.conditions import Conditions
from workbench.app.form import Form
from workbench.app.pickers import show_adder
from workbench.app.rule_card import change_words, effect_of, heading_of, show_milder
from workbench.app.rule_draft import RuleDraft, open_editor
from workbench.app.saving import show_saving
from workbench.app.score_card import show_risks
from workbench.app.session import study
from workbench.app.terms import terms
from workbench.app.word_help import show_word_help, terms_in
from workbench.charts import review as charts
from workbench.study.reviewing import Rule
from workbench.wording import number

page, words = Form("editor"), terms()
now = study().rule(page["rule"]) if page.get("rule") else None
draft = RuleDraft(page.get("rule"), now)


def show_figures(text: str) -> None:
    original = draft.original
    action = draft.form.get("action", original["action"] if original else LEARNED_ACTION)
    edited: Rule = study().preview(text, draft.id, action)
    before: Rule | None = study().preview(original["rule"], draft.id) if original and runs(original["rule"]) else None
    labels = {
        "visits": f"{words.visits_title} caught, of {edited['visits_total']}",
        "fp": "False alarms",
        "adds_visits": f"{words.visits_title} that no other rule catches",
        "cost": f"Cost (never alerting: {number(edited['baseline'])})",
    }
    among = f"Development {words.patients}"
    if before:
        rows = [
            [label, number(before[key]), number(edited[key]), ui.signed(edited[key] - before[key])]
            for key, label in labels.items()
        ]
        ui.table([among, "Original", "Edited", "Change"], rows)
    else:
        ui.table([among, "This rule"], [[label, number(edited[key])] for key, label in labels.items()])
    show_milder(edited)
    if edited["warnings"]:
        ui.notice("caution", " ".join(edited["warnings"]))
    for score in editing.scores(parse(text)):
        show_risks(score, action)


def runs(text: str) -> bool:
    try:
        return bool(study().composing.checked(text))
    except Refusal:
        return False


def show_suggestions() -> None:
    with st.spinner("Trying other conditions"):
        suggestions = study().suggestions(text)
    for place, each in enumerate(suggestions):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            button("Apply", draft.replace, each["rule"], about=(draft, text, place))
            verb = change_words(each["change"], text)
            ui.html('<b>{}:</b> {}. <span class="quiet">{}</span>', verb, each["words"], effect_of(each))
    if suggestions:
        ui.text("Small savings are often chance. Take only what makes clinical sense.", "quiet")
    else:
        ui.text("No change was found that makes this rule clearly cheaper.", "quiet")


def show_curves() -> None:
    tests, measures = editing.tests(parse(text)), study().composing.measures()
    movable = [
        (path, test, limit) for path, test in tests if (limit := limit_of(as_comparison(test), measures)) is not None
    ]
    columns = st.columns(3)
    for place, (path, test, limit) in enumerate(movable):
        with columns[place % 3]:
            ui.text(study().composing.words(test))
            ui.chart(charts.threshold_curve(study().threshold_curve(text, path), limit))
    if not movable:
        ui.text("This rule has no threshold of its own.", "quiet")


def use_text() -> None:
    draft.replace(study().composing.checked(draft.form["typed"]))


def show_text() -> None:
    draft.form.text("typed", "The rule as text", text, lines=3)
    with st.container(horizontal=True):
        button("Use this text", use_text, about=draft)
        button("Discard this text", draft.form.clear, "typed", type="tertiary")


def show_examples() -> None:
    if missed := [miss for miss in study().misses() if miss["why"] != "no diary entry"]:
        case = pick_case(missed, f"A {words.visit} that the approved rules miss", "examples")
        show_case(case["patient"], case["date"], case["date"], None if fault else text)
    else:
        ui.text(f"The approved rules catch every {words.visit} that they could.")


def show_heading() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        ui.title(f"Edit rule {draft.id}" if draft.id else "Write a rule", "Nothing changes until you save.")
        if draft.form.get("earlier"):
            button("Step back", draft.step_back, about=draft, type="tertiary", icon=":material/undo:")
        if draft.form.changed or draft.adding.get("on"):
            button("Discard changes", draft.discard, about=draft, type="tertiary")
        if draft.id:
            button("Start a new rule", open_editor, type="tertiary")
    if draft.original and (news := study().reviewing.news(draft.original) or draft.form.get("news")):
        ui.notice("caution", news)


text, fault, heading = str(draft.shape or ""), "", "An entry needs correcting."
try:
    text = draft.text()
    heading = heading_of(text) if text else "Choose a measure to begin."
    study().composing.checked(text)
except Refusal as refusal:
    fault = str(refusal)

with st.container():
    show_heading()
ui.text(heading, "sentence")
left, right = st.columns([1.45, 1], gap="medium")
with left, st.container(border=True):
    with st.container():
        if shape := draft.shape:
            Conditions(draft, shape).show()
    with st.container():
        show_adder(draft)
    if shape and not editing.scores(shape):
        button("Make it a point score", draft.reshape, editing.as_score, about=draft, type="tertiary")
with right:
    with st.container(key="figures"):
        if not text:
            ui.text("The rule's figures appear here as you build it.", "quiet")
        elif fault:
            ui.notice("problem", fault)
        else:
            show_figures(text)
    show_saving(draft, text)
helps: dict[str, Callable[[], None]] = {}
if looked_for := terms_in(draft, None if fault else parse(text)):
    helps["Words"] = partial(show_word_help, draft, looked_for)
if not fault:
    helps |= {"Suggestions": show_suggestions, "Thresholds": show_curves}
helps |= {"Example visits" if words.dated else "Example rows": show_examples, "As text": show_text}
helps[page.switch("help", helps)]()
