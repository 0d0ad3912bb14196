"""What settings and experts' decisions ask of a round."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

from pydantic import Field, field_validator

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
# How reviewers type them. "Takes too long" is about time, so it is tried before "too long".
_TYPED = {
    TOO_MANY_FALSE_ALARMS: r"false (alarm|alert|positive)s?|too many (alarms|alerts)|too (noisy|sensitive|often)",
    TOO_LATE: r"too late|takes too long|not (early|soon) enough",
    TOO_COMPLICATED: r"(too|overly) (complicated|complex|long)|too many (conditions|items)",
}
_DENIED_BEFORE = r"(\b(no|not|never|nor|neither|few|hardly|without|low|acceptable|despite)|n['\u2019]t)( \S+){0,3} $"
_DENIED_AFTER = (
    r"( rate)?( is| are)? (fine|ok|okay|acceptable|tolerable|rare|few|low|(no|not an?|not the) (problem|issue))\b"
)


class Learning(Model):
    form: Literal["auto", Form] = "auto"  # whichever does best on patients left out
    max_conditions: int = Field(default=4, ge=1, le=20)  # in one conjunction
    max_total_conditions: int = Field(default=15, ge=1, le=1000)  # in one round's rules, a score's items included

    @field_validator("form", mode="before")
    @classmethod
    def _in_any_case(cls, form: object) -> object:
        return form.strip().lower() if isinstance(form, str) else form


@dataclass(frozen=True)
class Feedback:
    covering: tuple[Condition, ...] = ()  # approved and bring a clinician in: their days are dealt with
    settled: tuple[Condition, ...] = ()  # not proposed again, though a stricter rule may be
    rejected: tuple[Condition, ...] = ()  # nothing like them is proposed, and their catches are no evidence
    proposed: tuple[Condition, ...] = ()  # of the rejected rules, those that the learner wrote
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
        terms = (*node.terms for node in rule.walk() if isinstance(node, Has))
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
    """The key of STEERING that a reviewer's reason first complains of. "Not too late" is no complaint."""
    for clause in re.split(r"[.,;:!?()\n]|\b(?:and|but)\b", reason.casefold()):
        words = " ".join(clause.replace("-", " ").split())
        for key, typed in _TYPED.items():
            if found := re.search(rf"\b({typed})\b", words):
                before, after = words[: found.start()], words[found.end() :]
                if not re.search(_DENIED_BEFORE, before) and not re.match(_DENIED_AFTER, after):
                    return key
                break
    return None
