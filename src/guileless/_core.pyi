"""The compiled core. Its headers in core/ say what each call computes."""

from typing import Any, Protocol, overload

import numpy as np
from numpy.typing import NDArray

_Bytes = NDArray[np.uint8]
_Ids = NDArray[np.int32]
_Longs = NDArray[np.int64]
_Hashes = NDArray[np.uint64]
_Floats = NDArray[np.float64]
_Cells = tuple[_Ids, _Ids, _Floats, _Floats]

TABLES_PER_PASS: int

class Words:
    def find(self, others: Words, /) -> _Ids: ...
    def __init__(self, copy_of: Words = ..., /) -> None: ...
    def __len__(self) -> int: ...
    def add(self, utf8: _Bytes, ends: _Longs, /) -> _Ids: ...
    def export(self) -> tuple[_Bytes, _Longs]: ...

class Pairs:
    def find(self, pairs: _Ids, /) -> _Ids: ...
    def __init__(self, copy_of: Pairs = ..., /) -> None: ...
    def __len__(self) -> int: ...
    def add(self, pairs: _Ids, /) -> _Ids: ...
    def export(self) -> _Ids: ...

class Texts:
    def lengths(self) -> _Longs: ...
    @overload
    def __init__(self, strings: tuple[str | bytes, ...], /) -> None: ...
    @overload
    def __init__(self, utf8: _Bytes, begin: _Longs, end: _Longs, /) -> None: ...
    @property
    def longest(self) -> int: ...

class _Rules(Protocol):
    def describe_raw(self, code_point: int) -> list[tuple[bytes, int]] | None: ...
    def describe_normalised(self, code_point: int) -> list[tuple[bytes, int]]: ...
    def normalise_to_utf8(self, text: str) -> bytes: ...

class Tokenizer:
    def __init__(self, rules: _Rules, /) -> None: ...
    def split(self, texts: Texts, row: int, /) -> list[bytes]: ...
    def fingerprints(self, texts: Texts, threads: int, /) -> _Hashes: ...
    def encode(
        self,
        texts: Texts,
        stop_words: Words | None,
        drop_single_characters: bool,
        words: Words,
        ngrams: list[Pairs],
        learn: bool,
        threads: int,
    ) -> tuple[_Longs, _Ids, _Ids, _Hashes, int]: ...
    def count(
        self,
        texts: Texts,
        labels: _Ids,
        stop_words: Words | None,
        drop_single_characters: bool,
        words: Words,
        ngrams: list[Pairs],
        threads: int,
    ) -> tuple[_Cells, _Hashes]: ...

class Layout:
    def __init__(self, start: _Ids, label: _Ids, factor: _Floats | None, classes: int) -> None: ...
    def sum_by_class(self, documents: _Floats, values: _Floats, /) -> tuple[_Floats, _Floats]: ...

class Weights:
    def __init__(self, per_class: _Floats, per_cell: _Floats, /) -> None: ...

def sum_by_feature(start: _Ids, values: _Floats, /) -> _Floats: ...
def log_of_one_plus(values: _Floats) -> None: ...
def best_classes(scores: _Floats, bias: _Floats, tolerance: float, /) -> NDArray[np.int16]: ...
def find_crossings(
    height: _Floats, slope: _Floats, lowest: float, tolerance: float, /
) -> tuple[_Longs, _Floats, _Longs, _Longs, _Longs]: ...
def resample(totals: _Floats, draws: _Floats, /) -> _Floats: ...
def select_cells(start: _Ids, documents: _Floats, features: _Ids, /) -> tuple[_Ids, _Longs]: ...

class Entries:
    def __init__(self, begin: _Longs, end: _Longs, index: _Ids, count: _Ids, /) -> None: ...
    def find_cells(self, labels: _Ids, features: int, threads: int, /) -> tuple[_Cells, _Ids]: ...
    def tally(self, by_count: _Floats, scale: _Floats | None, size: int) -> _Floats: ...
    def feature_sums(self, by_count: _Floats, weight: _Floats | None, threads: int) -> _Floats: ...

_Singles = NDArray[np.float32]
_Matrix = tuple[_Longs, _Ids, _Singles | None, int]

FEW_LANES: int
MANY_LANES: int

class Matrix:
    def __init__(
        self, start: _Longs, index: _Ids, value: _Singles | None, columns: int
    ) -> None: ...
    def transposed(self) -> _Matrix: ...
    def renumbered(self, new_column: _Ids, columns: int, /) -> _Matrix: ...
    def product(self, right: Matrix, threads: int, /) -> _Matrix: ...
    def squared_lengths(self, parts: Matrix | None, gain: _Singles, threads: int) -> _Singles: ...
    def column_kinds(self) -> _Ids: ...

def reuse_freed_memory() -> None: ...
def cut_words(words: Words, grams: Words, /) -> _Matrix: ...
def descend(
    matrix: Matrix,
    parts: Matrix | None,
    scale: _Singles,
    gain: _Singles,
    squares: _Singles | None,
    first_prunable: int,
    cost: _Singles,
    own: _Singles,
    base: _Singles | None,
    bias_gain: float,
    slack: float,
    order: _Ids,
    calming_steps: int,
    sums: _Singles | None = ...,
    may_use_avx2: bool = ...,
) -> tuple[_Singles, _Singles]: ...
def squared_ratios(
    by_column: Matrix, cost: _Singles, log_of: _Singles, offset: _Singles, /
) -> _Singles: ...

class Postings:
    def __init__(self, rows: Entries, keep: NDArray[np.bool_], /) -> None: ...
    def used(self) -> _Ids: ...
    def scores(
        self, by_count: _Floats, scale: _Floats | None, layout: Layout, weights: list[Weights]
    ) -> _Floats: ...

MAX_SLOTS: int

def feature_keys(
    words: Words, ngrams: list[Pairs], secret: tuple[int, int], are_grams: bool, /
) -> _Hashes: ...
def pack(
    keys: _Hashes, blocks: list[Any], slots: int, weight_bytes: int, compact: bool, /
) -> tuple[_Bytes, _Bytes, int]: ...
def unpack(table: Any, /) -> tuple[_Hashes, _Ids, _Ids, NDArray[np.float32]]: ...
def check_table(table: Any, /) -> None: ...

class Kernel:
    def __init__(self, formula: Any, scannings: tuple[Any, ...], use_vectors: bool, /) -> None: ...
    def answer(
        self,
        columns: list[Texts],
        addend: _Floats | None,
        threads: int,
        confidence: bool = False,
        logits: bool = False,
        probabilities: bool = False,
    ) -> tuple[_Longs, _Floats, _Floats, _Floats, _Floats, _Floats]: ...
    def choose_one(self, text: str, /) -> int: ...
    def probabilities_of_one(self, text: str, /) -> _Floats: ...
    def parts(
        self, columns: list[Texts], table: int, slots: list[int], /
    ) -> tuple[_Ids, _Ids, _Ids, NDArray[np.bool_], _Floats, _Floats]: ...

class Logits:
    def __init__(
        self,
        scores: list[NDArray[np.float32]],
        scale: list[_Floats],
        weight: _Floats,
        offset: _Floats,
        base: _Floats,
        fold: _Ids,
        /,
    ) -> None: ...
    def log_probabilities(self, rows: _Longs, threads: int, /) -> _Floats: ...
    def loss_and_derivatives(
        self,
        rows: _Longs,
        truth: _Ids,
        importance: _Floats | None,
        with_offsets: bool,
        threads: int,
    ) -> _Floats: ...

_Shingles = NDArray[np.uint32]

def shingles(
    tokenizer: Tokenizer, texts: Texts, most: int, threads: int, /
) -> tuple[NDArray[np.int64], _Shingles, NDArray[np.float32], _Hashes]: ...

class ShingleIndex:
    def __init__(
        self,
        start: NDArray[np.int64],
        hashes: _Shingles,
        rate: NDArray[np.float32],
        most_holders: int,
        /,
    ) -> None: ...
    def links(
        self,
        start: NDArray[np.int64],
        hashes: _Shingles,
        rate: NDArray[np.float32],
        are_indexed: bool,
        any_passage: bool,
        threads: int,
        /,
    ) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.float32]]: ...

def join_up_to(
    first: NDArray[np.int32], second: NDArray[np.int32], weight: NDArray[np.int64], most: int, /
) -> NDArray[np.int32]: ...
