"""A count table cut by feature, so that no executor holds all of it before it is pruned.

A feature belongs to the shard of its first word. An n-gram can't be spelled without its other
words, so they travel with it as guests, whose counts are struck out at the end.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from guileless.arrays import Ints, Mask
from guileless.features.sampling import scramble
from guileless.features.vocabulary import Vocabulary
from guileless.members.counts import Counts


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
