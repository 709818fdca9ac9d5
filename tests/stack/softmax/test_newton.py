"""The Newton fit behind calibration and the blend, against a general-purpose optimiser."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from guileless.stack.softmax.newton import Evidence, Fit, SharedSums, Softmax


def problem(count, classes, signal, rows=200):
    """Tables that are much alike, as candidates' scores are."""
    random = np.random.default_rng(0)
    truth = random.integers(classes, size=rows)
    shared = signal * np.eye(classes)[truth] + random.standard_normal((rows, classes))
    tables = shared + 0.3 * random.standard_normal((count, rows, classes))
    base = np.tile(np.log(random.dirichlet([5] * classes)), (rows, 1))
    return tables / tables.std((1, 2), keepdims=True), base, truth


def fit_softmax(tables, base, truth, with_offsets, start=None, weights=None, threads=1):
    rows = np.arange(len(truth), dtype=np.int32)
    softmax = Softmax(base, rows, truth.astype(np.int32), weights, with_offsets, threads)
    evidence = [Evidence(table.astype(np.float32), np.ones(len(rows)), 1) for table in tables]
    return softmax.fit(evidence, rows, start)


def loss(weights, offsets, tables, base, truth):
    logits = base + offsets + sum(w * table for w, table in zip(weights, tables, strict=True))
    log_loss = -log_softmax(logits, 1)[np.arange(len(truth)), truth].sum()
    return log_loss + 2 * (weights**2).sum() + (offsets**2).sum()


@pytest.mark.parametrize("with_offsets", [True, False])
@pytest.mark.parametrize(
    ("count", "classes", "signal"),
    [(1, 2, 1), (4, 3, 1), (6, 8, 2), (2, 3, 0), (2, 3, 50)],
    ids=["one table", "a blend", "eight classes", "no signal", "separable"],
)
def test_it_finds_the_minimum(count, classes, signal, with_offsets):
    data = problem(count, classes, signal)
    slow = minimize(
        lambda x: loss(x[:count], x[count:] * with_offsets, *data), np.zeros(count + classes)
    )
    fit = fit_softmax(*data, with_offsets=with_offsets)
    assert fit.loss == pytest.approx(loss(fit.weights, fit.offsets, *data), rel=1e-4)
    assert fit.loss == pytest.approx(slow.fun, abs=0.005)
    assert np.append(fit.weights, fit.offsets) == pytest.approx(slow.x, abs=0.02)


def test_a_bad_start_reaches_the_same_minimum():
    tables, base, truth = problem(3, 4, 1)
    expected = fit_softmax(tables, base, truth, with_offsets=True)
    start = Fit(np.array([30.0, -20, 5]), np.array([9.0, -9, 0, 0]), 0, None)
    fit = fit_softmax(tables, base, truth, with_offsets=True, start=start)
    assert fit.loss == pytest.approx(expected.loss, abs=0.005)


def test_fits_that_share_their_first_pass_are_the_same():
    tables, base, truth = problem(3, 4, 1)
    truth[(truth == 3) & (np.arange(200) % 4 > 0)] = 0  # one part alone has the last class
    rows, start = np.arange(200, dtype=np.int32), fit_softmax(tables, base, truth, True)
    softmax = Softmax(base, rows, truth.astype(np.int32), None, True, 1)
    evidence = [Evidence(table.astype(np.float32), np.ones(200), 1) for table in tables]
    shared = SharedSums([rows[part::4] for part in range(4)])
    for others in [rows[rows % 4 != part] for part in range(4)] + [rows[:50], rows[::4]]:
        plain, quick = (softmax.fit(evidence, others, start, None, each) for each in (None, shared))
        assert np.hstack(quick) == pytest.approx(np.hstack(plain), abs=1e-9)


def test_a_weight_of_two_is_the_row_twice():
    tables, base, truth = problem(3, 4, 1)
    times = np.arange(200) % 3 + 1
    rows = np.repeat(np.arange(200), times)
    weighted = fit_softmax(tables, base, truth, True, weights=times.astype(float))
    repeated = fit_softmax(tables[:, rows], base[rows], truth[rows], True)
    assert weighted.weights == pytest.approx(repeated.weights, abs=0.01)
    assert weighted.loss == pytest.approx(repeated.loss, abs=0.01)


def test_threads_change_no_bit():
    data = problem(5, 30, 2, rows=3000)
    one, three = (fit_softmax(*data, True, threads=threads) for threads in (1, 3))
    assert (one.weights.tolist(), one.loss) == (three.weights.tolist(), three.loss)
