import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from guileless.surveying.estimates import Sampled, estimate_shares
from guileless.tuning.shares import corrected, fit_shares


def draw(rng, shares, rows, drift=0.0):
    """Labels, and the exact probabilities of a model that expects even classes."""
    labels = rng.choice(len(shares), rows, p=shares)
    signal = 1.5 * np.eye(len(shares))[labels] + rng.standard_normal((rows, len(shares)))
    signal[:, 0] += drift
    return softmax(1.5 * signal, 1), labels


def sampled(p, labels, labelled):
    """Only the first rows keep their labels."""
    is_labelled = np.arange(len(p)) < labelled
    truth = np.eye(p.shape[1], dtype=bool)[labels] & is_labelled[:, None]
    return Sampled(p, truth, is_labelled, is_labelled, np.ones(len(p)))


def trial(rng, record, shares, labelled=0, drift=0.0):
    p, labels = draw(rng, shares, 1000, drift)
    estimate = estimate_shares(sampled(p, labels, labelled), record)
    actual, (low, high) = np.bincount(labels, minlength=3) / 1000, estimate.bounds
    assert estimate.share.sum() == pytest.approx(1)
    assert ((low <= estimate.share) & (estimate.share <= high)).all()
    return np.abs(estimate.share - actual).max(), np.mean((low <= actual) & (actual <= high))


@pytest.fixture(scope="module")
def record():
    p, labels = draw(np.random.default_rng(0), [1 / 3] * 3, 5000)
    return fit_shares(p, labels, None, np.arange(5000) % 5, [0, 1, 2], 0)


def test_the_full_correction_gives_the_likeliest_shares():
    p, _ = draw(np.random.default_rng(0), [0.8, 0.2], 500)
    best = minimize_scalar(lambda q: -np.log(p @ [q, 1 - q]).sum(), bounds=(0, 1))
    assert corrected(p, np.ones(500), np.array([0.5, 0.5]), 1)[0] == pytest.approx(best.x, abs=1e-3)


def test_no_correction_gives_the_mean_probability():
    p, _ = draw(np.random.default_rng(0), [0.8, 0.2], 500)
    assert corrected(p, np.ones(500), np.array([0.5, 0.5]), 0) == pytest.approx(p.mean(0))


@pytest.mark.parametrize("shares", [[1 / 3] * 3, [0.4, 0.3, 0.3], [0.8, 0.15, 0.05]])
def test_without_labels_a_new_mix_is_found_and_covered(record, shares):
    rng = np.random.default_rng(1)
    error, covered = np.mean([trial(rng, record, shares) for _ in range(100)], 0)
    assert error < 0.025
    assert covered >= 0.87


@pytest.mark.parametrize("labelled", [20, 200])
@pytest.mark.parametrize("shares", [[1 / 3] * 3, [0.9, 0.09, 0.01]])
def test_with_labels_the_intervals_hold_though_the_model_has_gone_wrong(record, shares, labelled):
    rng = np.random.default_rng(2)
    covered = np.mean([trial(rng, record, shares, labelled, drift=-2)[1] for _ in range(400)])
    assert 0.87 <= covered <= 0.98


def test_rows_that_all_have_labels_are_counted():
    p, labels = draw(np.random.default_rng(0), [0.5, 0.5], 7)
    estimate = estimate_shares(sampled(p, labels, 7), None)
    for values in (estimate.share, *estimate.bounds):
        assert values == pytest.approx(np.bincount(labels) / 7)
