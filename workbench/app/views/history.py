"""Each rule's versions, and the whole log."""

from difflib import SequenceMatcher
from functools import partial
from typing import Any

import streamlit as st
from markupsafe import Markup

from workbench.app import ui
from workbench.app.session import act, pinned, study, unpin
from workbench.wording import action_words

SHOWN = 200
view = study().view()


def difference(before: str, after: str) -> Markup:
    old, new, parts = before.split(), after.split(), []
    for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        spans = [("span", new[c:d])] if change == "equal" else [("del", old[a:b]), ("ins", new[c:d])]
        parts += [(tag, " ".join(words)) for tag, words in spans if words]
    return ui.joined("<{0}>{1}</{0}> ", parts)


def when(entry: dict[str, Any]) -> str:
    return str(entry["at"][:16].replace("T", " "))


def revert(rule_id: int, version: int, seen: int) -> None:
    act(study().revert, rule_id, version, seen=seen, done=f"Rule {rule_id} is back at what version {version} said.")
    unpin()


def show_versions() -> None:
    names = {id_: f"Rule {id_}: {view.data.words(rule.text)}" for id_, rule in view.state.rules.items()}
    if not names:
        return ui.notice("info", "There are no rules yet.")
    rule_id = st.selectbox(
        "Rule", names, format_func=names.__getitem__, key="history_rule", label_visibility="collapsed"
    )
    seen, steps, rows, before = (pinned(f"history {rule_id}", len(view.state.log)), study().history(rule_id), [], "")
    for step in steps:
        now = f"{view.data.words(step['text'])} Action: {action_words(step['action'])}." + (
            " Mandatory." if step["mandatory"] else ""
        )
        now += f" Watches: {step['problem']}." if step["problem"] else ""
        kind = "proposed" if step["kind"] == "round" else step["kind"]
        rows.append(
            [
                step["version"],
                kind,
                difference(before or now, now) if now != before else "",
                step["who"],
                when(step),
                step["reason"],
            ]
        )
        before = now
    ui.table(
        ["Version", "What", "The rule: struck out is removed, underlined is added", "Who", "When (UTC)", "Why"],
        rows[:-101:-1],
    )
    with st.container(horizontal=True):
        version = st.selectbox(
            "Version",
            range(1, steps[-1]["version"] + 1),
            format_func="Version {}".format,
            width=160,
            label_visibility="collapsed",
        )
        st.button("Revert to this version", icon=":material/undo:", on_click=revert, args=(rule_id, version, seen))
    return None


def show_log() -> None:
    with st.container(horizontal=True):
        search = st.text_input("Search", placeholder="Search names, rules and reasons", label_visibility="collapsed")
        st.download_button(
            "Download as CSV",
            partial(study().log_csv, search),
            "log.csv",
            icon=":material/download:",
            on_click="ignore",
        )
    entries = study().log(
        search, None if search else range(max(len(view.state.log) - SHOWN, 0) + 1, len(view.state.log) + 1)
    )
    rows = [
        [e["position"], when(e), e["who"], ui.in_words(e, view.data), e["reason"]] for e in entries[: -SHOWN - 1 : -1]
    ]
    if rows:
        ui.table(["Entry", "When (UTC)", "Who", "What", "Why"], rows)
    ui.text(f"At most the newest {SHOWN} are shown. The download has all." if rows else "No entry matches.", "quiet")


ui.title("History", "Nothing is ever overwritten.")
if ui.switch("history_part", ["Versions of a rule", "The whole log"]) == "Versions of a rule":
    show_versions()
else:
    show_log()
