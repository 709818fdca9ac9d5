"""Deals out one member's problems, a target on a fold each, to the lanes of core/descent.h."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Hashes, Ids, Ints, Singles
from guileless.features.label_sets import as_mask
from guileless.features.sampling import rank_within, scramble
from guileless.features.sparse import Sparse
from guileless.lazy import lazy
from guileless.members.family import Fold
from guileless.members.linear.one_vs_rest import ClassCosts, Indicators, OneVsRest

# Two passes, the last one calming down, score as well as twelve plain ones. Small problems get
# more, which cost them little.
_FEWEST_EPOCHS, _MOST_EPOCHS = 2, 8
_ENTRIES_TO_SPEND = 2_000_000  # x targets
_SLACK = 0.15
# liblinear's intercept_scaling, squared. At its 1, half of every step goes to the bias.
BIAS_GAIN = 0.1
# A row that wasn't asked costs as good as nothing. At 0 it would also leave NBSVM's ratios, whose
# counts take it as background, as Naive Bayes' do.
_UNASKED_COST = 1e-12
Result = TypeVar("Result")


def lanes_for(problems: int, has_folds: bool = False) -> int:
    """The width of a step. NBSVM's ratios for folds are counted eight lanes at a time."""
    if problems == 1 and not has_folds:
        return 1
    return _core.FEW_LANES if problems <= _core.FEW_LANES else _core.MANY_LANES


class Design(NamedTuple):
    """As `Design` in the core, but for the gains, which may depend on the lanes."""

    matrix: Sparse
    parts: Sparse | None
    scale: Singles
    squares: Singles | None
    first_prunable: int
    # From the lanes' costs and targets: `gain` and `own`.
    gains: Callable[[Singles, Ints], tuple[Singles, Singles]]


@dataclass(frozen=True, eq=False)
class Batch:
    """The labels, costs and folds of some rows, to which every member on a column is fitted."""

    problems: OneVsRest
    indicators: Indicators
    class_costs: ClassCosts
    keys: Hashes  # for each row, what the shuffle goes by
    folds: Sequence[Fold] = ()
    seed: int = 0
    c_scale: float = 1  # multiplies each member's C
    is_update: bool = False  # The model is trained already, and these rows may be no fair sample.
    most_epochs: int | None = None
    kept: dict[Hashable, Any] | None = None  # shared by batches whose lexicon is the same

    def once(self, name: Hashable, compute: Callable[[], Result]) -> Result:
        """For what hangs on the lexicon alone."""
        if self.kept is None:
            return compute()
        if name not in self.kept:
            self.kept[name] = compute()
        return self.kept[name]

    @lazy
    def yes_rows(self) -> Sparse:
        return self.indicators.yes.transposed()

    @lazy
    def unasked_rows(self) -> Sparse:
        return self.indicators.unasked.transposed()

    @lazy
    def edges(self) -> Ints:
        """Of each fold's rows among the held-out ones."""
        return np.cumsum([0, *(len(fold.test) for fold in self.folds)])

    def order(self, epochs: int) -> Ids:
        """A new shuffle for each pass, by the rows' content and not by their places."""
        distinct = self.keys + rank_within(self.keys).astype(np.uint64)
        seeds = range(self.seed * epochs, (self.seed + 1) * epochs)
        return np.concatenate([np.argsort(scramble(distinct, s)) for s in seeds]).astype(np.int32)

    def weights_in(self, fold: int) -> Floats:
        """Around 1, and 0 for a row that the fold doesn't train on."""
        weights = self.indicators.weights
        uses = np.bincount(self.folds[fold].train, minlength=len(weights))
        # A dot product would wake BLAS's threads, which then spin on the cores that descent needs.
        used = uses * weights
        return used * (uses[weights > 0].sum() / (used.sum() or 1))

    def costs(self, targets: Ints, folds: Ints) -> Singles:
        """[lane, row], negative for the rows that say no. The fold after the last is every row."""
        cost = np.zeros((lanes_for(len(targets), bool(self.folds)), len(self.keys)), np.float32)
        for fold in np.unique(folds).tolist():
            is_whole = fold == len(self.folds)
            weights = self.indicators.weights if is_whole else self.weights_in(fold)
            for lane in np.flatnonzero(folds == fold):
                target = targets[lane]
                rows = self.yes_rows.part(target, target + 1).index
                unasked = self.unasked_rows.part(target, target + 1).index
                if is_whole:
                    yes, no = self.class_costs.yes[target], self.class_costs.no[target]
                else:
                    weight = weights[rows].sum(keepdims=True)
                    total = weights.sum() - weights[unasked].sum()
                    (yes,), (no,), _ = ClassCosts.of(weight, total, self.problems)
                cost[lane] = weights * -no
                cost[lane, rows] = weights[rows] * yes
                cost[lane, unasked] *= _UNASKED_COST
        return cost


class Fitting(Protocol):
    """A member's fit to a batch. Its steps may run at once, in any order."""

    steps: int
    bytes_of_step: int
    held_out: Singles  # [held-out row, class]
    scale: Singles  # for each row

    def run(self, step: int) -> None: ...

    def duals(self) -> Sparse:
        """[row, column of the sums], once every step has run."""


class Descent:
    """The `Fitting` of an SVM, by dual coordinate descent (Hsieh et al., 2008)."""

    def __init__(self, design: Design, cost: float, batch: Batch, base: Singles | None) -> None:
        """`base` is [row, target]: the scores to improve on. They keep the bias they have."""
        self._design, self._batch, self._base = design, batch, base
        self._cost = np.float32(cost * batch.c_scale)
        targets, matrix = batch.problems.targets, design.matrix
        # A row matters to one target in all its folds or in none, so those share a step, and a
        # step passes over most rows without a change.
        self._lanes = np.arange(targets * (len(batch.folds) + 1))
        self.steps = -(-len(self._lanes) // _core.MANY_LANES)
        columns = matrix.columns + (0 if design.parts is None else design.parts.columns)
        self.bytes_of_step = 4 * _core.MANY_LANES * (3 * columns + 10 * len(matrix))
        self.held_out = np.zeros((batch.edges[-1], batch.problems.classes), np.float32)
        self.scale = design.scale
        self._duals = [Sparse.empty(0, len(matrix))] * self.steps
        epochs = _ENTRIES_TO_SPEND // max(1, len(matrix.index) * targets)
        most = batch.most_epochs or _MOST_EPOCHS
        self._order = batch.order(min(max(epochs, _FEWEST_EPOCHS), most))

    def run(self, step: int) -> None:
        batch, (targets, folds) = self._batch, self._problems(step)
        base = None if self._base is None else self._base[:, self._padded(targets)].T
        duals, scores = self._descend(step, base, BIAS_GAIN if base is None else 0, None)
        is_whole = folds == len(batch.folds)
        of_whole = duals[np.flatnonzero(is_whole)]
        of_whole[as_mask(batch.unasked_rows.take(targets[is_whole]))] = 0
        self._duals[step] = Sparse.of_dense(of_whole)
        for lane in np.flatnonzero(~is_whole):
            fold, label = folds[lane], batch.problems.target_classes[targets[lane]]
            rows = slice(batch.edges[fold], batch.edges[fold + 1])
            self.held_out[rows, label] = scores[lane, batch.folds[fold].test]

    def carry_on(self, step: int, sums: Singles, bias: Floats) -> None:
        """In place of `run`: from earlier rows' [feature, lane] sums and biases, adding to both."""
        base = np.broadcast_to(bias[:, None], (len(bias), len(self.scale)))
        bias += BIAS_GAIN * self._descend(step, base, BIAS_GAIN, sums)[0].sum(1, float)

    def duals(self) -> Sparse:
        none = [Sparse.empty(self._batch.problems.targets, len(self.scale))]
        halves = none + self._duals if self._batch.is_update else self._duals + none
        return Sparse.stacked(halves).transposed()

    def _problems(self, step: int) -> tuple[Ints, Ints]:
        """The target and the fold of each lane in use."""
        lanes = self._lanes[step * _core.MANY_LANES :][: _core.MANY_LANES]
        return np.divmod(lanes, len(self._batch.folds) + 1)

    def _padded(self, targets: Ints) -> Ints:
        return np.resize(targets, lanes_for(len(targets), bool(self._batch.folds)))

    def _descend(
        self, step: int, base: np.ndarray | None, bias_gain: float, sums: Singles | None
    ) -> tuple[Singles, Singles]:
        design, (targets, folds) = self._design, self._problems(step)
        cost = self._batch.costs(targets, folds) * self._cost
        gain, own = design.gains(cost, self._padded(targets))
        return _core.descend(
            design.matrix.core,
            None if design.parts is None else design.parts.core,
            design.scale,
            gain,
            design.squares,
            design.first_prunable,
            cost,
            own,
            None if base is None else np.ascontiguousarray(base, np.float32),
            bias_gain,
            _SLACK,
            self._order,
            len(design.matrix),
            sums,
        )
