"""The door of a shared server: sign-in by OpenID Connect.

A sign-in lives in this process, and the cookie holds only its random key. So when it ends (at sign-out, when the
provider's token expires, or when idle) it ends for every tab and every copy of the cookie, and open tabs are cleared.
"""

import asyncio
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from google.protobuf.message import DecodeError
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import HTTPConnection, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg

from workbench.app.access import VISITOR_HEADER, Visitor
from workbench.app.doors import OPEN_PATHS, door_page, send_tab_to, turn_tab_away
from workbench.app.provider import NoAnswer, Provider
from workbench.app.signin_file import CALLBACK, SignInFile

COOKIE = "workbench-sign-in"
_LOGIN, _LOGOUT = "/auth/login", "/auth/logout"  # st.logout sends the browser to the second
_ENDINGS = {
    "out": "You are signed out.",
    "idle": "You were signed out after a time without use. Every decision that you made is saved.",
    "expired": "Your sign-in has expired. Every decision that you made is saved.",
}


@dataclass
class SignIn:
    visitor: Visitor
    expires: float
    idle_seconds: float
    used: float
    signed_out: bool = False

    @property
    def ending(self) -> str:
        """Why it is over; empty while it lasts."""
        now = time.time()
        if self.signed_out:
            return "out"
        if now >= self.expires:
            return "expired"
        return "idle" if now >= self.used + self.idle_seconds else ""


class SignInDoor:
    def __init__(self, app: ASGIApp, file: SignInFile) -> None:
        self._app, self._auth, self._access = app, file.auth, file.access
        self._provider, self._base = Provider(file.auth), file.auth.base_path
        self._sign_ins: dict[str, SignIn] = {}
        steps = {_LOGIN: self._start, CALLBACK: self._finish, _LOGOUT: self._sign_out}
        self._own_paths = {self._base + path for path in steps}
        self._open_paths = {self._base + path for path in OPEN_PATHS}
        # This cookie only ties the provider's answer to the browser that asked.
        attempt = Middleware(SessionMiddleware, file.auth.cookie_secret, "workbench-attempt", 3600, f"{self._base}/")
        routes = [Route(self._base + path, step) for path, step in steps.items()]
        self._steps = Starlette(routes=routes, middleware=[attempt])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        asked = HTTPConnection(scope)
        sign_in = self._sign_ins.get(asked.cookies.get(COOKIE, ""))
        if scope["type"] == "websocket":
            if sign_in is None or sign_in.ending:
                return await turn_tab_away(f"{self._base}/", scope, receive, send)
            return await self._serve_tab(sign_in, scope, receive, send)

        async def send_securely(message: Message) -> None:
            if message["type"] == "http.response.start" and self._auth.secure:
                message["headers"] = [_secured(name, value) for name, value in message["headers"]]
            await send(message)

        if scope["path"] in self._own_paths:
            return await self._steps(scope, receive, send_securely)
        if (sign_in and not sign_in.ending) or scope["path"] in self._open_paths:
            return await self._app(scope, receive, send_securely)
        words = _ENDINGS.get(asked.query_params.get("ended", ""), "Sign in with your organisation's account.")
        page = scope["path"].removeprefix(self._base).strip("/")
        return await self._invitation(401, words, page=page)(scope, receive, send)

    async def _serve_tab(self, sign_in: SignIn, scope: Scope, receive: Receive, send: Send) -> None:
        """Streamlit's connection, for as long as the sign-in lasts. No click gets through after that."""
        MutableHeaders(scope=scope)[VISITOR_HEADER] = quote(sign_in.visitor.model_dump_json())

        async def receive_while_signed_in() -> Message:
            coming = asyncio.ensure_future(receive())
            while not (coming.done() or sign_in.ending):
                await asyncio.wait([coming], timeout=0.5)
            if sign_in.ending:
                coming.cancel()
                with suppress(OSError, RuntimeError):  # the tab may have gone already
                    await send_tab_to(f"{self._base}/?ended={sign_in.ending}", send)
                return {"type": "websocket.disconnect", "code": 1008}
            if _is_a_persons_act(coming.result()):
                sign_in.used = time.time()
            return coming.result()

        async def send_while_signed_in(message: Message) -> None:
            if message["type"] == "websocket.accept" or not sign_in.ending:
                await send(message)

        await self._app(scope, receive_while_signed_in, send_while_signed_in)

    async def _start(self, request: Request) -> Response:
        request.session["page"] = request.query_params.get("page", "")[:100]
        try:
            return await self._provider.ask(request)
        except NoAnswer as trouble:
            return self._invitation(trouble.status, trouble.words, trouble.advice)

    async def _finish(self, request: Request) -> Response:
        try:
            claims = await self._provider.claims(request)
        except NoAnswer as trouble:
            return self._invitation(trouble.status, trouble.words, trouble.advice)
        page = request.session.get("page", "")
        request.session.clear()
        self._end(request)
        visitor = self._access.visitor(claims)
        if not visitor.roles:
            words = f"{visitor.identity} has no access to this study."
            return door_page(403, words, self._access.why_not(claims), "Sign out", self._base + _LOGOUT)
        key = secrets.token_urlsafe(32)
        self._sign_ins = {other: sign_in for other, sign_in in self._sign_ins.items() if not sign_in.ending}
        self._sign_ins[key] = SignIn(visitor, claims["exp"], self._auth.idle_minutes * 60, used=time.time())
        # Only a page is returned to: a link must not start a download.
        response = RedirectResponse(f"{self._auth.home}/{page if page.isidentifier() else ''}", 303)
        response.set_cookie(COOKIE, key, path=self._base or "/", httponly=True)  # gone when the browser closes
        return response

    async def _sign_out(self, request: Request) -> Response:
        self._end(request)
        response = RedirectResponse(f"{self._base}/?ended=out", 303)
        response.delete_cookie(COOKIE, path=self._base or "/", httponly=True)
        return response

    def _end(self, request: Request) -> None:
        if sign_in := self._sign_ins.pop(request.cookies.get(COOKIE, ""), None):
            sign_in.signed_out = True

    def _invitation(self, status: int, words: str, advice: str = "", page: str = "") -> Response:
        return door_page(status, words, advice, "Sign in", f"{self._auth.home}{_LOGIN}?{urlencode({'page': page})}")


def _is_a_persons_act(message: Message) -> bool:
    """A page that refreshes itself must not keep a sign-in alive."""
    try:
        sent = BackMsg.FromString(message.get("bytes") or b"")
    except DecodeError:
        return False
    return sent.HasField("rerun_script") and not sent.rerun_script.is_auto_rerun


def _secured(name: bytes, value: bytes) -> tuple[bytes, bytes]:
    """Behind a TLS proxy the app sees plain HTTP, so no library marks its cookies by itself."""
    return (name, value + b"; Secure") if name.lower() == b"set-cookie" else (name, value)
