"""The knowledge base of causes."""

from typing import Any

import streamlit as st
from streamlit.column_config import NumberColumn, TextColumn

from diaries.errors import Refusal
from diaries.reading.files import Upload
from workbench.app import ui
from workbench.app.grids import Rows, grid, save_button, shown_settings
from workbench.app.session import act, study, unpin

view = study().view()
base = shown_settings().causes.model_dump()
FINDING = ("condition", "frequency", "specificity")


def symptoms_of(rows: Rows) -> Rows:
    symptoms = {
        r["symptom"]: {"name": r["symptom"], **{k: r[k] for k in FINDING}, "properties": []}
        for r in rows
        if not r["property"]
    }
    if len(symptoms) < sum(not row["property"] for row in rows):
        raise Refusal("A symptom is listed twice. Give the second row a property, or remove it.")
    for row in (row for row in rows if row["property"]):
        if row["symptom"] not in symptoms:
            raise Refusal(f"The property {row['property']} needs a row for its symptom, {row['symptom']}.")
        symptoms[row["symptom"]]["properties"].append({"name": row["property"], **{key: row[key] for key in FINDING}})
    return list(symptoms.values())


def show_editor() -> None:
    causes: dict[str, Any] = {cause["name"]: cause for cause in base["causes"]}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox(
            "Cause", causes, placeholder="Type a new cause", accept_new_options=True, help="Type a name to add a cause."
        )
        if not name:
            return
        cause = causes.get(name, {"prior": 0.1, "symptoms": [], "susceptibilities": []})
        prior = st.number_input("Prior", 0.0, 1.0, float(cause["prior"]), 0.05, key=f"prior_{name}", width=150)
        source = st.text_input("Source of the whole knowledge base", base["source"])
        removing = st.checkbox("Remove this cause", key=f"remove_{name}")
    rows = [
        {
            "symptom": symptom["name"],
            "property": "" if finding is symptom else finding["name"],
            **{key: finding[key] for key in FINDING},
        }
        for symptom in cause["symptoms"]
        for finding in (symptom, *symptom["properties"])
    ]
    columns = {
        "symptom": TextColumn("Symptom", required=True),
        "property": TextColumn("Property"),
        "condition": TextColumn("Condition", width="large", required=True),
    }
    columns |= {
        "frequency": NumberColumn("Frequency, 0 to 1", required=True),
        "specificity": NumberColumn("Specificity, 0 to 5", min_value=0, max_value=5, step=1, required=True),
    }
    rows = grid(rows, columns, f"findings_{name}")
    columns = {
        "condition": TextColumn("More susceptible where", width="large", required=True),
        "factor": NumberColumn("Times the prior", required=True),
    }
    factors = grid(cause["susceptibilities"], columns, f"factors_{name}")

    def changes() -> dict[str, Any]:
        edited = causes | {
            name: {"name": name, "prior": prior, "symptoms": symptoms_of(rows), "susceptibilities": factors}
        }
        return {
            "causes": {
                "source": source,
                "causes": [each for key, each in edited.items() if key != name or not removing],
            }
        }

    save_button(changes)


def show_evaluation() -> None:
    found = study().evaluate_causes()
    layers = {"Two layers": found["two_layer"], "Three layers": found["three_layer"]}
    rows = [
        [name, f"{r['top1']:.0%}", *r["bands"].values(), f"{r['misdiagnosis']:.0%}", f"{r['weight']:.2f}"]
        for name, r in layers.items()
    ]
    ui.table(["", "Ranked first", *map(str.capitalize, found["two_layer"]["bands"]), "Misdiagnosis", "Weight"], rows)
    ui.text(
        f"{found['visits']} confirmed visits of development patients, each predicted before it was "
        f"learned from. For the difference, p = {found['test']['p_value']:.2f} ({found['test']['name']}).",
        "quiet",
    )


def load(upload: Upload) -> None:
    if act(study().load_causes, upload, done="The knowledge base is replaced."):
        st.session_state["saved"] = st.session_state.get("saved", 0) + 1
        unpin()


def show_files() -> None:
    st.download_button(
        "Download as XML", study().causes_xml, "causes.xml", icon=":material/download:", on_click="ignore"
    )
    if file := st.file_uploader("Replace it from XML", "xml", max_upload_size=5):
        st.button(
            "Replace the knowledge base", type="primary", on_click=load, args=(Upload(file.name, file.getvalue()),)
        )


ui.title("Causes", "What an alert is likely about. It never decides whether one fires.")
with st.container(horizontal=True, vertical_alignment="center"):
    parts = {"Knowledge base": show_editor, "How well it does": show_evaluation, "XML": show_files}
    part = ui.switch("causes_part", list(parts))
    if base["causes"]:
        approvers = ", ".join(dict.fromkeys(view.state.causes_approved_by))
        ui.text(f"Approved by {approvers}." if approvers else "Not approved, so releases leave it out.", "quiet")
        st.button(
            "Approve for releases",
            on_click=act,
            args=(study().approve_causes, shown_settings()),
            kwargs={"done": "Your approval is recorded."},
        )
    else:
        ui.text("This study has no knowledge base yet.", "quiet")
parts[part]()
