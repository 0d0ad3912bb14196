"""The queue: the ranked rules, and one of them to decide on."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from workbench.app import ui
from workbench.app.buttons import button, undo
from workbench.app.case import pick_case, show_case
from workbench.app.desk import desk
from workbench.app.form import Form
from workbench.app.session import act, go, may, open_editor, pinned, reviewer, study, tell, unpin
from workbench.wording import action_words, counted, number

Rule = dict[str, Any]
ME = reviewer().casefold()
PER_PAGE = 7
REASONS = ["Clinically plausible", "Matches a guideline", "Likely a coincidence", "Too many false alarms", "Too late"]


def waits(rule: Rule) -> bool:
    """For this reviewer: one who has voted waits for the others."""
    unvoted = rule["status"] == "proposed" and ME not in map(str.casefold, rule["accepted_by"])
    return bool(rule["attention"]) or rule["status"] == "disputed" or unvoted


FILTERS: dict[str, Callable[[Rule], bool]] = {
    "Waiting for you": waits,
    "Runners-up (weak evidence)": lambda rule: rule["status"] == "runner-up",
    "Approved": lambda rule: rule["status"] == "accepted",
    "Rejected": lambda rule: rule["status"] == "rejected",
    "All rules": lambda rule: True,
}


def select(rule_id: int | None) -> None:
    st.session_state["current"] = rule_id
    unpin()


def take_back(position: int) -> None:
    if undone := act(study().undo, position, done="The decision is undone."):
        select(undone["id"])


def decide(method: Callable[..., Any], rule: Rule, *arguments: Any) -> None:
    form = Form(f"reason {rule['id']}")
    reason = ". ".join(filter(None, (form["picked"], form["typed"].strip())))
    if decided := act(
        method, rule["id"], *arguments, reason=reason, seen=st.session_state["pins"].pop(f"rule {rule['id']}")
    ):
        form.clear()
        select(None)
        outcome = {
            "accepted": f"approved as {action_words(decided['action']).lower()}",
            "proposed": "waiting for another approval",
        }
        tell(
            "done",
            f"Rule {rule['id']} is {outcome.get(decided['status'], decided['status'])}.",
            lambda: take_back(decided["position"]),
        )


def show_queue(ranked: list[Rule]) -> int | None:
    counts = {name: sum(map(keeps, ranked)) for name, keeps in FILTERS.items()}
    chosen = st.selectbox("Show", FILTERS, key="filter", on_change=select, args=(None,), label_visibility="collapsed")
    listed = list(filter(FILTERS[chosen], ranked))
    if st.session_state.get("current") not in [rule["id"] for rule in ranked]:
        st.session_state["current"] = listed[0]["id"] if listed else None
    cards, pages = st.container(), -(-len(listed) // PER_PAGE)
    page = st.number_input(f"Page, of {pages}", 1, pages, key=f"page_{chosen}_{pages}") if pages > 1 else 1
    for rule in listed[(page - 1) * PER_PAGE : page * PER_PAGE]:
        with cards.container(key=f"item_{rule['id']}"):
            saved = rule["baseline"] - rule["cost"]
            ui.html(
                '<div class="card {}"><header><span>Rule {} · {}</span><span>{}</span></header><p>{}</p></div>',
                ("current" if rule["id"] == st.session_state["current"] else ""),
                rule["id"],
                "! Look again" if rule["attention"] else ui.STATUS[rule["status"]],
                f"saves {number(saved)}" if saved >= 0 else f"costs {number(-saved)} more",
                rule["words"],
            )
            st.button(f"Open rule {rule['id']}", key=f"open_{rule['id']}", on_click=select, args=(rule["id"],))
    others = ", ".join(
        f"{counts[name]} {name.partition(' (')[0].lower()}"
        for name in list(FILTERS)[1:4]
        if name != chosen and counts[name]
    )
    ui.text(f"{counted(len(listed), 'rule')} here, the best first." + (f" Also: {others}." if others else ""), "quiet")
    return st.session_state["current"]


def show_rule(rule: Rule) -> None:
    ui.html('<span class="quiet">Rule {}, version {}&ensp;</span>{}', rule["id"], rule["version"], ui.badges(rule))
    ui.text(rule["words"], "sentence")
    alerts, days = rule["tp"] + rule["fp"], rule["tp"] + rule["fp"] + rule["fn"] + rule["tn"]
    ahead = f", {rule['visits_ahead']} a day or more ahead" if study().view().data.dated else ""
    ui.tiles(
        (f"{rule['visits']} of {rule['visits_total']}", f"visits caught{ahead}"),
        (f"{rule['fp']:,}", f"false alarms in {days:,} patient-days"),
        (
            f"{rule['precision']:.0%}" if alerts else "none",
            f"of its {alerts:,} alerts were right" if alerts else "It never fired.",
        ),
        (number(rule["cost"]), f"cost, against {number(rule['baseline'])} for never alerting"),
    )
    found = (
        f" Found again in {rule['stability']:.0%} of resamples of the patients."
        if rule["stability"] is not None
        else ""
    )
    ui.text(
        f"Beyond the other approved rules, it adds {counted(rule['adds_visits'], 'visit')} and "
        f"{counted(rule['adds_false_alarms'], 'false alarm')}.{found}"
    )
    cautions = {
        rule["attention"]: rule["attention"],
        "Weak evidence: this may be chance. Judge whether it makes clinical sense.": rule["status"] == "runner-up",
        "Too late to warn: it fires only on the day of the visit.": rule["too_late"],
        "Most of its catches come from one patient.": rule["one_patient"],
        "It fires almost always, which pays only if a miss is very dear.": 20 * rule["tn"] < rule["fp"],
    }
    if shown := [words for words, applies in cautions.items() if applies]:
        ui.notice("caution", " ".join(shown))
    votes = [
        f"{verb} by {', '.join(rule[key])}."
        for verb, key in (("Accepted", "accepted_by"), ("Rejected", "rejected_by"))
        if rule[key]
    ]
    if votes:
        needed = study().settings().approvals
        ui.text(" ".join(votes) + (f" This study asks for {needed} approvals." if needed > 1 else ""), "quiet")


def show_decision(rule: Rule) -> None:
    form, seen = Form(f"reason {rule['id']}"), (rule["id"], pinned(f"rule {rule['id']}", rule["seen"]))
    form.pills("picked", "Reason", REASONS, label_visibility="collapsed")
    with st.container(horizontal=True):
        form.text("typed", "Reason in your own words", placeholder="Or type a reason", label_visibility="collapsed")
        button("Accept", decide, study().accept, rule, about=seen, icon=":material/check:", type="primary")
        button("Reject", decide, study().reject, rule, about=seen, icon=":material/close:")
        with st.popover("Other action", key=f"actions_{seen}"):
            ui.text("Approve the rule, with this action:", "quiet")
            for action in study().settings().actions:
                if action != rule["action"]:
                    button(action_words(action), decide, study().retype, rule, action, about=seen, width="stretch")
        button("Edit", open_editor, rule, about=seen, icon=":material/edit:")
    if rule["status"] == "disputed" and may("release"):
        with st.container(horizontal=True, vertical_alignment="center"):
            ui.text("The experts disagree. Once you have talked it over:")
            button("Settle as accepted", decide, study().settle, rule, True, about=seen)
            button("Settle as rejected", decide, study().settle, rule, False, about=seen)


def show_details(rule: Rule) -> None:
    shown = ui.switch("details", ["Conditions", "Caught visits", "False alarms", "Overlaps"])
    if shown == "Conditions":
        rows = [
            [c["words"], ui.signed(c["false_alarms"]), ui.signed(c["caught"]), number(c["saves"])]
            for c in rule["contributions"]
        ]
        ui.table(["What each condition changes", "False alarms", "Days caught", "Cost saved"], rows)
        ui.text(
            f"The rule catches {rule['tp']:,} and misses {rule['fn']:,} of the days up to a visit, "
            f"in {counted(rule['patients'], 'patient')}. "
            f"Precision {rule['precision']:.2f}, recall {rule['recall']:.2f}, "
            f"F-measure {rule['f_measure']:.2f}. All on development patients.",
            "quiet",
        )
    elif shown == "Overlaps":
        rows = [[f"Rule {o['id']}", o["words"], ui.STATUS[o["status"]], f"{o['share']:.0%}"] for o in rule["overlaps"]]
        if rows:
            ui.table(["", "Also fires", "", "On this share of its alerts"], rows)
        else:
            ui.text("No other rule fires on a tenth or more of its days.")
    elif cases := (study().caught if shown == "Caught visits" else study().false_alarms)(rule["rule"]):
        case = pick_case(cases, "Case", f"case_{rule['id']}_{shown}")
        show_case(case["patient"], case["date"], case.get("visit"), rule["rule"])
    else:
        ui.text(f"This rule has no {shown.lower()}.")


ranked, approved = study().rules(), study().approved_set()
ui.title(
    "Review",
    f"The approved rules catch {approved['visits']} of {approved['visits_total']} visits, "
    f"with {counted(approved['fp'], 'false alarm')}.",
)
queue, detail = st.columns([1, 2.5], gap="medium")
with queue:
    live = [rule for rule in ranked if rule["status"] in ("proposed", "disputed", "accepted", "rejected")]
    decided = len(live) - sum(map(waits, live))
    st.progress(decided / max(len(live), 1), f"{decided} of {len(live)} decided")
    current = show_queue(ranked)
    if desk().undo:
        button("Undo my last decision", undo, icon=":material/undo:", type="tertiary")
with detail:
    if current is None:
        ui.notice(
            "done" if ranked else "info", "No rule is left in this list." if ranked else "There are no rules yet."
        )
        with st.container(horizontal=True):
            st.button("Go to the next round", type="primary", on_click=go, args=("rounds",))
            st.button("Write a rule", on_click=open_editor, args=(None,))
            st.button("See what is missed", on_click=go, args=("errors",))
    else:
        rule = study().rule(current)
        with st.container(border=True):
            show_rule(rule)
            if may("review"):
                show_decision(rule)
        if rule["contributions"]:
            show_details(rule)
