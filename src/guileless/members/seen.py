"""A hash and the label of each row a model has learned, so that it can recognise them."""

from dataclasses import dataclass, replace

import numpy as np

from guileless.arrays import Floats, Halves, Hashes, Ids, Ints, Mask
from guileless.features.label_sets import set_keys
from guileless.features.rows import Rows
from guileless.features.sampling import labelled_hashes, rank_within
from guileless.lazy import lazy
from guileless.limits import MAX_KEPT_SCORES, MAX_REMEMBERED_ROWS


@dataclass(frozen=True, eq=False)
class SeenRows:
    """The latest rows, oldest first."""

    fingerprints: Hashes
    labels: Ids
    weights: Floats | None = None
    # Under some tokenizers, copies differ in their tokens. Forgetting needs to tell them apart.
    token_hashes: Hashes | None = None
    # With several labels a row, `labels` are hashes of class numbers, which can't be redone when
    # the classes are renumbered. These are the numbers that the classes are then hashed by.
    class_codes: Ids | None = None
    # [row, class]: probabilities from the fold that held the row out; NaN if none did. The model's
    # own are too sure of a row that it has learned.
    held_out: Halves | None = None

    @classmethod
    def none(cls) -> "SeenRows":
        return cls(np.empty(0, np.uint64), np.empty(0, np.int32))

    def latest(self) -> "SeenRows":
        return self.take(np.arange(max(0, len(self) - MAX_REMEMBERED_ROWS), len(self)))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Ints) -> "SeenRows":
        weights = None if self.weights is None else self.weights[rows]
        tokens = None if self.token_hashes is None else self.token_hashes[rows]
        held_out = None if self.held_out is None else self.held_out[rows]
        return SeenRows(
            self.fingerprints[rows], self.labels[rows], weights, tokens, self.class_codes, held_out
        )

    def without(self, rows: Ints) -> "SeenRows":
        return self.take(np.delete(np.arange(len(self)), rows)) if len(rows) else self

    def relabelled(self, new_label: Ids, classes: int) -> "SeenRows":
        return replace(self._with_columns(new_label, classes), labels=new_label[self.labels])

    def recoded(self, new_label: Ids, classes: int) -> "SeenRows":
        """`relabelled`, for rows with several labels."""
        old = np.arange(len(new_label)) if self.class_codes is None else self.class_codes
        codes = (old.max() + 1 + np.arange(classes)).astype(np.int32)
        codes[new_label] = old
        return replace(self._with_columns(new_label, classes), class_codes=codes)

    def label_keys(self, rows: Rows) -> Ids:
        """These rows' labels, as `labels` would hold them."""
        sets = rows.label_sets
        return rows.labels if sets is None else set_keys(sets, self.class_codes)

    def plus(self, later: "SeenRows") -> "SeenRows":
        return self.then(later).latest()

    def then(self, later: "SeenRows") -> "SeenRows":
        """All of both, however many they are."""
        if len(self) == 0:
            return replace(later, class_codes=self.class_codes)
        weights = tokens = held_out = None
        if self.held_out is not None and self.held_out.shape[1] * len(later) <= MAX_KEPT_SCORES:
            held_out = np.pad(self.held_out, ((0, len(later)), (0, 0)), constant_values=np.nan)
        if self.token_hashes is not None and later.token_hashes is not None:
            tokens = np.concatenate([self.token_hashes, later.token_hashes])
        if self.weights is not None or later.weights is not None:
            sides = [np.ones(len(s)) if s.weights is None else s.weights for s in (self, later)]
            weights = np.concatenate(sides)
        return SeenRows(
            np.concatenate([self.fingerprints, later.fingerprints]),
            np.concatenate([self.labels, later.labels]),
            weights,
            tokens,
            self.class_codes,
            held_out,
        )

    def has_text(self, fingerprints: Hashes) -> Mask:
        """An empty text, whose fingerprint is 0, is nobody's copy."""
        return (_occurrences(self._sorted_texts, fingerprints) > 0) & (fingerprints != 0)

    def held_out_of(self, fingerprints: Hashes) -> tuple[Ints, Floats]:
        """Which of these texts it has held-out probabilities for, and those."""
        known, place = self._scored
        found = np.searchsorted(known, fingerprints)
        rows = np.flatnonzero(np.append(known, np.uint64(0))[found] == fingerprints)
        rows = rows[fingerprints[rows] != 0]
        table = np.empty((0, 1)) if self.held_out is None else self.held_out
        return rows, table[place[found[rows]]].astype(float)

    def times_learned(self, fingerprints: Hashes, labels: Ids) -> Ints:
        return _occurrences(self._by_key[0], labelled_hashes(fingerprints, labels))

    def match(self, fingerprints: Hashes, labels: Ids) -> Ints:
        """A different remembered row for each one given, or -1 once its copies have run out."""
        keys = labelled_hashes(fingerprints, labels)
        sorted_keys, position = self._by_key
        place = np.searchsorted(sorted_keys, keys, "right") - 1 - rank_within(keys)
        found = place >= np.searchsorted(sorted_keys, keys)
        return np.where(found, np.append(position, -1)[np.where(found, place, -1)], -1)

    def _with_columns(self, new_label: Ids, classes: int) -> "SeenRows":
        if self.held_out is None:
            return self
        moves = (new_label[:, None] == np.arange(classes)).astype(np.float32)
        return replace(self, held_out=(self.held_out @ moves).clip(max=1).astype(np.float16))

    @lazy
    def _scored(self) -> tuple[Hashes, Ints]:
        """The sorted fingerprints of the rows with held-out probabilities, and their places."""
        rows = np.flatnonzero([] if self.held_out is None else ~np.isnan(self.held_out[:, 0]))
        known, first = np.unique(self.fingerprints[rows], return_index=True)
        return known, rows[first]

    @lazy
    def _sorted_texts(self) -> Hashes:
        return np.sort(self.fingerprints)

    @lazy
    def _by_key(self) -> tuple[Hashes, Ints]:
        keys = labelled_hashes(self.fingerprints, self.labels)
        order = np.argsort(keys, kind="stable")
        return keys[order], order


def _occurrences(ordered: Hashes, wanted: Hashes) -> Ints:
    return np.searchsorted(ordered, wanted, "right") - np.searchsorted(ordered, wanted)
