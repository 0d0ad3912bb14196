"""A patient who withdraws consent leaves every data version, and stays out of later ones."""

import secrets

import numpy as np

from diaries.errors import Refusal
from diaries.reading.rows import loose_id, match_ids
from sessions import database
from sessions.entries.base import AboutPatient
from sessions.entries.data import Erasure
from sessions.log import Author, Entry, digest
from sessions.state import State
from sessions.store import Store


def erase(store: Store, patient_id: str, author: Author) -> Entry[Erasure]:
    with store.writing() as writer:
        state, digests, spellings = writer.state, {}, {patient_id}
        for old in dict.fromkeys(data.digest for data in state.data):
            version = store.version(old)
            if (patient := int(match_ids([patient_id], version.cohort.days.patient_ids)[0])) >= 0:
                spellings.add(version.cohort.days.patient_ids[patient])
                digests[old] = writer.add_data(version.without(patient).parts())
                writer.db.execute("DELETE FROM data WHERE digest = ?", [old])
        if not digests:
            raise Refusal(f"There is no patient {patient_id} in any data version.")
        cases = [
            e.position
            for e in state.log
            if isinstance(e.body, AboutPatient) and e.body.case and e.body.case.patient in spellings
        ]
        for position in cases:
            writer.db.execute("DELETE FROM personal WHERE position = ?", [position])
        salt = secrets.token_hex(16)
        body = Erasure(
            versions=[data.version for data in state.data if data.digest in digests],
            digests=digests,
            entries=cases,
            salt=salt,
            patient=digest(salt, loose_id(patient_id)),
        )
        # A short id such as 7 may be an ordinary word of the reason.
        reason = author.reason.replace(patient_id, "[erased]") if len(patient_id) > 2 else author.reason
        entry = writer.append(Author(author.who, reason), body)
    store.version.cache_clear()
    database.overwrite_deleted(store.path)
    return entry


def erased_among(patient_ids: np.ndarray, state: State) -> list[int]:
    marks = [(entry.body.salt, entry.body.patient) for entry in state.erasures]
    return [
        at for at, known in enumerate(patient_ids) if any(digest(salt, loose_id(known)) == mark for salt, mark in marks)
    ]
