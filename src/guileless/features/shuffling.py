"""More rows than memory holds, in random blocks, by way of a temporary file."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from math import ceil

import numpy as np

from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.limits import BLOCK_CHARACTERS, BLOCK_ROWS

_MOST_PILES = 256


def blocks_for(rows: int, characters: float) -> int:
    return max(1, ceil(rows / BLOCK_ROWS), ceil(characters / BLOCK_CHARACTERS))


@contextmanager
def shuffled(batches: Iterable[Rows], blocks: int) -> Iterator[Callable[[], Iterator[Rows]]]:
    """Yields a way to read the rows as so many blocks, each a fair sample of them all.

    Each batch is dealt into piles by its rows' positions, and a block is a run of their pieces.
    The rows lose their groups and times.
    """
    piles: list[list[int]] = [[] for _ in range(min(blocks, _MOST_PILES))]  # where pieces start
    with tempfile.TemporaryFile() as file:  # It has no name, so only this process writes to it.
        for batch in batches:
            classes = batch.classes
            bare = replace(batch, classes=classes[:0], groups=None, times=None)
            pile = (scramble(batch.positions.astype(np.uint64), 1) % len(piles)).astype(np.uint8)
            order = np.argsort(pile, kind="stable")
            edges = np.searchsorted(pile[order], np.arange(len(piles) + 1)).tolist()
            for pieces, (first, stop) in zip(piles, pairwise(edges), strict=True):
                if first < stop:
                    pieces.append(file.tell())
                    pickle.dump(bare.take(order[first:stop]), file, pickle.HIGHEST_PROTOCOL)

        def piece_at(start: int) -> Rows:
            file.seek(start)
            return replace(pickle.load(file), classes=classes)

        runs = piles
        if blocks > len(piles):
            runs = [
                run.tolist() for run in np.array_split(np.concatenate(piles).astype(int), blocks)
            ]
        yield lambda: (Rows.joined(list(map(piece_at, run))) for run in runs if run)
