"""Starts the app with safe settings. Streamlit's own defaults listen everywhere and send statistics."""

import os
import sys
import threading
import webbrowser
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware

from diaries.errors import Refusal
from diaries.reading.files import LARGEST_FILE
from sessions.settings import read_changes
from sessions.store import Store
from workbench.app.access import ACCESS_VARIABLE, STUDY_VARIABLE, Access
from workbench.app.session import warm_up
from workbench.charts.base import INK, TEAL
from workbench.network import HostGuard, address_of, is_loopback

_CONFIG = {
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
    "server.enableStaticServing": False,
    "server.maxUploadSize": LARGEST_FILE // 10**6,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.disableDataExport": True,  # its CSV is not safe to open in a spreadsheet
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "global.developmentMode": False,
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,  # a full collection after every click would double its time
    "theme.base": "light",
    "theme.primaryColor": TEAL,
    "theme.textColor": INK,
    "theme.secondaryBackgroundColor": "#f2f6f7",
    "theme.baseFontSize": 15,
    "theme.showWidgetBorder": True,
}
_AUTH_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")


def run_app(study: Path, host: str, port: int, sign_in: Path | None, new: bool) -> None:
    if sign_in is None and not is_loopback(host):
        raise Refusal(f"To listen on {host}, the app needs sign-in: give --sign-in. docs/sign-in.md shows how.")
    auth, access = _sign_in(sign_in) if sign_in else (None, None)
    address = address_of(host, port)
    Store(study, create=new)
    os.environ[STUDY_VARIABLE] = str(study.absolute())
    os.environ[ACCESS_VARIABLE] = access.model_dump_json() if access else ""
    public = str(urlsplit(auth["redirect_uri"]).hostname) if auth else host
    guard = Middleware(HostGuard, hosts=[public, *access.hosts] if access else [])
    app = st.App(Path(__file__).with_name("main.py"), secrets={"auth": auth} if auth else None, middleware=[guard])
    print(f"{study.name} is open at {address}. Stop with Ctrl+C.", file=sys.stderr, flush=True)
    threading.Thread(target=warm_up, daemon=True).start()
    if sys.stdout.isatty() and not sign_in and (sys.platform != "linux" or "DISPLAY" in os.environ):
        threading.Timer(1.5, webbrowser.open, [address]).start()
    app.run(config=_CONFIG | {"server.address": host, "server.port": port, "browser.serverAddress": public})


def _sign_in(path: Path) -> tuple[dict[str, Any], Access]:
    file = read_changes(path)
    auth, access = file.get("auth"), Access.checked(file.get("access", {}), f"{path.name}, [access]")
    if not isinstance(auth, dict) or not all(auth.get(key) and isinstance(auth[key], str) for key in _AUTH_KEYS):
        raise Refusal(f"{path.name} needs an [auth] table with {', '.join(_AUTH_KEYS)}.")
    if len(auth["cookie_secret"]) < 32:
        raise Refusal(f"{path.name}: cookie_secret must be 32 random characters or more. It signs who is who.")
    if not (access.view or access.review or access.release):
        raise Refusal(f"{path.name} lets nobody in. List people as view, review or release under [access].")
    if find_spec("authlib") is None:
        raise Refusal("Sign-in needs an extra: pip install 'rule-workbench[signin]'.")
    return auth, access
