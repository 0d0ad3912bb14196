"""Sharing new rules between two clinicians: the surest alerts go to the one with the more urgent action."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rules.alerting.policy import AlertRule
from rules.language.nodes import Milder, Score
from rules.scoring.scorer import Scorer

_MOST_CUTOFFS = 30


def shared(rules: Sequence[AlertRule], urgent: str, scorer: Scorer) -> Iterator[tuple[AlertRule, ...]]:
    """The same rules in the same order, with ever more of their alerts raised to `urgent`."""
    now = list(rules)
    yield tuple(now)
    for place in sorted(range(len(now)), key=lambda place: -scorer.figures(rules[place].condition).precision):
        for raised in _raised(rules[place], urgent, scorer):
            now[place] = raised
            yield tuple(now)


def _raised(rule: AlertRule, urgent: str, scorer: Scorer) -> Iterator[AlertRule]:
    """A score is raised from its highest totals down, and keeps its milder action below them."""
    if isinstance(score := rule.condition, Score):
        totals = scorer.matcher.values(score.total)
        above = np.unique(totals[totals > score.cutoff]).astype(int)[:_MOST_CUTOFFS]
        for cutoff in above[::-1].tolist():
            yield replace(rule, action=urgent, condition=Score(score.total, cutoff, Milder(rule.action, score.cutoff)))
    yield replace(rule, action=urgent)
