"""The linear members against scikit-learn's solver, on matrices built the slow way."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from linear_reference import (
    all_scores,
    features_of,
    grams_of,
    made_up_rows,
    member_scores,
    rows_of,
    validated,
)
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from guileless import _core
from guileless.features.inputs import Inputs
from guileless.features.texts import Texts
from guileless.members.family import Fold
from guileless.members.linear import descent, learner, lexicon
from guileless.members.linear.column import ALGORITHMS
from guileless.tuning.folds import folds_of_parts


@pytest.fixture
def converged(monkeypatch):
    monkeypatch.setattr(descent, "_FEWEST_EPOCHS", 150)
    monkeypatch.setattr(descent, "_MOST_EPOCHS", 150)
    monkeypatch.setattr(descent, "_SLACK", 0)


def counted(rows, longest):
    vectorizer = DictVectorizer(sparse=False)
    counts = [features_of(text.split(), longest) for text in rows.texts.strings()]
    return vectorizer.fit_transform(counts), vectorizer.feature_names_


def word_matrix(rows, *_):
    return TfidfTransformer(sublinear_tf=True).fit_transform(counted(rows, 2)[0]).toarray()


def character_matrix(rows, *_):
    counts, words = counted(rows, 1)
    grams = DictVectorizer(sparse=False).fit_transform(Counter(grams_of(word)) for word in words)
    absent = np.log(1 - (counts > 0).sum(0) / (len(rows) + 1))
    holders = np.maximum(len(rows) * (1 - np.exp(absent @ grams)), 1)
    idf = np.log((1 + len(rows)) / (1 + holders)) + 1
    values = np.where(counts > 0, 1 + np.log(np.maximum(counts, 1)), 0)
    return values @ grams * idf / np.sqrt(values**2 @ (grams @ idf**2))[:, None]


def ratio_matrix(rows, train, is_yes):
    present = counted(rows, 2)[0] > 0
    yes, no = (
        present[train][side].sum(0) + ALGORITHMS["NBSVM"].smoothing for side in (is_yes, ~is_yes)
    )
    return present * np.log(yes / yes.sum() / (no / no.sum())) / np.sqrt(present.sum(1))[:, None]


MATRICES = {"word SVM": word_matrix, "character SVM": character_matrix, "NBSVM": ratio_matrix}


def expected_scores(name, rows, fold):
    classes, labels = len(rows.classes), rows.labels[fold.train]
    weights = rows.weights[fold.train] / rows.weights[fold.train].mean()
    balanced = weights.sum() / classes / np.bincount(labels, weights)
    scores = np.zeros((len(fold.test), classes))
    for label in range(classes == 2, classes):
        matrix, is_yes = MATRICES[name](rows, fold.train, labels == label), labels == label
        costs = weights * np.where(is_yes, balanced[label], balanced[0] if classes == 2 else 1)
        svm = LinearSVC(
            C=ALGORITHMS[name].cost, intercept_scaling=descent.BIAS_GAIN**0.5, tol=1e-7, dual=False
        )
        svm.fit(matrix[fold.train], is_yes, costs)
        scores[:, label] = svm.decision_function(matrix[fold.test])
    return scores


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.usefixtures("converged")
def test_folds_and_terms_give_scikit_learns_scores(classes):
    weights = np.random.default_rng(1).uniform(20, 90, 90)
    rows = replace(made_up_rows(90, classes), weights=weights)
    folds = folds_of_parts(np.arange(90) % 2)
    result, everything = validated(rows, folds), Fold(np.arange(90), np.arange(90))
    for name in MATRICES:
        expected = np.vstack([expected_scores(name, rows, fold) for fold in folds])
        np.testing.assert_allclose(result.held_out[name], expected, atol=1e-4)
        scores = member_scores(result.family.member(name), rows.inputs)
        np.testing.assert_allclose(scores, expected_scores(name, rows, everything), atol=1e-4)


@pytest.mark.parametrize("most_lone_bigrams", [0, 10**6])
def test_terms_give_the_solvers_scores(rows, monkeypatch, most_lone_bigrams):
    """A row of no weight is unknown to the terms, as it is to a fold that holds it out."""
    monkeypatch.setattr(lexicon, "MAX_LONE_BIGRAMS", most_lone_bigrams)
    fold = Fold(np.arange(200), np.arange(200, 240))
    result = validated(replace(rows, weights=1.0 * (np.arange(240) < 200)), [fold])
    known = set(" ".join(rows.texts.strings()[:200]).split())
    # The solver cuts only the words of the lexicon.
    is_known = [known >= set(text.split()) for text in rows.texts.strings()[200:]]
    assert sum(is_known) > 5
    for name, held_out in result.held_out.items():
        scores = member_scores(result.family.member(name), rows.inputs.take(fold.test))
        compared = is_known if name == "character SVM" else slice(None)
        np.testing.assert_allclose(scores[compared], held_out[compared], atol=1e-4, err_msg=name)


def test_an_unknown_word_is_read_by_its_spelling():
    rows = rows_of(["refund", "refunds please", "crash", "crashes again"], [0, 0, 1, 1], 2)
    member = validated(rows).family.member("character SVM")
    refunded, crashing = member_scores(member, Inputs(Texts(["refunded", "crashing"])))[:, 1]
    assert refunded < -0.1 < 0.1 < crashing


def test_a_fold_drops_the_bigrams_that_its_own_fit_would(monkeypatch):
    monkeypatch.setattr(lexicon, "MAX_LONE_BIGRAMS", 0)
    texts = ["a b", "b a", "a b", "b a", "c d"]
    result = validated(rows_of(texts, [0, 1, 0, 1, 0], 2), [Fold(np.arange(2), np.arange(2, 4))])
    for held_out in result.held_out.values():
        assert held_out[0, 1] == pytest.approx(held_out[1, 1], abs=1e-6)


def test_no_held_out_label_reaches_its_fold(rows):
    fold = Fold(np.arange(160), np.arange(160, 240))
    labels = np.append(rows.labels[:160], np.roll(rows.labels[160:], 1))
    first, second = validated(rows, [fold]), validated(replace(rows, labels=labels), [fold])
    for name, scores in first.held_out.items():
        np.testing.assert_allclose(scores, second.held_out[name], atol=1e-4)


def test_noise_scores_one_half():
    rows = made_up_rows(3000, 2, signal=0, apart=True)
    folds = folds_of_parts(np.arange(3000) % 5)
    truth = rows.labels[np.concatenate([fold.test for fold in folds])]
    for scores in validated(rows, folds).held_out.values():
        assert np.mean(scores.argmax(1) == truth) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("vector_bits", [0, 256])
def test_threads_vector_path_and_other_folds_change_no_bit(monkeypatch, vector_bits):
    rows = made_up_rows(450, 5, apart=True)
    some, folds = rows.inputs.part(0, 10), folds_of_parts(np.arange(450) % 3)
    first, threaded = validated(rows, folds), validated(rows, folds, threads=4)
    fewer = validated(rows, folds[:1])
    monkeypatch.setattr(_core, "descend", partial(_core.descend, vector_bits=vector_bits))
    for other in (threaded, fewer, validated(rows, folds)):
        assert np.array_equal(all_scores(first.family, some), all_scores(other.family, some))
        for name, scores in other.held_out.items():
            assert np.array_equal(scores, first.held_out[name][: len(scores)])


def test_the_order_of_rows_changes_only_rounding(rows):
    shuffled = rows.take(np.random.default_rng(0).permutation(len(rows)))
    first, second = (all_scores(validated(r).family, rows.inputs) for r in (rows, shuffled))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_odd_folds_and_rows():
    texts = ["", "a", "b b", "", "c a", "d", "a a", "b"]
    rows = rows_of(texts, [0, 0, 1, 1, 2, 2, 0, 1], 4, empty=[""] * 8)
    one_class = Fold(np.array([0, 1, 1]), np.array([2, 2, 4]))
    result = validated(rows, [one_class, *folds_of_parts(np.arange(8))])
    for name, scores in result.held_out.items():
        assert scores.shape == (11, 4)
        assert np.isfinite(scores).all()
        assert np.array_equal(scores[0], scores[1])
        assert name == "field empty" or scores[2].argmax() == 0
    assert np.isfinite(all_scores(result.family, rows.inputs)).all()


def test_rows_with_no_words_at_all():
    rows = rows_of([""] * 6, [0, 1, 2] * 2, 3)
    assert np.isfinite(all_scores(validated(rows).family, rows.inputs)).all()


def test_members_that_would_not_fit_are_left_out(rows, monkeypatch):
    monkeypatch.setattr(learner, "MAX_DENSE_CELLS", 100)
    assert {"character SVM", "NBSVM"} & set(validated(rows).held_out) == {"NBSVM"}
    assert validated(rows_of(["a"] * 25_000, np.arange(25_000) % 5000, 5000)) is None
