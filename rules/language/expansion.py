"""A rule spelt out over the files' own columns. The matcher and the SQL export both start from this.

What is left has no formula, group, trend, score or word of a scale, and it tests words only of a column itself.
Two nodes exist only here: `Worst` and `Answer`.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Literal, cast

from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
from rules.language.groups import for_each_member, members
from rules.language.parser import DEEPEST_NESTING
from rules.language.scales import formula_of, grade_of, scale_of, source_of

# Computed values that differ by less than this are equal, so that 37.3 - 37.0 counts as a rise of 0.3.
TOLERANCE = 1e-9
MOST_PARTS = 20_000


@dataclass(frozen=True)
class Worst(n.Value):
    """Only the day's lowest or highest reading, which is what a trend and a negation take."""

    of: n.Value
    end: Literal["lower", "higher"]

    def __str__(self) -> str:
        return str(self.of)


@dataclass(frozen=True)
class Answer(n.Value):
    """1 where the test holds, 0 where it fails, and unreported with `of`. It carries a test through `latest`."""

    test: n.Condition
    of: n.Value

    def __str__(self) -> str:
        return f"({self.test})"


def expanded(node: n.SomeNode, catalogue: Catalogue) -> n.SomeNode:
    return cast(n.SomeNode, _expanded(node, catalogue))


@lru_cache(maxsize=8192)  # a service asks for the same rules on every request
def _expanded(node: n.Node, catalogue: Catalogue) -> n.Node:
    steps = count()

    def expand(part: n.Node, depth: int, in_trend: bool) -> n.Node:
        # Formulas of formulas, and trends of trends, can double a rule at each level.
        if next(steps) > MOST_PARTS or depth > 2 * DEEPEST_NESTING:
            raise Refusal("With its formulas, groups and trends spelt out, this is too large to run.")
        if isinstance(part, Worst | Answer):  # spelt out already
            return part
        if isinstance(part, n.Total) and depth in (1, 2):  # spelt out once for all the cut-offs of a score
            return _expanded(part, catalogue)
        if isinstance(part, n.Name):
            measure = catalogue[part.name]
            end = worse_end(measure) if in_trend else None
            value: n.Value = n.Name(measure.name)
            if measure.formula:
                value = cast(n.Value, expand(formula_of(measure), depth + 1, in_trend and not end))
                value = n.Within(value, *measure.plausible) if measure.plausible else value
            return Worst(value, end) if end else value
        if isinstance(part, n.Trend):
            return n.And(tuple(inside(test, depth, True) for test in _trend_spelt_out(part)))
        if (plainer := _plainer(part, catalogue)) is not part:
            return expand(plainer, depth + 1, in_trend)
        if isinstance(part, n.Not):
            return n.Not(_by_worse_reading(inside(part, depth, False).of, catalogue))
        if isinstance(part, n.Condition):
            return inside(part, depth, _is_trend(part))
        return inside(part, depth, in_trend or _is_trend(part))

    def inside(part: n.SomeNode, depth: int, in_trend: bool) -> n.SomeNode:
        return n.with_children(part, lambda child: expand(child, depth + 1, in_trend))

    return expand(node, 0, False)


def worse_end(measure: Measure) -> Literal["lower", "higher"] | None:
    if measure.worse in ("lower", "higher"):
        return measure.worse
    return "higher" if measure.levels else None


def _by_worse_reading(node: n.SomeNode, catalogue: Catalogue) -> n.SomeNode | n.Condition:
    """An expanded condition under `not`, where a harmless reading must not hide a bad one of the same day."""
    match node:
        case n.And() | n.Or() | n.AtLeast():
            return n.with_children(node, lambda part: _by_worse_reading(part, catalogue))
        case n.Compare(n.Number() as limit, operator, value) if not isinstance(value, n.Number):
            return _by_worse_reading(n.Compare(value, n.MIRRORED[operator], limit), catalogue)
        case n.Compare(value, operator, limit) if end := _common_end(value, catalogue):
            sees_it = operator in (("<", "<=") if end == "lower" else (">", ">="))
            return node if sees_it else n.Compare(Worst(value, end), operator, limit)
        case n.OneOf(n.Name(name) as answer, choices, negated) if catalogue[name].levels:
            grades = [grade for grade in map(catalogue[name].grade, choices) if grade is not None]
            tests = [n.Compare(Worst(answer, "higher"), "!=" if negated else "=", n.Number(each)) for each in grades]
            return n.any_of(tests) if len(grades) == len(choices) else node
    return node


def _common_end(value: n.Value, catalogue: Catalogue) -> Literal["lower", "higher"] | None:
    """The worse end of a value that rises and falls with its measures, if they agree on one."""
    follows = all(isinstance(part, n.Name | n.Window | n.Highest | n.Within) for part in value.walk())
    ends = {worse_end(catalogue[name]) for name in value.columns}
    return ends.pop() if follows and len(ends) == 1 else None


def _plainer(node: n.Node, catalogue: Catalogue) -> n.Node:
    """The same in plainer terms, or the node itself."""
    match node:
        case n.AnyOf():
            return for_each_member(node, catalogue)
        case n.Score(total, cutoff):
            return n.Compare(total, ">=", n.Number(cutoff))
        case n.Compare(left, operator, n.Level(word)):
            return n.Compare(left, operator, _grade(word, left, catalogue))
        case (
            n.OneOf(n.Window("latest" | "previous") as carried)
            | n.Has(n.Window("latest" | "previous") as carried)
            | n.Reported(n.Window("latest" | "previous") as carried)
            | n.Compare(n.Window("latest" | "previous") as carried, "=", n.Number())
        ) if not isinstance(source_of(carried), Answer):
            source = cast(n.Value, source_of(carried))
            answer = Answer(expanded(n.replaced(node, carried, source), catalogue), expanded(source, catalogue))
            return n.Compare(n.replaced(carried, source, answer), ">", n.Number(0))
        case n.OneOf(of, choices, negated) if not isinstance(of, n.Name) or catalogue[of.name].formula:
            return n.any_of(n.Compare(of, "!=" if negated else "=", _grade(word, of, catalogue)) for word in choices)
        case n.Each():
            raise Refusal("each stands only inside any, such as any(symptoms, each >= 70).")
    return node


def _grade(word: str, value: n.Value, catalogue: Catalogue) -> n.Number:
    scale = scale_of(value, catalogue)
    if scale is None:
        raise Refusal(f'{value} has no levels, so it cannot be compared with "{word}".')
    return n.Number(grade_of(word, scale))


def _trend_spelt_out(trend: n.Trend) -> tuple[n.Compare, n.Compare]:
    """Falling: lower than at the start of the window, and no day in between was lower still."""
    falling = trend.direction == "falling"
    moved = n.Compare(n.Window("change", trend.of, trend.days), "<" if falling else ">", n.Number(0))
    extreme = n.Window("min" if falling else "max", trend.of, min(trend.days + 1, n.LONGEST_WINDOW))
    return moved, n.Compare(trend.of, "<=" if falling else ">=", extreme)


def _is_trend(node: n.Node) -> bool:
    """A change, or what sets a value against its own last one, as `x - previous(x, 7)` does."""
    if not isinstance(node, n.Compare | n.Arithmetic):
        return isinstance(node, n.Window) and node.function == "change"
    parts = list(node.walk())
    return any(isinstance(p, n.Window) and p.function == "previous" and parts.count(p.of) > 1 for p in parts)


def measures_read(node: n.Node, catalogue: Catalogue) -> list[Measure]:
    """Every measure that it stands on: those that it names, groups and formulas, and all that they are made of."""
    names = list(node.columns)
    for part in node.walk():
        if isinstance(part, n.AnyOf):
            found = members(part, catalogue)
            names += [found.group, *found.conditions] if found.group in catalogue else found.conditions
    measures: dict[str, Measure] = {}
    for name in names:  # grows as formulas name further measures
        measure = catalogue[name]
        if measure.name not in measures and measure.formula:
            names += formula_of(measure).columns
        measures[measure.name] = measure
    return list(measures.values())


def tolerance(comparison: n.Compare) -> float:
    """Entered values are compared exactly; only computed ones carry rounding error."""

    def entered(value: n.Value) -> bool:
        return entered(value.of) if isinstance(value, n.Within | Worst) else isinstance(value, n.Name | n.Number)

    return 0.0 if entered(comparison.left) and entered(comparison.right) else TOLERANCE


def look_back(node: n.Node) -> int:
    """How many calendar days before today an expanded rule can depend on."""
    return days_reached(node) + max(map(look_back, node.children), default=0)


def days_reached(node: n.Node) -> int:
    """How many days before today this node itself looks at its children."""
    match node:
        case n.DaysSinceEntry():
            return n.LONGEST_GAP
        case n.Window("change" | "previous", _, days) | n.DaysSince(_, days):
            return days
        case n.Window("mean" | "min" | "max" | "latest", _, days) | n.DayCount(_, days):
            return days - 1
        case n.Name() | n.Number() | n.CalendarYear() | n.Arithmetic() | n.Highest() | n.Within():
            return 0
        case n.Item() | n.Total() | Worst() | Answer():
            return 0
        case n.Compare() | n.OneOf() | n.Has() | n.Reported() | n.Not() | n.And() | n.Or() | n.AtLeast():
            return 0
    raise TypeError(type(node))
