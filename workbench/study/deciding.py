"""Experts' decisions on rules. Each is one entry in the log."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Unpack

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION, NO_RISK, known_action
from rules.language.parser import parse
from rules.language.printer import identity
from sessions.entries.decisions import Decision, DecisionKind, FiguresSeen
from sessions.log import Author
from sessions.review import ACCEPTED, Stale, Standing
from sessions.state import State
from sessions.store import Writer
from workbench.study.core import By, Core
from workbench.study.view import View

RuleId = int | str
Decided = dict[str, Any]  # the rule's id, text, version, action and status, and the log entry's position


class On(By, total=False):
    """What the reviewer was looking at. If the rule has changed since, the decision is refused."""

    version: int | None
    seen: int | None  # a position in the log


@dataclass(frozen=True)
class Deciding:
    core: Core

    def add(
        self, rule: str, action: str = LEARNED_ACTION, mandatory: bool = False, problem: str = "", **by: Unpack[By]
    ) -> Decided:
        """A rule that the study already has is approved, not doubled."""
        author = self.core.author(by)
        with self.core.store.writing() as writer:
            view = self.core.view(writer.state)
            parsed = view.data.rule(rule)
            content: dict[str, Any] = {
                "action": _action(action, view),
                "mandatory": mandatory,
                "problem": _problem(problem, view),
            }
            before = same_rule(writer.state, identity(parsed))
            if before is None:
                after = Standing(len(writer.state.rules) + 1, str(parsed), "expert", accepts=(author.who,), **content)
            elif writer.state.status(before) == ACCEPTED and before.action != content["action"]:
                raise Refusal(f"This is approved rule {before.id}, with the action {before.action}. Retype that rule.")
            else:
                content |= {"mandatory": mandatory or before.mandatory, "problem": content["problem"] or before.problem}
                after = _changed(before, author, view, content)
            return record(writer, view, author, "add", before, after)

    def accept(self, rule_id: RuleId, **on: Unpack[On]) -> Decided:
        def vote(rule: Standing, author: Author, view: View) -> Standing:
            view.data.rule(rule.text)
            return rule.voted(author.who, True, view.settings.approvals)

        return decide(self.core, "accept", rule_id, on, vote)

    def reject(self, rule_id: RuleId, **on: Unpack[On]) -> Decided:
        return decide(
            self.core, "reject", rule_id, on, lambda rule, by, view: rule.voted(by.who, False, view.settings.approvals)
        )

    def edit(
        self,
        rule_id: RuleId,
        rule: str | None = None,
        action: str | None = None,
        mandatory: bool | None = None,
        problem: str | None = None,
        **on: Unpack[On],
    ) -> Decided:
        """Whatever is not given stays as it is."""

        def edited(before: Standing, author: Author, view: View) -> Standing:
            content = {
                "text": str(view.data.rule(before.text if rule is None else rule)),
                "action": action and _action(action, view),
                "mandatory": mandatory,
                "problem": problem and _problem(problem, view),
            }
            return _changed(before, author, view, {key: value for key, value in content.items() if value is not None})

        return decide(self.core, "edit", rule_id, on, edited)

    def retype(self, rule_id: RuleId, action: str, **on: Unpack[On]) -> Decided:
        def retyped(before: Standing, author: Author, view: View) -> Standing:
            view.data.rule(before.text)
            return _changed(before, author, view, {"action": _action(action, view)})

        return decide(self.core, "retype", rule_id, on, retyped)

    def settle(self, rule_id: RuleId, accept: bool, **on: Unpack[On]) -> Decided:
        """End a disagreement between experts, one way or the other."""
        return decide(
            self.core,
            "settle",
            rule_id,
            on,
            lambda rule, by, view: rule.settled(by.who, accept, view.settings.approvals),
        )

    def undo(self, position: int, **by: Unpack[By]) -> Decided:
        """Take back the decision at this position of the log, if it is still the newest on its rule."""
        with self.core.store.writing() as writer:
            state = writer.state
            if not 0 < position <= len(state.log) or not isinstance(body := state.log[position - 1].body, Decision):
                raise Refusal(f"Entry {position} is not a decision on a rule.")
            rule = state.rules[body.rule]
            if state.history[rule.id][-1].position != position:
                raise Stale(f"Rule {rule.id} has had another decision since. Revert it from its history instead.")
            before = body.before or replace(rule, accepts=(), withdrawn=True)
            return record(writer, self.core.view(state), self.core.author(by), "undo", rule, rule.restored(before))


def decide(
    core: Core, kind: DecisionKind, rule_id: RuleId, on: On, change: Callable[[Standing, Author, View], Standing]
) -> Decided:
    version, seen = on.pop("version", None), on.pop("seen", None)
    author = core.author(on, "release" if kind == "settle" else "review")
    with core.store.writing() as writer:
        view, rule = core.view(writer.state), writer.state.rule(rule_id)
        _refuse_stale(writer.state, rule, version, seen)
        return record(writer, view, author, kind, rule, change(rule, author, view))


def record(
    writer: Writer, view: View, author: Author, kind: DecisionKind, before: Standing | None, after: Standing
) -> Decided:
    figures = view.data.figures(after.text)
    seen = FiguresSeen(cost=figures.cost(view.costs), tp=figures.tp, fp=figures.fp, fn=figures.fn)
    version = view.state.data[-1].version
    entry = writer.append(
        author, Decision(kind=kind, rule=after.id, before=before, after=after, figures=seen, data_version=version)
    )
    decided = {"id": after.id, "rule": after.text, "version": after.version, "action": after.action}
    return decided | {"status": writer.state.status(after), "position": entry.position}


def same_rule(state: State, wanted: str) -> Standing | None:
    return next((rule for rule in state.rules.values() if _identity(rule.text) == wanted), None)


@lru_cache(maxsize=8192)
def _identity(text: str) -> str:
    return identity(parse(text))


def _refuse_stale(state: State, rule: Standing, version: int | None, seen: int | None) -> None:
    # Where several experts vote, another's vote on the same version is no news.
    harmless = ("accept", "reject") if state.settings.approvals > 1 else ()
    news = [e for e in state.history[rule.id] if seen is not None and e.position > seen and e.kind not in harmless]
    if news or version not in (None, rule.version):
        last = (news or state.history[rule.id])[-1]
        raise Stale(
            f"Rule {rule.id} has changed since you saw it ({last.kind} by {last.who}; it is at version "
            f"{rule.version}). Nothing was recorded. Look at it again, then decide."
        )


def _changed(rule: Standing, author: Author, view: View, content: dict[str, Any]) -> Standing:
    if rule.content | content == rule.content:
        return rule.voted(author.who, True, view.settings.approvals)
    return rule.changed(author.who, **content)


def _action(name: str, view: View) -> str:
    return known_action(name, [*view.settings.actions, NO_RISK])


def _problem(name: str, view: View) -> str:
    """In the knowledge base's spelling, if it has this cause."""
    name = " ".join(name.split())
    if len(name) > 60 or not name.isprintable():
        raise Refusal("Name the problem in up to 60 characters, such as infection.")
    return next((cause for cause in view.settings.causes.names if cause.casefold() == name.casefold()), name)
