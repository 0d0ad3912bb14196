"""What settings and experts' decisions ask of a round, and what the round gives back."""

from dataclasses import dataclass

from pydantic import Field

from diaries.measures import column_key
from diaries.model import Model
from diaries.words import phrase
from rules.language.nodes import Condition


class Learning(Model):
    max_conditions: int = Field(default=4, ge=1, le=20)  # in one rule
    max_total_conditions: int = Field(default=15, ge=1, le=1000)  # in one round's rules


@dataclass(frozen=True)
class Feedback:
    covering: tuple[Condition, ...] = ()  # approved and bring a clinician in: their days are dealt with
    settled: tuple[Condition, ...] = ()  # not proposed again, though a stricter rule may be
    rejected: tuple[Condition, ...] = ()  # neither these nor near copies are proposed
    expert_conditions: tuple[Condition, ...] = ()  # written by experts: extra candidates
    barred_columns: frozenset[str] = frozenset()
    barred_terms: frozenset[str] = frozenset()  # also bars each phrase that holds one

    def bars_column(self, name: str) -> bool:
        return any(column_key(name) == column_key(barred) for barred in self.barred_columns)

    def bars_term(self, term: str) -> bool:
        return any(f" {phrase(barred)} " in f" {phrase(term)} " for barred in self.barred_terms)


NO_FEEDBACK = Feedback()


@dataclass(frozen=True)
class Proposal:
    rule: Condition
    weak: bool  # a runner-up, on too little evidence to pass
    stability: float  # the share of patient resamples that find it again


@dataclass(frozen=True)
class Learned:
    proposals: tuple[Proposal, ...]
    advice: str  # if no rule passed: why, and what to try
