"""Whether the parts of a rule fit together, and fit the columns that they name."""

import math
from dataclasses import replace

from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure, answer_key
from rules.language import nodes as n
from rules.language.printer import number_text
from rules.language.scales import grade_of, scale_of, source_of

Part = n.Node | str  # a string is text in quotes

_YES_NO = {"yes": 1.0, "true": 1.0, "checked": 1.0, "no": 0.0, "false": 0.0, "unchecked": 0.0}


def checked(node: n.Node, catalogue: Catalogue | None) -> n.Node:
    """The node with its name in the catalogue's spelling."""
    if isinstance(node, n.Name) and catalogue is not None:
        if node.name not in catalogue and answer_key(node.name) in _words_of_scales(catalogue):
            raise Refusal(f'There is no column {node.name}. An answer goes in quotes: "{node.name}".')
        return n.Name(catalogue[node.name].name)
    if isinstance(node, n.Has) and _kind(node.of, catalogue) in ("number", "date"):
        raise Refusal(f"{node.of} holds no words. Compare it instead, such as {node.of} > 0.")
    if not isinstance(node, n.Total | n.Highest) and any(isinstance(child, n.Item) for child in node.children):
        raise Refusal("Points belong in a score, such as score(2: temperature >= 38, 1: pulse > 90) >= 2.")
    return node


def _words_of_scales(catalogue: Catalogue) -> set[str]:
    return {answer_key(word) for measure in catalogue for word in (*measure.levels, *dict(measure.bands))}


def as_condition(part: Part) -> n.Condition:
    if isinstance(part, n.Condition):
        return part
    if isinstance(part, str):
        raise Refusal(f'Say where to look for these words, such as note has "{part}".')
    if isinstance(part, n.Total):
        raise Refusal("Say from which total the score alerts, such as score(...) >= 3.")
    raise Refusal(f"{part} is a value, not a condition. Compare it, such as {part} > 0.")


def as_number(part: Part, catalogue: Catalogue | None) -> n.Value:
    """Words that have an order count as their grades."""
    if not isinstance(part, n.Value):
        raise Refusal(f"A number is needed here, not {'text' if isinstance(part, str) else 'a condition'}.")
    kind = _kind(part, catalogue)
    if kind == "date":
        raise Refusal(f"{part} is a date, which a rule can only test with reported({part}).")
    if kind == "text":
        raise Refusal(f'{part} is not a number. Write {part} has "...".')
    if kind == "category" and not _scale(part, catalogue):
        raise Refusal(f'{part} is not a number. Write {part} = "...", or put its answers in order with levels.')
    return part


def compared(left: Part, operator: n.Comparison, right: Part, catalogue: Catalogue | None) -> n.Condition:
    if isinstance(left, str) or (isinstance(left, n.Number) and isinstance(right, n.Total)):
        left, operator, right = right, n.MIRRORED[operator], left
    if isinstance(left, n.Total) and isinstance(right, n.Number) and operator in (">", ">="):
        return n.Score(left, math.ceil(right.value) if operator == ">=" else math.floor(right.value) + 1)
    if isinstance(right, n.Number) and _is_answer(number_text(right.value), left, operator, catalogue):
        right = number_text(right.value)
    if isinstance(left, n.Value) and isinstance(right, str):
        return _compared_with_word(left, operator, right, catalogue)
    return n.Compare(as_number(left, catalogue), operator, as_number(right, catalogue))


def among(value: Part, choices: list[Part], catalogue: Catalogue | None) -> n.Condition:
    tests = [compared(value, "=", choice, catalogue) for choice in choices]
    categories = [test.choices[0] for test in tests if isinstance(test, n.OneOf)]
    if isinstance(value, n.Value) and len(categories) == len(tests):
        return n.OneOf(value, tuple(categories))
    return n.any_of(tests)


def with_milder(part: Part, milder: n.Milder) -> n.Score:
    if not isinstance(part, n.Score):
        raise Refusal('Only a score has a milder action, as in score(...) >= 5 ("call" from 3).')
    return replace(part, milder=milder)


def _is_answer(digits: str, left: Part, operator: n.Comparison, catalogue: Catalogue | None) -> bool:
    """Whether a bare number means the answer that is written so, and not an amount or a grade."""
    if scale := _scale(left, catalogue):
        return scale.grade(digits) is not None
    return operator in ("=", "!=") and _kind(left, catalogue) in ("category", "text")


def _compared_with_word(left: n.Value, operator: n.Comparison, word: str, catalogue: Catalogue | None) -> n.Condition:
    scale, kind = _scale(left, catalogue), _kind(left, catalogue)
    if kind == "number" and not scale:
        return _compared_with_amount(left, operator, word, catalogue)
    if operator in ("=", "!=") and kind != "date":
        return n.OneOf(left, (word,), negated=operator == "!=")
    level = n.Level(scale.levels[grade_of(word, scale)] if scale else word)
    return n.Compare(as_number(left, catalogue), operator, level)


def _compared_with_amount(left: n.Value, operator: n.Comparison, word: str, catalogue: Catalogue | None) -> n.Compare:
    """The word is a number in quotes, a yes or a no, or the name of one of the measure's bands."""
    measure = _measure(left.of if isinstance(left, n.Window) and left.function != "change" else left, catalogue)
    bands = measure.bands if measure else ()
    for place, (band, lowest) in enumerate(bands):
        if answer_key(band) == answer_key(word):
            if operator in (">=", "<"):
                return n.Compare(left, operator, n.Number(lowest))
            if operator in (">", "<=") and place + 1 < len(bands):
                return n.Compare(left, ">=" if operator == ">" else "<", n.Number(bands[place + 1][1]))
            raise Refusal(f'{band} is a band of numbers. Write {left} >= "{band}" or {left} < "{band}".')
    try:
        return n.Compare(left, operator, n.Number(float(_YES_NO.get(word.lower(), word))))
    except ValueError:
        raise Refusal(f'{left} holds numbers, so it is never "{word}".') from None


def _measure(part: Part, catalogue: Catalogue | None) -> Measure | None:
    return catalogue[part.name] if isinstance(part, n.Name) and catalogue is not None else None


def _scale(part: Part, catalogue: Catalogue | None) -> Measure | None:
    return scale_of(part, catalogue) if isinstance(part, n.Value) and catalogue is not None else None


def _kind(part: Part, catalogue: Catalogue | None) -> str | None:
    """None where it cannot be known yet: without a catalogue, and for a group's members."""
    if not isinstance(part, n.Value):
        return None
    if measure := _measure(source_of(part), catalogue):
        return measure.kind
    return None if catalogue is None or n.Each() in part.walk() else "number"
