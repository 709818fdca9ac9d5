"""Counting in random blocks, and keeping their tokens, change nothing."""

import numpy as np
import pytest
from corpora import as_part, topics
from hypothesis import given, settings
from hypothesis import strategies as st

from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.members.corpus import count_rows
from guileless.members.settings import Settings, View
from guileless.members.totals import add_up

VIEWS = [View("log-tfidf", (1, 2), 1), View("count", (1, 1), 1), View("count", (2, 3), 1)]
TEXTS = st.lists(st.text("ab é", max_size=12), min_size=1, max_size=6)


def as_rows(texts, labels, weights=None):
    return Rows(Inputs(Texts(texts)), np.arange(3), np.array(labels, np.int32), weights)


def assert_same(ours, theirs):
    ours, theirs = ours.tidied(sort=True), theirs.tidied(sort=True)
    names = (each.vocabulary.names(np.arange(len(each.vocabulary))) for each in (ours, theirs))
    assert next(names) == next(names)
    for name in ("cell_start", "cell_label", "documents", "presence", "class_rows", "class_weight"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-12)
    for view in VIEWS:
        np.testing.assert_allclose(ours.sums[view], theirs.sums[view], 1e-12)


@settings(max_examples=60)
@given(st.lists(st.tuples(TEXTS, st.sampled_from([None, 2.5])), min_size=1, max_size=4))
def test_tables_add_up_to_the_table_of_all_their_rows(batches):
    parts = [
        as_rows(texts, [len(t) % 3 for t in texts], weight and np.full(len(texts), weight))
        for texts, weight in batches
    ]
    weights = np.concatenate([np.full(len(texts), weight or 1.0) for texts, weight in batches])
    whole = Rows.joined(parts)
    assert np.array_equal(weights, np.ones(len(whole)) if whole.weights is None else whole.weights)
    total = add_up(count_rows(Settings(), VIEWS, each, 1)[0] for each in parts)
    assert_same(total, count_rows(Settings(), VIEWS, whole, 1)[0])


@settings(max_examples=60)
@given(TEXTS, TEXTS)
def test_kept_tokens_encode_as_the_text_does(known, given):
    vocabulary, kept = Tokenizer().learn(Texts(known), 2, 1)[0], Texts(given)
    kept.tokenised = {}
    Tokenizer().learn(kept, 2, 1)
    kept.core = None  # The text itself can't be read again.
    expected = Tokenizer().encode(Texts(given), vocabulary, 1)
    for ours, theirs in zip(Tokenizer().encode(kept, vocabulary, 1), expected, strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("remembered", [1000, 70])
def test_two_parts_count_and_remember_as_the_whole_does(monkeypatch, remembered):
    monkeypatch.setattr("guileless.features.shuffling.BLOCK_ROWS", 40)
    monkeypatch.setattr("guileless.training.stored_part.MAX_REMEMBERED_ROWS", remembered)
    texts, labels = topics(400)
    rows = as_rows(texts, np.unique(labels, return_inverse=True)[1])
    _, aside = as_part(rows, 2).split(lambda batch: batch.positions % 3 == 0)
    counts, seen = aside.counted(Tokenizer(), VIEWS)
    expected, every_row = count_rows(Settings(), VIEWS, rows, 1)
    assert_same(counts, expected)
    assert np.array_equal(seen.fingerprints, every_row.fingerprints[-remembered:])
    assert np.array_equal(seen.labels, rows.labels[-remembered:])
