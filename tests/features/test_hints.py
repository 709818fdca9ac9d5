import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guileless.errors import InputError
from guileless.features import hints
from guileless.features.hints import as_descriptions, draw_pool, fingerprints_of, name_as_words
from guileless.features.inputs import Inputs
from guileless.features.texts import Texts


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("card_arrival", "card arrival"),
        ("CardArrival", "Card Arrival"),
        ("ATMSupport", "ATM Support"),
        ("FAQs", "FAQs"),
        ("comp.sys.mac", "comp sys mac"),
        ("Sci/Tech", "Sci Tech"),
        ("größeÄndern", "größe Ändern"),
        ("退款", "退款"),
        ("12", ""),
        (12, ""),
        (True, ""),
    ],
)
def test_a_name_is_split_into_words(name, words):
    assert name_as_words(name) == words


@pytest.mark.parametrize(
    "given", [["b", "a"], ("a", "b", "a"), {"a", "b"}, np.array(["a", "b"]), {"a": None, "b": ""}]
)
def test_names_come_in_any_container(given):
    assert as_descriptions(given) == {"a": "", "b": ""}


def test_a_description_is_a_text_or_a_list_of_words():
    assert as_descriptions({2: ["x", "y"], 1: "z"}) == {1: "z", 2: "x y"}
    for wrong in ("a,b", 3, {"a": 3}, ["a", 1], ["a", None]):
        with pytest.raises(InputError):
            as_descriptions(wrong)


@given(st.lists(st.text("ab ", max_size=6), max_size=60), st.integers(0, 99), st.integers(1, 9))
def test_the_pool_is_bounded_and_owes_nothing_to_order_or_batches(texts, seed, stride):
    def pool_of(texts, stride):
        pieces = (Inputs(Texts(texts[i : i + stride])) for i in range(0, len(texts), stride))
        return fingerprints_of(draw_pool(pieces, labelled)).tolist()

    labelled = fingerprints_of(Inputs(Texts(texts[:3])))
    wanted = set(fingerprints_of(Inputs(Texts(texts))).tolist()) - {0, *labelled.tolist()}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hints, "POOL_ROWS", 8)
        whole = pool_of(texts, 100)
        assert pool_of(random.Random(seed).sample(texts, len(texts)), stride) == whole
    assert set(whole) <= wanted
    assert len(set(whole)) == len(whole) == min(8, len(wanted))


def test_long_texts_fill_the_pool_sooner(monkeypatch):
    monkeypatch.setattr(hints, "POOL_CHARACTERS", 100)
    pool = draw_pool([Inputs(Texts([f"text {n:05}" for n in range(50)]))], np.empty(0, np.uint64))
    assert len(pool) == 10
