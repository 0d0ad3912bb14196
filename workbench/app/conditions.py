"""A rule's conditions as rows that can be changed with the mouse."""

from collections.abc import Iterable
from contextlib import suppress

import streamlit as st

from diaries.errors import Refusal
from rules.language import editing
from rules.language import nodes as n
from rules.language.editing import Group, Path
from rules.language.slots import Slot, filled
from workbench import typed
from workbench.app import ui
from workbench.app.buttons import button
from workbench.app.rule_draft import RuleDraft, field_of
from workbench.app.session import study
from workbench.wording import action_words


class Conditions:
    def __init__(self, draft: RuleDraft, shape: n.Condition) -> None:
        self._draft, self._shape, self._slots = draft, shape, draft.slots
        self._values = draft.readable(self._slots)

    def show(self, path: Path = ()) -> None:
        part = editing.part_at(self._shape, path)
        if isinstance(part, Group):
            with st.container(border=bool(path)):
                self._fields(slot for slot in self._slots if slot.path == path)
                for place in range(len(part.parts)):
                    self.show((*path, place))
        elif isinstance(part, n.Score):
            with st.container(border=bool(path)):
                self._score(part, path)
        else:
            self._row(path, path, _EXCEPTION if editing.is_exception(self._shape, path) else "")

    def _score(self, score: n.Score, path: Path) -> None:
        for at, _ in editing.items(score, path):
            band = isinstance(editing.part_at(self._shape, at[:-1]), n.Highest)
            self._row(at, (*at, 0), " (only its highest band counts)" if band else "")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            self._fields(slot for slot in self._slots if slot.path == path)

    def _row(self, path: Path, worded: Path, remark: str = "") -> None:
        shown = editing.part_at(self._shape, worded)
        with suppress(Refusal):  # the page says what is wrong, and this row's words stay as they were
            shown = filled(shown, self._values, worded)
        with st.container(key=f"condition_{path}", horizontal=True, vertical_alignment="bottom", gap="xsmall"):
            ui.html('<div class="phrase">{}<span class="quiet">{}</span></div>', study().composing.words(shown), remark)
            with st.container(
                horizontal=True,
                horizontal_alignment="right",
                vertical_alignment="bottom",
                gap="xsmall",
                width="content",
            ):
                self._fields((slot for slot in self._slots if slot.path[: len(path)] == path), in_row=True)
                button("Drop", self._drop, path, about=(self._draft, self._shape, path))

    def _drop(self, path: Path) -> None:
        self._draft.reshape(lambda rule: editing.without(rule, path))

    def _fields(self, slots: Iterable[Slot], in_row: bool = False) -> None:
        form = self._draft.form
        for slot in slots:
            name, label = field_of(slot), slot.label
            if slot.what == "need":
                self._need(slot, in_row)
            elif slot.what == "level":
                levels = slot.about.levels if slot.about else ()
                form.choice(name, label, dict.fromkeys([*levels, slot.value]), slot.value, width=170)
            elif slot.what == "terms" and self._in_exception(slot.path):
                form.text(name, "Except in", typed.items_text(slot.value), width=260, help=_EXCEPTION_HELP)
            elif slot.what == "terms":
                form.text(name, label, typed.items_text(slot.value), width=260, help=WORDS_HELP)
            elif slot.what == "choices":
                form.choices(name, label, study().composing.answers(slot.about), slot.value, width=260)
            elif slot.what == "milder":
                self._milder(slot)
            else:
                form.number(name, label, slot.value, slot.least, slot.most, slot.whole, step=slot.step)

    def _need(self, slot: Slot, in_row: bool) -> None:
        size = int(slot.most or 0)
        exceptions = sum(editing.is_exception(self._shape, (*slot.path, place)) for place in range(size))
        if size - exceptions == 1:  # one test and its exceptions leave nothing to choose
            return
        needs, label = _needs(size), "visible" if in_row else "collapsed"
        self._draft.form.choice(
            field_of(slot), slot.label, needs, slot.value, needs.__getitem__, width=190, label_visibility=label
        )

    def _in_exception(self, path: Path) -> bool:
        return any(editing.is_exception(self._shape, path[:depth]) for depth in range(1, len(path)))

    def _milder(self, slot: Slot) -> None:
        form, name, now = self._draft.form, field_of(slot), slot.value.action if slot.value else ""
        actions = dict.fromkeys(["", *study().settings().actions, now])
        if form.choice(name, slot.label, actions, now, lambda action: action_words(action or "none"), width=170):
            form.number(f"{name} from", "From a total of", self._draft.milder_from(slot), whole=True, step=1)


_EXCEPTION = " (an exception: any other mention still counts)"
_EXCEPTION_HELP = "A mention in one of these does not count, such as: no fever. A new symptom belongs under Words."
WORDS_HELP = (
    "Any of these words or phrases, with commas or semicolons between them. A star stands for any ending: vomit\\*"
)


def _needs(size: int) -> dict[int, str]:
    return {need: f"At least {need} of these" for need in range(1, size)} | {1: "Any of these", size: "All of these"}
