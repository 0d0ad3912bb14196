"""Alerts as a FHIR R4 transaction, which a record system can store as it is.

Each alert is a CommunicationRequest: something that a recipient should be told about a patient. It is PUT under the
alert's own id, so posting a bundle twice stores nothing twice, and a correction takes the place of its alert.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal

import pandas as pd

from rules.alerting.actions import EMERGENCY, Action
from rules.alerting.explaining import ESCALATION, SILENCE
from rules.alerting.identity import alert_id
from rules.alerting.release import Release

Json = dict[str, Any]
Urgency = Literal["routine", "urgent", "stat"]

_NOT_RULES = {
    ESCALATION: "Several problems at once",
    SILENCE: "The diary has fallen silent",
    "unreadable": "A value could not be read",
}


def bundle(alerts: pd.DataFrame, release: Release) -> Json:
    """From the table that `RuleSet.alerts` gives, with or without a ledger's columns."""
    requests = {request["id"]: request for request in (_request(row, release) for row in alerts.to_dict("records"))}
    entries = [
        {
            "fullUrl": f"urn:uuid:{id_}",
            "resource": request,
            "request": {"method": "PUT", "url": f"CommunicationRequest/{id_}"},
        }
        for id_, request in requests.items()
    ]
    return _filled({"resourceType": "Bundle", "type": "transaction", "entry": entries})


def urgency(action: str, actions: Mapping[str, Action]) -> Urgency:
    """A site without an action called emergency has its highest in that place."""
    if not actions[action].clinician:
        return "routine"
    highest = actions[EMERGENCY].tier if EMERGENCY in actions else max(each.tier for each in actions.values())
    return "stat" if actions[action].tier >= highest else "urgent"


def reasons(rule_ids: str, release: Release) -> list[str]:
    """An alert's rules in words, the deciding one first."""
    words = _NOT_RULES | {str(rule.id): f"Rule {rule.id}: {rule.words}" for rule in release.rules}
    return [words.get(id_, f"Rule {id_}") for id_ in rule_ids.split(";") if id_]


def _request(alert: Mapping[Any, Any], release: Release) -> Json:
    patient_id, action = alert["patient_id"], alert["action"]
    id_ = alert.get("alert_id") or alert_id(patient_id, alert["date"], action, alert["rules"])
    said = [alert["message"], alert["values"], alert.get("cause") and f"Likeliest cause: {alert['cause']}"]
    # A message that the ledger still owed may be an earlier release's, whose rules had other words.
    is_ours = alert.get("release_hash", release.content_hash) == release.content_hash
    why = reasons(alert["rules"], release) if is_ours else [f"Rules {alert['rules']} of an earlier release"]
    is_fhir_id = re.fullmatch(r"[A-Za-z0-9.-]{1,64}", patient_id)
    by_identifier = {"type": "Patient", "identifier": {"value": _string(patient_id)}}
    request = {
        "resourceType": "CommunicationRequest",
        "id": id_,
        "identifier": [{"system": "urn:ietf:rfc:3986", "value": f"urn:uuid:{id_}"}],
        "groupIdentifier": {
            "system": "urn:rule-workbench:release",
            "value": alert.get("release_hash", release.content_hash),
        },
        "status": "revoked" if _is_called_off(alert) else "active",
        "category": [
            {"coding": [{"system": "http://terminology.hl7.org/CodeSystem/communication-category", "code": "alert"}]},
            {"text": action},
        ],
        "priority": urgency(action, release.actions) if action in release.actions else "urgent",
        "subject": {"reference": f"Patient/{patient_id}"} if is_fhir_id else by_identifier,
        "payload": [{"contentString": _string(text)} for text in said if text and text.strip()],
        "occurrenceDateTime": alert["date"],
        "requester": {"display": f"Rule Workbench, release {release.release}"},
        "recipient": [{"display": _string(alert["recipient"])}],
        "reasonCode": [{"text": _string(text)} for text in why],
    }
    return _filled(request)


def _is_called_off(alert: Mapping[Any, Any]) -> bool:
    """Whether the ledger's correction leaves none of its rules standing."""
    fallen = re.match(r"no longer holds: (\S+); was", alert["values"])
    return bool(fallen and set(fallen[1].split(";")) >= set(alert["rules"].split(";")))


def _string(text: str) -> str:
    """FHIR allows no control characters, and its pattern for a string trips over unusual spaces."""
    return " ".join(re.sub(r"[\x00-\x1f\ufeff]", " ", text).split())


def _filled(element: Json) -> Json:
    """FHIR leaves out what is empty."""
    return {name: value for name, value in element.items() if value}
