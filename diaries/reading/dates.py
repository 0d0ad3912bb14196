"""Dates as people write them. The day counts as written; a time or time zone after it is dropped."""

import re
from datetime import date

import numpy as np
import pyarrow.compute as pc

from diaries.days import Numbers, day_number
from diaries.errors import Refusal
from diaries.reading.sheet import Cells

_TIME = r"(?i)(T|,? +)\d\d?(:\d\d.*|$)"
_MONTH_NAMES = "ja fe m[aä]r ap ma[yi] jun jul au se o[ck] no de"
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)|(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")
_MONTH_NAMED = (
    re.compile(r"(?P<day>\d\d?)[-. ]*(?P<month>[^\W\d]{3,9})[-., ]*(?P<year>\d{4}|\d\d)"),
    re.compile(r"(?P<month>[^\W\d]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})"),
)
_SPREADSHEET_EPOCH = day_number("1899-12-30")

LOOKS_LIKE_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ]+(\d\d?|\pL{3,9})[-/. ]+(\d{4}|\d\d))($|[T ,])"


def read_dates(cells: Cells, order: str | None, subject: str) -> Numbers:
    """Each row's day number; NaN where the cell is empty or no date."""
    without_time = pc.replace_substring_regex(cells.distinct, r"(\d[-/. ]\w+[-/. ]+\d+)" + _TIME, r"\1")
    cells = cells.respelt(without_time)
    texts = cells.distinct.to_pylist()
    day_first = order == "day-first" if order else _day_comes_first(texts, subject)
    return cells.spread(np.array([_day(text, day_first, order is None) for text in texts], float), np.nan)


def _day_comes_first(texts: list[str], subject: str) -> bool:
    found = [match for text in texts if (match := _YEAR_LAST.fullmatch(text)) and match[2] != "."]
    day_first = [match[0] for match in found if int(match[1]) > 12 >= int(match[3])]
    month_first = [match[0] for match in found if int(match[3]) > 12 >= int(match[1])]
    unclear = [match[0] for match in found if int(match[1]) != int(match[3])]
    if unclear and bool(day_first) == bool(month_first):
        example = f"it has both {day_first[0]} and {month_first[0]}" if day_first else f"as in {unclear[0]}"
        raise Refusal(
            f"{subject}: day and month cannot be told apart ({example}). Set date_order to day-first or "
            "month-first, with --date-order or under [reading] in study.toml."
        )
    return bool(day_first)


def _day(text: str, day_first: bool, dots_mean_day_first: bool) -> float:
    if re.fullmatch(r"[2-7]\d{4}(\.\d+)?", text):
        return int(float(text)) + _SPREADSHEET_EPOCH
    if match := _YEAR_FIRST.fullmatch(text):
        year, month, day = (int(part) for part in match.groups() if part)
    elif match := _YEAR_LAST.fullmatch(text):
        month, day, year = int(match[1]), int(match[3]), int(match[4])
        if day_first or (dots_mean_day_first and match[2] == "."):
            month, day = day, month
    elif match := _MONTH_NAMED[0].fullmatch(text) or _MONTH_NAMED[1].fullmatch(text):
        months = (n for n, name in enumerate(_MONTH_NAMES.split(), 1) if re.match(name, match["month"].lower()))
        year, month, day = int(match["year"]), next(months, 0), int(match["day"])
    else:
        return np.nan
    if year < 100:
        year += 2000 if year < 69 else 1900
    try:
        return day_number(date(year, month, day)) if 1900 <= year < 2200 else np.nan
    except ValueError:
        return np.nan
