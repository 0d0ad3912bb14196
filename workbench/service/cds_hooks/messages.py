"""What a record system sends, and what it gets. Fields that are not listed here are ignored."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

Indicator = Literal["info", "warning", "critical"]


class Message(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        """Many clients write null for a field that they do not use."""
        return {name: part for name, part in given.items() if part is not None} if isinstance(given, dict) else given


class Service(Message):
    id: str
    hook: str
    title: str
    description: str
    prefetch: dict[str, str]
    usage_requirements: str


class Discovery(Message):
    services: list[Service]


class Context(Message):
    patient_id: str = Field(min_length=1, max_length=200)


class Call(Message):
    hook: Literal["patient-view"]
    hook_instance: str
    context: Context
    prefetch: dict[str, Any] | None = None


class Coding(Message):
    system: str = ""
    code: str = ""
    display: str = ""


class Source(Message):
    label: str


class Suggestion(Message):
    label: str
    uuid: str


class Card(Message):
    uuid: str
    summary: str = Field(max_length=139)
    detail: str
    indicator: Indicator
    source: Source
    suggestions: list[Suggestion]
    selection_behavior: Literal["at-most-one"] = "at-most-one"
    override_reasons: list[Coding]


class Cards(Message):
    cards: list[Card]


class OverrideReason(Message):
    reason: Coding = Coding()
    user_comment: str = ""


class Outcome(Message):
    card: str = Field(pattern=r"\S", max_length=100)
    outcome: Literal["accepted", "overridden"]
    outcome_timestamp: str = Field(min_length=1, max_length=100)
    accepted_suggestions: list[dict[str, Any]] = []
    override_reason: OverrideReason = OverrideReason()

    @model_validator(mode="after")
    def _names_what_was_accepted(self) -> Self:
        if self.outcome == "accepted" and not self.accepted_suggestions:
            raise ValueError("an accepted outcome needs acceptedSuggestions")
        return self


class Outcomes(Message):
    feedback: list[Outcome] = Field(max_length=10_000)
