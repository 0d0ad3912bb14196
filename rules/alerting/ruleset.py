"""An exported release, ready to score new diaries. It needs neither the study nor the learner."""

import warnings
from dataclasses import dataclass
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from diaries.days import Days, day_number
from diaries.errors import Refusal
from diaries.measures import Catalogue
from diaries.reading.columns import Typist
from diaries.reading.diary import Read, read_days, read_table
from diaries.reading.files import Source, loaded
from diaries.reading.layout import Reading
from diaries.reading.sheet import some
from rules.alerting.explaining import alert_table, silence_table
from rules.alerting.policy import Alerter, AlertRule
from rules.alerting.release import Release, TestVector, read_release
from rules.causes.inference import Engine
from rules.language.expansion import expanded, look_back
from rules.language.matcher import Matcher
from rules.language.parser import parse


class InputWarning(UserWarning):
    """Something in the diaries that the caller should know of. The alerts are still right."""


@dataclass(frozen=True, eq=False)
class Scored:
    alerts: pd.DataFrame
    findings: list[str]


class RuleSet:
    """`RuleSet.load("release.json").alerts(diary, patients)`"""

    def __init__(self, release: Release) -> None:
        self.release = release
        self.catalogue = catalogue = Catalogue(release.columns)
        rules = tuple(AlertRule(r.id, parse(r.rule, catalogue), r.action, r.problem) for r in release.rules)
        if unknown := {*(rule.action for rule in rules), *release.policy.actions} - set(release.actions):
            raise Refusal(f"The rule set uses the action {some(unknown)}, but does not define it.")
        self.alerter = Alerter(rules, release.actions, release.policy)
        causes = release.causes
        self._causes = Engine(causes.base, catalogue, causes.weight) if causes else None
        self.spelt_out = [expanded(rule.condition, catalogue) for rule in rules]
        self._look_back = max(map(look_back, self.spelt_out))
        needed = {name for rule in self.spelt_out for name in rule.columns}
        self._needed = Catalogue(column for column in catalogue if column.name in needed)
        self._for_causes = Catalogue(c for c in catalogue if not c.formula and c.name not in needed)

    @property
    def needs_patients(self) -> bool:
        return any(column.source == "patients" for column in self._needed)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        file = loaded(Path(path))
        return cls(read_release(file.content, file.name))

    @property
    def history_days(self) -> int:
        """Calendar days, today included, that decide today's alert."""
        policy = self.release.policy
        causes = [expanded(c, self.catalogue) for c in self._causes.conditions] if self._causes else []
        rules = self._look_back + policy.cooldown_days
        return max(1 + max([rules, *map(look_back, causes)]), policy.silent_days)

    def alerts(
        self, diary: Source, patients: Source | None = None, cooldown: bool = True, as_of: date | str | None = None
    ) -> pd.DataFrame:
        """One row per alerted patient-day. What `score` finds is given as an `InputWarning`."""
        scored = self.score(diary, patients, cooldown, as_of)
        for finding in scored.findings:
            warnings.warn(finding, InputWarning, stacklevel=2)
        return scored.alerts

    def score(
        self,
        diary: Source,
        patients: Source | None = None,
        cooldown: bool = True,
        as_of: date | str | None = None,
        date_order: str | None = None,
    ) -> Scored:
        """With `as_of`, later entries are ignored, and patients who are silent on that day raise an alert."""
        today = None if as_of is None else day_number(as_of)
        reading = self.release.reading
        if date_order:
            reading = Reading.checked(reading.model_dump() | {"date_order": date_order}, "Reading")
        typist = Typist(reading, self._needed, optional=self._for_causes)
        read = self._read(diary, patients, typist)
        table = self.scored_days(read.days if today is None else read.days.take(read.days.day <= today), cooldown)
        if today is not None and len(silent := self.alerter.silent(read.days, today, read.followup_end)):
            silences = silence_table(self.alerter, read.days.patient_ids[silent], today)
            table = pd.concat([table, silences]).fillna("").sort_values(["patient_id", "date"])
        return Scored(table.reset_index(drop=True), typist.findings + self._findings(read, today))

    def scored_days(self, days: Days, cooldown: bool = True) -> pd.DataFrame:
        matcher = Matcher(days.described_by(self.catalogue))
        table = alert_table(self.alerter, self.alerter.alerts(matcher, cooldown), matcher)
        if self._causes:
            table["cause"] = self._causes.likeliest(matcher, table.index.to_numpy())
        return table

    def failed_vectors(self) -> list[str]:
        """The names of the release's own test vectors that this installation gets wrong."""
        plain = type(self)(self.release.model_copy(update={"reading": Reading()}))

        def passes(vector: TestVector) -> bool:
            table = plain.score(vector.diary, vector.patients, as_of=vector.as_of).alerts
            found = list(zip(table["date"], table["action"], table["rules"], strict=True))
            return found == [(alert.date, alert.action, ";".join(alert.rules)) for alert in vector.expected]

        return [vector.name for vector in self.release.test_vectors if not passes(vector)]

    def _read(self, diary: Source, patients: Source | None, typist: Typist) -> Read:
        if self.release.shape != "table":
            return read_days(diary, patients, typist)
        days = read_table(diary, typist.reading.diary.patient, [], typist)[0]
        return Read(days, np.full(len(days.patient_ids), np.nan), False, [])

    def _findings(self, read: Read, today: int | None) -> list[str]:
        findings = []
        if unknown := [name for name in read.unknown if name not in self.catalogue]:
            findings.append(f"No rule of this release reads: {some(unknown, 200)}.")
        if self.release.policy.silent_days and today is None:
            findings.append("Silent patients were not looked for. Give today's date as as-of.")
        day, needed = read.days.day, 1 + self._look_back
        if len(day) and (covered := int(day.max() - day.min()) + 1) < needed:
            findings.append(f"The diary covers {covered} of the {needed} days that the rules look at.")
        return findings
