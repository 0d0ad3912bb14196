"""Who is the same patient in two data versions.

Exports spell ids anew (S012, S-012, 12), and a plain table may have none. So a patient is known by their id, else by
their id without its punctuation, else by their *fingerprint*: a hash of their first rows.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from diaries.days import Days, Integers, Numbers
from diaries.ids import folded

FIRST_ROWS = 7
_UNREPORTED = np.finfo(float).min  # NaN has many spellings as bytes


def has_ids(days: Days) -> bool:
    """False for a table whose rows are only numbered: those numbers shift when a row is deleted."""
    return days.dated or not all(re.fullmatch(r"row-\d+", patient_id) for patient_id in days.patient_ids)


def recognised(new: Days, old: Days) -> Integers:
    """For each patient of `new`, their position in `old`, or -1."""
    places = np.full(len(new.patient_ids), -1)
    by_id = has_ids(new) and has_ids(old)
    if by_id:
        places = pd.Index(old.patient_ids).get_indexer(new.patient_ids)
    if by_id and _both_have_others(places, old):
        _pair(places, list(map(folded, new.patient_ids)), list(map(folded, old.patient_ids)), only_unique=True)
    if not _both_have_others(places, old):
        return places
    for names in dict.fromkeys([_diary_columns(old), fingerprint_columns(old)]):
        columns = [name for name in names if name in new.catalogue]
        # Rows without an id that agree in every value are interchangeable. Patients are not.
        _pair(places, fingerprints(new, columns), fingerprints(old, columns), only_unique=by_id)
    return places


def fingerprint_columns(days: Days) -> tuple[str, ...]:
    """Without any that may only number the rows, and so shift with them."""
    names = _diary_columns(days)
    return tuple(name for name in names if days.dated or not _counts_up(days, name)) or names


def fingerprints(days: Days, columns: Sequence[str], rows: int = FIRST_ROWS) -> list[str | None]:
    """For each patient; None for one without an entry. A column that is not there counts as unreported."""
    entries = np.flatnonzero(days.entry)
    patient = days.patient[entries]
    early = entries[np.arange(len(entries)) - np.searchsorted(patient, patient) < rows]
    table = np.column_stack([days.day[early], *(_as_numbers(days, name, early) for name in columns)])
    table = np.nan_to_num(table + 0.0, nan=_UNREPORTED)
    bounds = np.searchsorted(days.patient[early], np.arange(len(days.patient_ids) + 1)).tolist()
    return [
        hashlib.sha256(table[first:stop].tobytes()).hexdigest() if columns and first < stop else None
        for first, stop in pairwise(bounds)
    ]


def _both_have_others(places: Integers, old: Days) -> bool:
    return bool((places >= 0).sum() < min(len(places), len(old.patient_ids)))


def _pair(places: Integers, new: Sequence[Hashable], old: Sequence[Hashable], only_unique: bool) -> None:
    """Fills in `places` for those who are still unpaired and have equal keys."""
    candidates, seekers = defaultdict(list), defaultdict(list)
    for place in np.setdiff1d(np.arange(len(old)), places).tolist():
        candidates[old[place]].append(place)
    for patient in np.flatnonzero(places < 0).tolist():
        seekers[new[patient]].append(patient)
    for key, patients in seekers.items():
        if key is not None and (not only_unique or len(patients) == len(candidates[key]) == 1):
            for patient, place in zip(patients, candidates[key], strict=False):
                places[patient] = place


def _diary_columns(days: Days) -> tuple[str, ...]:
    """Side tables and the patients file may come and go."""
    return tuple(measure.name for measure in days.catalogue if measure.source == "diary")


def _counts_up(days: Days, name: str) -> bool:
    if days.catalogue[name].kind != "number":
        return False
    steps = np.diff(days.values(name))
    return bool(len(steps) and (steps > 0).all() and np.median(steps) == 1)


def _as_numbers(days: Days, name: str, rows: Integers) -> Numbers:
    if name not in days.catalogue:
        return np.full(len(rows), np.nan)
    values = days.values(name)[rows]
    if not isinstance(values, pd.Categorical):
        return np.asarray(values, float)
    values = values.remove_unused_categories()
    hashes = [int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) for text in values.categories]
    return np.array([*hashes, np.nan])[values.codes]
