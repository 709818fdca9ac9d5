"""More rows than memory holds, in random blocks, by way of a temporary file."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Self

import numpy as np

from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.features.sampling import scramble
from guileless.features.texts import Texts

_PILES = 256
_MOST_BYTES_OF_BLOCK = 60_000_000


class ShuffledRows:
    """Deals each batch into piles. A block is a run of piles, and so a fair sample of them all.

    The rows lose their groups and times.
    """

    def __init__(self, batches: Iterable[Rows]) -> None:
        self._batches = batches
        self._pieces: list[list[int]] = [[] for _ in range(_PILES)]  # where each starts in the file
        self._rows = 0

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile()  # nameless, so only this process writes to it
        try:
            for batch in self._batches:
                self._deal(batch)
        except BaseException:
            self._file.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def blocks(self, rows: int) -> Iterator[Rows]:
        """Of even size: about this many rows, or fewer if they are long."""
        count = max(1, round(self._rows / rows), -(-self._file.tell() // _MOST_BYTES_OF_BLOCK))
        starts = [start for pile in self._pieces for start in pile]
        for run in np.array_split(starts, min(count, len(starts))) if starts else ():
            yield Rows.joined([self._read(start) for start in run.tolist()])

    def _deal(self, batch: Rows) -> None:
        places = np.arange(self._rows, self._rows + len(batch))
        self._rows += len(batch)
        self._classes = batch.classes
        pile = (scramble(places.astype(np.uint64), 0) % np.uint64(_PILES)).astype(np.uint8)
        order = np.argsort(pile, kind="stable")
        batch = replace(batch, groups=None, times=None).take(order)
        texts, inputs = batch.texts.strings(), batch.inputs
        apart = [
            {n: c.strings() for n, c in each.items()} for each in (inputs.columns, inputs.fields)
        ]
        edges = np.searchsorted(pile[order], np.arange(_PILES + 1)).tolist()
        for pieces, (first, stop) in zip(self._pieces, pairwise(edges), strict=True):
            if first < stop:
                pieces.append(self._file.tell())
                rows = slice(first, stop)
                named = [{name: cells[rows] for name, cells in each.items()} for each in apart]
                weights = None if batch.weights is None else batch.weights[rows]
                matrices = batch.label_sets, batch.unasked
                sets = [None if each is None else each.part(first, stop) for each in matrices]
                labels, given = batch.labels[rows], batch.positions[rows]
                pickle.dump((texts[rows], named, labels, sets, weights, given), self._file)

    def _read(self, start: int) -> Rows:
        self._file.seek(start)
        texts, named, labels, (sets, unasked), weights, places = pickle.load(self._file)
        columns, fields = ({name: Texts(cells) for name, cells in each.items()} for each in named)
        inputs = Inputs(Texts(texts), columns, fields)
        return Rows(
            inputs, self._classes, labels, weights, places=places, label_sets=sets, unasked=unasked
        )
