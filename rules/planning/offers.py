"""What the learner finds on some patients, at every strictness, for the budget to choose from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from diaries.days import Mask
from rules.alerting.policy import Alerter
from rules.language import nodes as n
from rules.language.editing import tests
from rules.learning.points import PointScore
from rules.planning.options import Chosen, Option
from rules.planning.rejections import Rejections
from rules.planning.search import Search
from rules.scoring.anatomy import limit_of, with_limit
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer
from rules.scoring.thresholds import cut_points

RULES, SCORE, BOTH = FORMS = ("conjunctions", "score", "both")
_RATIOS = (3, 10)  # of a miss to a false alarm
_FEWEST_ITEMS = 5  # that rules must leave to a score beside them
# The most points of one item. More points give finer steps between cut-offs; a fold needs no choice of scales.
SCALES, FOLD_SCALES = (4, 7, 12, 20), (12,)
_SMALLEST_STEP = 1.04  # between two cut-offs, as a ratio of the days that reach them
_STRICTEST, _LOOSEST = 0.001, 0.7  # a score is offered where it holds on such shares of the days
_STRICTER = (0.75, 0.5, 0.25)  # a rule is also offered with each cut-off moved to keep these shares of its days


@dataclass(frozen=True, eq=False)
class Offers:
    rules: list[Option]
    stricter: list[Option]  # those rules with a cut-off moved
    scores: list[list[Option]]  # each from its highest cut-off down
    sharp: list[Option]
    scores_beside_sharp: list[list[Option]]  # for the days and the conditions that those leave
    revised: list[Option]  # versions that the reasons for rejections invite

    @classmethod
    def learned(
        cls, rejections: Rejections, rows: Mask, scales: Sequence[int], alerter: Alerter, scorer: Scorer
    ) -> Self:
        """From these rows alone. The options cover all of the scorer's patients."""
        learner = rejections.learner
        # A score is weighed for the days ahead. A rule needs all its evidence, so it also sees the visit's own day.
        own_day = np.isin(scorer.cohort.days.keys, scorer.cohort.visits.keys) & (scorer.cohort.horizon > 0)

        def options(rules: list[n.Condition]) -> list[Option]:
            return [Option.of(rule, alerter, scorer) for rule in dict.fromkeys(rules) if rejections.allow(rule)]

        def scores(on: Mask, most: int) -> list[list[Option]]:
            fitted = learner.on(on & ~own_day).point_score(rejections.most_items(most))
            distinct = {score.items: score for score in map(fitted.rounded, scales)} if fitted else {}
            return [options(_ladder(score, on, scorer)) for score in distinct.values()]

        part, most_conditions = learner.on(rows), learner.learning.max_total_conditions
        by_ratio = [part.conjunctions(Costs(miss=ratio)) for ratio in _RATIOS]
        found = [*rules for rules in by_ratio]
        moved = [*_stricter(rule, rows, scorer) for rule in dict.fromkeys(found)]
        sharp = next((rules for rules in by_ratio[::-1] if _size(rules) <= most_conditions - _FEWEST_ITEMS), [])
        beside = scores(rows & ~scorer.mask(scorer.union(sharp)), most_conditions - _size(sharp)) if sharp else []
        revised = [Option.of(rule, alerter, scorer) for rule in rejections.revised(rows)]
        return cls(options(found), options(moved), scores(rows, most_conditions), options(sharp), beside, revised)

    def chosen(self, form: str, search: Search, approved: list[Option]) -> Chosen:
        """The best set of this form, with those of the approved rules that earn their place."""

        def built_on(start: Chosen) -> Chosen:
            if form == RULES:
                # A cut-off moved to fit these very visits misses new ones, so it must clearly gain by it.
                learned = search.with_rules(search.with_rules(start, self.rules), self.stricter)
                moved = search.with_rules(start, self.rules + self.stricter)
                return moved if search.warned(moved) > search.warned(learned) + 1 else learned
            if form == BOTH and self.scores_beside_sharp:
                return search.with_score(search.with_rules(start, self.sharp), self.scores_beside_sharp)
            return search.with_score(start, self.scores)

        starts = search.starts(approved)
        starts += [search.with_rules(start, self.revised) for start in starts if self.revised]
        return search.best(search.with_rules(built_on(start), approved) for start in starts)


def _size(rules: list[n.Condition]) -> int:
    return sum(len(rule.conditions) for rule in rules)


def _ladder(score: PointScore, rows: Mask, scorer: Scorer) -> list[n.Condition]:
    totals, days = np.unique(score.totals(scorer.matcher)[rows], return_counts=True)
    ladder, last = [], 0
    for cutoff, reaching in zip(totals[::-1].tolist(), days[::-1].cumsum().tolist(), strict=True):
        if cutoff > 0 and last * _SMALLEST_STEP <= reaching and _STRICTEST <= reaching / days.sum() <= _LOOSEST:
            ladder.append(score.rule(cutoff))
            last = reaching
    return ladder


def _stricter(rule: n.Condition, rows: Mask, scorer: Scorer) -> Iterator[n.Condition]:
    matcher, catalogue = scorer.matcher, scorer.cohort.days.catalogue
    fired = matcher.fires(rule) & rows
    for path, test in tests(rule):
        if not isinstance(test, n.Compare) or test.operator in ("=", "!=") or limit_of(test, catalogue) is None:
            continue
        compared = matcher.compared(test.left, test.operator)
        own = np.sort(compared[fired & matcher.holds(test)])
        if len(own) and len(cuts := cut_points(np.sort(compared[rows & ~np.isnan(compared)]), own)):
            wanted = np.quantile(own, _STRICTER if test.operator[0] == "<" else 1 - np.array(_STRICTER))
            for cut in np.unique(cuts[np.abs(cuts - wanted[:, None]).argmin(axis=1)]).tolist():
                yield with_limit(rule, path, cut, catalogue)
