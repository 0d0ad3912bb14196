"""What a study says of a point score, outside the app."""


def test_a_milder_action_is_counted_wherever_the_rules_figures_are_shown(graded):
    score = "score(2: symptom_pain >= 3, 2: symptom_nausea >= 3, 1: symptom_cough >= 3)"
    own, lower = (graded.preview(f"{score} >= {total}") for total in (4, 2))
    added = {"visits": lower["visits"] - own["visits"], "false_alarms": lower["fp"] - own["fp"]}
    assert own["milder"] is None and added["false_alarms"] > 1000
    rule = graded.add(f'{score} >= 4 ("call" from 2)')
    assert graded.rule(rule["id"])["milder"] == graded.preview(rule["rule"])["milder"]
    assert graded.rule(rule["id"])["milder"] == {"action": "call", "cutoff": 2, **added}
    assert graded.preview("symptom_pain >= 3")["adds_false_alarms"] == 0  # the calls cover those days
    graded.release()
    assert f"adds {added['visits']} visits and {added['false_alarms']:,} false alarms" in graded.export(format="html")


def test_before_sign_off_a_changed_score_is_told_item_by_item(graded):
    rule = graded.add("score(2: symptom_pain >= 3, 2: symptom_nausea >= 3, 1: symptom_cough >= 3) >= 4")
    graded.release()
    graded.edit(rule["id"], "score(2: symptom_pain >= 3, 3: symptom_nausea >= 3, 1: symptom_cough >= 3) >= 5")
    assert graded.releasing.to_sign().changes == [
        "Rule 1 no longer gives 2 points if nausea is 3 or more",
        "Rule 1 now gives 3 points if nausea is 3 or more",
        "Rule 1 changes from “It alerts from a total of 4. Action: Visit.” "
        "to “It alerts from a total of 5. Action: Visit.”",
    ]
