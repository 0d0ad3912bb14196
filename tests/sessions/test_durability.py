"""Whatever happens, the study stays whole and keeps every decision that was acknowledged."""

import multiprocessing
import os
import signal
import sqlite3
import stat
import sys
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import pytest

from diaries import Refusal
from sessions import database, log
from tests.studies import small_files, small_study, workbench
from workbench import Study

ACTS = {
    "import": lambda study: study.import_diary(*small_files(patients=50), settings={"horizon": 2}),
    "round": lambda study: study.learn(fn_cost=20),
    "decision": lambda study: study.edit(1, "wellbeing < 60"),
    "release": lambda study: study.release(),
    "erasure": lambda study: study.erase("P000"),
}


@pytest.fixture
def study(tmp_path):
    study = small_study(tmp_path)
    study.add("symptom_fever >= 50")
    return study


@pytest.fixture(scope="module")
def processes():
    if sys.platform == "win32":
        pytest.skip("these tests fork and send SIGKILL")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    return context


def die_before_committing(path, act):
    append = log.append

    def append_and_die(db, after, author, body):
        entry = append(db, after, author, body)
        if body.kind != "settings":
            db.conn.execute("PRAGMA cache_size = 1")  # so that half-written pages are on the disk
            db.conn.execute("INSERT INTO data VALUES ('half', 'written', zeroblob(500000))")
            os.kill(os.getpid(), signal.SIGKILL)
        return entry

    log.append = append_and_die
    ACTS[act](Study(path))


@pytest.mark.parametrize("act", ACTS)
def test_a_killed_process_leaves_the_study_as_it_was(study, processes, act):
    before = study.log(), study.rules()
    process = processes.Process(target=die_before_committing, args=(study.path, act))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    reopened = Study(study.path)
    assert (reopened.log(), reopened.rules()) == before
    ACTS[act](reopened)
    assert reopened.verify()["entries"] > len(before[0])


def decide_for_ever(path, pipe):
    study = Study(path)
    for limit in range(1, 100):
        pipe.send(study.add(f"wellbeing < {limit}")["rule"])


def test_every_acknowledged_decision_survives_a_kill(study, processes):
    receiver, sender = processes.Pipe(duplex=False)
    process = processes.Process(target=decide_for_ever, args=(study.path, sender))
    process.start()
    sender.close()
    acknowledged = {receiver.recv() for _ in range(25)}
    process.kill()
    process.join()
    assert acknowledged <= {rule["rule"] for rule in study.rules()} and study.verify()


def add_five(path, writer):
    return [Study(path).add(f"wellbeing < {writer * 5 + n + 1}", reviewer=f"writer {writer}")["id"] for n in range(5)]


def test_twelve_writers_at_once(study, processes):
    with ProcessPoolExecutor(12, processes) as pool:
        ids = [*each for each in pool.map(add_five, [study.path] * 12, range(12))]
    assert sorted(ids) == list(range(2, 62))
    assert len(study.rules()) == 61 and study.verify()


def test_a_full_disk_is_named_and_loses_nothing(study, monkeypatch):
    before, connect = study.log(), sqlite3.connect

    def cramped(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the present size
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(database.sqlite3, "connect", cramped)
        with pytest.raises(Refusal, match="The disk is full"):
            study.import_diary(*small_files(patients=200))
    assert study.log() == before and study.verify()


def test_a_write_that_the_system_refuses_is_not_acknowledged(study):
    resource = pytest.importorskip("resource")

    def cramp():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    refused = workbench("reject", study.path, 1, preexec_fn=cramp)
    assert (refused.returncode, refused.stdout) == (1, "") and "Traceback" not in refused.stderr
    assert study.rule(1)["status"] == "accepted" and study.verify()


def test_a_backup_is_whole_and_private_while_others_write(study, tmp_path):
    writer = threading.Thread(target=lambda: [study.add(f"wellbeing < {limit}") for limit in range(1, 31)])
    writer.start()
    study.backup(copy := tmp_path / "copy.db")
    writer.join()
    assert Study(copy).verify() and Study(copy).rule(1)["status"] == "accepted"
    if sys.platform != "win32":  # there, a file has its folder's rights
        assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}
    with pytest.raises(Refusal, match="already exists"):
        study.backup(copy)


def tamper(study, script):
    with closing(sqlite3.connect(study.path)) as connection:
        for (trigger,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall():
            connection.execute(f"DROP TRIGGER {trigger}")
        connection.executescript(script)


@pytest.mark.parametrize(
    "change", ["UPDATE log SET who = 'x'", "DELETE FROM log", "REPLACE INTO log SELECT * FROM log"]
)
def test_the_log_refuses_plain_changes(study, change):
    with closing(sqlite3.connect(study.path)) as connection, pytest.raises(sqlite3.IntegrityError, match="append-only"):
        connection.execute(change)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("UPDATE log SET who = 'another' WHERE position = 3", "entry 3 was altered"),
        ("DELETE FROM log WHERE position = 2", "entry 2 was removed"),
        (
            "UPDATE log SET position = -position WHERE position IN (3, 4); "
            "UPDATE log SET position = 7 + position WHERE position < 0",
            "entry 3 was altered or moved",
        ),
        ("DELETE FROM log WHERE position = 5", "entries after 4 were removed"),
        ("UPDATE personal SET body = replace(body, 'P000', 'P002')", "case of entry 4 was altered"),
        ("DELETE FROM personal", "case of entry 4 was removed"),
        ("UPDATE data SET content = x'00' WHERE part = 'readings wellbeing'", "Data version 1 was altered"),
        ("UPDATE releases SET document = replace(document, '>= 50', '>= 90')", "content hash"),
    ],
    ids=range(8),
)
def test_verify_notices(study, script, message):
    study.correct("P000", "2026-01-20", "unrelated")
    study.release()
    tamper(study, script)
    with pytest.raises(Refusal, match=message):
        study.verify()


def test_an_exported_release_shows_an_end_that_was_cut_off_cleanly(study, tmp_path):
    study.release()
    study.export(exported := tmp_path / "release.json")
    assert study.verify(exported)
    tamper(study, "DELETE FROM log WHERE position > 2; DELETE FROM releases; UPDATE sqlite_sequence SET seq = 2")
    assert study.verify()
    with pytest.raises(Refusal, match="cut off"):
        study.verify(exported)
