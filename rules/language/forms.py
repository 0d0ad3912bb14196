"""The conditions that can be put together from pickers, with no rule syntax: a test of a measure, and when it held."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from diaries.measures import Measure
from rules.language import nodes as n


@dataclass(frozen=True)
class Blanks:
    amount: float = 0
    by: float = 1  # the size of a change
    level: str = ""
    days: int = 3
    times: int = 2
    since: int = 1
    words: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Form:
    kinds: tuple[str, ...]  # as `kind_of` names them
    blanks: tuple[str, ...]
    make: Callable[[n.Value, Blanks], n.Condition]


Test = Callable[[n.Value], n.Condition]


@dataclass(frozen=True)
class When:
    """Moves a test of today's value into the past."""

    blanks: tuple[str, ...]
    make: Callable[[Test, n.Value, Blanks], n.Condition]


def _at_least(value: n.Value, amount: float) -> n.Condition:
    return n.Compare(value, ">=", n.Number(amount))


def _at_most(value: n.Value, amount: float) -> n.Condition:
    return n.Compare(value, "<=", n.Number(amount))


def _below(value: n.Value, amount: float) -> n.Condition:
    return n.Compare(value, "<", n.Number(amount))


def _since_last(value: n.Value, days: int) -> n.Value:
    return n.Arithmetic(value, "-", n.Window("previous", value, days))


def mentions(text: n.Value, terms: tuple[str, ...]) -> n.Condition:
    first, *others = terms or ("",)
    return n.Has(text, first, tuple(others))


_NUMBER, _GRADES = ("number",), ("grades",)
_ORDERED, _WORDS = (*_NUMBER, *_GRADES), ("category", *_GRADES)
_ANY = (*_ORDERED, "category", "text", "date")
_CHANGE = ("by", "days")

FORMS = {
    "is present": Form(_NUMBER, (), lambda x, b: n.Compare(x, ">", n.Number(0))),
    "is at least": Form(_NUMBER, ("amount",), lambda x, b: _at_least(x, b.amount)),
    "is below": Form(_NUMBER, ("amount",), lambda x, b: _below(x, b.amount)),
    "is this or worse": Form(_GRADES, ("level",), lambda x, b: n.Compare(x, ">=", n.Level(b.level))),
    "is this or milder": Form(_GRADES, ("level",), lambda x, b: n.Compare(x, "<=", n.Level(b.level))),
    "is worse than last time": Form(_GRADES, _CHANGE, lambda x, b: _at_least(_since_last(x, b.days), b.by)),
    "is higher than last time": Form(_NUMBER, _CHANGE, lambda x, b: _at_least(_since_last(x, b.days), b.by)),
    "is lower than last time": Form(_NUMBER, _CHANGE, lambda x, b: _at_most(_since_last(x, b.days), -b.by)),
    "is falling": Form(_ORDERED, ("days",), lambda x, b: n.Trend("falling", x, b.days)),
    "is rising": Form(_ORDERED, ("days",), lambda x, b: n.Trend("rising", x, b.days)),
    "has fallen by at least": Form(_ORDERED, _CHANGE, lambda x, b: _at_most(n.Window("change", x, b.days), -b.by)),
    "has risen by at least": Form(_ORDERED, _CHANGE, lambda x, b: _at_least(n.Window("change", x, b.days), b.by)),
    "averages at least": Form(
        _NUMBER, ("amount", "days"), lambda x, b: _at_least(n.Window("mean", x, b.days), b.amount)
    ),
    "averages below": Form(_NUMBER, ("amount", "days"), lambda x, b: _below(n.Window("mean", x, b.days), b.amount)),
    "is one of": Form(_WORDS, ("choices",), lambda x, b: n.OneOf(x, b.choices)),
    "is none of": Form(_WORDS, ("choices",), lambda x, b: n.Not(n.OneOf(x, b.choices))),
    "mentions": Form(("text", "category"), ("words",), lambda x, b: mentions(x, b.words)),
    "does not mention": Form(("text",), ("words",), lambda x, b: n.Not(mentions(x, b.words))),
    "is reported": Form(_ANY, (), lambda x, b: n.Reported(x)),
    "is not reported": Form(_ANY, (), lambda x, b: n.Not(n.Reported(x))),
}
TODAY, LATEST = "today", "when last reported"
WHENS = {
    TODAY: When((), lambda test, x, b: test(x)),
    LATEST: When(("days",), lambda test, x, b: test(n.Window("latest", x, b.days))),
    "the time before today": When(("days",), lambda test, x, b: test(n.Window("previous", x, b.days))),
    "at some time lately": When(("days",), lambda test, x, b: _at_most(n.DaysSince(test(x), b.days), b.days)),
    "last some days ago": When(("since", "days"), lambda test, x, b: _at_least(n.DaysSince(test(x), b.days), b.since)),
    "on several days": When(("times", "days"), lambda test, x, b: _at_least(n.DayCount(test(x), b.days), b.times)),
}


def kind_of(measure: Measure) -> str:
    return "grades" if measure.levels else measure.kind


def forms_for(columns: list[Measure], dated: bool) -> list[str]:
    """Those that fit every one of the columns. The first is the one to start with, and looks to the worse side."""
    signs = all(column.role in ("symptom", "drug") or column.yes_no for column in columns)
    fitting = [
        name
        for name, form in FORMS.items()
        if all(kind_of(column) in form.kinds for column in columns)
        and (dated or "days" not in form.blanks)
        and (signs or name != "is present")
    ]
    if "is below" in fitting and all(column.worse == "lower" for column in columns):
        return list(dict.fromkeys(["is below", *fitting]))
    return fitting


def whens_for(form: str, columns: list[Measure], dated: bool) -> list[str]:
    """The likeliest first: a laboratory's value is seldom from today."""
    moves = dated and "days" not in FORMS[form].blanks
    if not moves or any(column.source == "patients" or column.kind == "date" for column in columns):
        return [TODAY]
    seldom = all(column.source == "events" and column.role != "drug" for column in columns)
    return list(dict.fromkeys([LATEST if seldom else TODAY, *WHENS]))


def made(form: str, when: str, of: n.Value, blanks: Blanks) -> n.Condition:
    return WHENS[when].make(lambda value: FORMS[form].make(value, blanks), of, blanks)


def typical(members: list[Measure]) -> Measure:
    """A member of a group that has its commonest scale."""
    scales = Counter((member.kind, member.levels, member.yes_no) for member in members)
    return max(members, key=lambda member: scales[member.kind, member.levels, member.yes_no])
