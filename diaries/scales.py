"""Usual scales of worded answers, each with the mildest first."""

import re
from collections.abc import Mapping
from difflib import get_close_matches

from diaries.measures import answer_key

SEVERITY = (
    ("None", "Mild", "Moderate", "Severe", "Very severe"),
    ("None", "Mild", "Moderate", "Severe", "Life-threatening"),
    ("None", "Slight", "Moderate", "Severe", "Extreme"),
    ("Absent", "Mild", "Moderate", "Severe", "Very severe"),
    ("Not at all", "Slightly", "Moderately", "Severely", "Overwhelmingly"),
    ("Not at all", "A little bit", "Somewhat", "Quite a bit", "Very much"),
    ("Not at all", "A little", "Quite a bit", "Very much"),
    ("Never", "Rarely", "Occasionally", "Frequently", "Almost constantly"),
    ("Never", "Rarely", "Sometimes", "Often", "Always"),
    ("Not at all", "Several days", "More than half the days", "Nearly every day"),
    ("Grade 0", "Grade 1", "Grade 2", "Grade 3", "Grade 4", "Grade 5"),
    ("Gar nicht", "Ein wenig", "Mäßig", "Ziemlich", "Sehr"),
    ("Überhaupt nicht", "Wenig", "Mäßig", "Sehr"),
    ("Keine", "Leicht", "Mäßig", "Stark", "Sehr stark"),
    ("Keine", "Leicht", "Mittel", "Stark", "Sehr stark"),
    ("Keine", "Leicht", "Mäßig", "Schwer", "Sehr schwer"),
    ("Keine", "Leicht", "Mittel", "Schwer", "Sehr schwer"),
    ("Nie", "Selten", "Gelegentlich", "Häufig", "Fast immer"),
    ("Nie", "Selten", "Manchmal", "Oft", "Immer"),
)
OTHERS = (
    ("Unchecked", "Checked"),
    ("Very good", "Good", "Fair", "Poor", "Very poor"),
    ("Excellent", "Very good", "Good", "Fair", "Poor"),
    ("Sehr gut", "Gut", "Mittel", "Schlecht", "Sehr schlecht"),
)
NON_ANSWERS = frozenset(
    {"unk", "unknown", "not applicable", "not done", "not asked", "nd", "don't know", "prefer not to answer"}
    | {"missing", "refused", "skipped", "unbekannt", "weiß nicht", "keine angabe", "trifft nicht zu"}
)
_TELLING_ALONE = {"unchecked", "checked", "mild", "moderate", "severe", "very severe"}
_RARE = 0.002  # of a column's answers


def usual_scale(counts: Mapping[str, int]) -> tuple[str, ...]:
    """The levels of the scale that these answers are from, in their spelling; empty if there is none.

    An answer off the scale must be a non-answer, a slip or very rare. Anything else may be the worst level of a
    scale that is not known here.
    """
    if numbered := _numbered(counts):
        return numbered
    given: dict[str, int] = {}
    for answer, count in counts.items():
        given[answer_key(answer)] = given.get(answer_key(answer), 0) + count
    spelling = {_plain(answer): answer for answer in sorted(counts, key=counts.__getitem__)}
    scales = ([spelling.get(_plain(level), level) for level in scale] for scale in (*SEVERITY, *OTHERS))
    scale = max(scales, key=lambda levels: sum(given.get(answer_key(level), 0) for level in levels))
    keys = list(map(answer_key, scale))
    on_scale = set(given) & set(keys)
    rare = _RARE * sum(given.values())
    foreign = [
        key
        for key in set(given) - on_scale - NON_ANSWERS
        if given[key] > rare and not (given[key] <= 2 and get_close_matches(key, keys, cutoff=0.8))
    ]
    return tuple(scale) if not foreign and (len(on_scale) > 1 or on_scale & _TELLING_ALONE) else ()


def _numbered(counts: Mapping[str, int]) -> tuple[str, ...]:
    """A usual scale whose answers begin with their number, as in "2 - Moderate"."""
    found = [match for answer in counts if (match := re.fullmatch(r"(\d)(\W+)(\D+)", answer))]
    if not found or len(found) < len(counts):
        return ()
    levels = usual_scale({match[3]: counts[match[0]] for match in found})
    keys = list(map(answer_key, levels))
    forms = {
        (int(match[1]) - keys.index(answer_key(match[3])), match[2]) for match in found if answer_key(match[3]) in keys
    }
    if len(forms) != 1:
        return ()
    first, mark = forms.pop()
    return tuple(f"{number}{mark}{level}" for number, level in enumerate(levels, first))


def is_severity(levels: tuple[str, ...]) -> bool:
    return any(list(map(_plain, levels)) == list(map(_plain, scale)) for scale in SEVERITY)


def _plain(answer: str) -> str:
    """Equal for Mäßig, Mässig and Maessig."""
    return answer_key(answer).casefold().replace("ä", "ae").replace("ü", "ue")
