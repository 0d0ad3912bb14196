import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries import Refusal
from diaries.measures import Catalogue, Measure
from rules import Matcher, in_words, parse
from rules.language import editing
from rules.language.parser import RuleError
from tests.rules import strategies
from tests.tables import days_of

_ = None
DAYS = days_of(
    patient=["a", "a", "a", "a", "a", "b"],
    day=[1, 2, 3, 5, 9, 10],
    x=[80, 70, _, 50, 60, 10],
    y=[_, 40, 0, 45, _, 37.3],
    note=["Pain.", "painkiller", "Short  of BREATH", "short. Of breath", "can\u2019t stop", _],
)
CLINICAL = Catalogue(
    [
        Measure.named("wellbeing", "number"),
        Measure.named("symptom_nausea", "number", bands=(("mild", 1), ("moderate", 40), ("severe", 70))),
        Measure.named("drug_endoxan", "number"),
        Measure.named("note", "text"),
        Measure.named("sex", "category"),
    ]
)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("x < 70", "...###"),
        ("X <= 70", ".#.###"),
        ("y != 40", "..##.#"),
        ("y = 0", "..#..."),
        ("not (y >= 40)", "#.#.##"),
        ("x > 75 or y > 42 and x > 55", "#....."),
        ("(x > 75 or y > 42) and x > 45", "#..#.."),
        ("reported(y)", ".###.#"),
        ('note has "pain"', "#....."),
        ('note has "short of breath"', "..#..."),
        ('note has "can\'t stop"', "....#."),
        ('note in ("PAINKILLER", "other")', ".#...."),
        ('note != "painkiller"', "#.###."),
        ("change(x, 3) = -20", "...#.."),
        ("reported(change(x, 3))", ".#.#.."),
        ("mean(x, 3) = 75", ".##..."),
        ("min(x, 4) = 50", "...#.."),
        ("max(x, 5) = 80", "####.."),
        ("days(y >= 40, 4) >= 2", "...#.."),
        ("at_least(2, x < 75, y >= 40, reported(note))", ".#.##."),
        ("falling(x, 3)", ".#.#.."),
        ("rising(x, 4)", "....#."),
        ("days_since_entry >= 2", "...##."),
        ("x - y * 2 = -10", ".#...."),
        ("reported(x / y)", ".#.#.#"),
        ("y - 37 >= 0.3", ".#.#.#"),
        ("highest(x, y) < 40", "..#..#"),
        ("within(x, 50, 70) > 0", ".#.##."),
    ],
)
def test_where_a_rule_fires(rule, expected):
    fired = Matcher(DAYS).fires(parse(rule, DAYS.catalogue))
    assert "".join(".#"[int(day)] for day in fired) == expected


@settings(max_examples=200)
@given(strategies.rules)
def test_printing_and_parsing_round_trip(rule):
    assert parse(str(rule), strategies.CATALOGUE) == rule
    assert in_words(rule, strategies.CATALOGUE).endswith(".")


PIECES = [
    *"()`\"',-*/=<\0é\n",
    "wellbeing",
    "note",
    " has ",
    " and ",
    "not ",
    " in ",
    "days(",
    "mean(",
    "at_least(",
    "3",
    "1e999",
    ">=",
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES)).map("".join) | st.text())
def test_any_text_gives_a_rule_or_a_refusal(text):
    with contextlib.suppress(Refusal):
        rule = parse(text, CLINICAL)
        assert parse(str(rule), CLINICAL) == rule


@pytest.mark.parametrize(
    ("text", "problem", "position"),
    [
        ("wellbeing < 5 and nausia > 0", "Did you mean symptom_nausea?", 18),
        ("(wellbeing < 5", "closing bracket", 14),
        ("wellbeing < 38,5", "decimals with a point", 14),
        ('note has "pain', "never closed", 9),
        ("wellbeing", "not a condition", 0),
        ("sex > 1", "not a number", 0),
        ("faling(wellbeing, 3)", "Did you mean falling?", 0),
        ("mean(wellbeing, 400) > 1", "from 1 to 365", 0),
    ],
)
def test_a_mistake_is_pointed_at(text, problem, position):
    with pytest.raises(RuleError) as raised:
        parse(text, CLINICAL)
    assert problem in raised.value.problem
    assert raised.value.position == position


@pytest.mark.parametrize(
    ("text", "limit"),
    [("not " * 100 + "x > 1", "40 levels"), ("x > 1 or " * 2000 + "x > 1", "10,000")],
    ids=["deep", "long"],
)
def test_a_rule_past_a_limit_is_refused(text, limit):
    with pytest.raises(Refusal, match=limit):
        parse(text)


def test_trends_of_trends_cannot_blow_up():
    text = "x"
    for _level in range(12):
        text = f"days(falling({text}, 2), 2)"
    with pytest.raises(Refusal, match="too large"):
        Matcher(DAYS).fires(parse(f"{text} > 0"))


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (
            "falling(wellbeing, 3) and symptom_nausea > 0",
            "Wellbeing has been falling over the last 3 days and nausea is present.",
        ),
        ("symptom_nausea >= 40", "Nausea is moderate or severe (40 or more)."),
        ("days(reported(drug_endoxan), 7) >= 1", "Endoxan is reported on any of the last 7 days."),
        ("change(wellbeing, 3) <= -15", "Wellbeing has fallen by at least 15 over the last 3 days."),
    ],
)
def test_plain_english(rule, words):
    assert in_words(parse(rule), CLINICAL) == words


def test_a_rule_counts_its_single_comparisons():
    assert len(parse("days(x > 1, 3) >= 2 and (y > 1 or not reported(y))").conditions) == 3


def test_small_changes_keep_the_rest_of_a_rule():
    rule = parse("a > 1 and at_least(2, b > 1, c > 1, d > 1)")
    assert str(editing.without(rule, (1, 0))) == "a > 1 and c > 1 and d > 1"
    assert str(editing.with_threshold(rule, (1, 2), 5)) == "a > 1 and at_least(2, b > 1, c > 1, d > 5)"
    assert str(editing.with_alternative(rule, (0,), parse("e > 1"))).startswith("(a > 1 or e > 1) and")
