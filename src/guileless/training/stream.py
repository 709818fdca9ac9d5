"""The pipeline's backend for a file too large to hold: tune on a sample, then pass over it all."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from guileless.arrays import Ints
from guileless.features.rows import Rows
from guileless.members.counts import Counts
from guileless.members.family import Family
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.model.learning import count_batches
from guileless.progress import Notify, Progress
from guileless.training.memory import MemoryBackend
from guileless.training.sample import Sample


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

    def complete(self, family: Family) -> Family:
        return family.refitted(partial(self._read, "Fitting every row"), self._threads)
