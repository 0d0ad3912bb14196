"""The entry for a round of learning."""

from typing import Any, Literal

from diaries.model import Model
from sessions.entries.base import Body


class Expected(Model):
    """What to expect on new patients."""

    saved: float
    precision: float
    recall: float


class Proposed(Model):
    id: int
    text: str
    weak: bool  # only a runner-up
    stability: float | None
    expected: Expected | None = None
    action: str | None = None  # if not the usual one for a learned rule


class Round(Body):
    """What was proposed, and all that is needed to repeat it."""

    kind: Literal["round"] = "round"
    round: int
    data_version: int
    log_position: int  # the last entry that shaped it
    learner: str
    seed: int
    costs: dict[str, float]
    learning: dict[str, Any]
    horizon: int
    libraries: dict[str, str]
    proposals: list[Proposed]
    advice: str
    cost_never: float
    cost_approved: float
    cost_with_proposals: float
    expected: Expected | None = None
    form: str = ""
    tuning: dict[str, float] = {}  # the learner's constants
    budget: dict[str, Any] = {}  # empty if none was set

    def summary(self) -> str:
        runners_up = sum(proposal.weak for proposal in self.proposals)
        passed = len(self.proposals) - runners_up
        return f"Round {self.round} ({self.learner}): {passed} proposed, {runners_up} runners-up"
