"""Starts the app with safe settings. Streamlit's own defaults listen everywhere and send statistics."""

import os
import re
import secrets
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import streamlit as st
from starlette.middleware import Middleware

from diaries.errors import Refusal
from diaries.reading.files import LARGEST_FILE
from sessions.store import Store
from workbench.app.access import ACCESS_VARIABLE, STUDY_VARIABLE, VISITOR_HEADER
from workbench.app.doors import TokenDoor
from workbench.app.session import warm_up
from workbench.app.signin_file import SignInFile
from workbench.charts.base import INK, TEAL
from workbench.collector import collect_in_short_pauses
from workbench.network import HostGuard, address_of, is_loopback

TOKEN_VARIABLE = "WORKBENCH_APP_TOKEN"
_CONFIG = {
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.enableCORS": True,
    "server.enableXsrfProtection": True,
    "server.enableStaticServing": False,
    "server.enableAgentApi": False,
    "server.trustedUserHeaders": {VISITOR_HEADER: "visitor"},
    "server.maxUploadSize": LARGEST_FILE // 10**6,
    "browser.gatherUsageStats": False,
    "client.toolbarMode": "minimal",
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.disableDataExport": True,  # its CSV is not safe to open in a spreadsheet
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "global.developmentMode": False,
    "runner.fastReruns": False,  # else a click is dropped when another message follows it at once
    "runner.magicEnabled": False,
    "runner.postScriptGC": False,  # a full collection after every click would double its time
    "theme.base": "light",
    "theme.primaryColor": TEAL,
    "theme.textColor": INK,
    "theme.secondaryBackgroundColor": "#f2f6f7",
    "theme.baseFontSize": 15,
    "theme.showWidgetBorder": True,
}


def run_app(study: Path, host: str, port: int, sign_in: Path | None, new: bool) -> None:
    if sign_in is None and not is_loopback(host):
        raise Refusal(f"To listen on {host}, the app needs sign-in: give --sign-in. docs/sign-in.md shows how.")
    address = address_of(host, port)
    if sign_in:
        file = SignInFile.read(sign_in)
        link, base_path = f"{file.auth.home}/", file.auth.base_path
        public = str(urlsplit(link).hostname)
        doors = [Middleware(HostGuard, hosts=[public, *file.access.hosts], own_address=link), _sign_in_door(file)]
    else:
        token = _token()
        link, base_path, public = f"{address}/?token={token}", "", host
        doors = [Middleware(HostGuard, hosts=[]), Middleware(TokenDoor, token=token, port=port)]
    Store(study, create=new)
    os.environ[STUDY_VARIABLE] = str(study.absolute())
    os.environ[ACCESS_VARIABLE] = "sign-in" if sign_in else ""
    app = st.App(Path(__file__).with_name("main.py"), middleware=doors)
    print(f"{study.name} is open at {link}\nStop with Ctrl+C.", file=sys.stderr, flush=True)
    collect_in_short_pauses()
    threading.Thread(target=warm_up, daemon=True).start()
    if sys.stdout.isatty() and not sign_in and (sys.platform != "linux" or "DISPLAY" in os.environ):
        threading.Thread(target=open_browser, args=[link], daemon=True).start()
    place = {"server.address": host, "server.port": port, "server.baseUrlPath": base_path.strip("/")}
    app.run(config=_CONFIG | place | {"browser.serverAddress": public})


def open_browser(link: str) -> None:
    """Through a file that only its owner can read, since every account can see a command's arguments.

    The file is in the home folder because a sandboxed browser cannot read the temporary one.
    """
    time.sleep(1.5)
    with suppress(OSError), tempfile.TemporaryDirectory(prefix="workbench-", dir=Path.home()) as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={link}">', encoding="utf-8")
        webbrowser.open(page.as_uri())
        time.sleep(30)


def _token() -> str:
    token = os.environ.get(TOKEN_VARIABLE) or secrets.token_hex(24)
    if not re.fullmatch(r"[\w-]{16,}", token, re.ASCII):
        raise Refusal(f"{TOKEN_VARIABLE} must be 16 or more letters, digits, hyphens or underscores.")
    return token


def _sign_in_door(file: SignInFile) -> Middleware:
    try:
        from workbench.app.signin import SignInDoor
    except ModuleNotFoundError:
        raise Refusal('Sign-in needs an extra. In the clone, run: pip install ".[signin]"') from None
    return Middleware(SignInDoor, file=file)
