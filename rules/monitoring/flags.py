"""What the monitor flags: how large a change must be to matter, and how it is put in words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from diaries.days import Mask, Numbers, day_keys, iso_date
from diaries.ids import match_ids
from diaries.measures import Measure
from diaries.readings import Readings
from diaries.record import Doubt
from rules.alerting.baseline import SMALLEST_GROUP, Band, Baseline, MeasureBaseline, Rate
from rules.alerting.release import ReleasedRule
from rules.alerting.ruleset import RuleSet
from rules.language.expansion import look_back
from rules.monitoring.report import Flag, FlagKind
from rules.monitoring.scan import Scan, Stretch
from rules.monitoring.tallies import Items, Tallies, Tally

# As multiples of the baseline.
QUIET, NOISY, MISSING, FEWER_ENTRIES = 1 / 3, 2.0, 0.5, 0.8
# Cohen's h between two shares: from 10% to 30%, or from 50% to 76%.
SHIFTED = 0.55
# A median that has moved by this factor suggests another unit.
OTHER_UNIT = 1.5
# For a rate whose spread the release does not know.
_ASSUMED_SPREAD = {"weekly_spread": 3.0, "whole_spread": 6.0}
# The share of a measure's readings, against the share that typing errors are taken to have.
UNREADABLE, _TYPING_ERRORS = 0.1, Rate(value=0.01, among=1e6, **_ASSUMED_SPREAD)
DEAD_FEED_DAYS = 7


@dataclass(frozen=True, eq=False)
class Watch:
    ruleset: RuleSet
    tallies: Tallies
    scan: Scan
    history_from: int  # the data's first day, which may be before the scan's

    def flags(self, fired: list[Mask], sounding: list[Mask], doubts: Sequence[Doubt], today: int | None) -> list[Flag]:
        """Causes come first: the diary as a whole, then measures, then rules."""
        release, flags = self.ruleset.release, list(self._of_a_dead_feed(today))
        if release.baseline:
            flags += self._of_adherence(release.baseline)
            for usual in release.baseline.measures:
                flags += self._of_measure(usual)
        flags += self._of_doubts(doubts, {flag.subject for flag in flags if flag.kind in ("values", "answers")})
        for rule, spelt_out, *rows in zip(release.rules, self.ruleset.spelt_out, fired, sounding, strict=True):
            # A rule is not judged on days whose history the data lacks.
            scan = replace(self.scan, first_day=max(self.scan.first_day, self.history_from + look_back(spelt_out)))
            flags += self._of_rule(rule, scan, *rows)
        return flags

    def _of_a_dead_feed(self, today: int | None) -> Iterator[Flag]:
        last_entry = int(self.tallies.entries.counted.day.max(initial=self.scan.first_day))
        if today is not None and today - last_entry >= DEAD_FEED_DAYS:
            since, until = iso_date(last_entry + 1), iso_date(today)
            message = f"No diary entry has arrived since {iso_date(last_entry)}."
            yield Flag(kind="adherence", subject="", rules=[], since=since, until=until, ongoing=True, message=message)

    def _of_doubts(self, doubts: Sequence[Doubt], explained: set[str]) -> Iterator[Flag]:
        """Readings that cannot be trusted, which need no baseline: a few are typing errors, and many are a change."""
        catalogue, days, by_measure = self.ruleset.catalogue, self.tallies.days, defaultdict(list)
        for doubt in doubts:
            if doubt.day is not None and doubt.measure in catalogue and catalogue[doubt.measure].name not in explained:
                by_measure[catalogue[doubt.measure].name].append(doubt)
        for name, of_measure in by_measure.items():
            patients = match_ids([doubt.patient_id for doubt in of_measure], days.patient_ids)
            doubted_keys = day_keys(patients, np.array([doubt.day for doubt in of_measure]))
            doubted_rows = np.isin(days.keys, doubted_keys)
            read_rows = np.bincount(days.readings(name).row, minlength=len(days)) > 0
            tally = Tally(Items.of(days, doubted_rows), Items.of(days, doubted_rows | read_rows))
            rise = self.scan.strongest(tally, _TYPING_ERRORS, lambda share: share >= UNREADABLE)
            if rise and (rules := self._readers_of(name)):
                sentence = (
                    f"{catalogue[name].title} cannot be trusted on {_percent(rise.rate)} of the days that have it"
                )
                hint = " Has its unit, or the wording of its answers, changed?"
                yield self._flag("unreadable", name, rules, rise, sentence, hint)

    def _readers_of(self, name: str) -> list[int]:
        rules = zip(self.ruleset.release.rules, self.ruleset.spelt_out, strict=True)
        return [rule.id for rule, spelt_out in rules if name in spelt_out.columns]

    def _of_adherence(self, baseline: Baseline) -> Iterator[Flag]:
        usual = baseline.entries
        if fall := self.scan.strongest(self.tallies.entries, usual, lambda rate: rate <= FEWER_ENTRIES * usual.value):
            figures = f"{100 * fall.rate:.0f} entries per 100 patient-days, against {100 * usual.value:.0f}"
            yield self._flag("adherence", "", [], fall, f"Patients answer less: {figures}")

    def _of_rule(self, rule: ReleasedRule, scan: Scan, fired: Mask, sounding: Mask) -> Iterator[Flag]:
        baseline = self.ruleset.release.baseline
        if baseline and rule.id in baseline.rules:
            usual, tally, unit = baseline.rules[rule.id], self.tallies.per_patient_day(sounding), "patient-days"
        else:
            # Too few patients for a baseline, or a release without one. Its figures count the days with a row.
            days, unit = self.tallies.days, "entries"
            scored = max(1, sum(rule.figures[count] for count in ("tp", "fp", "fn", "tn")))
            usual = Rate(value=(rule.figures["tp"] + rule.figures["fp"]) / scored, among=scored, **_ASSUMED_SPREAD)
            tally = Tally(Items.of(days, fired), Items.of(days, days.at_home))
        changes: dict[FlagKind, Stretch | None] = {
            "quiet": scan.strongest(tally, usual, lambda rate: rate <= QUIET * usual.value),
            "noisy": scan.strongest(tally, usual, lambda rate: rate >= NOISY * usual.value),
        }
        for kind, change in changes.items():
            if change:
                figures = f"{100 * change.rate:.2f} alerts per 100 {unit}, against {100 * usual.value:.2f}"
                yield self._flag(kind, str(rule.id), [rule.id], change, f"Rule {rule.id} has gone {kind}: {figures}")

    def _of_measure(self, usual: MeasureBaseline) -> Iterator[Flag]:
        measure = self.ruleset.catalogue[usual.name]
        if not (rules := self._readers_of(measure.name)):
            return
        readings, expected = self.tallies.readings(measure), usual.reported
        reported = self.tallies.reported(measure, readings)
        if fall := self.scan.strongest(reported, expected, lambda rate: rate <= MISSING * expected.value):
            unit = "patient-days" if measure.source == "events" else "entries"
            figures = f"on {_percent(fall.rate)} of {unit}, against {_percent(expected.value)}"
            what = "is reported less often" if fall.rate else "has stopped arriving"
            yield self._flag("missing", measure.name, rules, fall, f"{measure.title} {what}: {figures}")
        shifts = [(shift, band) for band in usual.bands if (shift := self._shift(band, usual, readings))]
        if not shifts:
            return
        # Where the readings have gone says more than where they have left.
        risen = [(shift, band) for shift, band in shifts if not band.rate or shift.rate > band.rate.value]
        shift, band = max(risen or shifts, key=lambda found: found[0].strength)
        before = _percent(band.rate.value) if band.rate else "few or none"
        figures = f"{_percent(shift.rate)} are {_band_words(band)}, against {before}"
        if measure.kind == "number":
            sentence = f"The values of {measure.words} have shifted: {figures}"
            hint = self._unit_hint(measure, usual, readings, shift)
            yield self._flag("values", measure.name, rules, shift, sentence, hint)
        else:
            yield self._flag(
                "answers", measure.name, rules, shift, f"The answers on {measure.words} have shifted: {figures}"
            )

    def _shift(self, band: Band, usual: MeasureBaseline, readings: Readings) -> Stretch | None:
        # A share that was left out is at most that of the largest group that is too small.
        ceiling = Rate(value=SMALLEST_GROUP / usual.patients, among=6 * usual.patients, **_ASSUMED_SPREAD)
        expected = band.rate or ceiling

        def matters(share: Numbers) -> Mask:
            change = 2 * (np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(expected.value)))
            return (np.abs(change) if band.rate else change) >= SHIFTED

        answers = [str(other.at) for other in usual.bands if other.kind == "answer"]
        return self.scan.strongest(self.tallies.band(band, readings, answers), expected, matters)

    def _unit_hint(self, measure: Measure, usual: MeasureBaseline, readings: Readings, shift: Stretch) -> str:
        day = self.tallies.days.day[readings.row]
        values = readings.value[(day >= shift.first_day) & (day <= shift.last_day) & (readings.value != 0)]
        if not (usual.median and len(values)):
            return ""
        median = float(np.median(values))
        hint = f" The median is {median:.4g}, and was {usual.median:g} {measure.unit}".rstrip() + "."
        return hint if 1 / OTHER_UNIT < median / usual.median < OTHER_UNIT else f"{hint} Has the unit changed?"

    def _flag(
        self, kind: FlagKind, subject: str, rules: list[int], when: Stretch, sentence: str, hint: str = ""
    ) -> Flag:
        since, until, ongoing = iso_date(when.first_day), iso_date(when.last_day), when.last_day == self.scan.last_day
        period = f"since about {since}" if ongoing else f"from about {since} to {until}"
        message = f"{sentence}, {period}.{hint}"
        return Flag(kind=kind, subject=subject, rules=rules, since=since, until=until, ongoing=ongoing, message=message)


def _band_words(band: Band) -> str:
    match band.kind:
        case "zero":
            return "0"
        case "below" | "above":
            return f"{band.kind} {band.at:g}"
        case "answer":
            return f'"{band.at}"'
        case "other answer":
            return "answers that were rare or unknown"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 or not share else f"{share:.1%}"
