"""The core's own log, exp, choice of class and resampling, against NumPy's."""

import numpy as np
from scipy.special import log_softmax

from guileless import _core
from guileless.model.scores import TOLERANCE, best_class
from guileless.tuning.penalty import LOWEST_RATIO, find_crossings


def test_log():
    values = np.append(np.geomspace(1e-18, 1e200, 50_001), [0, 1, 2**0.5 - 1])
    found = values.copy()
    _core.log_of_one_plus(found)
    np.testing.assert_allclose(found, np.log(1 + values), rtol=2e-15, atol=0)


def test_exp_through_the_softmax():
    random, rows = np.random.default_rng(0), np.arange(2000)
    scores = random.normal(size=(2000, 7)).astype(np.float32)
    scale = 2.0 ** (rows % 21 - 10)  # so that the products are exact in single precision
    base = np.array([[0, 0, -np.inf, 0, 0, 0, 0]])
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


def test_crossings_give_the_best_class_at_every_ratio():
    random = np.random.default_rng(0)
    for classes in (1, 2, 5, 19):
        at_one = random.normal(0, 20, (200, classes))
        unseen = random.integers(6, size=(200, classes)).astype(float)
        crossings = find_crossings(at_one, unseen)
        for log_ratio in np.linspace(np.log(LOWEST_RATIO), 0, 41):
            found, passed = crossings.first.copy(), crossings.at <= log_ratio
            for row, new in zip(crossings.row[passed], crossings.new[passed], strict=True):
                found[row] = new
            assert found.tolist() == best_class(at_one + unseen * log_ratio).tolist()


def test_resampling_is_a_matrix_product():
    random = np.random.default_rng(0)
    for bundles, cells, samples in [(1, 1, 1), (7, 3, 13), (64, 20, 400), (3, 2, 0)]:
        totals = random.integers(3, size=(bundles, cells)).astype(float)
        draws = random.integers(4, size=(bundles, samples)).astype(float)
        assert np.array_equal(_core.resample(totals, draws), totals.T @ draws)
