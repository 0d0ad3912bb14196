"""The one tokeniser, shared by the vectoriser, the matcher and the SQL export."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Mask
from diaries.measures import column_key

SENTENCE_END = "."

Replacements = Sequence[tuple[str, str]]

# Spelt-out ranges, because regex engines disagree on what a letter is.
_LETTERS = "0-9a-z\u00b5\u00df-\u00f6\u00f8-\u1fff\u3040-\ud7a3"
_SHARP_S = ("\u00df", "ss")  # as it is written in capitals, and in Switzerland
_CARRIED = "\u1fff"  # no character, but among the letters: it carries a term's star or a text's pause through
_PAUSE = "[,:()\u2013\u2014\u2026]| -|- "

# Applied in order to the lower-cased text with a space at each end. They leave single spaces around words,
# so that a phrase is a plain substring. The patterns mean the same in RE2, PostgreSQL and Java.
REPLACEMENTS = (
    ("[\u2018\u2019\u00b4`]", "'"),
    _SHARP_S,
    ("[.!?;\r\n]+", f" {SENTENCE_END} "),
    (f"[^{_LETTERS}'. ]+", " "),
    ("'+ [ ']*| [ ']+", " "),
)


def spaced(texts: pa.Array, replacements: Replacements = REPLACEMENTS) -> pa.Array:
    """Each text as lower-case words between single spaces, with a full stop at each sentence end."""
    texts = pc.binary_join_element_wise("", pc.utf8_lower(texts.cast(pa.string())), "", " ")
    for pattern, replacement in replacements:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


@lru_cache(maxsize=4096)
def phrase(term: str) -> str:
    """What a term looks for in spaced text, without the outer spaces. Empty if it holds no word."""
    return str(spaced(pa.array([term]))[0].as_py()).strip(f" {SENTENCE_END}")


@lru_cache(maxsize=4096)
def starred(term: str) -> str:
    """As `phrase`, but a star that starts or ends a word is kept: it stands for any letters."""
    marked = spaced(pa.array([term.replace(_CARRIED, " ").replace("*", _CARRIED)]))[0].as_py()
    words = (re.sub(f"{_CARRIED}+", "*", word) for word in marked.split())
    # Between letters a star is punctuation, as in "3*daily".
    return " ".join(re.sub(r"(?<=.)\*(?=.)", " ", word) for word in words if word != "*").strip(f" {SENTENCE_END}")


def term_pattern(term: str) -> str:
    """The regular expression that finds a term in spaced text."""
    return f" {starred(term)} ".replace(SENTENCE_END, "[.]").replace("*", "[^ ]*")


def holds_term(words: str, term: str) -> bool:
    """Whether the term is found in these words, as "fever*" is in "no fever"."""
    return bool(re.search(term_pattern(term), f" {phrase(words)} "))


def blanking(phrases: Iterable[str], sentences_with: Iterable[str]) -> Replacements:
    """In place of `REPLACEMENTS`: they also take out these phrases, and the sentences with these terms.

    No such phrase reaches across a pause: "No, fever is back" does not say "no fever".
    """
    sentences = [(f"(^|[.])[^.]*{term_pattern(term)}[^.]*", SENTENCE_END + " ") for term in sentences_with]
    longest_first = sorted(map(term_pattern, phrases), key=lambda pattern: (-len(pattern), pattern))
    # A phrase that is said twice running shares a space with itself.
    blanked = [(f"({pattern.rstrip()})+ ", " - ") for pattern in longest_first]
    return [(_PAUSE, f" {_CARRIED} "), *REPLACEMENTS, *sentences, *blanked, (f" {_CARRIED}", "")]


def named_as_text(name: str) -> bool:
    return bool(
        re.search(r"^(diagnos(is|e)|text)$|(^|_)(notes?|comments?|notiz(en)?|bemerkung(en)?)$", column_key(name))
    )


def is_prose(name: str, distinct: list[str]) -> bool:
    """Whether a column holds free text rather than categories."""
    words = np.mean([len(text.split()) for text in distinct[:1000]] or [0])
    return bool(named_as_text(name) or words >= 4 or (words >= 2 and len(distinct) > 50))


class Texts:
    """Distinct texts, searched for whole words and their beginnings or endings."""

    def __init__(self, texts: pa.Array) -> None:
        self._lower = pc.replace_substring(pc.utf8_lower(texts), *_SHARP_S)

    def have(self, term: str, replacements: Replacements = REPLACEMENTS) -> Mask:
        """`replacements` may be what `blanking` gives."""
        # Tokenising is slow, so only texts that hold the term's longest word at all go through it.
        longest = max(re.split("[ '.]", phrase(term)), key=len)
        likely = pc.match_substring(self._lower, longest)
        found = np.array(likely)
        texts = spaced(self._lower.filter(likely), replacements)
        found[found] = np.array(pc.match_substring_regex(texts, term_pattern(term)))
        return found
