"""A rule is a small immutable tree of these nodes, each checked when it is made."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

from diaries.errors import Refusal
from diaries.words import phrase

LONGEST_WINDOW = 365
LONGEST_GAP = 60  # bounds the history that `days_since_entry` needs

Comparison = Literal["<", "<=", ">", ">=", "=", "!="]


@dataclass(frozen=True)
class Node:
    def __str__(self) -> str:
        from rules.language.printer import as_text  # the printer imports this module

        return as_text(self)

    @property
    def children(self) -> tuple["Node", ...]:
        members = (getattr(self, name) for name in self.__dataclass_fields__)
        flat = (item for member in members for item in (member if isinstance(member, tuple) else (member,)))
        return tuple(item for item in flat if isinstance(item, Node))

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(node.name for node in self.walk() if isinstance(node, Name)))


@dataclass(frozen=True)
class Value(Node):
    """Gives each day a value, which may be unreported."""


@dataclass(frozen=True)
class Condition(Node):
    """Holds on a day or does not. A whole rule is a condition."""

    @property
    def conditions(self) -> tuple["Condition", ...]:
        """The single comparisons that it holds, which is how a rule's length is counted."""
        return tuple(
            node
            for node in self.walk()
            if isinstance(node, Condition)
            and not any(isinstance(inner, Condition) for child in node.children for inner in child.walk())
        )

    @property
    def clauses(self) -> tuple["Condition", ...]:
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
    function: Literal["change", "mean", "min", "max"]
    of: Value
    days: int


@dataclass(frozen=True)
class DayCount(_LooksBack, Value):
    of: Condition
    days: int


@dataclass(frozen=True)
class Highest(Value):
    """The highest of the values that were reported today."""

    parts: tuple[Value, ...]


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

    of: Name
    choices: tuple[str, ...]
    negated: bool = False

    def __post_init__(self) -> None:
        if not self.choices or (self.negated and len(self.choices) > 1):
            raise Refusal("Give one value after != and at least one after in.")


@dataclass(frozen=True)
class Has(Condition):
    of: Name
    term: str

    def __post_init__(self) -> None:
        if not phrase(self.term):
            raise Refusal("Give at least one word to look for.")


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


def all_of(parts: Iterable[Condition]) -> Condition:
    parts = tuple(parts)
    return parts[0] if len(parts) == 1 else And(parts)


def any_of(parts: Iterable[Condition]) -> Condition:
    parts = tuple(parts)
    return parts[0] if len(parts) == 1 else Or(parts)


SomeNode = TypeVar("SomeNode", bound=Node)


def with_children(node: SomeNode, change: Callable[[Node], Node]) -> SomeNode:
    """A copy of the node in which each direct child went through `change`."""

    def changed(member: object) -> object:
        if isinstance(member, tuple):
            return tuple(map(changed, member))
        return change(member) if isinstance(member, Node) else member

    return replace(node, **{name: changed(getattr(node, name)) for name in node.__dataclass_fields__})
