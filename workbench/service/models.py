"""What the service takes and gives."""

import json
from datetime import date
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from sessions.ledger.messages import Status


def _as_cell(cell: Any) -> Any:
    """A list or an object is one bad cell, for the reader to doubt. It must not cost the patient's other alerts."""
    if isinstance(cell, list | dict):
        return json.dumps(cell)
    return cell.encode(errors="backslashreplace").decode() if isinstance(cell, str) else cell


Row = dict[str, Annotated[str | bool | int | float | None, BeforeValidator(_as_cell)]]
Rows = Annotated[list[Row], Field(max_length=5000)]


class Patient(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    patient_id: str = Field(min_length=1, max_length=200)
    days: Rows | None = Field(None, description="Diary rows, each with a date. What is left out is unreported.")
    patient: Row | None = Field(None, description="The row of the patients file, if a rule needs it.")
    events: Annotated[dict[str, Rows], Field(max_length=50)] | Rows = Field(
        {}, description="Side tables by name, such as labs; or the rows of one. Wide or long, like the study's files."
    )
    visits: Rows | None = Field(None, description="Unplanned visits. Days before a discharge_date raise no alert.")
    fhir: dict[str, Any] | list[dict[str, Any]] = Field([], description="A Bundle or resources, with or without days.")
    as_of: date | None = Field(None, description="Today, to look for silence. Later days are ignored.")
    cooldown: bool = True

    @model_validator(mode="after")
    def _has_entries(self) -> Self:
        if self.days is None and not self.fhir:
            raise ValueError("give days or fhir")
        if self.fhir:
            self.patient_id = self.patient_id.removeprefix("Patient/")
        return self


class Alert(BaseModel):
    patient_id: str
    date: str
    action: str
    rules: list[str]
    recipient: str
    message: str
    values: str
    cause: str = ""


class KeptAlert(Alert):
    alert_id: str = Field(description="A repeat, and a correction, has the id of the alert itself.")
    release_hash: str
    status: Status
    sequence: int | None = Field(description="Rises with every message. Null if the ledger did not keep this one.")


class Health(BaseModel):
    release: int
    content_hash: str
    history_days: int = Field(description="Post this many calendar days, today included, for today's alert.")


class Alerts(Health):
    alerts: list[KeptAlert | Alert] = Field(description="With a ledger, only those that were not sent before.")
    findings: list[str] = Field(description="Such as items that the release does not know.")


class Missed(BaseModel):
    alerts: list[KeptAlert]
    last: int = Field(description="Give this as `after` next time. The list is empty once there is no more.")
