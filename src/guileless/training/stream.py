"""The pipeline's backend for a file too large to hold: tune on a sample, then pass over it all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from guileless.arrays import Hashes, Ints
from guileless.features.row_store import RowStore
from guileless.features.rows import Rows
from guileless.members.family import Pass
from guileless.model.model import Model
from guileless.progress import Notify, Progress
from guileless.stack.held_out import HeldOut
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import Holdout
from guileless.training.split import Split
from guileless.tuning.folds import unit_keys
from guileless.tuning.validation import Scheme

_LEAST_GROWTH = 2  # rows beyond a fold's, from which its scores no longer serve
_ENOUGH_TO_REFIT_ON = 1000


class StreamBackend(MemoryBackend):
    def __init__(
        self, sample: Rows, every_row: RowStore, threads: int, progress: Progress, notify: Notify
    ) -> None:
        super().__init__(sample, threads, progress)
        self._every_row, self._notify = every_row, notify

    @property
    def class_rows(self) -> Ints:
        return self._every_row.class_rows

    def _read(self, stage: str) -> Iterator[Rows]:
        done = 0
        for batch in self._every_row.batches():
            self._progress(stage, done, len(self._every_row))
            done += len(batch)
            yield batch

    def complete(self, model: Model, held: HeldOut) -> tuple[Model, Holdout | None]:
        if reason := model.settings.why_not_additive():
            self._notify(f"Holding every row in memory, since {reason}.")
        counting = partial(self._read, "Counting every row")
        (naive_bayes,) = model.naive_bayes.refitted([counting], self._threads)
        model = replace(model, naive_bayes=naive_bayes)

        (data, folds), scheme, fold = self.refits, held.scheme, held.fold
        # Each group or period that is set aside takes all its rows in the file along.
        last = {"groups": 1, "time": 2}.get(scheme)
        among = np.flatnonzero(fold >= len(folds) - (last or len(folds)))
        least_rows = _LEAST_GROWTH * max(len(each.train) for each in folds)
        is_enough = len(among) >= min(_ENOUGH_TO_REFIT_ON, len(fold))
        every_row = partial(self._read, "Fitting every row")
        if not is_enough or model.rows < least_rows or model.settings.why_not_additive():
            return self._refitted(model, [every_row])[0], None
        rows = data.rows.take(held.rows[among])
        split = self._setting_aside(rows, scheme, model)
        without = naive_bayes.forgotten(
            lambda: split.test(self._read("Checking at full size")), None, self._threads
        )
        if without.rows < least_rows:
            return self._refitted(model, [every_row])[0], None

        parts = [lambda: split.training(every_row()), lambda: split.test(every_row())]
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

    def _setting_aside(self, rows: Rows, scheme: Scheme, model: Model) -> Split:
        """These rows, and all that the folds would keep with them."""
        if scheme == "time":
            start = np.min(np.asarray(rows.times))
            return Split(lambda batch: ~(np.asarray(batch.times) < start))

        def keys_of(batch: Rows) -> Hashes:
            return unit_keys(batch.groups, model.tokenizer.fingerprints(batch.texts, self._threads))

        # A text that the sample cut short has another key in the file, so its place counts too.
        keys, places = np.unique(keys_of(rows)), rows.positions
        return Split(lambda batch: np.isin(keys_of(batch), keys) | np.isin(batch.positions, places))
