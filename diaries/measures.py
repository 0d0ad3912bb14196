"""What each column means. Everything that needs a role, a scale or a direction asks the measure.

Three things describe a measure, each overruling the one before: its name (`symptom_*`, `drug_*`, `wellbeing`),
what import saw in its cells, and the study's settings.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, Self

from diaries.errors import Refusal, did_you_mean

Kind = Literal["number", "category", "text", "date"]
Source = Literal["diary", "patients", "events"]  # events come from a side table, and make no diary entry
Role = Literal["symptom", "drug", "wellbeing", "other"]
Worse = Literal["lower", "higher", "both"]
Combine = Literal["highest", "lowest", "mean", "sum"]

_WORSE_BY_ROLE: dict[Role, Worse] = {"symptom": "higher", "wellbeing": "lower"}


@lru_cache(maxsize=20_000)
def column_key(name: str) -> str:
    """Equal for `Patient ID`, `patient-id` and `patient_id`."""
    return re.sub(r"[\s-]", "_", name.strip().lower())


def answer_key(answer: str) -> str:
    """Equal for `Very severe` and `very  SEVERE`."""
    return " ".join(answer.lower().split())


def role_by_name(name: str) -> Role:
    key = column_key(name)
    if key.startswith("symptom_"):
        return "symptom"
    if key.startswith("drug_"):
        return "drug"
    return "wellbeing" if key == "wellbeing" else "other"


def worse_by_role(role: Role) -> Worse | None:
    return _WORSE_BY_ROLE.get(role)


@dataclass(frozen=True)
class Measure:
    name: str
    kind: Kind
    source: Source = "diary"
    table: str = ""  # the side table's name
    label: str = ""
    unit: str = ""
    code: str = ""  # system|code, as FHIR writes it
    role: Role = "other"
    yes_no: bool = False  # a number that is only ever 0 or 1
    levels: tuple[str, ...] = ()  # a category's answers in order, the mildest first; their grades count from 0
    worse: Worse | None = None
    normal: tuple[float, float] | None = None
    plausible: tuple[float, float] | None = None  # a reading outside it cannot be trusted
    missing: tuple[float | str, ...] = ()  # codes that stand for no value
    bands: tuple[tuple[str, float], ...] = ()  # (name, lowest value), ascending
    combine: Combine | None = None  # makes one value of a day's readings; without it, each counts
    formula: str = ""  # rule-language text, for a measure that no file holds
    excluded: str = ""  # why the learner may not use it; experts still may
    # What the study saw, so that a release can tell a strange value from a new one.
    answers: tuple[str, ...] = ()
    unit_in_file: str = ""  # as a long file's own column of units had it
    span: tuple[float, float] | None = None

    @classmethod
    def named(cls, name: str, kind: Kind, source: Source = "diary", **facts: Any) -> Self:
        """With the role and the direction that its name suggests."""
        role = role_by_name(name)
        defaults: dict[str, Any] = {"role": role, "worse": worse_by_role(role)}
        return cls(name, kind, source, **defaults | facts)

    @property
    def ordered(self) -> bool:
        """Whether its values can be compared: numbers, and words that have an order."""
        return self.kind == "number" or bool(self.levels)

    def grade(self, answer: str) -> int | None:
        """The answer's place among the levels, in any letter case."""
        keys = list(map(answer_key, self.levels))
        return keys.index(answer_key(answer)) if answer_key(answer) in keys else None

    @property
    def words(self) -> str:
        """The name that a clinician would use."""
        if self.label:
            return self.label
        role = role_by_name(self.name)
        words = (self.name[len(role) + 1 :] if role in ("symptom", "drug") else self.name).replace("_", " ")
        return words.capitalize() if role == "drug" else words

    @property
    def title(self) -> str:
        return self.words[:1].upper() + self.words[1:]


def from_format_1(column: dict[str, Any]) -> Measure:
    """A column as study schema 1 and release format 1 describe it."""
    facts = {key: column[key] for key in ("yes_no", "excluded", "label", "unit", "formula")}
    facts["plausible"] = tuple(column["plausible"]) if column["plausible"] else None
    facts["bands"] = tuple(map(tuple, column["bands"]))
    # Highest and lowest were written for every column, and hid a day's other readings.
    facts["combine"] = column["combine"] if column["combine"] in ("mean", "sum") else None
    if column["formula"]:
        facts |= {"role": column["group_of"], "worse": worse_by_role(column["group_of"])}
    elif column["combine"] == "lowest":
        facts["worse"] = "lower"
    return Measure.named(column["name"], column["kind"], column["source"], **facts)


class Catalogue:
    """Measures in file order, found by name in any letter case."""

    def __init__(self, measures: Iterable[Measure]) -> None:
        self._measures = {column_key(measure.name): measure for measure in measures}

    def __iter__(self) -> Iterator[Measure]:
        return iter(self._measures.values())

    def __len__(self) -> int:
        return len(self._measures)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._measures

    def __getitem__(self, name: str) -> Measure:
        if name not in self:
            raise Refusal(f"There is no column {name}.{did_you_mean(name, (measure.name for measure in self))}")
        return self._measures[column_key(name)]

    @property
    def features(self) -> list[Measure]:
        """The measures that may be learned from."""
        return [measure for measure in self if not measure.excluded and measure.kind != "date"]
