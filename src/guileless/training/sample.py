"""The rows to tune on: all there are, or an even sample of more than can be held."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats
from guileless.features.label_sets import rarest_labels
from guileless.features.rows import Rows
from guileless.features.sampling import rank_within, scramble
from guileless.limits import (
    MAX_TUNE_SCORES,
    TUNE_CHARACTERS,
    TUNE_PREDICTIONS,
    TUNE_ROWS,
    TUNE_SCORES,
)

_ROWS_A_CLASS = 10
# Once the characters run out, a longer text is cut, so that it can't crowd out the others.
LONGEST_IN_SAMPLE = TUNE_CHARACTERS // 200
_SHARE_LEFT = 0.3  # of those characters, for a larger file: its own tables need the room
_ROWS_OF_EVERY_CLASS = 5


def sample_size(classes: int, candidates: int) -> int:
    """How many rows' held-out scores one machine should hold."""
    # Many classes get more scores, held in single precision, or each would have a row or two.
    scores = min(max(TUNE_SCORES, _ROWS_A_CLASS * classes**2), MAX_TUNE_SCORES)
    return min(TUNE_ROWS, scores // classes, TUNE_PREDICTIONS // candidates)


class Sample(NamedTuple):
    rows: Rows
    cut_texts: bool


def draw_sample(batches: Iterable[Rows], size: int | None, candidates: int, seed: int) -> Sample:
    """Give each row a random rank and keep the lowest, so that one pass draws evenly.

    Rows keep their group and time, so the folds still hold groups apart and run forward.
    """
    kept: list[Rows] = []
    cutoff, cut_texts, is_large = np.inf, False, False
    for batch in batches:
        limit = size or sample_size(max(1, len(batch.classes)), candidates)
        chosen = np.flatnonzero(_ranks(batch, limit, seed) < cutoff)
        rows = Rows.joined([*kept, batch.take(chosen)])

        rank, lengths = _ranks(rows, limit, seed), rows.texts.lengths()
        order = np.argsort(rank)
        if size is None and (is_large := is_large or lengths.sum() > TUNE_CHARACTERS):
            if lengths.max() > LONGEST_IN_SAMPLE:
                rows, cut_texts = replace(rows, inputs=rows.inputs.cut(LONGEST_IN_SAMPLE)), True
            spent = np.cumsum(np.minimum(lengths, LONGEST_IN_SAMPLE)[order])
            limit = min(limit, int(np.searchsorted(spent, _SHARE_LEFT * TUNE_CHARACTERS)))
        limit = max(limit, int(np.count_nonzero(rank < 0)))
        if len(rows) > limit:
            cutoff = min(cutoff, rank[order[limit]])
        kept = [rows.take(np.flatnonzero(rank < cutoff))]
    (rows,) = kept
    if rows.label_sets is not None:  # Each batch had its own idea of which labels are rare.
        rows = replace(rows, labels=rarest_labels(rows.label_sets))
    return Sample(rows, cut_texts)


def _ranks(rows: Rows, limit: int, seed: int) -> Floats:
    """A few rows of each class rank below 0: none is left out, yet they can't skew the sample."""
    rank = scramble(rows.positions.astype(np.uint64), seed) / 2.0**64
    spared = np.clip(limit // (5 * len(rows.classes) or 1), 1, _ROWS_OF_EVERY_CLASS)
    return rank - (rank_within(rows.labels, rank) < spared)
