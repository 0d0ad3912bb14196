"""A rule in plain words, for clinicians."""

import re
from contextlib import suppress

from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
from rules.language.day_words import ago, last, new_signs, whole_range
from rules.language.excuses import Excused, with_exceptions
from rules.language.groups import ROLES, Members, members
from rules.language.printer import counted, number_text
from rules.language.scales import scale_of

_AMOUNTS = {"<": "below {}", "<=": "{} or less", ">": "above {}", ">=": "{} or more", "=": "{}", "!=": "other than {}"}
_COUNTS = {"<": "fewer than", "<=": "at most", ">": "more than", ">=": "at least", "=": "exactly"}
_GRADED = {"<": "milder than {}", "<=": "{} or milder", ">": "worse than {}", ">=": "{} or worse"}
_WINDOWS = {"mean": "average", "min": "lowest", "max": "highest"}
_OPERATORS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}
# Answers that say how often or how much, and so cannot follow "is" as "severe" can.
_ADVERB = re.compile(r"\b(\w+ly|never|seldom|sometimes|often|always|somewhat|much|bit|little|lot|at all)$")
_STATES = ("marked yes", "marked no", "present", "taken", "reported", "answered")
_PLURAL = {"it is ": "are ", "it has ": "have "}


def in_words(rule: n.Condition, catalogue: Catalogue) -> str:
    """The rule as one sentence."""
    return re.sub(r"[^(]", lambda first: first[0].upper(), phrase_of(rule, catalogue), count=1) + "."


def phrase_of(node: n.Node, catalogue: Catalogue) -> str:
    """Any part of a rule, to be set inside a sentence."""
    return _Wording(catalogue).of(node)


class _Wording:
    def __init__(self, catalogue: Catalogue, group: tuple[Measure, ...] = ()) -> None:
        self._catalogue = catalogue
        self._group = group  # what `each` stands for

    def of(self, node: n.Node) -> str:
        return self._condition(node) if isinstance(node, n.Condition) else self._value(node)

    def _condition(self, node: n.Condition) -> str:
        match node:
            case n.Compare(left, operator, n.Number(limit)):
                return self._threshold(left, operator, limit)
            case n.Compare(left, operator, n.Level(word)):
                return self._graded(left, operator, word)
            case n.Compare(left, operator, right):
                return f"{self.of(left)} is {_AMOUNTS[operator].format(self.of(right))}"
            case n.OneOf(column, choices, negated):
                return f"{self.of(column)} is {'other than ' if negated else ''}{_listed(choices, 'or')}"
            case n.Has(column):
                return f"{self._definite(column)} mentions {_terms(node.terms)}{_exceptions(node)}"
            case n.Not(n.Has(column) as test):
                return f"{self._definite(column)} does not mention {_terms(test.terms)}"
            case n.Reported(of):
                return f"{self.of(of)} is {self._given(of)}"
            case n.Not(n.Reported(of)):
                return f"{self.of(of)} is not {self._given(of)}"
            case n.Trend(direction, of, days):
                graded = "getting worse" if direction == "rising" else "getting better"
                return f"{self.of(of)} has been {graded if self._in_grades(of) else direction} over {last(days)}"
            case n.Not(of):
                return f"the diary does not show that {self._grouped(of)}"
            case n.And() if (excused := with_exceptions(node)) is not node:
                return self.of(excused)
            case n.And(parts):
                return _listed(self._clauses(parts), "and")
            case n.Or(parts):
                words = list(map(self._grouped, parts))
                has_an_or = any(each.endswith((" or worse", " or milder")) for each in words)
                return "either " + (", or " if has_an_or else " or ").join(words)
            case n.AtLeast(count, parts):
                return f"at least {count} of these hold: {'; '.join(map(self._grouped, parts))}"
            case n.AnyOf():
                return self._any_of(node)
            case n.Score(total, cutoff, milder):
                lower = f" (from {milder.cutoff}: {milder.action.replace('-', ' ')})" if milder else ""
                return f"the points add up to {cutoff} or more{lower}: {self._items(total)}"
        raise TypeError(type(node))

    def _given(self, value: n.Value) -> str:
        """That a cough "is reported" would be read as a yes."""
        measure = self._column(value.name) if isinstance(value, n.Name) else None
        return "answered" if measure and measure.yes_no and measure.role != "drug" else "reported"

    def _clauses(self, parts: tuple[n.Condition, ...]) -> list[str]:
        said = {part: self._grouped(part) for part in parts}
        for sign, (count, words) in new_signs(parts).items():
            said[sign] += f" {words}"
            del said[count]
        return list(said.values())

    def _any_of(self, node: n.AnyOf) -> str:
        found = Members(node.group, {}, ())
        with suppress(Refusal):  # a rule that has lost its group must still be readable
            found = members(node, self._catalogue)
        role = ROLES.get(found.group.lower()) if found.group not in self._catalogue else None
        if node.count > 1:
            who = f"at least {node.count} {f'{role}s' if role else f'of the {self._column(found.group).words} group'}"
        else:
            who = f"any {role}" if role else f"any of the {self._column(found.group).words} group"
        if found.left_out:
            who += f" (except {_listed([measure.words for measure in found.left_out], 'and')})"
        inside = _Wording(self._catalogue, tuple(self._catalogue[name] for name in found.conditions))
        parts = node.of.parts if isinstance(node.of, n.Or) else (node.of,)
        said = list(map(inside._grouped, parts)) if len(parts) > 1 else [inside.of(node.of)]
        words = ", or ".join(said)
        if node.count == 1 and words.startswith("it "):
            return who + words.removeprefix("it")
        if not isinstance(node.of, n.And) and all(each.startswith(tuple(_PLURAL)) for each in said):
            return f"{who} {', or '.join(re.sub('^it (is|has) ', lambda it: _PLURAL[it[0]], each) for each in said)}"
        return f"for {'each of ' if node.count > 1 else ''}{who}, {words}"

    def _items(self, total: n.Total) -> str:
        return "; ".join(map(self.of, total.parts))

    def _graded(self, value: n.Value, operator: n.Comparison, word: str) -> str:
        if operator == ">=" and any(
            scale and scale.grade(word) == len(scale.levels) - 1 for scale in self._scales(value)
        ):
            operator = "="  # nothing is worse
        plain = word.lower() if word == word.capitalize() else word  # "Severe", but not "WHO 3"
        if _ADVERB.search(word.lower()):
            return f"{self.of(value)} is rated {(_AMOUNTS | _GRADED)[operator].format(f'“{plain}”')}"
        return f"{self.of(value)} is {(_AMOUNTS | _GRADED)[operator].format(plain)}"

    def _difference(self, of: n.Value, operator: n.Comparison, limit: float) -> tuple[str, str] | None:
        """The size and the direction of a difference that must be reached, such as "at least 2 grades", "worse"."""
        rises = operator in (">", ">=") and limit > 0
        if not rises and not (operator in ("<", "<=") and limit < 0):
            return None
        count, size = _COUNTS[operator if rises else n.MIRRORED[operator]], abs(limit)
        if self._in_grades(of):
            return f"{count} {counted(size, 'grade')}", "worse" if rises else "better"
        return f"{count} {self._measured(of, size)}", "higher" if rises else "lower"

    def _threshold(self, value: n.Value, operator: n.Comparison, limit: float) -> str:
        amount = number_text(limit)
        match value:
            case n.DayCount(of, 1) if whole_range(operator, limit, 1) == (1, 1):
                return f"{self._grouped(of)} today"
            case n.DayCount(of, 1) if whole_range(operator, limit, 1) == (0, 0):
                return f"{self.of(n.Not(of))} today"
            case n.DayCount(of, days) if operator in _COUNTS and days > 1:
                plainly = {(0, 0): "none", (1, days): "any", (days, days): "each"}
                often = plainly.get(whole_range(operator, limit, days), f"{_COUNTS[operator]} {amount}")
                return f"{self._grouped(of)} on {often} of the last {days} days"
            case n.DaysSinceEntry() if operator in _COUNTS:
                return f"the previous entry was {_COUNTS[operator]} {counted(limit, 'day')} ago"
            case n.DaysSince(of, days) if operator in _COUNTS:
                fewest, most = whole_range(operator, limit, days)
                if fewest <= most:
                    return self._last_time(of, ago(fewest, most))
            case n.Window("change", of, days) if difference := self._difference(of, operator, limit):
                moved = {"higher": "risen", "lower": "fallen", "worse": "worsened", "better": "improved"}[difference[1]]
                return f"{self.of(of)} has {moved} by {difference[0]} over {last(days)}"
            case n.Arithmetic(of, "-", n.Window("previous", earlier, days)) if of == earlier:
                if difference := self._difference(of, operator, limit):
                    return f"{self.of(of)} is {' '.join(difference)} than last time (within {counted(days, 'day')})"
            case n.Name(name) if not self._in_grades(value):
                if words := self._clinically(self._column(name), operator, limit):
                    return words
        if self._in_grades(value):
            scales = {scale.levels for scale in self._scales(value) if scale}
            if len(scales) == 1 and limit in range(len(levels := scales.pop())):
                return self._graded(value, operator, levels[int(limit)])
            return self._graded(value, operator, f"grade {amount}")
        return f"{self.of(value)} is {_AMOUNTS[operator].format(self._measured(value, limit))}"

    def _last_time(self, sign: n.Condition, when: str) -> str:
        subject, words = sign.children[0], self._grouped(sign)
        if not isinstance(subject, n.Name | n.Each) or not words.startswith(start := f"{self.of(subject)} is "):
            return f"the latest day on which {words} was {when}"
        if (state := words.removeprefix(start)) in _STATES:
            return f"{self.of(subject)} was last {state} {when}"
        return f"{self.of(subject)} was {state}, most recently {when}"

    def _clinically(self, column: Measure, operator: n.Comparison, limit: float) -> str:
        if column.yes_no and (operator, limit) in ((">", 0), (">=", 1), ("=", 1)):
            return f"{column.words} is {'taken' if column.role == 'drug' else 'marked yes'}"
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
            case n.Level(word):
                return word
            case n.Each():
                return "it"
            case n.DaysSinceEntry():
                return "the number of days since the previous entry"
            case n.CalendarYear():
                return "the year"
            case n.Arithmetic(left, operator, right):
                return f"{self._grouped(left)} {_OPERATORS[operator]} {self._grouped(right)}"
            case n.Window("change", of, days):
                return f"the change in {self._grouped(of)} over {last(days)}"
            case n.Window("latest", of, days):
                return f"{self._windowed('latest', of)} in {last(days)}"
            case n.Window("previous", of, days):
                return f"{self._windowed('previous', of)} (within {counted(days, 'day')})"
            case n.Window(function, of, days):
                return f"{self._windowed(_WINDOWS[function], of)} over {last(days)}"
            case n.DayCount(of, days):
                return f"the number of days in {last(days)} on which {self._grouped(of)}"
            case n.DaysSince(of, days):
                return f"the number of days (up to {days}) since the latest one on which {self._grouped(of)}"
            case n.Item(points, of):
                return f"{counted(abs(points), 'point')}{' off' if points < 0 else ''} if {self._grouped(of)}"
            case n.Highest(parts) if all(isinstance(part, n.Item) and part.points > 0 for part in parts):
                top, *lower = sorted(n.Total(parts).items, key=lambda band: -band.points)
                return ", otherwise ".join(
                    [self.of(top), *(f"{band.points} if {self._grouped(band.of)}" for band in lower)]
                )
            case n.Total():
                return f"the score ({self._items(node)})"
            case n.Highest(parts):
                return f"the highest of {_listed([self._grouped(part) for part in parts], 'and')}"
            case n.Within(of, low, high):
                return f"{self._grouped(of)} (if from {number_text(low)} to {number_text(high)})"
        raise TypeError(type(node))

    def _grouped(self, node: n.Node) -> str:
        compound = isinstance(node, n.And | n.Or | n.AtLeast | n.Score | n.Arithmetic)
        words = self.of(node)
        if isinstance(node, n.And):
            compound = len(node.parts) - len(new_signs(node.parts)) > 1
        if isinstance(node, n.AnyOf):
            compound = isinstance(node.of, n.And | n.Or) or (node.count > 1 and words.startswith("for "))
        return f"({words})" if compound else words

    def _windowed(self, which: str, value: n.Value) -> str:
        return f"its {which} value" if isinstance(value, n.Each) else f"the {which} {self._grouped(value)}"

    def _definite(self, text: n.Value) -> str:
        return f"the {self.of(text)}" if isinstance(text, n.Name) else self.of(text)

    def _scales(self, value: n.Value) -> list[Measure | None]:
        """The value's scale of words; inside a group, one for each member."""
        values = [n.replaced(value, n.Each(), n.Name(member.name)) for member in self._group] or [value]
        return [scale_of(each, self._catalogue) for each in values]

    def _in_grades(self, value: n.Value) -> bool:
        return all(self._scales(value))

    def _measured(self, value: n.Value, amount: float) -> str:
        measure = value.of if isinstance(value, n.Window) else value
        unit = self._column(measure.name).unit if isinstance(measure, n.Name) else ""
        times = "\u00d7 " if unit[:1].isdigit() else ""  # as in 10^9/L
        gap = "" if unit.startswith(("%", "/")) else " "
        return f"{number_text(amount)}{gap}{times}{unit}".strip()

    def _column(self, name: str) -> Measure:
        # A rule that has lost its column must still be readable.
        return self._catalogue[name] if name in self._catalogue else Measure.named(name, "number")


def _terms(terms: tuple[str, ...]) -> str:
    return _listed([f"“{term.replace('*', '…')}”" for term in terms], "or")


def _exceptions(test: n.Has) -> str:
    if not isinstance(test, Excused):
        return ""
    places = {"in": test.phrases, "in a sentence with": test.sentences_with}
    return f" (other than {', or '.join(f'{place} {_terms(terms)}' for place, terms in places.items() if terms)})"


def _listed(items: list[str] | tuple[str, ...], conjunction: str) -> str:
    *most, final = items
    return f"{', '.join(most)} {conjunction} {final}" if most else final
