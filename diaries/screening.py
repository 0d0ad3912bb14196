"""Which columns stay out of learning until someone lets them in, and why."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from diaries.catalogue import Catalogue, Column, column_key
from diaries.cohort import Cohort
from diaries.days import Days, Mask, is_reported

DISGUISED = "looks like the outcome in disguise"
IDENTIFIER = "looks like an identifier"

_IDENTIFYING = re.compile(
    r"^((patient|first|last|full|family|given|middle|sur|vor|nach)_?)?name$|contact|initials|^unnamed|^index$"
    r"|(^|_)(id|uuid|mrn|ssn|e_?mail|(tele)?phone|address|postcode|zip|iban)(_\d+)?$"
    r"|^(record|case|patient|insurance|hospital|chart|row|nhs)_?(id|no|nr|num|number)$"
)
_BOOKKEEPING = re.compile(r"^redcap_|_complete$|^followup_end$")
_FEWEST_TO_JUDGE = 20


def screened(cohort: Cohort) -> Catalogue:
    """The cohort's catalogue, with a reason on each column that must not be learned from."""
    days = cohort.days
    visit_day = np.isin(days.keys, cohort.visits.keys)

    def reason(column: Column) -> str:
        key = column_key(column.name)
        if column.kind == "date":
            return "is a date"
        if column.role != "other" or key in ("note", "diagnosis"):
            return ""
        if _BOOKKEEPING.search(key):
            return "is bookkeeping"
        values = days.values(column.name)
        if _IDENTIFYING.search(key) or _identifies(values, column, days):
            return IDENTIFIER
        return DISGUISED if _is_outcome(values, column, cohort, visit_day) else ""

    return Catalogue(replace(column, excluded=reason(column)) for column in days.catalogue)


def _identifies(values: Any, column: Column, days: Days) -> bool:
    """Each patient, or each row, has a value of its own that is neither a measurement nor prose."""
    if column.kind == "number":
        # A first look at few rows rules most measurements out.
        if column.yes_no or not (values[:64] % 1 == 0).all() or not (values % 1 == 0).all():
            return False
        distinct = np.unique(values)
        numbered = (
            len(distinct) > 1 and distinct[-1] - distinct[0] == len(distinct) - 1 and len(distinct) >= 200
        )
        if not (numbered or distinct[0] >= 1e6):
            return False
        codes = values
    else:
        distinct, codes = values.categories, values.codes
        if np.mean([len(str(text).split()) for text in distinct[:200]] or [0]) > 3:
            return False
    same_patient = days.patient[1:] == days.patient[:-1]
    constant = not (same_patient & (codes[1:] != codes[:-1])).any()
    owners = len(days) - int(same_patient.sum()) if constant else len(days)
    return owners >= _FEWEST_TO_JUDGE and len(distinct) >= 0.9 * owners


def _is_outcome(values: Any, column: Column, cohort: Cohort, visit_day: Mask) -> bool:
    """Merely being set marks nearly every visit, or every positive day, and little else.

    Thresholds are not tried: a measurement that predicts well is what we are looking for.
    """
    positive = np.flatnonzero(cohort.positive)
    if len(positive) < _FEWEST_TO_JUDGE / 2:
        return False
    if column.kind == "number":
        tests = [is_reported, lambda numbers: numbers > 0, lambda numbers: numbers == 0]
        if values.min(initial=0) < 0:
            tests = tests[:1]
    else:
        values = values.codes
        two_valued = values.max(initial=0) <= 1
        tests = [
            lambda codes: codes >= 0,
            *([lambda codes: codes == 0, lambda codes: codes == 1] * int(two_valued)),
        ]
    visits = np.flatnonzero(visit_day)
    for test in tests:
        if test(values[visits]).sum() < 0.97 * max(len(visits), 1):
            continue
        marked = test(values)
        stray = np.count_nonzero(marked & cohort.negative)
        if marked[positive].mean() >= 0.97 and stray <= 0.03 * min(len(positive), cohort.negative.sum()):
            return True
        # An outcome such as an absence goes on after its first day, but does not show on the days before.
        before = marked[cohort.positive & ~visit_day]
        if (
            len(before)
            and before.mean() < 0.5
            and stray <= min(2 * len(visits), 0.15 * cohort.negative.sum())
        ):
            return True
    return False
