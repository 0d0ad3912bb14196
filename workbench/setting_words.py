"""Settings in the words that the app's fields have: their names, how two sets of them differ, and what is wrong.

A setting is found by its path in `Settings.values`, such as ("actions", "call", "recipient"). The fields, the log,
the questions before a large change and the refusals all take their words from here, so that they agree.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from diaries.errors import Refusal
from diaries.measures import column_key
from rules.language.printer import number_text
from sessions.settings import Settings
from workbench import typed
from workbench.wording import action_words, sentence_case

Place = tuple[str, ...]

LABELS = {
    "horizon": "Days before a visit that count",
    "approvals": "Approvals for a rule",
    "costs.miss": "Cost of a miss",
    "costs.false_alarm": "Cost of a false alarm",
    "learning.form": "Kind of learned rule",
    "learning.max_conditions": "Most conditions in a learned rule",
    "learning.max_total_conditions": "Most conditions in a round",
    "policy.cooldown_days": "Cooldown in days",
    "policy.escalate_to": "Action for two lesser problems",
    "policy.silent_days": "Silent days before an alert",
    "policy.silent_action": "Action for silence",
    "policy.unreadable_action": "Action for an unreadable entry",
    "budget.per_100_days": "Budget of alerts per 100 patient-days",
    "budget.patients": "Patients under monitoring",
    "reading.time_zone": "Time zone of the site",
    "reading.date_order": "Dates such as 03/04/2026",
    "reading.usual_date_order": "Order of day and month in the diary",
    "reading.day_zero": "Date of day 0",
    "reading.decimal": "Decimal mark",
    "reading.encoding": "Text encoding",
    "reading.skip_unreadable_rows": "Leave out rows without a readable patient or date",
    "knowledge.features": "The physicians' choice of measures",
    "knowledge.allow": "Let in, though import kept them out",
    "knowledge.graph": "Causal graph",
    "causes.source": "Source of the knowledge base",
}
FACTS = {
    "label": "Name for clinicians",
    "unit": "Unit",
    "role": "Role",
    "worse": "Worse when",
    "levels": "Answers in order",
    "normal": "Normal range",
    "plausible": "Plausible range",
    "bands": "Bands",
    "missing": "Codes for no value",
    "combine": "Several readings on a day",
    "code": "Code",
}
LAYOUT = {
    "sheet": "Sheet",
    "patient": "Patient",
    "date": "Date",
    "time": "Time of day",
    "discharge": "Discharge date",
    "item": "Item",
    "value": "Value",
    "where": "Only rows where",
    "keep": "Only these columns",
    "rename": "New names",
}
_OWNERS = {
    "actions": "action {}",
    "protocols": "protocol {}",
    "budget.recipients": "alerts a day for {}",
    "knowledge.columns": "measure {}",
    "knowledge.groups": "group {}",
    "knowledge.formulas": "formula {}",
    "reading.events": "side table {}",
    "reading.types": "type of {}",
    "reading.combine": "several readings of {} on a day",
    "reading.fhir": "FHIR, {}",
    "reading": "{} file",
    "causes.causes": "cause {}",
}
_PARTS = FACTS | LAYOUT | {"clinician": "Brings a clinician in", "tier": "Urgency", "factor": "Times the prior"}
_UNSPOKEN = ("symptoms", "properties", "[key]")
_WHOLE = ("bands", "where", "rename")  # tables that are one value
_ACTION_SETTINGS = ("escalate_to", "silent_action", "unreadable_action")
_SIDE_TABLE = "read by {patient} and {date}"
_LIMITS = {
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be {ge:g} or more",
    "less_than": "must be less than {lt:g}",
    "less_than_equal": "must be {le:g} or less",
    "string_too_short": "cannot be empty",
    "string_too_long": "may have {max_length} characters at most",
    "too_long": "may have {max_length} entries at most",
    "string_pattern_mismatch": "may hold only letters, digits, spaces and hyphens",
}


@dataclass(frozen=True)
class Difference:
    """One setting that differs, in words. `before` or `after` is empty where it was added or removed."""

    key: str  # the top-level setting that it belongs to
    setting: str
    before: str
    after: str

    def __str__(self) -> str:
        if self.before and self.after:
            return f"{self.setting}: {self.before} → {self.after}"
        return f"{self.setting}: {self.after}" if self.after else f"{self.setting}: removed (was {self.before})"


def differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[Difference]:
    """Both are `Settings.values`, or some of their keys."""
    return [
        Difference(place[0], named(place), _shown(place, old), _shown(place, new))
        for place, old, new in _differing((), dict(before), dict(after))
    ]


def described(key: str, settings: Settings) -> list[str]:
    """What one top-level setting says beyond its defaults."""
    usual, values = Settings().values[key], settings.values[key]
    return [f"{each.setting}: {each.after or 'none'}" for each in differences({key: usual}, {key: values})]


def named(place: Place) -> str:
    """Such as "Action Call, recipient"."""
    if label := LABELS.get(".".join(place[:2])):
        return label
    for depth in (2, 1):
        if (owner := _OWNERS.get(".".join(place[:depth]))) and len(place) > depth:
            name, *rest = place[depth:]
            parts = [_PARTS.get(part, part.replace("_", " ")).lower() for part in rest if part not in _UNSPOKEN]
            return sentence_case(", ".join([owner.format(action_words(name) if depth == 1 else name), *parts]))
    return sentence_case(" ".join(dict.fromkeys(place)).replace("_", " "))


def changed_in_words(start: Settings, entered: Mapping[str, Any]) -> dict[str, Any]:
    """The top-level settings among those entered that differ from `start`. A refusal names the field."""
    before = start.values
    try:
        after = Settings.model_validate({**before, **entered}).values
    except ValidationError as error:
        raise Refusal(" ".join(_fault(fault, {**before, **entered}) for fault in error.errors()[:3])) from None
    return {key: after[key] for key in entered if after[key] != before[key]}


def by_name(rows: Iterable[dict[str, Any]], noun: str) -> dict[str, Any]:
    """Rows that each have a `name` as a table of settings, in which a second row would replace the first."""
    table: dict[str, Any] = {}
    for row in rows:
        if twin := next((name for name in table if column_key(name) == column_key(row["name"])), None):
            raise Refusal(f"There is already {'an' if noun == 'action' else 'a'} {noun} {twin}. Choose another name.")
        table[row["name"]] = {key: value for key, value in row.items() if key != "name"}
    return table


def _fault(fault: Any, values: Any) -> str:
    place = []
    for step in fault["loc"]:
        if isinstance(values, list) and isinstance(step, int):
            values = values[step]
            place += [_row_name(values)] if isinstance(values, dict) else []
        elif isinstance(values, dict) and step in values:
            values = values[step]
            place.append(step)
    if limit := _LIMITS.get(fault["type"]):
        return f"{named(tuple(place))} {limit.format(**fault['ctx'])}."
    problem = fault["msg"].removeprefix("Value error, ").replace("tier", "urgency").replace("a urgency", "an urgency")
    return f"{named(tuple(place))}: {problem}." if place else f"{sentence_case(problem)}."


def _differing(place: Place, before: Any, after: Any) -> Iterator[tuple[Place, Any, Any]]:
    old, new = _keyed(before), _keyed(after)
    if place[:2] == ("knowledge", "columns") and len(place) == 3:
        old, new = old or {}, new or {}  # facts come and go one by one
    if place[:2] == ("reading", "events") and len(place) == 3 and not (old and new):
        yield place, old and _SIDE_TABLE.format(**old), new and _SIDE_TABLE.format(**new)
        return
    if isinstance(old, dict) and isinstance(new, dict) and not (place and place[-1] in _WHOLE):
        for key in dict.fromkeys([*new, *old]):
            yield from _differing((*place, key), old.get(key), new.get(key))
    elif _shown(place, before) != _shown(place, after):
        yield place, before, after


def _keyed(value: Any) -> Any:
    """A list of causes, symptoms or the like as a table, so that adding one does not shift the others."""
    if isinstance(value, list) and all(isinstance(row, dict) for row in value):
        rows = {_row_name(row): row for row in value}
        return rows if len(rows) == len(value) else value
    return value


def _row_name(row: dict[str, Any]) -> str:
    return str(row.get("name") or row.get("condition") or row.get("rule") or "")


def _shown(place: Place, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return number_text(value)
    if place[-1] == "levels" and value == []:
        return "no order"
    if not value:
        return ""
    if isinstance(value, dict):
        parts = ((key, _shown((*place, key), each)) for key, each in value.items() if key != "name")
        return "; ".join(f"{key.replace('_', ' ')} {words}" for key, words in parts if words) or "added"
    if place[-1] in ("normal", "plausible"):
        return typed.span_text(value)
    if place[-1] == "graph":
        return "; ".join(" to ".join(edge) for edge in value)
    if isinstance(value, list | tuple):
        return "; ".join(_row_name(each) if isinstance(each, dict) else _shown(place, each) for each in value)
    return action_words(value) if place[-1] in _ACTION_SETTINGS else str(value)
