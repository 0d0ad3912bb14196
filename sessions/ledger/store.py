"""One ledger file: record a run, send what it found, hear back, and look after the file."""

import hashlib
import json
import secrets
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd
from sqlite_utils import Database

from diaries.errors import Refusal
from diaries.ids import folded, match_ids
from rules.alerting.ruleset import RuleSet, Scored
from rules.monitoring.report import NurseVerdict, Shadow
from rules.monitoring.shadow import differences, summarised
from sessions import database
from sessions.ledger import feedback, messages
from sessions.ledger.feedback import Feedback, Heard, Verdict
from sessions.ledger.messages import Message
from sessions.ledger.news import News, Run
from sessions.ledger.schema import CARDS, LEDGER, LIVE
from sessions.ledger.seen import seen_dates

_UNSENT = f"sent_at IS NULL AND lane = '{LIVE}'"


@dataclass(frozen=True, eq=False)
class Recorded:
    scored: Scored  # what the release says of the diaries, told before or not
    patient_ids: list[str]  # as the reader spells them
    any_unsent: bool  # in the whole ledger
    findings: list[str]
    unkept: list[Message]  # of erased patients: to be sent, and never stored


@dataclass(frozen=True, eq=False)
class ShadowRun:
    """The alerts of both releases, on the patient-days that the one in shadow has judged."""

    release: int
    content_hash: str
    live: pd.DataFrame
    shadow: pd.DataFrame

    @property
    def summary(self) -> Shadow:
        return summarised(differences(self.live, self.shadow), self.release, self.content_hash)


def is_ledger(path: Path) -> bool:
    return database.is_of_kind(path, LEDGER)


class Ledger:
    """Several threads and processes may use one at once.

    ledger = Ledger("ledger.db", create=True)
    recorded = ledger.record(Run(ruleset, ruleset.read(Sources("diary.csv"))))
    with ledger.sending(recorded) as unsent:
        deliver(unsent)
    """

    def __init__(self, path: str | PathLike[str], create: bool = False) -> None:
        self.path = Path(path).absolute()
        database.prepare(self.path, LEDGER, create)
        self._turn = threading.Lock()  # threads that waited for SQLite's lock would sleep, and take turns unfairly

    def record(self, run: Run, shadow: bool = False) -> Recorded:
        """Store what the receiver has not been told. In `shadow`, nothing of it is ever sent or mutes a live alert."""
        release = run.ruleset.release
        if not run.given.days.dated:
            raise Refusal("This release scores a table without dates, so a ledger cannot tell its alerts apart.")
        lane = release.content_hash if shadow else LIVE
        with self._writing() as db:
            messages.note_release(db, run.ruleset)
            news = News(db, lane, run)
            patient_ids = list({*run.given.days.patient_ids.tolist(), *(each.patient_id for each in news.messages)})
            erased = _erased_among(db, patient_ids)
            messages.insert(db, lane, (message for message in news.messages if message.patient_id not in erased))
            news.seen.store(db, lane, release.content_hash, erased)
            any_unsent = bool(messages.select(db, _UNSENT, [], limit=1))
        findings = []
        if news.held_back:
            findings.append(
                f"Not sent: {news.held_back} alerts of this release on old days that an earlier release had judged."
            )
        if erased:
            findings.append(
                f"Patients who were erased from the ledger are still in the input: {len(erased)}. "
                "Their alerts are not kept, so every run sends them again."
            )
        unkept = [message for message in news.messages if message.patient_id in erased]
        return Recorded(news.scored, patient_ids, any_unsent, findings, unkept)

    @contextmanager
    def sending(self, recorded: Recorded, of_everyone: bool = True) -> Iterator[list[Message]]:
        """Gives all that is unsent, of this run or of one that failed. It counts as sent if the block ends well.

        No other run gets the same messages meanwhile. Unless `of_everyone`, only this run's patients have theirs.
        """
        if not recorded.any_unsent:
            yield recorded.unkept
            return
        with self._writing() as db:
            unsent = messages.select(db, _UNSENT, [])
            stored = [message for message in unsent if of_everyone or message.patient_id in recorded.patient_ids]
            yield stored + recorded.unkept
            sent_at = messages.now()
            db.conn.executemany(
                "UPDATE messages SET sent_at = ? WHERE sequence = ?",
                [(sent_at, message.sequence) for message in stored],
            )

    def messages(self, after: int = 0, limit: int = -1) -> list[Message]:
        """In the order of their sequence numbers, for a receiver that has missed some."""
        with database.connected(self.path) as db:
            return messages.select(db, "+lane = ? AND sequence > ?", [LIVE, min(after, 2**63 - 1)], limit)

    def note_shown(self, ruleset: RuleSet, alerts: pd.DataFrame) -> None:
        """Make the ids of cards known, for feedback. A card is not sent: opening a chart mutes no alert."""
        if alerts.empty:
            return
        with self._writing() as db:
            messages.note_release(db, ruleset)
            erased = _erased_among(db, alerts["patient_id"].tolist())
            cards = [card for card in messages.as_messages(alerts, ruleset.release) if card.patient_id not in erased]
            unknown = [card for card in cards if not messages.select(db, "alert_id = ?", [card.alert_id])]
            messages.insert(db, CARDS, unknown)

    def add_feedback(self, said: Iterable[Feedback]) -> Heard:
        """What was said before, word for word, changes nothing."""
        with self._writing() as db:
            return feedback.add(db, said)

    def verdicts(self) -> list[Verdict]:
        with database.connected(self.path) as db:
            db.execute("BEGIN")
            return feedback.verdicts(db)

    def verdicts_on(self, ruleset: RuleSet) -> list[NurseVerdict]:
        """For the monitor. An alert of an earlier release counts for the rules that its own have become."""
        rules = messages.known_rules(ruleset)
        judged = [(each.alert, each.needed) for each in self.verdicts() if each.needed is not None and each.alert.date]
        with database.connected(self.path) as db:
            hashes = {alert.release_hash for alert, _ in judged}
            later = {each: messages.successors(messages.stored_rules(db, each), rules) for each in hashes}

        def ids_now(alert: Message) -> list[int]:
            successors = later[alert.release_hash]
            return [int(successors[rule].id) for rule in alert.rules.split(";") if rule in successors]

        return [NurseVerdict(alert.date, ids_now(alert), needed) for alert, needed in judged]

    def shadow_run(self) -> ShadowRun | None:
        """Of the release that has most lately been put in shadow, if any has."""
        with database.connected(self.path) as db:
            db.execute("BEGIN")
            shadows = "SELECT number, hash FROM releases WHERE hash IN (SELECT lane FROM seen) ORDER BY rowid DESC"
            if not (newest := db.execute(shadows).fetchone()):
                return None
            number, lane = newest
            judged = seen_dates(db, lane)

            def alerts(of_lane: str) -> pd.DataFrame:
                told = messages.newest(messages.select(db, "lane = ?", [of_lane]))
                kept = [each for each in told if each.standing and each.date in judged.get(each.patient_id, ())]
                return pd.DataFrame(sorted(kept, key=lambda each: -each.tier), columns=Message._fields)

            return ShadowRun(number, lane, alerts(LIVE), alerts(lane))

    def back_up(self, target: str | PathLike[str]) -> None:
        database.back_up(self.path, Path(target))

    def verify(self) -> int:
        """Refuses a damaged file. Gives the number of live messages."""
        with database.connected(self.path) as db:
            if (damage := db.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                raise Refusal(f"{self.path.name} is damaged: {damage}")
            return int(db.execute("SELECT count(*) FROM messages WHERE lane = ?", [LIVE]).fetchone()[0])

    def erase(self, patient_id: str) -> int:
        """Remove a patient's alerts, their feedback and the digests of their days. Gives the number of messages.

        A salted hash of the id stays, so that later runs store nothing of them.
        """
        with self._writing() as db:
            known = _patients(db)
            removed = 0
            if not _erased_among(db, [patient_id]):
                if (place := match_ids([patient_id], known)[0]) < 0:
                    raise Refusal(f"There is no patient {patient_id} in {self.path.name}.")
                removed = _erase(db, known[place])
        database.overwrite_deleted(self.path)
        return removed

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        """For a service. When the last connection closes, SQLite folds in its log, which is slow."""
        with database.connected(self.path) as db:
            db.execute("SELECT count(*) FROM releases").fetchall()
            yield

    @contextmanager
    def _writing(self) -> Iterator[Database]:
        with self._turn, database.writing(self.path) as db:
            yield db


def _erase(db: Database, patient_id: str) -> int:
    their_alerts = "SELECT alert_id FROM messages WHERE patient_id = ?"
    db.execute(f"DELETE FROM feedback WHERE alert_id IN ({their_alerts})", [patient_id])
    db.execute("DELETE FROM seen WHERE patient_id = ?", [patient_id])
    (salt,) = db.execute("SELECT salt FROM erased").fetchone() or (secrets.token_hex(16),)
    db.execute("INSERT INTO erased VALUES (?, ?, ?)", [salt, _mark(salt, patient_id), messages.now()])
    return db.execute("DELETE FROM messages WHERE patient_id = ?", [patient_id]).rowcount


def _erased_among(db: Database, patient_ids: list[str]) -> set[str]:
    """In any spelling, unless the ledger knows that spelling as somebody else: 007 beside 7."""
    marks = dict(db.execute("SELECT patient, salt FROM erased").fetchall())
    alike = {id_ for salt in set(marks.values()) for id_ in patient_ids if _mark(salt, id_) in marks}
    return alike - set(_patients(db)) if alike else alike


def _patients(db: Database) -> list[str]:
    return [row[0] for row in db.execute("SELECT patient_id FROM seen UNION SELECT patient_id FROM messages")]


def _mark(salt: str, patient_id: str) -> str:
    return hashlib.sha256(json.dumps([salt, folded(patient_id)]).encode()).hexdigest()
