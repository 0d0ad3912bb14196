"""Bring data in, see how good it is, go back to an earlier version, and erase a patient."""

import streamlit as st

from diaries.errors import Refusal
from diaries.screening import DISGUISED
from workbench.app import ui
from workbench.app.buttons import ask, button
from workbench.app.data_change import PROPOSALS, VIEW, ask_to_go_back
from workbench.app.form import Form
from workbench.app.import_form import ImportForm
from workbench.app.proposals_form import show_proposals
from workbench.app.session import study, tell
from workbench.charts import review as charts
from workbench.setting_words import described
from workbench.typed_facts import KINDS
from workbench.wording import counted


def show_counts() -> None:
    found = study().overview()
    if dated:
        ui.tiles(
            (f"{found['patients']:,}", f"patients, {found['test_patients']:,} of them for testing"),
            (f"{found['days']:,}", f"patient-days, {found['positive_days']:,} of them before a visit"),
            (f"{found['visits']:,}", f"visits, {found['visits_without_entry']:,} of them with no diary entry"),
        )
    else:
        held_back = f"{found['test_patients']:,}"
        ui.tiles(
            (f"{found['days']:,}", "rows"),
            (f"{found['positive_days']:,}", "positive rows"),
            (held_back, "rows for testing" if found["patients"] == found["days"] else "patients for testing"),
        )
    if disguised := [column["name"] for column in found["columns"] if column["excluded"] == DISGUISED]:
        ui.notice("caution", f"Kept out of learning, as the outcome in disguise: {', '.join(disguised)}.")
    for finding in found["findings"]:
        ui.notice("info", finding)


def show_quality() -> None:
    show_counts()
    with st.spinner("Checking each column"):
        quality = study().quality()
    if odd := sum(column["implausible"] for column in quality["columns"] if not column["read_as_unreported"]):
        advice = "Give their measures a plausible range under Knowledge."
        ui.notice("caution", f"{counted(odd, 'implausible value')} still in use. {advice}")
    if quality["adherence"]:
        ui.heading("Adherence")
        ui.chart(charts.adherence(quality["adherence"]))
    rows = []
    for column in sorted(quality["columns"], key=lambda column: (not column["implausible"], not column["excluded"])):
        remarks = [f"Not learned from, since it {column['excluded']}."] if column["excluded"] else []
        if column["implausible"]:
            example = "".join(f", such as {value:g}" for value in column["examples"][:1])
            remarks.insert(0, f"{counted(column['implausible'], 'implausible value')}{example}.")
        rows.append([column["column"], KINDS[column["type"]], f"{column['reported']:.0%}", " ".join(remarks)])
    ui.table(["Column", "Holds", "Reported", ""], rows)


def show_import() -> None:
    form = ImportForm(len(versions), dated)
    kinds = {"Diaries": form.show_diaries, "A plain table with an outcome": form.show_table}
    first = None if dated else list(kinds)[-1]
    kinds[view.choice("kind", "What you have", kinds, first, width=280)]()


def show_versions() -> None:
    rows = []
    for each in reversed(versions):
        how = "Added to the one before" if each["added"] else "Imported"
        if each["restores"]:
            how = f"Back to version {each['restores']}"
        holds = f"{counted(each['days'], 'row')}, {each['visits']:,} positive"
        if each["shape"] != "table":
            counts = (
                counted(each["patients"], "patient"),
                counted(each["days"], "day"),
                counted(each["visits"], "visit"),
            )
            holds = f"{', '.join(counts)}, from {each['first_day']} to {each['last_day']}"
        number = f"{each['version']}, in use" if each["current"] else each["version"]
        rows.append([number, holds, f"{how} by {each['who']} on {each['at'][:10]}", each["reason"]])
    ui.table(["Version", "Holds", "How", "Why"], rows)
    if earlier := [each["version"] for each in reversed(versions) if not each["current"]]:
        with st.container(horizontal=True, vertical_alignment="bottom"):
            version = view.choice("version", "Earlier version", earlier, words="Version {}".format, width=160)
            button("Go back to this version", ask_to_go_back, version, role="release", icon=":material/undo:")
    ui.heading("How the files are read")
    ui.text("Releases read new files in the same way. To change it, import again or go back.", "quiet")
    ui.bullets(described("reading", study().settings()) or ["By the usual names: patient_id and date."])


def ask_to_erase() -> None:
    if not view["patient"].strip():
        raise Refusal("Type the patient's id.")
    patient = study().keeping.to_be_erased(view["patient"])
    facts = [
        f"Patient {patient} is removed from every data version, with their corrections and any reason that names them.",
        "Later imports leave them out.",
        "This cannot be undone. Backups and your own files are not touched.",
    ]
    ask("Erase this patient?", facts, "Erase for good", erase, patient)


def erase(patient: str) -> None:
    erased = study().erase(patient, reason=view.get("why", ""))
    view.clear("patient", "why")
    tell("done", f"The patient is erased from {counted(len(erased['versions']), 'data version')}.")


def show_erasure() -> None:
    ui.text("For a patient who withdraws consent. Decisions on rules stay.", "quiet")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view.text("patient", "Patient id", width=180, autocomplete="off")
        view.text("why", "Reason", width=260, autocomplete="off")
        button("Erase", ask_to_erase, role="release", icon=":material/delete:")


view, versions = Form(VIEW), study().importing.versions()
dated = not versions or versions[-1]["shape"] != "table"
ui.title("Data", f"Version {len(versions)}." if versions else "This study has no data yet. Import your files to begin.")
PARTS = {
    "Quality": show_quality,
    PROPOSALS: show_proposals,
    "New data": show_import,
    "Versions": show_versions,
    "Erase a patient": show_erasure,
}
PARTS[view.switch("part", PARTS) if versions else "New data"]()
# A new version runs this again, so that an import at the foot of a long form ends at the top of its result.
TO_THE_TOP = "document.querySelector('[data-testid=stMain]').scrollTo(0, 0)"
st.html(f"<script>{TO_THE_TOP} // {len(versions)}</script>", unsafe_allow_javascript=True)
