"""What the rules miss, where they cry wolf, and what to do about it."""

from collections import Counter
from typing import Any

import streamlit as st

from rules.scoring.misses import JUST_SHORT, NO_ENTRY, NO_SIGN, ONE_LACKING, UNWATCHED
from workbench.app import ui
from workbench.app.case import pick_case, show_case
from workbench.app.session import act, open_editor, study
from workbench.wording import counted, number

view = study().view()
WHY = {
    JUST_SHORT: "one condition just short",
    ONE_LACKING: "one condition lacking",
    UNWATCHED: "signs that no rule watches",
    NO_SIGN: "no sign at all",
    NO_ENTRY: "no diary entry",
}


def show_misses(rule: str | None) -> None:
    missed = sorted(study().misses(rule), key=lambda miss: list(WHY).index(miss["why"]))
    if not missed:
        return ui.notice("done", "No visit is missed.")
    counts = Counter(miss["why"] for miss in missed)
    ui.tiles((f"{len(missed):,}", "visits missed"), *((f"{counts[why]:,}", words) for why, words in WHY.items()))
    miss = pick_case(missed[:1000], "Missed visit", f"miss_{scope}")
    if miss["failing"]:
        show_nearest(miss, miss["nearest_rule"] or scope)
    elif miss["signs"]:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            ui.notice("info", f"No rule came near, but these stood out: {', '.join(miss['signs'])}.")
            st.button("Write a rule", on_click=open_editor, args=(None,))
    return show_case(
        miss["patient"],
        miss["date"],
        miss["date"],
        view.state.rules[miss["nearest_rule"]].text if miss["nearest_rule"] else rule,
    )


def show_nearest(miss: dict[str, Any], rule_id: int) -> None:
    words = f"Rule {rule_id} lacked only this: {miss['failing']}. " + (
        f"The value was {number(miss['value'])}. " if miss["value"] is not None else ""
    )
    if miss["remedy"]:
        saves = miss["remedy_saves"]
        words += (
            f"Reaching it adds {counted(miss['remedy_false_alarms'], 'false alarm')} and "
            f"{'saves' if saves >= 0 else 'costs'} {number(abs(saves))}."
        )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        ui.notice("info", words)
        st.button(
            "Try that change" if miss["remedy"] else "Edit the rule",
            on_click=lambda: open_editor(study().rule(rule_id), miss["remedy"]),
        )


def show_false_alarms(rule: str | None) -> None:
    if not (cases := study().false_alarms(rule)):
        return ui.notice("done", "There is no false alarm.")
    with st.spinner("Looking for what they share"):
        found = study().false_alarm_patterns(rule)
    ui.tiles(
        (f"{found['false_alarms']:,}", "false alarms"),
        (f"{found['patients']:,}", "patients have them"),
        (f"{found['of_top_three_patients']:,}", "come from three patients"),
        (f"{found['near_a_visit']:,}", "are within a week of a visit's window"),
    )
    if rows := [[t["words"], f"{t['of_false_alarms']:.0%}", f"{t['of_catches']:.0%}"] for t in found["traits"]]:
        ui.table(["What they have in common", "Of false alarms", "Of right alerts"], rows)
    if best := study().best_change(scope or None):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            change = f"In rule {best['id']}, {best['change']}: {best['words']}."
            ui.notice("info", f"The change that helps most saves {number(best['saves'])}. {change}")
            st.button("Try that change", on_click=lambda: open_editor(study().rule(best["id"]), best["rule"]))
    case = pick_case(cases, "False alarm", f"alarm_{scope}")
    return show_case(case["patient"], case["date"], None, rule)


def show_causes(rule: str | None) -> None:
    rows = [
        [
            row["cause"],
            row["visits"],
            row["missed"],
            row["false_alarms"],
            ", ".join(f"rule {id_}" for id_ in row["watched_by"])
            or ("" if row["cause"] == "not known" else "! No rule watches this"),
        ]
        for row in study().by_cause(rule)
    ]
    ui.table(["Cause", "Visits", "Missed", "False alarms", "Watched by"], rows)
    ui.text(
        "Visits count under their confirmed cause, and false alarms under their likeliest. "
        "Tag a rule with its problem in the editor.",
        "quiet",
    )


def show_bars(rule: str | None) -> None:
    ui.text("The learner uses no barred term or measure. Approved rules stay as they are.", "quiet")
    titles = {column.name: column.title for column in view.data.catalogue.features}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("A word or phrase", key="term")
        st.button(
            "Bar the term", on_click=lambda: act(study().bar, st.session_state["term"], done="The term is barred.")
        )
        column = st.selectbox("A measure", titles, None, titles.__getitem__)
        st.button(
            "Bar the measure",
            disabled=not column,
            on_click=lambda: act(study().bar, column=column, done="The measure is barred."),
        )
    for what, which in sorted(view.state.barred):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Lift",
                key=f"lift_{what}_{which}",
                on_click=act,
                args=(study().bar,),
                kwargs={what: which, "lift": True, "done": "The bar is lifted."},
            )
            ui.text(f"Barred {what}: {which}")
    for (patient, day), label in list(view.state.corrections.items())[-30:]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(
                "Take back",
                key=f"back_{patient}_{day}",
                on_click=act,
                args=(study().correct, patient, day, None),
                kwargs={"done": "The case is as the files have it."},
            )
            ui.text(f"Patient {patient}, {day}: corrected as {label}")


ui.title("Misses and false alarms", "On development patients.")
scopes = {0: "All approved rules that bring a clinician in"}
scopes |= {
    r["id"]: f"Rule {r['id']}: {r['words']}"
    for r in study().rules()
    if r["status"] in ("accepted", "proposed", "runner-up", "disputed") and view.data.parsed(r["rule"])
}
with st.container(horizontal=True):
    parts = {
        "Missed visits": show_misses,
        "False alarms": show_false_alarms,
        "By cause": show_causes,
        "Bars and corrections": show_bars,
    }
    part = ui.switch("errors_part", list(parts))
    scope = st.selectbox("Rules", scopes, format_func=scopes.__getitem__, label_visibility="collapsed")
parts[part](view.state.rules[scope].text if scope else None)
