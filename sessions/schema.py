"""The tables of a study file, and the migrations that lead to them.

A read-only study cannot be migrated, so `Store` reads every schema as it is.
"""

from sqlite_utils import Database, Migrations

from sessions.database import FileKind, append_only

migrations = Migrations("study")
STUDY = FileKind("study", 0x52574231, migrations, "Make one with workbench import or workbench demo.")  # "RWB1"


@migrations()
def m001_first_schema(db: Database) -> None:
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
    append_only(db, "log", "position")
    append_only(db, "releases", "number")


@migrations()
def m002_erasable_reasons(db: Database) -> None:
    """New reasons go to `personal`. Schema 1 kept them in the log, which now lets them be emptied."""
    db.execute("DROP TRIGGER IF EXISTS log_no_update")
    db.execute(
        """CREATE TRIGGER log_no_update BEFORE UPDATE ON log
        WHEN NEW.reason != '' OR (NEW.position, NEW.at, NEW.who, NEW.kind, NEW.body, NEW.hash)
            != (OLD.position, OLD.at, OLD.who, OLD.kind, OLD.body, OLD.hash)
        BEGIN SELECT RAISE(ABORT, 'log is append-only'); END"""
    )
