"""What a page works with: the study, the reviewer, and the outcome of their last act."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from sessions.feedback import bars
from workbench.app.access import STUDY_VARIABLE, Role
from workbench.app.desk import Action, Notice, desk
from workbench.study.study import Study

_shared = cache(Study)  # one for all sessions, so that they share what has been loaded and scored


def study() -> Study:
    return _shared(os.environ[STUDY_VARIABLE])


def warm_up() -> None:
    """Does at the start what the first clicks would wait for."""
    from workbench.charts import review

    with suppress(Refusal):
        study().rules()
        review.warm_up()
        view = study().view()
        view.data.adviser(bars(view.state))
        view.data.references  # noqa: B018


def reviewer() -> str:
    return desk().who


def may(role: Role) -> bool:
    return role in desk().roles


def signature(role: Role = "review") -> str:
    """The name to record a decision under. Refuses one who has no name, or not the role."""
    if not may(role):
        raise Refusal(f"Your account may not {role}.")
    if not reviewer():
        raise Refusal("Type your name in the menu at the left first. Every decision is recorded with it.")
    return reviewer()


def act(do: Callable[..., Any], *arguments: Any, done: str = "", role: Role = "review", **options: Any) -> Any:
    """Call a method of the study in the reviewer's name. Gives None, and leaves a notice, if it is refused."""
    try:
        result = do(*arguments, reviewer=signature(role), **options)
    except Refusal as refusal:
        tell("problem", str(refusal))
        return None
    if done:
        tell("done", done)
    return True if result is None else result


def tell(kind: str, words: str, undo: Action | None = None) -> None:
    """Shown over the page until the next click or entry, with an Undo button if there is a way back."""
    desk().notice = Notice(kind, words, undo)
    if kind == "done":
        desk().undo = undo


def pinned(key: str, value: Any) -> Any:
    """The value as it was when first shown. A rerun must not make a reviewer answer for what they never saw."""
    return st.session_state.setdefault("pins", {}).setdefault(key, value)


def unpin() -> None:
    st.session_state["pins"] = {}


def go(page: str) -> None:
    """To the page with this file name, such as "review"."""
    desk().going_to = page


def open_editor(rule: dict[str, Any] | None, text: str | None = None) -> None:
    """On a saved rule, or a new one; `text` is a change to start from."""
    for key in [key for key in st.session_state if str(key).startswith("editor_")]:
        del st.session_state[key]
    st.session_state["original"] = rule
    st.session_state["draft"] = text or (rule["rule"] if rule else "")
    go("editor")
