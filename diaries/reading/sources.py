"""A site's files become one record. Import and scoring both read through here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from diaries.errors import Refusal, did_you_mean
from diaries.ids import folded, match_ids
from diaries.measures import Catalogue, Measure, column_key
from diaries.reading.continuing import continued, newest_visits
from diaries.reading.dates import Order, own_order
from diaries.reading.files import Source, file_name, open_sheet, sheet_names
from diaries.reading.job import Job
from diaries.reading.layout import Reading
from diaries.reading.rows import PLAIN, Rows, open_rows, undated
from diaries.reading.sheet import Cells, Request, some
from diaries.reading.tables import Table, read_dated, read_patients, read_plain
from diaries.reading.visits import read_visits
from diaries.readings import Mask, Readings
from diaries.record import Doubt, Record, joined, merged
lazy from diaries.reading.fhir.reader import read_fhir

SideTables = Sequence[Source] | Mapping[str, Source]  # a file is named after itself, and a DataFrame by its key
_ROW = "\0row"  # stands for the patient in a plain table that names none


@dataclass(frozen=True, eq=False)
class Sources:
    diary: Source | None = None
    patients: Source | None = None
    visits: Source | None = None
    events: SideTables = ()
    fhir: Sequence[Any] = ()
    earlier: Record | None = None  # what these files are added to
    # Such an id is never taken for another spelling of somebody else's, as 7 would be for 007.
    is_erased: Callable[[str], bool] = field(default=lambda patient_id: False)

    @property
    def side_tables(self) -> list[tuple[str, Source]]:
        if isinstance(self.events, Mapping):
            return list(self.events.items())
        return [(PurePath(file_name(source)).stem or "events", source) for source in self.events]


@dataclass(frozen=True, eq=False)
class Read:
    record: Record
    long: bool = False  # the diary had one row per item
    date_order: Order | None = None  # as the diary's own dates show it
    roster: bool = False  # something said who is enrolled
    strangers: Sequence[str] = ()  # ids that the files have and the record has not


def read_record(sources: Sources, job: Job, needed: Sequence[Measure] = ()) -> Read:
    """In scoring, the record has exactly the known measures, and is refused if no file can hold a `needed` one."""
    earlier = sources.earlier
    if sources.diary is None and not sources.fhir and earlier is None:
        raise Refusal("Give a diary, or FHIR resources.")
    reading, records = job.reading, []
    so_far = [] if earlier is None else [earlier]
    diary = patients = None
    if sources.diary is not None:
        diary = read_dated(*open_rows(sources.diary, "diary", [reading.diary], job), job)
        records.append(diary.record)
        if alike := len(diary.record.patient_ids) - len(set(map(folded, diary.record.patient_ids))):
            job.note(f"{alike:,} of the diary's ids differ from another only in spelling, and count as other patients.")
    if sources.fhir:
        records.append(read_fhir(sources.fhir, job, sources.diary is not None, sources.patients is not None))
    if sources.patients is not None:
        patients = read_patients(open_rows(sources.patients, "patients", [reading.patients], job)[0], job)
        records.append(_describing(patients, merged(records or so_far), job, earlier))
    enrolled = merged([*so_far, *records]).patient_ids
    side_tables = [_side_table(name, source, enrolled, job) for name, source in _by_sheet(sources, reading)]
    records += [table.record for table in side_tables]
    record = merged(records or so_far)
    in_files = [*record.patient_ids]
    if earlier is not None and records:
        record = continued(earlier, record.of_patients(~_marked(in_files, sources.is_erased)))
    record = _only_enrolled(record, enrolled, job)
    strangers = [id_ for id_, place in zip(in_files, match_ids(in_files, record.patient_ids), strict=True) if place < 0]
    if sources.visits is not None:
        rows = open_rows(sources.visits, "visits", [reading.visits], job)[0]
        record, unmatched = _with_visits(record, rows, job, sources.is_erased)
        strangers += unmatched
    if earlier is not None:
        record = replace(record, visits=newest_visits(record.visits, len(earlier.visits)))
    if job.known is not None:
        if not sources.fhir:
            _check_present(needed, record, [table for table in (diary, *side_tables) if table], patients)
        record = _as_known(record, job.known)
    order = own_order(diary.rows.sheet[diary.rows.layout.date]) if diary and not job.scoring else None
    return Read(
        record,
        bool(diary and diary.rows.long),
        order,
        bool((patients and len(patients.record.patient_ids)) or sources.fhir),
        sorted(set(strangers)),
    )


def read_table(
    source: Source, patient: str | None, job: Job, marks: Sequence[str] = (), needed: Sequence[Measure] = ()
) -> Table:
    """A plain table, whose rows have no dates. `marks` name the columns that are no measures."""
    layout, known = job.reading.diary, [measure.name for measure in job.known or ()]
    sheet = open_sheet(source, Request("table", [*marks, *known, *layout.rename], layout.sheet, job.reading.encoding))
    if not patient or (job.scoring and patient not in sheet):
        # Of fixed width, so that a row keeps its name when rows are added.
        patient, names = _ROW, pa.array([f"row-{row:07}" for row in range(1, len(sheet) + 1)], pa.string())
        sheet = replace(sheet, columns={_ROW: Cells(np.arange(len(sheet)), names), **sheet.columns})
    keys = {"patient": patient, "date": "", "time": "", "where": {}}
    table = read_plain(undated(sheet, layout.model_copy(update=keys)), job, marks)
    if job.known is None:
        return table
    _check_present(needed, table.record, [table], None)
    return replace(table, record=_as_known(table.record, job.known))


def _by_sheet(sources: Sources, reading: Reading) -> Iterator[tuple[str, Source]]:
    """One workbook stands for every side table whose layout names one of its sheets."""
    for name, source in sources.side_tables:
        sheets = set(map(column_key, sheet_names(source))) if reading.events and name not in reading.events else set()
        held = [table for table, layout in reading.events.items() if column_key(layout.sheet or "") in sheets]
        yield from ((table, source) for table in held or [name])


def _side_table(name: str, source: Source, enrolled: np.ndarray, job: Job) -> Table:
    """A file under another name, such as next month's, gets whichever of the study's layouts fits it."""
    layouts = job.reading.events
    named = [layout for key, layout in layouts.items() if column_key(key) == column_key(name)]
    rows, hidden = open_rows(source, "events", named or [PLAIN, *layouts.values(), job.reading.like_diary()], job)
    table = read_dated(rows, hidden, job, name)
    strangers = match_ids(table.record.patient_ids, enrolled) < 0
    if strangers.any() and not job.scoring:
        if strangers.all():
            raise Refusal(f"{rows.sheet.title} has none of the diary's patients. Do both use the same patient ids?")
        job.note(
            f"{rows.sheet.title}: {strangers.sum():,} patients are in no diary or patients file, and are left out."
        )
    elif strangers.any():
        job.note(f"{rows.sheet.title}: {strangers.sum():,} patients are in no diary or patients file, and stand alone.")
        unclear = set(map(folded, table.record.patient_ids[strangers]))
        why = "has a row under an id that could mean this patient or another"
        doubts = [Doubt(id_, None, "", rows.sheet.title, why) for id_ in enrolled if folded(id_) in unclear]
        return replace(table, record=replace(table.record, doubts=[*table.record.doubts, *doubts]))
    return table


def _only_enrolled(record: Record, enrolled: np.ndarray, job: Job) -> Record:
    """A patient whom only a side table knows may raise an alert, but is not expected to write a diary."""
    known = set(enrolled)
    is_enrolled = np.array([patient_id in known for patient_id in record.patient_ids], bool)
    if is_enrolled.all():
        return record
    if job.scoring:
        return replace(record, followup_end=np.where(is_enrolled, record.followup_end, -np.inf))
    return record.of_patients(is_enrolled)


def _describing(patients: Table, diary: Record, job: Job, earlier: Record | None) -> Record:
    """The patients file's record, less the columns that the diary has too."""
    record, title = patients.record, patients.rows.sheet.title
    described = match_ids(record.patient_ids, diary.patient_ids)
    lacking = np.delete(diary.patient_ids, described[described >= 0]).tolist()
    if earlier is not None:
        lacking = [
            id_ for id_, place in zip(lacking, match_ids(lacking, earlier.patient_ids), strict=True) if place < 0
        ]
    if lacking:
        problem = f"{title} lacks {len(lacking):,} of the diary's patients"
        if len(lacking) == len(diary.patient_ids) > 1 and not job.scoring:
            raise Refusal(f"{problem} ({some(lacking)}), which is all of them. Do both files use the same patient ids?")
        job.note(f"{problem}, so their details are unreported.")
    in_diary = Catalogue(measure for measure in diary.catalogue if measure.source != "patients")
    if twice := [measure.name for measure in record.catalogue if measure.name in in_diary]:
        job.note(f"Both the diary and the patients file have {some(twice)}; the diary's is used.")
    own = Catalogue(measure for measure in record.catalogue if measure.name not in in_diary)
    why = "is not known, since the patients file lacks this patient"
    doubts = [Doubt(id_, None, measure.name, "", why) for id_ in lacking for measure in own] if job.scoring else []
    return replace(record, catalogue=own, doubts=[*record.doubts, *doubts])


def _marked(ids: Sequence[str], test: Callable[[str], bool]) -> Mask:
    return np.array(list(map(test, ids)), bool)


def _with_visits(record: Record, rows: Rows, job: Job, is_erased: Callable[[str], bool]) -> tuple[Record, list[str]]:
    """Also gives the ids of the visits that are left out."""
    rows, visits = read_visits(rows, job)
    title, patient = rows.sheet.title, record.numbers_of(visits)
    erased = _marked([visit.patient_id for visit in visits], is_erased)
    patient[erased] = -1
    if not visits and not record.visits and not job.scoring:
        hint = " Does the filter on its rows match any?" if rows.layout.where else ""
        raise Refusal(f"{title} has no visits, so there is nothing to learn from.{hint}")
    if (strangers := (patient < 0) & ~erased).any():
        if not np.isin(patient, record.moments.patient).any() and not job.scoring:
            problem = rows.quoting(
                f"{title}: no visit matches a patient of the diary ({{}}).", strangers, rows.layout.patient
            )
            raise Refusal(f"{problem} The diary's patients are {some(record.patient_ids)}.")
        text = f"{title}: visits that match no patient are left out ({{}})."
        job.findings.append(rows.quoting(text, strangers, rows.layout.patient))
    matched = [v._replace(patient_id=record.patient_ids[at]) for v, at in zip(visits, patient, strict=True) if at >= 0]
    left_out = [visit.patient_id for visit, at in zip(visits, patient, strict=True) if at < 0]
    return replace(record, visits=[*record.visits, *matched]), left_out


def _check_present(needed: Sequence[Measure], record: Record, dated: Sequence[Table], patients: Table | None) -> None:
    for measure in needed:
        if measure.name in record.catalogue:
            continue
        if measure.source == "patients":
            if patients is None:
                raise Refusal(f"The rules need {measure.name}, which comes from a patients file. Give one.")
            holders: Sequence[Table] = [patients]
        elif measure.source == "events" and len(dated) == 1 and not dated[0].rows.sheet.sparse:
            raise Refusal(f"The rules need {measure.name}, which comes from the side table {measure.table}. Give it.")
        elif measure.source == "events":
            holders = dated[1:] or dated
        else:
            holders = dated[:1]
        if not any(holder.open_ended for holder in holders):
            sheet = holders[0].rows.sheet
            near = did_you_mean(measure.name, [*sheet.columns, *sheet.unread])
            raise Refusal(f"{sheet.title} has no column {measure.name}, which a rule needs.{near}")


def _as_known(record: Record, known: Catalogue) -> Record:
    """A diary's measure that arrives in a side table must still raise an alert on a day without an entry."""

    def load(name: str) -> Readings:
        return record.load(record.catalogue[name].name) if name in record.catalogue else joined([], known[name])

    def arrived(measure: Measure) -> Measure:
        moved = measure.name in record.catalogue and record.catalogue[measure.name].source == "events"
        return replace(measure, source="events") if moved and measure.source == "diary" else measure

    # Spelt-out rules are cached by catalogue, so the release's own stays wherever it can.
    measures = list(map(arrived, known))
    return replace(record, catalogue=known if measures == list(known) else Catalogue(measures), load=cache(load))
