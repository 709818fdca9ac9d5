"""What version 2 of the tokenizer's rules mends, and that models of version 1 keep theirs."""

import gc
import unicodedata
import weakref
from pathlib import Path
from unittest.mock import patch

import pytest
from checks import counts_of
from hypothesis import given
from hypothesis import strategies as st
from reference import tokens, tokens_of_version_1

from guileless import Predictor, TextNB, _core, load
from guileless.errors import InputError
from guileless.features.characters import rules_for
from guileless.features.texts import Texts
from guileless.features.tokenizer import Tokenizer
from guileless.members.settings import Settings

RELEASED = Path(__file__).parents[1] / "released" / "format-1-tuned.model"
SCOTLAND = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")


def of_version_1(texts, labels, **params):
    with patch.object(Settings, "from_params", lambda _: Settings(**params, rules=1)):
        return TextNB(**params).fit(texts, labels)


@pytest.mark.parametrize(
    "spellings",
    [
        ["iyi", "İyi", "İYİ", "I\u0307yi", "İyi".lower()],
        ["strasse", "Straße", "STRASSE", "STRAẞE"],
        ["οδοσ", "οδος", "ΟΔΟΣ"],
        ["جميل", "جمـــيل", "جَمِيل", "ﺟﻤﻴﻞ", "جمـَيلٌ"],
        ["שלום", "שָׁלוֹם", "\ufb2aלום"],
        ["ܫܠܡܐ", "ܫܠܳܡܳܐ"],
        ["замок", "за\u0301мок", "ЗАМО\u0301К"],
        ["क्ष", "क्\u200dष"],
        ["1\u20e3", "1\ufe0f\u20e3"],
    ],
)
def test_spellings_of_one_word(spellings):
    assert Tokenizer().split(" ".join(spellings)) == spellings[:1] * len(spellings)
    assert [Tokenizer().split(each) for each in spellings] == [spellings[:1]] * len(spellings)


@pytest.mark.parametrize("words", ["दिल दाल दल", "sık sik", "سأل سال", "мой мои", "ѓ г", "sí si"])
def test_marks_that_spell_another_word_stay(words):
    assert Tokenizer().split(words) == words.split()


@pytest.mark.parametrize(
    "expected",
    [
        ["🇸🇪", "🇪🇸", "🇸"],
        ["go", "🇸🇪", "go"],
        ["top", "1\u20e3", "2\u20e3", "#\u20e3", "x"],
        ["👍🏽", "👍", "👍🏿"],
        ["👨\u200d👩\u200d👧", "👩🏽\u200d⚕", "👩"],
        [SCOTLAND, "🏴", "🏴\u200d☠"],
    ],
)
def test_an_emoji_is_one_token(expected):
    assert Tokenizer().split("".join(expected)) == expected


def test_without_lowercase_case_stays_and_optional_marks_go():
    assert Tokenizer(lowercase=False).split("İyi Straße جَمِيل") == ["İyi", "Straße", "جميل"]


def test_stop_words_are_folded_too():
    model = TextNB(stop_words=["daß", "τους"]).fit(["daß DASS τους regen"], [0])
    assert counts_of(model) == {("regen", 0): 1}


@given(st.text("aİßΣ ج\u064eـ\u0301\u200d🇸🇪👍🏽1\u20e3ﷺ") | st.text(), st.booleans())
def test_version_1_is_as_it_was(text, lowercase):
    split = Tokenizer(lowercase=lowercase, rules=1).split
    assert split(text) == tokens_of_version_1(text, lowercase)


@given(st.lists(st.sampled_from("\u0301\u0323\u0345\u0f73\uff9e\u093f\u0344→"), min_size=70))
def test_a_long_run_of_marks_is_normalised_as_a_short_one_is(marks):
    text = "é" + "".join(marks)
    assert rules_for("words", False, 1).normalise(text) == unicodedata.normalize("NFKC", text)
    assert Tokenizer().split(text) == tokens(text)


def test_an_old_model_keeps_its_rules_through_learning_and_saving(tmp_path):
    model = load(RELEASED)
    label = model.classes_[0]
    model.partial_fit(["Maß 🇸🇪"], [label]).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert {"maß", "🇸", "🇪"} <= {word for word, _ in counts_of(model)}
    model.forget(["Maß 🇸🇪"], [label])
    assert counts_of(model) == counts_of(load(RELEASED))


def test_an_old_model_learns_in_parts_by_its_rules_and_is_refitted_by_the_new():
    model = of_version_1(["rain"], ["a"]).partial_fit(["Maß"], ["a"])
    assert model.get_feature_names_out().tolist() == ["maß", "rain"]
    assert model.fit(["Maß"], ["a"]).get_feature_names_out().tolist() == ["mass"]


@pytest.mark.parametrize("text", ["Maß", "🇸🇪", "👩\u200d⚕", "جَمِيل"])
def test_merging_across_versions_is_refused_where_a_word_would_differ(text):
    old, new = of_version_1([text], ["a"]), TextNB().fit(["rain"], ["b"])
    for first, second in [(old, new), (new, old)]:
        with pytest.raises(InputError, match="different versions of the tokenizer's rules"):
            first.merge(second)


@pytest.mark.parametrize(("tokenizer", "text"), [("words", "café rain"), ("sklearn", "Maß")])
def test_a_harmless_merge_across_versions_equals_one_fit(tokenizer, text):
    old = of_version_1([text], ["a"], tokenizer=tokenizer)
    merged = old.merge(TextNB(tokenizer=tokenizer).fit(["Straße"], ["b"]))
    whole = TextNB(tokenizer=tokenizer).fit([text, "Straße"], ["a", "b"])
    assert counts_of(merged) == counts_of(whole)
    assert merged.predict(["Straße"]).tolist() == ["b"]
    assert merged._model.seen.fingerprints.tolist() == whole._model.seen.fingerprints.tolist()


def test_a_frozen_model_keeps_its_rules(tmp_path):
    of_version_1(["Maß", "mass"], ["old", "new"]).freeze(tmp_path / "m")
    assert list(Predictor.load(tmp_path / "m").predict(["Maß", "mass"])) == ["old", "new"]


def test_the_core_owns_its_rules():
    rules = rules_for("words", True, 2)
    alive, scanner = weakref.ref(rules), _core.Tokenizer(rules)
    del rules
    gc.collect()
    assert alive() is not None
    assert scanner.split(Texts(["Cafe\u0301"]).core, 0) == ["café".encode()]
    del scanner
    assert alive() is None
