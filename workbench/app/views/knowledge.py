"""Clinical knowledge about the measures."""

from typing import Any

import streamlit as st
from streamlit.column_config import NumberColumn, SelectboxColumn, TextColumn

from diaries.errors import Refusal
from rules.knowledge.knowledge import OUTCOME
from workbench.app import ui
from workbench.app.grids import Rows, grid, save_button, shown_settings
from workbench.app.session import study

data = study().view().data
knowledge = shown_settings().knowledge.model_dump()
names = [column.name for column in data.catalogue]


def save(changed: Any) -> None:
    save_button(lambda: {"knowledge": knowledge | changed()})


def facts(row: dict[str, Any]) -> dict[str, Any]:
    if (row["low"] is None) != (row["high"] is None):
        raise Refusal(f"Give {row['name']} both ends of its range, or neither.")
    bands = dict(band.strip().rpartition(" ")[::2] for band in (row["bands"] or "").split(";") if band.strip())
    if "" in bands:
        raise Refusal(f"Write the bands of {row['name']} as names with their lowest values: mild 1; moderate 40.")
    plausible = None if row["low"] is None else [row["low"], row["high"]]
    return {"label": row["label"] or "", "unit": row["unit"] or "", "plausible": plausible, "bands": bands}


def show_measures() -> None:
    ui.text(
        "Outside its plausible range, a value counts as unreported. With bands, "
        "rules are learned only at their edges. Write them as: mild 1; moderate 40; severe 70",
        "quiet",
    )
    rows: Rows = []
    for name in dict.fromkeys([*knowledge["columns"], "symptom_*", *names]):
        known = knowledge["columns"].get(name, {})
        low, high = known.get("plausible") or (None, None)
        bands = "; ".join(f"{band} {lowest:.15g}" for band, lowest in known.get("bands", {}).items())
        rows.append(
            {
                "name": name,
                "label": known.get("label", ""),
                "unit": known.get("unit", ""),
                "low": low,
                "high": high,
                "bands": bands,
            }
        )
    columns = {
        "name": TextColumn("Column (* is any)", disabled=True),
        "label": TextColumn("Name for clinicians"),
        "unit": TextColumn("Unit", width="small"),
    }
    columns |= {
        "low": NumberColumn("Plausible from"),
        "high": NumberColumn("to", width="small"),
        "bands": TextColumn("Bands", width="large"),
    }
    edited = grid(rows, columns, "measures", fixed=True, height=430)
    save(lambda: {"columns": {row["name"]: found for row in edited if any((found := facts(row)).values())}})


def show_expressions() -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        ui.text("A group's value is the highest of its members'. One row for each member.", "quiet")
        members = [
            {"group": group, "member": member} for group, listed in knowledge["groups"].items() for member in listed
        ]
        choices = list(
            dict.fromkeys([*(c.name for c in data.files if c.kind == "number"), *(row["member"] for row in members)])
        )
        members = grid(
            members,
            {
                "group": TextColumn("Group", required=True),
                "member": SelectboxColumn("Member", options=choices, required=True),
            },
            "groups",
        )
    with right:
        ui.text("A formula is a new measure, such as calendar_year - birth_year.", "quiet")
        formulas = [{"name": name, "formula": text} for name, text in knowledge["formulas"].items()]
        formulas = grid(
            formulas,
            {"name": TextColumn("Name", required=True), "formula": TextColumn("Formula", required=True)},
            "formulas",
        )
    groups = {row["group"]: [each["member"] for each in members if each["group"] == row["group"]] for row in members}
    save(lambda: {"groups": groups, "formulas": {row["name"]: row["formula"] for row in formulas}})


def show_choice() -> None:
    left, right = st.columns(2, gap="medium")
    with left:
        features = st.multiselect(
            "The physicians' features",
            dict.fromkeys(knowledge["features"] + names),
            knowledge["features"],
            placeholder="All",
        )
        kept_out = knowledge["allow"] + [column.name for column in data.files if column.excluded]
        allow = st.multiselect(
            "Let in, though import kept them out", dict.fromkeys(kept_out), knowledge["allow"], placeholder="None"
        )
    with right:
        ui.text(
            "The causal graph. If there is one, only measures linked directly to the outcome are learned from.", "quiet"
        )
        nodes = list(dict.fromkeys([OUTCOME, *names, *(name for edge in knowledge["graph"] for name in edge)]))
        ends = {end: SelectboxColumn(end.capitalize(), options=nodes, required=True) for end in ("cause", "effect")}
        edges = grid([dict(zip(ends, edge, strict=True)) for edge in knowledge["graph"]], ends, "graph")
    save(lambda: {"features": features, "allow": allow, "graph": [list(edge.values()) for edge in edges]})


ui.title("Knowledge", "The next round uses it, and releases carry it.")
parts = {
    "Names, ranges and bands": show_measures,
    "Groups and formulas": show_expressions,
    "What to learn from": show_choice,
}
parts[ui.switch("knowledge_part", list(parts))]()
