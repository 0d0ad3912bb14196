"""The learner: conjunctions, a point score or both, whichever holds up on patients left out.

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
from rules.learning.board import Bits, Board, labels_length, nats_saved, unpacked
from rules.learning.candidates import Candidates
from rules.learning.families import Bench
from rules.learning.feedback import Feedback, Form, Learning
from rules.learning.ordering import by_content
from rules.learning.points import PointScore, fit_score
from rules.learning.pool import Pool
from rules.learning.ripper import Ripper
from rules.learning.search import Draft
from rules.learning.tuning import TUNING, Tuning
from rules.scoring.figures import Costs

_MOST_FAMILIES = 400  # that a fit searches, if there are also more cuts than this:
_MOST_CUTS = 12_000


class Found(NamedTuple):
    rule: Condition
    fires: Bits


class Trial(NamedTuple):
    """What was found without some of the patients."""

    left_out: Bits
    found: list[Found]


@dataclass(frozen=True)
class Choice:
    form: Form
    found: list[Found]
    trials: list[Trial]  # of this form; none if there was nothing to compare
    held_up: bool = True  # False if it cost more than it saved on the patients left out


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
        uncovered = board.filled & ~union(board, (board.bits(matcher.fires(rule)) for rule in feedback.covering))
        barriers = Barriers(board, matcher, feedback)
        return cls(bench, Candidates.listed(bench, feedback), barriers, learning, uncovered, uncovered)

    @property
    def board(self) -> Board:
        return self.bench.board

    def on(self, rows: Mask) -> Self:
        """Learning only from these rows of the cohort."""
        return self.within(self.board.bits(rows))

    def within(self, days: Bits) -> Self:
        return replace(self, days=self.days & days)

    def rules(self, costs: Costs) -> list[Condition]:
        """What a round proposes."""
        choice = self.heeding_rejections(costs).choose(costs)
        return [found.rule for found in choice.found] if choice.held_up else []

    def conjunctions(self, costs: Costs) -> list[Condition]:
        return [found.rule for found in self.heeding_rejections(costs).fit("conjunctions", costs)]

    def point_score(self, most_items: int = 15) -> PointScore | None:
        """Without regard to costs. None if nothing stands out from chance."""
        return self.heeding_rejections(Costs())._point_score(most_items)

    def heeding_rejections(self, costs: Costs) -> Self:
        return self.within(~self.barriers.set_aside(self.bench.cohort, 1 / costs.ratio))

    def choose(self, costs: Costs) -> Choice:
        if self.learning.form != "auto":
            return Choice(self.learning.form, self.fit(self.learning.form, costs), [])
        conjunctions = self.fit("conjunctions", costs)
        if self._needs_no_score(conjunctions) or not self.fit("score", costs):
            return Choice("conjunctions", conjunctions, [])
        forms: list[Form] = ["score", "conjunctions"]  # a score is the steadier form, so it comes first
        if 0 < len(self._sharp_ones(conjunctions)) < len(self.fit("both", costs)):
            forms.append("both")
        folds = list(self.folds(self.bench.tuning.folds, seed=0))
        trials = {form: [Trial(left_out, rest.fit(form, costs)) for left_out, rest in folds] for form in forms}
        savings = {form: self._savings_by_patient(trials[form], costs) for form in forms}
        form = _best_form(savings, self.bench.tuning.margin)
        return Choice(form, self.fit(form, costs), trials[form], bool(savings[form].sum() > 0))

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
        """Of very many, those that say most alone. Each fold picks its own, or it would know its patients left out."""
        every = self.every_candidate
        if len(every) <= _MOST_CUTS:
            return every
        return every.only(every.leading_families(every.surplus(self.days, self.bench.days_per_witness), _MOST_FAMILIES))

    def _fit(self, form: Form, costs: Costs) -> list[Found]:
        most = self.learning.max_total_conditions
        if form == "conjunctions":
            ripper = self.ripper(costs)
            return self.found(ripper, ripper.fit())
        if form == "score":
            return self._score(most, costs)
        sharp = self._sharp_ones(self.fit("conjunctions", costs))
        if not sharp:
            return self.fit("score", costs)
        rest = self.within(~union(self.board, (found.fires for found in sharp)))
        return [*sharp, *rest._score(most - sum(len(found.rule.conditions) for found in sharp), costs)]

    def _point_score(self, most_items: int) -> PointScore | None:
        candidates, tuning = self.candidates, self.bench.tuning
        pool = Pool.of(candidates, self.days, ~self.barriers.refused_alone(candidates), tuning)
        return fit_score(pool, most_items, tuning) if pool else None

    def _score(self, most_items: int, costs: Costs) -> list[Found]:
        """At the cut-off that pays, or the next one up that experts have not dealt with."""
        board, price = self.board, 1 / costs.ratio
        for found in self._ladder(self._point_score(most_items), costs):
            own = found.fires & self.days
            dealt_with = self.barriers.is_copy(found.fires) or self.barriers.is_substitute(found.fires, price)
            if board.saving(own, price) > 0 and board.supported(own) and not dealt_with:
                return [found]
        return []

    def _ladder(self, score: PointScore | None, costs: Costs) -> Iterator[Found]:
        """From the lowest total that pays. Where every day does, a rule that always holds says so more shortly."""
        lowest = score.cut_off(costs.ratio / self.bench.tuning.focus) if score else 0
        if lowest == 0 and len(always := self.candidates.always):
            yield Found(self.candidates.condition(always[0]), self.board.filled)
            lowest = 1
        if score:
            for cut_off in range(lowest, int(score.board_totals.max()) + 1):
                yield Found(score.rule(cut_off), score.fires(cut_off))

    def _sharp_ones(self, conjunctions: list[Found]) -> list[Found]:
        """Within half of the conditions."""
        sharp, room = [], self.learning.max_total_conditions // 2
        for found in conjunctions:
            if self._is_sharp(found.fires) and len(found.rule.conditions) <= room:
                sharp.append(found)
                room -= len(found.rule.conditions)
        return sharp

    def _needs_no_score(self, conjunctions: list[Found]) -> bool:
        """Whether they are sharp, and no further condition says much on the days that they fire or on the others."""
        board, candidates, tuning = self.board, self.candidates, self.bench.tuning
        fired = self.days & union(board, (found.fires for found in conjunctions))
        if not conjunctions or not self._is_sharp(fired):
            return False
        further, left = np.zeros(len(candidates)), 0.0
        for days in (fired, self.days & ~fired):
            counts = board.count(days)
            further += nats_saved(candidates.counter.all_on(days), counts) / self.bench.days_per_witness
            left += labels_length(counts) / self.bench.days_per_witness
        return bool((further - candidates.length).max() < max(tuning.unexplained, tuning.unexplained_share * left))

    def _is_sharp(self, fires: Bits) -> bool:
        """By the odds ratio of its days against the others."""
        caught, false_alarms = self.board.count(self.days & fires) + 0.5
        missed, quiet = self.board.count(self.days & ~fires) + 0.5
        return bool(caught * quiet >= self.bench.tuning.sharp * false_alarms * missed)

    def _savings_by_patient(self, trials: list[Trial], costs: Costs) -> Numbers:
        board = self.board
        alerted = union(board, (found.fires & trial.left_out for trial in trials for found in trial.found))
        worth = np.repeat(board.tally @ np.array([1, -1 / costs.ratio]), 64)
        return np.bincount(self.patient, worth * unpacked(alerted & self.days)).astype(float)

    @cached_property
    def patient(self) -> Integers:
        """Of each bit. Rows of a plain table that have no patient are numbered by content, so their order is moot."""
        cohort = self.bench.cohort
        patient = cohort.days.patient
        if not cohort.days.dated and len(cohort.patients) == len(patient):
            patient = np.argsort(by_content(cohort.days, cohort.positive))
        return patient[self.board.rows]

    @cached_property
    def _fitted(self) -> dict[tuple[Form, float], list[Found]]:
        return {}


def union(board: Board, several: Iterable[Bits]) -> Bits:
    return np.bitwise_or.reduce([np.zeros_like(board.filled), *several])


def _best_form(savings: dict[Form, Numbers], margin: float) -> Form:
    """Folds are noisy, so each form must beat the best before it by `margin` standard errors."""
    best, *others = savings
    for form in others:
        lead = savings[form] - savings[best]
        if lead.sum() >= margin * np.sqrt(len(lead)) * lead.std() and (lead.any() or form == "conjunctions"):
            best = form
    return best
