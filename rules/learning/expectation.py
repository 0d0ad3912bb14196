"""What to expect on new patients, from what was learned without some patients and then tried on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from diaries.days import Numbers
from rules.learning.board import Bits, Board
from rules.learning.learner import Trial, union

_SAME_RULE = 0.5  # the days that both rules catch, as a share of those that either does


@dataclass(frozen=True)
class Expected:
    saved: float  # a share of the cost of never alerting
    precision: float  # of its alerts, the share on positive days
    recall: float  # of all positive days, the share that it catches

    @classmethod
    def of(cls, counts: Numbers, board: Board, ratio: float) -> Self:
        """From the positive and the negative days of the whole board that are alerted."""
        (caught, false_alarms), positives = counts.tolist(), max(float(board.count(board.filled)[0]), 1)
        shares = (caught - false_alarms / ratio) / positives, caught / max(caught + false_alarms, 1), caught / positives
        return cls(*(round(share, 4) for share in shares))


def of_round(trials: Sequence[Trial], board: Board, uncovered: Bits, ratio: float) -> Expected:
    """What the rules add to the approved ones. The trials leave out each patient once."""
    alerted = union(board, (found.fires & trial.left_out for trial in trials for found in trial.found))
    return Expected.of(board.count(alerted & uncovered), board, ratio)


def of_rule(fires: Bits, trials: Sequence[Trial], board: Board, ratio: float) -> tuple[float, Expected]:
    """The share of trials that find the rule again, and what it does by itself.

    In each trial, the rule's nearest match stands in for it on the patients left out. A trial that finds nothing
    like it shows that the rule owes itself to those patients: there, it is credited only with the share of its
    catches that it has in common with that trial's rules.
    """
    counts, found_again = np.zeros(2), 0
    for trial in trials:
        others = np.array([np.zeros_like(fires), *(found.fires for found in trial.found)])
        likeness = board.count(others & fires)[:, 0] / board.count(others | fires)[:, 0].clip(1)
        if likeness.max() >= _SAME_RULE:
            found_again += 1
            counts += board.count(others[likeness.argmax()] & trial.left_out)
        else:
            own = fires & trial.left_out
            counts += board.count(own & union(board, others))[0], board.count(own)[1]
    times_left_out = sum(board.count(trial.left_out).sum() for trial in trials) / board.count(board.filled).sum()
    return found_again / len(trials), Expected.of(counts / times_left_out, board, ratio)
