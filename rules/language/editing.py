"""Small changes to a rule. A part is addressed by its path: its place among each ancestor's children."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import cast

from rules.language import nodes as n

Path = tuple[int, ...]
Group = n.And | n.Or | n.AtLeast


def part_at(rule: n.Node, path: Path) -> n.Node:
    return part_at(rule.children[path[0]], path[1:]) if path else rule


def swapped(rule: n.SomeNode, path: Path, new: n.Node) -> n.SomeNode:
    if not path:
        return cast(n.SomeNode, new)
    places = count()
    return n.with_children(rule, lambda c: swapped(c, path[1:], new) if next(places) == path[0] else c)


def tests(rule: n.Condition, path: Path = ()) -> Iterator[tuple[Path, n.Condition]]:
    """What a clinician sees as single conditions: everything below and, or and at-least."""
    if isinstance(rule, Group):
        for place, part in enumerate(rule.parts):
            yield from tests(part, (*path, place))
    else:
        yield path, rule


def grouped(need: int, parts: tuple[n.Condition, ...]) -> n.Condition:
    """The plainest way to say that at least `need` of the parts hold."""
    if need >= len(parts):
        return n.all_of(parts)
    return n.any_of(parts) if need == 1 else n.AtLeast(need, parts)


def needed(group: Group) -> int:
    return group.count if isinstance(group, n.AtLeast) else 1 if isinstance(group, n.Or) else len(group.parts)


def without(rule: n.Condition, path: Path) -> n.Condition | None:
    """None if nothing would be left."""
    if not path:
        return None
    group = cast(Group, part_at(rule, path[:-1]))
    rest = group.parts[: path[-1]] + group.parts[path[-1] + 1 :]
    return swapped(rule, path[:-1], grouped(needed(group), rest))


def with_alternative(rule: n.Condition, path: Path, other: n.Condition) -> n.Condition:
    """`other` may stand in for the condition at `path`, or joins its at-least group."""
    group = part_at(rule, path[:-1])
    if path and isinstance(group, n.AtLeast):
        return swapped(rule, path[:-1], n.AtLeast(group.count, (*group.parts, other)))
    return swapped(rule, path, n.Or((cast(n.Condition, part_at(rule, path)), other)))


def threshold(test: n.Condition) -> float | None:
    return test.right.value if isinstance(test, n.Compare) and isinstance(test.right, n.Number) else None


def with_threshold(rule: n.Condition, path: Path, limit: float) -> n.Condition:
    return swapped(rule, path, replace(cast(n.Compare, part_at(rule, path)), right=n.Number(limit)))


def measures(rule: n.Node) -> list[n.Value]:
    """The values that a rule looks at, as a person would want them shown."""
    match rule:
        case n.Compare(left, _, right):
            found = [side for side in (left, right) if not isinstance(side, n.Number)]
        case n.Trend(_, of, days):
            found = [of, n.Window("change", of, days)]
        case n.OneOf(of) | n.Has(of) | n.Reported(of):
            found = [of]
        case _:
            found = [measure for child in rule.children for measure in measures(child)]
    return list(dict.fromkeys(found))
