"""Scorings of probabilities and of one class, and sample weights, against scikit-learn."""

import numpy as np
import pytest
from checks import assert_close
from corpora import topics
from folds import search, split_scores
from sklearn import metrics
from sklearn.model_selection import KFold

from guileless import TextClassifier, TextNB, TextNBCV, evaluate, load
from guileless.errors import InputError

TWO = {"ham": 3, "spam": 2}
TRAIN, TEST = topics(240, shares=TWO), topics(150, seed=1, shares=TWO)
FOLDS = list(KFold(3, shuffle=True, random_state=0).split(TRAIN.texts))
WEIGHTS = np.random.default_rng(0).integers(1, 4, 240)


def slow_score(scoring, model, texts, labels, weights=None, positive="spam"):
    if scoring == "neg_log_loss":
        return -metrics.log_loss(labels, model.predict_proba(texts), sample_weight=weights)
    if scoring == "roc_auc":
        lead = np.diff(model.predict_log_proba(texts))[:, 0].round(9)
        return metrics.roc_auc_score(labels, lead, sample_weight=weights)
    average = {"pos_label": positive} if scoring == "f1" else {"average": "macro"}
    return metrics.f1_score(labels, model.predict(texts), sample_weight=weights, **average)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("scoring", ["f1", "roc_auc", "neg_log_loss", "f1_macro"])
def test_every_split_score_is_that_of_a_refit(scoring, weights):
    grid = [{"alpha": [0.1, 1], "weighting": ["count", "log-tfidf"]}, {"penalty_ratio": ["auto"]}]
    tuned = search(grid, cv=FOLDS, scoring=scoring).fit(*TRAIN, sample_weight=weights)

    def refit(params, train, test):
        sides = [None, None] if weights is None else [weights[train], weights[test]]
        model = TextNB(**params).fit(*TRAIN.take(train), sides[0])
        return slow_score(scoring, model, *TRAIN.take(test), sides[1])

    expected = [[refit(params, *fold) for fold in FOLDS] for params in tuned.cv_results_["params"]]
    assert_close(split_scores(tuned), expected)


@pytest.mark.parametrize("estimator", [TextNBCV, TextClassifier])
@pytest.mark.parametrize("scoring", ["f1", "roc_auc", "neg_log_loss"])
def test_score_report_and_saved_model_speak_the_scoring(estimator, scoring, tmp_path):
    estimator(scoring=scoring).fit(*TRAIN).save(tmp_path / "model")
    model = load(tmp_path / "model")
    report, expected = evaluate(model, *TEST), slow_score(scoring, model, *TEST)
    data = report.to_dict()
    assert data["metric"] == model.scoring == scoring
    assert [model.score(*TEST), data["test"]["score"]] == pytest.approx([expected] * 2)
    assert data["test"]["low"] < expected < data["test"]["high"]
    assert data["forecast"]["score"] == pytest.approx(expected, abs=0.12)
    assert data["forecast"]["score"] > data["out_of_fold"]["baselines"]["class_share"]
    assert f"{expected:.3f}" in str(report)
    report.save(tmp_path / "page.html")


def test_f1_is_of_the_class_named_positive():
    model = TextNBCV("classic", scoring="f1", positive="ham").fit(*TRAIN)
    expected = slow_score("f1", model, *TEST, positive="ham")
    assert model.score(*TEST) == pytest.approx(expected)
    assert evaluate(model, *TEST).to_dict()["test"]["score"] == pytest.approx(expected)


@pytest.mark.parametrize("scoring", ["f1", "roc_auc"])
def test_a_scoring_of_two_classes_refuses_three(scoring):
    with pytest.raises(InputError, match="for two classes, and there are 3"):
        TextNBCV(scoring=scoring).fit(*topics())


@pytest.mark.parametrize("estimator", [TextNBCV, TextClassifier])
def test_rows_of_no_weight_are_as_good_as_absent(estimator):
    kept = np.arange(240) % 4 > 0
    weighted = estimator().fit(*TRAIN, sample_weight=kept.astype(float))
    without = estimator().fit(*TRAIN.take(kept.nonzero()[0]))
    assert weighted.predict_proba(TEST.texts) == pytest.approx(
        without.predict_proba(TEST.texts), abs=1e-4
    )
    assert np.isnan(weighted.oof_proba_[~kept]).all()
    assert weighted.oof_proba_[kept] == pytest.approx(without.oof_proba_, abs=1e-4)


@pytest.mark.parametrize("estimator", [TextNBCV, TextClassifier])
def test_a_heavier_class_is_thought_likelier(estimator):
    heavy = np.where(np.array(TRAIN.labels) == "spam", 6, 1)
    plain, weighted = (
        estimator().fit(*TRAIN, sample_weight=weights).predict_proba(TEST.texts)[:, 1].mean()
        for weights in (None, heavy)
    )
    assert weighted > plain + 0.1


@pytest.mark.parametrize("shares", [{"a": 8, "b": 1}, {"a": 8, "b": 2, "c": 1}])
@pytest.mark.parametrize("estimator", [TextNBCV, TextClassifier])
def test_the_decision_function_decides(estimator, shares):
    model = estimator(scoring="balanced_accuracy").fit(*topics(500, shares=shares))
    scores = model.decision_function(TEST.texts)
    chosen = (scores > 0).astype(int) if len(shares) == 2 else scores.argmax(1)
    assert scores.shape == ((150,) if len(shares) == 2 else (150, 3))
    assert model.classes_[chosen].tolist() == model.predict(TEST.texts).tolist()


def test_undersampling_refuses_weights():
    with pytest.raises(InputError, match="Use balance='reweight'"):
        TextNBCV({"balance": ["none", "undersample"]}).fit(*TRAIN, sample_weight=WEIGHTS)
