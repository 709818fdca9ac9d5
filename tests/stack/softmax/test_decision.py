"""The decision rule, the false-positive limit, and declining to answer."""

import csv
import json

import numpy as np
import pytest
from audit.planted import draw, fit
from corpora import topics
from scipy.stats import binom
from simulated import Source
from sklearn.metrics import balanced_accuracy_score

from guileless import evaluate
from guileless.stack.softmax.decision import errors_allowed


def test_the_rule_serves_the_metric_on_fresh_rows():
    source = Source(0, (12, 1), signal=0.25)
    model = fit(*draw(source, 2500), scoring="balanced_accuracy")
    texts, labels = draw(source, 4000)
    likeliest = balanced_accuracy_score(labels, model.predict_proba(texts).argmax(1))
    assert model.score(texts, labels) > likeliest + 0.05


@pytest.mark.parametrize("calibrate", [True, False])
@pytest.mark.parametrize("shares", [(1, 1), (2, 2, 1)])
def test_the_limit_holds_on_fresh_rows_with_little_to_spare(shares, calibrate):
    rates = []
    for seed in range(6):
        source = Source(seed, shares, length=15)
        model = fit(*draw(source, 1500), positive=1, max_false_positives=0.02, calibrate=calibrate)
        texts, labels = draw(source, 3000)
        rates.append(np.mean(model.predict(texts)[labels != 1] == 1))
    assert sum(rate <= 0.02 for rate in rates) >= 5
    assert np.mean(rates) > 0.007


@pytest.mark.parametrize(("rows", "rate"), [(1000, 0.01), (231, 0.01), (50, 0.01), (5000, 0.2)])
def test_the_errors_allowed_are_the_most_that_give_90_percent_confidence(rows, rate):
    allowed = errors_allowed(rows, rate)
    assert binom.cdf(allowed + 1, rows, rate) > 0.1
    assert binom.cdf(allowed, rows, rate) <= 0.1 or (allowed, rows) == (0, 50)


@pytest.mark.parametrize("shares", [(1, 1), (1, 6), (6, 1)])
def test_a_limit_only_ever_tightens_the_rule(shares):
    source = Source(0, shares, signal=0.8)
    train, (texts, _) = draw(source, 800), draw(source, 2000)
    free = fit(*train).predict(texts) == 1
    for rate in (0.5, 0.1, 0.01):
        limited = fit(*train, positive=1, max_false_positives=rate).predict(texts) == 1
        assert not (limited & ~free).any()
    assert limited.any()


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
    assert f"Too few rows to support that rate: {others} others, where it takes 2,302" in printed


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
