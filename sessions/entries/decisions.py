"""Entries for experts' decisions on rules, and for looks at the test patients."""

from typing import Literal

from diaries.model import Model
from sessions.entries.base import Body
from sessions.review import Standing

DecisionKind = Literal[
    "add", "accept", "reject", "settle", "edit", "retype", "revert", "undo", "restore", "reopen", "rename"
]
_VERBS: dict[DecisionKind, str] = {
    "add": "Added",
    "accept": "Accepted",
    "reject": "Rejected",
    "settle": "Settled",
    "edit": "Edited",
    "retype": "Retyped",
    "revert": "Reverted",
    "undo": "Undid a decision on",
    "restore": "Restored",
    "reopen": "Asked for a fresh look at",
    "rename": "Renamed a formula in",
}


class FiguresSeen(Model):
    """The rule's development patient-days at the time."""

    cost: float
    tp: int
    fp: int
    fn: int


class Decision(Body):
    kind: DecisionKind
    rule: int
    before: Standing | None  # None for a new rule
    after: Standing
    figures: FiguresSeen
    data_version: int

    def summary(self) -> str:
        rule = self.after
        about = f"rule {rule.id}, version {rule.version}"
        if rule.withdrawn:
            return f"{_VERBS[self.kind]} {about} (withdrawn): {rule.text}"
        if self.kind == "reject":
            return f"Rejected {about}: {rule.text}"
        if self.kind == "settle" and rule.rejects:
            return f"Settled {about}, as rejected: {rule.text}"
        if self.kind == "settle":
            about += ", as accepted"
        return f"{_VERBS[self.kind]} {about}: {rule.text} → {rule.action}"


class Look(Body):
    """Figures of the test patients were shown."""

    kind: Literal["test-check"] = "test-check"
    consulted: str  # equal for looks that show the same thing
    what: str

    def summary(self) -> str:
        return f"Consulted the test patients: {self.what}"
