"""A pruned file keeps to its size, stays near its model, and says what it gave up."""

import numpy as np
import pytest
from corpora import topics
from formulas import inputs_of, random_formula, random_table
from numpy.testing import assert_allclose

from guileless import Predictor, TextClassifier
from guileless.errors import InputError, Notice
from guileless.predict.packing import pack
from guileless.predict.pruning import prune


def as_table(texts):
    return {
        "title": [text[:12] for text in texts],
        "body": texts,
        "tier": [len(t) % 3 for t in texts],
    }


TRAIN, TEST = topics(400, longest=24), topics(200, seed=1, longest=24)


@pytest.fixture(scope="module")
def model():
    return TextClassifier(fields=["tier"], cv=2, audit=False).fit(as_table(TRAIN[0]), TRAIN[1])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.frozen"


def test_a_size_that_it_fits_costs_nothing(model, path):
    model.freeze(path, max_mb=100)
    table = as_table(TEST[0])
    assert_allclose(Predictor.load(path).predict_proba(table), model.predict_proba(table), 0, 1e-4)


@pytest.mark.parametrize(("share", "agreement"), [(0.9, 0.97), (0.25, 0.9)])
def test_it_fits_and_mostly_agrees(model, path, share, agreement):
    model.freeze(path)
    most = path.stat().st_size * share
    with pytest.warns(Notice, match=r"keeps [\d,]+ of [\d,]+ features"):
        model.freeze(path, max_mb=most / 1e6)
    assert path.stat().st_size <= most
    predictor, table = Predictor.load(path), as_table(TEST[0])
    assert np.mean(predictor.predict(table) == model.predict(table)) >= agreement
    assert predictor.facts.forecast is None
    why = predictor.explain({name: column[0] for name, column in table.items()})
    assert why.prior + sum(word.push for word in why.words) == pytest.approx(why.margin)


@pytest.mark.parametrize("seed", range(8))
def test_with_room_for_everything_it_only_rounds(seed):
    rng = np.random.default_rng(seed)
    formula = random_formula(rng, [2, 90][seed % 2], head=["softmax", "sigmoid"][seed // 4])
    inputs = inputs_of(random_table(rng, 30))
    (packed,) = prune([formula], [pack(formula)], 5, lambda _: True, 10**6).formulas
    ours, theirs = (
        Predictor(np.arange(len(each.bias)), each).logits(inputs, 1)
        for each in (packed, pack(formula))
    )
    if formula.head == "softmax":
        ours, theirs = (logits - logits.mean(axis=1, keepdims=True) for logits in (ours, theirs))
    assert np.linalg.norm(ours - theirs) < 0.03 * np.linalg.norm(theirs)


@pytest.mark.parametrize("size", [0, -1, float("nan"), float("inf"), "2", True, 0.0001])
def test_an_impossible_size_is_refused_and_writes_nothing(model, path, size):
    with pytest.raises(InputError, match=r"megabytes above 0|no room"):
        model.freeze(path, max_mb=size)
    assert not path.exists()
