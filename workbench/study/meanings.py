"""An approval is of what a rule meant when it was given. These say when that no longer holds."""

import numpy as np

from diaries.measures import Catalogue
from rules.knowledge.knowledge import Knowledge
from rules.knowledge.meaning import read_otherwise, redefined
from rules.language.expansion import measures_read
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


def recombined(text: str, before: Catalogue, after: Data) -> str:
    """As `change_of_meaning`, for new data whose mapping combines a day's readings in another way."""
    rule = after.parsed(text)
    read = measures_read(rule, after.catalogue) if rule else []
    names = [each.name for each in read if each.name in before and before[each.name].combine != each.combine]
    return f"A day's readings of {', '.join(names)} are combined otherwise." if names else ""


def causes_redefined(view: View, before: Data) -> bool:
    return any(change_of_meaning(condition, before, view.data) for _, condition in view.settings.causes.conditions)


def change_since(view: View, text: str, position: int) -> str:
    """As `change_of_meaning`, from the knowledge at this position of the log to today's."""
    changes = [entry for entry in view.state.entries(SettingsChange) if "knowledge" in entry.body.after]
    then = next((entry for entry in reversed(changes) if entry.position <= position), changes[0])
    if then is changes[-1]:
        return ""
    return change_of_meaning(text, under(view, Knowledge.model_validate(then.body.after["knowledge"])), view.data)


def brought_back(view: View, rule: Standing, earlier: Standing, position: int) -> Standing:
    """The rule as it stood at this position of the log; but without its approvals, if it meant something else then."""
    decided = max((entry.position for entry in view.state.history[rule.id] if entry.position <= position), default=0)
    why = change_since(view, earlier.text, decided) if earlier.accepts else ""
    return rule.restored(earlier).reopen(why) if why else rule.restored(earlier)
