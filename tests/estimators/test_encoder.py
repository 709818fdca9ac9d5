"""The encoder as users meet it."""

import pickle
import subprocess
import sys
import zlib

import numpy as np
import pandas as pd
import pytest
from corpora import KINDS, NEW_OF_EACH_KIND, WORDS_OF_KIND, topics
from numpy.testing import assert_allclose
from sklearn.base import clone

import guileless
from guileless import Predictor, TextClassifier
from guileless.errors import InputError, Notice
from guileless.features.embedding.cache import VectorCache, cache_path
from guileless.features.embedding.embedder import OnnxEmbedder, open_embedder
from guileless.report.wording import encoder_earned
from guileless.storage.container import read_arrays, write_arrays

TEXTS, LABELS = KINDS
NEW = NEW_OF_EACH_KIND


@pytest.fixture(scope="module")
def model(minilm_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("guileless.features.embedding.embedder.FEWEST_TO_CACHE", 1e9)
        yield TextClassifier(encoder="Xenova/all-MiniLM-L6-v2").fit(TEXTS, LABELS)


class Noise:
    def encode(self, texts):
        return [np.random.default_rng(zlib.crc32(t.encode())).normal(size=16) for t in texts]


class Knowing:
    def encode(self, texts):
        return [
            [text.split()[-1] in words.split() for words in WORDS_OF_KIND.values()]
            for text in texts
        ]


def test_it_knows_words_that_training_never_showed(model):
    assert model.predict(NEW).tolist() == list(WORDS_OF_KIND)
    assert [model.predict([text])[0] for text in NEW] == list(WORDS_OF_KIND)
    assert model.predict_proba([]).shape == (0, 3)
    report = model.report_.to_dict()
    assert report["members"][-1]["earned"] > 0.3
    assert "ms a text" in str(model.report_)


def test_an_explanation_adds_up_with_the_encoders_push_on_a_line_of_its_own(model):
    explanation = model.explain(NEW[0])
    assert explanation.words[0].word == "(the encoder)"
    pushes = sum(word.push for word in explanation.words)
    assert explanation.prior + pushes == pytest.approx(explanation.margin, abs=1e-6)
    assert explanation.confidence == pytest.approx(model.predict_proba(NEW)[0].max())


def test_it_answers_alike_when_saved_frozen_or_pickled(model, tmp_path):
    model.save(tmp_path / "saved")
    model.freeze(tmp_path / "frozen")
    loaded, frozen = guileless.load(tmp_path / "saved"), Predictor.load(tmp_path / "frozen")
    assert loaded.get_params() == model.get_params()
    for copy in (loaded, frozen, *pickle.loads(pickle.dumps([model, frozen]))):
        assert_allclose(copy.predict_proba(NEW), model.predict_proba(NEW), atol=1e-5)


def test_pruning_keeps_the_encoders_weights(minilm, tmp_path):
    corpus = KINDS.plus(topics(60, signal=0.9))
    model = TextClassifier(encoder=minilm, audit=False).fit(*corpus)
    model.freeze(path := tmp_path / "frozen")
    with pytest.warns(Notice, match="keeps"):
        model.freeze(path, max_mb=0.8e-6 * path.stat().st_size)
    assert Predictor.load(path).predict(NEW).tolist() == list(WORDS_OF_KIND)


def test_a_loaded_model_learns_and_forgets(model, tmp_path):
    model.save(tmp_path / "saved")
    loaded, odd = guileless.load(tmp_path / "saved"), (NEW[:1] * 5, ["tool"] * 5)
    assert loaded.partial_fit(*odd).predict(NEW[:1]) == ["tool"]
    assert_allclose(loaded.forget(*odd).predict_proba(NEW), model.predict_proba(NEW), atol=1e-4)


def test_a_damaged_member_is_refused(model, tmp_path):
    model.save(path := tmp_path / "saved")
    arrays = dict(read_arrays(path)[0])
    prefix = next(name for name in arrays if name.endswith("centre")).removesuffix("centre")
    for name in [name for name in arrays if name.startswith(prefix)]:
        for damaged in (arrays[name][:-1], np.full(len(arrays[name]), np.nan)):
            write_arrays(path, arrays | {name: damaged})
            with pytest.raises(InputError, match="damaged"):
                guileless.load(path)


def test_a_changed_encoder_is_refused_by_both_files(folder_with, tmp_path):
    model = TextClassifier(encoder=(folder := folder_with()), audit=False).fit(TEXTS, LABELS)
    model.save(tmp_path / "saved")
    model.freeze(tmp_path / "frozen")
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 9}')
    for name in ("saved", "frozen"):
        with pytest.raises(InputError, match="has changed"):
            Predictor.load(tmp_path / name).predict(NEW)


def test_one_that_earns_nothing_is_dropped(tmp_path):
    corpus = topics(300, signal=0.6)
    model = TextClassifier(encoder=Noise()).fit(*corpus)
    assert "Noise earned nothing" in encoder_earned(model.report_.to_dict())
    model.save(tmp_path / "saved")
    without = TextClassifier().fit(*corpus).predict_proba(corpus.texts)
    assert_allclose(
        guileless.load(tmp_path / "saved").predict_proba(corpus.texts), without, atol=0.01
    )


def test_an_object_works_beside_fields_and_weights_but_stays_out_of_files(tmp_path):
    table = pd.DataFrame({"title": "note", "body": TEXTS, "desk": ["a", "b"] * 30})
    model = clone(TextClassifier(encoder=Knowing(), fields=["desk"]))
    model.fit(table, LABELS, sample_weight=[0, 1, 2] * 20)
    assert model.predict(table).tolist() == LABELS
    for write in (model.save, model.freeze):
        with pytest.raises(InputError, match=r"Knowing object.*pickle"):
            write(tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_it_gives_several_labels_a_row(minilm, tmp_path):
    also = {"animal": ["alive"], "city": ["made"], "tool": ["made"]}
    model = TextClassifier(encoder=minilm).fit(TEXTS, [[kind, *also[kind]] for kind in LABELS])
    assert model.report_.to_dict()["members"][-1]["earned"] > 0.2
    model.save(tmp_path / "saved")
    model.freeze(tmp_path / "frozen")
    loaded = guileless.load(tmp_path / "saved")
    for copy in (model, loaded, Predictor.load(tmp_path / "frozen")):
        assert copy.predict(NEW[:2]) == [["alive", "animal"], ["city", "made"]]
    odd = NEW[:1] * 5, [["alive", "made"]] * 5
    assert "made" in loaded.partial_fit(*odd).predict(NEW[:1])[0]
    assert_allclose(loaded.forget(*odd).predict_proba(NEW), model.predict_proba(NEW), atol=1e-4)


def test_without_one_nothing_of_it_is_imported(tmp_path):
    script = """if True:
        import sys, guileless
        guileless.TextClassifier().fit(["a b", "c d"] * 9, [0, 1] * 9).save(sys.argv[1])
        guileless.load(sys.argv[1]).predict(["a"])
        print({"onnxruntime", "tokenizers", "huggingface_hub"} & set(sys.modules))"""
    command = [sys.executable, "-W", "ignore", "-c", script, tmp_path / "model"]
    assert subprocess.check_output(command, text=True).strip() == "set()"


@pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
def test_vectors_are_kept_with_the_rows_and_go_when_a_row_is_forgotten(
    minilm, tmp_path, monkeypatch
):
    monkeypatch.setattr("guileless.features.embedding.embedder.FEWEST_TO_CACHE", 32)
    cached = VectorCache(cache_path(), open_embedder(minilm).record["checksum"]).read

    (model := TextClassifier(encoder=minilm).fit(TEXTS, LABELS)).save(path := tmp_path / "saved")
    model.predict(strangers := [f"a stranger's message {n}" for n in range(100)])
    assert not cached(strangers)
    vectors = np.stack(pd.read_parquet(f"{path}.rows.parquet")["vector"])
    assert vectors.shape == (60, 384)
    for content in (path.read_bytes(), pickle.dumps(model)):
        assert not any(vector.tobytes() in content for vector in vectors)

    gone, (vector,) = TEXTS[:4], cached(TEXTS[1:2]).values()
    loaded = guileless.load(path).forget(gone, LABELS[:4])
    assert not cached(gone)
    assert cached(TEXTS)
    assert vector.tobytes() not in cache_path().read_bytes()

    fresh = TextClassifier(encoder=minilm).fit(TEXTS[4:], LABELS[4:]).predict_proba(NEW)
    cache_path().unlink()
    asked, compute = [], OnnxEmbedder._compute
    monkeypatch.setattr(
        OnnxEmbedder, "_compute", lambda self, t, n: asked.extend(t) or compute(self, t, n)
    )
    assert_allclose(loaded.predict_proba(NEW), fresh, atol=1e-6)
    assert len(asked) <= 28 + len(NEW)  # Every second text is timed.
