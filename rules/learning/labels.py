"""Which of two labels is the event to alert on."""

import re
import warnings
from typing import Any

# Model-written lists. The bad ones are word beginnings.
_BAD = (
    *("yes", "true", "pos", "event", "case", "bad", "sick", "ill", "disease", "abnormal", "malign", "high", "severe"),
    *("admi", "readmi", "hospital", "emergenc", "urgent", "visit", "alert", "alarm", "crisis", "critical", "unplanned"),
    *("dead", "death", "die", "decease", "relaps", "recurr", "fail", "present", "impair", "unwell", "ja", "krank"),
)
_GOOD = frozenset(
    """false neg negative control good fine well ok healthy normal benign low mild home discharged outpatient stable
    planned alive survived survivor lived absent gesund n f""".split()  # noqa: SIM905
)
_NEGATIONS = frozenset(("no", "not", "non", "none", "never", "without", "free", "nein", "nicht", "kein", "keine"))


def event_among(classes: Any, counts: Any, pos_label: Any) -> int:
    """Its place among the two sorted classes."""
    if pos_label is not None:
        if pos_label not in classes.tolist():
            raise ValueError(f"pos_label={pos_label!r} is not among the labels, which are {classes.tolist()}.")
        return int(classes.tolist().index(pos_label))
    if not all(isinstance(label, str) for label in classes) or all(label.strip().isdigit() for label in classes):
        return 1
    first, second = _alarm(classes[0]), _alarm(classes[1])
    if first != second:
        return int(second > first)
    rarer = int(counts[1] <= counts[0])
    warnings.warn(f"Alerting on {str(classes[rarer])!r}, the rarer label. Set pos_label to be sure.", stacklevel=4)
    return rarer


def _alarm(label: str) -> int:
    """1 if the words say that something went wrong, -1 if they say that nothing did, and 0 if neither."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).lower())
    good = not _GOOD.isdisjoint(words)
    if not _NEGATIONS.isdisjoint(words):
        return 1 if good else -1
    return -1 if good else int(any(word.startswith(_BAD) for word in words))
