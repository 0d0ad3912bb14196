import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries import Refusal
from rules import Matcher, parse
from rules.alerting.vetting import vet
from rules.language.expansion import expanded
from rules.language.ranges import why_never
from rules.language.retelling import retold
from sessions import Settings
from tests.rules import strategies
from tests.rules.readings import readings_of

OFTEN = ("Never", "Rarely", "Frequently")
WEEKLY = readings_of(
    [1, 8, 15],
    {"diarrhoea": {"levels": OFTEN, "role": "symptom"}, "temp": {"plausible": (30, 45)}},
    diarrhoea=OFTEN,
    temp=[36, 37, (36.5, 39)],
    symptom_pain=[0, 4, 9],
    empty=[None, None, None],
    bleeding=["none", "heavy", "none"],
    note=["a", "b", "c"],
)


def vetted(text, action="visit"):
    return " ".join(vet(parse(text, WEEKLY.catalogue), action, Settings().actions, Matcher(WEEKLY)))


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ('diarrhoea = "Frequentyl"', "Did you mean Frequently?"),
        ('temp > 38 or latest(diarrhoea, 7) != "Nevr"', "Did you mean Never?"),
        ('diarrhoea > "Frequently"', "runs from Never"),
        ("days(temp > 38, 3) >= 5", "from 0 to 3"),
        ("days(temp > 38, 3) = 1.5", "whole number"),
        ("days(diarrhoea > 2, 3) >= 1", "from 0 to 0"),
        ("days_since(temp > 38, 7) > 7", "from 0 to 7"),
        ("temp / 0 > 1", "temp is divided by 0"),
        ("days_since_entry > 60", "from 1 to 60"),
        ("change(diarrhoea, 14) >= 3", "from -2 to 2"),
        ("score(2: temp > 38, highest(1: temp < 36, 2: temp < 35)) >= 5", "score is always from 0 to 4"),
        ("at_least(2, diarrhoea > 2, diarrhoea < 0, temp > 38)", "runs from Never"),
        ("score(2: temp > 38, 1: symptom_pain > 5) >= 0", "Alert from a total of 1 or higher"),
        ("temp > 37 and score(2: temp > 38, -1: symptom_pain < 5) >= -1", "Alert from a total of 0 or higher"),
        ("symptom_pain > 5 and not (symptom_pain > 3)", "rule each other out"),
        ('note has "chest pain" and not note has "pain"', "the exception leaves nothing"),
        ("not reported(temp) and temp > 38", "rule each other out"),
        ("days(temp > 38, 9) > 2 and days(temp > 38, 9) < 2", "rule each other out"),
        ('score(2: temp > 38, 1: temp > 39) >= 3 ("emergency" from 2)', "must be milder"),
        ('score(2: temp > 38, 1: temp > 39) >= 3 ("cal" from 2)', "Did you mean call?"),
        ('score(2: temp > 38, 1: temp > 39) >= 3 ("call" from 0)', "daily"),
        ('not (score(2: temp > 38, 1: temp > 39) >= 3 ("call" from 2))', "itself raises"),
    ],
)
def test_a_rule_that_can_never_fire_is_refused(rule, why):
    with pytest.raises(Refusal) as refusal:
        vetted(rule)
    assert why in str(refusal.value)


@pytest.mark.parametrize(
    ("rule", "notice"),
    [
        ('bleeding = "hevy"', "Did you mean heavy?"),
        ("temp >= 100.4", "can never fire with the plausible ranges as they are: temp is always from 30 to 45"),
        ('note = "pain"', "the note mentions “pain”"),
        ("temp > 38 or temp > 50", "“temp is above 50” can never hold"),
        ("temp < 36.5 and temp > 38", "Did you mean either?"),
        ('bleeding = "none" and bleeding = "heavy"', "Did you mean either?"),
        ("symptom_pain >= 70", "runs from 0 to 9"),
        ("temp > temp", "with itself"),
        ("temp > 39 and not (temp > 38)", "can never both hold for one reading"),
        ('bleeding = "heavy" and not (bleeding = "heavy")', "can never both hold for one reading"),
        ("empty > 1", "empty throughout"),
        ("change(temp, 3) >= 1", "every 7 days"),
        ("rising(diarrhoea, 3)", "every 7 days"),
        ("days(temp > 36, 7) >= 2", "“temp is above 36 on at least 2 of the last 7 days” never looks back"),
        ('days(diarrhoea >= "Rarely", 3) >= 2', "is rated “rarely” or worse on at least 2 of the last 3 days”"),
        ("score(2: temp >= 38, 1: temp >= 38) >= 2", "“temp is 38 or more” is in the score twice"),
        ("score(highest(1: temp >= 37, 2: temp >= 38), 1: temp >= 38) >= 2", "is in the score twice"),
        ("score(highest(3: temp >= 37, 1: temp >= 38)) >= 1", "The band “temp is 38 or more” never counts"),
        ("score(highest(2: temp < 36.5, 2: temp < 37)) >= 1", "The band “temp is below 36.5” never counts"),
        ("score(highest(1: any(symptoms, each >= 2), 2: any(symptoms, each >= 1))) >= 1", "never counts"),
        ('days(latest(bleeding, 2) = "heavy", 3) >= 2', "“the latest bleeding in the last 2 days is heavy on at least"),
        ('any(symptoms, each >= "Rarely")', "leaves out pain"),
    ],
)
def test_a_part_that_never_holds_is_named(rule, notice):
    assert notice in vetted(rule)


@pytest.mark.parametrize(
    "rule",
    [
        'diarrhoea >= "Frequently" and bleeding = "Heavy"',
        "change(temp, 10) >= 1 and days(temp > 36, 8) >= 2 and days(temp > 36, 3) >= 1",
        "temp >= 37 and not (temp >= 38)",
        'score(2: temp > 38, 1: temp >= 37 and temp < 38) >= 2 ("call" from 1)',
    ],
)
def test_a_sound_rule_passes_without_a_word(rule):
    assert vetted(rule) == ""


@settings(max_examples=200)
@given(strategies.rules, st.integers(0, 20))
def test_no_rule_that_holds_somewhere_is_called_impossible(rule, seed):
    if Matcher(strategies.some_days(seed)).holds(rule).any():
        assert why_never(expanded(rule, strategies.CATALOGUE), strategies.CATALOGUE) == ""


@settings(max_examples=100)
@given(strategies.rules)
def test_every_part_of_an_expanded_rule_can_be_put_in_words(rule):
    for part in expanded(rule, strategies.CATALOGUE).walk():
        assert not re.search(r"[<>=]|\w\(", re.sub(r"(?<!^)“.*?”", "", retold(part, strategies.CATALOGUE)))


@pytest.mark.parametrize(
    "rule",
    [
        "score(highest(3: temp < 36.5, 1: temp >= 37, 2: temp >= 38), 1: symptom_pain > 5) >= 1",
        "score(2: temp >= 38, 1: temp >= 37) >= 2",
        "score(2: temp >= 38, -1: symptom_pain < 5) >= 0",
    ],
)
def test_a_sound_score_passes_without_a_word(rule):
    assert vetted(rule) == ""


def test_the_rhythm_of_reports_is_told_once_for_all_the_parts_that_it_defeats():
    told = vetted("change(temp, 3) >= 1 or days(temp > 36, 7) >= 2")
    assert told.count("report about every 7 days") == 1
    assert "change in temp" in told and "2 of the last 7 days” never look back" in told
