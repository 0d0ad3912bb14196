"""What stands between a browser and Streamlit.

A door is middleware around the whole app. Pages, downloads, uploads and the WebSocket all pass it, so none of them
can be left open by mistake. On loopback the door wants the token that `serve` printed. Elsewhere it wants a sign-in,
which is in `signin.py`.
"""

import hmac
from pathlib import Path
from urllib.parse import urlencode

from jinja2 import Template
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from workbench.charts.base import INK, TEAL

# These say nothing of the study. A tab asks both before it reconnects, and only then can it be sent away.
OPEN_PATHS = ("/_stcore/health", "/_stcore/host-config")
_PAGE = Template(Path(__file__).with_name("door.html").read_text(encoding="utf-8"), autoescape=True)


def door_page(status: int, words: str, advice: str = "", button: str = "", target: str = "") -> HTMLResponse:
    """All that someone who is not let in sees."""
    page = _PAGE.render(words=words, advice=advice, button=button, target=target, ink=INK, teal=TEAL)
    return HTMLResponse(page, status)


async def send_tab_to(address: str, send: Send) -> None:
    """Makes an open tab leave the app. A socket that is only closed would leave patients' data on the screen."""
    order = ForwardMsg()
    order.auth_redirect.url = address
    await send({"type": "websocket.send", "bytes": order.SerializeToString()})
    await send({"type": "websocket.close", "code": 1008})


async def turn_tab_away(address: str, scope: Scope, receive: Receive, send: Send) -> None:
    """Answers a tab that reconnects without the right to. Nothing that it sends is read."""
    await receive()
    await send({"type": "websocket.accept", "subprotocol": next(iter(scope["subprotocols"]), None)})
    await send_tab_to(address, send)


class TokenDoor:
    """Lets in whoever has the printed link. Its token moves into a cookie, and out of the address bar."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self._app, self._token = app, token
        self._cookie = f"workbench-{port}"  # browsers share a host's cookies between its ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        asked = HTTPConnection(scope)
        if scope["type"] == "http" and self._fits(asked.query_params.get("token", "")):
            return await self._welcome(asked)(scope, receive, send)
        if self._fits(asked.cookies.get(self._cookie, "")):
            return await self._app(scope, receive, send)
        if scope["type"] == "websocket":
            return await turn_tab_away("/", scope, receive, send)
        advice = "It is in the terminal where the app was started, and it changes at each start."
        return await door_page(403, "Open the link that ends in ?token=…", advice)(scope, receive, send)

    def _fits(self, given: str) -> bool:
        return hmac.compare_digest(given.encode(), self._token.encode())

    def _welcome(self, asked: HTTPConnection) -> RedirectResponse:
        rest = urlencode([(key, value) for key, value in asked.query_params.multi_items() if key != "token"])
        page = "/" + asked.scope["path"].lstrip("/")  # two slashes would name another host
        response = RedirectResponse(f"{page}?{rest}" if rest else page, 303)
        response.set_cookie(self._cookie, self._token, httponly=True)
        return response
