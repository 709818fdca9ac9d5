"""`--classes` and `--unlabelled`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from guileless.cli.console import as_typed, notify
from guileless.cli.inputs import batches
from guileless.data import Columns, Dataset, ReadOptions, open_dataset
from guileless.data.class_list import read_classes
from guileless.data.labels import spelled_like
from guileless.editing.new_rows import with_hints
from guileless.errors import InputError
from guileless.features.row_store import RowStore
from guileless.work import Progress

_WORTH_A_POOL = 50  # rows


class HintFlags(NamedTuple):
    """The two flags, with the classes read already."""

    descriptions: Mapping[str, str] = {}
    unlabelled: Sequence[str] = ()

    @classmethod
    def of(cls, classes: str | None, unlabelled: Sequence[str]) -> "HintFlags":
        return cls({} if classes is None else read_classes(classes, notify), unlabelled)

    def __bool__(self) -> bool:
        return bool(self.descriptions or self.unlabelled)

    def reading_of(self, paths: Sequence[str], reading: ReadOptions) -> ReadOptions:
        """For the labelled files."""
        if [*paths, *self.unlabelled].count("-") > 1:
            raise InputError("Standard input can be read only once. Save it to a file first.")
        is_both = any(is_same_file(a, b) for a in paths for b in self.unlabelled)
        return replace(reading, is_partly_labelled=is_both, named_classes=tuple(self.descriptions))

    def open_unlabelled(
        self, paths: Sequence[str], reading: ReadOptions, columns: Columns | None
    ) -> list[Dataset]:
        """Each has the text columns of the labelled files or, without any, of the first."""
        opened: list[Dataset] = []
        for path in self.unlabelled:
            own = replace(reading, labels=(), label_separator=None)
            if columns is not None:
                own = replace(own, text=(), group=None, time=None, fields=())
            if paths and not any(is_same_file(path, other) for other in paths):
                own = replace(own, where=(), skip_rows=frozenset())
            remembered = columns and Columns(columns.text)
            dataset = open_dataset(
                path,
                own,
                labelled=False,
                remembered=remembered,
                notify=notify,
                names_columns=False,
                follows=(*paths, *self.unlabelled)[0] if columns else None,
            )
            is_alike = columns is not None and dataset.columns.text == columns.text
            if not is_alike and (choice := dataset.describe_choice()):
                notify(choice)
            opened.append(dataset)
            columns = columns or dataset.columns
        return opened

    def added_to(
        self, rows: RowStore, pools: Sequence[Dataset], aside: RowStore | None, show: Progress
    ) -> RowStore:
        """Test rows that were set `aside` stay out of the pool, so that they stand for new ones."""
        labels = spelled_like(list(self.descriptions), rows.classes.tolist())
        descriptions: dict[Any, str] = dict(zip(labels, self.descriptions.values(), strict=True))
        descriptions.pop(None, None)
        pieces = (batch.inputs for each in pools for batch in batches(each, "Reading", show))
        hinted = with_hints(rows, descriptions, pieces)
        if aside is not None and hinted.hints:
            hinted = replace(hinted, hints=hinted.hints.without(aside.fingerprints()))
        if pools and hinted.hints and not len(hinted.hints.pool):
            notify("--unlabelled adds no text: each of its rows is empty, or has a label already.")
        return hinted


NO_HINTS = HintFlags()


def suggest_unlabelled(paths: Sequence[str], labelled: int, skipped: int) -> None:
    if skipped >= max(_WORTH_A_POOL, labelled / 2) and "-" not in paths:
        flags = as_typed(part for path in paths for part in ("--unlabelled", path))
        notify(f"To learn from the {skipped:,} rows without a label too, add {flags}")


def is_same_file(first: str, second: str) -> bool:
    return os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second)
