"""SQLite files that hold patients' data: private, migrated, copied whole, and failing with a clear message.

A study and a ledger are both such files. A `FileKind` tells them apart; nothing here knows their tables.
"""

import glob
import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from urllib.parse import quote

from sqlite_utils import Database, Migrations

from diaries.errors import Refusal

WRITER_WAIT, READER_WAIT = 120, 5  # seconds: for another writer, and for readers of pages that were erased


@dataclass(frozen=True)
class FileKind:
    noun: str  # such as "study"
    application_id: int
    migrations: Migrations
    how_to_make: str  # a sentence, for someone whose path leads nowhere


class NotOverwritten(Refusal):
    """An erasure is recorded and in force, but the file still holds the old bytes. Erasing again finishes it."""


@contextmanager
def connected(path: Path, noun: str = "database") -> Iterator[Database]:
    """A connection of its own for each use, since none may cross threads."""
    try:
        with closing(_connect(path)) as connection:
            yield Database(connection, execute_plugins=False)
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
            raise _foreign(path, noun) from None
        raise Refusal(f"{_problem(error, path)}. Nothing was changed.") from None


@contextmanager
def writing(path: Path) -> Iterator[Database]:
    """All or nothing, and on the disk when the block ends."""
    if not _writable(path):
        raise Refusal(f"{path.name} or its folder is read-only. Nothing was changed.")
    with connected(path) as db:
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            db.execute(f"PRAGMA {pragma}")
        # A deferred transaction that reads and then writes fails at once if another writer came between.
        db.execute("BEGIN IMMEDIATE")
        yield db
        db.execute("COMMIT")


def prepare(path: Path, kind: FileKind, create: bool) -> None:
    """Refuse, untouched, what is of another kind or too new. Bring an older file up to date, unless it is read-only."""
    if not path.exists():
        if not create:
            raise Refusal(f"There is no {kind.noun} at {path}. {kind.how_to_make}")
        _create_private(path, exist_ok=True)  # another process may be making it too
    migrations = kind.migrations
    with connected(path, kind.noun) as db:
        db.execute("BEGIN")
        new = create and not db.table_names()
        if not new and db.execute("PRAGMA application_id").fetchone()[0] != kind.application_id:
            raise _foreign(path, kind.noun)
        known = {migration.name for migration in migrations.pending(Database(memory=True, execute_plugins=False))}
        newer = db.execute("PRAGMA user_version").fetchone()[0] > len(known)
        if newer or {migration.name for migration in migrations.applied(db)} - known:
            raise Refusal(f"{path.name} was written by a newer version of rule-workbench. Upgrade to open it.")
        pending = migrations.pending(db)
        db.execute("COMMIT")
        if not new and not _writable(path):
            return
        if new:
            path.chmod(0o600)
        if new or on_network(path.resolve()):
            _choose_journal(db, path)
    if pending:
        with writing(path) as db:
            migrations.apply(db)
            db.execute(f"PRAGMA application_id = {kind.application_id}")
            db.execute(f"PRAGMA user_version = {len(known)}")


def is_of_kind(path: Path, kind: FileKind) -> bool:
    try:
        with connected(path) as db:
            return bool(db.execute("PRAGMA application_id").fetchone()[0] == kind.application_id)
    except Refusal:
        return False


def append_only(db: Database, table: str, key: str) -> None:
    """For a migration: make the table refuse every change but a new row."""
    refuse = f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
    db.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {refuse}")
    db.execute(f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} {refuse}")
    # REPLACE gets past both of those.
    taken = f"EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key})"
    db.execute(f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN {taken} {refuse}")


def back_up(path: Path, target: Path) -> None:
    """A consistent copy, even while others write. It has its name only once it is whole."""
    if target.exists():
        raise Refusal(f"{target} already exists. Choose a new name for the backup.")
    partial = target.with_name(f"{target.name}.partial-{secrets.token_hex(4)}")
    try:
        try:
            _remove_partial_copies(target)  # of a backup that was killed
            _create_private(partial)
            with connected(path) as db, connected(partial) as copy:
                db.conn.backup(copy.conn)
                _choose_journal(copy, target)
            partial.rename(target)
        finally:
            _remove_partial_copies(target)
    except OSError as error:
        raise Refusal(f"Cannot write {target}: {error.strerror}.") from None


def overwrite_deleted(path: Path) -> None:
    """After an erasure: leave nothing of the deleted rows in the file or its journal, or raise `NotOverwritten`."""
    try:
        with closing(_connect(path)) as connection:
            connection.execute("PRAGMA temp_store = MEMORY")
            connection.execute("VACUUM")  # pages that SQLite has rearranged can keep copies of rows
            connection.execute(f"PRAGMA busy_timeout = {READER_WAIT * 1000}")
            blocked = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        problem = "Another program is reading it" if blocked else ""
    except sqlite3.Error as error:
        problem = _problem(error, path)
    if problem:
        raise NotOverwritten(
            f"The erasure is recorded and in force, but the old data is still in the file {path.name}. {problem}. "
            "Put that right, then erase again in the same way to finish."
        )


def uri_of(path: PurePath) -> str:
    """Unlike `as_uri`, this keeps a network path's server out of the authority, where SQLite refuses it."""
    rooted = "/" + path.as_posix().removeprefix("/")
    return f"file://{quote(os.fsencode(rooted), safe='/:')}"


def on_network(path: PurePath) -> bool:
    """A Windows network path. Resolving a mapped drive gives one too."""
    return path.drive.startswith("\\\\")


def _connect(path: Path) -> sqlite3.Connection:
    path = path.resolve()
    if _writable(path):
        access = "mode=rw"
    elif any(Path(f"{path}-{journal}").exists() for journal in ("wal", "journal")):
        access = "mode=ro"
    else:
        access = "mode=ro&immutable=1"  # or SQLite would make side files, read-only like the file itself
    return sqlite3.connect(f"{uri_of(path)}?{access}", timeout=WRITER_WAIT, isolation_level=None, uri=True)


def _writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def _choose_journal(db: Database, path: Path) -> None:
    # A write-ahead log needs memory that all users share, which two computers do not have.
    mode, deadline = "DELETE" if on_network(path.resolve()) else "WAL", time.monotonic() + READER_WAIT
    while True:
        try:
            db.execute(f"PRAGMA journal_mode = {mode}")
            return
        except sqlite3.OperationalError as error:
            # SQLite does not wait here, as it does elsewhere, for another process that is making the same file.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _create_private(path: Path, exist_ok: bool = False) -> None:
    """An empty file that, on Linux and macOS, only its owner can read. SQLite gives its journals the same mode."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        if not (exist_ok and isinstance(error, FileExistsError)):
            raise Refusal(f"Cannot create a file in {path.absolute().parent}: {error.strerror}.") from None


def _remove_partial_copies(target: Path) -> None:
    for partial in target.parent.glob(f"{glob.escape(target.name)}.partial*"):
        partial.unlink(missing_ok=True)


def _problem(error: sqlite3.Error, path: Path) -> str:
    full = getattr(error, "sqlite_errorname", "") == "SQLITE_FULL"
    return "The disk is full" if full else f"Cannot use {path.name} ({error})"


def _foreign(path: Path, noun: str) -> Refusal:
    return Refusal(f"{path.name} is not a {noun} file. It was left as it is.")
