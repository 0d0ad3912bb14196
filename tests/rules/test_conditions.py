"""The conditions that the learner may use are ones that a clinician can believe."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.cases import programme_cohort
from rules import Matcher, parse
from rules.learning.feedback import Feedback, Learning
from rules.learning.learner import Learner
from rules.learning.round import learn_rules
from rules.learning.suggestions import Adviser
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer
from tests.rules.planted import calendar, cohort_of, table_of

SEVERITY = np.array(["None", "Mild", "Moderate", "Severe", "Very severe"])


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def learned(cohort, **feedback):
    return [str(rule) for rule in learn_rules(cohort, Costs(), Learning(), Feedback(**feedback))]


def offered(cohort, **feedback):
    """Every candidate, with its bits."""
    learner = Learner.prepare(cohort, Matcher(cohort.days), Feedback(**feedback), Learning())
    candidates = learner.every_candidate
    return learner.board, {candidates.condition(each): candidates.bits[each] for each in range(len(candidates))}


def test_no_cut_holds_for_a_patient_whose_values_are_all_healthy(generator):
    diary = calendar(60, 40).assign(spo2=generator.integers(90, 101, 2400), glucose=generator.integers(50, 260, 2400))
    healthy = diary["patient_id"] < "P020"
    diary.loc[healthy, "spo2"] = generator.integers(96, 101, 800)
    diary.loc[healthy, "glucose"] = generator.integers(70, 181, 800)
    visits = diary[((diary["spo2"] >= 99) & (diary["glucose"] >= 160)) | (generator.random(2400) < 0.05)]
    columns = {"spo2": {"normal": [96, 100], "worse": "lower"}, "glucose": {"normal": [70, 180]}}
    cohort = cohort_of(diary, visits, 0, columns=columns)
    cuts = [c for c in offered(cohort)[1] if c.columns and "reported" not in str(c)]
    assert {"spo2 < 96", "glucose > 180", "glucose < 70"} <= set(map(str, cuts))
    fires = Matcher(cohort.days).fires
    assert [str(cut) for cut in cuts if fires(cut)[healthy].any()] == []


def test_without_a_range_a_condition_runs_the_way_its_measure_does_alone(generator):
    x = pd.DataFrame({"up": generator.normal(size=4000), "either": generator.normal(size=4000)}).round(2)
    y = generator.random(4000) < 0.02 + 0.2 * (x["up"] > 1) + 0.3 * (x["either"].abs() > 1.7)
    ways = {tuple(str(c).split()[:2]) for c in offered(table_of(x, y))[1] if "reported" not in str(c)}
    assert ways == {("up", ">="), ("either", ">="), ("either", "<")}


def test_where_being_measured_is_the_signal_the_rule_says_so(generator):
    drawn = generator.random(4000) < 0.05
    diary = calendar(100, 40).assign(pulse=80, lactate=np.where(drawn, generator.normal(2, 0.5, 4000).round(1), np.nan))
    assert learned(cohort_of(diary, diary[drawn & (generator.random(4000) < 0.5)], 0)) == ["reported(lactate)"]


def test_a_low_cut_suits_its_measure_and_reads_the_lowest_of_a_day(generator):
    morning = calendar(100, 40).assign(spo2=generator.integers(95, 101, 4000))
    evening = morning.sample(400, random_state=0).assign(spo2=generator.integers(88, 100, 400))
    cohort = cohort_of(pd.concat([morning, evening]), evening[evening["spo2"] < 93], 0)
    assert learned(cohort) == ["spo2 < 93"]


def test_words_in_order_are_cut_at_a_level_or_worse(generator):
    grade = generator.choice(5, 4000, p=[0.6, 0.25, 0.12, 0.025, 0.005])
    diary = calendar(100, 40).assign(pain=SEVERITY[grade])
    assert learned(cohort_of(diary, diary[grade >= 3], 0)) == ['pain >= "Severe"']


@pytest.mark.parametrize("daily_patients", [0, 60])
def test_a_fall_since_the_last_report_is_found_for_weekly_patients(generator, daily_patients):
    diary = calendar(120, 84)
    diary = diary[(diary["patient_id"] < f"P{daily_patients:03}") | (diary.index % 7 == 0)].copy()
    fell = (generator.random(len(diary)) < 0.03) & diary["patient_id"].duplicated()
    usual = generator.integers(50, 120, 120)[pd.factorize(diary["patient_id"])[0]]
    diary["weight"] = usual - 4 * fell.groupby(diary["patient_id"]).cumsum()
    cohort = cohort_of(diary, diary[fell], 0)
    (rule,) = learn_rules(cohort, Costs(), Learning())
    assert (Matcher(cohort.days).fires(rule) == cohort.positive).all()


def test_a_blood_count_from_days_before_joins_a_fever(generator):
    diary = calendar(150, 42).assign(symptom_fever=(generator.random(6300) < 0.1).astype(int))
    counts = generator.uniform(0.2, 5, 900).round(1)
    labs = diary.loc[::7, ["patient_id", "date"]].assign(neutrophils=counts)
    visits = diary[(np.repeat(counts, 7) < 1) & (diary["symptom_fever"] > 0)]
    cohort = cohort_of(
        diary, visits, 0, {"labs": labs}, columns={"neutrophils": {"normal": [1.5, 8], "worse": "lower"}}
    )
    assert learned(cohort) == ["latest(neutrophils, 10) < 1 and symptom_fever >= 1"]


def notes(generator, shares):
    """Visits follow the notes that end in an exclamation mark."""
    written = generator.choice(
        [*shares, "Slept well.", "A quiet day."], 4000, p=[*shares.values(), *[(1 - sum(shares.values())) / 2] * 2]
    )
    diary = calendar(100, 40).assign(note=written)
    return cohort_of(diary, diary[diary["note"].str.endswith("!")], 0)


def test_word_beginnings_and_other_spellings_count_together(generator):
    cohort = notes(generator, {"Withdrawal!": 0.01, "withdrawl!": 0.001, "Withdrawing!": 0.002, "wihtdrawal!": 0.001})
    assert learned(cohort) == ['note has ("withdraw*", "wihtdrawal")']
    assert 'note has "withdrawing"' in learned(cohort, barred_terms=frozenset({"withdrawal"}))


def test_a_term_comes_with_its_exceptions(generator):
    alarming = {f"{word} fever!": 0.002 for word in ("High", "Bad", "Some", "Awful", "Evening", "Slight", "Sudden")}
    cohort = notes(generator, alarming | {"No fever.": 0.012, "Hay fever.": 0.008})
    assert learned(cohort) == ['note has "fever" and not (note has ("no fever", "hay fever"))']


def test_each_candidate_fires_where_its_bits_say():
    cohort = programme_cohort(120, seed=0)
    board, candidates = offered(cohort)
    fires = Matcher(cohort.days).fires
    assert len(candidates) > 300
    assert [str(c) for c, bits in candidates.items() if (board.bits(fires(c)) != bits).any()] == []


def test_false_alarms_are_marked_by_the_sign_that_they_lack(generator):
    x = pd.DataFrame({"fever": generator.integers(0, 2, 400), "age": generator.integers(6, 10, 400) * 10})
    scorer = Scorer(table_of(x, (x["fever"] > 0) & (x["age"] >= 80)))
    (trait,) = Adviser(scorer, Feedback()).traits(scorer.matcher.fires(parse("fever >= 1")))
    assert (str(trait.condition), trait.of_false_alarms, trait.of_catches) == ("age < 80", 1, 0)


def test_a_long_watch_is_no_sign_since_it_would_alert_on_a_healthy_patient():
    diary = calendar(100, 20).assign(pulse=80)
    last_days = diary[(diary["patient_id"] < "P015") & (diary.index % 20 == 19)]
    short = diary[(diary["patient_id"] < "P020") | (diary.index % 20 < 8)]
    assert learned(cohort_of(short, last_days)) == []


def test_having_hardly_reported_of_late_is_a_sign(generator):
    diary = calendar(80, 90).assign(age=60, pulse=generator.choice([79, 80], 7200))
    day, fading = diary.index % 90, diary["patient_id"] < "P030"
    # Everyone skips three days now and then, so no one gap tells who is fading.
    kept = np.where(fading & (day >= 60), day % 4 == 0, (day % 30 < 20) | (day % 30 > 22))
    cohort = cohort_of(diary[kept], diary[fading & (day > 70) & (day % 4 == 0)])
    (rule,) = learned(cohort)
    assert rule.startswith("days(reported(pulse), ") and "<" in rule
    assert parse(rule) not in offered(cohort, barred_columns=frozenset({"days_since_entry"}))[1]


def test_a_tally_is_counted_in_days_and_not_averaged(generator):
    diary = calendar(60, 40).assign(falls=generator.choice([0, 1, 2], 2400, p=[0.85, 0.1, 0.05]))
    conditions = set(map(str, offered(cohort_of(diary, diary[diary["falls"] > 0].iloc[::4]))[1]))
    assert "days(falls >= 1, 14) >= 2" in conditions
    assert [condition for condition in conditions if "mean" in condition] == []


def test_a_cut_that_most_of_a_sparse_measures_values_meet_is_not_offered(generator):
    glucose = np.where(generator.random(6000) < 0.3, generator.uniform(60, 300, 6000).round(), np.nan)
    outcome = generator.random(6000) < np.where(glucose < 260, 0.3, 0.02)
    cuts = [c for c in offered(table_of(pd.DataFrame({"glucose": glucose}), outcome))[1] if "<" in str(c)]
    assert cuts and max(cut.right.value for cut in cuts) <= 225


def test_an_exception_is_counted_as_it_will_fire(generator):
    alarming = {f"{word} fever!": 0.002 for word in ("High", "Bad", "Some", "Awful", "Evening", "No fever. Then")}
    cohort = notes(generator, alarming | {"No fever.": 0.03})
    board, candidates = offered(cohort)
    rule = parse('note has "fever" and not note has "no fever"')
    assert (candidates[rule] == board.bits(Matcher(cohort.days).fires(rule))).all()


@pytest.mark.parametrize(
    ("harmless", "alarming"),
    [
        ("I haven't had a fever.", "I have had a fever since last night."),
        ("Haven't got fever.", "Got fever now."),
        ("The fever has gone.", "The fever has got much worse."),
    ],
)
def test_an_exception_keeps_its_negating_word(generator, harmless, alarming):
    written = {f"{word} fever!": 0.002 for word in ("High", "Bad", "Some", "Awful", "Evening", "Slight")}
    (rule,) = learned(notes(generator, written | {harmless: 0.03}))
    diary = calendar(1, 2).assign(note=[harmless, alarming])
    assert Matcher(cohort_of(diary, diary.tail(1)).days).fires(parse(rule)).tolist() == [False, True]


def test_a_bar_on_a_word_reaches_its_misspellings(generator):
    cohort = notes(generator, {"Withdrawal!": 0.01, "Withdrawl!": 0.005})
    assert learned(cohort) and learned(cohort, barred_terms=frozenset({"withdrawal"})) == []
