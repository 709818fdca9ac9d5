"""Whatever a command writes to, and however it ends, no work is lost and no litter is left."""

import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from checks import counts_of
from corpora import TINY

from guileless import TextNB, load
from guileless.storage import locked

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals, owners and /dev")
GUILELESS = [sys.executable, "-m", "guileless"]
WRITERS = [
    "learn tiny.model tiny.csv",
    "train train.csv --no-blend -o tiny.model",
    "merge a.model b.model -o tiny.model",
]


@pytest.fixture(autouse=True)
def other_models(folder):
    for name in "ab":
        TextNB().fit([name], [name]).save(f"{name}.model")


@pytest.mark.parametrize("command", [*WRITERS[1:], None])
def test_a_model_written_during_a_learn_is_the_one_that_stays(run, command):
    with ThreadPoolExecutor(1) as pool:
        with locked("tiny.model"):
            learner = load("tiny.model").partial_fit(["late"], ["learned"])
            job = (run, command) if command else (load("a.model").save, "tiny.model")
            writer = pool.submit(*job)
            assert not wait([writer], 0.7).done
            learner.save("tiny.model")
            assert not wait([writer], 0.15).done
        writer.result(60)
    assert "learned" not in load("tiny.model").classes_
    assert not list(Path().glob(".*"))


def test_many_writers_never_hold_the_lock_together():
    def add_one(_):
        with locked("count"):
            count = int(Path("count").read_text())
            time.sleep(0.001)
            Path("count").write_text(str(count + 1))

    Path("count").write_text("0")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(100)))
    assert Path("count").read_text() == "100"


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root changes owners")
@pytest.mark.parametrize("command", WRITERS)
def test_the_owner_and_the_mode_stay(run, command):
    os.chown("tiny.model", 1234, 5678)
    os.chmod("tiny.model", 0o640)
    run(command)
    status = os.stat("tiny.model")
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 5678, 0o640)


@pytest.mark.parametrize(
    "command", [*WRITERS, "forget tiny.model tiny.csv", "predict a.model tiny.csv -o test.csv"]
)
def test_a_read_only_file_is_refused(refusal, command):
    for name in ("tiny.model", "test.csv"):
        os.chmod(name, 0o444)
    assert "it is read-only" in refusal(command)


@pytest.mark.parametrize(
    "command",
    [
        "predict absent.model absent.csv -o no/out.csv",
        "merge absent.model missing.model -o no/out.model",
        "explain absent.model --table no/out.csv",
        "train absent.csv -o /proc/out.model",
    ],
)
def test_an_unwritable_output_is_refused_before_anything_is_read(refusal, command):
    assert "Can't write" in refusal(command)


@pytest.mark.parametrize(
    ("command", "work"),
    [
        ("predict tiny.model train.csv -o out.xlsx", "guileless.cli.predict.open_writer"),
        ("train train.csv --out-of-fold out.xlsx", "guileless.cli.train.train"),
    ],
)
def test_too_many_rows_for_a_sheet_are_refused_first(refusal, monkeypatch, command, work):
    monkeypatch.setattr("guileless.data.xlsx_writer._MAX_ROWS", 20)
    monkeypatch.setattr(work, None)
    assert "A sheet holds at most 20 rows" in refusal(command)


@pytest.mark.parametrize(("rows", "limit"), [(1, 3000), (1000, 20_000)])
def test_a_failed_write_of_a_workbook(write, rows, limit):
    import resource

    write("many.csv", [f"rain {n}" for n in range(rows)])
    before = set(os.listdir())
    ended = subprocess.run(
        [*GUILELESS, "predict", "tiny.model", "many.csv", "--text", "text", "-o", "x.xlsx"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        env=os.environ | {"TMPDIR": os.getcwd(), "PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
    )
    assert (ended.returncode, ended.stderr) == (2, "Error: File too large.\n")
    assert set(os.listdir()) == before


@pytest.mark.parametrize("name", ["-", "/dev/stdout", "/dev/fd/1"])
def test_names_for_standard_output(run, refusal, name):
    assert run("predict tiny.model tiny.csv -o", name).out == run("predict tiny.model tiny.csv").out
    assert "standard output" in refusal("train train.csv -o", name)
    assert not Path("-").exists()


def test_an_open_stream_is_appended_to(run):
    expected = run("predict tiny.model tiny.csv").out
    Path("all.csv").write_text("earlier\n")
    with open("all.csv", "a") as file:
        command = ["predict", "tiny.model", "tiny.csv", "-o"]
        subprocess.run([*GUILELESS, *command, "/dev/stdout"], stdout=file, check=True)
        run(*command, f"/dev/fd/{file.fileno()}")
    assert Path("all.csv").read_text() == "earlier\n" + 2 * expected


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_stopped_command_leaves_no_temporary_file(name):
    script = f"""if True:
        import os, signal
        from guileless.cli import main
        from guileless.data.text_writers import DelimitedWriter

        def write(*_):
            print(*os.listdir(), flush=True)
            signal.raise_signal(signal.{name})

        signal.signal(signal.{name}, signal.SIG_DFL)
        DelimitedWriter.write = write
        main()
    """
    before = set(os.listdir())
    ended = subprocess.run(
        [sys.executable, "-c", script, "predict", "tiny.model", "-", "-o", "out.csv"],
        input=b"rain\n",
        env=os.environ | {"TMPDIR": os.getcwd()},
        capture_output=True,
    )
    assert len(ended.stdout.split()) == len(before) + 2
    assert (ended.returncode, set(os.listdir())) == (128 + getattr(signal, name), before)


def test_skip_seen_is_refused_past_the_rows_that_a_model_remembers(run, refusal, monkeypatch):
    monkeypatch.setattr("guileless.members.seen.MAX_REMEMBERED_ROWS", 30)
    run("learn tiny.model test.csv --skip-seen")
    before = counts_of(load("tiny.model"))
    message = refusal("learn tiny.model test.csv --skip-seen")
    assert f"remembers only 30 of its {40 + len(TINY[0])} rows" in message
    assert counts_of(load("tiny.model")) == before
    assert "At least 30 had been learned" in run("learn tiny.model test.csv").out
