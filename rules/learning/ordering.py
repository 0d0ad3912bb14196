"""A table's rows in an order that their content decides, so that the order in which they came cannot matter."""

import numpy as np

from diaries.days import Days, Integers, Mask
from diaries.measures import column_key

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def by_content(days: Days, positive: Mask) -> Integers:
    fingerprint = positive.astype(np.uint64)
    for measure in sorted(days.catalogue.features, key=lambda measure: column_key(measure.name)):
        if not measure.formula:
            values = days.values(measure.name)
            fingerprint ^= fingerprint >> np.uint64(31)
            fingerprint *= _MIXER
            fingerprint += values.codes.astype(np.uint64) if hasattr(values, "codes") else values.view(np.uint64)
    return np.argsort(fingerprint, kind="stable")
