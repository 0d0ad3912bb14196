"""Measuring a release's baseline on the development patients."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from diaries.cohort import Cohort
from diaries.days import day_keys
from diaries.measures import Measure, answer_key
from diaries.readings import Readings
from rules.alerting.baseline import SMALLEST_GROUP, Band, Baseline, MeasureBaseline, Rate
from rules.alerting.policy import Alerter
from rules.monitoring.tallies import Items, Tallies, Tally
from rules.scoring.monitored import Monitored
from rules.scoring.scorer import Scorer

_MOST_ANSWERS = 12


def tallies_of(cohort: Cohort, alerter: Alerter) -> Tallies:
    return Tallies(cohort.days, Items.of(Monitored.of(cohort, bool(alerter.policy.silent_days))))


def baseline_of(alerter: Alerter, scorer: Scorer, measures: Iterable[Measure]) -> Baseline | None:
    """`measures` are the release's columns. A table without dates has no baseline, nor has a very small study."""
    if not scorer.cohort.days.dated:
        return None
    tallies = tallies_of(scorer.cohort, alerter)
    if (entries := _rate(tallies.entries)) is None:
        return None
    sounding = alerter.alerts(scorer.matcher).sounding
    rates = {rule.id: _rate(tallies.per_patient_day(rows)) for rule, rows in zip(alerter.rules, sounding, strict=True)}
    described = (_described(measure, tallies) for measure in measures if not measure.formula)
    return Baseline(
        weeks=_rounded(len(tallies.patient_days) / tallies.patient_days.patients / 7),
        entries=entries,
        rules={rule: rate for rule, rate in rates.items() if rate},
        measures=[measure for measure in described if measure],
    )


def _described(measure: Measure, tallies: Tallies) -> MeasureBaseline | None:
    readings = tallies.readings(measure)
    tally = tallies.reported(measure, readings)
    if (reported := _rate(tally)) is None:
        return None
    median: float | None = None
    bands: list[Band] = []
    if measure.kind == "number":
        median, bands = _number_bands(readings, tallies)
    elif measure.kind == "category":
        bands = _answer_bands(readings, tallies)
    answers = [str(band.at) for band in bands if band.kind == "answer"]
    bands = [band.model_copy(update={"rate": _rate(tallies.band(band, readings, answers))}) for band in bands]
    return MeasureBaseline(
        name=measure.name, patients=tally.counted.patients, reported=reported, median=median, bands=bands
    )


def _number_bands(readings: Readings, tallies: Tallies) -> tuple[float | None, list[Band]]:
    """The outer tenths of what is not 0; or quarters, where a tenth is too few patients. A unit leaves 0 alone."""
    bands, others = [Band(kind="zero", rate=None)], readings.take(readings.value != 0)

    def is_common(kept: np.ndarray) -> bool:
        return Items.of(tallies.days, others.row[kept]).patients >= SMALLEST_GROUP

    if not is_common(np.ones(len(others), bool)):
        return None, bands
    lowest, low, median, high, highest = (
        _rounded(cut, 3) for cut in np.quantile(others.value, [0.1, 0.25, 0.5, 0.75, 0.9], method="nearest")
    )
    if common := [cut for cut in (lowest, low) if is_common(others.value <= cut)]:
        bands.append(Band(kind="below", at=common[0], rate=None))
    if common := [cut for cut in (highest, high) if is_common(others.value >= cut)]:
        bands.append(Band(kind="above", at=common[0], rate=None))
    return median, bands


def _answer_bands(readings: Readings, tallies: Tallies) -> list[Band]:
    given = pd.DataFrame({"code": readings.value.codes, "patient": tallies.days.patient[readings.row]})
    patients = given.drop_duplicates()["code"].value_counts()
    common = readings.value.categories[patients.index[patients >= SMALLEST_GROUP][:_MOST_ANSWERS]]
    answers = {answer_key(answer): answer for answer in sorted(common)}.values()
    return [*(Band(kind="answer", at=answer, rate=None) for answer in answers), Band(kind="other answer", rate=None)]


def _rate(tally: Tally) -> Rate | None:
    """Rounded, so that a small group cannot be had by subtracting the others."""
    counted, among = tally.counted, tally.among
    if counted.patients < SMALLEST_GROUP:
        return None
    weeks = (day_keys(items.patient, items.day // 7) for items in (counted, among))
    return Rate(
        value=_rounded(len(counted) / len(among)),
        among=_rounded(len(among)),
        weekly_spread=_rounded(tally.spread(*weeks)),
        whole_spread=_rounded(tally.spread(counted.patient, among.patient)),
    )


def _rounded(number: float, digits: int = 2) -> float:
    return float(f"{number:.{digits}g}")
