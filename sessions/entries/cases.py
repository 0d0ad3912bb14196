"""Entries about one patient's day or visit."""

from typing import Literal

from pydantic import AliasChoices, Field

from sessions.entries.base import ERASED, AboutPatient, Personal


class Case(Personal):
    date: str
    # None takes an earlier label back.
    label: str | None = Field(validation_alias=AliasChoices("as", "label"), serialization_alias="as")

    def __str__(self) -> str:
        return f"Patient {self.patient}, {self.date}"


class Correction(AboutPatient):
    kind: Literal["correct"] = "correct"
    case: Case | None

    def summary(self) -> str:
        return f"{self.case}: corrected as {self.case.label or 'in the files'}" if self.case else ERASED


class CauseConfirmed(AboutPatient):
    kind: Literal["confirm-cause"] = "confirm-cause"
    case: Case | None

    def summary(self) -> str:
        return f"{self.case}: confirmed the cause {self.case.label}" if self.case else ERASED
