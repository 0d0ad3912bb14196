"""What a study is now. All of it is derived from the log."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION
from sessions import review
from sessions.entries.base import Body
from sessions.entries.cases import CauseConfirmed, Correction
from sessions.entries.data import Erasure, Import, Worse
from sessions.entries.decisions import Decision, Look
from sessions.entries.live import Monitoring
from sessions.entries.releases import SignOff
from sessions.entries.rounds import Proposed, Round
from sessions.entries.settings import Bar, CausesApprovals, CausesApproved, SettingsChange
from sessions.log import Entry
from sessions.review import Standing
from sessions.settings import Settings

Case = tuple[str, str]  # patient, ISO date


@dataclass(eq=False)
class State:
    """Never changed once made, so threads can share it."""

    log: list[Entry] = field(default_factory=list)
    rules: dict[int, Standing] = field(default_factory=dict)
    history: dict[int, tuple[Entry, ...]] = field(default_factory=dict)  # the entries about each rule
    learned: dict[str, Proposed] = field(default_factory=dict)  # by the text that was learned
    worse: dict[int, Worse] = field(default_factory=dict)  # on new data, and not looked at since
    flagged: dict[int, str] = field(default_factory=dict)  # by monitoring, and not looked at since
    setting_values: dict[str, Any] = field(default_factory=dict)
    data: list[Import] = field(default_factory=list)  # each data version's import, as erasures left it
    rounds: list[Entry[Round]] = field(default_factory=list)
    releases: list[Entry[SignOff]] = field(default_factory=list)
    erasures: list[Entry[Erasure]] = field(default_factory=list)
    corrections: dict[Case, str] = field(default_factory=dict)
    causes: dict[Case, str] = field(default_factory=dict)  # confirmed, in that order
    causes_approved_by: list[str] = field(default_factory=list)
    barred: set[tuple[str, str]] = field(default_factory=set)  # ("term" or "column", which)
    consulted: set[str] = field(default_factory=set)  # a digest of each distinct look at the test patients

    @property
    def head(self) -> Entry | None:
        return self.log[-1] if self.log else None

    @cached_property
    def settings(self) -> Settings:
        return _settings(json.dumps(self.setting_values))

    @cached_property
    def newest_proposals(self) -> dict[int, bool]:
        """For each rule that the newest round proposed, whether only as a runner-up."""
        return {p.id: p.weak for p in self.rounds[-1].body.proposals} if self.rounds else {}

    def status(self, rule: Standing) -> str:
        if verdict := rule.verdict(self.settings.approvals):
            return verdict
        if rule.id not in self.newest_proposals:
            return review.SUPERSEDED
        return review.RUNNER_UP if self.newest_proposals[rule.id] else review.PROPOSED

    @cached_property
    def approved(self) -> list[Standing]:
        return [rule for rule in self.rules.values() if self.status(rule) == review.ACCEPTED]

    def rule(self, rule_id: int | str) -> Standing:
        for known in self.rules:
            if str(known) == str(rule_id).strip():
                return self.rules[known]
        raise Refusal(f"There is no rule {rule_id}. workbench rules lists them.")

    def entries[AnyBody: Body](self, kind: type[AnyBody]) -> list[Entry[AnyBody]]:
        """Those of one kind, oldest first."""
        return [entry for entry in self.log if isinstance(entry.body, kind)]

    def standings(self, rule_id: int) -> list[tuple[Entry, Standing]]:
        """How the rule stood after each entry about it."""
        return [(entry, _standing(entry.body, rule_id)) for entry in self.history[rule_id]]

    def approvals_at(self, position: int) -> int:
        """How many approvals a rule needed at this position of the log."""
        changes = (entry.body.after for entry in reversed(self.entries(SettingsChange)) if entry.position <= position)
        return int(next(change["approvals"] for change in changes if "approvals" in change))

    def at(self, position: int) -> State:
        """As it was once the entry at this position had been written."""
        return State().after(self.log[:position])

    def after(self, entries: Iterable[Entry]) -> State:
        if not (entries := list(entries)):
            return self
        state = replace(self, **{name: getattr(self, name).copy() for name in self.__dataclass_fields__})
        for entry in entries:
            state._apply(entry)
        return state

    def _apply(self, entry: Entry) -> None:
        self.log.append(entry)
        match body := entry.body:
            case Decision():
                self._stand(entry, body.rule)
                if body.kind != "rename":  # nobody has looked at the rule
                    self.worse.pop(body.rule, None)
                    self.flagged.pop(body.rule, None)
            case SettingsChange():
                self.setting_values |= body.after
                if "causes" in body.after:
                    self.causes_approved_by = []
            case Import():
                self.data.append(body)
                self.worse |= body.worse
            case Round():
                self.rounds.append(entry)
                for proposal in body.proposals:
                    self.learned[proposal.text] = proposal
                    if proposal.id not in self.rules or self._offered_otherwise(proposal):
                        self._stand(entry, proposal.id)
            case Monitoring():
                self.flagged |= body.flagged
            case Look():
                self.consulted.add(body.consulted)
            case SignOff():
                self.releases.append(entry)
                if body.consulted:
                    self.consulted.add(body.consulted)
            case Erasure():
                self.erasures.append(entry)
                self.data = [
                    each.model_copy(update={"digest": body.digests.get(each.digest, each.digest)}) for each in self.data
                ]
            case CausesApproved():
                self.causes_approved_by.append(entry.who)
            case CausesApprovals():
                self.causes_approved_by = list(body.approved_by)
            case Bar(kind="bar"):
                self.barred.add((body.what, body.which))
            case Bar(kind="unbar"):
                self.barred.discard((body.what, body.which))
            case Correction(case=case) | CauseConfirmed(case=case) if case:
                labels = self.corrections if isinstance(body, Correction) else self.causes
                labels.pop((case.patient, case.date), None)
                if case.label:
                    labels[case.patient, case.date] = case.label

    def _offered_otherwise(self, proposal: Proposed) -> bool:
        """A rule that nobody has decided on takes the action that the newest round gives it."""
        undecided = isinstance(self.history[proposal.id][-1].body, Round)
        return undecided and self.rules[proposal.id].action != (proposal.action or LEARNED_ACTION)

    def _stand(self, entry: Entry, rule_id: int) -> None:
        self.rules[rule_id] = _standing(entry.body, rule_id)
        self.history[rule_id] = (*self.history.get(rule_id, ()), entry)


def _standing(body: Decision | Round, rule_id: int) -> Standing:
    if isinstance(body, Decision):
        return body.after
    proposal = next(proposal for proposal in body.proposals if proposal.id == rule_id)
    return Standing(rule_id, proposal.text, "learner", action=proposal.action or LEARNED_ACTION)


@lru_cache(maxsize=8)
def _settings(values: str) -> Settings:
    return Settings.checked(json.loads(values), "The study's settings")
