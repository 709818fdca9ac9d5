"""The commands as processes: pipes, terminals and what they import."""

import os
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from checks import output_of, python
from corpora import topics

import guileless

GUILELESS = [sys.executable, "-m", "guileless"]
HEAVY = {"sklearn", "scipy", "pandas", "polars", "pyarrow", "pyspark"}
LABELS = {"weather": "[red]rain[/blue]", "sport": "\x1b[2J\x9b\x07goal", "food": ":pizza:\u202e"}

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes and terminals")


@pytest.fixture
def odd(write):
    corpus = topics()
    texts = [f"{text} {LABELS[label]}" for text, label in zip(*corpus, strict=True)]
    write("odd.csv", texts, [LABELS[label] for label in corpus.labels])


def on_a_terminal(command, stream):
    """What one stream shows when it is a terminal, and what the other writes to its pipe."""
    ours, theirs = os.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | {stream: theirs}
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen([*GUILELESS, *command.split()], env=environment, **streams) as child:
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", 0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
        piped = b"".join(filter(None, child.communicate()))
    assert child.returncode == 0
    return shown.decode(), piped.decode()


def test_version_and_help(run):
    assert run("--version").out == f"guileless {guileless.__version__}\n"
    for command in ("train", "predict", "evaluate", "explain", "learn", "forget", "merge", "demo"):
        assert command in run("--help").out
        assert f"guileless {command}" in re.sub("\x1b.*?m", "", run(f"{command} --help").out)


@pytest.mark.usefixtures("odd")
def test_labels_and_words_cannot_restyle_the_terminal(run, refusal):
    results = [
        run("train odd.csv --set tokenizer=whitespace --test odd.csv -o odd.model"),
        run("evaluate odd.model odd.csv"),
        run("explain odd.model"),
        run("explain odd.model", " ".join(LABELS.values())),
        run("learn tiny.model odd.csv"),
    ]
    refused = refusal("train odd.csv --positive spam --max-false-positives 0.1")
    for shown in [*map("".join, results), refused]:
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e🍕]", shown)
        assert "[red]rain[/blue]" in shown


@posix_only
@pytest.mark.usefixtures("odd")
def test_predictions_are_escaped_on_a_terminal_and_exact_in_a_pipe(run):
    run("train odd.csv --grid classic -o odd.model")
    assert LABELS["sport"] in run("predict odd.model odd.csv").out
    for flag in ("", "--json"):
        shown, _ = on_a_terminal(f"predict odd.model odd.csv {flag}", "stdout")
        assert "[2J" in shown
        assert not re.search("[\x1b\x9b\x07\u202e]", shown)


@posix_only
def test_progress_shows_on_a_terminal_only(run):
    shown, piped = on_a_terminal("train train.csv --grid classic", "stderr")
    result = run("train train.csv --grid classic")
    assert "Reading" in shown
    assert "━" in shown
    assert piped == result.out
    assert not re.search("[\x1b\r━]", result.err)


@posix_only
@pytest.mark.parametrize(
    "command",
    ["predict tiny.model long.csv", "evaluate tiny.model test.csv", "explain tiny.model --json"],
)
def test_a_closed_pipe_ends_quietly(write, command):
    write("long.csv", ["some rain"] * 20_000)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*GUILELESS, *command.split()], stdout=writer, stderr=subprocess.PIPE, text=True
    )
    os.close(writer)
    assert not re.search("Error|Traceback|Exception|pipe", done.stderr)
    assert done.returncode == 0


def test_a_refusal_from_a_real_process():
    done = subprocess.run([*GUILELESS, "predict", "absent.model"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch(r"Error: .*absent\.model.*\n", done.stderr)


@pytest.mark.usefixtures("odd")
@pytest.mark.parametrize(
    ("command", "label"),
    [("predict tiny.model odd.csv", LABELS["food"]), ("train odd.csv --grid classic", ":pizza:")],
    ids=["predict", "train"],
)
def test_an_ascii_console_is_no_obstacle(command, label):
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert label in output_of([*GUILELESS, *command.split()], env=environment, encoding="utf-8")


def test_importing_the_package_loads_nothing_heavy():
    loaded = output_of(python("import sys, guileless; print(*sys.modules)")).split()
    assert not (HEAVY | {"numpy"}) & set(loaded)
    assert all(hasattr(guileless, name) for name in guileless.__all__)


@pytest.mark.parametrize(
    ("commands", "needed"),
    [
        (["train train.csv --no-keep-rows -o out.model", "predict out.model one.eml"], {"scipy"}),
        (["predict kept.model test.csv", "predict kept.model one.eml"], set()),
        (["train train.csv -o out.model"], {"pyarrow", "scipy"}),
        (["learn kept.model one.eml --label-as food"], {"pyarrow"}),
    ],
)
def test_the_commands_load_nothing_heavy_for_csv_and_mail(run, commands, needed):
    """But for PyArrow, where there is a rows file to write."""
    Path("one.eml").write_text("Subject: rain\nContent-Type: text/html\n\n<p>cloud</p>\n")
    run("train train.csv -o kept.model")
    script = """
        import sys
        from guileless.cli import main

        for command in sys.argv[1:]:
            sys.argv[1:] = command.split()
            try:
                main()
            except SystemExit as stop:
                assert not stop.code
        print(*sys.modules)
    """
    loaded = output_of(python(script, *commands)).splitlines()[-1].split()
    assert "guileless._core" in loaded
    assert HEAVY & set(loaded) == needed
