"""What the rules miss, where they cry wolf, and what to do about it."""

from collections import Counter

import streamlit as st

from rules.scoring.misses import JUST_SHORT, MUTED, NO_ENTRY, NO_SIGN, ONE_LACKING, UNWATCHED
from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.case import pick_case, show_case
from workbench.app.corrections import show_bars, show_corrections
from workbench.app.form import Form
from workbench.app.next_step import show_silence_advice
from workbench.app.rule_card import change_words, effect_of
from workbench.app.rule_draft import open_editor
from workbench.app.session import study
from workbench.app.terms import terms
from workbench.study.cases import Missed
from workbench.wording import counted, headline, number

page, words = Form("errors"), terms()
rules = {rule["id"]: rule for rule in study().reviewing.in_play()}
WHY = {
    JUST_SHORT: "one condition just short",
    ONE_LACKING: "one condition lacking",
    MUTED: "muted by the cooldown",
    UNWATCHED: "signs that no rule watches",
    NO_SIGN: "no sign at all",
    NO_ENTRY: "no diary entry",
}


def show_misses() -> None:
    missed = sorted(study().misses(rule), key=lambda miss: list(WHY).index(miss["why"]))
    if not missed:
        return ui.notice("done", f"No {words.visit} is missed.")
    counts = Counter(miss["why"] for miss in missed)
    ui.tiles((f"{len(missed):,}", f"{words.visits} missed"), *((f"{counts[why]:,}", WHY[why]) for why in counts))
    show_silence_advice()
    miss = pick_case(missed, f"Missed {words.visit}", f"misses of {scope}")
    nearest = miss["nearest_rule"] or scope
    with st.container(key="advice", horizontal=True, vertical_alignment="center"):
        if miss["failing"]:
            ui.notice("info", lacking(miss, nearest))
            button("Try that change" if miss["remedy"] else "Edit the rule", open_editor, nearest, miss["remedy"])
        elif miss["signs"]:
            ui.notice("info", f"No rule came near, but these stood out: {', '.join(miss['signs'])}.")
            button("Write a rule", open_editor)
    return show_case(miss["patient"], miss["date"], miss["date"], rules[nearest]["rule"] if nearest else None)


def lacking(miss: Missed, rule_id: int) -> str:
    sentences = [f"Rule {rule_id} lacked only this: {miss['failing']}."]
    if miss["value"] is not None:
        sentences.append(f"The value was {miss['answer'] or number(miss['value'])}.")
    if (saves := miss["remedy_saves"]) is not None:
        alarms = counted(miss["remedy_false_alarms"] or 0, "false alarm")
        sentences.append(f"Reaching it adds {alarms} and {'saves' if saves >= 0 else 'costs'} {number(abs(saves))}.")
    return " ".join(sentences)


def show_false_alarms() -> None:
    if not (cases := study().false_alarms(rule)):
        return ui.notice("done", "There is no false alarm.")
    with st.spinner("Looking for what they share"):
        found = study().false_alarm_patterns(rule)
    tiles = [(f"{found['false_alarms']:,}", "false alarms")]
    if words.dated:
        tiles += [
            (f"{found['patients']:,}", "patients have them"),
            (f"{found['of_top_three_patients']:,}", "come from three patients"),
            (f"{found['near_a_visit']:,}", "are within a week of a visit's window"),
        ]
    ui.tiles(*tiles)
    if rows := [[t["words"], f"{t['of_false_alarms']:.0%}", f"{t['of_catches']:.0%}"] for t in found["traits"]]:
        ui.table(["What they have in common", "Of false alarms", "Of right alerts"], rows)
    if best := study().best_change(scope or None):
        with st.container(key="advice", horizontal=True, vertical_alignment="center"):
            verb = change_words(best["change"], best["rule"]).lower()
            change = f"The change that helps most is in rule {best['id']}, {verb}: {best['words']}."
            ui.notice("info", f"{change} {effect_of(best)}")
            button("Try that change", open_editor, best["id"], best["rule"])
    case = pick_case(cases, "False alarm", f"false alarms of {scope}")
    return show_case(case["patient"], case["date"], None, rule)


def show_causes() -> None:
    rows = []
    for row in study().by_cause(rule):
        unwatched = "" if row["cause"] == "not known" else "! No rule watches this"
        watched = ", ".join(f"rule {id_}" for id_ in row["watched_by"]) or unwatched
        rows.append([row["cause"], row["visits"], row["missed"], row["false_alarms"], watched])
    ui.table(["Cause", "Visits", "Missed", "False alarms", "Watched by"], rows)
    ui.text(
        "Visits count under their confirmed cause, and false alarms under their likeliest. "
        "Tag a rule with its problem in the editor.",
        "quiet",
    )


def show_any_patient() -> None:
    patient = page.choice("patient", "Patient", study().cases.patients(), width=260)
    if not (days := study().cases.days_of(patient)):
        return ui.text("Nothing was recorded for this patient.")
    case = pick_case(days, "Day", f"days of {patient}")
    return show_case(patient, case["date"], None, rule)


def show_decisions() -> None:
    show_bars()
    show_corrections()


ui.title("Misses and false alarms", f"On development {words.patients}. {headline(study().approved_set(), words.dated)}")
parts = {f"Missed {'visits' if words.dated else 'rows'}": show_misses, "False alarms": show_false_alarms}
if words.dated:
    parts |= {"By cause": show_causes, "Any patient": show_any_patient}
parts["Bars and corrections"] = show_decisions
scopes = {0: "The approved set"} | {id_: f"Rule {id_}: {each['words']}" for id_, each in rules.items()}
with st.container(horizontal=True):
    part = page.switch("part", parts)
    scope = page.choice("scope", "Rules", scopes, words=scopes.__getitem__, label_visibility="collapsed")
rule = rules[scope]["rule"] if scope else None
parts[part]()
