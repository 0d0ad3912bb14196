"""What a condition says once its numbers are blurred, so that near copies can be recognised."""

from diaries.words import phrase
from rules.language import nodes as n


def shape(rule: n.Condition) -> frozenset[str]:
    """Equal for rules that differ only in thresholds, points or numbers of days."""
    if isinstance(rule, n.Score):
        return frozenset(f"points for {family_key(item.of)}" for item in rule.total.items)
    return frozenset(map(family_key, rule.parts if isinstance(rule, n.AtLeast) else rule.clauses))


def family_key(condition: n.Condition) -> str:
    """Equal for conditions that differ only in thresholds or numbers of days."""
    return _blurred(condition).lower()


def _blurred(node: n.Node) -> str:
    inner = list(map(_blurred, node.children))
    match node:
        case n.Name(name):
            return name
        case n.Number() | n.Level():
            return "#"
        case n.Compare(_, operator, _):
            return f"{inner[0]} {operator[0]} {inner[1]}"
        case n.Reported():
            return f"{inner[0]} > #"
        case n.Has():
            return f"{inner[0]} has {phrase(node.term)}"
        case n.OneOf(_, choices, negated):
            return f"{inner[0]} {'not in' if negated else 'in'} {sorted(choices)}"
        case n.Arithmetic(_, operator, _):
            return f"({inner[0]} {operator} {inner[1]})"
        case n.Window(name) | n.Trend(name) | n.AnyOf(name):
            return f"{name}({inner[0]})"
        case n.Within() | n.Item():
            return inner[0]
        case n.DayCount() | n.DaysSince() | n.DaysSinceEntry() | n.CalendarYear() | n.Each() | n.Highest():
            return f"{type(node).__name__}({', '.join(sorted(inner))})"
        case n.And() | n.Or() | n.AtLeast() | n.Not() | n.Score() | n.Total():
            return f"{type(node).__name__}({', '.join(sorted(inner))})"
    raise TypeError(type(node))
