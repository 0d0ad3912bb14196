"""A patient who withdraws consent leaves every data version and every reason, and stays out of later imports."""

import re
import secrets
from collections.abc import Collection
from dataclasses import dataclass

from diaries.days import Days
from diaries.errors import Refusal, did_you_mean
from diaries.ids import folded
from sessions import database, identity, log
from sessions.entries.base import AboutPatient
from sessions.entries.data import Erasure, Import, ReasonErasure
from sessions.erased import fingerprint_of, spelt_alike
from sessions.log import ERASED_TEXT, Author, Entry, digest
from sessions.mentions import id_pattern, mentions
from sessions.state import State
from sessions.store import Store, Writer
from sessions.versions import Version


@dataclass(frozen=True)
class Erased:
    patient_id: str  # as the study spelt it
    body: Erasure
    earlier: bool = False  # this call found the patient erased already


def erase(store: Store, patient_id: str, author: Author) -> Erased:
    """Erasing the same id again only finishes overwriting the file."""
    with store.writing() as writer:
        erased = _erase(writer, _versions(store, writer.state), patient_id.strip(), author)
    store.version.cache_clear()
    database.overwrite_deleted(store.path)
    return erased


def to_be_erased(store: Store, patient_id: str) -> str:
    """The id that `erase` would take this one for. It refuses as `erase` does, and writes nothing."""
    state, typed = store.state(), patient_id.strip()
    known = _known(state, _versions(store, state))
    return typed if _earlier_erasure(state, typed) else _meant(typed, known)


def erase_reason(store: Store, position: int, author: Author) -> None:
    with store.writing() as writer:
        if not 0 < position <= len(writer.state.log) or not (reason := writer.state.log[position - 1].reason):
            raise Refusal(f"The log has no entry {position} with a reason.")
        if reason != ERASED_TEXT:
            writer.append(author, ReasonErasure(vouched={position: log.erase_reason(writer.db, position)}))
    database.overwrite_deleted(store.path)


def _erase(writer: Writer, versions: dict[str, Version], typed: str, author: Author) -> Erased:
    """`versions` are by digest, the newest first."""
    state = writer.state
    known = _known(state, versions)
    if typed not in known and (earlier := _earlier_erasure(state, typed)):
        return Erased(typed, earlier, True)
    patient_id = _meant(typed, known)
    days = known[patient_id].cohort.days
    by_id = identity.has_ids(days)
    ids = {key: found for key, version in versions.items() if (found := _id_in(version, patient_id, days))}
    spellings = {patient_id, *ids.values()} if by_id else {patient_id}

    digests = {key: writer.add_data(versions[key].without({ids[key]}).parts()) for key in ids}
    for key in digests.keys() - digests.values():
        writer.db.execute("DELETE FROM data WHERE digest = ?", [key])
    cases = _cases(state, spellings) if by_id else _cases_of_row(state, ids)
    for position in cases:
        writer.db.execute("DELETE FROM personal WHERE position = ?", [position])
    others = known.keys() - spellings
    naming = [e.position for e in state.log if e.position not in cases and mentions(e.reason, spellings, others)]

    salt = secrets.token_hex(16)
    body = Erasure(
        versions=[data.version for data in state.data if data.digest in digests],
        digests=digests,
        entries=cases,
        vouched={position: log.erase_reason(writer.db, position) for position in naming},
        salt=salt,
        exact=sorted(digest(salt, spelling) for spelling in spellings),
        folded=sorted({digest(salt, folded(spelling)) for spelling in spellings}) if by_id else [],
        fingerprint=fingerprint_of(days, patient_id, salt),
    )
    reason = author.reason
    for spelling in (typed, *spellings):
        reason = re.sub(id_pattern(spelling), ERASED_TEXT, reason)
    writer.append(Author(author.who, reason[: log.LONGEST_REASON]), body)
    return Erased(patient_id, body)


def _versions(store: Store, state: State) -> dict[str, Version]:
    return {data.digest: store.version(data.digest) for data in reversed(state.data)}


def _known(state: State, versions: dict[str, Version]) -> dict[str, Version]:
    """Each id that can be erased, with the newest version that has it."""
    newest = next(iter(versions.values()), None)
    # A row's number means another row in an older version.
    named = [version for version in versions.values() if version is newest or identity.has_ids(version.cohort.days)]
    known = {patient_id: version for version in reversed(named) for patient_id in version.ids}
    if newest and identity.has_ids(newest.cohort.days):  # a nurse's feedback may come before the patient's diary
        return dict.fromkeys(filter(None, map(_patient_of, state.log)), newest) | known
    return known


def _earlier_erasure(state: State, typed: str) -> Erasure | None:
    erasures = (entry.body for entry in reversed(state.erasures))
    return next((each for each in erasures if digest(each.salt, typed) in each.exact or spelt_alike(typed, each)), None)


def _meant(typed: str, known: Collection[str]) -> str:
    if typed in known:
        return typed
    alike = [patient_id for patient_id in known if folded(patient_id) == folded(typed)]
    if len(alike) > 1:
        raise Refusal(f"{typed} could be {' or '.join(sorted(alike))}. Give the id exactly.")
    if not alike:
        raise Refusal(f"There is no patient {typed} in any data version.{did_you_mean(typed, known)}")
    return alike[0]


def _id_in(version: Version, patient_id: str, days: Days) -> str | None:
    """What this version calls the patient whom `days` calls `patient_id`."""
    there = version.cohort.days
    if patient_id in version.ids and (there is days or identity.has_ids(days)):
        return patient_id
    if patient_id in days.patient_ids:
        place = identity.recognised(days, there)[days.patient_number(patient_id)]
        if place >= 0:
            return str(there.patient_ids[place])
    return next((stranger for stranger in version.strangers if folded(stranger) == folded(patient_id)), None)


def _cases(state: State, spellings: Collection[str]) -> list[int]:
    return [entry.position for entry in state.log if _patient_of(entry) in spellings]


def _cases_of_row(state: State, ids: dict[str, str]) -> list[int]:
    """A case names a row as the data version of its time did."""
    positions, row = [], None
    for entry in state.log:
        if isinstance(entry.body, Import):
            row = ids.get(state.data[entry.body.version - 1].digest)
        elif row and _patient_of(entry) == row:
            positions.append(entry.position)
    return positions


def _patient_of(entry: Entry) -> str | None:
    return entry.body.case.patient if isinstance(entry.body, AboutPatient) and entry.body.case else None
