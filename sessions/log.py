"""The append-only log. Each entry's hash covers the one before."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlite_utils import Database

from diaries.errors import Refusal

LONGEST_NAME, LONGEST_REASON = 200, 5000


@dataclass(frozen=True)
class Entry:
    position: int
    at: str
    who: str
    kind: str
    reason: str
    body: dict[str, Any]
    hash: str
    personal: dict[str, Any] | None = None  # about one patient; outside the chain, so that it can be erased


@dataclass(frozen=True)
class Author:
    who: str
    reason: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "who", " ".join(self.who.split()))
        if not 0 < len(self.who) <= LONGEST_NAME or not self.who.isprintable():
            raise Refusal(f"Give the reviewer's name, in up to {LONGEST_NAME} characters.")
        if len(self.reason) > LONGEST_REASON or any("\ud800" <= c <= "\udfff" for c in self.reason):
            raise Refusal(f"A reason must be text of up to {LONGEST_REASON:,} characters.")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def append(
    db: Database, after: Entry | None, author: Author, kind: str, body: dict[str, Any], personal: dict[str, Any] | None
) -> Entry:
    reason = author.reason
    if personal is not None:
        # Without the salt, a patient and date could be guessed from their hash.
        personal, reason = personal | {"reason": reason, "salt": secrets.token_hex(16)}, ""
        body = body | {"sealed": digest(json.dumps(personal))}
    at = datetime.now(UTC).isoformat(timespec="seconds")
    position, text = after.position + 1 if after else 1, json.dumps(body, ensure_ascii=False, allow_nan=False)
    fields = (position, at, author.who, kind, reason, text)
    chained = digest(after.hash if after else "", *fields)
    db.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?)", [*fields, chained])
    if personal is not None:
        db.execute("INSERT INTO personal VALUES (?, ?)", [position, json.dumps(personal)])
    return Entry(position, at, author.who, kind, reason, json.loads(text), chained, personal)


def entries(db: Database, after: Entry | None) -> Iterator[Entry]:
    """Those that follow `after`. A broken chain is refused, so no state is ever derived from one."""
    position, previous = (after.position, after.hash) if after else (0, "")
    query = "SELECT log.*, personal.body FROM log LEFT JOIN personal USING (position) WHERE position > ? ORDER BY 1"
    for *fields, chained, personal in db.execute(query, [position]).fetchall():
        position += 1
        if fields[0] != position:
            raise _broken(f"entry {position} was removed")
        if not all(isinstance(field, str) for field in fields[1:]) or digest(previous, *fields) != chained:
            raise _broken(f"entry {position} was altered or moved")
        body = json.loads(fields[5])
        if personal is not None and digest(str(personal)) != body.get("sealed"):
            raise _broken(f"the case of entry {position} was altered")
        yield Entry(
            position, fields[1], fields[2], fields[3], fields[4], body, chained, personal and json.loads(personal)
        )
        previous = chained


def check_end(db: Database, last: int) -> None:
    highest = db.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'log'").fetchone()[0] or 0
    if highest > last:
        raise _broken(f"the entries after {last} were removed")


def _broken(what: str) -> Refusal:
    return Refusal(f"The study's log is broken: {what}. Go back to a backup.")
