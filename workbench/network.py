"""Who may talk to the app and the service."""

import errno
import ipaddress
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from diaries.errors import Refusal

# Whatever a page is made to say, the browser then fetches nothing from elsewhere.
_OWN_HOST_ONLY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def address_of(host: str, port: int) -> str:
    """The URL, once it is known that we can listen there."""
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        cause = "another program is using it" if getattr(error, "errno", None) == errno.EADDRINUSE else error
        raise Refusal(f"Cannot listen on {host}, port {port}: {cause}. Choose another with --port.") from None
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


class HostGuard:
    """Refuses a Host that is neither loopback nor configured, and any request that another site's page makes.

    The first stops DNS rebinding. The second also keeps Streamlit from looking up its public address.
    """

    def __init__(self, app: ASGIApp, hosts: Iterable[str], own_address: str = "") -> None:
        self._app, self._hosts = app, {host.lower() for host in hosts}
        self._own = urlsplit(own_address.lower())  # as browsers know it; a proxy may leave its port out of Host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or self._allows(Headers(scope=scope)):

            async def send_with_policy(message: Message) -> None:
                if message["type"] == "http.response.start":
                    headers = MutableHeaders(scope=message)
                    headers["content-security-policy"] = _OWN_HOST_ONLY
                    if "public" not in headers.get("cache-control", ""):  # Streamlit's own scripts and fonts
                        headers["cache-control"] = "no-store"  # no page or download may outlast its sign-in
                await send(message)

            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await JSONResponse({"detail": "This host name or origin is not allowed."}, 400)(scope, receive, send)

    def _allows(self, headers: Headers) -> bool:
        try:
            host, origin = urlsplit(f"//{headers.get('host', '')}"), urlsplit(headers.get("origin", ""))
        except ValueError:
            return False
        known = "@" not in host.netloc and (is_loopback(host.hostname or "") or host.hostname in self._hosts)
        own_page = origin.netloc == host.netloc or (origin.netloc != "" and origin[:2] == self._own[:2])
        return known and ("origin" not in headers or own_page)
