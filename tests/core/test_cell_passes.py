"""The core's passes over a table of cells, against plain loops."""

from itertools import pairwise

import numpy as np
import pytest

from guileless import _core

CLASSES = 30


@pytest.fixture(params=[0, 1, 1023, 1024, 2500])
def table(request):
    """Features with no cell, a few or many, and cells that a fold has emptied."""
    rng = np.random.default_rng(request.param)
    sizes = rng.choice([0, 1, 1, 2, 3, 8, 9, CLASSES], request.param)
    start = np.append(0, np.cumsum(sizes)).astype(np.int32)
    label = rng.integers(CLASSES, size=start[-1], dtype=np.int32)
    documents = rng.integers(3, size=start[-1]).astype(float)
    return start, label, documents, rng.uniform(0.1, 9, start[-1])


def test_sums_by_feature(table):
    start, _, _, values = table
    expected = [values[first:stop].sum() for first, stop in pairwise(start)]
    np.testing.assert_allclose(_core.sum_by_feature(start, values), expected, rtol=1e-13)


@pytest.mark.parametrize("has_factor", [False, True])
def test_each_classes_sum_and_least_value(table, has_factor):
    start, label, documents, values = table
    factor = np.arange(len(start) - 1) % 3 * 0.7 if has_factor else None
    sums, least = _core.Layout(start, label, factor, CLASSES).sum_by_class(documents, values)
    counted = values * (documents > 0) * (np.repeat(factor, np.diff(start)) if has_factor else 1)
    for c in range(CLASSES):
        own = counted[label == c]
        assert sums[c] == pytest.approx(own.sum(), rel=1e-13)
        assert least[c] == own[own > 0].min(initial=np.inf)


def test_selected_cells_are_those_with_a_document(table):
    start, _, documents, _ = table
    features = np.flatnonzero(np.arange(len(start) - 1) % 5 != 1).astype(np.int32)
    own_start, source = _core.select_cells(start, documents, features)
    expected = [[c for c in range(start[f], start[f + 1]) if documents[c]] for f in features]
    assert [source[first:stop].tolist() for first, stop in pairwise(own_start)] == expected
