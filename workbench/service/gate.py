"""What every request passes before its body is read."""

import hmac
import logging

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

lazy from workbench.service.cds_hooks.clients import Clients

LARGEST_BODY = 2_000_000
LARGEST_HOOK = 20_000_000  # a prefetch has a patient's whole history
SHORTEST_TOKEN = 16


class Gate:
    """Checks the token and the size, and keeps patients' values out of the log."""

    def __init__(self, app: ASGIApp, token: str | None, clients: Clients | None, exposed: bool) -> None:
        self._app, self._token, self._clients, self._exposed = app, token, clients, exposed

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        answered = False

        async def answer(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        try:
            return await (self._refusal(Headers(scope=scope), scope["path"]) or self._app)(scope, receive, answer)
        except Exception as error:
            logging.getLogger(__name__).error("A request failed with %s.", type(error).__name__)
            if not answered:
                await JSONResponse({"detail": "The service failed. No alert was sent."}, 500)(scope, receive, send)

    def _refusal(self, headers: Headers, path: str) -> JSONResponse | None:
        if objection := self._objection(headers, path):
            return JSONResponse({"detail": objection}, 401, {"WWW-Authenticate": "Bearer"})
        if "transfer-encoding" in headers:
            return JSONResponse({"detail": "Send a Content-Length."}, 411)
        largest = LARGEST_HOOK if _is_hook(path) else LARGEST_BODY
        if int(headers.get("content-length", 0)) > largest:
            return JSONResponse({"detail": f"The body may be {largest // 10**6} MB at most."}, 413)
        return None

    def _objection(self, headers: Headers, path: str) -> str | None:
        if _is_hook(path) and self._clients:
            return self._clients.objection(headers.get("authorization", ""), path)
        if _is_hook(path) and self._exposed:
            return "Off loopback, CDS Hooks needs the record system's keys. Start the service with --cds-clients."
        if self._token and path != "/health" and not _bears(headers, self._token):
            return "Send the token as Authorization: Bearer."
        return None


def _is_hook(path: str) -> bool:
    return path.startswith("/cds-services")


def _bears(headers: Headers, token: str) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(given.lstrip().encode("latin-1"), token.encode())
