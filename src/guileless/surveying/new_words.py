"""The words that a model never met, counted batch by batch."""

from collections import Counter

import numpy as np

from guileless.features.texts import Texts
from guileless.model.model import Model
from guileless.schema import NewWord

_LISTED = 20
_LEAST_ROWS = 2
_REMEMBERED = 100_000  # the commonest so far; a file has no end of rare ones


class NewWords:
    def __init__(self, model: Model, threads: int) -> None:
        self._tokenizer, self._known = model.tokenizer, model.counts.vocabulary.up_to(1)
        self._threads = threads
        self._rows: Counter[str] = Counter()

    def add(self, texts: Texts) -> None:
        words, encoded, _ = self._tokenizer.learn(texts, 1, self._threads)
        new = np.flatnonzero(self._known.union(words)[2] >= len(self._known))
        rows = np.bincount(encoded.feature, minlength=len(words))[new]
        self._rows.update(dict(zip(words.names(new), rows.tolist(), strict=True)))
        if len(self._rows) > 2 * _REMEMBERED:
            self._rows = Counter(dict(self._rows.most_common(_REMEMBERED)))

    def commonest(self) -> list[NewWord]:
        """Numbers and signs are always new, and say nothing."""
        found = [
            (-rows, word)
            for word, rows in self._rows.items()
            if rows >= _LEAST_ROWS and any(map(str.isalpha, word))
        ]
        return [NewWord(word=word, rows=-rows) for rows, word in sorted(found)[:_LISTED]]
