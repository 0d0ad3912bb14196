"""The learner, ready to fit conjunctions, a point score or both.

Conditions are listed once, as bits. Learning from some of the patients is then a mask, so folds are cheap.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, Numbers
from rules.language.matcher import Matcher
from rules.language.nodes import Condition
from rules.learning.barriers import Barriers
from rules.learning.board import Bits, Board
from rules.learning.candidates import Candidates
from rules.learning.families import Bench
from rules.learning.feedback import NO_FEEDBACK, Feedback, Form, Learning
from rules.learning.ordering import by_content
from rules.learning.points import PointScore, fit_score
from rules.learning.pool import Pool
from rules.learning.ripper import Ripper
from rules.learning.search import Draft
from rules.learning.tuning import MOST_ITEMS, TUNING, Tuning
from rules.scoring.figures import Costs

_MOST_WORDS = 600_000  # of candidates' bits, which a search reads hundreds of times
_FEWEST_FAMILIES = 80


class Found(NamedTuple):
    rule: Condition
    fires: Bits


@dataclass(frozen=True, eq=False)
class Learner:
    bench: Bench
    every_candidate: Candidates
    barriers: Barriers
    learning: Learning
    uncovered: Bits  # by the approved rules
    days: Bits  # that it learns from

    @classmethod
    def prepare(
        cls, cohort: Cohort, matcher: Matcher, feedback: Feedback, learning: Learning, tuning: Tuning = TUNING
    ) -> Self:
        board = Board.of(cohort)
        bench = Bench(cohort, board, matcher, tuning)
        uncovered = board.filled & ~board.union(board.bits(matcher.fires(rule)) for rule in feedback.covering)
        barriers = Barriers(board, matcher, feedback)
        return cls(bench, Candidates.listed(bench, feedback), barriers, learning, uncovered, uncovered)

    @property
    def board(self) -> Board:
        return self.bench.board

    def on(self, rows: Mask) -> Self:
        """Learning only from these rows of the cohort."""
        return self.within(self.board.bits(rows))

    def within(self, days: Bits) -> Self:
        """The same days give the same learner, so that cost ratios share what does not depend on them."""
        days = self.days & days
        if (days == self.days).all():
            return self
        if days.tobytes() not in self._parts:
            self._parts[days.tobytes()] = replace(self, days=days)
        return self._parts[days.tobytes()]

    def unbarred(self) -> Self:
        """Free to find again what experts have dealt with."""
        return replace(self, barriers=Barriers(self.board, self.bench.matcher, NO_FEEDBACK))

    def less_conditions(self, spent_on: Iterable[Found]) -> Self:
        room = self.learning.max_total_conditions - sum(len(found.rule.conditions) for found in spent_on)
        return replace(self, learning=self.learning.model_copy(update={"max_total_conditions": room}))

    def conjunctions(self, costs: Costs) -> list[Condition]:
        return [found.rule for found in self.heeding_rejections(costs).fit("conjunctions", costs)]

    def point_score(self, most_items: int = MOST_ITEMS) -> PointScore | None:
        """Without regard to costs. None if nothing comes near to standing out from chance."""
        pool = self.heeding_rejections(Costs())._pool
        return fit_score(pool, most_items, self.bench.tuning) if pool else None

    def heeding_rejections(self, costs: Costs) -> Self:
        return self.within(~self.barriers.set_aside(self.bench.cohort, 1 / costs.ratio))

    def fit(self, form: Form, costs: Costs) -> list[Found]:
        if (form, costs.ratio) not in self._fitted:
            self._fitted[form, costs.ratio] = self._fit(form, costs)
        return self._fitted[form, costs.ratio]

    def ripper(self, costs: Costs) -> Ripper:
        return Ripper.of(self.candidates, self.barriers, self.days, costs.ratio, self.learning, self.bench.tuning)

    def found(self, ripper: Ripper, drafts: Iterable[Draft]) -> list[Found]:
        """Less any that mostly catches what rejected rules caught."""
        found = (Found(ripper.search.rule(draft), ripper.search.fires(draft)) for draft in drafts)
        return [each for each in found if not self.barriers.is_substitute(each.fires, ripper.search.alarm_price)]

    def folds(self, count: int, seed: int | tuple[int, int]) -> Iterator[tuple[Bits, Self]]:
        """Each fold's days, and the learner without them. Patients stay whole, and positive days are dealt evenly."""
        board, patient = self.board, self.patient
        positives = np.bincount(patient[np.flatnonzero(board.caught(self.days))], minlength=patient.max(initial=0) + 1)
        luck = np.random.default_rng(seed).random(len(positives))
        fold = np.empty(len(positives), int)
        fold[np.lexsort((luck, positives))] = np.arange(len(positives)) % count
        for number in range(count):
            left_out = board.pack(fold[patient] == number)
            yield left_out, self.within(~left_out)

    @cached_property
    def candidates(self) -> Candidates:
        """For conjunctions. Of very many, those that say most alone: a fold picks its own, or it would have peeked."""
        every = self.every_candidate
        guessed = np.array([family.guessed for family in every.families], bool)
        believable = ~guessed | every.clear(self.surplus, self.bench.tuning)
        if every.bits.size <= _MOST_WORDS:
            return every.only(np.flatnonzero(believable))
        most = max(len(every.families) * _MOST_WORDS // every.bits.size, _FEWEST_FAMILIES)
        return every.only(every.leading_families(np.where(believable[every.family], self.surplus, -np.inf), most))

    @cached_property
    def surplus(self) -> Numbers:
        """The evidence for each of all the candidates, alone."""
        return self.every_candidate.surplus(self.days, self.bench.days_per_witness)

    def _fit(self, form: Form, costs: Costs) -> list[Found]:
        if form == "conjunctions":
            ripper = self.ripper(costs)
            return self.found(ripper, ripper.fit())
        if form == "score":
            return self._score(costs)
        sharp = self.sharp_ones(costs)
        if not sharp:
            return self.fit("score", costs)
        rest = self.within(~self.board.union(found.fires for found in sharp))
        return [*sharp, *rest.less_conditions(sharp).fit("score", costs)]

    @cached_property
    def _pool(self) -> Pool | None:
        surplus = np.where(self.barriers.refused_alone(self.every_candidate), -np.inf, self.surplus)
        return Pool.of(self.every_candidate, self.days, surplus, self.bench.tuning)

    def _score(self, costs: Costs) -> list[Found]:
        """At the cut-off that pays, or the next one up that experts have not dealt with."""
        board, tuning, price = self.board, self.bench.tuning, 1 / costs.ratio
        most_items = min(self.learning.max_total_conditions, MOST_ITEMS)
        score = fit_score(self._pool.at(costs.ratio, tuning.sharpness), most_items, tuning) if self._pool else None
        for found in self._ladder(score):
            own = found.fires & self.days
            dealt_with = self.barriers.is_copy(found.fires) or self.barriers.is_substitute(found.fires, price)
            if board.saving(own, price) > 0 and board.supported(own) and not dealt_with:
                return [found]
        return []

    def _ladder(self, score: PointScore | None) -> Iterator[Found]:
        """From the lowest total that pays. Where every day does, a rule that always holds says so more shortly."""
        lowest = score.cut_off() if score else 0
        if lowest == 0 and self.learning.max_total_conditions and len(always := self.every_candidate.always):
            yield Found(self.every_candidate.condition(always[0]), self.board.filled)
            lowest = 1
        if score:
            for cut_off in range(lowest, int(score.board_totals.max()) + 1):
                yield Found(score.rule(cut_off), score.fires(cut_off))

    def is_sharp(self, fires: Bits) -> bool:
        """Whether it marks few days, and the odds on them are far above the rest, as with a syndrome."""
        caught, false_alarms = self.board.count(self.days & fires) + 0.5
        missed, quiet = self.board.count(self.days & ~fires) + 0.5
        few = caught + false_alarms < self.bench.tuning.few * (missed + quiet)
        return bool(few and caught * quiet >= self.bench.tuning.sharp * false_alarms * missed)

    def sharp_ones(self, costs: Costs) -> list[Found]:
        """The conjunctions that may stand beside a score, within half of the conditions."""
        sharp, room = [], self.learning.max_total_conditions // 2
        for found in self.fit("conjunctions", costs):
            if self.is_sharp(found.fires) and len(found.rule.conditions) <= room:
                sharp.append(found)
                room -= len(found.rule.conditions)
        return sharp

    @cached_property
    def patient(self) -> Integers:
        """Of each bit. Rows of a plain table that have no patient are numbered by content, so their order is moot."""
        cohort = self.bench.cohort
        patient = cohort.days.patient
        if not cohort.days.dated and len(cohort.patients) == len(patient):
            patient = np.argsort(by_content(cohort.days, cohort.positive))
        return patient[self.board.rows]

    @cached_property
    def _parts(self) -> dict[bytes, Self]:
        return {}

    @cached_property
    def _fitted(self) -> dict[tuple[Form, float], list[Found]]:
        return {}
