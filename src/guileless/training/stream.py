"""The pipeline's backend for a file too large to hold: tune on a sample, then pass over it all."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from guileless.arrays import Hashes, Ints
from guileless.features.rows import Rows
from guileless.members.counts import Counts
from guileless.members.family import Family
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.learning import count_batches
from guileless.model.model import Model
from guileless.progress import Notify, Progress
from guileless.training.full_size import Apart, Rescored, rescore
from guileless.training.memory import MemoryBackend
from guileless.training.sample import Sample
from guileless.training.split import Split
from guileless.tuning.folds import unit_keys
from guileless.tuning.held_out import HeldOut
from guileless.tuning.search import Search
from guileless.tuning.validation import Scheme

_LEAST_GROWTH = 2  # rows beyond a fold's, from which its scores no longer serve
_ENOUGH_TO_REFIT_ON = 1000


class StreamBackend(MemoryBackend):
    def __init__(
        self,
        sample: Sample,
        read: Callable[[str], Iterator[Rows]],
        threads: int,
        progress: Progress,
        notify: Notify,
    ) -> None:
        """read(stage) starts a pass over the file, whose batches have the sample's classes."""
        super().__init__(sample.rows, threads, progress)
        self._class_rows, self._read, self._notify = sample.class_rows, read, notify

    @property
    def class_rows(self) -> Ints:
        return self._class_rows

    def count(self, settings: Settings, views: Sequence[View]) -> tuple[Counts, SeenRows]:
        batches = self._read("Counting every row")
        if reason := settings.why_not_additive():
            self._notify(f"Holding every row in memory, since {reason}.")
            batches = iter([Rows.joined(list(batches))])
        return count_batches(settings, set(views), batches, self._threads)

    def rescore(self, model: Model, found: Search, held: HeldOut) -> Rescored | None:
        if (apart := self.at_full_size(model, held.scheme, found.rows, held.fold)) is None:
            return None
        return rescore(apart.model, apart.rows, held, apart.among, self._threads)

    def at_full_size(self, model: Model, scheme: Scheme, held: Ints, fold: Ints) -> Apart | None:
        data, folds = self.refits
        # Each group or period that is set aside takes all its rows in the file along.
        last = {"groups": 1, "time": 2}.get(scheme, len(folds))
        among = np.flatnonzero(fold >= len(folds) - last)
        least_rows = _LEAST_GROWTH * max(len(each.train) for each in folds)
        is_enough = len(among) >= min(_ENOUGH_TO_REFIT_ON, len(fold))
        if not is_enough or model.rows < least_rows or model.settings.why_not_additive():
            return None
        rows = data.rows.take(held[among])
        split = self._setting_aside(rows, scheme, model)
        aside = split.test(self._read("Checking at full size"))
        counts = model.counts.plus(
            count_batches(model.settings, model.views, aside, self._threads)[0], -1
        )
        if replace(model, counts=counts).rows < least_rows:
            return None

        def rest() -> Iterator[Rows]:
            return split.training(self._read("Checking at full size"))

        others = model.others and replace(
            model.others, families=tuple(f.refitted(rest, self._threads) for f in model.families)
        )
        return Apart(replace(model, counts=counts.tidied(), others=others), rows, among)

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

    def complete(self, family: Family) -> Family:
        return family.refitted(partial(self._read, "Fitting every row"), self._threads)
