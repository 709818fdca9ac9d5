"""A formula laid out for the core: a table for each column and tokenizer.

A table gives each feature a record of weights, one for each slot that it adds to. A row's sum in
a slot is that of value(count) x weight x step over its features, and channels make logits of the
sums. core/feature_table.h has the bytes, and core/predict.h the arithmetic.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless import _core
from guileless.arrays import Floats
from guileless.features.inputs import Inputs
from guileless.features.tokenizer import Tokenizer
from guileless.members.terms import DenseTerm, HeadName


class Value(IntEnum):
    """As `Value` in core/predict.h."""

    BINARY = 0
    COUNT = 1
    LOG = 2
    COUNT_SQUARED = 3
    LOG_SQUARED = 4


class ChannelLength(NamedTuple):
    """length ** 2 = the slot's sum + each x the sum of `value` over n-grams of these lengths."""

    slot: int | None
    each: float
    value: int
    shortest: int
    longest: int


class Channel(NamedTuple):
    """The terms that share a value and a scale.

    Class c gains scale x (sums[cells + c] + the sum over spreads of sums[slot] x per_class[c]).
    """

    cells: int
    spreads: list[tuple[int, list[float]]]  # (slot, per_class)
    length: ChannelLength | None
    power: float
    uses_penalty: bool


class ColumnTable(NamedTuple):
    """One column's features under one tokenizer: a hash index, and a record of weights for each."""

    column: str | None
    tokenizer: Tokenizer
    shortest: int
    longest: int
    values: list[int]  # for each slot
    steps: list[float]  # for each slot
    channels: list[Channel]
    # A word with nothing in slot 0 adds its character n-grams, and for each so much to this slot.
    spelling: tuple[int, float] | None
    weight_bytes: int
    index_bytes: NDArray[np.uint8]
    record_bytes: NDArray[np.uint8]
    homes: int


class KnownSlot(NamedTuple):
    """The slot whose sum is a row's number of known words."""

    table: int
    slot: int
    length: int


class PackedFormula(NamedTuple):
    """A `Formula` as the core's kernel reads it."""

    secret: tuple[int, int]  # that the features' keys are made with
    tables: list[ColumnTable]
    known: KnownSlot
    bias: list[float]
    log_factors: list[float]
    head: HeadName
    dense: DenseTerm | None = None

    @property
    def columns(self) -> list[str]:
        """Those that it reads beside the joined text."""
        return list(dict.fromkeys(t.column for t in self.tables if t.column is not None))

    def kernel(self, vector_bits: int = 512) -> _core.Kernel:
        """The core checks every slot that the formula names, and raises ValueError."""
        return _core.Kernel(self, tuple(t.tokenizer.scanning() for t in self.tables), vector_bits)

    def prepare(self, inputs: Inputs) -> list[_core.Texts]:
        """Each table's column, as the kernel reads it."""
        return [table.tokenizer.prepare(inputs.column(table.column)) for table in self.tables]

    def addend(self, inputs: Inputs, threads: int) -> Floats | None:
        """The dense term's part of the logits, [row, class]."""
        return self.dense and self.dense.scores(inputs.texts, threads)
