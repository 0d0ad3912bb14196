"""The items that a file's rows hold, whether it has a column for each (wide) or a row for each (long)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from diaries.days import Integers, Mask
from diaries.errors import Refusal
from diaries.facts import Facts, names
from diaries.findings import Finding
from diaries.measures import column_key
from diaries.reading.job import Job
from diaries.reading.rows import FORM_STATE, UNIT_COLUMNS, Rows, has_clock
from diaries.reading.sheet import MOST_COLUMNS, Cells, some
from diaries.record import Doubt
from diaries.screening import is_answer

CONVENTIONAL = re.compile(
    r"(symptom|drug)_\w+|wellbeing|note|birth_year|sex|primary_tumor|therapy_form|diagnosis|followup_end|cause"
)
_NO_FACTS = Facts.model_construct()


@dataclass(frozen=True, eq=False)
class Item:
    """What one column, or one item of a long file, says."""

    name: str  # after renaming
    cells: Cells
    rows: Rows
    places: Integers | None = None  # in a long file, the row of each cell
    facts: Facts = _NO_FACTS  # what the file itself says about it
    units: Cells | None = None  # in a long file that names them, each cell's

    def row_of(self, cells: Integers) -> Integers:
        return cells if self.places is None else self.places[cells]

    def finding(self, text: str, distinct: Mask) -> Finding:
        cells = np.flatnonzero(self.cells.spread(distinct, False))
        subject = f"{self.rows.sheet.title}, column {self.name}"
        return self.rows.finding(subject + text, self.row_of(cells), map(self.cells.text, cells))

    def doubts(self, cells: Mask, why: str) -> list[Doubt]:
        places = np.flatnonzero(cells)
        return [
            self.rows.doubt(row, self.name, self.cells.text(place), why)
            for place, row in zip(places, self.row_of(places), strict=True)
        ]


class Items:
    """In scoring, only the known measures are listed."""

    def __init__(self, rows: Rows, job: Job, may_be_long: bool = True) -> None:
        self._rows, self._job = rows, job
        self._renames = {column_key(old): new for old, new in rows.layout.rename.items()}
        self.long = may_be_long and rows.long
        layout = rows.layout
        keys = [layout.patient, layout.date, layout.event or ""]
        keys += [layout.item, layout.value] if self.long else []
        keys += [layout.time] if has_clock(rows.sheet, layout) and not self._is_known(layout.time) else []
        self._keys = set(map(column_key, keys))

    def __iter__(self) -> Iterator[Item]:
        rows, sheet = self._rows, self._rows.sheet
        if self.long:
            yield from self._long_items()
        for key, cells in sheet.columns.items():
            header = sheet.repeats.get(key, key)
            # A filtered export keeps other forms' columns, which are empty in the rows that are left.
            other_form = rows.layout.where and not len(cells.distinct) and not self._job.scoring
            if self._is_item(header) and self._is_wanted(header) and not other_form:
                yield Item(self._own_name(key, header), cells, rows, None, sheet.facts.get(header, _NO_FACTS))

    def note_unused(self) -> None:
        sheet, job = self._rows.sheet, self._job
        headers = [name for name in (*sheet.columns, *sheet.unread) if column_key(name) not in self._keys]
        if job.scoring:
            given = sheet[self._rows.layout.item].texts if self.long else headers
            job.unknown.extend(self._name(name) for name in given if not self._is_wanted(name))
        elif self.long:
            unused = [name for name in headers if not self._is_item(name) and column_key(name) not in UNIT_COLUMNS]
            if unused:
                job.note(f"{sheet.title} is long, so these columns are not used: {some(unused)}.")

    def answered(self, by_wanted: Mask) -> Mask:
        """The rows that answer anything, given those that answer a listed item."""
        sheet, layout, answered = self._rows.sheet, self._rows.layout, by_wanted.copy()
        if self.long:
            items = sheet[layout.item]
            others = np.array([self._keeps(item) and not self._is_wanted(item) for item in items.texts], bool)
            answered |= items.spread(others, True) & sheet[layout.value].filled
        for name in (*sheet.columns, *sheet.unread):
            if answered.all():
                break
            if self._is_item(name) and not self._is_wanted(name) and self.counts_as_answer(name):
                blank = np.flatnonzero(~answered)
                cells = (
                    sheet.unread[name](sheet.row_numbers[blank]) if name in sheet.unread else sheet[name].take(blank)
                )
                answered[blank] = cells.filled & ~self.unticked(name, cells, blank)
        return answered

    def unticked(self, name: str, cells: Cells, rows: Integers | None) -> Mask:
        """The boxes of a form that is marked incomplete. REDCap exports them even if nobody has opened the form."""
        incomplete = self._incomplete if rows is None else self._incomplete[rows]
        if not incomplete.any():
            return incomplete
        return incomplete & cells.spread(cells.matching("^0$" if "___" in name else "(?i)^unchecked$"), False)

    @cached_property
    def _incomplete(self) -> Mask:
        sheet = self._rows.sheet
        states = [cells for name, cells in sheet.columns.items() if re.search(FORM_STATE, column_key(name))]
        begun = [cells.spread(~cells.matching("(?i)^(0|incomplete)$"), False) for cells in states]
        return ~np.any(begun, axis=0) if states else np.zeros(len(sheet), bool)

    def counts_as_answer(self, name: str) -> bool:
        filters = map(column_key, self._rows.layout.where)
        return (is_answer(name) or self._is_known(name)) and column_key(name) not in filters

    def _name(self, header: str) -> str:
        name = self._renames.get(column_key(header), header)
        return column_key(name) if CONVENTIONAL.fullmatch(column_key(name)) else name

    def _own_name(self, key: str, header: str) -> str:
        """Scoring reads a second column of one name as further readings. Import cannot know that they mean the same."""
        if key == header or self._job.scoring:
            return self._name(header)
        if is_answer(header):
            raise Refusal(f"{self._rows.sheet.title} has 2 columns named {column_key(header)}. Rename or remove one.")
        return key

    def _is_known(self, header: str) -> bool:
        return self._job.known is not None and self._name(header) in self._job.known

    def _is_wanted(self, header: str) -> bool:
        if self._job.scoring:
            return self._is_known(header) or self._name(header) == "followup_end"
        return self._keeps(header)

    def _keeps(self, header: str) -> bool:
        keep = self._rows.layout.keep
        return keep is None or any(names(kept, name) for kept in keep for name in (header, self._name(header)))

    def _is_item(self, header: str) -> bool:
        if column_key(header) in self._keys:
            return False
        if self._is_known(header):
            return True
        named = self._rows.layout.keep or CONVENTIONAL.fullmatch(self._name(header))
        return self._keeps(header) and bool(named or not self.long)

    def _long_items(self) -> Iterator[Item]:
        rows, sheet = self._rows, self._rows.sheet
        items, values = sheet[rows.layout.item], sheet[rows.layout.value]
        if len(items.distinct) > MOST_COLUMNS:
            raise Refusal(f"{sheet.title} has {len(items.distinct):,} items; the limit is {MOST_COLUMNS:,}.")
        order = np.argsort(items.codes, kind="stable")
        bounds = np.searchsorted(items.codes[order], np.arange(len(items.distinct) + 1))
        by_key: dict[str, tuple[str, list[Integers]]] = {}
        for code, item in enumerate(items.texts):
            if self._is_wanted(item):
                name = self._name(item)
                by_key.setdefault(column_key(name), (name, []))[1].append(order[bounds[code] : bounds[code + 1]])
        for name, parts in by_key.values():
            places = np.sort(np.concatenate(parts))
            units = next((sheet[column].take(places) for column in UNIT_COLUMNS if column in sheet), None)
            yield Item(name, values.take(places), rows, places, units=units)
