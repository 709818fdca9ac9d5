"""The pass that counts every fold's words.

The table is cut into shards by feature, so that no executor holds all of it before it is pruned.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from guileless.arrays import Ints, Mask
from guileless.features.sampling import scramble
from guileless.features.tokenizer import Tokenizer
from guileless.features.vocabulary import Vocabulary
from guileless.members.corpus import count_whole
from guileless.members.counts import Counts
from guileless.members.seen import SeenRows
from guileless.members.settings import Settings, View
from guileless.members.totals import add_up
from guileless.spark import passes
from guileless.spark.folds import Folds
from guileless.spark.frame import Frame, Slab, changed_rows, require_same_rows
from guileless.spark.parted_counts import PartedCounts, parted_labels

Tables = dict[Tokenizer, PartedCounts]
_SEEN = -1  # the key of the sampled rows' fingerprints


class Budget(NamedTuple):
    """How much of the count table may come to the driver."""

    min_df: int  # rarer features stay on the cluster
    max_cells: int

    def combined(self, pieces: Iterator[Counts], shard: int, shards: int) -> tuple[int, Counts]:
        """One shard of the table, pruned, and its size."""
        counts = finish(add_up(pieces), shard, shards, self.min_df)
        return int(np.count_nonzero(counts.documents)), counts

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
            pieces = split(counts, shard_count)
            yield from enumerate(pieces, number * shard_count)
        sampled = batch.column("sampled")
        yield _SEEN, (seen.fingerprints[sampled], batch.labels[sampled])

    def combine(key: int, pieces: Iterator[Any]) -> tuple[int, Any]:
        if key == _SEEN:
            fingerprints, labels = map(np.concatenate, zip(*pieces, strict=True))
            return 0, SeenRows(fingerprints, labels).take(np.lexsort((labels, fingerprints)))
        return budget.combined(pieces, key % shard_count, shard_count)

    work = passes.each_slab(count_batch)
    found = dict(passes.reduce(rows.frame, rows.classes, work, combine, shard_count, budget.limit))
    if not found:
        raise changed_rows()
    tables = {}
    for number, tokenizer in enumerate(views_of):
        total = add_up(found.pop(number * shard_count + shard) for shard in range(shard_count))
        tables[tokenizer] = PartedCounts(total, folds.parts)
        require_same_rows(tables[tokenizer].rows.sum(1), rows.class_rows)
    return tables, found[_SEEN]


def split(counts: Counts, shards: int) -> Iterator[Counts]:
    if shards == 1:
        yield counts
        return
    owner, last_word = _layout(counts.vocabulary, shards)
    for shard in range(shards):
        yield counts.tidied(keep=_with_guests(owner == shard, last_word))


def finish(counts: Counts, shard: int, shards: int, min_df: int) -> Counts:
    """Prune a shard's total. The finished shards add up to the whole table."""
    if shards == 1 and min_df == 1:
        return counts
    owner, last_word = _layout(counts.vocabulary, shards)
    frequency = counts.per_feature(counts.documents, len(counts.vocabulary))
    counts = counts.tidied(keep=_with_guests((owner == shard) & (frequency >= min_df), last_word))
    is_own = np.repeat(_layout(counts.vocabulary, shards)[0] == shard, np.diff(counts.cell_start))
    return replace(
        counts,
        documents=counts.documents * is_own,
        sums={view: sums * is_own[: len(sums)] for view, sums in counts.sums.items()},
        class_rows=counts.class_rows * (shard == 0),
        class_weight=counts.class_weight * (shard == 0),
    )


def _layout(vocabulary: Vocabulary, shards: int) -> tuple[Ints, Ints]:
    """Each feature's shard, and its last word."""
    utf8, ends, ngrams = vocabulary.to_arrays()
    starts = ends - np.diff(ends, prepend=0)
    hashes = scramble(np.add.reduceat(scramble(utf8.astype(np.uint64), 0), starts), 0)
    owners = [(hashes % np.uint64(shards)).astype(np.int32)]
    for pairs in ngrams:
        owners.append(owners[-1][pairs[:, 0]])
    last_words = [np.arange(len(ends), dtype=np.int32), *(pairs[:, 1] for pairs in ngrams)]
    return np.concatenate(owners), np.concatenate(last_words)


def _with_guests(features: Mask, last_word: Ints) -> Mask:
    """A prefix is in its n-gram's shard and at least as frequent, so it is there already."""
    wanted = features.copy()
    wanted[last_word[features]] = True
    return wanted
