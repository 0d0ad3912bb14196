"""The file that `serve --sign-in` reads."""

from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, field_validator

from diaries.errors import Refusal
from diaries.model import Model
from sessions.settings import read_changes
from workbench.app.access import Access
from workbench.network import is_loopback

CALLBACK = "/oauth2callback"


class Auth(Model):
    model_config = ConfigDict(str_min_length=1)

    redirect_uri: str
    cookie_secret: str = Field(min_length=32)
    client_id: str
    client_secret: str
    server_metadata_url: str
    client_kwargs: dict[str, Any] = {}  # for Authlib: scope, prompt, verify
    idle_minutes: float = Field(30, gt=0)

    @field_validator("redirect_uri", "server_metadata_url")
    @classmethod
    def _is_private(cls, address: str) -> str:
        parts = urlsplit(address)
        if not parts.hostname or parts.scheme not in ("http", "https"):
            raise ValueError("give the whole address, starting with https://")
        if parts.scheme == "http" and not is_loopback(parts.hostname):
            raise ValueError("use https://, since over plain HTTP others on the network could take over a sign-in")
        return address

    @field_validator("redirect_uri")
    @classmethod
    def _is_callback(cls, address: str) -> str:
        if not address.endswith(CALLBACK):
            raise ValueError(f"it must be the app's public address, followed by {CALLBACK}")
        return address

    @property
    def home(self) -> str:
        """The app's public address, without a last slash."""
        return self.redirect_uri.removesuffix(CALLBACK)

    @property
    def base_path(self) -> str:
        """Such as /rules; empty where the app has its host to itself."""
        return urlsplit(self.home).path

    @property
    def secure(self) -> bool:
        return urlsplit(self.home).scheme == "https"


class SignInFile(Model):
    auth: Auth
    access: Access = Access()

    @classmethod
    def read(cls, path: Path) -> Self:
        file = cls.checked(read_changes(path), path.name)
        if not (file.access.view or file.access.review or file.access.release):
            raise Refusal(f"{path.name} lets nobody in. List people as view, review or release under [access].")
        return file
