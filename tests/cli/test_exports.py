"""Models of labelling tools' exports and of several columns, through their whole life."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from corpora import tagged, topics

from guileless import Predictor, TextClassifier, load
from guileless.errors import InputError

TRAIN, TEST = topics(200, signal=0.7, longest=24), topics(100, seed=1, signal=0.7, longest=24)


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))


def write_tasks(name, corpus):
    write_lines(
        name,
        (
            {"data": {"text": text}, "annotations": [{"result": [{"value": {"choices": [label]}}]}]}
            for text, label in zip(*corpus, strict=True)
        ),
    )


def test_label_studios_export_serves_every_command(run, write):
    write_tasks("tasks.jsonl", TRAIN)
    write_tasks("more.jsonl", TEST)
    write("plain.csv", *TRAIN)
    write("more.csv", *TEST)
    report = run("train tasks.jsonl --test more.jsonl -o m.model --doubts doubts.csv --json").json
    assert (
        report["test"]["score"]
        == run("train plain.csv --test more.csv --json").json["test"]["score"]
    )
    assert run("evaluate m.model more.csv --json").json["test"]["score"] == report["test"]["score"]
    assert run("survey m.model more.jsonl --label choices --json").json["labelled"] == 100
    assert list(run("predict m.model more.jsonl").rows[0])[:3] == [
        "data.text",
        "annotations",
        "prediction",
    ]

    doubts = list(csv.DictReader(Path("doubts.csv").read_text().splitlines()))
    mended = [row | {"choices": row["suggested"]} for row in doubts]
    with open("doubts.csv", "w", newline="") as file:
        csv.writer(file).writerows([mended[0], *(row.values() for row in mended)])
    assert f"Moved {len(doubts)} row" in run("learn m.model doubts.csv --relabel").out
    assert "Learned 100 rows" in run("learn m.model more.jsonl").out


def test_prodigys_rejected_rows_are_predicted_but_not_learned(run):
    rows = [{"text": t, "label": y, "answer": "accept"} for t, y in zip(*TRAIN, strict=True)]
    rows += [{"text": t, "label": "food", "answer": "reject"} for t in TEST.texts]
    write_lines("rows.jsonl", rows)
    assert run("train rows.jsonl -o m.model --json").json["data"]["rows"] == 200
    assert len(run("predict m.model rows.jsonl").rows) == 300
    assert len(run("predict m.model rows.jsonl --where answer=reject").rows) == 100


def test_labels_that_were_not_asked_count_neither_in_training_nor_in_a_test(run):
    def partly_asked(corpus):
        for row, own in enumerate(corpus.labels):
            yield {
                name: int(name in own) for name in ["docs", "windows", "bug"][: 2 + (row % 3 == 0)]
            }

    tags = {"bug": 0.5, "docs": 0.3, "windows": 0.2}
    train, test = tagged(900, tags=tags), tagged(600, seed=1, tags=tags)
    for name, corpus in (("a", train), ("b", test)):
        cats = zip(corpus.texts, partly_asked(corpus), strict=True)
        write_lines(f"{name}.jsonl", ({"text": text, "cats": own} for text, own in cats))
    report = run("train a.jsonl --test b.jsonl -o m.model --json").json
    whole = TextClassifier().fit(*train).score(*test)
    in_python = TextClassifier().fit(train.texts, list(partly_asked(train)))
    for score in (load("m.model").score(*test), in_python.score(*test), report["test"]["score"]):
        assert score == pytest.approx(whole, abs=0.04)


def test_one_label_that_is_given_or_not(run):
    def rows(corpus):
        return corpus.texts, [["sport"] * (label == "sport") for label in corpus.labels]

    write_lines("a.jsonl", ({"text": t, "label": y} for t, y in zip(*rows(TRAIN), strict=True)))
    report = run("train a.jsonl -o m.model --details --report page.html")
    run("freeze m.model -o m.frozen")
    assert "sport" in report.out
    assert load("m.model").score(*rows(TEST)) > 0.85
    assert Predictor.load("m.frozen").predict(TEST.texts) == load("m.model").predict(TEST.texts)


def test_positions_are_not_learned_into_a_model_of_names(run, refusal):
    write_lines("a.jsonl", [{"text": "rain", "label": [1, 0]}])
    assert "by their position" in refusal("learn tiny.model a.jsonl")


def test_a_model_of_two_columns_goes_by_their_names(run, refusal, write):
    titles = [text[:9] for text in TRAIN.texts]
    write_lines(
        "a.jsonl",
        ({"title": a, "body": b, "label": y} for a, b, y in zip(titles, *TRAIN, strict=True)),
    )
    write_lines(
        "b.jsonl",
        ({"head": a, "body": b, "label": y} for a, b, y in zip(titles, *TRAIN, strict=True)),
    )
    write_lines(
        "c.jsonl",
        ({"head": a, "message": b, "label": y} for a, b, y in zip(titles, *TRAIN, strict=True)),
    )
    run("train a.jsonl --text title --text body -o m.model")
    for command in ("predict", "evaluate", "learn", "forget", "survey"):
        assert "trained on the columns 'title', 'body'" in refusal(f"{command} m.model c.jsonl")

    def confidences(arguments):
        lines = run(f"predict m.model {arguments}").out.splitlines()
        return [json.loads(line)["confidence"] for line in lines]

    expected = confidences("a.jsonl --json")
    for flag in ("--json", "--stream"):
        assert confidences(f"c.jsonl --text head --text message {flag}") == expected
        assert confidences(f"b.jsonl --text body --text head {flag}") == expected


def test_a_model_of_subjects_reads_the_subjects_of_mail(run):
    for n, (text, label) in enumerate(zip(*TRAIN, strict=True)):
        Path("mail", label).mkdir(parents=True, exist_ok=True)
        Path("mail", label, f"{n:03}.eml").write_text(f"Subject: {text}\n\n{TEST.texts[n % 100]}")
    run("train mail --text subject -o m.model")
    rows = run("predict m.model mail").rows
    expected = load("m.model").predict_proba([row["subject"] for row in rows]).max(1)
    assert np.median(np.abs([float(row["confidence"]) for row in rows] - expected)) < 1e-6
    assert "Left out 200 that had been learned before" in run("learn m.model mail --skip-seen").out
    assert "Forgot" in run("forget m.model mail --where label=food").out


def test_codes_are_kept_apart_and_amounts_are_binned():
    random = np.random.default_rng(0)
    codes, amounts = random.choice(9000, 60, replace=False) + 1000, random.integers(500, size=700)
    code = random.integers(60, size=700)
    for field, labels, least in ((codes[code], code % 3, 0.99), (amounts, amounts // 170, 0.85)):
        table = {"text": topics(700).texts, "product": field.tolist()}
        train, test = (
            {k: v[rows] for k, v in table.items()} for rows in (slice(500), slice(500, None))
        )
        model = TextClassifier(fields=["product"]).fit(train, labels[:500])
        assert model.score(test, labels[500:]) >= least


@pytest.mark.parametrize("trained", [(False, True), (0, 1), ("No", "Yes")])
def test_a_field_of_yes_and_no_takes_any_spelling(tmp_path, trained):
    table = {"text": TRAIN.texts, "vip": trained * 100}
    model = TextClassifier(fields=["vip"]).fit(table, ["usual", "urgent"] * 100)
    model.freeze(tmp_path / "frozen")
    given = {"text": ["w1"] * 8, "vip": [0, 1, False, True, "no", "YES", 0.0, "1.0"]}
    for each in (model, Predictor.load(tmp_path / "frozen")):
        assert each.predict(given).tolist() == ["usual", "urgent"] * 4


def test_too_many_labels_for_so_many_rows_are_refused():
    labels = [[row % 4999, (row + 7) % 4999] for row in range(15_003)]
    with pytest.raises(InputError, match="at most 16,000,000"):
        TextClassifier().fit([f"w{row}" for row in range(15_003)], labels)
