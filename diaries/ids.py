"""The same patient under the spellings that spreadsheets give an id."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from diaries.readings import Integers

_AS_FLOAT, _LEADING_ZEROS = re.compile(r"^(\d+)\.0+$"), re.compile(r"(?<!\d)0+(?=\d)")
_PUNCTUATION, _NOT_BETWEEN_DIGITS = re.compile(r"[\W_]+"), re.compile(r"(?<!\d)-|-(?!\d)")


def loose_id(patient_id: str) -> str:
    """What erasures of study schema 1 hashed."""
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", patient_id).lower()


def folded(patient_id: str) -> str:
    """Without case, punctuation, leading zeros, or the .0 that a spreadsheet adds. 1-12 and 11-2 stay apart."""
    text = _AS_FLOAT.sub(r"\1", patient_id.strip().casefold())
    text = _LEADING_ZEROS.sub("", text)
    text = _PUNCTUATION.sub("-", text)
    return _NOT_BETWEEN_DIGITS.sub("", text) or patient_id


def match_ids(ids: Sequence[str] | np.ndarray, known: Sequence[str] | np.ndarray) -> Integers:
    """Each id's position in `known`, or -1.

    Spreadsheets turn 007 into 7, and exports S012 into S-012. Such a spelling matches too, where only one patient
    can be meant.
    """
    exact = {patient_id: place for place, patient_id in enumerate(known)}
    places = np.array([exact.get(patient_id, -1) for patient_id in ids], int)
    if len(known) and (places < 0).any():
        taken, spellings = set(places.tolist()), Counter(map(folded, known))
        loose = {folded(id_): at for id_, at in exact.items() if spellings[folded(id_)] == 1 and at not in taken}
        for unmatched in np.flatnonzero(places < 0).tolist():
            places[unmatched] = loose.get(folded(ids[unmatched]), -1)
    return places
