"""What makes the program quick changes no result, and keeps no data alive."""

import gc
import pickle
import weakref

import numpy as np
import pytest

from diaries.memo import kept_with_first
from rules import parse
from rules.language.matcher import Matcher
from rules.planning.options import Tally
from rules.planning.search import Search
from tests.studies import graded_files, small_study
from workbench import Study


def test_folds_in_other_processes_give_what_one_process_gives(tmp_path, monkeypatch):
    study = small_study(tmp_path, {"policy": {"cooldown_days": 2}})
    alone = study.evaluate(ratios=[3])
    monkeypatch.setattr("rules.evidence.evaluation.FEW_DAYS", 0)
    assert study.evaluate(ratios=[3]) == alone and alone["learner"]["conditions"] > 0


def test_a_plan_is_the_same_if_no_search_shares_its_tally(tmp_path, monkeypatch):
    study = Study(tmp_path / "graded.db", reviewer="first")
    study.import_diary(*graded_files(), settings={"horizon": 1, "learning": {"form": "score"}})
    shared = study.plan(5)

    def alone(planner, patients, limits):
        return Search(Tally(planner.fixed, patients, limits), limits, study.settings().learning.max_total_conditions)

    monkeypatch.setattr("rules.planning.planner.Planner._search", alone)
    assert Study(study.path).plan(5) == shared


def test_days_reach_another_process_without_their_study(tmp_path):
    study = small_study(tmp_path, {"knowledge": {"formulas": {"strain": "100 - wellbeing"}}}, test_share=0.25)
    days = study.core.view().data.development.cohort.days
    sent = pickle.dumps(days)
    study.path.unlink()
    rule = parse('strain > 30 and (note has "slept" or sex = "male")', days.catalogue)
    fires = Matcher(pickle.loads(sent)).fires(rule)
    assert fires.any() and np.array_equal(fires, Matcher(days).fires(rule))


def test_a_kept_result_is_for_its_own_arguments_and_goes_with_the_first():
    class Owner:
        pass

    made, first, second = kept_with_first(lambda owner, size=1: np.zeros(size)), Owner(), Owner()
    assert made(first) is made(first) and made(first) is not made(second)
    assert [len(made(first, 2)), len(made(first, size=3)), len(made(first, size=4))] == [2, 3, 4]
    result = weakref.ref(made(first))
    del first
    assert result() is None


@pytest.mark.parametrize("change", [{"costs": {"miss": 3}}, {"policy": {"cooldown_days": 3}}, {"horizon": 1}])
def test_figures_that_were_shown_follow_a_change_of_settings(tmp_path, change):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 50 and wellbeing < 80")
    study.protocols.add("Ours", ["wellbeing < 60"])
    before = study.protocols.compare("Ours")
    study.configure(change)
    after = study.protocols.compare("Ours")
    assert after == Study(study.path).protocols.compare("Ours")
    assert after != before


def test_an_erased_patients_days_leave_memory(tmp_path):
    study = small_study(tmp_path)
    study.add("falling(wellbeing, 3) and symptom_fever >= 50")
    study.misses(), study.planning.approved(), study.composing.matches("note", "slept")
    days = weakref.ref(study.core.view().data.development.cohort.days)
    study.erase("P001")
    study.rules()
    gc.collect()
    assert days() is None
