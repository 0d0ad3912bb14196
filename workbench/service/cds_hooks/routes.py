"""Discovery, the patient-view service, and its feedback."""

import logging

from fastapi import APIRouter, HTTPException

from diaries.errors import Refusal
from rules.alerting.ruleset import RuleSet
from sessions.ledger.store import Ledger
from workbench.service.cds_hooks import cards, prefetch
from workbench.service.cds_hooks.messages import Call, Cards, Discovery, Outcomes, Service

PREFIX, SERVICE = "/cds-services", "early-warning"


def cds_router(ruleset: RuleSet, ledger: Ledger | None) -> APIRouter:
    routes, release, queries = APIRouter(prefix=PREFIX), ruleset.release, prefetch.templates(ruleset.catalogue)
    service = Service(
        id=SERVICE,
        hook="patient-view",
        title="Early warnings from the patient's diary",
        description=f"The alerts that release {release.release} of Rule Workbench raises for this patient.",
        prefetch=queries,
        usage_requirements="Send every prefetch key, each in one page. This service fetches nothing by itself.",
    )

    @routes.get("")
    async def discover() -> Discovery:
        """Rules from a table without dates have nothing to say about a chart."""
        return Discovery(services=[] if release.shape == "table" else [service])

    if release.shape == "table":
        return routes

    @routes.post(f"/{SERVICE}", responses={412: {"description": "The prefetch is not whole."}})
    def patient_view(call: Call) -> Cards:
        given, patient_id = call.prefetch or {}, call.context.patient_id.removeprefix("Patient/")
        faults = [f"{key} {why}" for key, query in queries.items() if (why := prefetch.shortcoming(key, query, given))]
        if faults:
            raise HTTPException(412, f"No alert was looked for, because of the prefetch: {'; '.join(faults)}.")
        patient = {"id": patient_id} | given["patient"] if given["patient"] else {"resourceType": "Bundle"}
        searches = [given[key] for key in queries if key != "patient" and given[key]]
        alerts = cards.current_alerts(ruleset, patient_id, [patient, *searches])
        if ledger:
            try:
                ledger.note_shown(ruleset, alerts)
            except Refusal:
                logging.getLogger(__name__).error("Cards were shown, but the ledger could not keep their ids.")
        return Cards(cards=[cards.card(alert, release) for alert in alerts.to_dict("records")])

    @routes.post(f"/{SERVICE}/feedback", responses={404: {"description": "The service has no ledger."}})
    def take_feedback(said: Outcomes) -> dict[str, int]:
        """Counts the outcomes that were kept, those that came before, and those of cards that it never gave."""
        if not ledger:
            raise HTTPException(404, "Feedback is not kept, since the service was started without --ledger.")
        heard = ledger.add_feedback(map(cards.feedback, said.feedback))
        return {"added": heard.added, "repeated": heard.repeated, "unknown": len(heard.unknown)}

    return routes
