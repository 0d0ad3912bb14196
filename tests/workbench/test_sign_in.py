"""Who gets into the app: by token on loopback, and by sign-in through the manual's own nginx example."""

import os
import re
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import flask
import httpx2
import pytest
from playwright.sync_api import expect
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from werkzeug.serving import make_server

from diaries.errors import Refusal
from tests import identity_provider
from tests.browsing import browser as browser
from tests.studies import COMMAND, free_port, listening, small_study, workbench
from workbench.app import server, signin
from workbench.app.access import VISITOR_HEADER, Access
from workbench.app.doors import TokenDoor
from workbench.app.signin import COOKIE, SignInDoor
from workbench.app.signin_file import SignInFile
from workbench.network import HostGuard

MANUAL = (Path(__file__).parents[2] / "docs" / "sign-in.md").read_text(encoding="utf-8")
HOME, LEAD = "https://rules.clinic.example", "lead@clinic.example"
PEOPLE = {
    "lead": {"email": LEAD, "email_verified": True},
    "unsaid": {"email": LEAD},
    "unverified": {"email": LEAD, "email_verified": False},
    "nameless": {},
    "stranger": {"email": "stranger@clinic.example", "email_verified": True},
}


def example(language):
    return re.search(rf"^```{language}\n(.*?)^```", MANUAL, re.M | re.S)[1]


@pytest.fixture
def provider():
    """The mock provider, which can be told to be down, or what to answer at UserInfo."""
    app = identity_provider.app(user_claims=[identity_provider.User(sub=k, claims=v) for k, v in PEOPLE.items()])
    running = make_server("127.0.0.1", 0, app, threaded=True)
    mock = SimpleNamespace(url=f"http://127.0.0.1:{running.server_port}", down=False, user_info=None)

    @app.before_request
    def misbehave():
        if mock.down:
            return "<h1>Down for maintenance</h1>", mock.down
        return mock.user_info if flask.request.path == "/userinfo" else None

    threading.Thread(target=running.serve_forever, args=[0.02], daemon=True).start()
    yield mock
    running.shutdown()
    running.server_close()


def sign_in_file(folder, provider_url, home=HOME, more=""):
    """The manual's example, moved to this test's addresses."""
    text = example("toml").replace(f"{HOME}:8443/rules", home).replace("https://login.clinic.example", provider_url)
    (path := folder / "sign-in.toml").write_text(text.replace("32 random characters or more", "x" * 32) + more)
    return path


async def behind_the_door(scope, receive, send):
    """Stands for Streamlit. Its socket answers each message with the visitor that it was told of."""
    if scope["type"] == "http":
        return await PlainTextResponse("patients' data", headers={"set-cookie": "xsrf=1"})(scope, receive, send)
    await receive()
    await send({"type": "websocket.accept"})
    told = [value for name, value in scope["headers"] if name == VISITOR_HEADER.encode()]
    while (await receive())["type"] == "websocket.receive":
        await send({"type": "websocket.send", "bytes": b"|".join(told)})
    return None


@pytest.fixture
def door(tmp_path, provider):
    def make(more="", provider_url=None):
        file = SignInFile.read(sign_in_file(tmp_path, provider_url or provider.url, more=more))
        return TestClient(SignInDoor(behind_the_door, file), HOME)

    return make


@pytest.fixture
def clock(monkeypatch):
    """Moves the door's time on by some minutes."""
    ahead = [0]
    monkeypatch.setattr(signin, "time", SimpleNamespace(time=lambda: time.time() + 60 * sum(ahead)))
    return ahead.append


def way_back(client, who):
    asked = client.get("/auth/login?page=history", follow_redirects=False).headers["location"]
    assert parse_qs(urlsplit(asked).query)["prompt"] == ["login"]
    return httpx2.post(asked, data={"sub": who}, trust_env=False).headers["location"]


def sign_in(client, who="lead"):
    return client.get(way_back(client, who))


def tab(client, **headers):
    return client.websocket_connect(f"{HOME.replace('https', 'wss')}/_stcore/stream", headers=headers)


def act(socket, by_itself=False):
    message = BackMsg()
    message.rerun_script.is_auto_rerun = by_itself
    socket.send_bytes(message.SerializeToString())
    return socket.receive_bytes()


def sent_to(answer):
    return ForwardMsg.FromString(answer).auth_redirect.url


def test_on_loopback_only_the_printed_link_opens_the_app(tmp_path):
    study, log = small_study(tmp_path), tmp_path / "log"
    with listening([*COMMAND, "serve", study.path], free_port(), log) as url, httpx2.Client(trust_env=False) as client:
        link = re.search(r"http://\S+token=\w{32,}", log.read_text())[0]
        for path in ("/", "/history", "/media/a.csv", "/_stcore/metrics", "/?token=", "/?token=é", link[len(url) : -1]):
            assert client.get(url + path).status_code == 403
        welcome = client.get(f"{link}&name=second")
        assert welcome.headers["location"] == "/?name=second" and "HttpOnly" in welcome.headers["set-cookie"]
        assert client.get(url).raise_for_status().headers["cache-control"] == "no-store"
        assert client.get(url, headers={"host": "other.example"}).status_code == 400
        assert client.get(url, headers={"origin": "http://127.0.0.1:1"}).status_code == 400


def test_a_socket_without_the_token_never_reaches_the_app():
    client = TestClient(TokenDoor(behind_the_door, "t" * 16, 8501), HOME)
    with tab(client) as socket:
        assert sent_to(socket.receive_bytes()) == "/"
    moved = client.get(f"{HOME}//other.example?token={'t' * 16}", follow_redirects=False)
    assert moved.headers["location"] == "/other.example"
    with tab(client) as socket:
        assert act(socket) == b""


@pytest.mark.skipif(os.name != "posix", reason="looks at Unix file rights")
def test_the_browser_is_opened_without_the_token_in_its_arguments(tmp_path, monkeypatch):
    opened = []

    def browser(address):
        page = Path(urlsplit(address).path)
        opened.append((address, page.parent.stat().st_mode & 0o077, page.read_text()))

    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(server.webbrowser, "open", browser)
    monkeypatch.setattr(server, "time", SimpleNamespace(sleep=lambda seconds: None))
    server.open_browser("http://127.0.0.1:8501/?token=secret")
    [(address, others_may, page)] = opened
    assert "secret" not in address and not others_may and "token=secret" in page and not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "token", "message"), [(["--host", "0.0.0.0"], "", "--sign-in"), ([], "short", "16 or more")]
)
def test_the_app_does_not_start_unguarded(tmp_path, options, token, message):
    environment = os.environ | {"WORKBENCH_APP_TOKEN": token}
    refused = workbench("serve", tmp_path / "none.db", "--port", free_port(), *options, env=environment, timeout=120)
    assert refused.returncode == 1 and message in refused.stderr


@pytest.mark.parametrize(
    ("home", "more", "message"),
    [("http://rules.clinic.example", "", "use https"), ("rules", "", "whole address"), (HOME, "veiw = []", "veiw")],
)
def test_a_faulty_file_is_refused(tmp_path, home, more, message):
    with pytest.raises(Refusal, match=message):
        SignInFile.read(sign_in_file(tmp_path, "https://login.clinic.example", home, more))


def test_a_proxy_may_leave_the_port_out_of_the_host():
    client = TestClient(HostGuard(behind_the_door, ["rules.clinic.example"], f"{HOME}:8443/rules/"), HOME)
    statuses = [client.get("/", headers={"origin": each}).status_code for each in (f"{HOME}:8443", f"{HOME}:1", "null")]
    assert statuses == [200, 400, 400]


def test_roles_include_those_below_and_go_by_exact_names():
    access = Access(view=["AbC"], review=["Kim@clinic.example"])

    def roles(subject, email):
        return access.visitor({"sub": subject, "email": email, "email_verified": "true"}).roles

    assert roles("AbC", "") == {"view"} and roles("AbC", "kim@CLINIC.example") == {"view", "review"}
    assert not roles("abc", "\N{KELVIN SIGN}im@clinic.example")


def test_nothing_passes_without_a_sign_in(door):
    client = door()
    for path in ("/", "/history", "/media/log.csv", "/_stcore/upload_file/a/b"):
        assert client.get(path).status_code == client.put(path).status_code == 401
    with tab(client, **{VISITOR_HEADER: "forged"}) as socket:
        assert sent_to(socket.receive_bytes()) == "/"
    arrived = sign_in(client)
    assert (arrived.url.path, arrived.text) == ("/history", "patients' data")
    with tab(client, **{VISITOR_HEADER: "forged"}) as socket:
        told = act(socket)
    assert b"lead%40clinic.example" in told and b"forged" not in told


def test_cookies_are_secure_and_last_no_longer_than_the_browser(door):
    arrived = sign_in(door())
    cookies = [*answer.headers.get_list("set-cookie") for answer in (*arrived.history, arrived)]
    assert len(cookies) == 3 and all(cookie.endswith("; Secure") for cookie in cookies)
    [own] = [cookie for cookie in cookies if cookie.startswith(COOKIE)]
    assert "HttpOnly" in own and "Max-Age" not in own and "expires" not in own


@pytest.mark.parametrize("ending", ["out", "idle", "expired"])
def test_an_ended_sign_in_ends_for_other_tabs_and_for_a_copied_cookie(door, clock, ending):
    client = door()
    sign_in(client)
    copied = {"cookie": f"{COOKIE}={client.cookies[COOKIE]}"}
    with tab(client) as busy, tab(client) as forgotten:
        clock(25)
        assert b"lead" in act(busy)
        clock(25)
        assert b"lead" in act(busy, by_itself=True) and client.get("/", headers=copied).status_code == 200
        if ending == "out":
            assert "You are signed out" in client.get("/auth/logout").text
        elif ending == "idle":
            clock(6)
        else:  # the provider's token lasts an hour
            act(busy)
            clock(11)
        assert sent_to(act(busy)) == sent_to(forgotten.receive_bytes()) == f"/?ended={ending}"
    assert client.get("/media/log.csv", headers=copied).status_code == 401
    with tab(client, **copied) as socket:
        assert sent_to(socket.receive_bytes()) == "/"


@pytest.mark.parametrize(
    ("who", "why"),
    [
        ("unsaid", "provider_verifies_email"),
        ("unverified", "is not verified"),
        ("nameless", "gave no e-mail address"),
        ("stranger", "list the address"),
    ],
)
def test_whoever_is_not_let_in_is_told_why(door, who, why):
    client = door()
    refused = sign_in(client, who)
    assert refused.status_code == 403 and why in refused.text and client.get("/").status_code == 401


def test_a_provider_that_did_not_ask_again_lets_nobody_in(door, monkeypatch):
    monkeypatch.setattr("oidc_provider_mock._storage.AuthorizationCode.get_auth_time", lambda _: 1)
    refused = sign_in(door())
    assert refused.status_code == 400 and "did not ask again" in refused.text


def test_a_site_may_vouch_for_its_providers_addresses(door):
    assert sign_in(door("provider_verifies_email = true"), "unsaid").status_code == 200
    assert sign_in(door("provider_verifies_email = true"), "unverified").status_code == 403


@pytest.mark.parametrize(
    ("user_info", "status"),
    [
        ({"sub": "nameless"} | PEOPLE["lead"], 200),
        ({"sub": "nameless"} | PEOPLE["unsaid"], 403),
        ({"sub": "another"} | PEOPLE["lead"], 400),
    ],
)
def test_the_address_may_come_from_user_info(door, provider, user_info, status):
    provider.user_info = user_info
    assert sign_in(door(), "nameless").status_code == status


def test_an_answer_counts_once_and_only_in_the_browser_that_asked(door):
    client = door()
    answer = way_back(client, "lead")
    other = TestClient(client.app, HOME)
    assert other.get(answer).status_code == 400 and other.get("/").status_code == 401
    assert client.get(answer).status_code == 200 and client.get(answer).status_code == 400


def test_a_provider_that_is_down_is_named_as_the_cause(door, provider):
    client = door()
    answer = way_back(client, "lead")
    pages = [door(provider_url=f"http://127.0.0.1:{free_port()}").get("/auth/login")]
    provider.down = 503
    pages += [client.get(answer), client.get("/auth/login")]
    provider.down = 200
    pages += [client.get("/auth/login")]
    for page in pages:
        assert page.status_code == 503 and "provider cannot be reached" in page.text and "Sign in" in page.text
    provider.down = False
    assert sign_in(client).status_code == 200


@contextmanager
def nginx(program, folder, port, app_port):
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=localhost"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    site = example("nginx").replace("8443", f"127.0.0.1:{port}").replace(":8501", f":{app_port}")
    site = site.replace("/etc/ssl/rules.crt", str(certificate)).replace("/etc/ssl/rules.key", str(key))
    scratch = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {scratch}\n{site} }}"
    (folder / "nginx.conf").write_text(whole)
    running = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"])
    try:
        while not (folder / "pid").exists():
            assert running.poll() is None
            time.sleep(0.05)
        yield
    finally:
        running.terminate()
        running.wait()


def test_sign_in_through_nginx_with_tls_on_another_port_under_a_sub_path(browser, provider, needs, tmp_path):
    program = needs(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"), "nginx")
    port, app_port = free_port(), free_port()
    home, ours = f"https://localhost:{port}/rules", {f"localhost:{port}", urlsplit(provider.url).netloc}
    command = [
        *COMMAND,
        "serve",
        tmp_path / "small.db",
        "--new",
        "--sign-in",
        sign_in_file(tmp_path, provider.url, home),
    ]
    (upload := tmp_path / "large.csv").write_text("patient_id,date,wellbeing\n" + "P000,2026-01-01,50\n" * 150_000)
    with (
        listening(command, app_port, tmp_path / "log"),
        nginx(program, tmp_path, port, app_port),
        browser.new_context(ignore_https_errors=True) as context,
    ):
        context.set_default_timeout(60_000)
        # The mock's own page wants a style sheet from elsewhere.
        context.route(lambda asked: urlsplit(asked).netloc not in ours, lambda route: route.abort())
        page, other = context.new_page(), context.new_page()
        page.goto(home)
        page.get_by_role("button", name="Sign in").click()
        page.get_by_role("button", name="Authorize as lead", exact=True).click()
        with page.expect_response(re.compile("upload_file")) as uploaded:
            page.locator("input[type=file]").first.set_input_files(upload)
        assert uploaded.value.ok and all(cookie["secure"] for cookie in context.cookies(f"{home}/"))

        (study := small_study(tmp_path)).learn()
        page.goto(home)
        page.get_by_role("button", name=re.compile(r"\bAccept\b")).first.click()
        expect(page.get_by_text("is approved").first).to_be_visible()
        other.goto(f"{home}/history")
        other.get_by_text("The whole log").click()
        with other.expect_download() as download:
            other.get_by_text("Download as CSV").click()
        assert LEAD in download.value.path().read_text(encoding="utf-8-sig")
        copied = {cookie["name"]: cookie["value"] for cookie in context.cookies(f"{home}/")}

        def fetched(cookies):
            return httpx2.get(download.value.url, cookies=cookies, verify=False, trust_env=False).status_code

        assert (fetched(copied), fetched({})) == (200, 401)
        page.get_by_role("button", name="Sign out").click()
        for each in (page, other):
            expect(each.get_by_text("You are signed out.")).to_be_visible()
        assert fetched(copied) == 401
    assert [entry["who"] for entry in study.log() if entry["kind"] == "accept"] == [LEAD]


def test_a_tab_is_cleared_when_the_app_starts_anew(browser, tmp_path):
    command, port, log = [*COMMAND, "serve", small_study(tmp_path).path], free_port(), tmp_path / "log"
    with browser.new_page() as page:
        with listening(command, port, log):
            page.goto(re.search(r"http://\S+", log.read_text())[0].replace("/?", "/history?"))
            expect(page.get_by_label("Your name")).to_be_visible(timeout=60_000)
        with listening(command, port, log):
            expect(page.get_by_text("Open the link")).to_be_visible(timeout=90_000)
