"""This build against another system's."""

import numpy as np
import pytest
from cross.other import needs_other_python, run_module
from numpy.testing import assert_allclose, assert_array_equal

from cross import results
from guileless import Predictor, load

pytestmark = [needs_other_python, pytest.mark.filterwarnings("ignore::guileless.errors.Notice")]
each_corpus = pytest.mark.parametrize("name", results.CORPORA)


@pytest.fixture(scope="module")
def here(tmp_path_factory):
    results.write_results(folder := tmp_path_factory.mktemp("here"))
    return folder


@pytest.fixture(scope="module")
def there(tmp_path_factory):
    run_module("cross.results", folder := tmp_path_factory.mktemp("there"))
    return folder


def test_the_kernels_give_the_same_bits(here, there):
    with np.load(here / "kernels.npz") as ours, np.load(there / "kernels.npz") as theirs:
        assert ours.files == theirs.files
        for name in ours.files:
            assert ours[name].any(), name
            assert_array_equal(theirs[name], ours[name], name, strict=True)


@each_corpus
def test_training_gives_the_same_model_but_for_rounding(here, there, name):
    """NumPy, BLAS and the C library round in their own ways on each processor."""
    ours, theirs = (load(folder / f"{name}.model") for folder in (here, there))
    assert theirs.best_params_ == ours.best_params_
    assert list(theirs.predict(results.NEW_TEXTS)) == list(ours.predict(results.NEW_TEXTS))
    found, expected = (np.load(folder / f"{name}.model.npy") for folder in (there, here))
    assert_allclose(found, expected, rtol=0, atol=1e-5)


@each_corpus
def test_its_files_predict_the_same_here(there, name):
    """A full model is packed as it loads, partly by NumPy's single-precision vector code."""
    for path, tolerance in ((there / f"{name}.model", 1e-6), (there / f"{name}.frozen", 1e-12)):
        found = Predictor.load(path).predict_proba(results.NEW_TEXTS)
        assert_allclose(found, np.load(f"{path}.npy"), rtol=0, atol=tolerance)


@each_corpus
def test_its_rows_are_recognised_here(there, name):
    corpus = results.CORPORA[name]
    model = load(there / f"{name}.model").forget(*corpus.take(range(12)))
    assert model.report_.to_dict()["data"]["rows"] == len(corpus.texts) - 12
