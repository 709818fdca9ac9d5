"""The formulas for P(c) and P(w | c).

Most (word, class) counts are zero, so each smoothing is written as

    log P(w | c) = per_class[c] + per_feature[w] + per_cell[w, c]

where the last term is zero unless class c has seen w. Scoring then visits only those cells.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Labels
from guileless.errors import InputError
from guileless.members.counts import Counts
from guileless.members.settings import Settings
from guileless.members.table import Table


class LogProbabilities(NamedTuple):
    """log P(w | c) = per_class[c] + per_feature[w] + per_cell[w, c], where an empty cell is 0."""

    per_class: Floats
    per_cell: Floats
    # The same for every class, so no prediction needs it, and it is worked out only on request.
    per_feature: Callable[[], Floats] | None = None

    def for_core(self) -> _core.Weights:
        return _core.Weights(self.per_class, self.per_cell)


def log_probabilities(table: Table, settings: Settings) -> LogProbabilities:
    table = table.balanced(settings.balance)
    if settings.complement:
        return _complement(table, settings.alpha)
    if settings.smoothing == "penalty":
        return _penalty(table, penalty_constant(table, settings))
    if settings.smoothing == "interpolated":
        return _interpolated(table, settings.mix)
    return _additive(table, settings.alpha)


def _additive(table: Table, alpha: float) -> LogProbabilities:
    """(N_cw + alpha) / (N_c + alpha V): Laplace at alpha 1, Lidstone otherwise."""
    unseen = alpha / (table.class_total + alpha * table.vocabulary_size)
    return LogProbabilities(np.log(unseen), _log1p(table.count * (1 / alpha)))


def _complement(table: Table, alpha: float) -> LogProbabilities:
    """One over the additive estimate from all other classes (Rennie et al., 2003)."""
    others_total = table.class_total.sum() - table.class_total
    others = table.count_elsewhere + alpha
    return LogProbabilities(
        np.log(others_total + alpha * table.vocabulary_size),
        _log1p(np.divide(table.count, others, out=others)),
        lambda: -np.log(table.feature_total + alpha),
    )


def _log1p(temporary: Floats) -> Floats:
    """In place. Finer results near zero would be lost when they are added into a score."""
    _core.log_of_one_plus(temporary)
    return temporary


def penalty_constant(table: Table, settings: Settings) -> float:
    """K: as it was given, or else a fraction of the smallest ratio N_cw / N_c in the table."""
    return settings.penalty_k or settings.penalty_ratio * table.smallest_ratio


def _penalty(table: Table, k: float) -> LogProbabilities:
    """N_cw / N_c where the class has seen the word, else K."""
    log_k = np.log(k)
    return LogProbabilities(np.full(len(table.class_total), log_k), np.log(table.ratio) - log_k)


def _interpolated(table: Table, mix: float) -> LogProbabilities:
    """(1 - mix) N_cw / N_c + mix x the word's share of the corpus (Jelinek and Mercer, 1980)."""

    def per_feature() -> Floats:
        share = table.feature_total / table.class_total.sum()
        return np.log(mix * np.where(share > 0, share, 1))

    per_cell = _log1p(table.lift * ((1 - mix) / mix))
    return LogProbabilities(np.zeros(len(table.class_total)), per_cell, per_feature)


def log_prior(counts: Counts, classes: Labels, settings: Settings) -> Floats:
    """log P(c); minus infinity for a class with no rows."""
    present = counts.class_rows > 0
    if not isinstance(settings.prior, str):
        weight = given_prior(settings, classes) * present
    elif settings.prior == "uniform" or settings.balance != "none":
        weight = present.astype(float)
    else:
        weight = counts.class_weight * present
    return np.log(weight / weight.sum(), out=np.full(len(weight), -np.inf), where=present)


def class_bias(counts: Counts, classes: Labels, settings: Settings) -> Floats:
    """The part of a score that no word gives: the log prior, which complement leaves out."""
    if settings.complement:
        return np.where(counts.class_rows > 0, 0, -np.inf)
    return log_prior(counts, classes, settings)


def given_prior(settings: Settings, classes: Labels) -> Floats:
    assert not isinstance(settings.prior, str)
    given = dict(settings.prior)
    if missing := [label for label in classes.tolist() if label not in given]:
        raise InputError(
            f"The prior has no probability for the class {missing[0]!r}; "
            f"it names {', '.join(map(repr, given))}."
        )
    return np.array([given[label] for label in classes.tolist()])
