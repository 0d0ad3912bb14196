"""The facts of a measure as text in fields, and back."""

from collections.abc import Callable, Mapping
from typing import Any

from diaries.errors import Refusal
from diaries.facts import NUMBERS_ONLY
from diaries.measures import Measure
from workbench import typed
from workbench.setting_words import FACTS

NO_ORDER = "no order"  # as the answers of a measure, it takes away an order that import saw
KINDS = {"number": "Numbers", "category": "Answers", "text": "Notes", "date": "Dates"}
CHOICES = {
    "role": {"symptom": "A symptom", "drug": "A drug", "wellbeing": "Wellbeing", "other": "Something else"},
    "worse": {"higher": "Higher", "lower": "Lower", "both": "Higher or lower"},
    "combine": {"highest": "Take the highest", "lowest": "Take the lowest", "mean": "Take the mean", "sum": "Add up"},
}


def _levels(text: str) -> list[str] | None:
    return [] if text.strip().casefold() == NO_ORDER else typed.items(text) or None


_READERS: dict[str, Callable[[str], Any]] = {
    "levels": _levels,
    "normal": typed.span,
    "plausible": typed.span,
    "bands": typed.bands,
    "missing": typed.codes,
}


def fact_text(key: str, value: Any) -> str:
    """Of a `Facts` or a `Measure`."""
    if key == "levels" and value == []:
        return NO_ORDER
    if key in ("levels", "missing"):
        return typed.items_text(value)
    if key == "bands":
        return typed.bands_text(dict(value or {}))
    return typed.span_text(value) if key in ("normal", "plausible") else value or ""


def read_facts(name: str, texts: Mapping[str, str | None]) -> dict[str, Any]:
    """Those that are filled in, as `Facts` takes them."""
    facts = {}
    for key, text in texts.items():
        try:
            if text and text.strip():
                facts[key] = _READERS.get(key, str.strip)(text)
        except Refusal as refusal:
            raise Refusal(f"{FACTS[key]} of {name}: {refusal}") from None
    return facts


def facts_for(measure: Measure | None, dated: bool) -> list[str]:
    """Those that suit its kind. A pattern, or a measure that is lost, may have any."""
    if measure is None:
        return list(FACTS)
    unsuited: tuple[str, ...] = ("levels",) if measure.kind == "number" else (*NUMBERS_ONLY, "worse")
    if measure.formula:
        unsuited += ("missing", "combine", "code")
    if not dated:
        unsuited += ("combine", "code")
    return [key for key in FACTS if key not in unsuited]


def in_brief(measure: Measure) -> str:
    """All that is known of it, in a line."""
    facts = {key: getattr(measure, key) for key in FACTS}
    if measure.role == "other":
        del facts["role"]
    if measure.levels:
        del facts["worse"]  # the order says it
    return " · ".join(filter(None, [measure.formula and f"= {measure.formula}", facts_in_brief(facts)]))


def facts_in_brief(facts: Mapping[str, Any]) -> str:
    parts = []
    for key in (key for key in FACTS if facts.get(key)):
        words = CHOICES[key][facts[key]].lower() if key in CHOICES else fact_text(key, facts[key])
        parts.append(words if key == "role" else f"{FACTS[key].lower()}: {words}")
    return " · ".join(parts)
