"""`TextNB` against its plain Python twin, scikit-learn's pipeline and sums done on paper."""

import numpy as np
import pytest
from checks import assert_close, combinations, counts_of, spelled
from corpora import TINY, Corpus, topics
from reference import ReferenceNB
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.naive_bayes import ComplementNB, MultinomialNB
from sklearn.pipeline import make_pipeline

from guileless import TextNB

TRAIN = topics(40, words=40).plus(Corpus(["", "w1", "W2, w2! w2"], ["sport", "food", "food"]))
TEST = [*topics(8, seed=1, words=60).texts, "", "zzz", "w1 zzz w1 w1 qqq w2", *TRAIN.texts[:3]]
WEIGHTINGS = ["count", "binary", "tf", "tfidf", "log-tfidf"]
SMOOTHINGS = [
    {"alpha": 0.3},
    {"smoothing": "penalty", "penalty_ratio": 0.02},
    {"smoothing": "interpolated", "mix": 0.2},
    {"complement": True, "alpha": 0.3},
]
GIVEN_PRIOR = {"weather": 0.1, "sport": 0.2, "food": 0.7}


def assert_matches_twin(params, corpus=TRAIN):
    model, twin = TextNB(**params).fit(*corpus), ReferenceNB(**params).fit(*corpus)
    assert model.classes_.tolist() == twin.classes
    assert model.get_feature_names_out().tolist() == twin.vocabulary, params
    assert_close(model.feature_log_prob_, [list(twin.log_p[c].values()) for c in twin.classes])
    assert_close(model.class_log_prior_, list(twin.log_prior.values()))
    joint = np.array(twin.joint_log_proba(TEST))
    assert_close(model.predict_joint_log_proba(TEST), joint)
    assert_close(model.predict_log_proba(TEST), joint - np.logaddexp.reduce(joint, 1)[:, None])
    assert model.predict(TEST).tolist() == twin.predict(TEST), params


@pytest.mark.parametrize("smoothing", SMOOTHINGS, ids=spelled)
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_every_setting_matches_the_twin(weighting, smoothing):
    for others in combinations(
        balance=["none", "reweight"],
        prior=["empirical"] if "complement" in smoothing else ["empirical", "uniform", GIVEN_PRIOR],
        min_df=[1, 2, 0.06],
        ngram_range=[(1, 1), (1, 2), (2, 3)],
    ):
        assert_matches_twin({"weighting": weighting, **smoothing, **others})


@pytest.mark.parametrize(
    "params",
    [
        {"alpha": 1e-10},
        {"alpha": 1e6},
        {"smoothing": "penalty", "penalty_ratio": 1},
        {"smoothing": "penalty", "penalty_k": 1e-9},
        {"smoothing": "penalty", "penalty_ratio": 1e-12},
        {"smoothing": "interpolated", "mix": 1},
        {"smoothing": "interpolated", "mix": 1e-9},
        {"ngram_range": (1, 8)},
        {"ngram_range": (3, 3), "weighting": "log-tfidf"},
        {"ngram_range": (1, 2), "stop_words": ["w0", "w2", "!"], "weighting": "log-tfidf"},
        {"tokenizer": "whitespace", "lowercase": False},
        {"tokenizer": list, "ngram_range": (1, 3), "stop_words": [" "]},
    ],
    ids=spelled,
)
def test_far_ends_and_tokenizer_options_match_the_twin(params):
    assert_matches_twin(params)


@pytest.mark.parametrize("balance", ["none", "reweight"])
@pytest.mark.parametrize("smoothing", SMOOTHINGS, ids=spelled)
def test_a_class_whose_texts_are_all_empty(smoothing, balance):
    assert_matches_twin({**smoothing, "balance": balance}, TRAIN.plus(Corpus([""], ["silence"])))


@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_a_word_repeated_thousands_of_times(weighting):
    assert_matches_twin({"weighting": weighting}, TRAIN.plus(Corpus(["w1 " * 70_000], ["food"])))


@pytest.mark.parametrize("complement", [False, True])
@pytest.mark.parametrize("weighting", WEIGHTINGS[:4])
@pytest.mark.parametrize(
    "vectorising",
    [
        {},
        {"ngram_range": (1, 2), "min_df": 2},
        {"ngram_range": (2, 3), "lowercase": False},
        {"ngram_range": (1, 2), "stop_words": ["w0", "w3"], "min_df": 0.04},
    ],
    ids=spelled,
)
def test_matches_scikit_learns_pipeline(vectorising, weighting, complement):
    scaling = [TfidfTransformer(use_idf=weighting == "tfidf")] if "tf" in weighting else []
    theirs = make_pipeline(
        CountVectorizer(binary=weighting == "binary", **vectorising),
        *scaling,
        (ComplementNB if complement else MultinomialNB)(alpha=0.4),
    ).fit(*TRAIN)
    ours = TextNB(
        tokenizer="sklearn", weighting=weighting, complement=complement, alpha=0.4, **vectorising
    ).fit(*TRAIN)
    assert ours.get_feature_names_out().tolist() == theirs[0].get_feature_names_out().tolist()
    assert_close(ours.feature_log_prob_, theirs[-1].feature_log_prob_)
    assert_close(ours.class_log_prior_, theirs[-1].class_log_prior_)
    assert_close(ours.predict_log_proba(TEST), theirs.predict_log_proba(TEST))


def test_the_textbook_example():
    """Manning, Raghavan and Schütze, Introduction to Information Retrieval, example 13.1."""
    texts = [
        "Chinese Beijing Chinese",
        "Chinese Chinese Shanghai",
        "Chinese Macao",
        "Tokyo Japan Chinese",
    ]
    model = TextNB().fit(texts, ["china", "china", "china", "other"])
    assert_close(
        np.exp(model.predict_joint_log_proba(["Chinese Chinese Chinese Tokyo Japan"])),
        [[3 / 4 * (3 / 7) ** 3 / 14**2, 1 / 4 * (2 / 9) ** 5]],
    )


def test_the_tiny_corpus_by_hand():
    model = TextNB().fit(*TINY)
    assert_close(model.predict_proba(["rain", "goal"]), [[5 / 26, 21 / 26], [10 / 17, 7 / 17]])


def test_k_itself_stands_for_a_word_that_a_class_never_saw():
    model = TextNB(penalty_k=1e-6, prior="uniform").fit(*TINY)
    assert model.penalty_k_ == 1e-6
    joint = np.exp(model.predict_joint_log_proba(["rain goal"]))
    assert joint[0].tolist() == pytest.approx([0.5 * 1e-6 * 0.5, 0.5 * 0.4 * 1e-6], rel=1e-6)
    assert model.partial_fit(["hail " * 50], ["weather"]).penalty_k_ == 1e-6


def test_the_ratio_table_and_the_penalty_constant():
    model = TextNB(smoothing="penalty", penalty_ratio=0.01).fit(*TINY)
    assert [tuple(row.values()) for row in model.ratio_table().to_pylist()] == [
        ("cloud", "weather", 2, 2, 0.4),
        ("goal", "sport", 1, 1, 0.5),
        ("match", "sport", 1, 1, 0.5),
        ("rain", "weather", 1, 2, 0.4),
        ("wind", "weather", 1, 1, 0.2),
    ]
    assert_close(model.penalty_k_, 0.002)
    assert TextNB().fit(*TINY).penalty_k_ is None


def test_texts_without_known_words_get_the_prior():
    assert_close(TextNB().fit(*TINY).predict_proba(["", None, "zzz qqq"]), [[1 / 3, 2 / 3]] * 3)


@pytest.mark.parametrize("smoothing", SMOOTHINGS, ids=spelled)
def test_unknown_words_change_nothing(smoothing):
    plain, padded = TextNB(**smoothing).fit(*TINY).predict_proba(["rain", "rain" + " zzz" * 10])
    assert_close(plain, padded)


@pytest.mark.parametrize(
    "params", [*SMOOTHINGS, {"smoothing": "penalty", "penalty_ratio": 1e-10}], ids=spelled
)
def test_a_long_text_does_not_underflow(params):
    model, text = TextNB(**params).fit(*TINY), ["rain goal " * 5000]
    twin = ReferenceNB(**params).fit(*TINY)
    assert_close(model.predict_joint_log_proba(text), twin.joint_log_proba(text))
    assert np.isfinite(model.predict_log_proba(text)).all()
    assert_close(model.predict_proba(text).sum(), 1)


NUMBERED = Corpus([f"{text} row{i}" for i, text in enumerate(TRAIN.texts)], TRAIN.labels)


def rows_kept(**params):
    model = TextNB(balance="undersample", **params).fit(*NUMBERED)
    return sorted(int(word[3:]) for word, _ in counts_of(model) if word.startswith("row"))


@pytest.mark.parametrize("smoothing", SMOOTHINGS, ids=spelled)
@pytest.mark.parametrize("weighting", WEIGHTINGS)
def test_undersampling_equals_a_fit_on_the_rows_it_kept(weighting, smoothing):
    kept = NUMBERED.take(rows_kept())
    smallest = min(map(TRAIN.labels.count, TRAIN.labels))
    assert [kept.labels.count(label) for label in GIVEN_PRIOR] == [smallest] * 3
    for others in combinations(
        min_df=[1, 2, 0.1], ngram_range=[(1, 1), (1, 2)], weighting=[weighting]
    ):
        model = TextNB(balance="undersample", **smoothing, **others).fit(*NUMBERED)
        twin = ReferenceNB(**smoothing, **others).fit(*kept)
        assert_close(model.predict_joint_log_proba(TEST), twin.joint_log_proba(TEST))


def test_the_seed_decides_the_undersample():
    assert rows_kept(random_state=1) == rows_kept(random_state=1) != rows_kept(random_state=2)
