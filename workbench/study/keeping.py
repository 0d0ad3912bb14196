"""The checks and copies that keep a study safe, and erasure."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from rules.alerting.ruleset import RuleSet
from sessions import database
from sessions.erasure import erase
from workbench.study.core import By, Core, FilePath


@dataclass(frozen=True)
class Keeping:
    core: Core

    def verify(self, release: FilePath | None = None) -> dict[str, Any]:
        """Refuses if the log, the data or a release was altered, or if the log does not lead to this export."""
        state = self.core.store.verify(RuleSet.load(release).release if release else None)
        return {"entries": len(state.log), "data_versions": len(state.data), "releases": len(state.releases)}

    def backup(self, path: FilePath) -> None:
        database.back_up(self.core.store.path, Path(path))

    def erase(self, patient_id: str, **by: Unpack[By]) -> dict[str, Any]:
        """Remove a patient from every data version. Backups and exports made earlier are not touched."""
        entry = erase(self.core.store, str(patient_id), self.core.author(by, "release"))
        self.core.loaded.forget()
        return {"versions": entry.body.versions, "cases": len(entry.body.entries)}
