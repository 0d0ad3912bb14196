"""Which of a patient's alerts are still worth a card, how a card reads, and what its outcome tells the ledger."""

import html
import re
import textwrap
import uuid
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from diaries.days import day_number, iso_date
from diaries.errors import Refusal
from diaries.reading.sources import Sources
from rules.alerting.identity import alert_id
from rules.alerting.release import Release
from rules.alerting.ruleset import RuleSet
from rules.export.fhir import Urgency, reasons, urgency
from sessions.ledger.feedback import Feedback
from workbench.service.cds_hooks.messages import Card, Coding, Indicator, Outcome, Source, Suggestion

_INDICATORS: dict[Urgency, Indicator] = {"routine": "info", "urgent": "warning", "stat": "critical"}
_REASONS = "urn:rule-workbench:override-reason"
# Each with whether it says that the alert was needed.
_OVERRIDES = {
    "not-needed": ("Not needed for this patient", False),
    "wrong-data": ("The values are wrong", False),
    "already-handled": ("Already dealt with", True),
}


def current_alerts(ruleset: RuleSet, patient_id: str, resources: list[Any]) -> pd.DataFrame:
    """Those that still warn of a visit, and those of the patient's last word, however old. The most urgent first.

    There is no cooldown: it spares a nurse a second call, but a chart should show what holds.
    """
    release, given = ruleset.release, ruleset.read(Sources(fhir=resources))
    if set(given.record.patient_ids) - {patient_id}:
        raise Refusal("The prefetch holds another patient than context.patientId.")
    zone = ZoneInfo(release.reading.time_zone) if release.reading.time_zone else None
    today, days = day_number(datetime.now(zone).date()), given.days
    entries = days.day[days.entry]
    if today + 1 in entries:  # by the patient's clock
        today += 1
    # Most charts are of patients who keep no diary. They are not silent, and what is unknown of them is no news.
    doubts = [d._replace(patient_id=patient_id) for d in given.doubts if len(days) or d.text]
    alerts = ruleset.judge(replace(given, doubts=doubts, as_of=today if len(entries) else None), cooldown=False).alerts
    last_words = [iso_date(day) for day in (*entries[entries <= today][-1:], *days.day[days.day <= today][-1:])]
    if not last_words:  # nothing of the patient could be placed
        last_words = alerts["date"].tolist()
    alerts = alerts[(alerts["date"] >= iso_date(today - release.figures.horizon)) | alerts["date"].isin(last_words)]
    alerts = alerts.assign(tier=[release.actions[action].tier for action in alerts["action"]])
    alerts = alerts.sort_values(["tier", "date"], ascending=False)
    # Of the same alert on several days the newest stands, but each doubt is about a value of its own.
    repeats = alerts.duplicated(["action", "rules"]) & ~alerts["rules"].str.contains("unreadable")
    return alerts[~repeats].drop(columns="tier")


def card(alert: Mapping[Any, str], release: Release) -> Card:
    id_ = alert_id(alert["patient_id"], alert["date"], alert["action"], alert["rules"])
    why = reasons(alert["rules"], release)
    paragraphs = [
        f"**{as_text(alert['recipient'].capitalize())}:** {as_text(alert['message'])}",
        "\n".join(f"- {as_text(reason)}" for reason in why),
        f"**Values on {alert['date']}:** {as_text(alert['values'])}",
    ]
    if alert.get("cause"):
        paragraphs.append(f"**Likeliest cause:** {as_text(alert['cause'])}")
    made_from = ", from simulated patients" if release.simulated else ""
    return Card(
        uuid=id_,
        summary=textwrap.shorten(f"{alert['action'].capitalize()}, {alert['date']}. {why[0]}", 139, placeholder="…"),
        detail="\n\n".join(paragraphs),
        indicator=_INDICATORS[urgency(alert["action"], release.actions)],
        source=Source(label=f"Rule Workbench, release {release.release}{made_from}"),
        suggestions=[Suggestion(label=alert["message"], uuid=str(uuid.uuid5(uuid.UUID(id_), "suggestion")))],
        override_reasons=[Coding(system=_REASONS, code=code, display=words) for code, (words, _) in _OVERRIDES.items()],
    )


def as_text(words: str) -> str:
    """Markdown that shows as it was typed, within a line. Addresses are kept from turning into links."""
    line = re.sub(
        r"[\\`*\[\]~|$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", " ".join(words.split()), flags=re.I
    )
    return html.escape(line, quote=False).replace("@", "@\N{WORD JOINER}")


def feedback(said: Outcome) -> Feedback:
    """A card that is only dismissed says nothing about whether it was needed."""
    reason, comment = said.override_reason.reason, said.override_reason.user_comment
    words, needed = _OVERRIDES.get(reason.code, (reason.display or reason.code, None))
    if said.outcome == "accepted":
        words, needed = "", True
    done = f"{said.outcome}: {words}" if words else said.outcome
    return Feedback(
        alert_id=said.card, done=done[:500], needed=needed, comment=comment[:5000], at=said.outcome_timestamp
    )
