"""The queue: the ranked rules, and one of them to decide on."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from rules.learning.feedback import STEERING, TOO_LATE, objection_in
from workbench.app import ui
from workbench.app.buttons import ask, button
from workbench.app.deciding import announce, select, take_back
from workbench.app.desk import desk
from workbench.app.form import Form
from workbench.app.next_step import show_next_step
from workbench.app.rule_card import show_card, show_details, summary_of
from workbench.app.rule_draft import open_editor, reason_in, reasons_for
from workbench.app.session import act, may, study
from workbench.app.terms import terms
from workbench.study.reviewing import Rule
from workbench.wording import action_words, counted, headline, number

PER_PAGE = 7
REASONS = ["Clinically plausible", "Matches a guideline", "Likely a coincidence", *STEERING]
page, queue, dated = Form("review"), study().reviewing.queue(), terms().dated
LISTS = {
    "Waiting for you": queue.waiting,
    "Runners-up (weak evidence)": queue.runners_up,
    "Approved": queue.approved,
    "Rejected": queue.rejected,
    "All rules": queue.everything,
}


def decide(method: Callable[..., Any], seen: Rule, *arguments: Any) -> None:
    form = reasons_for(seen["id"])
    if decided := act(method, seen["id"], *arguments, reason=reason_in(form), seen=seen["seen"]):
        form.clear()
        return announce(decided)
    if news := study().reviewing.news(seen):
        form.set("news", news)
    return form.catch_up(study().rule(seen["id"]))


def reject(seen: Rule) -> None:
    effects = study().reviewing.before_rejecting(seen["id"])
    if effects and seen["status"] == "accepted":
        ask(f"Reject approved rule {seen['id']}?", effects, "Reject it", decide, study().reject, seen)
    else:
        decide(study().reject, seen)


def retype(seen: Rule, action: str) -> None:
    effects = study().reviewing.before_saving(seen["id"], seen["rule"], action, seen["mandatory"], seen["problem"])
    if effects and seen["votes"]:
        effects.insert(0, f"Its action becomes “{action_words(action)}”.")
        ask(f"Change rule {seen['id']}?", effects, "Change it", decide, study().retype, seen, action)
    else:
        decide(study().retype, seen, action)


def show_item(rule: Rule, current: bool) -> None:
    saved = rule["baseline"] - rule["cost"]
    with st.container(key=f"item_{rule['id']}"):
        ui.html(
            '<div class="card {}"><header><span>Rule {} · {}</span><span>{}</span></header><p>{}</p></div>',
            "current" if current else "",
            rule["id"],
            "! Look again" if rule["attention"] else ui.STATUS[rule["status"]],
            f"saves {number(saved)}" if saved >= 0 else f"costs {number(-saved)} more",
            summary_of(rule["rule"]),
        )
        button(f"Open rule {rule['id']}", select, rule["id"], repeats=True)


def show_queue() -> int | None:
    """Gives the rule to show. It stays until the reviewer decides on it or picks another."""
    total = queue.decided + len(queue.waiting)
    st.progress(queue.decided / max(total, 1), f"{queue.decided} of {total} decided")
    chosen = page.choice("list", "Show", LISTS, label_visibility="collapsed")
    listed = LISTS[chosen]
    if page.get("current") is None or page.get("shown", chosen) != chosen:
        select(listed[0]["id"] if listed else None)
    page.set("shown", chosen)
    cards = st.container()
    on_page = page.page(f"from {chosen}", listed, PER_PAGE)
    with cards:
        for rule in on_page:
            show_item(rule, rule["id"] == page["current"])
    others = {
        "waiting": queue.waiting,
        "runner-up" if len(queue.runners_up) == 1 else "runners-up": queue.runners_up,
        "approved": queue.approved,
        "rejected": queue.rejected,
    }
    elsewhere = {name: rules for name, rules in others.items() if rules and rules is not listed}
    also = "" if listed is queue.everything else ", ".join(f"{len(rules)} {name}" for name, rules in elsewhere.items())
    ui.text(f"{counted(len(listed), 'rule')} here, the best first." + (f" Also: {also}." if also else ""), "quiet")
    if last := Form("last decision").get("on"):
        button(f"Undo my decision on rule {last[0]}", take_back, last[1], icon=":material/undo:", type="tertiary")
    current: int | None = page["current"]
    return current


def show_decision(rule: Rule) -> None:
    form = reasons_for(rule["id"], rule)
    seen = form.start
    about = seen["id"], seen["version"], seen["accepted_by"] if seen["status"] != "proposed" else None
    with st.container():
        if news := study().reviewing.news(seen) or form.get("news"):
            ui.notice("caution", news)
    reasons = [reason for reason in REASONS if dated or reason != TOO_LATE]
    form.pills("picked", "Reason", reasons, label_visibility="collapsed")
    with st.container(key="decision", horizontal=True):
        form.text("typed", "Reason in your own words", placeholder="Or type a reason", label_visibility="collapsed")
        button("Accept", decide, study().accept, seen, about=about, icon=":material/check:", type="primary")
        button("Reject", reject, seen, about=about, icon=":material/close:")
        # A new key closes it.
        with st.popover("Other action", key=f"actions_{rule['id']}_{rule['version']}_{desk().question is None}"):
            ui.text("Approve the rule, with this action:", "quiet")
            for action in study().settings().actions:
                if action != rule["action"]:
                    label = ui.plain(action_words(action))
                    button(label, retype, seen, action, about=about, width="stretch")
        button("Edit", open_editor, rule["id"], icon=":material/edit:")
    if objection := objection_in(reason_in(form)):
        ui.text(f"If you reject it: {STEERING[objection]}", "quiet")
    if rule["status"] == "disputed" and may("release"):
        with st.container(horizontal=True, vertical_alignment="center"):
            ui.text("The experts disagree. Once you have talked it over:")
            button("Settle as accepted", decide, study().settle, seen, True, about=about)
            button("Settle as rejected", decide, study().settle, seen, False, about=about)


ui.title("Review", f"The approved set: {headline(study().approved_set(), dated)}" if queue.approved else "")
if not queue.everything:
    show_next_step()
else:
    with st.container(key="queue_and_rule"):
        left, right = st.columns([1, 2.5], gap="medium")
    with left:
        current = show_queue()
    with right:
        if current is None:
            ui.notice("done", "No rule is left in this list.")
            show_next_step()
        else:
            rule = study().rule(current)
            with st.container(border=True):
                with st.container():
                    show_card(rule)
                if may("review"):
                    show_decision(rule)
            show_details(rule)
