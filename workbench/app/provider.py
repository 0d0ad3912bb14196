"""Asks the site's OpenID Connect provider who someone is. Authlib checks the state, the nonce and the token."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.integrations.starlette_client import OAuth, OAuthError
from joserfc.errors import JoseError
from starlette.requests import Request
from starlette.responses import Response

from workbench.app.signin_file import Auth

_CLOCKS_MAY_DIFFER = 120  # seconds
# With the provider's own session still open, the next person at a shared computer would be let straight in.
_CLIENT = {"scope": "openid email profile", "prompt": "login", "code_challenge_method": "S256", "timeout": 10}


class NoAnswer(Exception):
    """The provider did not say who this is. The words are for the person, the advice for whoever runs the app."""

    def __init__(self, status: int, words: str, advice: str) -> None:
        self.status, self.words, self.advice = status, words, advice


class Provider:
    def __init__(self, auth: Auth) -> None:
        self._auth, self._options = auth, _CLIENT | auth.client_kwargs
        self._client = OAuth().register(
            "provider",
            client_id=auth.client_id,
            client_secret=auth.client_secret,
            server_metadata_url=auth.server_metadata_url,
            client_kwargs=self._options,
        )

    async def ask(self, request: Request) -> Response:
        """Sends the browser to the provider's own page."""
        with self._explained():
            # Read anew each time, so that a provider that is down is noticed here, and not by the browser.
            self._client.server_metadata.clear()
            request.session["asked_at"] = time.time()
            return await self._client.authorize_redirect(request, self._auth.redirect_uri)

    async def claims(self, request: Request) -> dict[str, Any]:
        """What the provider says of the person whom it has sent back."""
        with self._explained():
            token = await self._client.authorize_access_token(request, leeway=_CLOCKS_MAY_DIFFER)
            if "userinfo" not in token:
                raise OAuthError("no_id_token", "The scope must include openid.")
            claims = {name: value for name, value in token["userinfo"].items() if value is not None}
            fresh = claims.get("auth_time", math.inf) >= request.session["asked_at"] - _CLOCKS_MAY_DIFFER
            if self._options["prompt"] == "login" and not fresh:
                raise OAuthError("login_required", "The provider used an earlier sign-in, and did not ask again.")
            if claims["exp"] <= time.time():
                raise OAuthError("expired_token", "Compare this machine's clock with the provider's.")
            if "email" not in claims or "email_verified" not in claims:
                claims |= await self._address(token, claims)
            return claims

    async def _address(self, token: Any, claims: dict[str, Any]) -> dict[str, Any]:
        """The address as UserInfo gives it. A mark of being verified counts only for the address that it came with."""
        if "userinfo_endpoint" not in await self._client.load_server_metadata():
            return {}
        told = await self._client.userinfo(token=token)
        if told.get("sub") != claims["sub"]:
            raise OAuthError("wrong_subject", "UserInfo describes someone else than the ID token does.")
        if not told.get("email"):
            return {}
        if "email" not in claims and str(claims.get("email_verified")).lower() == "true":
            del claims["email_verified"]
        return {name: told[name] for name in ("email", "email_verified") if told.get(name) is not None}

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OAuthError, JoseError) as error:
            raise NoAnswer(400, "The sign-in did not go through. Please try again.", str(error)) from None
        except (httpx2.HTTPError, ValueError, RuntimeError, KeyError) as error:
            # All but the first are how Authlib meets an answer that is not OpenID Connect, such as an outage page.
            advice = f"{self._auth.server_metadata_url} gave {type(error).__name__}."
            logging.getLogger(__name__).warning("The sign-in provider failed: %s %s", advice, error)
            words = "The sign-in provider cannot be reached. Nothing is lost; please try again in a few minutes."
            raise NoAnswer(503, words, advice) from None
