"""Where forward folds begin, found exactly without gathering every time."""

from math import isfinite

import numpy as np
from pyspark.sql import DataFrame, functions

from guileless.arrays import Floats
from guileless.errors import InputError
from guileless.tuning.folds import forward_cuts

BINS = 4096


def find_cuts(frame: DataFrame, count: int) -> Floats:
    """Cut between bins of times, then split the bins beside a cut until each holds one time."""
    dated = frame.select("time").dropna()
    bins = np.array(dated.agg(*_summary()).collect(), float)  # rows of (first, last, size)
    if bins[0, 2] and not isfinite(bins[0, 1] - bins[0, 0]):
        raise InputError("timeCol holds an infinite time. Make it null, or drop those rows.")
    beside = np.array([0])
    while True:
        wide = beside[bins[beside, 0] < bins[beside, 1]]
        if len(wide):
            bins = np.concatenate([np.delete(bins, wide, 0), _split(dated, bins[wide])])
            bins = bins[np.argsort(bins[:, 0])]
        cuts = forward_cuts(bins[:, 0], bins[:, 2].astype(np.int64), count)
        if len(wide) == 0:
            return cuts
        after = np.searchsorted(bins[:, 0], cuts)
        beside = np.union1d(after - 1, after)


def _summary() -> list[object]:
    return [functions.min("time"), functions.max("time"), functions.count("time")]


def _split(dated: DataFrame, bins: Floats) -> Floats:
    time = functions.col("time")
    places = [
        functions.when(
            time.between(first, last),
            functions.floor((time - first) / (last - first) * BINS) + number * (BINS + 1),
        )
        for number, (first, last, _) in enumerate(bins.tolist())
    ]
    placed = dated.withColumn("place", functions.coalesce(*places)).dropna()
    return np.array(placed.groupBy("place").agg(*_summary()).drop("place").collect(), float)
