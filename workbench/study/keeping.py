"""The checks and copies that keep a study safe, and erasure."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict, Unpack

from rules.alerting.ruleset import RuleSet
from sessions import database
from sessions.entries.data import Erasure, ReasonErasure
from sessions.erasure import erase, erase_reason, to_be_erased
from workbench.study.core import By, Core, FilePath
from workbench.study.unsaved import Unsaved


class Verified(TypedDict):
    """What was checked and found intact."""

    entries: int
    data_versions: int
    releases: int
    reasons_erased: list[int]  # these entries rest on a later erasure's word, which no earlier export can confirm


class ErasedPatient(TypedDict):
    patient: str  # the id as the study spelt it
    versions: list[int]  # the data versions that held them
    cases: int  # corrections, confirmed causes and feedback that were deleted
    reasons: int  # other entries' reasons that named them
    earlier: bool  # they had been erased before, and only the file was overwritten now


@dataclass(frozen=True)
class Keeping:
    core: Core

    def verify(self, release: FilePath | None = None) -> Verified:
        """Refuses if the log, the data or a release was altered, or if the log does not lead to this export."""
        state = self.core.store.verify(RuleSet.load(release).release if release else None)
        erasures = (entry.body for entry in state.log if isinstance(entry.body, Erasure | ReasonErasure))
        return Verified(
            entries=len(state.log),
            data_versions=len(state.data),
            releases=len(state.releases),
            reasons_erased=sorted({*erasure.vouched for erasure in erasures}),
        )

    def backup(self, path: FilePath) -> None:
        """Copy the study to a new file, even while it is in use."""
        database.back_up(self.core.store.path, Path(path))

    def to_be_erased(self, patient_id: str) -> str:
        """The study's own spelling of the id that `erase` would remove. Refuses an id that it does not know."""
        self.core.require("release")
        return to_be_erased(self.core.store, str(patient_id))

    def erase(self, patient_id: str, **by: Unpack[By]) -> ErasedPatient:
        """Remove a patient from every data version, with their cases, the reasons that name them, and all drafts.

        Backups and exports made earlier are not touched. If another program's reading or a full disk keeps the old
        bytes in the file, this raises `sessions.database.NotOverwritten`; calling it again finishes the job.
        """
        author = self.core.author(by, "release")
        to_be_erased(self.core.store, str(patient_id))  # a mistyped id must cost no drafts
        Unsaved(self.core).forget_all()
        try:
            erased = erase(self.core.store, str(patient_id), author)
        finally:
            self.core.loaded.forget()
        return ErasedPatient(
            patient=erased.patient_id,
            versions=erased.body.versions,
            cases=len(erased.body.entries),
            reasons=len(erased.body.vouched),
            earlier=erased.earlier,
        )

    def erase_reason(self, position: int, **by: Unpack[By]) -> None:
        """Erase the reason of one log entry, such as one that holds a patient's name. The decision stays."""
        erase_reason(self.core.store, position, self.core.author(by, "release"))
