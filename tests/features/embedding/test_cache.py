from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from guileless.features.embedding import cache
from guileless.features.embedding.cache import VectorCache

CHECKSUM = "ab" * 32


def vectors(first, last):
    return {f"secret {n}": np.full(100, n, np.float32) for n in range(first, last)}


def read_checked(store, wanted):
    found = store.read(list(wanted))
    assert all(np.array_equal(vector, wanted[text]) for text, vector in found.items())
    return found


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cache" / "vectors"


def test_it_gives_back_one_encoders_vectors_and_holds_no_text(path):
    VectorCache(path, CHECKSUM).write(vectors(0, 50))
    assert len(read_checked(VectorCache(path, CHECKSUM), vectors(0, 99))) == 50
    assert VectorCache(path, "cd" * 32).read(list(vectors(0, 50))) == {}
    assert b"secret" not in path.read_bytes()


def test_the_oldest_go_when_it_is_full(path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 200_000)
    store = VectorCache(path, CHECKSUM)
    for first in range(0, 2_000, 50):
        store.write(vectors(first, first + 50))
    assert path.stat().st_size < 250_000
    assert len(read_checked(store, vectors(1_800, 2_000))) == 200
    assert store.read(["secret 0"]) == {}


@pytest.mark.parametrize("seed", range(20))
def test_damage_never_gives_a_wrong_vector_and_heals(path, seed):
    store, wanted, random = VectorCache(path, CHECKSUM), vectors(0, 60), np.random.default_rng(seed)
    store.write(wanted)
    content = np.fromfile(path, np.uint8)
    reach = [100, 4096, len(content)][seed % 3]
    content[random.integers(reach, size=40)] = random.integers(256, size=40)
    content[: len(content) // (2 if seed % 5 == 0 else 1)].tofile(path)
    for _ in range(2):
        read_checked(store, wanted)
        store.write(wanted)
    assert len(read_checked(store, wanted)) == 60


def test_runs_can_share_it(path):
    def run(first):
        store = VectorCache(path, CHECKSUM)
        for start in range(first, first + 100, 20):
            read_checked(store, vectors(0, 250))
            store.write(vectors(start, start + 20))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(run, range(0, 200, 50)))
    assert len(read_checked(VectorCache(path, CHECKSUM), vectors(0, 250))) == 250


def test_a_place_that_cannot_be_written_only_costs_time(path):
    path.parent.write_text("a file in the folder's place")
    store = VectorCache(path, CHECKSUM)
    store.write(vectors(0, 5))
    assert store.read(["secret 0"]) == {}
