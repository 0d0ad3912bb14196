"""Inputs that lose an alert if they are read carelessly, each with its right result."""

import tomllib
from pathlib import Path

import pytest

from diaries import Refusal
from tests.alerts.releases import csv, days_with, patients_with, released

FILE = Path(__file__).parents[3] / "shared" / "alert-cases.toml"
CASES = tomllib.loads(FILE.read_text(encoding="utf-8"))["case"] if FILE.exists() else []


@pytest.mark.skipif(not CASES, reason="../shared/alert-cases.toml is absent")
@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_no_alert_is_lost(case, tmp_path):
    action = case.get("action", "emergency")
    ruleset = released(tmp_path, case["known"], case["rule"], case.get("settings", ""), action)
    as_of = case["options"][1] if "options" in case else None
    try:
        alerts = ruleset.score(csv(case["diary"]), csv(case.get("patients"), "patients.csv"), as_of=as_of).alerts
    except Refusal as refusal:
        assert case["refusal"] in str(refusal)
        return
    if "alerts" in case:
        assert days_with(alerts, action) == case["alerts"]
    flagged, alerted = set(patients_with(alerts, "unreadable")), set(patients_with(alerts, "1"))
    assert set(case.get("flagged", [])) <= flagged | alerted
    assert flagged <= {*case.get("flagged", []), *alerted}
    assert patients_with(alerts, "silence") == case.get("silent", [])
