"""Entries for settings, clinical knowledge, and what is barred from learning."""

from typing import Any, Literal

from sessions.entries.base import Body


class SettingsChange(Body):
    """The top-level keys that changed. A study's first entry holds every key, and nothing `before`."""

    kind: Literal["settings"] = "settings"
    before: dict[str, Any]
    after: dict[str, Any]

    def summary(self) -> str:
        if not self.before:
            return "Set the study up"
        return f"Changed {', '.join(_changes(self.before, self.after, '')[:8])}"


class Bar(Body):
    kind: Literal["bar", "unbar"]
    what: Literal["term", "column"]
    which: str

    def summary(self) -> str:
        return f"{'Barred' if self.kind == 'bar' else 'Lifted the bar on'} the {self.what} {self.which}"


class CausesApproved(Body):
    kind: Literal["approve-causes"] = "approve-causes"

    def summary(self) -> str:
        return "Approved the knowledge base of causes"


class CausesApprovals(Body):
    """Who stands behind the knowledge base from now on: approvals that are carried over, or ended."""

    kind: Literal["causes-approvals"] = "causes-approvals"
    approved_by: list[str]

    def summary(self) -> str:
        if not self.approved_by:
            return "The knowledge base of causes needs approving again"
        return f"The knowledge base of causes stays approved by {', '.join(self.approved_by)}"


def _changes(before: Any, after: Any, path: str) -> list[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        keys = dict.fromkeys([*after, *before])
        return [*_changes(before.get(key), after.get(key), f"{path}.{key}") for key in keys]
    if before == after:
        return []
    if isinstance(before, int | float) and isinstance(after, int | float):
        return [f"{path[1:]} from {before:g} to {after:g}"]
    return [path[1:]]
