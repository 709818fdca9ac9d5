"""The wheel with its few packages, in the empty environment that `make test-wheel` sets up."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from corpora import topics
from numpy.testing import assert_allclose

from guileless import TextClassifier

LIGHT = Path(os.environ.get("LIGHT_ENVIRONMENT", ""))
pytestmark = pytest.mark.skipif(not LIGHT.name, reason="make test-wheel runs these")


@pytest.fixture(scope="module")
def model():
    return TextClassifier(cv=3).fit(*topics())


@pytest.fixture(params=["freeze", "save"])
def path(request, model, tmp_path):
    getattr(model, request.param)(tmp_path / "model")
    return tmp_path / "model"


def run(program, *arguments, stdin=b""):
    command, bare = [LIGHT / "bin" / program, *arguments], {"PATH": str(LIGHT / "bin")}
    return subprocess.run(command, input=stdin, capture_output=True, env=bare, cwd=LIGHT)


def test_it_holds_the_documented_packages_and_is_under_100_mb():
    manual = (Path(__file__).parents[2] / "docs" / "deploy.md").read_text("utf-8")
    documented = re.search(r"pip install --no-deps \S+ (.*)", manual)[1].split()
    installed = {folder.name.split("-")[0] for folder in LIGHT.rglob("*.dist-info")}
    assert installed == {"guileless", *documented}
    files = [file for file in LIGHT.rglob("*") if file.is_file() and not file.is_symlink()]
    assert sum(file.stat().st_size for file in files) < 100e6


def test_the_wheel_is_manylinux_and_has_every_notice_and_page():
    (about,) = LIGHT.rglob("guileless-*.dist-info")
    assert "-manylinux_" in (about / "WHEEL").read_text()
    notices = "".join(file.read_text() for file in about.rglob("licenses/*.txt"))
    assert "Wenzel Jakob" in notices
    assert "Thibaut Goetghebuer-Planchon" in notices
    assert (about.parent / "guileless/server/page/page.js").exists()


def test_the_predictor_gives_the_estimators_answers(model, path):
    program = """if True:
        import json, sys
        from guileless import Predictor
        predictor, texts = Predictor.load(sys.argv[1]), json.load(sys.stdin)
        why = predictor.explain(texts[0]).prediction
        print(json.dumps([predictor.predict_proba(texts).tolist(), why]))
    """
    texts = topics(20, seed=1).texts
    done = run("python", "-c", program, path, stdin=json.dumps(texts).encode())
    assert done.stderr == b""
    probabilities, why = json.loads(done.stdout)
    assert_allclose(probabilities, model.predict_proba(texts), atol=1e-3)
    assert why == model.predict(texts)[0]


def test_the_filter_reads_html_in_an_undeclared_charset(path):
    message = b"Subject: w1\nContent-Type: text/html\n\n<p>w2 tr\xe8s d\xe9j\xe0 vu</p>\n"
    done = run("guileless", "filter", path, stdin=message)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.startswith(b"X-Guileless-Label: ")
    assert done.stdout.endswith(message)


def test_other_commands_say_what_is_missing():
    done = run("guileless", "train", "rows.csv")
    assert done.returncode == 2
    assert b"A light install has one command" in done.stderr
