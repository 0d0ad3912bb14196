import numpy as np
import pyarrow as pa
import pytest

from diaries.days import iso_date
from diaries.reading.dates import read_times
from diaries.reading.layout import Reading
from diaries.reading.sheet import Cells


def read(*texts, **reading):
    times = read_times(Cells.of(pa.array(texts)), Reading(**reading))
    days = [None if np.isnan(day) else iso_date(day) for day in times.day]
    clocks = ["" if minute < 0 else " {:02}:{:02}".format(*divmod(minute, 60)) for minute in times.minute]
    return [day and day + clock for day, clock in zip(days, clocks, strict=True)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((text, "2026-04-21") for text in ("2026-04-21", "20260421", "2026/4/21", "21.4.26", "4/21/2026", "46133")),
        *((text, "2026-04-21") for text in ("21st Apr 2026", "21 Apr 26", "Apr 21, 26", "21APR2026", "2026-Apr-21")),
        *((text, "2026-04-21") for text in ("Tuesday, April 21, 2026", "Di, 21.04.2026", "21. April 2026")),
        *((text, "2026-04-21") for text in ("2026-04-21T-:15", "2026-04-21 00:00:00", "21st of April 2026")),
        ("3. März 2026", "2026-03-03"),
        ("2026-04-21T10", "2026-04-21 10:00"),
        ("2026-04-21T23:30:00.123+02:00", "2026-04-21 23:30"),
        ("4/21/2026 8:05 PM", "2026-04-21 20:05"),
        ("4/21/2026 12:05:59 am", "2026-04-21 00:05"),
        ("April 21, 2026 at 8pm", "2026-04-21 20:00"),
        ("21.04.2026, 08:30 Uhr", "2026-04-21 08:30"),
        ("21APR2026:10:30:00", "2026-04-21 10:30"),
        ("Tue, 21 Apr 2026 10:30:00 GMT", "2026-04-21 10:30"),
        ("1776767400", "2026-04-21 10:30"),
        ("1776767400000", "2026-04-21 10:30"),
        *(
            (text, None)
            for text in ("1 March", "2026-04", "2026-02-30", "24197", "12", "03/04/2026", "[not completed]")
        ),
    ],
)
def test_a_date_is_read_or_left_unread(text, expected):
    assert read(text) == [expected]


@pytest.mark.parametrize(
    "text", ["2026-04-21T22:30:00Z", "2026-04-21 18:30-04:00", "2026-04-22 00:30+02", "1776810600"]
)
def test_a_time_with_a_zone_moves_to_the_sites(text):
    assert read(text, time_zone="Europe/Zurich") == ["2026-04-22 00:30"]


def test_a_time_without_a_zone_is_the_sites_already():
    assert read("2026-04-21 23:30", time_zone="Asia/Tokyo") == ["2026-04-21 23:30"]


def test_day_numbers_count_from_the_day_that_is_named():
    assert read("24197", day_zero="1960-01-01") == ["2026-04-01"]


def test_a_files_own_dates_outrank_the_usual_order_but_one_slip_does_not():
    assert read("03/04/2026", usual_date_order="month-first") == ["2026-03-04"]
    assert read("03/04/2026", "13/04/2026", usual_date_order="month-first") == [None, "2026-04-13"]
    assert read(*(f"{day}/04/2026" for day in (3, 13, 14, 15)), usual_date_order="month-first")[0] == "2026-04-03"
    assert read("03/04/2026", "13/04/2026", "04/14/2026") == [None, "2026-04-13", "2026-04-14"]


def test_without_a_usual_order_one_slip_does_not_move_the_other_dates():
    assert read("03/04/2026", "13/04/2026") == ["2026-04-03", "2026-04-13"]
    assert read(*(f"{day:02}/04/2026" for day in range(1, 14)))[0] == "2026-04-01"
    assert read("04/01/2026", "04/02/2026", "04/03/2026", "25/03/2026") == [None, None, None, "2026-03-25"]
    assert read("01/04/2026", "02/04/2026", "03/04/2026", "03/25/2026") == [None, None, None, "2026-03-25"]
    assert read(*["04/05/2026"] * 21, "14/05/2026")[0] is None
    assert read(*["04/05/2026"] * 21, *["14/05/2026"] * 2)[0] == "2026-05-04"
