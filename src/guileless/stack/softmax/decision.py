"""Decision rules: a factor per class, by which its probability is multiplied before choosing."""

from typing import NamedTuple

import numpy as np

from guileless import _core
from guileless.arrays import Floats, Ints, in_runs
from guileless.model.scores import TOLERANCE
from guileless.stack.held_out import HeldOut
from guileless.tuning.bootstrap import Bootstrap
from guileless.tuning.distributions import binomial_cdf
from guileless.tuning.metrics import Answers, Scorer
from guileless.tuning.plan import FalsePositiveLimit

CONFIDENCE = 0.9  # with which a false-positive limit holds
_LEAST_WINS = 0.75  # a rule must beat the expected one in this share of resamples
_RESAMPLES = 100
_POWERS = (0, 0.25, 0.5, 0.75, 1)
_UNEVEN = 2  # the largest class over the smallest


class Rule(NamedTuple):
    """A factor for each class, as its logarithm, and the classes that held-out rows get."""

    log_factors: Floats | None
    choice: Ints  # each row's class under the rule that its part's rows had no say in


def choose(log_p: np.ndarray, log_factors: Floats | None) -> Ints:
    factors = np.zeros(log_p.shape[1]) if log_factors is None else log_factors
    runs = (log_p[run].astype(float, copy=False) for run in in_runs(*log_p.shape))
    return np.concatenate([_core.best_classes(run, factors, TOLERANCE) for run in runs], dtype=int)


def fit_rule(
    held: HeldOut,
    scorer: Scorer,
    log_p: Floats,
    offsets: Floats | None,
    limit: FalsePositiveLimit | None,
    seed: int,
) -> Rule:
    """The rule that suits the metric, if `offsets` are given, and then tightened for any limit.

    Whether to have a rule is cross-fitted too, so `choice` has no selection bias from it.
    """
    options = [np.zeros(scorer.classes)] if offsets is None else _options(held, offsets)
    choices = [choose(log_p, option) for option in options]
    if len(options) == 1 and limit is None:
        return Rule(None, choices[0])

    def fit_on(rows: Ints) -> tuple[int, Floats]:
        answers = [Answers(choice[rows]) for choice in choices]
        best = _best(scorer.take(rows), answers, held.units[rows], seed)
        if limit is None:
            return best, options[best]
        return best, _tightened(options[best], limit, log_p, held.truth, rows)

    crossed = choices[0].copy()
    for others, part in held.cross_fitting:
        best, factors = fit_on(others)
        crossed[part] = choose(log_p[part], factors) if limit else choices[best][part]
    factors = fit_on(np.arange(len(crossed)))[1]
    return Rule(factors if limit or factors.any() else None, crossed)


def _options(held: HeldOut, offsets: Floats) -> list[Floats]:
    """Log factors to choose from, mildest first.

    Favouring each class by a power of its rarity takes one parameter, where a free factor for
    each class would chase noise. The last option cancels the prior and the offsets.
    """
    weights = None if held.weights is None else held.weights / held.weights.mean()
    rows = np.bincount(held.truth, weights, len(offsets))
    rarity, bias = -np.log(rows + 1), np.log(held.class_weight.mean(0) + 1) + offsets
    options = [power * rarity for power in _POWERS] + [-bias]
    # Nothing is known of a class that no fold validated.
    return [(option - option[rows > 0].mean()) * (rows > 0) for option in options]


def _best(scorer: Scorer, answers: list[Answers], units: Ints, seed: int) -> int:
    if len(answers) == 1 or len(units) == 0:
        return 0
    scores = [scorer.score(each) for each in answers]
    best, expected = int(np.argmax(scores)), _expected_option(scorer, scores[0])
    if scores[best] == scores[expected]:
        return 0 if scores[0] == scores[best] else expected
    bootstrap = Bootstrap(scorer, units, seed, _RESAMPLES)
    wins = bootstrap.scores(answers[best])[0] > bootstrap.scores(answers[expected])[0]
    return best if wins.mean() >= _LEAST_WINS else expected


def _expected_option(scorer: Scorer, score_without: float) -> int:
    """The power that suits calibrated probabilities in theory.

    Balanced accuracy wants the prior cancelled. F1 wants a class chosen from a probability of
    half its own F1 (Lipton et al., 2014), so the weaker the model, the more it favours the rare.
    The exponent is (1 - F1) / 2. With 1 - F1, held-out scores were lower.
    """
    rows = np.bincount(scorer.truth, scorer.weights)
    if rows.max() < _UNEVEN * rows[rows > 0].min():
        return 0
    power = {"balanced_accuracy": 1, "f1_macro": (1 - score_without) / 2}.get(scorer.metric.name, 0)
    return int(np.abs(np.subtract(_POWERS, power)).argmin())


def _tightened(
    factors: Floats, limit: FalsePositiveLimit, log_p: Floats, truth: Ints, rows: Ints
) -> Floats:
    """With the positive class's lowered, if need be, until few enough other rows get it."""
    is_positive = np.arange(len(factors)) == limit.positive
    scores = log_p[rows[truth[rows] != limit.positive]] + factors
    lead = scores[:, limit.positive] - scores[:, ~is_positive].max(1)
    # An infinite lead comes from a fold that lacked one side, and says nothing about the model.
    lead = np.sort(lead[np.isfinite(lead)])[::-1]
    if len(lead) == 0:
        return factors
    threshold = lead[errors_allowed(len(lead), limit.rate)] + 1000 * TOLERANCE
    return factors - max(0.0, threshold) * is_positive


def errors_allowed(rows: int, rate: float) -> int:
    """The most errors among these rows that still show a rate within the limit; 0 if none do.

    A threshold at the next row then holds the limit with `CONFIDENCE` (Tong, Feng and Li, 2018).
    """
    chance = binomial_cdf(rows, rate)
    return max(0, int(np.count_nonzero(chance <= 1 - CONFIDENCE)) - 1)
