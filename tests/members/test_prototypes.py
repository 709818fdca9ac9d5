"""The prototypes against the slow, obvious way to compute them, and what a fold may know."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from corpora import help_desk, inflected

from guileless.features.embedding.embedder import open_embedder
from guileless.features.inputs import Inputs
from guileless.features.labels import encode_labels
from guileless.features.rows import Rows
from guileless.features.spaces import WordSpace
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.members.family import ENCODER_PROTOTYPES, WORD_PROTOTYPES, Fold, FoldedRows
from guileless.members.prototypes.learner import validate_prototypes
from guileless.predict.predictor import Predictor
from guileless.work import Work


class Letters:
    """Stands in for an encoder."""

    def encode(self, texts):
        return [[text.count(letter) for letter in "abcdefgiklmnoprstu"] for text in texts]


def validated(corpus, pool, folds=(), encoder=None):
    rows = Rows(Inputs(Texts(corpus.texts)), *encode_labels(corpus.labels, len(corpus.labels)))
    vocabulary, encoded, _ = Tokenizer().learn(rows.texts, 2, 1)
    words = WordSpace(None, Tokenizer(), vocabulary)
    embedder = encoder and open_embedder(encoder)
    given = FoldedRows(rows, folds, words, encoded, 0, embedder, Texts(pool))
    return rows, validate_prototypes(given, Work(1, print))


def scores_of(rows, family, name, texts):
    member = Predictor.of_member(rows.classes, family.member(name))
    return member.logits(Inputs(Texts(texts)), 1)


def test_spelling_is_the_cosine_with_each_class_mean_in_character_grams():
    corpus = inflected(30)
    rows, (family, *_) = validated(corpus, [])
    view = family.members[WORD_PROTOTYPES].views[0]
    grams = view.lexicon.grams
    names = grams.vocabulary.names(np.arange(len(grams.vocabulary)))

    def of_word(word):
        found = Counter(
            f" {word} "[i : i + n] for n in range(2, 6) for i in range(len(word) + 3 - n)
        )
        return np.array([found[name] for name in names])

    def of_text(text):
        """Its length is taken as if no n-gram came twice, as the character SVM's is."""
        counts = Counter(text.split())
        values, of_words = 1 + np.log(list(counts.values())), np.array(list(map(of_word, counts)))
        return values @ of_words * grams.idf / np.sqrt(values**2 @ of_words @ grams.idf**2)

    x = np.array(list(map(of_text, corpus.texts)))
    x -= x.mean(0)
    means = np.array([x[rows.labels == c].mean(0) for c in range(3)])
    expected = x @ (means / np.linalg.norm(means, axis=1, keepdims=True)).T
    assert view.scores(view.vectorised(rows.texts, 1)) == pytest.approx(expected, abs=1e-4)


def test_its_naive_bayes_is_the_textbook_one_under_interpolation():
    rows, (family, *_) = validated(inflected(30), [])
    view = family.members[WORD_PROTOTYPES].views[1]
    x = view.vectorised(rows.texts, 1).toarray() * np.sqrt(view.length().squared)
    assert np.linalg.norm(x, axis=1) == pytest.approx(1, abs=1e-5)
    counts = np.array([x[rows.labels == c].sum(0) for c in range(3)])
    p = 0.9 * counts / counts.sum(1, keepdims=True) + 0.1 * x.sum(0) / x.sum()
    expected = (x - x.mean(0)) @ np.log(p / (0.1 * x.sum(0) / x.sum())).T
    assert view.scores(view.vectorised(rows.texts, 1)) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", [WORD_PROTOTYPES, ENCODER_PROTOTYPES])
def test_held_out_scores_are_those_that_the_predictor_gives(name):
    corpus, every = help_desk(30), np.arange(30)
    rows, found = validated(corpus, help_desk(200, 1).texts, [Fold(every, every)], Letters())
    expected = scores_of(rows, found.family, name, corpus.texts)
    assert found.held_out[name] == pytest.approx(expected, abs=1e-3)


def test_no_held_out_label_reaches_its_fold_through_the_pool():
    corpus, folds = help_desk(40), [Fold(np.arange(25), np.arange(25, 40))]
    # Near-copies of the held-out rows would carry their labels, if anything could.
    pool = help_desk(200, 1).texts + [f"{text} again" for text in corpus.texts]
    changed = corpus._replace(labels=corpus.labels[:25] + corpus.labels[:15])
    (_, first), (_, second) = (
        validated(each, pool, folds, Letters()) for each in (corpus, changed)
    )
    for name, scores in first.held_out.items():
        assert np.array_equal(scores, second.held_out[name])
    masses = [each.family.views[0].mass for each in (first, second)]
    assert not np.allclose(*masses)


def test_forgetting_takes_back_what_learning_added():
    rows, (family, *_) = validated(help_desk(30), help_desk(200, 1).texts)
    new, probe = help_desk(5, 2), help_desk(20, 3).texts
    more = replace(rows, inputs=Inputs(Texts(new.texts)), labels=np.zeros(5, np.int32))
    learned = family.learned(lambda: iter([more]), 1)
    back = learned.forgotten(lambda: iter([more]), None, 1)
    before, after, undone = (
        scores_of(rows, each, WORD_PROTOTYPES, probe) for each in (family, learned, back)
    )
    assert np.abs(undone - before).max() < np.abs(after - before).max() / 10
