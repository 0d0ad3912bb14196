"""Conversion between UCUM units, by ucumvert and Pint. They load slowly, and only when two units differ."""

import math
import re
from collections.abc import Callable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

lazy from pint import UnitRegistry
lazy from ucumvert import UcumToPintTransformer, get_ucum_parser, parse_ucum

# How people write a few units. "C" and "F" are not here: in UCUM they are the coulomb and the farad.
_SPELLINGS = {
    "°C": "Cel",
    "℃": "Cel",
    "degC": "Cel",
    "°F": "[degF]",
    "degF": "[degF]",
    "mmHg": "mm[Hg]",
    "bpm": "/min",
    "beats/min": "/min",
    "breaths/min": "/min",
    "lb": "[lb_av]",
    "G/L": "10*9/L",
    "G/l": "10*9/L",
    "K/uL": "10*3/uL",
}
_CELSIUS, _FAHRENHEIT = (rf"(?i)(°|deg(rees?)?\.?)?\s*{name}" for name in ("(c|cel|celsius)", "(f|fahrenheit)"))
_POWER = r"^[x\N{MULTIPLICATION SIGN}*]?\s*10(?:[*^eE]|\*\*)(\d\d?)\s*(?=/)"
_COUNTS = ("", "1", "score", "points", "pts")
_ANNOTATION = r"\{[^{}]*\}"
# Pint takes these for plain numbers or moles, but what one is worth depends on the substance.
_OF_A_SUBSTANCE = r"eq|osm|\[(?:IU|[^\]]*'U|[CPF]FU|[A-Z]+_50)\]"


def is_count(unit: str) -> bool:
    """Whether it names no physical unit, as `{score}` does not."""
    return re.sub(_ANNOTATION, "", unit).strip() in _COUNTS


def in_words(unit: str) -> str:
    """UCUM's code for a unit that was written for people, to whom C is no coulomb."""
    if re.fullmatch(_CELSIUS, unit.strip()):
        return "Cel"
    return "[degF]" if re.fullmatch(_FAHRENHEIT, unit.strip()) else unit


def is_temperature(unit: str) -> bool:
    return _spelt(in_words(unit)) in ("Cel", "[degF]")


def evident_unit(given: str, low: float, high: float) -> str:
    """For a measure that states none: the unit of its values from `low` to `high`, where only one can be meant."""
    if is_temperature(given):
        if 20 <= low <= 40:
            return "Cel"
        return "[degF]" if 70 <= low <= 100 else ""
    if given == "%":
        return "%" if 10 < high <= 100 else ""
    return given if re.sub(_ANNOTATION, "", _spelt(given)) == "/min" else ""


def converted(value: float, unit: str, to: str) -> float | None:
    """None if one unit cannot be had from the other."""
    line = _line(unit, to)
    if line is None:
        return None
    scale, offset = line
    if (scale, offset) == (1, 0):
        return value
    # Rounded, so that 100.4 [degF] is exactly 38 Cel, and meets a threshold there.
    result = value * scale + offset
    return round(result, 3) if offset else float(f"{result:.12g}")


@lru_cache(maxsize=10_000)
def _line(unit: str, to: str) -> tuple[float, float] | None:
    """The scale and the offset."""
    source, target = _spelt(unit), _spelt(in_words(to))
    if source == target or (is_count(source) and (is_count(target) or _parsed(target) is None)):
        return 1, 0
    if is_count(source) and source != "1":  # a score is no fraction
        return None
    given, wanted = _parsed(source), _parsed(target)
    if given is None or wanted is None or re.findall(_OF_A_SUBSTANCE, source) != re.findall(_OF_A_SUBSTANCE, target):
        return None
    try:
        at_0, at_50, at_100 = (
            type(given)(x * given.magnitude, given.units).m_as(wanted.units) / wanted.magnitude
            for x in (0.0, 50.0, 100.0)
        )
    except TypeError, ValueError, ArithmeticError:
        return None
    return ((at_100 - at_0) / 100, at_0) if math.isclose(at_0 + at_100, 2 * at_50) else None


def _spelt(unit: str) -> str:
    unit = unit.strip().replace("\N{MICRO SIGN}", "u").replace("\N{GREEK SMALL LETTER MU}", "u").replace("[iU]", "[IU]")
    return _SPELLINGS.get(unit) or re.sub(_POWER, r"10*\1", unit.replace("10\N{SUPERSCRIPT NINE}", "10*9"))


def _parsed(unit: str) -> Any:
    if len(unit) > 60 or re.search(r"[^\d/.(]\d{3}", re.sub(_ANNOTATION, "", unit)):  # Pint would work out 10*999999
        return None
    read = _reader()
    try:
        parsed = read(unit)
    except Exception:  # the parser has no one error for what is not a unit
        return None
    return parsed if hasattr(parsed, "units") else None


@cache
def _reader() -> Callable[[str], Any]:
    # ucumvert 0.3.2 counts on Pint to skip the brackets of [degF], and to take an alias with dots. 0.26 does neither.
    registry: Any = UnitRegistry(preprocessors=[lambda text: re.sub(r"[][]", " ", text)])
    definitions = files("ucumvert").joinpath("pint_ucum_defs.txt").read_text("utf-8")
    registry.load_definitions(definitions.replace(" = i.U.", "").splitlines())
    parser, to_pint = get_ucum_parser(), UcumToPintTransformer(registry)
    return lambda unit: to_pint.transform(parse_ucum(unit, parser))
