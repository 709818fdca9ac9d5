"""The backend that tunes on a sample, and then fits every row of a file or a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from guileless.arrays import Hashes, Ints, Mask
from guileless.features.hints import Hints
from guileless.features.near_copies import CopyIndex, Shingles
from guileless.features.rows import Rows
from guileless.members.parts import Part
from guileless.model.model import Model
from guileless.stack.held_out import HeldOut
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import Holdout
from guileless.tuning.ties import LateClasses, unit_keys
from guileless.tuning.training_set import TrainingSet
from guileless.work import Work, share_threads

_LEAST_GROWTH = 2  # rows beyond a fold's, from which its scores no longer serve
_ENOUGH_TO_REFIT_ON = 1000


class SampleBackend(MemoryBackend):
    """`class_rows` are those of every row."""

    def __init__(
        self,
        sample: Rows,
        every_row: Part,
        class_rows: Ints,
        work: Work,
        hints: Hints | None = None,
    ) -> None:
        super().__init__(sample, work.threads, work.progress, hints)
        # The pool's labels would rest on the sample, and so on rows that are held out at full size.
        self.pool = None
        self._every_row, self._class_rows, self._notify = every_row, class_rows, work.notify

    @property
    def class_rows(self) -> Ints:
        return self._class_rows

    def complete(self, model: Model, held: HeldOut) -> tuple[Model, Holdout | None]:
        (data, folds), every_row = self.refits, self._every_row
        del self._every_row  # It remembers counts that the model may not need.
        if reason := model.settings.why_not_additive():
            self._notify(f"Holding every row in memory, since {reason}.")
        # Each group or period that is set aside takes all its rows in the file along.
        last = {"groups": 1, "time": 2}.get(held.scheme)
        among = np.flatnonzero(held.fold >= len(folds) - (last or len(folds)))
        least_rows = _LEAST_GROWTH * max(len(each.train) for each in folds)
        is_enough = len(among) >= min(_ENOUGH_TO_REFIT_ON, len(held.fold))
        if not is_enough or len(every_row) < least_rows or reason:
            return self._refitted(model, [every_row])[0], None
        _, threads = share_threads(self._threads)
        rest, aside = every_row.split(GoesWith.of(data, held.rows[among], threads))
        if len(rest) < least_rows:
            return self._refitted(model, [every_row])[0], None
        if last is None:  # A random sample serves as the last block, so that one fit gives both.
            lacking, whole = self._refitted(model, [rest, aside])
        else:
            (lacking,) = self._refitted(model, [rest])
            list(model.naive_bayes.refitted([aside], self._threads))  # That counts every row too.
            (whole,) = self._refitted(model, [every_row])
        return whole, Holdout(lacking, data.rows.take(held.rows[among]), among)

    def _refitted(self, model: Model, parts: Sequence[Part]) -> list[Model]:
        """After each part: with every member fitted to all so far."""
        families = model.naive_bayes, *model.others
        fits = [list(family.refitted(parts, self._threads)) for family in families]
        return [
            replace(model, naive_bayes=naive_bayes, others=tuple(others))
            for naive_bayes, *others in zip(*fits, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class GoesWith:
    """Says which rows of a batch the folds would keep with some held-out rows of the sample."""

    positions: Ints  # of the held-out rows, among all
    copies: CopyIndex  # of the whole sample
    is_held: Mask  # of its rows
    units: Hashes  # sorted: the held-out rows' groups, or else their texts
    period: tuple[LateClasses, float] | None  # with the time at which the held-out rows start
    threads: int

    @classmethod
    def of(cls, data: TrainingSet, held_out: Ints, threads: int) -> "GoesWith":
        rows, (_, _, times, late) = data.rows, data.ties
        names = None if rows.groups is None else rows.groups[held_out]
        return cls(
            rows.positions[held_out],
            CopyIndex.of(Shingles.of(rows.texts, threads)),
            np.isin(np.arange(len(rows)), held_out),
            np.unique(unit_keys(names, data.fingerprints[held_out])),
            None if times is None or late is None else (late, float(times[held_out].min())),
            threads,
        )

    def __call__(self, batch: Rows) -> Mask:
        shingles = Shingles.of(batch.texts, self.threads)
        keys = shingles.fingerprints
        # A text that the sample cut short is another text in the file, so its place counts too.
        goes = np.isin(batch.positions, self.positions)
        # Among so many rows, several that each have a passage can together have all of a text.
        goes |= self.copies.nearest(shingles, self.threads, self.is_held, any_passage=True) >= 0
        if self.period is None or batch.times is None:
            return goes | np.isin(unit_keys(batch.groups, keys), self.units)
        late, start = self.period
        return goes | ~(late.spread(batch.times, batch.arrivals, keys) < start)
