"""Members as the arrays of a model file. What is read is checked, since the core trusts it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Arrays
from guileless.errors import require
from guileless.features.label_sets import LARGEST_KEY
from guileless.features.sparse import Sparse
from guileless.features.vocabulary import Vocabulary, VocabularyArrays
from guileless.limits import MAX_NGRAM_LENGTH
from guileless.members.counts import Counts, starts_of
from guileless.members.seen import SeenRows
from guileless.members.settings import View

_LARGEST_COUNT = 2**53
_LARGEST_ID = 2**31 - 2
LARGEST_SUM = 1e15  # far from overflow in 32 bits, whatever it is multiplied by


def narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Whole numbers take the smallest type that holds them."""
    largest = values.max(initial=0)
    if values.min(initial=0) < 0 or largest > _LARGEST_COUNT:
        return np.ascontiguousarray(values)
    narrow = values.astype(np.min_scalar_type(int(largest)))
    return narrow if np.array_equal(narrow, values) else np.ascontiguousarray(values)


def _stored_views(views: Any) -> list[View]:
    return sorted(view for view in views if view.weighting != "binary")


def vocabulary_to_arrays(vocabulary: Vocabulary) -> Arrays:
    utf8, word_ends, ngrams = vocabulary.to_arrays()
    return {
        "word_bytes": utf8,
        "word_sizes": np.diff(word_ends, prepend=0),
        **{f"ngrams_{length}": pairs.ravel() for length, pairs in enumerate(ngrams, 2)},
    }


def table_to_arrays(table: Sparse, name: str) -> Arrays:
    arrays = {f"{name}_sizes": narrowed(table.sizes), f"{name}_value": table.values}
    return arrays | ({f"{name}_index": narrowed(table.index)} if table.columns > 1 else {})


def counts_to_arrays(counts: Counts, prefix: str) -> Arrays:
    counts = counts.tidied(sort=True)
    arrays = {
        **vocabulary_to_arrays(counts.vocabulary),
        "feature_cells": np.diff(counts.cell_start),
        "cell_class": counts.cell_label,
        "cell_documents": counts.documents,
        "class_rows": counts.class_rows,
        "class_weight": counts.class_weight,
        **{f"sums_{i}": counts.sums[view] for i, view in enumerate(_stored_views(counts.sums))},
    }
    if counts.weighted_documents is not None:
        arrays["cell_weighted_documents"] = counts.weighted_documents
    return {prefix + name: narrowed(values) for name, values in arrays.items()}


def seen_to_arrays(seen: SeenRows) -> Arrays:
    arrays = {"seen_hash": seen.fingerprints, "seen_class": narrowed(seen.labels)}
    optional = {"seen_weight": seen.weights, "seen_tokens": seen.token_hashes}
    if seen.class_codes is not None:
        arrays["seen_class_codes"] = narrowed(seen.class_codes)
    if seen.held_out is not None:  # -1 stands for NaN, which no range admits.
        arrays["seen_held_out"] = np.nan_to_num(seen.held_out, nan=-1).ravel()
    return arrays | {name: values for name, values in optional.items() if values is not None}


class CheckedArrays:
    """Raises ValueError on whatever is missing, or has the wrong type, size or range."""

    def __init__(self, arrays: Arrays, prefix: str = "") -> None:
        self._arrays, self._prefix = arrays, prefix

    def __contains__(self, name: str) -> bool:
        return self._prefix + name in self._arrays

    def within(self, prefix: str) -> "CheckedArrays":
        return CheckedArrays(self._arrays, self._prefix + prefix)

    def whole(
        self, name: str, size: int | None, low: int, high: int, dtype: type = np.int32
    ) -> NDArray[Any]:
        return self.checked(name, size, low, high, "u").astype(dtype, copy=False)

    def real(self, name: str, size: int, low: float = 0) -> NDArray[np.float64]:
        return self.checked(name, size, low, 1e150, "uf").astype(np.float64, copy=False)

    def table(self, name: str, rows: int, columns: int) -> Sparse:
        sizes = self.whole(f"{name}_sizes", rows, 0, columns)
        cells = int(sizes.sum(dtype=np.int64))
        require(cells <= _LARGEST_ID, "there are too many cells")
        value = self.checked(f"{name}_value", cells, -LARGEST_SUM, LARGEST_SUM, "uf")
        index = np.zeros(cells, np.int32)
        if columns > 1:
            index = self.whole(f"{name}_index", cells, 0, columns - 1)
        table = Sparse.of_sizes(sizes, index, value, columns)
        rises = np.append(np.diff(index, prepend=-1) > 0, True)
        rises[table.start] = True
        require(rises.all(), f"{name} is out of order")
        return table

    def counts(self, views: list[View], classes: int) -> Counts:
        vocabulary = self.vocabulary()
        sizes = self.whole("feature_cells", len(vocabulary), 1, classes)
        cells = int(sizes.sum(dtype=np.int64))
        require(cells <= _LARGEST_ID, "there are too many cells")
        start, label = starts_of(sizes), self.whole("cell_class", cells, 0, classes - 1)
        rises = np.diff(label, prepend=-1) > 0
        rises[start[:-1]] = True
        require(rises.all(), "a feature's classes are out of order")
        require(all(v.ngram_range[1] <= vocabulary.longest for v in views), "n-grams are missing")
        weighted = "cell_weighted_documents"
        counts = Counts(
            vocabulary,
            start,
            label,
            self.whole("cell_documents", cells, 1, _LARGEST_COUNT, np.float64),
            self.real(weighted, cells, 1e-150) if weighted in self else None,
            {
                view: self.real(f"sums_{i}", int(start[vocabulary.bounds[view.ngram_range[1]]]))
                for i, view in enumerate(_stored_views(views))
            },
            self.whole("class_rows", classes, 0, _LARGEST_COUNT, np.int64),
            self.real("class_weight", classes),
        )
        # Forgetting leaves rounding in the weights; this bound is enough to keep each idf above 0.
        is_light = (counts.presence <= 2 * counts.class_weight[label]).all()
        is_possible = counts.class_rows.any() and is_light and counts.is_possible()
        require(is_possible, "its counts contradict each other")
        return counts

    def seen(self, classes: int, is_multilabel: bool) -> SeenRows:
        hashes = self.whole("seen_hash", None, 0, 2**64 - 1, np.uint64)
        weights = self.real("seen_weight", len(hashes)) if "seen_weight" in self else None
        tokens = None
        if "seen_tokens" in self:
            tokens = self.whole("seen_tokens", len(hashes), 0, 2**64 - 1, np.uint64)
        highest = LARGEST_KEY if is_multilabel else classes - 1
        labels = self.whole("seen_class", len(hashes), 0, highest)
        codes = None
        if "seen_class_codes" in self:
            codes = self.whole("seen_class_codes", classes, 0, _LARGEST_ID // 2)
        held_out = None
        if "seen_held_out" in self:
            stored = self.checked("seen_held_out", len(hashes) * classes, -1, 1, "f")
            held_out = stored.reshape(-1, classes).astype(np.float16)
            held_out[(held_out < 0).any(1)] = np.nan
        return SeenRows(hashes, labels, weights, tokens, codes, held_out)

    def vocabulary(self) -> Vocabulary:
        utf8 = self.whole("word_bytes", None, 0, 255, np.uint8)
        sizes = self.whole("word_sizes", None, 1, _LARGEST_ID, np.int64)
        ends = np.cumsum(sizes)
        require(sizes.sum() == len(utf8), "the words' sizes don't add up")
        utf8.tobytes().decode("utf-8", "surrogatepass")
        require((utf8[ends - sizes] & 0xC0 != 0x80).all(), "a word starts within a character")
        ngrams: list[NDArray[np.int32]] = []
        for length in range(2, MAX_NGRAM_LENGTH + 1):
            if f"ngrams_{length}" not in self:
                break
            pairs = self.whole(f"ngrams_{length}", None, 0, _LARGEST_ID).reshape(-1, 2)
            prefixes = len(ngrams[-1]) if ngrams else len(sizes)
            prefix, word = pairs.T
            in_range = (prefix < prefixes).all() and (word < len(sizes)).all()
            require(in_range, "an n-gram names a word that isn't there")
            ngrams.append(pairs)
        vocabulary = Vocabulary.from_arrays(VocabularyArrays(utf8, ends, ngrams))
        require(len(vocabulary) == len(sizes) + sum(map(len, ngrams)), "a feature is listed twice")
        return vocabulary

    def checked(
        self, name: str, size: int | None, low: float, high: float, kinds: str
    ) -> NDArray[Any]:
        require(name in self, f"{name} is missing")
        values = self._arrays[self._prefix + name]
        require(values.dtype.kind in kinds, f"{name} has the wrong type")
        require(values.ndim == 1 and size in (None, len(values)), f"{name} has the wrong size")
        in_range = len(values) == 0 or low <= values.min().item() <= values.max().item() <= high
        require(in_range, f"{name} is out of range")
        return values
