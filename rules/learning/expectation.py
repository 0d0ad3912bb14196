"""What to expect on new patients, from what was learned without some patients and then tried on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from diaries.days import Numbers
from rules.learning.board import Bits, Board
from rules.learning.choice import Trial
from rules.learning.learner import Found

_SAME_RULE = 0.5  # the days that both rules catch, as a share of those that either does


@dataclass(frozen=True)
class Expected:
    saved: float  # a share of the cost of never alerting
    precision: float  # of its alerts, the share on positive days
    recall: float  # of all positive days, the share that it catches

    @classmethod
    def of(cls, counts: Numbers, board: Board, ratio: float) -> Self:
        """From the positive and the negative days of the whole board that are alerted."""
        positives = max(float(board.count(board.filled)[0]), 1)
        caught, false_alarms = min(float(counts[0]), positives), float(counts[1])
        return cls(
            saved=round((caught - false_alarms / ratio) / positives, 4),
            precision=round(caught / max(caught + false_alarms, 1), 4),
            recall=round(caught / positives, 4),
        )


def corrected(found: Sequence[Found], trials: Sequence[Trial], board: Board, days: Bits) -> Numbers:
    """The positive and negative days that rules alert on among `days`, less the optimism that the trials show.

    The trials leave out each patient once. Their rules were learned from fewer patients, which is made up for by
    how much worse they do on everyone (Burman's correction of cross-validation).
    """
    theirs = [board.union(each.fires for each in trial.found) & days for trial in trials]
    left_out = sum(board.count(fires & trial.left_out) for fires, trial in zip(theirs, trials, strict=True))
    on_everyone = np.mean([board.count(fires) for fires in theirs], axis=0)
    return (board.count(board.union(each.fires for each in found) & days) + left_out - on_everyone).clip(0)


def stability(fires: Bits, trials: Sequence[Trial], board: Board) -> float:
    """The share of trials that find a rule with mostly the same catches."""
    return float(np.mean([_match(fires, trial, board) is not None for trial in trials]))


def by_its_matches(fires: Bits, trials: Sequence[Trial], board: Board, passed: bool) -> Numbers:
    """The positive and negative days of one rule among several. Its match in each trial stands in for it.

    A trial without a match hints that the rule owes itself to the patients left out. There it keeps the catches
    that the trial's rules have too or, if it passed the test of evidence, as great a share as it is stable.
    """
    counts, trusted = np.zeros(2), stability(fires, trials, board) if passed else 0
    for trial in trials:
        if (match := _match(fires, trial, board)) is not None:
            counts += board.count(match & trial.left_out)
            continue
        own = fires & trial.left_out
        caught, false_alarms = board.count(own)
        shared = board.count(own & board.union(each.fires for each in trial.found))[0]
        counts += max(shared, trusted * caught), false_alarms
    times_left_out = sum(board.count(trial.left_out).sum() for trial in trials) / board.count(board.filled).sum()
    return counts / times_left_out


def _match(fires: Bits, trial: Trial, board: Board) -> Bits | None:
    others = np.array([np.zeros_like(fires), *(each.fires for each in trial.found)])
    likeness = board.count(others & fires)[:, 0] / board.count(others | fires)[:, 0].clip(1)
    return others[likeness.argmax()] if likeness.max() >= _SAME_RULE else None
