"""What the record system is asked to send, and whether all of it came."""

from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from diaries.measures import Catalogue, Measure
from diaries.reading.fhir.questions import codes_of, is_administered, is_item

_PAGE = "_count=1000"  # version 2.0 has no way to ask for recent dates only
_OF_PATIENT = "patient={{context.patientId}}"


def templates(catalogue: Catalogue) -> dict[str, str]:
    """FHIR queries by key, for the measures that a release reads."""
    measures = [measure for measure in catalogue if not measure.formula]
    drugs = [measure for measure in measures if is_administered(measure)]
    others = [measure for measure in measures if measure not in drugs]
    forms = [code.rpartition("|")[0] for measure in measures for code in codes_of(measure) if is_item(code)]
    queries = {"patient": "Patient/{{context.patientId}}", "responses": f"QuestionnaireResponse?{_OF_PATIENT}&{_PAGE}"}
    if any(measure.source == "events" and not measure.code for measure in others):  # it can only be found by name
        queries["observations"] = f"Observation?{_OF_PATIENT}&{_PAGE}"
    elif codes := _own_codes(others):
        queries["observations"] = f"Observation?{_OF_PATIENT}&code={codes}&{_PAGE}"
    if drugs:
        # A search by code would miss a drug that is named by reference.
        with_drugs = "_include=MedicationAdministration:medication"
        queries["medications"] = f"MedicationAdministration?{_OF_PATIENT}&{with_drugs}&{_PAGE}"
    # An answer may leave its item's code, and its own words and score, to the form.
    if urls := _listed(form for form in forms if "://" in form):
        queries["questionnaires"] = f"Questionnaire?url={urls}&{_PAGE}"
    formless = [m for m in others if m.source == "diary" and not any(map(is_item, codes_of(m)))]
    if codes := _own_codes(formless):
        queries["questions"] = f"Questionnaire?code={codes}&{_PAGE}"
    return queries


def shortcoming(key: str, query: str, prefetch: Mapping[str, Any]) -> str:
    """Why this part cannot be relied on; empty if it can. `null` says that there is no such data."""
    if key not in prefetch:
        return "is missing"
    given = prefetch[key]
    if given is None:
        return ""
    kind = given.get("resourceType") if isinstance(given, dict) else None
    if kind == "OperationOutcome":
        return "could not be fetched"
    if "?" not in query:
        return "" if kind == "Patient" else "is not a Patient"
    if kind != "Bundle":
        return "is not a Bundle"
    found = [entry["resource"] for entry in _objects(given.get("entry")) if isinstance(entry.get("resource"), dict)]
    outcomes = [resource for resource in found if resource.get("resourceType") == "OperationOutcome"]
    if any(_is_failure(issue) for outcome in outcomes for issue in _objects(outcome.get("issue"))):
        return "reports a failed search"
    matches = sum(resource.get("resourceType") == query.partition("?")[0] for resource in found)
    has_other_pages = any(link.get("relation") in ("next", "previous", "prev") for link in _objects(given.get("link")))
    if has_other_pages or (isinstance(total := given.get("total"), int | float) and total > matches):
        return "is one page of several"
    return ""


def _own_codes(measures: Iterable[Measure]) -> str:
    return _listed(code for measure in measures for code in codes_of(measure) if not is_item(code))


def _listed(values: Iterable[str]) -> str:
    return ",".join(quote(value.replace(",", "\\,"), safe=":/|") for value in dict.fromkeys(values))


def _objects(given: Any) -> list[dict[str, Any]]:
    return [each for each in given if isinstance(each, dict)] if isinstance(given, list) else []


def _is_failure(issue: dict[str, Any]) -> bool:
    cut_short = issue.get("code") in ("too-costly", "incomplete", "timeout", "suppressed", "forbidden")
    return cut_short or issue.get("severity") not in ("information", "warning")
