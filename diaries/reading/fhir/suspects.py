"""An answer that matches no measure may belong to one all the same. Then a person is asked, and nothing is guessed.

Most of what a hospital sends is about something else, and must raise nothing. So the value has to fit the measure,
and there has to be a second reason: the question speaks of the measure, or nothing says what it asks.
"""

import re
from collections.abc import Mapping, Sequence

from diaries.measures import Catalogue, Measure, answer_key
from diaries.reading.fhir.questions import MEDICATIONS, Asked, as_code, codes_of, is_administered, is_item
from diaries.reading.fhir.shapes import Concept, Quantity
from diaries.reading.fhir.units import is_temperature
from diaries.reading.fhir.values import (
    Suspected,
    Untrusted,
    Value,
    outcome,
    range_of,
    shown,
    spellings,
    unit_of,
    yes_or_no,
)

_SHORTEST_STEM = 4  # "temp" stands for "temperature", but "anc" not for "ancillary"


class Suspects:
    """`found` has every question that was asked, with the measures that it does match."""

    def __init__(self, known: Catalogue, found: Mapping[Asked, Sequence[Measure]], has_diary: bool) -> None:
        self._measures = [measure for measure in known if not measure.formula and measure.source != "patients"]
        self._in_form = {(question.form, m.name) for question in found if not question.table for m in found[question]}
        self._diary_is_found = has_diary or any(m.source == "diary" for measures in found.values() for m in measures)
        self._by_question: dict[Asked, list[Measure]] = {}

    def of(self, question: Asked, value: Value) -> list[tuple[Measure, Untrusted]]:
        if question not in self._by_question:
            self._by_question[question] = [measure for measure in self._measures if self._may_ask(question, measure)]
        measures = self._by_question[question]
        kind: type[Untrusted] = Suspected
        if is_temperature(unit_of(value)):  # a fever is one wherever it was taken, and whatever else that day had
            kind = Untrusted
            measures = [m for m in self._measures if m in measures or is_temperature(m.unit)]
        what = question.label[:60] or question.link_id or as_code(question.codes) or "a value without a code"
        why = f"Questionnaire {question.lacks} is not given" if question.lacks else "code is not the release's"
        doubt = kind(f"{what}: {shown(value)[:60]}", f"may be this measure, but its {why}")
        return [(measure, doubt) for measure in measures if _fits(value, measure)]

    def _may_ask(self, question: Asked, measure: Measure) -> bool:
        if question.table == MEDICATIONS:
            return is_administered(measure) and _speaks_of(question, measure)
        if question.table:
            return _speaks_of(question, measure) or not (question.codes or question.label)
        forms = {code.rpartition("|")[0] for code in codes_of(measure) if is_item(code)}
        if measure.source != "diary" or question.form in forms or (question.form, measure.name) in self._in_form:
            return False  # this form has another item for it
        if _speaks_of(question, measure):
            return True
        if question.own_name or not all(map(is_item, question.codes)):
            return False
        may_have_its_code = bool(measure.code and (question.lacks or not question.form))
        if question.label:
            return may_have_its_code and not self._diary_is_found
        return may_have_its_code or not self._diary_is_found


def _speaks_of(question: Asked, measure: Measure) -> bool:
    said = _words(f"{question.label[:300]} {question.own_name}")

    def is_said(word: str) -> bool:
        return word in said or (len(word) >= _SHORTEST_STEM and any(each.startswith(word) for each in said))

    names = (_words(measure.name) - {"symptom", "drug"}, _words(measure.label))
    return any(name and all(map(is_said, name)) for name in names)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _fits(value: Value, measure: Measure) -> bool:
    if measure.kind == "text":
        return isinstance(value, str)
    if isinstance(value, Concept) and yes_or_no(value) is not None and measure.kind == "number":
        return measure.yes_no
    reading = outcome(value, measure).reading
    if isinstance(reading, float) and measure.kind == "number":
        if measure.normal and measure.normal[0] <= reading <= measure.normal[1]:
            return False  # it would alarm nobody
        low, high = range_of(measure) or (reading, reading)
        return is_administered(measure) or bool(unit_of(value)) or low - (high - low) <= reading <= high + (high - low)
    if isinstance(value, Concept) and not value.words and spellings(value):
        return True  # only the form could say what this code means
    answers = set(map(answer_key, measure.levels or measure.answers))
    return isinstance(reading, str) and not isinstance(value, Quantity) and answer_key(reading) in answers
