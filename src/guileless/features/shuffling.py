"""More rows than memory holds, in random blocks, by way of a temporary file."""

import os
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from math import ceil
from typing import Any

import numpy as np

from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.limits import BLOCK_CHARACTERS, BLOCK_ROWS

_MOST_PILES = 256


def blocks_for(rows: int, characters: float) -> int:
    return max(1, ceil(rows / BLOCK_ROWS), ceil(characters / BLOCK_CHARACTERS))


class ShuffledRows:
    """So many blocks, each a fair sample of the rows, which lose their groups and times.

    Each batch is dealt into piles by its rows' positions, and a block is a run of their pieces.
    """

    def __init__(self, batches: Iterable[Rows], blocks: int) -> None:
        # It has no name, so only this process writes to it, and it goes with this object.
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        piles: list[list[int]] = [[] for _ in range(min(blocks, _MOST_PILES))]
        for batch in batches:
            self._classes = batch.classes
            bare = replace(batch, classes=batch.classes[:0], groups=None, times=None)
            pile = (scramble(batch.positions.astype(np.uint64), 1) % len(piles)).astype(np.uint8)
            order = np.argsort(pile, kind="stable")
            edges = np.searchsorted(pile[order], np.arange(len(piles) + 1)).tolist()
            for pieces, (first, stop) in zip(piles, pairwise(edges), strict=True):
                if first < stop:
                    pieces.append(self._written(bare.take(order[first:stop])))
        if blocks > len(piles):
            piles = [run.tolist() for run in np.array_split(list(chain(*piles)), blocks)]
        self._blocks = list(filter(None, piles))  # where each one's pieces start in the file
        self._tokenised: dict[tuple[int, str | None], int] = {}  # likewise, by block and column

    def blocks(self) -> Iterator[Rows]:
        """Their texts keep what tokenizers make of them, and have whatever was kept before."""
        for number, pieces in enumerate(self._blocks):
            rows = replace(Rows.joined(list(map(self._read, pieces))), classes=self._classes)
            for name in (None, *rows.inputs.columns):
                start = self._tokenised.get((number, name))
                rows.inputs.column(name).tokenised = {} if start is None else self._read(start)
            yield rows

    def keep_tokens(self, number: int, block: Rows, column: str | None) -> None:
        if tokenised := block.inputs.column(column).tokenised:
            self._tokenised[number, column] = self._written(tokenised)

    def _written(self, value: Any) -> int:
        start = self._file.seek(0, os.SEEK_END)
        pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
        return start

    def _read(self, start: int) -> Any:
        self._file.seek(start)
        return pickle.load(self._file)
