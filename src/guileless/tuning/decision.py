"""Decision rules: a factor per class, by which its probability is multiplied before choosing."""

from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.predict.scores import TOLERANCE, best_class
from guileless.tuning.metrics import score_predictions


class FalsePositiveLimit(NamedTuple):
    positive: int
    rate: float


def rule_options(truth: Ints, bias: Floats) -> list[Floats]:
    """Log factors to choose from, mildest first.

    Favouring each class by a power of its rarity takes one parameter, where a free factor for
    each class would chase noise. The last option cancels `bias` and leaves it to the words.
    """
    rarity = -np.log(np.bincount(truth, minlength=len(bias)) + 1)
    options = [power * rarity for power in (0, 0.25, 0.5, 0.75, 1)] + [-bias]
    return [option - option.mean() for option in options]


def best_option(metric: str, truth: Ints, choices: list[Ints], classes: int) -> int:
    return int(np.argmax([score_predictions(metric, truth, each, classes) for each in choices]))


def rule_for_metric(
    metric: str, log_p: Floats, truth: Ints, part: Ints, bias: Floats
) -> tuple[Floats, Ints]:
    """The best log factors, and each row's class under those that are best for the other parts."""
    options = rule_options(truth, bias)
    choices = [best_class(log_p + option) for option in options]
    crossed = np.empty(len(truth), np.int64)
    for held in (part == each for each in np.unique(part)):
        best = best_option(metric, truth[~held], [c[~held] for c in choices], len(bias))
        crossed[held] = choices[best][held]
    return options[best_option(metric, truth, choices, len(bias))], crossed


def rule_for_limit(
    limit: FalsePositiveLimit, log_p: Floats, truth: Ints, part: Ints
) -> tuple[Floats, Ints]:
    """As `rule_for_metric`, for a limit on the share of other rows that are called positive."""
    is_positive = np.arange(log_p.shape[1]) == limit.positive
    lead = log_p[:, limit.positive] - log_p[:, ~is_positive].max(1)
    crossed = np.empty(len(truth), np.int64)
    for held in (part == each for each in np.unique(part)):
        threshold = _threshold(lead[~held], truth[~held] == limit.positive, limit.rate)
        crossed[held] = best_class(log_p[held] - threshold * is_positive)
    return -_threshold(lead, truth == limit.positive, limit.rate) * is_positive, crossed


def _threshold(lead: Floats, is_positive: np.ndarray, rate: float) -> float:
    """A new negative beats the k-th highest of n with probability k / (n + 1)."""
    # An infinite lead comes from a fold that lacked one side, and says nothing about the model.
    negatives = np.sort(lead[~is_positive & np.isfinite(lead)])[::-1]
    if len(negatives) == 0:
        return 0.0
    k = min(max(1, int(rate * (len(negatives) + 1))), len(negatives))
    lowest_allowed = float(negatives[k - 1]) + 1000 * TOLERANCE
    if lowest_allowed >= 0:
        return lowest_allowed
    # Going below even odds costs false positives, so go only as far as catches more.
    caught = lead[is_positive & (lead > lowest_allowed)]
    return min(0.0, max(lowest_allowed, float(caught.min(initial=np.inf)) - 1))
