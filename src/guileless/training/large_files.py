"""Train on more rows than memory holds: tune on an even sample, then pass over them all."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats
from guileless.features.label_sets import rarest_labels
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.features.sampling import rank_within, scramble
from guileless.limits import (
    MAX_TUNE_SCORES,
    TUNE_CHARACTERS,
    TUNE_PREDICTIONS,
    TUNE_ROWS,
    TUNE_SCORES,
)
from guileless.phrases import listing
from guileless.training.memory import MemoryBackend
from guileless.training.sampled import SampleBackend
from guileless.training.stored_part import StoredPart
from guileless.tuning.plan import Plan
from guileless.work import Notify, Work, shown

_ROWS_A_CLASS = 10
# Once the characters run out, a longer text is cut, so that it can't crowd out the others.
LONGEST_IN_SAMPLE = TUNE_CHARACTERS // 200
_SHARE_LEFT = 0.3  # of those characters, for a larger file: its own tables need the room
_ROWS_OF_EVERY_CLASS = 5


def backend_for(rows: RowStore, plan: Plan, work: Work) -> MemoryBackend:
    """It tunes on all the rows or, if the plan says that they are too many, on a sample."""
    threads, notify, progress = work
    rows = _with_enough_no(rows, notify)
    if plan.tune_rows is None or len(rows) == 0:
        return MemoryBackend(rows.in_memory(), threads, progress, rows.hints)
    size = None if plan.tune_rows == "auto" else plan.tune_rows
    sample, is_cut, characters = draw_sample(
        shown(rows.batches(), "Sampling", len(rows), progress),
        size,
        len(plan.candidates),
        plan.seed,
    )
    if len(sample) == len(rows) and not is_cut:
        return MemoryBackend(sample, threads, progress, rows.hints)
    cut = f", each cut to {LONGEST_IN_SAMPLE:,} characters" if is_cut else ""
    notify(
        f"Tuning on a sample of {len(sample):,} of the {len(rows):,} rows{cut}, "
        "then counting them all. --tune-rows sets its size."
    )
    if rows.hints and len(rows.hints.pool):
        notify("The unlabelled rows aren't used, since only a sample of the labelled ones is.")
    described = None if rows.hints is None else rows.hints.as_rows(sample, rows.class_rows)
    every_row = StoredPart(
        rows.with_weight(), characters / len(rows), described, plan.all_members, work
    )
    return SampleBackend(sample, every_row, rows.class_rows, work, rows.hints)


def _with_enough_no(rows: RowStore, notify: Notify) -> RowStore:
    """A label that most of its asked rows have was taught by examples, and not by a fair sample.

    Learned from those rows alone it would be given to everything, so the others count as a no.
    """
    lacks_no = (rows.asked_rows < len(rows)) & (3 * rows.class_rows >= 2 * rows.asked_rows)
    if lacks_no.any():
        notify(
            f"Few rows say no to {listing(rows.classes[lacks_no].tolist())}, so the rows that were "
            "never asked count as a no. If many of them do have it, it will be given too seldom."
        )
    return rows.asked_of(lacks_no)


def sample_size(classes: int, candidates: int) -> int:
    """How many rows' held-out scores one machine should hold."""
    # Many classes get more scores, held in single precision, or each would have a row or two.
    scores = min(max(TUNE_SCORES, _ROWS_A_CLASS * classes**2), MAX_TUNE_SCORES)
    return min(TUNE_ROWS, scores // classes, TUNE_PREDICTIONS // candidates)


def sample_characters(characters: float) -> float:
    """How many of so many characters one machine should tune on."""
    return characters if characters <= TUNE_CHARACTERS else _SHARE_LEFT * TUNE_CHARACTERS


class Sample(NamedTuple):
    """The rows to tune on, and whether any long text among them was cut short."""

    rows: Rows
    cut_texts: bool
    characters: int  # of all the rows


def draw_sample(batches: Iterable[Rows], size: int | None, candidates: int, seed: int) -> Sample:
    """Give each row a random rank and keep the lowest, so that one pass draws evenly.

    Rows keep their group and time, so the folds still hold groups apart and run forward.
    """
    kept: list[Rows] = []
    cutoff, cut_texts, is_large = np.inf, False, False
    characters = 0
    for batch in batches:
        characters += int(batch.texts.lengths().sum())
        limit = size or sample_size(max(1, len(batch.classes)), candidates)
        chosen = np.flatnonzero(_ranks(batch, limit, seed) < cutoff)
        rows = Rows.joined([*kept, batch.take(chosen)])

        rank, lengths = _ranks(rows, limit, seed), rows.texts.lengths()
        order = np.argsort(rank)
        if size is None and (is_large := is_large or lengths.sum() > TUNE_CHARACTERS):
            if lengths.max() > LONGEST_IN_SAMPLE:
                rows, cut_texts = replace(rows, inputs=rows.inputs.cut(LONGEST_IN_SAMPLE)), True
            spent = np.cumsum(np.minimum(lengths, LONGEST_IN_SAMPLE)[order])
            limit = min(limit, int(np.searchsorted(spent, sample_characters(np.inf))))
        limit = max(limit, int(np.count_nonzero(rank < 0)))
        if len(rows) > limit:
            cutoff = min(cutoff, rank[order[limit]])
        kept = [rows.take(np.flatnonzero(rank < cutoff))]
    (rows,) = kept
    if rows.label_sets is not None:  # Each batch had its own idea of which labels are rare.
        rows = replace(rows, labels=rarest_labels(rows.label_sets))
    return Sample(rows, cut_texts, characters)


def _ranks(rows: Rows, limit: int, seed: int) -> Floats:
    """A few rows of each class rank below 0: none is left out, yet they can't skew the sample."""
    rank = scramble(rows.positions.astype(np.uint64), seed) / 2.0**64
    spared = np.clip(limit // (5 * len(rows.classes) or 1), 1, _ROWS_OF_EVERY_CLASS)
    return rank - (rank_within(rows.labels, rank) < spared)
