"""What a site says about its FHIR, under `[reading.fhir]`."""

from diaries.model import Model


class FhirLayout(Model):
    unplanned: list[str] = ["EMER", "IMP"]  # encounter classes; one whose priority says elective never counts
    questionnaires: list[str] | None = None  # only answers to these, each by its URL or id, are the diary
    keep: list[str] | None = None  # import only these measures, each by its code or its name
