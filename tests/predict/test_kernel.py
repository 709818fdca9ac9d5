"""The predictor against the formula in plain Python."""

import copy
import os
import pickle
import signal
import threading
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from formulas import (
    inputs_of,
    plain_known_words,
    plain_logits,
    predictor_of,
    random_formula,
    random_table,
)
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from guileless import TextNB
from guileless.errors import InputError, Notice
from guileless.features.embedding.embedder import open_embedder
from guileless.members import table as table_module
from guileless.members.terms import DenseTerm
from guileless.predict.packing import pack


def case(seed, rows=6, **options):
    rng = np.random.default_rng(seed)
    return random_formula(rng, [2, 3, 90][seed % 3], **options), random_table(rng, rows)


def joined_only(formula):
    return replace(formula, terms=[term for term in formula.terms if term.space.column is None])


@pytest.mark.parametrize("seed", range(40))
def test_it_computes_the_formula(seed):
    dtype, tolerance = [(np.float64, 1e-9), (np.float32, 1e-4)][seed % 2]
    formula, table = case(seed, dtype=dtype)
    predictor, inputs = predictor_of(formula), inputs_of(table)
    logits = np.array([plain_logits(formula, inputs, row) for row in range(6)])
    assert_allclose(predictor.logits(inputs, 1), logits, atol=tolerance)
    assert_allclose(predictor.predict_proba(table), softmax(logits, axis=1), atol=tolerance)
    decisive = logits + (0 if formula.log_factors is None else formula.log_factors)
    assert_array_equal(predictor.predict(table), decisive.argmax(axis=1))
    answers = predictor.answer(inputs, 1)
    assert answers.known_words.tolist() == [plain_known_words(formula, inputs, r) for r in range(6)]
    assert answers.words.tolist() == [
        len(formula.known.space.tokenizer.split(text)) for text in inputs.texts.strings()
    ]


@pytest.mark.parametrize("seed", range(12))
def test_explanations_add_up_to_the_formula(seed):
    formula, table = case(seed, head=["softmax", "sigmoid"][seed % 2])
    predictor, inputs = predictor_of(formula), inputs_of(table)
    rule = np.zeros(len(formula.bias)) if formula.log_factors is None else formula.log_factors
    for row in range(6):
        why = predictor.explain({name: column[row] for name, column in table.items()})
        logits = plain_logits(formula, inputs, row)
        lead = logits[why.prediction] - (0 if why.runner_up is None else logits[why.runner_up])
        assert why.margin == pytest.approx(lead - why.threshold)
        assert why.prediction == (logits + rule).argmax()
        assert why.prior + sum(word.push for word in why.words) == pytest.approx(why.margin)
        assert {word.column for word in why.words} <= {"title", "body", "size"}
        for word in why.words:
            if word.word.isalpha() and word.column != "size":
                split = formula.known.space.tokenizer.split(table[word.column][row])
                assert word.count == split.count(word.word)


def test_each_label_stands_alone_under_the_sigmoid_head():
    formula, table = case(1, head="sigmoid")
    formula = replace(formula, log_factors=np.array([0.5, -1, 0]))
    logits = np.array([plain_logits(formula, inputs_of(table), row) for row in range(6)])
    predictor = predictor_of(formula)
    assert_allclose(predictor.predict_proba(table), expit(logits))
    assert predictor.predict(table) == [
        np.flatnonzero(row + formula.log_factors > 0).tolist() for row in logits
    ]


@pytest.mark.parametrize("seed", range(3))
def test_threads_batches_vectors_and_pickling_change_no_bit(seed):
    formula, table = case(seed, rows=2000)
    predictor, inputs = predictor_of(joined_only(formula)), inputs_of(table)
    whole = predictor.answer(inputs, 1, probabilities=True).probabilities
    assert_array_equal(predictor.answer(inputs, 4, probabilities=True).probabilities, whole)
    plain = copy.copy(predictor.for_inputs(inputs))
    for vector_bits in (0, 256):
        plain.kernel = plain.formula.kernel(vector_bits)
        assert_array_equal(plain.answer(inputs, 2, probabilities=True).probabilities, whole)
    assert_array_equal(pickle.loads(pickle.dumps(predictor)).predict_proba(table), whole)
    for row, text in enumerate(inputs.texts.strings()[:20]):
        assert_array_equal(predictor.predict_proba([text])[0], whole[row])
        assert predictor.predict([text]).tolist() == [
            predictor.choose(inputs.part(row, row + 1), 1)
        ]


def test_a_dense_term_counts_before_the_decision():
    formula, table = case(1)
    embedder = open_embedder(SimpleNamespace(encode=lambda texts: [[3.0]] * len(texts)))
    dense = DenseTerm(embedder, np.ones(1), np.array([[0, 0, 1e6]]))
    predictor, inputs = predictor_of(replace(formula, dense=dense)), inputs_of(table)
    without = predictor_of(formula).logits(inputs, 1)
    assert_allclose(predictor.logits(inputs, 1), without + np.array([0, 0, 2e6]))
    assert predictor.choose(inputs, 1).tolist() == [2] * 6


def test_bare_texts_get_the_fallback_and_a_notice():
    formula, table = case(4)
    alone = joined_only(formula)
    predictor = predictor_of(formula, lambda: pack(alone))
    with pytest.warns(Notice, match="'title'.*bare texts"):
        found = predictor.predict_proba(table["body"])
    assert_array_equal(found, predictor_of(alone).predict_proba(table["body"]))
    with pytest.raises(InputError, match="no column 'title'"):
        predictor.predict({"body": table["body"]})


def test_a_fork_during_another_threads_first_prediction_can_predict(monkeypatch):
    model = TextNB(weighting="tfidf").fit(["rain today", "sun today"], ["wet", "dry"])
    parent, inside, forked = os.getpid(), threading.Event(), threading.Event()
    idf = table_module.smoothed_idf

    def held_up(*arguments):
        if os.getpid() == parent:
            inside.set()
            forked.wait()
        return idf(*arguments)

    monkeypatch.setattr(table_module, "smoothed_idf", held_up)
    first = threading.Thread(target=model.predict, args=(["rain"],))
    first.start()
    assert inside.wait(20)
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            os._exit(model.predict(["rain"]).tolist() != ["wet"])
        finally:
            os._exit(1)
    forked.set()
    first.join()
    assert os.waitpid(child, 0)[1] == 0
