"""Which readings a person should look at. A doubt never stops the scoring, and is never dropped."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from diaries.days import Days, Mask, Numbers
from diaries.measures import Measure, answer_key, column_key
from diaries.readings import Readings, is_implausible, is_missing_code, looks_like_code, missing_words, shown
from diaries.record import Doubt, Record

_MOST_ANSWERS = 50  # a column with more is open-ended, and a new answer is no surprise
FAR = 10  # times the largest value in the study
GARBLED = "\ufffd|[\xc2\xc3][\x80-\xbf\u0152-\u02dc\u2013-\u2122]"  # UTF-8 that was taken for Windows text


def with_span(measure: Measure, record: Record) -> Measure:
    """Where nearly all of its numbers lie. Rounded outwards to one digit, it gives away no patient's value."""
    values = record.load(measure.name).value if measure.kind == "number" else np.empty(0)
    values = values[:: len(values) // 20_000 + 1]
    codes = looks_like_code(values)
    values = values[~codes | (np.abs(values) <= 2 * np.abs(values[~codes]).max(initial=0))]
    if not len(values):
        return measure
    low, high = np.quantile(values, 0.002, method="lower"), np.quantile(values, 0.998, method="higher")
    return replace(measure, span=(0.0 - _rounded_up(-low), _rounded_up(high)))


def as_released(measure: Measure, days: Days) -> Measure:
    """With the answers that the study saw. A new tumour type in the patients file is news, and not a slip."""
    if measure.kind != "category" or measure.levels or measure.source == "patients":
        return measure
    answers = sorted(days.readings(measure.name).value.remove_unused_categories().categories)
    return replace(measure, answers=tuple(answers)) if len(answers) <= _MOST_ANSWERS else measure


def doubts(record: Record, needed: Sequence[Measure]) -> list[Doubt]:
    """All that cannot be trusted about whole rows and about these measures, less declared missing-value codes."""
    codes = {column_key(measure.name): missing_words(measure) for measure in needed}

    def matters(doubt: Doubt) -> bool:
        if not doubt.measure:
            return True
        key = column_key(doubt.measure)
        return key in codes and answer_key(doubt.text) not in codes[key]

    found = list(filter(matters, record.doubts))
    for measure in needed:
        readings = record.load(measure.name)
        readings = readings.take(~is_missing_code(readings.value, measure))
        for strange, why in strange_readings(readings, measure):
            if strange.any():
                found += doubted(record, measure, readings.take(strange), why)
    return found


def doubted(record: Record, measure: Measure, readings: Readings, why: str) -> list[Doubt]:
    """A doubt for each of these readings."""
    texts = [value[:60] if isinstance(value, str) else shown(value) for value in readings.value]
    if measure.source == "patients":
        patients, days = readings.row, [None] * len(readings)
    else:
        patients, days = record.moments.patient[readings.row], record.moments.day[readings.row].tolist()
    ids = record.patient_ids[patients]
    return [Doubt(id_, day, measure.name, text, why) for id_, day, text in zip(ids, days, texts, strict=True)]


def strange_readings(readings: Readings, measure: Measure) -> Iterator[tuple[Mask, str]]:
    values = readings.value
    if not len(readings):
        return
    if measure.kind == "number":
        if measure.plausible:
            low, high = map(shown, measure.plausible)
            yield is_implausible(values, measure), f"is outside the plausible range of {low} to {high}"
        elif measure.span:
            yield _far_off(values, measure), "is unlike any value in the study"
    elif measure.kind == "text":
        yield np.asarray(values.categories.str.contains(GARBLED))[values.codes], "has garbled letters"
    elif known := set(map(answer_key, measure.levels or measure.answers)):
        unknown = np.array([answer_key(answer) not in known for answer in values.categories.tolist()])
        yield unknown[values.codes], "is not among its known answers"


def slipped_below(measure: Measure) -> float | None:
    """Where all values lie close together, as temperatures do, one far below them has lost a digit or its point."""
    low, high = measure.span or (0, 0)
    return low / 5 if FAR <= low < high <= 2 * low and measure.role == "other" else None


def _far_off(values: Numbers, measure: Measure) -> Mask:
    """Such a value still counts in the rules, since nobody said that it cannot be true."""
    assert measure.span
    low, high = measure.span
    size = max(abs(low), abs(high), 1)
    far = (np.abs(values) > FAR * size) | ((values < 0) & (low >= 0))
    code = looks_like_code(values) & (np.abs(values) > 2 * size)
    neither_yes_nor_no = ~np.isin(values, (0, 1)) & (measure.yes_no and measure.role != "drug")
    slipped = values < (slipped_below(measure) or -np.inf)
    return far | slipped | code | neither_yes_nor_no


def _rounded_up(value: float) -> float:
    if value == 0:
        return 0.0
    step = 10.0 ** math.floor(math.log10(abs(value)))
    return float(f"{math.ceil(value / step) * step:.1g}")
