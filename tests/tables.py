"""Tiny tables, written out in the test that uses them."""

import numpy as np
import pandas as pd

from diaries.cohort import Cohort, Visits
from diaries.days import Days
from diaries.measures import Catalogue, Measure


def days_of(patient, day, **columns):
    """Rows must be sorted. A column with a string in it is text; None is unreported."""
    ids, codes = np.unique(np.array(patient, object), return_inverse=True)
    values, catalogue = {}, []
    for name, cells in columns.items():
        text = any(isinstance(cell, str) for cell in cells)
        values[name] = pd.Categorical(cells) if text else np.array(cells, float)
        catalogue.append(Measure.named(name, "text" if text else "number"))
    return Days(ids, codes, np.array(day, int), Catalogue(catalogue), values.__getitem__)


def cohort_of(days, visits, horizon=3, followup_end=None):
    """`visits` are sorted (patient, day) pairs; `followup_end` maps patients to a day."""
    patient = np.array([days.patient_number(who) for who, _ in visits], int)
    day = np.array([when for _, when in visits], int)
    ends = np.array([(followup_end or {}).get(who, np.nan) for who in days.patient_ids], float)
    return Cohort(days, Visits(patient, day, pd.DataFrame(index=range(len(day)))), horizon, ends)
