"""What a site says about its FHIR, under `[reading.fhir]`."""

from diaries.model import Model


class FhirLayout(Model):
    # Encounter classes. One counts if it is the encounter's class now or was earlier, as in an emergency admission.
    unplanned: list[str] = ["EMER"]
    stays: list[str] = ["IMP", "ACUTE", "NONAC", "SS", "OBSENC"]  # while these last, the patient is not at home
    keep: list[str] | None = None  # import only these measures, each by its code or its name
