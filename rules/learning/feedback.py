"""What settings and experts' decisions ask of a round."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import Field

from diaries.measures import Catalogue, column_key
from diaries.model import Model
from diaries.words import starred, term_pattern
from rules.language.expansion import measures_read
from rules.language.nodes import Condition, Has, Name

Form = Literal["conjunctions", "score", "both"]

TOO_MANY_FALSE_ALARMS, TOO_COMPLICATED, TOO_LATE = "Too many false alarms", "Too complicated", "Too late"
# The reasons for a rejection that the next round acts on.
STEERING = {
    TOO_MANY_FALSE_ALARMS: "The next round may offer one stricter version.",
    TOO_COMPLICATED: "The next round may offer one shorter version.",
    TOO_LATE: "The next round may offer one version that warns earlier.",
}


class Learning(Model):
    form: Form | Literal["auto"] = "auto"  # whichever does best on patients left out
    max_conditions: int = Field(default=4, ge=1, le=20)  # in one conjunction
    max_total_conditions: int = Field(default=15, ge=1, le=1000)  # in one round's rules, a score's items included


@dataclass(frozen=True)
class Feedback:
    covering: tuple[Condition, ...] = ()  # approved and bring a clinician in: their days are dealt with
    settled: tuple[Condition, ...] = ()  # not proposed again, though a stricter rule may be
    rejected: tuple[Condition, ...] = ()  # nothing like them is proposed, and their catches are no evidence
    replaced: tuple[Condition, ...] = ()  # texts from before an edit: neither these nor near copies are proposed
    objections: tuple[tuple[Condition, str], ...] = ()  # rejected rules, each with a key of STEERING
    expert_conditions: tuple[Condition, ...] = ()  # written by experts: extra candidates
    barred_columns: frozenset[str] = frozenset()
    barred_terms: frozenset[str] = frozenset()

    def reaching(self, catalogue: Catalogue) -> Self:
        """With the groups and formulas that are made from a barred measure barred too."""
        derived = (measure.name for measure in catalogue if measure.formula)
        made = {name for name in derived if any(self.bars_column(m.name) for m in measures_read(Name(name), catalogue))}
        return replace(self, barred_columns=self.barred_columns | made)

    def bars_rule(self, rule: Condition, catalogue: Catalogue) -> bool:
        terms = (term for node in rule.walk() if isinstance(node, Has) for term in node.terms)
        names = (measure.name for measure in measures_read(rule, catalogue))
        return any(map(self.bars_term, terms)) or any(map(self.bars_column, names))

    def bars_column(self, name: str) -> bool:
        return any(column_key(name) == column_key(barred) for barred in self.barred_columns)

    def bars_term(self, term: str) -> bool:
        """A phrase that holds a barred term, or a word beginning that would find one."""
        return any(
            re.search(term_pattern(barred), f" {starred(term).rstrip('*')} ")
            or re.fullmatch(term_pattern(term), f" {starred(barred).strip('*')} ")
            for barred in self.barred_terms
        )


NO_FEEDBACK = Feedback()


def objection_in(reason: str) -> str | None:
    """The first key of STEERING that a reviewer's reason holds, in any letter case."""
    return next((key for key in STEERING if key.casefold() in " ".join(reason.casefold().split())), None)
