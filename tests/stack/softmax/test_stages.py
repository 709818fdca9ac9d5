"""Calibration and the blend."""

from functools import cache

import numpy as np
import pytest
from audit.planted import draw, fit
from scipy.special import log_softmax
from simulated import Source

from guileless import TextNB, evaluate

SOURCE = Source(0, (5, 3, 2), signal=0.35, length=12)
# Words that come in bursts, as real ones do, make Naive Bayes too sure.
TRAIN, TEST = (
    ([f"{text} {text} {text}" for text in texts], labels)
    for texts, labels in (draw(SOURCE, 1500), draw(SOURCE, 3000))
)
COUNTS = {"alpha": [1, 3]}


def steps(model):
    return {each["step"]: each["kept"] for each in model.report_.to_dict()["additions"]}


def calibration_error(model, texts, labels):
    p, predicted = model.predict_proba(texts), model.predict(texts)
    confidence = p[np.arange(len(p)), predicted]
    bins = np.minimum(confidence * 15, 14).astype(int)
    excess = confidence - (predicted == labels)
    return sum(abs(excess[bins == b].sum()) for b in range(15)) / len(labels)


@cache
def blendable():
    """Half the rows show their class in single words, the others only in the order of two."""
    texts, labels = draw(Source(1, (5, 3, 2), signal=0.6, length=12), 1200)
    random = np.random.default_rng(0)
    for row in range(0, 1200, 2):
        first = random.integers(6)
        texts[row] += f" p{first} p{(first + 1 + labels[row]) % 6}"
    return texts, labels


def test_calibration_lowers_the_calibration_error_on_fresh_rows():
    model = fit(*TRAIN, param_grid=COUNTS)
    error = calibration_error(model, *TEST)
    assert error < 0.04 < 0.15 < calibration_error(model.best_estimator_, *TEST)
    assert evaluate(model, *TEST).to_dict()["test"]["calibration_error"] == pytest.approx(error)


def test_calibration_leaves_the_search_and_its_winner_alone():
    model, plain = (fit(*TRAIN, calibrate=each) for each in (True, False))
    assert steps(model)["calibration"]
    assert (model.best_params_, model.best_score_) == (plain.best_params_, plain.best_score_)
    assert model.best_estimator_.predict_proba(TEST[0]) == pytest.approx(
        plain.predict_proba(TEST[0])
    )


@pytest.mark.parametrize(
    ("prior", "shares"), [({0: 0.1, 1: 0.2, 2: 0.7}, [0.1, 0.2, 0.7]), ("uniform", [1 / 3] * 3)]
)
def test_a_given_prior_gets_no_offsets_and_no_rule(prior, shares):
    model = fit(*TRAIN, param_grid=COUNTS, estimator=TextNB(prior=prior))
    assert steps(model) == {"winner": True, "calibration": True}
    assert model.predict_proba([""])[0] == pytest.approx(shares)


def test_a_blend_is_the_weighted_sum_of_its_members_fitted_separately():
    texts, labels = blendable()
    model = fit(texts, labels, param_grid="default")
    assert steps(model)["blend"]
    calibration, fresh = model._model.stack, [*TEST[0][:50], "", "w1 unheard p1 p2"]
    vocabulary = set(" ".join(texts).split())
    known_words = np.array([sum(word in vocabulary for word in text.split()) for text in fresh])

    logits = np.log(np.bincount(labels)) + calibration.offsets
    for settings, weight, power in model._model.naive_bayes.blend:
        member = TextNB(**settings.to_params()).fit(texts, labels)
        evidence = member.predict_log_proba(fresh) - member.predict_log_proba([""])
        logits = logits + weight * evidence / np.maximum(known_words, 1)[:, None] ** power
    assert len(model._model.naive_bayes.blend) > 1
    assert model.predict_log_proba(fresh) == pytest.approx(log_softmax(logits, 1), abs=1e-8)


def test_without_calibration_there_is_no_blend_and_no_rule():
    model = fit(*blendable(), param_grid="default", calibrate=False)
    assert steps(model) == {"winner": True}
    assert model.predict_proba(TEST[0]) == pytest.approx(
        model.best_estimator_.predict_proba(TEST[0])
    )


@pytest.mark.parametrize("options", [{"param_grid": "default", "blend": False}, {}])
def test_only_the_default_search_blends_and_only_if_allowed(options):
    tried = steps(fit(*blendable(), **options))
    assert "calibration" in tried
    assert "blend" not in tried
