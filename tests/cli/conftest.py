import csv
import io
import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from corpora import TINY, topics

from guileless import TextNB
from guileless.cli import main


class Result(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


@pytest.fixture
def write():
    """Write columns as a CSV file."""

    def write(name, text, label=None, **others):
        columns = {"text": text} | ({} if label is None else {"label": label}) | others
        with open(name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])

    return write


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    """Every test starts in a folder with two corpora, a test set and a small model."""
    monkeypatch.chdir(tmp_path)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE", "GITHUB_ACTIONS"):
        monkeypatch.delenv(name, raising=False)
    write("train.csv", *topics())
    write("test.csv", *topics(40, seed=1))
    write("tiny.csv", *TINY)
    TextNB().fit(*TINY).save("tiny.model")


@pytest.fixture
def run(capsys, monkeypatch):
    """Run a command in this process. The first argument is split at its spaces."""

    def run(command, *arguments, stdin="", status=0):
        monkeypatch.setattr(sys, "argv", ["guileless", *command.split(), *arguments])
        content = stdin.encode() if isinstance(stdin, str) else stdin
        stream = io.TextIOWrapper(io.BufferedReader(io.BytesIO(content)), "utf-8")
        monkeypatch.setattr(sys, "stdin", stream)
        ended = 0
        try:
            main()
        except SystemExit as stop:
            ended = stop.code or 0
        result = Result(*capsys.readouterr())
        assert ended == status, result.err
        return result

    return run


@pytest.fixture
def refusal(run):
    """Run a command that must fail with status 2 and change no file; return its message."""

    def files():
        return {p: p.read_bytes() for p in Path().rglob("*") if p.is_file() and p.suffix != ".lock"}

    def refusal(*arguments, **options):
        before = files()
        result = run(*arguments, status=2, **options)
        assert (result.out, files()) == ("", before)
        return result.err

    return refusal
