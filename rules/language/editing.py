"""Small changes to a rule. A part is addressed by its path: its place among each ancestor's children."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any, cast

from rules.language import nodes as n
from rules.language.excuses import with_exceptions

Path = tuple[int, ...]
Group = n.And | n.Or | n.AtLeast


def part_at(rule: n.Node, path: Path) -> n.Node:
    return part_at(rule.children[path[0]], path[1:]) if path else rule


def swapped[SomeNode: n.Node](rule: SomeNode, path: Path, new: n.Node) -> SomeNode:
    if not path:
        return cast(SomeNode, new)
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
    if isinstance(group, n.AtLeast):
        return group.count
    return 1 if isinstance(group, n.Or) else len(group.parts)


def tidied[SomeNode: n.Node](rule: SomeNode) -> SomeNode:
    """With each at-least that is an and, or an or, written as one."""
    tidy: Any = n.with_children(rule, lambda child: tidied(child))
    return cast(SomeNode, grouped(tidy.count, tidy.parts) if isinstance(tidy, n.AtLeast) else tidy)


def without(rule: n.Condition, path: Path) -> n.Condition | None:
    """Less a condition, or an item of a score. None if nothing would be left."""
    if not path:
        return None
    parent = part_at(rule, path[:-1])
    rest: Any = parent.children[: path[-1]] + parent.children[path[-1] + 1 :]
    if not rest:
        return without(rule, path[:-1])
    if isinstance(parent, Group):
        return swapped(rule, path[:-1], grouped(needed(parent), rest))
    if isinstance(parent, n.Highest):
        return swapped(rule, path[:-1], n.Highest(rest) if len(rest) > 1 else rest[0])
    if isinstance(parent, n.Total):
        return swapped(rule, path[:-1], n.Total(rest))
    raise TypeError(type(parent))


def with_alternative(rule: n.Condition, path: Path, other: n.Condition) -> n.Condition:
    """`other` may stand in for the condition at `path`, or joins its at-least group."""
    group = part_at(rule, path[:-1])
    if path and isinstance(group, n.AtLeast):
        return swapped(rule, path[:-1], n.AtLeast(group.count, (*group.parts, other)))
    test = cast(n.Condition, part_at(rule, path))
    match test, other:
        case n.AnyOf(name, first, 1), n.AnyOf(other_name, second, 1) if name == other_name:
            return swapped(rule, path, n.AnyOf(name, n.Or((first, second))))
    return swapped(rule, path, n.Or((test, other)))


def with_exception(rule: n.Condition, test: n.Has, words: str) -> n.Condition:
    """A mention in these words no longer counts, as "no fever" is left out of "fever". Exceptions share a list."""
    for group in rule.walk():
        for part in group.parts if isinstance(group, n.And) and test in group.parts else ():
            if isinstance(part, n.Not) and isinstance(listed := part.of, n.Has) and listed.of == test.of:
                longer = n.Not(replace(listed, others=(*listed.others, words)))
                return rule if words in listed.terms else n.replaced(rule, group, n.replaced(group, part, longer))
    return n.replaced(rule, test, n.And((test, n.Not(n.Has(test.of, words)))))


def is_exception(rule: n.Condition, path: Path) -> bool:
    """Whether the part at `path` is no test of its own, but excuses mentions that another part looks for."""
    group, part = part_at(rule, path[:-1]), part_at(rule, path)
    return isinstance(group, n.And) and isinstance(part, n.Not) and part not in with_exceptions(group).clauses


def with_item(rule: n.Condition, path: Path, item: n.Item) -> n.Condition:
    """The score at `path` gains an item."""
    score = cast(n.Score, part_at(rule, path))
    return swapped(rule, path, replace(score, total=n.Total((*score.total.parts, item))))


def with_band(rule: n.Condition, path: Path, item: n.Item) -> n.Condition:
    """The part of a score at `path` gains a band. Of its bands, only the highest counts."""
    return swapped(rule, path, n.Highest((*n.Total((cast(n.Value, part_at(rule, path)),)).items, item)))


def as_score(rule: n.Condition) -> n.Score:
    """The same rule, with a point for each of its parts. Words and their exceptions stay one part."""
    parts, cutoff = (rule.parts, needed(rule)) if isinstance(rule, Group) else ((rule,), 1)
    if isinstance(rule, n.And) and (excused := with_exceptions(rule)) is not rule:
        others = [part for part in parts if part in excused.clauses]
        parts = (n.all_of(part for part in parts if part not in others), *others)
        cutoff = len(parts)
    return n.Score(n.Total(tuple(n.Item(1, part) for part in parts)), cutoff)


def scores(rule: n.Condition) -> list[n.Score]:
    return [node for node in rule.walk() if isinstance(node, n.Score)]


def signs_of(score: n.Score, path: Path) -> dict[Path, tuple[n.Item, ...]]:
    """Each part of the score at `path`, with its bands. A plain item is its only band."""
    return {(*path, 0, place): n.Total((part,)).items for place, part in enumerate(score.total.parts)}


def items(node: n.Node, path: Path = ()) -> Iterator[tuple[Path, n.Item]]:
    """Those of a score, in their order."""
    if isinstance(node, n.Item):
        yield path, node
    else:
        for place, child in enumerate(node.children):
            yield from items(child, (*path, place))


def threshold(test: n.Condition) -> float | None:
    return test.right.value if isinstance(test, n.Compare) and isinstance(test.right, n.Number) else None


def with_threshold(rule: n.Condition, path: Path, limit: float) -> n.Condition:
    return swapped(rule, path, replace(cast(n.Compare, part_at(rule, path)), right=n.Number(limit)))
