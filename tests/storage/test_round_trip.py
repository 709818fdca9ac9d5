"""A loaded model is the model that was saved."""

import datetime
import pickle

import numpy as np
import pytest
from checks import assert_close, assert_same_model, spelled
from corpora import TINY, Corpus, topics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone

from guileless import TextNB, TextNBCV, evaluate, load
from guileless.errors import InputError

TRAIN, TEST = topics(400), topics(40, seed=1)
PRIOR = {"food": 0.5, "sport": 0.25, "weather": 0.25}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "saved.model"


def reloaded(model, path):
    model.save(path)
    return load(path)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"weighting": "binary", "ngram_range": (2, 3), "complement": True, "alpha": 0.1},
        {"weighting": "tfidf", "min_df": 3, "smoothing": "penalty", "penalty_ratio": 1e-7},
        {"smoothing": "penalty", "penalty_k": 1e-7},
        {"weighting": "tf", "min_df": 0.02, "ngram_range": (1, 2), "prior": PRIOR},
        {"weighting": "log-tfidf", "smoothing": "interpolated", "mix": 0.3, "balance": "reweight"},
        {"balance": "undersample", "random_state": 7, "ngram_range": (2, 2)},
        {"tokenizer": "sklearn", "lowercase": False, "stop_words": ["w0", "é"], "prior": "uniform"},
    ],
    ids=spelled,
)
def test_a_fixed_model(params, path):
    model = TextNB(**params).fit(*TRAIN)
    loaded = reloaded(model, path)
    assert type(loaded) is TextNB
    assert loaded.get_params() == model.get_params()
    assert_same_model(loaded, model)
    assert_close(
        loaded.predict_joint_log_proba(TEST.texts), model.predict_joint_log_proba(TEST.texts)
    )


@pytest.mark.filterwarnings("ignore:Skipped")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scoring": "accuracy", "blend": False, "cv": 3, "random_state": 4},
        {"positive": "food", "max_false_positives": 0.05, "audit": False},
        {"param_grid": "classic", "calibrate": False, "estimator": TextNB(stop_words=["w0"])},
        {"param_grid": {"penalty_ratio": ["auto"], "prior": [PRIOR], "min_df": [1, 0.01, 999]}},
        {"param_grid": {"balance": ["undersample"], "stop_words": [["w2", "w1"], ["w1"]]}},
        {"param_grid": {"alpha": np.array([0.5, 2]), "min_df": [np.int64(2), 1.0]}},
    ],
    ids=",".join,
)
def test_a_tuned_model(options, path):
    model = TextNBCV(**options).fit(*TRAIN)
    loaded = reloaded(model, path)
    assert type(loaded) is TextNBCV
    for name in ("best_score_", "best_index_", "penalty_curve_", "classes_"):
        assert_equal(getattr(loaded, name), getattr(model, name))
    assert_equal(loaded.cv_results_["params"], model.cv_results_["params"])
    for key, column in model.cv_results_.items():
        if key.endswith("score"):
            assert_array_equal(loaded.cv_results_[key], column)
    assert_same_model(loaded.best_estimator_, model.best_estimator_)
    assert_close(loaded.predict_proba(TEST.texts), model.predict_proba(TEST.texts))
    assert_array_equal(loaded.predict(TEST.texts), model.predict(TEST.texts))
    assert loaded.report_.to_dict() == model.report_.to_dict()
    assert loaded.explain() == model.explain()
    assert repr(evaluate(loaded, *TEST)) == repr(evaluate(model, *TEST))
    assert_close(
        clone(loaded).fit(*TRAIN).predict_proba(TEST.texts), model.predict_proba(TEST.texts)
    )


def test_a_false_positive_limit_set_on_folds_that_lack_a_class(path):
    corpus = Corpus([f"offer {n}" for n in range(9)] + ["lunch"], ["spam"] * 9 + ["ham"])
    model = TextNBCV("classic", positive="spam", max_false_positives=0.1).fit(*corpus)
    assert reloaded(model, path).predict(["offer offer"]).tolist() == ["spam"]


def test_saving_a_loaded_or_unpickled_model_gives_the_same_bytes(path):
    model = TextNBCV().fit(*TRAIN)
    loaded, content = reloaded(model, path), path.read_bytes()
    for again in (loaded, pickle.loads(pickle.dumps(loaded)), pickle.loads(pickle.dumps(model))):
        again.save(path)
        assert path.read_bytes() == content


def test_a_loaded_model_goes_on_learning_and_forgetting(path):
    params = {"weighting": "log-tfidf", "ngram_range": (1, 2), "smoothing": "penalty"}
    model = TextNB(**params).partial_fit(*TEST, ["art"], sample_weight=np.linspace(0.1, 3, 40))
    model = reloaded(reloaded(model, path).partial_fit(TINY.texts, ["art"] * 3), path)
    assert_same_model(model.forget(*TEST), TextNB(**params).fit(TINY.texts, ["art"] * 3))


@pytest.mark.parametrize(
    "labels",
    [
        [-1, 1],
        [False, True],
        [0.0, 1.0],
        [1, 2**70],
        ["007", "7"],
        ["a", "a\x00"],
        ["\ud800", "😀"],
        np.array([1, 2], np.uint8),
        np.array([1, 2], np.float32),
        np.array(["a", "b"], object),
        np.array(["a", "b"], np.dtypes.StringDType()),
    ],
    ids=ascii,
)
@pytest.mark.parametrize("tuning", [False, True])
def test_labels_keep_their_type(labels, tuning, path):
    prior = dict(zip(labels, [0.4, 0.6], strict=True))
    model = TextNBCV({"prior": [prior]}, cv=2) if tuning else TextNB(prior=prior)
    y = np.tile(labels, 10) if isinstance(labels, np.ndarray) else labels * 10
    model.fit([f"w{n % 2} n{n}" for n in range(20)], y)
    predicted = reloaded(model, path).predict(["w0", "w1"])
    assert ascii(predicted.tolist()) == ascii(model.classes_.tolist())
    assert predicted.dtype == model.classes_.dtype


@settings(max_examples=40)
@given(
    st.lists(
        st.text(st.characters(exclude_categories=()) | st.sampled_from(" a\x00\ud800")), max_size=4
    ),
    st.sampled_from(["words", "sklearn", "whitespace"]),
)
def test_any_text(path, texts, tokenizer):
    corpus = TINY.plus(Corpus(texts, ["other"] * len(texts)))
    model = TextNB(tokenizer=tokenizer, ngram_range=(1, 2)).fit(*corpus)
    assert_same_model(reloaded(model, path), model)


def test_the_file_holds_no_training_text(path):
    """The vocabulary is there, but not in an order that spells out a text."""
    secret = ["my", "password", "is", "swordfish", "honest"]
    corpus = TRAIN.plus(Corpus([" ".join(secret)] * 2, ["food", "sport"]))
    TextNBCV().fit(*corpus).save(path)
    content = path.read_bytes()
    assert b"swordfish" in content
    for joint in ("", " ", "\x00", '","'):
        assert joint.join(secret[1:4]).encode() not in content
    assert not any(text.encode() in content for text in TRAIN.texts if text.count(" ") > 2)


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (TextNB(tokenizer=str.split), TRAIN.labels, "callable"),
        (TextNBCV({"tokenizer": ["words", list]}, audit=False), TRAIN.labels, "callable"),
        (TextNB(), [datetime.date(2020, 1, 1), datetime.date(2020, 1, 2)] * 200, "labels"),
        (TextNB(), np.array([1, 2] * 200, "M8[ns]"), "labels"),
    ],
)
def test_what_a_file_cannot_hold_is_refused_and_the_old_file_stays(model, labels, message, path):
    path.write_bytes(b"old")
    with pytest.raises(InputError, match=message):
        model.fit(TRAIN.texts, labels).save(path)
    assert path.read_bytes() == b"old"
