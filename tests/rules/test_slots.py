"""What the editor does to a rule: forms that make conditions, and slots that change them."""

import pytest

from diaries.measures import Catalogue, Measure
from rules.language import editing
from rules.language import nodes as n
from rules.language.forms import Blanks, forms_for, made, whens_for
from rules.language.parser import parse
from rules.language.slots import filled, slots

SCALE = ("None", "Mild", "Moderate", "Severe")
CATALOGUE = Catalogue(
    [
        Measure.named("wellbeing", "number"),
        Measure.named("symptom_pain", "category", levels=SCALE),
        Measure.named("symptom_rash", "category", levels=SCALE),
        Measure.named("drug_chemo", "number", "events", yes_no=True),
        Measure.named("neutrophils", "number", "events"),
        Measure.named("tumour", "category", "patients"),
        Measure.named("note", "text"),
    ]
)
BLANKS = Blanks(amount=2, by=2, level="Mild", days=10, words=("vomit*", "sick"), choices=("Mild",))
SCORE = 'score(2: wellbeing < 40, highest(1: neutrophils < 2, 3: neutrophils < 1)) >= 3 ("call" from 2)'


def changed(text, **by_label):
    rule = parse(text, CATALOGUE)
    wanted = {label.replace("_", " "): value for label, value in by_label.items()}
    values = {(slot.path, slot.what): wanted[slot.label] for slot in slots(rule, CATALOGUE) if slot.label in wanted}
    return str(editing.tidied(filled(rule, values)))


@pytest.mark.parametrize("measure", CATALOGUE, ids=lambda measure: measure.name)
def test_every_form_that_is_offered_makes_a_rule_whose_slots_hold_what_it_says(measure):
    offered = [(form, when) for form in forms_for([measure], True) for when in whens_for(form, [measure], True)]
    assert offered
    for form, when in offered:
        rule = parse(str(made(form, when, n.Name(measure.name), BLANKS)), CATALOGUE)
        assert filled(rule, {(slot.path, slot.what): slot.value for slot in slots(rule, CATALOGUE)}) == rule


def test_a_fall_is_typed_as_its_size():
    assert [slot.value for slot in slots(parse("change(wellbeing, 3) <= -40"), CATALOGUE)] == [3, 40]
    assert changed("change(wellbeing, 3) <= -40", Threshold=20) == "change(wellbeing, 3) <= -20"
    since = "wellbeing - previous(wellbeing, 10) <= "
    assert changed(f"{since}-40", Threshold=20) == f"{since}-20"


def test_lately_has_one_field_for_its_look_back_and_its_limit():
    assert changed("days_since(drug_chemo > 0, 21) <= 21", Within_days=30) == "days_since(drug_chemo > 0, 30) <= 30"
    assert changed("days_since(drug_chemo > 0, 21) <= 14", Within_days=30) == "days_since(drug_chemo > 0, 30) <= 14"


def test_a_groups_word_is_picked_from_its_members_scale():
    rule = parse('any(symptoms, each >= "Severe")', CATALOGUE)
    assert next(slots(rule, CATALOGUE)).about.levels == SCALE
    assert changed(str(rule), Answer="Mild", How_many_of_them=2) == 'any(2, symptoms, each >= "Mild")'


def test_setting_how_many_must_hold_moves_no_part_until_the_rule_is_tidied():
    rule = parse("wellbeing < 1 and (wellbeing < 2 or wellbeing < 3)")
    both = filled(rule, {((1,), "need"): 2})
    assert str(editing.tidied(editing.without(both, (1, 0)))) == "wellbeing < 1 and wellbeing < 3"


def test_a_score_loses_items_one_by_one():
    rule = parse(SCORE, CATALOGUE)
    left = []
    while rule:
        left.append([item.points for _, item in editing.items(rule)])
        rule = editing.without(rule, list(editing.items(rule))[-1][0])
    assert left == [[2, 1, 3], [2, 1], [2]]


def test_a_scores_two_cutoffs_change_together():
    lowered = changed(SCORE, Alert_from_a_total_of=2, Milder_action=n.Milder("call", 1))
    assert lowered.endswith('>= 2 ("call" from 1)')


def test_a_new_condition_starts_on_the_worse_side():
    assert forms_for([CATALOGUE["wellbeing"]], True)[0] == "is below"
    assert forms_for([CATALOGUE["neutrophils"]], True)[0] == "is at least"  # nothing says which way is worse
