"""A rule spelt out over the files' own columns. The matcher and the SQL export both start from this."""

from itertools import count
from typing import cast

from diaries.errors import Refusal
from diaries.measures import Catalogue
from rules.language import nodes as n
from rules.language.parser import DEEPEST_NESTING, parse_value

# Computed values that differ by less than this are equal, so that 37.3 - 37.0 counts as a rise of 0.3.
TOLERANCE = 1e-9
MOST_PARTS = 20_000


def expanded(node: n.SomeNode, catalogue: Catalogue) -> n.SomeNode:
    """Formulas, plausible ranges and trends replaced by what they mean."""

    steps = count()

    def expand(part: n.Node, depth: int) -> n.Node:
        # Formulas of formulas, and trends of trends, can double a rule at each level.
        if next(steps) > MOST_PARTS or depth > 2 * DEEPEST_NESTING:
            raise Refusal("With its formulas and trends spelt out, this is too large to run.")
        if isinstance(part, n.Trend):
            part = _trend_spelt_out(part)
        if not isinstance(part, n.Name):
            return n.with_children(part, lambda child: expand(child, depth + 1))
        column = catalogue[part.name]
        value = expand(parse_value(column.formula), depth + 1) if column.formula else n.Name(column.name)
        return n.Within(cast(n.Value, value), *column.plausible) if column.plausible else value

    return cast(n.SomeNode, expand(node, 0))


def _trend_spelt_out(trend: n.Trend) -> n.Condition:
    """Falling: lower than at the start of the window, and no day in between was lower still."""
    falling = trend.direction == "falling"
    moved = n.Compare(n.Window("change", trend.of, trend.days), "<" if falling else ">", n.Number(0))
    extreme = n.Window("min" if falling else "max", trend.of, min(trend.days + 1, n.LONGEST_WINDOW))
    return n.And((moved, n.Compare(trend.of, "<=" if falling else ">=", extreme)))


def tolerance(comparison: n.Compare) -> float:
    """Entered values are compared exactly; only computed ones carry rounding error."""

    def entered(value: n.Value) -> bool:
        return entered(value.of) if isinstance(value, n.Within) else isinstance(value, n.Name | n.Number)

    return 0.0 if entered(comparison.left) and entered(comparison.right) else TOLERANCE


def look_back(node: n.Node) -> int:
    """How many calendar days before today an expanded rule can depend on."""
    inner = max(map(look_back, node.children), default=0)
    match node:
        case n.DaysSinceEntry():
            return n.LONGEST_GAP
        case n.Window("change", _, days):
            return inner + days
        case n.Window(days=days) | n.DayCount(days=days):
            return inner + days - 1
    return inner
