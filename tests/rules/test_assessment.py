from dataclasses import replace

import numpy as np
import pytest

from rules.alerting.budget import Budget
from rules.language.parser import parse
from rules.planning.search import Option
from rules.scoring.scorer import Scorer
from rules.scoring.workload import burden, workload
from tests.rules.assessments import assessed
from tests.tables import cohort_of, days_of


def one_patient(pain, visits):
    return cohort_of(days_of(["A"] * len(pain), range(len(pain)), pain=pain), [("A", day) for day in visits])


def test_a_muted_day_is_no_miss_once_its_visit_was_warned_of():
    cohort = one_patient([0, 0, 0, 9, 9, 9, 9, 0], visits=[6])
    plain, muted = assessed(cohort, "pain > 5"), assessed(cohort, "pain > 5", cooldown_days=3)
    assert (plain.counts.alerts, muted.counts.alerts) == (4, 1)
    assert (plain.cost, muted.cost, muted.cost_never, muted.counts.warned_ahead) == (0, 0, 40, 1)


def test_a_visit_whose_alerts_were_all_muted_is_missed():
    found = assessed(one_patient([0, 0, 9, 9, 9, 0, 0], visits=[6]), "pain > 5", cooldown_days=3)
    assert (found.counts.warned, found.counts.fn, found.counts.fp) == (0, 4, 1)


def test_an_escalated_alert_warns_of_a_visit():
    cohort = one_patient([0, 0, 9, 0], visits=[3])
    advice = [("pain > 5", "monitor"), ("pain > 6", "home-care")]
    assert [assessed(cohort, *advice, escalate_to=to).counts.warned_ahead for to in ("", "call")] == [0, 1]


def test_a_visit_without_an_entry_is_missed_and_costs_as_much_as_any_other():
    days = days_of(["A"] * 4 + ["B"], [3, 4, 5, 6, 0], pain=[9, 9, 9, 9, 0])
    found = assessed(cohort_of(days, [("A", 6), ("B", 6)]), "pain > 5").as_dict()
    assert (found["visits_ahead"], found["visits_total"], found["visits_without_entry"]) == (1, 2, 1)
    assert (found["recall"], found["cost"], found["baseline"]) == (0.5, 40, 80)


def test_workload_is_per_calendar_day():
    weekly = cohort_of(days_of(["A"] * 8, range(0, 50, 7), pain=[9] * 8), [])
    assert workload(assessed(weekly, "pain > 5")) == [
        {"action": "visit", "recipient": "oncologist", "alerts": 8, "per_100_days": 16}
    ]


@pytest.mark.parametrize(("followup_end", "silences"), [(None, 15), ({"B": 9}, 5)])
def test_silence_counts_patients_who_stop_for_good(followup_end, silences):
    days = days_of(["A"] * 20 + ["B"] * 3, [*range(20), 0, 1, 2], pain=[0] * 23)
    found = assessed(cohort_of(days, [("B", 8)], followup_end=followup_end), "pain > 5", silent_days=3)
    assert [(load["action"], load["alerts"]) for load in workload(found)] == [("call", silences)]
    assert found.counts.warned == 0


def test_periods_add_up_and_a_warning_reaches_into_the_next():
    whole = assessed(one_patient([9, 0, 0, 0, 9, 0, 0, 0], visits=[6]), "pain > 5")
    early, late = whole.between(0, 4), whole.between(5, 7)
    assert (early.by_patient + late.by_patient == whole.by_patient).all()
    assert (early.counts.visits, late.counts.warned_ahead, late.counts.alerts) == (0, 1, 0)


def test_the_busy_day_knows_chance_from_the_calendar():
    patient, day = np.repeat([f"{p:03}" for p in range(100)], 140), np.tile(np.arange(140), 100)
    draw, site = np.random.default_rng(0).random(len(day)), Budget(patients=1000, recipients={"oncologist": 50})

    def duty(alerting):
        return burden(assessed(cohort_of(days_of(patient, day, pain=9.0 * alerting), []), "pain > 5"), site)

    even, mondays = duty(draw < 0.1), duty((draw < 0.7) & (day % 7 == 0))
    assert [each["duties"][0]["mean_day"] for each in (even, mondays)] == pytest.approx([100, 100], abs=5)
    assert 110 < even["duties"][0]["busy_day"] < 130 and 650 < mondays["duties"][0]["busy_day"] < 780
    assert "oncologist, who can take 50" in even["over_budget"][0]


def test_days_in_hospital_are_neither_monitored_nor_silent():
    cohort = cohort_of(days_of(["A"] * 3, [0, 1, 14], pain=[0] * 3), [("A", 2)])
    stay = replace(cohort, visits=replace(cohort.visits, discharge=np.array([10.0])))
    found = assessed(stay, "pain > 5", silent_days=3)
    assert (found.counts.patient_days, found.alerts[1].tolist()) == (8, [12, 13])


def test_a_day_muted_before_the_first_warning_is_still_a_miss():
    found = assessed(one_patient([0, 0, 9, 9, 9, 9, 9], visits=[6]), "pain > 5", cooldown_days=2)
    assert (found.counts.fn, found.counts.tp, found.counts.muted) == (2, 1, 1)


def test_an_alert_on_the_visits_own_day_is_no_warning_ahead():
    cohort = one_patient([0, 0, 0, 9], visits=[3])
    found = assessed(cohort, "pain > 5")
    assert (found.counts.warned, found.counts.warned_ahead) == (1, 0)
    assert not Option.of(parse("pain > 5"), found.alerter, Scorer(cohort)).warns.any()


def test_all_alerts_count_towards_the_overall_budget():
    found = assessed(one_patient([9, 0, 1, 0], visits=[]), "pain > 5", ("pain = 1", "monitor"))
    assert [len(burden(found, Budget(per_100_days=limit))["over_budget"]) for limit in (0, 49, 50)] == [0, 1, 0]
