"""The conditions that are tried on numbers, ordered words, categories and groups. docs/learner.md has the table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from diaries import cadence
from diaries.days import Numbers
from diaries.measures import Measure
from rules.language import nodes as n
from rules.language.expansion import measures_read
from rules.learning.cuts import Side, Spread, declared_sides, observed_sides
from rules.learning.families import GROUP, TODAY, TREND, Bench, Family
from rules.learning.tuning import FEWEST_DAYS

MOST_CATEGORIES = 50
RECENT, WEEK, FORTNIGHT = 3, 7, 14  # days
AFTER_DRUG = (14, 10, 7, 5, 3)
_RARE = 0.05  # of the days
_NEARLY_ALWAYS = 0.95
_USUAL = 0.8  # a measure on fewer of the entries than this has a rhythm of its own


@dataclass(frozen=True, eq=False)
class Signs:
    bench: Bench
    _always: list[n.Condition] = field(default_factory=list)
    _look_backs: dict[str, int] = field(default_factory=dict)

    def of_ordered(self, measure: Measure) -> Iterator[Family]:
        days, name = self.bench.cohort.days, n.Name(measure.name)
        lowest, highest = self._bounds(measure)
        sides = declared_sides(measure)
        today: list[Family] = []
        if not sides and not measure.levels and not measure.bands and _mostly_zero(highest):
            yield from self._presence(measure, highest)
            if not measure.yes_no:
                return
            sides = [Side(True)]
        elif np.count_nonzero(~np.isnan(highest[self.bench.board.positive_rows])) >= FEWEST_DAYS:
            high, low = Spread.both_ends(self.bench, name)
            sides = sides or observed_sides(high, low, both=measure.worse == "both")
            today = [*(high if side.high else low).family(side, TODAY, measure) for side in sides]
            yield from self._with_being_measured(measure, today, high)
        if not days.dated or measure.source == "patients":
            return
        if measure.role == "drug":
            yield from self._after_drug(name, highest)
        elif not measure.yes_no and (measure.role == "symptom" or measure.levels):
            yield from self._symptom_trends(measure, sides, today)
        elif measure.yes_no or (not measure.normal and _is_tally(highest)):
            yield from self._yes_lately(measure, sides, lowest)
        else:
            yield from self._number_trends(measure, sides)

    def of_category(self, measure: Measure) -> Iterator[Family]:
        bench, value = self.bench, n.Name(measure.name)
        answers = bench.cohort.days.readings(measure.name).value
        counts = np.bincount(answers.codes, minlength=len(answers.categories))
        common = sorted(str(answers.categories[code]) for code in np.argsort(-counts, kind="stable")[:MOST_CATEGORIES])
        of = n.Window("latest", value, self._look_back(measure)) if measure.source == "events" else value
        for choice in common:
            for negated in (False, True) if len(common) > 2 else (False,):
                listed = bench.listed([n.OneOf(of, (choice,), negated)], TODAY, measure.source == "patients")
                yield from (family for family in listed if bench.raises_risk(family.bits).all())

    def of_group(self, group: str, members: list[Measure]) -> Iterator[Family]:
        """That one, two or three of the members reach a level. They must share a scale, or scales of one length."""
        scale = Counter(member.levels for member in members).most_common(1)[0][0]
        if len(members) < 3 or not all(_fits(member, scale) for member in members):
            return
        worst = np.full((3, len(self.bench.cohort.days)), -np.inf)
        for member in members:
            values = self._bounds(member)[1]
            rows = np.flatnonzero(values > worst[0])
            worst[:, rows] = np.sort(np.vstack([worst[1:, rows], values[rows]]), axis=0)
        like, name = Measure(group, "number", levels=scale), n.Name(members[0].name)
        for count, values in zip((3, 2, 1), np.where(np.isinf(worst), np.nan, worst), strict=True):

            def condition(operator: n.Comparison, bound: n.Value, count: int = count) -> n.Condition:
                return n.AnyOf(group, n.Compare(n.Each(), operator, bound), count)

            spread = Spread(self.bench, name, self.bench.on_board(values, name))
            yield from spread.family(Side(True, 0), GROUP, like, condition)

    def of_gaps(self) -> Iterator[Family]:
        yield from self._cut(n.DaysSinceEntry(), Side(True, 0))

    def of_attendance(self, measures: list[Measure]) -> Iterator[Family]:
        """That a patient has hardly reported of late, told by the measure that is reported most."""
        days = self.bench.cohort.days
        asked = [each for each in measures if each.ordered and each.source == "diary" and not each.formula]
        reports = [np.count_nonzero(~np.isnan(self._bounds(measure)[1])) for measure in asked]
        if not asked or max(reports) < _USUAL * np.count_nonzero(days.entry):
            return
        # Of equals, one that is asked anew: "age was reported" would read as nonsense.
        equals = (each for each, count in zip(asked, reports, strict=True) if count == max(reports))
        commonest = max(equals, key=self._changes_within_patients)
        reported = n.Reported(n.Name(commonest.name))
        if not self._is_entered_only_when_there(commonest):
            for span in (WEEK, FORTNIGHT):
                yield from self._cut(n.DayCount(reported, span), Side(False, span / 2, doubted=True))

    def _with_being_measured(self, measure: Measure, today: list[Family], spread: Spread) -> Iterator[Family]:
        """Where being measured is the signal, a condition says so."""
        reported, board = n.Reported(spread.of), self.bench.board
        share = len(spread.everyone) / board.size
        # One that always holds is enough.
        if not spread.enough or measure.source == "patients" or (share == 1 and self._always):
            yield from today
            return
        bits = board.pack(~np.isnan(spread.values))[None]
        only_when_there = measure.role in ("symptom", "drug") and spread.everyone[0] > 0
        if only_when_there and not measure.normal and len(today) == 1:
            cuts = today[0]
            yield Family(TODAY, np.vstack([bits, cuts.bits]), lambda cut: cuts.condition(cut - 1) if cut else reported)
            return
        yield from today
        if share == 1:
            self._always.append(reported)
        zero_is_no_symptom = measure.role in ("symptom", "drug") and not only_when_there
        if share > _NEARLY_ALWAYS or (not zero_is_no_symptom and self.bench.raises_risk(bits).all()):
            yield Family(TODAY, bits, [reported].__getitem__)

    def _bounds(self, measure: Measure) -> tuple[Numbers, Numbers]:
        """Most of a wide table's columns go no further than this, so they are spared the matcher."""
        days = self.bench.cohort.days
        if measure.formula:
            return self.bench.matcher.bounds(n.Name(measure.name))
        return days.lowest(measure.name), days.highest(measure.name)

    def _presence(self, measure: Measure, values: Numbers) -> Iterator[Family]:
        """Any amount at all, or as much as most positive days have."""
        board, name = self.bench.board, n.Name(measure.name)
        amounts = values[board.positive_rows]
        amounts = np.sort(amounts[amounts > 0])
        if len(amounts) < FEWEST_DAYS:
            return
        typical = sorted({float(f"{amounts[len(amounts) * third // 3]:.2g}") for third in (1, 2)})
        values = self.bench.on_board(values, name)
        held = [values >= amount for amount in typical]
        tests: list[tuple[n.Comparison, float]] = [(">=", amount) for amount in typical]
        if not measure.yes_no:
            held, tests = [values > 0, *held], [(">", 0.0), *tests]

        def condition(cut: int) -> n.Condition:
            return n.Compare(name, tests[cut][0], n.Number(tests[cut][1]))

        yield Family(TODAY, board.pack(np.array(held)), condition, measure.source == "patients")

    def _after_drug(self, name: n.Name, doses: Numbers) -> Iterator[Family]:
        if np.count_nonzero(doses > 0) < 3:
            return
        taken = n.Compare(name, ">", n.Number(0)) if (doses <= 0).any() else n.Reported(name)
        recently = [n.Compare(n.DayCount(taken, days), ">=", n.Number(1)) for days in AFTER_DRUG]
        yield from self.bench.listed(recently, "after a drug")
        # Blood counts are at their lowest in the second week.
        second_week = [n.Compare(n.DaysSince(taken, FORTNIGHT), ">=", n.Number(days)) for days in (5, 7)]
        yield from self.bench.listed(second_week, TREND)

    def _yes_lately(self, measure: Measure, sides: list[Side], values: Numbers) -> Iterator[Family]:
        """On many days says that it persists. On few says that it is new, but only if "no" is entered too."""
        name = n.Name(measure.name)
        for side in sides[:1]:
            sign = n.Compare(name, side.operator, n.Number(1))
            for days in self._spans(measure, RECENT, WEEK, FORTNIGHT):
                count = n.DayCount(sign, days)
                yield from self._cut(count, Side(True, 0))
                if side.high and (values == 0).any():
                    new = [n.And((sign, n.Compare(count, "<", n.Number(most)))) for most in (4, 3, 2) if most <= days]
                    yield from self.bench.listed(new, TREND)

    def _symptom_trends(self, measure: Measure, sides: list[Side], today: list[Family]) -> Iterator[Family]:
        for cuts in today[:1]:
            levels = [cuts.condition(cut) for cut in range(0, len(cuts.bits), len(cuts.bits) // 6 + 1)]
            for days in self._spans(measure, RECENT):
                twice = [n.Compare(n.DayCount(level, days), ">=", n.Number(2)) for level in levels]
                yield from self.bench.listed(twice, TREND)
            yield from self._changes(measure, sides[:1])

    def _number_trends(self, measure: Measure, sides: list[Side]) -> Iterator[Family]:
        name, look_back = n.Name(measure.name), self._look_back(measure)
        if self._is_occasional(measure):
            latest = n.Window("latest", name, max(look_back, WEEK))
            sides = sides or self._observed_sides(latest)
            for side in sides:
                yield from self._cut(latest, side, measure)
            for days in (RECENT, max(look_back, FORTNIGHT)):
                yield from self._cut(n.DayCount(n.Reported(name), days), Side(True, 0))
        yield from self._changes(measure, sides)
        longer = WEEK * round(2 * look_back / WEEK)
        for side in sides:
            yield from self._cut(n.Window("mean", name, max(WEEK, longer)), side, measure)
            for days in (RECENT, max(FORTNIGHT, longer)):
                yield from self._cut(n.Window("max" if side.high else "min", name, days), side, measure)
            if measure.normal:
                abnormal = n.Compare(name, ">" if side.high else "<", n.Number(side.edge or 0))
                yield from self._cut(n.DayCount(abnormal, max(WEEK, look_back)), Side(True, 1))
            else:
                moving = n.Trend("rising" if side.high else "falling", name, look_back)
                yield from self.bench.listed([moving], TREND)

    def _changes(self, measure: Measure, sides: list[Side]) -> Iterator[Family]:
        """Over three days and, where some report less often, since the last report."""
        name, look_back = n.Name(measure.name), self._look_back(measure)
        changes: list[n.Value] = [n.Window("change", name, RECENT)]
        if look_back > RECENT:
            changes.append(n.Arithmetic(name, "-", n.Window("previous", name, look_back)))
        # A smaller change can lie between two healthy values.
        least = measure.normal[1] - measure.normal[0] if measure.normal else 0
        for change in changes:
            if declared_sides(measure):
                ways = [side.high for side in sides]
            else:
                ways = [side.high for side in self._observed_sides(change)]
            for high in ways:
                yield from Spread.over(self.bench, change, high).change_family(high, least)

    def _observed_sides(self, value: n.Value) -> list[Side]:
        return observed_sides(*Spread.both_ends(self.bench, value))

    def _cut(self, value: n.Value, side: Side, measure: Measure | None = None) -> Iterator[Family]:
        yield from Spread.over(self.bench, value, side.high).family(side, TREND, measure)

    def _spans(self, measure: Measure, *daily: int) -> list[int]:
        """Days that hold several reports: those for a daily diary, and a longer one if some report less often."""
        look_back = self._look_back(measure)
        return [*daily, look_back] if look_back > max(daily) else list(daily)

    def _look_back(self, measure: Measure) -> int:
        if not self._is_occasional(measure):
            return self._look_back_of_entries
        if measure.name not in self._look_backs:
            days = self.bench.cohort.days
            read = (each for each in measures_read(n.Name(measure.name), days.catalogue) if not each.formula)
            self._look_backs[measure.name] = max((cadence.look_back(days, each.name) for each in read), default=RECENT)
        return self._look_backs[measure.name]

    def _is_occasional(self, measure: Measure) -> bool:
        """Whether it is asked for less often than the diary. A symptom that is entered only when it is there is not."""
        days = self.bench.cohort.days
        if measure.source == "events" or not measure.ordered:
            return measure.source == "events"
        reports = np.count_nonzero(~np.isnan(self._bounds(measure)[1]))
        return bool(reports < _USUAL * np.count_nonzero(days.entry)) and not self._is_entered_only_when_there(measure)

    def _changes_within_patients(self, measure: Measure) -> int:
        same_patient = np.diff(self.bench.cohort.days.patient) == 0
        return int(np.count_nonzero(np.abs(np.diff(self._bounds(measure)[1]))[same_patient] > 0))

    def _is_entered_only_when_there(self, measure: Measure) -> bool:
        return (measure.role in ("symptom", "drug") or measure.yes_no) and not (self._bounds(measure)[1] == 0).any()

    @cached_property
    def _look_back_of_entries(self) -> int:
        return cadence.look_back(self.bench.cohort.days)


def _mostly_zero(values: Numbers) -> bool:
    """Such as a word's weight or a rare flag. That one of those is absent says next to nothing."""
    return bool(np.count_nonzero(values != 0) < _RARE * len(values) and not values.min() < 0)


def _is_tally(values: Numbers) -> bool:
    """Such as how often something happened that day, which on most days it did not. Its mean would be a fraction."""
    reported = values[~np.isnan(values)]
    return bool(2 * np.count_nonzero(reported) < len(reported) and np.isin(reported, range(10)).all())


def _fits(member: Measure, scale: tuple[str, ...]) -> bool:
    same_words = all(member.grade(word) in (None, grade) for grade, word in enumerate(scale))
    alike = member.ordered and len(member.levels) == len(scale) and same_words
    return alike and member.source == "diary" and member.worse in (None, "higher") and not member.normal
