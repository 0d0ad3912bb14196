"""What a run has to tell a receiver, given what it has been told already.

For one patient and day:

- A first alert is `new`, however late its entry came.
- One of a higher tier than all that still stand is `more_urgent`.
- Another rule at the same action, on data that has changed, is `added`. So is something more that cannot be read.
- An alert whose values have changed since, or one of whose rules no longer holds, is `corrected`.

Anything else has been said, and is not said again.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from sqlite_utils import Database

from diaries.days import Integers, day_keys, day_number, iso_date
from rules.alerting.cooldown import Sent
from rules.alerting.explaining import ESCALATION, SILENCE
from rules.alerting.identity import alert_id
from rules.alerting.ruleset import Input, RuleSet, Scored
from rules.alerting.unreadable import UNREADABLE
from rules.language.expansion import look_back
from sessions.ledger import severity
from sessions.ledger.messages import Message, Status, as_messages, known_rules, newest, select, stored_rules, successors
from sessions.ledger.seen import Seen

PatientDay = tuple[str, str]


@dataclass(frozen=True, eq=False)
class Run:
    """A release, with the diaries that it has read and how it is to judge them."""

    ruleset: RuleSet
    given: Input
    cooldown: bool = True


class News:
    """Works out `messages`, inside the caller's transaction. It writes nothing."""

    def __init__(self, db: Database, lane: str, run: Run) -> None:
        self._db, self._lane, self._run, self._ruleset = db, lane, run, run.ruleset
        self._days = days = run.given.days
        self._numbers = {patient_id: number for number, patient_id in enumerate(days.patient_ids.tolist())}
        rules = known_rules(run.ruleset)
        self._successors = cache(lambda release_hash: successors(stored_rules(db, release_hash), rules))
        self._texts = cache(lambda release_hash: {rule.id: rule.text for rule in stored_rules(db, release_hash)})
        self.seen = Seen.compare(db, lane, run.ruleset, self._days)

        first_day = self._days.day.min(initial=run.given.as_of or day_number("9999-01-01"))
        since = iso_date(max(0, first_day - run.ruleset.release.policy.cooldown_days))
        earlier = self._told(list(self._numbers), since)
        corrections = list(self._corrections(earlier))
        told = newest([*earlier, *corrections])
        self.scored: Scored = run.ruleset.judge(run.given, run.cooldown, sent=self._sent(told))
        self.held_back = 0  # alerts that a new release raises on closed days
        alerts = list(self._alerts(told, since))
        news = sorted([*self._not_outdone(corrections, alerts), *alerts], key=lambda message: message.patient_day)
        self.messages = severity.noted(news, run.ruleset, days, self._rows(news))

    def _not_outdone(self, corrections: list[Message], alerts: list[Message]) -> Iterator[Message]:
        """An alert that still stands needs no correction if a more urgent one gives the day's new values."""
        raised = {alert.patient_day: alert.tier for alert in alerts}
        for correction in corrections:
            tier = self._tier(correction)
            if not tier or tier >= raised.get(correction.patient_day, 0):
                yield correction

    def _told(self, patient_ids: list[str], since: str) -> list[Message]:
        where = "lane = ? AND patient_id IN (SELECT value FROM json_each(?)) AND date >= ?"
        return newest(select(self._db, where, [self._lane, json.dumps(patient_ids), since]))

    def _keys(self, messages: list[Message]) -> Integers:
        patients = np.array([self._numbers.get(message.patient_id, -1) for message in messages], int)
        return day_keys(patients, np.array([message.date for message in messages], "datetime64[D]").astype(int))

    def _rows(self, messages: list[Message]) -> list[int]:
        """Each one's row in this run, or -1."""
        return list(pd.Index(self._days.keys).get_indexer(self._keys(messages)).tolist()) if messages else []

    def _tier(self, message: Message) -> int:
        """By this release's order of the actions. An alert whose deciding rule fell has none."""
        rules, standing = message.rules.split(";"), message.standing.split(";")
        if (ESCALATION if ESCALATION in rules else rules[0]) not in standing:
            return 0
        action = self._ruleset.release.actions.get(message.action)
        return action.tier if action else message.tier

    def _standing(self, message: Message) -> list[str]:
        """Under their ids in this release."""
        later = self._successors(message.release_hash)
        standing = message.standing.split(";")
        own = (rule for rule in standing if rule in later or rule in (ESCALATION, SILENCE, UNREADABLE))
        return [later[rule].id if rule in later else rule for rule in own]

    def _sent(self, told: list[Message]) -> dict[int, Sent]:
        """For the cooldown: the days on which each rule was sent, at which tiers, and how bad they were."""
        sent = defaultdict(list)
        for message, key in zip(told, self._keys(told).tolist(), strict=True):
            for rule in filter(str.isdigit, self._standing(message)):
                sent[int(rule)].append((key, self._tier(message), message.severities))
        return {rule: severity.as_sent(self._ruleset, rule, sorted(days)) for rule, days in sent.items()}

    def _corrections(self, earlier: list[Message]) -> Iterator[Message]:
        seen = self.seen
        for message, row in zip(earlier, self._rows(earlier), strict=True):
            if row < 0 or not message.standing or not (seen.touched[row] or seen.switched[row]):
                continue
            holding, values = self._holding.get(message.patient_day, ([], ""))
            standing = message.standing.split(";")
            fallen = [rule for rule in standing if self._has_fallen(rule, message, holding, row)]
            changed = self._changed_values(message.values, values, row)
            if fallen or changed:
                left = ";".join(rule for rule in standing if rule not in fallen)
                text = f"{self._why_fallen(message, fallen, row)}; was: {message.values}" if fallen else values
                yield message._replace(status="corrected", values=text, standing=left, sequence=None, sent_at=None)

    def _why_fallen(self, message: Message, fallen: list[str], row: int) -> str:
        """A feed that sends only what is new leaves values out. That must not read as if the crisis were over."""
        days, later = self._days, self._successors(message.release_hash)
        reach = max((self._look_backs[later[rule].id] for rule in fallen if rule in later), default=0)
        window = np.arange(np.searchsorted(days.keys, days.keys[row] - reach), row + 1)
        shown = [m.name for m in self._ruleset.needed if m.name in _by_name(message.values) and not m.formula]
        if absent := [name for name in shown if not np.isin(window, days.readings(name).row).any()]:
            return f"not in the latest input: {', '.join(absent)}"
        return f"no longer holds: {';'.join(fallen)}"

    @cached_property
    def _holding(self) -> dict[PatientDay, tuple[list[str], str]]:
        """The rules that hold on each day, muted or not, and their values."""
        unmuted = self._ruleset.judge(self._run.given, cooldown=False).alerts
        holding: dict[PatientDay, tuple[list[str], str]] = {}
        for alert in as_messages(unmuted, self._ruleset.release):
            rules, values = holding.get(alert.patient_day, ([], ""))
            holding[alert.patient_day] = rules + alert.rules.split(";"), "; ".join(filter(None, [values, alert.values]))
        return holding

    @cached_property
    def _look_backs(self) -> dict[str, int]:
        rules = zip(self._ruleset.release.rules, self._ruleset.spelt_out, strict=True)
        return {str(rule.id): look_back(spelt_out) for rule, spelt_out in rules}

    def _has_fallen(self, rule: str, message: Message, holding: list[str], row: int) -> bool:
        """Only new data can fell a rule: not a shorter history, and not another release's change to it."""
        if rule == SILENCE:
            return False
        if rule == UNREADABLE:
            return bool(self.seen.edited[row]) and rule not in holding
        if rule == ESCALATION:
            others = filter(str.isdigit, message.standing.split(";"))
            return rule not in holding and any(self._has_fallen(other, message, holding, row) for other in others)
        later = self._successors(message.release_hash).get(rule)
        if not later or (later.text != self._texts(message.release_hash)[rule] and not self.seen.edited[row]):
            return False
        return later.id not in holding and bool(self.seen.history[row] >= self._look_backs[later.id])

    def _changed_values(self, was: str, now: str, row: int) -> bool:
        if not (self.seen.edited[row] or self.seen.switched[row]):
            return False
        before, after = _by_name(was), _by_name(now)
        catalogue = self._ruleset.catalogue
        return any(
            self.seen.whole[row] or (name in catalogue and not catalogue[name].formula)
            for name in before.keys() & after.keys()
            if before[name] != after[name]
        )

    def _alerts(self, told: list[Message], since: str) -> Iterator[Message]:
        told_of: dict[PatientDay, list[Message]] = defaultdict(list)
        for message in told:
            told_of[message.patient_day].append(message)
        alerts = as_messages(self.scored.alerts, self._ruleset.release)
        for alert, row in zip(alerts, self._rows(alerts), strict=True):
            before = told_of[alert.patient_day]
            if not before and (alert.date < since or alert.patient_id not in self._numbers):
                # What could not be read may have no row, or no known patient.
                before += [each for each in self._told([alert.patient_id], alert.date) if each.date == alert.date]
            if status := self._status(alert, [each for each in before if each.standing], row):
                recurrence = sum(_says_the_same(alert, each) for each in before)
                own_id = alert_id(alert.patient_id, alert.date, alert.action, alert.rules, recurrence)
                before.append(alert._replace(alert_id=own_id, status=status))
                yield before[-1]

    def _status(self, alert: Message, told: list[Message], row: int) -> Status | None:
        rules = alert.rules.split(";")
        told_rules = {*self._standing(message) for message in told}
        status: Status = "new"
        if told_tier := max(map(self._tier, told), default=0):
            status = "more_urgent" if alert.tier > told_tier else "added"
        if rules == [UNREADABLE]:
            return None if any(alert.values in message.values for message in told) else status
        if {SILENCE, UNREADABLE} & (set(rules) - told_rules):
            return status
        if row < 0:
            return None
        if status == "added":
            untold = self._deciding(alert) - told_rules
            if self.seen.switched[row] and self.seen.open[row] and untold & self._unchanged_since(told):
                return status  # the earlier release had that rule too, so it is the data that is new
            return status if self.seen.touched[row] and untold else None
        if self.seen.open[row]:
            return status
        if self.seen.switched[row]:
            self.held_back += 1
        return None

    def _unchanged_since(self, told: list[Message]) -> set[str]:
        """This release's rules that were the same in the release of one of these messages."""
        hashes = {message.release_hash for message in told}
        return {
            later.id
            for release_hash in hashes
            for rule, later in self._successors(release_hash).items()
            if later.text == self._texts(release_hash)[rule]
        }

    def _deciding(self, alert: Message) -> set[str]:
        """The rules that ask for the alert's action. Those of a milder one only ride along."""
        rules = alert.rules.split(";")
        if ESCALATION in rules:
            return set(rules)
        asking = {str(rule.id) for rule in self._ruleset.release.rules if rule.action == alert.action}
        return {rules[0]} | (asking & set(rules))


def _by_name(values: str) -> dict[str, set[str]]:
    """From `temp = 35; temp = 39; spo2 = 82 (3 points)`."""
    found = defaultdict(set)
    for name, equals, value in (part.rpartition(" = ") for part in values.split("; ")):
        if equals:
            found[name].add(value.partition(" (")[0])
    return found


def _says_the_same(alert: Message, other: Message) -> bool:
    return (alert.action, set(alert.rules.split(";"))) == (other.action, set(other.rules.split(";")))
