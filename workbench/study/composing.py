"""What helps to put a rule together by mouse. Nothing is recorded, and only development patients are looked at."""

from dataclasses import dataclass

from diaries.errors import Refusal
from diaries.measures import Catalogue
from workbench.study.core import Core


@dataclass(frozen=True)
class Composing:
    core: Core

    def measures(self) -> Catalogue:
        """All that a rule can name."""
        return self.core.view().data.catalogue

    def checked(self, rule: str) -> str:
        """The rule as the study would store it. Refuses text that cannot run on this data."""
        if not rule.strip():
            raise Refusal("The rule has no condition yet.")
        return str(self.core.view().data.rule(rule))
