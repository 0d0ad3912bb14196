"""What each condition of a rule is worth, and where its thresholds could lie."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from diaries.measures import Catalogue
from rules.language import nodes as n
from rules.language.editing import Path, items, part_at, swapped, tests, threshold, without
from rules.language.expansion import TOLERANCE
from rules.language.matcher import compare
from rules.language.scales import scale_of
from rules.scoring.figures import Costs
from rules.scoring.scorer import Scorer, packed
from rules.scoring.thresholds import cut_points

ALWAYS = n.Compare(n.Number(0), "=", n.Number(0))


@dataclass(frozen=True)
class Contribution:
    """The rule against the same rule without this condition."""

    path: Path
    condition: n.Condition
    caught: int
    false_alarms: int
    saves: float


def contributions(rule: n.Condition, scorer: Scorer, costs: Costs) -> Iterator[Contribution]:
    caught, false_alarms = scorer.days(scorer.bits(rule))
    # A rule that loses its only side-table measure must not lose those days with it.
    chances = scorer.matcher.chances(rule) & scorer.cohort.known
    for path, condition, rest in parts(rule):
        caught_without, false_without = scorer.days(packed(scorer.matcher.holds(rest) & chances))
        more_caught, more_false = caught - caught_without, false_alarms - false_without
        saves = costs.miss * more_caught - costs.false_alarm * more_false
        yield Contribution(path, condition, more_caught, more_false, float(saves))


def parts(rule: n.Condition) -> Iterator[tuple[Path, n.Condition, n.Condition]]:
    """Each condition, and each item of a score, with what is left of the rule without it."""
    for path, test in tests(rule):
        if isinstance(test, n.Score) and len(test.total.items) > 1:
            for place, item in items(test, path):
                yield place, item.of, without(rule, place) or ALWAYS
        else:
            yield path, test, without(rule, path) or ALWAYS


def as_comparison(test: n.Condition) -> n.Condition:
    """A score compares its total with its cut-off."""
    return n.Compare(test.total, ">=", n.Number(test.cutoff)) if isinstance(test, n.Score) else test


def limit_of(test: n.Condition, catalogue: Catalogue) -> float | None:
    """The number that a comparison is made with. For a word, that is its grade."""
    if isinstance(test, n.Compare) and isinstance(test.right, n.Level):
        scale = scale_of(test.left, catalogue)
        return scale.grade(test.right.word) if scale else None
    return threshold(test)


def with_limit(rule: n.Condition, path: Path, limit: float, catalogue: Catalogue) -> n.Condition:
    """The rule with the comparison at `path` moved. A comparison with a word gets the word of that grade."""
    test = cast(n.Compare | n.Score, part_at(rule, path))
    if isinstance(test, n.Score):
        milder = test.milder if test.milder and test.milder.cutoff < limit else None
        return swapped(rule, path, n.Score(test.total, round(limit), milder))
    scale = scale_of(test.left, catalogue) if isinstance(test.right, n.Level) else None
    right = n.Level(scale.levels[int(np.clip(limit, 0, len(scale.levels) - 1))]) if scale else n.Number(limit)
    return swapped(rule, path, replace(test, right=right))


def threshold_curve(rule: n.Condition, path: Path, scorer: Scorer, costs: Costs) -> list[dict[str, float]]:
    """The rule's cost with the threshold at `path` moved."""
    cohort, matcher = scorer.cohort, scorer.matcher
    test = cast(n.Compare, as_comparison(cast(n.Condition, part_at(rule, path))))
    values = matcher.compared(test.left, test.operator)
    chances = matcher.chances(rule) & cohort.known
    certain = matcher.holds(swapped(rule, path, n.Not(ALWAYS))) & chances
    pivotal = matcher.holds(swapped(rule, path, ALWAYS)) & ~certain & chances & ~np.isnan(values)
    values, positive = values[pivotal], cohort.positive[pivotal]
    if isinstance(test.left, n.Total) or not len(values):
        cuts = np.unique(values[values > 0])
    else:
        cuts = cut_points(np.sort(values), np.sort(values[positive]))
    sure, positives = int((certain & cohort.positive).sum()), int(cohort.positive.sum())
    curve = []
    for limit in sorted({*cuts.tolist(), limit_of(test, matcher.days.catalogue) or 0.0}):
        holds = compare(values, test.operator, limit, TOLERANCE)
        caught = sure + int((holds & positive).sum())
        false_alarms = int(certain.sum() + holds.sum()) - caught
        cost = float(costs.of(positives - caught, false_alarms))
        curve.append({"threshold": limit, "cost": cost, "caught": caught, "false_alarms": false_alarms})
    return curve
