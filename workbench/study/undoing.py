"""Going back to how things were. The log only grows: going back is itself an entry."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Literal, Unpack, get_args

from diaries.errors import Refusal
from sessions.entries.decisions import Decision
from sessions.entries.settings import CausesApprovals, SettingsChange
from sessions.log import Author, Entry
from sessions.review import Stale, Standing
from sessions.state import State
from sessions.store import Writer
from workbench.study.configuring import change_settings, settings_author
from workbench.study.core import By, Core
from workbench.study.deciding import Decided, On, RuleId, decide, record
from workbench.study.effects import Effects, effects, in_service
from workbench.study.meanings import brought_back, causes_redefined, under
from workbench.study.view import View

Restorable = Literal["policy", "actions", "knowledge", "causes"]
EVERYTHING: tuple[Restorable, ...] = get_args(Restorable)


@dataclass(frozen=True)
class Undoing:
    core: Core

    def revert(self, rule_id: RuleId, to: int, **on: Unpack[On]) -> Decided:
        """An earlier version returns with the votes that it last had. The present one returns to how it began.

        If the knowledge has given that version another meaning since, it waits for a fresh look instead.
        """
        return decide(self.core, "revert", rule_id, on, lambda rule, _, view: _reverted(self.core, view, rule, to))

    def rehearse_revert(self, rule_id: RuleId, to: int, **by: Unpack[By]) -> Effects:
        """What `revert` would do. Nothing is written."""
        with self.core.store.rehearsing() as writer:
            view, rule = self.core.view(writer.state), writer.state.rule(rule_id)
            record(writer, view, self.core.author(by), "revert", rule, _reverted(self.core, view, rule, to))
        return effects(view, View(writer.state, view.data))

    def bring_back(
        self, release: int, also: Collection[Restorable] = (), seen: int | None = None, **by: Unpack[By]
    ) -> Effects:
        """Make an older release's rules the approved set again, without releasing it. `also` names settings to follow.

        With `seen`, a position in the log, it is refused if rules or settings have changed since.
        """
        with self.core.store.writing() as writer:
            if seen is not None and _touched(writer.state.log[seen:]):
                raise Stale("Rules or settings have changed since you looked. Nothing was restored.")
            before = self.core.view(writer.state)
            restore_release(self.core, writer, release, also, self.core.author(by, "release"))
        return effects(before, self.core.view(writer.state))

    def rehearse_bringing_back(self, release: int, also: Collection[Restorable] = (), **by: Unpack[By]) -> Effects:
        """What `bring_back` would do. Nothing is written."""
        with self.core.store.rehearsing() as writer:
            before = self.core.view(writer.state)
            restore_release(self.core, writer, release, also, self.core.author(by, "release"))
        return effects(before, self.core.view(writer.state))

    def take_back(self, entries: range, **by: Unpack[By]) -> Effects:
        """Undo the change whose `Effects.entries` these are, unless what it touched has been changed again."""
        with self.core.store.writing() as writer:
            before, log = self.core.view(writer.state), writer.state.log
            touched = _touched(log[entries.start - 1 : entries.stop - 1])
            if not touched:
                raise Refusal("These entries changed no setting and no rule.")
            if touched & _touched(log[entries.stop - 1 :]):
                raise Stale("This has been changed again since, so it cannot be undone. History shows by whom.")
            then = writer.state.at(entries.start - 1)
            keys = [each for each in touched if isinstance(each, str)]
            ids = sorted(each for each in touched if isinstance(each, int))
            if any(id_ not in then.rules for id_ in ids):
                raise Refusal("These entries added a rule. Undo or reject that rule instead.")
            author = settings_author(self.core, keys, by)
            earlier = before.settings.changed({key: then.settings.values[key] for key in keys}, replace=True)
            change_settings(self.core, writer, earlier, author, sparing=ids)
            view = self.core.view(writer.state)
            for rule in (view.state.rules[id_] for id_ in ids):
                restored = brought_back(self.core, view, rule, then.rules[rule.id], len(then.log))
                record(writer, view, author, "undo", rule, restored)
            if {"knowledge", "causes"} & touched:
                _restore_causes_approvals(writer, view, then, author)
        return effects(before, self.core.view(writer.state))


def restore_release(core: Core, writer: Writer, release: int, also: Collection[Restorable], author: Author) -> None:
    then = writer.state.at(core.store.release(release).log_position)
    released = {rule.id: rule for rule in then.approved}
    leaving = [rule.id for rule in writer.state.approved if rule.id not in released and in_service(writer.state, rule)]
    earlier: dict[str, Any] = {key: then.settings.values[key] for key in also}
    if "actions" in also:
        earlier["actions"] = writer.state.settings.values["actions"] | earlier["actions"]  # later rules may name others
    change_settings(core, writer, writer.state.settings.changed(earlier, replace=True), author, [*released, *leaving])
    view = core.view(writer.state)
    for rule in view.state.rules.values():
        if rule.id in leaving:
            record(writer, view, author, "restore", rule, replace(rule, accepts=(), withdrawn=True))
        elif rule.id in released:
            if problem := view.data.read(released[rule.id].text)[1]:
                hint = "" if "knowledge" in also else " If that was a group or formula, bring the knowledge back too."
                raise Refusal(f"Rule {rule.id} of release {release} cannot run now. {problem}{hint}")
            if (restored := brought_back(core, view, rule, released[rule.id], len(then.log))) != rule:
                record(writer, view, author, "restore", rule, restored)
    if "causes" in also:
        _restore_causes_approvals(writer, view, then, author)


def _reverted(core: Core, view: View, rule: Standing, to: int) -> Standing:
    then = [(entry, standing) for entry, standing in view.state.standings(rule.id) if standing.version == to]
    if not then:
        raise Refusal(f"Rule {rule.id} has no version {to}; its newest is {rule.version}.")
    entry, earlier = then[0 if to == rule.version else -1]
    if problem := view.data.read(earlier.text)[1]:
        raise Refusal(f"Version {to} of rule {rule.id} cannot run now. {problem}")
    return brought_back(core, view, rule, earlier, entry.position)


def _restore_causes_approvals(writer: Writer, view: View, then: State, author: Author) -> None:
    approvers = list(dict.fromkeys([*then.causes_approved_by, *writer.state.causes_approved_by]))
    if view.settings.causes != then.settings.causes or set(approvers) == set(writer.state.causes_approved_by):
        return
    if not causes_redefined(view, under(view, then.settings.knowledge)):
        writer.append(author, CausesApprovals(approved_by=approvers))


def _touched(entries: list[Entry]) -> set[str | int]:
    """The top-level settings that these entries changed, and the ids of the rules."""
    touched: set[str | int] = set()
    for entry in entries:
        if isinstance(entry.body, SettingsChange):
            touched |= set(entry.body.after)
        elif isinstance(entry.body, Decision):
            touched.add(entry.body.rule)
    return touched
