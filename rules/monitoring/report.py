"""What the monitor found. It holds counts and sentences, and nothing about any one patient."""

import json
from typing import Literal, NamedTuple, Self

from pydantic import Field

from diaries.errors import Refusal
from diaries.model import Model

FlagKind = Literal["quiet", "noisy", "missing", "values", "answers", "unreadable", "adherence"]


class NurseVerdict(NamedTuple):
    date: str  # of the alert
    rules: list[int]  # under their ids in the monitored release
    needed: bool


class Flag(Model):
    kind: FlagKind
    subject: str = Field(description="A rule's id, a measure's name, or empty for the diary as a whole.")
    rules: list[int] = Field(description="The rules that it bears on.")
    since: str
    until: str
    ongoing: bool = Field(description="It lasts to the last day of the data.")
    message: str


class Period(Model):
    month: str = Field(description="Such as 2026-01. Empty for all the data.")
    patient_days: int
    alerts: int
    alerts_per_100_days: float
    unreadable: int = Field(0, description="Of the set: patient-days on which a person is asked to look at a value.")
    visits: int | None = Field(default=None, description="Null, like the next two, if no visits were given.")
    visits_warned: int | None = None
    visits_warned_ahead: int | None = Field(default=None, description="At least a day before.")
    needed: int | None = Field(
        default=None, description="As nurses found the alerts. Null, like the next, without a ledger."
    )
    not_needed: int | None = None


class Promise(Model):
    """What the release's own figures say."""

    patients: Literal["development", "test"]
    alerts_per_100_days: float
    visits: int
    visits_warned: int
    visits_warned_ahead: int
    precision: float = Field(description="The share of alerts that a visit followed.")


class Watched(Model):
    """The whole set, or one rule."""

    promised: Promise
    total: Period
    months: list[Period]


class WatchedRule(Watched):
    id: int
    words: str
    action: str


class Adherence(Model):
    month: str
    entries_per_100_days: float


class ActionChange(Model):
    live: str = Field(description="Empty for no alert, as in the next.")
    shadow: str
    days: int


class Shadow(Model):
    """How another release differs from the live one, on the same patient-days."""

    release: int
    content_hash: str
    live_alerts: int
    shadow_alerts: int
    same: int
    gained: int
    lost: int
    changes: list[ActionChange]
    visits_gained: int | None = Field(default=None, description="Warned of only by the shadow. Null without visits.")
    visits_lost: int | None = None


class Report(Model):
    release: int
    content_hash: str
    simulated: bool = Field(description="The release's rules come from simulated patients.")
    first_day: str
    last_day: str
    patients: int
    flags: list[Flag]
    set: Watched
    rules: list[WatchedRule]
    adherence: list[Adherence]
    promised_entries_per_100_days: float | None
    shadow: Shadow | None = None
    findings: list[str]

    @classmethod
    def read(cls, content: bytes, name: str) -> Self:
        """From what `workbench monitor --json` printed."""
        try:
            return cls.model_validate(json.loads(content))
        except ValueError, RecursionError:
            raise Refusal(f"{name} is not a report. Make one with workbench monitor --json.") from None

    def flags_of(self, rule: int) -> list[Flag]:
        return [flag for flag in self.flags if rule in flag.rules]

    @property
    def flagged_rules(self) -> dict[int, str]:
        """Each flagged rule, with every reason."""
        reasons = {rule.id: [flag.message for flag in self.flags_of(rule.id)] for rule in self.rules}
        return {rule: " ".join(messages) for rule, messages in reasons.items() if messages}
