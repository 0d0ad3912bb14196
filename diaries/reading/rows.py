"""Which patient and day each row of a file is about, and which items it holds."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from diaries.days import Integers, Numbers
from diaries.errors import Refusal
from diaries.ids import loose_id as loose_id
from diaries.ids import match_ids as match_ids
from diaries.measures import column_key
from diaries.reading.columns import Entries
from diaries.reading.dates import read_dates
from diaries.reading.files import Request, Source, open_sheet
from diaries.reading.layout import FileLayout, Reading
from diaries.reading.sheet import MOST_COLUMNS, Sheet, cells_at, some

_CONVENTIONAL = re.compile(
    r"(symptom|drug)_\w+|wellbeing|note|birth_year|sex|primary_tumor|therapy_form|diagnosis|followup_end|cause"
)
_PLAIN = FileLayout.model_construct()


@dataclass(frozen=True, eq=False)
class Rows:
    sheet: Sheet
    layout: FileLayout
    day: Integers  # zeros in a file without dates

    @property
    def ids(self) -> list[str]:
        return list(self.sheet[self.layout.patient].distinct.to_pylist())

    @property
    def long(self) -> bool:
        return self.layout.item in self.sheet and self.layout.value in self.sheet

    def patient_numbers(self, known: Sequence[str] | np.ndarray) -> Integers:
        """Each row's position in `known`, or -1."""
        return self.sheet[self.layout.patient].spread(match_ids(self.ids, known), -1)

    def name_of(self, header: str) -> str:
        renamed = (new for old, new in self.layout.rename.items() if column_key(old) == column_key(header))
        name = next(renamed, header)
        return column_key(name) if _CONVENTIONAL.fullmatch(column_key(name)) else name

    def may_leave_empty(self, name: str) -> bool:
        """Whether an item without entries is merely unreported, and not a column that the file lacks."""
        headers = (column_key(self.name_of(header)) for header in self.sheet.columns if self._keeps(header))
        return self.long or self.sheet.sparse or column_key(name) in headers

    def entries(self, slot: Integers, findings: list[str]) -> list[Entries]:
        """Each item's cells under its final name. Items renamed alike become one."""
        layout, sheet = self.layout, self.sheet
        keys = {column_key(name) for name in (layout.patient, layout.date, layout.event or "")}
        wide = {
            name: cells
            for name, cells in sheet.columns.items()
            # A filtered export keeps other forms' columns, which are empty in the rows that are left.
            if column_key(name) not in keys and self._keeps(name) and (len(cells.distinct) or not layout.where)
        }
        found: list[Entries] = []
        if self.long:
            found = list(self._long_entries(slot))
            rest = [name for name in wide if column_key(name) not in map(column_key, (layout.item, layout.value))]
            wide = {n: wide[n] for n in rest if layout.keep or _CONVENTIONAL.fullmatch(self.name_of(n))}
            if unused := [name for name in rest if name not in wide]:
                findings.append(f"{sheet.title} is long, so these columns are not used: {some(unused)}.")
        found += [Entries(self.name_of(n), cells, slot, sheet.row_numbers, sheet) for n, cells in wide.items()]
        for key, count in Counter(column_key(entries.name) for entries in found).items():
            if count > 1:
                raise Refusal(f"{sheet.title} has {count} columns that would be named {key}.")
        return found

    def _keeps(self, header: str) -> bool:
        names = (column_key(header), column_key(self.name_of(header)))
        keep = self.layout.keep
        return keep is None or any(fnmatchcase(name, column_key(kept)) for kept in keep for name in names)

    def _long_entries(self, slot: Integers) -> Iterator[Entries]:
        sheet = self.sheet
        items, values = sheet[self.layout.item], sheet[self.layout.value]
        if len(items.distinct) > MOST_COLUMNS:
            raise Refusal(f"{sheet.title} has {len(items.distinct):,} items; the limit is {MOST_COLUMNS:,}.")
        if (nameless := (items.codes < 0) & (values.codes >= 0)).any():
            raise Refusal(f"{sheet.title} has values without an item: {cells_at(values, sheet.row_numbers, nameless)}.")
        order = np.argsort(items.codes, kind="stable")
        bounds = np.searchsorted(items.codes[order], np.arange(len(items.distinct) + 1))
        by_key: dict[str, tuple[str, list[Integers]]] = {}
        for code, item in enumerate(items.distinct.to_pylist()):
            if self._keeps(item):
                name = self.name_of(item)
                by_key.setdefault(column_key(name), (name, []))[1].append(order[bounds[code] : bounds[code + 1]])
        for name, parts in by_key.values():
            rows = np.sort(np.concatenate(parts))
            yield Entries(name, values.take(rows), slot[rows], sheet.row_numbers[rows], sheet)


def read_rows(
    source: Source, role: str, reading: Reading, findings: list[str], needed: Iterable[str] | None = None
) -> Rows:
    """With `needed`, other columns are left unread, and a file in the plain layout is taken as well."""
    layout: FileLayout = getattr(reading, role)
    request = Request(role, [layout.patient, _PLAIN.patient], layout.sheet, reading.encoding)
    if needed is not None:
        keys = [getattr(each, key) for each in (layout, _PLAIN) for key in ("patient", "date", "item", "value")]
        wanted = set(map(column_key, [*needed, *keys, *layout.where, *layout.rename, layout.event or "date"]))
        request = replace(request, wanted=lambda name: column_key(name) in wanted)
    sheet = open_sheet(source, request)
    mapped = [layout.patient, *layout.where, *([layout.date] if role != "patients" else [])]
    if _PLAIN.patient in sheet and not all(name in sheet for name in mapped) and needed is not None:
        layout = _PLAIN
    sheet = _filtered(sheet, layout)
    patients = sheet[layout.patient]
    day = np.zeros(len(sheet)) if role == "patients" else _days(sheet, layout, reading)
    for name, unreadable in ((layout.patient, patients.codes < 0), (layout.date, np.isnan(day))):
        if unreadable.any():
            problem = f"{sheet.title}: cannot read {name} in {cells_at(sheet[name], sheet.row_numbers, unreadable)}."
            if not reading.skip_unreadable_rows or needed is not None:
                remedy = " Correct these rows, or leave them out with --skip-unreadable-rows." if needed is None else ""
                raise Refusal(problem + remedy)
            findings.append(f"{problem} These rows are left out.")
    readable = (patients.codes >= 0) & ~np.isnan(day)
    return Rows(sheet.take(readable), layout, day[readable].astype(np.int32))


def _filtered(sheet: Sheet, layout: FileLayout) -> Sheet:
    kept = np.ones(len(sheet), bool)
    for name, wanted in layout.where.items():
        patterns = [wanted] if isinstance(wanted, str) else wanted
        texts = [*sheet[name].distinct.to_pylist(), ""]
        matches = [any(fnmatchcase(text.lower(), pattern.lower()) for pattern in patterns) for text in texts]
        kept &= np.array(matches)[sheet[name].codes]
    return sheet.take(kept)


def _days(sheet: Sheet, layout: FileLayout, reading: Reading) -> Numbers:
    days = read_dates(sheet[layout.date], reading.date_order, f"{sheet.title}, column {layout.date}")
    if layout.event is None:
        return days
    patient, events = sheet[layout.patient], sheet[layout.event]
    if unplaced := set(events.distinct.to_pylist()) - set(layout.event_days):
        raise Refusal(f"{sheet.title}: event_days gives no day for {some(sorted(unplaced))}.")
    first = np.full(len(patient.distinct) + 1, np.nan)
    np.fmin.at(first, patient.codes, days)
    offsets = [layout.event_days[event] for event in events.distinct.to_pylist()]
    return first[patient.codes] + events.spread(np.array(offsets, float), np.nan)
