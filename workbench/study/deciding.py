"""Experts' decisions on rules. Each is one entry in the log, and a request that is sent twice decides once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypedDict, Unpack

from diaries.errors import Refusal
from rules.alerting.actions import LEARNED_ACTION, NO_RISK, known_action
from rules.language.parser import parse
from rules.language.printer import identity
from sessions.entries.decisions import Decision, DecisionKind, FiguresSeen
from sessions.log import Author
from sessions.review import ACCEPTED, DISPUTED, PROPOSED, REJECTED, Stale, Standing
from sessions.state import State
from sessions.store import Writer
from workbench.study.core import By, Core
from workbench.study.meanings import brought_back, change_since
from workbench.study.view import View

RuleId = int | str
_IN_PLAY = (ACCEPTED, PROPOSED, DISPUTED, REJECTED)
_WRITING = ("add", "edit", "retype")


class Decided(TypedDict):
    """How a rule stands after a decision."""

    id: int
    rule: str
    version: int
    action: str
    status: str
    position: int  # of the decision in the log, which `undo` takes
    warnings: list[str]  # what its author should know, such as a condition that never holds on this data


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
        """Write a rule, which counts as your approval. One that the study already has is approved, not doubled.

        For example: `study.add("symptom_fever >= 60", "emergency", mandatory=True, reason="Guideline")`
        """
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
                if _repeats(view.state, "add", before, author) and _alike(after, before):
                    return _decided(view.state, before)
            return record(writer, view, author, "add", before, after)

    def accept(self, rule_id: RuleId, **on: Unpack[On]) -> Decided:
        """Vote for a rule. Once it has the study's number of approvals, the next round looks for what it misses.

        For example: `study.accept(4, reason="Clinically plausible")`
        """

        def vote(rule: Standing, author: Author, view: View) -> Standing:
            view.data.rule(rule.text)
            return rule.voted(author.who, True, view.settings.approvals)

        return decide(self.core, "accept", rule_id, on, vote)

    def reject(self, rule_id: RuleId, **on: Unpack[On]) -> Decided:
        """Vote against a rule. Once it is rejected, neither it nor a near copy is proposed again."""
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
        """Make a new version, which counts as your approval of it. Whatever is not given stays as it is."""

        def edited(before: Standing, author: Author, view: View) -> Standing:
            content = {
                "text": str(view.data.rule(before.text if rule is None else rule)),
                "action": action and _action(action, view),
                "mandatory": mandatory,
                "problem": problem and _problem(problem, view),
            }
            return _saved(before, author, view, {key: value for key, value in content.items() if value is not None})

        return decide(self.core, "edit", rule_id, on, edited)

    def retype(self, rule_id: RuleId, action: str, **on: Unpack[On]) -> Decided:
        """Approve a rule with another action, such as "home-care"."""

        def retyped(before: Standing, author: Author, view: View) -> Standing:
            view.data.rule(before.text)
            return _saved(before, author, view, {"action": _action(action, view)})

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
            _refuse_twin(state, rule, before)
            view = self.core.view(state)
            after = brought_back(self.core, view, rule, before, position - 1)
            return record(writer, view, self.core.author(by), "undo", rule, after)


def decide(
    core: Core, kind: DecisionKind, rule_id: RuleId, on: On, change: Callable[[Standing, Author, View], Standing]
) -> Decided:
    version, seen = on.pop("version", None), on.pop("seen", None)
    author = core.author(on, "release" if kind == "settle" else "review")
    with core.store.writing() as writer:
        view, rule = core.view(writer.state), writer.state.rule(rule_id)
        if _repeats(view.state, kind, rule, author) and _alike(change(rule, author, view), rule):
            return _decided(view.state, rule)
        _refuse_stale(core, view, rule, version, seen)
        after = change(rule, author, view)
        _refuse_twin(view.state, rule, after)
        return record(writer, view, author, kind, rule, after)


def record(
    writer: Writer, view: View, author: Author, kind: DecisionKind, before: Standing | None, after: Standing
) -> Decided:
    warnings = view.vetted(view.data.rule(after.text), after.action) if kind in _WRITING else []
    if kind in _WRITING and before and before.rejects and not after.rejects:
        warnings.append(f"{' and '.join(before.rejects)} had rejected rule {before.id}.")
    figures = view.data.figures(after.text)
    seen = FiguresSeen(cost=figures.cost(view.costs), tp=figures.tp, fp=figures.fp, fn=figures.fn)
    version = view.state.data[-1].version
    writer.append(
        author, Decision(kind=kind, rule=after.id, before=before, after=after, figures=seen, data_version=version)
    )
    return _decided(writer.state, after, warnings)


def same_rule(state: State, wanted: str) -> Standing | None:
    """The rule with this `identity`; of several, the one that somebody approves."""
    return max(_with_identity(state, wanted), key=lambda rule: bool(rule.accepts), default=None)


def _with_identity(state: State, wanted: str) -> list[Standing]:
    return [rule for rule in state.rules.values() if _identity(rule.text) == wanted]


def _decided(state: State, rule: Standing, warnings: Sequence[str] = ()) -> Decided:
    return Decided(
        id=rule.id,
        rule=rule.text,
        version=rule.version,
        action=rule.action,
        status=state.status(rule),
        position=state.history[rule.id][-1].position,
        warnings=list(warnings),
    )


def _repeats(state: State, kind: DecisionKind, rule: Standing, author: Author) -> bool:
    """Whether this was the author's last word on the rule, and nothing has since asked them to look again."""
    own = [entry for entry in state.history[rule.id] if entry.who.casefold() == author.who.casefold()]
    if not own or (own[-1].kind, own[-1].reason) != (kind, author.reason):
        return False
    return rule.id not in state.worse and rule.id not in state.flagged


def _alike(one: Standing, other: Standing) -> bool:
    """Equal but for the order of the votes."""

    def ordered(rule: Standing) -> Standing:
        return replace(rule, accepts=tuple(sorted(rule.accepts)), rejects=tuple(sorted(rule.rejects)))

    return ordered(one) == ordered(other)


def _refuse_twin(state: State, before: Standing, after: Standing) -> None:
    """Two rules that always fire together would count as two signs, and escalate each other."""
    rewritten = _identity(after.text) != _identity(before.text)
    gains_approval = after.accepts and not before.accepts
    for twin in _with_identity(state, _identity(after.text)):
        status = state.status(twin)
        if twin.id != after.id and ((rewritten and status in _IN_PLAY) or (gains_approval and twin.accepts)):
            raise Refusal(
                f"Rule {after.id} would be the same as rule {twin.id}, which is {status}. Nothing was recorded. "
                f"Decide on rule {twin.id} instead, and reject rule {after.id} if it is no longer wanted."
            )


@lru_cache(maxsize=8192)
def _identity(text: str) -> str:
    return identity(parse(text))


def _refuse_stale(core: Core, view: View, rule: Standing, version: int | None, seen: int | None) -> None:
    state = view.state
    if seen is not None and (why := change_since(core, view, rule.text, seen)):
        raise Stale(f"Rule {rule.id} means something else since you saw it. {why} Nothing was recorded.")
    # Where several experts vote, another's vote on the same version is no news.
    harmless = ("accept", "reject") if state.settings.approvals > 1 else ()
    news = [e for e in state.history[rule.id] if seen is not None and e.position > seen and e.kind not in harmless]
    if news or version not in (None, rule.version):
        last = (news or state.history[rule.id])[-1]
        raise Stale(
            f"Rule {rule.id} has changed since you saw it ({last.kind} by {last.who}; it is at version "
            f"{rule.version}). Nothing was recorded. Look at it again, then decide."
        )


def _saved(rule: Standing, author: Author, view: View, content: dict[str, Any]) -> Standing:
    """Saving what is already there must not overturn a rejection."""
    if rule.has(content) and (rule.rejects or rule.withdrawn):
        status = view.state.status(rule)
        raise Refusal(f"Nothing was changed, so rule {rule.id} stays {status}. To approve it as it is, accept it.")
    return _changed(rule, author, view, content)


def _changed(rule: Standing, author: Author, view: View, content: dict[str, Any]) -> Standing:
    if rule.has(content):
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
