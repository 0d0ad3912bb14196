"""Each rule's versions, and the whole log."""

from difflib import SequenceMatcher
from functools import partial
from itertools import islice

import streamlit as st
from markupsafe import Markup

from workbench.app import ui
from workbench.app.buttons import ask, button
from workbench.app.form import Form
from workbench.app.session import study, tell
from workbench.app.settings_form import show_effects, take_back
from workbench.study.effects import status_words
from workbench.study.history import Step, when

PAGE = 100
DONE = {
    "round": "Proposed",
    "add": "Added",
    "accept": "Accepted",
    "reject": "Rejected",
    "settle": "Settled",
    "edit": "Edited",
    "retype": "Retyped",
    "revert": "Reverted",
    "undo": "Undone",
    "restore": "Restored",
    "reopen": "Sent back",
    "rename": "Renamed",
}


def difference(before: str, after: str) -> Markup:
    old, new, parts = before.split(), after.split(), []
    for change, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        spans = [("span", new[c:d])] if change == "equal" else [("del", old[a:b]), ("ins", new[c:d])]
        parts += [(tag, " ".join(words)) for tag, words in spans if words]
    return ui.joined("<{0}>{1}</{0}> ", parts)


def ask_to_revert(rule_id: int, version: int, seen: int) -> None:
    effects = study().undoing.rehearse_revert(rule_id, version)
    if not effects.rules:
        tell("info", f"Rule {rule_id} is already as it was in version {version}.")
        return
    title = f"Revert rule {rule_id} to version {version}?"
    ask(title, partial(show_effects, effects), "Revert", revert, rule_id, version, seen)


def revert(rule_id: int, version: int, seen: int) -> None:
    decided = study().revert(rule_id, version, seen=seen, reason=view.get("reason", ""))
    view.clear("reason", f"version of {rule_id}")
    words = f"Rule {rule_id} is back at what version {version} said, and is {status_words(decided['status'])}."
    tell("done", words, undo=partial(take_back, range(decided["position"], decided["position"] + 1)))


def step_row(step: Step, before: Step | None) -> list[object]:
    old, new = (before or step)["rule_words"], step["rule_words"]
    return [
        step["version"],
        DONE.get(step["kind"], step["kind"]),
        ui.joined('<span class="badge {}">{}</span>', [(step["status"], ui.STATUS[step["status"]])]),
        "" if before and old == new else difference(old, new),
        ui.joined('{}<div class="quiet" style="white-space: nowrap">{}</div>', [(step["who"], step["at"][:10])]),
        step["reason"] or step["reopened"],
    ]


def show_versions() -> None:
    seen, titles = study().auditing.length(), study().auditing.titles()
    if not titles:
        ui.notice("info", "There are no rules yet.")
        return
    rule_id = view.choice("rule", "Rule", titles, words=titles.__getitem__, label_visibility="collapsed")
    steps = study().history(rule_id)
    rows = list(map(step_row, steps, [None, *steps], strict=False))
    ui.table(["Version", "What", "Status", "The rule, and what changed", "Who", "Why"], rows[::-1])
    with st.container(horizontal=True, vertical_alignment="bottom"):
        newest = steps[-1]["version"]
        version = view.choice(
            f"version of {rule_id}", "Go back to", range(newest, 0, -1), newest - 1, "Version {}".format, width=160
        )
        view.text("reason", "Reason", width=280)
        button("Revert to this version", ask_to_revert, rule_id, version, seen, role="review", icon=":material/undo:")


def ask_to_erase(position: int, reason: str) -> None:
    facts = [f"“{reason}” is removed from entry {position}.", "The decision stays. This cannot be undone."]
    ask("Erase this reason?", facts, "Erase for good", erase_reason, position)


def erase_reason(position: int) -> None:
    study().keeping.erase_reason(position)
    view.clear("entry")
    tell("done", f"The reason of entry {position} is erased.")


def show_log() -> None:
    with st.container(horizontal=True):
        search = view.text("search", "Search", placeholder="Search for any words below", label_visibility="collapsed")
        content = partial(study().log_csv, search)
        st.download_button("Download as CSV", content, "log.csv", icon=":material/download:", on_click="ignore")
    most = view.get("most", PAGE)
    entries = list(islice(study().auditing.newest(search), most + 1))
    if not entries:
        ui.text("No entry matches.", "quiet")
        return
    rows = [[entry["position"], when(entry), entry["who"], entry["words"], entry["reason"]] for entry in entries]
    ui.table(["Entry", "When (UTC)", "Who", "What", "Why"], rows[:most])
    if len(entries) > most:
        button("Show older entries", view.set, "most", most + PAGE)
    if with_reason := {entry["position"]: entry["reason"] for entry in entries[:most] if entry["reason"]}:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            label = "A reason that names a patient"
            position = view.choice("entry", label, with_reason, words="Entry {}".format, placeholder="Entry", width=220)
            if position:
                button("Erase its reason", ask_to_erase, position, with_reason[position], role="release")


view = Form("history view")
ui.title("History", "Every decision is kept.")
PARTS = {"Versions of a rule": show_versions, "The whole log": show_log}
PARTS[view.switch("part", PARTS)]()
