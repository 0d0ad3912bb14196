"""The conditions that rules are made from, each with its bitset and its description length."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Integers, Mask, Numbers
from diaries.measures import Measure, column_key
from diaries.terms import Terms
from diaries.words import phrase
from rules.language import nodes as n
from rules.language.expansion import expanded, tolerance
from rules.language.matcher import Matcher, compare
from rules.learning.board import Bits, Board, clustering, within_patient_correlation
from rules.learning.feedback import Feedback
from rules.scoring.thresholds import cut_points

FEWEST_DAYS = 5
FEWEST_PATIENTS = 3
MOST_TERMS = 400  # for each text column
MOST_CATEGORIES = 50
RECENT = 3  # days that a trend looks back
FORTNIGHT = 14  # a patient who had an extreme day lately tends to have another
AFTER_DRUG = (3, 5, 7, 10, 14)


@dataclass(frozen=True, eq=False)
class Family:
    """Conditions that differ only in a number, from the one that holds most often to the strictest."""

    key: str
    kind: str  # families of a kind are equally plausible beforehand
    bits: Bits
    condition: Callable[[int], n.Condition]
    constant: bool = False  # the same on all of a patient's days


def family_key(condition: n.Condition) -> str:
    """Equal for conditions that differ only in thresholds or numbers of days."""
    if isinstance(condition, n.Compare):
        direction = condition.operator[0]
        return f"{_blurred(condition.left)} {direction} {_blurred(condition.right)}".lower()
    if isinstance(condition, n.Reported):
        return f"{_blurred(condition.of)} > #".lower()
    if isinstance(condition, n.Has):
        return f"{condition.of} has {phrase(condition.term)}".lower()
    return str(_blurred(condition)).lower()


def shape(rule: n.Condition) -> frozenset[str]:
    """Equal for rules that differ only in thresholds or numbers of days."""
    return frozenset(map(family_key, rule.parts if isinstance(rule, n.AtLeast) else rule.clauses))


def _blurred(node: n.Node) -> str:
    if isinstance(node, n.Name):
        return node.name
    inner = [family_key(c) if isinstance(c, n.Condition) else _blurred(c) for c in node.children]
    match node:
        case n.Number():
            return "#"
        case n.Window(function) | n.Trend(function):
            return f"{function}({inner[0]})"
        case n.DayCount() | n.And() | n.Or() | n.AtLeast() | n.Not():
            return f"{type(node).__name__}({', '.join(sorted(inner))})"
    return str(node)


class Candidates:
    def __init__(self, cohort: Cohort, board: Board, matcher: Matcher, feedback: Feedback) -> None:
        self.families = list(_Maker(cohort, board, matcher, feedback).families())
        sizes = [len(family.bits) for family in self.families]
        self.family: Integers = np.repeat(np.arange(len(sizes)), sizes)
        self.first: Integers = np.append(0, np.cumsum(sizes, dtype=int))
        self.bits: Bits = np.concatenate(
            [np.empty((0, len(board.filled)), np.uint64), *(f.bits for f in self.families)]
        )
        self.length: Numbers = self._lengths() * self._fewer_witnesses(board, cohort.days.patient)
        # Alerting on every day describes nothing. Where that pays, a cut has to earn its keep against it.
        loosest = self.first[:-1]
        self.length[loosest[(self.bits[loosest] == board.filled).all(axis=1)]] = 0

    def __len__(self) -> int:
        return len(self.bits)

    def condition(self, candidate: int) -> n.Condition:
        family = self.family[candidate]
        return self.families[family].condition(int(candidate - self.first[family]))

    def siblings(self, candidate: int) -> range:
        family = self.family[candidate]
        return range(self.first[family], self.first[family + 1])

    @cached_property
    def keys(self) -> np.ndarray:
        return np.array([family.key for family in self.families], object)[self.family]

    @cached_property
    def column(self) -> Integers:
        """A number that conditions on the same column share."""
        names = [min(family.condition(0).columns, default="") for family in self.families]
        return np.unique(names, return_inverse=True)[1][self.family]

    def _lengths(self) -> Numbers:
        """In nats: which kind, which family of that kind, and which cut. Neighbouring cuts count half."""
        of_kind = Counter(family.kind for family in self.families)
        nats = [
            (0.5 if f.kind in ("today", "expert") else 1.5) + log(of_kind[f.kind]) + log(len(f.bits)) / 2
            for f in self.families
        ]
        return np.array(nats)[self.family]

    def _fewer_witnesses(self, board: Board, patient: Integers) -> Numbers:
        """What hardly changes within a patient has as many witnesses as there are patients, not visits."""
        caught = board.caught(board.filled)
        visits_each = clustering(board.patient[caught]) / clustering(board.episode[caught])
        steadiness = np.array([family.constant for family in self.families], float)[self.family]
        if visits_each > 2:  # below that, measuring it changes little and takes as long as the search
            steadiness = np.maximum(steadiness, within_patient_correlation(self.bits, board, patient) ** 2)
        return 1 + steadiness * (visits_each - 1)


@dataclass(frozen=True, eq=False)
class _Maker:
    cohort: Cohort
    board: Board
    matcher: Matcher
    feedback: Feedback

    def families(self) -> Iterator[Family]:
        days, bars_column = self.cohort.days, self.feedback.bars_column
        # By name, so that the order of a file's columns cannot change the rules.
        for column in sorted(days.catalogue.features, key=lambda column: column_key(column.name)):
            if not bars_column(column.name):
                make = {"number": self._numbers, "category": self._categories, "text": self._terms}[column.kind]
                yield from make(column)
        if days.dated and not bars_column("days_since_entry"):
            yield from self._cuts(n.DaysSinceEntry(), "trend", (">=",))
        for condition in self.feedback.expert_conditions:
            terms = [node.term for node in condition.walk() if isinstance(node, n.Has)]
            kept_out = any(days.catalogue[name].excluded or bars_column(name) for name in condition.columns)
            if not kept_out and not any(map(self.feedback.bars_term, terms)):
                yield from self._listed([condition], "expert")

    def _numbers(self, column: Measure) -> Iterator[Family]:
        name, role = n.Name(column.name), column.role
        values = self.matcher.values(name)
        # Unreported is not zero: a symptom or drug is never asked to be absent or low.
        one_way = role in ("symptom", "drug")
        constant = column.source == "patients"
        if not one_way and not column.yes_no and not column.bands and self._mostly_zero(values):
            yield from self._presence(name, values, constant)
            return
        rarely_yes = column.yes_no and self._mostly_zero(values)
        ways: tuple[n.Comparison, ...] = (">=",) if one_way or rarely_yes else (">=", "<")
        today = list(self._cuts(name, "today", ways, column))
        yield from today
        if not self.cohort.days.dated or constant or not (today or role == "drug"):
            return
        if role == "drug":
            taken = n.Compare(name, ">", n.Number(0)) if (values <= 0).any() else n.Reported(name)
            recently = [n.Compare(n.DayCount(taken, days), ">=", n.Number(1)) for days in AFTER_DRUG[::-1]]
            yield from self._listed(recently, "after a drug")
        elif column.yes_no:
            # On many days says that it persists. On few says that it is new, but only if "no" is entered too.
            ways = ways if (values == 0).any() else (">=",)
            for days in (RECENT, 7):
                yield from self._cuts(n.DayCount(n.Compare(name, ">=", n.Number(1)), days), "trend", ways)
        elif one_way:
            levels = [today[0].condition(cut) for cut in range(0, len(today[0].bits), 3)]
            yield from self._listed([n.Compare(n.DayCount(c, RECENT), ">=", n.Number(2)) for c in levels], "trend")
            yield from self._cuts(n.Window("change", name, RECENT), "trend", (">=",))
        else:
            yield from self._cuts(n.Window("change", name, RECENT), "trend", (">=", "<="))
            yield from self._cuts(n.Window("mean", name, 7), "trend", (">=", "<"))
            for days in (RECENT, FORTNIGHT):
                yield from self._cuts(n.Window("max", name, days), "trend", (">=",))
                yield from self._cuts(n.Window("min", name, days), "trend", ("<",))
            yield from self._listed([n.Trend("falling", name, RECENT)], "trend")
            yield from self._listed([n.Trend("rising", name, RECENT)], "trend")

    def _cuts(
        self, measure: n.Value, kind: str, operators: tuple[n.Comparison, ...], column: Measure | None = None
    ) -> Iterator[Family]:
        """`column` is given where the measure is a column as it stands."""
        board = self.board
        values = self.matcher.values(measure)
        of_positives = values[self._positive_rows]
        of_positives = np.sort(of_positives[~np.isnan(of_positives)])
        if len(of_positives) < FEWEST_DAYS:
            return
        values = values[board.rows]
        reported = ~np.isnan(values) & self._real
        ordered, anywhere = np.sort(values[reported]), board.pack(reported)
        bands = [lowest for _, lowest in column.bands] if column else []
        cuts = np.array(bands) if bands else cut_points(ordered, of_positives)
        slack = tolerance(n.Compare(expanded(measure, self.cohort.days.catalogue), ">=", n.Number(0)))
        at_least = board.pack(compare(values, ">=", cuts[:, None], slack))
        constant = column is not None and column.source == "patients"
        for operator in operators:
            rising = operator == ">="
            usable = compare(of_positives[-FEWEST_DAYS if rising else FEWEST_DAYS - 1], operator, cuts, slack)
            if len(operators) == 1 and rising:
                usable &= cuts > 0
            elif isinstance(measure, n.Window) and measure.function == "change":
                usable &= cuts > 0 if rising else cuts < 0
            limits: list[float | None] = cuts[usable][:: 1 if rising else -1].tolist()
            if operator == "<=":
                bits = board.pack(compare(values, operator, cuts[usable][::-1, None], slack))
            else:
                bits = at_least[usable] if rising else anywhere & ~at_least[usable][::-1]
            # The loosest cut of all is that the diary has a value, unless a value of 0 says "no symptom".
            if column and not constant and rising and (len(operators) == 2 or ordered[0] > 0):
                limits, bits = [None, *limits], np.vstack([anywhere, bits])
            if limits:
                key = family_key(n.Compare(measure, operator, n.Number(0)))
                yield Family(key, kind, bits, _cut_maker(measure, operator, limits), constant)

    def _mostly_zero(self, values: Numbers) -> bool:
        """Such as a word's weight or a rare flag. That one of those is absent says next to nothing."""
        return bool(np.count_nonzero(values != 0) < 0.05 * len(values) and not values.min() < 0)

    def _presence(self, name: n.Name, values: Numbers, constant: bool) -> Iterator[Family]:
        """Any amount at all, or as much as most positive days have."""
        amounts = values[self._positive_rows]
        amounts = np.sort(amounts[amounts > 0])
        if len(amounts) >= FEWEST_DAYS:
            typical = sorted({float(f"{amounts[len(amounts) * third // 3]:.2g}") for third in (1, 2)})
            tests: list[tuple[n.Comparison, float]] = [(">", 0.0), *((">=", amount) for amount in typical)]
            values = values[self.board.rows]
            bits = self.board.pack(np.array([compare(values, operator, limit, 0) for operator, limit in tests]))
            conditions = [n.Compare(name, operator, n.Number(limit)) for operator, limit in tests]
            yield Family(family_key(conditions[0]), "today", bits, conditions.__getitem__, constant)

    def _categories(self, column: Measure) -> Iterator[Family]:
        name = n.Name(column.name)
        values = self.matcher.values(name)
        counts = np.bincount(values.codes[values.codes >= 0], minlength=len(values.categories))
        common = [str(values.categories[code]) for code in np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]]
        for choice in sorted(common):
            for negated in (False, True) if len(common) > 2 else (False,):
                yield from self._listed([n.OneOf(name, (choice,), negated)], "today", column.source == "patients")

    def _terms(self, column: Measure) -> Iterator[Family]:
        name = n.Name(column.name)
        terms = Terms(self.matcher.values(name), self.cohort.known)
        seen = set()
        heaviest = terms.heaviest(self.cohort.positive, MOST_TERMS, FEWEST_DAYS)
        # Of terms that mark the same days, the longest says most.
        for term in sorted(heaviest, key=lambda term: (-term.count(" "), term)):
            bits = self.board.pack(terms.weights(heaviest[term], self.board.rows) > 0)
            if bits.tobytes() not in seen and not self.feedback.bars_term(term):
                condition = n.Has(name, term)
                kind = f"words of {column.name}"
                yield Family(
                    family_key(condition), kind, bits[None], [condition].__getitem__, column.source == "patients"
                )
            seen.add(bits.tobytes())

    def _listed(self, conditions: list, kind: str, constant: bool = False) -> Iterator[Family]:
        bits = np.array([self.board.bits(self.matcher.fires(condition)) for condition in conditions])
        supported = np.bitwise_count(bits[:, : self.board.head]).sum(axis=1) >= FEWEST_DAYS
        if kept := [condition for condition, enough in zip(conditions, supported, strict=True) if enough]:
            yield Family(family_key(kept[0]), kind, bits[supported], kept.__getitem__, constant)

    @cached_property
    def _positive_rows(self) -> Integers:
        return np.flatnonzero(self.cohort.positive)

    @cached_property
    def _real(self) -> Mask:
        return self.board.rows >= 0


def _cut_maker(measure: n.Value, operator: n.Comparison, limits: list[float | None]) -> Callable[[int], n.Condition]:
    def condition(cut: int) -> n.Condition:
        limit = limits[cut]
        return n.Reported(measure) if limit is None else n.Compare(measure, operator, n.Number(limit))

    return condition
