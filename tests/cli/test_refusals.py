"""Bad input ends with exit status 2 and a message, and leaves every file as it was."""

import os
from pathlib import Path

import pytest
from corpora import TINY

from guileless import TextNB

REFUSED = {
    "train absent.csv": "absent.csv",
    "train empty.csv": "empty.csv",
    "train header.csv": "header.csv",
    "train tiny.model": "tiny.model",
    "train one-class.csv -o tiny.model": "'weather'",
    "train unclosed.csv -o tiny.model": "line 3",
    "train train.csv --test absent.csv -o tiny.model": "absent.csv",
    "train train.csv --grid classic --test unclosed.csv -o tiny.model": "line 3",
    "train train.csv --text body": "'text', 'label'",
    "train train.csv --group author": "author",
    "train train.csv --time label": "label",
    "train train.csv --encoding klingon": "klingon",
    "train train.csv --format doc": "parquet",
    "train train.csv --grid huge": "classic",
    "train train.csv --scoring auc": "f1_macro",
    "train train.csv --folds 1": "from 2",
    "train train.csv --folds many": "--folds",
    "train train.csv --seed -1": "whole number",
    "train train.csv --tune-rows 0": "--tune-rows",
    "train train.csv --set alpha": "NAME=V1,V2",
    "train train.csv --set alpha=0": "above 0",
    "train train.csv --set alpha=nan": "above 0",
    "train train.csv --set alpha=1,": "above 0",
    "train train.csv --set alhpa=1": "Did you mean 'alpha'",
    "train train.csv --set ngram_range=2": "LOW-HIGH",
    "train train.csv --set ngram_range=1-99": "<= 8",
    "train train.csv --set stop_words=english": "@words.txt",
    "train train.csv --set stop_words=@absent.txt": "absent.txt",
    "train train.csv --set prior=food:1": "'sport'",
    "train train.csv --set alpha=1 --set mix=0.5": "different smoothings",
    "train train.csv --grid default --set complement=true --set mix=0.5": "additive",
    "train train.csv --positive food": "--max-false-positives",
    "train train.csv --positive spam --max-false-positives 0.1": "'food', 'sport'",
    "train train.csv --positive food --max-false-positives 1": "between 0 and 1",
    "train train.csv -o absent/out.model": "doesn't exist",
    "train train.csv -o .": "folder",
    "train train.csv -o same --report same": "same name",
    "train train.csv --out-of-fold held.doc": "parquet",
    "predict absent.model test.csv": "absent.model",
    "predict test.csv tiny.model": "isn't a guileless model",
    "predict cut.model test.csv": "damaged",
    "predict tiny.model unclosed.csv -o test.csv": "line 3",
    "predict tiny.model test.csv -o out.doc": "parquet",
    "predict tiny.model test.csv --min-confidence 80": "from 0 to 1",
    "predict tiny.model test.csv --min-confidence nan": "from 0 to 1",
    "evaluate tiny.model unlabelled.csv": "--label",
    "evaluate tiny.model header.csv": "header.csv",
    "evaluate tiny.model one-class.csv": "'weather'",
    "explain cut.model": "damaged",
    "explain tiny.model --table ratios.doc": "parquet",
    "learn absent.model test.csv": "absent.model",
    "learn tiny.model unlabelled.csv": "--label",
    "learn tiny.model unclosed.csv": "line 3",
    "learn tfidf.model test.csv": "depend on the other rows",
    "forget tfidf.model tiny.csv": "depend on the other rows",
    "forget tiny.model tiny.csv": "every row",
    "merge tiny.model -o sum.model": "two models",
    "merge tiny.model tfidf.model -o sum.model": "equal settings",
    "merge tiny.model cut.model -o sum.model": "damaged",
    "tune train.csv": "tune",
}


@pytest.mark.parametrize(("command", "message"), REFUSED.items(), ids=REFUSED)
def test_bad_input(refusal, write, command, message):
    Path("empty.csv").touch()
    Path("unclosed.csv").write_text('text,label\nrain,weather\n"goal,sport\nwind,weather\n')
    Path("cut.model").write_bytes(Path("tiny.model").read_bytes()[:-1])
    write("header.csv", [], [])
    write("unlabelled.csv", TINY.texts)
    write("one-class.csv", TINY.texts, ["weather"] * 3)
    TextNB(weighting="tfidf").fit(*TINY).save("tfidf.model")
    assert message in refusal(command)


@pytest.mark.parametrize(
    "command",
    [
        "train train.csv -o train.csv",
        "train train.csv -o mail/../train.csv",
        "train train.csv -o link.csv",
        "train train.csv --test test.csv --report test.csv",
        "train train.csv --out-of-fold train.csv",
        "train train.csv --set stop_words=@words.txt -o words.txt",
        "train mail -o mail/sport/1.txt",
        "predict tiny.model train.csv -o train.csv",
        "predict tiny.model link.csv -o train.csv",
        "predict model.json train.csv -o model.json",
        "evaluate tiny.model test.csv --report test.csv",
        "evaluate tiny.model test.csv --report tiny.model",
        "explain model.json --table model.json",
        "merge tiny.model model.json -o model.json",
    ],
)
def test_a_command_never_overwrites_its_input(refusal, command):
    os.symlink("train.csv", "link.csv")
    Path("model.json").write_bytes(Path("tiny.model").read_bytes())
    Path("words.txt").write_text("w0\n")
    for n, (text, label) in enumerate(zip(TINY.texts * 2, TINY.labels * 2, strict=True)):
        Path("mail", label).mkdir(parents=True, exist_ok=True)
        Path("mail", label, f"{n // 2}.txt").write_text(f"{text} {n}")
    assert "input" in refusal(command)


def test_a_model_never_replaces_a_data_file(refusal):
    assert "Won't replace the data file test.csv" in refusal("train train.csv -o test.csv")
    assert "Won't replace" in refusal("merge tiny.model tiny.model -o test.csv")


def test_a_report_needs_a_name_that_says_what_it_is(refusal):
    assert "end its name with .html" in refusal("train train.csv --report report.pdf")


def test_a_faulty_test_file_is_refused_before_tuning(refusal, write, monkeypatch):
    write("unlabelled.csv", ["w1 w2", "w3"])
    monkeypatch.setattr("guileless.cli.train.train", None)
    assert "unlabelled.csv" in refusal("train train.csv --test unlabelled.csv")
