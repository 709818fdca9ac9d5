"""The rows to tune on: all of a file, or a sample of one too large to hold."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.cli.inputs import sorted_classes_of
from guileless.data import Batch, Dataset
from guileless.features.sampling import rank_within, scramble
from guileless.features.texts import Texts
from guileless.tuning.dataset import LabelledRows
from guileless.tuning.folds import encode_groups

TUNE_ROWS = 100_000
TUNE_CHARACTERS = 40_000_000
TUNE_SCORES = 16_000_000  # rows x classes
_ROWS_OF_EVERY_CLASS = 5


class Sample:
    """Gives each row a random rank and keeps the lowest, so one pass draws evenly from the file.

    Rows keep their group and time, so the folds still hold groups apart and run forward.
    """

    def __init__(self, tune_rows: int | None, seed: int) -> None:
        self._tune_rows, self._seed = tune_rows, seed
        self._columns: dict[str, Any] = {}
        self._cutoff = np.inf
        self._class_rows = np.zeros(0, np.int64)

    @property
    def rows_read(self) -> int:
        return int(self._class_rows.sum())

    def draw(self, dataset: Dataset, batches: Iterable[Batch]) -> LabelledRows:
        for batch in batches:
            self._add(batch)
            self._trim()
        classes, place = sorted_classes_of(dataset)
        kept = self._columns
        return LabelledRows(
            Texts(tuple(kept["texts"])),
            classes,
            place[kept["labels"]],
            encode_groups(kept["groups"]) if "groups" in kept else None,
            kept.get("times"),
            dataset.times_are_dates,
            kept["rows"],
        )

    def _add(self, batch: Batch) -> None:
        assert batch.labels is not None
        rank = self._ranks(batch.rows, batch.labels)
        chosen = np.flatnonzero(rank < self._cutoff)
        texts = Texts(batch.texts).take(chosen).strings()
        new = {
            "texts": np.fromiter(texts, object, len(texts)),
            "sizes": np.fromiter(map(len, texts), np.int64, len(texts)),
            "rank": rank[chosen],
            "labels": batch.labels[chosen],
            "rows": batch.rows[chosen],
        }
        if batch.groups is not None:
            new["groups"] = np.array(batch.groups, object)[chosen]
        if batch.times is not None:
            new["times"] = batch.times[chosen]
        old = self._columns
        self._columns = {n: np.concatenate([old[n], v]) if old else v for n, v in new.items()}

    def _ranks(self, rows: Ints, labels: Ints) -> Floats:
        """A class's first rows rank below all others, so that no class is left out."""
        sizes = np.bincount(labels, minlength=len(self._class_rows))
        before = np.pad(self._class_rows, (0, len(sizes) - len(self._class_rows)))
        self._class_rows = before + sizes
        is_early = before[labels] + rank_within(labels) < _ROWS_OF_EVERY_CLASS
        return scramble(rows.astype(np.uint64), self._seed) / 2.0**64 - is_early

    def _trim(self) -> None:
        rank = self._columns["rank"]
        order = np.argsort(rank)
        limit = self._tune_rows
        if limit is None:
            fitting = np.searchsorted(np.cumsum(self._columns["sizes"][order]), TUNE_CHARACTERS)
            limit = min(TUNE_ROWS, TUNE_SCORES // len(self._class_rows), int(fitting))
        limit = max(limit, int(np.count_nonzero(rank < 0)))
        if len(rank) > limit:
            self._cutoff = rank[order[limit]]
            self._columns = {name: v[rank < self._cutoff] for name, v in self._columns.items()}
