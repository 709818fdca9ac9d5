"""Saving under Windows's rule that an open file can't be renamed, replaced or removed."""

import errno
import os
from contextlib import suppress
from pathlib import Path
from threading import Timer

import pyarrow.parquet as pq
import pytest
from corpora import TINY, topics

from guileless import Predictor, TextClassifier, TextNB, atomic, load
from guileless.editing import files
from guileless.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::guileless.errors.Notice")


def is_open(path):
    """In this process, by a descriptor or a mapping."""
    name = os.path.realpath(path)
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if os.readlink(link) == name:
                return True
    return f" {name}\n" in Path("/proc/self/maps").read_text()


@pytest.fixture(autouse=True)
def windows_rule(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if os.name == "nt":
        return
    if not os.path.isdir("/proc/self/fd"):
        pytest.skip("needs /proc to see which files are open")

    def refusing(call):
        def refuse_if_open(*paths, **options):
            if any(map(is_open, paths)):
                raise PermissionError(errno.EACCES, "Access is denied", os.fspath(paths[0]))
            return call(*paths, **options)

        return refuse_if_open

    for name in ("rename", "replace", "remove", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    monkeypatch.setattr(atomic, "CAN_REPLACE_OPEN_FILES", False)


def names():
    """Only on Windows itself does the locking library remove its files."""
    return sorted(name for name in os.listdir() if not name.endswith(".lock"))


@pytest.mark.parametrize("bytes_to_read", [0, 10**9])
def test_a_loaded_model_is_saved_over_its_own_files_again_and_again(monkeypatch, bytes_to_read):
    monkeypatch.setattr(files, "_BYTES_TO_READ", bytes_to_read)
    first, more = topics(100), topics(20, seed=1)
    TextClassifier(cv=3).fit(*first).save("m")
    idle, model = load("m"), load("m")
    for part in (range(10), range(10, 20)):
        model.partial_fit(*more.take(part)).save("m")
    assert names() == ["m", "m.rows.parquet"]
    assert pq.read_table("m.rows.parquet")["text"].to_pylist() == first.texts + more.texts
    assert idle.retrain().report_.to_dict()["data"]["rows"] == 100


@pytest.mark.parametrize("write", [TextNB.save, TextNB.freeze])
def test_a_predictor_does_not_hold_its_file(write):
    write(TextNB().fit(*TINY), "m")
    old = Predictor.load("m")
    write(TextNB().fit(["rain", "goal"], ["wet", "dry"]), "m")
    assert [each.predict(["rain"])[0] for each in (old, Predictor.load("m"))] == ["weather", "wet"]


def test_a_save_waits_for_a_brief_reader():
    Path("m").write_text("old")
    with open("m") as reader, atomic.replacing("m") as temporary:
        temporary.write_text("new")
        Timer(0.3, reader.close).start()
    assert Path("m").read_text() == "new"


def test_a_file_that_stays_open_is_named_and_kept(monkeypatch):
    monkeypatch.setattr(atomic, "_SECONDS_FOR_READERS", 0.1)
    Path("m").write_text("old")
    with open("m"), pytest.raises(InputError, match=r"Can't write m: .* has it open, close it"):
        TextNB().fit(*TINY).save("m")
    assert (names(), Path("m").read_text()) == (["m"], "old")


def test_a_killed_writers_file_is_removed_and_a_live_ones_is_not():
    Path(".m.0123456789ab.tmp").touch()
    with atomic.replacing("m") as live:
        live.write_text("last")
        with atomic.replacing("m") as second:
            second.write_text("first")
    assert (names(), Path("m").read_text()) == (["m"], "last")
