"""A rule spelt out over the files' own columns. The matcher and the SQL export both start from this.

What is left has no formula, group, trend, score or word of a scale, and it tests words only of a column itself.
Three nodes exist only here: `Worst`, `Answer` and `Unmet`.

A harmless reading must not hide a bad one of the same day. So a test under `not` is put to the day's worse reading,
and where nothing says which that is, to the one that favours alerting. Which one does depends on the part's sign.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from typing import Literal, cast

from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
from rules.language.excuses import with_exceptions
from rules.language.groups import for_each_member, members
from rules.language.parser import DEEPEST_NESTING
from rules.language.scales import formula_of, grade_of, scale_of, source_of

# Computed values that differ by less than this are equal, so that 37.3 - 37.0 counts as a rise of 0.3.
TOLERANCE = 1e-9
MOST_PARTS = 20_000

End = Literal["lower", "higher"]
_SIGN_OF_LEFT = {">": 1, ">=": 1, "<": -1, "<=": -1, "=": 0, "!=": 0}


@dataclass(frozen=True)
class Worst(n.Value):
    """Only the day's lowest or highest reading, which is what a trend and a negation take."""

    of: n.Value
    end: End

    def __str__(self) -> str:
        return str(self.of)


@dataclass(frozen=True)
class Answer(n.Value):
    """1 where the test holds, 0 where it fails, and unreported with `of`. It carries a test through `latest`."""

    test: n.Condition
    of: n.Value

    def __str__(self) -> str:
        return f"({self.test})"


@dataclass(frozen=True)
class Unmet(n.Not):
    """Holds exactly where its condition does not. Each `not` is spelt out as this."""


def expanded[SomeNode: n.Node](node: SomeNode, catalogue: Catalogue, sign: int = 1) -> SomeNode:
    """`sign` is 1 for what raises an alert by holding or by being high, and -1 for what does so by being low."""
    return cast(SomeNode, _expanded(node, catalogue, sign))


@lru_cache(maxsize=8192)  # a service asks for the same rules on every request
def _expanded(node: n.Node, catalogue: Catalogue, sign: int) -> n.Node:
    steps = count()

    def expand(part: n.Node, depth: int, in_trend: bool, sign: int) -> n.Node:
        # Formulas of formulas, and trends of trends, can double a rule at each level.
        if next(steps) > MOST_PARTS or depth > 2 * DEEPEST_NESTING:
            raise Refusal("With its formulas, groups and trends spelt out, this is too large to run.")
        if isinstance(part, Worst | Answer):  # spelt out already
            return part
        if isinstance(part, n.Total) and depth in (1, 2):  # spelt out once for all the cut-offs of a score
            return _expanded(part, catalogue, sign)
        if isinstance(part, n.Name):
            measure = catalogue[part.name]
            end = worse_end(measure) if in_trend else None
            value: n.Value = n.Name(measure.name)
            if measure.formula:
                value = cast(n.Value, expand(formula_of(measure), depth + 1, in_trend and not end, sign))
                value = n.Within(value, *measure.plausible) if measure.plausible else value
            return Worst(value, end) if end else value
        if isinstance(part, n.Trend):
            return n.And(tuple(inside(test, depth, True, sign) for test in _trend_spelt_out(part)))
        if (plainer := _plainer(part, catalogue)) is not part:
            return expand(plainer, depth + 1, in_trend, sign)
        if isinstance(part, Unmet):
            return inside(part, depth, False, -1)  # so that its condition means what it means alone
        if isinstance(part, n.Not):
            return Unmet(_under_not(inside(part, depth, False, sign).of, catalogue, sign > 0))
        if isinstance(part, n.Compare | n.OneOf) and sign < 0:  # it counts against the alert, as if under `not`
            return _under_not(inside(part, depth, _is_trend(part), sign), catalogue, alerting=False)
        if isinstance(part, n.Condition):
            return inside(part, depth, _is_trend(part), sign)
        return inside(part, depth, in_trend or _is_trend(part), sign)

    def inside[SomeNode: n.Node](part: SomeNode, depth: int, in_trend: bool, sign: int) -> SomeNode:
        own = iter(signs(part))
        return n.with_children(part, lambda child: expand(child, depth + 1, in_trend, sign * next(own)))

    return expand(node, 0, False, sign)


def signs(node: n.Node) -> tuple[int, ...]:
    """For each child: 1 if the node holds or rises with it, -1 if against it, and 0 if neither."""
    match node:
        case n.Compare(n.DayCount(_, days), "=" | "!=" as operator, n.Number(limit)) if limit in (0, days):
            return (1 if (limit == days) == (operator == "=") else -1), 0
        case n.Compare(_, operator):
            return _SIGN_OF_LEFT[operator], -_SIGN_OF_LEFT[operator]
        case n.Arithmetic(_, operator):
            return {"+": (1, 1), "-": (1, -1)}.get(operator, (0, 0))
        case n.Item(points):
            return (1 if points > 0 else -1,)
        case n.Not() | n.DaysSince():
            return (-1,)
        case n.Window("change") | n.Reported() | n.Trend():
            return (0,)
    return (1,) * len(node.children)


def worse_end(measure: Measure) -> End | None:
    if measure.worse in ("lower", "higher"):
        return measure.worse
    return "higher" if measure.levels else None


def _under_not(test: n.Condition, catalogue: Catalogue, alerting: bool) -> n.Condition:
    """An expanded test, as `not` puts it. If its failing is `alerting`, one reading that fails is enough."""

    def under_not(part: n.Node) -> n.Condition:
        return _under_not(cast(n.Condition, part), catalogue, alerting)

    match test:
        case n.And() | n.Or() | n.AtLeast():
            return n.with_children(test, under_not)
        case n.Compare(carried) if isinstance(answer := source_of(carried), Answer):
            return n.replaced(test, answer, Answer(under_not(answer.test), answer.of))
        case n.Compare(n.Number() as limit, operator, value) if not isinstance(value, n.Number):
            return under_not(n.Compare(value, n.MIRRORED[operator], limit))
        case n.Compare():
            return _comparison_under_not(test, catalogue, alerting)
        case n.OneOf(n.Name(name) as answer, choices, negated):
            grades = [grade for grade in map(catalogue[name].grade, choices) if grade is not None]
            if len(grades) == len(choices):
                worst = Worst(answer, "higher")
                return n.any_of(n.Compare(worst, "!=" if negated else "=", n.Number(grade)) for grade in grades)
            if alerting and _has_several(answer, catalogue):
                return n.And((test, Unmet(n.OneOf(answer, choices, not negated))))
    return test


def _comparison_under_not(test: n.Compare, catalogue: Catalogue, alerting: bool) -> n.Condition:
    def at(end: End, value: n.Value) -> n.Value:
        return Worst(value, end) if alerting and _has_several(value, catalogue) else value

    left, operator, right = test.left, test.operator, test.right
    worse = _common_end(left, catalogue)
    if operator in ("=", "!="):
        test = replace(test, left=Worst(left, worse)) if worse else test
        if alerting and _has_several(n.Arithmetic(test.left, "-", right), catalogue):
            return n.And((test, Unmet(replace(test, operator=n.OPPOSITE[operator]))))
        return test
    meeting: End = "lower" if operator in ("<", "<=") else "higher"
    failing: End = "higher" if meeting == "lower" else "lower"
    if worse != meeting:
        left = Worst(left, worse) if worse else at(failing, left)
    return n.Compare(left, operator, at(meeting, right))


def _has_several(value: n.Node, catalogue: Catalogue) -> bool:
    """Whether a day's readings can make more than one thing of an expanded value."""
    if isinstance(value, n.Name):
        measure = catalogue[value.name]
        return measure.source != "patients" and not (measure.combine and measure.kind == "number")
    single = isinstance(value, Worst | Answer | n.Condition)
    return not single and any(_has_several(part, catalogue) for part in value.children)


def _common_end(value: n.Value, catalogue: Catalogue) -> End | None:
    """The worse end of a value that rises and falls with its measures, if they agree on one."""
    follows = all(isinstance(part, n.Name | n.Window | n.Highest | n.Within) for part in value.walk())
    ends = {worse_end(catalogue[name]) for name in value.columns}
    return ends.pop() if follows and len(ends) == 1 else None


def _plainer(node: n.Node, catalogue: Catalogue) -> n.Node:
    """The same in plainer terms, or the node itself."""
    match node:
        case n.And():
            return with_exceptions(node)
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
