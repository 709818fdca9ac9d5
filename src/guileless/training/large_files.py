"""Train on more rows than memory holds: tune on an even sample, then pass over them all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints, Mask
from guileless.features.label_sets import rarest_labels
from guileless.features.near_copies import CopyIndex, Shingles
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
from guileless.members.family import Pass
from guileless.model.model import Model
from guileless.phrases import listing
from guileless.stack.held_out import HeldOut
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import Holdout
from guileless.tuning.plan import Plan
from guileless.tuning.ties import unit_keys
from guileless.work import Notify, Progress, Work

_ROWS_A_CLASS = 10
# Once the characters run out, a longer text is cut, so that it can't crowd out the others.
LONGEST_IN_SAMPLE = TUNE_CHARACTERS // 200
_SHARE_LEFT = 0.3  # of those characters, for a larger file: its own tables need the room
_ROWS_OF_EVERY_CLASS = 5
_LEAST_GROWTH = 2  # rows beyond a fold's, from which its scores no longer serve
_ENOUGH_TO_REFIT_ON = 1000


def backend_for(rows: RowStore, plan: Plan, work: Work) -> MemoryBackend:
    """It tunes on all the rows or, if the plan says that they are too many, on a sample."""
    threads, notify, progress = work
    rows = _with_enough_no(rows, notify)
    if plan.tune_rows is None or len(rows) == 0:
        return MemoryBackend(rows.in_memory(), threads, progress, rows.hints)
    progress("Sampling", 0, None)
    size = None if plan.tune_rows == "auto" else plan.tune_rows
    sample, is_cut = draw_sample(rows.batches(), size, len(plan.candidates), plan.seed)
    if len(sample) == len(rows) and not is_cut:
        return MemoryBackend(sample, threads, progress, rows.hints)
    cut = f", each cut to {LONGEST_IN_SAMPLE:,} characters" if is_cut else ""
    notify(
        f"Tuning on a sample of {len(sample):,} of the {len(rows):,} rows{cut}, "
        "then counting them all. --tune-rows sets its size."
    )
    if rows.hints and len(rows.hints.pool):
        notify("The unlabelled rows aren't used, since only a sample of the labelled ones is.")
    return StreamBackend(sample, rows, threads, progress, notify)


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


class Sample(NamedTuple):
    """The rows to tune on, and whether any long text among them was cut short."""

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


class StreamBackend(MemoryBackend):
    """A `Backend` that tunes on a sample, and then fits every row batch by batch."""

    def __init__(
        self, sample: Rows, every_row: RowStore, threads: int, progress: Progress, notify: Notify
    ) -> None:
        super().__init__(sample, threads, progress, every_row.hints)
        # The pool's labels would rest on the sample, and so on rows that are held out at full size.
        self.pool = None
        self._every_row, self._notify = every_row, notify

    @property
    def class_rows(self) -> Ints:
        return self._every_row.class_rows

    def _taught(self, stage: str, rows: RowStore | None = None) -> Iterator[Rows]:
        """As `_read`, and then any descriptions."""
        yield from self._read(stage, rows)
        if hints := self._every_row.hints:
            yield hints.as_rows(self.rows, self.class_rows)

    def _read(self, stage: str, rows: RowStore | None = None) -> Iterator[Rows]:
        """These rows, or else every one."""
        done, rows = 0, self._every_row if rows is None else rows
        for batch in rows.batches():
            self._progress(stage, done, len(rows))
            done += len(batch)
            yield batch

    def complete(self, model: Model, held: HeldOut) -> tuple[Model, Holdout | None]:
        if reason := model.settings.why_not_additive():
            self._notify(f"Holding every row in memory, since {reason}.")
        counting = partial(self._taught, "Counting every row")
        (naive_bayes,) = model.naive_bayes.refitted([counting], self._threads)
        model = replace(model, naive_bayes=naive_bayes)

        (data, folds), scheme, fold = self.refits, held.scheme, held.fold
        # Each group or period that is set aside takes all its rows in the file along.
        last = {"groups": 1, "time": 2}.get(scheme)
        among = np.flatnonzero(fold >= len(folds) - (last or len(folds)))
        least_rows = _LEAST_GROWTH * max(len(each.train) for each in folds)
        is_enough = len(among) >= min(_ENOUGH_TO_REFIT_ON, len(fold))
        every_row = partial(self._taught, "Fitting every row")
        if not is_enough or model.rows < least_rows or model.settings.why_not_additive():
            return self._refitted(model, [every_row])[0], None
        rows = data.rows.take(held.rows[among])
        is_aside = self._going_with(held.rows[among])
        if np.count_nonzero(~is_aside) < least_rows:
            return self._refitted(model, [every_row])[0], None
        aside, rest = self._every_row.where(is_aside), self._every_row.where(~is_aside)
        without = naive_bayes.forgotten(aside.batches, None, self._threads)
        parts = [
            partial(self._taught, "Fitting every row", rest),
            partial(self._read, "Fitting every row", aside),
        ]
        if last is None:  # a random sample serves as the last block, so that one fit gives both
            lacking, whole = self._refitted(model, parts)
        else:
            (lacking,), (whole,) = (self._refitted(model, [each]) for each in (parts[0], every_row))
        return whole, Holdout(replace(lacking, naive_bayes=without), rows, among)

    def _refitted(self, model: Model, parts: Sequence[Pass]) -> list[Model]:
        """After each part: with the other members fitted to all so far."""
        if not model.others:
            return [model] * len(parts)
        fits = [list(family.refitted(parts, self._threads)) for family in model.others]
        return [replace(model, others=others) for others in zip(*fits, strict=True)]

    def _going_with(self, held_out: Ints) -> Mask:
        """The file's rows that the folds would keep with these rows of the sample."""
        data, threads = self.refits.data, self._threads
        is_held = np.isin(np.arange(len(data.rows)), held_out)
        index, (_, _, times, late) = CopyIndex.of(Shingles.of(data.rows.texts, threads)), data.ties
        names = None if data.rows.groups is None else data.rows.groups[held_out]
        groups = unit_keys(names, data.fingerprints[held_out])

        def of(batch: Rows) -> Mask:
            shingles = Shingles.of(batch.texts, threads)
            keys = shingles.fingerprints
            # A text that the sample cut short is another text in the file, so its place counts too.
            goes = np.isin(batch.positions, data.rows.positions[held_out])
            goes |= index.nearest(shingles, threads, is_held) >= 0
            if times is None or late is None or batch.times is None:
                return goes | np.isin(unit_keys(batch.groups, keys), groups)
            return goes | ~(late.spread(batch.times, batch.arrivals, keys) < times[held_out].min())

        return np.concatenate(list(map(of, self._read("Checking at full size"))))
