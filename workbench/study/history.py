"""The log in words, and each rule's versions."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from sessions.entries.decisions import Decision
from sessions.log import Entry
from sessions.review import CONTENT
from workbench.output import as_csv
from workbench.study.core import Core
from workbench.study.deciding import RuleId

_SHOWN = ("position", "at", "who", "kind", "rule", "summary", "reason", "hash")


@dataclass(frozen=True)
class Auditing:
    core: Core

    def log(self, search: str = "", positions: Iterable[int] | None = None) -> list[dict[str, Any]]:
        """Oldest first. `search` keeps the entries that hold those words in any letter case."""
        log = self.core.store.state().log
        entries = map(described, log if positions is None else (log[position - 1] for position in positions))
        wanted = search.casefold()
        return [
            e
            for e in entries
            if not wanted or wanted in f"{e['who']} {e['kind']} {e['summary']} {e['reason']}".casefold()
        ]

    def log_csv(self, search: str = "") -> str:
        return as_csv(pd.DataFrame(self.log(search), columns=list(_SHOWN)).astype({"rule": "Int64"}))

    def history(self, rule_id: RuleId) -> list[dict[str, Any]]:
        """Each entry about a rule, with how the rule then stood and what it changed."""
        state = self.core.store.state()
        steps, before = [], None
        for entry, rule in state.standings(state.rule(rule_id).id):
            changed = [key for key in CONTENT if before and getattr(before, key) != getattr(rule, key)]
            changes = {key: [getattr(before, key), getattr(rule, key)] for key in changed}
            steps.append(described(entry) | {"version": rule.version, **rule.content, "changes": changes})
            before = rule
        return steps


def described(entry: Entry) -> dict[str, Any]:
    return entry.body.model_dump(mode="json", exclude={"case"}) | {
        "position": entry.position,
        "at": entry.at,
        "who": entry.who,
        "rule": entry.body.rule if isinstance(entry.body, Decision) else None,
        "summary": entry.body.summary(),
        "reason": entry.reason,
        "hash": entry.hash,
    }
