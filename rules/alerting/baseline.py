"""What a release remembers of its development patients, so that the monitor can tell when new data is different.

It holds rounded rates and nothing else. A rate that rests on fewer than `SMALLEST_GROUP` patients is left out.
"""

from typing import Literal

from pydantic import Field

from diaries.model import Model

SMALLEST_GROUP = 11


class Rate(Model):
    value: float = Field(ge=0)
    among: float = Field(gt=0, description="About how many days or readings it was counted among.")
    weekly_spread: float = Field(ge=1, description="The variance between patient-weeks, over that of a Poisson count.")
    whole_spread: float = Field(ge=1, description="The same between patients.")


class Band(Model):
    """A share of a measure's readings. `below` and `above` are shares of those that are not 0."""

    kind: Literal["zero", "below", "above", "answer", "other answer"]
    at: float | str | None = Field(default=None, description="The cut, or the answer.")
    rate: Rate | None = Field(description="Null if too few patients had such a reading.")


class MeasureBaseline(Model):
    name: str
    patients: int = Field(ge=SMALLEST_GROUP, description="With a reading.")
    reported: Rate = Field(description="Days with a reading: per diary entry, or per patient-day for a side table.")
    median: float | None = Field(description="Of the readings that are not 0.")
    bands: list[Band]


class Baseline(Model):
    weeks: float = Field(ge=0, description="How long a patient was monitored, on average.")
    entries: Rate = Field(description="Diary entries per patient-day.")
    rules: dict[int, Rate] = Field(description="Each rule's alerts per patient-day, under the policy.")
    measures: list[MeasureBaseline]
