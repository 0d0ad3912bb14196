"""A rule's conditions as rows that can be changed with the mouse. The draft itself is rule text."""

from typing import Any

import streamlit as st

from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure
from rules.language import editing
from rules.language import nodes as n
from rules.language.editing import Group, Path
from rules.language.english import phrase_of
from rules.language.forms import FORMS, Blanks, forms_for
from workbench.app import ui
from workbench.app.session import study, tell

_ALSO = "must also hold"


def set_draft(rule: n.Condition | str | None) -> None:
    st.session_state["draft"] = str(rule or "")
    st.session_state["turn"] = st.session_state.get("turn", 0) + 1  # new widgets for a new shape


def show_conditions(rule: n.Condition, catalogue: Catalogue, path: Path = ()) -> None:
    part, key = editing.part_at(rule, path), f"editor_{st.session_state.get('turn')}_{path}"
    assert isinstance(part, n.Condition)
    if isinstance(part, Group):
        size = len(part.parts)
        words = {
            need: "Any of these" if need == 1 else "All of these" if need == size else f"At least {need} of these"
            for need in range(1, size + 1)
        }
        with st.container(border=bool(path)):
            st.selectbox(
                "How many must hold",
                words,
                editing.needed(part) - 1,
                words.__getitem__,
                key=f"{key}_need",
                width=190,
                label_visibility="collapsed",
                on_change=lambda: set_draft(
                    editing.swapped(rule, path, editing.grouped(st.session_state[f"{key}_need"], part.parts))
                ),
            )
            for place in range(size):
                show_conditions(rule, catalogue, (*path, place))
        return
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        ui.text(phrase_of(part, catalogue))
        if (limit := editing.threshold(part)) is not None:

            def move() -> None:
                st.session_state["draft"] = str(editing.with_threshold(rule, path, round(st.session_state[key], 10)))

            step = 5.0 if limit % 5 == 0 and limit else 1.0 if limit % 1 == 0 else 0.1
            st.number_input(
                "Threshold",
                value=float(limit),
                step=step,
                format="%g",
                key=key,
                width=140,
                label_visibility="collapsed",
                on_change=move,
            )
        st.button("Drop", key=f"{key}_drop", on_click=lambda: set_draft(editing.without(rule, path)))


def show_adder(rule: n.Condition | None, catalogue: Catalogue, dated: bool) -> None:
    key = f"editor_add_{st.session_state.get('turn')}"
    titles = {
        c.name: c.title + (" (drug)" if c.role == "drug" else "")
        for c in sorted(catalogue, key=lambda c: (c.role != "wellbeing", c.role != "symptom", c.title))
    }
    names = st.multiselect(
        "Add a condition on",
        titles,
        format_func=titles.__getitem__,
        key=f"{key}_on",
        placeholder="Choose one or more measures",
        select_all=False,
    )
    if not names:
        return
    columns = [catalogue[name] for name in names]
    with st.container(horizontal=True):
        form = FORMS[st.selectbox("Test", forms_for(columns, dated), key=f"{key}_form", width=220)]
        blanks = Blanks(**{blank: _blank(blank, columns[0], f"{key}_{blank}") for blank in form.blanks})
        counts = {need: "any of them" if need == 1 else f"at least {need}" for need in range(1, len(names) + 1)}
        need = (
            st.selectbox("For", counts, format_func=counts.__getitem__, key=f"{key}_need", width=140)
            if len(names) > 1
            else 1
        )
    places: dict[str, tuple[str, Path]] = {_ALSO: ("and", ())}
    for path, test in editing.tests(rule) if rule else ():
        words = phrase_of(test, catalogue)
        places |= {f"may stand in for: {words}": ("or", path), f"replaces: {words}": ("instead", path)}

    def add(how: str, path: Path) -> None:
        try:
            new = editing.grouped(need, tuple(form.make(n.Name(name), blanks) for name in names))
        except Refusal as refusal:
            return tell("problem", str(refusal))
        if rule is None or how == "and":
            return set_draft(n.And((rule, new)) if rule else new)
        return set_draft(editing.with_alternative(rule, path, new) if how == "or" else editing.swapped(rule, path, new))

    with st.container(horizontal=True, vertical_alignment="bottom"):
        place = st.selectbox("This", places, key=f"{key}_place") if rule else _ALSO
        st.button("Add condition", icon=":material/add:", type="primary", on_click=add, args=places[place])


def _blank(blank: str, column: Measure, key: str) -> Any:
    if blank == "words":
        return st.text_input("Words", key=key)
    if blank == "choices":
        return tuple(st.multiselect("Values", study().categories(column.name), key=key))
    if blank == "amount":
        start, step = (40.0, 5.0) if column.role in ("symptom", "wellbeing") and not column.yes_no else (1.0, 1.0)
        return st.number_input("Value", value=start, step=step, format="%g", key=key, width=130)
    label, start = ("Within days", 3) if blank == "days" else ("On days", 2)
    return st.number_input(label, 1, n.LONGEST_WINDOW, start, key=key, width=130)
