"""Rule text becomes a tree, or a message that points at the mistake."""

from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, cast

from lark import Lark, Token, Tree, UnexpectedInput

from diaries.errors import Refusal, did_you_mean
from diaries.measures import Catalogue
from rules.language import nodes as n
from rules.language.checking import among, as_condition, as_number, checked, compared, with_milder
from rules.language.groups import members

LONGEST_RULE = 10_000
DEEPEST_NESTING = 40

_SPELLINGS = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
_CONSTANTS = {"days_since_entry": n.DaysSinceEntry(), "calendar_year": n.CalendarYear()}
_EXAMPLES = {
    **{name: f"{name}(wellbeing, 3)" for name in ("change", "mean", "min", "max", "falling", "rising")},
    "latest": "latest(neutrophils, 7)",
    "previous": "previous(wellbeing, 14)",
    "days_since": "days_since(reported(drug_endoxan), 21)",
    "any": "any(symptoms, each >= 70)",
    "score": "score(2: temperature >= 38, 1: pulse > 90, 1: wellbeing < 50) >= 3",
    "days": "days(symptom_fever >= 40, 3)",
    "reported": "reported(drug_endoxan)",
    "at_least": "at_least(2, wellbeing < 50, symptom_fever >= 40, symptom_pain >= 40)",
    "highest": "highest(symptom_nausea, symptom_vomiting)",
    "within": "within(temperature, 34, 43)",
}


class RuleError(Refusal):
    """A mistake at a place in a rule's text."""

    def __init__(self, problem: str, text: str, position: int) -> None:
        start = max(0, position - 60)
        excerpt = "".join(c if c.isprintable() else " " for c in text[start : position + 40])
        super().__init__(f"{problem}\n  {excerpt}\n  {' ' * (position - start)}^")
        self.problem, self.position = problem, position


def parse(text: str, catalogue: Catalogue | None = None) -> n.Condition:
    """With a catalogue, names and types are checked, and names get the catalogue's spelling."""
    return _Builder(text, catalogue).build(_syntax(text), 0, as_condition)


def parse_value(text: str, catalogue: Catalogue | None = None) -> n.Value:
    """A formula: an expression that gives a number."""
    return _Builder(text, catalogue).build(_syntax(text), 0, lambda part: as_number(part, catalogue))


@cache
def _grammar() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", lexer="basic", propagate_positions=True)


@lru_cache(maxsize=4096)
def _syntax(text: str) -> Tree[Token]:
    if len(text) > LONGEST_RULE:
        raise Refusal(f"A rule may be {LONGEST_RULE:,} characters long at most.")
    if not text.strip():
        raise Refusal("The rule is empty. Write a condition, such as wellbeing < 50.")
    if any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text):
        raise Refusal("The rule holds a character that is not text.")
    try:
        return _grammar().parse(text)
    except UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            unclosed = text.count("(") > text.count(")")
            problem = "A closing bracket is missing." if unclosed else "The rule ends too early."
            raise RuleError(problem, text, len(text.rstrip())) from None
        position = error.pos_in_stream or 0
        raise RuleError(_surprise(str(token or text[position])), text, position) from None


def _surprise(found: str) -> str:
    if found in ('"', "'", "`", "“", "„"):
        return "This quotation mark is never closed."
    hint = {
        ",": "Write decimals with a point (38.5), and join conditions with and or or.",
        "&": "Write and.",
        "|": "Write or.",
        "!": "Write not, or != to compare.",
        ")": "Something is missing before it, or it closes no bracket.",
    }.get(found, "Compare one thing at a time, join conditions with and or or, and backquote `odd names`.")
    return f"{found[:40]!r} was not expected here. {hint}"


class _Builder:
    def __init__(self, text: str, catalogue: Catalogue | None) -> None:
        self._text, self._catalogue = text, catalogue
        self._open_groups = 0  # outside any(), each is a column's name like any other

    def build(self, tree: Tree[Token], depth: int, finish: Any = None) -> Any:
        """A node, or a plain string for quoted text."""
        try:
            if depth > DEEPEST_NESTING:
                raise Refusal(f"A rule may be nested {DEEPEST_NESTING} levels deep at most.")
            if tree.data == "call" and str(tree.children[0]).lower() == "any":
                built: n.Node | str = self._any_of(cast(list[Tree[Token]], tree.children[1:]), depth)
            else:
                each = as_condition if tree.data in ("either", "both", "negated") else None
                parts = [self.build(c, depth + 1, each) if isinstance(c, Tree) else str(c) for c in tree.children]
                built = self._node(tree.data, parts)
            if isinstance(built, n.Node):
                built = checked(built, self._catalogue)
            return finish(built) if finish else built
        except RuleError:
            raise
        except Refusal as refusal:
            raise RuleError(str(refusal), self._text, tree.meta.start_pos) from None

    def _any_of(self, arguments: list[Tree[Token]], depth: int) -> n.AnyOf:
        # A group's name need not be a column's, so it is read without the catalogue.
        match [_Builder(self._text, None).build(tree, depth + 1) for tree in arguments[:-1]]:
            case [n.Name(group)]:
                count = 1
            case [n.Number(number), n.Name(group)]:
                count = _whole(number)
            case _:
                raise Refusal(f"Write any like this: {_EXAMPLES['any']}.")
        self._open_groups += 1
        node = n.AnyOf(group, self.build(arguments[-1], depth + 1, as_condition), count)
        self._open_groups -= 1
        return node if self._catalogue is None else replace(node, group=members(node, self._catalogue).group)

    def _node(self, form: str, parts: list[Any]) -> n.Node | str:
        match form, parts:
            case "number", [digits]:
                return n.Number(float(digits))
            case "string", [quoted]:
                return _unquoted(quoted)
            case "backquoted", [quoted]:
                return n.Name(_unquoted(quoted))
            case "word", [word] if self._open_groups and word.lower() == "each":
                return n.Each()
            case "word", [word]:
                return _CONSTANTS.get(word.lower()) or n.Name(word)
            case "minus", [_, n.Number(value)]:
                return n.Number(-value)
            case "minus", [_, value]:
                return n.Arithmetic(n.Number(0), "-", self._number(value))
            case "arithmetic", [left, operator, right]:
                return n.Arithmetic(self._number(left), operator, self._number(right))
            case "compare", [left, operator, right]:
                comparison = cast(n.Comparison, _SPELLINGS.get(operator, operator))
                return compared(left, comparison, right, self._catalogue)
            case "milder", [left, operator, right, action, word, n.Number(cutoff)] if word.lower() == "from":
                score = self._node("compare", [left, operator, right])
                return with_milder(score, n.Milder(_unquoted(action), _whole(cutoff)))
            case "milder", _:
                raise Refusal('Write a milder action like this: score(...) >= 5 ("call" from 3).')
            case "item", [n.Number(points), condition]:
                return n.Item(_whole(points), as_condition(condition))
            case "item", _:
                raise Refusal("A whole number of points stands before the colon, such as 2: temperature >= 38.")
            case "among", [value, *choices]:
                return among(value, choices, self._catalogue)
            case "has", [n.Value() as column, term, *others] if all(isinstance(text, str) for text in parts[1:]):
                return n.Has(column, term, tuple(others))
            case "has", _:
                raise Refusal('has needs a column and words in quotes, such as note has "short of breath".')
            case "negated", [condition]:
                return n.Not(condition)
            case "both", _:
                return n.And(tuple(parts))
            case "either", _:
                return n.Or(tuple(parts))
        return self._call(parts[0].lower(), parts[1:])

    def _call(self, function: Any, arguments: list[Any]) -> n.Node:
        match function, arguments:
            case (("change" | "mean" | "min" | "max"), [value, n.Number(days)]):
                return n.Window(function, self._number(value), _whole(days))
            case (("latest" | "previous"), [n.Value() as value, n.Number(days)]):
                return n.Window(function, value, _whole(days))
            case (("falling" | "rising"), [value, n.Number(days)]):
                return n.Trend(function, self._number(value), _whole(days))
            case "days", [condition, n.Number(days)]:
                return n.DayCount(as_condition(condition), _whole(days))
            case "days_since", [condition, n.Number(days)]:
                return n.DaysSince(as_condition(condition), _whole(days))
            case "score", _:
                return n.Total(tuple(arguments))
            case "reported", [n.Value() as value]:
                return n.Reported(value)
            case "at_least", [n.Number(count), *conditions] if conditions:
                return n.AtLeast(_whole(count), tuple(map(as_condition, conditions)))
            case "highest", _:
                return n.Highest(tuple(map(self._number, arguments)))
            case "within", [value, n.Number(low), n.Number(high)]:
                return n.Within(self._number(value), low, high)
        if function in _EXAMPLES:
            raise Refusal(f"Write {function} like this: {_EXAMPLES[function]}.")
        raise Refusal(f"There is no function {function}.{did_you_mean(function, _EXAMPLES)}")

    def _number(self, part: n.Node | str) -> n.Value:
        return as_number(part, self._catalogue)


def _unquoted(quoted: str) -> str:
    return quoted[1:-1].replace(quoted[0] * 2, quoted[0])


def _whole(number: float) -> int:
    if number != int(number):
        raise Refusal("Days, counts and points are whole numbers.")
    return int(number)
