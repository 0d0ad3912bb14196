"""Why visits are missed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from diaries.days import Integers, Mask, Numbers
from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
from rules.language.editing import Path, swapped, tests
from rules.language.matcher import Matcher
from rules.scoring.anatomy import ALWAYS, as_comparison, limit_of, with_limit
from rules.scoring.figures import lead_days
from rules.scoring.scorer import Scorer
from rules.scoring.severity import Scale, graded

NO_ENTRY, JUST_SHORT, ONE_LACKING, NO_SIGN = ("no diary entry", "just short", "one condition lacking", "no sign")
UNWATCHED, MUTED = "a sign that no rule watches", "muted by the cooldown"
_RARE, _UNCOMMON = 0.01, 0.2  # shares of the days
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


def misses(rules: Mapping[int, n.Condition], scorer: Scorer, missed: Mask | None = None) -> list[Miss]:
    """Each missed visit, with the nearest that one of the rules came."""
    cohort = scorer.cohort
    fired = lead_days(scorer.mask(scorer.union(rules.values())), cohort) >= 0
    missed = ~fired if missed is None else missed
    first, stop = cohort.visit_rows
    visits = np.flatnonzero(missed)
    found = {int(v): (np.inf, Miss(int(v), NO_ENTRY if first[v] == stop[v] else NO_SIGN)) for v in visits}
    lengths = (stop - first)[visits]
    visit = np.repeat(visits, lengths)
    rows = first[visit] + np.arange(len(visit)) - np.repeat(lengths.cumsum() - lengths, lengths)
    for number, rule in rules.items():
        for path, test in tests(rule):
            for at, distance, value in _lacking_only(rule, path, as_comparison(test), scorer, rows):
                own = int(visit[at])
                if distance < found[own][0]:
                    close = distance <= _CLOSE
                    remedy = _reaching(rule, path, as_comparison(test), value, cohort.days.catalogue) if close else None
                    why = JUST_SHORT if close else ONE_LACKING
                    miss = Miss(own, why, number, test, None if np.isnan(value) else value, remedy)
                    found[own] = distance, miss
    found |= {visit: (0, Miss(visit, MUTED)) for visit in np.flatnonzero(missed & fired).tolist()}
    signs = _signs(scorer, rows, visit)
    explained = (replace(miss, signs=signs.get(miss.visit, ())) for _, miss in found.values())
    return [replace(miss, why=UNWATCHED) if miss.why == NO_SIGN and miss.signs else miss for miss in explained]


def _signs(scorer: Scorer, rows: Integers, visit: Integers) -> dict[int, tuple[str, ...]]:
    signs: dict[int, tuple[str, ...]] = {}
    for measure in scorer.cohort.days.catalogue.features:
        if measure.ordered and measure.source != "patients" and measure.role != "drug" and not measure.formula:
            for each in set(visit[_stands_out(measure, scorer.matcher, rows)].tolist()):
                signs[each] = (*signs.get(each, ()), measure.words)
    return signs


def _stands_out(measure: Measure, matcher: Matcher, rows: Integers) -> Mask:
    """A moderate symptom, low wellbeing, a yes that is uncommon, or a measurement at a bad extreme."""
    measured = graded(measure, matcher)
    values, usual = measured[rows], _sample(measured)
    if measure.yes_no:
        return (values == 1) & (np.count_nonzero(usual == 1) < _UNCOMMON * len(usual))
    if measure.role != "other" or measure.levels:
        scale = Scale.of(measure, matcher)
        return values < (scale.low + scale.high) / 2 if scale.falls else scale.reached("moderate", values)
    if np.isnan(usual).all():
        return np.zeros(len(rows), bool)
    low, high = np.nanquantile(usual, [_RARE, 1 - _RARE])
    if measure.normal:
        low, high = min(low, measure.normal[0]), max(high, measure.normal[1])
    too_low = (matcher.days.lowest(measure.name)[rows] < low) & (measure.worse != "higher")
    return too_low | ((matcher.days.highest(measure.name)[rows] > high) & (measure.worse != "lower"))


def _sample(values: Numbers) -> Numbers:
    return values[:: len(values) // 20_000 + 1]


def _lacking_only(
    rule: n.Condition, path: Path, test: n.Condition, scorer: Scorer, rows: Integers
) -> list[tuple[int, float, float]]:
    """Where this condition alone keeps the rule from firing: the place in `rows`, how far off, and the value."""
    matcher = scorer.matcher
    rest_holds = matcher.holds(swapped(rule, path, ALWAYS))
    # A rule that did fire here was muted, and lacks nothing.
    pivotal = (rest_holds & matcher.chances(rule) & ~matcher.holds(rule))[rows]
    values, distance = np.full(len(rows), np.nan), np.full(len(rows), 1e9)
    limit = limit_of(test, matcher.days.catalogue)
    if isinstance(test, n.Compare) and test.operator not in ("=", "!=") and limit is not None:
        measured = matcher.compared(test.left, test.operator)
        values = measured[rows]
        if isinstance(test.right, n.Level):
            distance = np.nan_to_num(_CLOSE * np.abs(values - limit), nan=1e9)  # one grade short is close
        elif (pivotal & ~np.isnan(values)).any():
            scale = min(abs(limit) or np.inf, 3 * np.nanstd(np.append(_sample(measured), values))) or 1e-9
            distance = np.nan_to_num(np.abs(values - limit) / scale, nan=1e9)
    # If the rule would fire on nothing but this condition, lacking it is no near thing.
    if rest_holds.all():
        pivotal = pivotal & (distance <= _CLOSE)
    return [(at, float(distance[at]), float(values[at])) for at in np.flatnonzero(pivotal).tolist()]


def _reaching(rule: n.Condition, path: Path, test: n.Condition, value: float, catalogue: Catalogue) -> n.Condition:
    assert isinstance(test, n.Compare)
    step = 0.1 if abs(value) >= 1 else 0.001
    if value % 1 == 0:
        step = 1
    rounded = np.floor(value / step + 1e-9) if test.operator[0] == ">" else np.ceil(value / step - 1e-9)
    strict = {">": -1, "<": 1}.get(test.operator, 0)  # a strict comparison needs one step more
    return with_limit(rule, path, round(float(rounded + strict) * step, 6), catalogue)
