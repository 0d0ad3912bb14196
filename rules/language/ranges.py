"""What a rule can do whatever the data: the range of each value, and the conditions that can never hold.

It works on expanded rules. It knows what the measures promise (levels, yes or no, a plausible range) and what the
language does: a count of days in a window of 3 is from 0 to 3.
"""

import math
from itertools import combinations, product
from typing import NamedTuple

from diaries.measures import Catalogue, answer_key
from diaries.words import holds_term
from rules.language import nodes as n
from rules.language.excuses import Excused
from rules.language.expansion import TOLERANCE, Answer, Worst
from rules.language.printer import number_text
from rules.language.retelling import retold


class Range(NamedTuple):
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False


def range_of(value: n.Value, catalogue: Catalogue) -> Range:
    match value:
        case n.Number(number):
            return Range(number, number, number % 1 == 0)
        case n.Name(name):
            measure = catalogue[name]
            if measure.levels:
                return Range(0, len(measure.levels) - 1, True)
            return Range(*measure.plausible) if measure.plausible and measure.combine != "sum" else Range()
        case n.DayCount(of, days):
            return Range(0, 0 if why_never(of, catalogue) else days, True)
        case n.DaysSince(_, days):
            return Range(0, days, True)
        case n.DaysSinceEntry():
            return Range(1, n.LONGEST_GAP, True)
        case n.CalendarYear():
            return Range(whole=True)
        case Answer():
            return Range(0, 1, True)
        case n.Item(points, of):
            return Range(0, 0, True) if why_never(of, catalogue) else Range(min(0, points), max(0, points), True)
        case n.Total(parts) | n.Highest(parts):
            lows, highs, wholes = zip(*(range_of(part, catalogue) for part in parts), strict=True)
            if isinstance(value, n.Total):
                return Range(sum(lows), sum(highs), True)
            return Range(min(lows), max(highs), all(wholes))
        case n.Within(of, low, high):
            given = range_of(of, catalogue)
            return Range(max(low, given.low), min(high, given.high), given.whole)
        case n.Window("change", of):
            return range_of(n.Arithmetic(of, "-", of), catalogue)
        case n.Window("mean", of):
            return range_of(of, catalogue)._replace(whole=False)
        case n.Window(_, of) | Worst(of):
            return range_of(of, catalogue)
        case n.Arithmetic(left, "+" | "-" as operator, right):
            first, second = range_of(left, catalogue), range_of(right, catalogue)
            low, high = (second.low, second.high) if operator == "+" else (-second.high, -second.low)
            return Range(first.low + low, first.high + high, first.whole and second.whole)
        case n.Arithmetic():
            return Range()
    raise TypeError(type(value))


def why_never(condition: n.Condition, catalogue: Catalogue) -> str:
    """A sentence, if the condition can be shown never to hold. Otherwise empty."""
    match condition:
        case n.Compare(n.Arithmetic(value, "/", n.Number(0))):
            return f"{retold(value, catalogue)} is divided by 0."
        case n.Compare():
            return _out_of_reach(condition, catalogue)
        case n.And(parts):
            reasons = [why_never(part, catalogue) for part in parts]
            reasons += [
                f"{retold(first, catalogue)} and {retold(second, catalogue)} rule each other out."
                for first, second in combinations(parts, 2)
                if _exclusive(first, second)
            ]
            return next(filter(None, reasons), "")
        case n.Or(parts) | n.AtLeast(_, parts):
            reasons = [why_never(part, catalogue) for part in parts]
            needed = condition.count if isinstance(condition, n.AtLeast) else 1
            return next(filter(None, reasons)) if reasons.count("") < needed else ""
        case n.Not(n.Reported(n.Number() | n.DayCount() | n.CalendarYear() | n.Total() as always)):
            return f"{retold(always, catalogue)} always has a value."
        case n.Not(n.Or(parts)):
            return why_never(n.And(tuple(p.of if isinstance(p, n.Not) else n.Not(p) for p in parts)), catalogue)
        case Excused() if all(_always_excused(term, condition) for term in condition.terms):
            return f"the exception leaves nothing of {retold(n.Has(condition.of, condition.term), catalogue)}."
        case n.Not() | n.OneOf() | n.Has() | n.Reported():
            return ""
    raise TypeError(type(condition))


def need_two_readings(first: n.Condition, second: n.Condition) -> bool:
    """Whether no single reading meets both, as with `x < 3` and `x > 5`."""
    match _of_one_reading(first), _of_one_reading(second):
        case ((n.Compare(value, _, n.Number()) as first), (n.Compare(other, _, n.Number()) as second)) if (
            value == other
        ):
            return not any(_meets(at, first) and _meets(at, second) for at in _trials(first, second))
        case n.OneOf(value, choices, False), n.OneOf(other, others, False) if value == other:
            return not set(map(answer_key, choices)) & set(map(answer_key, others))
        case n.OneOf(value, (choice,), negated), n.OneOf(other, (same,), also) if value == other and negated != also:
            return answer_key(choice) == answer_key(same)
    return False


def _of_one_reading(test: n.Condition) -> n.Condition:
    """What an expanded `not` asks of a reading."""
    match test:
        case n.Not(n.Compare(Worst(value), operator, limit)):
            return n.Compare(value, n.OPPOSITE[operator], limit)
        case n.Not(n.And((_, n.Not(failing)))):
            return failing
    return test


def _always_excused(term: str, test: Excused) -> bool:
    return "*" not in term and any(holds_term(term, words) for words in (*test.phrases, *test.sentences_with))


def _out_of_reach(test: n.Compare, catalogue: Catalogue) -> str:
    left, right = range_of(test.left, catalogue), range_of(test.right, catalogue)
    least, most = left.low - right.high, left.high - right.low
    can = {
        "<": least < 0,
        "<=": least <= TOLERANCE,
        ">": most > 0,
        ">=": most >= -TOLERANCE,
        "=": least <= TOLERANCE and most >= -TOLERANCE,
        "!=": least < 0 or most > 0,
    }
    value, ends = (test.right, right) if isinstance(test.left, n.Number) else (test.left, left)
    if test.operator == "=" and left.whole and right.low == right.high and not right.whole:
        return f"{retold(value, catalogue)} is always a whole number."
    if can[test.operator]:
        return ""
    if isinstance(value, n.Name) and (levels := catalogue[value.name].levels):
        return f"{retold(value, catalogue)} runs from {levels[0]} (grade 0) to {levels[-1]} (grade {len(levels) - 1})."
    name = "the score" if isinstance(value, n.Total) else retold(value, catalogue)
    return f"{name} is always from {number_text(ends.low)} to {number_text(ends.high)}."


def _exclusive(first: n.Condition, second: n.Condition) -> bool:
    """Even on a day with several readings."""
    for wanted, other in ((first, second), (second, first)):
        if isinstance(other, n.Not) and implies(wanted, other.of):
            return True
    counted_once = n.DayCount | n.DaysSince | n.DaysSinceEntry | n.Total | n.CalendarYear
    return isinstance(first, n.Compare) and isinstance(first.left, counted_once) and need_two_readings(first, second)


def implies(first: n.Condition, second: n.Condition) -> bool:
    """Whether the second can be shown to hold wherever the first does."""
    match first, second:
        case n.Compare(value, _, n.Number()), n.Compare(other, _, n.Number()) if value == other:
            return all(_meets(at, second) for at in _trials(first, second) if _meets(at, first))
        case ((n.Compare(value) | n.OneOf(value) | n.Has(value)), n.Reported(other)):
            return value == other
        case (n.Or(parts), n.Or(others)) if len(parts) == len(others):
            return all(map(implies, parts, others, strict=True))
        case n.AtLeast(count, parts), n.AtLeast(fewer, others) if len(parts) == len(others):
            return count >= fewer and all(map(implies, parts, others, strict=True))
    return first == second


def _trials(*tests: n.Condition) -> list[float]:
    """Numbers on, between and beyond the tests' limits."""
    limits = [test.right.value for test in tests if isinstance(test, n.Compare) and isinstance(test.right, n.Number)]
    return [min(limits) - 1, max(limits) + 1, *((a + b) / 2 for a, b in product(limits, limits))]


def _meets(number: float, test: n.Condition) -> bool:
    assert isinstance(test, n.Compare) and isinstance(test.right, n.Number)
    side = "<" if number < test.right.value else ">" if number > test.right.value else "="
    return side != "=" if test.operator == "!=" else side in test.operator
