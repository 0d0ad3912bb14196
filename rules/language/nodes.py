"""A rule is a small immutable tree of these nodes, each checked when it is made.

There are two sorts. A `Value` gives each day a number or an answer, which may be unreported. A `Condition` holds on
a day or does not. A walk that treats nodes by their class ends with `raise TypeError(type(node))`, so that a node
which it does not know cannot pass unseen.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, cast

from diaries.errors import Refusal
from diaries.words import phrase
lazy from rules.language.printer import as_text  # the printer imports this module

LONGEST_WINDOW = 365
LONGEST_GAP = 60  # bounds the history that `days_since_entry` needs
MOST_POINTS = 20  # of one item of a score

Comparison = Literal["<", "<=", ">", ">=", "=", "!="]
MIRRORED: dict[Comparison, Comparison] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
OPPOSITE: dict[Comparison, Comparison] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}


@dataclass(frozen=True)
class Node:
    def __init_subclass__(cls) -> None:
        cls.__hash__ = Node.__hash__  # type: ignore[method-assign]  # or `dataclass` would write one of its own

    def __hash__(self) -> int:
        return self._hash

    def __getstate__(self) -> dict[str, object]:
        """Without what is cached, since another process hashes texts otherwise."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _hash(self) -> int:
        """Kept, because whole trees are the keys of the matcher's caches."""
        return hash((type(self), *self.__getstate__().values()))

    def __str__(self) -> str:
        return as_text(self)

    @cached_property
    def children(self) -> tuple[Node, ...]:
        members = (getattr(self, name) for name in self.__dataclass_fields__)
        flat = (item for member in members for item in (member if isinstance(member, tuple) else (member,)))
        return tuple(item for item in flat if isinstance(item, Node))

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The names as they are written. `expansion.measures_read` also looks into groups and formulas."""
        return tuple(dict.fromkeys(node.name for node in self.walk() if isinstance(node, Name)))


@dataclass(frozen=True)
class Value(Node):
    """Gives each day a value, which may be unreported."""


@dataclass(frozen=True)
class Condition(Node):
    """Holds on a day or does not. A whole rule is a condition."""

    @property
    def conditions(self) -> tuple[Condition, ...]:
        """The single comparisons that it holds, which is how a rule's length is counted."""
        return tuple(
            node
            for node in self.walk()
            if isinstance(node, Condition)
            and not any(isinstance(inner, Condition) for child in node.children for inner in child.walk())
        )

    @property
    def clauses(self) -> tuple[Condition, ...]:
        """The parts that must all hold."""
        return self.parts if isinstance(self, And) else (self,)


class _LooksBack:
    days: int

    def __post_init__(self) -> None:
        if not 1 <= self.days <= LONGEST_WINDOW:
            raise Refusal(f"The number of days must be from 1 to {LONGEST_WINDOW}.")


@dataclass(frozen=True)
class Name(Value):
    name: str

    def __post_init__(self) -> None:
        if not self.name:
            raise Refusal("A column name cannot be empty.")


@dataclass(frozen=True)
class Number(Value):
    value: float

    def __post_init__(self) -> None:
        if not math.isfinite(self.value):
            raise Refusal("This number is too large.")


@dataclass(frozen=True)
class Level(Value):
    """A word of an ordered scale, on the right of `<`, `<=`, `>` or `>=`. The left side says which scale."""

    word: str


@dataclass(frozen=True)
class Each(Value):
    """Inside `AnyOf`, it stands for each of the group's members in turn."""


@dataclass(frozen=True)
class DaysSinceEntry(Value):
    pass


@dataclass(frozen=True)
class CalendarYear(Value):
    pass


@dataclass(frozen=True)
class Arithmetic(Value):
    left: Value
    operator: Literal["+", "-", "*", "/"]
    right: Value


@dataclass(frozen=True)
class Window(_LooksBack, Value):
    function: Literal["change", "mean", "min", "max", "latest", "previous"]
    of: Value
    days: int


@dataclass(frozen=True)
class DayCount(_LooksBack, Value):
    of: Condition
    days: int


@dataclass(frozen=True)
class DaysSince(_LooksBack, Value):
    """0 if the condition holds today. Unreported if it held neither today nor in the `days` before."""

    of: Condition
    days: int


@dataclass(frozen=True)
class Item(Value):
    """An item of a score: its points where the condition holds, and 0 elsewhere."""

    points: int
    of: Condition

    def __post_init__(self) -> None:
        if not 1 <= abs(self.points) <= MOST_POINTS:
            raise Refusal(f"An item of a score gives, or takes away, from 1 to {MOST_POINTS} points.")


@dataclass(frozen=True)
class Highest(Value):
    """The highest of the values that were reported today."""

    parts: tuple[Value, ...]


@dataclass(frozen=True)
class Total(Value):
    """A score's sum. Each part is an `Item`, or the `Highest` of several, as with the bands of one measure."""

    parts: tuple[Value, ...]

    def __post_init__(self) -> None:
        if not self.parts or not all(isinstance(item, Item) for item in self.items):
            raise Refusal("Give each item of a score its points, such as score(2: temp >= 38, 1: pulse > 90) >= 2.")

    @property
    def items(self) -> tuple[Item, ...]:
        return cast(tuple[Item, ...], tuple([*_bands(part) for part in self.parts]))

    @property
    def most(self) -> int:
        """No total is higher."""
        return sum(max(0, *(cast(Item, item).points for item in _bands(part))) for part in self.parts)


def _bands(part: Value) -> tuple[Value, ...]:
    return part.parts if isinstance(part, Highest) else (part,)


@dataclass(frozen=True)
class Within(Value):
    """A value that counts as unreported outside a range."""

    of: Value
    low: float
    high: float

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise Refusal("The lower end of a range comes first.")


@dataclass(frozen=True)
class Compare(Condition):
    left: Value
    operator: Comparison
    right: Value


@dataclass(frozen=True)
class OneOf(Condition):
    """A category is one of these, in any letter case; or, if negated, is reported and is none of them."""

    of: Value
    choices: tuple[str, ...]
    negated: bool = False

    def __post_init__(self) -> None:
        if not self.choices:
            raise Refusal("Give at least one answer.")


@dataclass(frozen=True)
class Has(Condition):
    """A text holds the term, or one of the others. A star at a word's end or start stands for any letters."""

    of: Value
    term: str
    others: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not all(map(phrase, self.terms)):
            raise Refusal("Give at least one word to look for.")

    @property
    def terms(self) -> tuple[str, ...]:
        return (self.term, *self.others)


@dataclass(frozen=True)
class Reported(Condition):
    of: Value


@dataclass(frozen=True)
class Trend(_LooksBack, Condition):
    direction: Literal["falling", "rising"]
    of: Value
    days: int


@dataclass(frozen=True)
class Not(Condition):
    of: Condition


@dataclass(frozen=True)
class _Junction(Condition):
    parts: tuple[Condition, ...]

    def __post_init__(self) -> None:
        # Flat, so that brackets that change nothing make no different rule.
        flat = [p for part in self.parts for p in (part.children if type(part) is type(self) else (part,))]
        object.__setattr__(self, "parts", tuple(flat))
        if len(flat) < 2:
            raise Refusal("At least two conditions are needed here.")


@dataclass(frozen=True)
class And(_Junction):
    pass


@dataclass(frozen=True)
class Or(_Junction):
    pass


@dataclass(frozen=True)
class AtLeast(Condition):
    count: int
    parts: tuple[Condition, ...]

    def __post_init__(self) -> None:
        if not 1 <= self.count <= len(self.parts):
            raise Refusal(f"at_least needs a count from 1 to the number of its conditions ({len(self.parts)}).")


@dataclass(frozen=True)
class AnyOf(Condition):
    """The condition holds for `count` or more members of a group, or of a role such as `symptoms`."""

    group: str
    of: Condition  # about `Each()`
    count: int = 1

    def __post_init__(self) -> None:
        if any(isinstance(node, AnyOf) for node in self.of.walk()):
            raise Refusal("One any cannot stand inside another.")
        if Each() not in self.of.walk():
            raise Refusal("Write each for the group's members, such as any(symptoms, each >= 70).")
        if self.count < 1:
            raise Refusal("any needs a count of 1 or more.")


@dataclass(frozen=True)
class Milder:
    """The action that a score asks for from a lower total than its cut-off."""

    action: str
    cutoff: int


@dataclass(frozen=True)
class Score(Condition):
    """Holds where the total is `cutoff` or more. Only the alert policy looks at `milder`."""

    total: Total
    cutoff: int
    milder: Milder | None = None

    def __post_init__(self) -> None:
        if self.milder and self.milder.cutoff >= self.cutoff:
            raise Refusal(f"The milder action needs a lower total than {self.cutoff}.")


def all_of(parts: Iterable[Condition]) -> Condition:
    parts = tuple(parts)
    return parts[0] if len(parts) == 1 else And(parts)


def any_of(parts: Iterable[Condition]) -> Condition:
    parts = tuple(parts)
    return parts[0] if len(parts) == 1 else Or(parts)


def with_children[SomeNode: Node](node: SomeNode, change: Callable[[Node], Node]) -> SomeNode:
    """A copy of the node in which each direct child went through `change`."""

    def changed(member: object) -> object:
        if isinstance(member, tuple):
            return tuple(map(changed, member))
        return change(member) if isinstance(member, Node) else member

    return replace(node, **{name: changed(getattr(node, name)) for name in node.__dataclass_fields__})


def replaced[SomeNode: Node](node: SomeNode, old: Node, new: Node) -> SomeNode:
    """A copy with `new` wherever `old` stood."""
    return cast(SomeNode, new) if node == old else with_children(node, lambda child: replaced(child, old, new))
