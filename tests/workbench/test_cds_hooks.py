"""CDS Hooks, called as a record system would call it."""

import json
import re
import time
import uuid
from datetime import date, timedelta
from urllib.parse import parse_qs

import pytest
from fastapi.testclient import TestClient
from hypothesis import example, given
from hypothesis import strategies as st
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet, OctKey, RSAKey
from markdown_it import MarkdownIt

from diaries.errors import Refusal
from rules.alerting.ruleset import RuleSet
from sessions.ledger.store import Ledger
from tests import fhir as f
from workbench.service.app import make_service
from workbench.service.cds_hooks.cards import as_text
from workbench.service.cds_hooks.clients import Clients

SERVICE, TOKEN = "/cds-services/early-warning", "t" * 16
ADDRESS, ISSUER = "https://alerts.clinic.example/live", "https://records.clinic.example/"
MARKDOWN = MarkdownIt("commonmark").enable(["strikethrough", "table"])


def ago(days):
    return str(date.today() - timedelta(days))


@pytest.fixture(scope="module")
def ruleset(tmp_path_factory):
    return RuleSet.load(f.released(tmp_path_factory.mktemp("coded"), policy={"cooldown_days": 2, "silent_days": 5}))


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger.db", create=True)


@pytest.fixture
def client(ruleset, ledger):
    service = make_service(ruleset, TOKEN, ledger=ledger)
    return TestClient(service, "http://127.0.0.1", headers={"authorization": f"Bearer {TOKEN}"})


def searched(query, resources):
    """What a FHIR server that holds these resources answers."""
    kind, _, parameters = query.replace("{{context.patientId}}", "A").partition("?")
    if kind == "Patient/A":
        return f.patient()
    wanted = {name: values[0].split(",") for name, values in parse_qs(parameters).items()}

    def fits(resource):
        codings = resource.get("code", {}).get("coding") or [*i.get("code", []) for i in resource.get("item", [])]
        return "code" not in wanted or any(f"{c['system']}|{c['code']}" in wanted["code"] for c in codings)

    found = [resource for resource in resources if resource["resourceType"] == kind and fits(resource)]
    return f.bundle(*found, type="searchset", total=len(found)) if found else None


def call(client, *resources):
    [service] = client.get("/cds-services").json()["services"]
    prefetch = {key: searched(query, resources) for key, query in service["prefetch"].items()}
    context = {"userId": "Practitioner/1", "patientId": "A"}
    return {"hook": "patient-view", "hookInstance": str(uuid.uuid4()), "context": context, "prefetch": prefetch}


def cards(client, *resources):
    answer = client.post(SERVICE, json=call(client, *resources))
    assert answer.status_code == 200, answer.text
    return answer.json()["cards"]


def has_nothing_empty(element):
    parts = element.values() if isinstance(element, dict) else element if isinstance(element, list) else []
    return element not in (None, "", [], {}) and all(map(has_nothing_empty, parts))


def test_discovery_asks_for_the_releases_codes(client):
    [service] = client.get("/cds-services").json()["services"]
    assert (service["id"], service["hook"]) == ("early-warning", "patient-view") and has_nothing_empty(service)
    asked = parse_qs(service["prefetch"]["observations"])["code"][0].split(",")
    assert {f.TEMPERATURE, f.NEUTROPHILS} <= set(asked) and f.DOCETAXEL not in asked


def test_cards_say_which_rule_fired_on_which_values_and_how_urgently(client):
    shown = cards(
        client,
        f.nausea_form(),
        f.observation(102.6, "[degF]", when=ago(1)),
        f.administration(when=ago(2)),
        f.response({"2.1": {"valueCoding": {"code": "a3"}}, "wellbeing": 90}, when=ago(2)),
        f.response({"wellbeing": 20}, when=ago(0)),
    )
    assert [card["indicator"] for card in shown] == ["critical", "warning", "info"]
    assert ago(1) in shown[0]["summary"] and "Rule 1" in shown[0]["detail"] and "39.2" in shown[0]["detail"]
    assert has_nothing_empty(shown) and all(len(card["summary"]) < 140 and card["source"]["label"] for card in shown)
    assert all(reason["display"] for reason in shown[0]["overrideReasons"])


@pytest.mark.parametrize(
    ("temperatures", "expected"),
    [
        ({}, []),
        ({0: 37}, []),
        ({20: 39, 0: 37}, []),
        ({3: 39, 0: 37}, ["Emergency"]),
        ({1: 39, 0: 39}, ["Emergency"]),
        ({20: 39}, ["Emergency", "Call"]),
        ({-1: 39}, ["Emergency"]),
        ({0: 390}, ["Call"]),
    ],
)
def test_a_card_stays_while_it_warns_of_a_visit_or_is_the_patients_last_word(client, temperatures, expected):
    shown = cards(client, *(f.response({"temp": value}, when=ago(days)) for days, value in temperatures.items()))
    assert [card["summary"].partition(",")[0] for card in shown] == expected


def test_no_cooldown_hides_todays_card(client):
    [card] = cards(client, *(f.response({"note": "breathless"}, when=ago(days)) for days in (0, 1)))
    assert ago(0) in card["summary"]


@given(st.lists(st.sampled_from([*"\\`*_[]()<>&#!~|:/@.\n -=;1a", "www.", "http://a.b", "&amp;", "<b>"])).map("".join))
@example("![x](http://127.0.0.1:1/x.png) <img src=x> **bold** a_b_c _d_ \n# heading")
def test_text_stays_text_in_markdown(text):
    _, line, _ = MARKDOWN.parse(f"x {as_text(text)} x")
    assert [part.type for part in line.children] == ["text"]
    assert line.children[0].content.replace("\N{WORD JOINER}", "") == f"x {' '.join(text.split())} x"
    assert not re.search(r"www\.|(?<!\\)://", as_text(text))  # GitHub's Markdown would link these


def test_a_patients_words_reach_the_card_as_text(client):
    markup = "[click](http://127.0.0.1:1/) <img src=x>"
    [card] = cards(client, f.response({"temp": markup}, when=ago(0)))
    page = MARKDOWN.render(card["detail"])
    assert "[click]" in page and "<a" not in page and "<img" not in page and "click" not in card["summary"]


FAILED = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "code": "exception"}]}
CUT_SHORT = {"resourceType": "OperationOutcome", "issue": [{"severity": "warning", "code": "too-costly"}]}
NEXT = [{"relation": "next", "url": "http://127.0.0.1:1/page/2"}]


@pytest.mark.parametrize(
    "faulty", [FAILED, f.bundle(FAILED), f.bundle(CUT_SHORT), f.bundle(link=NEXT), f.bundle(total=1), "123", {}, ...]
)
def test_prefetch_that_is_not_whole_gives_412(client, faulty):
    whole = call(client)
    for key in whole["prefetch"]:
        prefetch = {name: value for name, value in (whole["prefetch"] | {key: faulty}).items() if value is not ...}
        answer = client.post(SERVICE, json=whole | {"prefetch": prefetch})
        assert answer.status_code == 412 and key in answer.json()["detail"]


def test_another_patients_data_or_another_hook_is_refused(client):
    assert client.post(SERVICE, json=call(client, f.observation(who="B"))).status_code == 422
    assert client.post(SERVICE, json=call(client) | {"hook": "order-sign"}).status_code == 422


def test_the_specifications_own_messages(client, shared_data):
    def message(name):
        return json.loads((shared_data / "fhir" / "cds-hooks" / f"{name}.json").read_text(encoding="utf-8"))

    request, ours = message("request-L167"), call(client)
    assert client.post(SERVICE, json=request).status_code == 412  # its prefetch is for another service
    assert client.post(SERVICE, json=message("request-L1031")).status_code == 422  # it names no patient
    assert client.post(SERVICE, json=request | message("prefetch-L409")).status_code == 412
    request["prefetch"] = ours["prefetch"] | {"patient": message("prefetch-L409")["prefetch"]["patient"]}
    assert client.post(SERVICE, json=request).json() == {"cards": []}
    [card] = cards(client, f.observation(when=ago(0)))
    theirs = {*each for each in message("response-L689")["cards"]}
    assert set(card) - theirs == {"suggestions", "selectionBehavior"}
    [service] = client.get("/cds-services").json()["services"]
    assert set(service) == {*each for each in message("discovery-L100")["services"]}


def test_feedback_reaches_the_ledger_once_and_a_card_mutes_no_alert(client, ledger):
    resources = [f.observation(when=ago(0)), f.observation(0.1, "10*9/L", f.NEUTROPHILS, when=ago(1))]
    fever, count = cards(client, *resources)
    reason = {"reason": count["overrideReasons"][0], "userComment": "Known"}
    outcomes = [
        {
            "card": fever["uuid"],
            "outcome": "accepted",
            "acceptedSuggestions": [{"id": fever["suggestions"][0]["uuid"]}],
        },
        {"card": count["uuid"], "outcome": "overridden", "overrideReason": reason},
        {"card": str(uuid.uuid4()), "outcome": "overridden"},
    ]
    body = {"feedback": [each | {"outcomeTimestamp": "2026-03-02T10:05:31Z"} for each in outcomes]}
    assert client.post(f"{SERVICE}/feedback", json=body).json() == {"added": 2, "repeated": 0, "unknown": 1}
    assert client.post(f"{SERVICE}/feedback", json=body).json() == {"added": 0, "repeated": 2, "unknown": 1}
    assert [(each.needed, each.comment) for each in ledger.verdicts()] == [(True, ""), (False, "Known")]
    unnamed = {"feedback": [body["feedback"][0] | {"acceptedSuggestions": []}]}
    assert client.post(f"{SERVICE}/feedback", json=unnamed).status_code == 422
    posted = client.post("/alerts", json={"patient_id": "A", "fhir": f.bundle(f.patient(), *resources)}).json()
    assert {alert["alert_id"] for alert in posted["alerts"]} == {fever["uuid"], count["uuid"]}


def test_without_a_ledger_feedback_is_not_taken_and_dropped(ruleset):
    client = TestClient(make_service(ruleset), "http://127.0.0.1")
    assert len(cards(client, f.observation(when=ago(0)))) == 1
    assert client.post(f"{SERVICE}/feedback", json={"feedback": []}).status_code == 404


KEYS = {
    "ES384": ECKey.generate_key("P-384", {"kid": "ec"}),
    "RS384": RSAKey.generate_key(2048, {"kid": "rsa"}),
    "HS256": OctKey.generate_key(256, {"kid": "ec"}),
}
OTHER_KEY = ECKey.generate_key("P-384", {"kid": "ec"})


def clients_file(folder, private=False):
    (folder / "records.json").write_text(json.dumps(KeySet([KEYS["ES384"], KEYS["RS384"]]).as_dict(private=private)))
    (folder / "other.json").write_text(json.dumps(KeySet([OTHER_KEY]).as_dict(private=False)))
    text = f'address = "{ADDRESS}/"\n[issuers]\n"{ISSUER}" = "records.json"\n"urn:other" = "other.json"\n'
    (folder / "clients.toml").write_text(text)
    return folder / "clients.toml"


def bearer(path="/cds-services", algorithm="ES384", key=None, **changes):
    now, key = int(time.time()), key or KEYS[algorithm]
    claims = {"iss": ISSUER, "aud": ADDRESS + path, "iat": now, "exp": now + 300, "jti": str(uuid.uuid4())} | changes
    claims = {name: value for name, value in claims.items() if value is not None}
    return {"authorization": f"bearer {jwt.encode({'alg': algorithm, 'kid': key.kid}, claims, key, [algorithm])}"}


@pytest.fixture
def guarded(ruleset, tmp_path):
    service = make_service(ruleset, TOKEN, clients=Clients.read(clients_file(tmp_path)), exposed=True)
    return TestClient(service, "http://127.0.0.1")


def test_a_listed_clients_token_serves_once_for_its_endpoint(guarded, client):
    for headers in (bearer(), bearer(algorithm="RS384"), bearer(aud=["urn:x", f"{ADDRESS}/cds-services"])):
        assert [guarded.get("/cds-services", headers=headers).status_code for _ in range(2)] == [200, 401]
    assert guarded.post(SERVICE, json=call(client), headers=bearer(SERVICE)).status_code == 200
    assert guarded.post(SERVICE, json=call(client), headers=bearer()).status_code == 401
    assert guarded.post("/alerts", json={}, headers=bearer("/alerts")).status_code == 401


def test_every_other_token_is_refused(guarded, ruleset):
    unsigned = "eyJhbGciOiJub25lIiwia2lkIjoiZWMifQ." + bearer()["authorization"].split(".")[1] + "."
    refused = [
        {},
        *({"authorization": f"Bearer {token}"} for token in (TOKEN, unsigned, "a.b.c", "W10.W10.W10", "")),
        bearer(algorithm="HS256"),
        bearer(key=OTHER_KEY),
        bearer(iss="urn:stranger"),
        bearer(aud=ADDRESS),
        bearer(exp=int(time.time()) - 60),
        bearer(iat=int(time.time()) + 600),
        *(bearer(**{claim: None}) for claim in ("iss", "aud", "exp", "iat", "jti")),
    ]
    assert [guarded.get("/cds-services", headers=each).status_code for each in refused] == [401] * len(refused)
    keyless = TestClient(make_service(ruleset, TOKEN, exposed=True), "http://127.0.0.1")
    assert keyless.get("/cds-services", headers={"authorization": f"Bearer {TOKEN}"}).status_code == 401


def test_faulty_keys_are_refused_at_the_start(tmp_path):
    with pytest.raises(Refusal, match="private"):
        Clients.read(clients_file(tmp_path, private=True))
    (tmp_path / "records.json").write_text("[]")
    with pytest.raises(Refusal, match="not a JSON Web Key Set"):
        Clients.read(tmp_path / "clients.toml")
