"""Whether the parts of a rule fit together, and fit the columns that they name."""

from diaries.errors import Refusal
from diaries.measures import Catalogue
from rules.language import nodes as n
from rules.language.printer import number_text

Part = n.Node | str  # a string is text in quotes

_YES_NO = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}


def checked(node: n.Node, catalogue: Catalogue | None) -> n.Node:
    """The node with its name in the catalogue's spelling."""
    if catalogue is None:
        return node
    if isinstance(node, n.Name):
        return n.Name(catalogue[node.name].name)
    if isinstance(node, n.Has) and _kind(node.of, catalogue) not in ("text", "category"):
        raise Refusal(f"{node.of} holds no words. Compare it instead, such as {node.of} > 0.")
    return node


def as_condition(part: Part) -> n.Condition:
    if isinstance(part, n.Condition):
        return part
    if isinstance(part, str):
        raise Refusal(f'Say where to look for these words, such as note has "{part}".')
    raise Refusal(f"{part} is a value, not a condition. Compare it, such as {part} > 0.")


def as_number(part: Part, catalogue: Catalogue | None) -> n.Value:
    if not isinstance(part, n.Value):
        raise Refusal(f"A number is needed here, not {'text' if isinstance(part, str) else 'a condition'}.")
    kind = _kind(part, catalogue)
    if kind == "date":
        raise Refusal(f"{part} is a date, which a rule can only test with reported({part}).")
    if kind in ("category", "text"):
        raise Refusal(f'{part} is not a number. Write {part} {"has" if kind == "text" else "="} "...".')
    return part


def compared(left: Part, operator: n.Comparison, right: Part, catalogue: Catalogue | None) -> n.Condition:
    if operator in ("=", "!="):
        if isinstance(left, str):
            left, right = right, left
        kind = _kind(left, catalogue)
        if isinstance(right, n.Number) and kind in ("category", "text"):
            right = number_text(right.value)
        if isinstance(right, str) and kind == "number":
            right = _number_in_quotes(right, left)
        if isinstance(left, n.Name) and isinstance(right, str) and kind != "date":
            return n.OneOf(left, (right,), negated=operator == "!=")
    return n.Compare(as_number(left, catalogue), operator, as_number(right, catalogue))


def among(value: Part, choices: list[Part], catalogue: Catalogue | None) -> n.Condition:
    tests = [compared(value, "=", choice, catalogue) for choice in choices]
    categories = [test.choices[0] for test in tests if isinstance(test, n.OneOf)]
    if isinstance(value, n.Name) and len(categories) == len(tests):
        return n.OneOf(value, tuple(categories))
    return n.any_of(tests)


def _kind(part: Part, catalogue: Catalogue | None) -> str | None:
    return catalogue[part.name].kind if isinstance(part, n.Name) and catalogue is not None else None


def _number_in_quotes(text: str, column: Part) -> n.Number:
    try:
        return n.Number(float(_YES_NO.get(text.lower(), text)))
    except ValueError:
        raise Refusal(f'{column} holds numbers, so it is never "{text}".') from None
