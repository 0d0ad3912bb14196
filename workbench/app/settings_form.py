"""How the Settings, Knowledge and Causes pages save: check, ask if the effect is large, write, and offer Undo."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from workbench.app import ui
from workbench.app.access import Role
from workbench.app.buttons import ask, button
from workbench.app.form import Form
from workbench.app.session import study, tell
from workbench.setting_words import changed_in_words
from workbench.study.effects import Effects
from workbench.wording import counted

Entered = Callable[[Form], dict[str, Any]]  # the top-level settings that a form stands for
_MOST_SHOWN = 30


def show_save(form: Form, entered: Entered, role: Role = "review", label: str = "Save") -> None:
    """`form.start` is the settings that the form began from."""
    with st.container(key="save_bar", horizontal=True, vertical_alignment="center"):
        button(label, _save, form, entered, about=form, role=role, type="primary", icon=":material/check:")
        form.text("reason", "Reason", placeholder="Reason, for the log", label_visibility="collapsed", width=200)
        form.show_unsaved()


def show_effects(effects: Effects) -> None:
    if rows := [[each.setting, each.before or "none", each.after or "none"] for each in effects.settings]:
        ui.table(["Setting", "Now", "After"], rows[:_MOST_SHOWN])
    if len(rows) > _MOST_SHOWN:
        ui.text(f"And {counted(len(rows) - _MOST_SHOWN, 'more change')}.", "quiet")
    ui.bullets(effects.consequences)


def tell_done(words: str, effects: Effects) -> None:
    if effects.unapproved:
        listed = ", ".join(map(str, effects.unapproved))
        words += f" No longer approved: {'rule' if len(effects.unapproved) == 1 else 'rules'} {listed}."
    tell("done", words, undo=partial(take_back, effects.entries))


def take_back(entries: range) -> None:
    study().undoing.take_back(entries)
    tell("done", "It is undone.")


def row_names(form: Form, prefix: str, saved: Iterable[str]) -> list[str]:
    """A name for each row of fields: those that are saved, those that are being added, and an empty one."""
    added = [
        name.removeprefix(f"{prefix} +").partition(":")[0] for name in form.entered if name.startswith(f"{prefix} +")
    ]
    return [*saved, *(f"+{place}" for place in range(max(map(int, added), default=-1) + 2))]


def _save(form: Form, entered: Entered) -> None:
    if not (changes := changed_in_words(form.start, entered(form))):
        form.clear()
        tell("info", "Nothing has changed, so nothing was saved.")
        return
    effects = _unless_stale(form, study().configuring.rehearse, changes)
    if effects.large:
        ask("Save this change?", partial(show_effects, effects), "Save the change", _write, form, changes)
    else:
        _write(form, changes)


def _write(form: Form, changes: dict[str, Any]) -> None:
    effects = _unless_stale(form, study().configuring.save, changes)
    form.clear()
    tell_done(f"Saved: {counted(len(effects.settings), 'change')}.", effects)


def _unless_stale(form: Form, do: Callable[..., Effects], changes: dict[str, Any]) -> Effects:
    try:
        return do(changes, replace=True, seen=form.start, reason=form.get("reason", ""))
    except Refusal as refusal:
        now = study().settings()
        if all(getattr(now, key) == getattr(form.start, key) for key in changes):
            raise
        form.catch_up(now)
        raise Refusal(f"{refusal} What you entered is still here. Check it against that, then save again.") from None
