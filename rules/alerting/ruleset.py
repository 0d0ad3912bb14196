"""An exported release, ready to score new diaries. It needs neither the study nor the learner."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from diaries.days import Days, day_number
from diaries.errors import Refusal
from diaries.ids import match_ids
from diaries.measures import Catalogue
from diaries.reading.files import Source, loaded
from diaries.reading.job import Job
from diaries.reading.layout import Reading
from diaries.reading.sheet import some
from diaries.reading.sources import SideTables, Sources, read_record, read_table
from diaries.record import Doubt, Record
from rules.alerting.actions import known_action
from rules.alerting.explaining import alert_table, silence_table
from rules.alerting.policy import Alerter, AlertRule, SentBefore
from rules.alerting.release import LARGEST_RELEASE, Release, as_in_format_1, read_release
from rules.alerting.selftest import run_vectors
from rules.alerting.unreadable import needed_doubts, with_doubts
from rules.causes.inference import Engine
from rules.language.expansion import expanded, look_back
from rules.language.matcher import Matcher
from rules.language.parser import parse
from rules.language.printer import counted


class InputWarning(UserWarning):
    """Something in the diaries that the caller should know of. The alerts are still right."""


@dataclass(frozen=True, eq=False)
class Scored:
    alerts: pd.DataFrame
    findings: list[str]
    incomplete: str = ""  # why some alerts could not be looked for; the others are right


@dataclass(frozen=True, eq=False)
class Input:
    """A site's files as a release reads them, before any rule is tried."""

    record: Record
    days: Days
    doubts: list[Doubt]  # about what the rules need
    findings: list[str]
    as_of: int | None
    roster: bool  # something said who is enrolled


class RuleSet:
    """`RuleSet.load("release.json").alerts(diary, patients)`"""

    def __init__(self, release: Release) -> None:
        self.release = release
        self.catalogue = catalogue = Catalogue(release.columns)
        conditions = [parse(rule.rule, catalogue) for rule in release.rules]
        if release.format_version == 1:
            conditions = [as_in_format_1(condition, catalogue) for condition in conditions]
        rules = tuple(AlertRule(r.id, c, r.action, r.problem) for r, c in zip(release.rules, conditions, strict=True))
        if unknown := {*(rule.action for rule in rules), *release.policy.actions} - set(release.actions):
            raise Refusal(f"The rule set uses the action {some(unknown)}, but does not define it.")
        for milder, _ in (*rule.steps[1:] for rule in rules):
            known_action(milder, list(release.actions))
        self.alerter = Alerter(rules, release.actions, release.policy)
        causes = release.causes
        self._causes = Engine(causes.base, catalogue, causes.weight) if causes else None
        self.spelt_out = [expanded(rule.condition, catalogue) for rule in rules]
        self._look_back = max(map(look_back, self.spelt_out))
        needed = {*rule.columns for rule in self.spelt_out}
        self.needed = Catalogue(column for column in catalogue if column.name in needed)

    def __repr__(self) -> str:
        return f"<RuleSet of release {self.release.release}: {counted(len(self.release.rules), 'rule')}>"

    @property
    def needs_patients(self) -> bool:
        return any(column.source == "patients" for column in self.needed)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        file = loaded(Path(path), LARGEST_RELEASE)
        return cls(read_release(file.content, file.name))

    @property
    def history_days(self) -> int:
        """Calendar days, today included, that decide today's alert."""
        policy = self.release.policy
        causes = [expanded(c, self.catalogue) for c in self._causes.conditions] if self._causes else []
        rules = self._look_back + policy.cooldown_days
        return max(1 + max([rules, *map(look_back, causes)]), policy.silent_days)

    def alerts(
        self,
        diary: Source | None = None,
        patients: Source | None = None,
        cooldown: bool = True,
        as_of: date | str | None = None,
        events: SideTables = (),
        fhir: Sequence[Any] = (),
        visits: Source | None = None,
    ) -> pd.DataFrame:
        """One row per alerted patient-day. What `score` finds is given as an `InputWarning`."""
        scored = self.score(diary, patients, cooldown, as_of, None, events, fhir, visits)
        for finding in filter(None, [*scored.findings, scored.incomplete]):
            warnings.warn(finding, InputWarning, stacklevel=2)
        return scored.alerts

    def score(
        self,
        diary: Source | None = None,
        patients: Source | None = None,
        cooldown: bool = True,
        as_of: date | str | None = None,
        date_order: str | None = None,
        events: SideTables = (),
        fhir: Sequence[Any] = (),
        visits: Source | None = None,
    ) -> Scored:
        """With `as_of`, later entries are ignored, and patients who are silent on that day raise an alert.

        `events` are side tables. With `visits`, days inside a stay raise no alert.
        """
        return self.judge(self.read(Sources(diary, patients, visits, events, fhir), as_of, date_order), cooldown)

    def read(self, sources: Sources, as_of: date | str | None = None, date_order: str | None = None) -> Input:
        """Refuses only a file that cannot be read at all, or that lacks a needed column."""
        reading = self.release.reading
        if date_order:
            reading = Reading.checked(reading.model_dump() | {"date_order": date_order}, "Reading")
        today = None if as_of is None else day_number(as_of)
        job = Job(reading, known=self.catalogue, as_of=today)
        needed = list(self.needed)
        if self.release.shape == "table" and sources.diary is not None:
            record, roster = read_table(sources.diary, reading.diary.patient, job, needed=needed).record, True
        else:
            read = read_record(sources, job, needed)
            record, roster = read.record, read.roster
        doubts = needed_doubts(record, needed, self.spelt_out)
        if today is not None and record.dated:
            if later := int((record.moments.day > today).sum()):
                job.note(f"{later:,} rows are dated after {as_of}, and are not scored.")
            record = record.of_moments(record.moments.day <= today)
            doubts = [doubt for doubt in doubts if doubt.day is None or doubt.day <= today]
        days = record.days()
        findings = [*map(str, job.findings), *self._findings(record, days, job)]
        return Input(record, days, doubts, findings, today, roster)

    def judge(self, given: Input, cooldown: bool = True, sent: SentBefore | None = None) -> Scored:
        """The rules' alerts, those that ask a person to look at a value, and those for silence."""
        days, today, incomplete = given.days, given.as_of, ""
        table = self.scored_days(days, cooldown, sent, _is_nightly(given))
        table = with_doubts(table, _at_home(given), self.alerter, _newest_day(given) if days.dated else None)
        if today is not None and days.dated and self.release.policy.silent_days:
            silent = self.alerter.silent(days, today, given.record.followup_end, given.record.in_hospital)
            if len(silent):
                table = pd.concat([table, silence_table(self.alerter, days.patient_ids[silent], today)]).fillna("")
            if not given.roster:
                incomplete = (
                    "Silent patients with no row in the diary could not be looked for, since nothing says who is "
                    "enrolled. Give a patients file. All other alerts were raised."
                )
        if given.doubts or today is not None:
            table = table.sort_values(["patient_id", "date"], kind="stable")
        return Scored(table.reset_index(drop=True), given.findings, incomplete)

    def scored_days(
        self, days: Days, cooldown: bool = True, sent: SentBefore | None = None, nightly: bool = False
    ) -> pd.DataFrame:
        matcher = Matcher(days if self._describes(days) else days.described_by(self.catalogue))
        table = alert_table(self.alerter, self.alerter.alerts(matcher, cooldown, sent, nightly), matcher)
        if self._causes:
            table["cause"] = self._causes.likeliest(matcher, table.index.to_numpy())
        return table

    def failed_vectors(self) -> list[str]:
        """The names of the release's own test vectors that this installation gets wrong."""
        return run_vectors(self).failed

    def _describes(self, days: Days) -> bool:
        """Whether these are the release's measures, some of which may have arrived in a side table."""
        if days.catalogue is self.catalogue:
            return True
        theirs, ours = ([replace(m, source="diary") for m in each] for each in (days.catalogue, self.catalogue))
        return theirs == ours

    def _findings(self, record: Record, days: Days, job: Job) -> list[str]:
        findings = []
        if job.unknown:
            findings.append(f"No rule of this release reads: {some(dict.fromkeys(job.unknown), 200)}.")
        if len(days) and (empty := [measure.name for measure in self.needed if not len(record.load(measure.name))]):
            findings.append(f"The rules need these, which have no value at all here: {some(empty, 200)}.")
        if self.release.policy.silent_days and job.as_of is None:
            findings.append("Silent patients were not looked for. Give today's date as as-of.")
        needed = 1 + self._look_back
        if len(days) and (covered := int(days.day.max() - days.day.min()) + 1) < needed:
            findings.append(f"The diary covers {covered} of the {needed} days that the rules look at.")
        return findings


def _at_home(given: Input) -> list[Doubt]:
    """Nobody need be called about a value from a day in hospital."""
    record = given.record
    if not record.visits or not given.doubts:
        return given.doubts
    patient = match_ids([doubt.patient_id for doubt in given.doubts], record.patient_ids)
    day = np.array([_newest_day(given) if doubt.day is None else doubt.day for doubt in given.doubts])
    return [doubt for doubt, away in zip(given.doubts, record.in_hospital(patient, day), strict=True) if not away]


def _is_nightly(given: Input) -> bool:
    """Whether this is a run for today, and no look at the past."""
    return given.as_of is not None or bool((np.abs(given.days.day - day_number(date.today())) <= 1).any())


def _newest_day(given: Input) -> int:
    if given.as_of is not None:
        return given.as_of
    today = day_number(date.today())
    past = given.days.day[given.days.day <= today]  # one mistyped year must not date the others' alerts
    return int(past.max()) if len(past) else today
