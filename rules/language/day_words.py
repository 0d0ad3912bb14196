"""Counts of days, as people say them."""

import math

from rules.language import nodes as n
from rules.language.printer import counted


def last(days: int) -> str:
    return "the last day" if days == 1 else f"the last {days} days"


def ago(fewest: int, most: int) -> str:
    if fewest == most:
        return {0: "today", 1: "yesterday"}.get(most, f"{most} days ago")
    return f"{fewest} to {most} days ago" if fewest else f"at most {counted(most, 'day')} ago"


def whole_range(operator: n.Comparison, limit: float, most: int) -> tuple[int, int]:
    """The lowest and the highest count from 0 to `most` that meet the comparison. For "!=", all of them."""
    lowest = {">": math.floor(limit) + 1, ">=": math.ceil(limit), "=": math.ceil(limit)}
    highest = {"<": math.ceil(limit) - 1, "<=": math.floor(limit), "=": math.floor(limit)}
    return max(0, lowest.get(operator, 0)), min(most, highest.get(operator, most))


def new_signs(parts: tuple[n.Condition, ...]) -> dict[n.Condition, tuple[n.Condition, str]]:
    """A sign of today and a low count of its days say together that it is new.

    For each such sign among the parts: that count, and the words that stand for it after the sign's own.
    """
    found: dict[n.Condition, tuple[n.Condition, str]] = {}
    for part in parts:
        match part:
            case n.Compare(n.DayCount(sign, days), "<" | "<=" as operator, n.Number(limit)) if sign in parts:
                earlier = whole_range(operator, limit, days)[1] - 1
                if 0 <= earlier < days - 1 and isinstance(sign.children[0], n.Name):
                    often = f"at most {earlier}" if earlier else "none"
                    before = f"on {often} of the {days - 1} days before" if days > 2 else "not the day before"
                    found[sign] = part, f"today but {before}"
    return found
