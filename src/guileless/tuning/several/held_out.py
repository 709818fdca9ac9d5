"""The held-out rows, and Naive Bayes' scores on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from guileless.arrays import Floats, Ints, Mask, Singles
from guileless.features.label_sets import as_mask
from guileless.members.against_rest import LabelledMatrix
from guileless.members.family import Fold
from guileless.members.settings import Settings
from guileless.model.stack import length_discount
from guileless.threads import map_on_threads
from guileless.tuning.metrics import Metric, Tallies
from guileless.tuning.training_set import TrainingSet
from guileless.tuning.validation import Scheme, Validation, cross_fitting, resampling_units

LENGTH_POWER = 0.5


def tallies_of(truth: Mask, given: Mask, weights: Floats | None = None) -> Tallies:
    """Of [row, label] masks."""
    sides = truth & given, given, truth
    if weights is None:
        return Tallies(*(np.count_nonzero(side, 0) for side in sides))
    return Tallies(*(np.einsum("r,rl->l", weights, side) for side in sides))


@dataclass(frozen=True, eq=False)
class HeldOutSets:
    """Each fold's test rows, end to end."""

    scheme: Scheme
    rows: Ints
    fold: Ints
    truth: Mask  # [row, label]
    is_taught: Mask  # [fold, label]: whether the fold trained on a row with it
    units: Ints  # rows with one number aren't independent
    cross_fitting: list[Fold]  # among these rows: those to fit on, for each part
    weights: Floats | None  # around 1

    @classmethod
    def of(cls, data: TrainingSet, validation: Validation) -> "HeldOutSets":
        folds, sets, times = validation.folds, data.rows.label_sets, data.rows.times
        assert sets is not None
        rows = np.concatenate([fold.test for fold in folds])
        fold = np.repeat(np.arange(len(folds)), [len(each.test) for each in folds])
        units = resampling_units(
            validation.scheme,
            data.fingerprints[rows],
            None if data.groups is None else data.groups[rows],
            None if times is None else times[rows],
        )
        weights = data.rows.weights
        return cls(
            validation.scheme,
            rows,
            fold,
            as_mask(sets.take(rows)),
            np.array([sets.take(each.train).column_sums() > 0 for each in folds]),
            units,
            cross_fitting(validation.scheme, rows, fold, units),
            None if weights is None else weights[rows] / weights.mean(),
        )

    def take(self, among: Ints, is_taught: Mask) -> "HeldOutSets":
        """Some of the rows, as scored by one model that was taught these labels."""
        fold, units = (
            np.unique(each[among], return_inverse=True)[1] for each in (self.fold, self.units)
        )
        return HeldOutSets(
            self.scheme,
            self.rows[among],
            fold,
            self.truth[among],
            np.tile(is_taught, (fold.max() + 1, 1)),
            units,
            cross_fitting(self.scheme, self.rows[among], fold, units),
            None if self.weights is None else self.weights[among],
        )

    @cached_property
    def fair(self) -> Ints:
        """All rows but those of the first period, which has only later ones to be fitted on."""
        looks_ahead = self.scheme == "time" and len(self.cross_fitting) > 1
        return self.cross_fitting[0].train if looks_ahead else np.arange(len(self.rows))

    def score(self, metric: Metric, given: Mask, among: Ints | None = None) -> float:
        """On the fair rows, unless told others."""
        among = self.fair if among is None else among
        weights = None if self.weights is None else self.weights[among]
        return float(metric.of(tallies_of(self.truth[among], given[among], weights)))


def naive_bayes_scores(
    matrix: LabelledMatrix, folds: Sequence[Fold], tried: Sequence[Settings], threads: int
) -> tuple[list[Singles], Floats]:
    """Each candidate's evidence as the stack takes it, and each row's known words."""

    def of_fold(fold: Fold) -> tuple[list[Singles], Floats]:
        counts, tables = matrix.count([each.view for each in tried], fold.train), []
        for settings in tried:
            evidence, known_words = matrix.evidence(counts, settings, fold.test)
            evidence *= length_discount(known_words, LENGTH_POWER)[:, None]
            tables.append(evidence.astype(np.float32))
        return tables, known_words

    tables, known_words = zip(*map_on_threads(of_fold, folds, threads), strict=True)
    return list(map(np.concatenate, zip(*tables, strict=True))), np.concatenate(known_words)
