"""A study's settings, as study.toml and the log hold them."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from diaries.errors import Refusal
from diaries.model import Model
from diaries.reading.delimited import decoded
from diaries.reading.files import loaded
from diaries.reading.layout import Reading
from rules.alerting.actions import LEARNED_ACTION, Actions, Policy, default_actions
from rules.alerting.budget import Budget
from rules.causes.base import KnowledgeBase
from rules.knowledge.knowledge import Knowledge
from rules.learning.feedback import Learning
from rules.planning.protocol import Protocols
from rules.scoring.figures import Costs

Changes = Mapping[str, Any] | str | PathLike[str]  # values, or the path of a TOML file
LARGEST_SETTINGS = 2_000_000
# Half of an old scale of bands, row filter or rota would mean something that nobody chose.
_WHOLE = ("bands", "where", "recipients")


class Settings(Model):
    horizon: int = Field(default=3, ge=0, le=365)
    approvals: int = Field(default=1, ge=1, le=20)
    costs: Costs = Field(default_factory=Costs.model_construct)
    learning: Learning = Field(default_factory=Learning.model_construct)
    policy: Policy = Field(default_factory=Policy.model_construct)
    budget: Budget = Field(default_factory=Budget.model_construct)
    protocols: Protocols = {}
    actions: Actions = Field(default_factory=default_actions, validate_default=True)
    reading: Reading = Field(default_factory=Reading.model_construct)
    knowledge: Knowledge = Field(default_factory=Knowledge.model_construct)
    causes: KnowledgeBase = Field(default_factory=KnowledgeBase.model_construct)

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        for name in (LEARNED_ACTION, *self.policy.actions):
            if name not in self.actions:
                raise ValueError(f"the action {name} is needed, but not defined")
        recipients = list(dict.fromkeys(action.recipient for action in self.actions.values()))
        for name in self.budget.recipients:
            if name not in recipients:
                known = ", ".join(recipients)
                raise ValueError(f"the budget names {name}, who receives no alerts. The recipients are: {known}")
        return self

    @property
    def values(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def changed(self, changes: Changes, replace: bool = False) -> Settings:
        """Tables are merged key by key. With `replace`, each top-level key that is given stands alone."""
        values, changes = self.values, read_changes(changes)
        return Settings.checked(values | dict(changes) if replace else merged(values, changes), "Settings")


def read_changes(changes: Changes) -> Mapping[str, Any]:
    if isinstance(changes, Mapping):
        return changes
    file = loaded(Path(changes), LARGEST_SETTINGS)
    try:
        return tomllib.loads(decoded(file.content))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"{file.name} is not TOML: {error}") from None


def merged(old: Any, new: Any) -> Any:
    if not (isinstance(old, Mapping) and isinstance(new, Mapping)):
        return new
    return {**old, **{key: value if key in _WHOLE else merged(old.get(key), value) for key, value in new.items()}}
