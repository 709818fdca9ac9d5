import csv
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpora import TINY, topics

import guileless
from guileless import TextNB, TextNBCV
from guileless.model.scores import log_softmax
from guileless.stack.softmax.label_noise import estimate_label_noise

GRID = {"alpha": [0.3, 1]}
CLEAN = topics(1000, signal=0.8, longest=30)
SLIPS = range(0, 1000, 20)
NEXT = {"weather": "sport", "sport": "food", "food": "weather"}
GIVEN = [NEXT[label] if row in SLIPS else label for row, label in enumerate(CLEAN.labels)]


def read(name):
    with open(name, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def codes(report):
    return {finding["code"]: finding["evidence"] for finding in report["findings"]}


def test_doubts_are_the_slips_in_the_users_own_columns(run, write):
    # A row of two lines and one without a label, so that lines and rows part ways.
    texts, labels = ["w1\nw2", "w3", *CLEAN.texts], ["weather", "", *GIVEN]
    write("train.csv", texts, labels, id=range(-2, 1000))
    report = run("train train.csv --set alpha=0.3,1 --doubts d.csv --json").json
    doubts = read("d.csv")
    assert list(doubts[0]) == ["text", "label", "id", "row", "suggested", "doubt"]
    assert sum(int(row["id"]) in SLIPS for row in doubts[:50]) >= 45
    lines = Path("train.csv").read_text("utf-8").splitlines()
    for row in doubts[:30]:
        assert lines[int(row["row"]) - 1] == f"{row['text']},{row['label']},{row['id']}"
    assert sum(row["suggested"] == CLEAN.labels[int(row["id"])] for row in doubts[:50]) >= 43
    scores = [float(row["doubt"]) for row in doubts]
    assert scores == sorted(scores, reverse=True)
    assert 40 <= codes(report)["doubtful-labels"]["estimated"] <= 60


def test_doubts_in_python_follow_the_held_out_probabilities():
    model = TextNBCV(GRID).fit(CLEAN.texts, GIVEN)
    p, given = model.oof_proba_, np.searchsorted(model.classes_, GIVEN)
    disputed = np.flatnonzero(p.argmax(1) != given)
    assert model.doubts_.tolist() == sorted(disputed, key=lambda row: p[row, given[row]])


def test_slips_that_run_one_way_are_looked_for_there():
    rng = np.random.default_rng(0)
    truth = rng.integers(0, 2, 5000)
    log_p = log_softmax(np.outer(3 * (2 * truth - 1) + 6**0.5 * rng.standard_normal(5000), [0, 1]))
    slips = rng.random(5000) < 0.1
    one_way = estimate_label_noise(log_p, np.where(slips, 0, truth)).relative_rates
    assert one_way[0] > 5 * one_way[1]
    either_way = estimate_label_noise(log_p, np.where(slips, 1 - truth, truth))
    assert either_way.relative_rates == pytest.approx([1, 1], abs=0.15)
    assert either_way.rate == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("signal", [0, 0.3, 0.8])
def test_hard_rows_are_not_taken_for_slips(signal):
    report = TextNBCV(GRID).fit(*topics(1000, signal=signal)).report_.to_dict()
    assert "doubtful-labels" not in codes(report)


@pytest.mark.parametrize("name", ["d.csv", "d.parquet", "d.xlsx"])
def test_without_doubts_the_file_has_its_header(run, name):
    texts = [f"{word} {n}" for n in range(20) for word in ("rain", "goal")]
    table = pa.table({"text": texts, "label": [1, 2] * 20})
    pq.write_table(table, "easy.parquet")
    assert "Wrote 0 rows" in run(f"train easy.parquet --set alpha=1 --doubts {name}").err
    assert Path(name).stat().st_size > 0


def test_the_doubts_file_comes_back_as_if_the_labels_had_been_right(run, write):
    texts = [f"-{text}" for text in CLEAN.texts]  # which a CSV file escapes
    write("train.csv", texts, GIVEN)
    run("train train.csv --set alpha=1 --no-calibrate --doubts d.csv -o m.model")
    mended = list(GIVEN)
    for row in (doubts := read("d.csv")):
        mended[int(row["row"]) - 2] = row["suggested"]
    command = "learn m.model d.csv --relabel --label suggested"
    assert f"Moved {len(doubts)} rows" in run(command).out
    assert run(command).out.startswith(f"{len(doubts)} rows already had their labels.")
    expected = TextNB().fit(texts, mended).predict_proba(texts)
    assert guileless.load("m.model").predict_proba(texts) == pytest.approx(expected)


def test_a_stack_with_columns_and_fields_is_relabelled_as_by_forget_and_learn(run, write):
    texts, labels = topics(200)
    others = {"title": [f"@{text[:9]}" for text in texts], "desk": ["-", "b"] * 100}
    write("train.csv", texts, labels, **others)
    run("train train.csv --text title --text text --field desk --doubts d.csv -o m.model")
    by_hand, doubts = guileless.load("m.model"), read("d.csv")
    run("learn m.model d.csv --relabel --label suggested")
    table = {"text": texts, **others}
    some = {name: [cells[int(r["row"]) - 2] for r in doubts] for name, cells in table.items()}
    by_hand.forget(some, [row["label"] for row in doubts])
    by_hand.partial_fit(some, [row["suggested"] for row in doubts])
    expected = by_hand.predict_proba(table)
    assert guileless.load("m.model").predict_proba(table) == pytest.approx(expected, abs=1e-6)


def test_relabelling_keeps_weights_and_can_empty_and_add_classes():
    model = TextNB().fit(*TINY, sample_weight=[1, 2, 3])
    model.relabel(["goal match", "cloud wind", "new song"], ["games", "weather", "art"])
    texts, labels = [*TINY.texts, "new song"], ["weather", "weather", "games", "art"]
    expected = TextNB().fit(texts, labels, sample_weight=[1, 2, 3, 1])
    assert model.classes_.tolist() == ["art", "games", "weather"]
    assert model.predict_proba(texts) == pytest.approx(expected.predict_proba(texts))


def test_a_text_under_two_labels_is_never_moved_by_a_guess(run, refusal):
    run("learn tiny.model - --label-as sport", stdin="cloud wind\n")
    command = "learn tiny.model - --relabel --label-as"
    assert "both 'sport' and 'weather'" in refusal(command, "art", stdin="cloud wind\n")
    assert "also holds 1 text" in run(command, "sport", stdin="cloud wind\n").err
