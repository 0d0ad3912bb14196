"""What each decision does, now and to the next round."""

import pytest

from diaries import Refusal
from rules import parse
from rules.learning.shapes import shape
from sessions.review import Stale
from tests.studies import small_files, small_study, with_status
from workbench import Study


def proposals(study):
    return [proposal["text"] for proposal in study.learn()["proposals"]]


def overlap(study, one, other):
    fires = study.core.view().data.development.matcher.fires
    one, other = fires(parse(one)), fires(parse(other))
    return (one & other).sum() / (one | other).sum()


@pytest.fixture
def best(demo):
    return with_status(demo, "proposed")[0]


def test_all_rules_stand_in_one_list_by_cost_and_a_new_cost_reranks_it(demo):
    ranked = demo.rules()
    assert {rule["origin"] for rule in ranked} == {"learner", "expert"}
    assert [rule["cost"] for rule in ranked] == sorted(10 * rule["fn"] + rule["fp"] for rule in ranked)
    demo.configure({"costs": {"miss": 0.1}})
    assert demo.rules()[0]["id"] != ranked[0]["id"]


def test_after_accept_the_learner_looks_for_what_is_still_missed(demo, best):
    demo.accept(best["id"])
    found = proposals(demo)
    assert found and all(overlap(demo, best["rule"], text) < 0.2 for text in found)
    assert demo.rule(best["id"])["status"] == "accepted"


def test_after_reject_no_near_copy_or_substitute_returns(demo, best):
    demo.reject(best["id"])
    found = proposals(demo)
    assert all(overlap(demo, best["rule"], text) < 0.5 for text in found)
    assert not any(shape(parse(best["rule"])) <= shape(parse(text)) for text in found)
    assert not any(set(parse(best["rule"]).columns) & set(parse(text).columns) for text in found)


def test_after_edit_the_old_text_does_not_return(demo, best):
    edited = demo.edit(best["id"], f"{best['rule']} and wellbeing < 20")
    assert (edited["status"], edited["version"]) == ("accepted", 2)
    assert all(overlap(demo, best["rule"], text) < 0.5 for text in proposals(demo))


def test_conditions_that_experts_wrote_become_candidates(tmp_path):
    diary, visits, patients = small_files()
    noise = diary["wellbeing"] * 100
    diary = diary.assign(a=noise + diary.pop("symptom_fever").fillna(0), b=noise)
    study = Study(tmp_path / "hidden.db")
    study.import_diary(diary, visits, patients)
    assert "a - b > 30" not in proposals(study)
    study.add("a - b > 30 and wellbeing > 99")
    assert "a - b > 30" in proposals(study)


def test_after_retype_it_is_not_proposed_again_and_catches_no_visit(demo, best):
    caught = demo.approved_set()["tp"]
    assert demo.retype(best["id"], "Home care")["action"] == "home-care"
    assert demo.approved_set()["tp"] == caught
    assert all(overlap(demo, best["rule"], text) < 2 / 3 for text in proposals(demo))


def test_under_a_monitor_rule_a_stricter_rule_for_a_visit_is_found(demo, best):
    broad = demo.add("symptom_fever >= 25", "monitor")
    assert best["rule"] in proposals(demo)
    demo.retype(broad["id"], "call")
    assert best["rule"] not in proposals(demo)
    assert demo.rule(best["id"])["status"] == "superseded"


def test_barred_terms_and_measures_stay_out_until_lifted(demo):
    demo.bar(term="Breath")
    demo.bar(column="symptom_chills")
    found = str(proposals(demo))
    assert 'breath"' not in found and "symptom_chills" not in found
    demo.bar(term="breath", lift=True)
    assert 'breath"' in str(proposals(demo))


def test_corrected_cases_are_relabelled_for_the_next_round_and_can_be_taken_back(tmp_path):
    study = small_study(tmp_path)
    assert proposals(study)
    for number in range(0, 40, 2):
        study.correct(f"P{number:03}", "2026-01-20", "unrelated")
    assert proposals(study) == []
    study.correct("P000", "2026-01-20", None)
    study.correct("P001", "2026-01-05", "critical")
    assert study.overview()["positive_days"] == 5


def test_revert_and_undo_are_new_entries(demo, best):
    entries = len(demo.log())
    demo.edit(best["id"], "wellbeing < 30", reason="too broad")
    reverted = demo.revert(best["id"], 1)
    assert (reverted["rule"], reverted["version"], reverted["status"]) == (best["rule"], 3, "proposed")
    assert demo.undo(demo.reject(best["id"])["position"])["status"] == "proposed"
    assert demo.undo(demo.add("wellbeing < 10")["position"])["status"] == "withdrawn"
    edit = demo.log()[entries]
    assert (edit["who"], edit["reason"], edit["before"]["text"], edit["after"]["text"]) == (
        "first",
        "too broad",
        best["rule"],
        "wellbeing < 30",
    )
    assert edit["figures"]["fp"] == demo.preview("wellbeing < 30")["fp"]
    assert demo.history(best["id"])[1]["changes"] == {"text": [best["rule"], "wellbeing < 30"]}


def test_a_decision_on_a_stale_rule_is_refused(demo, best):
    Study(demo.path, "second").edit(best["id"], "wellbeing < 30")
    for seen in ({"version": best["version"]}, {"seen": best["seen"]}):
        with pytest.raises(Stale, match="edit by second"):
            demo.accept(best["id"], **seen)


def test_votes_are_bound_to_a_version_and_disagreement_can_be_settled(demo, best):
    demo.configure({"approvals": 2})
    id_ = best["id"]
    assert [demo.accept(id_, reviewer=name)["status"] for name in ("A", "a ", "B")] == [
        "proposed",
        "proposed",
        "accepted",
    ]
    assert demo.edit(id_, "wellbeing < 30", reviewer="A")["status"] == "proposed"
    assert demo.reject(id_, reviewer="B")["status"] == "disputed"
    assert demo.settle(id_, True, reviewer="A")["status"] == "proposed"
    demo.reject(id_, reviewer="B")
    assert demo.settle(id_, True, reviewer="C")["status"] == "accepted"


def test_the_same_rule_is_not_doubled_nor_quietly_downgraded(demo):
    with pytest.raises(Refusal, match="approved rule 1, with the action emergency"):
        demo.add("SYMPTOM_FEVER >= 80.0")
    assert demo.add("symptom_fever >= 80", "emergency")["id"] == 1


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda study: study.add("fevr > 1"), "Did you mean symptom_fever"),
        (lambda study: study.retype(1, "vist"), "Did you mean visit"),
        (lambda study: study.accept(99), "no rule 99"),
        (lambda study: study.revert(1, 5), "no version 5"),
        (lambda study: study.accept(1, reviewer=" "), "name"),
        (lambda study: study.learn(fn_cost=-1), "costs.miss"),
        (lambda study: study.learn("jrip", fn_cost=5), "no learner jrip"),
        (lambda study: study.configure({"horizont": 2}), "no such setting"),
    ],
)
def test_bad_input_leaves_the_study_as_it_was(demo, act, message):
    before = demo.log()
    with pytest.raises(Refusal, match=message):
        act(demo)
    assert demo.log() == before


def test_knowledge_reaches_the_next_round_and_cannot_be_pulled_from_under_a_rule(demo):
    demo.configure({"knowledge": {"columns": {"symptom_*": {"bands": {"moderate": 33, "severe": 66}}}}})
    assert "symptom_fever >= 33" in str(proposals(demo))
    demo.add("age > 80")
    with pytest.raises(Refusal, match="needs what this removes"):
        demo.configure({"knowledge": {}, "causes": {}}, replace=True)


def test_rounds_say_what_changed_and_when_nothing_improves(tmp_path):
    study = small_study(tmp_path)
    first = study.learn()
    accepted = study.accept(first["new"][0])
    second = study.learn()
    assert first["improved"] and not second["improved"]
    assert (second["gone"], second["shaped_by"]) == (first["new"], [accepted["position"]])
    assert "only 0 still uncovered positive days" in second["advice"]


def test_a_request_that_is_sent_twice_decides_once(demo, best):
    demo.configure({"approvals": 2})
    entries = len(demo.log())
    requests = [
        lambda: demo.accept(best["id"], seen=best["seen"]),
        lambda: demo.accept(best["id"], reviewer="second"),
        lambda: demo.edit(best["id"], "wellbeing < 30", version=1),
        lambda: demo.retype(best["id"], "call"),
        lambda: demo.reject(best["id"], reason="Too broad"),
        lambda: demo.add("wellbeing < 10"),
    ]
    for request in requests:
        assert request()["position"] == request()["position"]
    assert len(demo.log()) == entries + len(requests)
    demo.reject(best["id"], reason="And too late")
    assert demo.log()[-1]["reason"] == "And too late"


def test_saving_a_rejected_rule_unchanged_does_not_approve_it(demo, best):
    demo.reject(best["id"], reviewer="second")
    for save in (lambda: demo.edit(best["id"], best["rule"]), lambda: demo.retype(best["id"], best["action"])):
        with pytest.raises(Refusal, match="stays rejected"):
            save()
    assert demo.edit(best["id"], "wellbeing < 30")["warnings"] == [f"second had rejected rule {best['id']}."]


def test_no_decision_makes_a_twin(tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 50 and wellbeing < 90")
    study.add("wellbeing < 20")
    with pytest.raises(Refusal, match="same as rule 1, which is accepted"):
        study.edit(2, "WELLBEING < 90 and symptom_fever >= 50")
    edit = study.edit(2, "wellbeing < 30")
    study.add("wellbeing < 20")
    for back in (lambda: study.undo(edit["position"]), lambda: study.revert(2, 1)):
        with pytest.raises(Refusal, match="same as rule 3"):
            back()


def test_a_dispute_shows_the_reasons_of_both_sides(demo, best):
    demo.configure({"approvals": 2})
    demo.reject(best["id"], reviewer="A", reason="Too late")
    demo.accept(best["id"], reviewer="B", reason="Guideline")
    demo.undo(demo.accept(best["id"], reviewer="A", reason="Misclick")["position"])
    votes = [(vote["who"], vote["accept"], vote["reason"]) for vote in demo.rule(best["id"])["votes"]]
    assert votes == [("B", True, "Guideline"), ("A", False, "Too late")]


@pytest.mark.parametrize(
    ("act", "role"),
    [
        (lambda study: study.accept(4), "review"),
        (lambda study: study.add("wellbeing < 10"), "review"),
        (lambda study: study.learn(), "review"),
        (lambda study: study.check("wellbeing < 10"), "review"),
        (lambda study: study.bar(term="hospital"), "review"),
        (lambda study: study.configure({"knowledge": {"features": ["wellbeing"]}}), "review"),
        (lambda study: study.configure({"approvals": 2}), "release"),
        (lambda study: study.learn(fn_cost=20), "release"),
        (lambda study: study.settle(4, True), "release"),
        (lambda study: study.release(), "release"),
        (lambda study: study.keeping.to_be_erased("S012"), "release"),
        (lambda study: study.restore(1), "release"),
        (lambda study: study.erase("S012"), "release"),
        (lambda study: study.keeping.erase_reason(3), "release"),
        (lambda study: study.import_diary(*small_files()), "release"),
    ],
)
def test_roles_are_checked_below_the_pages(demo, act, role):
    before = demo.log()
    lesser = demo.acting_as("guest", ["view"] if role == "review" else ["view", "review"])
    with pytest.raises(Refusal, match=f"needs the role {role}"):
        act(lesser)
    assert lesser.log() == before


def test_a_rule_that_can_never_fire_is_named_when_it_is_written(demo):
    never = "days(symptom_fever >= 50, 3) >= 5"
    for write in (lambda: demo.add(never), lambda: demo.edit(1, never), lambda: demo.check(never)):
        with pytest.raises(Refusal, match="can never fire"):
            write()
    assert "can never fire" in demo.preview(never)["warnings"][0]
    assert "female" in demo.add('sex = "femal"')["warnings"][0]


def test_a_rule_whose_meaning_changed_unseen_is_not_accepted(tmp_path):
    study = small_study(tmp_path, {"approvals": 2, "knowledge": {"formulas": {"heat": "symptom_fever * 2"}}})
    study.reject(study.add("heat >= 100")["id"])
    seen = study.rule(1)["seen"]
    study.configure({"knowledge": {"formulas": {"heat": "symptom_fever / 2"}}})
    with pytest.raises(Stale, match="means something else"):
        study.accept(1, seen=seen, reviewer="second")


def test_a_twin_that_was_out_of_play_cannot_be_approved_later(tmp_path):
    study = small_study(tmp_path)
    study.undo(study.add("wellbeing < 55")["position"])
    study.edit(study.add("wellbeing < 60")["id"], "wellbeing < 55")
    with pytest.raises(Refusal, match="same as rule 2"):
        study.accept(1)
    assert study.add("wellbeing < 55")["id"] == 2
