"""Why visits are missed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from diaries.days import Integers, Numbers
from rules.language import nodes as n
from rules.language.editing import Path, swapped, tests, threshold, with_threshold
from rules.scoring.anatomy import ALWAYS
from rules.scoring.figures import lead_days
from rules.scoring.scorer import Scorer

NO_ENTRY, JUST_SHORT, ONE_LACKING, NO_SIGN = ("no diary entry", "just short", "one condition lacking", "no sign")
UNWATCHED = "a sign that no rule watches"
_MODERATE, _UNWELL, _RARE = 40, 50, 0.01
_CLOSE = 0.3  # of the threshold, or of the measure's spread if that is less


@dataclass(frozen=True)
class Miss:
    visit: int
    why: str
    rule: int | None = None  # the one that came nearest
    failing: n.Condition | None = None
    value: float | None = None
    remedy: n.Condition | None = None  # that rule with its threshold moved just far enough
    signs: tuple[str, ...] = ()  # the columns that stood out in the visit's window


def misses(rules: Mapping[int, n.Condition], scorer: Scorer) -> list[Miss]:
    """Each visit that none of the rules catches, with the nearest that one came."""
    cohort = scorer.cohort
    missed = lead_days(scorer.mask(scorer.union(rules.values())), cohort) < 0
    first, stop = cohort.visit_rows
    visits = np.flatnonzero(missed)
    found = {int(v): (np.inf, Miss(int(v), NO_ENTRY if first[v] == stop[v] else NO_SIGN)) for v in visits}
    lengths = (stop - first)[visits]
    visit = np.repeat(visits, lengths)
    rows = first[visit] + np.arange(len(visit)) - np.repeat(lengths.cumsum() - lengths, lengths)
    for number, rule in rules.items():
        for path, test in tests(rule):
            for at, distance, value in _lacking_only(rule, path, test, scorer, rows):
                if distance < found[visit[at]][0]:
                    close = distance <= _CLOSE
                    remedy = _reaching(rule, path, test, value) if close else None
                    why = JUST_SHORT if close else ONE_LACKING
                    miss = Miss(int(visit[at]), why, number, test, None if np.isnan(value) else value, remedy)
                    found[visit[at]] = distance, miss
    signs = _signs(scorer, rows, visit)
    explained = (replace(miss, signs=signs.get(miss.visit, ())) for _, miss in found.values())
    return [replace(miss, why=UNWATCHED) if miss.why == NO_SIGN and miss.signs else miss for miss in explained]


def _signs(scorer: Scorer, rows: Integers, visit: Integers) -> dict[int, tuple[str, ...]]:
    """A moderate symptom, low wellbeing, a yes that is uncommon, or a measurement at either extreme."""
    signs: dict[int, tuple[str, ...]] = {}
    for column in scorer.cohort.days.catalogue.features:
        if column.kind != "number" or column.source != "diary" or column.role == "drug" or column.formula:
            continue
        measured = scorer.matcher.values(n.Name(column.name))
        values, usual = measured[rows], _sample(measured)
        if column.yes_no:
            stands_out = (values == 1) & (np.count_nonzero(usual == 1) < 0.2 * len(usual))
        elif column.role != "other":
            stands_out = values >= _MODERATE if column.role == "symptom" else values < _UNWELL
        elif len(usual := usual[~np.isnan(usual)]):
            low, high = np.quantile(usual, [_RARE, 1 - _RARE])
            stands_out = (values < low) | (values > high)
        else:
            continue
        for each in set(visit[stands_out].tolist()):
            signs[each] = (*signs.get(each, ()), column.words)
    return signs


def _sample(values: Numbers) -> Numbers:
    return values[:: len(values) // 20_000 + 1]


def _lacking_only(
    rule: n.Condition, path: Path, test: n.Condition, scorer: Scorer, rows: Integers
) -> list[tuple[int, float, float]]:
    """Where this condition alone keeps the rule from firing: the place in `rows`, how far off, and the value."""
    matcher = scorer.matcher
    rest_holds = matcher.fires(swapped(rule, path, ALWAYS))
    pivotal = rest_holds[rows]
    values, distance = np.full(len(rows), np.nan), np.full(len(rows), 1e9)
    if isinstance(test, n.Compare) and test.operator not in ("=", "!=") and (limit := threshold(test)) is not None:
        measured = matcher.values(test.left)
        values = measured[rows]
        if (pivotal & ~np.isnan(values)).any():
            scale = min(abs(limit) or np.inf, 3 * np.nanstd(np.append(_sample(measured), values))) or 1e-9
            distance = np.nan_to_num(np.abs(values - limit) / scale, nan=1e9)
    # If the rule would fire on nothing but this condition, lacking it is no near thing.
    if rest_holds.all():
        pivotal = pivotal & (distance <= _CLOSE)
    return [(at, float(distance[at]), float(values[at])) for at in np.flatnonzero(pivotal).tolist()]


def _reaching(rule: n.Condition, path: Path, test: n.Condition, value: float) -> n.Condition:
    assert isinstance(test, n.Compare)
    step = 1 if value % 1 == 0 else 0.1 if abs(value) >= 1 else 0.001
    rounded = np.floor(value / step + 1e-9) if test.operator[0] == ">" else np.ceil(value / step - 1e-9)
    strict = {">": -1, "<": 1}.get(test.operator, 0)
    return with_threshold(rule, path, round(float(rounded + strict) * step, 6))
