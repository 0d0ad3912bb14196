"""The one button of the app, and the question that it can ask before a large change.

A button is known by its label, by what it is about, and by how often it has been pressed. So a click can only ever
reach the thing that was on screen, and only once. `guard.js` does the browser's part: it holds a click until what was
typed has been sent, and shields the spot until the reviewer has seen what came up there.
"""

from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from typing import Any

import streamlit as st

from diaries.errors import Refusal
from workbench.app import ui
from workbench.app.access import Role
from workbench.app.desk import Action, Question, desk
from workbench.app.session import may, signature, tell


def button[*Arguments](
    label: str,
    do: Callable[[*Arguments], object],
    *arguments: *Arguments,
    about: object = None,
    role: Role | None = None,
    repeats: bool = False,
    **looks: Any,
) -> None:
    """Calls `do(*arguments)` before the page is drawn again. A `Refusal` from it becomes a notice.

    `about` names what the button acts on; by default the arguments do, by their `repr`. Without `role`, anyone may
    press it. One that `repeats` takes quick clicks, as a stepper does. `looks` go to `st.button`.
    """
    here = desk()
    name = sha256(repr((label, arguments if about is None else about)).encode()).hexdigest()[:16]
    turn = here.pressed[name]

    def carry_out() -> None:
        if role:
            signature(role)
        do(*arguments)

    def note() -> None:
        if here.pressed[name] != turn:
            return
        if not repeats:
            here.pressed[name] += 1
        here.clicks.append(carry_out)

    if role and not may(role):
        looks |= {"disabled": True, "help": f"Your account may not {role}."}
    st.button(label, key=f"{'again' if repeats else 'once'}_{name}_{turn}", on_click=note, **looks)


def ask[*Arguments](
    title: str, changes: Sequence[str] | Action, yes: str, do: Callable[[*Arguments], object], *arguments: *Arguments
) -> None:
    """From a button's action: show what will change, and call `do(*arguments)` only if the reviewer agrees.

    `changes` are sentences, or a function that draws. `title` and `yes` are read as Markdown: no user's text there.
    """
    desk().question = Question(title, changes, yes, partial(do, *arguments))


def carry_out_clicks() -> None:
    here = desk()
    while here.clicks:
        here.notice = here.question = None
        try:
            here.clicks.popleft()()
        except Refusal as refusal:
            tell("problem", str(refusal))


def show_question() -> None:
    here = desk()
    if not (question := here.question):
        return

    def dismiss() -> None:
        here.question = None

    @st.dialog(question.title, width="medium", on_dismiss=dismiss)
    def show() -> None:
        if here.clicks:  # a click in a dialog reruns the dialog alone
            st.rerun()
        if callable(question.changes):
            question.changes()
        else:
            ui.bullets(question.changes)
        with st.container(horizontal=True):
            button(question.yes, question.action, about=id(question), type="primary")
            button("Cancel", dismiss, about=id(question))

    show()


def show_notice() -> None:
    if notice := desk().notice:
        with st.container(key="notice", horizontal=True, vertical_alignment="center", wrap=False):
            ui.notice(notice.kind, notice.words)
            if notice.undo:
                button("Undo", notice.undo, about=id(notice), icon=":material/undo:")
            button("Close", lambda: None, type="tertiary")
