"""The exact search for the penalty ratio, against refits at many ratios."""

import numpy as np
import pytest
from checks import assert_close, spelled
from corpora import Corpus, topics
from folds import METRICS, refit_scores, search, split_scores
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import KFold

from guileless import TextNB

CORPUS = topics(90, seed=3, words=60)
FOLDS = list(KFold(3).split(CORPUS.texts))
AUTO = {"penalty_ratio": ["auto"]}
DENSE = {"penalty_ratio": [*np.geomspace(1e-12, 1, 150), *np.linspace(0.02, 0.98, 50)]}
CASES = [
    *({"scoring": scoring} for scoring in METRICS),
    {"weighting": "binary", "prior": "uniform"},
    {"weighting": "log-tfidf", "ngram_range": (1, 2)},
    {"weighting": "tfidf", "min_df": 2},
    {"weighting": "tf", "balance": "reweight"},
    {"balance": "undersample"},
]

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def tune(grid, scoring="f1_macro", corpus=CORPUS, folds=FOLDS, **params):
    return search(grid, estimator=TextNB(**params), scoring=scoring, cv=folds).fit(*corpus)


def refits_at(ratio, scoring="f1_macro", corpus=CORPUS, folds=FOLDS, **params):
    params |= {"smoothing": "penalty", "penalty_ratio": ratio}
    return refit_scores(params, corpus, folds, scoring, TextNB)


def curve_at(curve, ratios):
    return curve["score"][np.searchsorted(curve["ratio_low"], ratios, "right") - 1]


def test_auto_searches_penalty_smoothing():
    tuned = tune(AUTO)
    assert tuned.best_estimator_.smoothing == "penalty"
    assert 1e-12 <= tuned.best_estimator_.penalty_ratio == tuned.best_params_["penalty_ratio"] <= 1


@pytest.mark.parametrize("case", CASES, ids=spelled)
def test_no_ratio_on_a_dense_grid_beats_it(case):
    tuned = tune(AUTO, **case)
    assert tuned.best_score_ >= tune(DENSE, **case).best_score_ - 1e-12
    assert_close(split_scores(tuned), [refits_at(tuned.best_params_["penalty_ratio"], **case)])


@pytest.mark.parametrize("case", CASES, ids=spelled)
def test_the_curve_is_right_at_random_ratios(case):
    curve = tune(AUTO, **case).penalty_curve_
    ratios = 10 ** (-12 * np.random.default_rng(0).random(15) ** 3)
    assert_close(curve_at(curve, ratios), [np.mean(refits_at(ratio, **case)) for ratio in ratios])


def test_the_curve_covers_the_range_and_the_winner_is_the_middle_of_its_best_stretch():
    tuned = tune(AUTO)
    low, high, score = (tuned.penalty_curve_[key] for key in ("ratio_low", "ratio_high", "score"))
    assert (low[0], high[-1]) == (1e-12, 1)
    assert len(low) > 10
    assert low[1:].tolist() == high[:-1].tolist()
    assert_close(tuned.best_score_, score.max())
    middles = np.sqrt(low * high)[score >= score.max() - 1e-12]
    assert np.isclose(middles, tuned.best_params_["penalty_ratio"], rtol=1e-9, atol=0).any()


def test_the_report_gives_k_beside_the_ratio():
    tuned = search(AUTO, cv=FOLDS, audit=True).fit(*CORPUS)
    curve = tuned.report_.to_dict()["penalty_curve"]
    smallest = min(tuned.ratio_table()["ratio"].to_pylist())
    assert curve["best_ratio"] == tuned.best_params_["penalty_ratio"]
    assert curve["k"] == pytest.approx(curve["best_ratio"] * smallest, rel=1e-9, abs=0)


def test_a_grid_without_auto_has_no_curve():
    assert tune({"penalty_ratio": [0.1, 1]}).penalty_curve_ is None


TEXT = st.lists(st.sampled_from("abcdef"), min_size=1, max_size=4).map(" ".join)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(TEXT, st.sampled_from("xyz")), min_size=6, max_size=14),
    st.sampled_from(["count", "binary", "log-tfidf"]),
    st.sampled_from(["empirical", "uniform"]),
)
def test_tiny_corpora_where_lines_coincide_and_cross_at_one_point(rows, weighting, prior):
    corpus = Corpus(*map(list, zip(("a", "x"), *rows, ("b", "y"), strict=True)))
    folds = list(KFold(2).split(corpus.texts))
    case = {"corpus": corpus, "folds": folds, "weighting": weighting, "prior": prior}
    tuned = tune(AUTO, "accuracy", **case)
    ratio = tuned.best_params_["penalty_ratio"]
    assert_close(split_scores(tuned), [refits_at(ratio, "accuracy", **case)])
    # These ratios are irrational, so none lies on a crossing, where a tie could go either way.
    ratios = [*np.exp(-np.geomspace(0.01, 27, 20)), 1]
    dense = tune({"penalty_ratio": ratios}, "accuracy", **case).cv_results_["mean_test_score"]
    assert_close(curve_at(tuned.penalty_curve_, ratios), dense)
    assert tuned.best_score_ >= dense.max() - 1e-12
