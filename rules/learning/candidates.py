"""The conditions that rules are made from, each with its bitset and its description length."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import log
from typing import Self

import numpy as np

from diaries.days import Integers, Mask, Numbers
from diaries.measures import Measure, column_key
from rules.language import nodes as n
from rules.language.expansion import measures_read
from rules.learning.board import Bits, Board, clustering, nats_saved, within_patient_correlation
from rules.learning.counting import BitCounter
from rules.learning.cuts import declared_sides
from rules.learning.families import EXPERT, GROUP, TODAY, Bench, Family
from rules.learning.feedback import Feedback
from rules.learning.phrases import Phrases
from rules.learning.shapes import family_key
from rules.learning.signs import Signs
from rules.learning.tuning import FEWEST_DAYS, Tuning


class Candidates:
    """Numbered family by family."""

    def __init__(self, board: Board, families: Sequence[Family]) -> None:
        self.board, self.families = board, families
        cuts = [len(family.bits) for family in families]
        self.family: Integers = np.repeat(np.arange(len(cuts)), cuts)
        self.first: Integers = np.append(0, np.cumsum(cuts, dtype=int))  # of each family, and then the end
        self.bits: Bits = np.concatenate([np.empty((0, len(board.filled)), np.uint64), *(f.bits for f in families)])
        self.size: Integers = np.array([family.size for family in families], int)[self.family]
        self.length: Numbers = np.zeros(len(self.bits))  # in nats
        self.repeats: Numbers = np.ones(len(self.bits))  # how many visits make one witness for it

    @classmethod
    def listed(cls, bench: Bench, feedback: Feedback) -> Self:
        candidates = cls(bench.board, list(_families(bench, feedback.reaching(bench.cohort.days.catalogue))))
        candidates.repeats = candidates._repeats(bench.cohort.days.patient)
        candidates.length = candidates._lengths(bench) * candidates.repeats
        # Alerting on every day describes nothing. Where that pays, a cut has to earn its keep against it.
        candidates.length[candidates.always] = 0
        return candidates

    def __len__(self) -> int:
        return len(self.bits)

    def condition(self, candidate: int) -> n.Condition:
        family = self.family[candidate]
        return self.families[family].condition(int(candidate - self.first[family]))

    def siblings(self, candidate: int) -> range:
        family = self.family[candidate]
        return range(self.first[family], self.first[family + 1])

    def surplus(self, days: Bits, days_per_witness: float) -> Numbers:
        """The nats that each saves alone on these days, less its length. -inf unless it raises the risk."""
        counts, whole = self.counter.all_on(days), self.board.count(days)
        raises = (counts[:, 0] >= FEWEST_DAYS) & (counts[:, 0] * whole[1] > counts[:, 1] * whole[0])
        return np.where(raises, nats_saved(counts, whole) / days_per_witness - self.length, -np.inf)

    def clear(self, surplus: Numbers, tuning: Tuning) -> Mask:
        """For each family, whether it shows its direction by itself. One that does not would be picked by chance.

        Where no family shows much, as in a small table, less is asked: weak signs are then all that there is.
        """
        alone = self._best_of_each((surplus + self.length) / self.repeats)
        return alone >= min(tuning.own_evidence, tuning.own_share * float(alone.max(initial=0)))

    def leading_families(self, surplus: Numbers, most: int) -> Integers:
        """In their own order."""
        best = self._best_of_each(surplus)
        return np.sort(np.argsort(-best, kind="stable")[: min(most, np.isfinite(best).sum())])

    def only(self, families: Integers) -> Candidates:
        """Each keeps its length, since it was chosen among them all."""
        families = np.union1d(families, self.family[self.always[:1]])
        fewer, kept = Candidates(self.board, [self.families[f] for f in families]), np.isin(self.family, families)
        fewer.length, fewer.repeats = self.length[kept], self.repeats[kept]
        return fewer

    @cached_property
    def counter(self) -> BitCounter:
        return BitCounter(self.bits, self.board)

    @cached_property
    def always(self) -> Integers:
        """Those that hold on every day."""
        loosest = self.first[:-1]
        return loosest[(self.bits[loosest] == self.board.filled).all(axis=1)]

    @cached_property
    def on_one_measure(self) -> Mask:
        """Only these join a conjunction. "Any two symptoms" would glue unrelated syndromes together."""
        return np.array([family.kind != GROUP for family in self.families], bool)[self.family]

    @cached_property
    def keys(self) -> np.ndarray:
        return np.array([family_key(family.condition(0)) for family in self.families], object)[self.family]

    @cached_property
    def column(self) -> Integers:
        """A number that conditions on the same column share."""
        names = [min(family.condition(0).columns, default="") for family in self.families]
        return np.unique(names, return_inverse=True)[1][self.family]

    def _best_of_each(self, values: Numbers) -> Numbers:
        return np.maximum.reduceat(values, self.first[:-1]) if len(self) else values

    def _lengths(self, bench: Bench) -> Numbers:
        """Which kind, which family of that kind, and which cut. Neighbouring cuts count half."""
        of_kind, tuning = Counter(family.kind for family in self.families), bench.tuning
        kinds = (tuning.plain_length if f.kind in (TODAY, EXPERT) else tuning.derived_length for f in self.families)
        nats = [
            kind * family.size + log(of_kind[family.kind]) + log(len(family.bits)) / 2
            for kind, family in zip(kinds, self.families, strict=True)
        ]
        return np.array(nats)[self.family]

    def _repeats(self, patient: Integers) -> Numbers:
        """What hardly changes within a patient has as many witnesses as there are patients, not visits."""
        board, caught = self.board, self.board.caught(self.board.filled)
        visits_each = clustering(board.patient[caught]) / clustering(board.episode[caught])
        steadiness = np.array([family.constant for family in self.families], float)[self.family]
        if visits_each > 2:  # below that, measuring it changes little and takes as long as the search
            steadiness = np.maximum(steadiness, within_patient_correlation(self.bits, board, patient) ** 2)
        return 1 + steadiness * (visits_each - 1)


def _families(bench: Bench, feedback: Feedback) -> Iterator[Family]:
    days, signs = bench.cohort.days, Signs(bench)

    def usable(measure: Measure) -> bool:
        return not measure.excluded and not feedback.bars_column(measure.name)

    # By name, so that the order of a file's columns cannot change the rules.
    measures = sorted(filter(usable, days.catalogue.features), key=lambda measure: column_key(measure.name))
    for measure in measures:
        if measure.ordered or measure.kind == "category":
            made = signs.of_ordered(measure) if measure.ordered else signs.of_category(measure)
            yield from (replace(family, guessed=not declared_sides(measure)) for family in made)
        else:
            yield from Phrases(bench, measure, feedback).families()
    symptoms = [m for m in days.catalogue if m.role == "symptom" and not m.formula]
    if "symptoms" not in days.catalogue and symptoms and all(map(usable, symptoms)):
        yield from signs.of_group("symptoms", sorted(symptoms, key=lambda measure: column_key(measure.name)))
    if days.dated and not feedback.bars_column("days_since_entry"):
        yield from signs.of_attendance(measures)
        yield from signs.of_gaps()
    for condition in feedback.expert_conditions:
        kept_out = any(measure.excluded for measure in measures_read(condition, days.catalogue))
        if not kept_out and not feedback.bars_rule(condition, days.catalogue):
            yield from bench.listed([condition], EXPERT)
