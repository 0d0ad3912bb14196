"""Which patient-days earlier runs saw, and so which of this run's days are news.

A nightly file is a window that slides. Its first days have lost the history with which they were judged, so a rule
may now say something else of them though nothing has happened. The ledger therefore keeps a digest of each day's
readings, and believes a new verdict on such a day only if the data has changed.
"""

import json
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from sqlite_utils import Database

from diaries.days import Days, Integers, Mask, day_keys, day_number
from rules.alerting.ruleset import RuleSet
from sessions.ledger.messages import known_rules

# A new release judges anew the days that it needs as history, and at least this many. Older ones are closed.
FEWEST_OPEN_DAYS = 14

_DAY = np.dtype([("day", "<i4"), ("digest", "<u8"), ("closed", "?")])
_UNKNOWN = 0  # the digest of a day that was seen under another release, which may have read other measures
_FAR = 2**31


@dataclass(frozen=True, eq=False)
class Seen:
    """Each array has an item for each of the run's rows."""

    days: Days
    edited: Mask  # seen before, with other readings
    touched: Mask  # new or edited, or a day in its history is
    switched: Mask  # last seen under another release
    closed: Mask  # too old for the release that came after it
    history: Integers  # how many days back this run has every day that earlier ones had
    whole: Mask  # that is all the history it needs
    _to_store: list[tuple[str, bytes]]

    @classmethod
    def compare(cls, db: Database, lane: str, ruleset: RuleSet, days: Days) -> Self:
        measures = sorted({*rule.measures for rule in known_rules(ruleset)})
        history_days = ruleset.history_days
        old_patient, old = _load(db, lane, ruleset.release.content_hash, days)
        old_keys = day_keys(old_patient, old["day"])
        place = pd.Index(old_keys).get_indexer(days.keys)
        before = np.concatenate([old, np.zeros(1, _DAY)])[place]
        digest, known = _digests(measures, days), place >= 0
        switched = known & (before["digest"] == _UNKNOWN)
        changed = (digest != before["digest"]) & ~switched
        today = min(int(days.day.max(initial=0)), day_number(date.today()))  # a mistyped year must not age the others
        aged = days.day <= today - max(history_days, FEWEST_OPEN_DAYS)
        closed = (before["closed"] | (switched & aged)) & ~changed
        absent = np.ones(len(old), bool)
        absent[place[known]] = False
        history = _days_since(old_keys[absent], days.keys) - 1

        now = np.empty(len(days), _DAY)
        now["day"], now["digest"], now["closed"] = days.day, digest, closed
        order = np.argsort(np.append(old_keys[absent], days.keys), kind="stable")
        patient, merged = np.append(old_patient[absent], days.patient)[order], np.append(old[absent], now)[order]
        altered = np.unique(days.patient[changed | switched])
        spans = zip(altered, np.searchsorted(patient, altered), np.searchsorted(patient, altered + 1), strict=True)
        return cls(
            days,
            edited=changed & known,
            touched=_days_since(days.keys[changed], days.keys) < history_days,
            switched=switched,
            closed=closed,
            history=history,
            whole=history >= history_days - 1,
            _to_store=[(days.patient_ids[number], merged[first:stop].tobytes()) for number, first, stop in spans],
        )

    @cached_property
    def open(self) -> Mask:
        """The rows whose verdict is believed."""
        return self.touched | ((self.whole | self.switched) & ~self.closed)

    def store(self, db: Database, lane: str, release_hash: str, left_out: set[str]) -> None:
        rows = [(lane, patient, release_hash, days) for patient, days in self._to_store if patient not in left_out]
        db.conn.executemany("REPLACE INTO seen VALUES (?, ?, ?, ?)", rows)


def seen_dates(db: Database, lane: str) -> dict[str, set[str]]:
    """The days that a lane has judged, by patient."""
    rows = db.execute("SELECT patient_id, days FROM seen WHERE lane = ?", [lane])
    return {
        patient: set(np.frombuffer(days, _DAY)["day"].astype("datetime64[D]").astype(str)) for patient, days in rows
    }


def _load(db: Database, lane: str, release_hash: str, days: Days) -> tuple[Integers, np.ndarray]:
    """Sorted like `Days`, in this run's numbering of the patients."""
    rows = db.execute(
        """SELECT key, release_hash = ?, days FROM json_each(?) CROSS JOIN seen ON lane = ? AND patient_id = value
        ORDER BY key""",
        [release_hash, json.dumps(days.patient_ids.tolist()), lane],
    ).fetchall()
    lengths = [len(blob) // _DAY.itemsize for _, _, blob in rows]
    old = np.frombuffer(b"".join(blob for _, _, blob in rows), _DAY).copy()
    old["digest"][np.repeat(np.array([not same for _, same, _ in rows], bool), lengths)] = _UNKNOWN
    return np.repeat(np.array([patient for patient, _, _ in rows], int), lengths), old


def _digests(measures: list[str], days: Days) -> Integers:
    """Of all that the rules can see on each row. The order of a day's readings plays no part."""
    rows, marked = [np.empty(0, int)], [np.empty(0, np.uint64)]
    for place, name in enumerate(measures, 1):
        readings = days.readings(name)
        if isinstance(readings.value, np.ndarray):
            bits = readings.value.astype(float).view(np.uint64)
        elif days.catalogue[name].levels:
            bits = readings.value.codes.astype(np.uint64)
        else:
            bits = pd.util.hash_array(readings.value)
        rows.append(readings.row)
        marked.append(bits + np.uint64(place << 20))
    digests = 1 + days.entry.astype(np.uint64) + 2 * days.at_home.astype(np.uint64)
    np.add.at(digests, np.concatenate(rows), pd.util.hash_array(np.concatenate(marked)))
    return digests


def _days_since(earlier: Integers, keys: Integers) -> Integers:
    """From the same patient's nearest key among `earlier`, that day included; very many if there is none."""
    nearest = np.append(-2 * _FAR, earlier)[np.searchsorted(earlier, keys, "right")]
    return (keys - nearest).clip(max=_FAR)
