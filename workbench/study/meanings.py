"""An approval is of what a rule meant when it was given. These say when that no longer holds."""

import numpy as np

from rules.knowledge.knowledge import Knowledge
from rules.knowledge.meaning import read_otherwise, redefined
from sessions.entries.settings import SettingsChange
from sessions.review import Standing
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


def causes_redefined(view: View, before: Data) -> bool:
    return any(change_of_meaning(condition, before, view.data) for _, condition in view.settings.causes.conditions)


def brought_back(view: View, rule: Standing, earlier: Standing, position: int) -> Standing:
    """The rule as it stood at this position of the log; but without its approvals, if it meant something else then."""
    restored = rule.restored(earlier)
    if not earlier.accepts:
        return restored
    changes = [entry for entry in view.state.entries(SettingsChange) if "knowledge" in entry.body.after]
    then = next(entry.body.after["knowledge"] for entry in reversed(changes) if entry.position <= position)
    why = change_of_meaning(earlier.text, under(view, Knowledge.model_validate(then)), view.data)
    return restored.reopen(why) if why else restored
