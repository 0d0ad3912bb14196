"""The SQLite file: its schema, and connections that fail with a clear message."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from sqlite_utils import Database, Migrations

from diaries.errors import Refusal

APPLICATION_ID = 0x52574231  # "RWB1"
_WAIT = 120  # seconds, for another writer

migrations = Migrations("study")


@migrations()
def m001_first_schema(db: Database) -> None:
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(
        # AUTOINCREMENT makes SQLite remember the highest position, which shows a cut-off end.
        """CREATE TABLE log (position INTEGER PRIMARY KEY AUTOINCREMENT, at TEXT NOT NULL, who TEXT NOT NULL,
        kind TEXT NOT NULL, reason TEXT NOT NULL, body TEXT NOT NULL, hash TEXT NOT NULL)"""
    )
    db.execute("CREATE TABLE personal (position INTEGER PRIMARY KEY REFERENCES log, body TEXT NOT NULL)")
    db.execute("CREATE TABLE releases (number INTEGER PRIMARY KEY, document TEXT NOT NULL)")
    db.execute(
        "CREATE TABLE data (digest TEXT NOT NULL, part TEXT NOT NULL, content BLOB NOT NULL, UNIQUE (digest, part))"
    )
    for table, key in (("log", "position"), ("releases", "number")):
        refuse = f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
        db.execute(f"CREATE TRIGGER {table}_no_update BEFORE UPDATE ON {table} {refuse}")
        db.execute(f"CREATE TRIGGER {table}_no_delete BEFORE DELETE ON {table} {refuse}")
        # REPLACE gets past both of those.
        taken = f"EXISTS (SELECT 1 FROM {table} WHERE {key} = NEW.{key})"
        db.execute(f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN {taken} {refuse}")


@contextmanager
def connected(path: Path) -> Iterator[Database]:
    """A connection of its own for each use, since none may cross threads."""
    try:
        uri = f"{path.resolve().as_uri()}?mode=rw"
        with closing(sqlite3.connect(uri, timeout=_WAIT, isolation_level=None, uri=True)) as connection:
            yield Database(connection, execute_plugins=False)
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", "")
        if name == "SQLITE_NOTADB":
            raise _no_study(path) from None
        problem = "The disk is full" if name == "SQLITE_FULL" else f"Cannot use {path.name} ({error})"
        raise Refusal(f"{problem}. Nothing was changed.") from None


@contextmanager
def writing(path: Path) -> Iterator[Database]:
    """All or nothing, and on the disk when the block ends."""
    with connected(path) as db:
        for pragma in ("synchronous = FULL", "foreign_keys = ON", "secure_delete = ON"):
            db.execute(f"PRAGMA {pragma}")
        # A deferred transaction that reads and then writes fails at once if another writer came between.
        db.execute("BEGIN IMMEDIATE")
        yield db
        db.execute("COMMIT")


def create_file(path: Path) -> None:
    """An empty file that only its owner can read. SQLite gives its journals the same mode."""
    try:
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise Refusal(f"Cannot create {path}: {error.strerror}.") from None


def prepare(path: Path, create: bool) -> None:
    """Refuse what is no study or is too new, untouched; bring an older one up to date."""
    if not path.exists():
        if not create:
            raise Refusal(f"There is no study at {path}. Make one with workbench import or workbench demo.")
        create_file(path)
    with connected(path) as db:
        empty = not db.table_names()
        if not (empty and create) and db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise _no_study(path)
        known = {migration.name for migration in migrations.pending(Database(memory=True, execute_plugins=False))}
        newer = db.execute("PRAGMA user_version").fetchone()[0] > len(known)
        if newer or {migration.name for migration in migrations.applied(db)} - known:
            raise Refusal(f"{path.name} was written by a newer version of rule-workbench. Upgrade to open it.")
        if not migrations.pending(db):
            return
        path.chmod(0o600)
        db.execute("PRAGMA journal_mode = WAL")
    with writing(path) as db:
        migrations.apply(db)
        db.execute(f"PRAGMA user_version = {len(known)}")


def _no_study(path: Path) -> Refusal:
    return Refusal(f"{path.name} is not a study file. It was left as it is.")
