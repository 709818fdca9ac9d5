"""Baselines, the balance table and per-class scores, against scikit-learn."""

import numpy as np
import pytest
from audit.planted import fit
from corpora import topics
from sklearn.dummy import DummyClassifier
from sklearn.metrics import (
    accuracy_score,
    confusion_matrix,
    f1_score,
    get_scorer,
    precision_recall_fscore_support,
)
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score

from guileless import TextNB, evaluate

METRICS = ["f1_macro", "accuracy", "balanced_accuracy", "f1_weighted", "matthews_corrcoef"]
TRAIN = topics(300)
TEST = topics(200, seed=1, shares={"weather": 2, "sport": 3, "food": 4})
FOLDS = StratifiedKFold(4)


@pytest.mark.parametrize("metric", METRICS)
def test_test_baselines_equal_dummy_classifiers_and_plain_naive_bayes(metric):
    baselines = evaluate(fit(*TRAIN, scoring=metric), *TEST).to_dict()["test"]["baselines"]
    scorer = get_scorer(metric)
    # Guesses are random, so the dummies get enough rows to settle on what is expected of them.
    truth = np.tile(np.unique(TEST.labels, return_inverse=True)[1], 300)
    trained = np.unique(TRAIN.labels, return_inverse=True)[1]
    for name, strategy, tolerance in [
        ("largest_class", "most_frequent", 1e-9),
        ("class_share", "stratified", 0.01),
        ("uniform", "uniform", 0.01),
    ]:
        dummy = DummyClassifier(strategy=strategy, random_state=0).fit(trained, trained)
        assert baselines[name] == pytest.approx(scorer(dummy, truth, truth), abs=tolerance)
    assert baselines["untuned"] == pytest.approx(scorer(TextNB().fit(*TRAIN), *TEST))


@pytest.mark.parametrize(
    "grid",
    [
        {"weighting": ["log-tfidf"], "ngram_range": [(1, 2)], "min_df": [2]},
        {"balance": ["undersample"], "alpha": [0.1]},
    ],
)
def test_the_untuned_baseline_owes_nothing_to_the_winner(grid):
    report = evaluate(fit(*TRAIN, param_grid=grid, cv=FOLDS), *TEST).to_dict()
    held = cross_val_predict(TextNB(), *TRAIN, cv=FOLDS)
    tested = TextNB().fit(*TRAIN).predict(TEST.texts)
    for part, truth, plain in [("out_of_fold", TRAIN.labels, held), ("test", TEST.labels, tested)]:
        expected = f1_score(truth, plain, average="macro")
        assert report[part]["baselines"]["untuned"] == pytest.approx(expected)


@pytest.mark.parametrize("searched", [["none"], ["undersample", "reweight"]])
def test_each_way_to_balance_stands_at_its_own_best_settings(searched):
    alphas = [0.01, 0.3, 10]
    model = fit(*TRAIN, param_grid={"alpha": alphas, "balance": searched}, cv=FOLDS)
    table = model.report_.to_dict()["balance"]
    assert [row["balance"] for row in table] == ["none", "undersample", "reweight"]
    for row in table:
        refits = [TextNB(alpha=alpha, balance=row["balance"]) for alpha in alphas]
        best = max(
            refits, key=lambda m: cross_val_score(m, *TRAIN, cv=FOLDS, scoring="f1_macro").mean()
        )
        held = cross_val_predict(best, *TRAIN, cv=FOLDS)
        assert row["accuracy"] == pytest.approx(accuracy_score(TRAIN.labels, held))
        assert row["f1_macro"] == pytest.approx(f1_score(TRAIN.labels, held, average="macro"))


def test_even_classes_get_no_balance_table():
    assert "balance" not in fit(TRAIN.texts, [0, 1] * 150).report_.to_dict()


@pytest.mark.parametrize("part", ["out_of_fold", "test"])
def test_per_class_scores_and_the_matrix(part):
    model = fit(*TRAIN, cv=FOLDS, calibrate=False)
    scores = evaluate(model, *TEST).to_dict()[part]
    truth, predicted = TEST.labels, model.predict(TEST.texts)
    if part == "out_of_fold":
        truth, predicted = TRAIN.labels, cross_val_predict(model.best_estimator_, *TRAIN, cv=FOLDS)
    assert scores["confusion"] == {
        "labels": ["food", "sport", "weather"],
        "counts": confusion_matrix(truth, predicted).tolist(),
    }
    expected = precision_recall_fscore_support(truth, predicted, average=None)
    for key, values in zip(["precision", "recall", "f1", "rows"], expected, strict=True):
        assert [each[key] for each in scores["per_class"]] == pytest.approx(values)


def test_confident_errors_are_the_surest_mistakes_by_row_number():
    model = fit(*TRAIN)
    errors = evaluate(model, *TEST).to_dict()["test"]["confident_errors"]
    predicted, p = model.predict(TEST.texts), model.predict_proba(TEST.texts)
    confidence = p[np.arange(len(p)), np.searchsorted(model.classes_, predicted)]
    surest = np.sort(confidence[predicted != TEST.labels])[::-1][:20]
    assert [error["confidence"] for error in errors] == pytest.approx(surest)
    for error in errors:
        row = error["row"] - 1
        assert (error["label"], error["prediction"]) == (TEST.labels[row], predicted[row])
