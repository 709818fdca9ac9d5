"""The real model, against the plainest use of ONNX Runtime."""

import pickle
import shutil
import sys

import numpy as np
import pytest

from guileless.errors import InputError
from guileless.features.embedding import files, network
from guileless.features.embedding.embedder import OnnxEmbedder, open_embedder
from guileless.features.embedding.files import EXAMPLE
from guileless.features.texts import Texts

TEXTS = ["I want a refund", "Give my money back", "The goalkeeper was sent off", "", "Grüße 你好"]
MANY = [f"order {n} never came" + "!" * (n % 3) for n in range(40)]


def embed(encoder, texts, threads=1):
    return open_embedder(encoder).embed(Texts(texts), threads)


def modules(*names):
    paths = {"Pooling": "1_Pooling"}
    return [{"type": f"sentence_transformers.models.{n}", "path": paths.get(n, "")} for n in names]


@pytest.fixture(scope="module")
def states(minilm_folder):
    """[token, dimension] for one text, which the model's own tokenizer pads and cuts."""
    from tokenizers import Tokenizer

    session = network._open_session(files.find_files(minilm_folder))
    tokenizer = Tokenizer.from_file(f"{minilm_folder}/tokenizer.json")
    tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def of(text):
        e = tokenizer.encode(text)
        feed = {
            "input_ids": e.ids,
            "attention_mask": e.attention_mask,
            "token_type_ids": e.type_ids,
        }
        padded = session.run(None, {name: np.array([ids]) for name, ids in feed.items()})[0]
        return padded[0, : sum(e.attention_mask)]

    return of


def test_a_name_gives_the_mean_of_the_first_128_tokens_at_unit_length(minilm, states):
    texts = [*TEXTS, "many words " * 5_000]
    means = np.array([states(text).mean(0) for text in texts])
    vectors = embed(EXAMPLE, texts)
    assert vectors == pytest.approx(means / np.linalg.norm(means, axis=1)[:, None], abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
        ({"pooling_mode_mean_sqrt_len_tokens": True}, lambda s: s.sum(0) / 7**0.5),
        ({"pooling_mode_weightedmean_tokens": True}, lambda s: np.arange(1, 8) @ s / 28),
        (
            {"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": True},
            lambda s: np.append(s.max(0), s.mean(0)),
        ),
    ],
)
def test_the_models_own_pooling_is_followed(folder_with, states, config, pool):
    folder = folder_with(
        {"modules.json": modules("Transformer", "Pooling"), "1_Pooling/config.json": config}
    )
    assert embed(folder, TEXTS[:1])[0] == pytest.approx(pool(states(TEXTS[0])), abs=1e-4)


def test_the_models_own_length_and_prompt_are_followed(folder_with, minilm):
    prompts = {"prompts": {"topic": "topic: "}, "default_prompt_name": "topic"}
    folder = folder_with(
        {
            "modules.json": modules("Transformer", "Pooling", "Normalize"),
            "sentence_bert_config.json": {"max_seq_length": 6},
            "config_sentence_transformers.json": prompts,
        }
    )
    expected = embed(minilm, ["topic: one two"])
    assert embed(folder, ["one two three four"]) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("weights", ["model.onnx", "model_quantized.onnx"])
def test_a_vector_does_not_depend_on_the_batch(folder_with, weights):
    embedder = open_embedder(folder_with(weights=weights))
    alone = np.concatenate([embedder.embed(Texts([text]), 1) for text in MANY[:12]])
    assert embedder.embed(Texts(MANY[:12]), 2) == pytest.approx(alone, abs=1e-6)
    assert embedder.network.takes_batches == (weights == "model.onnx")


def test_a_lone_surrogate_is_read_as_an_unknown_character(minilm):
    first, second = embed(minilm, ["caf\udce9", "caf?"])
    assert first == pytest.approx(second)


def test_each_text_is_embedded_once_even_across_runs(minilm, monkeypatch):
    asked, compute = [], OnnxEmbedder._compute
    monkeypatch.setattr(
        OnnxEmbedder, "_compute", lambda self, t, n: asked.extend(t) or compute(self, t, n)
    )
    first = open_embedder(minilm).embed_to_learn(Texts(MANY * 2), 1)
    second = open_embedder(minilm).embed_to_learn(Texts([*MANY, "new"]), 1)
    assert sorted(asked) == sorted([*MANY, "new"])
    assert np.array_equal(first[:40], second[:40])


def test_timing_shows_progress_and_gives_the_same_vectors(minilm):
    stages, embedder = [], open_embedder(minilm)
    seconds = embedder.seconds_per_text(Texts(MANY), 1, lambda *step: stages.append(step))
    vectors = embedder.embed_to_learn(Texts(MANY), 1, lambda *step: stages.append(step))
    assert np.array_equal(vectors, embed(minilm, MANY).astype(np.float16))
    assert seconds > 0
    assert stages == [("Embedding", 0, None), ("Embedding", 0, 20)]


def test_the_record_finds_the_same_encoder_without_the_network(minilm, monkeypatch):
    embedder = open_embedder(EXAMPLE)
    assert embedder.to_record()["revision"] == minilm.name
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    again = pickle.loads(pickle.dumps(embedder))
    assert np.array_equal(again.embed(Texts(TEXTS), 1), embedder.embed(Texts(TEXTS), 1))


def test_a_changed_encoder_is_refused(folder_with):
    folder = folder_with()
    record = open_embedder(folder).to_record()
    (folder / "sentence_bert_config.json").write_text('{"max_seq_length": 9}')
    with pytest.raises(InputError, match=r"has changed.*Restore it, or train again"):
        OnnxEmbedder(record).embed(Texts(TEXTS), 1)


def test_a_moved_encoder_is_found_in_the_working_directory(folder_with, tmp_path, monkeypatch):
    record = open_embedder(folder_with()).to_record() | {"name": str(tmp_path / "gone/encoder")}
    with pytest.raises(InputError, match=r"also looks for it in \..encoder"):
        OnnxEmbedder(record).embed(Texts(TEXTS), 1)
    monkeypatch.chdir(tmp_path)
    assert OnnxEmbedder(record).embed(Texts(TEXTS), 1).shape == (5, 384)


@pytest.mark.parametrize(
    ("path", "content", "message"),
    [
        ("onnx/model.onnx", None, "no ONNX weights.*optimum-cli"),
        ("onnx/model.onnx", "cut short", "Can't run.*fresh copy"),
        ("tokenizer.json", None, "no tokenizer.json"),
        ("tokenizer.json", "{", "Can't read.*fresh copy"),
        ("modules.json", '[{"type": "custom_code.Layer"}]', "leave out layers"),
    ],
)
def test_a_faulty_folder_is_refused_with_the_way_out(folder_with, path, content, message):
    folder = folder_with()
    (folder / path).unlink(missing_ok=True)
    if content:
        (folder / path).write_text(content)
    with pytest.raises(InputError, match=message):
        open_embedder(folder)


def test_without_the_network_a_new_name_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"can't be fetched.*copy the folder"):
        open_embedder(EXAMPLE)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"guileless\[encoder\]"):
        open_embedder(EXAMPLE)


@pytest.mark.parametrize("encoder", ["", "./nowhere", "a/b/c", __file__, 3, True, str])
def test_what_is_no_encoder_is_refused(encoder):
    with pytest.raises(InputError, match=EXAMPLE):
        open_embedder(encoder)


class Answering:
    def __init__(self, answer):
        self.encode = lambda texts: [answer(text) for text in texts]


def test_any_object_with_encode_serves():
    vectors = embed(Answering(lambda text: [len(text), 1]), ["a", "ccc", None, "a"])
    assert vectors.tolist() == [[1, 1], [3, 1], [0, 1], [1, 1]]


@pytest.mark.parametrize("answer", [len, list, lambda t: [1] * len(t), lambda t: [np.nan]])
def test_an_objects_odd_answer_is_refused(answer):
    with pytest.raises(InputError, match="Answering"):
        embed(Answering(answer), ["a", "bb"])


def test_a_copy_in_the_working_directory_is_used_before_the_hub(minilm, tmp_path, monkeypatch):
    record = open_embedder(EXAMPLE).to_record()
    shutil.copytree(minilm, tmp_path / "all-MiniLM-L6-v2")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    assert OnnxEmbedder(record).embed(Texts(TEXTS), 1).shape == (5, 384)


def test_a_tokenizer_may_say_truncation_true(folder_with):
    folder = folder_with({"tokenizer_config.json": {"truncation": True, "model_max_length": 512}})
    assert embed(folder, TEXTS).shape == (5, 384)


def message(*fields):
    """Protobuf, from (number, value) pairs."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        value = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(value)) + value

    return b"".join(field(*each) for each in fields)


def pooled_network(location):
    """ONNX for the mean of the tokens' rows in a table, which lies in another file."""

    def tensor(name, kind, *sizes):
        shape = message(*((1, message((2 if isinstance(s, str) else 1, s))) for s in sizes))
        return message((1, name), (2, message((1, message((1, kind), (2, shape))))))

    axes, keep = message((1, "axes"), (8, 1), (20, 7)), message((1, "keepdims"), (3, 0), (20, 2))
    external = (13, message((1, "location"), (2, location))), (14, 1)
    graph = message(
        (1, message((1, "table"), (1, "input_ids"), (2, "rows"), (4, "Gather"))),
        (1, message((1, "rows"), (2, "embeddings"), (4, "ReduceMean"), (5, axes), (5, keep))),
        (2, "pooled"),
        (5, message((1, 30522), (1, 4), (2, 1), (8, "table"), *external)),
        (11, tensor("input_ids", 7, "texts", "tokens")),
        (12, tensor("embeddings", 1, "texts", 4)),
    )
    return message((1, 8), (7, graph), (8, message((2, 13))))


def test_external_data_is_read_through_a_link_and_checked(folder_with, tmp_path):
    folder, blob = folder_with(), tmp_path / "shared blob"
    (folder / "onnx/model.onnx").unlink()
    (folder / "onnx/model.onnx").write_bytes(pooled_network("weights.pb"))
    (folder / "onnx/weights.pb").symlink_to(blob)
    np.tile(np.float32([3, 0, 4, 0]), 30522).tofile(blob)
    embedder = open_embedder(folder)
    assert embedder.embed(Texts(["a refund"]), 1)[0] == pytest.approx([0.6, 0, 0.8, 0])
    as_in_format_2 = embedder.to_record() | {"checksum": embedder.files.checksum_in_format_2}
    assert OnnxEmbedder(as_in_format_2).embed(Texts(["a refund"]), 1).shape == (1, 4)

    np.ones(4 * 30522, np.float32).tofile(blob)
    with pytest.raises(InputError, match="has changed"):
        OnnxEmbedder(embedder.to_record()).embed(Texts(TEXTS), 1)
    (folder / "onnx/model.onnx").write_bytes(pooled_network("../../shared blob"))
    with pytest.raises(InputError, match="outside its folder"):
        open_embedder(folder)
