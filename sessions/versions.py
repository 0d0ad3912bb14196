"""A data version as named parts: JSON for the description, and compressed Arrow for each column."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from diaries.cohort import Cohort, Visits
from diaries.days import Days, Mask
from diaries.measures import Catalogue, Measure, from_format_1

Parts = dict[str, bytes]


@dataclass(frozen=True, eq=False)
class Version:
    cohort: Cohort  # as the files had it: before knowledge, corrections and the study's horizon
    test: Mask  # for each of the patient ids
    findings: list[str]

    @cached_property
    def development(self) -> Cohort:
        return self.cohort.of_patients(np.flatnonzero(~self.test))

    @cached_property
    def held_back(self) -> Cohort:
        return self.cohort.of_patients(np.flatnonzero(self.test))

    def parts(self) -> Parts:
        cohort, days, visits = self.cohort, self.cohort.days, self.cohort.visits
        about = {"columns": list(map(asdict, days.catalogue)), "dated": days.dated, "findings": self.findings}
        details = {f"detail {name}": pa.array(cells, pa.string()) for name, cells in visits.details.items()}
        parts = {
            "about": json.dumps(about).encode(),
            "patients": _packed(id=pa.array(days.patient_ids, pa.string()), test=self.test, end=cohort.followup_end),
            "days": _packed(patient=days.patient, day=days.day),
            "visits": _packed(patient=visits.patient, day=visits.day, **details),
        }
        return parts | {f"column {c.name}": _packed(values=_as_arrow(days.values(c.name))) for c in days.catalogue}

    @classmethod
    def from_parts(cls, part: Callable[[str], bytes]) -> Self:
        """Columns are fetched only when something asks for them."""

        def load(name: str) -> Any:
            values = _unpacked(part(f"column {name}"))["values"].combine_chunks()
            if not pa.types.is_dictionary(values.type):
                return values.to_numpy()
            texts = pd.Index(values.dictionary.to_pandas(), dtype="str")
            return pd.Categorical.from_codes(values.indices.fill_null(-1).to_numpy(), texts, validate=False)

        about = json.loads(part("about"))
        people, rows, visits = (_unpacked(part(name)) for name in ("patients", "days", "visits"))
        catalogue = Catalogue(
            from_format_1(column)
            if "group_of" in column
            else Measure.named(
                column["name"], column["kind"], column["source"], yes_no=column["yes_no"], excluded=column["excluded"]
            )
            for column in about["columns"]
        )
        days = Days(
            people["id"].to_numpy(), rows["patient"].to_numpy(), rows["day"].to_numpy(), catalogue, load, about["dated"]
        )
        details = {name.removeprefix("detail "): visits[name].to_pylist() for name in visits.column_names[2:]}
        events = Visits(
            visits["patient"].to_numpy(),
            visits["day"].to_numpy(),
            pd.DataFrame(details, range(len(visits)), dtype="str"),
        )
        return cls(Cohort(days, events, 0, people["end"].to_numpy()), people["test"].to_numpy(), about["findings"])

    def without(self, patient: int) -> "Version":
        """Findings go too, since they quote cells."""
        kept = np.delete(np.arange(len(self.test)), patient)
        cohort = self.cohort.of_patients(kept)
        days, visits = cohort.days, cohort.visits
        days = replace(days, patient_ids=days.patient_ids[kept], patient=days.patient - (days.patient > patient))
        visits = replace(visits, patient=visits.patient - (visits.patient > patient))
        return Version(
            replace(cohort, days=days, visits=visits, followup_end=cohort.followup_end[kept]), self.test[kept], []
        )


def digest_of(parts: Parts) -> str:
    return hashlib.sha256(
        b"".join(name.encode() + hashlib.sha256(parts[name]).digest() for name in sorted(parts))
    ).hexdigest()


def _as_arrow(values: Any) -> pa.Array:
    if not isinstance(values, pd.Categorical):
        return pa.array(values)
    # Only texts in use are kept, or an erased patient's notes would stay behind.
    used = np.zeros(len(values.categories) + 1, bool)
    used[values.codes] = True
    codes = (
        (np.cumsum(used[:-1], dtype=np.int32) - 1)[values.codes.clip(0)]
        if used[:-1].any()
        else np.zeros(len(values), np.int32)
    )
    texts = pa.array(values.categories[used[:-1]], pa.large_string())
    return pa.DictionaryArray.from_arrays(codes, texts, mask=values.codes < 0)


def _packed(**columns: Any) -> bytes:
    table, sink = pa.table(columns), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return bytes(sink.getvalue())


def _unpacked(content: bytes) -> pa.Table:
    return pa.ipc.open_stream(content).read_all()
