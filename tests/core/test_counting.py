"""Counting straight from the texts gives what counting text by text does."""

from collections import Counter

import pytest
from checks import counts_of
from corpora import bulk
from hypothesis import given
from hypothesis import strategies as st
from reference import ngrams, tokens

from guileless import TextNB

WORDS = st.sampled_from(["a", "b", "the", "cat", "Cat", "é", "!", "a-long-word-of-many-bytes"])
ROWS = st.lists(st.tuples(st.lists(WORDS, max_size=8).map(" ".join), st.integers(0, 3)))


def counted_slowly(texts, labels, ngram_range, weighting, **options):
    counts = Counter()
    for text, label in zip(texts, labels, strict=True):
        for ngram, times in ngrams(tokens(text, **options), ngram_range).items():
            counts[ngram, label] += times if weighting == "count" else 1
    return counts


@given(
    rows=ROWS,
    ngram_range=st.sampled_from([(1, 1), (1, 2), (2, 2)]),
    weighting=st.sampled_from(["count", "binary"]),
    tokenizer=st.sampled_from(["words", "sklearn", "whitespace"]),
    stop_words=st.sampled_from([None, ["the"]]),
)
def test_any_rows(rows, ngram_range, weighting, tokenizer, stop_words):
    texts, labels = zip(*rows, ("cat cat", 0), strict=True)
    options = {"tokenizer": tokenizer, "stop_words": stop_words}
    model = TextNB(ngram_range=ngram_range, weighting=weighting, **options).fit(texts, labels)
    assert counts_of(model) == counted_slowly(texts, labels, ngram_range, weighting, **options)


@pytest.mark.parametrize("weighting", ["count", "binary"])
def test_many_blocks_on_any_number_of_threads(weighting):
    corpus = bulk(900)
    one, *others = (
        TextNB(ngram_range=(1, 2), weighting=weighting, n_jobs=n_jobs).fit(*corpus)
        for n_jobs in (1, 3, 16)
    )
    assert counts_of(one) == counted_slowly(*corpus, (1, 2), weighting)
    for other in others:
        assert (other.predict_log_proba(corpus.texts) == one.predict_log_proba(corpus.texts)).all()
