"""Numbers as people write them: with a decimal comma, with thousands marks, or as yes and no."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Numbers
from diaries.errors import Refusal
from diaries.reading.sheet import Cells

YES_WORDS = ("yes", "y", "true", "t", "ja", "wahr")
NO_WORDS = ("no", "n", "false", "f", "nein", "falsch")
YES, NO = (f"(?i)^({'|'.join(words)})$" for words in (YES_WORDS, NO_WORDS))

_PLAIN = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d?\d?([{mark} '\x{{2019}}]\d\d\d)+([{decimal}]\d+)?$"
_EITHER_WAY = r"^[-+]?[1-9]\d?\d?[.,]\d\d\d$"


def read_numbers(cells: Cells, decimal: str | None, file_has_commas: Callable[[], bool], subject: str) -> Numbers:
    """A number for each distinct text; NaN for one that is no number."""
    texts = pc.replace_substring(pc.utf8_normalize(cells.distinct, "NFKC"), "\u2212", "-")
    with_point = _read(texts, ".")
    unclear = cells.matching(_EITHER_WAY)
    if not unclear.any() and not np.isnan(with_point).any():
        return with_point
    with_comma = _read(texts, ",")
    numbers = np.where(np.isnan(with_point), with_comma, with_point)
    if unclear.any():
        decimal = decimal or _decimal_mark(cells, with_point, with_comma, file_has_commas)
        if decimal is None:
            raise Refusal(
                f"{subject}: the mark in {cells.distinct[int(unclear.argmax())]} could be for decimals or for "
                'thousands. Set decimal = "." or "," under [reading] in study.toml.'
            )
        numbers[unclear] = (with_point if decimal == "." else with_comma)[unclear]
    numbers[cells.matching(YES)] = 1
    numbers[cells.matching(NO)] = 0
    return numbers


def _decimal_mark(
    cells: Cells, with_point: Numbers, with_comma: Numbers, file_has_commas: Callable[[], bool]
) -> str | None:
    """What the column's other numbers, or else the file's, say about 1,234 and 1.234."""
    only_point = (np.isnan(with_comma) & ~np.isnan(with_point)).any()
    only_comma = (np.isnan(with_point) & ~np.isnan(with_comma)).any()
    if only_point != only_comma:
        return "." if only_point else ","
    has_comma = cells.matching(r"^[-+]?\d+,\d\d\d$").any()
    return ("," if has_comma else ".") if has_comma == file_has_commas() else None


def _read(texts: pa.Array, decimal: str) -> Numbers:
    mark = "," if decimal == "." else "."
    grouped = pc.match_substring_regex(texts, _GROUPED.format(mark=mark, decimal=decimal))
    if grouped.true_count:
        texts = pc.if_else(grouped, pc.replace_substring_regex(texts, f"[{mark} '\u2019]", ""), texts)
    if decimal == ",":
        texts = pc.replace_substring(pc.replace_substring(texts, ".", "x"), ",", ".")
    numbers = np.array(pc.if_else(pc.match_substring_regex(texts, _PLAIN), texts, None).cast(pa.float64()))
    return np.where(np.isfinite(numbers), numbers, np.nan)
