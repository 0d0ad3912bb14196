"""What one browser tab has on it: who sits there, their drafts, and the clicks that wait to be carried out.

Streamlit may abandon a run at any use of `st.session_state`, in a callback too, when the browser sends something
new. So callbacks only note a click here, and the frame carries it out at the start of the next run: first what was
typed is collected, then the click acts, and only then is the page drawn. A desk is plain Python, so nothing can
come between a decision and its notice.
"""

import threading
from ast import literal_eval
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import streamlit as st
from pydantic_core import to_jsonable_python

from workbench.app.entries import Number
from workbench.study.study import Study

Action = Callable[[], object]


@dataclass(frozen=True)
class Notice:
    kind: str  # done, info, caution or problem
    words: str
    undo: Action | None = None


@dataclass(frozen=True)
class Question:
    title: str
    changes: Sequence[str] | Action  # sentences, or a function that draws them
    yes: str
    action: Action


@dataclass
class Draft:
    """What has been entered in a form, over what the form began from."""

    start: Any = None
    entered: dict[str, Any] = field(default_factory=dict)
    numbers: dict[str, Number] = field(default_factory=dict)  # how the fields that hold numbers are read
    lasting: bool = False  # it is stored, to outlast the app

    def copy(self) -> Draft:
        return Draft(self.start, dict(self.entered), dict(self.numbers), self.lasting)

    def stored(self) -> dict[str, Any]:
        """Entries are written as Python's literals, which unlike JSON tell a tuple from a list."""
        return {
            "start": to_jsonable_python(self.start),
            "entered": {name: repr(entry) for name, entry in self.entered.items()},
            "numbers": {name: asdict(kind) for name, kind in self.numbers.items() if name in self.entered},
        }

    @classmethod
    def restored(cls, stored: dict[str, Any]) -> Draft:
        draft = cls(stored["start"], {}, {name: Number(**kind) for name, kind in stored["numbers"].items()}, True)
        for name, entry in stored["entered"].items():
            with suppress(ValueError, SyntaxError):  # no literal: that field starts afresh
                draft.entered[name] = literal_eval(entry)
        return draft


@dataclass
class Field:
    """A widget as the browser has it."""

    key: str
    looks: str  # its options; a widget with other options is another widget
    initial: Any  # what it holds while nothing is entered
    mounted: Any  # what it held when it was first drawn
    holds: Any


@dataclass
class Desk:
    study: Study | None = None  # in the reviewer's name, and with their roles
    who: str = ""
    page: str = ""
    going_to: str | None = None
    notice: Notice | None = None
    question: Question | None = None
    clicks: deque[Action] = field(default_factory=deque)
    awaited: list[Any] = field(default_factory=list)  # the jobs whose end this tab will be told of
    pressed: Counter[str] = field(default_factory=Counter)
    drafts: dict[str, Draft] = field(default_factory=dict)
    fields: dict[tuple[str, str], Field] = field(default_factory=dict)


_running = threading.local()  # a script's thread serves one tab only


def desk() -> Desk:
    if not hasattr(_running, "desk"):
        _running.desk = st.session_state.setdefault("desk", Desk())
    found: Desk = _running.desk
    return found


def sit_at(here: Desk) -> None:
    """For a thread that works on behalf of a tab."""
    _running.desk = here
