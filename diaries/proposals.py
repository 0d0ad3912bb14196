"""What a measure probably means, from its name, its unit and its values. A person confirms it."""

import re
import tomllib
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from diaries.days import Days, Numbers
from diaries.facts import Facts
from diaries.measures import Measure, answer_key
from diaries.readings import is_implausible, looks_like_code
from diaries.scales import NON_ANSWERS, is_severity

_MOST_IMPLAUSIBLE = 0.02  # of a column's values; with more, it is not what its name suggests


@dataclass(frozen=True)
class Proposal:
    name: str
    facts: Facts  # for `[knowledge.columns]`
    why: str


def proposals(days: Days) -> list[Proposal]:
    """For each of the files' measures of which something can be said. Ranges are model-written."""
    found = []
    for measure in days.catalogue:
        if measure.excluded or measure.formula or measure.kind not in ("number", "category"):
            continue
        values = days.given(measure.name).value
        facts, reasons = (_of_numbers if measure.kind == "number" else _of_words)(measure, values)
        if measure.code:
            facts |= {"label": measure.label, "code": measure.code, "unit": measure.unit}
            reasons.insert(0, "found under this code")
        if facts := {key: fact for key, fact in facts.items() if fact}:
            found.append(Proposal(measure.name, Facts(**facts), "; ".join(reasons)))
    return found


def _of_words(measure: Measure, values: Any) -> tuple[dict[str, Any], list[str]]:
    facts: dict[str, Any] = {}
    reasons = []
    if measure.levels:
        facts["levels"] = list(measure.levels)
        reasons.append("its answers are a known scale, the mildest first")
        if is_severity(measure.levels) and measure.role == "other" and measure.source == "diary":
            facts["role"] = "symptom"
    if non_answers := [
        answer for answer in values.remove_unused_categories().categories if answer_key(answer) in NON_ANSWERS
    ]:
        facts["missing"] = non_answers
        reasons.append("some answers stand for none")
    return facts, reasons


def _of_numbers(measure: Measure, values: Numbers) -> tuple[dict[str, Any], list[str]]:
    values = values[~np.isnan(values)]
    codes = looks_like_code(values)
    real = values[~codes]
    if not len(real) or measure.yes_no:
        return {}, []
    far = codes & ((np.abs(values) > 2 * np.abs(real).max()) | ((values < 0) & (real.min() >= 0)))
    facts: dict[str, Any] = {"missing": np.unique(values[far]).tolist()}
    reasons = ["some values look like codes for no value"] if far.any() else []
    if usual := _usual(measure, values[~far]):
        facts |= usual
        reasons.insert(0, "model-written ranges" if "normal" in usual else "its unit is unclear, so it has no ranges")
    return facts, reasons


def _usual(measure: Measure, values: Numbers) -> dict[str, Any]:
    name = measure.name.lower().replace("ö", "oe").replace("ä", "ae")
    for known in _known():
        match = re.fullmatch(rf"(?:lab_)?(?:{known['names']})(?P<rest>[\W_].*)?", re.sub(r"[\s-]+", "_", name))
        if not match:
            continue
        in_name, stated = _unit_key(match["rest"] or ""), _unit_key(measure.unit)
        if in_name and not any(re.fullmatch(unit["spelt"], in_name) for unit in known["units"]):
            continue  # such as temp_change or hb_a1c
        facts = {"worse": known["worse"]}
        if unit := _unit(known["units"], stated or in_name, float(np.median(values))):
            ranges = {"normal": tuple(unit["normal"]), "plausible": tuple(unit["plausible"])}
            outside = is_implausible(values, replace(measure, plausible=ranges["plausible"]))
            if outside.mean() <= _MOST_IMPLAUSIBLE:
                code = f"http://loinc.org|{known['code']}" if "code" in known else ""
                facts |= ranges | {"unit": measure.unit or unit["unit"], "code": code}
        return facts
    return {}


def _unit(units: list[dict[str, Any]], stated: str, median: float) -> dict[str, Any] | None:
    if stated:
        return next((unit for unit in units if re.fullmatch(unit["spelt"], stated)), None)
    by_values = (unit for unit in units if "typical" in unit)
    return next((unit for unit in by_values if unit["typical"][0] <= median <= unit["typical"][1]), None)


def same_unit(one: str, other: str) -> bool:
    """As far as spelling tells: Cel is °C, and G/l is 10^9/L."""
    keys = _unit_key(one), _unit_key(other)
    spellings = (unit["spelt"] for known in _known() for unit in known["units"])
    return keys[0] == keys[1] or any(all(re.fullmatch(spelt, key) for key in keys) for spelt in spellings)


def _unit_key(unit: str) -> str:
    """Equal for 10^9/L, x10*9/l and _10e9_l."""
    plain = unit.lower().replace("µ", "u").replace("μ", "u").replace("⁹", "9").replace("³", "3")
    return re.sub(r"[^a-z0-9%]|per|x(?=10)|(?<=10)e", "", plain).replace("cent", "percent")


@cache
def _known() -> list[dict[str, Any]]:
    return list(tomllib.loads(Path(__file__).with_name("usual.toml").read_text(encoding="utf-8"))["measure"])
