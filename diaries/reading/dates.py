"""Dates and times as people and programs write them. What could be two different days is not guessed."""

import re
from datetime import date
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Integers, Numbers, day_number
from diaries.reading.layout import Reading
from diaries.reading.sheet import Cells
from diaries.record import NO_TIME

Order = Literal["day-first", "month-first"]

LOOKS_LIKE_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ]+(\d\d?|\pL{3,9})[-/. ]+(\d{4}|\d\d))($|[T ,])"
BARE_NUMBER = r"^-?\d{1,5}([.,]\d+)?$"

_PLAIN_DATE = r"^\d{4}-\d\d-\d\d$"
_DATE_AND_TIME = (
    r"(?i)^(?P<date>.*?\d)(?:T|:|,? +(?:at |um )?)"
    r"(?P<clock>(?:\d\d?|-)(?:[:.h][\d-]\d?)?)(?::[\d.,-]+)?(?P<rest> *[ap]\.?m.*| *(?:[z+-]|utc|gmt).*| +\D.*|)$"
)
_CLOCK = re.compile(r"(?i)(\d\d?)[:.h]?(\d\d)?(?::[\d.,]+)? *(?:([ap])\.?m)?")
_ZONE = re.compile(r"(?i)([+-])(\d\d?):?(\d\d)?\b|\b(?:z|utc|gmt)\b(?![+-])|\dz$")
_MONTHS = ("j[aä]n", "feb", "m[aä]?e?r", "apr", "ma[yi]", "jun", "jul", "aug", "sep", "o[ck]t", "nov", "de[cz]")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)|(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_YEAR_LAST_START = r"^\d\d?[-/]"
_ABOVE_12 = r"(1[3-9]|[2-9]\d)"
_OUTNUMBERED = 20  # times; a daily diary has at most 12 days running that do not tell the order
_UNIX = r"^[1-3]\d{9}(\d{3})?(\.\d+)?$|^9\d{8}(\d{3})?(\.\d+)?$"
_SPREADSHEET_ZERO = day_number("1899-12-30")
# Only spreadsheets count so high. SAS, Stata and R have other first days, and cannot be told from each other.
_SPREADSHEET_DAYS = range(day_number("1995-01-01") - _SPREADSHEET_ZERO, day_number("2100-01-01") - _SPREADSHEET_ZERO)
_DAY = 24 * 60


class Times(NamedTuple):
    """For each row."""

    day: Numbers  # NaN where the cell is empty or no date
    minute: Integers
    # The earliest day that it can have been at the site. Only a zone that is not known to be the site's moves it.
    earliest_day: Numbers

    def take(self, rows: np.ndarray) -> Times:
        return Times(self.day[rows], self.minute[rows], self.earliest_day[rows])


def read_times(cells: Cells, reading: Reading) -> Times:
    dates, clocks = _split(cells)
    order = reading.date_order or own_order(cells, reading.usual_date_order)
    day = dates.spread(np.array([_day(text, order, reading) for text in dates.texts], float), np.nan)
    minute = clocks.spread(np.array(list(map(_minute, clocks.texts)), float), np.nan)
    offset = clocks.spread(np.array(list(map(_offset, clocks.texts)), float), np.nan)
    if (unix := cells.matching(_UNIX)).any():
        seconds = np.array(cells.distinct.filter(unix).cast(pa.float64()))
        day[unix], minute[unix] = np.divmod(np.where(seconds > 1e11, seconds / 1000, seconds) // 60, _DAY)
        offset[unix] = 0
    earliest = day.copy()
    if (zoned := ~np.isnan(day + minute + offset)).any():
        in_utc = (day * _DAY + minute - offset)[zoned].astype(np.int64)
        if reading.time_zone:
            local = pd.to_datetime(in_utc, unit="m", utc=True).tz_convert(reading.time_zone).tz_localize(None)
            day[zoned], minute[zoned] = np.divmod(local.to_numpy().astype("datetime64[m]").astype(np.int64), _DAY)
        earliest[zoned] = day[zoned] if reading.time_zone else (in_utc - _DAY // 2) // _DAY
    return Times(cells.spread(day, np.nan), cells.spread(_known(minute), NO_TIME), cells.spread(earliest, np.nan))


def read_clock(cells: Cells) -> Integers:
    """Each row's minute, from a column that holds only the time of day."""
    return cells.spread(_known(np.array(list(map(_minute, cells.texts)), float)), NO_TIME)


def own_order(cells: Cells, usual: Order | None = None) -> Order | None:
    """What the column's own dates say about 03/04/2026. One or two of them do not overturn the usual order."""
    found = {(int(match[1]), int(match[3])) for match in _year_last(cells)}
    day_first = sum(first > 12 >= second for first, second in found)
    month_first = sum(second > 12 >= first for first, second in found)
    if bool(day_first) == bool(month_first):
        return usual
    order: Order = "day-first" if day_first else "month-first"
    if usual is None and day_first + month_first == 1:
        return None if _is_slip(cells, order) else order
    return order if usual in (None, order) or day_first + month_first > 2 else None


def _is_slip(cells: Cells, order: Order) -> bool:
    """Whether the one date that tells the order is rather mistyped. It would move every other patient's days."""
    ambiguous = [match for match in _year_last(cells) if either_order(match[0])]
    firsts, seconds = ({int(match[part]) for match in ambiguous} for part in (1, 3))
    days, months = (firsts, seconds) if order == "day-first" else (seconds, firsts)
    if len(days) == 1 and len(months) > 2:  # the other order makes days running of them
        return True
    telling = cells.matching(f"^({_ABOVE_12}[-/]|\\d\\d?[-/] ?{_ABOVE_12}[-/])")
    others = cells.matching(_YEAR_LAST_START) & ~telling
    return bool(cells.counts[others].sum() > _OUTNUMBERED * cells.counts[telling].sum())


def either_order(text: str) -> bool:
    """Whether the text would be one day if the day came first, and another if the month did."""
    match = _YEAR_LAST.match(text)
    return bool(
        match and match[2] != "." and int(match[1]) != int(match[3]) and max(int(match[1]), int(match[3])) <= 12
    )


def _year_last(cells: Cells) -> list[re.Match[str]]:
    if not (year_last := cells.matching(_YEAR_LAST_START)).any():
        return []
    starts = pc.unique(pc.utf8_slice_codeunits(cells.distinct.filter(year_last), 0, 10))
    return [match for text in starts.to_pylist() if (match := _YEAR_LAST.match(text))]


def _split(cells: Cells) -> tuple[Cells, Cells]:
    """For each distinct text, its date and its time with the zone."""
    rows = Cells(np.arange(len(cells.distinct)), cells.distinct)
    if cells.matching(_PLAIN_DATE).all():  # the full pattern takes longer to compile than a request's dates to read
        return rows, Cells(np.full(len(cells.distinct), -1), cells.distinct[:0])
    parts = pc.extract_regex(cells.distinct, _DATE_AND_TIME)
    dates, clock, rest = parts.flatten()
    # In "Apr 1, 26" or "1 Apr 26", what looks like an hour is the year.
    whole = pc.match_substring_regex(dates, r"\d+\D+\d|\d{8}").fill_null(False)
    clocks = pc.if_else(whole, pc.binary_join_element_wise(clock, rest, " "), None)
    return rows.respelt(pc.if_else(whole, dates, cells.distinct)), rows.respelt(clocks)


def _known(minute: Numbers) -> Integers:
    # Programs write midnight for a date that has no time.
    return np.where(minute > 0, minute, NO_TIME).astype(np.int16)


def _minute(text: str) -> float:
    if not (match := _CLOCK.match(text)):
        return np.nan
    hour, minute = int(match[1]), int(match[2] or 0)
    if match[3]:
        hour = hour % 12 + (12 if match[3].lower() == "p" else 0)
    return 60 * hour + minute if hour < 24 and minute < 60 else np.nan


def _offset(text: str) -> float:
    """Minutes ahead of UTC, or NaN if the time names no zone."""
    if not (match := _ZONE.search(text)):
        return np.nan
    return (60 * int(match[2]) + int(match[3] or 0)) * (-1 if match[1] == "-" else 1) if match[1] else 0


def _day(text: str, order: Order | None, reading: Reading) -> float:
    if re.match(BARE_NUMBER, text):
        days = int(float(text.replace(",", ".")))
        if reading.day_zero:
            return days + day_number(reading.day_zero)
        return days + _SPREADSHEET_ZERO if days in _SPREADSHEET_DAYS else np.nan
    try:
        year, month, day = _parts(text, order, reading)
        if year < 100:
            year += 2000 if year < 69 else 1900
        return day_number(date(year, month, day)) if 1900 <= year < 2200 else np.nan
    except ValueError, OverflowError:
        return np.nan


def _parts(text: str, order: Order | None, reading: Reading) -> tuple[int, int, int]:
    """Year, month and day, or a ValueError."""
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in match.groups() if part)
        return year, month, day
    if match := _YEAR_LAST.search(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        if re.search(r"\d", text[: match.start()] + text[match.end() :]):
            raise ValueError(text)
        if match[2] == ".":
            order = reading.date_order or "day-first"
        elif not reading.date_order and max(first, second) > 12:
            order = "day-first" if first > 12 else "month-first"
        if order is None and first != second:
            raise ValueError(text)
        return (year, second, first) if order == "day-first" else (year, first, second)
    words = re.findall(r"[^\W\d]{3,}", text.lower())
    (month,) = {number for number, name in enumerate(_MONTHS, 1) for word in words if re.match(name, word)}
    first, second = map(int, re.findall(r"\d+", text))
    return (first, month, second) if first > 31 else (second, month, first)
