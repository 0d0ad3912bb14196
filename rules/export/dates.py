"""The items' dates, read as `diaries.reading.dates` reads it. Rarer spellings stop the query."""

from diaries.reading.layout import Reading
from rules.export.query import Query, case, flag
from rules.export.tables import DIARY, PATIENTS

_TIME = "(?:[T ] *([0-9][0-9]?):([0-9][0-9])(?::[0-9.,]+)? *(?:[AaPp][Mm]|(Z|UTC|[-+][0-9][0-9](?::?[0-9][0-9])?))?)?$"
# Groups: three numbers with the first mark after the first, then the hour, the minute and the zone.
_DATE = f"^([0-9]{{4}}|[0-9][0-9]?)([-/.]?)([0-9][0-9]?)[-/.]?([0-9]{{4}}|[0-9][0-9]?){_TIME}"
_YEAR_FIRST = "[0-9]{4}[-/.][0-9][0-9]?[-/.][0-9][0-9]?|[0-9]{8}"
_YEAR_LAST = "|".join(f"[0-9][0-9]?[{mark}][0-9][0-9]?[{mark}](?:[0-9]{{4}}|[0-9][0-9])" for mark in "-/.")
READABLE = f"^(?:{_YEAR_FIRST}|{_YEAR_LAST}){_TIME}"


def stage_dates(query: Query, reading: Reading) -> None:
    """Adds `date_problem`, and `day_number`, which is NULL where `alert` would ask a person about the date."""
    sql = query.dialect
    dashed = "SUBSTRING(written, 1, 4) || '-' || SUBSTRING(written, 5, 2) || '-' || SUBSTRING(written, 7)"
    with_marks = case((sql.matches("written", "^[0-9]{8}"), dashed), otherwise="written")
    readable = case((f"source <> {PATIENTS} AND {sql.matches('written', READABLE)}", with_marks))
    query.step("written", ["*", f"{readable} AS readable"], sql.fence, "Dates, read by the study's order and zone.")
    numbers = {"first_part": 1, "middle": 3, "last_part": 4, "hours": 5, "minutes": 6}
    query.step(
        "date_parts",
        [
            "*",
            *(f"CAST({sql.group('readable', _DATE, group)} AS INT) AS {name}" for name, group in numbers.items()),
            f"{sql.matches('readable', '^[0-9]{4}')} AS year_first",
            f"{sql.group('readable', _DATE, 2)} AS mark",
            f"REPLACE({sql.group('readable', _DATE, 7)}, ':', '') AS zone_text",
        ],
        sql.fence,
    )
    query.step("date_order", ["*", f"{_day_first(reading)} AS day_first", f"{_on_one_date(reading)} AS on_one_date"])
    century = case(("last_part < 69", "2000"), ("last_part < 100", "1900"), otherwise="0")
    day_first, month_first = "day_first OR first_part = middle", "NOT day_first"
    query.step(
        "date_fields",
        [
            "*",
            case(("year_first", "first_part"), otherwise=f"last_part + {century}") + " AS y",
            case((f"year_first OR {day_first}", "middle"), (month_first, "first_part")) + " AS m",
            case(("year_first", "last_part"), (day_first, "first_part"), (month_first, "middle")) + " AS d",
        ],
    )
    leap = "y % 4 = 0 AND (y % 100 <> 0 OR y % 400 = 0)"
    length = case(("m = 2", f"28 + {flag(leap)}"), ("m IN (4, 6, 9, 11)", "30"), otherwise="31")
    exists = f"y BETWEEN 1900 AND 2199 AND m BETWEEN 1 AND 12 AND d BETWEEN 1 AND {length}"
    day = _at_site(sql.day_number("MAKE_DATE(y, m, d)"), reading, query)
    # A word such as "pending" is no date for `alert` either, unless the row is a survey tool's header.
    perhaps = f"({sql.matches('written', '[0-9{]')} OR COALESCE(patient, ' ') LIKE '% %')"
    unread = f"source <> {PATIENTS} AND answered AND written IS NOT NULL AND readable IS NULL AND {perhaps}"
    against_study = f"source = {DIARY} AND readable IS NOT NULL AND m IS NULL" if reading.usual_date_order else "FALSE"
    problem = case(
        query.problem(unread, "SQL cannot read this date. Write it as 2026-01-31", "written"),
        query.problem(against_study, "The diary's dates contradict the study's order. Set date_order", "written"),
        query.problem("on_one_date", "Only one date tells day from month. Set date_order", "written"),
        _instant_problem(reading, query),
    )
    query.step("dates", ["*", f"{case((exists, day))} AS day_number", f"{problem} AS date_problem"])


def _day_first(reading: Reading) -> str:
    """NULL where nothing settles it."""
    if reading.date_order:
        return "TRUE" if reading.date_order == "day-first" else "FALSE"

    def column_shows(day: str, month: str) -> str:
        shows = flag(f"NOT year_first AND mark <> '.' AND {day} > 12 AND {month} <= 12")
        return f"MAX({shows}) OVER (PARTITION BY source, hidden)"

    days, months = column_shows("first_part", "middle"), column_shows("middle", "first_part")
    usual = {"day-first": "TRUE", "month-first": "FALSE", None: "CAST(NULL AS BOOLEAN)"}[reading.usual_date_order]
    return case(
        ("mark = '.' OR first_part > 12", "TRUE"),
        ("middle > 12", "FALSE"),
        (f"source = {DIARY} AND {days} <> {months} AND ({days} = 1) <> {usual}", "NULL"),
        (f"{days} <> {months}", f"{days} = 1"),
        (f"source = {DIARY}", usual),
    )


def _on_one_date(reading: Reading) -> str:
    """Whether a date's order rests on a single other date, which may be a slip."""
    if reading.date_order:
        return "FALSE"
    slashed = "NOT year_first AND mark <> '.'"
    telling = case((f"{slashed} AND (first_part > 12) <> (middle > 12)", "100 * first_part + middle"))
    first, last = (f"{end}({telling}) OVER (PARTITION BY source, hidden)" for end in ("MIN", "MAX"))
    ambiguous = f"{slashed} AND first_part <= 12 AND middle <= 12 AND first_part <> middle"
    without_order = f"source <> {DIARY}" if reading.usual_date_order else "TRUE"
    return f"({ambiguous} AND {without_order} AND {first} = {last})"


def _at_site(day: str, reading: Reading, query: Query) -> str:
    if not reading.time_zone:
        return day
    sql = query.dialect
    size = "CAST(SUBSTRING(zone_text, 2, 2) AS INT) * 60 + CAST(SUBSTRING(zone_text || '00', 4, 2) AS INT)"
    ahead = case(("zone_text LIKE '+%'", size), ("zone_text LIKE '-%'", f"-({size})"), otherwise="0")
    moved = sql.day_number(sql.date_in_zone(f"{day} * 1440 + hours * 60 + minutes - {ahead}", reading.time_zone))
    return case(("zone_text IS NOT NULL AND hours < 24 AND minutes < 60", moved), otherwise=day)


def _instant_problem(reading: Reading, query: Query) -> tuple[str, str]:
    """An engine shows an instant in its session's zone, so near midnight it may be on another day than was written."""
    sql, zone = query.dialect, reading.time_zone
    if not zone:
        advice = "Load the column as text, or set time_zone under [reading] and release again"
        return query.problem("instant AND hours + minutes > 0", f"A date's day depends on the session's zone. {advice}")
    elsewhere = f"instant AND {sql.session_zone} <> {sql.text(zone)}" if sql.session_zone else "FALSE"
    return query.problem(elsewhere, f"A date is a timestamp. Load it as text, or set the session's zone to {zone}")
