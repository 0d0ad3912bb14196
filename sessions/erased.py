"""Knowing an erased patient in a later import, by the salted hashes that their erasure left."""

import re
from collections.abc import Collection

import numpy as np

from diaries.days import Days, Mask
from diaries.ids import folded, loose_id
from sessions import identity
from sessions.entries.data import Erasure, Fingerprint
from sessions.log import digest
from sessions.state import State


def is_erased(patient_id: str, state: State) -> bool:
    """Under this very spelling."""
    return any(
        entry.body.folded and digest(entry.body.salt, patient_id) in entry.body.exact for entry in state.erasures
    )


def erased_ids(ids: Collection[str], others: Collection[str], state: State) -> set[str]:
    """Those that were erased, however they are spelt now. `others` are known to be somebody else: 007 beside 7."""
    found: set[str] = set()
    for erasure in (entry.body for entry in state.erasures if entry.body.patient or entry.body.folded):
        exact = {id_ for id_ in ids if digest(erasure.salt, id_) in erasure.exact}
        found |= exact or {id_ for id_ in ids if id_ not in others and spelt_alike(id_, erasure)}
    return found


def erased_rows(days: Days, unknown: Mask, state: State) -> set[str]:
    """The ids of those among the `unknown` patients whose first rows are an erased patient's."""
    found: set[str] = set()
    by_id = identity.has_ids(days)
    for entry in state.erasures if unknown.any() else ():
        if mark := entry.body.fingerprint:
            prints = identity.fingerprints(days, mark.columns, mark.rows)
            alike = [at for at in np.flatnonzero(unknown) if digest(entry.body.salt, prints[at]) == mark.hash]
            ids = [patient_id for patient_id in days.patient_ids[alike] if patient_id not in found]
            if len(ids) == 1 or not by_id:
                found.update(ids[:1])
    return found


def may_hide_erased(days: Days, state: State) -> bool:
    """Whether rows without ids lack what an erased patient could be known by."""
    marks = [entry.body.fingerprint for entry in state.erasures if entry.body.versions]
    checkable = all(mark and all(name in days.catalogue for name in mark.columns) for mark in marks)
    return not checkable and not identity.has_ids(days)


def fingerprint_of(days: Days, patient_id: str, salt: str) -> Fingerprint | None:
    if patient_id not in days.patient_ids:
        return None
    patient, columns = days.patient_number(patient_id), identity.fingerprint_columns(days)
    rows = min(identity.FIRST_ROWS, int(days.entry[days.rows_of(patient)].sum()))
    found = identity.fingerprints(days, columns, rows)[patient]
    return Fingerprint(columns=list(columns), rows=rows, hash=digest(salt, found)) if found else None


def spelt_alike(patient_id: str, erasure: Erasure) -> bool:
    if not erasure.patient:
        return digest(erasure.salt, folded(patient_id)) in erasure.folded
    spellings = (patient_id, re.sub(r"[\W_]", "", patient_id))
    return any(digest(erasure.salt, loose_id(spelling)) == erasure.patient for spelling in spellings)
