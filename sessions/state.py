"""What a study is now. All of it is derived from the log."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

from diaries.errors import Refusal
from sessions import review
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
    stability: dict[str, float] = field(default_factory=dict)  # by the text that was learned
    worse: dict[int, dict[str, float]] = field(default_factory=dict)  # on new data, and not looked at since
    setting_values: dict[str, Any] = field(default_factory=dict)
    data: list[dict[str, Any]] = field(default_factory=list)  # each data version's import, as erasures left it
    rounds: list[Entry] = field(default_factory=list)
    releases: list[Entry] = field(default_factory=list)
    erasures: list[Entry] = field(default_factory=list)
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
        return {p["id"]: p["weak"] for p in self.rounds[-1].body["proposals"]} if self.rounds else {}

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

    def standings(self, rule_id: int) -> list[tuple[Entry, Standing]]:
        """How the rule stood after each entry about it."""
        return [(entry, _standing(entry, rule_id)) for entry in self.history[rule_id]]

    def after(self, entries: Iterable[Entry]) -> "State":
        if not (entries := list(entries)):
            return self
        state = replace(self, **{name: getattr(self, name).copy() for name in self.__dataclass_fields__})
        for entry in entries:
            state._apply(entry)
        return state

    def _apply(self, entry: Entry) -> None:
        body = entry.body
        self.log.append(entry)
        if "consulted" in body:
            self.consulted.add(body["consulted"])
        if "rule" in body:
            self._stand(entry, body["rule"])
            self.worse.pop(body["rule"], None)
        match entry.kind:
            case "settings":
                self.setting_values |= body["after"]
                if "causes" in body["after"]:
                    self.causes_approved_by = []
            case "import":
                self.data.append(body)
                self.worse |= {int(rule): shares for rule, shares in body["worse"].items()}
            case "round":
                self.rounds.append(entry)
                for proposal in body["proposals"]:
                    self.stability[proposal["text"]] = proposal["stability"]
                    if proposal["id"] not in self.rules:
                        self._stand(entry, proposal["id"])
            case "release":
                self.releases.append(entry)
            case "erase":
                self.erasures.append(entry)
                self.data = [
                    each | {"digest": body["digests"].get(each["digest"], each["digest"])} for each in self.data
                ]
            case "approve-causes":
                self.causes_approved_by.append(entry.who)
            case "bar":
                self.barred.add((body["what"], body["which"]))
            case "unbar":
                self.barred.discard((body["what"], body["which"]))
            case "correct" | "confirm-cause" if entry.personal:
                cases = self.corrections if entry.kind == "correct" else self.causes
                case = entry.personal["patient"], entry.personal["date"]
                cases.pop(case, None)
                if entry.personal["as"]:
                    cases[case] = entry.personal["as"]

    def _stand(self, entry: Entry, rule_id: int) -> None:
        self.rules[rule_id] = _standing(entry, rule_id)
        self.history[rule_id] = (*self.history.get(rule_id, ()), entry)


def _standing(entry: Entry, rule_id: int) -> Standing:
    if entry.kind != "round":
        return Standing.read(entry.body["after"])
    return Standing(rule_id, next(p["text"] for p in entry.body["proposals"] if p["id"] == rule_id), "learner")


@lru_cache(maxsize=8)
def _settings(values: str) -> Settings:
    return Settings.checked(json.loads(values), "The study's settings")
