"""The editor's last step: the action, the check on test patients, and Save."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION, NO_RISK
from workbench.app import ui
from workbench.app.buttons import ask, button
from workbench.app.deciding import announce
from workbench.app.form import Form
from workbench.app.rule_draft import RuleDraft, reason_in
from workbench.app.session import act, go, study
from workbench.app.terms import terms
from workbench.study.reviewing import Rule
from workbench.wording import action_words, counted, milder_words, number

_ANOTHER = "Another…"
_NEW: Rule = {"rule": "", "action": LEARNED_ACTION, "mandatory": False, "problem": ""}


def show_saving(draft: RuleDraft, text: str) -> None:
    form, start = draft.form, draft.original or _NEW
    with st.container(horizontal=True, vertical_alignment="bottom"):
        form.choice("action", "Action", [*study().settings().actions, NO_RISK], start["action"], action_words)
        problems = dict.fromkeys(["", start["problem"], *study().composing.problems(), _ANOTHER])
        problem = form.choice("problem", "Problem it watches", problems, start["problem"], lambda name: name or "None")
        form.flag("mandatory", "Mandatory", start["mandatory"], help="A guideline rule, which stays whatever it costs.")
    with st.container():
        if problem == _ANOTHER:
            form.text("new problem", "Name of the problem", placeholder="infection")
    draft.reasons.text("typed", "Reason", placeholder="Reason", label_visibility="collapsed")
    if found := _checked(draft, text):
        ui.notice("caution" if found["costs_more"] else "done", _check_words(found))
    with st.container(horizontal=True):
        button("Save rule", _save, draft, role="review", type="primary", icon=":material/check:")
        if study().reviewing.outline().has_test_patients:
            button(f"Check on the test {terms().patients}", _check, draft, role="review")
    if _needs_check(draft, text):
        ui.text(f"Saving checks it on the test {terms().patients} first. Each look at them is logged.", "quiet")


def _finished(draft: RuleDraft) -> str:
    """The rule on screen. Refuses while part of what was entered is not in it."""
    if draft.adding.get("on"):
        raise Refusal("You picked a condition that is not in the rule yet. Press Add condition, or clear the choice.")
    if "typed" in draft.form.entered:
        raise Refusal("What you typed under “As text” is not the rule yet. Press Use this text, or discard it.")
    return study().composing.checked(draft.text())


def _checked(draft: RuleDraft, text: str) -> Mapping[str, Any] | None:
    checked, found = draft.form.get("checked", ("", None))
    return found if checked == text else None


def _needs_check(draft: RuleDraft, text: str) -> bool:
    changed = text != (draft.original or _NEW)["rule"]
    return changed and study().reviewing.outline().has_test_patients and not _checked(draft, text)


def _check(draft: RuleDraft) -> Mapping[str, Any]:
    text = _finished(draft)
    found = study().check(text, draft.id)
    draft.form.set("checked", (text, found))
    return found


def _check_words(found: Mapping[str, Any]) -> str:
    now, before, words = found["figures"], found["original"], terms()
    other = f"the original ({number(before['cost'])})" if before else f"never alerting ({number(now['baseline'])})"
    verdict = "more than" if found["costs_more"] else "no more than"
    milder = f"{milder_words(found['milder'], words.dated)} " if found.get("milder") else ""
    return (
        f"On the test {words.patients} it costs {number(now['cost'])}, {verdict} {other}. "
        f"It catches {now['visits']} of {counted(now['visits_total'], words.visit)}, "
        f"with {counted(now['fp'], 'false alarm')}. {milder}"
        f"The test {words.patients} have been consulted {counted(found['consultations'], 'time')}."
    )


def _save(draft: RuleDraft) -> None:
    form, text = draft.form, _finished(draft)
    if draft.original and study().reviewing.news(draft.original):
        _catch_up(draft, draft.original, text)
        raise Refusal(f"Rule {draft.id} has changed since you saw it. Nothing was saved. Look again, then save.")
    problem = form["new problem"] if form["problem"] == _ANOTHER else form["problem"]
    content = {"action": form["action"], "mandatory": form["mandatory"], "problem": problem}
    concerns = study().reviewing.before_saving(draft.id, text, **content)
    if news := form.get("news"):
        concerns.insert(0, news)
    if _needs_check(draft, text):
        concerns.append(_check_words(_check(draft)))
    if not concerns:
        return _record(draft, text, content)
    mandatory = ", mandatory" if content["mandatory"] else ""
    summary = f"You are saving: {study().reviewing.words(text)} Action: {action_words(content['action'])}{mandatory}."
    return ask("Save this rule?", [summary, *concerns], "Save it", _record, draft, text, content)


def _record(draft: RuleDraft, text: str, content: dict[str, Any]) -> None:
    original, reason = draft.original, reason_in(draft.reasons)
    if original:
        saved = act(study().edit, original["id"], text, seen=original["seen"], reason=reason, **content)
    else:
        saved = act(study().add, text, reason=reason, **content)
    if saved:
        draft.discard()
        draft.reasons.clear()
        Form("editor").clear("rule")
        announce(saved, saved=True)
        go("review")
    elif original:
        _catch_up(draft, original, text)


def _catch_up(draft: RuleDraft, original: Rule, text: str) -> None:
    """What the reviewer changed stays. The rest follows the colleague."""
    now = study().rule(original["id"])
    draft.set_shape(now["rule"] if text == original["rule"] else text)
    if news := study().reviewing.news(original):
        draft.form.set("news", news)
    draft.form.clear("checked")
    draft.form.catch_up(now)
