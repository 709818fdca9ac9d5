import numpy as np
import pytest
from scipy.stats import binomtest, norm

from guileless.model.routing import class_thresholds, is_answered
from guileless.tuning.distributions import design_effect, wilson_bound
from guileless.tuning.routing import RankedAnswers

CLASSES = np.array(["a", "b", "c"])


def answers(confidence, right, choice=None, units=None):
    rows = np.arange(len(right))
    choice, units = rows % 3 if choice is None else choice, rows if units is None else units
    return RankedAnswers(choice, confidence, right, units, np.ones(len(rows), bool))


@pytest.mark.parametrize(("hits", "rows"), [(0, 5), (7, 10), (190, 200), (30, 30)])
def test_the_bounds_are_scipys(hits, rows):
    bounds = [wilson_bound(hits / rows, rows, side * norm.ppf(0.95)) for side in (-1, 1)]
    assert bounds == pytest.approx(binomtest(hits, rows).proportion_ci(0.9, "wilson"))


def test_copies_of_a_row_are_worth_one():
    values = np.random.default_rng(0).random(50)
    assert design_effect(np.repeat(values, 4), np.repeat(np.arange(50), 4)) == pytest.approx(4)


@pytest.mark.parametrize("rows", [60, 400, 3000])
@pytest.mark.parametrize("precision", [0.8, 0.9])
@pytest.mark.parametrize("too_sure", [0, 0.1])
def test_the_promise_is_broken_at_most_one_time_in_ten(rows, precision, too_sure):
    rng, broken = np.random.default_rng(0), []
    for _ in range(200):
        confidence = rng.uniform(0.5, 1, rows)
        right = rng.random(rows) < confidence - too_sure
        threshold = answers(confidence, right).routing(precision, CLASSES)["threshold"]
        broken.append(threshold is not None and (threshold + 1) / 2 - too_sure < precision)
    assert np.mean(broken) <= 0.1


def test_it_answers_nearly_as_much_as_can_be():
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.5, 1, 20_000)
    routing = answers(confidence, rng.random(20_000) < confidence).routing(0.9, CLASSES)
    assert 0.8 < routing["threshold"] < 0.82


def test_a_class_that_falls_short_gets_its_own_threshold():
    rng = np.random.default_rng(0)
    confidence, choice = rng.uniform(0.6, 1, 20_000), rng.choice(3, 20_000, p=[0.9, 0.07, 0.03])
    chance = np.choose(choice, [0.995, confidence**2, 0.5])
    routing = answers(confidence, rng.random(20_000) < chance, choice).routing(0.9, CLASSES)
    answered = is_answered(class_thresholds(routing, CLASSES), choice, confidence, np.ones(20_000))
    assert [label for label, _ in routing["raised"]] == ["b", "c"]
    assert answered[choice == 0].all()
    assert chance[answered & (choice == 1)].mean() == pytest.approx(0.9, abs=0.04)
    assert not answered[choice == 2].any()


def test_rows_with_one_confidence_are_taken_together():
    right = np.arange(1000) < 700
    tied = answers(np.ones(1000), right)
    assert tied.routing(0.9, CLASSES)["threshold"] is None
    assert 0.66 < tied.best_precision() < 0.7


def test_copies_cannot_make_a_promise_for_each_other():
    confidence, right = np.full(400, 0.9), np.ones(400, bool)
    right[:40] = False
    assert answers(confidence, right).routing(0.85, CLASSES)["threshold"] == 0.9
    copies = answers(confidence, right, units=np.arange(400) // 40)
    assert copies.routing(0.85, CLASSES)["threshold"] is None
