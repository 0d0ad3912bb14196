"""What counts as a clear worsening, which no cooldown may mute.

Each test of a rule has a severity on each day: how many clear steps its value lies beyond its limit, or minus
infinity if it does not hold. A day is clearly worse than another if some severity is higher by 1 or more. That covers
a value that has moved on, and also a sign that was not there before.
"""

from collections.abc import Iterator

import numpy as np

from diaries.days import Integers, Numbers
from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
from rules.language.expansion import expanded, worse_end
from rules.language.matcher import Matcher

SCORE_STEP = 2  # points; one point comes and goes with any borderline sign
_OF_LIMIT, _OF_NORMAL_RANGE, _OF_SPAN = 1 / 5, 1 / 2, 1 / 10
_OF_LIMIT_WITHOUT_SCALE = 1 / 50  # small enough for a temperature or an oxygen saturation


def severities(rule: n.Condition, matcher: Matcher, rows: Integers) -> Iterator[Numbers]:
    """For each of the rule's tests, its severity on these rows."""
    return _severities(expanded(rule, matcher.days.catalogue), matcher, rows, True)


def clear_step(value: n.Value, limit: float, catalogue: Catalogue) -> float:
    """By how much an expanded value must move to be clearly worse."""
    if isinstance(value, n.Total):
        return SCORE_STEP
    in_own_units = not any(
        isinstance(part, n.Condition) or (isinstance(part, n.Arithmetic) and part.operator in "*/")
        for part in value.walk()
    )
    if not (in_own_units and value.columns):
        return abs(limit) * _OF_SPAN or 1
    return min(_step_of(catalogue[name], abs(limit)) for name in value.columns)


def _step_of(measure: Measure, limit: float) -> float:
    if measure.levels or measure.yes_no:
        return 1
    ranges = ((measure.normal, _OF_NORMAL_RANGE), (measure.span or measure.plausible, _OF_SPAN))
    steps = [(ends[1] - ends[0]) * share for ends, share in ranges if ends and ends[1] > ends[0]]
    if not steps:
        return limit * (_OF_LIMIT_WITHOUT_SCALE if measure.role == "other" else _OF_SPAN) or 1
    return min(*steps, limit * _OF_LIMIT or np.inf)


def _severities(node: n.Condition, matcher: Matcher, rows: Integers, wanted: bool) -> Iterator[Numbers]:
    """`wanted` is False under a `not`."""
    if isinstance(node, n.And | n.Or | n.AtLeast):
        for part in node.parts:
            yield from _severities(part, matcher, rows, wanted)
        return
    if isinstance(node, n.Not):
        yield from _severities(node.of, matcher, rows, not wanted)
        return
    yield np.where(matcher.holds(node)[rows] == wanted, _steps_beyond(node, matcher, rows, wanted), -np.inf)
    if isinstance(node, n.Compare) and isinstance(node.left, n.DayCount | n.DaysSince) and wanted:
        # One more day of the same is no worsening, but a worse value on it is.
        for severity in _severities(node.left.of, matcher, rows, True):
            yield severity.clip(0)


def _steps_beyond(test: n.Condition, matcher: Matcher, rows: Integers, wanted: bool) -> Numbers | float:
    catalogue = matcher.days.catalogue
    match test:
        case n.OneOf(n.Name(name), choices) if catalogue[name].levels:
            mildest = 0 if test.negated == wanted else min(catalogue[name].grade(word) or 0 for word in choices)
            return np.nan_to_num(matcher.days.highest(name)[rows] - mildest)
        case n.Compare(n.Number() as limit, operator, value) if not isinstance(value, n.Number):
            return _steps_beyond(n.Compare(value, n.MIRRORED[operator], limit), matcher, rows, wanted)
        case n.Compare(n.DayCount() | n.DaysSince() | n.DaysSinceEntry()) | n.Compare(_, "=" | "!="):
            return 0
        case n.Compare(value, operator, other):
            operator = operator if wanted else n.OPPOSITE[operator]
            end, sign = ("lower", -1) if operator in ("<", "<=") else ("higher", 1)
            if isinstance(value, n.Name) and worse_end(catalogue[value.name]) not in (None, end):
                return 0  # the harmless end of a band
            beyond = matcher.compared(value, operator)[rows] - matcher.compared(other, n.MIRRORED[operator])[rows]
            step = clear_step(value, other.value if isinstance(other, n.Number) else 0, catalogue)
            return np.nan_to_num(sign * beyond / step)
        case n.OneOf() | n.Has() | n.Reported():
            return 0
    raise TypeError(type(test))
