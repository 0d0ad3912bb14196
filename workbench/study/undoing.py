"""Going back to how things were. The log only grows: going back is itself an entry."""

from dataclasses import dataclass
from typing import Unpack

from diaries.errors import Refusal
from sessions.log import Author
from sessions.review import Standing
from workbench.study.core import Core
from workbench.study.deciding import Decided, On, RuleId, decide
from workbench.study.view import View


@dataclass(frozen=True)
class Undoing:
    core: Core

    def revert(self, rule_id: RuleId, to: int, **on: Unpack[On]) -> Decided:
        """An earlier version returns with the votes that it last had. The present one returns to how it began."""

        def reverted(rule: Standing, author: Author, view: View) -> Standing:
            then = [standing for _, standing in view.state.standings(rule.id) if standing.version == to]
            if not then:
                raise Refusal(f"Rule {rule.id} has no version {to}; its newest is {rule.version}.")
            return rule.restored(then[0 if to == rule.version else -1])

        return decide(self.core, "revert", rule_id, on, reverted)
