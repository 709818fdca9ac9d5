"""What the commands do about the habits of Windows and macOS."""

import io
import os
import sys
from pathlib import Path

import pytest
from checks import output_of

from guileless import TextNB, read
from guileless.cli import console, main


@pytest.mark.parametrize(
    ("chosen", "expected"), [("", "天气".encode()), ("cp1252", rb"\u5929\u6c14")]
)
@pytest.mark.parametrize(
    "command", ["explain odd.model rain", "learn odd.model --rename 天气=天气2"]
)
def test_a_pipe_gets_utf8_and_lf_unless_told_otherwise(monkeypatch, command, chosen, expected):
    TextNB().fit(["rain", "goal"], ["天气", "sport"]).save("odd.model")
    pipe = io.TextIOWrapper(written := io.BytesIO(), "cp1252", newline="\r\n")
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    monkeypatch.setattr(sys, "stdout", pipe)
    monkeypatch.setattr(sys, "argv", ["guileless", *command.split()])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert expected in written.getvalue()
    assert b"\r" not in written.getvalue()


def test_outputs_that_differ_only_in_case_are_one_file(refusal):
    assert "the same name" in refusal("train train.csv --doubts a.csv --out-of-fold A.csv")


def test_a_folder_is_read_in_one_order_and_without_explorers_files():
    for name in ("ham/a.txt", "ham/B.txt", "ham/Thumbs.db", "ham/desktop.ini", "Spam/c.txt"):
        os.makedirs(Path("mail", name).parent, exist_ok=True)
        Path("mail", name).write_text(f"this is {name}")
    expected = ["this is Spam/c.txt", "this is ham/B.txt", "this is ham/a.txt"]
    assert read("mail")["text"].to_pylist() == expected


def test_the_null_device_takes_an_output(run):
    assert run("predict tiny.model tiny.csv -o", os.devnull).out == ""


def test_a_text_to_explain_is_not_taken_for_a_pattern_of_files():
    Path("rain").touch()
    found = output_of([sys.executable, "-m", "guileless", "explain", "tiny.model", "r?in"])
    assert "rain" not in found


@pytest.mark.skipif(not hasattr(os, "eventfd"), reason="needs a file that refuses with EINVAL")
def test_windows_way_of_reporting_a_closed_pipe_is_understood():
    with console._WindowsPipe(os.eventfd(0), "w") as pipe, pytest.raises(BrokenPipeError):
        pipe.write(b"short")
