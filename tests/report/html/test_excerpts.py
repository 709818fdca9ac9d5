import pytest
from hypothesis import given
from hypothesis import strategies as st

from guileless.features.tokenizer import Tokenizer
from guileless.members.settings import DEFAULTS
from guileless.report.html.excerpts import excerpt


def bracketed(text, words, **settings):
    pieces = excerpt(text, words, DEFAULTS | settings)
    return "".join(f"[{text}]" if deciding else text for text, deciding in pieces)


@pytest.mark.parametrize(
    ("words", "settings", "expected"),
    [
        (["he"], {}, "The hen? [He] left"),
        (["we '", "' ll"], {}, "[We'll] see"),
        (["硕 士", "士 生", ": 招"], {}, "调查[：招]收[硕士生]吗"),
        (["fine", "abc"], {}, "so [ﬁne], [ＡＢＣ]"),
        (["går", "riksdag"], {}, "Det [ga\u030ar] i [riks\u00addag]"),
        (["οδος", "i\u0307zmir", "straße"], {}, "[ΟΔΟΣ] to [İzmir] [Straße] [Strasse]"),
        (["bank england"], {"stop_words": ["of"]}, "the [Bank of England]"),
        (["red car"], {"tokenizer": "sklearn"}, "[red, a car]!"),
        (["end."], {"tokenizer": "whitespace"}, "end [end.]"),
        (["Rose"], {"lowercase": False}, "[Rose] rose"),
        (["cat", "<stem>"], {"tokenizer": "my_stemmer"}, "a [cat]"),
        (["absent"], {}, ""),
    ],
)
def test_tokens_are_found_in_the_text_as_written(words, settings, expected):
    text = expected.replace("[", "").replace("]", "")
    assert bracketed(text, words, **settings) == expected


def test_a_long_text_is_cut_between_words_around_most_of_the_deciding_ones():
    filler = "filler " * 200
    shown = bracketed(f"one {filler}two and three {filler}", ["one", "two", "three"])
    assert shown.startswith("…filler ")
    assert shown.endswith(" filler…")
    assert "[two] and [three]" in shown
    assert len(shown) < 300


def test_a_text_without_the_words_shows_its_start():
    assert bracketed("start " + "x" * 1000, ["absent"]).startswith("start xxx")


@given(st.text(max_size=60))
def test_any_short_text_is_kept_whole_and_its_last_token_is_marked(text):
    text = " ".join(text.split())
    words = Tokenizer().split(text)[-1:]
    pieces = excerpt(text, words, DEFAULTS)
    assert "".join(piece.text for piece in pieces) == text
    assert any(piece.deciding for piece in pieces) == bool(words)
