"""Entries that bring patients' data in, and take it out."""

from typing import Literal

from diaries.model import Model
from sessions.entries.base import Body


class Worse(Model):
    """A rule's cost on the old data and on the new, as shares of the cost of never alerting."""

    before: float
    after: float


class Import(Body):
    """A data version."""

    kind: Literal["import"] = "import"
    version: int
    digest: str  # of its parts in the study file
    simulated: bool
    shape: Literal["wide", "long", "table"]
    patient_column: str | None  # of a plain table
    patients: int
    days: int
    visits: int
    positive_days: int
    unknown_days: int
    visits_without_entry: int
    first_day: str | None
    last_day: str | None
    worse: dict[int, Worse]  # by rule
    added: bool = False  # to the version before, instead of replacing it
    restores: int | None = None  # the version that it went back to

    def summary(self) -> str:
        counts = f"{self.patients:,} patients, {self.days:,} days, {self.visits:,} visits"
        how = f" (as version {self.restores} was)" if self.restores else " (added to the last)" if self.added else ""
        return f"Imported data version {self.version}{how}: {counts}{', simulated' if self.simulated else ''}"


class Fingerprint(Model):
    """How to know an erased patient under another id, or under none: a salted hash of their first rows."""

    columns: list[str]
    rows: int
    hash: str


class Erasure(Body):
    """A patient has left every data version. Only salted hashes stay, so that later imports can leave them out."""

    kind: Literal["erase"] = "erase"
    versions: list[int]
    digests: dict[str, str]  # each rewritten data version's, by the one that it had
    entries: list[int]  # whose case and reason were deleted
    vouched: dict[int, str] = {}  # entries whose reason named the patient, as they are now
    salt: str
    exact: list[str] = []  # the hash of each spelling that the study knew
    folded: list[str] = []  # and of those without punctuation; empty for a row that had no id
    patient: str = ""  # schema 1 had only this hash of the id
    fingerprint: Fingerprint | None = None

    def summary(self) -> str:
        if not self.versions:
            return "Erased a patient who was in no data version"
        return f"Erased a patient from data versions {', '.join(map(str, self.versions))}"


class ReasonErasure(Body):
    kind: Literal["erase-reason"] = "erase-reason"
    vouched: dict[int, str]  # the entry, as it is now

    def summary(self) -> str:
        return f"Erased the reason of entry {', '.join(map(str, self.vouched))}"
