"""Naive Bayes for several labels a row: each label against the rest.

The counts have a column for each label and a last one for every row. The rest is that column less
the label's own, so nothing is counted twice. A label's evidence is the sum over a row's features of

    log P(w | label) - log P(w | the rest) = per_class[label] + per_feature[w] + cell[w, label]

where the cell is 0 unless a row with the label has the feature. The rest is only a background to
compare with, so it includes rows that were never asked about the label.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.features.encoded import Encoded
from guileless.features.rows import Rows
from guileless.features.spaces import WordSpace
from guileless.features.sparse import Sparse
from guileless.features.vocabulary import Vocabulary
from guileless.features.weighting import WEIGHTINGS
from guileless.members.counts import Counts, starts_of
from guileless.members.settings import Settings, View
from guileless.members.terms import CellWeights, KnownWords, Term


def as_matrix(sparse: Sparse, values: Floats | Ints | None = None) -> Any:
    """SciPy's, whose products keep 64 bits."""
    from scipy.sparse import csr_array

    values = np.ones(len(sparse.index)) if values is None else values
    return csr_array((values, sparse.index, sparse.start), (len(sparse), sparse.columns), copy=True)


class LabelledMatrix:
    """Rows, tokenised once, from which any of them can be counted or scored."""

    def __init__(self, rows: Rows, vocabulary: Vocabulary, encoded: Encoded) -> None:
        from scipy.sparse import hstack

        assert rows.label_sets is not None
        self._vocabulary, self._weights, self._max_count = (
            vocabulary,
            rows.weights,
            encoded.max_count,
        )
        entries = Sparse(encoded.start[:: encoded.longest], encoded.feature, None, len(vocabulary))
        occurrences = as_matrix(entries, encoded.occurrences)
        self._up_to = [occurrences[:, :stop] for stop in vocabulary.bounds[1:]]  # by n-gram length
        self._asked_share = np.average(rows.is_asked, 0, rows.weights)
        self._columns = hstack([as_matrix(rows.label_sets), np.ones((len(rows), 1))], "csr")

    @cached_property
    def prior(self) -> Floats:
        """Each label's log odds among all the rows that were asked."""
        return prior_log_odds(self.count([View("binary", (1, 1), 1)]), self._asked_share)

    def count(self, views: Iterable[View], rows: Ints | None = None) -> Counts:
        """The views' weightings are "count" or "binary". A row given twice counts twice."""
        views = set(views)
        longest = max(view.ngram_range[1] for view in views)
        rows = np.arange(self._columns.shape[0]) if rows is None else rows
        weighted = columns = self._columns[rows]
        if self._weights is not None:
            weighted = columns.multiply(self._weights[rows, None]).tocsr()

        def table(view: View, by_row: Any) -> Any:
            return (by_row.T.tocsr() @ self._features(view, rows)).T.tocsr()

        presence = View("binary", (1, longest), 1)
        documents = table(presence, columns)
        return Counts(
            self._vocabulary.up_to(longest),
            documents.indptr.astype(np.int32),
            documents.indices.astype(np.int32),
            documents.data,
            None if self._weights is None else table(presence, weighted).data,
            {view: table(view, weighted).data for view in views if view.weighting != "binary"},
            columns.sum(0).astype(np.int64),
            weighted.sum(0),
        )

    def evidence(self, counts: Counts, settings: Settings, rows: Ints) -> tuple[Floats, Floats]:
        """[row, label] under counts of other rows here, and each row's known words."""
        term, _ = against_rest_term(counts, settings)
        features, (start, label, weight) = self._features(settings.view, rows), term.cells
        cells = as_matrix(Sparse(start.astype(np.int64), label, None, counts.classes - 1), weight)
        is_known = np.diff(counts.cell_start[: len(start)]) > 0
        evidence = (features @ cells).toarray() + np.outer(
            features @ is_known, np.asarray(term.per_class)
        )
        evidence += (features @ (np.asarray(term.per_feature) * is_known))[:, None]
        return evidence, self._up_to[0][rows] @ is_known[: self._vocabulary.bounds[1]]

    def _features(self, view: View, rows: Ints) -> Any:
        matrix = self._up_to[view.ngram_range[1] - 1][rows]
        by_count = WEIGHTINGS[view.weighting].by_count(self._max_count)
        matrix.data = by_count[matrix.data]
        return matrix


def against_rest_term(counts: Counts, settings: Settings) -> tuple[Term, KnownWords]:
    features, cells = counts.extent(settings.ngram_range[1])
    sizes, label = np.diff(counts.cell_start[: features + 1]), counts.cell_label[:cells]
    sums, is_own = counts.sums_for(settings.view), label < counts.classes - 1
    feature_total = np.zeros(features)
    feature_total[sizes > 0] = sums[~is_own]
    own_sizes, label, own = np.maximum(sizes - 1, 0), label[is_own], sums[is_own]
    everywhere = np.repeat(feature_total, own_sizes)
    # Forgetting weighted rows may leave a difference a rounding below 0.
    rest = np.maximum(everywhere - own, 0)
    total, own_total = feature_total.sum(), np.bincount(label, own, counts.classes - 1)
    rest_total = np.maximum(total - own_total, 0)

    if settings.smoothing == "additive":
        alpha = settings.alpha
        added = alpha * max(1, int(np.count_nonzero(sizes)))
        per_class = np.log((rest_total + added) / (own_total + added))
        per_feature = -np.log1p(feature_total / alpha)
        per_cell = np.log((1 + own / alpha) * (everywhere + alpha) / (rest + alpha))
    else:  # interpolated: each side's share of a word is mixed with that of all rows
        lift = (1 - settings.mix) / settings.mix * total
        own_lift, rest_lift = (
            lift / np.where(side > 0, side, np.inf) for side in (own_total, rest_total)
        )
        per_class, per_feature = -np.log1p(rest_lift), np.zeros(features)
        ratio = (everywhere + own_lift[label] * own) / (everywhere + rest_lift[label] * rest)
        per_cell = np.log(ratio) - per_class[label]

    space = WordSpace(None, settings.tokens, counts.vocabulary)
    weights = CellWeights(starts_of(own_sizes), label, per_cell)
    value = WEIGHTINGS[settings.weighting].value
    term = Term(space, settings.ngram_range, value, weights, None, per_class, per_feature)
    return term, KnownWords(space)


def prior_log_odds(counts: Counts, asked_share: Floats | float = 1) -> Floats:
    """Among the share of the rows that were asked. Half a row on each side keeps it finite."""
    half = counts.class_weight[-1] / max(1, counts.class_rows[-1]) / 2 or 1
    own = np.maximum(counts.class_weight[:-1], 0)
    rest = np.maximum(asked_share * counts.class_weight[-1] - own, 0)
    return np.log((own + half) / (rest + half))


def is_possible_against_rest(counts: Counts) -> bool:
    """Whether each feature's last cell is that of every row, and holds no fewer than another."""
    last = counts.cell_start[1:] - 1
    most = np.repeat(counts.documents[last], np.diff(counts.cell_start))
    return bool(
        (counts.cell_label[last] == counts.classes - 1).all()
        and (counts.documents <= most).all()
        and (counts.class_rows <= counts.class_rows[-1]).all()
    )
