"""wittgenstein's RIPPER, made cost-sensitive by MetaCost (Domingos 1999)."""

import random
import threading
import warnings

import numpy as np
import pandas as pd
lazy from wittgenstein import RIPPER

from diaries.days import Integers, Mask
from rules.learning.board import Bits, unpacked
from rules.learning.choice import Choice, Trial
from rules.learning.learner import Found, Learner
from rules.learning.ripper import Ripper
from rules.learning.search import Draft
from rules.progress import Progress
from rules.scoring.figures import Costs

_REPEATS, _THIRDS = 3, 3  # each bag leaves out a third of the patients
_SHORTLIST = 60  # its time grows with every condition and every row
_MOST_ROWS = 1500  # of each class
_GLOBAL_RANDOM = threading.Lock()


def second_opinion(learner: Learner, costs: Costs, seed: int, progress: Progress) -> Choice:
    """Candidates, support and feedback are our own learner's. The first bags double as its trials."""
    ripper, generator = learner.ripper(costs), np.random.default_rng(seed)
    search, board, shortlist = ripper.search, learner.board, _shortlist(ripper)
    if not len(shortlist):
        return Choice("conjunctions", [], [])
    held, is_open = unpacked(search.candidates.bits[shortlist]).T, unpacked(learner.days)
    positive = np.arange(len(is_open)) < 64 * board.head
    odds = np.divide(*board.count(learner.days)[::-1])

    def sampled(rows: Mask, most: float) -> Integers:
        return generator.permutation(np.flatnonzero(rows & is_open))[: int(most) + 1]

    def learn(yes: Integers, no: Integers) -> list[Draft]:
        found = _rules(held[np.append(yes, no)], len(yes), search.most_conditions, seed) if len(no) else []
        return [Draft(len(rule), tuple(sorted(shortlist[rule].tolist()))) for rule in found]

    bags = [*learner.folds(_THIRDS, (seed, repeat)) for repeat in range(_REPEATS)]
    risk, trials = np.zeros(len(is_open)), []
    for done, (left_out, rest) in enumerate(bags):
        progress(done / len(bags), "Asking wittgenstein")
        drawn = unpacked(rest.days)
        yes = sampled(drawn & positive, _MOST_ROWS / 4)
        # Negatives are thinned, or a learner that wants 50% precision would find nothing.
        no = sampled(drawn & ~positive, min(_MOST_ROWS, len(yes) * max(1, odds * search.alarm_price)))
        drafts, left = learn(yes, no), learner.days
        trials.append(Trial(left_out, _kept(drafts, learner, ripper, rest.days)))
        for fired in [*map(search.fires, drafts), left]:
            caught, false_alarms = board.count(fired & left)
            risk += unpacked(fired & left) * caught / (caught + false_alarms + 1) / len(bags)
            left = left & ~fired
    worth_alerting = risk > (1 - risk) * search.alarm_price
    drafts = learn(sampled(worth_alerting, _MOST_ROWS), sampled(~worth_alerting, 2 * _MOST_ROWS))
    return Choice("conjunctions", _kept(drafts, learner, ripper, learner.days), trials[:_THIRDS])


def _kept(drafts: list[Draft], learner: Learner, ripper: Ripper, days: Bits) -> list[Found]:
    """Those that pay on these days, and keep to the limits."""
    search = ripper.search
    kept: list[Draft] = []
    for draft in drafts:
        fired = search.fires(draft) & ripper.left(kept) & days
        fits = search.size(draft) <= search.most_conditions and sum(map(search.size, [*kept, draft])) <= ripper.budget
        if fits and search.saving(fired) > 0 and search.board.supported(fired) and search.allows(draft):
            kept.append(draft)
    return learner.found(ripper, kept)


def _shortlist(ripper: Ripper) -> Integers:
    """The most informative candidates, at most two of a family."""
    board, candidates = ripper.search.board, ripper.search.candidates
    caught, false_alarms = board.count(candidates.bits & ripper.uncovered).T
    positives, negatives = board.count(ripper.uncovered)
    lift = caught.clip(1e-9) / (caught + false_alarms).clip(1) * (positives + negatives) / max(positives, 1)
    order = np.argsort(ripper.search.days_per_witness * candidates.length - caught * np.log(lift.clip(1e-9)))
    rank_in_family = pd.Series(order).groupby(candidates.family[order]).cumcount().to_numpy()
    return order[(rank_in_family < 2) & (caught[order] > 0) & candidates.on_one_measure[order]][:_SHORTLIST]


def _rules(held: Mask, positives: int, most_conditions: int, seed: int) -> list[list[int]]:
    """Each rule as positions among the conditions. The first `positives` rows are the positive ones."""
    if positives < 3:
        return []
    # NaN equals nothing, so no rule can ask that a condition fails. It needs plain names and a fresh index.
    table = pd.DataFrame(np.where(held, 1.0, np.nan)).add_prefix("c")
    model = RIPPER(k=1, max_rule_conds=most_conditions, max_rules=12, random_state=seed)
    with _GLOBAL_RANDOM, warnings.catch_warnings(record=True):  # its warnings get past filters
        state = random.getstate()  # which it reseeds
        try:
            model.fit(table, (np.arange(len(table)) < positives).astype(int), pos_class=1)
        finally:
            random.setstate(state)
    return [sorted({int(test.feature[1:]) for test in rule.conds}) for rule in model.ruleset_.rules if rule.conds]
