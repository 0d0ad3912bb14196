"""Made-up patients whose readings sit on and around what a rule tests. Test vectors are picked from them."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from diaries.days import Days, day_number
from diaries.measures import Catalogue, Measure, answer_key
from diaries.reading.sheet import Cells
from diaries.readings import Readings, is_missing_code
from diaries.trust import strange_readings
from rules.alerting.unreadable import tested_by
from rules.language import nodes as n
from rules.language.excuses import Excused
from rules.language.expansion import look_back

FIRST_DAY = day_number("2000-01-01")
_MOST_DAYS = 16


def made_up(rule: n.Condition, catalogue: Catalogue, dated: bool, patients: int, seed: int) -> Days:
    """`rule` is expanded. Some patients skip days, some never change, and some have two readings a day."""
    random, reach = np.random.default_rng(seed), look_back(rule)
    length = max(3, min(reach + 2, _MOST_DAYS)) if dated else 1
    steps = random.choice([1, 1, 1, 1, 1, 2, 3, max(reach, 1), reach + 1], (patients, length))
    steps[::3] = 1
    patient = np.repeat(np.arange(patients), length)
    measures = [catalogue[name] for name in rule.columns]
    side_only = None
    if any(measure.source == "events" for measure in measures):
        side_only = random.random(len(patient)) < 0.25
    # They come last, so that the first patient who shows something is a plain one.
    twice = np.flatnonzero((patient >= 0.8 * patients) & dated)

    def drawn(measure: Measure) -> Readings:
        pool = _pool(rule, measure)
        picks = random.integers(-1, len(pool), size=steps.shape)  # -1 is unreported
        steady = random.random(patients) < (1 if measure.source == "patients" else 0.4)
        picks[steady] = picks[steady, :1]
        rows, picked = np.arange(len(patient)), picks.ravel()
        if measure.source != "patients":
            rows, picked = np.append(rows, twice), np.append(picked, random.integers(-1, len(pool), size=len(twice)))
        kept = picked >= 0
        if side_only is not None and measure.source == "diary":
            kept &= ~side_only[rows]
        return Readings(rows[kept], pool[picked[kept]])

    readings = {measure.name: drawn(measure) for measure in measures}

    @cache
    def load(name: str) -> Readings:
        return readings.get(name) or Readings(np.empty(0, int), typed([], catalogue[name]))

    day = (FIRST_DAY + steps.cumsum(axis=1)).ravel()
    return Days(np.arange(patients).astype(object), patient, day, catalogue, load, dated, side_only)


def typed(values: list[Any], measure: Measure) -> Any:
    return pd.Categorical(pd.array(values, "str")) if measure.kind in ("category", "text") else np.array(values, float)


def _pool(rule: n.Condition, measure: Measure) -> Any:
    """The values to draw from. None is one that the measure would not trust."""
    about = [node for node in rule.walk() if measure.name in node.columns]
    if measure.kind == "date":
        return typed([FIRST_DAY], measure)
    if measure.kind == "number":
        pool = _trusted(typed(_numbers(about, measure), measure), tested_by([rule])[measure.name].applied(measure))
        return pool if len(pool) else _trusted(typed([_usual(measure)], measure), measure)
    cells = Cells.of(pa.array(list(measure.levels) or _words(about, measure), pa.string()))
    words = [cells.text(place) for place in np.flatnonzero(cells.filled).tolist()]
    choices = tuple([*node.choices for node in about if isinstance(node, n.OneOf)])
    return _trusted(typed(words, measure), replace(measure, answers=measure.answers and (*measure.answers, *choices)))


def _trusted(pool: Any, measure: Measure) -> Any:
    left_out = is_missing_code(pool, measure)
    for strange, _ in strange_readings(Readings(np.arange(len(pool)), pool), measure):
        left_out = left_out | strange
    return pool[~left_out]


def _words(about: list[n.Node], measure: Measure) -> list[str]:
    terms = [*node.terms for node in about if isinstance(node, n.Has)]
    choices = [*node.choices for node in about if isinstance(node, n.OneOf)]
    spelt = []
    for term in terms:
        word = term.replace("*", "")
        spelt += [word, f"So, {word.title()}!", f"{word}x", f"x{word}", word.replace(" ", ". ")]
    together = [". ".join(terms).replace("*", "")] * len(terms)
    for test in about:
        if isinstance(test, Excused):
            excused = [*test.phrases, *(f"{test.term} {words}" for words in test.sentences_with)]
            together += [text.replace("*", "") for words in excused for text in (words, f"{words}. {test.term}")]
    others = [answer for answer in measure.answers if answer_key(answer) not in map(answer_key, choices)]
    return [*(others[: None if terms else 1] or ["something else"]), *spelt, *together, *choices, *choices]


def _numbers(about: list[n.Node], measure: Measure) -> list[float]:
    if measure.yes_no:
        return [0, 1]
    usual, pool = _usual(measure), set()
    for node in about:
        if isinstance(node, n.Within):
            pool |= {node.low, node.high, node.high + 1}
        if not (isinstance(node, n.Compare) and isinstance(node.right, n.Number)):
            continue
        if any(isinstance(part, n.Condition) for part in node.left.walk()):
            continue  # it counts days or points; the conditions inside come up by themselves
        limit = node.right.value
        step = 1 if limit % 1 == 0 else 0.01
        near = {limit - step, limit, limit + step}
        windows = {part.function for part in node.walk() if isinstance(part, n.Window)}
        computed = any(isinstance(part, n.Arithmetic) for part in node.walk())
        if "change" in windows or ("previous" in windows and computed):
            near = {usual, *(usual + change for change in near)}
        elif n.CalendarYear() in node.walk():
            near = {2000 - age for age in near}
        elif computed:
            near |= {1, 10, 100, usual}
        pool |= near
    return sorted(round(value, 10) for value in pool or {usual - 1, usual, usual + 1})


def _usual(measure: Measure) -> float:
    low, high = measure.normal or measure.span or measure.plausible or (0, 100)
    return round((low + high) / 2, 0 if high - low >= 2 else 2)
