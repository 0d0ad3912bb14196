"""The record: patients, and what happened to them when. Every reader ends here, and nothing later knows of files.

A *moment* is one row of a diary or a side table: a patient, a day and perhaps a time. A measure's *readings* each
belong to a moment, or, for what the patients file says, to a patient. *Visits* are the unplanned ones, with their
stays. *Doubts* are what a reader could not trust, kept so that a person can be asked.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from diaries.days import Days, day_keys
from diaries.errors import Refusal
from diaries.ids import match_ids
from diaries.measures import Catalogue, Measure, column_key
from diaries.readings import Integers, Mask, Numbers, Readings

NO_TIME = -1
_NO_ANSWERS = pd.Categorical([], pd.Index([], dtype="str"))


class Moments(NamedTuple):
    patient: Integers  # a position in the record's `patient_ids`
    day: Integers  # in a plain table, a number for each of a patient's rows
    minute: Integers  # of the day, or NO_TIME
    entry: Mask  # an answered diary row, and not a side table's

    def take(self, kept: Mask) -> Moments:
        return Moments(self.patient[kept], self.day[kept], self.minute[kept], self.entry[kept])


NO_MOMENTS = Moments(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int16), np.empty(0, bool))


class Visit(NamedTuple):
    patient_id: str
    day: int
    minute: int = NO_TIME
    discharge: int | None = None  # the day on which the patient went home
    details: Mapping[str, str] = {}  # such as the cause; never learned from
    planned: bool = False  # an elective admission: a stay, but nothing to warn of


class Doubt(NamedTuple):
    """Something that was entered for a patient and cannot be trusted."""

    patient_id: str  # empty if that is what could not be read
    day: int | None
    measure: str  # empty if it is about a whole row
    text: str  # as it was entered
    why: str  # follows the text in a sentence, such as "is not a number"


@dataclass(frozen=True, eq=False)
class Record:
    patient_ids: NDArray[np.object_]  # sorted
    moments: Moments
    catalogue: Catalogue
    load: Callable[[str], Readings] = field(repr=False)  # by the catalogue's spelling, on first use
    followup_end: Numbers  # a day number for each patient; NaN where there is none
    visits: Sequence[Visit] = ()
    doubts: Sequence[Doubt] = ()
    dated: bool = True

    def described_by(self, catalogue: Catalogue) -> Self:
        return replace(self, catalogue=catalogue)

    def days(self) -> Days:
        moments = self.moments
        first, row_of_moment = _distinct(day_keys(moments.patient, moments.day))
        patient, day = moments.patient[first], moments.day[first]
        side_only = np.ones(len(first), bool)
        side_only[row_of_moment[moments.entry]] = False
        in_hospital = self.in_hospital(patient, day)

        def load(name: str) -> Readings:
            if self.catalogue[name].source == "patients":
                return _on_each_day(self.load(name), patient)
            return self.load(name).moved(row_of_moment)

        return Days(
            self.patient_ids,
            patient,
            day,
            self.catalogue,
            load,
            self.dated,
            side_only if side_only.any() else None,
            in_hospital if in_hospital.any() else None,
        )

    def in_hospital(self, patient: Integers, day: Integers | int) -> Mask:
        """Between admission and discharge. Both of those days are partly spent at home, and so are not."""
        stays = [visit for visit in self.visits if visit.discharge is not None and visit.discharge > visit.day + 1]
        if not stays:
            return np.zeros(len(patient), bool)
        who, keys = self.numbers_of(stays), day_keys(patient, day)
        admitted = np.sort(day_keys(who, np.array([stay.day for stay in stays])))
        discharged = np.sort(day_keys(who, np.array([stay.discharge for stay in stays])))
        return np.searchsorted(admitted, keys) > np.searchsorted(discharged, keys, "right")

    def numbers_of(self, visits: Sequence[Visit]) -> Integers:
        """Each visit's patient, or -1."""
        return match_ids([visit.patient_id for visit in visits], self.patient_ids)

    def of_moments(self, kept: Mask) -> Self:
        if kept.all():
            return self
        new_place = _renumbered(kept)

        def load(name: str) -> Readings:
            return self.load(name) if self.catalogue[name].source == "patients" else self.load(name).moved(new_place)

        return replace(self, moments=self.moments.take(kept), load=load)

    def of_patients(self, kept: Mask) -> Self:
        """Nothing of the others stays, not even their ids."""
        record, new_number, ids = self.of_moments(kept[self.moments.patient]), _renumbered(kept), self.patient_ids[kept]
        remaining = set(ids)

        def load(name: str) -> Readings:
            return self.load(name).moved(new_number) if self.catalogue[name].source == "patients" else record.load(name)

        return replace(
            self,
            patient_ids=ids,
            moments=record.moments._replace(patient=new_number[record.moments.patient]),
            load=load,
            followup_end=self.followup_end[kept],
            visits=[visit for visit in self.visits if visit.patient_id in remaining],
            doubts=[doubt for doubt in self.doubts if doubt.patient_id in remaining],
        )


def merged(records: Sequence[Record]) -> Record:
    """All that they hold. Ids and names keep their first spelling; on a patient's details, the last record stands."""
    if len(records) == 1:
        return records[0]
    spellings = _first_spellings(records)
    ids = np.array(sorted({*spelling.values() for spelling in spellings}), object)
    place = {patient_id: at for at, patient_id in enumerate(ids)}
    numbers = [np.array([place[name] for name in spelling.values()], np.int32) for spelling in spellings]
    parts = [r.moments._replace(patient=number[r.moments.patient]) for r, number in zip(records, numbers, strict=True)]
    starts = np.cumsum([0, *(len(part.day) for part in parts)])
    catalogue = _joint_catalogue(records)

    def load(name: str) -> Readings:
        found: list[Readings] = []
        for record, number, start in zip(records, numbers, starts, strict=False):
            if name not in record.catalogue or not len(readings := record.load(record.catalogue[name].name)):
                continue
            if catalogue[name].source == "patients":
                readings = readings.moved(number)
                found = [earlier.take(~np.isin(earlier.row, readings.row)) for earlier in found]
            elif start:
                readings = Readings(readings.row + start, readings.value)
            found.append(readings)
        return joined(found, catalogue[name])

    ends = np.full(len(ids), np.nan)
    visits: list[Visit] = []
    doubts: list[Doubt] = []
    for record, number, spelling in zip(records, numbers, spellings, strict=True):
        ends[number] = np.where(np.isnan(record.followup_end), ends[number], record.followup_end)
        visits += [v._replace(patient_id=spelling.get(v.patient_id, v.patient_id)) for v in record.visits]
        doubts += [d._replace(patient_id=spelling.get(d.patient_id, d.patient_id)) for d in record.doubts]
    moments = Moments(*(np.concatenate(column) for column in zip(*parts, strict=True)))
    return Record(ids, moments, catalogue, load, ends, visits, doubts, records[0].dated)


def joined(parts: Sequence[Readings], measure: Measure) -> Readings:
    """One measure's readings from several places, or from none."""
    if len(parts) == 1:
        return parts[0]
    rows = np.concatenate([np.empty(0, np.int32), *(part.row for part in parts)])
    if measure.kind in ("number", "date"):
        return Readings(rows, np.concatenate([np.empty(0), *(part.value for part in parts)]))
    if not parts:
        return Readings(rows, _NO_ANSWERS)
    return Readings(rows, union_categoricals([_NO_ANSWERS, *(part.value for part in parts)], sort_categories=True))


def _first_spellings(records: Sequence[Record]) -> list[dict[str, str]]:
    """For each record, what its ids are called in the whole."""
    known: list[str] = []
    spellings = []
    for record in records:
        places = dict(zip(record.patient_ids, match_ids(record.patient_ids, known).tolist(), strict=True))
        spellings.append({id_: known[at] if at >= 0 else id_ for id_, at in places.items()})
        known += [id_ for id_, at in places.items() if at < 0]
    return spellings


def _joint_catalogue(records: Sequence[Record]) -> Catalogue:
    measures: dict[str, tuple[Measure, Record]] = {}
    for record in records:
        for new in record.catalogue:
            key = column_key(new.name)
            old, holder = measures.setdefault(key, (new, record))
            if old is new:
                continue
            if (old.kind, old.source == "patients") == (new.kind, new.source == "patients"):
                # A side table's reading must be able to raise an alert on a day without an entry.
                side = new if new.source == "events" else old
                both = replace(old, source=side.source, table=side.table, levels=old.levels or new.levels)
                measures[key] = replace(both, yes_no=old.yes_no and new.yes_no), holder
            elif not len(holder.load(old.name)):
                measures[key] = new, record
            elif len(record.load(new.name)):
                raise Refusal(f"{old.name} is {_what(old)} in one file and {_what(new)} in another. Rename one.")
    return Catalogue(measure for measure, _ in measures.values())


def _what(measure: Measure) -> str:
    return f"a patient's {measure.kind}" if measure.source == "patients" else f"a day's {measure.kind}"


def _distinct(keys: Integers) -> tuple[Integers, Integers]:
    """Where each distinct key first stands, in their order, and each key's rank among them."""
    order = np.argsort(keys, kind="stable")  # quick on rows that are nearly in order, as files have them
    new = np.ones(len(keys), bool)
    new[1:] = np.diff(keys[order]) != 0
    rank = np.empty(len(keys), np.int32)
    rank[order] = np.cumsum(new) - 1
    return order[new], rank


def _renumbered(kept: Mask) -> Integers:
    return np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)


def _on_each_day(of_patients: Readings, patient: Integers) -> Readings:
    first, stop = np.searchsorted(patient, [of_patients.row, of_patients.row + 1])
    lengths = stop - first
    reading = np.repeat(np.arange(len(lengths)), lengths)
    rows = np.arange(len(reading)) + (first - (np.cumsum(lengths) - lengths))[reading]
    return Readings(rows, of_patients.value[reading])
