"""The features a model knows: words first, then bigrams, and so on."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless import _core
from guileless.arrays import Ids, Ints, Longs, Mask
from guileless.features.characters import to_utf8


class VocabularyArrays(NamedTuple):
    """A vocabulary as flat arrays, for a file or a pickle."""

    utf8: NDArray[np.uint8]  # the words, end to end
    word_ends: Longs
    # For each length from 2: rows of (prefix, last word), numbered within their own lengths.
    ngrams: list[Ids]


def _pack(words: Sequence[bytes]) -> tuple[NDArray[np.uint8], Longs]:
    ends = np.cumsum(np.fromiter(map(len, words), np.int64, len(words)))
    return np.frombuffer(b"".join(words), np.uint8), ends


def word_set(words: Sequence[str]) -> _core.Words:
    table = _core.Words()
    table.add(*_pack([to_utf8(word) for word in words]))
    return table


class Vocabulary:
    """Never changes once built, so threads and models can share it."""

    def __init__(self, words: _core.Words, ngrams: list[_core.Pairs]) -> None:
        self.words = words
        self.ngrams = ngrams
        # The n-grams of length n are features [bounds[n - 1], bounds[n]).
        self.bounds = (0, *accumulate([len(words), *map(len, ngrams)]))

    @classmethod
    def empty(cls, longest: int) -> "Vocabulary":
        return cls(_core.Words(), [_core.Pairs() for _ in range(longest - 1)])

    @classmethod
    def from_arrays(cls, arrays: VocabularyArrays) -> "Vocabulary":
        return cls.empty(len(arrays.ngrams) + 1)._extended(arrays)[0]

    def to_arrays(self) -> VocabularyArrays:
        return VocabularyArrays(*self.words.export(), [pairs.export() for pairs in self.ngrams])

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary.from_arrays, (self.to_arrays(),)

    def __len__(self) -> int:
        return self.bounds[-1]

    @property
    def longest(self) -> int:
        return len(self.ngrams) + 1

    def up_to(self, longest: int) -> "Vocabulary":
        return Vocabulary(self.words, self.ngrams[: longest - 1])

    def union(self, other: "Vocabulary") -> tuple["Vocabulary", Ids, Ids]:
        """The features of both, and each side's ids in the result. This side keeps its order."""
        united, theirs = self._extended(other.to_arrays())
        ours = [
            np.arange(start, start + size, dtype=np.int32)
            for start, size in zip(united.bounds, np.diff(self.bounds), strict=False)
        ]
        return united, np.concatenate(ours), theirs

    def find(self, arrays: VocabularyArrays) -> Ids:
        """The id here of each of those features, or -1. They have the same lengths as these."""
        words = _core.Words()
        words.add(arrays.utf8, arrays.word_ends)
        ids = [self.words.find(words)]
        for table, pairs in zip(self.ngrams, arrays.ngrams, strict=True):
            ids.append(table.find(np.column_stack([ids[-1][pairs[:, 0]], ids[0][pairs[:, 1]]])))
        starts = zip(ids, self.bounds, strict=False)
        return np.concatenate([np.where(own < 0, own, own + start) for own, start in starts])

    def take_in(self, arrays: VocabularyArrays) -> list[Ids]:
        """Only for one that is still being built, since it grows its tables but not `bounds`.

        Gives the new features' ids within each length.
        """
        ids = [self.words.add(arrays.utf8, arrays.word_ends)]
        for table, pairs in zip(self.ngrams, arrays.ngrams, strict=True):
            ids.append(table.add(np.column_stack([ids[-1][pairs[:, 0]], ids[0][pairs[:, 1]]])))
        return ids

    def select(self, keep: Mask, *, sort: bool = False) -> tuple["Vocabulary", Ints]:
        """The features to keep, which must include their parts, and their former ids.

        With `sort` they are put in alphabetical order. In order of first occurrence they would
        spell out the training text.
        """
        spellings = self._spellings()
        chosen = np.flatnonzero(keep[: self.bounds[1]]).tolist()
        if sort:
            chosen.sort(key=spellings.__getitem__)
        former = [np.array(chosen, np.int64)]
        word_id = prefix_id = _new_ids(former[0], len(spellings))
        ngrams = []
        for table, (start, stop) in zip(self.ngrams, pairwise(self.bounds[1:]), strict=True):
            kept = np.flatnonzero(keep[start:stop])
            prefix, word = table.export()[kept].T
            pairs = np.column_stack([prefix_id[prefix], word_id[word]])
            if sort:
                order = np.argsort(pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1])
                kept, pairs = kept[order], pairs[order]
            ngrams.append(pairs)
            former.append(kept + start)
            prefix_id = _new_ids(kept, stop - start)
        arrays = VocabularyArrays(*_pack([spellings[word] for word in chosen]), ngrams)
        return Vocabulary.from_arrays(arrays), np.concatenate(former)

    def with_parts_among(self, features: Mask) -> Mask:
        """Those of these features whose prefix and last word are among them too."""
        whole = features.copy()
        for level, table in enumerate(self.ngrams, 1):
            prefix, word = table.export().T
            has_parts = whole[prefix + self.bounds[level - 1]] & whole[word]
            whole[self.bounds[level] : self.bounds[level + 1]] &= has_parts
        return whole

    def missing_from(self, other: "Vocabulary") -> Mask:
        """The features that the other lacks, of the lengths that it has."""
        longest = min(self.longest, other.longest)
        _, theirs, ours = other.up_to(longest).union(self.up_to(longest))
        return np.pad(~np.isin(ours, theirs), (0, len(self) - len(ours)))

    def names(self, features: Ints) -> list[str]:
        """Each feature's words, joined by spaces."""
        utf8, ends, ngrams = self.to_arrays()
        blob, edges = utf8.tobytes(), [0, *ends.tolist()]
        names = [""] * len(features)
        for length, (start, stop) in enumerate(pairwise(self.bounds), 1):
            places = np.flatnonzero((features >= start) & (features < stop))
            prefix, columns = features[places] - start, []
            for pairs in reversed(ngrams[: length - 1]):
                prefix, word = pairs[prefix].T
                columns.append(word)
            rows = np.column_stack([prefix, *reversed(columns)]).tolist()
            for place, words in zip(places.tolist(), rows, strict=True):
                name = b" ".join([blob[edges[word] : edges[word + 1]] for word in words])
                names[place] = name.decode("utf-8", "surrogatepass")
        return names

    def _spellings(self) -> list[bytes]:
        utf8, ends = self.words.export()
        blob = utf8.tobytes()
        return [blob[begin:end] for begin, end in pairwise([0, *ends.tolist()])]

    def _extended(self, arrays: VocabularyArrays) -> tuple["Vocabulary", Ids]:
        words = _core.Words(self.words)
        ngrams = [_core.Pairs(table) for table in self.ngrams]
        ids = Vocabulary(words, ngrams).take_in(arrays)
        extended = Vocabulary(words, ngrams)
        starts = extended.bounds[:-1]
        return extended, np.concatenate([i + start for i, start in zip(ids, starts, strict=True)])


def _new_ids(kept: Ints, size: int) -> Ids:
    ids = np.full(size, -1, np.int32)
    ids[kept] = np.arange(len(kept))
    return ids
