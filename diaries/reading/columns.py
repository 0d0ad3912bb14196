"""An item's cells become a measure and its readings. What does not fit the measure becomes a doubt."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from diaries.days import Integers, Mask, Numbers
from diaries.errors import NeedsSetting, Refusal
from diaries.facts import described
from diaries.measures import Kind, Measure, Source, answer_key, column_key
from diaries.proposals import same_unit
from diaries.reading.dates import LOOKS_LIKE_DATE, read_times
from diaries.reading.items import Item
from diaries.reading.job import Job
from diaries.reading.numbers import EITHER_WAY, NO, YES, read_numbers, words_without_amount
from diaries.reading.sheet import LONGEST_CELL, Cells
from diaries.readings import Readings, looks_like_code, missing_words
from diaries.record import Doubt
from diaries.scales import NON_ANSWERS, usual_scale
from diaries.words import is_prose, named_as_text

ERROR_CELL = r"^#(N/A|NV|GETTING_DATA|[A-Z/0]+[!?])$|^Err:\d{3}$|^###+$"
_CONVENTIONAL_SCALE = (0, 100)
_MOST_ANSWERS = 30  # a column with more is not looked at as a scale


@dataclass(frozen=True, eq=False)
class Typed:
    measure: Measure
    readings: Callable[[], Readings]  # by the file's rows
    doubts: list[Doubt]
    answered: Mask  # for each of the item's cells: filled, and not with a missing-value code


def typed(item: Item, source: Source, job: Job) -> Typed:
    blank = Measure.named(item.name, "category", source)
    declared = job.known[item.name] if job.known is not None else described(item.facts.applied(blank), job.facts)
    answered = item.cells.filled & ~item.cells.spread(_among(item.cells, missing_words(declared)), False)
    item, doubts = _without_broken(item, job)
    item, unit, in_other_units = _in_one_unit(item, declared, job)
    doubts += in_other_units
    kind = declared.kind if job.scoring else _kind(item, declared, job)
    measure = declared if job.scoring else item.facts.applied(replace(blank, kind=kind, unit=unit, unit_in_file=unit))
    if kind == "number":
        numbers = _numbers(item, declared, job)
        if not job.scoring:
            measure = _as_numbers_show(replace(measure, combine=_setting(job.reading.combine, item.name)), numbers)
        doubts += _strays(item, numbers, declared, job)
        return Typed(measure, lambda: _readings(item, numbers), doubts, answered)
    if kind == "date":
        return Typed(measure, lambda: _dates(item, job), doubts, answered)
    if kind == "category" and not job.scoring:
        measure = _with_scale(measure, item, declared, job)
    return Typed(measure, lambda: _texts(item, kind), doubts, answered)


def _without_broken(item: Item, job: Job) -> tuple[Item, list[Doubt]]:
    """A spreadsheet's error is no value of any kind."""
    cells, doubts = item.cells, []
    errors = cells.matching(ERROR_CELL)
    too_long = np.array(pc.utf8_length(cells.distinct)) > LONGEST_CELL
    if too_long.any() and not job.scoring:
        raise Refusal(str(item.finding(f" is longer than {LONGEST_CELL:,} characters in {{}}.", too_long)))
    if errors.any():
        job.findings.append(item.finding(": a spreadsheet's error, so read as unreported: {}.", errors))
    for broken, why in ((errors, "is a spreadsheet's error"), (too_long, "is too long to be read")):
        if broken.any():
            doubts += item.doubts(cells.spread(broken, False), why)
    return replace(item, cells=cells.without(errors | too_long)), doubts


def _in_one_unit(item: Item, declared: Measure, job: Job) -> tuple[Item, str, list[Doubt]]:
    """Where each row names its unit, only values in the study's unit count. At import, that is the commonest."""
    units = item.units
    if units is None or not len(units.distinct):
        return item, "", []
    commonest = units.texts[int(units.counts.argmax())]
    unit = (declared.unit_in_file or declared.unit) if job.scoring else commonest
    differs = np.array([bool(unit) and not same_unit(text, unit) for text in units.texts], bool)
    other = units.spread(differs, False) & item.cells.filled
    if not other.any():
        return item, unit, []
    job.findings.append(replace(item, cells=units).finding(f": not in {unit}, so read as unreported: {{}}.", differs))
    kept = Cells(np.where(other, -1, item.cells.codes), item.cells.distinct).take(np.ones(len(other), bool))
    return replace(item, cells=kept), unit, item.doubts(other, f"is in another unit than {unit}")


def _kind(item: Item, declared: Measure, job: Job) -> Kind:
    kind: Kind | None = _setting(job.reading.types, item.name)
    if kind:
        return kind
    if named_as_text(item.name) and not declared.levels:
        return "text"
    cells = item.cells.without(_among(item.cells, missing_words(declared)))
    if declared.levels and _among(cells, set(map(answer_key, declared.levels))).any():
        return "category"
    yes_no = cells.matching(YES) | cells.matching(NO)
    # A lone letter is yes or no only among its like: F is also a sex, and N a lymph node stage.
    letters = yes_no & cells.matching("^.$")
    if yes_no.all() and not (column_key(item.name) in ("sex", "gender") and letters.any()):
        return "number"
    is_number = ~np.isnan(read_numbers(cells, item.rows.sheet, "."))
    numeric = int(cells.counts[is_number & ~letters].sum())
    others = int(cells.counts.sum()) - numeric
    if numeric and others:
        others -= int(cells.counts[_among(cells, NON_ANSWERS)].sum())
    if numeric >= others and (others <= max(2, (numeric + others) / 5) or declared.role in ("symptom", "wellbeing")):
        return "number"
    if cells.counts[cells.matching(LOOKS_LIKE_DATE)].sum() >= 0.8 * cells.counts.sum():
        return "date"
    kind = "text" if is_prose(item.name, cells.distinct[:1000].to_pylist()) and not _scale(cells) else "category"
    if numeric >= (numeric + others) / 5 and (is_number & ~yes_no).any():
        remedy = "To read it as numbers, set its type."
        mixed = f" mixes numbers and words ({{}}), so it is read as {kind}. {remedy}"
        job.findings.append(replace(item, cells=cells).finding(mixed, ~is_number))
    return kind


def _numbers(item: Item, declared: Measure, job: Job) -> Numbers:
    cells, usual = item.cells, declared.span or declared.plausible
    numbers = read_numbers(cells, item.rows.sheet, job.reading.decimal, job.scoring, usual)
    if job.scoring:
        numbers = np.where(_worded(cells, words_without_amount(declared)), np.nan, numbers)
    if not job.scoring and (unclear := np.isnan(numbers) & cells.matching(EITHER_WAY)).any():
        raise NeedsSetting(
            str(item.finding(": the mark could be for decimals or for thousands in {}.", unclear)),
            "decimal",
            'Set decimal = "." or "," under [reading] in study.toml.',
        )
    return numbers


def _as_numbers_show(measure: Measure, numbers: Numbers) -> Measure:
    numbers = numbers[~np.isnan(numbers)]
    yes_no = bool(len(numbers) and np.isin(numbers, (0, 1)).all() and measure.combine != "sum")
    off_scale = (numbers < _CONVENTIONAL_SCALE[0]) | (numbers > _CONVENTIONAL_SCALE[1])
    conventional = measure.role in ("symptom", "wellbeing") and looks_like_code(numbers[off_scale]).all()
    return replace(measure, yes_no=yes_no, plausible=_CONVENTIONAL_SCALE if conventional else None)


def _strays(item: Item, numbers: Numbers, declared: Measure, job: Job) -> list[Doubt]:
    cells = item.cells
    if not np.isnan(numbers).any():
        return []
    strays, unclear = np.isnan(numbers) & ~_among(cells, missing_words(declared)), cells.matching(EITHER_WAY)
    if strays.any():
        job.findings.append(item.finding(": not a number, so read as unreported: {}.", strays))
    either = item.doubts(cells.spread(strays & unclear, False), "could have a mark for decimals or for thousands")
    return either + item.doubts(cells.spread(strays & ~unclear, False), "is not a number")


def _with_scale(measure: Measure, item: Item, declared: Measure, job: Job) -> Measure:
    cells = item.cells.without(_among(item.cells, missing_words(declared)))
    if levels := measure.levels or _scale(cells):
        measure = replace(measure, levels=levels, worse="higher")
    if levels := described(measure, job.facts).levels:
        off_scale = ~_among(cells, set(map(answer_key, levels)))
        if off_scale.any():
            text = ": not on its scale, so read as unreported: {}."
            job.findings.append(replace(item, cells=cells).finding(text, off_scale))
    return measure


def _scale(cells: Cells) -> tuple[str, ...]:
    few = len(cells.distinct) <= _MOST_ANSWERS
    return usual_scale(dict(zip(cells.texts, cells.counts.tolist(), strict=True))) if few else ()


def _worded(cells: Cells, words: tuple[str, ...]) -> Mask:
    return cells.matching(f"(?i)^({'|'.join(words)})$")


def _among(cells: Cells, keys: set[str] | frozenset[str]) -> Mask:
    if not keys:
        return np.zeros(len(cells.distinct), bool)
    return np.array([answer_key(text) in keys for text in cells.texts], bool)


def _setting(by_name: dict[str, Any], name: str) -> Any:
    return next((value for key, value in by_name.items() if column_key(key) == column_key(name)), None)


def _readings(item: Item, by_distinct: Numbers) -> Readings:
    cells = np.flatnonzero(item.cells.filled)
    values = by_distinct[item.cells.codes[cells]]
    return Readings(item.row_of(cells), values).take(~np.isnan(values))


def _dates(item: Item, job: Job) -> Readings:
    # Rules only ask whether such a date is reported, so the order of day and month need not be settled.
    reading = job.reading.model_copy(update={"date_order": None, "usual_date_order": "day-first"})
    readings = Readings.of(read_times(item.cells, reading).day)
    return Readings(item.row_of(readings.row), readings.value)


def _texts(item: Item, kind: Kind) -> Readings:
    if kind == "category":
        codes, answers = _one_spelling(item.cells)
        dtype = _answers(answers) if len(answers) <= _MOST_ANSWERS else _answers.__wrapped__(answers)
    else:
        codes, dtype = item.cells.codes, pd.CategoricalDtype(pd.Index(item.cells.distinct, dtype="str"))
    filled = np.flatnonzero(item.cells.filled)
    return Readings(item.row_of(filled), pd.Categorical.from_codes(codes[filled], dtype=dtype, validate=False))


@lru_cache(maxsize=1024)  # a service sees the same few answers in every request, and the type is slow to make
def _answers(texts: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(texts, dtype="str"))


def _one_spelling(cells: Cells) -> tuple[Integers, tuple[str, ...]]:
    """Each row's place among the categories, which are in alphabetical order and in their commonest letter case."""
    texts, counts = cells.texts, cells.counts.tolist()
    commonest: dict[str, int] = {}
    for place in sorted(range(len(texts)), key=lambda place: (texts[place].lower(), -counts[place], texts[place])):
        commonest.setdefault(texts[place].lower(), place)
    rank = {lower: number for number, lower in enumerate(commonest)}
    codes = cells.spread(np.array([rank[text.lower()] for text in texts], int), -1)
    return codes, tuple(texts[place] for place in commonest.values())
