"""The ledger's tables. A later change is a new migration."""

from sqlite_utils import Database, Migrations

from sessions.database import FileKind

# A message's lane. A release in shadow has its hash for a lane, and so a cooldown of its own.
LIVE, CARDS = "live", "cards"

migrations = Migrations("ledger")
LEDGER = FileKind("ledger", 0x52574C31, migrations, "workbench alert --ledger makes one.")  # "RWL1"


@migrations()
def m001_first_schema(db: Database) -> None:
    for statement in (
        "CREATE TABLE releases (hash TEXT PRIMARY KEY, number INTEGER NOT NULL, rules TEXT NOT NULL)",
        # AUTOINCREMENT never gives a number twice, even after an erasure, so a receiver can ask for what came after.
        """CREATE TABLE messages (sequence INTEGER PRIMARY KEY AUTOINCREMENT, lane TEXT NOT NULL,
        patient_id TEXT NOT NULL, date TEXT NOT NULL, action TEXT NOT NULL, rules TEXT NOT NULL,
        recipient TEXT NOT NULL, message TEXT NOT NULL, "values" TEXT NOT NULL, cause TEXT NOT NULL,
        alert_id TEXT NOT NULL, release_hash TEXT NOT NULL REFERENCES releases, status TEXT NOT NULL,
        tier INTEGER NOT NULL, standing TEXT NOT NULL, severities TEXT NOT NULL, raised_at TEXT NOT NULL,
        sent_at TEXT)""",
        "CREATE INDEX messages_of_patient ON messages (lane, patient_id, date)",
        "CREATE INDEX messages_by_id ON messages (alert_id)",
        f"CREATE INDEX messages_unsent ON messages (lane) WHERE sent_at IS NULL AND lane = '{LIVE}'",
        """CREATE TABLE seen (lane TEXT NOT NULL, patient_id TEXT NOT NULL, release_hash TEXT NOT NULL,
        days BLOB NOT NULL, PRIMARY KEY (lane, patient_id))""",
        """CREATE TABLE feedback (number INTEGER PRIMARY KEY, alert_id TEXT NOT NULL, done TEXT NOT NULL,
        needed INTEGER, comment TEXT NOT NULL, at TEXT NOT NULL, received_at TEXT NOT NULL)""",
        "CREATE INDEX feedback_by_id ON feedback (alert_id)",
        "CREATE TABLE erased (salt TEXT NOT NULL, patient TEXT NOT NULL, at TEXT NOT NULL)",
    ):
        db.execute(statement)
