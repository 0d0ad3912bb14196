"""The log in words, and each rule's versions."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypedDict, cast

import pandas as pd

from sessions.entries.data import Import
from sessions.entries.decisions import Decision
from sessions.entries.settings import SettingsChange
from sessions.log import Entry
from sessions.review import CONTENT, PROPOSED
from workbench.output import as_csv
from workbench.setting_words import differences
from workbench.study.core import Core
from workbench.study.deciding import RuleId
from workbench.study.effects import rule_words, status_words
from workbench.study.view import View
from workbench.wording import action_words

_SHOWN = ("position", "at", "who", "kind", "rule", "summary", "reason", "hash")
_MOST_DIFFERENCES = 8


class Logged(TypedDict):
    """An entry of the log. It also has the fields of its kind, which `sessions.entries` describes."""

    position: int
    at: str
    who: str
    kind: str
    rule: int | None
    summary: str
    words: str  # the summary for clinicians, without rule syntax or the keys of settings
    reason: str
    hash: str


class Step(Logged):
    """An entry about a rule, with how the rule stood after it."""

    version: int
    text: str
    action: str
    mandatory: bool
    problem: str
    status: str
    reopened: str  # why it needed a fresh look
    rule_words: str  # its text, action, mandatory and problem, for clinicians
    changes: dict[str, list[Any]]  # before and after, for each of those four that it changed


@dataclass(frozen=True)
class Auditing:
    core: Core

    def length(self) -> int:
        """The position of the newest entry. Calls that take `seen` take this."""
        return len(self.core.store.state().log)

    def entries(self, rule_id: RuleId | None = None) -> list[Entry]:
        """The log as it is stored, or one rule's part of it. Unlike `log`, it reads no data and parses no rule."""
        state = self.core.store.state()
        return list(state.log if rule_id is None else state.history[state.rule(rule_id).id])

    def log(self, search: str = "", positions: Iterable[int] | None = None) -> list[Logged]:
        """Oldest first. `search` keeps the entries that hold those words in any letter case."""
        return list(self._found(search, range(1, self.length() + 1) if positions is None else positions))

    def newest(self, search: str = "") -> Iterator[Logged]:
        """As `log`, but the newest first, and only as far as it is read."""
        return self._found(search, range(self.length(), 0, -1))

    def log_csv(self, search: str = "") -> str:
        """Safe to open in a spreadsheet."""
        return as_csv(pd.DataFrame(self.log(search), columns=list(_SHOWN)).astype({"rule": "Int64"}))

    def titles(self) -> dict[int, str]:
        """A line for each rule, with its status."""
        view = self.core.view()
        return {
            id_: f"Rule {id_} ({status_words(view.state.status(rule))}): {view.data.words(rule.text)}"
            for id_, rule in view.state.rules.items()
        }

    def history(self, rule_id: RuleId) -> list[Step]:
        """Each entry about a rule, with how the rule then stood and what it changed."""
        view = self.core.view()
        steps, before = [], None
        for entry, rule in view.state.standings(view.state.rule(rule_id).id):
            changed = [key for key in CONTENT if before and getattr(before, key) != getattr(rule, key)]
            step = {
                "version": rule.version,
                "status": rule.verdict(view.state.approvals_at(entry.position)) or PROPOSED,
                "reopened": rule.reopened,
                "rule_words": rule_words(view.data.words(rule.text), rule.action, rule.mandatory, rule.problem),
                "changes": {key: [getattr(before, key), getattr(rule, key)] for key in changed},
            }
            steps.append(cast(Step, {**described(entry, view), **rule.content, **step}))
            before = rule
        return steps

    def _found(self, search: str, positions: Iterable[int]) -> Iterator[Logged]:
        state, wanted = self.core.store.state(), _plain(search)
        view = self.core.view(state) if state.data else None
        for position in positions:
            entry = described(state.log[position - 1], view)
            shown = (when(entry), entry["who"], entry["kind"], entry["summary"], entry["words"], entry["reason"])
            if not wanted or wanted in _plain(" ".join(shown)):
                yield entry


def described(entry: Entry, view: View | None) -> Logged:
    common = Logged(
        position=entry.position,
        at=entry.at,
        who=entry.who,
        kind=entry.body.kind,
        rule=entry.body.rule if isinstance(entry.body, Decision) else None,
        summary=entry.body.summary(),
        words=_words(entry, view),
        reason=entry.reason,
        hash=entry.hash,
    )
    return cast(Logged, {**entry.body.model_dump(mode="json", exclude={"case"}), **common})


def when(entry: Logged) -> str:
    """In UTC, to the minute."""
    return entry["at"][:16].replace("T", " ")


def _words(entry: Entry, view: View | None) -> str:
    match body := entry.body:
        case Decision(after=rule) if view:
            head, _, action = body.summary().partition(rule.text)
            words = f"{head}{view.data.words(rule.text)}"
            if action:
                words += f" Action: {action_words(rule.action)}."
            return f"{words} {rule.reopened}" if body.kind == "reopen" else words
        case SettingsChange(before=before, after=after) if before:
            found = [str(each) for each in differences(before, after)]
            more = f"\nand {len(found) - _MOST_DIFFERENCES} more" if len(found) > _MOST_DIFFERENCES else ""
            return "\n".join(found[:_MOST_DIFFERENCES]) + more or body.summary()
        case Import(shape="table"):
            return f"Imported data version {body.version}: {body.days:,} rows, {body.positive_days:,} of them positive"
    return str(body.summary())


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
