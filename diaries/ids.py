"""The same patient under the spellings that spreadsheets give an id."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from diaries.readings import Integers


def loose_id(patient_id: str) -> str:
    return re.sub(r"^0*(\d+)(\.0+)?$", r"\1", patient_id).lower()


def match_ids(ids: Sequence[str] | np.ndarray, known: Sequence[str] | np.ndarray) -> Integers:
    """Each id's position in `known`, or -1.

    Spreadsheets turn 007 into 7, so such a spelling matches too, where only one patient can be meant.
    """
    exact = {patient_id: place for place, patient_id in enumerate(known)}
    places = np.array([exact.get(patient_id, -1) for patient_id in ids], int)
    if len(known) and (places < 0).any():
        taken, spellings = set(places.tolist()), Counter(map(loose_id, known))
        loose = {loose_id(id_): at for id_, at in exact.items() if spellings[loose_id(id_)] == 1 and at not in taken}
        for unmatched in np.flatnonzero(places < 0).tolist():
            places[unmatched] = loose.get(loose_id(ids[unmatched]), -1)
    return places
