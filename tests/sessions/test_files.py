"""Read-only studies, failed exports, killed backups and unusual paths."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from diaries import Refusal
from sessions import database
from tests.studies import COMMAND, small_study, workbench
from workbench import Study

FORMATS = Path(__file__).parents[1] / "formats"
unix = pytest.mark.skipif(sys.platform == "win32", reason="uses Unix file rights and limits")


@pytest.fixture
def released(tmp_path):
    (folder := tmp_path / "kept").mkdir()
    study = small_study(folder)
    study.add("symptom_fever >= 50")
    study.release()
    return study


@pytest.fixture
def bound_by_rights(needs):
    """Runs a command. The superuser first gives up the power to ignore file rights."""
    prefix = []
    if os.geteuid() == 0:
        prefix = [needs(shutil.which("setpriv"), "setpriv"), "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    return lambda *arguments: subprocess.run([*prefix, *COMMAND, *map(str, arguments)], capture_output=True, text=True)


@unix
@pytest.mark.parametrize(("schema", "locked"), [(2, "folder"), (2, "file"), (1, "folder")])
def test_a_read_only_study_is_read_and_left_as_it_is(released, tmp_path, bound_by_rights, schema, locked):
    path = released.path
    if schema == 1:
        shutil.copy(FORMATS / "study-1.sqlite", path)
    before, target = path.read_bytes(), path.parent if locked == "folder" else path
    target.chmod(0o500)
    try:
        assert "intact" in bound_by_rights("verify", path).stdout
        assert bound_by_rights("export", path, "-o", tmp_path / "release.json").returncode == 0
        assert "read-only" in bound_by_rights("reject", path, 1).stderr
        assert list(path.parent.iterdir()) == [path] and path.read_bytes() == before
    finally:
        target.chmod(0o700)
    assert Study(path).reject(1)["status"] == "rejected"


@unix
def test_a_failed_export_keeps_the_last_good_file(released, tmp_path):
    import resource

    target = tmp_path / "release.json"
    good = released.export(target)
    writing = f"from workbench.output import write_text; write_text({str(target)!r}, 'x' * 5000)"
    failed = subprocess.run(
        [sys.executable, "-B", "-c", writing],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
    )
    assert "Cannot write" in failed.stderr
    assert target.read_text(encoding="utf-8") == good and {file.name for file in tmp_path.iterdir()} == {
        "kept",
        "release.json",
    }


@unix
def test_an_export_keeps_a_link_and_the_rights_of_the_file_that_it_replaces(released, tmp_path):
    (real := tmp_path / "real.json").touch(0o600)
    (link := tmp_path / "link.json").symlink_to(real)
    assert released.export(link) == real.read_text(encoding="utf-8")
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o600


def test_the_name_of_a_killed_backup_can_be_used_again(released, tmp_path):
    for leftover in ("copy.db.partial", "copy.db.partial-0a1b2c3d", "copy.db.partial-0a1b2c3d-journal"):
        (tmp_path / leftover).write_text("half")
    released.backup(tmp_path / "copy.db")
    assert {file.name for file in tmp_path.iterdir()} == {"kept", "copy.db"}
    assert Study(tmp_path / "copy.db").verify()["releases"] == 1


def test_a_release_number_of_any_size_is_refused_in_words(released, tmp_path):
    refused = workbench("export", released.path, "--release", 10**20, "-o", tmp_path / "x.json")
    assert refused.stderr == f"There is no release {10**20}.\n"


@pytest.mark.parametrize(
    ("path", "uri", "remote"),
    [
        (PureWindowsPath(r"\\server\share\my study.db"), "file:////server/share/my%20study.db", True),
        (PureWindowsPath(r"C:\data\study.db"), "file:///C:/data/study.db", False),
        (PurePosixPath("/data/50%?#.db"), "file:///data/50%25%3F%23.db", False),
    ],
)
def test_paths_as_sqlite_takes_them(path, uri, remote):
    assert (database.uri_of(path), database.on_network(path)) == (uri, remote)


def test_on_a_network_path_no_journal_needs_shared_memory(released, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "on_network", lambda path: True)
    study = Study(released.path)
    study.backup(copy := tmp_path / "copy.db")
    for path in (study.path, copy):
        with closing(sqlite3.connect(path)) as connection:
            assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert study.erase("P000")["versions"] == [1]


def test_an_entry_of_an_unknown_kind_is_refused_by_name(released, monkeypatch):
    from sessions.entries.kinds import KINDS

    monkeypatch.delitem(KINDS, "release")
    with pytest.raises(Refusal, match=r"unknown kind, release.*newer version"):
        Study(released.path).rules()
