"""The conditions that can be put together from pickers, with no rule syntax."""

from collections.abc import Callable
from dataclasses import dataclass

from diaries.measures import Measure
from rules.language import nodes as n


@dataclass(frozen=True)
class Blanks:
    amount: float = 0
    days: int = 3
    times: int = 2
    words: str = ""
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Form:
    kinds: tuple[str, ...]
    blanks: tuple[str, ...]
    make: Callable[[n.Name, Blanks], n.Condition]


def _at_least(value: n.Value, amount: float) -> n.Condition:
    return n.Compare(value, ">=", n.Number(amount))


def _below(value: n.Value, amount: float) -> n.Condition:
    return n.Compare(value, "<", n.Number(amount))


_NUMBER, _ANY = ("number",), ("number", "category", "text", "date")

FORMS = {
    "is present": Form(_NUMBER, (), lambda x, b: n.Compare(x, ">", n.Number(0))),
    "is at least": Form(_NUMBER, ("amount",), lambda x, b: _at_least(x, b.amount)),
    "is below": Form(_NUMBER, ("amount",), lambda x, b: _below(x, b.amount)),
    "is falling": Form(_NUMBER, ("days",), lambda x, b: n.Trend("falling", x, b.days)),
    "is rising": Form(_NUMBER, ("days",), lambda x, b: n.Trend("rising", x, b.days)),
    "has fallen by at least": Form(
        _NUMBER,
        ("amount", "days"),
        lambda x, b: n.Compare(n.Window("change", x, b.days), "<=", n.Number(-abs(b.amount))),
    ),
    "has risen by at least": Form(
        _NUMBER, ("amount", "days"), lambda x, b: _at_least(n.Window("change", x, b.days), abs(b.amount))
    ),
    "on several days, is at least": Form(
        _NUMBER,
        ("amount", "times", "days"),
        lambda x, b: _at_least(n.DayCount(_at_least(x, b.amount), b.days), b.times),
    ),
    "averages at least": Form(
        _NUMBER, ("amount", "days"), lambda x, b: _at_least(n.Window("mean", x, b.days), b.amount)
    ),
    "averages below": Form(_NUMBER, ("amount", "days"), lambda x, b: _below(n.Window("mean", x, b.days), b.amount)),
    "is one of": Form(("category",), ("choices",), lambda x, b: n.OneOf(x, b.choices)),
    "is none of": Form(("category",), ("choices",), lambda x, b: n.Not(n.OneOf(x, b.choices))),
    "mentions": Form(("text", "category"), ("words",), lambda x, b: n.Has(x, b.words)),
    "does not mention": Form(("text",), ("words",), lambda x, b: n.Not(n.Has(x, b.words))),
    "is reported": Form(_ANY, (), lambda x, b: n.Reported(x)),
    "was reported lately": Form(_ANY, ("days",), lambda x, b: _at_least(n.DayCount(n.Reported(x), b.days), 1)),
    "is not reported": Form(_ANY, (), lambda x, b: n.Not(n.Reported(x))),
}


def forms_for(columns: list[Measure], dated: bool) -> list[str]:
    """Those that fit every one of the columns."""
    signs = all(column.role in ("symptom", "drug") or column.yes_no for column in columns)
    return [
        name
        for name, form in FORMS.items()
        if all(column.kind in form.kinds for column in columns)
        and (dated or "days" not in form.blanks)
        and (signs or name != "is present")
    ]
