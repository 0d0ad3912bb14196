"""The conditions that are tried on notes: phrases, word beginnings, other spellings, and exceptions."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile

import numpy as np

from diaries.days import Integers, Mask
from diaries.measures import Measure
from diaries.terms import Terms
from diaries.wording import FILLERS, NEGATING, SHORTEST_STEM
from rules.language import nodes as n
from rules.learning.board import Bits, nats_saved
from rules.learning.families import WORDS, Bench, Family
from rules.learning.feedback import Feedback
from rules.learning.tuning import FEWEST_DAYS

MOST_TERMS = 400  # for each text column
_MOST_SPELLINGS = 6
_WITH_EXCEPTIONS = 30  # the terms that say most
_MOST_EXCEPTIONS = 6
_RARER = 3  # times, for a word to count as a misspelling of another
# Alone, these say only that a note is long or heated.
_VAGUE = frozenset(
    """all any bit even lot more most much now quite really some still such too very when
    alle auch ganz mehr noch schon sehr viel""".split()  # noqa: SIM905
)

Words = tuple[str, ...]  # any of them will do


class Phrases:
    def __init__(self, bench: Bench, measure: Measure, feedback: Feedback) -> None:
        self._bench, self._measure = bench, measure
        cohort = bench.cohort
        self._terms = Terms(cohort.days.values(measure.name), cohort.known)
        self._wording = self._terms.wording
        slips = {*self._wording.spellings(term.casefold()) for term in feedback.barred_terms}
        self._feedback = replace(feedback, barred_terms=feedback.barred_terms | slips)
        self._days_by_word = self._wording.days_by_word()
        self._caught_by_word = self._wording.days_by_word(cohort.positive)
        self._negating, self._filling = (self._among(words) for words in (NEGATING, FILLERS | _VAGUE))
        self._by_text = np.column_stack([self._wording.days_by_text(c) for c in (cohort.positive, cohort.negative)])

    def families(self) -> Iterator[Family]:
        board, name = self._bench.board, n.Name(self._measure.name)
        family = partial(Family, WORDS + name.name, constant=self._measure.source == "patients")
        found = self._distinct()
        if not found:
            return
        for words, bits in found.items():
            yield family(bits[None], [_has(name, words)].__getitem__)
        evidence = nats_saved(board.count(np.array(list(found.values()))), board.count(board.filled))
        for place in np.argsort(-evidence, kind="stable")[:_WITH_EXCEPTIONS]:
            words = list(found)[place]
            if exceptions := self._exceptions(words):
                condition = n.And((_has(name, words), n.Not(_has(name, exceptions))))
                yield family(board.bits(self._bench.matcher.fires(condition))[None], [condition].__getitem__, size=2)

    def _distinct(self) -> dict[Words, Bits]:
        """Those that raise the risk. Of terms that mark the same days, the longest says most."""
        heaviest = self._terms.heaviest(self._bench.cohort.positive, MOST_TERMS, FEWEST_DAYS)
        rows, pack = self._bench.board.rows, self._bench.board.pack
        terms = sorted(heaviest.keys() - _VAGUE, key=lambda term: (-term.count(" "), term))
        found: dict[Words, Bits] = {(term,): pack(self._terms.weights(heaviest[term], rows) > 0) for term in terms}
        singles = [*(term for term in terms if " " not in term), *self._beginnings()]
        for words in [*((single,) for single in singles), *map(self._with_spellings, singles)]:
            if words not in found:
                found[words] = self._bits(words)
        first_with: dict[bytes, Words] = {}
        for words, bits in found.items():
            if not any(map(self._feedback.bars_term, words)) and self._bench.raises_risk(bits):
                first_with.setdefault(bits.tobytes(), words)
        return {words: found[words] for words in first_with.values()}

    def _beginnings(self) -> list[str]:
        """What several words begin with, where they catch enough days between them."""
        words, caught = self._wording.words, np.append(0, np.cumsum(self._caught_by_word))
        days = {}
        for shared in {_shared_beginning(*pair) for pair in pairwise(words) if pair[0][:3] == pair[1][:3]}:
            having = self._wording.beginning(shared)
            # A short one must be a word in real use, as "pain" is and a mistyped "sta" is not.
            uses = self._days_by_word[having]
            readable = len(shared) >= SHORTEST_STEM or (words[having.start] == shared and 5 * uses[0] >= uses.sum())
            if readable and shared not in FILLERS | _VAGUE and shared.isalpha():
                days[f"{shared}*"] = caught[having.stop] - caught[having.start]
        enough = [beginning for beginning in days if days[beginning] >= FEWEST_DAYS]
        return sorted(enough, key=lambda beginning: (-days[beginning], beginning))[: MOST_TERMS // 2]

    def _with_spellings(self, term: str) -> Words:
        wording = self._wording
        having = wording.beginning(term.rstrip("*"))
        commonest = having.start + int(self._days_by_word[having].argmax() if term.endswith("*") else 0)
        slips = np.array([wording.beginning(word).start for word in wording.spellings(wording.words[commonest])], int)
        if term.endswith("*"):
            slips = slips[(slips < having.start) | (slips >= having.stop)]
        # "shopping" is one slip from "stopping", but is not written on the same kind of day.
        slips = slips[self._caught_by_word[slips] > 0]
        slips = slips[_RARER * self._days_by_word[slips] <= self._days_by_word[commonest]]
        slips = slips[np.argsort(-self._days_by_word[slips], kind="stable")[:_MOST_SPELLINGS]]
        return (term, *(wording.words[slip] for slip in slips))

    def _exceptions(self, words: Words) -> Words:
        """Longer phrases in which the term is harmless, such as "no fever"."""
        wording, bench = self._wording, self._bench
        starts = np.concatenate([wording.places(term) for term in words])
        length, exceptions = len(words[0].split()), []
        reaches = [(-1,), (-2, -1), (-3, -2, -1), (length,), (length, length + 1)]
        for _ in range(_MOST_EXCEPTIONS):
            whole = self._by_text[np.unique(wording.text[starts])].sum(axis=0)
            options = [self._safest(self._excusable(starts, offsets), offsets, whole) for offsets in reaches]
            evidence, places, offsets = max(options, key=lambda option: option[0])
            if evidence < bench.tuning.exception_evidence:
                break
            beside = wording.spelt(places[0] + offsets[0], len(offsets))
            spellings = [term for term in words if np.isin(wording.places(term), places).any()]
            exceptions += [f"{beside} {term}" if offsets[0] < 0 else f"{term} {beside}" for term in spellings]
            starts = starts[~np.isin(wording.text[starts], wording.text[places])]
        return tuple(exceptions)

    def _excusable(self, starts: Integers, offsets: tuple[int, ...]) -> Integers:
        """Where the neighbours reach out to a negation, or one word makes another thing of the term, as in hay fever.

        "had a fever" is harmless only after "haven't", and as an exception would silence "I have had a fever".
        """

        def words(*at: int) -> Integers:
            return self._wording.word.take(starts + np.array(at)[:, None], mode="clip")

        outermost = words(max(offsets, key=abs))[0]
        telling = self._negating[outermost]
        if offsets == (-1,):
            telling |= ~self._filling[outermost] & ~self._negating[words(-3, -2)].any(axis=0)
        return starts[telling & (words(*offsets) >= 0).all(axis=0)]

    def _safest(
        self, starts: Integers, offsets: tuple[int, ...], whole: Integers
    ) -> tuple[float, Integers, tuple[int, ...]]:
        """The neighbours at these offsets that most clearly take the alarm out of a term, and where they stand."""
        wording = self._wording
        if not len(starts):
            return 0.0, starts, offsets
        context = np.unique(wording.word[starts + np.array(offsets)[:, None]], axis=1, return_inverse=True)[1]
        own, text = np.divmod(np.unique(context * len(self._by_text) + wording.text[starts]), len(self._by_text))
        counts = np.column_stack([np.bincount(own, days) for days in self._by_text[text].T])
        # An exception takes alerts away, so it must be nearly always right.
        harmless = 4 * counts[:, 0] * whole.sum() < counts.sum(axis=1) * whole[0]
        evidence = harmless * nats_saved(counts, whole) / self._bench.days_per_witness - np.log(len(counts)) / 2
        return float(evidence.max()), starts[context == evidence.argmax()], offsets

    def _among(self, words: frozenset[str]) -> Mask:
        """For each of the column's words, and last for a break between sentences."""
        return np.array([*(word in words for word in self._wording.words), False])

    def _bits(self, words: Words) -> Bits:
        return self._bench.board.pack(self._wording.rows_with(words, self._bench.board.rows))


def _shared_beginning(word: str, other: str) -> str:
    return "".join(letter for letter, _ in takewhile(lambda pair: pair[0] == pair[1], zip(word, other, strict=False)))


def _has(name: n.Name, words: Words) -> n.Has:
    return n.Has(name, words[0], words[1:])
