"""The ladder from the score people quote down to the test score."""

from itertools import pairwise

import numpy as np
import pytest
from audit import planted
from audit.planted import report, report_on


def largest_step(report):
    return max(report["gap"][1:], key=lambda rung: abs(rung["change"]))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("step", "plant"),
    [
        ("class-mix", planted.uneven),
        ("copies", planted.copied),
        ("groups", planted.grouped),
        ("time", planted.drifting),
        ("test-mix", planted.shifted_mix),
    ],
)
def test_the_largest_step_names_the_planted_cause(step, plant, seed):
    rung = largest_step(report(plant, seed))
    assert rung["step"] == step
    assert rung["sentence"].endswith(f"costs {-rung['change']:.3f}.")


@pytest.mark.slow
def test_on_random_labels_the_largest_step_is_mostly_luck():
    """Luck is no larger than the noise in the other steps, so single runs can differ."""
    steps = [largest_step(report(planted.many_candidates, seed))["step"] for seed in range(25)]
    assert steps.count("luck") > len(steps) / 2


def test_a_cause_that_no_rung_measures_is_called_unexplained():
    rung = largest_step(report(planted.overlapping, 0))
    assert rung["step"] == "test"
    assert "unexplained" in rung["sentence"]


def test_the_test_mix_rung_lands_near_the_test_score():
    left = [report(planted.shifted_mix, seed)["gap"][-1]["change"] for seed in range(3)]
    assert np.mean(left) == pytest.approx(0, abs=0.03)


def test_the_rungs_run_in_order_through_the_forecast_to_the_test_score():
    source = planted.Source(0, (3, 1))
    texts, labels = planted.take(*planted.draw(source, 500), np.arange(600) % 500)
    found = report_on(planted.Case(texts, labels, {"times": range(600)}, planted.draw(source, 200)))
    scores = {rung["step"]: rung["score"] for rung in found["gap"]}
    assert list(scores) == [
        *("undersampled", "class-mix", "copies", "less-data", "time"),
        *("luck", "calibrated", "more-rows", "test-mix", "test"),
    ]
    assert scores["more-rows"] == found["forecast"]["score"]
    assert scores["test"] == found["test"]["score"]
    for above, rung in pairwise(found["gap"]):
        assert rung["change"] == pytest.approx(rung["score"] - above["score"])


def test_rungs_that_do_not_apply_are_skipped():
    case = planted.random_labels(0)._replace(options={"calibrate": False})
    assert [rung["step"] for rung in report_on(case)["gap"]] in (
        ["shuffled", "luck"],
        ["shuffled", "luck", "more-rows"],
    )
