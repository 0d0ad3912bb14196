"""One column's cells get a type, and several entries on a day become one value."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from diaries.days import Integers, Numbers
from diaries.errors import Refusal
from diaries.measures import Catalogue, Combine, Kind, Measure, Source, column_key, role_by_name
from diaries.reading.dates import LOOKS_LIKE_DATE, read_dates
from diaries.reading.layout import Reading
from diaries.reading.numbers import NO, YES, read_numbers
from diaries.reading.sheet import Cells, Sheet, cells_at
from diaries.words import is_prose, named_as_text


@dataclass(frozen=True, eq=False)
class Entries:
    """What one file says about one item."""

    name: str
    cells: Cells
    slot: Integers  # for each cell, the patient-day or patient that it belongs to
    row_numbers: Integers
    sheet: Sheet


@dataclass(frozen=True)
class Typist:
    reading: Reading
    expected: Catalogue | None = None  # a release's types: nothing is guessed, and a misfit is refused
    findings: list[str] = field(default_factory=list)
    optional: Catalogue | None = None  # read like the expected columns, but no alert depends on them

    @cached_property
    def known(self) -> Catalogue | None:
        return None if self.expected is None else Catalogue([*self.expected, *(self.optional or ())])

    def typed(self, entries: Entries, source: Source, slots: int) -> tuple[Measure, Callable[[], Any]]:
        """The column, and a function that gives its value for each slot."""
        name, cells, subject = entries.name, entries.cells, f"{entries.sheet.title}, column {entries.name}"
        kind = self.known[name].kind if self.known else _setting(self.reading.types, name)
        kind = kind or ("text" if named_as_text(name) else None)
        numbers: Numbers = np.empty(0)
        if kind in (None, "number"):
            decimal = self.reading.decimal if entries.sheet.written or cells.matching(",").any() else "."
            numbers = read_numbers(cells, decimal, lambda: entries.sheet.decimal_commas, subject)
            kind = kind or self._guess(entries, numbers, subject)
        if kind in ("category", "text"):
            return Measure.named(name, kind, source), lambda: _texts_by_slot(entries, kind, slots)
        if kind == "date":
            return Measure.named(name, kind, source), lambda: _by_slot(_dates(cells), entries.slot, slots, "highest")
        self._account_for_strays(entries, numbers, subject)
        safe: Combine = "lowest" if column_key(name) == "wellbeing" else "highest"
        combine = (self.known[name].combine or safe) if self.known else _setting(self.reading.combine, name) or safe
        readable = numbers[~np.isnan(numbers)]
        yes_no = bool(len(readable) and np.isin(readable, (0, 1)).all() and combine != "sum")
        column = Measure.named(name, "number", source, yes_no=yes_no)
        return column, lambda: _by_slot(cells.spread(numbers, np.nan), entries.slot, slots, combine)

    def _guess(self, entries: Entries, numbers: Numbers, subject: str) -> Kind:
        cells = entries.cells
        filled = int(cells.counts.sum())
        yes_no = cells.matching(YES) | cells.matching(NO)
        # A lone letter is yes or no only among its like: F is also a sex, and N a lymph node stage.
        letters = yes_no & cells.matching("^.$")
        if yes_no.all() and not (column_key(entries.name) in ("sex", "gender") and letters.any()):
            return "number"
        numeric = int(cells.counts[~np.isnan(numbers) & ~letters].sum())
        others = filled - numeric
        measured = role_by_name(entries.name) in ("symptom", "wellbeing")
        if numeric >= others and (others <= max(2, filled / 5) or measured):
            return "number"
        if cells.counts[cells.matching(LOOKS_LIKE_DATE)].sum() >= 0.8 * filled:
            return "date"
        kind: Kind = "text" if is_prose(entries.name, cells.distinct[:1000].to_pylist()) else "category"
        if numeric >= filled / 5 and not (yes_no | np.isnan(numbers)).all():
            mixed = cells_at(cells, entries.row_numbers, cells.spread(np.isnan(numbers), False))
            self.findings.append(
                f"{subject} mixes numbers and words ({mixed}), so it is read as {kind}. "
                "To read it as numbers, say so under [reading.types] in study.toml."
            )
        return kind

    def _account_for_strays(self, entries: Entries, numbers: Numbers, subject: str) -> None:
        if not np.isnan(numbers).any():
            return
        strays = cells_at(entries.cells, entries.row_numbers, entries.cells.spread(np.isnan(numbers), False))
        if self.expected and entries.name in self.expected:
            raise Refusal(f"{subject} must hold numbers, but has {strays}.")
        self.findings.append(f"{subject}: not a number, so read as unreported: {strays}.")


def _setting(by_name: dict[str, Any], name: str) -> Any:
    return next((value for key, value in by_name.items() if column_key(key) == column_key(name)), None)


def _dates(cells: Cells) -> Numbers:
    # Rules only ask whether such a date is reported, so the order of day and month need not be settled.
    day_first, month_first = read_dates(cells, "day-first", ""), read_dates(cells, "month-first", "")
    return min(day_first, month_first, key=lambda days: np.isnan(days).sum())


def _by_slot(values: Numbers, slot: Integers, slots: int, combine: str) -> Numbers:
    reported = np.flatnonzero(~np.isnan(values))
    values, slot = values[reported], slot[reported]
    combined = np.full(slots, np.nan)
    if combine in ("highest", "lowest"):
        combined[slot] = values
        (np.maximum if combine == "highest" else np.minimum).at(combined, slot, values)
    else:
        totals = np.bincount(slot, values, slots)
        combined[slot] = totals[slot] / (np.bincount(slot)[slot] if combine == "mean" else 1)
    return combined


def _texts_by_slot(entries: Entries, kind: Kind, slots: int) -> pd.Categorical:
    """Notes of one day are joined; of several categories, the last in the alphabet stands."""
    cells = _one_spelling(entries.cells) if kind == "category" else entries.cells
    filled = cells.codes >= 0
    slot, entered = entries.slot[filled], cells.codes[filled].astype(np.int32)
    codes = np.full(slots, -1, np.int32)
    np.maximum.at(codes, slot, entered)
    texts = pd.Index(cells.distinct.to_pandas(), dtype="str")
    several = np.isin(slot, slot[codes[slot] != entered]) if kind == "text" else np.zeros(0, bool)
    if not several.any():
        return pd.Categorical.from_codes(codes, texts, validate=False)
    notes = pd.DataFrame({"slot": slot[several], "text": texts[entered[several]]}).drop_duplicates()
    joined = (notes["text"] + "\n").groupby(notes["slot"]).sum().str[:-1]
    by_slot = pd.Series(pd.Categorical.from_codes(codes, texts)).astype("str")
    by_slot[joined.index] = joined
    return pd.Categorical(by_slot)


def _one_spelling(cells: Cells) -> Cells:
    """Categories in alphabetical order, each in its commonest letter case."""
    lower = np.array(pc.utf8_lower(cells.distinct))
    order = np.lexsort((np.array(cells.distinct), -cells.counts, lower))
    _, commonest, rank = np.unique(lower[order], return_index=True, return_inverse=True)
    return Cells(cells.spread(rank[np.argsort(order)], -1), cells.distinct.take(order[commonest]))
