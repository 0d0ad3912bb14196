"""The cooldown: after an alert, a rule is muted for that patient for some days, unless things get clearly worse.

It counts from the last alert sent, so a rule that keeps firing is heard again. Which alert was the last depends on
the one before, and so on back to the day on which the rule began to fire. A ledger knows. Without one, that day may
lie before the history that was given, and a nightly run on a sliding window could find today muted every night. So
the calendar is cut into periods as long as a cooldown and its alert, and in that case the patient's newest day is
also heard if it is the rule's first in its period.

Counting from the window's first day may also end on today every night. Nothing in the days tells that from a rule
that began to fire on the first day, so only a nightly run then leaves the repeat to the calendar.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from diaries.days import Days, Integers, Mask, Numbers, day_keys

_CLEARLY = 1 - 1e-9


class Sent(NamedTuple):
    """The days on which one rule's alert really went out."""

    keys: Integers  # sorted `day_keys`
    tiers: Integers
    severities: Numbers | None = None  # a row for each of the rule's tests; a day's column is NaN if unknown


NOTHING_SENT = Sent(np.empty(0, np.int64), np.empty(0, int))


@dataclass(frozen=True, eq=False)
class Firings:
    """The days on which one rule fires. The first four fields have a place for each of the rows."""

    rows: Integers
    tiers: Integers
    never_muted: Mask
    severities: list[Numbers]  # as `worsening` defines them
    chances: Mask  # for each row of the days: whether the rule could have fired there
    look_back: int = 0
    side_rows: Sequence[Integers] = ()  # for each side table's measure that it reads, the sorted rows with a reading


def heard(firings: Firings, days: Days, cooldown: int, sent: Sent | None, nightly: bool = False) -> Mask:
    """Which of the firings raise an alert."""
    if not len(firings.rows):
        return np.zeros(0, bool)
    if sent is not None:
        return _heard_after(sent, firings, days, cooldown)
    keys, severities = days.keys[firings.rows], [firings.tiers.astype(float), *firings.severities]
    alerts, newest = _chain(keys, firings.never_muted, severities, cooldown), _is_newest(firings, days)
    period = day_keys(days.patient[firings.rows], days.day[firings.rows] // (cooldown + 1))
    first_in_period = np.append(True, np.diff(period) != 0)
    may_be_older, from_the_start = _cut_off(firings, days, cooldown, nightly)
    repeated = alerts & newest & from_the_start & ~first_in_period
    if nightly and repeated.any():
        sent_earlier = first_in_period & np.isin(period, period[repeated])
        alerts = _chain(keys, firings.never_muted | sent_earlier, severities, cooldown)
    return alerts | (may_be_older & first_in_period & newest)


def _heard_after(sent: Sent, firings: Firings, days: Days, cooldown: int) -> Mask:
    keys = np.union1d(days.keys[firings.rows], sent.keys)
    own, earlier = np.searchsorted(keys, days.keys[firings.rows]), np.searchsorted(keys, sent.keys)

    def placed(values: Any, elsewhere: Any) -> Any:
        every = np.full(len(keys), elsewhere)
        every[own] = values
        return every

    certain, tiers = placed(firings.never_muted, False), placed(firings.tiers, 0.0)
    certain[earlier] = True
    np.maximum.at(tiers, earlier, sent.tiers)
    severities = np.full((len(firings.severities), len(keys)), np.nan)
    if sent.severities is not None and len(sent.severities) == len(severities):
        severities[:, earlier] = sent.severities
    severities[:, own] = np.reshape(firings.severities, (-1, len(own)))
    # After an alert whose values are unknown, the newest day is compared with the rule's limits.
    unknown = np.isnan(severities).any(axis=0)
    far_beyond = _is_newest(firings, days) & np.any([each >= _CLEARLY for each in firings.severities], axis=0)
    return _chain(keys, certain, [tiers, *severities], cooldown, (unknown, placed(far_beyond, False)))[own]


def _chain(
    keys: Integers, certain: Mask, severities: list[Numbers], cooldown: int, unknown: tuple[Mask, Mask] | None = None
) -> Mask:
    """Each day is given the alert that would follow one on it. The alerts are then read off from the first day on.

    `unknown` has the days without severities, and the days that are heard after such a one.
    """
    size = len(keys)
    following = np.searchsorted(keys, keys + cooldown, "right")
    for lag in range(1, int((following - np.arange(size)).max())):
        due = certain[lag:].copy()
        for severity in severities:
            due |= (severity[lag:] >= severity[:-lag] + _CLEARLY) & (severity[lag:] > -np.inf)
        if unknown:
            due |= unknown[0][:-lag] & unknown[1][lag:]
        earlier = np.flatnonzero(due)
        following[earlier] = np.minimum(following[earlier], earlier + lag)
    places, place, next_of = [], 0, following.tolist()
    while place < size:
        places.append(place)
        place = next_of[place]
    alerts = np.zeros(size, bool)
    alerts[places] = True
    return alerts


def _cut_off(firings: Firings, days: Days, cooldown: int, nightly: bool) -> tuple[Mask, Mask]:
    """The firings whose run may be older than the history, and those of them whose run fills all of it."""
    day, patient = days.day[firings.rows], days.patient[firings.rows]
    starts_run = np.append(True, np.diff(days.keys[firings.rows]) > cooldown)
    needed_from = day[starts_run][np.cumsum(starts_run) - 1] - firings.look_back
    may_be_older, from_the_start = np.zeros((2, len(day)), bool)
    # The diary and each side table may have been cut off on a day of its own.
    for rows in (np.flatnonzero(days.entry), *firings.side_rows):
        began = _first_days(days, rows)[patient]
        from_the_start |= needed_from <= began
        may_be_older |= needed_from - began < cooldown
        if nightly and len(rows):
            # The calendar must be heard for a whole cooldown before the last quiet day slides out of the window.
            before = np.searchsorted(days.keys[rows], day_keys(patient, needed_from)) - 1
            may_be_older |= (needed_from > began) & (days.day[rows[before]] - began < cooldown)
    return may_be_older, from_the_start


def _first_days(days: Days, rows: Integers) -> Numbers:
    """For each patient, the first day among these rows, or NaN."""
    first = np.full(len(days.patient_ids), np.nan)
    first[days.patient[rows[::-1]]] = days.day[rows[::-1]]
    return first


def _is_newest(firings: Firings, days: Days) -> Mask:
    """The firings after which the patient gave the rule no further chance."""
    chances = np.flatnonzero(firings.chances)
    next_patient = np.append(days.patient[chances], [-1])[np.searchsorted(chances, firings.rows, "right")]
    return next_patient != days.patient[firings.rows]
