"""What every part of `Study` stands on."""

import getpass
import threading
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TypedDict

from diaries.errors import Refusal
from sessions.log import Author
from sessions.state import State
from sessions.store import Store
from workbench.study.view import Data, View

FilePath = str | PathLike[str]


class By(TypedDict, total=False):
    """Who decides, and why."""

    reviewer: str | None
    reason: str


class StudyBase:
    def __init__(self, path: FilePath, reviewer: str | None = None) -> None:
        """`reviewer` signs whatever names nobody else; by default, the login name does."""
        self.path, self.reviewer = Path(path).absolute(), reviewer
        self._data: tuple[object, Data] | None = None
        self._view: View | None = None
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        return f"Study({str(self.path)!r})"

    @cached_property
    def store(self) -> Store:
        return Store(self.path)

    def view(self, state: State | None = None) -> View:
        """The study now, or in the given state."""
        state = state or self.store.state()
        if not state.data:
            raise Refusal(f"{self.path.name} has no data yet. Import a diary first.")
        with self._lock:
            if self._view is None or self._view.state is not state:
                settings, digest = state.settings, state.data[-1]["digest"]
                key = digest, settings.horizon, settings.knowledge, state.corrections
                if self._data is None or self._data[0] != key:
                    self._data = key, Data(self.store.version(digest), *key[1:])
                self._view = View(state, self._data[1])
            return self._view

    def _author(self, by: By) -> Author:
        if unknown := set(by) - {"reviewer", "reason"}:
            raise TypeError(f"unexpected argument {unknown.pop()!r}")
        named = by.get("reviewer")
        return Author(self.reviewer or _login_name() if named is None else named, by.get("reason") or "")

    def _consult(self, view: View, what: str, asked: object, by: By) -> int:
        """Log a look at the test patients, unless it was taken before. Gives the number of looks so far."""
        consulted = view.consultation(asked)
        if consulted in view.state.consulted:
            return len(view.state.consulted)
        with self.store.writing() as writer:
            writer.append(self._author(by), "test-check", {"consulted": consulted, "what": what})
        return len(writer.state.consulted)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        raise Refusal("This account has no login name. Say who you are with --reviewer.") from None
