"""A model saved by any release opens, whole. The files in released/ must never be rewritten."""

import json
from pathlib import Path

import numpy as np
import pytest

from guileless import evaluate, load
from guileless.storage.container import FORMAT_VERSION

FOLDER = Path(__file__).with_name("released")
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


def test_every_format_version_has_a_saved_model():
    assert {name.split("-")[1] for name in EXPECTED} == {str(n + 1) for n in range(FORMAT_VERSION)}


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
