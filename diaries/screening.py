"""Which columns stay out of learning until someone lets them in, and why."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from diaries.cohort import Cohort
from diaries.measures import Catalogue, Kind, Measure, column_key, role_by_name
from diaries.readings import is_reported

DISGUISED = "looks like the outcome in disguise"
IDENTIFIER = "looks like an identifier"

_IDENTIFYING = re.compile(
    r"^((patient|first|last|full|family|given|middle|sur|vor|nach)_?)?name$|contact|initials|^unnamed|^index$"
    r"|(^|_)(id|uuid|mrn|ssn|e_?mail|(tele)?phone|address|postcode|zip|iban)(_\d+)?$"
    r"|^(record|case|patient|insurance|hospital|chart|row|nhs)_?(id|no|nr|num|number)$"
)
_BOOKKEEPING = re.compile(r"^redcap_|_complete$|^complete\?|(^|_)timestamp$|^followup_end$|^event_name$|^repeat_inst")
_AFTERWARDS = re.compile(r"^dth(fl|dy|dtc)$|^(died|dead|death|deceased|vital_status)$")
_OF_THE_FORM = re.compile(
    r"^(site|cent(re|er)|clinic|arm|form|survey|questionnaire)(_name)?$|^((record|form)_)?status$|^language$|^reminder"
)
NO_ANSWER = "|".join(each.pattern for each in (_BOOKKEEPING, _OF_THE_FORM, _IDENTIFYING))  # the SQL export uses it too
_FEWEST_TO_JUDGE = 20
_SHORTEST_RUN = 200  # of whole numbers without a gap, to be taken for a numbering


def is_answer(name: str) -> bool:
    """Whether a value in this column shows that the patient wrote something. A blank form has the others too."""
    return role_by_name(name) != "other" or not re.search(NO_ANSWER, column_key(name))


def screened(cohort: Cohort) -> Catalogue:
    """The cohort's catalogue, with a reason on each column that must not be learned from."""
    screen = _Screen(cohort)
    reasons = ((column, screen.reason(column)) for column in cohort.days.catalogue)
    return Catalogue(replace(column, excluded=reason) if reason else column for column, reason in reasons)


class _Screen:
    def __init__(self, cohort: Cohort) -> None:
        days = self._days = cohort.days
        visit_day = np.isin(days.keys, cohort.visits.keys)
        self._visits, self._before = np.flatnonzero(visit_day), np.flatnonzero(cohort.positive & ~visit_day)
        self._positive, self._negative = np.flatnonzero(cohort.positive), np.flatnonzero(cohort.negative)
        self._patients, self._visited = cohort.patients, cohort.visits.patient
        self._some_negatives = self._negative[:: len(self._negative) // 200 + 1]

    def reason(self, column: Measure) -> str:
        key = column_key(column.name)
        if column.kind == "date":
            return "is a date"
        if column.role != "other" or key in ("note", "diagnosis"):
            return ""
        if _BOOKKEEPING.search(key):
            return "is bookkeeping"
        if _AFTERWARDS.search(key):
            return "is known only afterwards"
        values = self._days.values(column.name)
        if self._identifies(values, column.kind, named=bool(_IDENTIFYING.search(key))):
            return IDENTIFIER
        disguised = self._is_outcome(values, column.kind) or self._tells_who_came(values, column.kind, key == "outcome")
        return DISGUISED if disguised else ""

    def _tells_who_came(self, values: Any, kind: Kind, named: bool) -> bool:
        """It never changes within a patient, and one of its values marks those with a visit and hardly any other."""
        if not self._days.dated or kind == "text":
            return False
        codes = values if kind == "number" else np.where(values.codes < 0, np.nan, values.codes)
        reported = np.flatnonzero(~np.isnan(codes))
        patient, codes = self._days.patient[reported], codes[reported]
        if ((patient[1:] == patient[:-1]) & (codes[1:] != codes[:-1])).any():
            return False
        of_patient = np.full(len(self._days.patient_ids), np.inf)
        of_patient[patient] = codes
        of_patient, came = of_patient[self._patients], np.isin(self._patients, self._visited)
        distinct = np.unique(of_patient)
        if named or min(came.sum(), (~came).sum()) < _FEWEST_TO_JUDGE / 4 or not 1 < len(distinct) <= _FEWEST_TO_JUDGE:
            return named
        marks = [test(of_patient, value) for value in distinct for test in (np.equal, np.not_equal)]
        # A sign that shows only before visits marks the same patients, but not on all of their days.
        throughout = len(reported) >= 0.9 * np.isin(self._days.patient, patient).sum()
        return bool(throughout and max((mark & came).sum() / (mark | came).sum() for mark in marks) >= 0.95)

    def _identifies(self, values: Any, kind: Kind, named: bool) -> bool:
        """By its name, or by giving each patient or row a value of its own that is no measurement or prose."""
        if kind == "number":
            # A yes or no identifies nobody, and without a telling name it takes a run of row numbers or a long id.
            too_small = np.fmax.reduce(values, initial=0) <= (1 if named else _SHORTEST_RUN - 2)
            if too_small or (np.floor(values) < values).any():
                return False
            distinct, codes = np.unique(values), values
            numbered = len(distinct) >= _SHORTEST_RUN and distinct[-1] - distinct[0] == len(distinct) - 1
            if not (named or numbered or distinct[0] >= 1e6):
                return False
        else:
            distinct, codes = values.categories, values.codes
            if not named and np.mean([len(str(text).split()) for text in distinct[:200]] or [0]) > 3:
                return False
        same_patient = self._days.patient[1:] == self._days.patient[:-1]
        constant = not (same_patient & (codes[1:] != codes[:-1])).any()
        owners = len(codes) - int(same_patient.sum()) if constant else len(codes)
        return named or (owners >= _FEWEST_TO_JUDGE and len(distinct) >= 0.9 * owners)

    def _is_outcome(self, values: Any, kind: Kind) -> bool:
        """Merely being set marks nearly every visit, or every positive day, and little else.

        Thresholds are not tried: a measurement that predicts well is what we are looking for.
        """
        if len(self._positive) < _FEWEST_TO_JUDGE / 2 or not len(self._visits) or not len(self._negative):
            return False
        if kind != "number":
            values = np.where(values.codes < 0, np.nan, values.codes if len(values.categories) == 2 else 1)
        at_visits, elsewhere = values[self._visits], values[self._some_negatives]
        for test in (is_reported, lambda x: x > 0, lambda x: x == 0):
            if np.count_nonzero(test(elsewhere)) > 0.3 * len(elsewhere):
                continue
            if np.count_nonzero(test(at_visits)) < 0.97 * len(at_visits) or (values < 0).any():
                continue
            marked, negatives = test(values), len(self._negative)
            stray = np.count_nonzero(marked[self._negative])
            if marked[self._positive].mean() >= 0.97 and stray <= 0.03 * min(len(self._positive), negatives):
                return True
            # An outcome such as an absence goes on after its first day, but does not show on the days before.
            silent_before = len(self._before) and marked[self._before].mean() < 0.5
            if silent_before and stray <= min(2 * len(self._visits), 0.15 * negatives):
                return True
        return False
