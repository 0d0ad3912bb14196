"""The values on which rules fired, in the short form that an alert carries: `spo2 = 82; pain = Severe`.

Of a day's readings, it shows the one that met the test. Of a group or a score, it shows the members or items that
held. A note is never quoted: only the words that were looked for.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask, Numbers
from diaries.readings import shown
from rules.language import nodes as n
from rules.language.excuses import with_exceptions
from rules.language.groups import members
from rules.language.matcher import Matcher
from rules.language.printer import counted
from rules.language.scales import scale_of, source_of


class Reasons:
    """Gathers them for some rows of the days. Masks here have one place for each of those rows."""

    def __init__(self, matcher: Matcher, rows: Integers) -> None:
        self._matcher, self._rows, self._catalogue = matcher, rows, matcher.days.catalogue
        self._said: dict[int, dict[str, None]] = defaultdict(dict)  # by place, in order and without repeats
        self._met: dict[n.Value, Mask] = {}

    def add(self, rule: n.Condition, here: Mask) -> None:
        self._met, rule = {}, _as_wanted(rule, True)
        for node in rule.walk():
            if isinstance(node, n.Compare | n.OneOf) and n.Each() not in node.walk():
                value = node.left if isinstance(node, n.Compare) else node.of
                self._met[value] = self._met.get(value, False) | self._holds(node)
        self._condition(rule, here)

    def texts(self) -> list[str]:
        return ["; ".join(self._said[place]) for place in range(len(self._rows))]

    def _condition(self, node: n.Condition, here: Mask) -> None:
        match node:
            case n.And() | n.Or() | n.AtLeast() | n.Not():
                for part in node.children:
                    assert isinstance(part, n.Condition)
                    self._condition(part, here)
            case n.AnyOf():
                for condition in members(node, self._catalogue).conditions.values():
                    self._condition(condition, here & self._holds(condition))
            case n.Score(total):
                self._score(total, here)
            case n.Compare(left, operator, right):
                # A test that failed shows its value too, unless another test has shown the reading that mattered.
                here = here & (self._holds(node) | ~self._met.get(left, np.zeros(len(here), bool)))
                if operator == "=" and isinstance(right, n.Number):
                    equal = np.where(self._holds(node), right.value, self._matcher.compared(left, "=")[self._rows])
                    self._number(left, equal, here)
                else:
                    self._compared(left, operator, here)
                self._compared(right, n.MIRRORED[operator], here)
            case n.Trend(direction, of, days):
                operator = "<" if direction == "falling" else ">"
                self._plain(of, here)
                self._compared(n.Window("change", of, days), operator, here)
            case n.OneOf(n.Name(name) as of) if self._catalogue[name].kind == "category":
                held = self._holds(node)
                self._say(self._matcher.answers(node)[self._rows], here & held, lambda word: f"{of} = {word}")
                self._plain(of, here & ~held & ~self._met.get(of, held))
            case n.Has():
                for test in (replace(node, term=term, others=()) for term in node.terms):
                    self._state(str(test), here & self._holds(test))
            case n.OneOf():
                self._state(str(node), here & self._holds(node))
            case n.Reported(of):
                self._plain(of, here)
            case _:
                raise TypeError(type(node))

    def _score(self, total: n.Total, here: Mask) -> None:
        """Items that held on the same values are named once, with all their points, so that the points add up."""
        earned: dict[int, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for part in total.parts:
            points, told = self._matcher.values(part)[self._rows], ~here
            for item in n.Total((part,)).items:
                counts = self._holds(item.of) & (points == item.points) & ~told
                for place, said in self._values_of(item.of, counts):
                    earned[place][said] += item.points
                told |= counts
        totals = self._matcher.values(total)[self._rows]
        for place in np.flatnonzero(here).tolist():
            items = [
                f"{'; '.join(said)} ({counted(points, 'point')}{' together' if len(said) > 1 else ''})"
                for said, points in earned[place].items()
            ]
            self._said[place]["; ".join([f"score = {totals[place]:g}", *items])] = None

    def _values_of(self, condition: n.Condition, here: Mask) -> list[tuple[int, tuple[str, ...]]]:
        """For each of these places. A condition that held on no value stands for itself."""
        if not here.any():
            return []
        own = Reasons(self._matcher, self._rows)
        own.add(condition, here)
        return [(place, tuple(own._said[place]) or (str(condition),)) for place in np.flatnonzero(here).tolist()]

    def _compared(self, value: n.Value, operator: n.Comparison, here: Mask) -> None:
        if isinstance(value, n.Total):
            self._score(value, here)
        elif not isinstance(value, n.Number | n.Level):
            self._number(value, self._matcher.compared(value, operator)[self._rows], here)
        if isinstance(value, n.Arithmetic) and value.operator == "-" and scale_of(value.left, self._catalogue):
            self._plain(value.left, here)
            self._plain(value.right, here)

    def _plain(self, value: n.Value, here: Mask) -> None:
        source = source_of(value)
        measure = self._catalogue[source.name] if isinstance(source, n.Name) else None
        if measure is None or measure.ordered:
            worse = self._matcher.values(value)
            numbers = self._matcher.compared(value, ">") if isinstance(worse, pd.Categorical) else worse
            self._number(value, numbers[self._rows], here)
        elif measure.kind == "category" and source == value:
            self._say(self._matcher.values(value)[self._rows], here, lambda word: f"{value} = {word}", value)
        else:
            self._state(f"{value} reported", here & self._holds(n.Reported(value)))

    def _number(self, value: n.Value, numbers: Numbers, here: Mask) -> None:
        scale = scale_of(value, self._catalogue)
        in_grades = scale or _is_difference_of_grades(value, self._matcher)

        def text(number: float) -> str:
            if scale and number % 1 == 0:
                return f"{value} = {scale.levels[int(number)]}"
            return f"{value} = {counted(round(number, 2), 'grade') if in_grades else shown(number)}"

        self._say(numbers, here, text, value)

    def _say(self, values: Any, here: Mask, text: Callable[[Any], str], unreported: n.Value | None = None) -> None:
        places = np.flatnonzero(here)
        codes, distinct = pd.factorize(values[places])
        texts = [*map(text, distinct), f"{unreported} not reported"]
        for place, code in zip(places.tolist(), codes.tolist(), strict=True):
            self._said[place][texts[code]] = None

    def _state(self, text: str, here: Mask) -> None:
        for place in np.flatnonzero(here).tolist():
            self._said[place][text] = None

    def _holds(self, condition: n.Condition) -> Mask:
        return self._matcher.holds(condition)[self._rows]


def _as_wanted[SomeNode: n.Node](node: SomeNode, wanted: bool) -> SomeNode | n.Condition:
    """With each test under a `not` turned round, so that the reading which fails it is the one shown."""
    match node:
        case n.Not(of):
            return _as_wanted(of, not wanted)
        case n.And() if (excused := with_exceptions(node)) is not node:
            return _as_wanted(excused, wanted)
        case n.And() | n.Or() | n.AtLeast():
            return n.with_children(node, lambda part: _as_wanted(part, wanted))
        case n.Compare(left, operator, right) if not wanted:
            return n.Compare(left, n.OPPOSITE[operator], right)
        case n.OneOf(n.Name() as of, choices, negated) if not wanted:
            return n.OneOf(of, choices, not negated)
    return node


def _is_difference_of_grades(value: n.Value, matcher: Matcher) -> bool:
    match value:
        case n.Window("change", of) | n.Arithmetic(of, "-"):
            return scale_of(of, matcher.days.catalogue) is not None
    return False
