"""What a page works with: the study, the reviewer, and the outcome of their last act."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from diaries.errors import Refusal
from workbench.app.access import STUDY_VARIABLE, Role
from workbench.app.desk import Action, Notice, desk
from workbench.study.study import Study
lazy from workbench.charts import review

_opened = cache(Study)


def shared_study() -> Study:
    """One for all tabs, so that they share what has been loaded and scored."""
    return _opened(os.environ[STUDY_VARIABLE])


def study() -> Study:
    """It signs in the reviewer's name, and refuses what their roles do not allow."""
    return desk().study or shared_study().acting_as("", ["view"])


def warm_up() -> None:
    """Does at the start what the first clicks would wait for, in the order in which they tend to come."""
    import scipy.optimize  # noqa: F401  # for a score's card

    opened = shared_study()
    opened.reviewing.warm_up()
    review.warm_up()
    with suppress(Refusal):
        if opened.settings().budget.is_set or opened.settings().protocols:  # so the site plans
            opened.plan()


def reviewer() -> str:
    return desk().who


def may(role: Role) -> bool:
    return study().may(role)


def signature(role: Role = "review") -> str:
    """The name to record a decision under. Refuses one who has no name, or not the role."""
    if not may(role):
        raise Refusal(f"Your account may not {role}.")
    if not reviewer():
        raise Refusal("Type your name at the top of the page first. Every decision is recorded with it.")
    return reviewer()


def act[*Arguments](do: Callable[[*Arguments], Any], *arguments: *Arguments, done: str = "", **options: Any) -> Any:
    """Call a method of the study in the reviewer's name. Gives None, and leaves a notice, if it is refused."""
    try:
        result = do(*arguments, **options | {"reviewer": signature()})
    except Refusal as refusal:
        tell("problem", str(refusal))
        return None
    if done:
        tell("done", done)
    return True if result is None else result


def tell(kind: str, words: str, undo: Action | None = None) -> None:
    """Shown over the page until the next click or entry, with an Undo button if there is a way back."""
    desk().notice = Notice(kind, words, undo)


def go(page: str) -> None:
    """To the page with this file name, such as "review"."""
    desk().going_to = page
