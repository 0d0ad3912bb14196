import pandas as pd
import pytest

from diaries.simulation.programme import SEVERITY, simulate_programme


@pytest.fixture(scope="module")
def programme():
    return simulate_programme(200, seed=1)


def test_the_seed_decides_everything():
    first, again, other = (simulate_programme(10, seed) for seed in (3, 3, 4))
    pd.testing.assert_frame_equal(first.diary, again.diary)
    assert not first.diary.equals(other.diary)


def test_half_the_patients_answer_weekly_and_in_words(programme):
    days = programme.diary.assign(day=pd.to_datetime(programme.diary["date"].str[:10]))
    gaps = days.drop_duplicates(["patient_id", "day"]).groupby("patient_id")["day"].agg(lambda day: day.diff().median())
    assert (gaps.dt.days >= 7).sum() == (gaps.dt.days <= 2).sum() == 100
    assert set(programme.diary["fatigue"].dropna()) == set(SEVERITY)


def test_nobody_has_a_visit_during_a_stay(programme):
    visits = programme.visits
    discharged = visits.groupby("patient_id")["discharge_date"].shift().dropna()
    assert len(discharged)
    assert (visits["date"][discharged.index].str[:10] > discharged).all()


def test_risk_rises_by_degrees(programme):
    days = programme.diary.assign(date=programme.diary["date"].str[:10]).merge(programme.truth)
    risks = days.groupby("breathlessness")["risk"].mean()[list(SEVERITY[:4])]
    assert risks.is_monotonic_increasing


def test_an_export_holds_only_its_days_and_everyone_enrolled(programme):
    march = programme.between("2025-03-01", "2025-03-31")
    assert set(march.diary["date"].str[:7]) == set(march.labs["date"].str[:7]) == {"2025-03"}
    assert set(march.diary["patient_id"]) <= set(march.patients["patient_id"]) < set(programme.patients["patient_id"])
