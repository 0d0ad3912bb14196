"""wittgenstein's RIPPER, made cost-sensitive by MetaCost (Domingos 1999)."""

import random
import threading
import warnings

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask
from rules.learning.board import unpacked
from rules.learning.ripper import Ripper
from rules.learning.search import Draft

_BAGS = 10
_SHORTLIST = 60  # its time grows with every condition and every row
_MOST_ROWS = 1500  # of each class
_GLOBAL_RANDOM = threading.Lock()


def second_opinion(ripper: Ripper, patient: Integers, seed: int) -> list[Draft]:
    """`patient` gives the patient of each bit. Candidates, support and feedback are our own learner's."""
    search, generator = ripper.search, np.random.default_rng(seed)
    board = search.board
    shortlist = _shortlist(ripper)
    if not len(shortlist):
        return []
    held = unpacked(search.candidates.bits[shortlist]).T
    is_open = unpacked(ripper.uncovered)
    positive = np.arange(len(is_open)) < 64 * board.head

    def sampled(rows: Mask, most: float) -> Integers:
        return generator.permutation(np.flatnonzero(rows & is_open))[: int(most) + 1]

    def learn(yes: Integers, no: Integers) -> list[Draft]:
        found = _rules(held[np.append(yes, no)], len(yes), search.most_conditions, seed) if len(no) else []
        return [Draft(len(rule), tuple(sorted(shortlist[rule].tolist()))) for rule in found]

    risk = np.zeros(len(is_open))
    for _ in range(_BAGS):
        drawn = (generator.random(patient.max() + 1) < 2 / 3)[patient]
        yes = sampled(drawn & positive, _MOST_ROWS / 4)
        # Negatives are thinned, or a learner that wants 50% precision would find nothing.
        odds = np.divide(*board.count(ripper.uncovered)[::-1])
        no = sampled(drawn & ~positive, min(_MOST_ROWS, len(yes) * max(1, odds * search.alarm_price)))
        left = ripper.uncovered
        for fired in [*map(search.fires, learn(yes, no)), left]:
            caught, false_alarms = board.count(fired & left)
            risk += unpacked(fired & left) * caught / (caught + false_alarms + 1) / _BAGS
            left = left & ~fired
    worth_alerting = risk > (1 - risk) * search.alarm_price
    kept: list[Draft] = []
    for draft in learn(sampled(worth_alerting, _MOST_ROWS), sampled(~worth_alerting, 2 * _MOST_ROWS)):
        left = ripper.left(kept)
        fired = search.fires(draft) & left
        room = sum(map(search.size, [*kept, draft])) <= ripper.budget
        if (
            room
            and search.size(draft) <= search.most_conditions
            and search.saving(fired) > 0
            and board.supported(fired)
            and search.allows(draft)
        ):
            kept.append(draft)
    return kept


def _shortlist(ripper: Ripper) -> Integers:
    """The most informative candidates, at most two of a family."""
    board, candidates = ripper.search.board, ripper.search.candidates
    caught, false_alarms = board.count(candidates.bits & ripper.uncovered).T
    positives, negatives = board.count(ripper.uncovered)
    lift = caught.clip(1e-9) / (caught + false_alarms).clip(1) * (positives + negatives) / max(positives, 1)
    order = np.argsort(ripper.search.days_per_witness * candidates.length - caught * np.log(lift.clip(1e-9)))
    rank_in_family = pd.Series(order).groupby(candidates.family[order]).cumcount().to_numpy()
    return order[(rank_in_family < 2) & (caught[order] > 0)][:_SHORTLIST]


def _rules(held: Mask, positives: int, most_conditions: int, seed: int) -> list[list[int]]:
    """Each rule as positions among the conditions. The first `positives` rows are the positive ones."""
    from wittgenstein import RIPPER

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
