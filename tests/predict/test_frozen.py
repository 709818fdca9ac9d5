"""A frozen file predicts as its model does, and holds and needs little else."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from corpora import TINY, topics
from formulas import COLUMNS, predictor_of, random_formula, random_table
from numpy.testing import assert_allclose, assert_array_equal

from guileless import Predictor, TextNB, TextNBCV, _core, load
from guileless.errors import InputError
from guileless.model.facts import Facts
from guileless.predict.frozen import Frozen, frozen_parts, read_frozen
from guileless.predict.packing import pack

TRAIN, TEST = topics(300), topics(40, seed=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.frozen"


@pytest.mark.parametrize(
    "model",
    [
        TextNB(),
        TextNB(ngram_range=(2, 3), weighting="tfidf", min_df=2, complement=True),
        TextNB(tokenizer="sklearn", stop_words=TRAIN[0][0].split()[:2], smoothing="penalty"),
        TextNBCV(cv=3),
    ],
)
def test_either_file_predicts_and_explains_as_the_model_does(model, path):
    model.fit(*TRAIN)
    for write, tolerance in ((model.freeze, 1e-4), (model.save, 1e-9)):
        write(path)
        predictor = Predictor.load(path)
        assert_array_equal(predictor.classes, model.classes_)
        assert_array_equal(predictor.predict(TEST[0]), model.predict(TEST[0]))
        assert_allclose(
            predictor.predict_proba(TEST[0]), model.predict_proba(TEST[0]), 0, tolerance
        )
        ours, theirs = (
            {
                w.word: (w.count, w.known, w.penalised, pytest.approx(w.push, abs=1e-4))
                for w in why.words
            }
            for why in (predictor.explain(TEST[0][0]), model.explain(TEST[0][0]))
        )
        assert {word: (*rest[:3], rest[3].expected) for word, rest in ours.items()} == theirs


@pytest.mark.parametrize("seed", range(6))
def test_any_formula_survives_freezing_and_pickling(seed, path):
    rng = np.random.default_rng(seed)
    classes = np.arange([2, 90][seed % 2])
    formula, table = random_formula(rng, len(classes)), random_table(rng, 20)
    facts = Facts(COLUMNS | {"labels": ()})
    path.write_bytes(
        b"".join(frozen_parts(Frozen(classes, [pack(formula, to_freeze=True)], facts)))
    )
    predictor = pickle.loads(pickle.dumps(Predictor.load(path)))
    assert_allclose(
        predictor.predict_proba(table), predictor_of(formula).predict_proba(table), 0, 1e-4
    )


@pytest.mark.parametrize(
    "labels", [[3, 3, 7], [True, True, False], ["å", "å", "b"], [1.0, 1.0, 2.0]]
)
def test_labels_keep_their_type(labels, path):
    model = TextNB().fit(TINY[0], labels)
    model.freeze(path)
    for texts in (TINY[0], TINY[0][:1], []):
        predicted = Predictor.load(path).predict(list(texts))
        assert (predicted.tolist(), predicted.dtype) == (
            model.predict(texts).tolist(),
            model.classes_.dtype,
        )


def test_a_class_with_no_rows_yet_stays_impossible(path):
    TextNB().partial_fit(["rain", "sun"], ["a", "b"], classes=["a", "b", "c"]).freeze(path)
    assert Predictor.load(path).predict_proba(["rain"])[0, 2] == 0


def test_it_holds_no_word_and_its_order_is_that_of_the_keys(path):
    words = [f"confidential{i}" for i in range(50)]
    TextNB(ngram_range=(1, 2)).fit([" ".join(words), "other"], ["a", "b"]).freeze(path)
    assert b"confiden" not in path.read_bytes()
    (table,) = read_frozen(path).formulas[0].tables
    keys = _core.unpack(table)[0]
    assert len(keys) == 100
    assert (keys[1:] > keys[:-1]).all()
    places = table.index_bytes.view([("key", "<u8"), ("record", "<u4")])["record"]
    first_uses = list(dict.fromkeys(places[places < 2**32 - 1].tolist()))
    assert first_uses == sorted(first_uses)


def test_it_outlives_the_replacement_of_its_file(path):
    TextNB().fit(*TRAIN).freeze(path)
    predictor = Predictor.load(path)
    before = predictor.predict_proba(TEST[0])
    TextNB().fit(*TINY).freeze(path)
    assert_array_equal(predictor.predict_proba(TEST[0]), before)


@pytest.mark.parametrize(
    ("method", "packages"),
    [("freeze", {"numpy", "xxhash"}), ("save", {"numpy", "xxhash", "msgspec", "safetensors"})],
)
def test_it_needs_few_packages(method, packages, path):
    getattr(TextNBCV(cv=3).fit(*TRAIN), method)(path)
    program = """if True:
        import sys
        before = set(sys.modules)
        from guileless import Predictor
        predictor = Predictor.load(sys.argv[1])
        predictor.predict(["a"]), predictor.predict_proba({"text": ["a", "b"]})
        predictor.explain("a")._repr_html_()
        print(*{name.partition(".")[0] for name in set(sys.modules) - before})
    """
    loaded = subprocess.check_output([sys.executable, "-c", program, path], text=True).split()
    others = {name for name in loaded if name[0] != "_"} - sys.stdlib_module_names
    assert others - {"guileless", "cython_runtime", "typing_extensions"} == packages


def test_what_it_cannot_do_is_refused_with_the_way_out(path):
    with pytest.raises(InputError, match="callable tokenizer can't be frozen"):
        TextNB(tokenizer=str.split).fit(*TINY).freeze(path)
    with pytest.raises(InputError, match="Can't read the model"):
        Predictor.load(path)
    TextNB().fit(*TINY).freeze(path)
    with pytest.raises(InputError, match=r"frozen model.*Predictor\.load"):
        load(path)
    with pytest.raises(InputError, match="single string"):
        Predictor.load(path).predict("a")


def test_a_predictor_does_not_change_when_its_file_is_written_over(tmp_path):
    texts, path = topics(50, seed=1).texts, tmp_path / "frozen"
    TextNB().fit(*topics(400)).freeze(path)
    predictor = Predictor.load(path)
    before = predictor.predict_proba(texts)
    for content in (bytes(path.stat().st_size), b""):
        path.write_bytes(content)
        assert (predictor.predict_proba(texts) == before).all()
