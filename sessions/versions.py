"""A data version as named parts: JSON for the description, and compressed Arrow for each measure's readings.

The log holds a digest of the parts, so those of schema 1 are never rewritten. They are read as a record with one
untimed entry for each day.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from diaries.cohort import Cohort
from diaries.days import Mask
from diaries.findings import Example, Finding
from diaries.measures import Catalogue, Measure, from_format_1
from diaries.readings import Readings
from diaries.record import NO_TIME, Doubt, Moments, Record, Visit

Parts = dict[str, bytes]
Part = Callable[[str], bytes]


@dataclass(frozen=True, eq=False)
class Version:
    record: Record  # as the files had it: before knowledge, corrections and the study's horizon
    test: Mask  # for each of the patient ids
    found: Iterable[Finding] = ()
    strangers: Sequence[str] = ()  # ids whose rows were left out; never shown, but kept so that they can be erased

    @cached_property
    def cohort(self) -> Cohort:
        return Cohort.of(self.record, 0)

    @cached_property
    def development(self) -> Cohort:
        return self.cohort.of_patients(np.flatnonzero(~self.test))

    @cached_property
    def held_back(self) -> Cohort:
        return self.cohort.of_patients(np.flatnonzero(self.test))

    @property
    def findings(self) -> list[str]:
        return list(map(str, self._quotable()))

    @cached_property
    def ids(self) -> set[str]:
        return {*self.record.patient_ids, *self.strangers}

    def without(self, ids: Collection[str]) -> Version:
        """Nothing of these patients stays."""
        kept = np.array([patient_id not in ids for patient_id in self.record.patient_ids], bool)
        strangers = [patient_id for patient_id in self.strangers if patient_id not in ids]
        return Version(self.record.of_patients(kept), self.test[kept], self.found, strangers)

    def parts(self) -> Parts:
        record = self.record
        about = {
            "measures": list(map(asdict, record.catalogue)),
            "dated": record.dated,
            "findings": list(map(asdict, self._quotable())),
            "strangers": self.strangers,
        }
        parts = {
            "about": json.dumps(about).encode(),
            "patients": _packed(id=pa.array(record.patient_ids, pa.string()), test=self.test, end=record.followup_end),
            "moments": _packed(**record.moments._asdict()),
            "visits": json.dumps(record.visits).encode(),
            "doubts": json.dumps([doubt for doubt in record.doubts if doubt.patient_id in self._shown]).encode(),
        }
        return parts | {f"readings {m.name}": _packed_readings(record.load(m.name)) for m in record.catalogue}

    @classmethod
    def from_parts(cls, part: Part) -> Self:
        """Readings are fetched only when something asks for them."""
        about, people = json.loads(part("about")), _unpacked(part("patients"))
        ids, test, ends = (people[name].to_numpy() for name in ("id", "test", "end"))
        if "columns" in about:
            return cls(_record_of_schema_1(about, ids, ends, part), test, *_findings_of_schema_1(about["findings"]))

        def load(name: str) -> Readings:
            stored = _unpacked(part(f"readings {name}"))
            return Readings(np.cumsum(stored["step"].to_numpy(), dtype=np.int32), _values(stored["value"]))

        moments = Moments(*(column.to_numpy() for column in _unpacked(part("moments")).columns))
        catalogue = Catalogue(Measure(**{key: _frozen(fact) for key, fact in m.items()}) for m in about["measures"])
        visits = [Visit(*visit) for visit in json.loads(part("visits"))]
        doubts = [Doubt(*doubt) for doubt in json.loads(part("doubts"))]
        found = [Finding(f["text"], tuple(Example(*e) for e in f["examples"]), f["more"]) for f in about["findings"]]
        record = Record(ids, moments, catalogue, load, ends, visits, doubts, about["dated"])
        return cls(record, test, found, about.get("strangers", ()))

    def _quotable(self) -> list[Finding]:
        return [finding.quoting_only(self._shown) for finding in self.found]

    @cached_property
    def _shown(self) -> set[str]:
        """Only development patients' unreadable cells are ever quoted or stored."""
        return set(self.record.patient_ids[~self.test])


def _findings_of_schema_1(texts: list[str]) -> tuple[list[Finding], list[str]]:
    """They cannot say whom they quote, so they lose their cells and ids. Also gives the strangers that they named."""
    cell = re.compile(r"""(row [\d,]+): ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
    unmatched = (text for text in texts if "visits that match no patient" in text)
    strangers = [quoted[1:-1] for text in unmatched for _, quoted in cell.findall(text)]
    bare = (re.sub(r"(diary's patients) \(.*\)", r"\1", cell.sub(r"\1", text)) for text in texts)
    return list(map(Finding, bare)), strangers


def digest_of(parts: Parts) -> str:
    return hashlib.sha256(
        b"".join(name.encode() + hashlib.sha256(parts[name]).digest() for name in sorted(parts))
    ).hexdigest()


def _record_of_schema_1(about: dict[str, Any], ids: np.ndarray, ends: np.ndarray, part: Part) -> Record:
    rows, catalogue = _unpacked(part("days")), Catalogue(map(from_format_1, about["columns"]))
    patient, day = rows["patient"].to_numpy(), rows["day"].to_numpy()

    def load(name: str) -> Readings:
        readings = Readings.of(_values(_unpacked(part(f"column {name}"))["values"]))
        if catalogue[name].source != "patients":
            return readings
        # It stood on each of the patient's days.
        return readings.moved(np.where(np.diff(patient, prepend=-1) != 0, patient, -1))

    visits = [
        Visit(ids[v.pop("patient")], v.pop("day"), details={k.removeprefix("detail "): text for k, text in v.items()})
        for v in _unpacked(part("visits")).to_pylist()
    ]
    moments = Moments(patient, day, np.full(len(day), NO_TIME, np.int16), np.ones(len(day), bool))
    return Record(ids, moments, catalogue, load, ends, visits, (), about["dated"])


def _frozen(fact: Any) -> Any:
    return tuple(map(_frozen, fact)) if isinstance(fact, list) else fact


def _packed_readings(readings: Readings) -> bytes:
    value = readings.value
    if isinstance(value, pd.Categorical):
        # Only texts in use are kept, or an erased patient's notes would stay behind.
        used = np.bincount(value.codes, minlength=len(value.categories)) > 0
        codes = (np.cumsum(used, dtype=np.int32) - 1)[value.codes]
        value = pa.DictionaryArray.from_arrays(codes, pa.array(value.categories[used], pa.large_string()))
    # The steps between rows compress far better than the rows.
    return _packed(step=np.diff(readings.row, prepend=0).astype(np.int32), value=value)


def _values(column: pa.ChunkedArray) -> Any:
    if not pa.types.is_dictionary(column.type):
        return column.to_numpy()
    if not len(column):  # Arrow cannot combine no chunks of this type
        return pd.Categorical([], pd.Index([], dtype="str"))
    values = column.combine_chunks()
    texts = pd.Index(values.dictionary.to_pandas(), dtype="str")
    return pd.Categorical.from_codes(values.indices.fill_null(-1).to_numpy(), texts, validate=False)


def _packed(**columns: Any) -> bytes:
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _unpacked(content: bytes) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()
