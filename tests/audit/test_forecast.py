"""The forecast: free of the winner's luck and of the test set, with an interval that covers."""

from dataclasses import replace

import numpy as np
import pytest
from audit.planted import draw, fit, many_candidates, report
from simulated import Source
from sklearn.metrics import f1_score

from guileless import evaluate
from guileless.features.inputs import Inputs
from guileless.features.rows import Rows
from guileless.features.texts import Texts
from guileless.predict.predictor import Predictor
from guileless.training.memory import MemoryBackend
from guileless.training.pipeline import train
from guileless.tuning.plan import Plan
from guileless.work import Work

SMALL_BLEND = Plan(
    overrides={
        "ngram_range": [(1, 1)],
        "weighting": ["binary"],
        "alpha": [0.1, 3.0],
        "balance": ["none"],
    }
)


def test_on_random_labels_the_forecast_is_chance_though_the_best_score_is_not():
    reports = [report(many_candidates, seed) for seed in range(25)]
    assert len(reports[0]["candidates"]) >= 100
    assert np.mean([each["forecast"]["score"] for each in reports]) == pytest.approx(0.5, abs=0.015)
    assert np.mean([each["cv"]["score"] for each in reports]) > 0.53


@pytest.mark.slow
def test_the_interval_covers_the_true_score():
    """At a true 90% this fails one time in 20; at 80% it passes one time in 20.

    A third of the sources have groups, a third times, and all try the blend.
    """
    covered, widths, blends = 0, [], 0
    for seed in range(132):
        group_size, is_dated = 10 if seed % 3 == 1 else 1, seed % 3 == 2
        source = Source(seed, (3, 2), quirk=0.4 * (group_size > 1), words=300, length=12)
        texts, labels, groups = source.draw(500, group_size)
        rows = Rows(Inputs(Texts(texts)), np.arange(2), labels.astype(np.int32))
        rows = replace(rows, groups=groups if group_size > 1 else None)
        rows = replace(rows, times=np.arange(500.0) if is_dated else None)
        model = train(MemoryBackend(rows, 1), SMALL_BLEND, None, Work(1, print)).model
        forecast, (fresh, truth, _) = model.record.report["forecast"], source.draw(3000, 3)
        score = f1_score(
            truth, Predictor.of(model).choose(Inputs(Texts(fresh)), 1), average="macro"
        )
        covered += forecast["low"] <= score <= forecast["high"]
        widths.append(forecast["high"] - forecast["low"])
        blends += len(model.record.report["additions"]) > 3
    assert covered >= 113
    assert blends > 100
    assert np.mean(widths) < 0.2


def test_a_perfect_score_on_few_rows_is_not_called_certain():
    texts = [f"{word} number{n}" for n in range(10) for word in ("rain", "goal")]
    forecast = fit(texts, ["weather", "sport"] * 10).report_.to_dict()["forecast"]
    assert (forecast["score"], forecast["high"]) == (1, 1)
    assert forecast["low"] < 0.9


def test_with_times_and_groups_it_says_which_rows_it_speaks_for():
    texts, labels, groups = Source(0, signal=0.2, quirk=0.7).draw(900, group_size=15)
    times = np.random.default_rng(0).permutation(900)
    forecast = fit(texts, labels, {"groups": groups, "times": times}).report_.to_dict()["forecast"]
    assert forecast["speaks_for"].endswith("from known and new groups alike")
    assert forecast["unseen_groups"] < forecast["low"]


def test_the_test_interval_is_near_the_binomial_one():
    source = Source(0)
    test = evaluate(fit(*draw(source, 300)), *draw(source, 1000)).to_dict()["test"]
    accuracy = test["intervals"]["accuracy"]
    margin = 1.645 * np.sqrt(accuracy["score"] * (1 - accuracy["score"]) / 1000)
    assert accuracy["high"] - accuracy["score"] == pytest.approx(margin, rel=0.15)
    assert accuracy["score"] - accuracy["low"] == pytest.approx(margin, rel=0.15)
