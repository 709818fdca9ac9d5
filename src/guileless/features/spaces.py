"""One column as features, with its own vocabulary: a text's words, or a field's values.

A field's token is the value itself, or the bin that a number falls in. Like the rules for
characters, the rules for values are part of the model format.
"""

import math
import re
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass

import numpy as np

from guileless.features.encoded import Encoded
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.features.vocabulary import Vocabulary

_MOST_BINS = 32
_NUMERIC_SHARE = 0.5  # the rest, such as "n/a", stay values of their own
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?")
# A table library spells 3 as 3.0 once the column has a gap.
_WHOLE_AS_FLOAT = re.compile(r"(-?[0-9]+)\.0+")
FLAG_SPELLINGS = (("false", "true"), ("0", "1"), ("no", "yes"))
_IS_YES = {value: is_yes for pair in FLAG_SPELLINGS for is_yes, value in enumerate(pair)}


@dataclass(frozen=True)
class ValueSplitter:
    """Makes one token of a cell, or none of an empty one. `edges` part the numbers into bins."""

    edges: tuple[float, ...]
    flags: tuple[str, ...] = ()  # how a field of yes and no was spelled in training

    def __call__(self, cell: str) -> list[str]:
        value = _tidied(cell)
        if self.flags and value in _IS_YES:
            return [self.flags[_IS_YES[value]]]
        number = _as_number(value) if self.edges else None
        if number is None:
            return [value] if value else []
        above = bisect_right(self.edges, number)
        if above == 0:
            return [f"under {_spelled(self.edges[0])}"]
        if above == len(self.edges):
            return [f"{_spelled(self.edges[-1])} or more"]
        return [f"{_spelled(self.edges[above - 1])} to under {_spelled(self.edges[above])}"]


def bin_edges(cells: Texts) -> tuple[float, ...]:
    """Quantiles, if the cells are mostly numbers and too varied to take one by one."""
    rows_of = Counter(filter(None, map(_tidied, cells.strings())))
    numeric = [(n, rows) for value, rows in rows_of.items() if (n := _as_number(value)) is not None]
    numbers = np.repeat([n for n, _ in numeric], np.array([rows for _, rows in numeric], int))
    bins = min(_MOST_BINS, max(2, round(len(numbers) ** (1 / 3))))
    distinct = np.unique(numbers)
    # Numbers that each fill many rows are codes, and neighbours needn't be alike.
    are_codes = len(distinct) <= max(bins, min(2 * _MOST_BINS, len(numbers) // 20))
    if are_codes or len(numbers) <= _NUMERIC_SHARE * rows_of.total():
        return ()
    edges = np.quantile(numbers, np.arange(1, bins) / bins, method="higher")
    # A value that fills several bins, as 0 often does, gets one to itself.
    heavy = edges[1:][edges[1:] == edges[:-1]]
    after_heavy = distinct[np.minimum(np.searchsorted(distinct, heavy) + 1, len(distinct) - 1)]
    return tuple(np.unique(np.append(edges, after_heavy)).tolist())


def _tidied(cell: str) -> str:
    value = " ".join(cell.lower().split())
    whole = _WHOLE_AS_FLOAT.fullmatch(value)
    return whole[1] if whole else value


def _as_number(value: str) -> float | None:
    return number if _NUMBER.fullmatch(value) and math.isfinite(number := float(value)) else None


def _spelled(number: float) -> str:
    return repr(number).removesuffix(".0")


@dataclass(frozen=True, eq=False)
class WordSpace:
    """A text column's words and word n-grams."""

    column: str | None  # None: the joined text
    tokenizer: Tokenizer
    vocabulary: Vocabulary

    def encode(self, texts: Texts, threads: int) -> Encoded:
        return self.tokenizer.encode(texts, self.vocabulary, threads)


@dataclass(frozen=True, eq=False)
class ValueSpace:
    """A field's whole values. A row has one, or none where it is missing."""

    column: str
    edges: tuple[float, ...]  # between the bins, if the field holds many different numbers
    vocabulary: Vocabulary

    @property
    def tokenizer(self) -> Tokenizer:
        size = 0 if self.edges else len(self.vocabulary)
        values = set(self.vocabulary.names(np.arange(size))) if 0 < size <= 2 else {""}
        flags = next((pair for pair in FLAG_SPELLINGS if values.issubset(pair)), ())
        return Tokenizer(ValueSplitter(self.edges, flags), lowercase=False)

    def encode(self, texts: Texts, threads: int) -> Encoded:
        return self.tokenizer.encode(texts, self.vocabulary, threads)


FeatureSpace = WordSpace | ValueSpace
