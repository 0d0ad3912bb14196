"""Where typed text names a patient."""

import re
from collections.abc import Collection

_BEFORE_A_NUMBER = r"(?:\b(?:patient|patientin|pat|pt|id|subject|participant)\b[\W_]{0,3}(?:(?:no|nr)\b\W{0,2})?|#)"


def id_pattern(patient_id: str) -> str:
    """The id as a word of its own, in any case, with any punctuation and leading zeros."""
    parts = re.findall(r"\d+|[^\W\d_]+", patient_id) or [patient_id]
    spelt = r"[\W_]?".join(f"0*{part.lstrip('0') or 0}" if part.isdigit() else re.escape(part) for part in parts)
    return rf"(?<![^\W_])(?i:{spelt})(?![^\W_])"


def mentions(reason: str, spellings: Collection[str], others: Collection[str]) -> bool:
    """A short number or word counts only where it is called a patient: "7 of 9 visits" names nobody."""
    for spelling in spellings if reason else ():
        short = len(spelling) < 4 and (spelling.isdigit() or spelling.isalpha())
        lead = f"(?i:{_BEFORE_A_NUMBER})" if short else ""
        if any(found not in others for found in re.findall(f"{lead}({id_pattern(spelling)})", reason)):
            return True
    return False
