"""What reviewers have entered in the app and not saved, in a file beside the study, so that it outlasts a restart.

A draft is no decision: it is not in the log or in a backup. It may name a patient, so an erasure deletes them all.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from diaries.errors import Refusal
from workbench.output import write_text
from workbench.study.core import Core

_writing = threading.Lock()


@dataclass(frozen=True)
class Unsaved:
    core: Core

    def drafts(self) -> dict[str, Any]:
        """The reviewer's, by their forms' names."""
        return self._everyones().get(self._owner, {})

    def keep(self, name: str, draft: Any) -> None:
        """`draft` is what JSON can hold, or None to forget it. Where nothing can be written, work goes on without."""
        with _writing, suppress(OSError, Refusal):
            everyones = self._everyones()
            own = everyones.setdefault(self._owner, {})
            if own.pop(name, None) == draft:
                return
            if draft is not None:
                own[name] = draft
            if any(everyones.values()):
                self._path.touch(0o600)
                write_text(self._path, json.dumps(everyones))
            else:
                self._path.unlink()

    def forget_all(self) -> None:
        with _writing:
            self._path.unlink(missing_ok=True)

    @property
    def _path(self) -> Path:
        return self.core.path.with_name(f"{self.core.path.name}.drafts")

    @property
    def _owner(self) -> str:
        """With the log's first hash, since another study may later have this one's name."""
        first = [entry.hash for entry in self.core.store.state().log[:1]]
        return " ".join([*first, (self.core.reviewer or "").casefold()])

    def _everyones(self) -> dict[str, dict[str, Any]]:
        try:
            return dict(json.loads(self._path.read_bytes()))
        except OSError, ValueError:
            return {}
