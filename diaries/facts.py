"""What a study's settings say about its measures."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from diaries.measures import Combine, Measure, Role, Worse, answer_key, column_key, worse_by_role
from diaries.model import Model

Answer = Annotated[str, Field(min_length=1, max_length=200)]
NUMBERS_ONLY = ("normal", "plausible", "bands", "combine")


class Facts(Model):
    """One entry of `[knowledge.columns]`. What it leaves out stays as the name and the files suggest."""

    label: str = ""
    unit: str = ""
    code: str = Field(default="", max_length=500)
    role: Role | None = None
    levels: list[Answer] | None = Field(default=None, max_length=100)  # an empty list takes an order away
    worse: Worse | None = None
    normal: tuple[float, float] | None = None
    plausible: tuple[float, float] | None = None
    missing: list[float | Answer] = Field(default=[], max_length=100)
    bands: dict[str, float] = {}  # each band's lowest value
    combine: Combine | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if (self.plausible and self.plausible[0] >= self.plausible[1]) or (
            self.normal and self.normal[0] > self.normal[1]
        ):
            raise ValueError("the lower end of a range comes first")
        if len(set(self.bands.values())) < len(self.bands):
            raise ValueError("two bands start at the same value")
        if self.levels and len(set(map(answer_key, self.levels))) < max(2, len(self.levels)):
            raise ValueError("a scale needs at least two answers, each of them once")
        return self

    def applied(self, measure: Measure) -> Measure:
        """Facts that do not suit the measure's kind are passed over, since a pattern may name any kind."""
        given: dict[str, Any] = {
            "label": self.label,
            "unit": self.unit,
            "code": self.code,
            "role": self.role,
            "missing": tuple(self.missing),
        }
        if measure.kind == "number":
            given |= {key: getattr(self, key) for key in NUMBERS_ONLY}
            given["bands"] = tuple(sorted(self.bands.items(), key=lambda band: band[1]))
        changes = {key: value for key, value in given.items() if value}
        if self.role and self.role != measure.role:
            changes["worse"] = worse_by_role(self.role)
        if self.worse:
            changes["worse"] = self.worse
        if self.levels is not None and measure.kind in ("category", "text"):
            changes |= {"kind": "category", "levels": tuple(self.levels)}
        if changes.get("levels", measure.levels):
            changes["worse"] = "higher"  # the mildest level comes first, whatever the measure is called
        return replace(measure, **changes)


def described(measure: Measure, facts: Mapping[str, Facts]) -> Measure:
    """The measure with every entry that names it. Its own entry wins over a pattern's."""
    for pattern in sorted(facts, key=lambda pattern: "*" not in pattern):
        if names(pattern, measure.name):
            measure = facts[pattern].applied(measure)
    return measure


def names(pattern: str, name: str) -> bool:
    """In a pattern, * stands for anything."""
    wanted, key = column_key(pattern), column_key(name)
    return key == wanted or ("*" in wanted and fnmatchcase(key, wanted))
