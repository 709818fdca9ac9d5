"""The `Part` of a cluster: each of its questions is a pass on the executors."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from math import ceil, isqrt
from operator import itemgetter
from typing import Any, Self

import numpy as np
import pyarrow as pa
from pyspark import StorageLevel, TaskContext
from pyspark.sql import DataFrame, functions, types

from guileless.arrays import Mask
from guileless.features.rows import Rows
from guileless.features.shuffling import ShuffledRows, blocks_for
from guileless.members.counts import Counts
from guileless.members.parts import BlockFit, CountBatch, Counted, Part, State
from guileless.members.totals import add_up
from guileless.spark import counting, passes
from guileless.spark.frame import Slab, changed_rows, reducers_for, require_same_rows, slabs
from guileless.spark.sample import FrameSample

_ROUNDS = 3  # On held-out training rows, three averages of two shards scored as one machine did.
_MOST_BLOCKS_OF_SHARD = 64
_NO_LIMIT = passes.Limit(0, "")  # Its results have no size.


@dataclass(frozen=True, eq=False)
class Cluster:
    """What the parts of one DataFrame share. `cleanup` frees what they leave on the executors."""

    sample: FrameSample
    budget: counting.Budget
    cleanup: ExitStack

    def persisted(self, frame: DataFrame) -> DataFrame:
        self.cleanup.callback(frame.unpersist)
        return frame.persist(StorageLevel.DISK_ONLY)


class FramePart(Part):
    """So many `rows` of the training columns."""

    def __init__(self, frame: DataFrame, rows: int, cluster: Cluster) -> None:
        super().__init__()
        self._frame, self._rows, self._cluster = frame, rows, cluster

    def __len__(self) -> int:
        return self._rows

    def batches(self) -> Iterator[Rows]:
        raise TypeError("Only the sample's rows come to the driver.")

    def fitted(self, fit: BlockFit[State], state: State) -> State:
        """Each shard descends on its own, and their states are averaged, for a few rounds.

        Rows go to shards by their hash, so neither their order nor their partitions have a say.
        """
        frame, layout = self._frame, self._cluster.sample.layout
        blocks = blocks_for(len(self), len(self) * self._cluster.sample.row_length)
        cores = frame.sparkSession.sparkContext.defaultParallelism
        shards = min(blocks, max(cores, ceil(blocks / _MOST_BLOCKS_OF_SHARD)))
        frame = frame.repartition(shards, "row_hash").sortWithinPartitions("row_hash")
        frame, reducers = self._cluster.persisted(frame) if shards > 1 else frame, isqrt(shards)

        def averaged(shared_fit: Any, start: Any) -> State:
            def descend(batches: Iterator[Slab]) -> Iterator[tuple[int, Any]]:
                task = TaskContext.get()
                assert task is not None
                own = ShuffledRows(map(layout.rows_of, batches), ceil(blocks / shards))
                found = shared_fit.value.continued(start.value, own.blocks, shards, 1)
                yield task.partitionId() % reducers, (task.partitionId(), (1, found))

            def combine(key: int, states: Iterator[Any]) -> tuple[int, Any]:
                return 0, _in_order(shared_fit.value, states)

            totals = passes.reduce(frame, layout.classes, descend, combine, reducers, _NO_LIMIT)
            ran, total = _in_order(fit, totals)  # Spark may not run a task for an empty shard.
            return fit.divided(total, ran)

        with passes.shared(frame, fit) as shared_fit:
            for _ in range(_ROUNDS if shards > 1 else 1):
                with passes.shared(frame, state) as start:
                    state = averaged(shared_fit, start)
        return state

    def _count(self, count: CountBatch, column: str | None, earlier: Counted | None) -> Counted:
        sample, budget = self._cluster.sample, self._cluster.budget
        frame, rows, layout = self._frame, len(self), sample.layout
        if self.before is not None and budget.min_df > 1:  # Pruned tables don't add up.
            frame, rows, earlier = frame.union(self.before._frame), rows + len(self.before), None
        shards = reducers_for(rows)

        def count_batch(batch: Slab) -> Iterator[tuple[int, Counts]]:
            return enumerate(counting.split(count(layout.rows_of(batch), 1)[0], shards))

        def combine(shard: int, pieces: Iterator[Counts]) -> tuple[int, Counts]:
            return budget.combined(pieces, shard, shards)

        work = passes.each_slab(count_batch)
        found = dict(passes.reduce(frame, layout.classes, work, combine, shards, budget.limit))
        if not found:
            raise changed_rows()
        tables = [*found.values(), *(earlier or ())[:1]]
        # Features arrive in any order, and the order in which floats are added shows.
        counts = add_up(iter(tables)).tidied(sort=True)
        if len(self) + len(self.before or ()) == sample.rows_in_all:
            require_same_rows(counts.class_rows[: len(layout.classes)], sample.class_rows)
        return counts, earlier[1] if earlier else count(sample.rows, 1)[1]

    def _split(self, is_aside: Callable[[Rows], Mask]) -> tuple[Self, Self]:
        cluster, layout = self._cluster, self._cluster.sample.layout
        test = cluster.cleanup.enter_context(passes.shared(self._frame, is_aside))

        def mark(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for slab in slabs(batches, layout.classes):
                found = pa.array(np.asarray(test.value(layout.rows_of(slab))))
                yield from slab.table.append_column("aside", found).to_batches()

        schema = types.StructType([*self._frame.schema]).add("aside", "boolean")
        marked = cluster.persisted(self._frame.mapInArrow(mark, schema))
        rest, aside = marked.where(~functions.col("aside")), marked.where("aside")
        size = aside.count()
        return type(self)(rest, len(self) - size, cluster), type(self)(aside, size, cluster)


def _in_order(
    fit: BlockFit[State], numbered: Iterable[tuple[int, tuple[int, State]]]
) -> tuple[int, State]:
    """How many shards they stand for, and their total, in an order that timing has no say in."""
    shards, states = zip(*(each for _, each in sorted(numbered, key=itemgetter(0))), strict=True)
    return sum(shards), reduce(fit.added, states)
