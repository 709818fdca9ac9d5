"""A test set is only ever scored, and the saved model is enough to score it."""

import json

import pytest
from audit import planted
from corpora import topics

from guileless import evaluate, load

TRAIN, TEST = topics(300), topics(150, seed=1)


def test_changing_the_test_labels_changes_nothing_that_was_chosen(command):
    first, second = (
        json.loads(command("train train.csv --test test.csv --json", train=TRAIN, test=test))
        for test in (TEST, (TEST.texts, TEST.labels[::-1]))
    )
    assert first["test"]["score"] > second["test"]["score"] + 0.1
    for key in ("settings", "cv", "candidates", "additions", "forecast", "out_of_fold"):
        assert first[key] == second[key]


def test_evaluate_repeats_the_test_report_of_train(command):
    line = "train train.csv --test test.csv -o topics.model --json"
    at_once = json.loads(command(line, train=TRAIN, test=TEST))
    later = json.loads(command("evaluate topics.model test.csv --json"))
    del at_once["test"]["balance"]  # Only training can refit the model in other ways.
    assert at_once | {"command": None} == later | {"command": None}


@pytest.mark.parametrize(
    "options",
    [
        {"param_grid": "default"},
        {"param_grid": {"balance": ["undersample"]}},
        {"positive": 1, "max_false_positives": 0.05},
    ],
    ids=["default", "undersampled", "filter"],
)
def test_a_loaded_model_gives_the_same_test_report(options, tmp_path):
    case = planted.overlapping(0)
    model = planted.fit(case.texts, case.labels, **options)
    model.save(tmp_path / "saved.model")
    report = evaluate(load(tmp_path / "saved.model"), *case.test).to_dict()
    assert report == evaluate(model, *case.test).to_dict()
    assert report["test"]["overlap"]["rows"] == 50


def test_evaluating_leaves_the_models_own_report_alone():
    case = planted.overlapping(0)
    model = planted.fit(case.texts, case.labels)
    before = model.report_.to_dict()
    evaluate(model, *case.test)
    assert model.report_.to_dict() == before
