"""Whether new data has another unit, scale or wording than the approved rules were written for.

Such a change makes a rule fire nearly always, or never again. It may be in all the data or only in what is added,
where the earlier months would hide it, so both are compared with the earlier data. Only development patients count.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from diaries.days import Days, day_keys
from diaries.measures import Measure, answer_key
from diaries.readings import Mask, Readings, is_missing_code
from rules.language.expansion import measures_read
from rules.monitoring.flags import OTHER_UNIT
from workbench.study.view import Data, View

FEW = 10  # visits, patients or readings, too few to conclude anything from
FLOOD = 0.5  # of the days
QUIET = 0.1  # of the firings that the earlier data leads one to expect
_FEWEST_PATIENTS = 3


def shifts(old: View, new: Data, now_called: Mapping[str, str]) -> Iterator[str]:
    """A concern for each. `now_called` has the new id of each old patient who was recognised."""
    yield from _of_rules(old, new, now_called)
    before, after = old.data.development.cohort.days, new.development.cohort.days
    readers = {each.name: id_ for id_, rule in old.approved.items() for each in measures_read(rule, before.catalogue)}
    for name, rule_id in readers.items():
        measure = before.catalogue[name]
        if measure.formula or name not in after.catalogue or after.catalogue[name].kind != measure.kind:
            continue
        earlier, now = _entered(before, name), _entered(after, name)
        had_it = before.take(np.unique(earlier.row))
        added = now.take(new_rows(had_it, after, now_called)[now.row])
        for readings in (added, _latest_quarter(added, after), now):
            patients = len(np.unique(after.patient[readings.row]))
            if patients >= _FEWEST_PATIENTS and (change := _change(measure, earlier, readings)):
                yield f"Approved rule {rule_id} reads {name}, whose {change}"
                break


def new_rows(old: Days, new: Days, now_called: Mapping[str, str]) -> Mask:
    place = {patient_id: number for number, patient_id in enumerate(new.patient_ids)}
    moved = np.array([place.get(now_called.get(patient_id), -1) for patient_id in old.patient_ids], int)
    return ~np.isin(new.keys, day_keys(moved[old.patient], old.day))


def _of_rules(old: View, new: Data, now_called: Mapping[str, str]) -> Iterator[str]:
    before, after = old.data.development, new.development
    added, rows = new_rows(before.cohort.days, after.cohort.days, now_called), "days" if new.dated else "rows"
    for rule_id, rule in old.approved.items():
        if not (now := new.parsed(old.state.rules[rule_id].text)):
            continue
        was, fires = before.matcher.fires(rule).mean(), after.matcher.fires(now)
        share = max(fires.mean(), fires[added].mean() if added.sum() > 5 * FEW else 0)
        if share > max(3 * was, FLOOD):
            growth = f"{share:.0%} of the new {rows}, from {was:.0%}"
            yield f"Approved rule {rule_id} would fire on {growth}. Has a unit changed?"
        expected = was * (added & after.matcher.chances(now)).sum()
        if expected > 2 * FEW and fires[added].sum() < QUIET * expected:
            fall = f"{fires[added].sum():,} of the {added.sum():,} new {rows}, where {expected:,.0f} are to be expected"
            yield f"Approved rule {rule_id} would fire on {fall}. Has a unit, a scale or a wording changed?"


def _entered(days: Days, name: str) -> Readings:
    """With what is implausible or unknown, as a value in another unit may well be."""
    readings = days.given(name)
    return readings.take(~is_missing_code(readings.value, days.catalogue[name]))


def _latest_quarter(readings: Readings, days: Days) -> Readings:
    """A unit may change midway through what is added."""
    day = days.day[readings.row]
    return readings.take(day >= np.quantile(day, 0.75)) if len(day) else readings


def _change(measure: Measure, earlier: Readings, now: Readings) -> str:
    if measure.kind == "number":
        return _other_unit(*(np.abs(each.value[each.value != 0]) for each in (earlier, now)))  # a unit leaves 0 alone
    if measure.kind != "category" or measure.source == "patients" or min(len(earlier), len(now)) < FEW:
        return ""
    known = set(map(answer_key, [*earlier.value.unique(), *measure.levels]))
    unknown = np.array([answer_key(answer) not in known for answer in now.value.categories])[now.value.codes].mean()
    return f"new answers are {unknown:.0%} unknown ones. Has their wording changed?" if unknown > 0.5 else ""


def _other_unit(earlier: np.ndarray, now: np.ndarray) -> str:
    """The medians are far apart, and the middle halves do not meet."""
    if min(len(earlier), len(now)) < FEW:
        return ""
    old, new = (np.quantile(values, [0.25, 0.5, 0.75]) for values in (earlier, now))
    (_, lower_median, lower_top), (higher_bottom, higher_median, _) = sorted([old, new], key=lambda each: each[1])
    if higher_median < OTHER_UNIT * lower_median or lower_top >= higher_bottom:
        return ""
    return f"new values lie around {new[1]:.3g}, earlier ones around {old[1]:.3g}. Has its unit or scale changed?"
