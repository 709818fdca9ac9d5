"""How often labels were given by mistake, and which rows' labels look wrong."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from guileless.arrays import Floats, Ints
from guileless.model.scores import TOLERANCE, best_class, log_softmax, sigmoid
from guileless.stack.head import Doubts

_SHARPENINGS = (0.5, 0.7, 0.85, 1, 1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.5, 3)
_RATES = np.append(0, np.geomspace(0.001, 0.3, 40))
_SCORES_TO_FIT_ON = 1_000_000  # rows x classes
_ROWS_TO_FIT_ON = 20_000
_LEAST_CHANCE = 1e-6  # or one freak row could prove that there is label noise
_LEAST_LOG_ODDS = -60  # any less adds nothing, and is slow in single precision
_STEPS = 30
_ADDED_ERRORS = 2  # to each label, at the common rate


class LabelNoise(NamedTuple):
    """How often labels were given by mistake."""

    rate: float  # the share of all labels
    evidence: float  # the log likelihood that it gains over a rate of 0
    relative_rates: Floats  # for each label, a factor on the odds against it: 1 unless they differ


def doubted_classes(p: Floats, labels: Ints) -> Doubts:
    """The rows for which another class is likelier than their own, given its noise rate."""
    log_p = np.log(np.maximum(p, np.finfo(float).tiny, dtype=float))
    log_rate = (
        np.log(estimate_label_noise(log_p, labels).relative_rates)[labels]
        if len(p)
        else np.zeros(0)
    )
    own = log_p[np.arange(len(p)), labels]
    log_p[np.arange(len(p)), labels] = -np.inf
    rows = np.flatnonzero(log_p.max(1) + log_rate > own + TOLERANCE)
    against = np.logaddexp.reduce(log_p[rows], 1) + log_rate[rows] - own[rows]  # log odds
    order = np.argsort(-against, kind="stable")
    return Doubts(rows[order], best_class(log_p[rows[order]]), sigmoid(against[order]))


def estimate_label_noise(log_p: NDArray[np.floating[Any]], labels: Ints) -> LabelNoise:
    """The likeliest share of labels that were replaced by another at random.

    A hard row still gives its own class some probability, and a wrong label gets next to none.
    Noise also makes calibration timid, so the probabilities may be sharpened again on the way.
    """
    step = ceil(max(log_p.size / _SCORES_TO_FIT_ON, len(log_p) / _ROWS_TO_FIT_ON))
    log_p, labels, others = log_p[::step].astype(float), labels[::step], log_p.shape[1] - 1
    shifted = (log_p - log_p.max(1, keepdims=True)).astype(np.float32)
    likelihoods, rates, odds = [], _RATES[:, None], np.empty_like(shifted)
    for sharpening in _SHARPENINGS:
        np.multiply(shifted, sharpening, out=odds)
        np.exp(odds.clip(_LEAST_LOG_ODDS, out=odds), out=odds)
        own = odds[np.arange(len(labels)), labels] / odds.sum(1).astype(float)
        chances = own + _LEAST_CHANCE + rates * ((1 - own) / others - own)
        likelihoods.append(np.log(chances).sum(1))
    table = np.array(likelihoods)
    best, place = np.unravel_index(table.argmax(), table.shape)
    sharpening, rate = _SHARPENINGS[best], float(_RATES[place])
    p = np.exp(log_softmax(sharpening * log_p))
    relative_rates = _relative_rates(p, labels, max(rate, _RATES[1]) / others) ** (1 / sharpening)
    return LabelNoise(rate, float(table.max() - table[:, 0].max()), relative_rates)


def _relative_rates(p: Floats, labels: Ints, common: float) -> Floats:
    """How much more often than the common rate each label is given by mistake.

    People often err one way, as by leaving a default. The rates are found by expectation
    maximisation, and kept only if they gain more than Akaike's price for their number.
    """
    classes, own = p.shape[1], p[np.arange(len(p)), labels]
    occasions = (1 - p).sum(0) + _ADDED_ERRORS / common

    def chances(rates: Floats) -> tuple[Floats, Floats]:
        """Of each row's label by mistake, and in any way."""
        by_mistake = rates[labels] * (1 - own)
        kept = np.maximum(1 - rates.sum() + rates, _LEAST_CHANCE)
        return by_mistake, by_mistake + kept[labels] * own + _LEAST_CHANCE

    rates = even = np.full(classes, common)
    for _ in range(_STEPS):
        rates = (
            np.bincount(labels, np.divide(*chances(rates)), classes) + _ADDED_ERRORS
        ) / occasions
    gain = np.log(chances(rates)[1] / chances(even)[1]).sum()
    return rates / rates.mean() if gain > classes else np.ones(classes)
