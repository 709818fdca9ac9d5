"""A setting is valid and has its effect, or the user is told."""

import numpy as np
import pytest
from checks import assert_close, assert_same_model, spelled
from corpora import TINY

from guileless import TextNB
from guileless.errors import InputError, Notice

REFUSED = [
    ({"alpha": 0}, "above 0"),
    ({"alpha": -1}, "above 0"),
    ({"alpha": np.nan}, "above 0"),
    ({"alpha": np.inf}, "above 0"),
    ({"alpha": "1"}, "number"),
    ({"smoothing": "penalty", "penalty_ratio": 0}, "above 0 and at most 1"),
    ({"penalty_k": 0}, "above 0 and at most 1"),
    ({"penalty_k": 0.1, "complement": True}, "additive"),
    ({"smoothing": "penalty", "penalty_ratio": 2}, "above 0 and at most 1"),
    ({"smoothing": "penalty", "penalty_ratio": "auto"}, "number"),
    ({"smoothing": "interpolated", "mix": 0}, "above 0 and at most 1"),
    ({"smoothing": "laplace"}, "'additive', 'penalty', 'interpolated'"),
    ({"weighting": "idf"}, "'count', 'binary', 'tf', 'tfidf', 'log-tfidf'"),
    ({"balance": None}, "'none', 'undersample', 'reweight'"),
    ({"tokenizer": "chars"}, "'words', 'sklearn', 'whitespace' or a callable"),
    ({"tokenizer": str.upper}, "list of strings"),
    ({"tokenizer": len}, "list of strings"),
    ({"lowercase": "no"}, "True or False"),
    ({"stop_words": "english"}, "list of words"),
    ({"ngram_range": (2, 1)}, "low <= high"),
    ({"ngram_range": (0, 1)}, "1 <= low"),
    ({"ngram_range": (1, 9)}, "high <= 8"),
    ({"ngram_range": 2}, "low, high"),
    ({"min_df": 0}, "1 or more"),
    ({"min_df": 1.5}, "0.0 to 1.0"),
    ({"min_df": 3}, "min_df=3"),
    ({"min_df": 1.0}, "min_df=1"),
    ({"prior": [0.5, 0.5]}, "mapping"),
    ({"prior": {"weather": 0.5, "sport": 0.6}}, "sum to 1"),
    ({"prior": {"weather": 1.0}}, "'sport'"),
    ({"complement": True, "prior": "uniform"}, "no effect"),
    ({"complement": True, "prior": {"weather": 0.5, "sport": 0.5}}, "no effect"),
    ({"complement": True, "smoothing": "penalty"}, "additive"),
    ({"stop_words": ["rain", "cloud", "wind", "goal", "match"]}, "no words"),
    ({"random_state": -1}, "random_state"),
    ({"n_jobs": 0}, "n_jobs"),
]


@pytest.mark.parametrize(("params", "message"), REFUSED, ids=[spelled(p) for p, _ in REFUSED])
def test_refusals_name_what_is_valid(params, message):
    with pytest.raises(InputError, match=message):
        TextNB(**params).fit(*TINY)


def test_no_text_is_long_enough_for_bigrams():
    with pytest.raises(InputError, match="No text is long enough"):
        TextNB(ngram_range=(2, 2)).fit(["rain", "goal"], ["weather", "sport"])


@pytest.mark.parametrize(
    "params",
    [
        {"mix": 0.1},
        {"penalty_ratio": 0.1},
        {"alpha": 2, "smoothing": "penalty"},
        {"alpha": 2, "penalty_k": 0.1},
        {"penalty_ratio": 0.1, "penalty_k": 0.1},
        {"penalty_k": 0.1, "smoothing": "interpolated"},
    ],
    ids=spelled,
)
def test_a_strength_of_another_smoothing_gets_a_notice(params):
    with pytest.warns(Notice, match=f"{next(iter(params))} has no effect"):
        TextNB(**params).fit(*TINY)


def test_numpy_values_and_lists_serve_as_parameters():
    odd = TextNB(
        alpha=np.float32(0.5),
        ngram_range=[np.int64(1), 2],
        lowercase=np.True_,
        stop_words=frozenset(["wind"]),
        n_jobs=None,
    )
    plain = TextNB(alpha=0.5, ngram_range=(1, 2), stop_words=["wind"])
    assert_same_model(odd.fit(*TINY), plain.fit(*TINY))


@pytest.mark.parametrize(
    "params",
    [
        {"alpha": 1e-100},
        {"alpha": 1e100},
        {"alpha": 1e-100, "complement": True, "weighting": "tfidf", "balance": "reweight"},
        {"smoothing": "penalty", "penalty_ratio": 1e-100},
        {"smoothing": "interpolated", "mix": 1e-100},
    ],
    ids=spelled,
)
def test_the_ends_of_each_range_give_finite_scores(params):
    model = TextNB(**params).fit(*TINY)
    assert np.isfinite(model.feature_log_prob_).all()
    assert_close(model.predict_proba(["rain goal " * 100, "wind"]).sum(1), 1)
