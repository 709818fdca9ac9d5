"""The core's own log, exp and choice of class, against NumPy's."""

import numpy as np
from scipy.special import log_softmax

from guileless import _core
from guileless.predict.scores import TOLERANCE, best_class


def test_log():
    values = np.append(np.geomspace(1e-18, 1e200, 50_001), [0, 1, 2**0.5 - 1])
    found = values.copy()
    _core.log_of_one_plus(found)
    np.testing.assert_allclose(found, np.log(1 + values), rtol=2e-15, atol=0)


def test_exp_through_the_softmax():
    random, rows = np.random.default_rng(0), np.arange(2000)
    scores = random.normal(size=(2000, 7)).astype(np.float32)
    scale, base = np.geomspace(1e-3, 1e3, 2000), np.array([[0, 0, -np.inf, 0, 0, 0, 0]])
    logits = _core.Logits([scores], [scale], np.ones(1), np.zeros(7), base, np.zeros(2000, "i"))
    expected = log_softmax(scores * scale[:, None] + base, 1)
    np.testing.assert_allclose(logits.log_probabilities(rows, 1), expected, rtol=1e-14, atol=1e-14)


def test_the_best_class_is_the_first_of_a_tie():
    random = np.random.default_rng(0)
    for classes in (1, 2, 4, 7):
        scores = random.integers(3, size=(500, classes)) + random.normal(0, 1e-12, (500, classes))
        bias = np.where(np.arange(classes) == 1, -np.inf, 0)
        found = _core.best_classes(scores, bias, TOLERANCE)
        assert found.tolist() == best_class(scores + bias).tolist()
