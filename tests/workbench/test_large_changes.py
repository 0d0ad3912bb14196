"""Changes that reach further than the setting that was changed: each is shown first, and can be undone."""

import pandas as pd
import pytest

from diaries import Refusal
from sessions.review import Stale
from tests.studies import small_files, small_study
from workbench import Study

AGE = "calendar_year - birth_year"


@pytest.fixture
def study(tmp_path):
    """Rule 1 uses a formula, rule 2 a plain column, and the approved causes use the formula too."""
    cause = {"name": "infection", "prior": 0.5, "susceptibilities": [{"condition": "age >= 70", "factor": 2}]}
    knowledge = {"formulas": {"age": AGE, "decades": "age / 10"}, "columns": {"age": {"unit": "years"}}}
    study = small_study(tmp_path, {"knowledge": knowledge, "causes": {"causes": [cause]}})
    study.add("symptom_fever >= 50 and age > 18", mandatory=True)
    study.add("symptom_pain >= 90")
    study.approve_causes()
    return study


def statuses(study):
    return [study.rule(id_)["status"] for id_ in (1, 2)]


def formula(text):
    return {"knowledge": {"formulas": {"age": text}}}


def facts(name, **given):
    return {"knowledge": {"columns": {name: given}}}


def test_a_changed_formula_needs_a_fresh_look_before_any_release(study):
    before = study.log()
    rehearsed = study.configuring.rehearse(formula("birth_year - calendar_year"))
    assert study.log() == before and rehearsed.large and rehearsed.ends_causes_approval
    assert "Mandatory rule 1 goes from approved to waiting" in rehearsed.consequences[0]
    assert "It catches 0 visits instead of 20" in rehearsed.consequences[0]
    assert study.configuring.save(formula("birth_year - calendar_year")) == rehearsed
    assert statuses(study) == ["proposed", "accepted"]
    with pytest.raises(Refusal, match=r"Rule 1 needs a fresh look. The definition of age has changed"):
        study.release()
    study.accept(1)
    assert study.release().release.causes is None


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (formula(f"{AGE} + 1"), ["proposed", "accepted"]),  # fires on the same days here, but not on others' data
        (formula("calendar_year  -  BIRTH_YEAR"), ["accepted", "accepted"]),
        (facts("symptom_pain", plausible=[0, 95]), ["accepted", "proposed"]),
        (facts("symptom_pain", plausible=[0, 100]), ["accepted", "accepted"]),
        (facts("symptom_fever", missing=[60]), ["proposed", "accepted"]),
        (facts("birth_year", missing=[1960]), ["proposed", "accepted"]),
        (facts("symptom_*", combine="mean"), ["proposed", "proposed"]),
        (facts("symptom_pain", label="ache", bands={"mild": 1}), ["accepted", "accepted"]),
    ],
)
def test_which_changes_alter_a_meaning(study, changes, expected):
    study.configure(changes)
    assert statuses(study) == expected


def test_a_measure_that_leaves_the_symptoms_alters_a_rule_on_any_symptom(study):
    rule = study.add("any(symptoms, each >= 99)")["id"]
    study.configure(facts("symptom_pain", role="other"))
    assert study.rule(rule)["status"] == "proposed"


def test_a_formula_that_an_import_changes_needs_a_fresh_look_too(study):
    study.import_diary(*small_files(), settings=formula(f"{AGE} + 1"), test_share=0)
    assert statuses(study) == ["proposed", "accepted"]


def test_undo_brings_back_the_formula_and_every_approval(study):
    before = study.settings()
    study.undoing.take_back(study.configuring.save(formula("birth_year")).entries)
    assert study.settings() == before and statuses(study) == ["accepted", "accepted"]
    assert study.release().release.causes.approved_by == ["first"]


def test_undo_is_refused_once_somebody_has_built_on_the_change(study):
    effects = study.configuring.save(formula("birth_year"))
    study.reject(1, reviewer="second")
    with pytest.raises(Stale):
        study.undoing.take_back(effects.entries)


def test_neither_revert_nor_undo_revives_an_approval_of_another_meaning(study):
    study.edit(1, "symptom_fever >= 50")
    study.configure(formula("birth_year - calendar_year"))
    assert study.undoing.rehearse_revert(1, 1).unapproved == [1]
    assert study.revert(1, 1)["status"] == "proposed"
    study.accept(1)
    study.configure(formula(AGE))
    reopening = study.history(1)[-1]["position"]
    assert study.undo(reopening)["status"] == "proposed"


def test_a_renamed_formula_is_followed_everywhere_and_keeps_its_approvals(study):
    study.bar(column="age")
    before, knowledge = study.settings(), study.settings().values["knowledge"]
    knowledge["formulas"] = {"years": AGE, "decades": "age / 10"}
    effects = study.configuring.save({"knowledge": knowledge}, replace=True)
    now = study.settings().knowledge
    assert (now.formulas["decades"], now.columns["years"].unit) == ("years / 10", "years")
    assert study.rule(1)["rule"] == "symptom_fever >= 50 and years > 18" and not effects.unapproved
    assert study.diagnosing.approval().by == ["first"] and not study.releasing.to_sign().obstacles
    assert study.bar(column="years", lift=True) == ["years"]
    study.undoing.take_back(effects.entries)
    assert study.settings() == before and statuses(study) == ["accepted", "accepted"]
    assert study.rule(1)["rule"].endswith("age > 18") and study.release().release.causes


def test_a_formula_that_a_cause_uses_cannot_be_removed(study):
    study.reject(1)
    with pytest.raises(Refusal, match="The cause infection has the condition “age >= 70”"):
        study.configure({"knowledge": {}}, replace=True)


def test_a_formulas_label_goes_with_it(tmp_path):
    study = small_study(tmp_path, {"knowledge": {"formulas": {"age": AGE}, "columns": {"age": {"unit": "years"}}}})
    study.configure({"knowledge": {"columns": {"age": {"unit": "years"}}}}, replace=True)
    assert study.settings().knowledge.columns == {}


def test_an_action_that_only_a_scores_milder_step_names_cannot_go(study):
    study.add('score(2: symptom_fever >= 50, 1: symptom_pain >= 50) >= 3 ("monitor" from 2)')
    actions = study.settings().values["actions"]
    del actions["monitor"]
    with pytest.raises(Refusal, match="monitor cannot be removed"):
        study.configure({"actions": actions}, replace=True)


def test_knowledge_about_a_lost_column_blocks_no_other_change(tmp_path):
    study = small_study(
        tmp_path, {"knowledge": {"formulas": {"age": AGE}, "columns": {"birth_year": {"label": "born"}}}}
    )
    diary, visits, people = small_files()
    study.import_diary(diary, visits, people.drop(columns="birth_year"), test_share=0, confirm=True)
    assert len(study.configuring.measures().faults) == 2
    assert study.configure(facts("wellbeing", label="mood"))
    with pytest.raises(Refusal, match="no such column"):
        study.configure(facts("height", label="tallness"))


def test_raising_approvals_names_the_mandatory_rules_that_it_unapproves(study):
    effects = study.configuring.save({"approvals": 2})
    assert effects.unapproved == [1, 2] and effects.consequences[0].startswith("Mandatory rule 1")
    study.undoing.take_back(effects.entries)
    assert statuses(study) == ["accepted", "accepted"]


def test_restoring_with_two_approvals_keeps_the_causes(study):
    study.configure({"approvals": 2})
    study.accept(1, reviewer="second")
    study.approve_causes(reviewer="second")
    study.release()
    study.configure({"causes": {"source": "Revised"}})
    assert study.restore(1).release.causes.approved_by == ["first", "second"]


def test_bringing_a_release_back_takes_only_what_was_asked_for_and_releases_nothing(study):
    study.release()
    study.reject(2)
    added = study.add("wellbeing < 55")["id"]
    study.configure({"policy": {"cooldown_days": 3}, "actions": {"visit": {"recipient": "ward 4"}}})
    rehearsed = study.undoing.rehearse_bringing_back(1, ["policy"])
    assert list(map(str, rehearsed.settings)) == ["Cooldown in days: 3 → 0"] and rehearsed.unapproved == [added]
    effects = study.undoing.bring_back(1, ["policy"], rehearsed.seen)
    assert effects == rehearsed and len(study.releases()) == 1
    assert study.releasing.to_sign().changes == ["Action Visit, recipient: oncologist → ward 4"]
    study.undoing.take_back(effects.entries)
    assert [study.rule(id_)["status"] for id_ in (2, added)] == ["rejected", "accepted"]
    assert study.settings().policy.cooldown_days == 3


def test_a_comparison_names_changes_of_policy_and_actions(study):
    study.release()
    assert study.releasing.to_sign().changes == []
    study.configure({"policy": {"escalate_to": "emergency"}, "actions": {"visit": {"message": "Come in."}}})
    pending = study.releasing.to_sign().changes
    study.release()
    assert study.compare_releases(1, 2)["settings"] == pending
    assert pending == [
        "Action Visit, message: Arrange a visit within a day. → Come in.",
        "Action for two lesser problems: Emergency",
    ]


def test_what_was_seen_once_is_released_once(study):
    seen = study.releasing.to_sign().seen
    study.release(seen)
    with pytest.raises(Stale, match="just signed off release 1"):
        study.release(seen)


@pytest.mark.parametrize("name", ["Monitor", "home care", "No-Risk"])
def test_an_action_cannot_differ_from_another_only_in_spelling(study, name):
    action = {"tier": 5, "recipient": "patient", "message": "Rest.", "clinician": False}
    with pytest.raises(Refusal, match="already an action"):
        study.configure({"actions": {name: action}})


def test_barring(study):
    for nothing in ({"term": ""}, {"term": " , "}, {"column": ""}, {}):
        with pytest.raises(Refusal, match="Name a term"):
            study.bar(**nothing)
    assert study.bar("Tired, dizzy") == ["tired", "dizzy"]
    study.bar("tired")
    assert [entry["summary"] for entry in study.log("barred")] == ["Barred the term tired", "Barred the term dizzy"]


def test_a_stale_change_says_what_the_colleague_did(study):
    seen = study.settings()
    study.configure({"costs": {"miss": 20}}, reviewer="second")
    with pytest.raises(Stale, match=r"second changed this meanwhile. Cost of a miss: 10 → 20"):
        study.configure({"costs": {"miss": 30}}, seen=seen)


def test_history_gives_each_status_and_is_searched_by_the_words_on_screen(study):
    study.configure({"approvals": 2})
    study.reject(2, reviewer="second")
    study.settle(2, False)
    steps = study.history(2)
    assert [step["status"] for step in steps] == ["accepted", "disputed", "rejected"]
    assert steps[-1]["words"] == "Settled rule 2, version 1, as rejected: Pain is 90 or more."
    assert len(study.log("pain  is 90 or more")) == 3
    assert [entry["words"] for entry in study.log("for a rule")] == ["Approvals for a rule: 1 → 2"]


@pytest.mark.parametrize(
    ("rule", "before", "after", "status"),
    [
        (
            'sex >= "male"',
            facts("sex", levels=["female", "male"]),
            facts("sex", levels=["female", "other", "male"]),
            "proposed",
        ),
        ('sex >= "male"', facts("sex", levels=["female", "male"]), facts("sex", levels=["Female", "Male"]), "accepted"),
        ("wellbeing < 60", facts("wellbeing", code="x|1", unit="cm"), facts("wellbeing", unit="m"), "proposed"),
        ("wellbeing < 60", facts("wellbeing", unit="cm"), facts("wellbeing", code="x|1", unit="m"), "accepted"),
    ],
)
def test_scales_and_units(study, rule, before, after, status):
    study.configure(before)
    id_ = study.add(rule)["id"]
    study.configure(after)
    assert study.rule(id_)["status"] == status


def test_a_trend_that_takes_the_days_other_reading_needs_a_fresh_look(study):
    diary, visits, people = small_files()
    twice = pd.concat([diary, diary.assign(wellbeing=100)])
    study.import_diary(twice, visits, people, test_share=0)
    id_ = study.add("change(wellbeing, 1) <= -20")["id"]
    study.configure(facts("wellbeing", worse="higher"))
    assert study.rule(id_)["status"] == "proposed"


def test_a_reviewer_may_change_knowledge_but_neither_settings_nor_the_release(study):
    study.release()
    cost = study.configuring.save({"costs": {"miss": 5}})
    reviewer = study.acting_as("second", ["view", "review"])
    reviewer.undoing.take_back(reviewer.configuring.save(facts("wellbeing", label="mood")).entries)
    for refused in (
        lambda: reviewer.configure({"approvals": 2}),
        lambda: reviewer.undoing.take_back(cost.entries),
        lambda: reviewer.undoing.bring_back(1),
    ):
        with pytest.raises(Refusal, match="may not"):
            refused()


def test_restoring_revives_no_approval_of_another_meaning_and_overrides_nothing_unseen(study):
    study.release()
    seen = study.auditing.length()
    study.configure(formula("birth_year - calendar_year"))
    with pytest.raises(Stale):
        study.undoing.bring_back(1, seen=seen)
    study.undoing.bring_back(1, ["causes"])
    assert statuses(study) == ["proposed", "accepted"] and not study.diagnosing.approval().by
    assert study.restore(1).release.causes and statuses(study) == ["accepted", "accepted"]


def test_an_import_that_combines_readings_otherwise_needs_a_fresh_look(study):
    study.import_diary(*small_files(), settings={"reading": {"combine": {"symptom_pain": "mean"}}}, test_share=0)
    assert statuses(study) == ["accepted", "proposed"]


def test_a_rule_cannot_be_accepted_for_a_meaning_that_was_not_seen(study):
    study.reject(1)
    seen = study.auditing.length()
    study.configure(formula("birth_year - calendar_year"), reviewer="second")
    with pytest.raises(Stale, match="definition of age"):
        study.accept(1, seen=seen)


def test_no_release_drops_a_mandatory_rule_that_was_approved(study):
    study.configure({"approvals": 2})
    study.accept(2, reviewer="second")
    with pytest.raises(Refusal, match="Mandatory rule 1 was approved, but now it has 1 of 2 approvals"):
        study.release()
    study.accept(1, reviewer="second")
    study.add("wellbeing < 55", mandatory=True)  # never approved, so no patient relies on it
    assert "Mandatory rule 3 is left out: it has 1 of 2 approvals." in study.releasing.to_sign().cautions
    assert len(study.release().release.rules) == 2
    study.edit(1, "symptom_fever >= 55")
    with pytest.raises(Refusal, match="1 of 2 approvals"):
        study.release()
    study.reject(1, reviewer="second")
    with pytest.raises(Refusal, match="disputed"):
        study.release()
    study.settle(1, False)
    assert [rule.id for rule in study.release().release.rules] == [2]


@pytest.mark.parametrize("add", [False, True])
def test_a_mapping_that_was_changed_before_the_import_needs_a_fresh_look_too(study, add):
    study.configure({"reading": {"combine": {"symptom_pain": "mean"}}})
    assert statuses(study) == ["accepted", "accepted"]
    study.import_diary(*small_files(), test_share=0, add=add)
    combined = study.configuring.measures().described["symptom_pain"].combine == "mean"
    assert combined and statuses(study) == ["accepted", "proposed"]


@pytest.mark.parametrize("text", ["worst >= 95", "any(symptoms, each >= 95)"])
@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda diary: diary.assign(symptom_cough=5), "now also reads symptom_cough"),
        (lambda diary: diary.drop(columns="symptom_rash"), "no longer reads symptom_rash"),
    ],
    ids=["gains", "loses"],
)
def test_a_group_that_the_files_give_other_members_needs_a_fresh_look(tmp_path, text, change, why):
    diary, visits, people = small_files()
    diary["symptom_rash"] = diary["symptom_pain"].shift()
    study = Study(tmp_path / "groups.db", reviewer="first")
    study.import_diary(diary, visits, people, {"knowledge": {"groups": {"worst": ["symptom_*"]}}})
    study.add(text)
    study.add("symptom_pain >= 90")
    study.release()
    seen = study.auditing.length()
    effects = study.import_diary(change(diary), visits, people)["comparison"]["rules"]
    assert why in effects[0]["fresh_look"] and not effects[1]["fresh_look"]
    assert statuses(study) == ["proposed", "accepted"]
    with pytest.raises(Refusal, match=why):
        study.release()
    with pytest.raises(Stale, match=why):
        study.accept(1, seen=seen)
    study.undoing.bring_back(1)
    assert study.revert(1, 1)["status"] == "proposed"
    study.restore_version(1)
    study.revert(1, 1)
    assert statuses(study) == ["accepted", "accepted"]


def test_going_back_gives_the_approvals_back_and_a_column_that_returns_ends_none(study):
    diary, visits, people = small_files()
    rule = study.add("any(symptoms, each >= 95)")["id"]
    study.import_diary(diary.assign(symptom_cough=5), visits, people)
    assert study.rule(rule)["status"] == "proposed"
    study.restore_version(1)
    assert study.rule(rule)["status"] == "accepted"
    study.import_diary(diary, visits, confirm=True)
    study.import_diary(diary, visits, people)
    assert not study.releasing.to_sign().obstacles and statuses(study) == ["accepted", "accepted"]


def test_another_mapping_is_something_to_release(study):
    study.release()
    assert not study.releasing.to_sign().changes
    study.configure({"reading": {"time_zone": "Europe/Zurich"}})
    assert study.releasing.to_sign().changes == ["Time zone of the site: Europe/Zurich"]
    study.release()
    assert study.compare_releases(1, 2)["settings"] == ["Time zone of the site: Europe/Zurich"]
