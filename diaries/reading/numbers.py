"""Numbers as people write them: with a decimal comma or thousands marks, as 85% or <0.1, or as yes and no."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Numbers
from diaries.measures import Measure
from diaries.reading.sheet import Cells, Sheet, normalised
from diaries.readings import beyond

YES_WORDS = ("yes", "y", "true", "t", "ja", "wahr")
NO_WORDS = ("no", "n", "false", "f", "nein", "falsch")
YES, NO = (f"(?i)^({'|'.join(words)})$" for words in (YES_WORDS, NO_WORDS))
EITHER_WAY = r"^[-+<>=≤≥ ]*[1-9]\d?\d?[.,]\d\d\d *%?$"

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d?\d?([{mark} '\x{{2019}}]\d\d\d)+([{decimal}]\d+)?$"
WIDER = 2  # how far beyond the study's values a reading still counts as like them


def read_numbers(
    cells: Cells,
    sheet: Sheet,
    decimal: str | None = None,
    scoring: bool = False,
    usual: tuple[float, float] | None = None,
) -> Numbers:
    """A number for each distinct text; NaN for one that is no number, or that could be two.

    1.200 and 1,200 are settled by `decimal`, by the `usual` range of values, or by the file's other numbers.
    """
    numbers = _read(cells.distinct, ".")
    unclear = cells.matching(EITHER_WAY) & (sheet.written or cells.matching(",").any())
    if not unclear.any() and not np.isnan(numbers).any():
        return numbers
    texts = pc.replace_substring(normalised(cells.distinct, "NFKC"), "\u2212", "-")
    texts = pc.replace_substring_regex(texts, r"^([<>]=?|[≤≥]) *| *%$", "")
    with_point, with_comma = _read(texts, "."), _read(texts, ",")
    numbers = np.where(np.isnan(with_point), with_comma, with_point)
    if unclear.any():
        mark = decimal or _decimal_mark(cells, with_point, with_comma, sheet)
        chosen = {".": with_point, ",": with_comma}.get(mark or "", np.full(len(numbers), np.nan))
        if scoring and not decimal:
            chosen = _like_the_study(chosen, with_point, with_comma, usual)
        numbers[unclear] = chosen[unclear]
    side_of_limit = np.select([cells.matching("^[>≥]"), cells.matching("^[<≤]")], [1, -1], 0)
    numbers = beyond(numbers, side_of_limit)
    numbers[cells.matching(YES)] = 1
    numbers[cells.matching(NO)] = 0
    return numbers


def _like_the_study(chosen: Numbers, one: Numbers, other: Numbers, usual: tuple[float, float] | None) -> Numbers:
    """The reading that is like the study's values. Another patient's comma never multiplies a value by 1,000."""
    small, large = np.where(abs(one) < abs(other), (one, other), (other, one))
    chosen = np.where(chosen == small, small, np.nan)
    if usual is None:
        return chosen
    low, high = usual[0] - abs(usual[0]) * (1 - 1 / WIDER), usual[1] + abs(usual[1]) * (WIDER - 1)
    small_fits, large_fits = ((low <= each) & (each <= high) for each in (small, large))
    return np.select([small_fits & ~large_fits, large_fits & ~small_fits], [small, large], chosen)


def _decimal_mark(cells: Cells, with_point: Numbers, with_comma: Numbers, sheet: Sheet) -> str | None:
    """What the column's other numbers, or else the file's, say about 1,234 and 1.234."""
    only_point = (np.isnan(with_comma) & ~np.isnan(with_point)).any()
    only_comma = (np.isnan(with_point) & ~np.isnan(with_comma)).any()
    if only_point != only_comma:
        return "." if only_point else ","
    has_comma = cells.matching(r"^[-+]?\d+,\d\d\d$").any()
    if has_comma != sheet.decimal_commas:
        return None
    return "," if has_comma else "."


def _read(texts: pa.Array, decimal: str) -> Numbers:
    mark = "," if decimal == "." else "."
    grouped = pc.match_substring_regex(texts, _GROUPED.format(mark=mark, decimal=decimal))
    if grouped.true_count:
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, f"[{mark} '\u2019]", ""), texts)
    if decimal == ",":
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "x"), ",", ".")
    numbers = np.array(pc.if_else(pc.match_substring_regex(texts, _PLAIN), texts, None).cast(pa.float64()))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def words_without_amount(measure: Measure) -> tuple[str, ...]:
    """A laboratory's N for normal is no platelet count of 0, and a yes does not say how bad a symptom is."""
    if measure.yes_no or measure.role == "drug":
        return ()
    return YES_WORDS if measure.role == "symptom" else (*YES_WORDS, *NO_WORDS)
