"""A field's member: how far a value moves each target's log odds.

With one feature a row, counting gives what descent would only approach, and one more row of a
common value barely moves it.
"""

import numpy as np

from guileless.arrays import Singles
from guileless.features.sparse import Sparse
from guileless.members.linear.algorithm import Algorithm, Coefficients, cells_of
from guileless.members.linear.descent import Batch, Fitting
from guileless.members.linear.lexicon import Lexicon, VectorisedRows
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
