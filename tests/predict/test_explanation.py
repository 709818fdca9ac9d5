"""An explanation adds up to the margin that decided."""

from collections import Counter
from math import log, sqrt

import numpy as np
import pytest
from checks import assert_close, spelled
from corpora import TINY, Corpus, topics
from reference import ReferenceNB

from guileless import TextNB, TextNBCV
from guileless.errors import InputError

TRAIN = topics(150)
TEXTS = [*topics(8, seed=1).texts, "", "zzz", "W1 w1, zzz w2 w0 w1 é\ud800"]


def test_the_tiny_corpus_by_hand():
    explanation = TextNB().fit(*TINY).explain("rain goal Rain zzz")
    assert (explanation.prediction, explanation.runner_up) == ("weather", "sport")
    assert [(w.word, w.count, w.known) for w in explanation.words] == [
        ("rain", 2, True),
        ("goal", 1, True),
        ("zzz", 1, False),
    ]
    assert_close([w.push for w in explanation.words], [2 * log(2.1), log(0.35), 0])
    assert_close(explanation.prior, log(2))
    odds = 2 * 2.1**2 * 0.35
    assert_close([explanation.margin, explanation.confidence], [log(odds), odds / (1 + odds)])


@pytest.mark.parametrize(
    "params",
    [
        {"weighting": "binary", "ngram_range": (1, 3), "stop_words": ["w0"]},
        {"weighting": "tfidf", "min_df": 3, "complement": True},
        {"weighting": "log-tfidf", "ngram_range": (2, 2), "smoothing": "interpolated"},
        {"weighting": "tf", "smoothing": "penalty", "balance": "reweight", "tokenizer": "sklearn"},
        {"tokenizer": list, "ngram_range": (1, 2), "stop_words": [" "]},
    ],
    ids=spelled,
)
def test_each_push_is_the_words_term_in_the_formula(params):
    model, twin = TextNB(**params).fit(*TRAIN), ReferenceNB(**params).fit(*TRAIN)
    for text, scores in zip(TEXTS, twin.joint_log_proba(TEXTS), strict=True):
        explanation = model.explain(text)
        winner, rival = twin.log_p[explanation.prediction], twin.log_p[explanation.runner_up]
        expected = {word: x * (winner[word] - rival[word]) for word, x in twin.vector(text).items()}
        assert {w.word: w.push for w in explanation.words if w.known} == pytest.approx(expected)
        assert {w.word: w.count for w in explanation.words} == twin.features(text)
        assert [explanation.prediction] == twin.predict([text])
        assert_close(explanation.margin, np.diff(sorted(scores))[-1])
        assert_close(explanation.prior + sum(w.push for w in explanation.words), explanation.margin)


@pytest.mark.parametrize(
    "params", [{}, {"positive": "food", "max_false_positives": 0.02}], ids=["default", "limited"]
)
def test_a_tuned_models_pushes_add_up_to_what_it_predicts(params):
    model = TextNBCV(audit=False, **params).fit(*topics(600))
    for text, label, p in zip(TEXTS, model.predict(TEXTS), model.predict_proba(TEXTS), strict=True):
        explanation = model.explain(text)
        assert explanation.prediction == label
        assert explanation.margin >= 0
        assert_close(explanation.confidence, p[model.classes_ == label])
        assert_close(explanation.prior + sum(w.push for w in explanation.words), explanation.margin)


def test_words_scored_by_the_penalty_are_marked():
    corpus = TINY.plus(Corpus(["goal cloud"], ["sport"]))
    for smoothing, expected in [("penalty", ["rain"]), ("additive", [])]:
        words = TextNB(smoothing=smoothing).fit(*corpus).explain("rain cloud zzz").words
        assert [word.word for word in words if word.penalised] == expected


def test_one_off_words_do_not_lead_the_telling_words():
    texts = [f"the {word} once{word}{n}" for n in range(20) for word in ("rain", "goal")]
    model = TextNB().fit([*texts, "rain " + "fluke " * 50], ["weather", "sport"] * 20 + ["sport"])
    words = model.explain()
    assert {label: listed[0] for label, listed in words.items()} == {
        "sport": "goal",
        "weather": "rain",
    }


def test_telling_words_are_ranked_by_the_z_score_of_their_log_odds():
    spelled = str.maketrans("0123456789", "abcdefghij")
    texts, labels = topics(400, signal=0.5)
    texts = [text.translate(spelled) for text in texts]
    own, others = Counter(), Counter()
    for text, label in zip(texts, labels, strict=True):
        (own if label == "sport" else others).update(set(text.split()))

    def z(word):
        prior, whole = 0.1 * (own[word] + others[word]), 0.1 * (own.total() + others.total())
        here, there = (
            log((c[word] + prior) / (c.total() + whole - c[word] - prior)) for c in (own, others)
        )
        return (here - there) / sqrt(1 / (own[word] + prior) + 1 / (others[word] + prior))

    clear = [w for w in own if own[w] / own.total() >= 2 * (others[w] + 1) / others.total()]
    expected = sorted(clear, key=lambda word: (-z(word), word))[:5]
    assert TextNB().fit(texts, labels).explain()["sport"][:5] == expected


def test_codes_and_words_of_a_few_rows_give_way_to_words_that_a_reader_would_pick():
    bugs = ["it will crash 30805730 e537b577 ##"] * 30 + ["it will zebra"] * 4 + ["it will"] * 9
    wishes = ["it will crash"] * 3 + ["it will please me if it can"] * 40
    words = TextNB().fit(bugs + wishes, ["bug"] * 43 + ["wish"] * 43).explain()["bug"]
    assert words[:2] == ["crash", "zebra"]


def test_telling_words_do_not_depend_on_the_order_of_the_rows():
    forward, backward = (
        TextNB(ngram_range=(1, 2)).fit(*TRAIN.take(range(150)[::step])) for step in (1, -1)
    )
    assert forward.explain() == backward.explain()


def test_explain_takes_one_text():
    with pytest.raises(InputError, match="one text"):
        TextNB().fit(*TINY).explain(["rain"])


def test_its_repr_has_the_verdict_and_only_the_strongest_words():
    explanation = TextNB().fit(*TRAIN).explain(" ".join(TRAIN.texts[:40]))
    shown = repr(explanation)
    assert len(shown) < 300
    assert f"prediction={explanation.prediction!r}" in shown
    assert f"{explanation.words[0].word!r}: {explanation.words[0].push:+.2f}" in shown
    assert f"and {len(explanation.words) - 5} more" in shown
