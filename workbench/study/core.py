"""What every part of `Study` works with: the file, its loaded data, and the person who is acting."""

import getpass
import threading
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal, TypedDict

from diaries.errors import Refusal
from sessions import database
from sessions.entries.decisions import Look
from sessions.log import Author
from sessions.schema import STUDY
from sessions.state import State
from sessions.store import Store
from workbench.study.view import Data, View

FilePath = str | PathLike[str]
Role = Literal["view", "review", "release"]
EVERY_ROLE: tuple[Role, ...] = ("view", "review", "release")


class By(TypedDict, total=False):
    """Who decides, and why."""

    reviewer: str | None
    reason: str


class Loaded:
    """A study file, with what has been read and scored of it. All who use the study in one process share it."""

    def __init__(self, path: FilePath) -> None:
        self.path = Path(path).absolute()
        self._data: tuple[object, Data] | None = None
        self._view: View | None = None
        self._lock = threading.RLock()

    @cached_property
    def store(self) -> Store:
        return Store(self.path)

    def created(self) -> Store:
        """The store, whose file is made if there is none."""
        database.prepare(self.path, STUDY, create=True)
        return self.store

    def view(self, state: State) -> View:
        if not state.data:
            raise Refusal(f"{self.path.name} has no data yet. Import a diary first.")
        with self._lock:
            if self._view is None or self._view.state is not state:
                settings, digest = state.settings, state.data[-1].digest
                key = digest, settings.horizon, settings.knowledge, state.corrections
                if self._data is None or self._data[0] != key:
                    self._data = key, Data(self.store.version(digest), *key[1:])
                self._view = View(state, self._data[1])
            return self._view

    def forget(self) -> None:
        with self._lock:
            self._data = self._view = None


@dataclass(frozen=True)
class Core:
    loaded: Loaded
    reviewer: str | None = None
    roles: Collection[Role] = EVERY_ROLE

    @property
    def path(self) -> Path:
        return self.loaded.path

    @property
    def store(self) -> Store:
        return self.loaded.store

    def view(self, state: State | None = None) -> View:
        """The study now, or in the given state."""
        return self.loaded.view(state or self.store.state())

    def require(self, role: Role) -> None:
        if role not in self.roles:
            raise Refusal(f"Your account may not do this: it needs the role {role}.")

    def author(self, by: By, role: Role = "review") -> Author:
        """Who signs an entry. Nothing is written without one, so this is where roles are checked."""
        if unknown := set(by) - {"reviewer", "reason"}:
            raise TypeError(f"unexpected argument {unknown.pop()!r}")
        self.require(role)
        name = self.reviewer if by.get("reviewer") is None else by["reviewer"]
        return Author(_login_name() if name is None else name, by.get("reason") or "")

    def consult(self, view: View, what: str, asked: object, by: By) -> int:
        """Log a look at the test patients, unless it was taken before. Gives the number of looks so far."""
        consulted = view.consultation(asked)
        if consulted in (taken := self.store.state().consulted):
            return len(taken)
        with self.store.writing() as writer:
            writer.append(self.author(by), Look(consulted=consulted, what=what))
        return len(writer.state.consulted)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except KeyError, OSError:
        raise Refusal("This account has no login name. Say who you are with --reviewer.") from None
