"""The three-layer knowledge base: causes, their symptoms, and the symptoms' properties."""

from collections.abc import Iterator
from typing import Self

from pydantic import Field, model_validator

from diaries.model import Model


class Property(Model):
    name: str = Field(min_length=1, max_length=200)
    condition: str  # in the rule language
    frequency: float = Field(gt=0, lt=1)  # among patients with the cause (and, for a property, the symptom)
    specificity: int = Field(ge=0, le=5)


class Symptom(Property):
    properties: list[Property] = Field(default=[], max_length=50)


class Susceptibility(Model):
    condition: str
    factor: float = Field(gt=0, le=1000)  # multiplies the prior where the condition holds


class Cause(Model):
    name: str = Field(min_length=1, max_length=60)
    prior: float = Field(gt=0, le=1)
    symptoms: list[Symptom] = Field(default=[], max_length=200)
    susceptibilities: list[Susceptibility] = Field(default=[], max_length=50)


class KnowledgeBase(Model):
    source: str = ""  # who wrote it, and how far it has been validated
    causes: list[Cause] = Field(default=[], max_length=200)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        if len({cause.name.casefold() for cause in self.causes}) < len(self.causes):
            raise ValueError("two causes have the same name")
        return self

    @property
    def names(self) -> list[str]:
        return [cause.name for cause in self.causes]

    @property
    def conditions(self) -> Iterator[tuple[str, str]]:
        """Each condition, after the name of its cause."""
        for cause in self.causes:
            properties = [*symptom.properties for symptom in cause.symptoms]
            parts: list[Property | Susceptibility] = [*cause.symptoms, *properties, *cause.susceptibilities]
            for part in parts:
                yield cause.name, part.condition

    def two_layers(self) -> Self:
        def bare(cause: Cause) -> Cause:
            symptoms = [symptom.model_copy(update={"properties": []}) for symptom in cause.symptoms]
            return cause.model_copy(update={"symptoms": symptoms})

        return self.model_copy(update={"causes": list(map(bare, self.causes))})
