"""Upload files, and see how good the data is."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.column_config import ProgressColumn

from diaries.measures import Measure, column_key
from diaries.reading.files import Upload
from diaries.screening import DISGUISED
from workbench import mapping
from workbench.app import ui
from workbench.app.session import act, go, study
from workbench.charts import review as charts
from workbench.wording import counted

FILES = {"diary": "Diary", "visits": "Unplanned visits", "patients": "Patients (optional)"}


def show_quality() -> None:
    found = study().overview()
    with st.spinner("Checking each column"):
        quality = study().quality()
    ui.tiles(
        (f"{found['patients']:,}", f"patients, {found['test_patients']:,} of them for testing"),
        (f"{found['days']:,}", "diary days" if found["dated"] else "rows"),
        (f"{found['positive_days']:,}", "of them positive"),
        (f"{found['visits']:,}", "visits"),
        (f"{found['visits_without_entry']:,}", "visits with no diary entry"),
    )
    if disguised := [column["name"] for column in found["columns"] if column["excluded"] == DISGUISED]:
        ui.notice("caution", f"Kept out of learning, as the outcome in disguise: {', '.join(disguised)}.")
    if odd := sum(column["implausible"] for column in quality["columns"] if not column["read_as_unreported"]):
        ui.notice(
            "caution",
            f"{counted(odd, 'implausible value')} still in use. Give their columns a plausible range under Knowledge.",
        )
    left, right = st.columns([1.8, 1], gap="medium") if quality["adherence"] else (st.container(), st.container())
    with left:
        ordered = sorted(quality["columns"], key=lambda column: (not column["implausible"], not column["excluded"]))
        rows = [
            {
                "Column": c["column"],
                "Type": c["type"],
                "Reported": 100 * c["reported"],
                "Implausible": f"{c['implausible']}, such as {c['examples'][0]:g}" if c["implausible"] else "",
                "Not learned from, since it": c["excluded"],
            }
            for c in ordered
        ]
        st.dataframe(
            rows,
            hide_index=True,
            height=min(460, 35 * len(rows) + 38),
            column_config={"Reported": ProgressColumn(format="%.0f%%", min_value=0, max_value=100)},
        )
    with right:
        if quality["adherence"]:
            ui.heading("Adherence")
            ui.chart(charts.adherence(quality["adherence"]))
        for finding in found["findings"]:
            ui.notice("info", finding)


@st.cache_resource(max_entries=3, scope="session", show_spinner="Reading the file")
def first_look(file_id: str, role: str, _upload: Upload) -> Any:
    return mapping.first_look(_upload, role)


def show_preview(role: str, file_id: str, upload: Upload) -> Any:
    sheet = first_look(file_id, role, upload)
    ui.heading(f"{upload.name}: {counted(len(sheet), 'row')}")
    st.dataframe(mapping.preview(sheet, 3), hide_index=True)
    return sheet


def show_mapping(role: str, file_id: str, upload: Upload) -> dict[str, Any]:
    sheet = show_preview(role, file_id, upload)
    saved = getattr(study().settings().reading, role)
    fits = all(name in sheet for name in (saved.patient, *saved.where)) and bool(study().store.state().data)
    layout = mapping.guessed_layout(sheet, role) | (saved.model_dump(exclude_defaults=True) if fits else {})
    names = list(sheet.columns)

    def column(label: str, chosen: str | None) -> Any:
        return st.selectbox(
            label, names, names.index(chosen) if chosen in names else None, key=f"{label}_{file_id}", placeholder="None"
        )

    with st.container(horizontal=True):
        labels = {"patient": "Patient", "date": "Date", "item": "Item, if long", "value": "Value, if long"}
        for key in list(labels)[: {"diary": 4, "visits": 2, "patients": 1}[role]]:
            layout[key] = column(labels[key], layout.get(key)) or ""
        first, wanted = next(iter(layout.get("where", {}).items()), (None, ""))
        rest = {name: value for name, value in layout.get("where", {}).items() if name != first}
        name = column("Only rows where", first)
        if name and isinstance(wanted, str):
            wanted = st.text_input("is (* for anything)", wanted, key=f"wanted_{file_id}")
        layout["where"] = rest | ({name: wanted} if name else {})
    if role == "diary":
        long = layout["item"] and layout["value"]
        others = [name for name in names if name not in (layout["patient"], layout["date"])]
        layout["rename"] = show_roles(
            sheet[layout["item"]].distinct.to_pylist() if long else others, layout.get("rename", {})
        )
    return layout


def show_roles(items: list[str], renamed: dict[str, str]) -> dict[str, str]:
    """The learner knows wellbeing, symptoms and drugs by their names, so items that are named otherwise get one."""
    plain = [item for item in items if item not in renamed and Measure.named(item, "number").role == "other"]
    with st.container(horizontal=True):
        if wellbeing := st.selectbox("Read as wellbeing", plain, None, placeholder="None"):
            renamed = renamed | {wellbeing: "wellbeing"}
        for role in ("symptom", "drug"):
            chosen = st.multiselect(f"Read as {role}s", plain, placeholder=f"Those named {role}_*")
            renamed = renamed | {item: f"{role}_{column_key(item)}" for item in chosen}
    return renamed


def show_upload() -> None:
    files = {
        role: column.file_uploader(label) for column, (role, label) in zip(st.columns(3), FILES.items(), strict=True)
    }
    uploads = {role: Upload(file.name, file.getvalue()) for role, file in files.items() if file}
    reading: dict[str, Any] = {
        role: show_mapping(role, file.file_id, uploads[role]) for role, file in files.items() if file
    }
    if not {"diary", "visits"} <= set(uploads):
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if order := st.selectbox(
            "Dates such as 03/04/2026", ["day-first", "month-first"], None, placeholder="As the file shows", width=220
        ):
            reading["date_order"] = order
        reading["skip_unreadable_rows"] = st.checkbox("Leave out rows without a readable patient or date")
        importing = st.button("Import", type="primary", icon=":material/upload:")
    if importing:
        run(study().import_diary, uploads["diary"], uploads["visits"], uploads.get("patients"), {"reading": reading})


def show_table_upload() -> None:
    if not (file := st.file_uploader("Table")):
        return
    upload = Upload(file.name, file.getvalue())
    names = list(show_preview("table", file.file_id, upload).columns)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        outcome = st.selectbox("Outcome: 1 or 0, yes or no", names, len(names) - 1)
        patient = st.selectbox("Patient", names, None, placeholder="Each row is its own")
        importing = st.button("Import", type="primary", icon=":material/upload:")
    if importing:
        run(study().import_table, upload, outcome, patient)


def run(importer: Callable[..., Any], *arguments: Any) -> None:
    with ui.progress_bar() as progress:
        imported = act(importer, *arguments, progress=progress, role="release", done="The data is imported.")
    if imported:
        go("data")
        st.rerun()


versions = study().store.state().data
ui.title("Data", f"Version {len(versions)}." if versions else "This study has no data yet.")
forms = {"Import diaries": show_upload, "Import a table with an outcome": show_table_upload}
part = ui.switch(f"data_part_{len(versions)}", ["Quality"] * bool(versions) + list(forms))
if part == "Quality":
    show_quality()
else:
    ui.text("CSV, TSV, Excel or Parquet. Decisions and test patients stay when you import again.", "quiet")
    forms[part]()
