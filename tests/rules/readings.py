"""One patient's days, written out in the test that uses them."""

import numpy as np
import pandas as pd

from diaries.days import Days
from diaries.measures import Catalogue, Measure
from diaries.readings import Readings

GRADES = ("None", "Mild", "Moderate", "Severe", "Very severe")


def readings_of(day, facts=None, side_only=(), in_hospital=(), **columns):
    """A cell is a reading, a tuple of them, or None. `facts` describe the measures, and may add formulas."""
    facts, loaded, measures = facts or {}, {}, []
    for name, cells in columns.items():
        cells = [cell if isinstance(cell, tuple) else () if cell is None else (cell,) for cell in cells]
        values = [*cell for cell in cells]
        words = any(isinstance(value, str) for value in values)
        rows = np.repeat(np.arange(len(cells)), [len(cell) for cell in cells])
        loaded[name] = Readings(rows, pd.Categorical(values) if words else np.array(values, float))
        kind = "text" if name == "note" else "category" if words else "number"
        measures.append(Measure.named(name, kind, **facts.get(name, {})))
    measures += [Measure(name, "number", **facts[name]) for name in facts if name not in columns]
    masks = [np.isin(day, days) if days else None for days in (side_only, in_hospital)]
    ids, patient = np.array(["a"], object), np.zeros(len(day), int)
    return Days(ids, patient, np.array(day), Catalogue(measures), loaded.__getitem__, True, *masks)
