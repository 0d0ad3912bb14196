"""Settings, clinical knowledge, and what is barred from learning."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

from diaries.errors import Refusal
from diaries.facts import Facts, names
from diaries.measures import Catalogue, Measure, column_key
from diaries.proposals import Proposal, proposals
from diaries.words import phrase
from rules.alerting.actions import NO_RISK
from rules.alerting.policy import AlertRule
from rules.knowledge.knowledge import Knowledge
from rules.knowledge.renaming import Renaming
from rules.language.parser import RuleError, parse
from sessions.entries.settings import Bar, CausesApprovals, SettingsChange
from sessions.log import Author
from sessions.review import Stale
from sessions.settings import Changes, Settings
from sessions.state import State
from sessions.store import Writer
from workbench.setting_words import differences
from workbench.study.core import By, Core
from workbench.study.deciding import record
from workbench.study.effects import Effects, effects
from workbench.study.meanings import causes_redefined, change_of_meaning, under
from workbench.study.view import View

_CLINICAL = {"knowledge", "causes"}  # a reviewer may change these; all else takes the role release


@dataclass(frozen=True)
class Measures:
    """The study's measures, and what of the knowledge does not fit the newest data."""

    files: list[Measure]  # as import read them
    described: Catalogue  # with the knowledge, its groups and its formulas
    faults: list[str]


@dataclass(frozen=True)
class Configuring:
    core: Core

    def settings(self) -> Settings:
        """The study's settings now."""
        return self.core.store.state().settings

    def dated(self) -> bool:
        """False for a plain table, to which no setting about days applies."""
        return self.core.view().data.dated

    def measures(self) -> Measures:
        """What each column means now."""
        view = self.core.view()
        return Measures(list(view.data.files), view.data.catalogue, view.settings.knowledge.faults(view.data.files))

    def proposals(self) -> list[Proposal]:
        """What the development patients' measures probably mean, where the settings do not say yet."""
        view = self.core.view()
        units = Catalogue(replace(each, unit=view.data.catalogue[each.name].unit) for each in view.data.files)
        found = []
        for proposal in proposals(view.data.version.development.days.described_by(units)):
            entries = (facts for key, facts in view.settings.knowledge.columns.items() if names(key, proposal.name))
            said = {*facts.model_dump(exclude_defaults=True) for facts in entries}
            if new := proposal.facts.model_dump(exclude=said, exclude_defaults=True):
                found.append(replace(proposal, facts=Facts(**new)))
        return found

    def configure(
        self, changes: Changes, replace: bool = False, seen: Settings | None = None, **by: Unpack[By]
    ) -> dict[str, Any]:
        """Merge values or a TOML file into the settings, as one logged change. Gives the keys that changed.

        With `replace`, each top-level key stands alone. With `seen`, a key that has changed since is refused.
        A rule whose meaning this changes loses its approvals, and waits for a fresh look.
        """
        with self.core.store.writing() as writer:
            old = writer.state.settings
            self._change(writer, changes, replace, seen, by)
        values = writer.state.settings.values
        return {key: values[key] for key in _differing(old, writer.state.settings)}

    def save(self, changes: Changes, replace: bool = False, seen: Settings | None = None, **by: Unpack[By]) -> Effects:
        """As `configure`, but says what followed from it."""
        with self.core.store.writing() as writer:
            before = self._change(writer, changes, replace, seen, by)
        return effects(before, self.core.view(writer.state))

    def rehearse(
        self, changes: Changes, replace: bool = False, seen: Settings | None = None, **by: Unpack[By]
    ) -> Effects:
        """What `save` would do. Nothing is written."""
        with self.core.store.rehearsing() as writer:
            before = self._change(writer, changes, replace, seen, by)
        return effects(before, self.core.view(writer.state))

    def bar(
        self, term: str | None = None, column: str | None = None, lift: bool = False, **by: Unpack[By]
    ) -> list[str]:
        """Keep a word or phrase, or a measure, out of later rounds; or lift such a bar. Gives what was named.

        Commas and semicolons separate several terms.
        """
        if term is not None and column is not None:
            raise Refusal("Name either a term or a column, not both.")
        with self.core.store.writing() as writer:
            if column:
                catalogue = self.core.view(writer.state).data.catalogue
                as_given = column == "days_since_entry" or (lift and column not in catalogue)
                named = [column if as_given else catalogue[column].name]
            else:
                named = list(
                    dict.fromkeys(filter(None, (phrase(each)[:200] for each in re.split("[,;\n]", term or ""))))
                )
            if not named:
                raise Refusal("Name a term of at least one word, or a column.")
            for which in named:
                bar = Bar(kind="unbar" if lift else "bar", what="column" if column else "term", which=which)
                barred = (bar.what, which) in writer.state.barred
                if lift and not barred:
                    raise Refusal(f"The {bar.what} {which} is not barred.")
                author = self.core.author(by)
                if lift or not barred:
                    writer.append(author, bar)
        return named

    def _change(self, writer: Writer, changes: Changes, replace: bool, seen: Settings | None, by: By) -> View:
        """Gives the study as it was before."""
        before, old = self.core.view(writer.state), writer.state.settings
        new = old.changed(changes, replace)
        if seen and (clashes := set(_differing(old, new)) & set(_differing(old, seen))):
            raise _changed_meanwhile(writer.state, seen, clashes)
        change_settings(self.core, writer, new, settings_author(self.core, _differing(old, new), by))
        return before


def settings_author(core: Core, keys: Collection[str], by: By) -> Author:
    return core.author(by, "review" if set(keys) <= _CLINICAL else "release")


def change_settings(core: Core, writer: Writer, new: Settings, author: Author, sparing: Collection[int] = ()) -> None:
    """Write the settings, and all that follows from them. The caller sees to the rules in `sparing`."""
    before = core.view(writer.state)
    renaming = Renaming.between(before.settings.knowledge, new.knowledge)
    old = _renamed(before.settings, renaming)
    write_settings(writer, _without_orphans(old, _renamed(new, renaming)), before.data.files, author)
    view = core.view(writer.state)
    if renaming.names:
        _follow_renaming(writer, view, renaming, author, sparing)
        if view.settings.causes == old.causes and writer.state.causes_approved_by != before.state.causes_approved_by:
            writer.append(author, CausesApprovals(approved_by=before.state.causes_approved_by))
    for id_ in before.approved:
        if id_ not in sparing and (problem := view.data.read(writer.state.rules[id_].text)[1]):
            raise Refusal(
                f"Approved rule {id_} needs what this removes. {problem} Edit or reject the rule first; "
                "or, to rename a group or formula, change only its name."
            )
    reopen_redefined(writer, View(writer.state, view.data), old.knowledge, author, sparing)


def reopen_redefined(
    writer: Writer, view: View, earlier: Knowledge, author: Author, sparing: Collection[int] = ()
) -> None:
    """End the approvals of whatever meant something else under the earlier knowledge."""
    before = under(view, earlier)
    for rule in view.state.rules.values():
        if rule.accepts and rule.id not in sparing and (why := change_of_meaning(rule.text, before, view.data)):
            record(writer, view, author, "reopen", rule, rule.reopen(why))
    if writer.state.causes_approved_by and causes_redefined(view, before):
        writer.append(author, CausesApprovals(approved_by=[]))


def check_settings(old: Settings, new: Settings, files: Catalogue) -> None:
    """Only a fault that the change adds is refused: a lost column must not block every later change."""
    if new.actions.keys() != old.actions.keys():
        _check_action_names(old, new)
    if (new.knowledge, new.causes) != (old.knowledge, old.causes):
        known = set(map(_without_hint, _faults(old, files)))
        if fault := next((fault for fault in _faults(new, files) if _without_hint(fault) not in known), None):
            raise Refusal(fault)


def write_settings(writer: Writer, new: Settings, files: Catalogue, author: Author) -> None:
    old = writer.state.settings
    check_settings(old, new, files)
    keys = _differing(old, new)
    if old.actions.keys() - new.actions.keys():
        _check_actions_kept(writer.state, new)
    # The first entry holds every setting, so that a later change of a default cannot change a study.
    keys = keys if writer.state.log else list(new.values)
    before, after = ({key: values[key] for key in keys} for values in (old.values, new.values))
    if keys:
        writer.append(author, SettingsChange(before=before if writer.state.log else {}, after=after))


def _faults(settings: Settings, files: Catalogue) -> Iterator[str]:
    yield from settings.knowledge.faults(files)
    catalogue = settings.knowledge.applied(files)
    for cause, condition in settings.causes.conditions:
        try:
            parse(condition, catalogue)
        except Refusal as refusal:
            problem = refusal.problem if isinstance(refusal, RuleError) else str(refusal)
            yield f"The cause {cause} has the condition “{condition}”. {problem}"


def _without_hint(fault: str) -> str:
    return fault.partition(" Did you mean")[0]


def _check_action_names(old: Settings, new: Settings) -> None:
    """Commands find an action in any letter case, and pages write its first letter large."""
    for name in (name for name in new.actions if name not in old.actions):
        for other in (NO_RISK, *new.actions):
            if other != name and column_key(other) == column_key(name):
                raise Refusal(f"There is already an action {other}. Give {name} another name.")


def _check_actions_kept(state: State, new: Settings) -> None:
    """Any version of a rule may be brought back."""
    for rule in (rule for id_ in state.rules for _, rule in state.standings(id_)):
        for action, _ in AlertRule(rule.id, parse(rule.text), rule.action).steps:
            if action in state.settings.actions and action not in new.actions:
                user = f"version {rule.version} of rule {rule.id}"
                raise Refusal(f"The action {action} cannot be removed or renamed: {user} has it.")


def _renamed(settings: Settings, renaming: Renaming) -> Settings:
    if not renaming.names:
        return settings
    values = settings.values
    followers = {key: renaming.conditions(values[key]) for key in ("causes", "protocols")}
    return settings.changed(followers | {"knowledge": renaming.knowledge(settings.knowledge)}, replace=True)


def _without_orphans(old: Settings, new: Settings) -> Settings:
    """What was said about a group or a formula goes when it does."""
    before, after = ({*map(column_key, (*each.groups, *each.formulas))} for each in (old.knowledge, new.knowledge))
    columns = {name: facts for name, facts in new.knowledge.columns.items() if column_key(name) not in before - after}
    return new.model_copy(update={"knowledge": new.knowledge.model_copy(update={"columns": columns})})


def _follow_renaming(writer: Writer, view: View, renaming: Renaming, author: Author, sparing: Collection[int]) -> None:
    for rule in view.state.rules.values():
        if rule.id not in sparing and (text := renaming.rule(rule.text)) != rule.text:
            record(writer, view, author, "rename", rule, replace(rule, text=text, version=rule.version + 1))
    for what, which in sorted(view.state.barred):
        if what == "column" and renaming.name(which) != which:
            writer.append(author, Bar(kind="unbar", what="column", which=which))
            writer.append(author, Bar(kind="bar", what="column", which=renaming.name(which)))


def _changed_meanwhile(state: State, seen: Settings, keys: set[str]) -> Stale:
    who = next(entry.who for entry in reversed(state.entries(SettingsChange)) if keys & set(entry.body.after))
    theirs = [str(each) for each in differences(seen.values, state.settings.values) if each.key in keys]
    return Stale(f"Nothing was saved, because {who} changed this meanwhile. {'. '.join(theirs[:5])}.")


def _differing(old: Settings, new: Settings) -> list[str]:
    before, after = old.values, new.values
    return [key for key in after if before[key] != after[key]]
