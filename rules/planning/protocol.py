"""A protocol is a named set of rules that a site uses or has read of. It is scored, and need not be approved."""

from typing import Annotated

from pydantic import Field

from diaries.model import Model
from rules.alerting.actions import LEARNED_ACTION

ProtocolName = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=60)]


class ProtocolRule(Model):
    rule: str = Field(min_length=1, max_length=20_000)
    action: str = LEARNED_ACTION


class Protocol(Model):
    source: str = Field(default="", max_length=1000)
    rules: list[ProtocolRule] = Field(min_length=1, max_length=200)
    cooldown_days: int | None = Field(default=None, ge=0, le=365)  # None: the study's own
    model_written: bool = False  # a starter, put together by a model from its source


Protocols = Annotated[dict[ProtocolName, Protocol], Field(max_length=20)]
