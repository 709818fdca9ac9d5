"""Every split score equals that of a refit, from the raw text, on the fold's training rows."""

import numpy as np
import pytest
from checks import assert_close, assert_same_model, spelled
from corpora import Corpus, topics
from folds import METRICS, refit_scores, search, split_scores
from reference import ReferenceNB
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import Pipeline

from guileless import TextNB

CORPUS = topics(75, words=50)
FOLDS = list(StratifiedKFold(3).split(*CORPUS))
SMOOTHINGS = [
    {"alpha": [0.1]},
    {"alpha": [0.5], "complement": [True]},
    {"penalty_ratio": [0.3]},
    {"penalty_k": [0.01]},  # above the smallest ratio
    {"mix": [0.4]},
]
PRIOR = {"weather": 0.2, "sport": 0.3, "food": 0.5}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn")


def assert_equals_refits(grid, corpus=CORPUS, folds=FOLDS, scoring="f1_macro", model=ReferenceNB):
    tuned = search(grid, cv=folds, scoring=scoring).fit(*corpus)
    for params, scores in zip(tuned.cv_results_["params"], split_scores(tuned), strict=True):
        expected = refit_scores(params, corpus, folds, scoring, model)
        assert scores.tolist() == pytest.approx(expected, abs=1e-12), params


@pytest.mark.parametrize("scoring", METRICS)
def test_the_classic_grid_equals_grid_search_over_scikit_learns_pipeline(scoring):
    theirs = GridSearchCV(
        Pipeline([("words", CountVectorizer()), ("bayes", MultinomialNB())]),
        {
            "bayes__alpha": [1.0, 0.1],
            "words__binary": [False, True],
            "words__ngram_range": [(1, 1), (1, 2)],
        },
        scoring=metrics.get_scorer(scoring),
        cv=StratifiedKFold(3),
    ).fit(*CORPUS)
    ours = search(
        "classic", estimator=TextNB(tokenizer="sklearn"), scoring=scoring, cv=StratifiedKFold(3)
    ).fit(*CORPUS)

    def as_theirs(params):
        return {
            "bayes__alpha": params["alpha"],
            "words__binary": params["weighting"] == "binary",
            "words__ngram_range": params["ngram_range"],
        }

    order = [theirs.cv_results_["params"].index(as_theirs(p)) for p in ours.cv_results_["params"]]
    assert sorted(order) == list(range(8))
    for key in ("split0", "split1", "split2", "mean", "std", "rank"):
        column = f"{key}_test_score"
        assert_close(ours.cv_results_[column], theirs.cv_results_[column][order])
    assert_close(ours.best_score_, theirs.best_score_)
    winner = theirs.estimator.set_params(**as_theirs(ours.best_params_)).fit(*CORPUS)
    test = topics(30, seed=1)
    assert_close(ours.predict_log_proba(test.texts), winner.predict_log_proba(test.texts))
    assert_close(ours.score(*test), metrics.get_scorer(scoring)(winner, *test))


@pytest.mark.parametrize("smoothing", SMOOTHINGS, ids=spelled)
@pytest.mark.parametrize("weighting", ["count", "binary", "tf", "tfidf", "log-tfidf"])
def test_every_setting_equals_the_twin_refitted(weighting, smoothing):
    grid = smoothing | {
        "weighting": [weighting],
        "min_df": [1, 2, 0.05],
        "ngram_range": [(1, 1), (1, 2), (2, 2)],
    }
    assert_equals_refits(grid | {"balance": ["none", "reweight"]})
    assert_equals_refits(grid | {"balance": ["undersample"]}, model=TextNB)


@pytest.mark.parametrize(
    "grid",
    [
        {"prior": ["empirical", "uniform", PRIOR], "balance": ["none", "reweight"]},
        {"prior": ["empirical", "uniform", PRIOR], "penalty_ratio": [1e-6, 1]},
        {"alpha": np.geomspace(1e-3, 30, 21)},
        {"stop_words": [None, ["w0", "w1"]], "tokenizer": ["words", list], "lowercase": [False]},
        {"ngram_range": [(1, 1), (1, 3), (2, 4)], "weighting": ["binary", "tfidf", "log-tfidf"]},
    ],
    ids=",".join,
)
def test_mixed_grids_equal_the_twin_refitted(grid):
    assert_equals_refits(grid)


def test_each_undersample_seed_is_its_own_candidate():
    assert_equals_refits({"balance": ["undersample"], "random_state": [0, 1, 2]}, model=TextNB)


def test_the_default_search_equals_refits():
    assert_equals_refits("default", model=TextNB)


@pytest.mark.parametrize(
    "folds",
    [
        list(TimeSeriesSplit(3).split(CORPUS.texts)),
        list(ShuffleSplit(3, train_size=0.3, test_size=0.4, random_state=0).split(CORPUS.texts)),
        list(RepeatedKFold(n_splits=2, n_repeats=2, random_state=0).split(CORPUS.texts)),
        [([*range(50), *range(20)], [*range(50, 75), 60, 60])],
        [(range(75), range(75))],
    ],
    ids=["forward", "partial", "repeated", "rows given twice", "overlapping"],
)
def test_folds_that_are_no_partition(folds):
    shapes = {"weighting": ["count", "tfidf", "log-tfidf"], "min_df": [1, 2]}
    assert_equals_refits([shapes | smoothing for smoothing in SMOOTHINGS], folds=folds)
    assert_equals_refits(shapes | {"balance": ["undersample"]}, folds=folds, model=TextNB)


@pytest.mark.parametrize("scoring", METRICS)
def test_a_class_missing_from_one_side_of_a_fold(scoring):
    corpus = CORPUS.plus(Corpus(["w3 lonely", ""], ["art", "zen"]))
    grid = [smoothing | {"balance": ["none", "reweight"]} for smoothing in SMOOTHINGS]
    grid.append({"prior": ["uniform", PRIOR | {"food": 0.1, "art": 0.2, "zen": 0.2}]})
    assert_equals_refits(grid, corpus, list(KFold(3).split(corpus.texts)), scoring)


def test_a_splitter_is_given_the_groups():
    groups = [row % 7 for row in range(75)]
    tuned = search({"alpha": [0.5]}, cv=GroupKFold(3)).fit(*CORPUS, groups=groups)
    folds = list(GroupKFold(3).split(*CORPUS, groups))
    assert_close(split_scores(tuned), [refit_scores({"alpha": 0.5}, CORPUS, folds)])


@pytest.mark.parametrize("calibrate", [False, True])
@pytest.mark.parametrize(
    "grid",
    ["default", "classic", {"balance": ["undersample"], "weighting": ["tfidf"], "min_df": [2]}],
    ids=str,
)
def test_the_best_estimator_is_the_winner_fitted_on_every_row(grid, calibrate):
    tuned = search(grid, cv=FOLDS, calibrate=calibrate, audit=calibrate).fit(*CORPUS)
    assert tuned.best_params_ == tuned.cv_results_["params"][tuned.best_index_]
    assert_close(tuned.best_score_, tuned.cv_results_["mean_test_score"].max())
    assert_close(split_scores(tuned), split_scores(search(grid, cv=FOLDS).fit(*CORPUS)))
    assert_same_model(tuned.best_estimator_, TextNB(**tuned.best_params_).fit(*CORPUS))


@pytest.mark.parametrize("smoothing", [*SMOOTHINGS, {"penalty_ratio": ["auto"]}], ids=spelled)
def test_out_of_fold_probabilities_are_those_of_the_refits(smoothing):
    grid = smoothing | {"weighting": ["count", "log-tfidf"]}
    tuned = search(grid, cv=FOLDS[1:]).fit(*CORPUS)
    assert np.isnan(tuned.oof_proba_[FOLDS[0][1]]).all()
    for train, test in FOLDS[1:]:
        refit = TextNB(**tuned.best_params_).fit(*CORPUS.take(train))
        assert_close(tuned.oof_proba_[test], refit.predict_proba(CORPUS.take(test).texts))
