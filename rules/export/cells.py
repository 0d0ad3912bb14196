"""What a measure makes of a cell: an amount, or an answer, and whether a person should look at it.

It follows `diaries.reading.columns` and `diaries.trust`. The expressions read the columns `cell`, `answer` (its
`answer_key`) and `amount` (what `written_amount` gives).
"""

from dataclasses import dataclass

import pandas as pd

from diaries.measures import Measure, answer_key
from diaries.reading.numbers import EITHER_WAY, NO_WORDS, WIDER, YES_WORDS, words_without_amount
from diaries.readings import JUST_BEYOND, USUAL_CODES
from diaries.trust import FAR, GARBLED, slipped_below
from rules.export.dates import READABLE
from rules.export.dialects import Dialect
from rules.export.query import case, either

DECIMAL_COMMA = "^[-+<>=≤≥ ]*[0-9]*,[0-9]+ *%?$"
_AROUND_NUMBER = "^([<>]=?|[≤≥]) *| *%$"
_NUMBER = "^[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9][0-9]?)?$"
# What only `alert` may read as a number: thousands marks, a long exponent, and other forms of digits and signs.
_PERHAPS_NUMBER = (
    "^[-+<>=≤≥ ]*[0-9]+([.,' ][0-9]{3})+([.,][0-9]+)? *%?$|[eE][-+]?[0-9]{3}"
    "|[\u00b2\u00b3\u00b9\u0660-\u06f9\u2000-\u2263\uff00-\uffef]"
)
_COMBINING = "[\u0300-\u036f]"


@dataclass(frozen=True)
class Reader:
    """SQL for one measure. A cell that is a missing-value code or a spreadsheet's error never gets here."""

    value: str  # a number or a grade; 0 for any other reading, and NULL for none
    doubt: str
    beyond_sql: str = "FALSE"  # only `alert` can tell what the cell means


def written_amount(decimal: str | None, sql: Dialect) -> str:
    """The cell as a number, or NULL. A result such as <0.2 lies just past its limit."""
    bare = sql.replace("cell", _AROUND_NUMBER, "")
    thousands = sql.matches("cell", EITHER_WAY) if decimal == "." else "FALSE"
    digits = case((thousands, f"REPLACE({bare}, ',', '')"), otherwise=f"REPLACE({bare}, ',', '.')")
    number = f"CAST({digits} AS {sql.double}) + {_side(sql)} * {sql.number(JUST_BEYOND)}"
    return case(
        (sql.matches(bare, _NUMBER), number),
        (sql.among("answer", YES_WORDS), sql.number(1)),
        (sql.among("answer", NO_WORDS), sql.number(0)),
    )


def reader(measure: Measure, limits: list[float], decimal: str | None, sql: Dialect) -> Reader:
    """`limits` are the rules' thresholds that an open-ended result must settle."""
    if measure.kind == "number":
        return _of_numbers(measure, limits, decimal, sql)
    if measure.kind == "date":
        return Reader("0", "FALSE", f"NOT {sql.matches('cell', READABLE)}")
    decomposed = sql.matches("cell", _COMBINING) if sql.composed("cell") == "cell" else "FALSE"
    if measure.kind == "text":
        return Reader("0", sql.matches("cell", GARBLED), decomposed)
    if measure.levels:
        grades = ((f"answer = {sql.text(key_of(word))}", str(grade)) for grade, word in enumerate(measure.levels))
        return Reader(case(*grades), f"NOT {sql.among('answer', map(key_of, measure.levels))}", decomposed)
    unknown = f"NOT {sql.among('answer', map(key_of, measure.answers))}" if measure.answers else "FALSE"
    return Reader("0", unknown, decomposed)


def key_of(answer: str) -> str:
    """What `tables.answer_key` gives for it."""
    key = answer_key(answer)
    return key.removesuffix(".0") if key.removesuffix(".0").isdigit() else key


def from_boolean(words: list[str]) -> dict[str, str]:
    """A loader makes true and false of yes and no. These are the measure's own words for them, where it has any."""
    keys, own = list(map(key_of, words)), {}
    for loaded, spellings in (("true", YES_WORDS), ("false", NO_WORDS)):
        if loaded not in keys and (found := [key for key in keys if key in spellings]):
            own[loaded] = found[0]
    return own


def _of_numbers(measure: Measure, limits: list[float], decimal: str | None, sql: Dialect) -> Reader:
    codes = pd.Series(pd.to_numeric(list(measure.missing), errors="coerce"), dtype=float).dropna()
    is_code = either(f"amount = {sql.number(code)}" for code in codes)
    implausible = f"NOT {_between('amount', measure.plausible, sql)}" if measure.plausible else "FALSE"
    strange = implausible if measure.plausible else _far_off(measure, sql)
    words = words_without_amount(measure)
    worded = sql.among("answer", words) if words else "FALSE"
    undecided = "FALSE"
    if limits:
        side, low, high = _side(sql), sql.number(min(limits)), sql.number(max(limits))
        undecided = f"({side} < 0 AND amount > {low}) OR ({side} > 0 AND amount < {high})"
    perhaps = f"amount IS NULL AND {sql.matches('cell', _PERHAPS_NUMBER)}"
    return Reader(
        case((either([is_code, implausible, worded]), "NULL"), otherwise="amount"),
        case(("amount IS NULL", "TRUE"), (is_code, "FALSE"), otherwise=either([strange, undecided, worded])),
        either([perhaps, _unclear(measure, decimal, sql)]),
    )


def _unclear(measure: Measure, decimal: str | None, sql: Dialect) -> str:
    """1.200 is read with its point for decimals, unless something speaks against that."""
    either_way, comma = sql.matches("cell", EITHER_WAY), "cell LIKE '%,%'"
    if decimal:
        # A column of numbers shows its point for decimals, and cannot be told from text.
        return f"{either_way} AND NOT {comma}" if decimal == "," else "FALSE"
    against = [comma, "commas = 1"]
    if usual := measure.span or measure.plausible:
        like_study = (usual[0] - abs(usual[0]) * (1 - 1 / WIDER), usual[1] + abs(usual[1]) * (WIDER - 1))
        against.append(f"{_between('amount * 1000', like_study, sql)} AND NOT {_between('amount', like_study, sql)}")
    return f"{either_way} AND {either(against)}"


def _far_off(measure: Measure, sql: Dialect) -> str:
    if not measure.span:
        return "FALSE"
    size = max(*map(abs, measure.span), 1)
    codes = [sql.number(code) for code in USUAL_CODES if 2 * size < abs(code) <= FAR * size]
    return either(
        [
            f"ABS(amount) > {sql.number(FAR * size)}",
            f"amount < {sql.number(floor)}" if (floor := slipped_below(measure)) else "FALSE",
            "amount < 0" if measure.span[0] >= 0 else "FALSE",
            f"amount IN ({', '.join(codes)})" if codes else "FALSE",
            "amount NOT IN (0, 1)" if measure.yes_no and measure.role != "drug" else "FALSE",
        ]
    )


def _side(sql: Dialect) -> str:
    return case((sql.matches("cell", "^[>≥]"), "1"), (sql.matches("cell", "^[<≤]"), "-1"), otherwise="0")


def _between(value: str, ends: tuple[float, float], sql: Dialect) -> str:
    return f"({value} BETWEEN {sql.number(ends[0])} AND {sql.number(ends[1])})"
