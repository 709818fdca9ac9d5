"""A damaged model file gives a plain error or a model that works, and never anything else."""

import contextlib
import hashlib
import json
import pickle
import random
import re
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from corpora import TINY, tickets, topics

from guileless import TextClassifier, TextNB, TextNBCV, evaluate, load
from guileless.errors import InputError, Notice

TRAIN, TEST = topics(300, words=25, longest=8), topics(12, seed=1)
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    7,
    10**30,
    0.5,
    1e99,
    1e308,
    float("nan"),
    "",
    "auto",
    [],
    {},
    [[]],
    [1, 2],
]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "whole.model"
    models = [
        TextNBCV(cv=3).fit(*TRAIN),
        TextNBCV({"balance": ["undersample"], "penalty_ratio": ["auto"]}, cv=3).fit(*TRAIN),
        TextNB(ngram_range=(1, 3), weighting="log-tfidf").fit(*TINY, [0.5, 1, 2]),
    ]
    return [model.save(path) or path.read_bytes() for model in models]


@pytest.fixture
def open_bytes(tmp_path):
    def open_bytes(content):
        (tmp_path / "damaged.model").write_bytes(content)
        return load(tmp_path / "damaged.model")

    return open_bytes


def signed(content):
    """With the checksum put right: the SHA-256 of the file with zeros in the checksum's place."""
    blank = re.sub(rb"sha256 [0-9a-f]{64}", b"sha256 " + b"0" * 64, content, count=1)
    return blank.replace(b"0" * 64, hashlib.sha256(blank).hexdigest().encode(), 1)


def packed(arrays, like):
    """In the format of the file `like`."""
    stamp = re.search(rb"format \d+", like)[0].decode()
    return signed(safetensors.numpy.save(arrays, {"guileless": f"{stamp}, sha256 {'0' * 64}"}))


def with_a_byte_changed(content, rng):
    at = rng.randrange(rng.choice([8, 1500, len(content)])) % len(content)
    return content[:at] + bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :]


def with_a_byte_changed_and_signed(content, rng):
    return signed(with_a_byte_changed(content, rng))


def with_an_array_changed(content, rng):
    arrays = safetensors.numpy.load(content)
    name = rng.choice(sorted(n for n in arrays if n != "description" and arrays[n].size))
    values = arrays.pop(name)
    if rng.random() < 0.6:
        kind = rng.choice([values.dtype, np.uint64]) if values.dtype.kind == "u" else float
        odd = [0, 1, 2, 255, 2**31 - 1, 2**53] + [-1, 1e-320, 1e149, np.nan, np.inf] * (
            kind is float
        )
        arrays[name] = values.astype(kind)
        arrays[name][rng.choice([rng.randrange(len(values)), ...])] = np.array(
            rng.choice(odd)
        ).astype(kind)
    elif rng.random() < 0.9:
        forms = [values[:0], values[1:], values[::-1], values[None], np.tile(values, 2), values > 0]
        arrays[name] = np.ascontiguousarray(rng.choice(forms))
    return packed(arrays, content)


def with_the_description_changed(content, rng):
    arrays = safetensors.numpy.load(content)
    description = node = json.loads(arrays["description"].tobytes())
    while True:
        key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (node[key] and isinstance(node[key], dict | list) and rng.random() < 0.85):
            break
        node = node[key]
    if rng.random() < 0.3:
        del node[key]
    else:
        node[key] = rng.choice(ODD_VALUES)
    return packed(
        arrays | {"description": np.frombuffer(json.dumps(description).encode(), np.uint8)},
        content,
    )


def assert_works(model, path):
    p = model.predict_proba(TEST.texts + TINY.texts)
    assert p.sum(1) == pytest.approx(1)
    assert set(model.predict(TEST.texts)) <= set(model.classes_)
    if isinstance(model, TextNBCV):
        assert model.best_params_ in model.cv_results_["params"]
    for use in (
        lambda: model.explain("rain w1 w2"),
        model.explain,
        model.ratio_table,
        lambda: repr(evaluate(model, *TEST)),
        lambda: model.partial_fit(*TINY).forget(*TINY),
        lambda: model.save(path),
    ):
        with contextlib.suppress(InputError):
            use()


def test_signing_and_packing_alone_do_no_damage(originals, open_bytes):
    for content in originals:
        assert signed(content) == packed(safetensors.numpy.load(content), content) == content


@pytest.mark.parametrize(
    "damage",
    [with_a_byte_changed, lambda content, rng: content[: rng.randrange(len(content))]],
    ids=["a flipped bit", "cut short"],
)
def test_accidents_are_always_caught(originals, open_bytes, damage):
    for seed in range(250):
        with pytest.raises(InputError, match=r"damaged|format"):
            open_bytes(damage(originals[seed % 3], random.Random(seed)))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
@pytest.mark.parametrize(
    "damage", [with_a_byte_changed_and_signed, with_an_array_changed, with_the_description_changed]
)
def test_damage_under_a_valid_checksum(originals, open_bytes, damage, tmp_path):
    refused = 0
    for seed in range(200):
        try:
            model = open_bytes(damage(originals[seed % 3], random.Random(seed)))
        except InputError:
            refused += 1
        else:
            assert_works(model, tmp_path / "again.model")
    assert 100 < refused < 200


@pytest.fixture(scope="module", params=["new", "released"])
def stacked(tmp_path_factory, request):
    """With columns and fields. The new one has learned and forgotten rows too."""
    if request.param == "released":
        return (Path(__file__).parents[1] / "released" / "format-2-fields.model").read_bytes()
    path, (table, labels) = tmp_path_factory.mktemp("models") / "stack.model", tickets(320, 0)
    model = TextClassifier(fields=["amount"], cv=3, audit=False, keep_rows=False)
    model.fit(table[20:], labels[20:]).partial_fit(table[:20], labels[:20])
    with pytest.warns(Notice, match="trace"):
        model.forget(table[300:], labels[300:]).save(path)
    assert {name.split()[0] for name in model._model.stack.weights} >= {"word", "field"}
    return path.read_bytes()


@pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
@pytest.mark.parametrize("damage", [with_an_array_changed, with_the_description_changed])
def test_damage_to_a_stack(stacked, open_bytes, damage, tmp_path):
    (table, labels), refused = tickets(320, 0), 0
    table, labels = table[:30], labels[:30]
    for seed in range(60):
        try:
            model = open_bytes(damage(stacked, random.Random(seed)))
        except InputError:
            refused += 1
            continue
        with contextlib.suppress(InputError):
            assert model.predict_proba(table).sum(1) == pytest.approx(1)
            model.explain(table[:1])
            model.forget(table, labels).partial_fit(table, labels).save(tmp_path / "again.model")
    assert 20 < refused < 60


@pytest.mark.parametrize(
    ("pattern", "odd", "message"),
    [
        (rb"f1_macro", b"f2_macro", "unknown metric"),
        (rb'(?<="score":)[\d.]{5,}', b"NaN", "NaN"),
        (rb'(?<="split_scores":\[\[)[\d.]{5,}', b"1e308", "split_scores"),
    ],
)
def test_values_that_would_fail_only_later(originals, open_bytes, pattern, odd, message):
    content = re.sub(pattern, lambda found: odd.ljust(len(found[0])), originals[0], count=1)
    with pytest.raises(InputError, match=message):
        open_bytes(signed(content))


def test_a_newer_format_asks_for_an_upgrade(originals, open_bytes):
    with pytest.raises(InputError, match=r"format 4.*Upgrade"):
        open_bytes(signed(originals[0].replace(b"format 3,", b"format 4,", 1)))


@pytest.mark.parametrize(
    "content", [b"", b"text,label\n", pickle.dumps(TextNB())], ids=["empty", "csv", "pickle"]
)
def test_other_files_are_not_models(open_bytes, content):
    with pytest.raises(InputError, match="isn't a guileless model"):
        open_bytes(content)


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "absent.model", tmp_path):
        with pytest.raises(InputError, match="Can't read"):
            load(path)
