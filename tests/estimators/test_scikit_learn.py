"""scikit-learn's estimator contract. Its own checks skip estimators that take text."""

import copy
import pickle

import numpy as np
import pytest
from checks import assert_close, assert_same_model, spelled
from corpora import TINY, topics
from folds import METRICS, refit_scores, search
from numpy.testing import assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, get_scorer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from guileless import TextNB, TextNBCV
from guileless.errors import InputError

TRAIN, TEST = topics(90), topics(30, seed=1)


@pytest.fixture(
    params=[
        TextNB(ngram_range=(1, 2), stop_words=["w0"], weighting="log-tfidf"),
        TextNB(balance="undersample", prior={"food": 0.5, "sport": 0.25, "weather": 0.25}),
        TextNBCV("classic", estimator=TextNB(stop_words=["w0"]), cv=3, audit=False),
    ],
    ids=["fixed", "undersampled", "tuned"],
)
def estimator(request):
    return clone(request.param)


def test_defaults():
    assert TextNB().get_params() == {
        "tokenizer": "words",
        "lowercase": True,
        "stop_words": None,
        "min_df": 1,
        "ngram_range": (1, 1),
        "weighting": "count",
        "smoothing": "additive",
        "alpha": 1.0,
        "penalty_ratio": 1e-3,
        "penalty_k": None,
        "mix": 0.5,
        "complement": False,
        "balance": "none",
        "prior": "empirical",
        "random_state": 0,
        "n_jobs": -1,
    }
    assert TextNBCV().get_params() == {
        "param_grid": "default",
        "estimator": None,
        "cv": 5,
        "scoring": "f1_macro",
        "calibrate": True,
        "blend": True,
        "audit": True,
        "positive": None,
        "max_false_positives": None,
        "keep_rows": True,
        "random_state": 0,
        "n_jobs": -1,
    }


def test_parameters_are_stored_untouched_and_checked_only_by_fit(estimator):
    junk = {name: object() for name in estimator.get_params(deep=False)}
    assert type(estimator)(**junk).get_params(deep=False) == junk
    assert clone(estimator).set_params(**junk).get_params(deep=False) == junk
    for name, value in junk.items():
        with pytest.raises(InputError):
            clone(estimator).set_params(**{name: value}).fit(*TRAIN)


def test_nested_parameters_reach_the_search():
    tuned = search("classic", estimator=TextNB()).set_params(estimator__tokenizer="whitespace")
    assert tuned.fit(*TRAIN).best_estimator_.tokenizer == "whitespace"


def test_fit_returns_the_estimator_and_changes_no_argument(estimator):
    before, corpus = repr(estimator.get_params()), copy.deepcopy(TRAIN)
    assert estimator.fit(*corpus) is estimator
    assert (repr(estimator.get_params()), corpus) == (before, TRAIN)
    assert is_classifier(estimator)
    assert estimator.classes_.tolist() == ["food", "sport", "weather"]


def test_a_clone_is_unfitted(estimator, tmp_path):
    check_is_fitted(estimator.fit(*TRAIN))
    fresh = clone(estimator)
    for call in (
        lambda: check_is_fitted(fresh),
        lambda: fresh.predict(["rain"]),
        lambda: fresh.predict_proba(["rain"]),
        lambda: fresh.predict_log_proba(["rain"]),
        lambda: fresh.score(*TINY),
        lambda: fresh.explain("rain"),
        lambda: fresh.forget(*TINY),
        lambda: fresh.merge(estimator),
        lambda: estimator.merge(fresh),
        lambda: fresh.save(tmp_path / "model"),
    ):
        with pytest.raises(NotFittedError):
            call()
    assert not [name for name in dir(fresh) if name[0] != "_" == name[-1] and hasattr(fresh, name)]


def test_fitting_again_starts_afresh(estimator):
    expected = clone(estimator).fit(*TRAIN).predict_proba(TEST.texts)
    estimator.fit(*topics(40, seed=9, shares={"sport": 1, "food": 1})).predict(TEST.texts)
    assert_array_equal(estimator.fit(*TRAIN).predict_proba(TEST.texts), expected)


def test_a_failed_fit_leaves_the_model_as_it_was(estimator):
    expected = estimator.fit(*TRAIN).predict_proba(TEST.texts)
    with pytest.raises(InputError):
        estimator.fit([""] * 90, TRAIN.labels)
    assert_array_equal(estimator.predict_proba(TEST.texts), expected)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_pickles_and_copies_predict_the_same(estimator, duplicate):
    expected = estimator.fit(*TRAIN).predict_proba(TEST.texts)
    # A pickle sorts the features, which can move the last bit of a sum of fractions.
    is_fractional = getattr(estimator, "weighting", "count") not in ("count", "binary")
    found = duplicate(estimator).predict_proba(TEST.texts)
    assert found == pytest.approx(expected, rel=1e-13 * is_fractional, abs=0)


@pytest.mark.parametrize("weighting", ["count", "tf", "tfidf", "log-tfidf"])
def test_a_pickle_does_not_spell_out_the_training_text(weighting):
    model = TextNB(weighting=weighting).fit(["zebra yak walrus", "ant bee"], ["a", "b"])
    assert b"antbeewalrusyakzebra" in pickle.dumps(model)


def test_a_callable_tokenizer_pickles():
    model = pickle.loads(pickle.dumps(TextNB(tokenizer=str.split).fit(*TINY)))
    assert_close(model.predict_proba(["RAIN"]), [[5 / 26, 21 / 26]])


def test_the_order_of_training_rows_does_not_matter(estimator):
    shuffled = TRAIN.take(np.random.default_rng(0).permutation(90))
    expected = clone(estimator).fit(*TRAIN).predict_proba(TEST.texts)
    assert estimator.fit(*shuffled).predict_proba(TEST.texts) == pytest.approx(expected, abs=1e-6)


def test_subsets_predict_as_the_whole_does(estimator):
    whole = estimator.fit(*TRAIN).predict_proba(TEST.texts)
    assert_close(whole.sum(1), 1)
    assert_close(np.exp(estimator.predict_log_proba(TEST.texts)), whole)
    assert_array_equal([estimator.predict_proba([text])[0] for text in TEST.texts], whole)
    assert estimator.predict_proba([]).shape == (0, 3)
    assert estimator.predict([]).shape == (0,)


def test_changing_what_an_attribute_returned_leaves_the_model_alone():
    model = TextNB().fit(*TINY)
    model.feature_log_prob_[:] = model.class_log_prior_[:] = 0
    model.predict_joint_log_proba([""])[:] = 0
    assert_close(model.predict_proba(["rain"]), [[5 / 26, 21 / 26]])


@pytest.mark.parametrize(
    "params",
    [
        *({"weighting": w, "min_df": 3} for w in ("count", "binary", "tf", "tfidf", "log-tfidf")),
        {"min_df": 0.05, "ngram_range": (1, 2)},
        {"smoothing": "penalty", "weighting": "log-tfidf"},
        {"smoothing": "interpolated", "balance": "reweight"},
        {"complement": True},
    ],
    ids=spelled,
)
def test_sample_weights_equal_repeated_rows(params):
    weights = np.random.default_rng(0).integers(0, 4, 90)
    repeated = TRAIN.take(np.repeat(np.arange(90), weights))
    assert_same_model(TextNB(**params).fit(*TRAIN, weights), TextNB(**params).fit(*repeated))


def test_undersampling_takes_only_weights_that_keep_or_drop_a_row():
    model = TextNB(balance="undersample")
    expected = clone(model).fit(*TRAIN.take(range(1, 90, 2)))
    assert_same_model(model.fit(*TRAIN, [0, 1] * 45), expected)
    with pytest.raises(InputError, match="sample_weight"):
        model.fit(*TRAIN, [2, 1] * 45)


def test_fractional_weights_by_hand():
    model = TextNB().fit(*TINY, sample_weight=[0.5, 0, 1.5])
    weather, sport = 0.25 * 2 / 5.5, 0.75 * 1 / 7
    assert_close(model.predict_proba(["rain"])[0, 1], weather / (weather + sport))


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], list("abc")])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="sample_weight"):
        TextNB().fit(*TINY, sample_weight=weights)


def test_score_is_accuracy():
    model, weights = TextNB().fit(*TRAIN), np.arange(30)
    predicted = model.predict(TEST.texts)
    assert_close(model.score(*TEST), accuracy_score(TEST.labels, predicted))
    assert_close(
        model.score(*TEST, weights), accuracy_score(TEST.labels, predicted, sample_weight=weights)
    )


@pytest.mark.parametrize("scoring", METRICS)
def test_a_tuned_model_scores_by_its_metric_even_with_a_new_label(scoring):
    tuned = search("classic", scoring=scoring).fit(*TRAIN)
    labels = ["art", *TEST.labels[1:]]
    assert_close(tuned.score(TEST.texts, labels), get_scorer(scoring)(tuned, TEST.texts, labels))


def test_macro_f1_averages_the_labels_that_are_true_or_predicted():
    tuned = search("classic", cv=[(range(3), range(3))]).fit(list("abc"), list("abc"))
    assert tuned.score(list("aabc"), list("aabb")) == pytest.approx(0.5556, abs=1e-4)


def test_in_a_pipeline(estimator):
    pipeline = make_pipeline(FunctionTransformer(np.strings.upper), clone(estimator)).fit(*TRAIN)
    expected = estimator.fit(*TRAIN).predict_proba(TEST.texts)
    assert_array_equal(pipeline.predict_proba(TEST.texts), expected)


def test_in_cross_val_score(estimator):
    folds = list(StratifiedKFold(3).split(*TRAIN))
    expected = refit_scores({}, TRAIN, folds, "accuracy", lambda: clone(estimator))
    assert_close(cross_val_score(estimator, *TRAIN, cv=3, scoring="accuracy"), expected)


def test_in_grid_search():
    grid = {"alpha": [0.1, 3], "weighting": ["count", "tfidf"]}
    theirs = GridSearchCV(TextNB(), grid, cv=3, scoring="f1_macro").fit(*TRAIN)
    ours = search(grid, cv=StratifiedKFold(3)).fit(*TRAIN)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    assert_close(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert (ours.best_params_, ours.best_index_) == (theirs.best_params_, theirs.best_index_)


def test_in_other_meta_estimators():
    models = [TextNB(), TextNB(weighting="binary")]
    voting = VotingClassifier(list(zip("ab", models, strict=True)), voting="soft").fit(*TRAIN)
    mean = np.mean([model.fit(*TRAIN).predict_proba(TEST.texts) for model in models], 0)
    assert_close(voting.predict_proba(TEST.texts), mean)
    assert CalibratedClassifierCV(TextNB(), cv=3).fit(*TRAIN).score(*TRAIN) > 0.6
