"""Choosing, from rules on offer, those that warn of the most visits ahead within a budget."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from diaries.days import Integers, Numbers
from rules.planning.limits import Limits
from rules.planning.options import Chosen, Option, Outcomes, Tally

_FEWEST_VISITS = 2  # that a new rule must add
_CONDITIONS_PER_VISIT = 3  # a longer rule must add more
# A cut-off right at the last visit seen would miss the next one. So it may go lower, for this many times the alerts.
_MARGIN = 1.3
_TOO_FEW_TO_JUDGE = 10  # alerts: an approved rule that adds fewer may be right about something rare
_WELL_USED = 0.95  # a score that uses this much of the budget needs no finer points


class Search:
    """Within one budget, on the patients of the tally."""

    def __init__(self, tally: Tally, limits: Limits, most_conditions: int) -> None:
        self._tally, self._most_conditions = tally, most_conditions
        self._allowed = limits.per_day * tally.patient_days
        self._divisor = self._allowed[:, None].clip(1e-9)
        self.warned = tally.warned
        self._without_idle, self._demands = cache(self._find_without_idle), cache(_demands)

    def alerts(self, chosen: Chosen) -> int:
        """Beyond those of the fixed rules."""
        return int(self._tally.outcomes(chosen, chosen[:1]).alerts[0]) if chosen else 0

    def fits(self, chosen: Chosen) -> bool:
        return not chosen or bool(self._used(self._tally.outcomes(chosen, chosen[:1]))[0] <= 1)

    def best(self, sets: Iterable[Chosen]) -> Chosen:
        """Most visits, less a charge for each new condition; then most approved rules, then the fewest alerts."""

        def merit(chosen: Chosen) -> tuple[float, int, int]:
            kept = sum(option.approved is not None for option in chosen)
            return self.warned(chosen) - _size(chosen) / _CONDITIONS_PER_VISIT, kept, -self.alerts(chosen)

        return max(dict.fromkeys(map(self._without_idle, sets)), key=merit)

    def starts(self, approved: Sequence[Option]) -> list[Chosen]:
        """Sets of approved rules to build on: all that fit, and then without those that pay least."""
        alerts = {option: self.alerts((option,)) for option in approved}
        rare = [option for option in approved if alerts[option] < _TOO_FEW_TO_JUDGE]
        others = [option for option in approved if option not in rare]
        kept: Chosen = ()
        for option in rare + sorted(others, key=lambda option: -self._gain((), option) / alerts[option]):
            if self.fits((*kept, option)):
                kept += (option,)
        fewest = sum(option in rare for option in kept)
        sizes = {len(kept), max(fewest, len(kept) - 1), (fewest + len(kept)) // 2, fewest}
        return [kept[:size] for size in sorted(sizes, reverse=True)]

    def with_rules(self, chosen: Chosen, options: Sequence[Option]) -> Chosen:
        """Greedily, by visits per alert. That favours tiny rules, so it is also tried with a charge for each rule."""
        room = float((self._allowed - self._tally.spent).clip(1).min())
        return self.best(self._greedy(chosen, tuple(options), share * room) for share in (0.05, 0.5, 50))

    def with_score(self, chosen: Chosen, ladders: Sequence[Sequence[Option]]) -> Chosen:
        """A ladder is one score at falling cut-offs. The first has the fewest points, and later ones finer steps."""
        found: list[tuple[float, Option]] = []
        for ladder in (ladder for ladder in ladders if ladder and self._has_room(chosen, ladder[0])):
            outcomes = self._tally.outcomes(chosen, tuple(ladder))
            used, alerts, warned = self._used(outcomes), outcomes.alerts, outcomes.warned
            if (fits := used <= 1).any():
                enough = alerts[np.where(fits, warned, -1).argmax()]
                lowest = int(np.flatnonzero(fits & (alerts <= _MARGIN * enough))[-1])
                found.append((float(used[fits].max()), ladder[lowest]))
        if not found:
            return chosen
        score = max(found, key=lambda each: min(each[0], _WELL_USED))[1]
        return (*chosen, score) if self._gain(chosen, score) >= _needed(score) else chosen

    def _greedy(self, chosen: Chosen, options: Chosen, charge: float) -> Chosen:
        needed, sizes = self._demands(options)
        while options:
            outcomes = self._tally.outcomes(chosen, options)
            gain = outcomes.warned - self.warned(chosen)
            usable = (self._used(outcomes) <= 1) & (gain >= needed) & (sizes <= self._most_conditions - _size(chosen))
            if not usable.any():
                break
            worth = np.where(usable, gain / (outcomes.alerts - self.alerts(chosen) + charge), 0)
            chosen = self._without_idle((*chosen, options[int(worth.argmax())]))
        return chosen

    def _used(self, outcomes: Outcomes) -> Numbers:
        """The share of the tightest limit."""
        return (outcomes.spent / self._divisor).max(axis=0)

    def _find_without_idle(self, chosen: Chosen) -> Chosen:
        """Less the rules that warn of no visit of their own."""
        for option in sorted(chosen, key=lambda option: -option.size):
            rest = tuple(other for other in chosen if other is not option)
            if self._gain(rest, option) or not self.fits(rest):
                continue
            if not option.approved or self.alerts(chosen) - self.alerts(rest) >= _TOO_FEW_TO_JUDGE:
                chosen = rest
        return chosen

    def _has_room(self, chosen: Chosen, option: Option) -> bool:
        return _size(chosen) + option.size <= self._most_conditions

    def _gain(self, chosen: Chosen, option: Option) -> int:
        return self.warned((*chosen, option)) - self.warned(chosen)


def _size(chosen: Chosen) -> int:
    return sum(option.size for option in chosen)


def _needed(option: Option) -> float:
    return 1 if option.approved else max(_FEWEST_VISITS, option.size / _CONDITIONS_PER_VISIT)


def _demands(options: Chosen) -> tuple[Numbers, Integers]:
    """For each option, the visits that it must add, and its size."""
    return np.array([_needed(option) for option in options]), np.array([option.size for option in options])
