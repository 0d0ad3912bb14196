"""Encounters become unplanned visits, each with its stay. An elective admission is only a stay."""

from collections.abc import Iterable
from datetime import tzinfo
from typing import NamedTuple

from diaries.reading.fhir.shapes import Encounter
from diaries.reading.fhir.values import day_and_minute
from diaries.record import Visit

ELECTIVE = "elective"
_KIND_OF = {"ACUTE": "IMP", "NONAC": "IMP"}
_ELECTIVE = ("EL", "R", "103390000", "50811001")  # elective and routine, in HL7's ActPriority and in SNOMED CT
_HANDOVER = 6 * 60  # minutes, within which a ward's encounter goes on from the emergency room's


class Attendance(NamedTuple):
    patient_id: str
    start: tuple[int, int]
    end: tuple[int, int] | None
    cause: str


def why_no_visit(encounter: Encounter, unplanned: Iterable[str], zone: tzinfo | None) -> str:
    """Empty if it is one. An emergency that became an admission has the first class only in its history."""
    classes = {encounter.kind.code, *(earlier.kind.code for earlier in encounter.class_history)}
    counted = (classes | {_KIND_OF.get(kind, kind) for kind in classes}) & set(unplanned)
    if not counted:
        return f"class {encounter.kind.code[:20] or 'not given'}"
    if "EMER" not in counted and any(coding.code in _ELECTIVE for coding in encounter.priority.coding):
        return ELECTIVE
    return "" if _start(encounter, zone) else "no whole date"


def attendance(patient_id: str, encounter: Encounter, zone: tzinfo | None) -> Attendance:
    cause = next((reason.words for reason in encounter.reason_code if reason.words), "")
    is_over = encounter.status in ("finished", "unknown")  # until then, an end is only a plan
    end = day_and_minute(encounter.period.end, zone) if is_over else None
    return Attendance(patient_id, _start(encounter, zone) or (0, 0), end, cause)


def planned_stay(patient_id: str, encounter: Encounter, zone: tzinfo | None) -> Visit | None:
    """None unless it is an admission that is known to have begun and ended."""
    _, start, end, _ = attendance(patient_id, encounter, zone)
    is_admission = _KIND_OF.get(encounter.kind.code, encounter.kind.code) == "IMP"
    return Visit(patient_id, *start, end[0], planned=True) if is_admission and end and _start(encounter, zone) else None


def visits(attendances: Iterable[Attendance]) -> list[Visit]:
    """Encounters that run into each other are one visit. One without an end has no stay, lest it mute alerts."""
    joined: list[Attendance] = []
    for new in sorted(attendances, key=lambda each: (each.patient_id, each.start, each.cause)):
        if joined and _goes_on(joined[-1], new):
            last = joined.pop()
            new = last._replace(end=max(filter(None, (last.end, new.end)), default=None), cause=last.cause or new.cause)
        joined.append(new)
    return [
        Visit(patient_id, *start, max(end[0], start[0]) if end else None, {"cause": cause} if cause else {})
        for patient_id, start, end, cause in joined
    ]


def _start(encounter: Encounter, zone: tzinfo | None) -> tuple[int, int] | None:
    periods = [encounter.period, *(earlier.period for earlier in encounter.class_history)]
    return min(filter(None, (day_and_minute(period.start, zone) for period in periods)), default=None)


def _goes_on(last: Attendance, new: Attendance) -> bool:
    end_day, end_minute = last.end or last.start
    gap = (new.start[0] - end_day) * 24 * 60 + new.start[1] - end_minute
    return last.patient_id == new.patient_id and (new.start[0] == last.start[0] or gap <= _HANDOVER)
