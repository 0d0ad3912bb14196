"""Words that have an order. A rule counts them in grades: a word's place in its scale, from 0."""

from diaries.errors import Refusal, did_you_mean
from diaries.measures import Catalogue, Measure
from rules.language import nodes as n
lazy from rules.language.parser import parse_value  # the parser's checks import this module


def formula_of(measure: Measure) -> n.Value:
    """What a group or a formula stands for."""
    return parse_value(measure.formula)


def scale_of(value: n.Node, catalogue: Catalogue) -> Measure | None:
    """The measure whose levels name this value's grades. A difference or a sum of grades has none."""
    match value:
        case n.Name(name) if name in catalogue:
            measure = catalogue[name]
            if measure.formula:
                return scale_of(formula_of(measure), catalogue)
            return measure if measure.levels else None
        case n.Window("mean" | "min" | "max" | "latest" | "previous", of) | n.Within(of):
            return scale_of(of, catalogue)
        case n.Highest(parts):
            first, *others = (scale_of(part, catalogue) for part in parts)
            return first if first and all(other and other.levels == first.levels for other in others) else None
    return None


def grade_of(word: str, scale: Measure) -> int:
    grade = scale.grade(word)
    if grade is None:
        near = did_you_mean(word, scale.levels)
        raise Refusal(f'{scale.name} is never "{word}".{near} Its levels are: {", ".join(scale.levels)}.')
    return grade


def source_of(value: n.Node) -> n.Node:
    """What `latest` and `previous` carry forward, which may be an answer or a text as well as a number."""
    carried = isinstance(value, n.Window) and value.function in ("latest", "previous")
    return source_of(value.children[0]) if carried else value
