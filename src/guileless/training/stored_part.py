"""The `Part` of one machine: a `RowStore`, whose text is tokenised once for all the members."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from guileless.arrays import Hashes, Mask
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.features.shuffling import ShuffledRows, blocks_for
from guileless.limits import MAX_REMEMBERED_ROWS
from guileless.members.corpus import count_batches
from guileless.members.parts import BlockFit, CountBatch, Counted, Part, State
from guileless.members.seen import SeenRows
from guileless.work import Work, map_ahead, share_threads, shown


@dataclass(eq=False)
class StoredPart(Part):
    """Its rows all have some weight."""

    rows: RowStore
    row_length: float  # the mean, in characters
    descriptions: Rows | None  # rows that come last
    will_descend: bool  # If so it is counted in the random blocks, which then keep their tokens.
    work: Work

    def __post_init__(self) -> None:
        super().__init__()
        self._shuffled: ShuffledRows | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def batches(self, stage: str = "Reading every row") -> Iterator[Rows]:
        yield from self._shown(stage, self.rows.batches())
        if self.descriptions is not None:
            yield self.descriptions

    def fitted(self, fit: BlockFit[State], state: State) -> State:
        state = fit.continued(
            state, lambda: self._blocks("Fitting every row"), 1, self.work.threads
        )
        self._shuffled = None  # That frees its file.
        return state

    def _count(self, count: CountBatch, column: str | None, earlier: Counted | None) -> Counted:
        latest, number = _LatestRows(), itertools.count()
        if self.before is not None and earlier is not None:
            latest.add(
                self.before._places[len(self.before._places) - len(earlier[1]) :], earlier[1]
            )

        def watch(rows: Rows, seen: SeenRows) -> None:
            latest.add(rows.positions.astype(np.uint64), seen)
            if self._shuffled is not None:
                self._shuffled.keep_tokens(next(number), rows, column)

        batches = (self._blocks if self.will_descend else self.batches)("Counting every row")
        counts = count_batches(count, batches, self.work.threads, watch, earlier and earlier[0])
        return counts, latest.in_order()

    def _split(self, is_aside: Callable[[Rows], Mask]) -> tuple[Self, Self]:
        batches = self._shown("Finding near-copies", self.rows.batches())
        workers, _ = share_threads(self.work.threads)
        aside = np.concatenate(list(map_ahead(is_aside, batches, workers)))
        rest = replace(self, rows=self.rows.where(~aside))
        return rest, replace(self, rows=self.rows.where(aside), descriptions=None)

    @property
    def _places(self) -> Hashes:
        """Of its latest rows, in order. Unsigned, the descriptions' negative ones are last."""
        described = [] if self.descriptions is None else [self.descriptions.positions]
        places = np.concatenate([self.rows.positions[-MAX_REMEMBERED_ROWS:], *described])
        return np.sort(places.astype(np.uint64))

    def _blocks(self, stage: str) -> Iterator[Rows]:
        if self._shuffled is None:
            blocks = blocks_for(len(self), len(self) * self.row_length)
            self._shuffled = ShuffledRows(self.batches("Shuffling"), blocks)
        return self._shown(stage, self._shuffled.blocks())

    def _shown(self, stage: str, batches: Iterator[Rows]) -> Iterator[Rows]:
        return shown(batches, stage, len(self), self.work.progress)


class _LatestRows:
    """The rows that a model remembers, from rows that come in any order."""

    def __init__(self) -> None:
        self._places, self._seen = np.empty(0, np.uint64), SeenRows.none()

    def add(self, places: Hashes, seen: SeenRows) -> None:
        self._places, self._seen = np.append(self._places, places), self._seen.then(seen)
        if len(self._places) > 2 * MAX_REMEMBERED_ROWS:
            self.in_order()

    def in_order(self) -> SeenRows:
        kept = np.argsort(self._places)[-MAX_REMEMBERED_ROWS:]
        self._places, self._seen = self._places[kept], self._seen.take(kept)
        return self._seen
