"""The ledger as tables: what was sent, with what nurses said of it; and feedback that comes as a file."""

from collections.abc import Sequence

import pandas as pd

from diaries.errors import Refusal
from diaries.reading.files import Source, open_sheet
from diaries.reading.sheet import Request
from sessions.ledger.feedback import Feedback, Verdict
from sessions.ledger.messages import Message

_SENT = [*Message._fields[:8], "alert_id", "release_hash", "status", "sequence", "sent_at"]
_SAID = ["done", "needed", "comment"]


def sent_table(messages: Sequence[Message], verdicts: Sequence[Verdict]) -> pd.DataFrame:
    """Nurses can fill in its last three columns, and a study can import it."""
    table = pd.DataFrame(messages, columns=Message._fields)[_SENT]
    words = {True: "yes", False: "no", None: ""}
    said = {each.alert.alert_id: (each.done, words[each.needed], each.comment) for each in verdicts}
    return table.join(pd.DataFrame([said.get(each.alert_id, ("", "", "")) for each in messages], columns=_SAID))


def read_feedback(source: Source) -> list[Feedback]:
    """A table with `alert_id`, and any of `done`, `needed`, `comment` and `at`."""
    return [feedback for feedback, _ in _rows(source, [])]


def read_verdicts(source: Source) -> list[Verdict]:
    """From a table that `sent_table` made."""
    verdicts = {}
    for feedback, cells in _rows(source, ["patient_id", "date", "action", "rules", "release_hash"]):
        blank = dict.fromkeys(["recipient", "message", "values", "cause", "standing"], "")
        alert = Message(**cells, **blank, alert_id=feedback.alert_id, status="new", tier=0)  # type: ignore[arg-type]
        verdicts[feedback.alert_id] = Verdict(alert, feedback.done, feedback.needed, feedback.comment)
    return list(verdicts.values())


def _rows(source: Source, further: list[str]) -> list[tuple[Feedback, dict[str, str]]]:
    """Those that say something, each with its cells of the further columns."""
    sheet = open_sheet(source, Request("feedback", ["alert_id", *_SAID]))
    if not (said := [name for name in _SAID if name in sheet]):
        raise Refusal(f"{sheet.title} has none of the columns {', '.join(_SAID)}.")
    names = ["alert_id", *said, *(name for name in ["at"] if name in sheet)]
    columns = {name: sheet[name] for name in [*names, *further]}
    rows = []
    for row, number in enumerate(sheet.row_numbers.tolist()):
        cells = {name: column.text(row) for name, column in columns.items()}
        if any(cells[name] for name in said):
            feedback = Feedback.checked({name: cells[name] for name in names}, f"{sheet.title}, row {number}")
            rows.append((feedback, {name: cells[name] for name in further}))
    return rows
