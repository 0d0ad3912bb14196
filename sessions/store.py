"""One study file: read its state, write to it, copy it and check it."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from os import PathLike
from pathlib import Path

from sqlite_utils import Database

from diaries.errors import Refusal
from rules.alerting.release import Release, read_release
from sessions import database, log
from sessions.entries.base import Body
from sessions.entries.data import Erasure, ReasonErasure
from sessions.log import Author, Entry
from sessions.schema import STUDY
from sessions.state import State
from sessions.versions import Parts, Version, digest_of


@dataclass
class Writer:
    """Nobody else writes while this exists, so `state` is the newest."""

    db: Database
    state: State

    def append[AnyBody: Body](self, author: Author, body: AnyBody) -> Entry[AnyBody]:
        entry = log.append(self.db, self.state.head, author, body)
        self.state = self.state.after([entry])
        return entry

    def add_data(self, parts: Parts) -> str:
        digest = digest_of(parts)
        for name, content in parts.items():
            self.db.execute("INSERT OR IGNORE INTO data VALUES (?, ?, ?)", [digest, name, content])
        return digest

    def add_release(self, release: Release) -> None:
        self.db.execute("INSERT INTO releases VALUES (?, ?)", [release.release, release.as_json()])


class Store:
    def __init__(self, path: str | PathLike[str], create: bool = False) -> None:
        self.path = Path(path).absolute()
        database.prepare(self.path, STUDY, create)
        self._state, self._lock = State(), threading.Lock()
        self.version = lru_cache(2)(self._version)

    def state(self) -> State:
        with database.connected(self.path) as db:
            return self._caught_up(db)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        with database.writing(self.path) as db:
            state = self._caught_up(db)
            log.check_end(db, len(state.log))
            yield Writer(db, state)

    @contextmanager
    def rehearsing(self) -> Iterator[Writer]:
        """Shows what writing would lead to. Its entries reach only the writer's own `state`, and nobody waits."""
        with closing(Database(memory=True, execute_plugins=False)) as db:
            STUDY.migrations.apply(db)
            yield Writer(db, self.state())

    def release(self, number: int) -> Release:
        if number not in range(1, len(self.state().releases) + 1):
            raise Refusal(f"There is no release {number}.")
        with database.connected(self.path) as db:
            row = db.execute("SELECT document FROM releases WHERE number = ?", [number]).fetchone()
        if row is None:
            raise Refusal(f"Release {number} was removed from the study. Go back to a backup.")
        return read_release(row[0], f"Release {number}")

    def verify(self, exported: Release | None = None) -> State:
        """Refuses at the first fault. Only an exported release can show that the log was rewritten whole."""
        with database.connected(self.path) as db:
            db.execute("BEGIN")
            if (damage := db.execute("PRAGMA quick_check").fetchone()[0]) != "ok":
                raise Refusal(f"{self.path.name} is damaged: {damage}")
            state = State().after(log.entries(db, None))
            log.check_end(db, len(state.log))
            erased = {*entry.body.entries for entry in state.erasures}
            for entry in state.log:
                if entry.erased and entry.position not in erased:
                    raise Refusal(f"The reason or case of entry {entry.position} was removed.")
            for data in state.data:
                parts = dict(db.execute("SELECT part, content FROM data WHERE digest = ?", [data.digest]).fetchall())
                if digest_of(parts) != data.digest:
                    raise Refusal(f"Data version {data.version} was altered.")
        hashes = [entry.body.hash for entry in state.releases]
        for number, logged in enumerate(hashes, 1):
            if self.release(number).content_hash != logged:
                raise Refusal(f"Release {number} was altered.")
        if exported and exported.content_hash not in hashes:
            raise Refusal(
                f"The log does not lead to release {exported.release}: it was cut off or rewritten, "
                "or is another study's."
            )
        if exported and state.log[exported.log_position - 1].hash != exported.log_head:
            raise Refusal(f"The log was rewritten before release {exported.release}.")
        return state

    def _caught_up(self, db: Database) -> State:
        with self._lock:
            state = self._state
            row = db.execute("SELECT hash FROM log WHERE position = ?", [len(state.log)]).fetchone()
            new = log.entries(db, state.head) if state.head and row == (state.head.hash,) else None
            # A backup may have been put in the file's place, and an erasure changes what old entries say.
            if new is None or any(isinstance(entry.body, Erasure | ReasonErasure) for entry in new):
                state, new = State(), log.entries(db, None)
            self._state = state.after(new)
            return self._state

    def _version(self, digest: str) -> Version:
        def part(name: str) -> bytes:
            with database.connected(self.path) as db:
                row = db.execute("SELECT content FROM data WHERE digest = ? AND part = ?", [digest, name]).fetchone()
            if row is None:
                raise Refusal("The study's data changed while this was running. Try again.")
            return bytes(row[0])

        return Version.from_parts(part)
