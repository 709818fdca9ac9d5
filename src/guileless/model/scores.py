"""Scores to classes and probabilities."""

import numpy as np

from guileless.arrays import Floats, Ints, Targets

# Scores this close are tied. Rounding, which differs between a sum and a difference of
# tables, then can't decide a prediction.
TOLERANCE = 1e-9


def best_class(scores: Floats) -> Ints:
    """The highest score's class; a tie goes to the first, as in scikit-learn."""
    return (scores >= scores.max(axis=-1, keepdims=True) - TOLERANCE).argmax(axis=-1)


def log_softmax(scores: Floats) -> Floats:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def set_confidence(given: Targets, p: Floats) -> Floats:
    """The chance that a row has exactly the labels given, taking the labels to be independent."""
    return np.where(given, p, 1 - p).prod(-1)


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))
