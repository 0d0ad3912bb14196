"""What is known about each column: its type, its clinical name, and whether it may be learned from."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from diaries.errors import Refusal, did_you_mean

Kind = Literal["number", "category", "text", "date"]
Source = Literal["diary", "patients"]
Role = Literal["symptom", "drug", "wellbeing", "other"]
Combine = Literal["highest", "lowest", "mean", "sum"]


@lru_cache(maxsize=20_000)
def column_key(name: str) -> str:
    """Equal for `Patient ID`, `patient-id` and `patient_id`."""
    return re.sub(r"[\s-]", "_", name.strip().lower())


@dataclass(frozen=True)
class Column:
    name: str
    kind: Kind
    source: Source = "diary"
    yes_no: bool = False  # a number that is only ever 0 or 1
    combine: Combine = "highest"  # what several numbers entered on one day become
    excluded: str = ""  # why the learner may not use it; experts still may
    label: str = ""
    unit: str = ""
    plausible: tuple[float, float] | None = None  # outside it, a value is unreported
    bands: tuple[tuple[str, float], ...] = ()  # (name, lowest value), ascending
    formula: str = ""  # rule-language text, for a column that no file holds
    group_of: Role = "other"  # a group of symptoms is itself a symptom

    @property
    def role(self) -> Role:
        return self.group_of if self.formula else self._role_by_name

    @property
    def _role_by_name(self) -> Role:
        name = column_key(self.name)
        if name.startswith("symptom_"):
            return "symptom"
        if name.startswith("drug_"):
            return "drug"
        return "wellbeing" if name == "wellbeing" else "other"

    @property
    def words(self) -> str:
        """The name that a clinician would use."""
        if self.label:
            return self.label
        role = self._role_by_name
        words = (self.name[len(role) + 1 :] if role in ("symptom", "drug") else self.name).replace("_", " ")
        return words.capitalize() if role == "drug" else words

    @property
    def title(self) -> str:
        return self.words[:1].upper() + self.words[1:]


class Catalogue:
    """Columns in file order, found by name in any letter case."""

    def __init__(self, columns: Iterable[Column]) -> None:
        self._columns = {column_key(column.name): column for column in columns}

    def __iter__(self) -> Iterator[Column]:
        return iter(self._columns.values())

    def __len__(self) -> int:
        return len(self._columns)

    def __contains__(self, name: str) -> bool:
        return column_key(name) in self._columns

    def __getitem__(self, name: str) -> Column:
        if name not in self:
            raise Refusal(f"There is no column {name}.{did_you_mean(name, (c.name for c in self))}")
        return self._columns[column_key(name)]

    @property
    def features(self) -> list[Column]:
        """The columns that may be learned from."""
        return [column for column in self if not column.excluded and column.kind != "date"]
