"""Which patients are set aside for testing. Each is assigned once, and stays."""

from collections.abc import Iterable

import numpy as np

from diaries.cohort import Cohort
from diaries.days import Days, Mask
from diaries.errors import Refusal
from sessions.identity import recognised
from sessions.log import digest
from sessions.versions import Version

TEST_SHARE = 0.25


def check_share(share: float) -> None:
    if not 0 <= share < 1:
        raise Refusal("The test share must be from 0 to below 1, such as 0.25.")


def earlier_sides(days: Days, earlier: Iterable[Version]) -> tuple[Mask, Mask]:
    """Which patients the earlier versions know, newest first, and which of those they test on."""
    known, test = np.zeros(len(days.patient_ids), bool), np.zeros(len(days.patient_ids), bool)
    for version in earlier:
        place = recognised(days, version.cohort.days)
        found = ~known & (place >= 0)
        test[found], known[found] = version.test[place[found]], True
        if known.all():
            break
    return known, test


def test_patients(cohort: Cohort, share: float, known: Mask, test: Mask) -> Mask:
    """New patients bring the share among those with a visit, and among those without, to `share`."""
    ids, test = cohort.days.patient_ids, test.copy()
    stratum = np.zeros(len(ids), int)
    stratum[cohort.patients], stratum[cohort.visits.patient] = 1, 2
    for members in (stratum == number for number in range(3)):
        wanted = min(round(share * members.sum()), members.sum() - 1) - test[members].sum()
        # By a hash of the id, so that the order of the rows cannot matter.
        drawn = sorted(np.flatnonzero(members & ~known).tolist(), key=lambda patient: digest(ids[patient]))
        test[drawn[: max(wanted, 0)]] = True
    return test
