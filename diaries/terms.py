"""TF-IDF over runs of one to three words.

The weights equal scikit-learn's `TfidfVectorizer` (a test checks that). They are counted here on whole
arrays, because importing that library takes longer than a round does.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from diaries.days import Integers, Mask, Numbers
from diaries.wording import FILLERS, Wording

LONGEST_TERM = 3


class Terms:
    """The terms of a text column. Each day with a text is one document; equal texts are tokenised once.

    With `training`, only those rows decide the vocabulary and how rare each term is.
    """

    def __init__(self, texts: pd.Categorical, training: Mask | None = None) -> None:
        self._codes = np.asarray(texts.codes)
        self._texts = len(texts.categories)
        self._training = np.ones(len(texts), bool) if training is None else training
        self.wording = Wording(texts)
        self._count_runs(self.wording.word, self.wording.text)

    def _count_runs(self, word: Integers, text: Integers) -> None:
        is_word = word >= 0
        start, run = np.flatnonzero(is_word), np.zeros(int(is_word.sum()), np.int64)
        starts: list[Integers] = []
        lengths, pairs = [], []
        for length in range(1, LONGEST_TERM + 1):
            last = start + length - 1
            whole = is_word[last]
            start = start[whole]
            run, distinct = pd.factorize(run[whole] * len(self.wording.words) + word[last[whole]])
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
        return self.wording.spelt(self._start[term], self._length[term])

    @cached_property
    def _weight(self) -> Numbers:
        documents = self.wording.days_by_text(self._training)
        days = np.bincount(self._term, documents[self._text], len(self))
        rarity = (np.log((1 + documents.sum()) / (1 + days)) + 1) * (days > 0)
        weight = self._count * rarity[self._term]
        return weight / np.sqrt(np.bincount(self._text, weight**2)).clip(1e-12)[self._text]

    def weights(self, term: int, rows: Integers | slice = slice(None)) -> Numbers:
        """The term's weight on each of these rows; 0 where it is absent."""
        pairs = slice(self._first_pair[term], self._first_pair[term + 1])
        by_text = np.zeros(self._texts + 1)
        by_text[self._text[pairs]] = self._weight[pairs]
        return by_text[self._codes[rows]]

    def heaviest(self, rows: Mask, most: int, fewest_days: int = 1) -> dict[str, int]:
        """The readable terms with the most weight on these rows, by name."""
        days = self.wording.days_by_text(rows)[self._text]
        weight = np.bincount(self._term, self._weight * days, len(self)).round(9)
        common = np.flatnonzero(np.bincount(self._term, days, len(self)) >= fewest_days)
        if len(common) > 4 * most:
            common = common[weight[common] >= np.sort(weight[common])[-4 * most]]
        ranked = sorted((-weight[term], self.name(term), term) for term in common.tolist())
        readable = ((name, term) for _, name, term in ranked if not {name.split()[0], name.split()[-1]} & FILLERS)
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
