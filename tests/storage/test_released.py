"""A model saved by any release opens, whole. The files in released/ must never be rewritten."""

import json
from pathlib import Path

import numpy as np
import pytest

from guileless import evaluate, load
from guileless.errors import Notice
from guileless.storage.container import FORMAT_VERSION

FOLDER = Path(__file__).parents[1] / "released"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def test_every_format_version_has_a_saved_model():
    versions = {name.split("-")[1] for name in [*EXPECTED, *STACKS]}
    assert versions == {str(n + 1) for n in range(FORMAT_VERSION)}


@pytest.mark.parametrize(("name", "expected"), EXPECTED.items(), ids=list(EXPECTED))
def test_it_predicts_as_it_did(name, expected):
    model = load(FOLDER / name)
    assert type(model).__name__ == expected["type"]
    assert model.predict(expected["texts"]).tolist() == expected["predictions"]
    np.testing.assert_allclose(
        model.predict_proba(expected["texts"]), expected["probabilities"], rtol=0, atol=1e-9
    )


@pytest.mark.parametrize(("name", "expected"), EXPECTED.items(), ids=list(EXPECTED))
def test_it_still_recognises_and_forgets_its_rows(name, expected):
    model, text, label = load(FOLDER / name), expected["learned_text"], expected["learned_label"]
    other = next(each for each in model.classes_.tolist() if each != label)
    report = evaluate(model, [text, "never seen"], [label, other]).to_dict()
    assert report["test"]["overlap"]["rows"] == 1
    before = model.predict_proba([text])
    assert not np.array_equal(model.forget([text], [label]).predict_proba([text]), before)


def test_a_tuned_model_keeps_its_search_and_its_report():
    model, expected = load(FOLDER / "format-1-tuned.model"), EXPECTED["format-1-tuned.model"]
    assert model.best_score_ == pytest.approx(expected["best_score"])
    assert model.report_.to_dict()["forecast"] == expected["forecast"]
    assert f"{expected['forecast']['score']:.3f}" in str(model.report_)


STACKS = json.loads((FOLDER / "stacks.json").read_text("utf-8"))


@pytest.fixture(params=STACKS)
def stack(request):
    """A released stack, and what was recorded of it."""
    if "encoder" in request.param:
        request.getfixturevalue("minilm")
    return load(FOLDER / request.param), STACKS[request.param]


@pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
def test_a_stack_predicts_as_it_did(stack):
    model, expected = stack
    # An encoder's last digits depend on the processor and on ONNX Runtime's version.
    tolerance = 1e-4 if "encoder" in expected["members"] else 1e-6
    for case in filter(None, [expected, expected.get("bare")]):
        assert list(model.predict(case["X"])) == case["predictions"]
        found = model.predict_proba(case["X"])
        np.testing.assert_allclose(found, case["probabilities"], rtol=0, atol=tolerance)


@pytest.mark.filterwarnings("ignore::guileless.errors.Notice")
def test_a_stack_still_learns_forgets_and_saves(stack, tmp_path):
    model, expected = stack
    rows, X = (expected["learned_X"], expected["learned_y"]), expected["X"]
    size, before = model.report_.to_dict()["data"]["rows"], model.predict_proba(X)
    model.save(tmp_path / "m")
    model = load(tmp_path / "m")
    np.testing.assert_allclose(model.predict_proba(X), before, rtol=0, atol=1e-6)
    if (tmp_path / "m.rows.parquet").exists():  # It will train again, by today's method.
        before = model.retrain().predict_proba(X)
    assert model.forget(*rows).report_.to_dict()["data"]["rows"] == size - 3
    forgotten = model.predict_proba(rows[0])
    model.partial_fit(*rows).save(tmp_path / "m")
    model = load(tmp_path / "m")
    assert model.report_.to_dict()["data"]["rows"] == size
    assert np.abs(model.predict_proba(rows[0]) - forgotten).max() > 1e-3
    assert np.abs(model.predict_proba(X) - before).mean() < 0.05


@pytest.mark.parametrize(
    ("name", "has_forecast", "is_stack"),
    [
        ("three-svms", True, True),
        ("learned", True, True),
        ("forgot", False, True),
        ("alone-new-class", False, False),
        ("alone-merged", False, False),
    ],
)
def test_a_stack_shows_its_forecast_only_if_that_still_applies(name, has_forecast, is_stack):
    model = load(FOLDER / f"format-2-{name}.model")
    assert ("forecast" in model.report_.to_dict()) == has_forecast
    assert ("members" in model.report_.to_dict()) == is_stack
    assert ("no forecast applies" in str(model.report_)) != has_forecast


def test_a_model_keeps_its_k_and_its_former_names():
    model = load(FOLDER / "format-3-renamed.model")
    assert model.best_estimator_.penalty_k_ == 1e-4
    with pytest.warns(Notice, match="'food' as 'meals'"):
        model.partial_fit(["w1 w2"], ["food"])
    assert "food" not in model.classes_


def test_a_rows_file_still_trains_its_model_again():
    name = "format-3-with-rows.model"
    model, expected = load(FOLDER / name).retrain(), STACKS[name]
    report = model.report_.to_dict()
    assert (report["data"]["rows"], report["cv"]["scheme"]) == (200, "time")
    # A later release may train a little differently.
    assert np.abs(model.predict_proba(expected["X"]) - expected["probabilities"]).mean() < 0.1
