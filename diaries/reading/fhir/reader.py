"""The statements that stand are placed on their patients and days, and become the record."""

import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta, timezone
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from diaries.days import day_number, iso_date
from diaries.errors import Refusal
from diaries.measures import Catalogue, Measure
from diaries.reading.fhir import encounters, patients
from diaries.reading.fhir.columns import Columns
from diaries.reading.fhir.files import Faulty, FhirSource, resources
from diaries.reading.fhir.meanings import Meanings, meanings
from diaries.reading.fhir.questions import codes_of
from diaries.reading.fhir.shapes import Encounter, Patient
from diaries.reading.fhir.statements import Statement, Statements
from diaries.reading.fhir.values import day_and_minute, last_day_of
from diaries.reading.job import Job
from diaries.reading.sheet import some
from diaries.record import Doubt, Moments, Record, Visit

_DIARY = "QuestionnaireResponse"
_NO_PATIENT, _NO_DATE = "no patient", "no whole date"
_LAST_ZONE = timezone(timedelta(hours=-12))  # where a day ends last


def read_fhir(sources: Iterable[FhirSource], job: Job, has_diary: bool = False, has_patients: bool = False) -> Record:
    """The record of these resources. The last two say whether a diary file and a patients file come with them."""
    statements = Statements()
    for found, full_url in resources(sources):
        statements.add(found, full_url)
    placing = _Placing(statements, job)
    for statement in statements.standing():
        placing.add(statement)
    _check(statements, job)
    record = placing.record(has_diary, has_patients)
    _report(statements, record, job)
    return record


class _Placing:
    """Holds one row for each placed statement, and one for each of its answers."""

    def __init__(self, statements: Statements, job: Job) -> None:
        self._statements, self._job = statements, job
        self._zone = ZoneInfo(job.reading.time_zone) if job.reading.time_zone else None
        self._patient_id = cache(statements.patient_id)
        self._is_diary = cache(self._form_is_diary)
        self._numbers: dict[str, int] = {}
        self._patient, self._day, self._minute, self._entry = array("i"), array("i"), array("h"), array("b")
        self._row, self._answer = array("i"), array("i")
        self._unplaced: list[tuple[str, int | None, Statement, str]] = []  # with whom, when, and what is wrong
        self._people: dict[str, Patient] = {}
        self._attendances: list[encounters.Attendance] = []
        self._planned: list[Visit] = []

    def add(self, said: Statement) -> None:
        patient_id = self._patient_id(said.subject)
        if said.whole is None:
            why_not = self._add_answers(patient_id, said)
        elif not patient_id:
            why_not = _NO_PATIENT
        elif isinstance(said.whole, Encounter):
            why_not = encounters.why_no_visit(said.whole, self._job.reading.fhir.unplanned, self._zone)
            if not why_not:
                self._attendances.append(encounters.attendance(patient_id, said.whole, self._zone))
            elif why_not == encounters.ELECTIVE:
                stay = encounters.planned_stay(patient_id, said.whole, self._zone)
                if stay:
                    self._planned.append(stay)
                    why_not = ""
        else:
            why_not = "" if self._people.setdefault(patient_id, said.whole) is said.whole else "repeated"
        if why_not:
            self._statements.left_out[said.kind, why_not] += 1
        else:
            self._statements.used[said.kind] += 1

    def _add_answers(self, patient_id: str, said: Statement) -> str:
        if not said.answers:
            return "no value of its own"
        if said.kind == _DIARY and not self._is_diary(said.form):
            return "another questionnaire"
        if not patient_id and re.search(r"(^|/)(Group|Device|Location)/", said.subject):
            return "not about a patient"
        moment = day_and_minute(said.when, self._zone)
        if not (patient_id and moment):
            fault = _NO_DATE if patient_id else _NO_PATIENT
            self._unplaced.append((patient_id, moment[0] if moment else None, said, fault))
            return fault
        if self._job.as_of is not None and moment[0] > self._job.as_of and (fault := self._too_late(said, moment[0])):
            self._unplaced.append((patient_id, None, said, fault))
        self._row.extend([len(self._day)] * len(said.answers))
        self._answer.extend(said.answers)
        self._patient.append(self._numbers.setdefault(patient_id, len(self._numbers)))
        self._day.append(moment[0])
        self._minute.append(moment[1])
        self._entry.append(said.kind == _DIARY)
        return ""

    def _too_late(self, said: Statement, day: int) -> str:
        """Later days are not scored. These are only later by another zone's clock, or by a slip of the pen."""
        assert self._job.as_of is not None
        if day > max(self._job.as_of, day_number(date.today())) + 1:
            return f"the date {iso_date(day)}, which is in the future"
        earliest = day_and_minute(said.when, self._zone or _LAST_ZONE)
        if earliest and earliest[0] <= self._job.as_of:
            return f"a date after {iso_date(self._job.as_of)}, perhaps only by its time zone"
        return ""

    def _form_is_diary(self, form: str) -> bool:
        listed, url = self._job.reading.fhir.questionnaires, form.partition("|")[0]
        return listed is None or not form or any(url == each or url.endswith(f"/{each}") for each in listed)

    def record(self, has_diary: bool, has_patients: bool) -> Record:
        alone = not (has_diary or has_patients)
        job, row, answer = self._job, np.array(self._row, np.int32), np.array(self._answer, np.int32)
        uses = np.bincount(answer, minlength=len(self._statements.answers))
        if job.scoring:
            for _, _, said, _ in self._unplaced:
                uses[list(said.answers)] += 1
        meant = meanings(self._statements, uses.tolist(), job, has_diary)
        ids = np.array(sorted({*self._numbers, *self._people}), object)
        patient = pd.Index(ids).get_indexer(list(self._numbers)).astype(np.int32)[np.array(self._patient, np.int32)]
        moments = Moments(patient, np.array(self._day), np.array(self._minute), np.array(self._entry, bool))
        columns = Columns(ids, moments)
        columns.add_answers(meant, row, answer)
        columns.add_details(self._people, job.known)
        if job.scoring:
            columns.doubts += self._unplaced_doubts(meant)
        columns.doubts += [*_doubts_of(faulty, job.known) for faulty in self._statements.faulty]
        if job.known and not has_patients:
            columns.doubt_the_undescribed(self._people, job.known)
        record = columns.record()
        ends = self._followup_ends(record, alone)
        known = set(ids)  # beside a diary file, a visit may be all that FHIR has of a patient
        visits = [*encounters.visits(self._attendances), *sorted(self._planned, key=lambda stay: stay[:3])]
        return replace(record, followup_end=ends, visits=[v for v in visits if v.patient_id in known or not alone])

    def _unplaced_doubts(self, meant: Meanings) -> Iterator[Doubt]:
        newest = max(self._day, default=0)
        for patient_id, day, said, fault in self._unplaced:
            if day is None and (last := last_day_of(said.when)) is not None and last < newest:
                day = last  # so that a value from some day in 2019 does not flag its patient for ever
            why = f"is in a FHIR {said.kind} with {fault}"
            if not patient_id and said.subject:  # it is all that a person has to go by
                why += f" but {said.subject[:100]}"
            for measure, (reading, doubt) in (*meant[number] for number in said.answers):
                if doubt or reading is not None:
                    yield Doubt(patient_id, day, measure.name, doubt.text if doubt else str(reading)[:60], why)

    def _followup_ends(self, record: Record, alone: bool) -> np.ndarray:
        """A patient with neither a Patient nor an entry may raise an alert, but is not expected to write a diary."""
        ends, last = np.full(len(record.patient_ids), np.nan), np.full(len(record.patient_ids), -np.inf)
        moments = record.moments
        np.maximum.at(last, moments.patient[moments.entry], moments.day[moments.entry])
        for number, patient_id in enumerate(record.patient_ids):
            if patient_id in self._people:
                end = patients.followup_end(self._people[patient_id], self._zone)
                if end is not None:
                    ends[number] = end if np.isfinite(end) else max(last[number], 0)
            elif alone and self._job.scoring and np.isinf(last[number]):
                ends[number] = -np.inf
        return ends


def _doubts_of(faulty: Faulty, known: Catalogue | None) -> list[Doubt]:
    """Whose it is, and of when, is looked for in its text. If it is not found, a person is still told."""
    if faulty.kind in ("Encounter", "Questionnaire", "ValueSet", "Medication") or (
        faulty.kind == "DiagnosticReport" and b'"contained"' not in faulty.content
    ):
        return []  # without them, no alert is held back
    text = faulty.content.decode(errors="replace")
    if known and faulty.kind == "Observation" and '"code"' in text and not any(_is_named(m, text) for m in known):
        return []
    whose = r'"id"\s*:\s*"([\w.-]+)"' if faulty.kind == "Patient" else r"Patient\\?/([\w.-]+)[\"/\\]"
    patient_id = re.search(whose, text)
    when = re.search(r'"(?:authored|effectiveDateTime|effectiveInstant|start)"\s*:\s*"([^"]+)"', text)
    moment = day_and_minute(when[1], None) if when else None
    what = f"a FHIR {faulty.kind or 'line'}"
    return [Doubt(patient_id[1] if patient_id else "", moment[0] if moment else None, "", what, "is not valid")]


def _is_named(measure: Measure, text: str) -> bool:
    codes = [code.rpartition("|")[2] for code in codes_of(measure)]
    return any(mark.lower() in text.lower() for mark in (*codes, *measure.name.split("_")))


def _check(statements: Statements, job: Job) -> None:
    broken = next((faulty for faulty in statements.faulty if not faulty.kind), None)
    if broken and not (statements.is_fhir and (job.scoring or job.reading.skip_unreadable_rows)):
        raise Refusal(f"{broken.where}. Was the export cut short? To go on without it, set skip_unreadable_rows.")
    if not statements.is_fhir:
        raise Refusal("No FHIR resource was found. Give bundles, resources or NDJSON files, or a folder of them.")
    if job.scoring and not statements.used and {kind for kind, _ in statements.left_out} == {"OperationOutcome"}:
        raise Refusal("The FHIR holds only an OperationOutcome, so no alert was looked for. Did the export fail?")


def _report(statements: Statements, record: Record, job: Job) -> None:
    """Counts and codes only: findings are stored with the study."""
    reasons: dict[str, list[str]] = defaultdict(list)
    for (kind, why), count in sorted((+statements.left_out).items()):
        reasons[kind].append(f"{count:,} {why}")
    if statements.used and not job.scoring:
        job.note(f"FHIR used: {', '.join(f'{n:,} {kind}' for kind, n in sorted(statements.used.items()))}.")
    if reasons:
        job.note(f"FHIR left out: {'; '.join(f'{kind}: ' + ', '.join(whys) for kind, whys in reasons.items())}.")
    if statements.faulty:
        job.note(f"FHIR that is not valid: {'; '.join(faulty.where for faulty in statements.faulty[:3])}.")
    if statements.paged:
        job.note("A FHIR bundle is one page of several. Check that all its pages were given.")
    doubted = Counter((doubt.measure, doubt.why) for doubt in record.doubts if doubt.measure and not job.scoring)
    for why in sorted({why for _, why in doubted}):
        counts = [f"{name} ({count:,})" for (name, its_why), count in sorted(doubted.items()) if its_why == why]
        job.note(f"FHIR: a value that {why} is read as unreported: {some(counts, 20)}.")
