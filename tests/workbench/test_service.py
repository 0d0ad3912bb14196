import json
import os
from concurrent.futures import ThreadPoolExecutor

import httpx2
import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from diaries.reading.sources import Sources
from sessions.ledger.news import Run
from sessions.ledger.store import Ledger
from tests.studies import COMMAND, free_port, listening, small_files, small_study, workbench
from workbench import Study
from workbench.service.app import make_service

TOKEN = "a token for this test"
FEVERISH = {
    "patient_id": "Secret-Id",
    "days": [{"date": "2026-03-01", "symptom_fever": 77}],
    "patient": {"sex": "male"},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = small_study(tmp_path_factory.mktemp("service"), {"policy": {"cooldown_days": 2, "silent_days": 3}})
    study.add('symptom_fever >= 50 and sex = "male"')
    study.add("days(change(wellbeing, 2) < -15, 3) >= 2", "call")
    study.release()
    study.export(study.path.with_name("release.json"))
    return study


@pytest.fixture
def client(study):
    return TestClient(make_service(study.ruleset()), base_url="http://127.0.0.1")


def test_the_stated_history_loses_no_alert_of_the_whole_diary(study, client):
    health = client.get("/health").json()
    assert health["content_hash"] == study.releases()[0]["hash"]
    diary, _, patients = small_files(patients=4)
    whole, served = study.ruleset().score(diary, patients).alerts, []
    for today in diary.itertuples():
        first = str((pd.Timestamp(today.date) - pd.Timedelta(days=health["history_days"] - 1)).date())
        recent = diary[(diary["patient_id"] == today.patient_id) & diary["date"].between(first, today.date)]
        days = [row.dropna().to_dict() for _, row in recent.iterrows()]
        posted = {"patient_id": today.patient_id, "days": days, "patient": {"sex": patients["sex"][today.Index // 30]}}
        served += [
            alert for alert in client.post("/alerts", json=posted).json()["alerts"] if alert["date"] == today.date
        ]
    assert len(whole) > 5
    # A stateless cooldown may let a repeat through early, but never loses the day on which a rule begins to fire.
    unmuted = study.ruleset().score(diary, patients, cooldown=False).alerts
    served, whole, unmuted = (
        {(a["patient_id"], a["date"], a["action"]) for a in each}
        for each in (served, whole.to_dict("records"), unmuted.to_dict("records"))
    )
    assert whole <= served < unmuted


def test_no_days_at_all_is_silence(client):
    answer = client.post("/alerts", json=FEVERISH | {"days": [], "as_of": "2026-03-01"}).json()
    assert [alert["rules"] for alert in answer["alerts"]] == [["silence"]]


def test_nan_as_pandas_writes_it_is_unreported(client):
    posted = FEVERISH | {"days": [FEVERISH["days"][0] | {"wellbeing": float("nan")}]}
    answer = client.post("/alerts", content=json.dumps(posted), headers={"content-type": "application/json"})
    assert [alert["action"] for alert in answer.json()["alerts"]] == ["visit"]


def test_a_request_without_the_patients_details_is_flagged_and_scored(client):
    days = [{"date": f"2026-03-0{day}", "wellbeing": 100 - 20 * day} for day in range(1, 5)]
    alerts = client.post("/alerts", json={"patient_id": "A", "days": days}).json()["alerts"]
    assert [*alert["rules"] for alert in alerts] == ["2", "unreadable"]
    assert "sex" in alerts[-1]["values"]


@pytest.mark.parametrize("id_", ["7 ", None, "", 7.0, "007"])
def test_rows_may_spell_the_patient_and_their_columns_otherwise(client, id_):
    days = [{"Date": "2026-02-28", "Symptom Fever": 0}, {"patient_id": id_, "date": "2026-03-01", "symptom_fever": 77}]
    answer = client.post("/alerts", json=FEVERISH | {"patient_id": "7", "days": days}).json()
    assert [(alert["patient_id"], alert["rules"]) for alert in answer["alerts"]] == [("7", ["1"])]


def test_unknown_items_are_reported(client):
    answer = client.post("/alerts", json=FEVERISH | {"days": [{"date": "2026-03-01", "fevr": 77}]}).json()
    assert "fevr" in answer["findings"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"days": [{"date": "2026-03-01", "patient_id": "another"}]}, "another patient"), ({"dayz": []}, "dayz")],
)
def test_what_cannot_be_read_is_refused_by_name(client, change, message):
    answer = client.post("/alerts", json=FEVERISH | change)
    assert answer.status_code == 422 and message in answer.text


def test_a_lone_day_without_a_date_asks_a_person_to_look(client):
    answer = client.post("/alerts", json=FEVERISH | {"days": [{"symptom_fever": 77}]})
    assert [alert["rules"] for alert in answer.json()["alerts"]] == [["unreadable"]]


def test_host_size_and_token_are_checked(study, client):
    assert "/alerts" in client.get("/openapi.json").json()["paths"]
    assert client.get("/health", headers={"host": "other.example"}).status_code == 400
    assert client.get("/health", headers={"host": "[::1]:8000"}).status_code == 200
    assert client.post("/alerts", content=b" " * 2_000_001).status_code == 413
    assert client.post("/alerts", content=iter([b"{}"])).status_code == 411
    guarded = TestClient(make_service(study.ruleset(), TOKEN, ["alerts.example"]), base_url="http://alerts.example")
    given = ({}, {"authorization": "Bearer wrong"}, {"authorization": f"Bearer {TOKEN}"})
    assert [guarded.post("/alerts", json=FEVERISH, headers=headers).status_code for headers in given] == [401, 401, 200]


def test_off_loopback_it_does_not_start_without_a_token(study):
    environment = {name: value for name, value in os.environ.items() if name != "WORKBENCH_TOKEN"}
    refused = workbench(
        "service", study.path.with_name("release.json"), "--host", "0.0.0.0", env=environment, timeout=60
    )
    assert refused.returncode == 1 and "WORKBENCH_TOKEN" in refused.stderr


def test_the_real_server_answers_and_logs_nothing_about_patients(study, tmp_path):
    with listening(
        [*COMMAND, "service", study.path.with_name("release.json")], free_port(), log := tmp_path / "log"
    ) as url:
        answer = httpx2.post(f"{url}/alerts?who=Secret-Id", json=FEVERISH, trust_env=False)
        httpx2.post(f"{url}/alerts", json=FEVERISH | {"days": [{"date": "Secret-Id"}]}, trust_env=False)
    assert answer.json()["alerts"][0]["values"] == "symptom_fever = 77; sex = male"
    assert "Release 1" in log.read_text() and "Secret-Id" not in log.read_text()


@pytest.mark.parametrize("cell", ["high", [77], {"value": 77}, "\ud800"])
def test_one_bad_cell_asks_a_person_and_costs_no_other_alert(client, cell):
    posted = FEVERISH | {"days": [*FEVERISH["days"], {"date": "2026-03-02", "symptom_fever": cell}]}
    answer = client.post("/alerts", content=json.dumps(posted), headers={"content-type": "application/json"})
    assert [alert["rules"] for alert in answer.json()["alerts"]] == [["1"], ["unreadable"]]


@pytest.mark.parametrize("change", [{"as_of": float("nan")}, {"days": float("inf")}, {"\ud800": 1}])
def test_an_invalid_request_that_json_cannot_echo_is_refused(client, change):
    answer = client.post("/alerts", content=json.dumps(FEVERISH | change), headers={"content-type": "application/json"})
    assert answer.status_code == 422 and answer.json()["detail"]


@pytest.mark.parametrize(
    "day", [{"record_id": "A", "when": "2026-03-01", "temp_c": 39}, {"date": "2026-03-01", "temp": 39}]
)
def test_the_releases_mapping_is_honoured(tmp_path, day):
    diary, visits, _ = small_files()
    diary = diary.rename(columns={"patient_id": "record_id", "date": "when"}).assign(
        temp_c=36 + diary["wellbeing"] / 30
    )
    study = Study(tmp_path / "mapped.db", reviewer="first")
    layout = {"patient": "record_id", "date": "when", "rename": {"temp_c": "temp"}}
    study.import_diary(diary, visits, settings={"reading": {"diary": layout}})
    study.add("temp >= 38.5", "emergency")
    client = TestClient(make_service(study.release()), base_url="http://127.0.0.1")
    answer = client.post("/alerts", json={"patient_id": "A", "days": [day]}).json()
    assert [(alert["patient_id"], alert["action"]) for alert in answer["alerts"]] == [("A", "emergency")]


def test_side_tables_and_stays_count(tmp_path):
    diary, visits, _ = small_files()
    labs = visits.assign(item="neutrophils", value=np.linspace(0.1, 5, len(visits)))
    study = Study(tmp_path / "labs.db", reviewer="first")
    study.import_diary(diary, visits, events={"labs": labs})
    study.add("neutrophils < 0.5", "emergency")
    client = TestClient(make_service(study.release()), base_url="http://127.0.0.1")
    counts = [{"date": f"2026-03-0{day}", "item": "neutrophils", "value": 0.2} for day in (1, 5)]
    stay = {"date": "2026-03-03", "discharge_date": "2026-03-08"}
    for events in (counts, {"labs": counts}):
        answer = client.post("/alerts", json={"patient_id": "A", "days": [], "events": events, "visits": [stay]})
        assert [alert["date"] for alert in answer.json()["alerts"]] == ["2026-03-01"]


@pytest.fixture
def keeping(study, tmp_path):
    service = make_service(study.ruleset(), TOKEN, ledger=Ledger(tmp_path / "ledger.db", create=True))
    return TestClient(service, base_url="http://127.0.0.1", headers={"authorization": f"bearer {TOKEN}"})


def test_with_a_ledger_an_alert_is_sent_once_and_can_be_asked_for_again(keeping):
    (alert,) = keeping.post("/alerts", json=FEVERISH).json()["alerts"]
    assert keeping.post("/alerts", json=FEVERISH).json()["alerts"] == []
    assert keeping.get("/alerts").json() == {"alerts": [alert], "last": alert["sequence"]}
    assert keeping.get("/alerts", params={"after": 10**30}).json()["alerts"] == []
    said = {"alert_id": alert["alert_id"], "done": "called", "needed": True}
    assert [keeping.post("/feedback", json=body).json()["added"] for body in (said, [said])] == [1, 0]
    assert keeping.post("/feedback", json=said | {"alert_id": "other"}).status_code == 404


@pytest.mark.parametrize("patient_id", [" padded\xa0", "Rene\u0301", 7])
def test_an_id_that_the_reader_respells_still_gets_its_alert(keeping, patient_id):
    assert len(keeping.post("/alerts", json=FEVERISH | {"patient_id": patient_id}).json()["alerts"]) == 1


def test_a_request_gets_no_other_patients_unsent_alerts(study, keeping, tmp_path):
    ruleset, days = study.ruleset(), [{"patient_id": "Other"} | FEVERISH["days"][0]]
    given = ruleset.read(Sources(days, [{"patient_id": "Other", "sex": "male"}]))
    Ledger(tmp_path / "ledger.db").record(Run(ruleset, given))
    assert [alert["patient_id"] for alert in keeping.post("/alerts", json=FEVERISH).json()["alerts"]] == ["Secret-Id"]


def test_the_ledger_needs_the_token_on_loopback_too(study, keeping, tmp_path):
    nobody = {"authorization": ""}
    asked = [keeping.get("/alerts", headers=nobody), keeping.post("/feedback", json=[], headers=nobody)]
    assert [answer.status_code for answer in asked] == [401, 401]
    environment = {name: value for name, value in os.environ.items() if name != "WORKBENCH_TOKEN"}
    release = study.path.with_name("release.json")
    refused = workbench("service", release, "--ledger", tmp_path / "other.db", env=environment, timeout=60)
    assert refused.returncode == 1 and "WORKBENCH_TOKEN" in refused.stderr


def test_twenty_clients_at_once_get_each_alert_once(study, tmp_path):
    command = [*COMMAND, "service", study.path.with_name("release.json"), "--ledger", tmp_path / "ledger.db"]
    with (
        listening(command, free_port(), tmp_path / "log", env=os.environ | {"WORKBENCH_TOKEN": TOKEN}) as url,
        httpx2.Client(
            base_url=url, headers={"authorization": f"Bearer {TOKEN}"}, trust_env=False, timeout=60
        ) as client,
        ThreadPoolExecutor(20) as pool,
    ):
        posts = [FEVERISH | {"patient_id": f"P{number // 2}"} for number in range(80)]
        answers = list(pool.map(lambda posted: client.post("/alerts", json=posted).json()["alerts"], posts))
        kept = client.get("/alerts").json()["alerts"]
    sent = sorted((*alerts for alerts in answers), key=lambda alert: alert["sequence"])
    assert sent == kept and len({alert["patient_id"] for alert in sent}) == len(sent) == 40
