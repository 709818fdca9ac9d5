"""Random choices that depend on the rows' content and a seed, but not on their order."""

import numpy as np

from guileless.arrays import Floats, Hashes, Ids, Ints


def scramble(values: Hashes, seed: int) -> Hashes:
    """The finaliser of splitmix64."""
    mixed = values + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)


def rank_within(keys: Ints, order: Ints | Floats | None = None) -> Ints:
    """For each row, how many with the same key come before it, in row order or that of `order`."""
    by_key = np.argsort(keys, kind="stable") if order is None else np.lexsort((order, keys))
    ordered = keys[by_key]
    rank = np.empty(len(keys), np.int64)
    rank[by_key] = np.arange(len(keys)) - np.searchsorted(ordered, ordered)
    return rank


def labelled_hashes(fingerprints: Hashes, labels: Ids) -> Hashes:
    return fingerprints ^ scramble(labels.astype(np.uint64), 0)


def undersample(labels: Ids, fingerprints: Hashes, seed: int) -> Ints:
    """The rows left when each class is cut at random to the size of the smallest."""
    sizes = np.bincount(labels)
    copy_number = rank_within(labelled_hashes(fingerprints, labels)).astype(np.uint64)
    random_key = scramble(scramble(fingerprints, seed) + copy_number, seed)
    return np.flatnonzero(rank_within(labels, random_key) < sizes[sizes > 0].min())
