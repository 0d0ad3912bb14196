"""Each distinct answer's meaning is spread over the rows that gave it: readings by measure, and doubts."""

from collections import defaultdict

import numpy as np
import pandas as pd

from diaries.days import day_keys
from diaries.measures import Catalogue, Measure
from diaries.reading.fhir import patients
from diaries.reading.fhir.meanings import Meanings
from diaries.reading.fhir.shapes import Patient
from diaries.reading.fhir.values import Outcome, Suspected, outcome
from diaries.readings import Integers, Readings
from diaries.record import Doubt, Moments, Record, joined


class Columns:
    """Rows are the record's moments."""

    def __init__(self, ids: np.ndarray, moments: Moments) -> None:
        self._ids, self._moments = ids, moments
        self._measures: dict[str, Measure] = {}
        self._readings: dict[str, Readings] = {}
        self._counts = moments.entry.copy()  # the moments that say anything that is wanted
        self.doubts: list[Doubt] = []

    def add_answers(self, meant: Meanings, row: Integers, answer: Integers) -> None:
        by_measure: dict[str, dict[int, Outcome]] = defaultdict(dict)
        for number, pairs in enumerate(meant):
            for measure, result in pairs:
                by_measure[measure.name][number] = result
                self._measures[measure.name] = measure
        order = np.argsort(answer, kind="stable")
        starts = np.searchsorted(answer[order], np.arange(len(meant) + 1))
        for name in sorted(by_measure):
            numbers, results = np.array(list(by_measure[name])), list(by_measure[name].values())
            counts = starts[numbers + 1] - starts[numbers]
            which = np.repeat(np.arange(len(numbers)), counts)
            rows = row[order[np.arange(len(which)) + (starts[numbers] - np.cumsum(counts) + counts)[which]]]
            self._add(self._measures[name], rows, which, results)

    def _add(self, measure: Measure, rows: Integers, which: Integers, results: list[Outcome]) -> None:
        """`which` is each row's place among the results."""
        moments = self._moments
        doubted = np.array([result.doubt is not None for result in results], bool)[which]
        suspected = np.array([isinstance(result.doubt, Suspected) for result in results], bool)[which]
        if suspected.any():
            days = day_keys(moments.patient[rows], moments.day[rows])
            doubted &= ~(suspected & np.isin(days, days[~suspected]))
        for at, place in zip(rows[doubted].tolist(), which[doubted].tolist(), strict=True):
            if doubt := results[place].doubt:
                patient_id, day = self._ids[moments.patient[at]], int(moments.day[at])
                self.doubts.append(Doubt(patient_id, day, measure.name, doubt.text, doubt.why))
        readings = Readings.of(_column(measure, [result.reading for result in results])[which]).moved(rows)
        if measure.source == "patients":
            readings = _latest(readings, moments)
        else:
            self._counts[rows] = True
            # What a study had in its diary is an entry, even if it now comes as an Observation.
            moments.entry[rows[~suspected]] |= measure.source == "diary"
        self._readings[measure.name] = readings

    def add_details(self, people: dict[str, Patient], known: Catalogue | None) -> None:
        found: dict[Measure, dict[str, float | str | None]] = defaultdict(dict)
        for patient_id, person in people.items():
            for measure, value in patients.details(person, known):
                reading, doubt = Outcome() if value is None else outcome(value, measure)
                found[measure][patient_id] = reading
                if doubt:
                    self.doubts.append(Doubt(patient_id, None, measure.name, doubt.text, doubt.why))
        for measure, by_id in found.items():
            self._measures[measure.name] = measure
            told = Readings.of(_column(measure, [by_id.get(id_) for id_ in self._ids]))
            observed = self._readings.get(measure.name, told)
            self._readings[measure.name] = joined([observed.take(~np.isin(observed.row, told.row)), told], measure)

    def doubt_the_undescribed(self, people: dict[str, Patient], known: Catalogue) -> None:
        """A rule that asks for the tumour must not fall silent because FHIR was given, and no patients file."""
        in_patient = {measure.name for measure, _ in patients.details(Patient(), known)}
        why = "is not known: no resource and no patients file gives it"
        for measure in known:
            if measure.source == "patients" and not measure.formula:
                given = self._ids[self._readings[measure.name].row if measure.name in self._readings else []]
                described = {*given, *(people if measure.name in in_patient else ())}
                self.doubts += [Doubt(id_, None, measure.name, "", why) for id_ in self._ids if id_ not in described]

    def record(self) -> Record:
        catalogue = Catalogue(self._measures[name] for name in self._readings)
        ends = np.full(len(self._ids), np.nan)
        record = Record(self._ids, self._moments, catalogue, self._readings.__getitem__, ends, (), self.doubts)
        return record.of_moments(self._counts)


def _column(measure: Measure, readings: list[float | str | None]) -> np.ndarray | pd.Categorical:
    if measure.kind in ("number", "date"):
        return np.array(readings, float)
    return pd.Categorical(pd.array(readings, dtype="str"))


def _latest(readings: Readings, moments: Moments) -> Readings:
    """For what a study knows once of each patient, such as the stage."""
    newest_first = np.lexsort((moments.minute[readings.row], moments.day[readings.row]))[::-1]
    patient, first = np.unique(moments.patient[readings.row[newest_first]], return_index=True)
    return Readings(patient, readings.value[newest_first[first]])
