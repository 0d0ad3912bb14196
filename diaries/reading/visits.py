"""The visits file: each unplanned visit, and the day on which its stay ended."""

import re

import numpy as np

from diaries.measures import column_key
from diaries.reading.dates import own_order, read_times
from diaries.reading.items import Items
from diaries.reading.job import Job
from diaries.reading.rows import PLAIN, Rows, placed
from diaries.record import Visit

LONGEST_STAY = 365  # days; a later discharge is a placeholder, and would switch a patient's alerts off
_DISCHARGE = re.compile(r"discharge(d|_?date|_day|d_(at|on)|_time)?")


def read_visits(rows: Rows, job: Job) -> tuple[Rows, list[Visit]]:
    """The rows that can be placed, and a visit for each."""
    rows = rows.take(placed(rows, job)[0])
    everything = Job(job.reading)  # no release lists a visit's columns
    details = {item.name: item.cells for item in Items(rows, everything, may_be_long=False)}
    discharges = _discharges(rows, job)
    return rows, [
        Visit(
            rows.patients.text(row),
            int(rows.times.day[row]),
            int(rows.times.minute[row]),
            None if np.isnan(discharges[row]) else int(discharges[row]),
            {name: cells.text(row) for name, cells in details.items()},
        )
        for row in range(len(rows.sheet))
    ]


def _discharges(rows: Rows, job: Job) -> np.ndarray:
    sheet, layout = rows.sheet, rows.layout
    usual = (name for name in sheet.columns if _DISCHARGE.fullmatch(column_key(name)))
    named = layout.discharge in sheet or layout.discharge != PLAIN.discharge
    column = layout.discharge if named else next(usual, None)
    if column is None:
        return np.full(len(sheet), np.nan)
    order = own_order(sheet[layout.date])
    days = read_times(sheet[column], job.reading.model_copy(update={"usual_date_order": order})).day
    believable = (days >= rows.times.day) & (days <= rows.times.day + LONGEST_STAY)
    if (odd := sheet[column].filled & ~believable).any():
        text = f"{sheet.title}: {column} is no day of discharge in {{}}, so those visits have no stay."
        job.findings.append(rows.quoting(text, odd, column))
    return np.where(believable, days, np.nan)
