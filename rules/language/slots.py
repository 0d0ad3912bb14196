"""What can be set in a rule without changing its shape: thresholds, words, days, points and cut-offs.

`slots` lists them as a person reads them, so a fall of 40 is 40. `filled` puts new values in. No part moves in
between, so a path into the rule still holds afterwards.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal

from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
from rules.language.editing import Group, Path, needed
from rules.language.forms import mentions, typical
from rules.language.groups import groups_in
from rules.language.scales import scale_of

What = Literal["limit", "fall", "level", "days", "terms", "choices", "points", "need", "count", "cutoff", "milder"]
Values = Mapping[tuple[Path, What], Any]


@dataclass(frozen=True)
class Slot:
    path: Path
    what: What
    label: str
    value: Any
    about: Measure | None = None  # whose words or values it holds
    least: float | None = None
    most: float | None = None
    whole: bool = False
    step: float = 1


def slots(node: n.Node, catalogue: Catalogue, path: Path = (), each: Measure | None = None) -> Iterator[Slot]:
    """Those of the node and of all below it, the innermost first. `each` stands for a group's members."""
    if isinstance(node, n.AnyOf) and (members := groups_in(catalogue).get(node.group)):
        each = typical(members)
    for place, child in enumerate(node.children):
        yield from slots(child, catalogue, (*path, place), each)
    own = n.replaced(node, n.Each(), n.Name(each.name)) if each and not isinstance(node, n.AnyOf) else node
    yield from _own_slots(own, catalogue, path)


def filled[SomeNode: n.Node](node: SomeNode, values: Values, path: Path = ()) -> SomeNode:
    """Refuses values that make no rule. A group whose need is set becomes an at-least, which `tidied` undoes."""
    places = count()
    changed: Any = n.with_children(node, lambda child: filled(child, values, (*path, next(places))))
    own = {what: value for (at, what), value in values.items() if at == path}
    match node:
        case n.Compare(left, operator, n.Number(limit)) if _lately(left, operator, limit):
            own["limit"] = changed.left.days
    if own:
        changed = _with(changed, own)
    return changed


def step_for(amount: float, measure: Measure | None) -> float:
    """What one click should add."""
    ends = [amount, *(measure.normal or ()), *(measure.span or ())] if measure else [amount]
    if any(end % 1 for end in ends) and abs(amount) < 50:
        return 0.1
    return 5 if measure and measure.role in ("symptom", "wellbeing") and abs(amount) >= 15 else 1


def _own_slots(node: n.Node, catalogue: Catalogue, path: Path) -> Iterator[Slot]:
    measure = next((catalogue[name] for name in node.columns if name in catalogue), None)
    match node:
        case n.Compare(left, _, n.Level(word)):
            yield Slot(path, "level", "Answer", word, scale_of(left, catalogue))
        case n.Compare(left, operator, n.Number(limit)):
            yield from _limit(left, operator, limit, measure, path)
        case n.Window(days=days) | n.DayCount(days=days) | n.DaysSince(days=days) | n.Trend(days=days):
            yield Slot(path, "days", "Within days", days, least=1, most=n.LONGEST_WINDOW, whole=True)
        case n.Has():
            yield Slot(path, "terms", "Words", node.terms, measure)
        case n.OneOf():
            yield Slot(path, "choices", "Values", node.choices, measure)
        case n.Item(points):
            yield Slot(path, "points", "Points", points, least=-n.MOST_POINTS, most=n.MOST_POINTS, whole=True)
        case n.Score(_, cutoff, milder):
            yield Slot(path, "cutoff", "Alert from a total of", cutoff, whole=True)
            yield Slot(path, "milder", "Milder action", milder)
        case n.AnyOf(count=members):
            yield Slot(path, "count", "How many of them", members, least=1, whole=True)
        case n.And() | n.Or() | n.AtLeast():
            yield Slot(path, "need", "How many must hold", needed(node), least=1, most=len(node.parts), whole=True)
        case n.Compare() | n.Not() | n.Reported() | n.Arithmetic() | n.Highest() | n.Within() | n.Total():
            pass
        case n.Name() | n.Number() | n.Level() | n.Each() | n.DaysSinceEntry() | n.CalendarYear():
            pass
        case _:
            raise TypeError(type(node))


def _limit(left: n.Value, operator: str, limit: float, measure: Measure | None, path: Path) -> Iterator[Slot]:
    step = step_for(limit, measure)
    if isinstance(left, n.DayCount):
        yield Slot(path, "limit", "On days", limit, least=0, whole=True)
    elif isinstance(left, n.DaysSince | n.DaysSinceEntry):
        if not _lately(left, operator, limit):
            yield Slot(path, "limit", "Days ago", limit, least=0, whole=True)
    elif _is_change(left) and operator in ("<", "<=") and limit < 0:
        yield Slot(path, "fall", "Threshold", -limit, least=0, step=step)
    elif _is_change(left) and operator in (">", ">=") and limit > 0:
        yield Slot(path, "limit", "Threshold", limit, least=0, step=step)
    elif not (isinstance(left, n.Name) and measure and measure.yes_no):
        yield Slot(path, "limit", "Threshold", limit, step=step)


def _lately(left: n.Value, operator: str, limit: float) -> bool:
    """Whether the look-back is itself the limit, so that one field sets both."""
    return isinstance(left, n.DaysSince) and operator == "<=" and limit == left.days


def _is_change(value: n.Value) -> bool:
    match value:
        case n.Window("change") | n.Arithmetic(_, "-", n.Window("previous")):
            return True
    return False


def _with(node: Any, own: dict[What, Any]) -> n.Node:
    if "terms" in own:
        return mentions(node.of, own["terms"])
    if "need" in own and isinstance(node, Group):
        return node if own["need"] == needed(node) else n.AtLeast(own["need"], node.parts)
    if "level" in own:
        return replace(node, right=n.Level(own["level"]))
    if "limit" in own or "fall" in own:
        return replace(node, right=n.Number(own["limit"] if "limit" in own else 0 - own["fall"]))
    return replace(node, **own)
