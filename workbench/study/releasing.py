"""Numbered, immutable releases of the approved set."""

from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import pandas as pd

from diaries.errors import Refusal
from rules.alerting.budget import Burden
from rules.alerting.explaining import alert_table
from rules.alerting.ruleset import RuleSet
from rules.scoring.workload import Load, burden, workload
from sessions.entries.data import Import
from sessions.entries.decisions import Decision
from sessions.entries.releases import SignOff
from sessions.entries.settings import CausesApprovals, CausesApproved, SettingsChange
from sessions.log import Author
from sessions.review import Stale
from sessions.store import Writer
from workbench.output import write_text
from workbench.study.core import By, Core, FilePath
from workbench.study.drafting import made_release
from workbench.study.release_changes import Comparison, compared
from workbench.study.signing import ToSign, obstacles, to_sign
from workbench.study.undoing import EVERYTHING, restore_release
lazy from rules.export.sql import as_sql
lazy from workbench.study.printing import printed_protocol

FORMATS = ("json", "sql", "html")
_CHANGES_A_RELEASE = Decision | SettingsChange | Import | CausesApproved | CausesApprovals
_OF_THE_SIGN_OFF: dict[str, Any] = {
    **dict.fromkeys(("release", "released_at", "released_by", "log_position", "log_head", "content_hash"), True),
    "figures": {"test_consultations"},
}


class Released(TypedDict):
    release: int
    at: str
    who: str
    rules: list[int]
    hash: str


@dataclass(frozen=True)
class Releasing:
    core: Core

    def to_sign(self) -> ToSign:
        """What a release made now would hold, how that differs from the newest, and what stands in its way."""
        view = self.core.view()
        return to_sign(view, self.core.store.release(len(view.state.releases)) if view.state.releases else None)

    def release(self, seen: int | None = None, **by: Unpack[By]) -> RuleSet:
        """Sign off the approved rules. If the newest release holds just what this one would, that one is given.

        With `seen`, a position in the log, it is refused if the rules changed since.
        """
        with self.core.store.writing() as writer:
            for entry in reversed(writer.state.log[seen:]) if seen is not None else ():
                if isinstance(entry.body, SignOff):
                    raise Stale(
                        f"{entry.who} has just signed off release {entry.body.release}. No second one was made."
                    )
                if isinstance(entry.body, _CHANGES_A_RELEASE):
                    raise Stale(f"{entry.who} changed the study meanwhile. Check the set again, then release.")
            return self._release(writer, self.core.author(by, "release"))

    def releases(self) -> list[Released]:
        """Oldest first."""
        return [
            Released(
                release=entry.body.release, at=entry.at, who=entry.who, rules=entry.body.rules, hash=entry.body.hash
            )
            for entry in self.core.store.state().releases
        ]

    def ruleset(self, release: int | None = None) -> RuleSet:
        """The newest release, or an older one."""
        if not (newest := len(self.core.store.state().releases)):
            raise Refusal("Nothing has been released yet. Run workbench release first.")
        return RuleSet(self.core.store.release(newest if release is None else release))

    def export(
        self, path: FilePath | None = None, format: str = "json", dialect: str = "duckdb", release: int | None = None
    ) -> str:
        """Gives the text, and writes it to `path` if there is one."""
        ruleset = self.ruleset(release)
        if format == "json":
            text = ruleset.release.as_json() + "\n"
        elif format == "sql":
            text = as_sql(ruleset, dialect)
        elif format == "html":
            text = printed_protocol(ruleset.release, self.core)
        else:
            raise Refusal(f"There is no format {format}. Choose {', '.join(FORMATS)}.")
        if path is not None:
            write_text(path, text, self.core.path)
        return text

    def alerts(self, cooldown: bool = True) -> pd.DataFrame:
        """What the approved rules raise on the development patients, in the form that `RuleSet.alerts` gives."""
        view = self.core.view()
        matcher = view.data.development.matcher
        return alert_table(view.alerter, view.alerter.alerts(matcher, cooldown), matcher).reset_index(drop=True)

    def workload(self) -> list[Load]:
        """The approved set's alerts by action and recipient, on the development patients."""
        return workload(self.core.view().assessment)

    def burden(self) -> Burden:
        """The approved set's alerts on a mean and a busy day, beside the budget."""
        view = self.core.view()
        return burden(view.assessment, view.settings.budget)

    def compare_releases(self, old: int, new: int) -> Comparison:
        """What differs, and the alerts gained and lost on today's development patients."""
        return compared(self.ruleset(old), self.ruleset(new), self.core.view().data.development.cohort)

    def restore(self, release: int, **by: Unpack[By]) -> RuleSet:
        """Bring rules, actions, policy, knowledge and causes back to an older release, and release that anew.

        `Undoing.bring_back` does part of that, and releases nothing.
        """
        author, ids = self.core.author(by, "release"), [rule.id for rule in self.core.store.release(release).rules]
        with self.core.store.writing() as writer:
            restore_release(self.core, writer, release, EVERYTHING, author)
            if short := [id_ for id_ in ids if writer.state.rules[id_] not in writer.state.approved]:
                raise Refusal(f"Rule {short[0]} had fewer approvals then than the study asks for now.")
            return self._release(writer, author)

    def _release(self, writer: Writer, author: Author) -> RuleSet:
        view = self.core.view(writer.state)
        if found := obstacles(view):
            raise Refusal(found[0])
        consulted = view.consultation(view.alerter) if view.data.test else None
        release = made_release(view, author, len(view.state.consulted | {consulted} - {None}))
        if view.state.releases:
            newest = self.core.store.release(len(view.state.releases))
            the_same = newest.model_dump(exclude=_OF_THE_SIGN_OFF) == release.model_dump(exclude=_OF_THE_SIGN_OFF)
            # The printed protocol also shows settings and data that the release's file does not hold.
            since = (entry.body for entry in view.state.log[newest.log_position :])
            if the_same and not any(isinstance(body, SettingsChange | Import) for body in since):
                return RuleSet(newest)
        writer.add_release(release)
        ids = [rule.id for rule in release.rules]
        writer.append(
            author, SignOff(release=release.release, hash=release.content_hash, rules=ids, consulted=consulted)
        )
        return RuleSet(release)
