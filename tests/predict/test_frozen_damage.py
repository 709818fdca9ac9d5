"""A damaged frozen file gives a plain error or a predictor that works, and never anything else."""

import json
import random
import struct

import numpy as np
import pytest
from formulas import COLUMNS, random_formula, random_table
from xxhash import xxh3_64_digest

from guileless import Predictor
from guileless.errors import InputError
from guileless.model.facts import Facts
from guileless.predict.frozen import Frozen, frozen_parts
from guileless.predict.packing import pack
from guileless.predict.pruning import prune

TABLE = random_table(np.random.default_rng(0), 4)
ODD_VALUES = [None, True, -1, 0, 1, 2, 7, 300, 2**32, 2**64 - 1, 10**30, 0.5, 1e29, 1e308, 1e-320]
ODD_VALUES += [float("nan"), "", "title", [], {}, [[]], [1, 2]]


@pytest.fixture(scope="module")
def originals():
    def frozen(seed, classes):
        whole = random_formula(np.random.default_rng(seed), classes)
        formula = pack(whole, to_freeze=True)
        if seed == 1:
            (formula,) = prune([whole], [formula], 5, lambda _: True, 10**6).formulas
        facts = Facts(COLUMNS | {"labels": ()})
        return b"".join(frozen_parts(Frozen(np.arange(classes), [formula], facts)))

    return [frozen(0, 2), frozen(1, 3), frozen(2, 90)]


@pytest.fixture
def open_bytes(tmp_path):
    def open_bytes(content):
        (path := tmp_path / "damaged.frozen").unlink(missing_ok=True)
        path.write_bytes(content)
        return Predictor.load(path)

    return open_bytes


def signed(content):
    return content[:-8] + xxh3_64_digest(content[:-8])


def tables_start(content):
    return 24 + struct.unpack_from("<I", content, 20)[0]


def with_a_bit_changed(content, rng):
    at = rng.randrange(rng.choice([24, tables_start(content), len(content)]))
    return content[:at] + bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :]


def with_bytes_of_a_table_changed(content, rng):
    changed = bytearray(content)
    at, size = rng.randrange(tables_start(content), len(content) - 20), rng.choice([1, 2, 4, 12])
    changed[at : at + size] = rng.choice([b"\0" * size, b"\xff" * size, rng.randbytes(size)])
    return bytes(changed)


def with_a_value_changed(content, rng):
    description = holder = json.loads(content[24 : tables_start(content)])
    key = rng.choice(["formulas"] * 8 + list(holder))
    while holder[key] and isinstance(holder[key], list | dict) and rng.random() < 0.93:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if rng.random() < 0.1:
        del holder[key]
    else:
        holder[key] = rng.choice(ODD_VALUES)
    text = json.dumps(description).encode()
    return content[:20] + struct.pack("<I", len(text)) + text + content[tables_start(content) :]


def test_any_change_or_cut_is_refused(originals, open_bytes):
    rng = random.Random(0)
    for content in originals * 50:
        for damaged in (with_a_bit_changed(content, rng), content[: rng.randrange(len(content))]):
            with pytest.raises(InputError, match=r"damaged|Upgrade"):
                open_bytes(damaged)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
@pytest.mark.parametrize(
    "change", [with_a_bit_changed, with_bytes_of_a_table_changed, with_a_value_changed]
)
def test_with_its_checksum_redone_it_is_refused_or_works(change, originals, open_bytes):
    rng, opened = random.Random(1), 0
    for content in originals * 200:
        try:
            predictor = open_bytes(signed(change(content, rng)))
            probabilities = predictor.predict_proba(TABLE)
            predictor.explain({name: column[0] for name, column in TABLE.items()})
        except InputError:
            continue
        opened += 1
        assert np.allclose(probabilities.sum(axis=1), 1)
    assert 0 < opened < 600


def test_a_later_format_asks_for_an_upgrade(originals, open_bytes):
    with pytest.raises(InputError, match=r"frozen format 2.*Upgrade"):
        open_bytes(signed(originals[0][:16] + b"\2" + originals[0][17:]))
