"""How many alerts a site can carry, and how many a rule set asks of it."""

from typing import Annotated, Self, TypedDict

from pydantic import Field, model_validator

from diaries.model import Model

Limit = Annotated[float, Field(gt=0, le=1e6)]


class BudgetValues(TypedDict):
    """A `Budget`, as results show it."""

    per_100_days: float
    patients: int
    recipients: dict[str, float]


class Budget(Model):
    """Either limit may stand alone. With both, a rule set must keep to both."""

    per_100_days: float = Field(default=0, ge=0, le=100)  # all alerts, per 100 patient-days; 0 for no limit
    patients: int = Field(default=0, ge=0, le=10_000_000)  # under monitoring at one time; 0 if not given
    recipients: dict[str, Limit] = {}  # the alerts a day that each can take

    @model_validator(mode="after")
    def _has_patients(self) -> Self:
        if self.recipients and not self.patients:
            raise ValueError("to limit a recipient's alerts a day, also give the number of patients under monitoring")
        return self

    @property
    def values(self) -> BudgetValues:
        return BudgetValues(per_100_days=self.per_100_days, patients=self.patients, recipients=dict(self.recipients))

    @property
    def is_set(self) -> bool:
        return bool(self.per_100_days or self.recipients)

    def rate_for(self, recipient: str) -> float | None:
        """The recipient's limit, in alerts per 100 patient-days."""
        return 100 * self.recipients[recipient] / self.patients if recipient in self.recipients else None


class Duty(TypedDict):
    """One recipient's alerts."""

    recipient: str
    per_100_days: float
    mean_day: float
    busy_day: Annotated[int, Field(description="19 days in 20 bring no more alerts than this.")]
    limit: Annotated[float | None, Field(description="The alerts a day that the recipient can take.")]


class Burden(TypedDict):
    """What a rule set asks of a site, beside the site's budget."""

    patients: Annotated[int, Field(description="Under monitoring, for the figures by day. 100 unless the budget says.")]
    per_100_days: float
    limit_per_100_days: float | None
    duties: list[Duty]
    over_budget: Annotated[list[str], Field(description="A sentence for each limit that is passed.")]
