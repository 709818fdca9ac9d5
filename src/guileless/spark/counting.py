"""The pass that counts every fold's words."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from guileless.features.tokenizer import Tokenizer
from guileless.members.corpus import count_whole
from guileless.members.counts import add_up
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.spark import passes, shards
from guileless.spark.folds import Folds
from guileless.spark.frame import Frame, changed_rows, require_same_rows
from guileless.spark.parted_counts import PartedCounts, parted_labels
from guileless.spark.slabs import Slab

Tables = dict[Tokenizer, PartedCounts]
_SEEN = -1  # the key of the sampled rows' fingerprints


class Budget(NamedTuple):
    min_df: int  # rarer features stay on the cluster
    max_cells: int

    @property
    def limit(self) -> passes.Limit:
        return passes.Limit(
            self.max_cells,
            f"The count table has {{:,}} cells, over maxCells={self.max_cells:,}, and it must fit "
            "on one machine. Raise minDF to prune rare features on the cluster, use shorter "
            "n-grams or fewer folds, or raise maxCells if there is memory for it.",
        )


def count(
    rows: Frame, folds: Folds, settings: Iterable[Settings], budget: Budget
) -> tuple[Tables, SeenRows]:
    views_of: dict[Tokenizer, list[View]] = defaultdict(list)
    for each in settings:
        if each.view not in views_of[each.tokens]:
            views_of[each.tokens].append(each.view)
    shard_count, labels_in_all = rows.reducers, len(rows.classes) * folds.parts

    def count_batch(batch: Slab) -> Iterator[tuple[int, Any]]:
        labels = parted_labels(batch.labels, folds.part_of(batch), folds.parts)
        for number, (tokenizer, views) in enumerate(views_of.items()):
            counts, seen = count_whole(batch.texts, labels, labels_in_all, tokenizer, views)
            pieces = shards.split(counts, shard_count)
            yield from enumerate(pieces, number * shard_count)
        sampled = batch.column("sampled")
        yield _SEEN, (seen.fingerprints[sampled], batch.labels[sampled])

    def combine(key: int, pieces: Iterator[Any]) -> tuple[int, Any]:
        if key == _SEEN:
            fingerprints, labels = map(np.concatenate, zip(*pieces, strict=True))
            return 0, SeenRows(fingerprints, labels).take(np.lexsort((labels, fingerprints)))
        counts = shards.finish(add_up(pieces), key % shard_count, shard_count, budget.min_df)
        return int(np.count_nonzero(counts.documents)), counts

    frame = rows.frame.drop("row_hash")
    found = dict(
        passes.reduce(frame, rows.classes, count_batch, combine, shard_count, budget.limit)
    )
    if not found:
        raise changed_rows()
    tables = {}
    for number, tokenizer in enumerate(views_of):
        total = add_up(found.pop(number * shard_count + shard) for shard in range(shard_count))
        tables[tokenizer] = PartedCounts(total, folds.parts)
        require_same_rows(tables[tokenizer].rows.sum(1), rows.class_rows)
    return tables, found[_SEEN]
