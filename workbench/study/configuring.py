"""Settings, clinical knowledge, and what is barred from learning."""

from dataclasses import dataclass
from typing import Any, Unpack

from diaries.errors import Refusal
from diaries.measures import Catalogue
from diaries.words import phrase
from rules.alerting.actions import NO_RISK
from rules.causes.inference import Engine
from sessions.entries.settings import Bar, SettingsChange
from sessions.log import Author
from sessions.review import Stale
from sessions.settings import Changes, Settings
from sessions.store import Writer
from workbench.study.core import By, Core


@dataclass(frozen=True)
class Configuring:
    core: Core

    def settings(self) -> Settings:
        return self.core.store.state().settings

    def configure(
        self, changes: Changes, replace: bool = False, seen: Settings | None = None, **by: Unpack[By]
    ) -> dict[str, Any]:
        """Merge values or a TOML file into the settings, as one logged change. Gives the keys that changed.

        With `replace`, each top-level key stands alone. With `seen`, a key that has changed since is refused.
        """
        with self.core.store.writing() as writer:
            old = writer.state.settings
            new = old.changed(changes, replace)
            if seen and set(_differing(old, new)) & set(_differing(old, seen)):
                raise Stale(
                    "Someone changed these settings while you were editing. Note your change, and reload the page."
                )
            view = self.core.view(writer.state)
            clinical = set(_differing(old, new)) <= {"knowledge", "causes"}
            author = self.core.author(by, "review" if clinical else "release")
            changed = write_settings(writer, new, view.data.files, author)
            data = self.core.view(writer.state).data
            if lost := [id_ for id_ in view.approved if not data.parsed(view.state.rules[id_].text)]:
                raise Refusal(f"Approved rule {lost[0]} needs what this removes. Edit or reject it first.")
        return changed

    def bar(self, term: str | None = None, column: str | None = None, lift: bool = False, **by: Unpack[By]) -> None:
        """Keep a word or phrase, or a measure, out of later rounds; or lift such a bar."""
        if (term is None) == (column is None) or not phrase(term or "a"):
            raise Refusal("Name either a term, of at least one word, or a column.")
        with self.core.store.writing() as writer:
            catalogue = self.core.view(writer.state).data.catalogue
            if column is not None and column != "days_since_entry" and not (lift and column not in catalogue):
                column = catalogue[column].name
            which = phrase(term)[:200] if term else str(column)
            bar = Bar(kind="unbar" if lift else "bar", what="term" if term else "column", which=which)
            if lift and (bar.what, bar.which) not in writer.state.barred:
                raise Refusal(f"The {bar.what} {bar.which} is not barred.")
            writer.append(self.core.author(by), bar)


def check_settings(old: Settings, new: Settings, files: Catalogue) -> None:
    """Only what changes must fit the files: a lost column must not block every later change."""
    if new.knowledge != old.knowledge:
        new.knowledge.check(files)
    if new.causes != old.causes:
        Engine(new.causes, new.knowledge.applied(files))


def write_settings(writer: Writer, new: Settings, files: Catalogue, author: Author) -> dict[str, Any]:
    old = writer.state.settings
    check_settings(old, new, files)
    keys = _differing(old, new)
    for rule_id in writer.state.rules if "actions" in keys else ():
        for _, rule in writer.state.standings(rule_id):
            if rule.action not in (NO_RISK, *new.actions):
                raise Refusal(f"The action {rule.action} cannot go: version {rule.version} of rule {rule.id} has it.")
    # The first entry holds every setting, so that a later change of a default cannot change a study.
    keys = keys if writer.state.log else list(new.values)
    before, after = ({key: values[key] for key in keys} for values in (old.values, new.values))
    if keys:
        writer.append(author, SettingsChange(before=before if writer.state.log else {}, after=after))
    return after


def _differing(old: Settings, new: Settings) -> list[str]:
    before, after = old.values, new.values
    return [key for key in after if before[key] != after[key]]
