"""Clinical knowledge about the measures. One form lies behind all its tabs, and Save saves them all."""

from typing import Any

import streamlit as st

from diaries.errors import Refusal
from diaries.facts import names as pattern_names
from diaries.measures import column_key
from rules.knowledge.knowledge import OUTCOME
from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.field_rows import Column, FieldRows
from workbench.app.form import Form
from workbench.app.session import study
from workbench.app.settings_form import row_names, show_save
from workbench.setting_words import FACTS, LABELS, by_name
from workbench.typed_facts import CHOICES, KINDS, NO_ORDER, fact_text, facts_for, in_brief, read_facts

HELP = {
    "role": "The learner and “any symptom” go by it.",
    "levels": f"The mildest first, such as: clear; patchy; widespread. Type “{NO_ORDER}” if they have none.",
    "normal": "Such as 96 to 100.",
    "plausible": "Such as 34 to 43. A reading outside it is not trusted.",
    "bands": "Names and lowest values, such as: mild 1; moderate 40. Rules are then learned only at these edges.",
    "missing": "Such as: 999; UNK",
    "combine": "Otherwise a condition holds if any reading meets it.",
    "code": "For FHIR, such as http://loinc.org|8310-5",
}
SOURCES = {"diary": "diary", "patients": "patients file", "events": "side table"}


def saved_texts(name: str) -> dict[str, str]:
    facts = form.start.knowledge.columns.get(name)
    return {key: fact_text(key, getattr(facts, key, None)) for key in FACTS}


def forget_facts(name: str) -> None:
    for key, text in saved_texts(name).items():
        form.clear(f"fact {key}:{name}")
        if text:
            form.set(f"fact {key}:{name}", None if key in CHOICES else "")


def show_facts(name: str) -> None:
    """An empty field shows, in grey, what holds without it."""
    measure = next((each for each in catalogue if column_key(each.name) == column_key(name)), None)
    texts = saved_texts(name)
    with st.container(horizontal=True):
        for key in (key for key in FACTS if key in facts_for(measure, dated) or texts[key]):
            field = f"fact {key}:{name}"
            otherwise = "" if texts[key] or measure is None else fact_text(key, getattr(measure, key))
            looks: dict[str, Any] = {"width": 245, "help": HELP.get(key)}
            if words := CHOICES.get(key):
                empty = words.get(otherwise, "Each counts" if key == "combine" else "Not set")
                options = {None: f"({empty})"} | words
                form.choice(field, FACTS[key], options, texts[key] or None, options.__getitem__, **looks)
            else:
                form.text(field, FACTS[key], texts[key], placeholder=otherwise, **looks)


def show_measures() -> None:
    saved = {column_key(name): name for name in form.start.knowledge.columns}
    listed = [saved.get(column_key(measure.name), measure.name) for measure in catalogue]
    patterns = [each for each in ("symptom_*", "drug_*") if any(pattern_names(each, name) for name in listed)]

    def words(name: str) -> str:
        if any(pattern_names(name, other) for other in listed):
            return f"Every {name}" if "*" in name else name
        return f"{name} (not in the data)"

    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            options = dict.fromkeys([*listed, *saved.values(), *patterns])
            name = view.choice("measure", "Measure", options, words=words, width=330)
            button("Empty its fields", forget_facts, name, role="review", type="tertiary")
        show_facts(name)
    if edited := dict.fromkeys(field.partition(":")[2] for field in form.entered if field.startswith("fact ")):
        ui.text(f"Edited: {', '.join(edited)}", "quiet")


def show_overview() -> None:
    ui.heading("All measures, as saved")
    rows, sources = [], SOURCES if dated else SOURCES | {"diary": "table"}
    for measure in catalogue:
        origin = "worked out" if measure.formula else f"from the {measure.table or sources[measure.source]}"
        name = ui.joined('{}<div class="quiet">{}</div>', [(measure.name, f"{KINDS[measure.kind]}, {origin}")])
        rows.append([name, in_brief(measure)])
    ui.table(["Measure", "What is known"], rows)


def show_definitions() -> None:
    knowledge = form.start.knowledge
    ui.text("To remove one, empty both of its fields. If you change only its name, rules and causes follow.", "quiet")
    ui.heading("Groups")
    ui.text("A group's value is the highest of its members'.", "quiet")
    ordered = [measure.name for measure in catalogue if measure.ordered and not measure.formula]
    for row in row_names(form, "group", knowledge.groups):
        with st.container(horizontal=True, wrap=False):
            members = knowledge.groups.get(row, [])
            form.text(f"group {row}:name", "Group", row if members else "", width=200, **bare("New group"))
            form.choices(f"group {row}:value", "Members", ordered, members, wrap=True, **bare("Members"))
    ui.heading("Formulas")
    ui.text("A formula is a new measure, such as calendar_year - birth_year.", "quiet")
    for row in row_names(form, "formula", knowledge.formulas):
        with st.container(horizontal=True, wrap=False):
            text = knowledge.formulas.get(row, "")
            form.text(f"formula {row}:name", "Formula name", row if text else "", width=200, **bare("New formula"))
            form.text(f"formula {row}:value", "Formula", text, **bare("Formula"))


def bare(placeholder: str) -> dict[str, Any]:
    return {"placeholder": placeholder, "label_visibility": "collapsed"}


def show_choice() -> None:
    knowledge, names = form.start.knowledge, [measure.name for measure in catalogue]
    about = "If any are chosen, only these are learned from."
    form.choices("features", LABELS["knowledge.features"], names, knowledge.features, placeholder="All", help=about)
    kept_out = [measure.name for measure in measures.files if measure.excluded]
    form.choices("allow", LABELS["knowledge.allow"], kept_out, knowledge.allow, placeholder="None")
    ui.heading(LABELS["knowledge.graph"])
    ui.text("If there is one, only measures linked directly to the outcome are learned from.", "quiet")
    graph().show()


def graph() -> FieldRows:
    edges = form.start.knowledge.graph
    nodes = dict.fromkeys([OUTCOME, *(each.name for each in catalogue), *(*edge for edge in edges)])
    ends = {end: Column(end.capitalize(), 200, options=tuple(nodes)) for end in ("cause", "effect")}
    return FieldRows(form, "link", [dict(zip(ends, edge, strict=True)) for edge in edges], ends, tuple(ends))


def definitions(form: Form, noun: str, saved: dict[str, Any]) -> dict[str, Any]:
    rows = []
    for row in row_names(form, noun, saved):
        name = form.get(f"{noun} {row}:name", row if row in saved else "").strip()
        value = form.get(f"{noun} {row}:value", saved.get(row, ""))
        value = value.strip() if isinstance(value, str) else value
        if bool(name) != bool(value):
            raise Refusal(
                f"The {noun} {name} is empty. Fill it in, or remove its name." if name else f"A {noun} needs a name."
            )
        if name:
            rows.append({"name": name, "value": value})
    return {name: row["value"] for name, row in by_name(rows, noun).items()}


def entered(form: Form) -> dict[str, Any]:
    values = form.start.values["knowledge"]
    for name in dict.fromkeys(field.partition(":")[2] for field in form.entered if field.startswith("fact ")):
        texts = {key: form.get(f"fact {key}:{name}", text) for key, text in saved_texts(name).items()}
        values["columns"][name] = read_facts(name, texts)
        if not values["columns"][name]:
            del values["columns"][name]
    values["groups"] = definitions(form, "group", values["groups"])
    values["formulas"] = definitions(form, "formula", values["formulas"])
    values |= {key: form.get(key, values[key]) for key in ("features", "allow")}
    if graph().changed:
        values["graph"] = [[edge["cause"], edge["effect"]] for edge in graph().entered()]
    return {"knowledge": values}


form, view = Form("knowledge", start=study().settings()), Form("knowledge view")
measures = study().configuring.measures()
catalogue, dated = measures.described, study().configuring.dated()
ui.title("Knowledge", "What the measures mean. The next round uses it, and releases carry it.")
for fault in measures.faults:
    ui.notice("caution", f"This does not fit the newest data, and is passed over. {fault}")
PARTS = {"Measures": show_measures, "Groups and formulas": show_definitions, "What to learn from": show_choice}
part = view.switch("part", PARTS)
PARTS[part]()
show_save(form, entered)
if part == "Measures":
    show_overview()
