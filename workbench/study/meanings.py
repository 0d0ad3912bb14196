"""An approval is of what a rule meant when it was given. These say when that no longer holds."""

import numpy as np

from diaries.errors import Refusal
from diaries.measures import Catalogue, column_key
from diaries.reading.sheet import some
from rules.knowledge.knowledge import Knowledge
from rules.knowledge.meaning import read_otherwise, redefined
from rules.language.expansion import measures_read
from rules.language.parser import parse
from sessions.entries.data import Import
from sessions.entries.settings import SettingsChange
from sessions.review import Standing
from workbench.study.core import Core
from workbench.study.view import Data, View


def under(view: View, knowledge: Knowledge) -> Data:
    """Today's data, with other knowledge."""
    if knowledge == view.settings.knowledge:
        return view.data
    return Data(view.data.version, view.settings.horizon, knowledge, view.state.corrections)


def change_of_meaning(text: str, before: Data, after: Data) -> str:
    """Why the condition means something else now, as a sentence. Empty if it does not, or if it cannot run now."""
    old, new = before.parsed(text), after.parsed(text)
    if before is after or new is None:
        return ""
    if old is None:
        return "A measure that it had lost is defined anew."
    if names := redefined(old, before.catalogue, after.catalogue):
        return f"The definition of {', '.join(names)} has changed."
    names = read_otherwise(old, before.catalogue, after.catalogue)
    if names and not np.array_equal(before.development.matcher.fires(old), after.development.matcher.fires(new)):
        return f"It fires on other days, since {', '.join(names)} is read otherwise."
    return ""


def change_with_files(text: str, files: Catalogue, knowledge: Knowledge, after: Data) -> str:
    """As `change_of_meaning`, where the files differ: a group may have other members, and a measure another mapping."""
    rule, before = after.parsed(text), knowledge.applied(files)
    if rule is None:
        return ""
    try:
        then = {each.name: each for each in measures_read(parse(text, before), before)}
    except Refusal:  # it could not run then, so there is no earlier meaning
        return ""
    now = {each.name: each for each in measures_read(rule, after.catalogue)}
    then_keys, now_keys = set(map(column_key, then)), set(map(column_key, now))
    if left := [name for name in then if column_key(name) not in now_keys]:
        return f"It no longer reads {some(left)}, which the data has lost."
    if joined := [name for name in now if column_key(name) not in then_keys]:
        return f"It now also reads {some(joined)}."
    if names := [name for name, each in now.items() if before[name].combine != each.combine]:
        return f"A day's readings of {some(names)} are combined otherwise."
    return ""


def causes_redefined(view: View, before: Data) -> bool:
    return any(change_of_meaning(condition, before, view.data) for _, condition in view.settings.causes.conditions)


def change_since(core: Core, view: View, text: str, position: int) -> str:
    """As `change_of_meaning`, from the knowledge and the files at this position of the log to today's."""
    changes = [entry for entry in view.state.entries(SettingsChange) if "knowledge" in entry.body.after]
    then = next((entry for entry in reversed(changes) if entry.position <= position), changes[0])
    if then is not changes[-1]:
        earlier = under(view, Knowledge.model_validate(then.body.after["knowledge"]))
        if why := change_of_meaning(text, earlier, view.data):
            return why
    return change_with_files_since(core, view, text, position)


def change_with_files_since(core: Core, view: View, text: str, position: int) -> str:
    imported = sum(entry.position <= position for entry in view.state.entries(Import))
    then = view.state.data[max(imported, 1) - 1].digest
    if then == view.state.data[-1].digest:
        return ""
    return change_with_files(text, core.store.version(then).record.catalogue, view.settings.knowledge, view.data)


def brought_back(core: Core, view: View, rule: Standing, earlier: Standing, position: int) -> Standing:
    """The rule as it stood at this position of the log; but without its approvals, if it meant something else then."""
    decided = max((entry.position for entry in view.state.history[rule.id] if entry.position <= position), default=0)
    why = change_since(core, view, earlier.text, decided) if earlier.accepts else ""
    return rule.restored(earlier).reopen(why) if why else rule.restored(earlier)
