"""The record systems that may call, each known by its public keys. No key is ever fetched, whatever `jku` says."""

import json
import time
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Self

from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from pydantic import Field

from diaries.errors import Refusal
from diaries.model import Model

_ALGORITHMS = [f"{family}{bits}" for family in ("ES", "RS", "PS") for bits in (256, 384, 512)]  # never none or HMAC
_CLOCKS_MAY_DIFFER = 30  # seconds


class _File(Model):
    address: str = Field(pattern=r"^https?://[^/]")  # as clients know the service
    issuers: dict[str, str] = Field(min_length=1)  # each with its JSON Web Key Set's file


class Clients:
    def __init__(self, address: str, keys: dict[str, KeySet]) -> None:
        self.address, self._keys = address.rstrip("/").removesuffix("/cds-services"), keys
        self._spent: dict[tuple[str, str], float] = {}  # each token that was used, until it expires

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            file = _File.checked(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.name)
            return cls(file.address, {issuer: _key_set(path.parent / name) for issuer, name in file.issuers.items()})
        except OSError as error:
            raise Refusal(f"Cannot read {error.filename}: {error.strerror}.") from None
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise Refusal(f"{path.name} is not TOML: {error}.") from None

    def objection(self, authorization: str, path: str) -> str:
        """Why this call is not let in; empty if it is. A token serves once, and for the one endpoint that it names."""
        scheme, _, token = authorization.partition(" ")
        signed = self._signed(token.strip()) if scheme.lower() == "bearer" else {}
        if not signed:
            return "Send a JWT as Authorization: Bearer, signed with a key that this service has for its issuer."
        essential: jwt.ClaimsOption = {"essential": True}
        audience: jwt.ClaimsOption = {"essential": True, "value": self.address + path}
        try:
            checks = jwt.JWTClaimsRegistry(
                None, _CLOCKS_MAY_DIFFER, aud=audience, exp=essential, iat=essential, jti=essential
            )
            checks.validate(signed)
        except JoseError as error:
            return f"The JWT is refused: {error.description}. Its aud must be {self.address}{path}."
        while self._spent and next(iter(self._spent.values())) < time.time():
            del self._spent[next(iter(self._spent))]
        if (signed["iss"], signed["jti"]) in self._spent:
            return "The JWT was used before. Sign a new one, with a new jti, for each call."
        self._spent[signed["iss"], signed["jti"]] = signed["exp"] + _CLOCKS_MAY_DIFFER
        return ""

    def _signed(self, token: str) -> jwt.Claims:
        """The claims, if the issuer that they name has signed them."""
        for issuer, keys in self._keys.items():
            with suppress(JoseError, ValueError, TypeError):
                found = jwt.decode(token, keys, _ALGORITHMS)
                if found.claims.get("iss") == issuer and "kid" in found.header:
                    return found.claims
        return {}


def _key_set(path: Path) -> KeySet:
    try:
        keys = KeySet.import_key_set(json.loads(path.read_bytes()))
    except JoseError, ValueError, KeyError, TypeError:
        raise Refusal(f'{path.name} is not a JSON Web Key Set, such as {{"keys": [...]}}.') from None
    if any(key.is_private for key in keys):
        raise Refusal(f"{path.name} holds a private or a shared key. Ask the record system for its public keys.")
    return keys
