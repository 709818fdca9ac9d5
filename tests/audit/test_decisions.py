"""The decision rule, the false-positive limit, and declining to answer."""

import csv
import json

import numpy as np
import pytest
from audit.planted import draw, fit
from corpora import topics
from simulated import Source
from sklearn.metrics import balanced_accuracy_score

from guileless import evaluate


def test_the_rule_serves_the_metric_on_fresh_rows():
    source = Source(0, (12, 1), signal=0.25)
    model = fit(*draw(source, 2500), scoring="balanced_accuracy")
    texts, labels = draw(source, 4000)
    likeliest = balanced_accuracy_score(labels, model.predict_proba(texts).argmax(1))
    assert model.score(texts, labels) > likeliest + 0.05


@pytest.mark.parametrize("calibrate", [True, False])
@pytest.mark.parametrize("shares", [(1, 1), (2, 2, 1)])
def test_the_limit_holds_on_fresh_rows_and_is_used_up(shares, calibrate):
    rates = []
    for seed in range(6):
        source = Source(seed, shares, length=15)
        model = fit(*draw(source, 1500), positive=1, max_false_positives=0.02, calibrate=calibrate)
        texts, labels = draw(source, 3000)
        rates.append(np.mean(model.predict(texts)[labels != 1] == 1))
    # Each threshold rests on about 800 rows, so the mean of six has a standard error of 0.0025.
    assert np.mean(rates) == pytest.approx(0.02, abs=0.0075)


def test_the_report_says_what_gets_through():
    source = Source(0, (2, 2, 1))
    model = fit(*draw(source, 600), positive=1, max_false_positives=0.05)
    texts, labels = draw(source, 1000)
    report, flagged = evaluate(model, texts, labels), model.predict(texts) == 1
    rates = report.to_dict()["test"]["false_positives"]
    assert rates["rate"] == pytest.approx(flagged[labels != 1].mean())
    assert rates["missed"] == pytest.approx(1 - flagged[labels == 1].mean())
    assert f"{rates['missed']:.1%} of 1 gets through" in str(report)
    assert "Too few rows" not in str(report)


def test_the_report_says_when_rows_are_too_few_for_the_limit():
    texts, labels = draw(Source(0), 400)
    printed = " ".join(
        str(fit(texts, labels, positive=1, max_false_positives=0.001).report_).split()
    )
    others = np.sum(labels == 0)
    assert f"Too few rows to support that rate: {others} others, where it takes 3,000" in printed


def test_the_answering_table_matches_min_confidence(command):
    line = "train train.csv --test test.csv -o topics.model --json"
    report = json.loads(command(line, train=topics(400), test=topics(300, seed=1)))
    table = report["test"]["answering"]
    assert len(table) > 15
    for point in table[::3]:
        out = command(f"predict topics.model test.csv --min-confidence {point['min_confidence']}")
        answers = [row for row in csv.DictReader(out.splitlines()) if row["prediction"]]
        right = [row["prediction"] == row["label"] for row in answers]
        assert point["answered"] == pytest.approx(len(answers) / 300)
        assert point["accuracy"] == pytest.approx(np.mean(right))
