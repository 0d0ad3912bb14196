import json
import os

import httpx
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from tests.studies import COMMAND, free_port, listening, small_files, small_study, workbench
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


def test_the_stated_history_gives_the_alerts_of_the_whole_diary(study, client):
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
    assert [[a["patient_id"], a["date"], a["action"], ";".join(a["rules"])] for a in served] == whole.iloc[
        :, :4
    ].to_numpy().tolist()


def test_no_days_at_all_is_silence(client):
    answer = client.post("/alerts", json=FEVERISH | {"days": [], "as_of": "2026-03-01"}).json()
    assert [alert["rules"] for alert in answer["alerts"]] == [["silence"]]


def test_nan_as_pandas_writes_it_is_unreported(client):
    posted = FEVERISH | {"days": [FEVERISH["days"][0] | {"wellbeing": float("nan")}]}
    answer = client.post("/alerts", content=json.dumps(posted), headers={"content-type": "application/json"})
    assert [alert["action"] for alert in answer.json()["alerts"]] == ["visit"]


def test_unknown_items_are_reported(client):
    answer = client.post("/alerts", json=FEVERISH | {"days": [{"date": "2026-03-01", "fevr": 77}]}).json()
    assert "fevr" in answer["findings"][0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"days": [{"date": "2026-03-01", "symptom_fever": "high"}]}, "symptom_fever"),
        ({"days": [{"symptom_fever": 77}]}, "date"),
        ({"days": [{"date": "2026-03-01", "patient_id": "another"}]}, "another patient"),
        ({"patient": None}, "sex"),
        ({"dayz": []}, "dayz"),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(client, change, message):
    answer = client.post("/alerts", json=FEVERISH | change)
    assert answer.status_code == 422 and message in answer.text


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
        answer = httpx.post(f"{url}/alerts?who=Secret-Id", json=FEVERISH, trust_env=False)
        httpx.post(f"{url}/alerts", json=FEVERISH | {"days": [{"date": "Secret-Id"}]}, trust_env=False)
    assert answer.json()["alerts"][0]["values"] == "symptom_fever = 77; sex = male"
    assert "Release 1" in log.read_text() and "Secret-Id" not in log.read_text()
