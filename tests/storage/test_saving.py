"""However a save ends, the file holds the old model or the new one, whole."""

import os
import stat
from itertools import groupby

import pytest
from checks import output_of, python
from corpora import TINY

from guileless import TextNB, load
from guileless.errors import InputError

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and file modes")


@pytest.fixture
def paths(tmp_path):
    old, new = tmp_path / "old.model", tmp_path / "new.model"
    TextNB().fit(*TINY).save(old)
    TextNB().fit([f"word{n}" for n in range(5000)], ["a", "b"] * 2500).save(new)
    return old, new


@pytest.mark.slow
def test_a_kill_at_any_point(paths):
    """Forked children kill themselves just before and just after each call to the system."""
    script = """
        import filelock, itertools, os, pathlib, signal, sys
        from guileless.storage import load_model, save_model

        target, source = map(pathlib.Path, sys.argv[1:])
        names = {target.read_bytes(): "old", source.read_bytes(): "new"}
        old, model = target.read_bytes(), load_model(source)

        def save_until(step):
            calls = itertools.count()
            def watch(frame, event, function):
                if event.startswith("c_"):
                    module = function.__module__ or type(function.__self__).__module__
                    if module in ("posix", "io", "_io") and next(calls) == step:
                        os.kill(os.getpid(), signal.SIGKILL)
            sys.setprofile(watch)
            save_model(model, target)
            os._exit(0)

        for step in itertools.count():
            target.write_bytes(old)
            if os.fork() == 0:
                save_until(step)
            status = os.wait()[1]
            print(names.get(target.read_bytes(), "damaged"))
            if not os.WIFSIGNALED(status):
                sys.exit(status)
    """
    outcomes = output_of(python(script, *paths)).split()
    assert [outcome for outcome, _ in groupby(outcomes)] == ["old", "new"]
    assert outcomes.count("old") > 10


def test_a_write_that_fails_halfway_leaves_the_old_file_and_nothing_else(paths, tmp_path):
    script = """
        import resource, sys
        from guileless.storage import load_model, save_model

        model = load_model(sys.argv[2])
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
        try:
            save_model(model, sys.argv[1])
        except OSError as error:
            print(error.strerror)
    """
    assert output_of(python(script, *paths)) == "File too large\n"
    assert load(paths[0]).classes_.tolist() == ["sport", "weather"]
    assert set(tmp_path.iterdir()) == set(paths)


def test_saving_through_a_link_keeps_the_link_and_the_files_mode(paths, tmp_path):
    old, new = paths
    old.chmod(0o600)
    (link := tmp_path / "current.model").symlink_to(old)
    load(new).save(link)
    assert link.is_symlink()
    assert old.read_bytes() == new.read_bytes()
    assert stat.S_IMODE(old.stat().st_mode) == 0o600


@pytest.mark.parametrize(("name", "message"), [(".", "is a folder"), ("no/m", "doesn't exist")])
def test_a_path_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        TextNB().fit(*TINY).save(tmp_path / name)
