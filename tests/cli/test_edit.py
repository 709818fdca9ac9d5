"""`learn`, `forget` and `merge`."""

import subprocess
import sys
from pathlib import Path

import pytest
from checks import assert_same_model
from corpora import TINY, Corpus, topics

from guileless import TextNB, load

TRAIN, MORE = topics(), topics(40, seed=1)


def assert_holds(corpus, path="tiny.model"):
    assert_same_model(load(path), TextNB().fit(*corpus))


def test_a_tuned_model_learns_and_forgets(run, monkeypatch):
    run("train train.csv --members nb -o out.model")
    monkeypatch.setattr("guileless.data.table.CHUNK_ROWS", 7)
    for command, said, corpus in [
        ("learn", "Learned", TRAIN.plus(MORE)),
        ("forget", "Forgot", TRAIN),
    ]:
        result = run(f"{command} out.model test.csv")
        assert f"{said} 40 rows" in result.out
        assert "forecast" in result.err
        model = load("out.model")
        assert_same_model(model.best_estimator_, TextNB(**model.best_params_).fit(*corpus))
    assert run("evaluate out.model test.csv --json").json["changed_since_tuning"]


@pytest.mark.parametrize("skip", [False, True])
def test_a_cumulative_export(run, write, monkeypatch, skip):
    monkeypatch.setattr("guileless.data.table.CHUNK_ROWS", 2)
    export = TINY.plus(Corpus(["goal match", "hail"], ["sport", "weather"]))
    write("export.csv", *export)
    result = run("learn tiny.model export.csv" + " --skip-seen" * skip)
    assert ("Left out 3 that had" if skip else "3 had") + " been learned before" in result.out
    assert_holds(export if skip else TINY.plus(export))


def test_skipping_every_row_changes_nothing(run):
    before = Path("tiny.model").read_bytes()
    assert "Learned 0 rows" in run("learn tiny.model tiny.csv --skip-seen").out
    assert Path("tiny.model").read_bytes() == before


def test_label_as_labels_a_single_message(run):
    Path("one.eml").write_text("From: cook@example.org\nSubject: soup\n\nbread and soup\n")
    assert "New classes: 'food'" in run("learn tiny.model one.eml --label-as food").err
    assert run("predict tiny.model one.eml").rows[0]["prediction"] == "food"
    run("forget tiny.model one.eml --label-as food")
    assert_holds(TINY)


def test_a_text_learned_under_another_label_gets_a_notice(run):
    assert "another label" in run("learn tiny.model - --label-as weather", stdin="goal match\n").err
    assert_holds(TINY.plus(Corpus(["goal match"], ["weather"])))


@pytest.mark.parametrize(
    ("known", "in_file"),
    [([1, 1, 0], "1.0"), (["Rain", "Rain", "Goal"], " rain"), ([True, True, False], "true")],
)
def test_a_files_labels_join_the_models_classes(run, write, known, in_file):
    TextNB().fit(TINY.texts, known).save("out.model")
    write("more.csv", ["hail"], [in_file])
    run("learn out.model more.csv")
    assert_holds(Corpus([*TINY.texts, "hail"], [*known, known[0]]), "out.model")


def test_forget_names_the_row_that_was_never_learned(refusal, write):
    write("gone.csv", ["cloud wind", "no label", "rain rain rain"], ["weather", "", "sport"])
    assert "Row 3 was never learned as 'sport'" in refusal("forget tiny.model gone.csv")


def test_merge(run):
    TextNB().fit(*TRAIN).save("a.model")
    TextNB().fit(*MORE).save("b.model")
    assert "163 rows in 3 classes" in run("merge tiny.model a.model b.model -o sum.model").out
    assert_holds(TINY.plus(TRAIN).plus(MORE), "sum.model")
    assert_holds(TINY)


@pytest.mark.slow
def test_commands_at_once_lose_nothing(write):
    """The model is large enough that, without a lock, their loads and saves would overlap."""
    corpus = Corpus(
        [" ".join(f"w{row}x{n}" for n in range(100)) for row in range(1000)], ["a"] * 1000
    )
    TextNB().fit(*corpus).save("shared.model")
    for n in range(3):
        write(f"part{n}.csv", *(part := topics(30, seed=n)))
        corpus = corpus.plus(part)
    command = [sys.executable, "-m", "guileless", "learn", "shared.model"]
    children = [subprocess.Popen([*command, f"part{n}.csv"]) for n in range(3)]
    assert [child.wait(300) for child in children] == [0, 0, 0]
    assert_holds(corpus, "shared.model")
