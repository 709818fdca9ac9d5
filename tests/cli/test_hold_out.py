"""`train --hold-out`."""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from corpora import Corpus, topics
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score

from guileless import TextNB, load
from guileless.training import hold_out

CORPUS = topics(300, longest=30)
CORPUS = Corpus([f"{text} row{i}" for i, text in enumerate(CORPUS.texts)], CORPUS.labels)
QUICK = "--set alpha=1 --no-calibrate -o out.model --json"


def trained_rows():
    """Each text has a word of its own."""
    words = load("out.model").ratio_table()["word"].to_pylist()
    return sorted({int(word[3:]) for word in words if word.startswith("row")})


def set_aside(rows=300):
    return sorted(set(range(rows)) - set(trained_rows()))


def test_it_equals_training_and_testing_on_two_files(run, write):
    write("all.csv", *CORPUS)
    result = run(f"train all.csv --hold-out 0.2 {QUICK} --out-of-fold held.csv")
    kept, aside = trained_rows(), set_aside()
    assert result.json["set_aside"] == len(aside) == 60
    assert "trained without the test rows" in result.err
    assert "without the 60 set aside" in str(load("out.model").report_)
    assert {error["row"] - 1 for error in result.json["test"]["confident_errors"]} <= set(aside)
    assert len(list(csv.DictReader(Path("held.csv").read_text().splitlines()))) == 240
    for label, rows in Counter(CORPUS.take(aside).labels).items():
        assert rows == pytest.approx(0.2 * CORPUS.labels.count(label), abs=1)

    write("a.csv", *CORPUS.take(kept))
    write("b.csv", *CORPUS.take(aside))
    apart = run(f"train a.csv --test b.csv {QUICK}").json
    assert apart["forecast"] == result.json["forecast"]
    assert apart["test"]["confusion"] == result.json["test"]["confusion"]


def test_a_stream_standard_input_and_another_order_set_the_same_rows_aside(run, write):
    write("all.csv", *CORPUS)
    write("reversed.csv", *CORPUS.take(range(299, -1, -1)))
    run(f"train all.csv --hold-out 0.3 {QUICK}")
    kept = trained_rows()
    expected = TextNB().fit(*CORPUS.take(kept)).predict_proba(CORPUS.texts)
    for source in ("all.csv --tune-rows 50", "- --tune-rows 50", "-", "reversed.csv"):
        run(f"train {source} --hold-out 0.3 {QUICK}", stdin=Path("all.csv").read_bytes())
        assert load("out.model").predict_proba(CORPUS.texts) == pytest.approx(expected)
    run(f"train all.csv --hold-out 0.3 --seed 1 {QUICK}")
    assert trained_rows() != kept


def test_copies_stay_on_one_side(run, write):
    write("all.csv", *CORPUS.plus(CORPUS.take(range(100))))
    test = run(f"train all.csv --hold-out 0.25 {QUICK}").json["test"]
    assert test["overlap"]["rows"] == 0
    assert test["rows"] == pytest.approx(100, abs=2)


def test_groups_stay_whole(run, write):
    groups = [f"g{row % 20}" if row < 280 else "" for row in range(300)]
    write("all.csv", *CORPUS, who=groups)
    run(f"train all.csv --hold-out 0.3 --group who {QUICK}")
    assert {groups[i] for i in set_aside()} & {groups[i] for i in trained_rows()} <= {""}
    assert len(set_aside()) == pytest.approx(90, abs=14)


@pytest.mark.parametrize("flags", ["", "--tune-rows 100"])
def test_with_times_it_takes_the_latest_and_a_class_found_only_there_is_not_learned(
    run, write, flags
):
    days = ["", *(str((300 - row) // 10) for row in range(1, 300))]
    write("all.csv", CORPUS.texts, [CORPUS.labels[0], "a new", *CORPUS.labels[2:]], day=days)
    result = run(f"train all.csv --hold-out 0.2 --time day {flags} {QUICK}")
    assert set_aside() == list(range(1, 61))
    assert list(result.json["data"]["classes"]) == ["food", "sport", "weather"]
    assert "doesn't know the test labels 'a new'" in result.err


def test_a_file_of_many_batches_gives_its_share(run, write):
    rows = 70_000
    write("long.csv", [f"w{row % 2} t{row // 2}" for row in range(rows)], ["a", "b"] * (rows // 2))
    report = run(f"train long.csv --hold-out 0.2 --tune-rows 50 {QUICK}").json
    assert report["test"]["rows"] == pytest.approx(0.2 * rows, rel=0.03)
    assert report["test"]["rows"] + report["data"]["rows"] == rows


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--hold-out 0.2 --test test.csv", "Use one of them"),
        ("--hold-out 20", "between 0 and 1"),
        ("--hold-out 0", "between 0 and 1"),
        ("--hold-out nan", "between 0 and 1"),
        ("--hold-out 0.001", "larger share"),
        ("--hold-out 0.2 --time same", "two different times"),
        ("--hold-out 0.1 --time by_label", "fewer than two classes"),
    ],
)
def test_refusals(refusal, write, flags, cause):
    write("all.csv", *CORPUS, same=[1] * 300, by_label=list(map(len, CORPUS.labels)))
    assert cause in refusal(f"train all.csv --text text --label label {flags} -o out.model")


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), st.floats(0.01, 0.99))
def test_each_class_gives_its_share_and_keeps_a_row(labels, share):
    labels = np.array(labels)
    chosen = hold_out._share_of_each_class(np.arange(len(labels)), labels, share)
    for label in set(labels):
        own = chosen[labels == label]
        assert not own.all()
        assert abs(own.sum() - share * len(own)) <= 2


def test_one_run_has_the_test_scores_with_and_without_undersampling(run, write):
    train, test = topics(300), topics(200, seed=1)
    write("a.csv", *train)
    write("b.csv", *test)
    command = "train a.csv --test b.csv --grid classic"
    report = run(f"{command} --json").json
    shown = run(f"{command} --report page.html").out
    assert [each["balance"] for each in report["balance"]] == ["none", "undersample", "reweight"]
    for chosen, tested in zip(report["balance"], report["test"]["balance"], strict=True):
        predicted = TextNB(**chosen["settings"]).fit(*train).predict(test.texts)
        accuracy = accuracy_score(test.labels, predicted)
        f1_macro = f1_score(test.labels, predicted, average="macro")
        assert (tested["accuracy"], tested["f1_macro"]) == pytest.approx((accuracy, f1_macro))
        assert re.search(rf"{accuracy:.3f} +{f1_macro:.3f}", shown)
    assert "Test macro-F1" in Path("page.html").read_text("utf-8")
