"""Where moderate and severe begin on a symptom's own scale, be it 0 to 4, 0 to 10, 0 to 100, or words."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from diaries.days import Mask, Numbers
from diaries.measures import Measure, answer_key
from diaries.memo import kept_with_first
from rules.language import nodes as n
from rules.language.matcher import Matcher

# As shares of a scale, where neither a band nor an answer has the name: from 4 and 7 of 10, or 2 and 3 of 4.
_BEGINS = {"moderate": 0.4, "severe": 0.7}
_USUAL_TOPS = (3, 4, 5, 10, 100)
_ENOUGH_READINGS = 20  # to show how far a scale goes


@dataclass(frozen=True)
class Scale:
    """Words count by their grades."""

    measure: Measure
    low: float
    high: float

    @classmethod
    def of(cls, measure: Measure, matcher: Matcher) -> Self:
        if measure.levels or measure.yes_no:
            return cls(measure, 0, len(measure.levels) - 1 if measure.levels else 1)
        # Up to 100 is what a symptom is allowed by default, whatever its scale.
        if measure.plausible and measure.plausible[1] != _USUAL_TOPS[-1]:
            return cls(measure, *measure.plausible)
        return cls(measure, 0, _top(matcher, measure))

    @property
    def falls(self) -> bool:
        """Whether lower is worse."""
        return self.measure.worse == "lower" and not self.measure.levels

    def begins(self, degree: str) -> float:
        """The mildest value that is `moderate`, or `severe`."""
        if (grade := self.measure.grade(degree)) is not None:
            return grade
        bands = {answer_key(name): lowest for name, lowest in self.measure.bands}
        if degree in bands and not self.falls:
            return bands[degree]
        steps = math.ceil(round(_BEGINS[degree] * (self.high - self.low), 6))
        return self.high - steps if self.falls else self.low + steps

    def reached(self, degree: str, values: Numbers) -> Mask:
        return values <= self.begins(degree) if self.falls else values >= self.begins(degree)

    def condition(self, degree: str) -> n.Condition:
        """This degree or worse."""
        name, begins = n.Name(self.measure.name), self.begins(degree)
        if self.measure.levels:
            return n.Compare(name, ">=", n.Level(self.measure.levels[int(begins)]))
        return n.Compare(name, "<=" if self.falls else ">=", n.Number(begins))


@kept_with_first
def _top(matcher: Matcher, measure: Measure) -> float:
    """Of the usual scales, the shortest that holds all of its values."""
    seen = graded(measure, matcher)
    if np.count_nonzero(seen > 0) < _ENOUGH_READINGS:
        # A rare symptom has not shown its scale, so it gets that of the others.
        others = [m for m in symptoms(matcher) if m.kind == "number" and m.role == measure.role]
        seen = np.concatenate([seen, *(graded(other, matcher) for other in others)])
    highest = np.nanmax(seen, initial=0)
    return next((top for top in _USUAL_TOPS if top >= highest), float(highest))


def graded(measure: Measure, matcher: Matcher) -> Numbers:
    """Each day's number, or the grade of its worst word."""
    return matcher.days.highest(measure.name) if measure.levels else matcher.values(n.Name(measure.name))


def symptoms(matcher: Matcher) -> list[Measure]:
    """Those that patients grade themselves: no groups, and no formulas."""
    return [m for m in matcher.days.catalogue if m.role == "symptom" and m.ordered and not m.formula]


def any_severe_symptom(matcher: Matcher) -> n.Condition | None:
    """The rule that a clinic would use without us. None where no measure is a symptom."""
    severe = [Scale.of(measure, matcher).condition("severe") for measure in symptoms(matcher)]
    return n.any_of(severe) if severe else None
