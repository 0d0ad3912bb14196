"""What helps an expert judge a rule, and what keeps the test patients out of it."""

from dataclasses import replace
from typing import get_type_hints

import numpy as np
import pytest

from diaries import Refusal
from rules import parse
from rules.language.editing import without
from rules.language.nodes import Score
from rules.scoring.assessment import SetCounts
from tests.studies import small_files, small_study, with_status
from workbench import Study
from workbench.study.ranking import CurvePoint
from workbench.study.setting_values import ActionValues, SettingValues

FEVER = "symptom_fever >= 25 and symptom_chills >= 20"


def test_test_patients_are_stratified_and_change_no_rule(tmp_path):
    diary, visits, patients = small_files()
    first, second = Study(tmp_path / "first.db"), Study(tmp_path / "second.db")
    first.import_diary(diary, visits, patients)
    version = first.core.view().data.version
    hidden = version.cohort.days.patient_ids[version.test]
    assert (len(hidden), visits["patient_id"].isin(hidden).sum()) == (10, 5)
    diary.loc[diary["patient_id"].isin(hidden), ["symptom_fever", "wellbeing"]] = 45
    second.import_diary(diary, visits, patients)
    assert first.learn()["proposals"] == second.learn()["proposals"]
    assert first.rules() == second.rules()
    shown = first.caught("wellbeing > 0") + first.false_alarms("wellbeing > 0") + first.misses()
    assert not {case["patient"] for case in shown} & set(hidden)
    with pytest.raises(Refusal, match="test patient"):
        first.timeline(hidden[0], "2026-01-05")


def test_each_distinct_look_at_the_test_patients_is_logged_and_counted(demo):
    best = with_status(demo, "proposed")[0]
    looks = [demo.check(rule, best["id"]) for rule in ("wellbeing < 90", "wellbeing < 90", best["rule"])]
    assert [(look["consultations"], look["costs_more"]) for look in looks] == [(2, True), (2, True), (2, False)]
    assert [entry["kind"] for entry in demo.log()].count("test-check") == 2
    assert [demo.check("wellbeing < 90", against)["consultations"] for against in (1, 2, 3)] == [3, 4, 5]


def test_contributions_curves_and_suggestions_agree_with_previews(demo):
    id_, cost = demo.add(FEVER)["id"], demo.preview(FEVER)["cost"]
    assert demo.rule(id_)["contributions"][1]["saves"] == demo.preview("symptom_chills >= 20")["cost"] - cost
    for point in demo.threshold_curve(FEVER, (0,)):
        assert point["cost"] == demo.preview(f"symptom_fever >= {point['threshold']} and symptom_chills >= 20")["cost"]
    best = demo.suggestions("symptom_fever >= 25")[0]
    assert "chills" in best["words"]
    assert best["saves"] == demo.preview("symptom_fever >= 25")["cost"] - demo.preview(best["rule"])["cost"]
    assert demo.suggestions(f"{FEVER} and wellbeing < 20")[0]["rule"] == FEVER


def _score(cutoff, items="2: symptom_fever >= 25, 2: symptom_vomiting >= 25, 2: symptom_diarrhoea >= 25"):
    return f"score({items}, 1: symptom_anxiety >= 25) >= {cutoff}"


def test_a_score_is_offered_its_cheapest_cutoff_and_items_to_add_and_drop(demo):
    def cost(rule):
        return demo.preview(rule)["cost"]

    offered = demo.suggestions(_score(1))
    assert all(isinstance(parse(each["rule"]), Score) for each in offered)
    assert all(each["saves"] == cost(_score(1)) - cost(each["rule"]) for each in offered)
    best = {each["change"]: each for each in reversed(offered)}
    cheapest = min(range(1, 8), key=lambda cutoff: cost(_score(cutoff)))
    assert (best["move"]["rule"], best["move"]["words"]) == (_score(cheapest), f"alert from a total of {cheapest}")
    shorter = [without(parse(_score(cutoff)), (0, item)) for cutoff in range(1, 6) for item in range(4)]
    assert cost(best["drop"]["rule"]) == min(cost(str(each)) for each in shorter)
    added = parse(best["add"]["rule"])
    assert len(added.total.items) == 5 and "chills" in best["add"]["words"] and "points if" in best["add"]["words"]
    assert cost(str(added)) == min(cost(str(replace(added, cutoff=at))) for at in range(1, added.total.most + 1))
    assert "move" not in [each["change"] for each in demo.suggestions(_score(cheapest))]


def test_a_suggested_cutoff_says_when_it_ends_the_milder_action(demo):
    (moved,) = (each for each in demo.suggestions(_score('7 ("call" from 6)')) if each["change"] == "move")
    assert moved["words"].endswith("with no milder action") and parse(moved["rule"]).milder is None


def test_no_suggestion_leaves_a_score_that_could_not_be_saved(demo):
    for rule in ("score(2: symptom_anxiety >= 25) >= 2", "score(2: symptom_fever >= 25, -1: wellbeing > 70) >= 2"):
        for each in demo.suggestions(rule):
            assert demo.add(each["rule"])["warnings"] == []


def test_a_stored_score_that_always_holds_still_opens_and_is_offered_a_cutoff(demo, monkeypatch):
    with pytest.raises(Refusal, match="Every day has 0 points"):
        demo.add(_score(0))
    with monkeypatch.context() as unvetted:
        unvetted.setattr("workbench.study.view.vet", lambda *_: [])
        id_ = demo.add(_score(0))["id"]
    assert demo.rule(id_)["rule"] == _score(0)
    assert "move" in [each["change"] for each in demo.suggestions(_score(0))]
    assert demo.reject(id_)["status"] == "rejected"


def test_what_a_rule_adds_leaves_out_what_others_catch(demo):
    alone = demo.preview(FEVER)["adds_caught"]
    id_ = demo.add(FEVER)["id"]
    assert demo.rule(id_)["adds_caught"] == alone > 0
    assert demo.preview(f"{FEVER} and wellbeing < 90")["adds_caught"] == 0
    demo.add("symptom_fever > 0")
    assert demo.rule(id_)["adds_caught"] == 0
    assert demo.rule(id_)["overlaps"][0]["share"] == 1


def test_each_missed_visit_has_its_reason(tmp_path):
    diary, visits, _ = small_files()
    diary = diary.assign(symptom_pain=np.nan)[(diary["patient_id"] != "P000") | (diary["date"] < "2026-01-10")]
    for patient, fever in (("P002", 47), ("P004", np.nan), ("P006", np.nan)):
        diary.loc[(diary["patient_id"] == patient) & (diary["symptom_fever"] > 0), "symptom_fever"] = fever
    diary.loc[diary["patient_id"] == "P006", "symptom_pain"] = 80
    study = Study(tmp_path / "misses.db")
    study.import_diary(diary, visits, test_share=0)
    study.add("symptom_fever >= 50")
    missed = {miss["patient"]: miss for miss in study.misses()}
    assert [miss["why"] for miss in missed.values()] == [
        "no diary entry",
        "just short",
        "no sign",
        "a sign that no rule watches",
    ]
    assert (missed["P002"]["remedy"], missed["P002"]["remedy_saves"]) == ("symptom_fever >= 47", 40)
    assert missed["P006"]["signs"] == ["pain"]


def test_what_false_alarms_have_in_common(tmp_path):
    traits = small_study(tmp_path).false_alarm_patterns("symptom_fever > 0 or symptom_pain > 50")["traits"]
    assert traits[0] == {"words": "fever is not reported", "of_false_alarms": 1, "of_catches": 0}
    pain = next(trait for trait in traits if trait["words"].startswith("pain"))
    assert pain["of_false_alarms"] == 1 and pain["of_catches"] < 0.3


def test_a_timeline_marks_the_values_that_fired(tmp_path):
    case = small_study(tmp_path).timeline("P000", "2026-01-17", "symptom_fever >= 50 or wellbeing < 10")
    assert {(e["measure"], e["date"]) for e in case["entries"] if e["marked"]} == {
        ("Fever", day) for day in case["alerts"]
    }
    assert (len(case["alerts"]), case["visits"], case["fired_on"][0]) == (4, ["2026-01-20"], "fever: 60")


def test_patients_of_reference_are_other_patients_with_the_same_signs(tmp_path):
    study = small_study(tmp_path)
    sick, well = study.similar("P000", "2026-01-18"), study.similar("P001", "2026-01-18")
    assert len({day["patient"] for day in sick["days"]} - {"P000"}) == 10
    assert (sick["ended_in_visit"], well["ended_in_visit"]) == (10, 0)


def test_the_weight_is_rebuilt_from_the_log(demo):
    case = demo.caught(FEVER)[0]
    before = demo.causes(case["patient"], case["visit"])
    assert before["causes"][0]["cause"] == "infection" and "Not clinically validated" in before["source"]
    demo.confirm_cause(case["patient"], case["visit"], "Kidney")
    after = Study(demo.path).causes(case["patient"], case["visit"])["weight"]
    assert after < before["weight"]
    assert after == demo.evaluate_causes()["three_layer"]["weight"]


def test_an_unwatched_problem_stands_out(demo):
    by_cause = {row["cause"]: row for row in demo.by_cause()}
    assert by_cause["infection"]["watched_by"] == [1]
    assert by_cause["lung"]["watched_by"] == [] and by_cause["lung"]["missed"] > 0
    assert sum(row["false_alarms"] for row in by_cause.values()) == demo.approved_set()["fp"]


def test_a_real_study_starts_without_a_knowledge_base(tmp_path):
    with pytest.raises(Refusal, match="no knowledge base"):
        small_study(tmp_path).evaluate_causes()


def test_the_approved_set_and_the_curve_hold_what_their_types_say(demo):
    assert set(demo.approved_set()) == set(SetCounts.__annotations__)
    assert set(demo.threshold_curve("wellbeing < 40", ())[0]) == set(CurvePoint.__annotations__)


def test_the_settings_hold_what_their_types_say(demo):
    values, types = demo.settings().values, get_type_hints(SettingValues)
    assert set(values) == set(types)
    for key in ("costs", "learning", "policy", "budget"):
        assert set(values[key]) == set(types[key].__annotations__)
    assert set(values["actions"]["call"]) == set(ActionValues.__annotations__)
