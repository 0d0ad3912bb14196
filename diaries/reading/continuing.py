"""A new month's files, read on top of the record so far."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from diaries.days import day_keys
from diaries.measures import Catalogue, column_key
from diaries.reading.layout import Reading
from diaries.readings import Readings
from diaries.record import NO_TIME, Record, Visit, merged

_MINUTES = 2048  # more than a day has


def typed_like(earlier: Record, reading: Reading) -> Reading:
    """One month may have too few answers to show a column's type."""
    given = set(map(column_key, reading.types))
    kinds = {m.name: m.kind for m in earlier.catalogue if column_key(m.name) not in given and len(earlier.load(m.name))}
    return reading.model_copy(update={"types": kinds | reading.types})


def continued(earlier: Record, new: Record) -> Record:
    """Exports overlap. A new reading replaces the measure's old ones of that time, and the day's untimed ones."""
    whole = merged([earlier, new])
    moments, first_new = whole.moments, len(earlier.moments.day)
    _, days = np.unique(day_keys(moments.patient, moments.day), return_inverse=True)
    times = days * _MINUTES + moments.minute

    def load(name: str) -> Readings:
        readings = whole.load(name)
        if whole.catalogue[name].source == "patients":
            return readings
        rows, old = readings.row, readings.row < first_new
        untimed = moments.minute[rows] == NO_TIME
        again = np.isin(times[rows], times[rows[~old]]) | (untimed & np.isin(days[rows], days[rows[~old]]))
        return readings.take(~(old & again))

    catalogue = Catalogue(
        replace(each, combine=new.catalogue[each.name].combine) if each.name in new.catalogue else each
        for each in whole.catalogue
    )  # the newest mapping says how a day's readings are combined, on the earlier days too
    return replace(whole, catalogue=catalogue, load=cache(load), doubts=list(dict.fromkeys(whole.doubts)))


def newest_visits(visits: Sequence[Visit], first_new: int) -> list[Visit]:
    """A visit that is sent again may have gained its discharge or its cause."""
    again = {(visit.patient_id, visit.day) for visit in visits[first_new:]}
    return [*(visit for visit in visits[:first_new] if (visit.patient_id, visit.day) not in again), *visits[first_new:]]
