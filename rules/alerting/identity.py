"""An alert's id. It follows from what the alert says, so a repeat has the same id wherever it is computed."""

import json
import uuid

_ALERTS = uuid.UUID("6f1c0b52-8a43-4d6e-9c27-5b1e7d30a9f4")


def alert_id(patient_id: str, date: str, action: str, rules: str, recurrence: int = 0) -> str:
    """`rules` is joined by `;`. An alert that comes back after it was withdrawn is a `recurrence`, with a new id."""
    return str(uuid.uuid5(_ALERTS, json.dumps([patient_id, date, action, sorted(rules.split(";")), recurrence])))
