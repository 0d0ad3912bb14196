"""The base of everything that users write as TOML or JSON."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from diaries.errors import Refusal


class Model(BaseModel):
    # A misspelt key is refused, never ignored. Schemas are built on first use, so commands start fast.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def checked(cls, values: Any, subject: str) -> Self:
        """Validate users' values; `subject` says in a refusal where they came from."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise Refusal(f"{subject}: {_faults(error)}") from None


def _faults(error: ValidationError) -> str:
    faults = []
    for fault in error.errors()[:3]:
        place = ".".join(map(str, fault["loc"]))
        unknown = fault["type"] == "extra_forbidden"
        message = "there is no such setting" if unknown else fault["msg"].removeprefix("Value error, ")
        faults.append(f"{place}: {message}" if place else message)
    return "; ".join(faults).rstrip(".") + "."
