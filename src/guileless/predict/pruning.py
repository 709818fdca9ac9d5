"""A formula cut down to a number of bytes.

A weight is worth what it moves an average row's logits by, squared: the share of rows that have
its feature x (the weight x its channel's usual scale) ** 2. At a given price for a byte, a weight
stays if it is worth its bytes, and a feature if its weights also pay for its place in the index.
The price is the lowest at which the file fits. What stays is rounded to one byte a weight.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless import _core
from guileless.arrays import Floats, Hashes, Mask, Singles
from guileless.features.sparse import Sparse
from guileless.members.terms import Formula, Term
from guileless.predict.packing import repacked
from guileless.predict.tables import ColumnTable, PackedFormula

_LEVELS = 127**2  # a byte stands for its square, with its sign
_FEATURE_BYTES = 11  # its place in the index, its share of the gaps, and its record's count
# New rows have a feature less often than the training rows did (absolute discounting).
_DISCOUNT = 0.7
_RARE = 2  # words in this few rows show which character n-grams unknown words have
_MERGED_BELOW = 0.03  # of the rows. From 0.01 to 0.1 did alike on held-out training rows
_LEAST_WORTH = 1e-9  # so that a feature which only counts towards a length stays if there is room
_FALLBACK_WORTH = 0.1  # it answers only for bare texts


class Pruned(NamedTuple):
    """The formulas once they fit the size, and how many features that left."""

    formulas: list[PackedFormula]
    features: int
    features_kept: int


def prune(
    formulas: Sequence[Formula],
    packed: Sequence[PackedFormula],
    rows: int,
    fits: Callable[[list[PackedFormula]], bool],
    most_bytes: int,
) -> Pruned:
    """The largest that `fits`; with no features at all, if none does."""
    priced = [
        _priced_tables(formula, whole, rows, _FALLBACK_WORTH if place else 1, most_bytes)
        for place, (formula, whole) in enumerate(zip(formulas, packed, strict=True))
    ]
    features = sum(table.features for tables in priced for table in tables)

    def at(price: float) -> Pruned:
        cut = [[table.at(price) for table in tables] for tables in priced]
        return Pruned(
            [f._replace(tables=[t for t, _ in own]) for f, own in zip(packed, cut, strict=True)],
            features,
            sum(kept for own in cut for _, kept in own),
        )

    low, high, best = -45.0, 15.0, at(1e30)  # log prices
    for _ in range(13):
        middle = (low + high) / 2
        if fits((tried := at(np.exp(middle))).formulas):
            high, best = middle, tried
        else:
            low = middle
    return best


class _PricedTable:
    """A table with what each weight is worth, so that it can be cut at any level."""

    def __init__(
        self,
        table: ColumnTable,
        keys: Hashes,
        weights: Sparse,
        worth: Singles,
        is_cell: Mask,
        most_bytes: int,
    ) -> None:
        """`worth` is each weight's. One in a slot that isn't a cell stays with its feature."""
        self.features = len(keys)
        self._table, self._keys, self._weights, self._worth = table, keys, weights, worth
        self._weight_bytes = 2 if len(table.values) <= 256 else 3
        # Most of a large model is out of the question. The search need only look at the rest.
        total = self._sum_by_feature(worth)
        likely = np.zeros(len(keys), bool)
        likely[np.argsort(-total)[: most_bytes // 4]] = True
        self._worth = worth[np.repeat(likely, weights.sizes)]
        self._keys, self._weights = keys[likely], weights.take(np.flatnonzero(likely))
        self._is_cell = is_cell[self._weights.index]

    def at(self, price: float) -> tuple[ColumnTable, int]:
        """The table, and how many features it has."""
        cost = np.float32(price * self._weight_bytes)
        profit = self._worth - cost
        is_wanted = (profit > 0) | ~self._is_cell
        stays = self._sum_by_feature(profit * is_wanted) > price * _FEATURE_BYTES
        kept = self._weights.where(np.repeat(stays, self._weights.sizes) & is_wanted)
        largest = np.zeros(kept.columns, np.float32)
        np.maximum.at(largest, kept.index, np.abs(kept.values))
        steps = np.where(largest > 0, largest, 1).astype(float) / _LEVELS
        levels = (kept.values / steps[kept.index]).astype(np.float32)
        table = self._table._replace(steps=steps.tolist(), weight_bytes=1)
        start = np.append(0, kept.start[1:][stays]).astype(np.int32)
        return repacked(table, self._keys[stays], start, kept.index, levels), int(stays.sum())

    def _sum_by_feature(self, per_weight: Singles) -> Floats:
        return _core.sum_by_feature(self._weights.start.astype(np.int32), per_weight.astype(float))


def _priced_tables(
    formula: Formula, packed: PackedFormula, rows: int, use: float, most_bytes: int
) -> list[_PricedTable]:
    classes, priced = len(packed.bias), []
    known_words = _features_a_row(formula.terms, formula.known.space.column, 1, 1, rows)
    for table in packed.tables:
        keys, start, slot, weight = _core.unpack(table)
        weights = Sparse(start.astype(np.int64), slot, weight, len(table.values))
        reading = table.column, table.tokenizer
        terms = [t for t in formula.terms if (t.space.column, t.space.tokenizer) == reading]
        document_frequency, of_grams = _document_frequency(keys, terms, packed.secret)
        usual_sums = weights.scaled(
            document_frequency / rows
        ).column_sums()  # taking every count as 1
        scales = np.zeros(weights.columns, np.float32)
        for channel in table.channels:
            squared = 1.0
            if channel.length:
                own, each, _, shortest, longest = channel.length
                squared = each * _features_a_row(terms, table.column, shortest, longest, rows)
                squared += 0 if own is None else usual_sums[own]
            scale = known_words**-channel.power / np.sqrt(squared if squared > 0 else 1)
            scales[channel.cells :][:classes] = scale
        share = use * np.maximum(document_frequency + of_grams - _DISCOUNT, 0.1) / rows
        if packed.head == "softmax":
            is_rare = (document_frequency > 0) & (document_frequency < _MERGED_BELOW * rows)
            weights = _merged(
                weights, is_rare, _worth(weights, share, scales), table, scales, classes
            )
            for channel in table.channels:
                weights = _centred(weights, channel.cells, classes)
        worth = _worth(weights, share, scales)
        priced.append(_PricedTable(table, keys, weights, worth, scales > 0, most_bytes))
    return priced


def _worth(weights: Sparse, share: Floats, scales: Singles) -> Singles:
    worth = np.repeat(share.astype(np.float32), weights.sizes)
    worth *= (weights.values * scales[weights.index]) ** 2 + _LEAST_WORTH
    return worth


def _merged(
    weights: Sparse,
    is_rare: Mask,
    worth: Singles,
    table: ColumnTable,
    scales: Singles,
    classes: int,
) -> Sparse:
    """With each rare feature's cells all in the channel that is worth most, at the usual scales.

    A row has such a feature once, where all values are 1, and the scales rise and fall together.
    """
    firsts = [channel.cells for channel in table.channels]
    if len(firsts) < 2:
        return weights
    of_slot = np.bincount(weights.index, worth, weights.columns)
    leader = max(firsts, key=lambda first: of_slot[first:][:classes].sum())
    new_slot, gain = np.arange(weights.columns), np.ones(weights.columns)
    for first in firsts:
        new_slot[first:][:classes] = np.arange(leader, leader + classes)
        gain[first:][:classes] = scales[first] / scales[leader]
    moves = Sparse.of_sizes(np.ones(weights.columns, int), new_slot, gain, weights.columns)
    are_rare = np.repeat(is_rare, weights.sizes)
    return weights.where(are_rare).times(moves, 1).plus(weights.where(~are_rare), 1)


def _features_a_row(
    terms: Sequence[Term], column: str | None, shortest: int, longest: int, rows: int
) -> float:
    totals = [
        term.document_frequency[bounds[shortest - 1] : bounds[longest]].sum() / rows
        for term in terms
        if term.document_frequency is not None
        and term.space.column == column
        and longest < len(bounds := term.space.vocabulary.bounds)
    ]
    return float(max([1, *totals]))


def _document_frequency(
    keys: Hashes, terms: list[Term], secret: tuple[int, int]
) -> tuple[Floats, Floats]:
    """How many training rows have each key's feature; and each character n-gram, in a rare word."""
    of_features, of_grams = np.zeros((2, len(keys)))

    def note(document_frequency: Floats, own_keys: Hashes, own: NDArray[Any]) -> None:
        order = np.argsort(own_keys[: len(own)])
        places = np.searchsorted(keys, own_keys[order]).clip(max=len(keys) - 1)
        is_there = keys[places] == own_keys[order]
        places = places[is_there]
        document_frequency[places] = np.maximum(document_frequency[places], own[order[is_there]])

    for term in terms:
        if term.document_frequency is None or len(keys) == 0:
            continue
        words, ngrams = term.space.vocabulary.words, term.space.vocabulary.ngrams
        note(of_features, _core.feature_keys(words, ngrams, secret, False), term.document_frequency)
        if term.spelling:
            grams = _core.Words(term.spelling.grams.words)
            rare = np.where(term.document_frequency <= _RARE, term.document_frequency, 0)[
                : len(words)
            ]
            in_rare = Sparse(*_core.cut_words(words, grams)).scaled(rare).column_sums()
            note(of_grams, _core.feature_keys(grams, [], secret, True), in_rare)
    return of_features, of_grams


def _centred(weights: Sparse, first: int, classes: int) -> Sparse:
    """Less each feature's median cell, which a softmax ignores. More cells are then near 0."""
    label = np.arange(weights.columns, dtype=np.int32) - first
    cells = weights.renumbered(np.where((label >= 0) & (label < classes), label, -1), classes)
    is_full = cells.sizes > classes / 2
    median = np.partition(cells.take(np.flatnonzero(is_full)).dense(), classes // 2)[
        :, classes // 2
    ]
    slots = np.tile(first + np.arange(classes), len(median))
    shift = Sparse.of_sizes(is_full * classes, slots, np.repeat(-median, classes), weights.columns)
    return weights.plus(shift, 1)
