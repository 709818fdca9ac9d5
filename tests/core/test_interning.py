"""Distinct words and n-grams never share an id, and equal ones always do."""

from collections import Counter
from itertools import product

import pyarrow as pa
import pytest
from checks import counts_of
from corpora import bulk
from reference import ngrams

from guileless import TextNB


def assert_kept_apart(words, container=list):
    """Half of the words are learned; only those are known afterwards."""
    learned, others = words[::2], words[1::2]
    texts = [" ".join(learned[start : start + 50]) for start in range(0, len(learned), 50)] * 2
    model = TextNB(tokenizer="whitespace").fit(container(texts), [0] * len(texts))
    assert counts_of(model) == {(word, 0): 2 for word in learned}
    assert (model.predict_joint_log_proba(container(learned)) < 0).all()
    assert (model.predict_joint_log_proba(container(others)) == 0).all()


@pytest.mark.parametrize("container", [list, pa.array])
@pytest.mark.parametrize("shared", [0, 4, 7, 8, 11, 12, 15, 16, 17, 32, 255, 256, 300])
def test_words_that_share_their_first_or_last_bytes(shared, container):
    ends = ["".join(end) for size in range(1, 5) for end in product("ab\x00é", repeat=size)]
    stem = "s" * shared
    words = {word for end in ends for word in (stem + end, end + stem, stem + end + stem)}
    assert_kept_apart(sorted(words), container)


def test_words_that_differ_only_in_length():
    sizes = [*range(1, 600), 65_535, 65_536, 65_537, 65_538]
    assert_kept_apart([letter * size for letter in "a\x00" for size in sizes])


@pytest.mark.parametrize("pattern", ["{:x}", "a-long-shared-stem-{:07}"])
def test_so_many_words_that_short_hashes_collide(pattern):
    assert_kept_apart([pattern.format(number) for number in range(250_000)])


def test_ngrams_are_counted_exactly_across_many_blocks():
    corpus = bulk(900)
    model = TextNB(ngram_range=(1, 3)).fit(*corpus)
    expected = Counter()
    for text, label in zip(*corpus, strict=True):
        expected.update({(n, label): c for n, c in ngrams(text.casefold().split(), (1, 3)).items()})
    assert counts_of(model) == expected


def test_an_unknown_word_breaks_an_ngram_and_a_stop_word_does_not():
    model = TextNB(ngram_range=(2, 2), stop_words=["the"]).fit(["a b", "b a"], [0, 1])
    p = model.predict_proba(["a b", "a the b", "a zzz b", "a", "b"])[:, 0]
    assert p.tolist() == pytest.approx([2 / 3, 2 / 3, 1 / 2, 1 / 2, 1 / 2])
