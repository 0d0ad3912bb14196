"""A stateless HTTP service that scores one patient's recent days against a release."""

import hmac
import logging
from collections.abc import Iterable
from datetime import date
from typing import Any

from fastapi import FastAPI, Request, Security
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from diaries.errors import Refusal
from diaries.measures import column_key
from rules.alerting.ruleset import RuleSet
from workbench.network import HostGuard, address_of, is_loopback

LARGEST_BODY = 2_000_000
SHORTEST_TOKEN = 16

Cell = str | bool | int | float | None


class Patient(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    patient_id: str = Field(min_length=1, max_length=200)
    days: list[dict[str, Cell]] = Field(
        max_length=5000, description="Each with a date. What is left out is unreported."
    )
    patient: dict[str, Cell] | None = Field(None, description="The row of the patients file, if a rule needs it.")
    as_of: date | None = Field(None, description="Today, to look for silence. Later days are ignored.")
    cooldown: bool = True


class Alert(BaseModel):
    patient_id: str
    date: str
    action: str
    rules: list[str]
    recipient: str
    message: str
    values: str
    cause: str = ""


class Health(BaseModel):
    release: int
    content_hash: str
    history_days: int = Field(description="Post this many calendar days, today included, for today's alert.")


class Alerts(Health):
    alerts: list[Alert]
    findings: list[str] = Field(description="Such as items that the release does not know.")


def make_service(ruleset: RuleSet, token: str | None = None, hosts: Iterable[str] = ()) -> FastAPI:
    release = ruleset.release
    health = {"release": release.release, "content_hash": release.content_hash, "history_days": ruleset.history_days}
    # The interactive pages would load scripts from another host; /openapi.json stays.
    service = FastAPI(title="Rule Workbench alerts", version=str(release.release), docs_url=None, redoc_url=None)
    service.add_middleware(_Gate, token=token)
    service.add_middleware(HostGuard, hosts=hosts)
    id_columns = {
        "patient_id",
        *(column_key(layout.patient) for layout in (release.reading.diary, release.reading.patients)),
    }

    @service.exception_handler(Refusal)
    def refuse(request: Request, refusal: Refusal) -> JSONResponse:
        return JSONResponse({"detail": str(refusal)}, 422)

    @service.get("/health", response_model=Health)
    def get_health() -> Any:
        return health

    @service.post("/alerts", response_model=Alerts, dependencies=[Security(HTTPBearer(auto_error=False))])
    def post_alerts(posted: Patient) -> Any:
        def row(cells: dict[str, Cell]) -> dict[str, Cell]:
            if any(str(cells[key]) != posted.patient_id for key in cells if column_key(key) in id_columns):
                raise Refusal("A row names another patient. Post one patient at a time.")
            return {"patient_id": posted.patient_id} | {
                k: v for k, v in cells.items() if column_key(k) not in id_columns
            }

        patients = None if posted.patient is None and ruleset.needs_patients else [row(posted.patient or {})]
        scored = ruleset.score(list(map(row, posted.days)), patients, posted.cooldown, posted.as_of)
        rows = (dict(zip(scored.alerts.columns, cells, strict=True)) for cells in scored.alerts.to_numpy().tolist())
        return health | {
            "alerts": [row | {"rules": row["rules"].split(";")} for row in rows],
            "findings": scored.findings,
        }

    return service


class _Gate:
    """Checks the token and the size before a body is read, and keeps patients' values out of the log."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope), scope) if scope["type"] == "http" else None
        try:
            await (refusal or self._app)(scope, receive, send)
        except Exception as error:
            logging.getLogger(__name__).error("A request failed with %s.", type(error).__name__)
            await JSONResponse({"detail": "The service failed. No alert was computed."}, 500)(scope, receive, send)

    def _refusal(self, headers: Headers, scope: Scope) -> JSONResponse | None:
        given = headers.get("authorization", "").encode("latin-1")
        if (
            self._token
            and scope["path"] != "/health"
            and not hmac.compare_digest(given, f"Bearer {self._token}".encode())
        ):
            return JSONResponse(
                {"detail": "Send the token as Authorization: Bearer."}, 401, {"WWW-Authenticate": "Bearer"}
            )
        if "transfer-encoding" in headers:
            return JSONResponse({"detail": "Send a Content-Length."}, 411)
        if int(headers.get("content-length", 0)) > LARGEST_BODY:
            return JSONResponse({"detail": f"The body may be {LARGEST_BODY // 10**6} MB at most."}, 413)
        return None


def run_service(ruleset: RuleSet, host: str, port: int, token: str | None, hosts: list[str]) -> None:
    import uvicorn

    if (token or not is_loopback(host)) and len(token or "") < SHORTEST_TOKEN:
        raise Refusal(
            f"To listen on {host}, set WORKBENCH_TOKEN to a secret token of {SHORTEST_TOKEN} characters or more."
        )
    if failed := ruleset.failed_vectors():
        raise Refusal(f"This installation fails the release's own test vectors: {failed[0]}.")
    address = address_of(host, port)
    logging.getLogger(__name__).warning("Release %s is served at %s.", ruleset.release.release, address)
    uvicorn.run(
        make_service(ruleset, token, [host, *hosts]), host=host, port=port, access_log=False, log_level="warning"
    )
