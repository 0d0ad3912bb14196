"""Files with outcomes become a labelled cohort, as import needs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from diaries.cohort import Cohort
from diaries.errors import Refusal
from diaries.facts import Facts
from diaries.findings import Finding
from diaries.measures import Catalogue
from diaries.reading.continuing import typed_like
from diaries.reading.dates import Order
from diaries.reading.files import Source
from diaries.reading.job import Job
from diaries.reading.layout import Reading
from diaries.reading.numbers import read_numbers
from diaries.reading.sheet import some
from diaries.reading.sources import SideTables, Sources, read_record, read_table
from diaries.record import Record, Visit
from diaries.screening import screened
from diaries.trust import with_span

_BAD, _GOOD = r"(?i)^(tested_)?pos(itive)?$", r"(?i)^(tested_)?neg(ative)?$"


@dataclass(frozen=True, eq=False)
class Imported:
    record: Record
    cohort: Cohort  # of that record
    findings: list[Finding]
    long: bool = False  # the diary had one row per item
    date_order: Order | None = None  # as the diary's own dates show it
    strangers: Sequence[str] = ()  # ids that the files have and the record has not


def read_cohort(
    diary: Source | None,
    visits: Source | None,
    patients: Source | None,
    reading: Reading,
    horizon: int,
    events: SideTables = (),
    fhir: Sequence[Any] = (),
    facts: Mapping[str, Facts] = {},
    earlier: Record | None = None,
    is_erased: Callable[[str], bool] = lambda patient_id: False,
) -> Imported:
    """`facts` are the settings' `knowledge.columns`. They help to find each column's type, and are not applied."""
    job = Job(reading if earlier is None else typed_like(earlier, reading), facts)
    read = read_record(Sources(diary, patients, visits, events, fhir, earlier, is_erased), job)
    if not len(read.record.moments.day):
        raise _with_findings("The diary has no entries.", job)
    unplanned = sum(not visit.planned for visit in read.record.visits)
    if not unplanned:
        raise _with_findings(
            "There are no unplanned visits, so there is nothing to learn from. Give a visits file.", job
        )
    cohort = Cohort.of(read.record, horizon)
    if repeated := unplanned - len(cohort.visits):
        job.note(f"{repeated:,} visits fall on the day of another, or belong to its stay, and count with it.")
    if earlier is not None and patients is None:
        days = cohort.days
        if outlived := len(np.unique(days.patient[days.day > cohort.followup_end[days.patient]])):
            job.note(
                f"{outlived:,} patients have entries after their followup_end, which are not scored. "
                "Add the patients file too, if their follow-up has gone on."
            )
    first, stop = cohort.visit_rows
    if silent := int((first == stop).sum()):
        job.note(
            f"{silent:,} of {len(first):,} visits have no diary entry on their day or the {horizon} before. "
            "No rule can catch them; they count as missed."
        )
    return replace(
        _screened(read.record, cohort, job), long=read.long, date_order=read.date_order, strangers=read.strangers
    )


def read_outcome_table(
    table: Source, outcome: str, patient: str | None, reading: Reading, facts: Mapping[str, Facts] = {}
) -> Imported:
    """Each row with an outcome of 1 is a visit of its own."""
    job = Job(reading, facts)
    read = read_table(table, patient, job, [outcome])
    rows, record = read.rows, read.record
    cells, title = rows.sheet[outcome], rows.sheet.title
    labels = read_numbers(cells, rows.sheet, ".")
    labels[cells.matching(_BAD)], labels[cells.matching(_GOOD)] = 1, 0
    label = cells.spread(labels, np.nan)
    if (unclear := ~np.isin(label, (0, 1)) & cells.filled).any():
        raise Refusal(
            str(rows.quoting(f"{title}: {outcome} must be 1 or 0 (or yes or no), but has {{}}.", unclear, outcome))
        )
    if (empty := np.isnan(label)).any():
        job.note(f"Rows without an outcome are left out: {some(rows.sheet.row_numbers[empty])}.")
    if empty.all():
        raise Refusal(f"{title} has no rows with an outcome.")
    positive = record.moments.take(label == 1)
    visits = list(map(Visit, record.patient_ids[positive.patient], positive.day.tolist(), strict=True))
    record = replace(record.of_moments(~empty), visits=visits)
    return _screened(record, Cohort.of(record, 0), job)


def _with_findings(problem: str, job: Job) -> Refusal:
    """What was left out is often the cause."""
    return Refusal("\n".join([problem, *map(str, job.findings)]))


def _screened(record: Record, cohort: Cohort, job: Job) -> Imported:
    catalogue = Catalogue(with_span(measure, record) for measure in screened(cohort))
    return Imported(record.described_by(catalogue), cohort.described_by(catalogue), job.findings)
