"""A field's member: how far a value moves each target's log odds.

With one feature a row, counting gives what descent would only approach, and one more row of a
common value barely moves it.
"""

from collections.abc import Sequence

import numpy as np

from guileless.arrays import Floats, Singles
from guileless.features.label_sets import row_of_each
from guileless.features.rows import Rows
from guileless.features.spaces import ValueSplitter, bin_edges
from guileless.features.sparse import Sparse
from guileless.features.texts import Texts
from guileless.members.counts import Counts
from guileless.members.family import Fold
from guileless.members.linear.algorithm import Algorithm, Coefficients, cells_of
from guileless.members.linear.descent import Batch, Fitting
from guileless.members.linear.lexicon import Lexicon, VectorisedRows, by_target
from guileless.members.linear.one_vs_rest import OneVsRest
from guileless.members.terms import Term

_PRIOR_ROWS = 10.0  # each value starts with this many, shared out as the whole field's are


class FieldOdds(Algorithm):
    """Its sums are the weight of each target's yes rows, and last that of all rows."""

    name = "field"

    def shape(self, lexicon: Lexicon, problems: OneVsRest) -> tuple[int, int]:
        return len(lexicon), problems.targets + 1

    def fitting(
        self,
        lexicon: Lexicon,
        vectorised: VectorisedRows,
        batch: Batch,
        earlier: Coefficients | None,
        threads: int,
    ) -> Fitting:
        return _Counting(vectorised.matrix, vectorised.by_feature, batch)

    def term(self, lexicon: Lexicon, coef: Coefficients, problems: OneVsRest) -> Term:
        odds = Sparse.of_dense(_log_odds_ratios(coef.sums, coef.sums))
        return Term(lexicon.space, (1, 1), "binary", cells_of(odds, problems))


def field_sums(counts: Counts, problems: OneVsRest, unit: float) -> Sparse:
    """As `FieldOdds` keeps them, from the field's counts. `unit` is the rows' mean weight."""
    yes, of_all = by_target(counts, counts.presence / unit, len(counts.vocabulary), problems)
    return Sparse.stacked([yes.transposed(), Sparse.of_dense(of_all[None])]).transposed()


def best_edges(cells: Texts, rows: Rows, folds: Sequence[Fold]) -> tuple[float, ...]:
    """Bins for a field of numbers, or none if its values foretell held-out labels clearly better.

    Amounts that are close mean much the same. Codes, such as a product's, don't.
    """
    if not (edges := bin_edges(cells)):
        return ()
    by_value, by_bin = (
        _held_out_fit(ValueSplitter(each), cells, rows, folds) for each in ((), edges)
    )
    gain = by_value - by_bin
    return () if gain.sum() > 2 * np.sqrt(gain @ gain) else edges


def _held_out_fit(split: ValueSplitter, cells: Texts, rows: Rows, folds: Sequence[Fold]) -> Floats:
    """For each label of each held-out row, the log of its share among training rows like it."""
    value = np.unique(["".join(split(cell)) for cell in cells.strings()], return_inverse=True)[1]
    row, label = row_of_each(rows.targets), rows.targets.index
    pair = np.unique(value[row] * len(rows.classes) + label, return_inverse=True)[1]
    prior, fits = _PRIOR_ROWS * rows.class_rows[label] / len(rows), []
    for train, test in folds:
        alike = np.bincount(value[train], minlength=len(rows))[value[row]]
        agreeing = np.bincount(pair[np.isin(row, train)], minlength=len(pair))[pair]
        fits.append(np.log((agreeing + prior) / (alike + _PRIOR_ROWS))[np.isin(row, test)])
    return np.concatenate([np.empty(0), *fits])


class _Counting:
    """The `Fitting` of a field. Each step counts one fold."""

    def __init__(self, matrix: Sparse, by_value: Sparse, batch: Batch) -> None:
        self._matrix, self._by_value, self._batch = matrix, by_value, batch
        yes = batch.yes_rows
        self._tallies = Sparse.stacked(
            [yes, Sparse.of_dense(np.ones((1, yes.columns)))]
        ).transposed()
        self.steps = len(batch.folds)
        self.bytes_of_step = 32 * len(matrix) * len(yes)
        self.held_out = np.zeros((batch.edges[-1], batch.problems.classes), np.float32)
        self.scale = np.ones(len(matrix), np.float32)

    def run(self, step: int) -> None:
        batch = self._batch
        sums = self._by_value.times(self._tallies.scaled(batch.weights_in(step)), 1)
        of_rows = self._matrix.take(batch.folds[step].test).times(sums, 1)
        rows = slice(batch.edges[step], batch.edges[step + 1])
        self.held_out[rows, batch.problems.target_classes] = _log_odds_ratios(of_rows, sums)

    def duals(self) -> Sparse:
        return self._tallies.scaled(self._batch.indicators.weights / self._batch.class_costs.unit)


def _log_odds_ratios(counts: Sparse, whole: Sparse) -> Singles:
    """0 for a value with no rows."""
    totals, table = np.maximum(whole.column_sums(), 0), counts.dense()
    share = np.minimum(totals[:-1] + 1, totals[-1] + 1) / (totals[-1] + 2)
    # Rounding may leave a difference a little below 0.
    yes, no = np.maximum(table[:, :-1], 0), np.maximum(table[:, -1:] - table[:, :-1], 0)
    odds = np.log1p(yes / (_PRIOR_ROWS * share)) - np.log1p(no / (_PRIOR_ROWS * (1 - share)))
    return odds.astype(np.float32)
