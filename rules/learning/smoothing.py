"""Made-up rows with a model's risk for a label, to place rules where risk rises by degrees.

On a few hundred rows, the cheapest threshold is partly luck. A model averages that luck out, and rules that are
fitted to it do better on new patients.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from diaries.days import Integers, Mask, Numbers
from rules.learning.board import Bits, packed, unpacked
from rules.learning.counting import BitCounter
from rules.learning.search import Search, nats_saved

# On larger tables it would take seconds.
_MOST_FAMILIES = 200
_MOST_CELLS = 150_000  # rows times families
_MOST_DAYS_PER_WITNESS = 1.2  # the model takes each row for a patient of its own
_UNEXPLAINED = 2.0  # nats that one more condition would save, beyond its own length
_MADE_UP = 8192
_LEADING_COLUMNS = 12  # searching the others takes long and adds nothing
_BORROWED = 0.2  # the share of a made-up row's columns that come from a second row
_REAL = 0.4  # the weight that the real labels keep
_SURER = 80  # risks hold no sampling noise, so a condition's own test counts each row this many times
_DISCOUNT = 4  # on the price of a condition


@dataclass(frozen=True, eq=False)
class Smoother:
    search: Search
    open_days: Bits

    def helps(self, left: Bits) -> bool:
        """Whether rules that leave these days leave risk unexplained. A sharp syndrome needs no model."""
        search, every = self.search, np.arange(len(self.search.candidates))
        rows, families = search.board.count(self.open_days).sum(), len(search.candidates.families)
        if (
            families > _MOST_FAMILIES
            or rows * families > _MOST_CELLS
            or search.days_per_witness > _MOST_DAYS_PER_WITNESS
        ):
            return False
        sides = left, self.open_days & ~left
        nats = sum(nats_saved(search.counter.on(every, days), search.board.count(days)) for days in sides)
        return bool((nats - search.candidates.length).max() > _UNEXPLAINED)

    def smoothed(self, search: Search) -> tuple[Search, Bits]:
        """The search and its open days, with the made-up rows after the real ones."""
        bits, risk, usable = self._made_up
        stands_for = (1 - _REAL) * search.board.count(self.open_days).sum() / _MADE_UP
        tally = np.vstack([_REAL * search.board.tally, stands_for * np.column_stack([risk, 1 - risk])])
        added, tally = packed(np.ones(_MADE_UP, bool)), (_SURER * tally).astype(np.float32)
        board = replace(search.board, filled=np.append(search.board.filled, added), tally=tally)
        counter = BitCounter(np.hstack([search.counter.bits, bits]), board)
        search = replace(search, board=board, counter=counter, nat_price=search.nat_price * _SURER / _DISCOUNT)
        return replace(search, partial=True, usable=usable), np.append(self.open_days, added)

    @cached_property
    def _made_up(self) -> tuple[Bits, Numbers, Mask]:
        """Each candidate's bits, each word's risk, and the candidates on the columns that the model leans on."""
        candidates, generator = self.search.candidates, np.random.default_rng(0)
        levels, positive = self._real()
        column = candidates.column[candidates.first[:-1]]
        own, other = np.arange(_MADE_UP) * len(positive) // _MADE_UP, generator.integers(len(positive), size=_MADE_UP)
        source = np.where(generator.random((column.max() + 1, _MADE_UP)) < _BORROWED, other, own)
        made_up = np.take_along_axis(levels, source[column], axis=1)
        risk, importance = _modelled(levels.T, positive, made_up.T)
        leading = np.argsort(-np.bincount(column, importance), kind="stable")[:_LEADING_COLUMNS]
        order = np.argsort(risk, kind="stable")  # so that the 64 rows of a word can share one risk
        strictness = np.arange(len(candidates)) - candidates.first[candidates.family]
        held = made_up.take(order, axis=1)[candidates.family] > strictness[:, None]
        return packed(held), risk[order].reshape(-1, 64).mean(axis=1), np.isin(candidates.column, leading)

    def _real(self) -> tuple[Integers, Mask]:
        """How many of each family's conditions hold on each open row, and its label, in an order set by content."""
        candidates, places = self.search.candidates, np.flatnonzero(unpacked(self.open_days))
        levels = np.add.reduceat(unpacked(candidates.bits)[:, places], candidates.first[:-1], dtype=np.uint8)
        positive = places < 64 * self.search.board.head
        order = np.lexsort([*levels, positive])
        return levels[:, order], positive[order]


def _modelled(levels: Integers, positive: Mask, made_up: Integers) -> tuple[Numbers, Numbers]:
    """Each row's risk and each family's importance."""
    from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier

    # Extra trees make the risk smooth, and boosting keeps its sharp steps.
    models = (
        ExtraTreesClassifier(40, min_samples_leaf=3, max_features=0.5, random_state=0),
        GradientBoostingClassifier(n_estimators=60, min_samples_leaf=5, max_features=0.3, random_state=0),
    )
    risks = [model.fit(levels, positive).predict_proba(made_up)[:, 1] for model in models]
    return np.mean(risks, axis=0), np.mean([model.feature_importances_ for model in models], axis=0)
