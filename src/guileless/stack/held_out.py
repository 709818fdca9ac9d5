"""`HeldOut`: the rows that the folds held out, and what each member scored them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints, Mask, Singles, Targets
from guileless.features.label_sets import label_pairs
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.tuning.folds import Scheme, Validation, cross_fitting, resampling_units
from guileless.tuning.metrics import Metric, Scorer
from guileless.tuning.training_set import TrainingSet

# The members' weights start from a Gaussian prior, which a few hundred held-out rows outweigh.
_PRIOR_SPREAD = 2.0  # of a stack's logits over the classes
# Of each weight. It eases off as rows come, so that a member that knows nothing can be dropped.
_PRIOR_PRECISION = {100: 10.0, 250: 4.0}  # by the held-out rows


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each fold's test rows, end to end. Every score is from a fit that didn't see its row."""

    scheme: Scheme
    rows: Ints  # their places among the rows that were tuned on
    truth: Targets
    is_asked: Mask | None  # [row, class], if some rows were never asked about some labels
    fold: Ints
    units: Ints  # Rows with one number aren't independent, as copies or a group aren't.
    cross_fitting: list[Fold]  # parts of these rows, each with those that its stack is fitted on
    weights: Floats | None
    words: Floats  # in each row
    known_words: Floats  # that its fold had seen
    class_weight: Floats  # [fold, class]: the rows that the fold trained on

    # Naive Bayes' scores are its evidence plus its bias, under the search's winning settings.
    winner: Settings
    winner_evidence: Floats  # [row, class]
    winner_bias: Floats  # [fold, class]
    blend: list[Settings] = field(default_factory=list)
    # [candidate, row, class]
    blend_evidence: Singles = field(default_factory=lambda: np.empty((0, 0, 0), np.float32))
    is_typical: Mask | None = None  # with descriptions: see `_typical_rows`
    members: Mapping[str, Singles] = field(default_factory=dict)  # the others': [row, class]
    prior_shares: Mapping[str, float] = field(default_factory=dict)  # as in `Validated`

    @classmethod
    def unscored(
        cls, data: TrainingSet, validation: Validation, truth: Targets, winner: Settings, dtype: Any
    ) -> "HeldOut":
        """With room for Naive Bayes' figures, for the caller to fill. `truth` is of every row."""
        folds, weights = validation.folds, data.rows.weights
        rows = np.concatenate([fold.test for fold in folds])
        fold = np.repeat(np.arange(len(folds)), [len(each.test) for each in folds])
        units = resampling_units(validation.scheme, data.ties.take(rows))
        return cls(
            scheme=validation.scheme,
            rows=rows,
            truth=truth[rows],
            is_asked=None if data.rows.unasked is None else data.rows.is_asked[rows],
            fold=fold,
            units=units,
            cross_fitting=cross_fitting(validation.scheme, rows, fold, units),
            weights=None if weights is None else weights[rows] / weights.mean(),
            words=data.corpus(winner).encoded.words(winner.ngram_range[0], rows),
            known_words=np.empty(len(rows)),
            class_weight=np.empty((len(folds), len(data.classes))),
            winner=winner,
            winner_evidence=np.empty((len(rows), len(data.classes)), dtype),
            winner_bias=np.empty((len(folds), len(data.classes))),
            is_typical=None if data.taught is data.rows else _typical_rows(data, folds),
        )

    def to_rescore(self, among: Ints, class_weight: Floats) -> "HeldOut":
        """Some of the rows, unscored again, for one model that trained on `class_weight`."""
        fold, units = (
            np.unique(each[among], return_inverse=True)[1] for each in (self.fold, self.units)
        )
        return HeldOut(
            scheme=self.scheme,
            rows=self.rows[among],
            truth=self.truth[among],
            is_asked=None if self.is_asked is None else self.is_asked[among],
            fold=fold,
            units=units,
            cross_fitting=cross_fitting(self.scheme, self.rows[among], fold, units),
            weights=None if self.weights is None else self.weights[among],
            words=self.words[among],
            known_words=np.empty(len(among)),
            class_weight=np.tile(class_weight, (fold.max() + 1, 1)),
            winner=self.winner,
            winner_evidence=np.empty((len(among), self.classes), self.winner_evidence.dtype),
            winner_bias=np.empty((fold.max() + 1, self.classes)),
            prior_shares=self.prior_shares,
        )

    def without_scores(self) -> "HeldOut":
        """Once the stack is fitted, so that the largest tables can be freed."""
        winner, blend = self.winner_evidence[:0].copy(), self.blend_evidence[:, :0].copy()
        return replace(self, winner_evidence=winner, blend_evidence=blend, members={})

    @property
    def classes(self) -> int:
        return self.class_weight.shape[1]

    def prior_weights(self, others: Iterable[str]) -> Floats:
        """Where Naive Bayes' weight and these members' start, for scores of unit spread."""
        shares = np.array([1, *(self.prior_shares.get(name, 1) for name in others)])
        return _PRIOR_SPREAD * shares / shares.sum()

    @property
    def prior_precision(self) -> float:
        return float(
            np.interp(len(self.rows), list(_PRIOR_PRECISION), [*_PRIOR_PRECISION.values()])
        )

    def scorer(self, metric: Metric) -> Scorer:
        return Scorer(metric, self.truth, self.classes, self.weights, self.is_asked)

    def where_asked(self, table: NDArray[Any]) -> NDArray[Any]:
        """A [row, class] table, with 0 wherever the truth is unknown."""
        return table if self.is_asked is None else table * self.is_asked

    @cached_property
    def is_known(self) -> Mask:
        """[fold, class]: whether the fold trained on a row of the class."""
        return self.class_weight > 0

    @cached_property
    def usable(self) -> Mask:
        """A row with a label that its fold never saw is always wrong, and so informs nothing."""
        rows, labels = label_pairs(self.truth)
        unknown = rows[~self.is_known[self.fold[rows], labels]]
        is_usable = np.bincount(unknown, minlength=len(self.rows)) == 0
        return is_usable if self.is_typical is None else is_usable & self.is_typical

    @cached_property
    def is_tested(self) -> Mask:
        """For each class: whether some fold both trained on it and held out a row of it."""
        rows, labels = label_pairs(self.truth)
        tested = labels[self.is_known[self.fold[rows], labels]]
        return np.bincount(tested, minlength=self.classes) > 0

    @cached_property
    def is_fair(self) -> Mask:
        """All rows but those of the first period, which has only later ones to be fitted on."""
        fair = np.ones(len(self.rows), bool)
        if self.scheme == "time" and len(self.cross_fitting) > 1:
            fair[self.cross_fitting[0].test] = False
        return fair


def among(prior_weights: Floats, used: Mask) -> Floats:
    """The members that are left share the prior weight of those that were dropped."""
    own = prior_weights * used
    return own * prior_weights.sum() / (own.sum() or 1)


def _typical_rows(data: TrainingSet, folds: list[Fold]) -> Mask:
    """The held-out rows, less some of those whose fold knew only their class's description.

    They stand for new rows of classes that have no labels, so only as many stay as there are such
    classes. With one label for each class, all would otherwise say that labels only mislead.
    """
    is_alone = np.concatenate(
        [~np.isin(data.labels[test], data.labels[train]) for train, test in folds]
    )
    share = np.sum(data.rows.class_rows == 0) / (is_alone.sum() or 1)
    return ~is_alone | (np.diff(np.floor(np.cumsum(is_alone) * share), prepend=0) > 0)
