"""Several readings a day, words in order, side tables and stays, groups and scores."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries import Refusal
from rules import Matcher, in_words, parse
from rules.language import nodes as n
from rules.language.editing import as_score
from rules.language.expansion import Unmet, expanded, look_back, measures_read
from rules.language.printer import as_text, identity
from tests.rules import strategies
from tests.rules.readings import GRADES, readings_of

_ = None
OFTEN = ("Never", "Rarely", "Occasionally", "Frequently", "Almost constantly")
DAYS = readings_of(
    [1, 2, 3, 4, 8, 9],
    {
        "spo2": {"worse": "lower"},
        "temp": {"plausible": (30, 45), "unit": "°C"},
        "symptom_pain": {"levels": GRADES},
        "symptom_itch": {"levels": GRADES},
        "symptom_diarrhoea": {"levels": OFTEN},
        "symptom_fever": {"bands": (("mild", 1), ("severe", 70))},
        "anc": {"source": "events"},
        "crp": {"source": "events"},
        "skin": {"formula": "highest(symptom_pain, symptom_itch)"},
        "fahrenheit": {"formula": "temp * 1.8 + 32", "plausible": (96, 103)},
    },
    side_only=[3, 4],
    in_hospital=[9],
    spo2=[(97, 90), (96, 82, 88), _, _, 95, 70],
    temp=[(36, 38), (37, 999), _, _, (35, 39, 41), 37],
    symptom_pain=["None", ("Mild", "Severe"), _, _, "very severe", "Severe"],
    symptom_itch=["Mild", "None", _, _, "Moderate", _],
    symptom_diarrhoea=["Frequently", "Never", _, _, "Occasionally", _],
    symptom_fever=[0, 0, _, _, 80, _],
    anc=[_, _, 0.4, _, _, _],
    crp=[_, _, _, 100, _, _],
    regimen=["A", _, _, _, ("B", "C"), _],
    note=["Withdrawl!", "withdraw", _, _, "Kopfschmerzen, no drawl", _],
)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("spo2 < 90", ".#...."),
        ("spo2 > 95 and spo2 < 85", ".#...."),
        ("spo2 = 88", ".#...."),
        ("spo2 = 89", "......"),
        ("spo2 != 97", "##..#."),
        ("not (spo2 >= 90)", ".#...."),
        ("not (spo2 < 90)", "#...#."),
        ("not (90 <= spo2 or temp > 40)", ".#...."),
        ('not (symptom_pain in ("None", "Mild"))', ".#..#."),
        ("not (temp < 38)", "#...#."),
        ("not (temp >= 36.5)", "#...#."),
        ("not (temp = 36)", "##..#."),
        ("not (temp != 39)", "....#."),
        ("not (40 > temp)", "....#."),
        ("not (spo2 - 58 > temp)", "##..#."),
        ("not (not (temp >= 38))", "#...#."),
        ("not (temp < 38 and not (temp < 36))", "#...#."),
        ("not (temp < 38 and not (temp < 36.5 or temp > 50)) and spo2 > 96", "#....."),
        ("not (max(temp, 2) < 38)", "##..#."),
        ('not (regimen in ("A", "B"))', ".#..#."),
        ('not (regimen in ("B", "C"))', "##...."),
        ('not (latest(regimen, 2) in ("A", "B"))', "....#."),
        ('not (latest(symptom_pain, 1) in ("None", "Mild"))', ".#..#."),
        ("days(not (temp < 38), 1) = 1", "#...#."),
        ("days(not (temp >= 38), 1) < 1", "#...#."),
        ("days(not (temp >= 38), 1) = 0", "#...#."),
        ("days_since(not (temp >= 38), 7) >= 3", "....#."),
        ("days(not (temp >= 38), 4) = 1", ".#...."),
        ("days(spo2 >= 95, 1) < 1", "##...."),
        ('score(1: spo2 > 0, -1: symptom_pain in ("None", "Mild")) >= 1', ".#..#."),
        ("score(1: spo2 > 0, -1: not (temp >= 38)) >= 1", "#...#."),
        ("temp > 40", "....#."),
        ("fahrenheit > 102", "....#."),
        ("fahrenheit > 103", "......"),
        ("100 - spo2 > 15", ".#...."),
        ("min(spo2, 2) >= 96", "##...."),
        ("mean(spo2, 2) <= 86", ".#...."),
        ("change(spo2, 1) = -8", ".#...."),
        ("change(spo2, 1) < -8", "......"),
        ("spo2 - previous(spo2, 1) < -8", "......"),
        ("change(temp, 1) >= 1", ".#...."),
        ("change(temp, 1) <= -1", ".#...."),
        ('symptom_pain >= "Severe"', ".#..#."),
        ('symptom_pain < "Moderate"', "##...."),
        ('"mild" >= symptom_itch', "##...."),
        ("change(symptom_pain, 1) = 3", ".#...."),
        ("rising(symptom_pain, 7)", ".#..#."),
        ('skin = "Mild"', "##...."),
        ('skin > "Severe"', "....#."),
        ('symptom_fever >= "severe"', "....#."),
        ('any(symptoms, each >= "Severe")', "##..#."),
        ('any(2, symptoms, each >= "Severe")', "....#."),
        ("any(skin, each - previous(each, 7) >= 2)", ".#..#."),
        ("any(skin, each - previous(each, 5) >= 2)", ".#...."),
        ('regimen = "b" and regimen = "c"', "....#."),
        ('latest(regimen, 2) = "A"', "##...."),
        ('previous(regimen, 7) = "A"', ".#..#."),
        ('previous(regimen, 6) = "A"', ".#...."),
        ("previous(spo2, 6) = 88", "....#."),
        ("anc < 0.5", "..#..."),
        ("latest(anc, 6) < 0.5", "..#.#."),
        ("latest(anc, 5) < 0.5", "..#..."),
        ("previous(anc, 5) < 0.5", "....#."),
        ("not reported(spo2)", "......"),
        ("not reported(spo2) and latest(anc, 3) > 0", "..#..."),
        ("days(not reported(spo2), 8) > 0", "......"),
        ("days(latest(anc, 3) < 1, 8) = 1", "..#.#."),
        ("reported(max(latest(spo2, 3), 5) - previous(latest(spo2, 3), 5))", ".#...."),
        ("days_since_entry = 6", "....#."),
        ("days_since_entry = 2 and crp > 0", "...#.."),
        ("days_since(not reported(spo2), 7) >= 0", "......"),
        ("days_since(spo2 < 85, 6) = 6", "....#."),
        ("days_since(spo2 < 85, 5) >= 0", ".#...."),
        ("score(highest(1: temp < 36.5, 2: temp >= 38), 1: spo2 < 92) >= 3", "#....."),
        ('score(2: temp > 36, -1: regimen = "A") > 1', ".#..#."),
        ('note has "withdraw*"', "##...."),
        ('note has ("withdraw", "*schmerz*")', ".#..#."),
        ('note has "draw*"', "....#."),
    ],
)
def test_where_a_rule_fires(rule, expected):
    fired = Matcher(DAYS).fires(parse(rule, DAYS.catalogue))
    assert "".join(".#"[int(day)] for day in fired) == expected


NO_FEVER = 'note has "fever" and not note has "no fever"'


@pytest.mark.parametrize(
    ("rule", "notes", "fires"),
    [
        (NO_FEVER, ("No fever", "Fever now 39"), True),
        (NO_FEVER, "No fever this morning. Fever now.", True),
        (NO_FEVER, "no fever at 8 but fever now", True),
        (NO_FEVER, ("No fever", "Still no fever"), False),
        (NO_FEVER, "no fever no fever, no fever", False),
        (NO_FEVER, "No. Fever!", True),
        (NO_FEVER, "No, fever is back", True),
        (NO_FEVER, "Appetite: no - fever 39", True),
        (NO_FEVER, "Cough (no) fever (yes)", True),
        (NO_FEVER, "Tired, no fever - all fine: no-fever day", False),
        ('note has "high fever" and not note has "no high fever"', "High, fever", True),
        ('note has ("fever", "chills") and not note has "no fever"', "No fever but chills", True),
        ('note has "pain" and note has "fever" and not note has "no fever"', "Pain, no fever", False),
        ('note has "fever*" and not (note has "no fever" or note has "hay fever")', "Hay fever, no fever", False),
        ('note has "fever*" and not note has ("no fever", "hay fever")', "Hay fever and feverish", True),
        (
            'note has ("fever", "chills") and not note has ("no fever", "no fever or chills")',
            "No fever or chills",
            False,
        ),
        ('note has "fever" and not note has "gone"', ("Fever has gone", "Fever again"), True),
        ('note has "fever" and not note has "gone"', "Fever now. The rash is gone.", True),
        ('note has "fever" and not note has "gone"', "Fine. Fever gone. Gone is the fever! Yes", False),
        ('(temp > 38 or note has "fever") and not note has "no fever"', "No fever", True),
        ('score(1: temp > 38, 1: note has "fever") >= 2 and not note has "no fever"', "No fever. Fever.", True),
        ('(temp > 38 or note has "fever") and not note has "vaccine"', "Had the vaccine. Fever.", False),
        ('temp > 38 and not note has "vaccine"', ("Had the vaccine", "Tired"), False),
        ('latest(note, 3) has "fever" and not latest(note, 3) has "no fever"', "No fever. Fever.", True),
        ('score(1: temp > 38, -1: note has "gone") >= 0 and not note has "fever gone"', "Fever gone", False),
        (f"days({NO_FEVER}, 2) >= 1", "No fever. Fever.", True),
    ],
)
def test_an_exception_excuses_only_the_mentions_that_it_covers(rule, notes, fires):
    days = readings_of([1], note=[notes], temp=[39])
    assert Matcher(days).fires(parse(rule, days.catalogue)).tolist() == [fires]


@pytest.mark.parametrize("term", ["schweiß*", "Schweiss*"])
def test_a_sharp_s_is_the_same_as_its_capitals(term):
    days = readings_of([1, 2, 3, 4], note=["Schweißausbruch", "SCHWEISSAUSBRUCH", "Schweiss", "Schweiz"])
    assert Matcher(days).fires(parse(f'note has "{term}"')).tolist() == [True, True, True, False]


def test_a_rule_that_is_made_a_score_keeps_its_exception_with_its_words():
    score = as_score(parse(f"temp > 38 and {NO_FEVER}"))
    assert score == parse(f"score(1: {NO_FEVER}, 1: temp > 38) >= 2")


@settings(max_examples=100)
@given(strategies.rules, st.integers(0, 20))
def test_a_rule_that_is_spelt_out_twice_means_the_same(rule, seed):
    matcher = Matcher(strategies.some_days(seed))
    spelt_out = expanded(rule, matcher.days.catalogue)
    assert (matcher.holds(spelt_out) == matcher.holds(rule)).all()
    assert (matcher.holds(Unmet(rule)) != matcher.holds(rule)).all()


def test_the_previous_entry_is_looked_for_60_days_back():
    days = readings_of([0, 60, 121], x=[1, 1, 1])
    assert Matcher(days).fires(parse("days_since_entry >= 60")).tolist() == [False, True, False]


def test_a_count_that_must_stay_low_is_shown_as_the_rule_counts_it():
    count = parse("days(not (temp >= 38), 1) < 1").left
    assert [Matcher(DAYS).compared(count, operator)[0] for operator in ("<", ">")] == [0, 1]


def test_a_condition_holds_where_no_rule_may_fire():
    assert Matcher(DAYS).holds(parse("not (spo2 > 75)")).tolist() == [False, False, True, True, False, True]


def formulas(depth):
    simple = st.sampled_from(strategies.NUMBERS).map(n.Name) | strategies.amounts.map(n.Number)
    if not depth:
        return simple
    inner = formulas(depth - 1)
    return st.one_of(
        st.builds(n.Arithmetic, inner, st.sampled_from("+-*/"), inner),
        st.builds(n.Highest, strategies.tuples(inner)),
        st.builds(n.Within, inner, st.just(0.15), st.sampled_from([1.5, 37.1])),
        simple,
    )


def possible(value, days, row):
    """Every result of the formula, trying each reading for each name."""
    parts = [possible(part, days, row) for part in value.children]
    match value:
        case n.Name(name):
            return set(days.readings(name).value[days.readings(name).row == row].tolist())
        case n.Number(number):
            return {number}
        case n.Within(_, low, high):
            return {each for each in parts[0] if low <= each <= high}
        case n.Highest():
            return {max(chosen) for chosen in product(*filter(None, parts)) if chosen}
    return {eval(f"({a}) {value.operator} ({b})") for a, b in product(*parts) if b or value.operator != "/"}


@settings(max_examples=150)
@given(formulas(2), strategies.amounts, st.integers(0, 20))
def test_a_comparison_holds_if_any_readings_meet_it(value, limit, seed):
    days = strategies.some_days(seed, rows=25)
    differences = [[round(each - limit, 9) for each in possible(value, days, row)] for row in range(len(days))]
    for operator, meets in {"<": np.less, ">=": np.greater_equal, "=": np.equal, "!=": np.not_equal}.items():
        held = Matcher(days).holds(n.Compare(value, operator, n.Number(limit)))
        assert held.tolist() == [meets(each, 0).any() for each in differences]


@settings(max_examples=100)
@given(strategies.rules, st.integers(0, 20))
def test_a_rule_needs_only_its_look_back_and_its_own_measures(rule, seed):
    days = strategies.some_days(seed)
    matcher, reach = Matcher(days), look_back(expanded(rule, days.catalogue))
    for row in np.flatnonzero(matcher.chances(rule))[::12]:
        needed = (days.keys <= days.keys[row]) & (days.keys >= days.keys[row] - reach) & matcher.own_days(rule)
        assert Matcher(days.take(needed)).fires(rule)[-1] == matcher.fires(rule)[row]


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ('symptom_pain >= "severe"', "Pain is severe or worse."),
        ("symptom_pain >= 4", "Pain is very severe."),
        ("symptom_pain < 2", "Pain is milder than moderate."),
        ("change(symptom_pain, 7) >= 1", "Pain has worsened by at least 1 grade over the last 7 days."),
        (
            'any(skin, each >= "Severe" or each - previous(each, 14) >= 2)',
            "Any of the skin group is severe or worse, or it is at least 2 grades worse than last time "
            "(within 14 days).",
        ),
        ('any(symptoms, each >= "Moderate")', "Any symptom (except fever) is moderate or worse."),
        (
            'note has "fever" and not note has ("no fever", "gone")',
            "The note mentions “fever” (other than in “no fever”, or in a sentence with “gone”).",
        ),
        ("(anc < 1 or crp > 9) and spo2 < 90", "(Either anc is below 1 or crp is above 9) and spo2 is below 90."),
        ("latest(anc, 7) < 1", "The latest anc in the last 7 days is below 1."),
        ('note has ("fever", "chill*")', "The note mentions “fever” or “chill…”."),
    ],
)
def test_plain_english(rule, words):
    assert in_words(parse(rule, DAYS.catalogue), DAYS.catalogue) == words


@pytest.mark.parametrize(
    ("rule", "problem"),
    [
        ('symptom_pain >= "sever"', "Did you mean Severe?"),
        ("symptom_pain >= severe", 'in quotes: "severe"'),
        ('regimen >= "B"', "levels"),
        ('change(symptom_pain, 3) >= "Mild"', "holds numbers"),
        ("any(symtoms, each > 1)", "Did you mean symptoms?"),
        ("any(symptoms, spo2 > 1)", "Write each"),
        ("any(3, skin, each > 1)", "only 2"),
        ("each > 1", "no column each"),
        ("score(spo2 < 90) >= 1", "its points"),
        ("score(1.5: spo2 < 90) >= 1", "whole numbers"),
        ("score(1: spo2 < 90)", "from which total"),
        ('score(1: spo2 < 90) >= 1 ("call" from 1)', "lower total"),
        ('spo2 >= 5 ("call" from 1)', "Only a score"),
    ],
)
def test_a_mistake_is_named(rule, problem):
    with pytest.raises(Refusal) as refusal:
        parse(rule, DAYS.catalogue)
    assert problem in str(refusal.value)


def test_a_score_counts_each_item_and_has_one_identity():
    score = parse("score(2: a > 1, highest(1: b > 1, 3: b > 2)) >= 4")
    assert (len(score.conditions), score.total.most) == (3, 5)
    assert identity(score) == identity(parse("3 < score(highest(3: b > 2, 1: b > 1), 2: A > 1)"))


def test_a_rule_reads_the_members_of_its_groups_and_formulas():
    read = measures_read(parse("any(skin, each > 1) and fahrenheit > 100"), DAYS.catalogue)
    assert {measure.name for measure in read} == {"skin", "symptom_pain", "symptom_itch", "fahrenheit", "temp"}


def test_a_node_that_a_walk_does_not_know_fails_loudly():
    class Novel(n.Condition):
        pass

    for walk in (as_text, look_back, Matcher(DAYS).fires, lambda node: in_words(node, DAYS.catalogue)):
        with pytest.raises(TypeError):
            walk(Novel())
