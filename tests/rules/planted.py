"""Small simulated data with a known truth, for the learner's tests."""

import numpy as np
import pandas as pd

from diaries.reading.layout import Reading
from diaries.reading.outcomes import read_cohort, read_outcome_table
from rules.knowledge.knowledge import Knowledge


def calendar(patients, days):
    ids = np.repeat([f"P{number:03}" for number in range(patients)], days)
    return pd.DataFrame({"patient_id": ids, "date": np.tile(pd.date_range("2026-01-01", periods=days), patients)})


def cohort_of(diary, visits, horizon=3, events=(), **knowledge):
    knowledge = Knowledge(**knowledge)
    visits = visits[["patient_id", "date"]]
    cohort = read_cohort(diary, visits, None, Reading(), horizon, events, facts=knowledge.columns).cohort
    return cohort.described_by(knowledge.applied(cohort.days.catalogue))


def table_of(x, y):
    return read_outcome_table(x.assign(outcome=y), "outcome", None, Reading()).cohort


def graded(seed, rows):
    """Risk rises a little with each of four measures, so no conjunction is the true rule."""
    generator = np.random.default_rng(seed)
    x = pd.DataFrame(generator.normal(size=(rows, 6)).round(2), columns=list("abcdef"))
    return x, generator.random(rows) < 1 / (1 + np.exp(1.5 - 1.2 * x[list("abcd")].sum(axis=1)))
