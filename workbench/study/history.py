"""The log in words, each rule's versions, and the checks and copies that keep them safe."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from rules.alerting.ruleset import RuleSet
from sessions.log import Entry
from sessions.review import CONTENT
from workbench.output import as_csv
from workbench.study.base import FilePath, StudyBase
from workbench.study.deciding import RuleId

_VERBS = {"add": "Added", "accept": "Accepted", "reject": "Rejected", "settle": "Settled", "edit": "Edited"}
_VERBS |= {"retype": "Retyped", "revert": "Reverted", "undo": "Undid a decision on", "restore": "Restored"}
_SHOWN = ("position", "at", "who", "kind", "rule", "summary", "reason", "hash")


class History(StudyBase):
    def log(self, search: str = "", positions: Iterable[int] | None = None) -> list[dict[str, Any]]:
        """Oldest first. `search` keeps the entries that hold those words in any letter case."""
        log = self.store.state().log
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
        state = self.store.state()
        steps, before = [], None
        for entry, rule in state.standings(state.rule(rule_id).id):
            changed = [key for key in CONTENT if before and getattr(before, key) != getattr(rule, key)]
            changes = {key: [getattr(before, key), getattr(rule, key)] for key in changed}
            steps.append(described(entry) | {"version": rule.version, **rule.content, "changes": changes})
            before = rule
        return steps

    def verify(self, release: FilePath | None = None) -> dict[str, Any]:
        """Refuses if the log, the data or a release was altered, or if the log does not lead to this export."""
        state = self.store.verify(RuleSet.load(release).release if release else None)
        return {"entries": len(state.log), "data_versions": len(state.data), "releases": len(state.releases)}

    def backup(self, path: FilePath) -> None:
        self.store.back_up(Path(path))


def described(entry: Entry) -> dict[str, Any]:
    reason = entry.personal["reason"] if entry.personal else entry.reason
    head = {"position": entry.position, "at": entry.at, "who": entry.who, "kind": entry.kind, "rule": None}
    return (
        entry.body
        | head
        | {"rule": entry.body.get("rule"), "summary": _summary(entry), "reason": reason, "hash": entry.hash}
    )


def _summary(entry: Entry) -> str:
    body, case = entry.body, entry.personal
    if "rule" in body:
        after = body["after"]
        gone = " (withdrawn)" if after["withdrawn"] else ""
        return (
            f"{_VERBS[entry.kind]} rule {after['id']}, version {after['version']}{gone}: "
            f"{after['text']} → {after['action']}"
        )
    match entry.kind:
        case "settings":
            return (
                f"Changed {', '.join(_changes(body['before'], body['after'], '')[:8])}"
                if body["before"]
                else "Set the study up"
            )
        case "import":
            counts = f"{body['patients']:,} patients, {body['days']:,} days, {body['visits']:,} visits"
            return f"Imported data version {body['version']}: {counts}{', simulated' * body['simulated']}"
        case "round":
            passed = sum(not proposal["weak"] for proposal in body["proposals"])
            return (
                f"Round {body['round']} ({body['learner']}): {passed} proposed, "
                f"{len(body['proposals']) - passed} runners-up"
            )
        case "release":
            return f"Release {body['release']}, with rules {', '.join(map(str, body['rules']))}"
        case "test-check":
            return f"Consulted the test patients: {body['what']}"
        case "bar" | "unbar":
            return f"{'Barred' if entry.kind == 'bar' else 'Lifted the bar on'} the {body['what']} {body['which']}"
        case "erase":
            return f"Erased a patient from data versions {', '.join(map(str, body['versions']))}"
        case "approve-causes":
            return "Approved the knowledge base of causes"
    if case is None:
        return "About a patient who has since been erased"
    what = (
        f"confirmed the cause {case['as']}"
        if entry.kind == "confirm-cause"
        else f"corrected as {case['as'] or 'in the files'}"
    )
    return f"Patient {case['patient']}, {case['date']}: {what}"


def _changes(before: Any, after: Any, path: str) -> list[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        keys = dict.fromkeys([*after, *before])
        return [change for key in keys for change in _changes(before.get(key), after.get(key), f"{path}.{key}")]
    if before == after:
        return []
    return [
        f"{path[1:]} from {before:g} to {after:g}"
        if all(isinstance(x, int | float) for x in (before, after))
        else path[1:]
    ]
