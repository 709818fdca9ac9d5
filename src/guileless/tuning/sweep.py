"""Score documents under many candidates from one table of counts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints, Labels
from guileless.model.counts import Counts
from guileless.model.documents import Documents, compact
from guileless.model.scores import WeightedRows, WordWeights
from guileless.model.settings import Settings
from guileless.model.smoothing import LogProbabilities, class_bias, log_probabilities
from guileless.model.table import KnownFeatures, Table
from guileless.model.weighting import WEIGHTINGS
from guileless.tuning.grids import Candidate

_SCORES_AT_ONCE = 1 << 23
Key = TypeVar("Key", bound=Hashable)


class Scored(NamedTuple):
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
    documents: Documents,
    rows: Ints | None,
    candidates: Sequence[Candidate],
) -> Iterator[Scored]:
    """Each candidate's scores for these rows. One that would know no feature is left out.

    Only the features that occur in the rows are smoothed, and several candidates share each walk
    over the documents. Scores omit a term that is the same for every class.
    """
    settings = [candidate.settings for candidate in candidates]
    by_vocabulary = grouped(range(len(settings)), lambda i: settings[i].view[1:])
    for (ngram_range, min_df), members in by_vocabulary.items():
        known = KnownFeatures(counts, ngram_range, min_df)
        if known.size == 0:
            continue
        entries = documents.entries(ngram_range, rows)
        known_entries, features = compact(entries, known.mask)
        cells = known.cells_of(features)
        known_words = known.count_in(documents, rows, 1)
        for view, chosen in grouped(members, lambda i: settings[i].view).items():
            weighting, table = WEIGHTINGS[view.weighting], known.table(view, cells)
            factor = known.factor(view.weighting) if weighting.unit_length == "known" else None
            scale = weighting.row_scale(entries, documents.max_count, factor, 1)
            by_count = weighting.by_count(documents.max_count)
            weighted = WeightedRows(known_entries, by_count, scale, table.factor, 1)
            # Candidates that differ only in their prior share their evidence.
            twins = grouped(chosen, lambda i: replace(settings[i], prior="empirical"))
            unseen = None
            if any(candidates[i].searches_ratio for i in chosen):
                unseen = weighted.evidence(cells, [_unseen_weights(table)])[0]
            size = len(known_words) * counts.classes
            for twin, evidence in _evidence_for_each(weighted, table, list(twins), size):
                for i in twins[twin]:
                    bias = class_bias(counts, classes, settings[i])
                    slope = unseen if candidates[i].searches_ratio else None
                    yield Scored(i, evidence, slope, bias, known_words, counts.class_weight)


def _unseen_weights(table: Table) -> WordWeights:
    """1 for every known word, less 1 where the class has seen it."""
    ones = np.ones(len(table.class_total))
    return WordWeights.of(table, LogProbabilities(ones, np.full(len(table.count), -1.0)))


def _evidence_for_each(
    weighted: WeightedRows, table: Table, settings: list[Settings], size: int
) -> Iterator[tuple[Settings, Floats]]:
    stride = max(1, min(_core.TABLES_PER_PASS, _SCORES_AT_ONCE // max(1, size)))
    for start in range(0, len(settings), stride):
        batch = settings[start : start + stride]
        weights = [WordWeights.of(table, log_probabilities(table, each)) for each in batch]
        yield from zip(batch, weighted.evidence(table.cells, weights), strict=True)
