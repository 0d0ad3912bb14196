"""Files with outcomes become a labelled cohort."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from diaries.cohort import Cohort, Visits, table_cohort
from diaries.days import Days, day_keys
from diaries.errors import Refusal
from diaries.reading.columns import Typist
from diaries.reading.diary import read_days, read_table
from diaries.reading.files import Source
from diaries.reading.layout import Reading
from diaries.reading.numbers import read_numbers
from diaries.reading.rows import Rows, read_rows
from diaries.reading.sheet import cells_at, some
from diaries.screening import screened


@dataclass(frozen=True, eq=False)
class Imported:
    cohort: Cohort
    findings: list[str]  # what could not be used, or was read in a way that the user should know of
    long: bool = False  # the diary had one row per item


def read_cohort(diary: Source, visits: Source, patients: Source | None, reading: Reading, horizon: int) -> Imported:
    typist = Typist(reading)
    read = read_days(diary, patients, typist)
    if not len(read.days):
        raise Refusal("The diary has no entries.")
    visit_rows = read_rows(visits, "visits", reading, typist.findings)
    cohort = Cohort(read.days, _visits(visit_rows, read.days, typist.findings), horizon, read.followup_end)
    first, stop = cohort.visit_rows
    if silent := int((first == stop).sum()):
        typist.findings.append(
            f"{silent:,} of {len(first):,} visits have no diary entry on their day or the {horizon} before. "
            "No rule can catch them; they count as missed."
        )
    return replace(_screened(cohort, typist), long=read.long)


def read_outcome_table(table: Source, outcome: str, patient: str | None, reading: Reading) -> Imported:
    typist = Typist(reading)
    days, sheet = read_table(table, patient, [outcome], typist)
    cells = sheet[outcome]
    labels = read_numbers(cells, ".", lambda: False, outcome)
    labels[cells.matching(_BAD)], labels[cells.matching(_GOOD)] = 1, 0
    label = cells.spread(labels, np.nan)
    if (unclear := ~np.isin(label, (0, 1)) & (cells.codes >= 0)).any():
        where = cells_at(cells, sheet.row_numbers, unclear)
        raise Refusal(f"{sheet.title}: {outcome} must be 1 or 0 (or yes or no), but has {where}.")
    if (empty := np.isnan(label)).any():
        typist.findings.append(f"Rows without an outcome are left out: {some(sheet.row_numbers[empty])}.")
    if empty.all():
        raise Refusal(f"{sheet.title} has no rows with an outcome.")
    return _screened(table_cohort(days.take(~empty), label[~empty] == 1), typist)


_BAD, _GOOD = r"(?i)^(tested_)?pos(itive)?$", r"(?i)^(tested_)?neg(ative)?$"


def _screened(cohort: Cohort, typist: Typist) -> Imported:
    return Imported(cohort.described_by(screened(cohort)), typist.findings)


def _visits(rows: Rows, days: Days, findings: list[str]) -> Visits:
    sheet = rows.sheet
    if not len(sheet):
        hint = " Does the where filter match any row?" if rows.layout.where else ""
        raise Refusal(f"{sheet.title} has no visits, so there is nothing to learn from.{hint}")
    patient = rows.patient_numbers(days.patient_ids)
    if (strangers := patient < 0).any():
        where = cells_at(sheet[rows.layout.patient], sheet.row_numbers, strangers)
        if not np.isin(patient, days.patient).any():
            raise Refusal(
                f"{sheet.title}: no visit matches a patient of the diary ({where}). "
                f"The diary's patients are {some(days.patient_ids)}."
            )
        findings.append(f"{sheet.title}: visits that match no patient are left out ({where}).")
    matched = np.flatnonzero(~strangers)
    kept = matched[np.unique(day_keys(patient, rows.day)[matched], return_index=True)[1]]
    if len(kept) < len(matched):
        findings.append(f"{sheet.title}: {len(matched) - len(kept)} visits repeat a patient and day, and count once.")
    details = {
        entries.name: entries.cells.spread(np.array(entries.cells.distinct), "")[kept]
        for entries in replace(rows, layout=rows.layout.model_copy(update={"item": ""})).entries(patient, [])
    }
    return Visits(patient[kept].astype(np.int32), rows.day[kept], pd.DataFrame(details, range(len(kept)), dtype="str"))
