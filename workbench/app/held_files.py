"""Uploads that outlast their widget, which Streamlit empties whenever it is off the screen."""

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.form import Form

_WIDTH = 250


def uploaded(form: Form, label: str, several: bool = False) -> list[UploadedFile]:
    """Draws an uploader. Files from an earlier visit are listed below it, until they are removed or replaced."""
    key, earlier, latest = f"{form.name} {label}", f"earlier {label}", f"latest {label}"
    if key not in st.session_state:
        form.set(earlier, [*form.get(earlier, []), *form.get(latest, [])])
    with st.container(width=_WIDTH):
        chosen = st.file_uploader(label, accept_multiple_files=several, key=key)
        files = chosen if isinstance(chosen, list) else list(filter(None, [chosen]))
        form.set(latest, files)
        if files:
            names = {file.name for file in files}
            form.set(earlier, [file for file in form.get(earlier, []) if several and file.name not in names])
        for file in form.get(earlier, []):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                ui.text(file.name)
                button("Remove", _remove, form, earlier, file.file_id, type="tertiary")
    return [*form.get(earlier, []), *files]


def _remove(form: Form, name: str, file_id: str) -> None:
    form.set(name, [file for file in form.get(name, []) if file.file_id != file_id])
