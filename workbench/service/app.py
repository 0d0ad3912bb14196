"""An HTTP service that scores one patient's recent days against a release. Without a ledger it keeps no state."""

import json
import logging
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from anyio import from_thread, to_thread
from fastapi import APIRouter, FastAPI, Query, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send
lazy import uvicorn

from diaries.errors import Refusal
from diaries.ids import folded
from diaries.measures import column_key
from diaries.reading.sources import Sources
from diaries.record import Doubt
from rules.alerting.ruleset import Input, RuleSet
from sessions.ledger.feedback import Feedback, Heard
from sessions.ledger.store import Ledger
from workbench.collector import collect_in_short_pauses
from workbench.network import HostGuard, address_of, is_loopback
from workbench.service.cds_hooks.routes import cds_router
from workbench.service.dispatch import Deliver, Dispatch, Outgoing
from workbench.service.gate import SHORTEST_TOKEN, Gate
from workbench.service.models import Alerts, Health, Missed, Patient, Row
lazy from workbench.service.cds_hooks.clients import Clients

_BEARER = [Security(HTTPBearer(auto_error=False))]  # only describes the token; the gate checks it
_log = logging.getLogger(__name__)


def make_service(
    ruleset: RuleSet,
    token: str | None = None,
    hosts: Iterable[str] = (),
    ledger: Ledger | None = None,
    shadow: RuleSet | None = None,
    clients: Clients | None = None,
    exposed: bool = False,
) -> FastAPI:
    """`clients` may call CDS Hooks. Where the service is `exposed`, off loopback, nobody else may."""
    if ledger and not token:
        raise Refusal("A ledger holds patients' data, so the service needs a token.")
    release = ruleset.release
    history_days = max(each.history_days for each in (ruleset, shadow or ruleset))
    health = Health(release=release.release, content_hash=release.content_hash, history_days=history_days)
    # The interactive pages would load scripts from another host; /openapi.json stays.
    service = FastAPI(title="Rule Workbench alerts", version=str(release.release), docs_url=None, redoc_url=None)
    service.add_middleware(Gate, token=token, clients=clients, exposed=exposed)
    service.add_middleware(HostGuard, hosts=hosts)

    @service.exception_handler(Refusal)
    def refuse(request: Request, refusal: Refusal) -> JSONResponse:
        return JSONResponse({"detail": str(refusal)}, 422)

    @service.exception_handler(RequestValidationError)
    def refuse_invalid(request: Request, error: RequestValidationError) -> Response:
        # The input is not echoed: it may hold NaN, or half a character, which JSON cannot.
        faults = [{key: fault[key] for key in ("type", "loc", "msg")} for fault in error.errors()[:20]]
        return Response(json.dumps({"detail": faults}), 422, media_type="application/json")

    @service.get("/health")
    async def get_health() -> Health:
        return health

    @service.post("/alerts", response_model=Alerts, dependencies=_BEARER)
    async def post_alerts(posted: Patient) -> Response:
        dispatch = Dispatch(ruleset, lambda each: _read(each, posted), posted.cooldown, of_everyone=False)
        if ledger:
            return _Delivery(
                health, lambda deliver: dispatch.once(deliver, lambda: ledger, (lambda: shadow) if shadow else None)
            )
        return _Delivery(health, dispatch.stateless)

    service.include_router(cds_router(ruleset, ledger))
    if ledger:
        service.include_router(_ledger_routes(ledger), dependencies=_BEARER)
    return service


def _ledger_routes(ledger: Ledger) -> APIRouter:
    routes = APIRouter()

    @routes.get("/alerts", response_model=Missed)
    def get_alerts(after: Annotated[int, Query(ge=0)] = 0, limit: Annotated[int, Query(ge=1, le=10_000)] = 1000) -> Any:
        """What the ledger holds after a sequence number, for a receiver that has missed some."""
        messages = ledger.messages(after, limit)
        alerts = [message._asdict() | {"rules": message.rules.split(";")} for message in messages]
        return {"alerts": alerts, "last": messages[-1].sequence if messages else after}

    @routes.post("/feedback", responses={404: {"description": "No id is that of an alert in the ledger."}})
    def post_feedback(said: Feedback | list[Feedback], response: Response) -> Heard:
        """What nurses made of alerts. Posting the same again changes nothing."""
        heard = ledger.add_feedback(said if isinstance(said, list) else [said])
        if heard.unknown and not (heard.added or heard.repeated):
            response.status_code = 404
        return heard

    return routes


@dataclass
class _Delivery(Response):
    """A response that is computed while it is sent, so that the ledger marks as sent only what was written."""

    health: Health
    run: Callable[[Deliver], Outgoing]
    background = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(body: str) -> None:
            if await Request(scope, receive).is_disconnected():
                raise ClientDisconnect
            await Response(body, media_type="application/json")(scope, receive, send)

        def deliver(outgoing: Outgoing) -> None:
            answer = {"alerts": _listed(outgoing), "findings": outgoing.findings + outgoing.failures}
            from_thread.run(write, Alerts.model_validate(dict(self.health) | answer).model_dump_json())

        if (await to_thread.run_sync(self.run, deliver)).failures:
            _log.error("Alerts were sent, but the ledger or the release in shadow failed.")


def _listed(outgoing: Outgoing) -> list[dict[str, Any]]:
    rows = (dict(zip(outgoing.columns, cells, strict=True)) for cells in outgoing.rows)
    return [row | {"rules": row["rules"].split(";")} for row in rows]


def _read(ruleset: RuleSet, posted: Patient) -> Input:
    reading = ruleset.release.reading
    layouts = (reading.diary, reading.patients, reading.visits, *reading.events.values())
    id_columns = {"patient_id", *(column_key(layout.patient) for layout in layouts)}

    def row(cells: Row) -> Row:
        named = (str(cells[key]).strip() for key in cells if column_key(key) in id_columns and cells[key] is not None)
        if any(id_ and folded(id_) != folded(posted.patient_id) for id_ in named):
            raise Refusal("A row names another patient. Post one patient at a time.")
        return {"patient_id": posted.patient_id} | {k: v for k, v in cells.items() if column_key(k) not in id_columns}

    def rows(table: list[Row]) -> list[Row]:
        return _spelt_alike(list(map(row, table)))

    tables = posted.events if isinstance(posted.events, dict) else {"events": posted.events}
    # A row without details still says that this patient is enrolled, which silence needs.
    sources = Sources(
        diary=None if posted.days is None else rows(posted.days),
        patients=None if posted.patient is None and posted.fhir else [row(posted.patient or {})],
        fhir=posted.fhir if isinstance(posted.fhir, list) else [posted.fhir],
        events={name: rows(table) for name, table in tables.items()},
        visits=rows(posted.visits) if posted.visits else None,
    )
    given = ruleset.read(sources, posted.as_of)
    if posted.fhir and set(given.record.patient_ids) - {posted.patient_id}:
        raise Refusal("A resource names another patient. Post one patient at a time.")
    # Whatever was posted is this patient's, even if it does not say so.
    doubts = [doubt._replace(patient_id=posted.patient_id) for doubt in given.doubts]
    if posted.patient is None and not posted.fhir:
        lacking = [measure.name for measure in ruleset.needed if measure.source == "patients"]
        why = "is not known, since the request has no patient row"
        doubts += [Doubt(posted.patient_id, None, name, "", why) for name in lacking]
    return replace(given, doubts=doubts)


def _spelt_alike(rows: list[Row]) -> list[Row]:
    """`Date` in one row and `date` in the next are one column. A row that has both is left for the reader."""
    keys = dict.fromkeys([*cells for cells in rows])
    chosen = {column_key(key): key for key in keys}
    spelling = {key: chosen[column_key(key)] for key in keys}
    respelt = [{spelling[key]: cell for key, cell in cells.items()} for cells in rows]
    return [new if len(new) == len(old) else old for new, old in zip(respelt, rows, strict=True)]


def run_service(
    ruleset: RuleSet,
    host: str,
    port: int,
    token: str | None,
    hosts: list[str],
    ledger_path: Path | None = None,
    shadow: RuleSet | None = None,
    clients_path: Path | None = None,
) -> None:
    if (token or ledger_path or not is_loopback(host)) and len(token or "") < SHORTEST_TOKEN:
        purpose = "keep a ledger" if ledger_path else f"listen on {host}"
        raise Refusal(f"To {purpose}, set WORKBENCH_TOKEN to a secret token of {SHORTEST_TOKEN} characters or more.")
    for each in filter(None, (ruleset, shadow)):
        if failed := each.failed_vectors():
            raise Refusal(f"This installation fails the test vectors of release {each.release.release}: {failed[0]}.")
    address = address_of(host, port)
    clients = _clients(clients_path) if clients_path else None
    hosts = [host, *hosts, urlsplit(clients.address).hostname or host] if clients else [host, *hosts]
    ledger = Ledger(ledger_path, create=True) if ledger_path else None
    service = make_service(ruleset, token, hosts, ledger, shadow, clients, exposed=not is_loopback(host))
    _log.warning("Release %s is served at %s.", ruleset.release.release, address)
    collect_in_short_pauses()
    with ledger.kept_open() if ledger else nullcontext():
        uvicorn.run(service, host=host, port=port, access_log=False, log_level="warning")


def _clients(path: Path) -> Clients:
    try:
        from workbench.service.cds_hooks.clients import Clients
    except ModuleNotFoundError:
        install = 'pip install "./deploy/service[cds-clients]"'
        raise Refusal(f"--cds-clients needs a library that checks signatures. Run in the clone: {install}") from None
    return Clients.read(path)
