"""Score rows under many candidates from one table of counts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeVar

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints, Labels
from guileless.features.encoded import Encoded
from guileless.features.weighting import WEIGHTINGS
from guileless.members.counts import Counts
from guileless.members.smoothing import class_bias, log_probabilities
from guileless.members.table import KnownFeatures, Table
from guileless.tuning.grids import Candidate

_SCORES_AT_ONCE = 1 << 23
Key = TypeVar("Key", bound=Hashable)


class Scored(NamedTuple):
    """One candidate's scores for some rows: evidence + bias."""

    candidate: int  # its position among those given
    evidence: Floats  # [row, class]; at ratio 1 for a candidate that searches the ratio
    unseen: Floats | None  # for such a candidate, the slope of each score in log ratio
    bias: Floats
    known_words: Floats
    class_weight: Floats  # of the rows that were counted

    @property
    def scores(self) -> Floats:
        return self.evidence + self.bias


def grouped(items: Iterable[int], key: Callable[[int], Key]) -> dict[Key, list[int]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def sweep(
    counts: Counts,
    classes: Labels,
    encoded: Encoded,
    rows: Ints | None,
    candidates: Sequence[Candidate],
) -> Iterator[Scored]:
    """Each candidate's scores for these rows. One that would know no feature is left out.

    Only the features that occur in the rows are smoothed, and several candidates share each walk
    over the rows. Scores omit a term that is the same for every class.
    """
    settings = [candidate.settings for candidate in candidates]
    biases: dict[Hashable, Floats] = {}
    by_vocabulary = grouped(range(len(settings)), lambda i: settings[i].view[1:])
    for (ngram_range, min_df), members in by_vocabulary.items():
        known = KnownFeatures(counts, ngram_range, min_df)
        if known.size == 0:
            continue
        entries = encoded.entries(ngram_range, rows)
        postings = _core.Postings(entries, known.mask)
        cells = known.cells_of(postings.used())
        known_words = known.count_in(encoded, rows, 1)
        stride = min(
            _core.TABLES_PER_PASS, _SCORES_AT_ONCE // max(1, len(known_words) * counts.classes)
        )
        for view, chosen in grouped(members, lambda i: settings[i].view).items():
            weighting, table = WEIGHTINGS[view.weighting], known.table(view, cells)
            factor = known.factor(view.weighting) if weighting.unit_length == "known" else None
            scale = weighting.row_scale(entries, encoded.max_count, factor, 1)
            score = partial(
                postings.scores, weighting.by_count(encoded.max_count), scale, table.layout
            )
            twins = grouped(chosen, lambda i: settings[i].without_prior)
            searches = any(candidates[i].searches_ratio for i in chosen)
            weights = chain(
                [_unseen_weights(table)] if searches else [],
                (log_probabilities(table, twin).for_core() for twin in twins),
            )
            evidences = _in_batches(score, weights, max(1, stride))
            unseen = next(evidences) if searches else None
            for sharing, evidence in zip(twins.values(), evidences, strict=True):
                for i in sharing:
                    kind = settings[i].prior, settings[i].balance, settings[i].complement
                    if kind not in biases:
                        biases[kind] = class_bias(counts, classes, settings[i])
                    slope = unseen if candidates[i].searches_ratio else None
                    yield Scored(i, evidence, slope, biases[kind], known_words, counts.class_weight)


def _unseen_weights(table: Table) -> _core.Weights:
    """1 for every known word, less 1 where the class has seen it."""
    return _core.Weights(np.ones(len(table.class_total)), np.full(len(table.count), -1.0))


def _in_batches(
    score: Callable[[list[_core.Weights]], Floats], weights: Iterator[_core.Weights], size: int
) -> Iterator[Floats]:
    while batch := list(islice(weights, size)):
        scores = score(batch)
        batch.clear()  # before the next one is made
        yield from scores
