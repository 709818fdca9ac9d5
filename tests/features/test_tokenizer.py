"""The core's tokens against `CountVectorizer`, `str.split` and the plain Python twin."""

import sys
import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from checks import assert_close, counts_of
from hypothesis import example, given
from hypothesis import strategies as st
from reference import ReferenceNB, ngrams, tokens
from sklearn.feature_extraction.text import CountVectorizer

from guileless import TextNB

TOKENIZERS = ["words", "sklearn", "whitespace"]
AWKWARD = [
    *"aB_1 \t\n.'\x00\x1c\x85\xa0\u2028\u3000",
    *"ΣσςΑΟİıßẞǅﬁ㍿ﷺ²½Ⅷ™éÅＡ¨",  # case and NFKC change their length, or depend on neighbours
    *"\u0301\u0323\u0345\u093f\u094d\u3099\uff9e\u0e33",  # marks, and letters that become marks
    *"\u00ad\u200b\u200d\ufe0f\ufeff",
    *"\u1100\u1161\u11a8가ㄱㅏ",  # Hangul composes
    *"क雨かｶก😀𝐀𠀀<=",
    *"\u0338\U0010ffff",
    *"جـ\u064e\u0654ا\ufe71ש\u05b8\ufb2aа\u0307",  # optional marks, and some that are not
    *"🇸🇪👩🏽🏴\U000e0067#\u20e3",
]
SURROGATES = ["\ud800", "\ud83d", "\ude00", "\udfff"]


def texts_of(characters):
    pieces = st.sampled_from(characters) | st.characters(codec="utf-8")
    awkward = st.lists(st.sampled_from(characters), max_size=12) | st.lists(pieces, max_size=25)
    return st.lists(awkward.map("".join), min_size=1, max_size=6)


def assert_counts_features(texts, expected, container=list, **params):
    """With a class for each text and alpha 1, each text's counts can be read off the model."""
    texts, expected = [*texts, "anchor"], [*expected, Counter(["anchor"])]
    model = TextNB(**params).fit(container(texts), range(len(texts)))
    names = sorted(set().union(*expected))
    assert model.get_feature_names_out().tolist() == names
    log_p = model.feature_log_prob_
    totals = [counts.total() + len(names) for counts in expected]
    matrix = [[counts[name] for name in names] for counts in expected]
    assert (np.exp(log_p) * np.c_[totals] - 1).round().tolist() == matrix
    assert_close(
        model.predict_joint_log_proba(container(texts)), matrix @ log_p.T + model.class_log_prior_
    )


@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("tokenizer", TOKENIZERS)
@pytest.mark.parametrize(
    ("container", "characters"),
    [(list, AWKWARD + SURROGATES), (pa.array, AWKWARD)],
    ids=["str", "arrow"],
)
def test_generated_unicode(tokenizer, lowercase, container, characters):
    options = {"tokenizer": tokenizer, "lowercase": lowercase}

    def expected(text):
        if tokenizer == "sklearn":
            analyse = CountVectorizer(lowercase=lowercase, ngram_range=(1, 2)).build_analyzer()
            return Counter(analyse(text))
        if tokenizer == "whitespace":
            return ngrams((text.lower() if lowercase else text).split(), (1, 2))
        return ngrams(tokens(text, **options), (1, 2))

    @given(texts_of(characters))
    @example(["ΟΔΟΣ ΟΔΟΣ. Σ ΑΣ'Α ΑΣ\u00adΑ", "İstanbul", "e\u00ad\u0301 é", "ﷺ" * 40])
    def check(texts):
        assert_counts_features(
            texts, map(expected, texts), container, ngram_range=(1, 2), **options
        )

    check()


@pytest.mark.slow
@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_every_character_between_letters(tokenizer):
    """All but the large, uniform blocks, of which a few characters stand for the rest."""
    uniform = ("CJK UNIFIED", "HANGUL SYLLABLE", "unnamed")
    characters = [
        character
        for code, character in enumerate(map(chr, range(sys.maxunicode + 1)))
        if code < 0x100
        or code % 997 == 0
        or not unicodedata.name(character, "unnamed").startswith(uniform)
    ]
    texts = [f"xa{character}b" for character in characters if not "\ud800" <= character <= "\udfff"]
    model = TextNB(tokenizer=tokenizer).fit(texts, [0] * len(texts))
    assert counts_of(model) == Counter((t, 0) for text in texts for t in tokens(text, tokenizer))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("किताब पानी दिल दाल", ["किताब", "पानी", "दिल", "दाल"]),
        ("Don't stop!!", ["don", "'", "t", "stop", "!", "!"]),
        ("hy\u00adphen zero\u200bwidth", ["hyphen", "zerowidth"]),
        ("ＦＵＬＬ ﬁne cafe\u0301 café", ["full", "fine", "café", "café"]),
        ("ok👍👍", ["ok", "👍", "👍"]),
        ("iPhone发布了", ["iphone", "发", "布", "了"]),
        ("ฝนตกที่", ["ฝ", "น", "ต", "ก", "ที่"]),
        ("안녕 세상", ["안녕", "세상"]),
    ],
)
def test_words_in_many_scripts(text, expected):
    assert counts_of(TextNB().fit([text], [0])) == Counter((word, 0) for word in expected)


@pytest.mark.parametrize(
    ("texts", "probe"),
    [(["vitamin c", "vitamin d"], "d"), (["球队赢了比赛", "今天下雨了"], "明天下雨")],
)
def test_one_character_can_decide(texts, probe):
    assert TextNB().fit(texts, ["first", "second"]).predict([probe]).tolist() == ["second"]


@pytest.mark.parametrize("container", [list, pa.array])
@pytest.mark.parametrize("last", ["a", "é", "雨", "😀", "ﷺ"])
def test_texts_of_every_length_up_to_their_last_byte(container, last):
    texts = [("ab " * 50)[:size] + last for size in range(140)]
    assert_counts_features(texts, [Counter(tokens(text)) for text in texts], container)


def test_a_callable_may_return_tokens_with_spaces_and_odd_characters():
    def split(text):
        return text.split("|")

    texts, labels = ["new york|ÿ|\x00|\ud800", "new|york|Ÿ"], [0, 1]
    model = TextNB(tokenizer=split).fit(texts, labels)
    twin = ReferenceNB(tokenizer=split).fit(texts, labels)
    assert model.get_feature_names_out().tolist() == twin.vocabulary
    assert_close(model.predict_joint_log_proba(texts), twin.joint_log_proba(texts))


def test_the_ratio_table_spells_out_a_lone_surrogate():
    assert counts_of(TextNB().fit(["rain \ud800"], [0])) == {("rain", 0): 1, ("\\ud800", 0): 1}


def test_arrow_text_that_is_not_utf8_is_never_read_past_its_end():
    cut_short = [b"rain \xf0", b"rain \xe2\x82", b"rain \xff\xff\xff\xff", b"rain \x80"]
    texts = pa.array(cut_short).view(pa.string())
    assert counts_of(TextNB().fit(texts, [0] * 4))["rain", 0] == 4
