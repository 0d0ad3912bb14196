"""When a finding is absent: where the diary shows that its condition is false, not where it merely does not say."""

from dataclasses import replace

from diaries.measures import Catalogue
from rules.language import nodes as n
from rules.language.expansion import Unmet
from rules.language.groups import for_each_member

_NEVER = n.Compare(n.Number(0), ">", n.Number(0))


def refuted(condition: n.Condition, catalogue: Catalogue) -> n.Condition:
    """Holds where reported values rule the condition out."""

    def against(part: n.Condition) -> n.Condition:
        match part:
            case n.Compare(n.DayCount(of, days), ">=" | ">" as operator, n.Number(count)):
                return n.Compare(
                    n.DayCount(against(of), days), ">" if operator == ">=" else ">=", n.Number(days - count)
                )
            case n.Compare(of, _, n.Level()) | n.OneOf(of):
                return n.And((n.Reported(of), Unmet(part)))
            case n.Compare(left, _, right):
                return n.And((n.Reported(left), n.Reported(right), Unmet(part)))
            case n.Trend(_, of, days):
                return n.And((n.Reported(n.Window("change", of, days)), Unmet(part)))
            case n.Not(of):
                return of
            case n.And(parts):
                return n.any_of(map(against, parts))
            case n.Or(parts):
                return n.all_of(map(against, parts))
            case n.AtLeast(count, parts):
                return n.AtLeast(len(parts) - count + 1, tuple(map(against, parts)))
            case n.AnyOf():
                return against(for_each_member(part, catalogue))
            case n.Score(total, cutoff):
                return n.Compare(n.with_children(total, at_most), "<", n.Number(cutoff))
            case n.Has() | n.Reported():
                return _NEVER  # a word or a value that is not there proves nothing
        raise TypeError(type(part))

    def at_most(points: n.Node) -> n.Node:
        """The points if all that is unknown counted towards the score."""
        if not isinstance(points, n.Item):
            return n.with_children(points, at_most)
        return replace(points, of=Unmet(against(points.of))) if points.points > 0 else points

    return against(condition)
