"""What nurses made of the alerts. Every word is kept, and an alert's newest verdict counts."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

from pydantic import Field, field_validator, model_validator
from sqlite_utils import Database

from diaries.model import Model
from sessions.ledger.messages import Message, now, select


class Feedback(Model):
    alert_id: str = Field(min_length=1, max_length=100)
    done: str = Field("", max_length=500, description="What was done, such as: called the patient.")
    needed: bool | None = Field(None, description="Whether the alert was needed. Null if nobody has said.")
    comment: str = Field("", max_length=5000)
    at: str = Field("", max_length=100, description="When it was said. It tells a changed mind from a repeat.")

    @field_validator("alert_id")
    @classmethod
    def _as_stored(cls, alert_id: str) -> str:
        return alert_id.strip().lower()

    @field_validator("done", "comment", "at", mode="before")
    @classmethod
    def _null_is_empty(cls, words: Any) -> Any:
        return "" if words is None else words

    @field_validator("needed", mode="before")
    @classmethod
    def _as_typed(cls, needed: Any) -> Any:
        if not isinstance(needed, str):
            return needed
        word = " ".join(needed.lower().split())
        return _VERDICTS.get(word, word)

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.done or self.comment) and self.needed is None:
            raise ValueError("give done, needed or a comment")
        return self


# Besides yes, no, true, false, 1 and 0.
_VERDICTS = {"": None, "needed": True, "not needed": False, "ja": True, "nein": False, "1.0": True, "0.0": False}


@dataclass(frozen=True)
class Heard:
    added: int
    repeated: int
    unknown: list[str]  # ids of no alert in this ledger


@dataclass(frozen=True)
class Verdict:
    """An alert, with all that was said of it."""

    alert: Message
    done: str
    needed: bool | None
    comment: str


def add(db: Database, feedback: Iterable[Feedback]) -> Heard:
    added, repeated, unknown = 0, 0, []
    for each in feedback:
        fields = [each.alert_id, each.done, each.needed, each.comment, each.at]
        same = "SELECT 1 FROM feedback WHERE alert_id = ? AND done = ? AND needed IS ? AND comment = ? AND at = ?"
        if not db.execute("SELECT 1 FROM messages WHERE alert_id = ?", [each.alert_id]).fetchone():
            unknown.append(each.alert_id)
        elif db.execute(same, fields).fetchone():
            repeated += 1
        else:
            db.execute("INSERT INTO feedback VALUES (NULL, ?, ?, ?, ?, ?, ?)", [*fields, now()])
            added += 1
    return Heard(added, repeated, unknown)


def verdicts(db: Database) -> list[Verdict]:
    """Of what was done, of the verdict and of the comment, each the last that was given."""
    said: dict[str, tuple[str, bool | None, str]] = {}
    for alert_id, done, needed, comment in db.execute(
        "SELECT alert_id, done, needed, comment FROM feedback ORDER BY number"
    ):
        was_done, was_needed, was_said = said.get(alert_id, ("", None, ""))
        said[alert_id] = done or was_done, was_needed if needed is None else bool(needed), comment or was_said
    messages = select(db, "alert_id IN (SELECT value FROM json_each(?))", [json.dumps(list(said))])
    first = {message.alert_id: message for message in reversed(messages)}
    return [Verdict(first[alert_id], *words) for alert_id, words in said.items()]
