"""Which texts are near-copies, and the families that they form."""

import random
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import Source

from guileless.features.near_copies import CopyIndex, Shingles
from guileless.features.texts import Texts

UNRELATED = Source(0, words=5000, length=20).draw(400).texts
MOST_HOLDERS = 20  # for so few texts


def shingles(texts, threads=1):
    return Shingles.of(Texts(texts), threads)


def families(texts, threads=1):
    return CopyIndex.of(shingles(texts, threads)).families(threads).tolist()


def partition(keys):
    return {frozenset(i for i, other in enumerate(keys) if other == key) for key in keys}


def slow_partition(texts):
    """Every pair is compared, by the rule in docs/exact-tuning.md."""
    of_text = {text: {*text.split(), *pairwise(text.split())} for text in texts}
    holders = Counter(shingle for own in of_text.values() for shingle in own)
    rare = {text: {s for s in own if holders[s] <= MOST_HOLDERS} for text, own in of_text.items()}

    def are_near(a, b):
        shared, fewer = len(rare[a] & rare[b]), min(len(rare[a]), len(rare[b]))
        shorter, longer = sorted([len(of_text[a]), len(of_text[b])])
        if shared >= 8 and 5 * shared >= min(3 * fewer, 50 + fewer):
            return True
        is_alike = 20 * len(of_text[a] & of_text[b]) >= 17 * shorter and longer <= 3 * shorter + 24
        return shared >= 2 and 5 * shared >= 3 * fewer and is_alike

    family = {text: text for text in texts}
    for a, b in combinations(of_text, 2):
        if are_near(a, b):
            family = {text: family[a] if own == family[b] else own for text, own in family.items()}
    return partition([family[text] for text in texts])


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([3, 8, 25]))
def test_it_finds_what_comparing_every_pair_does(seed, length):
    rng, texts = random.Random(seed), Source(seed, words=3000, length=length).draw(70).texts
    for text in rng.sample(texts, 30):
        kept = [word for word in text.split() if rng.random() > rng.choice([0, 0.2, 0.5])]
        texts.append(" ".join([*kept, *rng.choice(texts).split()[: rng.randrange(1, 9)]]))
    assert partition(families(texts)) == slow_partition(texts)


@pytest.mark.parametrize(
    ("text", "copy"),
    [
        ("my card was declined at the shop", "Re: my card was declined at the shop (ref 481516)"),
        ("где моя посылка уже третью неделю", "Fwd: ГДЕ моя посылка уже третью неделю? Спасибо"),
        ("أين طلبي لم يصل حتى الآن", "رد: أين طلبي لم يصل حتى الآن 4815"),
        ("我的包裹已经三个星期没有到了", "回复 我的包裹已经三个星期没有到了 编号4815"),
        ("荷物が三週間たっても届きません", "Re: 荷物が三週間たっても届きません 4815"),
        ("พัสดุของฉันยังไม่มาถึงเลยสามสัปดาห์แล้ว", "Re: พัสดุของฉันยังไม่มาถึงเลยสามสัปดาห์แล้ว 4815"),
        ("मेरा पार्सल तीन हफ्ते से नहीं आया", "Re: मेरा पार्सल तीन हफ्ते से नहीं आया 4815"),
    ],
)
def test_a_text_sent_again_is_found_in_any_script(text, copy):
    *others, first, second = families([*UNRELATED, text, copy])
    assert first == second
    assert len({*others, first}) == len(UNRELATED) + 1


def test_a_long_text_is_found_where_a_longer_reply_quotes_it():
    first, reply, other = Source(1, words=50_000, length=1500).draw(3).texts
    keys = families([*UNRELATED, first, f"{reply} > {first}", other])[-3:]
    assert keys[0] == keys[1] != keys[2]


def test_a_signature_that_many_texts_share_joins_none_of_them():
    signature = " ".join(f"legal{n}" for n in range(80))
    assert len(set(families([f"{text} {signature}" for text in UNRELATED]))) == len(UNRELATED)


def test_a_chain_is_cut_into_small_families():
    words = [f"link{n}" for n in range(2100)]
    sizes = Counter(families([" ".join(words[n : n + 40]) for n in range(0, 2000, 2)])).values()
    assert max(sizes) <= MOST_HOLDERS
    assert len(sizes) < 200


def test_neither_the_order_nor_the_threads_matter():
    texts = Source(2, words=20_000, length=60).draw(2000).texts
    texts += [f"Re: {text}" for text in texts[:500]]
    order, expected = np.random.default_rng(0).permutation(len(texts)), families(texts)
    assert families([texts[i] for i in order], threads=2) == [expected[i] for i in order]
    assert expected[:500] == expected[2000:]
    assert len(set(expected)) == 2000


def test_other_texts_find_the_row_that_they_copy():
    index = CopyIndex.of(shingles([*UNRELATED, ""]))
    others = shingles([UNRELATED[3].upper(), f"Re: {UNRELATED[9]} 42", "something else", ""])
    assert index.nearest(others, 1).tolist() == [3, 9, -1, -1]
    assert index.nearest(others, 1, np.arange(401) > 5).tolist() == [-1, 9, -1, -1]


def test_pieces_give_what_the_whole_does():
    texts = [*UNRELATED, *(f"Re: {text}" for text in UNRELATED[::4])]
    pieces = [Texts(texts[start : start + 70]) for start in range(0, len(texts), 70)]
    assert CopyIndex.of_pieces(pieces, len(texts), 1).families(1).tolist() == families(texts)
