"""A FHIR value becomes a reading of its measure: a number, a word, or a doubt."""

import math
import re
from calendar import monthrange
from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from msgspec.structs import replace

from diaries.measures import Measure, answer_key
from diaries.reading.fhir.shapes import Coding, Concept, Quantity, Shape, Valued, score_in
from diaries.reading.fhir.units import converted, evident_unit, in_words, is_count
from diaries.reading.numbers import NO_WORDS, YES_WORDS
from diaries.readings import beyond, missing_words
from diaries.record import NO_TIME

_YES_NO = dict.fromkeys((*YES_WORDS, "present", "present (qualifier value)", "yes (qualifier value)"), 1.0)
_YES_NO |= dict.fromkeys((*NO_WORDS, "absent", "absent (qualifier value)", "no (qualifier value)"), 0.0)
# LOINC's and SNOMED CT's codes for yes and present, and for no and absent.
_YES_NO |= dict.fromkeys(("la33-6", "la9633-4", "373066001", "52101004"), 1.0)
_YES_NO |= dict.fromkeys(("la32-8", "la9634-2", "373067005", "2667000"), 0.0)
# Reasons for an absent value which say that there was one.
_LOST = ("error", "masked", "unsupported", "as-text", "not-a-number", "negative-infinity", "positive-infinity")
# Answers which say that there is none, from FHIR's data-absent-reason and HL7's NullFlavor.
_NO_ANSWER = ("/data-absent-reason", "/v3-NullFlavor")
_LOST_ANSWER = (*_LOST, "OTH", "MSK", "INV", "NINF", "PINF", "UNC", "TRC")
_SIDES = {"": 0, "<": -1, "<=": -1, ">": 1, ">=": 1}
_EPOCH = datetime(1970, 1, 1).toordinal()


class Dated(Shape, frozen=True):
    text: str


class Given(Shape, frozen=True):
    """A drug was given."""

    dose: Quantity | None


class Untrusted(Shape, frozen=True):
    text: str
    why: str


class Suspected(Untrusted, frozen=True):
    """It may belong to a measure. A day that has a reading of that measure needs no such doubt."""


type Value = float | str | Quantity | Concept | Dated | Given | Untrusted
CHANGED_MEANING = Untrusted("a value", "has a modifier extension, which may change its meaning")
_BOOLEANS = {True: Concept((Coding(code="true"),), "Yes"), False: Concept((Coding(code="false"),), "No")}


class Outcome(NamedTuple):
    """With no reading and no doubt, the value stands for none."""

    reading: float | str | None = None
    doubt: Untrusted | None = None


def value_of(holder: Valued) -> Value | None:
    if holder.modifier_extension:
        return CHANGED_MEANING
    if holder.value_quantity is not None and holder.value_quantity.value is not None:
        return holder.value_quantity
    if (coding := holder.value_coding) is not None:
        return Concept((replace(coding, extension=coding.extension + holder.extension),))
    if holder.value_boolean is not None:
        return _BOOLEANS[holder.value_boolean]
    for plain in (holder.value_integer, holder.value_decimal, holder.value_codeable_concept):
        if plain is not None:
            return plain
    if text := (holder.value_string or holder.value_time or "").strip():
        return text
    if date := holder.value_date or holder.value_date_time:
        return Dated(date)
    others = (holder.value_range, holder.value_ratio, holder.value_period, holder.value_sampled_data)
    if any((*others, holder.value_uri, holder.value_attachment, holder.value_reference)):
        return Untrusted("a value", "is of a type that is not read, such as a range or an attachment")
    if holder.data_absent_reason and any(coding.code in _LOST for coding in holder.data_absent_reason.coding):
        return Untrusted("a value", "was measured, but is not given")
    return None


def day_and_minute(when: str, zone: tzinfo | None) -> tuple[int, int] | None:
    """None for a year or a month alone. Without a zone to move it to, a time is taken as it is written."""
    try:
        moment = datetime.fromisoformat(when)
        if zone and moment.tzinfo:
            moment = moment.astimezone(zone)
    except ValueError, OverflowError:
        return None
    return moment.toordinal() - _EPOCH, moment.hour * 60 + moment.minute if len(when) > 10 else NO_TIME


def last_day_of(when: str) -> int | None:
    """Of a year, or of a month, that stands alone."""
    found = re.fullmatch(r"([1-9]\d{3})(?:-(0[1-9]|1[0-2]))?", when, re.ASCII)
    if not found:
        return None
    year, month = int(found[1]), int(found[2] or 12)
    return datetime(year, month, monthrange(year, month)[1]).toordinal() - _EPOCH


def spellings(value: Concept) -> list[str]:
    """All that it is called, the best for people first."""
    displays, codes = [coding.display for coding in value.coding], [coding.code for coding in value.coding]
    return [text.strip() for text in (*displays, value.text, *codes) if text.strip()]


def score_of(value: Concept) -> float | None:
    return next((score for coding in value.coding if (score := score_in(coding.extension)) is not None), None)


def yes_or_no(value: Concept) -> float | None:
    """A lone letter counts only where nothing else is said: F is also a sex."""
    words = [answer_key(text) for text in spellings(value)]
    if words == ["f"] or words == ["t"]:
        return None
    return next((_YES_NO[word] for word in words if word in _YES_NO and (len(word) > 1 or len(words) == 1)), None)


def shown(value: Value) -> str:
    match value:
        case Quantity():
            return f"{value.comparator}{shown(value.value or 0.0)} {value.code or value.unit}".strip()
        case Concept():
            return next(iter(spellings(value)), "")
        case Given():
            return shown(value.dose) if value.dose else "given"
        case Dated() | Untrusted():
            return value.text
    return value if isinstance(value, str) else f"{value:.12g}"


def outcome(value: Value, measure: Measure) -> Outcome:
    if isinstance(value, Untrusted):
        return Outcome(doubt=value)
    if measure.missing and not missing_words(measure).isdisjoint(map(answer_key, _as_written(value))):
        return Outcome()
    if isinstance(value, Concept) and any(_is_no_answer(coding) for coding in value.coding):
        return Outcome()
    if measure.kind == "number":
        return _number(value, measure)
    if measure.kind == "date":
        moment = day_and_minute(shown(value), None)
        return Outcome(moment[0]) if moment else _doubted(value, "is not a whole date")
    known = {answer_key(answer): answer for answer in (*measure.answers, *measure.levels)}
    texts = spellings(value) if isinstance(value, Concept) else [shown(value)]
    return Outcome(next((known[answer_key(text)] for text in texts if answer_key(text) in known), shown(value) or None))


def _is_no_answer(coding: Coding) -> bool:
    return coding.system.endswith(_NO_ANSWER) and coding.code not in _LOST_ANSWER


def observed(value: Value, measure: Measure) -> Outcome:
    """An Observation, unlike a form's answer, has nothing that fixes the unit of a bare number."""
    result, known = outcome(value, measure), range_of(measure)
    is_bare = isinstance(value, float | str) and not (isinstance(value, str) and _with_unit(value))
    is_unusual = known and isinstance(result.reading, float) and not known[0] <= result.reading <= known[1]
    if is_bare and is_unusual and not is_count(measure.unit):
        return result._replace(doubt=Untrusted(shown(value), f"has no unit, and may not be in {measure.unit}"))
    return result


def range_of(measure: Measure) -> tuple[float, float] | None:
    return measure.span or measure.plausible


def _as_written(value: Value) -> Sequence[str]:
    """A missing-value code is met before conversion: 999 [degF] is not 537 Cel."""
    if isinstance(value, Concept):
        return spellings(value)
    return [shown(value.value or 0.0) if isinstance(value, Quantity) else shown(value)]


def _number(value: Value, measure: Measure) -> Outcome:
    number: float | None = None
    match value:
        case Given() if measure.yes_no or not (measure.unit or value.dose):
            number = 1.0
        case Given():
            return _quantity(value.dose, measure) if value.dose else _doubted(value, "has no dose")
        case Quantity():
            return _quantity(value, measure)
        case Concept():
            number = _of_answer(value, measure)
        case str() if quantity := _with_unit(value):
            return _quantity(quantity, measure)
        case str() if limit := re.fullmatch(r"([<>]=?)\s*(\S+)", value):
            bound = _written_number(limit[2])
            number = None if bound is None else beyond(bound, _SIDES[limit[1]])
        case str():
            number = _YES_NO.get(answer_key(value), _written_number(value))
        case float():
            number = value
    return _doubted(value, "is not a number") if number is None else Outcome(number)


def _of_answer(value: Concept, measure: Measure) -> float | None:
    # A scored question was imported with its answers as bands, so that their words are enough without the form.
    scores = {answer_key(name): score for name, score in measure.bands if measure.code}
    by_words = next((scores[key] for key in map(answer_key, spellings(value)) if key in scores), None)
    # A code alone is a number only if it is short: SNOMED CT's are all digits.
    written = _written_number(shown(value)) if value.words or len(shown(value)) <= 3 else None
    return next(
        (number for number in (score_of(value), by_words, yes_or_no(value), written) if number is not None), None
    )


def _quantity(value: Quantity, measure: Measure) -> Outcome:
    number = _written_number(value.value) if isinstance(value.value, str) else value.value
    if number is None:
        return _doubted(value, "is not a number")
    unit, known = value.code or in_words(value.unit), range_of(measure)
    wanted = measure.unit or (evident_unit(unit, *known) if known else "")
    if wanted:
        number = converted(number, unit, wanted)
        if number is None or not math.isfinite(number):
            return _doubted(value, "has no unit" if not unit else f"cannot be converted to {wanted}")
    if value.comparator not in _SIDES:
        return _doubted(value, "has an unknown comparator")
    reading = beyond(round(number, 6), _SIDES[value.comparator]) if value.comparator else number
    if wanted or is_count(unit) or measure.role == "drug":
        return Outcome(reading)
    # It still counts as it is written, since the study may well have had this unit.
    return Outcome(reading, Untrusted(shown(value)[:100], "cannot be checked, since the release has no unit for it"))


def _with_unit(text: str) -> Quantity | None:
    """As laboratories write `<0.1 G/L`. What follows the number is taken for a unit only if it looks like one."""
    found = re.fullmatch(r"([<>]=?)?\s*([\d.,]+)\s*?( \S*/\S+| ?%| ?°?[CF])", text[:100])
    return Quantity(found[2], found[1] or "", found[3].strip()) if found else None


def _written_number(text: str) -> float | None:
    """1,234 could be either of two numbers, and so is none."""
    if re.fullmatch(r"[-+]?\d{1,15}(\.\d+|,\d\d?)?", text.strip(), re.ASCII):
        return float(text.replace(",", "."))
    return None


def _doubted(value: Value, why: str) -> Outcome:
    return Outcome(doubt=Untrusted(shown(value)[:100], why))


def unit_of(value: Value) -> str:
    """Its physical unit, if it has one."""
    quantity = value.dose if isinstance(value, Given) else value
    unit = quantity.code or in_words(quantity.unit) if isinstance(quantity, Quantity) else ""
    return "" if is_count(unit) else unit
