"""What a browser session works with: the study, the reviewer, and the outcome of their last act."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from sessions.feedback import bars
from sessions.review import Stale
from workbench.app.access import STUDY_VARIABLE, Role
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
    return str(st.session_state.get("identity") or st.session_state.get("name", "")).strip()


def may(role: Role) -> bool:
    return role in st.session_state["roles"]


def act(
    do: Callable[..., Any],
    *arguments: Any,
    done: str = "",
    role: Role = "review",
    on_stale: Callable[[], None] | None = None,
    **options: Any,
) -> Any:
    """Call a method of the study in the reviewer's name. Gives None, and leaves a notice, if it is refused."""
    who = reviewer()
    try:
        if not may(role):
            raise Refusal(f"Your account may not {role}.")
        if not who:
            raise Refusal("Type your name at the top left first. Every decision is recorded with it.")
        result = do(*arguments, reviewer=who, **options)
    except Refusal as refusal:
        tell("problem", str(refusal))
        if on_stale and isinstance(refusal, Stale):
            on_stale()
        return None
    if done:
        tell("done", done)
    return True if result is None else result


def tell(kind: str, text: str, decision: int | None = None) -> None:
    """Shown at the top of the page that is drawn next."""
    st.session_state["notice"] = kind, text, decision
    if decision:
        st.session_state["undoable"] = decision


def undo() -> None:
    """Takes back this session's last decision on a rule, and shows that rule."""
    position = st.session_state.pop("undoable", None)
    if position and (undone := act(study().undo, position, done="The decision is undone.")):
        st.session_state["current"] = undone["id"]
        unpin()


def pinned(key: str, value: Any) -> Any:
    """The value as it was when first shown. A rerun must not make a reviewer answer for what they never saw."""
    return st.session_state.setdefault("pins", {}).setdefault(key, value)


def unpin() -> None:
    st.session_state["pins"] = {}


def go(page: str) -> None:
    st.session_state["go"] = f"views/{page}.py"


def open_editor(rule: dict[str, Any] | None, text: str | None = None) -> None:
    """On a saved rule, or a new one; `text` is a change to start from."""
    for key in [key for key in st.session_state if str(key).startswith("editor_")]:
        del st.session_state[key]
    st.session_state["original"] = rule
    st.session_state["draft"] = text or (rule["rule"] if rule else "")
    go("editor")
