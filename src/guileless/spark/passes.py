"""One pass over the rows: map on the executors, combine by key, and gather on the driver.

Results travel only as the output of tasks, never through accumulators, so Spark counts a
retried task once.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame

from guileless.arrays import Labels
from guileless.errors import InputError
from guileless.spark.frame import Slab, slabs

_SCHEMA = "key long, size long, value binary"
Parcels = Iterator[pa.RecordBatch]
Work = Callable[[Iterator[Slab]], Iterable[tuple[int, Any]]]  # a partition to (key, value) pairs


class OverLimit(InputError):
    """A pass's results are more than the driver will take."""


class Limit(NamedTuple):
    """What the driver will take."""

    size: int
    refusal: str  # with a place for the size found


def each_slab(work: Callable[[Slab], Iterable[tuple[int, Any]]]) -> Work:
    return lambda batches: (pair for batch in batches for pair in work(batch))


def collect(frame: DataFrame, classes: Labels, work: Callable[[Slab], Any]) -> list[Any]:
    """Each batch's result, in no fixed order. For passes over the sample."""
    mapped = _mapped(frame, classes, each_slab(lambda batch: [(0, work(batch))]))
    return [pickle.loads(row.value) for row in mapped.collect()]


def reduce(
    frame: DataFrame,
    classes: Labels,
    work: Work,
    combine: Callable[[int, Iterator[Any]], tuple[int, Any]],
    reducers: int,
    limit: Limit,
) -> Iterator[tuple[int, Any]]:
    """`combine` turns a key's values into (size, result)."""

    def combine_all(parcels: Parcels) -> Parcels:
        pairs = (
            (key.as_py(), value.as_buffer())
            for parcel in parcels
            for key, value in zip(parcel["key"], parcel["value"], strict=True)
        )
        total = 0
        for key, group in groupby(pairs, itemgetter(0)):
            size, result = combine(key, (pickle.loads(value) for _, value in group))
            total += size
            yield _parcel(key, size, result if total <= limit.size else None)

    shuffled = _mapped(frame, classes, work).repartition(reducers, "key")
    combined = shuffled.sortWithinPartitions("key").mapInArrow(combine_all, _SCHEMA)
    try:
        if reducers == 1:  # it has kept to the limit by itself
            results = combined.collect()
            _check(sum(row["size"] for row in results), limit)
        else:
            _check(combined.persist().groupBy().sum("size").first()[0] or 0, limit)
            # A partition at a time, which spares the driver's JVM.
            results = combined.toLocalIterator(prefetchPartitions=True)
        for row in results:
            yield row.key, pickle.loads(row.value)
    finally:
        combined.unpersist()


@contextmanager
def shared(frame: DataFrame, value: Any) -> Iterator[Any]:
    """A broadcast, which each Python worker unpickles once."""
    broadcast = frame.sparkSession.sparkContext.broadcast(value)
    try:
        yield broadcast
    finally:
        broadcast.destroy()


def _mapped(frame: DataFrame, classes: Labels, work: Work) -> DataFrame:
    def work_on_all(batches: Iterable[pa.RecordBatch]) -> Parcels:
        for key, value in work(slabs(batches, classes)):
            yield _parcel(key, 0, value)

    return frame.mapInArrow(work_on_all, _SCHEMA)


def _parcel(key: int, size: int, value: Any) -> pa.RecordBatch:
    content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return pa.record_batch({"key": [key], "size": [size], "value": [content]})


def _check(size: int, limit: Limit) -> None:
    if size > limit.size:
        raise OverLimit(limit.refusal.format(size))
