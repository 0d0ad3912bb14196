"""Settings as tables that people edit, and back."""

from typing import Any

import pandas as pd
import streamlit as st

from diaries.errors import Refusal
from workbench.app.access import Role
from workbench.app.session import act, pinned, study, tell, unpin

Rows = list[dict[str, Any]]


def shown_settings() -> Any:
    """The settings that the page's fields started from."""
    return pinned("settings", study().settings())


def grid(rows: Rows, columns: dict[str, Any], key: str, fixed: bool = False, **options: Any) -> Rows:
    """Empty cells come back as None, and empty rows not at all."""
    types = {"text": "str", "selectbox": "str", "number": float, "checkbox": bool}
    frame = pd.DataFrame(rows, columns=list(columns)).astype(
        {name: types[config["type_config"]["type"]] for name, config in columns.items()}
    )
    key = f"{key}_{st.session_state.get('saved', 0)}"
    edited = st.data_editor(
        frame,
        column_config=columns,
        num_rows="fixed" if fixed else "dynamic",
        hide_index=True,
        key=key,
        placeholder="",
        **options,
    )
    cells = (
        {name: None if pd.isna(cell) or cell == "" else cell for name, cell in row.items()}
        for row in edited.to_dict("records")
    )
    return [row for row in cells if any(cell is not None for cell in row.values())]


def save_button(changes: Any, label: str = "Save", role: Role = "review") -> None:
    """`changes` gives the top-level settings to replace. What was typed stays if it is refused."""
    with st.container(horizontal=True):
        saving = st.button(label, type="primary", icon=":material/check:")
        reason = st.text_input("Reason", placeholder="Reason", label_visibility="collapsed", width=420)
    if saving:
        try:
            values = changes()
        except Refusal as refusal:
            return tell("problem", str(refusal))
        if (
            act(
                study().configure,
                values,
                True,
                shown_settings(),
                reason=reason,
                role=role,
                done="Saved, and recorded in the log.",
            )
            is not None
        ):
            st.session_state["saved"] = st.session_state.get("saved", 0) + 1
            unpin()
            st.rerun()
    return None
