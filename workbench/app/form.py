"""The one form of the app: fields whose entries are kept until they are saved or discarded.

    form = Form("settings", start=study().settings())
    form.number("miss", "Cost of a missed day", form.start.costs.miss, least=0)
    button("Save", save, form)        # save reads form["miss"], and ends with form.clear()

An entry belongs to the form's draft, not to its widget. So it outlasts another tab of the page, another page and a
reload, and an action always reads what was on screen. The browser checks nothing, since it would drop what it does
not like: numbers are typed as text, and `form[name]` refuses a bad one by its label.
"""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import count
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from diaries.model import Model
from workbench.app import ui
from workbench.app.access import STUDY_VARIABLE, Role
from workbench.app.buttons import button
from workbench.app.desk import Draft, Field, desk
from workbench.app.entries import Number, written
from workbench.app.session import shared_study, study

_serial = count()
_kept: dict[tuple[str, str], dict[str, Draft]] = {}  # by study and reviewer, for the tab that follows a reload


class Form:
    """`name` says what the form is about, such as "cause infection". `start` is what its fields begin from.

    While anything is entered, `form.start` stays what it was, so that a save can say what the reviewer saw.
    A form that has a `start`, or is `lasting`, also outlasts the app.
    Each method draws a field and gives its value. `looks` go to Streamlit's widget.
    """

    def __init__(self, name: str, start: Any = None, lasting: bool = False) -> None:
        self.name = name
        self._draft.lasting |= lasting or start is not None
        if start is not None and (self.start is None or not self.changed):
            self._draft.start = start
        elif isinstance(start, Model) and isinstance(self.start, dict):  # as it was stored
            self._draft.start = start.model_validate(self.start)

    def __repr__(self) -> str:
        return f"Form({self.name!r})"

    @property
    def _draft(self) -> Draft:
        return desk().drafts.setdefault(self.name, Draft())

    @property
    def start(self) -> Any:
        return self._draft.start

    @property
    def changed(self) -> bool:
        return bool(self._draft.entered)

    @property
    def entered(self) -> list[str]:
        """The names of the fields that differ from how they began, drawn now or not."""
        return list(self._draft.entered)

    def __getitem__(self, name: str) -> Any:
        """The value of a field that has been drawn. Refuses an entry that cannot be read."""
        entered = self._draft.entered
        entry = entered[name] if name in entered else desk().fields[self.name, name].initial
        return self._draft.numbers[name].read(entry) if name in self._draft.numbers else entry

    def get(self, name: str, otherwise: Any = None) -> Any:
        """What was entered, in a field or by `set`."""
        return self[name] if name in self._draft.entered else otherwise

    def set(self, name: str, value: Any) -> None:
        """As if it had been entered. The name need not be that of a field."""
        self._draft.entered[name] = value
        self._keep()

    def clear(self, *names: str) -> None:
        """Forget these entries, or all."""
        for name in names or self.entered:
            self._draft.entered.pop(name, None)
        self._keep()

    def catch_up(self, start: Any) -> None:
        """After a colleague's change: what was entered stays, and the other fields follow `start`."""
        self._draft.start = start
        self._keep()

    def show_unsaved(self) -> None:
        if self.changed:
            ui.html('<span class="badge runner-up">Not saved yet</span>', width="content")
            button("Discard changes", self.clear, about=self, type="tertiary")

    def text(self, name: str, label: str, value: str = "", lines: int = 1, **looks: Any) -> str:
        field = self._field(name, value)
        (st.text_input if lines == 1 else st.text_area)(label, field.mounted, key=field.key, **looks)
        return str(field.holds)

    def number(
        self,
        name: str,
        label: str,
        value: float | None,
        least: float | None = None,
        most: float | None = None,
        whole: bool = False,
        optional: bool = False,
        step: float | None = None,
        **looks: Any,
    ) -> Any:
        """None, with the reason below the field, while the entry is no such number. `step` adds buttons."""
        kind = Number(label, least, most, whole, optional)
        field = self._field(name, written(value), number=kind)
        if step is None:
            st.text_input(label, field.mounted, key=field.key, **looks)
        else:
            with st.container(horizontal=True, vertical_alignment="bottom", gap="xxsmall", wrap=False, width="content"):
                st.text_input(label, field.mounted, key=field.key, width=looks.pop("width", 70), **looks)
                for sign, by in (("\N{MINUS SIGN}", -step), (ui.plain("+"), step)):
                    button(sign, self._step, name, kind, by, about=(self, name), repeats=True)
        below = st.empty()  # always there: a line that came and went would redraw the fields after it
        try:
            return kind.read(field.holds)
        except Refusal as refusal:
            with below:
                ui.text(str(refusal), "mistake")
            return None

    def flag(self, name: str, label: str, value: bool = False, **looks: Any) -> bool:
        field = self._field(name, value)
        st.checkbox(label, field.mounted, key=field.key, **looks)
        return bool(field.holds)

    def choice(
        self,
        name: str,
        label: str,
        options: Iterable[Any],
        value: Any = None,
        words: Callable[[Any], str] = str,
        **looks: Any,
    ) -> Any:
        """Starts at `value`, or else at the first option; with a `placeholder`, at none."""
        options = list(options)
        if value not in options:
            value = options[0] if options and "placeholder" not in looks else None
        field = self._chosen(name, value, options, words)
        place = options.index(field.mounted) if field.mounted in options else None
        st.selectbox(label, options, place, words, key=field.key, **looks)
        return field.holds

    def choices(
        self,
        name: str,
        label: str,
        options: Iterable[Any],
        value: Iterable[Any] = (),
        words: Callable[[Any], str] = str,
        **looks: Any,
    ) -> list[Any]:
        value = list(value)
        options = list(dict.fromkeys([*options, *value, *self._draft.entered.get(name, ())]))
        field = self._field(name, value, repr([*map(words, options)]))
        looks.setdefault("wrap", True)  # or a long choice is cut off
        st.multiselect(label, options, field.mounted, words, key=field.key, select_all=False, **looks)
        return list(field.holds)

    def pills(self, name: str, label: str, options: Iterable[str], **looks: Any) -> str | None:
        """One of a few, or none. The options are read as Markdown."""
        options = list(options)
        field = self._chosen(name, None, options, str)
        st.pills(label, options, default=field.mounted, key=field.key, **looks)
        return str(field.holds) if field.holds else None

    def switch(self, name: str, options: Iterable[str]) -> str:
        """Like tabs, but only the chosen one is computed. The options are read as Markdown."""
        options = list(options)
        field = self._chosen(name, options[0], options, str)
        st.segmented_control(
            "Part", options, default=field.mounted, required=True, key=field.key, label_visibility="collapsed"
        )
        return str(field.holds)

    def page[Item](self, name: str, items: Sequence[Item], size: int) -> Sequence[Item]:
        """The part of a long list that the reviewer picks. A short list needs no field."""
        if len(items) <= size:
            return items
        parts = {at: f"{at + 1:,} to {min(at + size, len(items)):,}" for at in range(0, len(items), size)}
        first = self.choice(name, f"Of {len(items):,}", parts, words=parts.__getitem__, width=170)
        return items[first : first + size]

    def _chosen(self, name: str, value: Any, options: list[Any], words: Callable[[Any], str]) -> Field:
        if name in self._draft.entered and self._draft.entered[name] not in (None, *options):
            self.clear(name)
        return self._field(name, value, repr([*map(words, options)]))

    def _field(self, name: str, initial: Any, looks: str = "", number: Number | None = None) -> Field:
        """A new widget whenever the browser's would show something else than the draft holds."""
        looks += desk().page  # to Streamlit, the same key on another page is another widget
        holds, field = self._draft.entered.get(name, initial), desk().fields.get((self.name, name))
        if field is None or field.key not in st.session_state or (field.holds, field.looks) != (holds, looks):
            field = Field(f"{'number' if number else 'field'}_{next(_serial)}", looks, initial, holds, holds)
        field.initial = initial
        if number:
            self._draft.numbers[name] = number
        else:
            self._draft.numbers.pop(name, None)
        desk().fields[self.name, name] = field
        return field

    def _step(self, name: str, kind: Number, by: float) -> None:
        self.set(name, written(kind.nearest(round((self[name] or 0) + by, 10))))

    def _keep(self) -> None:
        if self.changed:
            _kept_drafts()[self.name] = self._draft.copy()
        else:
            _kept_drafts().pop(self.name, None)
        if self._draft.lasting and desk().who:
            study().unsaved.keep(self.name, self._draft.stored() if self.changed else None)


def _kept_drafts() -> dict[str, Draft]:
    seat = os.environ[STUDY_VARIABLE], desk().who.casefold()
    if seat not in _kept:
        stored = study().unsaved.drafts() if desk().who else {}
        _kept[seat] = {name: Draft.restored(each) for name, each in stored.items()}
    return _kept[seat]


def take_seat(who: str, roles: Collection[Role]) -> None:
    """The reviewer finds their drafts again. Each tab works on copies, so none saves what another shows."""
    here = desk()
    here.who, here.study = who, shared_study().acting_as(who, roles)
    for name, kept in list(_kept_drafts().items()):
        if not Form(name).changed:
            here.drafts[name] = kept.copy()
    for name in list(here.drafts):
        Form(name)._keep()


def collect_entries() -> None:
    """From the browser's widgets into the drafts."""
    here, states = desk(), st.session_state.to_dict()
    for (form, name), field in here.fields.items():
        if field.key in states and (holds := states[field.key]) != field.holds:
            field.holds, here.notice = holds, None
            if holds == field.initial:
                Form(form).clear(name)
            else:
                Form(form).set(name, holds)
