"""Numbers, ranges, lists and bands as people type them into a field. What could be read two ways is refused."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

from diaries.errors import Refusal
from rules.language.printer import number_text

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)*|[.,]\d+)(?:[eE][-+]?\d+)?"
_TO = r"\s*(?:to|bis|-|\.\.+|\N{EN DASH}|\N{EM DASH})\s*"
_BAND = re.compile(rf"(.+?)(?:\s*(?::|=|>=|≥)\s*|\s+from\s+|\s+)({_NUMBER})(?:\+|{_TO}{_NUMBER})?")
_BANDS_IN_A_ROW = re.compile(rf"\s*([^\d;,\n]+\s{_NUMBER})(?=\s|$)")
_SEPARATOR = r"[;\n]|(?<!\d),|,(?!\d)"  # a comma between digits is a decimal mark
_EXAMPLE_BANDS = "mild 1; moderate 40; severe 70"


def number(text: str) -> float:
    """42.5, 42,5 and 1 042,5 are all read. A lone point is always a decimal mark, as the app writes it."""
    plain = re.sub(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))", "", _tidied(text))
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", plain):
        raise Refusal(f"{plain} can be read two ways. Type {plain.replace(',', '')} or {plain.replace(',', '.')}.")
    if re.fullmatch(r"[-+]?\d{1,3}(,\d{3})+(\.\d+)?", plain) and not re.fullmatch(r"[-+]?0,\d+", plain):
        plain = plain.replace(",", "")
    elif re.fullmatch(r"[-+]?\d{1,3}(\.\d{3})+,\d+", plain):
        plain = plain.replace(".", "")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise Refusal(f"“{text.strip()}” is not a number." if text.strip() else "Type a number.")
    return value


def span(text: str) -> list[float] | None:
    """Both ends of a range, such as "34 to 43" or "34,5-43". None if nothing was typed."""
    if not text.strip():
        return None
    ends = re.fullmatch(rf"\[?({_NUMBER})(?:{_TO}|\s*;\s*|,\s+)({_NUMBER})\]?", _tidied(text))
    if not ends:
        raise Refusal("Give both ends, such as 34 to 43.")
    return [number(end) for end in ends.groups()]


def items(text: str) -> list[str]:
    """Split at semicolons; or, if there are none, at commas."""
    parts = re.split(r"[;\n]" if ";" in text else r"[,\n]", text)
    return [" ".join(part.split()) for part in parts if part.strip()]


def codes(text: str) -> list[float | str]:
    """A list in which what looks like a number is one."""
    if ";" not in text and re.search(r"\d,\d", text):
        raise Refusal(f"{text.strip()} can be read two ways. Use semicolons between codes, and a point for decimals.")
    return [number(code) if re.fullmatch(_NUMBER, _tidied(code)) else code for code in items(text)]


def bands(text: str) -> dict[str, float]:
    """Each band's name and lowest value, such as "normal 34, raised 37,5"."""
    found: dict[str, float] = {}
    for part in re.split(_SEPARATOR, _tidied(text)):
        in_a_row = not _BANDS_IN_A_ROW.sub("", part).strip() and not re.search(rf"\d{_TO}[-+]?\d", part)
        for each in _BANDS_IN_A_ROW.findall(part) if in_a_row else [part]:
            band = _BAND.fullmatch(each.strip())
            if not band or re.search(r"[<>≤]|\d,\d|\d\s+[^\W\d]|\b(below|under|up to)$", band[1]):
                raise Refusal(f"“{each.strip()}” is not a name and its lowest value. Write: {_EXAMPLE_BANDS}")
            if band[1].casefold() in map(str.casefold, found):
                raise Refusal(f"The band {band[1]} is there twice.")
            found[band[1]] = number(band[2])
    return found


def span_text(ends: Iterable[float] | None) -> str:
    return " to ".join(map(number_text, ends or ()))


def items_text(listed: Iterable[float | str] | None) -> str:
    parts = [item if isinstance(item, str) else number_text(item) for item in listed or ()]
    return f"{parts[0]};" if len(parts) == 1 and "," in parts[0] else "; ".join(parts)


def bands_text(lowest: Mapping[str, float] | None) -> str:
    return "; ".join(f"{name} {number_text(value)}" for name, value in (lowest or {}).items())


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-").strip()
