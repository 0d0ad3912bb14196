"""`alert` as a scheduler runs it: killed, on a full disk, and twice at once."""

import io
import os
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from tests.studies import COMMAND, small_study, workbench

PATIENTS = 2000  # their alerts do not fit into a pipe
on_unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix's limits and signals")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alert")
    study = small_study(folder, {"policy": {"silent_days": 3}})
    study.add("symptom_fever >= 50", "emergency")
    study.release()
    study.export(folder / "release.json")
    study.edit(1, "symptom_fever >= 70")
    study.release()
    study.export(folder / "stricter.json")
    rows = "".join(f"P{number},2026-03-01,{60 + 20 * (number % 2)}\n" for number in range(PATIENTS))
    (folder / "diary.csv").write_text("patient_id,date,symptom_fever\n" + rows)
    return folder


@pytest.fixture
def alert(folder):
    return ["alert", folder / "release.json", "--diary", folder / "diary.csv"]


@pytest.fixture
def once(alert, tmp_path):
    return [*alert, "--ledger", tmp_path / "ledger.db"]


def table(text):
    return pd.read_csv(io.StringIO(text))


def start(arguments, **options):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options)


def with_room_for(size, arguments, output, **options):
    import resource

    with output.open("w") as file:
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            stdout=file,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
            **options,
        )


@on_unix
@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_a_short_write_is_a_failure(alert, tmp_path, unbuffered):
    cut = with_room_for(1000, alert, tmp_path / "out.csv", env=os.environ | {"PYTHONUNBUFFERED": unbuffered})
    assert cut.returncode == 1 and "incomplete" in cut.stderr and "Traceback" not in cut.stderr


@on_unix
def test_a_run_that_is_killed_while_writing_loses_nothing(once):
    with start(once) as killed:
        written = table("".join(killed.stdout.readline() for _ in range(50)))
        killed.kill()
    again = table(workbench(*once).stdout)
    assert len(again) == PATIENTS and list(again["alert_id"][:49]) == list(written["alert_id"])
    assert table(workbench(*once).stdout).empty


def test_a_receiver_that_goes_away_gets_its_alerts_next_time(once):
    with start(once, stderr=subprocess.DEVNULL) as broken:
        broken.stdout.close()
    assert broken.returncode != 0
    assert len(table(workbench(*once).stdout)) == PATIENTS


@on_unix
def test_a_full_disk_under_the_ledger_holds_no_alert_back(once):
    import resource

    full = workbench(*once, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)))
    assert full.returncode == 1 and "ledger could not be used" in full.stderr
    assert len(ids := set(table(full.stdout)["alert_id"])) == PATIENTS
    assert set(table(workbench(*once).stdout)["alert_id"]) == ids


def test_two_runs_at_once_send_each_alert_once(once, tmp_path):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: workbench(*once), range(2)))
    assert [run.returncode for run in runs] == [0, 0]
    sent = pd.concat([table(run.stdout) for run in runs])
    assert len(sent) == sent["alert_id"].nunique() == PATIENTS
    missed = table(workbench("sent", tmp_path / "ledger.db", "--after", PATIENTS - 5).stdout)
    assert list(missed["alert_id"]) == list(sent.sort_values("sequence")["alert_id"][-5:])


def test_silence_needs_to_know_who_is_enrolled(alert, tmp_path):
    blind = workbench(*alert, "--as-of", "2026-03-01")
    assert blind.returncode == 1 and "enrolled" in blind.stderr and len(table(blind.stdout)) == PATIENTS
    (tmp_path / "enrolled.csv").write_text("patient_id\nQUIET\n")
    told = workbench(*alert, "--as-of", "2026-03-01", "--patients", tmp_path / "enrolled.csv")
    assert told.returncode == 0 and table(told.stdout).query("rules == 'silence'")["patient_id"].tolist() == ["QUIET"]


def test_a_shadow_is_silent_and_cannot_stop_the_live_alerts(once, folder, tmp_path):
    broken = workbench(*once, "--shadow", folder / "diary.csv")
    assert broken.returncode == 1 and "shadow" in broken.stderr and len(table(broken.stdout)) == PATIENTS
    assert table(workbench(*once, "--shadow", folder / "stricter.json").stdout).empty
    assert "agree on 1,000; 0 would be gained and 1,000 lost" in workbench("shadow", tmp_path / "ledger.db").stdout
    lost = table(workbench("shadow", tmp_path / "ledger.db", "--days").stdout)
    assert len(lost) == 1000 and set(lost["live"]) == {"emergency"} and lost["shadow"].isna().all()
    assert "1,000 lost" in workbench("monitor", *once[1:]).stdout


def test_the_service_imports_nothing_of_the_app_the_charts_or_the_learner(once):
    program = f"""
import sys
import tomllib
from pathlib import Path
import workbench.service.app
from workbench.cli.main import app
app({[*map(str, once)]!r}, standalone_mode=False)
heavy = "streamlit altair vl_convert sklearn scipy joserfc wittgenstein rules.learning workbench.app workbench.study"
sys.exit(" ".join(name for name in heavy.split() if name in sys.modules) or None)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_the_lean_install_asks_for_the_projects_own_versions():
    root = Path(__file__).parents[2]
    whole, lean = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"] for folder in (root, root / "deploy/service")
    )
    of_service = set(whole["optional-dependencies"]["service"])
    asked = {*lean["dependencies"], *lean["optional-dependencies"]["cds-clients"]} - {"pyarrow<27"}
    assert of_service <= asked <= of_service | set(whole["dependencies"])
    for key in ("name", "version", "requires-python", "scripts"):
        assert lean[key] == whole[key]
