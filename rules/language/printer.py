"""A rule's canonical text, which parses back to the same tree."""

import re
from dataclasses import replace

from diaries.words import starred
from rules.language import nodes as n

_RESERVED = {"and", "or", "not", "in", "has", "each", "days_since_entry", "calendar_year"}
_ARITHMETIC = {"+": 4, "-": 4, "*": 5, "/": 5}
_COMPARISON, _TIGHTEST = 3, 6


def number_text(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")


def counted(amount: float, thing: str) -> str:
    return f"{number_text(amount)} {thing}{'' if abs(amount) == 1 else 's'}"


def as_text(node: n.Node) -> str:
    match node:
        case n.Name(name):
            return _name(name)
        case n.Level(word):
            return _quoted(word)
        case n.Each():
            return "each"
        case n.Number(value):
            return number_text(value)
        case n.DaysSinceEntry():
            return "days_since_entry"
        case n.CalendarYear():
            return "calendar_year"
        case n.Arithmetic(left, operator, right):
            binding = _ARITHMETIC[operator]
            return f"{_operand(left, binding)} {operator} {_operand(right, binding + 1)}"
        case n.Window(function, of, days):
            return _call(function, of, days)
        case n.Trend(direction, of, days):
            return _call(direction, of, days)
        case n.DayCount(of, days):
            return _call("days", of, days)
        case n.DaysSince(of, days):
            return _call("days_since", of, days)
        case n.Item(points, of):
            return f"{points}: {of}"
        case n.Total(parts):
            return _call("score", *parts)
        case n.Score(total, cutoff, milder):
            lower = f" ({_quoted(milder.action)} from {milder.cutoff})" if milder else ""
            return f"{total} >= {cutoff}{lower}"
        case n.AnyOf(group, of, 1):
            return _call("any", _name(group), of)
        case n.AnyOf(group, of, count):
            return _call("any", count, _name(group), of)
        case n.Highest(parts):
            return _call("highest", *parts)
        case n.Within(of, low, high):
            return _call("within", of, number_text(low), number_text(high))
        case n.Compare(left, comparison, right):
            return f"{left} {comparison} {right}"
        case n.OneOf(of, (choice,), negated):
            return f"{of} {'!=' if negated else '='} {_quoted(choice)}"
        case n.OneOf(of, choices, True):  # only a rule that is spelt out has this
            return f"{of} other than ({', '.join(map(_quoted, choices))})"
        case n.OneOf(of, choices):
            return f"{of} in ({', '.join(map(_quoted, choices))})"
        case n.Has(of, term, ()):
            return f"{of} has {_quoted(term)}"
        case n.Has(of):
            return f"{of} has ({', '.join(map(_quoted, node.terms))})"
        case n.Reported(of):
            return _call("reported", of)
        case n.Not(of):
            return f"not {_operand(of, _TIGHTEST)}"
        case n.And(parts):
            return " and ".join(_operand(part, 2) for part in parts)
        case n.Or(parts):
            return " or ".join(_operand(part, 2) for part in parts)
        case n.AtLeast(count, parts):
            return _call("at_least", count, *parts)
    raise TypeError(type(node))


def identity(rule: n.Condition) -> str:
    """Equal for rules that differ only in the order of their parts or in letter case."""

    def ordered(node: n.Node) -> n.Node:
        node = n.with_children(node, ordered)
        if isinstance(node, n.And | n.Or | n.AtLeast | n.Total | n.Highest):
            places = iter(sorted(node.children, key=lambda part: str(part).lower()))
            return n.with_children(node, lambda _: next(places))
        if isinstance(node, n.Compare) and isinstance(node.left, n.Number) and not isinstance(node.right, n.Level):
            return n.Compare(node.right, n.MIRRORED[node.operator], node.left)
        if isinstance(node, n.OneOf):
            return replace(node, choices=tuple(sorted(choice.lower() for choice in node.choices)))
        if isinstance(node, n.Has):
            first, *others = sorted(set(map(starred, node.terms)))
            return n.Has(node.of, first, tuple(others))
        return node

    return str(ordered(rule)).lower()


def _binding(node: n.Node) -> int:
    match node:
        case n.And() | n.Or():
            return 1
        case n.Not():
            return 2
        case n.Compare() | n.OneOf() | n.Has() | n.Score():
            return _COMPARISON
        case n.Arithmetic(operator=operator):
            return _ARITHMETIC[operator]
    return _TIGHTEST


def _operand(node: n.Node, binding: int) -> str:
    return f"({node})" if _binding(node) < binding else str(node)


def _call(function: str, *arguments: object) -> str:
    return f"{function}({', '.join(map(str, arguments))})"


def _name(name: str) -> str:
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.casefold() not in _RESERVED
    return name if plain else _quoted(name, "`")


def _quoted(text: str, mark: str = '"') -> str:
    return mark + text.replace(mark, mark * 2) + mark
