"""TF-IDF over runs of one to three words.

The weights equal scikit-learn's `TfidfVectorizer` (a test checks that). They are counted here on whole
arrays, because importing that library takes longer than a round does.
"""

from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from diaries.days import Integers, Mask, Numbers
from diaries.words import SENTENCE_END, spaced

LONGEST_TERM = 3

# A term that starts or ends with one of these reads as a fragment. Negations are not among them.
_FILLERS = frozenset(
    """a an the i i'm i've me my we our you your he she it it's its they them this that these those is am are was
    were be been being has have had do does did will would to of in on at for from with by as and or but so if
    than then there also just der die das den dem des ein eine einen einem ich mir mich mein meine es ist bin war
    habe hatte und oder aber zu im am mit von auf bei""".split()  # noqa: SIM905
)


class Terms:
    """The terms of a text column. Each day with a text is one document; equal texts are tokenised once.

    With `training`, only those rows decide the vocabulary and how rare each term is.
    """

    def __init__(self, texts: pd.Categorical, training: Mask | None = None) -> None:
        self._codes = np.asarray(texts.codes)
        self._texts = len(texts.categories)
        self._training = np.ones(len(texts), bool) if training is None else training
        used = np.flatnonzero(self._days_by_text(slice(None)))
        distinct = pa.array(texts.categories, pa.large_string()).take(used)
        split = pc.split_pattern(pc.utf8_trim(spaced(distinct), " "), " ")
        encoded = split.flatten().dictionary_encode()
        self._words, self._word = encoded.dictionary.to_pylist(), np.asarray(encoded.indices, np.int64)
        self._count_runs(used[np.asarray(pc.list_parent_indices(split))])

    def _count_runs(self, text: Integers) -> None:
        is_word = np.array([word not in ("", SENTENCE_END) for word in self._words], bool)[self._word]
        start, run = np.flatnonzero(is_word), np.zeros(int(is_word.sum()), np.int64)
        starts: list[Integers] = []
        lengths, pairs = [], []
        text, is_word = np.append(text, -1), np.append(is_word, False)
        for length in range(1, LONGEST_TERM + 1):
            last = start + length - 1
            whole = is_word[last] & (text[last] == text[start])
            start = start[whole]
            run, distinct = pd.factorize(run[whole] * len(self._words) + self._word[last[whole]])
            example = np.empty(len(distinct), int)
            example[run] = start
            pairs.append((run + sum(map(len, starts))) * self._texts + text[start])
            starts.append(example)
            lengths.append(np.full(len(distinct), length))
        self._start, self._length = np.concatenate(starts), np.concatenate(lengths)
        pair, self._count = np.unique(np.concatenate(pairs), return_counts=True)
        self._term, self._text = np.divmod(pair, max(self._texts, 1))
        self._first_pair = np.searchsorted(self._term, np.arange(len(self) + 1))

    def __len__(self) -> int:
        return len(self._start)

    def name(self, term: int) -> str:
        start = self._start[term]
        return " ".join(self._words[word] for word in self._word[start : start + self._length[term]])

    @cached_property
    def _weight(self) -> Numbers:
        documents = self._days_by_text(self._training)
        days = np.bincount(self._term, documents[self._text], len(self))
        rarity = (np.log((1 + documents.sum()) / (1 + days)) + 1) * (days > 0)
        weight = self._count * rarity[self._term]
        return weight / np.sqrt(np.bincount(self._text, weight**2)).clip(1e-12)[self._text]

    def _days_by_text(self, rows: Mask | slice) -> Integers:
        codes = self._codes[rows]
        return np.bincount(codes[codes >= 0], minlength=self._texts)

    def weights(self, term: int, rows: Integers | slice = slice(None)) -> Numbers:
        """The term's weight on each of these rows; 0 where it is absent."""
        pairs = slice(self._first_pair[term], self._first_pair[term + 1])
        by_text = np.zeros(self._texts + 1)
        by_text[self._text[pairs]] = self._weight[pairs]
        return by_text[self._codes[rows]]

    def heaviest(self, rows: Mask, most: int, fewest_days: int = 1) -> dict[str, int]:
        """The readable terms with the most weight on these rows, by name."""
        days = self._days_by_text(rows)[self._text]
        weight = np.bincount(self._term, self._weight * days, len(self)).round(9)
        common = np.flatnonzero(np.bincount(self._term, days, len(self)) >= fewest_days)
        if len(common) > 4 * most:
            common = common[weight[common] >= np.sort(weight[common])[-4 * most]]
        ranked = sorted((-weight[term], self.name(term), term) for term in common.tolist())
        readable = ((name, term) for _, name, term in ranked if not {name.split()[0], name.split()[-1]} & _FILLERS)
        return dict(list(readable)[:most])

    def table(self, most: int) -> list[tuple[str, Numbers]]:
        """The heaviest terms as features: each one's name, and its weight on every row."""
        return [(name, self.weights(term)) for name, term in self.heaviest(self._training, most, 2).items()]

    def similarity(self, row: int) -> Numbers:
        """The cosine between this row's text and each row's."""
        own = np.zeros(len(self))
        mine = self._text == self._codes[row]
        own[self._term[mine]] = self._weight[mine]
        return np.bincount(self._text, own[self._term] * self._weight, self._texts + 1)[self._codes]
