"""All that is kept of a Patient: sex, year of birth, and the day of death as the end of follow-up."""

from collections.abc import Iterator
from datetime import tzinfo

from diaries.measures import Catalogue, Measure
from diaries.reading.fhir.shapes import Coding, Concept, Patient
from diaries.reading.fhir.values import Value, day_and_minute

SEX, BIRTH_YEAR = Measure.named("sex", "category", "patients"), Measure.named("birth_year", "number", "patients")
_NAMES = ((SEX, ("sex", "gender")), (BIRTH_YEAR, ("birth_year", "year_of_birth")))


def details(patient: Patient, known: Catalogue | None) -> Iterator[tuple[Measure, Value | None]]:
    """With a release, its own measures for them."""
    year = patient.birth_date[:4]
    sex = Concept((Coding(display=patient.gender, code=patient.gender[:1]),))  # a study's file may have said F
    values = {SEX: sex if patient.gender not in ("", "unknown") else None, BIRTH_YEAR: year or None}
    for own, names in _NAMES:
        theirs = [known[name] for name in names if name in known] if known else [own]
        yield from ((measure, values[own]) for measure in theirs if measure.source == "patients")


def followup_end(patient: Patient, zone: tzinfo | None) -> float | None:
    """Infinitely early for a death without a whole date, and None for the living."""
    if died := day_and_minute(patient.deceased_date_time, zone):
        return died[0]
    return -float("inf") if patient.deceased_boolean or patient.deceased_date_time else None
