"""Test vectors, and releases of both formats as they were written."""

import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diaries import Refusal
from rules import Matcher, RuleSet, parse
from rules.alerting import vectors
from rules.alerting.release import Release, as_in_format_1
from rules.alerting.selftest import run_vectors
from tests.rules import strategies
from tests.rules.readings import readings_of
from tests.rules.strategies import KIND, KINDS, LAB, NUMBERS, RASH
from tests.rules.test_sql import ruleset_of
from tests.studies import small_study, workbench
from workbench.study import drafting

FORMATS = Path(__file__).parents[1] / "formats"
SEEN = {
    KIND: {"answers": KINDS[:2]},
    NUMBERS[1]: {"span": (0.0, 2.0)},
    NUMBERS[2]: {"plausible": (0.1, 37), "missing": (1,)},
}
AS_RELEASED = [replace(measure, **SEEN.get(measure.name, {})) for measure in strategies.CATALOGUE]


def with_vectors(rules, **policy):
    draft = ruleset_of(rules, AS_RELEASED, **policy)
    made = vectors.make_vectors(draft.alerter, draft.catalogue, True)
    return RuleSet(draft.release.model_copy(update={"test_vectors": made}))


def changed(ruleset, right, wrong):
    rules = [rule.model_copy(update={"rule": rule.rule.replace(right, wrong)}) for rule in ruleset.release.rules]
    return RuleSet(ruleset.release.model_copy(update={"rules": rules}))


@settings(max_examples=25)
@given(st.lists(strategies.rules, min_size=1, max_size=2), st.sampled_from([0, 2]))
def test_any_rules_pass_their_own_vectors(rules, days):
    ruleset = with_vectors(rules, cooldown_days=days, silent_days=days, escalate_to="emergency")
    assert run_vectors(ruleset).failed == []


@pytest.mark.parametrize(
    ("rule", "right", "wrong"),
    [
        (f'{RASH} >= "A bit"', ">=", "="),
        (f"latest(`{LAB}`, 3) < 1", "3", "2"),
        ("any(symptoms, each - previous(each, 2) >= 2)", "symptoms,", "2, symptoms,"),
        ('score(2: wellbeing < 5, 1: wellbeing < 9) >= 3 ("monitor" from 1)', "from 1", "from 2"),
        ("score(2: wellbeing < 5, 1: `select` > 60) >= 3", "> 60", ">= 60"),
        ('`nöte\'s` has "pain*"', "*", ""),
    ],
)
def test_vectors_catch_a_wrong_reading_of_each_new_form(rule, right, wrong):
    assert run_vectors(changed(with_vectors([rule]), right, wrong)).failed


def test_a_large_releases_vectors_grow_with_its_rules_and_still_bite(monkeypatch):
    monkeypatch.setattr(vectors, "_RULES_TOGETHER", 3)
    ruleset = with_vectors([f"wellbeing >= {limit}" for limit in range(10, 18)])
    assert max(len(alert.rules) for vector in ruleset.release.test_vectors for alert in vector.expected) == 3
    assert run_vectors(ruleset).failed == []
    assert run_vectors(changed(ruleset, ">= 17", "> 17")).failed


def test_a_release_that_fails_its_vectors_is_not_stored(tmp_path, monkeypatch):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 50")
    monkeypatch.setattr(drafting, "run_vectors", lambda ruleset: run_vectors(changed(ruleset, ">=", ">")))
    with pytest.raises(Refusal, match="Nothing was released"):
        study.release()
    assert study.releases() == []


@pytest.mark.parametrize("name", ["release-1.json", "release-1-losing.json", "release-2.json"])
def test_a_stored_release_passes_and_keeps_its_text(name):
    ruleset = RuleSet.load(FORMATS / name)
    assert run_vectors(ruleset).failed == []
    assert ruleset.release.as_json() + "\n" == (FORMATS / name).read_text(encoding="utf-8")


def test_format_2_fits_the_schema():
    jsonschema.validate(json.loads((FORMATS / "release-2.json").read_bytes()), Release.model_json_schema())


def test_selftest_says_where_we_alert_more_than_format_1_expects():
    ran = workbench("selftest", FORMATS / "release-1-losing.json")
    assert ran.returncode == 0
    assert "alert more" in ran.stdout and "unreadable" in ran.stdout


@pytest.mark.parametrize(
    "rule",
    ["not (temp < 38)", "not (temp = 36.5 or spo2 < 90)", "days(not (temp <= 38), 2) > 0", "days(temp < 38, 2) < 1"],
)
def test_in_format_1_a_harmless_reading_does_not_undo_a_negation(rule):
    release = RuleSet.load(FORMATS / "release-1-losing.json").release
    ruleset = RuleSet(release.model_copy(update={"rules": [release.rules[1].model_copy(update={"rule": rule})]}))
    readings = [("A", 39), ("A", 36.5), ("B", 36.5)]
    alerts = ruleset.score([{"patient_id": who, "date": "2026-01-01", "temp": temp} for who, temp in readings]).alerts
    assert alerts["patient_id"].tolist() == ["A"]


@pytest.mark.parametrize(
    "rule", ["days(wellbeing >= 50, 1) < 1", 'not (note has "vaccine" and not note has "no vaccine")']
)
def test_in_format_1_a_part_that_counts_against_an_alert_holds_no_more_often_than_it_did(rule):
    days = readings_of([1], wellbeing=[(80, 20)], note=["No vaccine yet. Vaccine on Friday."])
    assert Matcher(days).fires(as_in_format_1(parse(rule), days.catalogue)).all()


def test_format_1_fails_if_an_alert_is_made_milder():
    release = RuleSet.load(FORMATS / "release-1.json").release
    rules = [rule.model_copy(update={"action": "monitor"}) for rule in release.rules]
    assert run_vectors(RuleSet(release.model_copy(update={"rules": rules}))).failed


def test_format_1_fails_if_an_alert_is_lost_and_format_2_if_one_is_added():
    assert run_vectors(changed(RuleSet.load(FORMATS / "release-1-losing.json"), ">= 70", "> 70")).failed
    assert run_vectors(changed(with_vectors(["wellbeing > 70"]), "> 70", ">= 70")).failed
