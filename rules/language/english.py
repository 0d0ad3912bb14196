"""A rule in plain words, for clinicians."""

from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
from rules.language.printer import number_text

_AMOUNTS = {"<": "below {}", "<=": "{} or less", ">": "above {}", ">=": "{} or more", "=": "{}", "!=": "other than {}"}
_COUNTS = {"<": "fewer than", "<=": "at most", ">": "more than", ">=": "at least", "=": "exactly"}
_MIRRORED: dict[str, n.Comparison] = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_WINDOWS = {"mean": "average", "min": "lowest", "max": "highest"}
_OPERATORS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}


def in_words(rule: n.Condition, catalogue: Catalogue) -> str:
    """The rule as one sentence."""
    words = phrase_of(rule, catalogue)
    return f"{words[0].upper()}{words[1:]}."


def phrase_of(node: n.Node, catalogue: Catalogue) -> str:
    """Any part of a rule, to be set inside a sentence."""
    return _Wording(catalogue).of(node)


class _Wording:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue

    def of(self, node: n.Node) -> str:
        return self._condition(node) if isinstance(node, n.Condition) else self._value(node)

    def _condition(self, node: n.Condition) -> str:
        match node:
            case n.Compare(left, operator, n.Number(limit)):
                return self._threshold(left, operator, limit)
            case n.Compare(left, operator, right):
                return f"{self.of(left)} is {_AMOUNTS[operator].format(self.of(right))}"
            case n.OneOf(column, choices, negated):
                return f"{self.of(column)} is {'other than ' if negated else ''}{_listed(choices, 'or')}"
            case n.Has(column, term):
                return f"the {self.of(column)} mentions “{term}”"
            case n.Not(n.Has(column, term)):
                return f"the {self.of(column)} does not mention “{term}”"
            case n.Reported(of):
                return f"{self.of(of)} is reported"
            case n.Not(n.Reported(of)):
                return f"{self.of(of)} is not reported"
            case n.Trend(direction, of, days):
                return f"{self.of(of)} has been {direction} over {_last(days)}"
            case n.Not(of):
                return f"the diary does not show that {self._grouped(of)}"
            case n.And(parts):
                return _listed([self._grouped(part) for part in parts], "and")
            case n.Or(parts):
                return "either " + " or ".join(map(self._grouped, parts))
            case n.AtLeast(count, parts):
                return f"at least {count} of these hold: {'; '.join(map(self._grouped, parts))}"
        raise TypeError(type(node))

    def _threshold(self, value: n.Value, operator: n.Comparison, limit: float) -> str:
        amount = number_text(limit)
        match value:
            case n.DayCount(of, days) if operator in _COUNTS:
                when = f"on {_COUNTS[operator]} {amount} of the last {days} days"
                if operator == ">=" and limit in (1, days):
                    when = f"on {'any' if limit == 1 else 'each'} of the last {days} days"
                return f"{self._grouped(of)} {when if days > 1 or limit != 1 or operator != '>=' else 'today'}"
            case n.DaysSinceEntry() if operator in _COUNTS:
                return f"the previous entry was {_COUNTS[operator]} {amount} days ago"
            case n.Window("change", of, days) if operator in ("<", "<=") and limit < 0:
                size = f"{_COUNTS[_MIRRORED[operator]]} {self._measured(of, -limit)}"
                return f"{self.of(of)} has fallen by {size} over {_last(days)}"
            case n.Window("change", of, days) if operator in (">", ">=") and limit > 0:
                size = f"{_COUNTS[operator]} {self._measured(of, limit)}"
                return f"{self.of(of)} has risen by {size} over {_last(days)}"
            case n.Name(name):
                if words := self._clinically(self._column(name), operator, limit):
                    return words
        return f"{self.of(value)} is {_AMOUNTS[operator].format(self._measured(value, limit))}"

    def _clinically(self, column: Measure, operator: n.Comparison, limit: float) -> str:
        if column.yes_no and (operator, limit) in ((">", 0), (">=", 1), ("=", 1)):
            return f"{column.words} is marked yes"
        if column.yes_no and (operator, limit) in (("<", 1), ("<=", 0), ("=", 0)):
            return f"{column.words} is marked no"
        if (operator, limit) == (">", 0) and column.role in ("symptom", "drug"):
            return f"{column.words} is {'present' if column.role == 'symptom' else 'taken'}"
        edges = [lowest for _, lowest in column.bands]
        if limit not in edges or operator not in (">=", "<"):
            return ""
        edge = edges.index(limit)
        bands = [name for name, _ in (column.bands[edge:] if operator == ">=" else column.bands[:edge])]
        amount = _AMOUNTS[operator].format(self._measured(n.Name(column.name), limit))
        return f"{column.words} is {_listed(bands, 'or')} ({amount})" if bands else ""

    def _value(self, node: n.Node) -> str:
        match node:
            case n.Name(name):
                return self._column(name).words
            case n.Number(value):
                return number_text(value)
            case n.DaysSinceEntry():
                return "the number of days since the previous entry"
            case n.CalendarYear():
                return "the year"
            case n.Arithmetic(left, operator, right):
                return f"{self._grouped(left)} {_OPERATORS[operator]} {self._grouped(right)}"
            case n.Window("change", of, days):
                return f"the change in {self._grouped(of)} over {_last(days)}"
            case n.Window(function, of, days):
                return f"the {_WINDOWS[function]} {self._grouped(of)} over {_last(days)}"
            case n.DayCount(of, days):
                return f"the number of days in {_last(days)} on which {self._grouped(of)}"
            case n.Highest(parts):
                return f"the highest of {_listed([self._grouped(part) for part in parts], 'and')}"
            case n.Within(of, low, high):
                return f"{self._grouped(of)} (if from {number_text(low)} to {number_text(high)})"
        raise TypeError(type(node))

    def _grouped(self, node: n.Node) -> str:
        compound = isinstance(node, n.And | n.Or | n.AtLeast | n.Arithmetic)
        return f"({self.of(node)})" if compound else self.of(node)

    def _measured(self, value: n.Value, amount: float) -> str:
        measure = value.of if isinstance(value, n.Window) else value
        unit = self._column(measure.name).unit if isinstance(measure, n.Name) else ""
        return f"{number_text(amount)} {unit}".strip()

    def _column(self, name: str) -> Measure:
        # A rule that has lost its column must still be readable.
        return self._catalogue[name] if name in self._catalogue else Measure.named(name, "number")


def _last(days: int) -> str:
    return "the last day" if days == 1 else f"the last {days} days"


def _listed(items: list[str] | tuple[str, ...], conjunction: str) -> str:
    *most, last = items
    return f"{', '.join(most)} {conjunction} {last}" if most else last
