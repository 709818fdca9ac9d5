"""Folds a formula's terms into tables, so that a feature costs one look-up for all members."""

import os
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless import _core
from guileless.arrays import Floats, Hashes, Ids
from guileless.features.encoded import NgramRange
from guileless.features.spaces import FeatureSpace
from guileless.features.vocabulary import Vocabulary
from guileless.members.terms import CellWeights, Formula, KnownWords, Length, Term
from guileless.predict.tables import (
    Channel,
    ChannelLength,
    ColumnTable,
    KnownSlot,
    PackedFormula,
    Value,
)

_VALUES = {"binary": Value.BINARY, "count": Value.COUNT, "log": Value.LOG}
_SQUARES = {"binary": Value.BINARY, "count": Value.COUNT_SQUARED, "log": Value.LOG_SQUARED}
_SLOTS_BESIDE_CELLS = 8  # more than a term, the spelling's mark and known_words take together


class Block(NamedTuple):
    """As `Block` in core/feature_table.h."""

    first_slot: int
    first: int
    last: int
    weight: NDArray[Any]
    start: Ids | None = None
    label: Ids | None = None
    factor: Floats | None = None
    scale: float = 1
    feature_of: Ids | None = None


class _Features(NamedTuple):
    """The part of a vocabulary that a term reads."""

    vocabulary: Vocabulary
    ngram_range: NgramRange
    are_grams: bool = False

    @property
    def span(self) -> tuple[int, int]:
        bounds = self.vocabulary.bounds
        return bounds[self.ngram_range[0] - 1], bounds[self.ngram_range[1]]


def pack(formula: Formula, *, to_freeze: bool = False) -> PackedFormula:
    """Weights keep 64 bits only if every term has them, and never in a frozen file."""
    classes = len(formula.bias)
    known = formula.known
    layouts = [_Layout(known.space, classes)]
    # Terms with a spelling go first, since its mark must be a table's first slot.
    for term in sorted(formula.terms, key=lambda term: term.spelling is None):
        layout = next((each for each in layouts if each.takes(term)), None)
        if layout is None:
            layouts.append(layout := _Layout(term.space, classes))
        layout.add(term)
    known_slot = KnownSlot(0, layouts[0].add_known(known), known.length)
    is_wide = not to_freeze and all(term.cells.weight.itemsize == 8 for term in formula.terms)
    secret = int.from_bytes(os.urandom(8)), int.from_bytes(os.urandom(8))
    factors = np.zeros(classes) if formula.log_factors is None else formula.log_factors
    tables = [layout.packed(secret, 8 if is_wide else 4) for layout in layouts]
    if to_freeze:
        tables = [repacked(table, *_core.unpack(table)) for table in tables]
    return PackedFormula(
        secret,
        tables,
        known_slot,
        list(map(float, formula.bias)),
        list(map(float, factors)),
        formula.head,
        formula.dense,
    )


def repacked(
    table: ColumnTable, keys: Hashes, start: Ids, slot: Ids, weight: NDArray[np.float32]
) -> ColumnTable:
    """With these features, in this order. That of a vocabulary would retrace the training texts."""
    block = Block(0, 0, len(keys), weight, start, slot)
    index, records, homes = _core.pack(keys, [block], len(table.values), table.weight_bytes, True)
    return table._replace(index_bytes=index, record_bytes=records, homes=homes)


class _Layout:
    """Gives out one table's slots. Terms that need the same sum share its slot."""

    def __init__(self, space: FeatureSpace, classes: int) -> None:
        self._column, self._tokenizer, self._classes = space.column, space.tokenizer, classes
        self._values: list[int] = []
        self._blocks: list[tuple[_Features, Block]] = []
        self._shared: dict[Hashable, int] = {}
        self._channels: dict[Hashable, Channel] = {}
        self._spelling: tuple[int, float] | None = None

    def takes(self, term: Term) -> bool:
        has_room = len(self._values) + self._classes + _SLOTS_BESIDE_CELLS <= _core.MAX_SLOTS
        reads_alike = (term.space.column, term.space.tokenizer) == (self._column, self._tokenizer)
        return reads_alike and has_room and not (term.spelling and self._values)

    def add_known(self, known: KnownWords) -> int:
        features = _Features(known.space.vocabulary, (known.length, known.length))
        mask = None if known.mask is None else known.mask[: features.span[1]]
        return self._sum_of(features, Value.COUNT, mask)

    def add(self, term: Term) -> None:
        features = _Features(term.space.vocabulary, term.ngram_range)
        value = _VALUES[term.value]
        if term.spelling:
            self._sum_of(features, Value.BINARY, None)
        length = term.length and self._length(term, term.length, features)
        key = value, length, term.power, term.uses_penalty
        if key not in self._channels:
            cells = self._new_slots(value, self._classes)
            self._channels[key] = Channel(cells, [], length, float(term.power), term.uses_penalty)
        channel = self._channels[key]
        self._add_cells(features, channel, term.cells, term.factor, term.weight)
        if term.per_class is not None and term.per_class.any():
            slot = self._sum_of(features, value, term.factor)
            channel.spreads.append((slot, (term.weight * term.per_class).tolist()))
        if term.per_feature is not None:
            shared = term.per_feature if term.factor is None else term.per_feature * term.factor
            slot = self._new_slots(value, 1)
            self._add_column(features, slot, shared)
            channel.spreads.append((slot, [float(term.weight)] * self._classes))
        if term.spelling:
            grams = _Features(term.spelling.grams, (1, 1), True)
            self._add_cells(grams, channel, term.spelling.cells, None, term.weight)
            self._spelling = self._spelling or (0, 0.0)

    def packed(self, secret: tuple[int, int], weight_bytes: int) -> ColumnTable:
        keys, blocks = self._numbered(secret)
        slots = len(self._values)
        index, records, homes = _core.pack(keys, blocks, slots, weight_bytes, weight_bytes < 8)
        ranges = [features.ngram_range for features, _ in self._blocks]
        return ColumnTable(
            self._column,
            self._tokenizer,
            min(shortest for shortest, _ in ranges),
            max(longest for _, longest in ranges),
            self._values,
            [1.0] * slots,
            list(self._channels.values()),
            self._spelling,
            weight_bytes,
            index,
            records,
            homes,
        )

    def _length(self, term: Term, length: Length, features: _Features) -> ChannelLength:
        """Every feature counts `each`, so a known one's slot holds only the difference."""
        value, slot = _SQUARES[term.value], None
        each = 0.0 if term.spelling else float(length.unknown)
        if length.squared is not None or each != 1:
            slot = self._new_slots(value, 1)
            self._add_column(features, slot, length.squared, less=each)
        if term.spelling and slot is not None:
            grams, _, (squared, unknown) = term.spelling
            self._add_column(_Features(grams, (1, 1), True), slot, squared, less=unknown)
            self._spelling = slot, float(unknown)
        return ChannelLength(slot, each, int(value), *term.ngram_range)

    def _new_slots(self, value: Value, count: int) -> int:
        self._values += [int(value)] * count
        return len(self._values) - count

    def _sum_of(self, features: _Features, value: Value, weights: NDArray[Any] | None) -> int:
        if weights is not None and (weights[slice(*features.span)] == 1).all():
            weights = None
        key = features, value, None if weights is None else id(weights)
        if key not in self._shared:
            self._shared[key] = self._new_slots(value, 1)
            self._add_column(features, self._shared[key], weights)
        return self._shared[key]

    def _add_column(
        self, features: _Features, slot: int, weights: NDArray[Any] | None, less: float = 0
    ) -> None:
        if weights is None:
            weights = np.ones(features.span[1], np.float32)
        if less or weights.dtype.kind != "f":
            weights = np.subtract(weights, less, dtype=np.float64)
        assert len(weights) >= features.span[1]
        self._blocks.append((features, Block(slot, *features.span, np.ascontiguousarray(weights))))

    def _add_cells(
        self,
        features: _Features,
        channel: Channel,
        cells: CellWeights,
        factor: NDArray[Any] | None,
        scale: float,
    ) -> None:
        assert len(cells.start) > features.span[1]
        block = Block(
            channel.cells,
            *features.span,
            np.ascontiguousarray(cells.weight),
            np.ascontiguousarray(cells.start, np.int32),
            np.ascontiguousarray(cells.label, np.int32),
            None if factor is None else np.ascontiguousarray(factor, np.float64),
            float(scale),
        )
        self._blocks.append((features, block))

    def _numbered(self, secret: tuple[int, int]) -> tuple[Hashes, list[Block]]:
        """The keys of all the vocabularies, each once, and the blocks told where theirs are."""
        longest: dict[tuple[Vocabulary, bool], int] = {}
        for (vocabulary, (_, length), are_grams), _ in self._blocks:
            longest[vocabulary, are_grams] = max(length, longest.get((vocabulary, are_grams), 1))
        own_keys = {
            (v, are_grams): _core.feature_keys(v.words, v.ngrams[: length - 1], secret, are_grams)
            for (v, are_grams), length in longest.items()
        }
        keys, numbers = _united(own_keys)
        return keys, [
            block._replace(feature_of=numbers.get((features.vocabulary, features.are_grams)))
            for features, block in self._blocks
        ]


def _united(keys: dict[Any, Hashes]) -> tuple[Hashes, dict[Any, Ids]]:
    if len(keys) == 1:
        return next(iter(keys.values())), {}
    table = _core.Pairs()  # it numbers any 64 bits
    places = {source: table.add(own.view(np.int32).reshape(-1, 2)) for source, own in keys.items()}
    united, numbers = np.empty(len(table), np.uint64), {}
    for source, place in places.items():
        united[place] = keys[source]
        numbers[source] = np.full(len(table), -1, np.int32)
        numbers[source][place] = np.arange(len(place), dtype=np.int32)
    return united, numbers
