"""Training labels that their held-out probabilities speak against."""

from typing import NamedTuple

import numpy as np

from guileless.arrays import Floats, Ints
from guileless.predict.scores import best_class, log_softmax
from guileless.tuning.tuned import Tuned

_SHARPENINGS = (0.5, 0.7, 0.85, 1, 1.1, 1.2, 1.35, 1.5, 1.75, 2, 2.5, 3)
_RATES = np.append(0, np.geomspace(0.001, 0.3, 60))
_SCORES_TO_FIT_ON = 1_000_000  # rows x classes
_LEAST_CHANCE = 1e-6  # or one freak row could prove that there are slips


class Doubts(NamedTuple):
    """Worst first."""

    rows: Ints  # positions in the user's data
    suggested: Ints
    doubt: Floats  # the probability of any label but the given one
    judged: int  # the rows that could have been among them


class Slips(NamedTuple):
    rate: float
    evidence: float  # the log likelihood that it gains over a rate of 0


def judgeable(tuned: Tuned) -> Ints:
    """The held-out rows, each once, whose fold knew their class and some of their words."""
    held, once = tuned.held, np.unique(tuned.search.rows, return_index=True)[1]
    is_known = (held.class_weight[held.fold, held.truth] > 0) & (held.known_words > 0)
    return once[is_known[once]]


def find_doubts(tuned: Tuned) -> Doubts:
    """The rows for which another class is likelier than their own."""
    log_p, truth, judged = tuned.additions.log_p, tuned.held.truth, judgeable(tuned)
    suggested, own = best_class(log_p), log_p[np.arange(len(truth)), truth]
    rows = judged[suggested[judged] != truth[judged]]
    rows = rows[np.argsort(own[rows], kind="stable")]
    assert tuned.refits is not None
    positions = tuned.refits.data.rows.positions[tuned.search.rows[rows]]
    return Doubts(positions, suggested[rows], -np.expm1(own[rows].astype(float)), len(judged))


def estimate_slips(log_p: Floats, labels: Ints) -> Slips:
    """The likeliest share of labels that were replaced by another at random.

    A hard row still gives its own class some probability, and a slip gives it next to none. Slips
    also make calibration timid, so the probabilities may be sharpened again on the way.
    """
    step = -(-log_p.size // _SCORES_TO_FIT_ON)
    log_p, labels, others = log_p[::step].astype(float), labels[::step], log_p.shape[1] - 1
    likelihoods = []
    for sharpening in _SHARPENINGS:
        own = np.exp(log_softmax(sharpening * log_p)[np.arange(len(labels)), labels])
        chances = ((1 - rate) * own + rate * (1 - own) / others for rate in _RATES)
        likelihoods.append([np.log(each + _LEAST_CHANCE).sum() for each in chances])
    by_rate = np.max(likelihoods, 0)
    return Slips(float(_RATES[by_rate.argmax()]), float(by_rate.max() - by_rate[0]))
