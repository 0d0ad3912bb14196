"""How patients word things: where a term stands in a text column, how else it is spelt, and what stands beside it.

Equal texts are tokenised once. The tokens of all texts lie in one array, so a search is a few array operations.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Integers, Mask
from diaries.words import SENTENCE_END, spaced, starred

# A term that starts or ends with one of these reads as a fragment. Negations are not among them.
FILLERS = frozenset(
    """a an the i i'm i've me my we our you your he she it it's its they them this that these those is am are was
    were be been being has have had do does did will would to of in on at for from with by as and or but so if
    than then there also just der die das den dem des ein eine einen einem ich mir mich mein meine es ist bin war
    habe hatte und oder aber zu im am mit von auf bei""".split()  # noqa: SIM905
)
# Beside a sign, these say that it is not there, or no longer. Model-written, for English and German.
NEGATING = frozenset(
    """no not never none nor without denies denied free gone resolved don't doesn't didn't haven't hasn't hadn't
    isn't wasn't dont doesnt didnt havent hasnt isnt kein keine keinen keiner nicht nie ohne weg vorbei""".split()  # noqa: SIM905
)
_OVER = frozenset({"free", "gone", "resolved", "weg", "vorbei"})  # those that follow their sign
_REACH = 4  # words from a sign to its negation, as in "haven't had a high fever"
SHORTEST_STEM = 5  # letters; shorter words that differ by a letter are mostly different words
_LONG_WORD = 9  # only from here does a changed letter seldom make another word, as in stopping and shopping
_BREAK = -1


class Found(NamedTuple):
    text: str
    days: int  # on which it was written


class Wording:
    """
    >>> notes = Wording(pd.Categorical(["No fever today.", "High fever", "High fever", "fevr and chills"]))
    >>> notes.phrases("fever")
    [Found(text='high fever', days=2), Found(text='no fever', days=1)]
    """

    def __init__(self, texts: pd.Categorical) -> None:
        self.texts = texts
        used = np.flatnonzero(self.days_by_text())
        distinct = pa.array(texts.categories, pa.large_string()).take(used)
        split = pc.split_pattern(pc.utf8_rtrim(spaced(distinct), " "), " ")  # each text starts with an empty token
        encoded = split.flatten().dictionary_encode()
        tokens = encoded.dictionary.to_pylist()
        self.words: list[str] = sorted(set(tokens) - {"", SENTENCE_END})
        self._number = {word: number for number, word in enumerate(self.words)}
        numbers = np.array([self._number.get(token, _BREAK) for token in tokens], np.int64)
        # For each token: its place among the words, or -1 between sentences; and the text that it is part of.
        self.word: Integers = np.append(numbers[np.asarray(encoded.indices)], _BREAK)
        self.text: Integers = np.append(used[np.asarray(pc.list_parent_indices(split))], -1)

    def phrases(self, term: str, most: int = 8) -> list[Found]:
        """What the term matches, each with the words that qualify it, the commonest first."""
        starts, length = self.places(term), len(starred(term).split())
        written = (self._qualified(start, start + length) for start in starts.tolist())
        return self._commonest(zip(written, self.text[starts].tolist(), strict=True), most)

    def sentences(self, term: str, most: int = 5) -> list[Found]:
        """The sentences that hold the term, as they were written, the commonest first."""
        texts = np.unique(self.text[self.places(term)])
        texts = texts[np.argsort(-self._days[texts], kind="stable")[:200]]
        parts = [
            (sentence.strip(), text)
            for text in texts.tolist()
            for sentence in re.split(r"(?<=[.!?;\r\n])\s*", str(self.texts.categories[text]))
        ]
        if not parts:
            return []
        matching = Wording(pd.Categorical([sentence for sentence, _ in parts])).rows_with([term])
        return self._commonest((part for part, match in zip(parts, matching, strict=True) if match), most)

    def related(self, term: str, most: int = 8) -> list[Found]:
        """Words that the term misses: its other spellings and endings, the commonest first."""
        if not (patterns := starred(term).split()):
            return []
        stem = max(patterns, key=len).strip("*")
        own = {self.words[number] for pattern in patterns for number in np.flatnonzero(self._matching(pattern))}
        alike = [*self.spellings(stem), *self.words[self.beginning(stem[: max(SHORTEST_STEM, len(stem) - 3)])]]
        alike.sort(key=lambda word: -self._days_with[self._number[word]])
        words = [word for word in dict.fromkeys(alike) if word not in own]
        return [Found(word, int(self._days_with[self._number[word]])) for word in words[:most]]

    def days_by_text(self, rows: Mask | slice = slice(None)) -> Integers:
        codes = np.asarray(self.texts.codes)[rows]
        return np.bincount(codes[codes >= 0], minlength=len(self.texts.categories))

    def days_by_word(self, rows: Mask | slice = slice(None)) -> Integers:
        word, text = self._word_in_text
        return np.bincount(word, self.days_by_text(rows)[text], len(self.words)).astype(int)

    def places(self, term: str) -> Integers:
        """The tokens at which the term starts."""
        first, *rest = starred(term).split() or [""]
        starts = np.flatnonzero(self._matching(first)[self.word])
        for offset, pattern in enumerate(rest, 1):
            starts = starts[self._matching(pattern)[self.word[starts + offset]]]
        return starts

    def rows_with(self, terms: Iterable[str], rows: Integers | slice = slice(None)) -> Mask:
        having = np.zeros(len(self.texts.categories) + 1, bool)
        for term in terms:
            having[self.text[self.places(term)]] = True
        return having[np.asarray(self.texts.codes)[rows]]

    def spelt(self, start: int, length: int) -> str:
        return " ".join(self.words[word] for word in self.word[start : start + length].tolist() if word != _BREAK)

    def beginning(self, letters: str) -> slice:
        """Of the words, those that begin so."""
        return slice(bisect_left(self.words, letters), bisect_left(self.words, letters + "\U0010ffff"))

    def spellings(self, word: str) -> list[str]:
        """The words with the same initial that are one slip away: a letter dropped, added or moved."""
        if len(word) < SHORTEST_STEM:
            return []
        near = {*self._by_slip.get(key, ()) for key in _less_one_letter(word)} - {word}
        return sorted(other for other in near if len(word) >= _LONG_WORD or not _letter_changed(word, other))

    def _qualified(self, start: int, stop: int) -> str:
        """These tokens, out to their negation if they have one, and else with the word before unless that is a filler.

        So "don't have a fever" stands apart from "I have a fever", and no phrase is as vague as "a fever".
        """
        before, after = self._neighbours(start - 1, -1), self._neighbours(stop, 1)
        for distance, word in enumerate(before[:_REACH], 1):
            if word in NEGATING:
                return self.spelt(start - distance, stop - start + distance)
        for distance, word in enumerate(after[:_REACH], 1):
            # Any other negation may be about what follows it, as in "fever, not eating".
            if word in _OVER or (word in NEGATING and distance == len(after)):
                return self.spelt(start, stop - start + distance)
        first = start - 1 if before and before[0] not in FILLERS else start
        return self.spelt(first, stop - first)

    def _neighbours(self, token: int, step: int) -> list[str]:
        """The words of its sentence from this token on, to one beyond the reach of a negation."""
        words: list[str] = []
        while len(words) <= _REACH and self.word[token] != _BREAK:
            words.append(self.words[self.word[token]])
            token += step
        return words

    def _matching(self, pattern: str) -> Mask:
        """For each word, and last for a break."""
        matching = np.zeros(len(self.words) + 1, bool)
        if pattern.startswith("*"):
            fits = re.compile(pattern.replace("*", ".*")).fullmatch
            matching[:-1] = [bool(fits(word)) for word in self.words]
        elif pattern.endswith("*"):
            matching[self.beginning(pattern[:-1])] = True
        elif pattern in self._number:
            matching[self._number[pattern]] = True
        return matching

    def _commonest(self, in_texts: Iterable[tuple[str, int]], most: int) -> list[Found]:
        days: Counter[str] = Counter()
        for written, text in sorted(set(in_texts)):
            days[written] += int(self._days[text])
        return [Found(*each) for each in days.most_common(most)]

    @cached_property
    def _days(self) -> Integers:
        return self.days_by_text()

    @cached_property
    def _days_with(self) -> Integers:
        return self.days_by_word()

    @cached_property
    def _word_in_text(self) -> tuple[Integers, Integers]:
        texts, real = max(len(self.texts.categories), 1), self.word >= 0
        return np.divmod(pd.unique(self.word[real] * texts + self.text[real]), texts)

    @cached_property
    def _by_slip(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for word in self.words:
            if SHORTEST_STEM - 1 <= len(word) <= 30 and word.isalpha():
                for key in _less_one_letter(word):
                    found[key].append(word)
        return found


def _letter_changed(word: str, other: str) -> bool:
    return len(word) == len(other) and sorted(word) != sorted(other)


def _less_one_letter(word: str) -> set[str]:
    return {word[:place] + word[place + 1 :] for place in range(1, len(word) + 1)}
