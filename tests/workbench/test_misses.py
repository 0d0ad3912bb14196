def test_a_score_that_missed_names_its_cut_off_and_not_its_items(demo):
    missed = demo.misses("score(3: symptom_fever > 0, 1: wellbeing < 101) >= 4 and wellbeing < 99")
    assert "a total of 4 points or more" in {miss["failing"] for miss in missed}
