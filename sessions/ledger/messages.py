"""A message is one row that a receiver gets: an alert, or a correction of one."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Literal, NamedTuple

import pandas as pd
from sqlite_utils import Database

from rules.alerting.identity import alert_id
from rules.alerting.release import Release
from rules.alerting.ruleset import RuleSet

Status = Literal["new", "more_urgent", "added", "corrected"]


class Message(NamedTuple):
    patient_id: str
    date: str
    action: str
    rules: str  # joined by ";", the deciding rule first
    recipient: str
    message: str
    values: str
    cause: str
    alert_id: str  # a correction has the id of the alert that it corrects
    release_hash: str
    status: Status
    tier: int
    standing: str  # those of `rules` that still hold
    severities: str = "{}"  # as JSON, by rule: how bad the day was, so that a later one can be clearly worse
    sequence: int | None = None  # None until it is stored
    sent_at: str | None = None

    @property
    def patient_day(self) -> tuple[str, str]:
        return self.patient_id, self.date


_COLUMNS = ", ".join(f'"{name}"' for name in Message._fields)


def as_messages(alerts: pd.DataFrame, release: Release) -> list[Message]:
    """Each row of an alert table, as if it were the first of its day."""
    messages = []
    for patient_id, date, action, rules, recipient, text, values, *cause in alerts.to_numpy().tolist():
        said = (patient_id, date, action, rules, recipient, text, values, "".join(cause))
        own_id, tier = alert_id(patient_id, date, action, rules), release.actions[action].tier
        messages.append(Message(*said, own_id, release.content_hash, "new", tier, standing=rules))
    return messages


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def select(db: Database, where: str, parameters: list[object], limit: int = -1) -> list[Message]:
    query = f"SELECT {_COLUMNS} FROM messages WHERE {where} ORDER BY sequence LIMIT ?"
    return list(map(Message._make, db.execute(query, [*parameters, limit])))


def insert(db: Database, lane: str, messages: Iterable[Message]) -> None:
    raised_at = now()
    db.conn.executemany(
        f"INSERT INTO messages (lane, raised_at, {_COLUMNS}) VALUES (?, ?{', ?' * len(Message._fields)})",
        ((lane, raised_at, *message) for message in messages),
    )


def newest(messages: Iterable[Message]) -> list[Message]:
    """Each alert as its last message left it."""
    return list({message.alert_id: message for message in messages}.values())


class KnownRule(NamedTuple):
    """What the ledger keeps of a rule, to know it again in a later release."""

    id: str
    text: str
    measures: list[str]


@lru_cache(maxsize=4)
def known_rules(ruleset: RuleSet) -> list[KnownRule]:
    rules = zip(ruleset.release.rules, ruleset.spelt_out, strict=True)
    return [KnownRule(str(rule.id), rule.rule, sorted(spelt_out.columns)) for rule, spelt_out in rules]


def note_release(db: Database, ruleset: RuleSet) -> None:
    release = ruleset.release
    row = [release.content_hash, release.release, json.dumps(known_rules(ruleset))]
    db.execute("INSERT OR IGNORE INTO releases VALUES (?, ?, ?)", row)


def stored_rules(db: Database, release_hash: str) -> list[KnownRule]:
    (rules,) = db.execute("SELECT rules FROM releases WHERE hash = ?", [release_hash]).fetchone()
    return list(map(KnownRule._make, json.loads(rules)))


def successors(old: list[KnownRule], new: list[KnownRule]) -> dict[str, KnownRule]:
    """By an old rule's id, the rule that it has become: one of the same text, or of the same id and measures.

    An id alone is not enough, since another study's rule 4 must not mute this one's.
    """
    by_id, by_text = {rule.id: rule for rule in new}, {rule.text: rule for rule in new}
    found = {}
    for rule in old:
        namesake = by_id.get(rule.id)
        if namesake and namesake.text == rule.text:
            found[rule.id] = namesake
        elif rule.text in by_text:
            found[rule.id] = by_text[rule.text]
        elif namesake and namesake.measures == rule.measures:
            found[rule.id] = namesake
    return found
