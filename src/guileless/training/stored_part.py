"""The `Part` of one machine: a `RowStore`, read again for each pass."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from guileless.arrays import Mask
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.features.shuffling import blocks_for, shuffled
from guileless.limits import MAX_REMEMBERED_ROWS
from guileless.members.corpus import count_batches
from guileless.members.parts import BlockFit, CountBatch, Counted, Part, State
from guileless.members.seen import SeenRows
from guileless.work import Work, map_ahead, share_threads, shown


class StoredPart(Part):
    """`row_length` is a text's mean length, and `descriptions` are rows that come last."""

    def __init__(
        self, rows: RowStore, row_length: float, descriptions: Rows | None, work: Work
    ) -> None:
        super().__init__()
        self._rows, self._row_length = rows.with_weight(), row_length
        self._descriptions, self._work = descriptions, work

    def __len__(self) -> int:
        return len(self._rows)

    def batches(self) -> Iterator[Rows]:
        return self._taught("Reading every row")

    def fitted(self, fit: BlockFit[State], state: State) -> State:
        blocks = blocks_for(len(self), len(self) * self._row_length)
        with shuffled(self._taught("Shuffling"), blocks) as read:
            return fit.continued(
                state, lambda: self._shown("Fitting every row", read()), 1, self._work.threads
            )

    def _count(self, count: CountBatch, earlier: Counted | None) -> Counted:
        batches, threads = self._taught("Counting every row"), self._work.threads
        counts, seen = count_batches(count, batches, threads, earlier and earlier[0])
        return counts, seen if earlier is None else self._in_order(earlier[1], seen)

    def _split(self, is_aside: Callable[[Rows], Mask]) -> tuple[Self, Self]:
        batches = self._shown("Finding near-copies", self._rows.batches())
        workers, _ = share_threads(self._work.threads)
        aside = np.concatenate(list(map_ahead(is_aside, batches, workers)))
        return (
            type(self)(self._rows.where(~aside), self._row_length, self._descriptions, self._work),
            type(self)(self._rows.where(aside), self._row_length, None, self._work),
        )

    def _in_order(self, earlier: SeenRows, own: SeenRows) -> SeenRows:
        """The latest rows of both parts, as the file has them."""
        assert self.before is not None
        described = len(self.before._descriptions or ())
        last = np.full(described, np.iinfo(np.int64).max)
        before = np.append(self.before._rows.positions[-MAX_REMEMBERED_ROWS:], last)
        places = np.append(
            before[len(before) - len(earlier) :], self._rows.positions[len(self) - len(own) :]
        )
        return earlier.then(own).take(np.argsort(places, kind="stable")).latest()

    def _taught(self, stage: str) -> Iterator[Rows]:
        yield from self._shown(stage, self._rows.batches())
        if self._descriptions is not None:
            yield self._descriptions

    def _shown(self, stage: str, batches: Iterator[Rows]) -> Iterator[Rows]:
        return shown(batches, stage, len(self), self._work.progress)
