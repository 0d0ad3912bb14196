"""The append-only log. Each entry's hash covers the one before.

What may have to be erased, a typed reason or a patient's case, stands in the table `personal`. The entry holds only
its salted hash, the *seal*, so deleting it breaks no link. Where an erasure must rewrite instead, its own entry
*vouches* for the result: for a case that loses its reason, and for schema 1, which had reasons inside the chain.
"""

import hashlib
import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError
from sqlite_utils import Database

from diaries.errors import Refusal
from sessions.entries.base import AboutPatient, Body
from sessions.entries.kinds import KINDS

LONGEST_NAME, LONGEST_REASON = 200, 5000
ERASED_TEXT = "[erased]"


@dataclass(frozen=True)
class Entry[AnyBody: Body]:
    position: int
    at: str
    who: str
    reason: str
    body: AnyBody
    hash: str
    erased: bool = False  # its row of `personal` is gone

    @property
    def kind(self) -> str:
        return self.body.kind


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


def append[AnyBody: Body](db: Database, after: Entry | None, author: Author, body: AnyBody) -> Entry[AnyBody]:
    if KINDS.get(body.kind) is not type(body):
        raise TypeError(f"{type(body).__name__} is not listed in sessions.entries.kinds")
    values = body.model_dump(mode="json", exclude={"kind", "case"})
    case = body.case.model_dump(mode="json", by_alias=True) if isinstance(body, AboutPatient) and body.case else {}
    personal = _salted(case | {"reason": author.reason}) if case or author.reason else None
    if personal:
        values["sealed"] = digest(personal)
    at = datetime.now(UTC).isoformat(timespec="seconds")
    position, text = after.position + 1 if after else 1, json.dumps(values, ensure_ascii=False, allow_nan=False)
    fields = (position, at, author.who, body.kind, "", text)
    chained = digest(after.hash if after else "", *fields)
    db.execute("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?)", [*fields, chained])
    if personal:
        db.execute("INSERT INTO personal VALUES (?, ?)", [position, personal])
    return Entry(position, at, author.who, author.reason, body, chained)


def erase_reason(db: Database, position: int) -> str:
    """Gives the digest that the erasure's entry must vouch for."""
    if row := db.execute("SELECT body FROM personal WHERE position = ?", [position]).fetchone():
        personal = _salted(json.loads(row[0]) | {"reason": ERASED_TEXT})
        db.execute("UPDATE personal SET body = ? WHERE position = ?", [personal, position])
        return digest(personal)
    db.execute("UPDATE log SET reason = '' WHERE position = ?", [position])
    previous = db.execute("SELECT hash FROM log WHERE position = ?", [position - 1]).fetchone()
    emptied = db.execute("SELECT * FROM log WHERE position = ?", [position]).fetchone()
    return digest(previous[0] if previous else "", *emptied)


def entries(db: Database, after: Entry | None) -> list[Entry]:
    """Those that follow `after`. A broken chain is refused, so no state is ever derived from one."""
    position, previous = (after.position, after.hash) if after else (0, "")
    query = "SELECT log.*, personal.body FROM log LEFT JOIN personal USING (position) WHERE position > ? ORDER BY 1"
    found = []
    for *fields, chained, personal in db.execute(query, [position]).fetchall():
        position += 1
        if fields[0] != position:
            raise _broken(f"entry {position} was removed")
        if not all(isinstance(field, str) for field in (*fields[1:], chained)):
            raise _broken(f"entry {position} was altered or moved")
        _, at, who, kind, reason, text = fields
        if digest(previous, *fields) != chained:
            if not _vouched(db, position, digest(previous, *fields, chained)):
                raise _broken(f"entry {position} was altered or moved")
            reason = ERASED_TEXT
        values = json.loads(text)
        seal = values.pop("sealed", None)
        if personal is not None and (held := digest(str(personal))) != seal and not _vouched(db, position, held):
            raise _broken(f"the reason or case of entry {position} was altered")
        private = json.loads(personal or "{}")
        body = _body(position, kind, values, private)
        found.append(Entry(position, at, who, private.get("reason", reason), body, chained, bool(seal and not private)))
        previous = chained
    return found


def _salted(private: dict[str, Any]) -> str:
    """Without the salt, a patient and date could be guessed from the seal."""
    return json.dumps(private | {"salt": secrets.token_hex(16)})


def _vouched(db: Database, position: int, rewritten: str) -> bool:
    """The erasure that says so comes later in the chain, and is checked in its turn."""
    query = """SELECT 1 FROM log WHERE position > ? AND kind IN ('erase', 'erase-reason')
        AND json_valid(body) AND json_extract(body, ?) = ?"""
    return db.execute(query, [position, f'$.vouched."{position}"', rewritten]).fetchone() is not None


def _body(position: int, kind: str, values: dict[str, Any], private: dict[str, Any]) -> Body:
    newer = "It was written by a newer version of rule-workbench: upgrade to open this study."
    if kind not in KINDS:
        raise Refusal(f"Entry {position} of the log is of an unknown kind, {kind}. {newer}")
    if issubclass(KINDS[kind], AboutPatient):
        values["case"] = {key: value for key, value in private.items() if key not in ("reason", "salt")} or None
    try:
        return KINDS[kind].model_validate(values | {"kind": kind})
    except ValidationError:
        raise Refusal(f"Entry {position} of the log ({kind}) has an unknown form. {newer}") from None


def check_end(db: Database, last: int) -> None:
    highest = db.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = 'log'").fetchone()[0] or 0
    if highest > last:
        raise _broken(f"the entries after {last} were removed")


def _broken(what: str) -> Refusal:
    return Refusal(f"The study's log is broken: {what}. Go back to a backup.")
